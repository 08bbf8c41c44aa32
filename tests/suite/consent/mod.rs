//! Only an explicit request destroys a key or a value, and exit 0 means that AWS is as configured.

mod cli;
mod deleting;
mod exit_zero;
mod keys;
mod sharing;

use serde_json::{Value as Json, json};

use crate::edits::subjects::{Whole, is_alive, schedule_deletion};
use crate::edits::{DB, KEY, OTHER_REGION, SECRET, VERSION, create_key, create_secret, settle, text};
use crate::rig::{Goal, Options, Sim};

const NOT_REQUESTED: &str = "nothing has asked for its deletion";

fn reference(address: &str) -> String {
    format!("${{{address}.arn}}")
}

fn unrefreshed() -> Options {
    Options { skip_refresh: true, ..Options::default() }
}

/// Each type that holds data, applied and holding some, with its ARN. A secret has no recovery window.
async fn holding_data() -> Vec<(Whole, String)> {
    let mut all = crate::edits::subjects::wholes();
    let mut sim = Sim::new();
    sim.set("hardened_kms_external_key.it", json!({"multi_region": false}));
    let fixed = ("multi_region", false.into(), true.into());
    all.push(Whole { sim, address: "hardened_kms_external_key.it", fixed });
    let mut applied = Vec::new();
    for mut whole in all {
        let is_secret = whole.address == SECRET;
        let arn =
            whole.apply_with(if is_secret { json!({"recovery_window_in_days": 0}) } else { json!({}) }).await;
        if is_secret {
            whole.sim.aws.rotate_secret(&arn, "rotated");
        }
        applied.push((whole, arn));
    }
    applied
}
