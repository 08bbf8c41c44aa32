//! What the search over histories has found, each as its shortest history.

use super::subjects::FUNCTION;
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
    settle(&mut sim).await;
    rotate_member(&sim.aws, "password", "rotated");
    sim.destroy().await.expect_success();
    sim.apply().await.expect_success().assert_warning("`fields_wo_version`");
    assert_eq!(members(&sim.aws)["password"], "rotated");
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn unknown_labels_that_promote_a_staged_value_are_refused_at_apply() {
    let mut sim = with_secret(Some("theirs"));
    add(&mut sim, VERSION, json!({"secret_string": "ours", "version_stages": ["blue"]}));
    settle(&mut sim).await;
    sim.patch(VERSION, json!({"version_stages": unknown(json!(["blue", "AWSCURRENT"]))}));
    sim.apply().await.assert_error("overwrite_existing");
    assert_eq!(live(&sim.aws), "theirs");
}

#[tokio::test(start_paused = true)]
async fn a_new_value_gets_an_imported_version_past_its_eviction() {
    let mut sim = with_secret(Some("imported"));
    add(&mut sim, VERSION, json!({"secret_string": "one", "version_stages": ["blue"]}));
    sim.import(VERSION, DB).await.expect_success();
    sim.aws.rotate_secret(DB, "interim");
    sim.aws.rotate_secret(DB, "rotated");
    sim.aws.evict_versions(DB);
    sim.apply().await.assert_error("Change the value");
    sim.patch(VERSION, json!({"secret_string": "two"}));
    settle(&mut sim).await;
    assert_eq!(live(&sim.aws), "rotated");
}

#[tokio::test(start_paused = true)]
async fn rotation_that_a_replacement_leaves_off_is_warned_of() {
    const ROTATION: &str = "hardened_secretsmanager_secret_rotation.it";
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": DB, "restore_if_deleted": true}));
    sim.set(
        ROTATION,
        json!({"secret_id": format!("${{{SECRET}.name}}"), "rotation_lambda_arn": FUNCTION,
               "rotate_immediately": false, "rotation_rules": {"automatically_after_days": 7}}),
    );
    settle(&mut sim).await;
    sim.replace(SECRET).await.expect_success().assert_warning("restored without its rotation");
    sim.apply().await.expect_success();
    assert_eq!(sim.aws.count("RotateSecret"), 1);
    sim.plan().await.assert_empty();
}
