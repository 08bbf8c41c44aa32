//! An omitted argument undoes nothing that someone else set.

use aws_standin::{Fault, When};

use super::kinds::{KINDS, live, outside};
use super::*;
use crate::rig::{Cli, Workspace, unknown};

const STAYS: &str = "stays disabled";

#[tokio::test(start_paused = true)]
async fn a_key_that_someone_disables_stays_so_until_its_block_says_otherwise() {
    for kind in KINDS {
        for restores in [false, true] {
            let mut sim = kind.created(json!({"restore_if_deleted": restores})).await;
            outside(&sim.aws, "DisableKey", json!({}));
            sim.apply().await.assert_empty().assert_warning(STAYS);
            sim.patch(kind.address, json!({"description": "new"}))
                .apply()
                .await
                .expect_success()
                .assert_warning(STAYS);
            sim.plan_without_refresh().await.assert_empty().assert_warning(STAYS);
            assert_eq!(writes(&sim.aws), ["UpdateKeyDescription"]);

            sim.patch(kind.address, json!({kind.enabled: false}))
                .apply()
                .await
                .assert_empty()
                .assert_no_warnings();
            sim.patch(kind.address, json!({kind.enabled: true})).settle().await;
            assert_eq!(live(&sim.aws)["KeyState"], "Enabled");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn nor_does_an_import_or_a_saved_plan_enable_it() {
    for kind in KINDS {
        let mut sim = kind.created(json!({})).await;
        let plan = sim.patch(kind.address, json!({"description": "new"})).plan().await;
        outside(&sim.aws, "DisableKey", json!({}));
        sim.apply_plan(&plan).await.expect_success();
        sim.state_rm(kind.address);
        sim.import_block(kind.address, live(&sim.aws)["Arn"].as_str().unwrap());
        sim.apply().await.expect_success().assert_warning(STAYS);
        assert_eq!(writes(&sim.aws), ["UpdateKeyDescription"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_block_that_drops_its_own_false_gets_the_default() {
    for kind in KINDS {
        let mut sim = kind.created(json!({kind.enabled: false})).await;
        sim.patch(kind.address, json!({kind.enabled: null}))
            .apply()
            .await
            .expect_success()
            .assert_no_warnings();
        // As in hashicorp/aws, a key with imported material has no default.
        assert_eq!(live(&sim.aws)["Enabled"], !kind.is_imported());

        outside(&sim.aws, "EnableKey", json!({}));
        tokio::time::sleep(seconds(3600)).await;
        sim.apply().await.assert_empty();
        outside(&sim.aws, "DisableKey", json!({}));
        sim.apply().await.assert_empty().assert_warning(STAYS);
    }
}

#[tokio::test(start_paused = true)]
async fn a_restored_key_is_enabled_unless_someone_had_disabled_it() {
    for (kind, was_enabled) in KINDS.into_iter().flat_map(|kind| [(kind, true), (kind, false)]) {
        let mut sim = kind.created(json!({})).await;
        if !was_enabled {
            outside(&sim.aws, "DisableKey", json!({}));
            sim.apply().await.assert_empty();
        }
        outside(&sim.aws, "ScheduleKeyDeletion", json!({}));
        sim.apply().await.assert_error("scheduled for deletion");
        sim.patch(kind.address, json!({"restore_if_deleted": unknown(true)})).apply().await.expect_success();
        assert_eq!(live(&sim.aws)["KeyState"], if was_enabled { "Enabled" } else { "Disabled" });
    }
}

#[tokio::test(start_paused = true)]
async fn a_restore_that_stops_half_way_is_finished_but_that_of_someone_else_is_not() {
    for kind in KINDS {
        let mut sim = kind.created(json!({"restore_if_deleted": true})).await;
        outside(&sim.aws, "ScheduleKeyDeletion", json!({}));
        sim.aws.inject(When::next("EnableKey"), Fault::Denied);
        sim.apply().await.assert_error("kms:EnableKey");
        sim.settle().await;
        assert_eq!(live(&sim.aws)["KeyState"], "Enabled");

        let mut sim = kind.created(json!({})).await;
        outside(&sim.aws, "ScheduleKeyDeletion", json!({}));
        sim.refresh().await.expect_success();
        outside(&sim.aws, "CancelKeyDeletion", json!({}));
        sim.apply().await.assert_empty().assert_warning(STAYS);
    }
}

#[tokio::test(start_paused = true)]
async fn restored_material_does_not_enable_a_key_that_someone_had_disabled() {
    for kind in KINDS.into_iter().filter(|kind| kind.is_imported()) {
        let mut sim = kind.created(json!({"restore_if_deleted": true})).await;
        outside(&sim.aws, "DisableKey", json!({}));
        sim.apply().await.assert_empty();
        outside(&sim.aws, "DeleteImportedKeyMaterial", json!({}));
        sim.settle().await;
        assert_eq!(live(&sim.aws)["KeyState"], "Disabled");
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotation_that_someone_switches_on_stays_on_and_our_own_goes_with_its_argument() {
    let mut sim = created(json!({})).await;
    sim.on_key("EnableKeyRotation", json!({}));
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
    for kind in KINDS.into_iter().filter(|kind| kind.is_imported()) {
        let mut sim = kind.created(json!({"valid_to": external::in_days(40)})).await;
        outside(&sim.aws, "DeleteImportedKeyMaterial", json!({}));
        tokio::time::sleep(seconds(41 * 86_400)).await;
        sim.patch(kind.address, json!({"valid_to": external::in_days(100)}));
        sim.apply().await.assert_error("restore_if_deleted = true");
        assert_eq!(sim.aws.writes(), []);
        sim.patch(kind.address, json!({"restore_if_deleted": true})).settle().await;
        assert_eq!(live(&sim.aws)["KeyState"], "Enabled");

        let mut sim = kind.created(json!({})).await;
        let plan = sim.patch(kind.address, json!({"valid_to": external::in_days(100)})).plan().await;
        outside(&sim.aws, "DeleteImportedKeyMaterial", json!({}));
        sim.apply_plan(&plan).await.assert_error("restore_if_deleted = true");
        assert_eq!(sim.aws.writes(), []);
    }
}

both_clis! {
    fn disabled_keys_and_deleted_material_stay_so(cli: Cli) {
        let ws = Workspace::new(cli);
        let mut resources = json!({});
        for kind in KINDS {
            resources[kind.address.trim_end_matches(".it")]["it"] = kind.config(&ws.aws);
        }
        let write = |resources: &Json| ws.write("main.tf.json", &json!({"resource": resources}).to_string());
        write(&resources);
        ws.apply().expect_success();
        let (west, imported) = (ws.aws.in_region("us-west-2"), ws.state(KINDS[2].address)["id"].take());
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
        ws.apply().assert_empty().assert_warning(STAYS);
        assert_eq!(key_states(&west), ["Disabled"; 4]);
    }
}
