//! Checks that only an explicit request destroys a key or a value, and that exit code 0 means AWS is as configured.

mod cli;
mod deleting;
mod exit_zero;
mod keys;
mod sharing;

use serde_json::{Value as Json, json};

use crate::edits::resources::{DataHolder, data_holders, is_active, schedule_deletion};
use crate::edits::{DB, KEY, SECRET, VERSION, converge, create_key, create_secret};
use crate::rig::{OTHER_REGION, Options, PlanMode, Sim, text_or_empty};

const NOT_REQUESTED: &str = "nothing has asked for its deletion";

fn arn_of(address: &str) -> String {
    format!("${{{address}.arn}}")
}

fn without_refresh() -> Options {
    Options { skip_refresh: true, ..Options::default() }
}

/// Applies each type that holds data, and returns it with its ARN. Secrets get a value and no recovery window.
async fn applied_data_holders() -> Vec<(DataHolder, String)> {
    let mut all = data_holders();
    let mut sim = Sim::new();
    sim.set("hardened_kms_external_key.it", json!({"multi_region": false}));
    let force_new = ("multi_region", false.into(), true.into());
    all.push(DataHolder { sim, address: "hardened_kms_external_key.it", force_new });
    let mut applied = Vec::new();
    for mut holder in all {
        let is_secret = holder.address == SECRET;
        let arn = holder
            .apply_with(if is_secret { json!({"recovery_window_in_days": 0}) } else { json!({}) })
            .await;
        if is_secret {
            holder.sim.aws.rotate_secret(&arn, "rotated");
        }
        applied.push((holder, arn));
    }
    applied
}
