//! An apply overwrites the live value of a secret only if its plan saw that value.

use std::time::Duration;

use aws_standin::When;
use serde_json::{Value as Json, json};
use tokio::time::sleep;

use super::*;
use crate::rig::Action;

/// For each way to configure a value: the arguments that set `one`, and the edit that changes it to `two`.
fn changes_of_value() -> [(Json, Json); 3] {
    [
        (json!({"secret_string": "one"}), json!({"secret_string": "two"})),
        (
            json!({"secret_string_wo": "one", "secret_string_wo_version": 1}),
            json!({"secret_string_wo": "two", "secret_string_wo_version": 2}),
        ),
        (
            json!({"secret_string": "one", "version_stages": ["AWSCURRENT", "blue"]}),
            json!({"secret_string": "two"}),
        ),
    ]
}

async fn about_to_change((before, change): (Json, Json)) -> Sim {
    let mut sim = with_secret(None);
    add_to_secret(&mut sim, VERSION, before);
    converge(&mut sim).await;
    sim.patch(VERSION, change);
    sim
}

/// Asserts that the apply failed and left the rotated value live, and that a new plan with `overwrite_existing`
/// applies.
async fn assert_needs_another_plan(sim: &mut Sim, report: Report) {
    assert_eq!(live_value(&sim.aws), "rotated", "{report}");
    assert!(
        report.errors.iter().any(|it| it.says("plan again") || it.says("overwrite_existing")),
        "{report}"
    );
    converge(sim.patch(VERSION, json!({"overwrite_existing": true}))).await;
    assert_eq!(live_value(&sim.aws), "two");
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_does_not_supersede_a_later_rotation() {
    for change in changes_of_value() {
        let mut sim = about_to_change(change).await;
        let plan = sim.plan().await;
        sim.aws.rotate_secret(DB, "rotated");
        let report = sim.apply_plan(plan.assert_no_warnings()).await;
        assert_needs_another_plan(&mut sim, report).await;
    }
}

#[tokio::test(start_paused = true)]
async fn overwrite_existing_does_not_cover_a_rotation_after_the_plan() {
    for change in changes_of_value() {
        let mut sim = about_to_change(change).await;
        sim.aws.rotate_secret(DB, "seen");
        let plan = sim.patch(VERSION, json!({"overwrite_existing": true})).plan().await;
        sim.aws.rotate_secret(DB, "rotated");
        let report = sim.apply_plan(plan.expect_success()).await;
        assert_needs_another_plan(&mut sim, report).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotation_between_the_read_and_the_write_is_not_superseded() {
    for change in changes_of_value() {
        let mut sim = about_to_change(change).await;
        sim.aws.before(When::next("PutSecretValue"), |aws| _ = aws.rotate_secret(DB, "rotated"));
        let report = sim.apply().await;
        assert_needs_another_plan(&mut sim, report).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_without_a_refresh_supersedes_no_rotation() {
    for change in changes_of_value() {
        let mut sim = about_to_change(change).await;
        sim.aws.rotate_secret(DB, "rotated");
        let plan = sim.plan_without_refresh().await;
        let report = sim.apply_plan(&plan).await;
        assert_needs_another_plan(&mut sim, report).await;
    }
}

#[tokio::test(start_paused = true)]
async fn promoting_a_staged_value_does_not_supersede_a_later_rotation() {
    let mut sim = with_secret(Some("first"));
    add_to_secret(&mut sim, VERSION, json!({"secret_string": "two", "version_stages": ["blue"]}));
    converge(&mut sim).await;
    let plan = sim
        .patch(VERSION, json!({"version_stages": ["blue", "AWSCURRENT"], "overwrite_existing": true}))
        .plan()
        .await;
    sim.aws.rotate_secret(DB, "rotated");
    let report = sim.apply_plan(plan.expect_success()).await;
    assert_needs_another_plan(&mut sim, report).await;
}

#[tokio::test(start_paused = true)]
async fn a_role_that_cannot_move_labels_reads_before_it_writes() {
    let [change, ..] = changes_of_value();
    let mut sim = about_to_change(change).await;
    sim.aws.deny("secretsmanager:UpdateSecretVersionStage");
    let plan = sim.plan().await;
    sim.aws.rotate_secret(DB, "rotated");
    let report = sim.apply_plan(&plan).await;
    assert_needs_another_plan(&mut sim, report).await;
}

#[tokio::test(start_paused = true)]
async fn fields_in_a_saved_plan_are_merged_into_the_rotated_value() {
    for form in plain_and_write_only(json!({"host": "db"})) {
        let mut sim = with_secret(Some(r#"{"password":"first"}"#));
        add_to_secret(&mut sim, FIELDS, form);
        let plan = sim.plan().await;
        rotate_member(&sim.aws, "password", "rotated");
        sim.apply_plan(&plan).await.expect_success();
        assert_eq!(live_members(&sim.aws), json!({"password": "rotated", "host": "db"}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_value_waits_for_a_rotation_in_progress() {
    for change in changes_of_value() {
        let mut sim = about_to_change(change).await;
        sim.aws.start_rotation(DB, "rotated");
        sim.aws.after(Duration::from_secs(20), |aws| aws.finish_rotation(DB));
        let report = sim.apply().await;
        sleep(Duration::from_secs(30)).await;
        // After the wait, the apply finds a value that the plan did not see. If it reports success, ours must be live.
        match report.errors.is_empty() {
            true => assert_eq!(live_value(&sim.aws), "two", "{report}"),
            false => assert_needs_another_plan(&mut sim, report).await,
        }
    }
}

#[tokio::test(start_paused = true)]
async fn our_own_pending_version_is_not_waited_for_as_a_rotation() {
    let mut sim = with_secret(Some("first"));
    add_to_secret(&mut sim, VERSION, json!({"secret_string": "one", "version_stages": ["AWSPENDING"]}));
    converge(&mut sim).await;
    sim.patch(VERSION, json!({"version_stages": ["AWSCURRENT"], "overwrite_existing": true}));
    let started = tokio::time::Instant::now();
    sim.apply().await.expect_success();
    assert!(started.elapsed() < Duration::from_secs(30), "it waited for itself");
    assert_eq!(live_value(&sim.aws), "one");
}

#[tokio::test(start_paused = true)]
async fn a_member_that_is_dropped_after_the_plan_is_written_again() {
    for (before, after) in plain_and_write_only(json!({"a": "1"}))
        .into_iter()
        .zip(plain_and_write_only(json!({"a": "1", "b": "2"})))
    {
        let mut sim = with_secret(Some("{}"));
        add_to_secret(&mut sim, FIELDS, before);
        converge(&mut sim).await;
        let plan = sim.patch(FIELDS, after).plan().await;
        sim.aws.rotate_secret(DB, r#"{"password":"rotated"}"#);
        sim.apply_plan(&plan).await.expect_success();
        if live_members(&sim.aws)["a"].is_null() {
            sim.apply().await.assert_action(FIELDS, Action::Update);
        }
        assert_eq!(live_members(&sim.aws), json!({"password": "rotated", "a": "1", "b": "2"}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_labelled_first_version_does_not_block_the_live_version() {
    const LIVE: &str = "hardened_secretsmanager_secret_version.live";
    let mut sim = with_secret(None);
    add_to_secret(&mut sim, VERSION, json!({"secret_string": "a", "version_stages": ["blue"]}));
    add_to_secret(&mut sim, LIVE, json!({"secret_string": "b", "depends_on": [VERSION]}));
    converge(&mut sim).await;
    assert_eq!(live_value(&sim.aws), "b");
    let blue = sim.aws.secrets("GetSecretValue", json!({"SecretId": DB, "VersionStage": "blue"}));
    assert_eq!(blue.unwrap()["SecretString"], "a");
}

#[tokio::test(start_paused = true)]
async fn a_member_is_matched_in_whichever_unicode_form_its_name_is() {
    for form in plain_and_write_only(json!({"caf\u{e9}": "new"})) {
        let mut sim = with_secret(Some("{\"cafe\u{301}\":\"old\"}"));
        add_to_secret(&mut sim, FIELDS, form);
        converge(sim.patch(FIELDS, json!({"overwrite_existing": true}))).await;
        assert_eq!(live_members(&sim.aws), json!({"cafe\u{301}": "new"}));
        rotate_member(&sim.aws, "password", "rotated");
        sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_fields_wo_version_replaces_only_the_value_that_its_plan_saw() {
    let mut sim = with_secret(Some("{}"));
    add_to_secret(&mut sim, FIELDS, json!({"fields_wo": {"password": "first"}, "fields_wo_version": 1}));
    converge(&mut sim).await;
    sim.patch(FIELDS, json!({"fields_wo": {"password": "second"}, "fields_wo_version": 2}));

    let plan = sim.plan().await;
    rotate_member(&sim.aws, "password", "rotated");
    sim.apply_plan(plan.expect_success()).await.assert_error("plan again");
    assert_eq!(live_members(&sim.aws)["password"], "rotated");

    let plan = sim.plan().await;
    rotate_member(&sim.aws, "token", "theirs");
    sim.apply_plan(plan.expect_success()).await.expect_success();
    assert_eq!(live_members(&sim.aws), json!({"password": "second", "token": "theirs"}));
}
