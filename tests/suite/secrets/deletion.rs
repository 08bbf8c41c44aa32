//! Deleting a secret, and one that someone else has scheduled for deletion.

use super::*;
use crate::rig::Action;

/// A secret with one resource of each type that belongs to it, which someone else has scheduled for deletion.
async fn scheduled_for_deletion() -> Sim {
    let mut sim = with_version(json!({"secret_string": "{}", "version_stages": ["AWSCURRENT", "blue"]}));
    let id = reference(VERSION, "secret_arn");
    sim.patch(SECRET, json!({"recovery_window_in_days": 7}));
    sim.set(FIELDS, json!({"secret_id": id, "fields": {"host": "a"}}));
    sim.set(POLICY, json!({"secret_arn": id, "policy": policy_allowing("GetSecretValue")}));
    let rules = json!({"automatically_after_days": 30});
    sim.set(ROTATION, json!({"secret_id": id, "rotation_lambda_arn": FUNCTION, "rotation_rules": rules}));
    sim.patch(ROTATION, json!({"rotate_immediately": false}));
    let sim = applied(sim).await;
    call_outside(&sim.aws, "DeleteSecret", json!({}));
    sim
}

#[tokio::test(start_paused = true)]
async fn a_scheduled_secret_stays_in_the_state_and_is_restored_only_if_asked() {
    let mut sim = scheduled_for_deletion().await;
    let restoring = [(SECRET, Action::Update), (ROTATION, Action::Update)];
    sim.plan().await.assert_changes(&restoring).assert_warning("scheduled for deletion");
    sim.apply().await.assert_error("restore_if_deleted");
    assert_no_writes(&sim.aws);
    assert_eq!(sim.addresses().len(), 5);
    converge(sim.patch(SECRET, json!({"restore_if_deleted": true}))).await;
    assert_eq!((live_value(&sim.aws), sim.aws.writes().len()), (r#"{"host":"a"}"#.into(), 2));
}

#[tokio::test(start_paused = true)]
async fn every_resource_of_a_scheduled_secret_can_be_destroyed() {
    let mut sim = scheduled_for_deletion().await;
    sim.destroy().await.expect_success();
    assert!(sim.addresses().is_empty() && describe(&sim.aws).get("DeletedDate").is_some());
}

#[tokio::test(start_paused = true)]
async fn every_resource_of_a_purged_secret_is_planned_as_a_create() {
    let sim = scheduled_for_deletion().await;
    sim.aws.purge_secret("db");
    sim.plan()
        .await
        .assert_changes(&[SECRET, VERSION, FIELDS, POLICY, ROTATION].map(|it| (it, Action::Create)));
}

#[tokio::test(start_paused = true)]
async fn whatever_uses_a_scheduled_secret_says_to_restore_it() {
    let mut sim = existing(Some("{}"));
    let arn = call_outside(&sim.aws, "DeleteSecret", json!({}))["ARN"].take();
    set_for_secret(&mut sim, VERSION, json!({"secret_string": "first"}));
    set_for_secret(&mut sim, FIELDS, json!({"fields": {"host": "a"}}));
    set_for_secret(&mut sim, ROTATION, json!({"rotation_rules": {"automatically_after_days": 1}}));
    sim.set(POLICY, json!({"secret_arn": arn, "policy": policy_allowing("GetSecretValue")}));
    let report = sim.apply().await;
    assert_eq!(report.errors.iter().filter(|error| error.says("Restore it first")).count(), 4, "{report}");
    sim.read("hardened_secretsmanager_secret", json!({"name": "db"})).await.assert_error("Restore it first");
    let version = sim.read("hardened_secretsmanager_secret_version", json!({"secret_id": "db"})).await;
    version.assert_error("Restore it first");
}

#[tokio::test(start_paused = true)]
async fn a_name_inside_its_recovery_window_fails_at_once_or_is_restored() {
    let mut sim = applied(configured(json!({"tags": {"old": "1"}}))).await;
    let arn = sim.state(SECRET)["arn"].take();
    sim.aws.rotate_secret("db", "rotated");
    sim.destroy().await.expect_success();
    sim.aws.take_calls();
    sim.apply().await.assert_error("restore_if_deleted").assert_error("--force-delete-without-recovery");
    assert_eq!(sim.aws.count("CreateSecret"), 1);
    converge(sim.patch(SECRET, json!({"restore_if_deleted": true, "tags": null, "description": "back"})))
        .await;
    let secret = describe(&sim.aws);
    assert_eq!((&secret["ARN"], &secret["Description"], &secret["Tags"]), (&arn, &json!("back"), &json!([])));
    assert_eq!(live_value(&sim.aws), "rotated");
}

#[tokio::test(start_paused = true)]
async fn a_name_that_a_forced_deletion_still_blocks_is_retried() {
    let mut sim = applied(with_version(json!({"secret_string": "first"}))).await;
    let arn = sim.state(SECRET)["arn"].take();
    sim.aws.force_delete_lingers(seconds(8));
    sim.aws.force_delete_blocks(seconds(20));
    sim.replace(SECRET).await.expect_success();
    assert_ne!(sim.state(SECRET)["arn"], arn);
    assert_eq!(live_value(&sim.aws), "first");
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_is_being_purged_is_not_taken_for_one_to_restore() {
    let mut sim = existing(Some("first"));
    sim.aws.force_delete_lingers(seconds(8));
    call_outside(&sim.aws, "DeleteSecret", json!({"ForceDeleteWithoutRecovery": true}));
    converge(sim.set(SECRET, json!({"name": "db", "restore_if_deleted": true}))).await;
    assert_eq!(sim.aws.live_value("db"), None);
}

#[tokio::test(start_paused = true)]
async fn deletion_protection_refuses_at_plan() {
    let mut sim = applied(configured(json!({"deletion_protection": true}))).await;
    sim.plan_destroy().await.assert_error("deletion_protection");
    sim.plan_replace(SECRET).await.assert_error("deletion_protection");
    sim.clone().remove(SECRET).plan().await.assert_error("deletion_protection");
    sim.clone().patch(SECRET, json!({"name": "other"})).plan().await.assert_error("deletion_protection");
    converge(sim.patch(SECRET, json!({"deletion_protection": false}))).await;
    sim.destroy().await.expect_success();
    assert_eq!(sim.aws.writes()[0].input["RecoveryWindowInDays"], 30);
}
