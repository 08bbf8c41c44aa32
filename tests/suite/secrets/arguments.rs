//! Invalid arguments are refused at plan.

use super::*;

async fn assert_refused(address: &str, base: Json, cases: Vec<(Json, &str, &str)>) {
    for (arguments, path, advice) in cases {
        let mut sim = Sim::new();
        sim.set(address, base.clone()).patch(address, arguments);
        sim.plan().await.assert_error_at(path, advice).assert_never_says("marker");
        assert_no_writes(&sim.aws);
    }
}

#[tokio::test(start_paused = true)]
async fn invalid_secret_arguments() {
    let cases = vec![
        (json!({"name": "a b"}), "name", "Use only ASCII"),
        (json!({"name": "a".repeat(513)}), "name", "512"),
        (json!({"name_prefix": "a"}), "name_prefix", "not both"),
        (json!({"description": "a".repeat(2049)}), "description", "2048"),
        (json!({"recovery_window_in_days": 6}), "recovery_window_in_days", "7 to 30"),
        (json!({"recovery_window_in_days": 31}), "recovery_window_in_days", "7 to 30"),
        (json!({"replica": {"region": "us-east-1"}}), "replica", "a region of its own"),
    ];
    assert_refused(SECRET, json!({"name": "db"}), cases).await;
}

#[tokio::test(start_paused = true)]
async fn invalid_version_arguments() {
    let labels = |stages: Json| json!({"secret_string": "marker", "version_stages": stages});
    let cases = vec![
        (json!({}), "", "Set exactly one"),
        (json!({"secret_string": ""}), "secret_string", "It is empty"),
        (
            json!({"secret_string_wo": format!("marker{}", "é".repeat(32_766))}),
            "secret_string_wo",
            "65538 bytes",
        ),
        (json!({"secret_binary": "marker!"}), "secret_binary", "not base64"),
        (json!({"secret_binary_wo": "AAEC"}), "secret_binary_wo", "secret_binary_wo_version"),
        (json!({"secret_string": "marker", "secret_string_wo": "marker"}), "secret_string_wo", "exactly one"),
        (json!({"secret_string_wo_version": 1}), "secret_string_wo_version", "no effect"),
        (json!({"on_external_change": "undo"}), "on_external_change", "restore"),
        (json!({"secret_id": "arn:aws:kms:us-east-1:111122223333:key/1"}), "secret_id", "an ARN of kms"),
        (labels((0..21).map(|n| n.to_string()).collect()), "version_stages", "20 staging labels"),
        (labels(json!(["a".repeat(257)])), "version_stages", "256"),
        (labels(json!(["HARDENED_STAGING"])), "version_stages", "Choose another"),
    ];
    assert_refused(VERSION, json!({"secret_id": "db"}), cases).await;
}

#[tokio::test(start_paused = true)]
async fn the_largest_value_is_taken_and_a_value_cannot_be_dropped() {
    let mut sim = applied(with_version(json!({"secret_string": "a".repeat(65_536)}))).await;
    sim.patch(VERSION, json!({"secret_string": null})).plan().await.assert_error("value is missing");
}

#[tokio::test(start_paused = true)]
async fn invalid_fields_arguments() {
    let cases = vec![
        (json!({}), "", "Set exactly one"),
        (json!({"fields": {}, "fields_wo": {}}), "fields_wo", "Set exactly one"),
        (json!({"fields": {}, "fields_wo_version": 1}), "fields_wo_version", "no effect"),
        (json!({"fields": {"a": "marker".repeat(11_000)}}), "fields", "65536"),
    ];
    assert_refused(FIELDS, json!({"secret_id": "db"}), cases).await;
}

#[tokio::test(start_paused = true)]
async fn invalid_rotation_arguments() {
    let rules = |rules: Json| json!({"rotation_rules": rules});
    let expression = "rotation_rules[0].schedule_expression";
    let cases = vec![
        (rules(json!({})), "rotation_rules", "exactly one"),
        (
            rules(json!({"automatically_after_days": 1001})),
            "rotation_rules[0].automatically_after_days",
            "1000",
        ),
        (rules(json!({"schedule_expression": "rate(3 hours)"})), expression, "at least 4 hours"),
        (rules(json!({"schedule_expression": "cron(5 3 * * ? *)"})), expression, "the minute 0"),
        (
            rules(json!({"automatically_after_days": 1, "duration": "90m"})),
            "rotation_rules[0].duration",
            "whole hours",
        ),
    ];
    assert_refused(ROTATION, json!({"secret_id": "db"}), cases).await;
}
