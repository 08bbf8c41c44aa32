//! Checks rotations that RDS or a partner carries out, switching rotation off, and changes while a rotation is running.

use super::*;
use crate::rig::{Cli, Workspace, unknown};

const AT_ONCE: &str = "rotates the secret at once";

fn rds_secret(aws: &Aws) -> Json {
    aws.secrets("DescribeSecret", json!({"SecretId": RDS_NAME})).unwrap()
}

fn with_rds_rotation(arguments: Json) -> Sim {
    let mut sim = Sim::new();
    let arn = sim.aws.add_rds_secret(RDS_NAME, "first");
    sim.set(ROTATION, json!({"secret_id": arn})).patch(ROTATION, arguments);
    sim
}

#[track_caller]
fn assert_untouched(aws: &Aws, rotates: bool) {
    let found = (rds_secret(aws)["RotationEnabled"].take(), aws.live_value(RDS_NAME));
    assert_eq!(found, (rotates.into(), Some("first".into())));
}

#[tokio::test(start_paused = true)]
async fn rotation_enabled_false_switches_rotation_off_and_keeps_it_off() {
    for rules in [Json::Null, json!({"automatically_after_days": 30})] {
        let mut sim = with_rds_rotation(json!({"rotation_enabled": false, "rotation_rules": rules}));
        sim.aws.flicker(seconds(5));
        converge_without_warnings(&mut sim).await;
        assert_untouched(&sim.aws, false);
        sim.aws.secrets("RotateSecret", json!({"SecretId": RDS_NAME, "RotateImmediately": false})).unwrap();
        assert_eq!(converge(&mut sim).await, ["CancelRotateSecret"]);
        assert_eq!(converge(sim.remove(ROTATION)).await, [""; 0]);
        assert_untouched(&sim.aws, false);
    }
}

#[tokio::test(start_paused = true)]
async fn switching_on_again_rotates_only_with_new_settings() {
    let mut sim = with_rds_rotation(json!({"rotation_enabled": unknown(false)}));
    sim.apply().await.expect_success();
    converge_without_warnings(sim.patch(ROTATION, json!({"rotation_enabled": null}))).await;
    assert_untouched(&sim.aws, true);
    converge(sim.patch(ROTATION, json!({"rotation_enabled": false}))).await;
    sim.patch(
        ROTATION,
        json!({"rotation_enabled": true, "rotation_rules": {"automatically_after_days": 30}}),
    );
    sim.apply().await.expect_success().assert_warning(AT_ONCE);
    assert_ne!(sim.aws.live_value(RDS_NAME).unwrap(), "first");
}

#[tokio::test(start_paused = true)]
async fn a_rotation_is_imported_on_or_off_without_a_write() {
    for on in [true, false] {
        let mut sim = with_rds_rotation(json!({"rotation_enabled": on}));
        if !on {
            sim.aws.secrets("CancelRotateSecret", json!({"SecretId": RDS_NAME})).unwrap();
        }
        sim.import(ROTATION, RDS_NAME).await.expect_success();
        converge_without_warnings(&mut sim).await;
        assert_eq!(sim.aws.writes(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn rotation_enabled_false_works_on_a_secret_that_never_rotated_even_if_aws_refuses_to_cancel() {
    for refusal in [None, Some(Fault::error("InvalidRequestException", "Rotation is not enabled."))] {
        let mut sim = Sim::new();
        let arn = create_secret(&sim.aws, "first");
        refusal.into_iter().for_each(|fault| sim.aws.inject(When::always("CancelRotateSecret"), fault));
        converge_without_warnings(sim.set(ROTATION, json!({"secret_id": NAME, "rotation_enabled": false})))
            .await;
        assert_eq!(sim.state(ROTATION)["id"], arn);
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_without_a_schedule_needs_rules() {
    let mut sim = Sim::new();
    create_secret(&sim.aws, "first");
    sim.set(ROTATION, json!({"secret_id": NAME, "rotation_lambda_arn": ROTATION_FUNCTION}));
    sim.apply().await.assert_error_at("rotation_rules", "no schedule yet");
    assert_eq!(sim.aws.writes(), []);
}

fn settings(pairs: &[(&str, &str)]) -> Json {
    let pairs: Json = pairs.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
    json!({"external_secret_rotation_metadata": pairs})
}

#[tokio::test(start_paused = true)]
async fn a_partners_settings_are_compared_in_any_order_and_their_drift_is_undone() {
    let mut sim = configured(SECRET);
    converge(sim.patch(SECRET, json!({"type": "DatadogApiKey"}))).await;
    sim.set(ROTATION, monthly_rotation(NAME)).patch(ROTATION, settings(&[("site", "eu"), ("site", "us")]));
    sim.plan().await.assert_error_at("external_secret_rotation_metadata", "set twice");
    sim.patch(ROTATION, json!({"rotation_lambda_arn": null, "external_secret_rotation_role_arn": APP}));
    sim.aws.deny("iam:PassRole");
    sim.patch(ROTATION, settings(&[("site", "eu"), ("id", "1")]))
        .apply()
        .await
        .assert_error("Allow iam:PassRole");
    sim.aws.allow_all();
    converge(&mut sim).await;
    sim.patch(ROTATION, settings(&[("id", "1"), ("site", "eu")])).plan().await.assert_never_says(AT_ONCE);
    assert_eq!(converge(&mut sim).await, [""; 0]);
    call_on_secret(
        &sim.aws,
        "RotateSecret",
        json!({"ExternalSecretRotationMetadata": [{"Key": "id", "Value": "2"}]}),
    );
    assert_eq!(converge(&mut sim).await, ["RotateSecret"]);
    assert_eq!(describe(&sim.aws)["ExternalSecretRotationMetadata"].as_array().unwrap().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_change_of_type_never_replaces_a_secret() {
    let mut sim = configured(SECRET);
    converge(&mut sim).await;
    assert_eq!(converge(sim.patch(SECRET, json!({"type": "DatadogApiKey"}))).await, ["UpdateSecret"]);
    sim.patch(SECRET, json!({"type": null})).plan().await.assert_empty();
    sim.aws.inject(
        When::always("UpdateSecret"),
        Fault::error("InvalidParameterException", "Type is immutable."),
    );
    sim.patch(SECRET, json!({"type": "Other"})).apply().await.assert_error("immutable");
    let found = sim.read("hardened_secretsmanager_secret", json!({"name": NAME})).await.value();
    assert_eq!((&found["type"], &found["arn"]), (&json!("DatadogApiKey"), &sim.state(SECRET)["arn"]));
}

both_clis! {
    fn the_arguments_of_newer_hashicorp_aws_releases_work_in_a_real_cli(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.aws.add_rds_secret(RDS_NAME, "first");
        ws.config(&format!(r#"
            resource "hardened_secretsmanager_secret_rotation" "master" {{
              secret_id        = "{RDS_NAME}"
              rotation_enabled = false
            }}
            resource "hardened_secretsmanager_secret" "partner" {{
              name = "{NAME}"
              type = "DatadogApiKey"
            }}
            resource "hardened_secretsmanager_secret_rotation" "partner" {{
              secret_id                         = hardened_secretsmanager_secret.partner.id
              external_secret_rotation_role_arn = "{APP}"
              external_secret_rotation_metadata {{
                key   = "site"
                value = "eu"
              }}
              rotation_rules {{ automatically_after_days = 30 }}
            }}
        "#));
        ws.apply().expect_success();
        ws.plan().assert_empty();
        assert_untouched(&ws.aws, false);
        let partner = describe(&ws.aws);
        assert_eq!([&partner["Type"], &partner["ExternalSecretRotationRoleArn"]], ["DatadogApiKey", APP]);
    }
}

/// A secret whose rotation has just started and will take `time`.
async fn rotating_for(time: Duration) -> Sim {
    let mut sim = Sim::new();
    create_secret(&sim.aws, "first");
    sim.aws.rotation_takes(time);
    converge(sim.set(ROTATION, monthly_rotation(NAME))).await;
    sim
}

#[tokio::test(start_paused = true)]
async fn a_new_schedule_waits_for_the_rotation_in_progress() {
    let mut sim = rotating_for(seconds(8)).await;
    sim.patch(ROTATION, json!({"rotation_rules": {"automatically_after_days": 7}}));
    // AWS answers each refused request by running the function again.
    assert_eq!(converge(&mut sim).await, ["RotateSecret"; 2]);
    assert_eq!(describe(&sim.aws)["RotationRules"]["AutomaticallyAfterDays"], 7);
}

/// The database may already have the new password, so cancelling could leave the secret with a wrong one.
#[tokio::test(start_paused = true)]
async fn a_destroy_waits_for_the_rotation_in_progress() {
    let mut sim = rotating_for(seconds(8)).await;
    sim.destroy().await.expect_success().assert_never_says("AWSPENDING");
    assert_ne!(live_value(&sim.aws), "first");
}

#[tokio::test(start_paused = true)]
async fn a_destroy_cancels_a_stuck_rotation_with_a_warning() {
    let mut sim = rotating_for(seconds(86_400)).await;
    sim.destroy().await.expect_success().assert_warning("AWSPENDING");
    assert_eq!(describe(&sim.aws)["RotationEnabled"], false);
}
