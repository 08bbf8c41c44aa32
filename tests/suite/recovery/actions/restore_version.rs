//! Checks `hardened_secretsmanager_restore_version`, which makes an earlier version current again.

use std::time::Duration;

use aws_standin::When;
use serde_json::{Value as Json, json};

use super::{GOOD_VERSION, RESTORE, ROTATE_SECRET, account, current_version, versions};
use crate::recovery::shell::run_printed_command;
use crate::recovery::{describe_key, describe_secret, details, text};

fn good() -> Json {
    json!({"secret_id": "db", "version_id": GOOD_VERSION})
}

#[tokio::test(start_paused = true)]
async fn a_repeat_does_not_undo_the_restore() {
    let sim = account();
    let bad = current_version(&sim.aws, "db");
    sim.invoke(RESTORE, good()).await.expect_success().assert_warning("not the service that it is for");
    sim.aws.take_calls();
    sim.plan_action(RESTORE, good()).await.expect_success().assert_no_warnings();
    assert!(text(&sim.invoke(RESTORE, good()).await.value()[0]).starts_with("Nothing to do"));
    assert_eq!(sim.aws.writes(), []);
    let labels = describe_secret(&sim.aws, "db")["VersionIdsToStages"].take();
    assert_eq!((labels, versions(&sim)), (json!({GOOD_VERSION: ["AWSCURRENT"], bad: ["AWSPREVIOUS"]}), 2));
}

#[tokio::test(start_paused = true)]
async fn a_label_is_refused_as_a_version_id() {
    let config = json!({"secret_id": "db", "version_id": "AWSPREVIOUS"});
    account().plan_action(RESTORE, config).await.assert_error_at("version_id", "not a label");
}

#[tokio::test(start_paused = true)]
async fn a_value_that_is_written_at_the_last_moment_stays() {
    let sim = account();
    sim.aws.before(When::next("UpdateSecretVersionStage"), |aws| _ = aws.rotate_secret("db", "mended"));
    sim.invoke(RESTORE, good()).await.assert_error("Someone else has made version");
    assert_eq!(sim.aws.live_value("db").unwrap(), "mended");
}

#[tokio::test(start_paused = true)]
async fn replaces_version_id_displaces_only_the_version_that_it_names() {
    let sim = account();
    let config = json!({"secret_id": "db", "version_id": GOOD_VERSION, "replaces_version_id": current_version(&sim.aws, "db")});
    sim.invoke(RESTORE, config.clone()).await.expect_success();
    sim.invoke(RESTORE, config.clone()).await.expect_success();
    sim.aws.rotate_secret("db", "mended");
    sim.invoke(RESTORE, config).await.assert_error("nothing was changed");
    assert_eq!(sim.aws.live_value("db").unwrap(), "mended");
}

#[tokio::test(start_paused = true)]
async fn a_running_rotation_is_awaited_and_the_next_one_is_not_blocked() {
    let sim = account();
    sim.aws.start_rotation("db", "theirs");
    sim.aws.after(Duration::from_secs(30), |aws| aws.finish_rotation("db"));
    sim.invoke(RESTORE, good()).await.expect_success();
    assert_eq!(current_version(&sim.aws, "db"), GOOD_VERSION);
    sim.invoke(ROTATE_SECRET, json!({"secret_id": "db"})).await.expect_success().assert_no_warnings();
}

#[tokio::test(start_paused = true)]
async fn a_rotation_that_outlasts_the_wait_is_an_error_with_the_command_to_abandon_it() {
    let sim = account();
    let pending = sim.aws.start_rotation("db", "theirs");
    let report = sim.invoke(RESTORE, good()).await;
    assert_eq!(describe_secret(&sim.aws, "db")["VersionIdsToStages"][pending], json!(["AWSPENDING"]));
    assert_eq!(sim.aws.writes(), []);
    run_printed_command(
        &sim.aws,
        &details(report.assert_error("abandon it")),
        "secretsmanager update-secret-version-stage",
    );
    sim.invoke(RESTORE, good()).await.expect_success();
    assert_eq!(current_version(&sim.aws, "db"), GOOD_VERSION);
}

#[tokio::test(start_paused = true)]
async fn a_purged_version_is_refused_with_a_list_of_the_rest() {
    for may_read in [true, false] {
        let sim = account();
        sim.aws.rotate_secret("db", "newest");
        sim.aws.evict_versions("db");
        if !may_read {
            sim.aws.deny("secretsmanager:GetSecretValue");
        }
        let report = sim.invoke(RESTORE, good()).await;
        let said = details(report.assert_error("no such version"));
        assert_eq!(
            run_printed_command(&sim.aws, &said, "secretsmanager list-secret-version-ids")["Versions"]
                .as_array()
                .unwrap()
                .len(),
            2
        );
        assert_eq!(sim.aws.live_value("db").unwrap(), "newest");
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_nobody_can_read_is_not_made_current() {
    let sim = account();
    let (aws, key) = (&sim.aws, describe_key(&sim.aws, "alias/app")["KeyId"].take());
    aws.secrets("UpdateSecret", json!({"SecretId": "db", "KmsKeyId": key})).unwrap();
    aws.rotate_secret("db", "newest");
    aws.secrets("UpdateSecret", json!({"SecretId": "db", "KmsKeyId": ""})).unwrap();
    aws.kms("DisableKey", json!({"KeyId": key})).unwrap();
    sim.invoke(RESTORE, good()).await.assert_error("Nobody could read that version");
    assert_eq!(aws.live_value("db").unwrap(), "newest");
}
