//! Checks `hardened_secretsmanager_rotate_secret`, which starts a rotation and waits for its result.

use std::time::Duration;

use aws_standin::{Fault, When};
use serde_json::{Value as Json, json};
use terraform_provider_hardened::tfplugin::now;

use super::{OTHER_REGION, ROTATE_SECRET, account, current_version, versions};
use crate::recovery::shell::run_printed_command;
use crate::recovery::{describe_secret, details};

fn db() -> Json {
    json!({"secret_id": "db"})
}

#[tokio::test(start_paused = true)]
async fn the_action_waits_until_the_new_version_is_current_even_after_a_lost_reply() {
    let sim = account();
    sim.aws.rotation_takes(Duration::from_secs(90));
    sim.aws.inject(When::next("RotateSecret"), Fault::ReplyLost);
    let progress = sim.invoke(ROTATE_SECRET, db()).await.assert_no_warnings().value();
    assert_eq!(progress[1], format!("Version {} is current.", current_version(&sim.aws, "db")));
    assert_eq!(versions(&sim), 3);
}

#[tokio::test(start_paused = true)]
async fn a_version_that_is_overtaken_at_once_still_counts() {
    let sim = account();
    sim.aws.before_reply(When::next("RotateSecret"), |aws| _ = aws.rotate_secret("db", "later"));
    sim.invoke(ROTATE_SECRET, db()).await.expect_success();
}

#[tokio::test(start_paused = true)]
async fn a_function_that_stores_nothing_is_named_with_its_log() {
    let sim = account();
    sim.aws.rotation_takes(Duration::from_hours(1));
    sim.invoke(ROTATE_SECRET, json!({"secret_id": "db", "timeouts": {"invoke": "1m"}}))
        .await
        .assert_error("Cannot rotate secret \"db\" in us-east-1: Gave up after waiting 60 s")
        .assert_error("stuck in its createSecret step")
        .assert_error("\n  aws logs tail --region us-east-1 /aws/lambda/rotate-db --since 1h");
}

#[tokio::test(start_paused = true)]
async fn a_rotation_that_stuck_after_storing_its_value_keeps_its_label() {
    let sim = account();
    let pending = sim.aws.start_rotation("db", "in-the-database");
    sim.invoke(ROTATE_SECRET, db())
        .await
        .assert_error("do not remove the label")
        .assert_never_says("in-the-database");
    assert_eq!(describe_secret(&sim.aws, "db")["VersionIdsToStages"][pending], json!(["AWSPENDING"]));
}

#[tokio::test(start_paused = true)]
async fn a_running_rotation_is_awaited_and_no_second_one_started() {
    let sim = account();
    sim.aws.start_rotation("db", "theirs");
    sim.aws.after(Duration::from_secs(40), |aws| aws.finish_rotation("db"));
    sim.invoke(ROTATE_SECRET, db()).await.expect_success().assert_warning("was running already");
    assert_eq!((sim.aws.live_value("db").unwrap().as_str(), versions(&sim)), ("theirs", 3));
}

#[tokio::test(start_paused = true)]
async fn ctrl_c_says_that_the_rotation_goes_on() {
    let sim = account();
    sim.aws.rotation_takes(Duration::from_hours(1));
    let stopper = sim.stopper();
    sim.aws.before_reply(When::next("RotateSecret"), move |_| stopper.stop());
    let report = sim.invoke(ROTATE_SECRET, db()).await;
    run_printed_command(
        &sim.aws,
        &details(report.assert_error("goes on in AWS")),
        "secretsmanager describe-secret",
    );
}

#[tokio::test(start_paused = true)]
async fn unless_rotated_since_makes_a_repeat_do_nothing() {
    let sim = account();
    tokio::time::advance(Duration::from_mins(1)).await;
    let since = now() - Duration::from_secs(5);
    let config = json!({"secret_id": "db", "unless_rotated_since": since.to_string()});
    for _ in 0..2 {
        sim.invoke(ROTATE_SECRET, config.clone()).await.expect_success();
    }
    assert_eq!(versions(&sim), 3);
    let vague = json!({"secret_id": "db", "unless_rotated_since": "yesterday"});
    sim.plan_action(ROTATE_SECRET, vague).await.assert_error_at("unless_rotated_since", "RFC 3339");
}

#[tokio::test(start_paused = true)]
async fn switching_on_a_schedule_that_was_off_gives_a_warning() {
    let sim = account();
    sim.aws.secrets("CancelRotateSecret", json!({"SecretId": "db"})).unwrap();
    let report = sim.invoke(ROTATE_SECRET, db()).await;
    run_printed_command(
        &sim.aws,
        &details(report.expect_success().assert_warning("was off")),
        "secretsmanager cancel-rotate-secret",
    );
    assert_eq!(describe_secret(&sim.aws, "db")["RotationEnabled"], false);
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_cannot_be_rotated_is_refused_with_advice() {
    let sim = account();
    sim.invoke(ROTATE_SECRET, json!({"secret_id": "db", "region": OTHER_REGION}))
        .await
        .assert_error("primary in us-east-1");

    let plain = json!({"secret_id": "plain"});
    sim.aws.secrets("CreateSecret", json!({"Name": "plain", "SecretString": "x"})).unwrap();
    sim.plan_action(ROTATE_SECRET, plain.clone())
        .await
        .expect_success()
        .assert_warning("has no rotation to run");
    sim.invoke(ROTATE_SECRET, plain.clone()).await.assert_error("has no rotation to run");

    sim.aws.secrets("DeleteSecret", json!({"SecretId": "plain"})).unwrap();
    let report = sim.invoke(ROTATE_SECRET, plain).await;
    run_printed_command(
        &sim.aws,
        &details(report.assert_error("scheduled for deletion")),
        "secretsmanager restore-secret",
    );
    assert_eq!(sim.aws.live_value("plain").unwrap(), "x");
}

#[tokio::test(start_paused = true)]
async fn a_rotation_that_is_abandoned_ends_the_wait_at_once() {
    for is_ours in [true, false] {
        let sim = account();
        sim.aws.rotation_takes(Duration::from_hours(1));
        if !is_ours {
            sim.aws.start_rotation("db", "theirs");
        }
        sim.aws.after(Duration::from_secs(20), |aws| {
            let versions = describe_secret(aws, "db")["VersionIdsToStages"].take();
            let (pending, _) =
                versions.as_object().unwrap().iter().find(|it| it.1[0] == "AWSPENDING").unwrap();
            let input =
                json!({"SecretId": "db", "VersionStage": "AWSPENDING", "RemoveFromVersionId": pending});
            aws.secrets("UpdateSecretVersionStage", input).unwrap();
        });
        let started = tokio::time::Instant::now();
        sim.invoke(ROTATE_SECRET, db()).await.assert_error("has lost AWSPENDING");
        assert!(started.elapsed() < Duration::from_secs(30));
    }
}
