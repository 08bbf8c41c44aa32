//! Whose value is live after each edit.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_secure_string_that_someone_else_wrote_stays_live() {
    for more in [json!({}), json!({"overwrite": true}), json!({"overwrite_existing": true})] {
        let mut sim = rotated(plain()).await;
        sim.plan().await.assert_empty().assert_no_warnings();
        edit(&mut sim, more).await;
        sim.aws.rotate_parameter(NAME, "rotated again");
        sim.apply().await.assert_empty();
        assert_eq!((sim.aws.writes(), state(&sim, "value")), (vec![], json!("rotated again")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_plain_string_is_put_back_unless_the_block_says_otherwise() {
    for (arguments, expected) in [
        (json!({"type": "String", "value": "bootstrap"}), "bootstrap"),
        (json!({"type": "StringList", "insecure_value": "bootstrap"}), "bootstrap"),
        (json!({"type": "String", "insecure_value": "bootstrap", "on_external_change": "keep"}), "rotated"),
        (json!({"type": "String", "value_wo": "bootstrap"}), "rotated"),
        (json!({"value": "bootstrap", "on_external_change": "restore"}), "bootstrap"),
        (json!({"value_wo": "bootstrap", "on_external_change": "restore"}), "bootstrap"),
    ] {
        let mut sim = rotated(arguments.clone()).await;
        edit(&mut sim, json!({})).await;
        assert_eq!(live_value(&sim.aws), expected, "{arguments}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_that_is_still_ours_is_edited_and_edited_back() {
    let mut sim = applied(plain()).await;
    for value in [json!("second"), unknown("third"), json!("bootstrap")] {
        sim.patch(PARAMETER, json!({"value": value})).apply().await.expect_success().assert_no_warnings();
    }
    assert_eq!(sim.aws.parameter_values(NAME), ["bootstrap", "second", "third", "bootstrap"]);
}

#[tokio::test(start_paused = true)]
async fn a_value_stays_ours_when_someone_changes_only_a_setting() {
    let mut sim = applied(plain()).await;
    let same = json!({"Name": NAME, "Value": "bootstrap", "Description": "theirs", "Overwrite": true});
    sim.aws.ssm("PutParameter", same).unwrap();
    edit(&mut sim, json!({"value": "second"})).await;
    assert_eq!(live_value(&sim.aws), "second");
}

#[tokio::test(start_paused = true)]
async fn an_edit_does_not_replace_a_rotated_value_without_consent() {
    let edits =
        [json!({"value": "edited"}), json!({"value": null, "value_wo": "edited", "value_wo_version": 1})];
    for change in edits {
        let mut sim = rotated(json!({"value": "bootstrap", "overwrite": true})).await;
        sim.patch(PARAMETER, change).plan().await.assert_error(NOT_OURS).assert_error("allow_overwrite");
        assert_eq!(sim.aws.writes(), []);

        let mut allowed = sim.fork();
        edit(&mut allowed, json!({"overwrite_existing": true})).await;
        sim.provider(json!({"safeguards": {"allow_overwrite": [NAME]}})).apply().await.expect_success();
        assert_eq!([live_value(&sim.aws), live_value(&allowed.aws)], ["edited"; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_value_is_judged_at_apply() {
    let mut sim = rotated(plain()).await;
    sim.patch(PARAMETER, json!({"value": unknown("bootstrap")})).apply().await.expect_success();
    sim.patch(PARAMETER, json!({"value": unknown("edited")})).apply().await.assert_error(NOT_OURS);
    assert_eq!(sim.aws.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_argument_that_does_not_change_keeps_its_rule_for_a_rotated_value() {
    for (argument, value, expected) in
        [("type", "SecureString", "rotated"), ("on_external_change", "restore", "bootstrap")]
    {
        let mut sim = rotated(json!({"value": "bootstrap", argument: value})).await;
        sim.patch(PARAMETER, json!({argument: unknown(value)})).apply().await.expect_success();
        assert_eq!(live_value(&sim.aws), expected, "{argument}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotation_after_the_plan_stays_live() {
    for (start, change) in [
        (plain(), json!({"value": "edited"})),
        (plain(), json!({"value": "edited", "overwrite_existing": true})),
    ] {
        let mut sim = applied(start).await;
        let plan = sim.patch(PARAMETER, change).plan().await;
        sim.aws.rotate_parameter(NAME, "rotated");
        assert!(!sim.apply_plan(&plan).await.errors.is_empty());
        assert_eq!(live_value(&sim.aws), "rotated");
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_changed_counter_writes_a_write_only_value() {
    let mut sim = rotated(json!({"value_wo": "bootstrap"})).await;
    for counter in [json!(1), json!(null), json!(1)] {
        edit(&mut sim, json!({"value_wo": "other", "value_wo_version": counter})).await;
    }
    assert_eq!((sim.aws.writes(), decryptions(&sim.aws)), (vec![], 0));
    edit(&mut sim, json!({"value_wo_version": 2})).await;
    assert_eq!((live_value(&sim.aws), state(&sim, "version")), ("other".to_owned(), json!(3)));
    assert!(["bootstrap", "rotated", "other"].iter().all(|value| !sim.state_text().contains(value)));
}

#[tokio::test(start_paused = true)]
async fn a_value_moves_between_value_and_value_wo_without_a_write() {
    let mut sim = rotated(plain()).await;
    edit(&mut sim, json!({"value": null, "value_wo": "bootstrap", "value_wo_version": 1})).await;
    let private: Json = serde_json::from_str(&sim.stored(PARAMETER).private).unwrap();
    assert!(!sim.state_text().contains("rotated") && private["parameter"]["applied"].is_null(), "{private}");

    edit(&mut sim, json!({"value": "bootstrap", "value_wo": null, "value_wo_version": null})).await;
    assert_eq!((sim.aws.writes(), live_value(&sim.aws)), (vec![], "rotated".to_owned()));
}

#[tokio::test(start_paused = true)]
async fn a_create_takes_over_only_what_it_was_told_to() {
    for (kind, arguments, expected) in [
        ("String", json!({}), None),
        ("SecureString", json!({"value": "theirs"}), None),
        ("String", json!({"overwrite": true}), Some("ours")),
        ("SecureString", json!({"overwrite": true}), None),
        ("SecureString", json!({"overwrite": true, "type": "String"}), None),
        ("SecureString", json!({"overwrite": true, "value": "theirs"}), Some("theirs")),
        ("SecureString", json!({"overwrite_existing": true}), Some("ours")),
    ] {
        let mut sim = configured(json!({"type": kind, "value": "ours", "tags": {"a": "1"}}));
        sim.aws.add_parameter(NAME, kind, "theirs");
        let report = sim.patch(PARAMETER, arguments.clone()).apply().await;
        assert_eq!(
            (live_value(&sim.aws), sim.has(PARAMETER)),
            (expected.unwrap_or("theirs").to_owned(), expected.is_some()),
            "{arguments}"
        );
        match expected {
            Some(_) => _ = sim.plan().await.assert_empty(),
            None => _ = report.assert_error("id = \"/app/db@us-east-1\""),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_import_writes_nothing_and_decrypts_only_for_a_plain_value() {
    for (arguments, is_stored) in [(plain(), true), (write_only(), false), (json!({"generate": {}}), false)] {
        let mut sim = configured(arguments);
        let arn = sim.aws.add_parameter(NAME, "SecureString", "theirs");
        sim.import_block(PARAMETER, &arn).apply().await.expect_success();
        sim.apply().await.assert_empty();
        assert_eq!((sim.aws.writes(), sim.state_text().contains("theirs")), (vec![], is_stored));
        assert_eq!(decryptions(&sim.aws) > 0, is_stored);
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_that_terraform_would_normalise_is_not_stored() {
    let mut sim = applied(plain()).await;
    sim.aws.rotate_parameter(NAME, "cafe\u{301}");
    sim.refresh().await.expect_success();
    assert_eq!(state(&sim, "value"), Json::Null);
    edit(&mut sim, json!({"description": "new"})).await;
    assert_eq!(live_value(&sim.aws), "cafe\u{301}");
}

#[tokio::test(start_paused = true)]
async fn an_image_id_that_aws_drops_fails_the_apply() {
    let mut sim = configured(json!({"type": "String", "value": "typo", "data_type": "aws:ec2:image"}));
    sim.apply().await.assert_error("not the id of an image");
    edit(&mut sim, json!({"value": "ami-0123"})).await;
    sim.patch(PARAMETER, json!({"value": "typo"})).apply().await.assert_error("not the id of an image");
    assert_eq!(state(&sim, "value"), "ami-0123");
}
