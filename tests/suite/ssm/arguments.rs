//! Invalid arguments are refused at plan, with an error on the attribute.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_bad_argument_is_refused_before_any_write() {
    let long = "x".repeat(4097);
    for (arguments, attribute, says) in [
        (json!({"name": "app/db"}), "name", "Write \"/app/db\""),
        (json!({"name": "/app//db"}), "name", "two slashes"),
        (json!({"name": "/app/"}), "name", "end in a slash"),
        (json!({"name": "/app/d b"}), "name", "It holds ' '"),
        (json!({"name": "AWS-key"}), "name", "reserves"),
        (json!({"name": "/ssm/key"}), "name", "reserves"),
        (json!({"name": "/a".repeat(17)}), "name", "17 levels"),
        (json!({"name": "a".repeat(1000)}), "name", "too long"),
        (json!({"name": "arn:aws:ssm:us-east-1:111122223333:parameter/app/db"}), "name", "not the ARN"),
        (json!({"type": "securestring"}), "type", "SecureString"),
        (json!({"value": ""}), "value", "It is empty"),
        (json!({"value": null}), "value", "exactly one"),
        (json!({"value_wo": "other"}), "value", "exactly one"),
        (json!({"value": long, "tier": "Standard"}), "value", "tier = \"Advanced\""),
        (json!({"value": null, "value_wo": long.repeat(2)}), "value_wo", "at most 8192"),
        (json!({"value": null, "value_wo": "hunter2{{x}}"}), "value_wo", "base64encode"),
        (json!({"value": null, "insecure_value": "hunter2"}), "insecure_value", "not for a SecureString"),
        (json!({"value": null, "generate": {}, "type": "String"}), "type", "unencrypted"),
        (json!({"value": null, "generate": {"length": 4, "min_upper": 5}}), "generate", "minimums"),
    ] {
        let mut sim = configured(plain());
        sim.patch(PARAMETER, arguments)
            .plan()
            .await
            .assert_error_at(attribute, says)
            .assert_never_says("hunter2");
        assert_eq!(sim.aws.writes(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn whatever_aws_accepts_is_accepted() {
    for arguments in [
        json!({"name": "/a".repeat(16), "value": "a"}),
        json!({"name": "/awsome/aws", "value": "a"}),
        json!({"value": "é".repeat(4096)}),
        json!({"value": r#"{"a":{"b":1}} {{"#}),
        json!({"value": "a, b", "type": "StringList", "key_id": "alias/unused"}),
        json!({"value": "a", "key_id": "", "data_type": ""}),
    ] {
        applied(arguments).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_that_outgrows_its_tier_is_refused_at_plan() {
    let mut sim = applied(plain()).await;
    sim.patch(PARAMETER, json!({"value": "x".repeat(4097)}))
        .plan()
        .await
        .assert_error_at("value", "Advanced");
    edit(&mut sim, json!({"tier": "Intelligent-Tiering"})).await;
    assert_eq!((live_value(&sim.aws).len(), describe(&sim.aws)["Tier"].take()), (4097, json!("Advanced")));
}

#[tokio::test(start_paused = true)]
async fn a_leading_slash_is_no_change() {
    for (first, second) in [("db", "/db"), ("/db", "db")] {
        let mut sim = applied(json!({"name": first, "value": "a"})).await;
        sim.patch(PARAMETER, json!({"name": second})).plan().await.assert_empty();
        assert_eq!(state(&sim, "arn"), "arn:aws:ssm:us-east-1:111122223333:parameter/db");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_quotes_the_value_is_withheld() {
    let mut sim = configured(json!({"value_wo": "hunter2", "allowed_pattern": "[0-9]+"}));
    sim.apply().await.assert_error("must match `allowed_pattern`").assert_never_says("hunter2");

    let mut sim = rotated(write_only()).await;
    let report = sim.patch(PARAMETER, json!({"allowed_pattern": "[0-9]+"})).apply().await;
    report.assert_error("must match `allowed_pattern`").assert_never_says("rotated");
}
