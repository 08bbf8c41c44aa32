//! AWS changes a setting only with a write of the value.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_change_of_settings_keeps_the_value_that_is_live_at_apply() {
    for start in [plain(), write_only(), json!({"generate": {}})] {
        let start = rotated(start).await;
        let key = new_key(&start.aws);
        for (argument, member, setting) in [
            ("description", "Description", "new"),
            ("allowed_pattern", "AllowedPattern", "[a-z ]+"),
            ("key_id", "KeyId", &key),
            ("tier", "Tier", "Advanced"),
        ] {
            let mut sim = start.fork();
            let plan = sim.patch(PARAMETER, json!({argument: setting})).plan().await;
            sim.aws.rotate_parameter(NAME, "since the plan");
            sim.apply_plan(&plan).await.assert_changes(&[(PARAMETER, Action::Update)]).assert_no_warnings();
            assert_eq!(
                (live_value(&sim.aws), describe(&sim.aws)[member].take()),
                ("since the plan".to_owned(), json!(setting))
            );
            sim.plan().await.assert_empty();
            sim.remove(PARAMETER).plan().await.assert_error("It holds data");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_description_and_a_pattern_go_and_an_omitted_key_and_tier_stay() {
    let mut sim =
        configured(json!({"value": "a", "description": "d", "allowed_pattern": "a", "tier": "Advanced"}));
    let key = new_key(&sim.aws);
    sim.aws.forgets_parameter_keys();
    edit(&mut sim, json!({"key_id": key})).await;
    edit(&mut sim, json!({"description": null, "allowed_pattern": null, "tier": null, "key_id": null})).await;
    let now = describe(&sim.aws);
    assert_eq!(
        json!([now["Description"], now["AllowedPattern"], now["Tier"], now["KeyId"]]),
        json!([null, null, "Advanced", key])
    );
    // It is still the value that Terraform wrote.
    sim.remove(PARAMETER).apply().await.expect_success();
}

#[tokio::test(start_paused = true)]
async fn a_key_that_someone_set_after_the_plan_stays() {
    let mut sim = applied(plain()).await;
    let (key, plan) = (new_key(&sim.aws), sim.patch(PARAMETER, json!({"description": "new"})).plan().await);
    sim.aws
        .ssm("PutParameter", json!({"Name": NAME, "Value": "theirs", "KeyId": key, "Overwrite": true}))
        .unwrap();
    sim.apply_plan(&plan).await.expect_success();
    assert_eq!(describe(&sim.aws)["KeyId"], key);
}

#[tokio::test(start_paused = true)]
async fn a_role_that_cannot_read_the_live_value_changes_no_setting() {
    let mut sim = configured(write_only());
    let key = new_key(&sim.aws);
    sim.aws.deny("kms:Decrypt");
    edit(&mut sim, json!({"key_id": key})).await;
    sim.patch(PARAMETER, json!({"description": "new"})).apply().await.assert_error("Allow kms:Decrypt");
    edit(&mut sim, json!({"value_wo": "second", "value_wo_version": 2})).await;
    assert_eq!(sim.aws.parameter_values(NAME), ["bootstrap", "second"]);
}

#[tokio::test(start_paused = true)]
async fn only_a_tier_downgrade_replaces_the_parameter() {
    let mut sim = applied(json!({"value": "bootstrap", "tier": "Advanced"})).await;
    sim.patch(PARAMETER, json!({"tier": "Intelligent-Tiering"})).plan().await.assert_empty();
    sim.patch(PARAMETER, json!({"tier": unknown("Advanced")}))
        .apply()
        .await
        .assert_action(PARAMETER, Action::Update);
    assert_eq!(sim.aws.writes(), []);

    let mut with_data = sim.patch(PARAMETER, json!({"tier": "Standard"})).fork();
    sim.apply().await.assert_action(PARAMETER, Action::Replace);
    assert_eq!(describe(&sim.aws)["Tier"], "Standard");
    with_data.aws.rotate_parameter(NAME, "rotated");
    with_data.apply().await.assert_error("It holds data").assert_error("a change to tier");
    assert_eq!(live_value(&with_data.aws), "rotated");
}

#[tokio::test(start_paused = true)]
async fn a_change_of_type_never_exposes_someone_elses_value() {
    let mut sim = applied(json!({"type": "String", "value": "bootstrap"})).await;
    for kind in ["SecureString", "String", "SecureString"] {
        edit(&mut sim, json!({"type": kind})).await;
        assert_eq!(describe(&sim.aws)["Type"], kind);
    }
    sim.aws.rotate_parameter(NAME, "rotated");
    sim.patch(PARAMETER, json!({"type": "String"})).plan().await.assert_error("set `type` back");
    edit(&mut sim, json!({"overwrite_existing": true})).await;
    assert_eq!(live_value(&sim.aws), "bootstrap");
}

#[tokio::test(start_paused = true)]
async fn a_string_that_someone_made_secure_is_neither_shown_nor_put_back() {
    let mut sim = applied(json!({"type": "String", "insecure_value": "shown"})).await;
    let secure = json!({"Name": NAME, "Value": "hunter2", "Type": "SecureString", "Overwrite": true});
    sim.aws.ssm("PutParameter", secure).unwrap();
    sim.plan().await.assert_error(NOT_OURS);
    sim.refresh().await.expect_success();
    assert!(!sim.state_text().contains("hunter2"));
}

#[tokio::test(start_paused = true)]
async fn tags_change_without_a_write_of_the_value() {
    let mut sim = rotated(json!({"value": "bootstrap", "tags": {"a": "1", "b": "1"}})).await;
    sim.provider(json!({"default_tags": {"tags": {"team": "pay"}}}));
    edit(&mut sim, json!({"tags": {"a": "2"}})).await;
    let tags =
        sim.aws.ssm("ListTagsForResource", json!({"ResourceType": "Parameter", "ResourceId": NAME})).unwrap();
    assert_eq!(tags["TagList"], json!([{"Key": "a", "Value": "2"}, {"Key": "team", "Value": "pay"}]));
    assert_eq!(sim.aws.count("PutParameter"), 0);
}

#[tokio::test(start_paused = true)]
async fn an_omitted_description_and_pattern_leave_what_someone_else_has_set() {
    let mut sim = configured(json!({"value": "a"}));
    edit(&mut sim, json!({})).await;
    let theirs = json!({"Name": NAME, "Value": "a", "Description": "theirs", "AllowedPattern": "[a-z]", "Overwrite": true});
    sim.aws.ssm("PutParameter", theirs).unwrap();
    sim.apply().await.assert_empty();
    edit(&mut sim, json!({"tier": "Advanced"})).await;
    let now = describe(&sim.aws);
    assert_eq!(json!([now["Description"], now["AllowedPattern"]]), json!(["theirs", "[a-z]"]));
}
