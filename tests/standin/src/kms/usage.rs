//! The last cryptographic use of each key.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use super::lookup::{resolve, target};
use crate::Aws;
use crate::model::{Reply, Request, Time, World, epoch_date};

/// 1 March 2026.
const TRACKING_START: Time = Duration::from_secs(1_772_323_200);

/// By key ARN, oldest first. It is kept apart from the keys, since a use is no write that a read could lag behind.
#[derive(Clone, Default)]
pub(crate) struct Uses(BTreeMap<String, Vec<(Time, String)>>);

/// Records a successful cryptographic call under the key that `name` names.
pub(crate) fn note_use(world: &mut World, request: &Request, name: &str, operation: &str) {
    if let Ok(key) = resolve(world, request, name, true) {
        world.key_uses.0.entry(key.arn).or_default().push((request.now, operation.to_owned()));
    }
}

pub(super) fn last_usage(world: &World, request: &Request) -> Reply {
    let key = target(world, request)?;
    let mut uses = world.key_uses.0.get(&key.arn).into_iter().flatten();
    let last = uses.rfind(|(at, _)| *at + world.settings.key_use_shows_after <= request.now);
    let last = last.map_or(json!({}), |(at, operation)| {
        json!({
            "Operation": operation,
            "Timestamp": epoch_date(*at),
            "CloudTrailEventId": world.random.uuid(),
            "KmsRequestId": world.random.uuid(),
        })
    });
    Ok(json!({
        "KeyId": key.id,
        "KeyCreationDate": epoch_date(key.created),
        "TrackingStartDate": epoch_date(world.settings.key_use_tracked_from.unwrap_or(TRACKING_START).min(request.now)),
        "KeyLastUsage": last,
    }))
}

impl Aws {
    /// An application makes a cryptographic call, such as `Decrypt`, under the key.
    pub fn use_key(&self, id: &str, operation: &str) {
        self.behind_the_scenes(|world, request| {
            resolve(world, request, id, true).expect("the key exists");
            note_use(world, request, id, operation);
        });
    }

    /// As if KMS began to record uses only now.
    pub fn start_tracking_key_use(&self) {
        self.behind_the_scenes(|world, request| world.settings.key_use_tracked_from = Some(request.now));
    }

    /// How long GetKeyLastUsage takes to show a use. AWS allows itself an hour.
    pub fn key_use_shows_after(&self, time: Duration) {
        self.set(|settings| settings.key_use_shows_after = time);
    }
}
