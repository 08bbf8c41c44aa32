//! `hardened_kms_alias`.

use aws_standin::{Fault, When};

use super::*;
use crate::rig::Action;

const ALIAS: &str = "hardened_kms_alias.a";

async fn with_alias() -> Sim {
    let mut sim = created(json!({})).await;
    sim.set(ALIAS, json!({"name": "alias/zebra", "target_key_id": KEY_ID}));
    sim
}

#[tokio::test(start_paused = true)]
async fn an_id_and_an_arn_name_the_same_key_and_the_configured_spelling_stays() {
    for (first, second) in [(KEY_ID, KEY_ARN), (KEY_ARN, KEY_ID)] {
        let mut sim = with_alias().await;
        sim.patch(ALIAS, json!({"target_key_id": first})).apply_and_verify().await;
        sim.refresh().await.expect_success();
        assert_eq!(sim.text("hardened_kms_alias.a.target_key_id").starts_with("arn:"), first == KEY_ARN);
        sim.patch(ALIAS, json!({"target_key_id": second})).plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_is_a_success() {
    let mut sim = with_alias().await;
    sim.aws.lag(seconds(10));
    sim.aws.inject(When::next("CreateAlias"), Fault::ReplyLost);
    sim.apply_and_verify().await;
    assert_eq!(sim.state(ALIAS)["target_key_arn"], sim.state(KEY)["arn"]);
}

#[tokio::test(start_paused = true)]
async fn an_alias_is_found_on_a_late_page_behind_entries_without_a_target() {
    let mut sim = with_alias().await;
    sim.apply_and_verify().await;
    sim.aws.page_size(2);
    sim.aws.short_pages();
    sim.reimport(ALIAS, "alias/zebra").await;
    sim.reimport(ALIAS, &sim.text("hardened_kms_alias.a.arn")).await;
}

#[tokio::test(start_paused = true)]
async fn a_taken_name_is_not_adopted() {
    let mut sim = with_alias().await;
    sim.aws.kms("CreateAlias", json!({"AliasName": "alias/zebra", "TargetKeyId": sim.key_id()})).unwrap();
    sim.apply().await.assert_error("import it with the id \"alias/zebra\"");
    assert!(!sim.has(ALIAS));
}

#[tokio::test(start_paused = true)]
async fn an_alias_follows_a_replaced_key_and_is_pointed_back() {
    let mut sim = with_alias().await;
    sim.apply_and_verify().await;
    sim.replace(KEY).await.assert_action(ALIAS, Action::Update);
    let other = sim.aws.kms("CreateKey", json!({})).unwrap();
    sim.aws
        .kms("UpdateAlias", json!({"AliasName": "alias/zebra", "TargetKeyId": other["KeyMetadata"]["KeyId"]}))
        .unwrap();
    sim.apply().await.assert_changes(&[(ALIAS, Action::Update)]);
    assert_eq!(
        sim.aws.kms("DescribeKey", json!({"KeyId": "alias/zebra"})).unwrap()["KeyMetadata"]["KeyId"],
        sim.key_id()
    );
}

#[tokio::test(start_paused = true)]
async fn an_alias_that_is_not_visible_yet_still_has_its_arns() {
    let mut sim = with_alias().await;
    sim.aws.lag(seconds(600));
    sim.apply().await.expect_success().assert_warning("Could not confirm");
    assert_eq!(sim.state(ALIAS)["arn"], "arn:aws:kms:us-east-1:111122223333:alias/zebra");
    assert_eq!(sim.state(ALIAS)["target_key_arn"], sim.state(KEY)["arn"]);
}

#[tokio::test(start_paused = true)]
async fn a_generated_name_starts_with_its_prefix_and_survives_an_import() {
    for (prefix, start) in [(None, "alias/"), (Some("alias/app-"), "alias/app-")] {
        let mut sim = with_alias().await;
        sim.patch(ALIAS, json!({"name": null, "name_prefix": prefix})).apply_and_verify().await;
        let name = sim.text("hardened_kms_alias.a.name");
        assert!(name.starts_with(start) && name.len() > start.len(), "{name}");
        sim.reimport(ALIAS, &name).await;
    }
}

#[tokio::test(start_paused = true)]
async fn bad_input_is_refused_at_plan() {
    let elsewhere = "arn:aws:kms:eu-west-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab";
    for (attribute, value, advice) in [
        ("name", "app", "alias/app"),
        ("name", "alias/aws/app", "reserved"),
        ("name", "alias/a:b", "':'"),
        ("name_prefix", "alias/b", "not both"),
        ("target_key_id", "alias/other", "no alias here"),
        ("target_key_id", elsewhere, "region = \"eu-west-1\""),
    ] {
        with_alias()
            .await
            .patch(ALIAS, json!({attribute: value}))
            .plan()
            .await
            .assert_error_at(attribute, advice);
    }
}

#[tokio::test(start_paused = true)]
async fn pointing_at_a_key_of_another_type_needs_the_replacement_that_the_error_advises() {
    let mut sim = with_alias().await;
    sim.apply_and_verify().await;
    sim.patch(KEY, json!({"customer_master_key_spec": "RSA_2048", "force_destroy": true}))
        .apply()
        .await
        .assert_error("`-replace`");
    sim.replace(ALIAS).await.expect_success();
    assert_eq!(sim.state(ALIAS)["target_key_arn"], sim.state(KEY)["arn"]);
}
