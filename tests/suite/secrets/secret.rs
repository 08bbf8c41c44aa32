//! A secret's own settings, its policy and its rotation.

use super::*;
use crate::rig::Action;

fn rotating(rules: Json) -> Sim {
    let mut sim = existing(Some("first"));
    set_for_secret(&mut sim, ROTATION, json!({"rotation_lambda_arn": FUNCTION, "rotation_rules": rules}));
    sim
}

fn live_policy(aws: &Aws) -> String {
    call_outside(aws, "GetResourcePolicy", json!({}))["ResourcePolicy"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

#[tokio::test(start_paused = true)]
async fn every_setting_is_set_changed_and_cleared_however_reads_lag() {
    for slow_reads in [Aws::lag, Aws::flicker] {
        let mut sim = configured(json!({"description": "one", "tags": {"a": "1", "b": "2"}}));
        let key = sim.aws.kms("CreateKey", json!({})).unwrap()["KeyMetadata"]["Arn"].take();
        slow_reads(&sim.aws, seconds(5));
        converge(sim.patch(SECRET, json!({"policy": policy_allowing("GetSecretValue")}))).await;
        converge(sim.patch(SECRET, json!({"description": "two", "tags": {"a": "3"}, "kms_key_id": key})))
            .await;
        let secret = describe(&sim.aws);
        assert_eq!((&secret["Description"], &secret["KmsKeyId"]), (&json!("two"), &key));
        assert_eq!(secret["Tags"], json!([{"Key": "a", "Value": "3"}]));
        assert!(live_policy(&sim.aws).contains("GetSecretValue"));

        converge(sim.set(SECRET, json!({"name": "db", "policy": "{}"}))).await;
        let secret = describe(&sim.aws);
        assert_eq!((secret.get("Description"), secret.get("KmsKeyId")), (None, None));
        assert_eq!((&secret["Tags"], live_policy(&sim.aws)), (&json!([]), String::new()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_is_generated_from_a_prefix() {
    let sim = applied(configured(json!({"name": null, "name_prefix": "app-"}))).await;
    let name = sim.text(&format!("{SECRET}.name"));
    assert!(name.starts_with("app-") && name.len() == 30, "{name}");
}

#[tokio::test(start_paused = true)]
async fn a_plain_value_follows_a_new_name() {
    let mut sim = applied(with_version(json!({"secret_string": "first"}))).await;
    let plan = sim.patch(SECRET, json!({"name": "other"})).apply().await;
    plan.assert_changes(&[(SECRET, Action::Replace), (VERSION, Action::Replace)]);
    assert_eq!(sim.aws.live_value("other").as_deref(), Some("first"));
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_taken_points_to_import() {
    let mut sim = existing(Some("first"));
    sim.set(SECRET, json!({"name": "db"})).apply().await.assert_error("import the secret with the id \"db\"");
    sim.import(SECRET, "db").await.expect_success();
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn a_refused_policy_leaves_no_secret_behind() {
    let mut sim = configured(json!({"policy": policy_allowing("GetSecretValue")}));
    sim.aws.deny("secretsmanager:PutResourcePolicy");
    sim.apply().await.assert_error("deleted again");
    sim.aws.allow_all();
    sim.apply().await.assert_changes(&[(SECRET, Action::Create)]);
}

#[tokio::test(start_paused = true)]
async fn a_policy_is_compared_by_meaning_and_put_back_if_removed() {
    let mut sim = configured(json!({}));
    let mut policy = policy_allowing("GetSecretValue");
    sim.set(POLICY, json!({"secret_arn": reference(SECRET, "arn"), "policy": policy}));
    let mut sim = applied(sim).await;
    policy["Statement"][0]["Principal"]["AWS"] = json!(["111122223333", "111122223333"]);
    sim.patch(POLICY, json!({"policy": policy})).plan().await.assert_empty();
    call_outside(&sim.aws, "DeleteResourcePolicy", json!({}));
    sim.apply().await.assert_changes(&[(POLICY, Action::Create)]);
    assert!(live_policy(&sim.aws).contains("GetSecretValue"));
    sim.remove(POLICY).apply().await.expect_success();
    assert_eq!(live_policy(&sim.aws), "");
}

#[tokio::test(start_paused = true)]
async fn a_public_policy_is_refused_only_if_asked() {
    let mut sim = configured(json!({}));
    let mut policy = policy_allowing("GetSecretValue");
    policy["Statement"][0]["Principal"] = json!("*");
    sim.set(
        POLICY,
        json!({"secret_arn": reference(SECRET, "arn"), "policy": policy, "block_public_policy": true}),
    );
    sim.apply().await.assert_error("block_public_policy = false");
    converge(sim.patch(POLICY, json!({"block_public_policy": null}))).await;
}

#[tokio::test(start_paused = true)]
async fn a_plan_says_whether_it_rotates_at_once() {
    let mut sim = rotating(json!({"automatically_after_days": 30}));
    sim.patch(ROTATION, json!({"rotate_immediately": false}));
    let mut sim = applied(sim).await;
    sim.patch(ROTATION, json!({"rotate_immediately": null}))
        .apply()
        .await
        .expect_success()
        .assert_no_warnings();
    assert_eq!(live_value(&sim.aws), "first");
    sim.patch(ROTATION, json!({"rotation_rules": {"automatically_after_days": 7}}));
    sim.apply().await.expect_success().assert_warning("rotates the secret at once");
    assert_ne!(live_value(&sim.aws), "first");
}

#[tokio::test(start_paused = true)]
async fn the_day_count_that_aws_derives_is_no_change() {
    let mut sim = rotating(json!({"schedule_expression": "rate(10 days)", "duration": "3h"}));
    converge(&mut sim).await;
    assert_eq!(describe(&sim.aws)["RotationRules"]["AutomaticallyAfterDays"], 10);
    for rules in
        [json!({"automatically_after_days": 10}), json!({"schedule_expression": "cron(0 3 1 * ? *)"})]
    {
        converge(sim.patch(ROTATION, json!({"rotation_rules": rules}))).await;
    }
    sim.state_rm(ROTATION);
    sim.import(ROTATION, "db").await.expect_success();
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn rotation_waits_for_a_new_permission_and_notices_being_switched_off() {
    let mut sim = rotating(json!({"automatically_after_days": 30}));
    sim.aws.uninvocable_function_for(FUNCTION, seconds(30));
    converge(&mut sim).await;
    call_outside(&sim.aws, "CancelRotateSecret", json!({}));
    sim.plan().await.assert_changes(&[(ROTATION, Action::Create)]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_rotation_says_what_to_do() {
    let mut sim = rotating(json!({"automatically_after_days": 30}));
    sim.aws.start_rotation("db", "next");
    sim.apply().await.assert_error("Wait for that rotation to finish");
    sim.patch(ROTATION, json!({"rotation_lambda_arn": null}));
    sim.apply().await.assert_error("Set `rotation_lambda_arn`");
}

#[tokio::test(start_paused = true)]
async fn an_omitted_key_and_description_leave_what_someone_else_has_set() {
    let mut sim = configured(json!({}));
    converge(&mut sim).await;
    let key = sim.aws.kms("CreateKey", json!({})).unwrap()["KeyMetadata"]["Arn"].take();
    call_outside(&sim.aws, "UpdateSecret", json!({"Description": "theirs", "KmsKeyId": key}));
    sim.apply().await.assert_empty();
    converge(sim.patch(SECRET, json!({"tags": {"a": "1"}}))).await;
    let secret = describe(&sim.aws);
    assert_eq!((&secret["Description"], &secret["KmsKeyId"]), (&json!("theirs"), &key));

    // What Terraform has written goes with its argument.
    converge(sim.patch(SECRET, json!({"description": "ours"}))).await;
    converge(sim.patch(SECRET, json!({"description": null}))).await;
    let secret = describe(&sim.aws);
    assert_eq!((secret.get("Description"), &secret["KmsKeyId"]), (None, &key));

    converge(sim.patch(SECRET, json!({"kms_key_id": ""}))).await;
    assert_eq!(describe(&sim.aws).get("KmsKeyId"), None);
}

#[tokio::test(start_paused = true)]
async fn removing_a_part_of_a_secret_does_not_hand_the_secret_to_a_new_block() {
    let mut sim = rotating(json!({"automatically_after_days": 7}));
    converge(&mut sim).await;
    let plan = sim.remove(ROTATION).set(SECRET, json!({"name": "db", "description": "taken"})).plan().await;
    sim.apply_plan(&plan).await.assert_error("Choose another name");
    assert_eq!(describe(&sim.aws).get("Description"), None);
}
