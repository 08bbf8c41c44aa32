//! An omitted argument never undoes a change that was made outside Terraform.

use aws_standin::{Fault, When};

use super::key_types::{KEY_TYPES, call_outside, live_key};
use super::*;
use crate::rig::{Cli, Workspace, unknown};

const STAYS_DISABLED: &str = "stays disabled";

#[tokio::test(start_paused = true)]
async fn a_key_that_someone_disables_stays_so_until_its_block_says_otherwise() {
    for key_type in KEY_TYPES {
        for restores in [false, true] {
            let mut sim = key_type.created(json!({"restore_if_deleted": restores})).await;
            call_outside(&sim.aws, "DisableKey", json!({}));
            sim.apply().await.assert_empty().assert_warning(STAYS_DISABLED);
            sim.patch(key_type.address, json!({"description": "new"}))
                .apply()
                .await
                .expect_success()
                .assert_warning(STAYS_DISABLED);
            sim.plan_without_refresh().await.assert_empty().assert_warning(STAYS_DISABLED);
            assert_eq!(writes(&sim.aws), ["UpdateKeyDescription"]);

            sim.patch(key_type.address, json!({key_type.enabled: false}))
                .apply()
                .await
                .assert_empty()
                .assert_no_warnings();
            sim.patch(key_type.address, json!({key_type.enabled: true})).apply_and_verify().await;
            assert_eq!(live_key(&sim.aws)["KeyState"], "Enabled");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_import_or_a_saved_plan_does_not_enable_a_disabled_key() {
    for key_type in KEY_TYPES {
        let mut sim = key_type.created(json!({})).await;
        let plan = sim.patch(key_type.address, json!({"description": "new"})).plan().await;
        call_outside(&sim.aws, "DisableKey", json!({}));
        sim.apply_plan(&plan).await.expect_success();
        sim.state_rm(key_type.address);
        sim.import_block(key_type.address, live_key(&sim.aws)["Arn"].as_str().unwrap());
        sim.apply().await.expect_success().assert_warning(STAYS_DISABLED);
        assert_eq!(writes(&sim.aws), ["UpdateKeyDescription"]);
    }
}

#[tokio::test(start_paused = true)]
async fn removing_enabled_false_from_the_block_restores_the_default() {
    for key_type in KEY_TYPES {
        let mut sim = key_type.created(json!({key_type.enabled: false})).await;
        sim.patch(key_type.address, json!({key_type.enabled: null}))
            .apply()
            .await
            .expect_success()
            .assert_no_warnings();
        // As in hashicorp/aws, a key with imported material has no default.
        assert_eq!(live_key(&sim.aws)["Enabled"], !key_type.is_external());

        call_outside(&sim.aws, "EnableKey", json!({}));
        tokio::time::sleep(seconds(3600)).await;
        sim.apply().await.assert_empty();
        call_outside(&sim.aws, "DisableKey", json!({}));
        sim.apply().await.assert_empty().assert_warning(STAYS_DISABLED);
    }
}

#[tokio::test(start_paused = true)]
async fn a_restored_key_is_enabled_unless_someone_had_disabled_it() {
    for (key_type, was_enabled) in
        KEY_TYPES.into_iter().flat_map(|key_type| [(key_type, true), (key_type, false)])
    {
        let mut sim = key_type.created(json!({})).await;
        if !was_enabled {
            call_outside(&sim.aws, "DisableKey", json!({}));
            sim.apply().await.assert_empty();
        }
        call_outside(&sim.aws, "ScheduleKeyDeletion", json!({}));
        sim.apply().await.assert_error("scheduled for deletion");
        sim.patch(key_type.address, json!({"restore_if_deleted": unknown(true)}))
            .apply()
            .await
            .expect_success();
        assert_eq!(live_key(&sim.aws)["KeyState"], if was_enabled { "Enabled" } else { "Disabled" });
    }
}

#[tokio::test(start_paused = true)]
async fn our_own_partial_restore_is_finished_but_an_outside_one_is_not() {
    for key_type in KEY_TYPES {
        let mut sim = key_type.created(json!({"restore_if_deleted": true})).await;
        call_outside(&sim.aws, "ScheduleKeyDeletion", json!({}));
        sim.aws.inject(When::next("EnableKey"), Fault::Denied);
        sim.apply().await.assert_error("kms:EnableKey");
        sim.apply_and_verify().await;
        assert_eq!(live_key(&sim.aws)["KeyState"], "Enabled");

        let mut sim = key_type.created(json!({})).await;
        call_outside(&sim.aws, "ScheduleKeyDeletion", json!({}));
        sim.refresh().await.expect_success();
        call_outside(&sim.aws, "CancelKeyDeletion", json!({}));
        sim.apply().await.assert_empty().assert_warning(STAYS_DISABLED);
    }
}

#[tokio::test(start_paused = true)]
async fn restored_material_does_not_enable_a_key_that_someone_had_disabled() {
    for key_type in KEY_TYPES.into_iter().filter(|key_type| key_type.is_external()) {
        let mut sim = key_type.created(json!({"restore_if_deleted": true})).await;
        call_outside(&sim.aws, "DisableKey", json!({}));
        sim.apply().await.assert_empty();
        call_outside(&sim.aws, "DeleteImportedKeyMaterial", json!({}));
        sim.apply_and_verify().await;
        assert_eq!(live_key(&sim.aws)["KeyState"], "Disabled");
    }
}

#[tokio::test(start_paused = true)]
async fn rotation_enabled_outside_stays_on_but_ours_ends_when_the_argument_is_removed() {
    let mut sim = created(json!({})).await;
    sim.call_on_key("EnableKeyRotation", json!({}));
    sim.apply().await.assert_empty().assert_no_warnings();
    sim.patch(KEY, json!({"description": "new"})).apply().await.expect_success();
    sim.clone().reimport(KEY, &sim.key_id()).await;
    for argument in [json!(false), json!(true), json!(null)] {
        sim.patch(KEY, json!({"enable_key_rotation": argument})).apply().await.expect_success();
    }
    let expected = ["UpdateKeyDescription", "DisableKeyRotation", "EnableKeyRotation", "DisableKeyRotation"];
    assert_eq!(writes(&sim.aws), expected);
}

#[tokio::test(start_paused = true)]
async fn deleted_material_stays_deleted_although_its_date_passes_and_is_moved() {
    for key_type in KEY_TYPES.into_iter().filter(|key_type| key_type.is_external()) {
        let mut sim = key_type.created(json!({"valid_to": external::in_days(40)})).await;
        call_outside(&sim.aws, "DeleteImportedKeyMaterial", json!({}));
        tokio::time::sleep(seconds(41 * 86_400)).await;
        sim.patch(key_type.address, json!({"valid_to": external::in_days(100)}));
        sim.apply().await.assert_error("restore_if_deleted = true");
        assert_eq!(sim.aws.writes(), []);
        sim.patch(key_type.address, json!({"restore_if_deleted": true})).apply_and_verify().await;
        assert_eq!(live_key(&sim.aws)["KeyState"], "Enabled");

        let mut sim = key_type.created(json!({})).await;
        let plan = sim.patch(key_type.address, json!({"valid_to": external::in_days(100)})).plan().await;
        call_outside(&sim.aws, "DeleteImportedKeyMaterial", json!({}));
        sim.apply_plan(&plan).await.assert_error("restore_if_deleted = true");
        assert_eq!(sim.aws.writes(), []);
    }
}

both_clis! {
    fn disabled_keys_and_deleted_material_stay_so(cli: Cli) {
        let ws = Workspace::new(cli);
        let mut resources = json!({});
        for key_type in KEY_TYPES {
            resources[key_type.address.trim_end_matches(".it")]["it"] = key_type.config(&ws.aws);
        }
        let write = |resources: &Json| ws.write("main.tf.json", &json!({"resource": resources}).to_string());
        write(&resources);
        ws.apply().expect_success();
        let (west, imported) = (ws.aws.in_region("us-west-2"), ws.state(KEY_TYPES[2].address)["id"].take());
        let call_each = |operation| {
            west.keys().iter().for_each(|key| drop(west.kms(operation, json!({"KeyId": key["KeyId"]})).unwrap()))
        };
        // Material that has expired may have been deleted first.
        west.kms("DeleteImportedKeyMaterial", json!({"KeyId": imported})).unwrap();
        let mut state = ws.state_json();
        for resource in state["resources"].as_array_mut().unwrap() {
            if resource["type"] == "hardened_kms_external_key" {
                resource["instances"][0]["attributes"]["valid_to"] = external::in_days(-1).into();
            }
        }
        ws.write("terraform.tfstate", &state.to_string());
        resources["hardened_kms_external_key"]["it"]["valid_to"] = external::in_days(100).into();
        write(&resources);
        ws.apply().assert_error("restore_if_deleted = true").assert_says("has expired");
        assert_eq!(west.current_material(imported.as_str().unwrap()), None);
        resources["hardened_kms_external_key"]["it"]["restore_if_deleted"] = true.into();
        write(&resources);
        ws.apply().expect_success();

        call_each("DisableKey");
        ws.apply().assert_empty().assert_warning(STAYS_DISABLED);
        assert_eq!(key_states(&west), ["Disabled"; 4]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_description_that_someone_sets_stays_until_the_block_has_one() {
    for key_type in KEY_TYPES {
        let mut sim = key_type.created(json!({})).await;
        call_outside(&sim.aws, "UpdateKeyDescription", json!({"Description": "theirs"}));
        sim.apply().await.assert_empty();
        sim.patch(key_type.address, json!({"tags": {"a": "1"}})).apply_and_verify().await;
        assert_eq!(live_key(&sim.aws)["Description"], "theirs");

        sim.patch(key_type.address, json!({"description": "ours"})).apply_and_verify().await;
        assert_eq!(live_key(&sim.aws)["Description"], "ours");
    }
}
