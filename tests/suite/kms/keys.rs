//! The arguments of `hardened_kms_key`, its import, and settings that the caller may not read.

use super::key_types::KEY_TYPES;
use super::*;
use crate::rig::unknown;

const USAGES: [&str; 5] =
    ["ENCRYPT_DECRYPT", "SIGN_VERIFY", "KEY_AGREEMENT", "GENERATE_VERIFY_MAC", "ENCAPSULATE_DECAPSULATE"];

#[tokio::test(start_paused = true)]
async fn every_spec_and_usage_is_accepted_at_plan_exactly_if_kms_accepts_it() {
    let mut accepted = 0;
    for spec in aws_sdk_kms::types::KeySpec::values() {
        for usage in USAGES {
            let mut sim = configured(json!({"customer_master_key_spec": spec, "key_usage": usage}));
            // SM2 exists only in China.
            sim.provider(json!({"region": "cn-north-1"}));
            if sim
                .aws
                .in_region("cn-north-1")
                .kms("CreateKey", json!({"KeySpec": spec, "KeyUsage": usage}))
                .is_ok()
            {
                sim.apply_and_verify().await;
                accepted += 1;
            } else {
                sim.validate().assert_error_at("key_usage", "Set `key_usage` to");
            }
        }
    }
    assert_eq!(accepted, 28);
}

#[test]
fn bad_combinations_are_refused_on_their_attribute() {
    for (key, attribute, advice) in [
        (json!({"customer_master_key_spec": "RSA_1024"}), "customer_master_key_spec", "RSA_2048"),
        (json!({"customer_master_key_spec": "HMAC_256"}), "key_usage", "GENERATE_VERIFY_MAC"),
        (
            json!({"customer_master_key_spec": "RSA_2048", "enable_key_rotation": true}),
            "enable_key_rotation",
            "rotates only",
        ),
        (
            json!({"custom_key_store_id": "cks-1", "enable_key_rotation": true}),
            "enable_key_rotation",
            "rotates only",
        ),
        (
            json!({"custom_key_store_id": "cks-1", "multi_region": true}),
            "custom_key_store_id",
            "no multi-region",
        ),
        (json!({"xks_key_id": "outside"}), "xks_key_id", "Set `custom_key_store_id`"),
        (json!({"rotation_period_in_days": 90}), "rotation_period_in_days", "enable_key_rotation = true"),
        (
            json!({"enable_key_rotation": true, "rotation_period_in_days": 89}),
            "rotation_period_in_days",
            "90",
        ),
        (json!({"deletion_window_in_days": 31}), "deletion_window_in_days", "30"),
        (json!({"description": "x".repeat(8193)}), "description", "8192"),
        (json!({"region": "Ireland"}), "region", "eu-west-1"),
    ] {
        configured(key).validate().assert_error_at(attribute, advice);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_in_a_custom_store_is_never_asked_for_its_rotation() {
    for (xks, origin) in [(None, "AWS_CLOUDHSM"), (Some("outside"), "EXTERNAL_KEY_STORE")] {
        let mut sim =
            created(json!({"custom_key_store_id": "cks-1234567890abcdef0", "xks_key_id": xks})).await;
        sim.reimport(KEY, &sim.key_id()).await;
        assert_eq!(sim.aws.keys()[0]["Origin"], origin);
        assert_eq!(sim.aws.count("GetKeyRotationStatus"), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_is_enabled_before_its_rotation_changes_and_disabled_after() {
    let mut sim = created(json!({"is_enabled": false})).await;
    sim.set(KEY, json!({"enable_key_rotation": true})).apply().await.expect_success();
    sim.set(KEY, json!({"is_enabled": false})).apply().await.expect_success();
    assert_eq!(writes(&sim.aws), ["EnableKey", "EnableKeyRotation", "DisableKeyRotation", "DisableKey"]);
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn rotation_of_a_key_that_stays_disabled_is_warned_of_and_fails_with_advice() {
    let mut sim = created(json!({"is_enabled": false})).await;
    let report = sim.patch(KEY, json!({"enable_key_rotation": true})).apply().await;
    report.assert_warning_at("enable_key_rotation", "is_enabled = true").assert_error("Enable the key");
}

#[tokio::test(start_paused = true)]
async fn the_rotation_period_follows_the_configuration() {
    let mut sim = created(json!({"enable_key_rotation": true})).await;
    assert_eq!(sim.state(KEY)["rotation_period_in_days"], 365);
    sim.patch(KEY, json!({"rotation_period_in_days": 90})).apply_and_verify().await;
    assert_eq!(sim.call_on_key("GetKeyRotationStatus", json!({}))["RotationPeriodInDays"], 90);
    sim.patch(KEY, json!({"enable_key_rotation": false})).apply_and_verify().await;
    sim.set(KEY, json!({})).plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn values_that_are_unknown_at_plan_give_a_consistent_final_plan() {
    let mut sim = created(json!({"enable_key_rotation": false, "rotation_period_in_days": 90})).await;
    let late = json!({
        "enable_key_rotation": unknown(false),
        "rotation_period_in_days": 100,
        "is_enabled": unknown(true),
        "policy": unknown(policy_for(ROOT)),
        "tags": unknown(json!({"team": "a"})),
    });
    sim.set(KEY, late).apply().await.expect_success();
    assert_eq!(writes(&sim.aws), ["TagResource", "PutKeyPolicy"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_write_is_an_error_and_what_came_before_it_is_recorded() {
    let mut sim = created(json!({})).await;
    sim.aws.deny("kms:EnableKeyRotation");
    sim.set(KEY, json!({"description": "new", "enable_key_rotation": true}));
    sim.apply().await.assert_error("Allow kms:EnableKeyRotation");
    let key = sim.state(KEY);
    assert_eq!((&key["description"], &key["enable_key_rotation"]), (&json!("new"), &json!(false)));
}

#[tokio::test(start_paused = true)]
async fn a_key_whose_rotation_is_refused_at_creation_is_recorded_and_can_be_kept() {
    let mut sim = configured(json!({"enable_key_rotation": true}));
    sim.aws.deny("kms:EnableKeyRotation");
    sim.apply().await.assert_error("terraform untaint");
    sim.aws.allow_all();
    sim.untaint(KEY);
    sim.apply_and_verify().await;
    assert_eq!(key_states(&sim.aws), ["Enabled"]);
}

#[tokio::test(start_paused = true)]
async fn a_key_is_imported_by_id_arn_alias_or_identity() {
    let key = json!({"customer_master_key_spec": "ECC_NIST_P256", "key_usage": "SIGN_VERIFY", "multi_region": true});
    let mut sim = created(key).await;
    let id = sim.key_id();
    sim.aws.kms("CreateAlias", json!({"AliasName": "alias/app", "TargetKeyId": id})).unwrap();
    for name in [&id, &format!("{id}@us-east-1"), &sim.text("hardened_kms_key.k.arn"), "alias/app"] {
        sim.reimport(KEY, name).await;
    }
    sim.state_rm(KEY);
    sim.import_identity(KEY, json!({"id": id})).await.expect_success();
    sim.plan().await.assert_empty();
    assert_eq!(sim.aws.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn importing_an_unsupported_key_names_the_type_to_use() {
    let mut sim = configured(json!({}));
    let external = sim.aws.kms("CreateKey", json!({"Origin": "EXTERNAL"})).unwrap();
    sim.import(KEY, external["KeyMetadata"]["KeyId"].as_str().unwrap())
        .await
        .assert_error("hardened_kms_external_key");
    sim.import(KEY, "alias/aws/s3").await.assert_error("data source");
    sim.import(KEY, "alias/none").await.assert_error("There is no KMS key \"alias/none\" in us-east-1");
}

#[tokio::test(start_paused = true)]
async fn a_configured_setting_that_cannot_be_read_fails_the_plan() {
    let tags = KEY_TYPES.map(|key_type| (key_type, json!({"tags": {"team": "a"}}), "kms:ListResourceTags"));
    let rotation = [true, false]
        .map(|on| (KEY_TYPES[0], json!({"enable_key_rotation": on}), "kms:GetKeyRotationStatus"));
    for (key_type, setting, action) in tags.into_iter().chain(rotation) {
        let sim = key_type.created(setting).await;
        sim.aws.deny(action);
        sim.plan().await.assert_error(&format!("Allow {action}"));

        let mut sim = key_type.created(json!({})).await;
        sim.aws.deny(action);
        sim.apply().await.assert_empty().assert_warning(action);
    }
}
