//! Regression tests for bugs that [`crate::histories`] found, each reduced to its shortest history.

use super::*;
use crate::rig::unknown;

fn write_only_password() -> Json {
    json!({"fields_wo": {"password": "first"}, "fields_wo_version": 1})
}

#[tokio::test(start_paused = true)]
async fn a_restored_secret_keeps_the_rotated_member_that_new_fields_would_write() {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": DB, "restore_if_deleted": true}));
    sim.set(FIELDS, write_only_password()).patch(FIELDS, json!({"secret_id": format!("${{{SECRET}.arn}}")}));
    converge(&mut sim).await;
    rotate_member(&sim.aws, "password", "rotated");
    sim.destroy().await.expect_success();
    sim.apply().await.expect_success().assert_warning("`fields_wo_version`");
    assert_eq!(live_members(&sim.aws)["password"], "rotated");
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn unknown_labels_that_promote_a_staged_value_are_refused_at_apply() {
    let mut sim = with_secret(Some("theirs"));
    add_to_secret(&mut sim, VERSION, json!({"secret_string": "ours", "version_stages": ["blue"]}));
    converge(&mut sim).await;
    sim.patch(VERSION, json!({"version_stages": unknown(json!(["blue", "AWSCURRENT"]))}));
    sim.apply().await.assert_error("overwrite_existing");
    assert_eq!(live_value(&sim.aws), "theirs");
}

#[tokio::test(start_paused = true)]
async fn an_imported_version_that_was_evicted_applies_once_its_value_changes() {
    let mut sim = with_secret(Some("imported"));
    add_to_secret(&mut sim, VERSION, json!({"secret_string": "one", "version_stages": ["blue"]}));
    sim.import(VERSION, DB).await.expect_success();
    sim.aws.rotate_secret(DB, "interim");
    sim.aws.rotate_secret(DB, "rotated");
    sim.aws.evict_versions(DB);
    sim.apply().await.assert_error("Change the value");
    sim.patch(VERSION, json!({"secret_string": "two"}));
    converge(&mut sim).await;
    assert_eq!(live_value(&sim.aws), "rotated");
}

#[tokio::test(start_paused = true)]
async fn a_replacement_that_leaves_rotation_off_warns() {
    const ROTATION: &str = "hardened_secretsmanager_secret_rotation.it";
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": DB, "restore_if_deleted": true}));
    sim.set(
        ROTATION,
        json!({"secret_id": format!("${{{SECRET}.name}}"), "rotation_lambda_arn": ROTATION_FUNCTION,
               "rotate_immediately": false, "rotation_rules": {"automatically_after_days": 7}}),
    );
    converge(&mut sim).await;
    sim.replace(SECRET).await.expect_success().assert_warning("restored without its rotation");
    sim.apply().await.expect_success();
    assert_eq!(sim.aws.count("RotateSecret"), 1);
    sim.plan().await.assert_empty();
}
