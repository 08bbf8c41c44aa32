//! Records the provider calls of a command, so that the parity test can compare the model with a real CLI.
//!
//! Each reply's private data is stamped with a trail: the calls that it has passed through since the last
//! apply. A trail such as `create > read > plan update > update` shows which private data core passed to each call.

use std::sync::{Arc, Mutex};

use serde_json::Value as Json;
use terraform_provider_hardened::tfplugin::Value;

use super::config::display_json;

const TRAIL: &str = "trail";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rpc {
    Import,
    Read,
    Plan,
    Apply,
}

#[derive(Clone, Default)]
pub struct Trace(Arc<Mutex<Vec<String>>>);

impl Trace {
    /// Records a call, and returns the trail to [`stamp`] its reply with.
    pub fn record(&self, ty: &str, rpc: Rpc, prior: &Value, config: &Value, private: &[u8]) -> String {
        let change = match (prior, config) {
            (_, Value::Null) => "delete",
            (Value::Null, _) => "create",
            _ => "update",
        };
        let call = match rpc {
            Rpc::Import => "import".to_owned(),
            Rpc::Read => "read".to_owned(),
            Rpc::Plan if config.is_known() => format!("plan {change}"),
            Rpc::Plan => format!("plan {change} with unknowns"),
            Rpc::Apply => change.to_owned(),
        };
        let private: Json = serde_json::from_slice(private).unwrap_or_default();
        let trail = private[TRAIL].as_str().map_or(call.clone(), |earlier| format!("{earlier} > {call}"));
        let [prior, config] = [prior, config].map(|object| display_json(object.get("description")));
        self.0.lock().unwrap().push(format!("{ty}: {trail} (description {prior} to {config})"));
        if rpc == Rpc::Apply { call } else { trail }
    }

    /// Removes and returns the recorded calls, sorted.
    pub fn take(&self) -> Vec<String> {
        let mut lines = std::mem::take(&mut *self.0.lock().unwrap());
        lines.sort();
        lines
    }
}

pub fn stamp(private: &mut Vec<u8>, trail: Option<String>) {
    if let Some(trail) = trail {
        let mut members: Json = serde_json::from_slice(private).unwrap_or_default();
        members[TRAIL] = trail.into();
        *private = members.to_string().into();
    }
}
