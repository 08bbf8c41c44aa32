//! A replica that has been promoted to a secret of its own.

use super::handle::{Described, Handle};

impl Handle<'_> {
    /// The region of the primary, if this secret, which reads as `live`, is a replica.
    pub fn primary_of<'d>(&self, live: &'d Described) -> Option<&'d str> {
        live.primary_region().filter(|primary| *primary != self.region)
    }
}

pub fn how_to_manage(arn: &str, region: &str) -> String {
    format!(
        "It no longer follows the primary. Remove its `replica` block, which leaves it as it is. To manage it, add a \
         hardened_secretsmanager_secret with `region = {region:?}`, and import it:\n  \
         import {{\n    to = hardened_secretsmanager_secret.promoted\n    id = {arn:?}\n  }}"
    )
}
