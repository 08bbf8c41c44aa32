//! Moving the role of primary between the regions of a multi-Region key.

use std::time::Duration;

use serde_json::json;

use super::key::KeyState;
use super::lookup::target;
use super::spec::invalid;
use crate::Aws;
use crate::model::{Arn, Reply, Request, World, fail};

pub(super) fn update_primary(world: &mut World, request: &Request) -> Reply {
    let old = target(world, request)?;
    let region = request.required("PrimaryRegion", 1..=32)?;
    if old.primary.is_none() || old.is_replica() {
        return fail(
            "UnsupportedOperationException",
            format!("{} is not a multi-region primary key.", old.arn),
        );
    }
    let replicas = old.live_replicas(world, request);
    let Some(new) = replicas.iter().find(|replica| Arn::region_of(&replica.arn) == region).cloned() else {
        return invalid(&format!("{} has no replica in {region}.", old.arn));
    };
    new.admits(request.operation)?;

    let others = old.replicas.iter().chain([&old.arn]).filter(|arn| **arn != new.arn);
    let others: Vec<String> = others.cloned().collect();
    for mut key in replicas.into_iter().chain([old.clone()]) {
        let is_new = key.arn == new.arn;
        if is_new || key.arn == old.arn {
            key.state = KeyState::Updating;
            key.changes_role_until = Some(request.now + world.settings.primary_moves_in);
        }
        key.primary = Some(new.arn.clone());
        key.replicas = if is_new { others.clone() } else { Vec::new() };
        key.rotation = old.rotation.filter(|_| is_new);
        key.save(world, request);
    }
    Ok(json!({}))
}

impl Aws {
    /// How long both keys stay `Updating`, and read as replicas, after UpdatePrimaryRegion.
    pub fn primary_moves_in(&self, time: Duration) {
        self.set(|settings| settings.primary_moves_in = time);
    }
}
