//! Several resources that write or read one secret in the same apply.

use aws_standin::{Fault, When};

use super::*;

fn rotation() -> Json {
    json!({"secret_id": reference(SECRET, "id"), "rotation_lambda_arn": FUNCTION,
           "rotation_rules": {"automatically_after_days": 7}})
}

#[tokio::test(start_paused = true)]
async fn the_first_value_is_written_before_the_first_rotation() {
    for (address, arguments) in
        [(VERSION, json!({"secret_string": r#"{"host":"a"}"#})), (FIELDS, json!({"settings": {"host": "a"}}))]
    {
        // Throttling holds the write up for longer than a rotation waits by itself.
        for throttled in [1, 8] {
            let mut sim = configured(json!({}));
            sim.set(ROTATION, rotation()).set(address, arguments.clone());
            sim.patch(address, json!({"secret_id": reference(SECRET, "id")}));
            sim.aws.inject(When::next_n("PutSecretValue", throttled), Fault::Throttled);
            converge(&mut sim).await;
            assert_eq!(value_with_label(&sim.aws, "AWSPREVIOUS").unwrap(), r#"{"host":"a"}"#);
            assert!(members(&sim.aws)["host"] == "a" && members(&sim.aws)["password"].is_string());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotation_with_no_version_beside_it_waits_only_briefly() {
    let mut sim = configured(json!({}));
    let started = tokio::time::Instant::now();
    sim.set(ROTATION, rotation()).apply().await.expect_success();
    assert!(started.elapsed() < seconds(20));
    assert_eq!(sim.aws.count("RotateSecret"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_read_that_lags_does_not_give_the_password_from_before_this_apply() {
    const READ: &str = "data.hardened_secretsmanager_secret_version.db";
    let mut sim = with_version(json!({}));
    sim.set(READ, json!({"secret_id": "db", "depends_on": [VERSION]}));
    for (value, counter) in [("first", 1), ("second", 2)] {
        sim.patch(VERSION, json!({"secret_string_wo": value, "secret_string_wo_version": counter}));
        let plan = sim.plan().await;
        sim.aws.inject(When::next_n("GetSecretValue", 7), Fault::StaleRead);
        sim.apply_plan(plan.expect_success()).await.expect_success();
        assert_eq!(sim.state(READ)["secret_string"], value);
    }
}

#[tokio::test(start_paused = true)]
async fn fields_are_merged_into_a_new_whole_value_in_the_same_apply() {
    let mut sim = with_version(json!({"secret_string_wo": r#"{"user":"a"}"#, "secret_string_wo_version": 1}));
    let arguments =
        json!({"settings": {"port": 1}, "fields_wo": {"token": "t"}, "generate": {"name": "password"}});
    sim.set(FIELDS, arguments).patch(FIELDS, json!({"secret_id": reference(VERSION, "secret_arn")}));
    let mut sim = applied(sim).await;
    let change = json!({"secret_string_wo": r#"{"user":"b"}"#, "secret_string_wo_version": 2});
    converge(sim.patch(VERSION, change)).await;
    let mut members = members(&sim.aws);
    assert!(members["password"].take().is_string());
    assert_eq!(members, json!({"user": "b", "port": 1, "token": "t", "password": null}));
    assert_eq!(sim.state(FIELDS)["generation"], 2);
}

#[tokio::test(start_paused = true)]
async fn a_first_generation_is_known_beside_a_new_whole_value() {
    let mut sim = with_version(json!({"secret_string_wo": r#"{"user":"a"}"#, "secret_string_wo_version": 1}));
    sim.set(FIELDS, json!({"settings": {"port": 1}, "secret_id": reference(VERSION, "secret_arn")}));
    let mut sim = applied(sim).await;
    sim.patch(VERSION, json!({"secret_string_wo_version": 2}));
    sim.patch(FIELDS, json!({"generate": {"name": "password"}}));
    assert_eq!(sim.plan().await.planned(FIELDS)["generation"], 1);
    converge(&mut sim).await;
    assert!(members(&sim.aws)["password"].is_string());
}
