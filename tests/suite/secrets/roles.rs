//! Roles with few permissions.

use super::*;

fn allow_only(aws: &Aws, operations: &[&str]) {
    aws.allow_only(operations.iter().map(|operation| format!("secretsmanager:{operation}")));
}

/// Writes a value, and changes it after a rotation.
async fn run_lifecycle(sim: &mut Sim) {
    set_for_secret(sim, VERSION, json!({"secret_string": "first"}));
    converge(sim).await;
    rotate_and_evict(&sim.aws);
    sim.plan().await.assert_empty();
    sim.patch(VERSION, json!({"secret_string": "second"})).plan().await.assert_error("overwrite_existing");
    sim.patch(VERSION, json!({"overwrite_existing": true}));
    converge(sim).await;
    sim.destroy().await.expect_success();
    assert_eq!(live_value(&sim.aws), "second");
}

#[tokio::test(start_paused = true)]
async fn a_version_needs_any_one_way_to_read_labels() {
    for read in ["DescribeSecret", "ListSecretVersionIds", "GetSecretValue"] {
        let mut sim = existing(None);
        allow_only(&sim.aws, &[read, "PutSecretValue", "UpdateSecretVersionStage"]);
        run_lifecycle(&mut sim).await;
        assert_eq!(value_with_label(&sim.aws, "HARDENED_STAGING"), None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_role_that_cannot_move_labels_works_and_is_told_of_the_one_that_stays() {
    let mut sim = existing(None);
    allow_only(&sim.aws, &["GetSecretValue", "PutSecretValue"]);
    set_for_secret(&mut sim, VERSION, json!({"secret_string": "first"}));
    sim.apply().await.expect_success().assert_warning("HARDENED_STAGING stays");
    sim.plan().await.assert_empty();
    assert_eq!(sim.state(VERSION)["version_stages"], json!(["AWSCURRENT"]));
}

#[tokio::test(start_paused = true)]
async fn a_value_that_cannot_be_read_is_not_overwritten() {
    let mut sim = existing(Some("first"));
    sim.aws.deny("secretsmanager:GetSecretValue");
    set_for_secret(&mut sim, VERSION, json!({"secret_string": "first"}));
    sim.apply().await.assert_error("cannot be compared");
    assert_no_writes(&sim.aws);
}

#[tokio::test(start_paused = true)]
async fn fields_that_cannot_be_checked_fail_the_plan() {
    let mut sim = existing(Some("{}"));
    set_for_secret(&mut sim, FIELDS, json!({"fields": {"host": "a"}}));
    let sim = applied(sim).await;
    allow_only(&sim.aws, &["DescribeSecret"]);
    sim.plan().await.assert_empty().assert_no_warnings();
    sim.aws.rotate_secret("db", r#"{"host":"b"}"#);
    sim.plan().await.assert_error("Allow secretsmanager:GetSecretValue");
}

#[tokio::test(start_paused = true)]
async fn fields_are_not_merged_by_a_role_that_cannot_see_a_rotation() {
    let mut sim = existing(Some("{}"));
    sim.aws.deny("secretsmanager:DescribeSecret");
    set_for_secret(&mut sim, FIELDS, json!({"fields": {"host": "a"}}));
    sim.apply().await.assert_error("Allow secretsmanager:DescribeSecret");
    assert_no_writes(&sim.aws);
}

#[tokio::test(start_paused = true)]
async fn a_plain_secret_needs_four_actions() {
    let sim = configured(json!({}));
    allow_only(&sim.aws, &["CreateSecret", "DescribeSecret", "GetResourcePolicy", "DeleteSecret"]);
    let mut sim = applied(sim).await;
    sim.destroy().await.expect_success().assert_warning("recorded no read");
    assert!(sim.aws.calls().iter().all(|call| call.error.as_deref() != Some("AccessDeniedException")));
}
