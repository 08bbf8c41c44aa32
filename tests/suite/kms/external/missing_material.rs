//! Material that expires, or that someone deletes.

use aws_standin::REGION;

use super::*;
use crate::rig::unknown;

#[tokio::test(start_paused = true)]
async fn a_plan_warns_from_30_days_before_the_expiry_until_it_is_moved() {
    let mut sim = key_with_material(json!({"valid_to": in_days(40)})).await;
    sim.plan().await.assert_no_warnings();
    pass_days(11).await;
    sim.plan().await.assert_empty().assert_warning("expires at");
    sim.patch(EXTERNAL, json!({"valid_to": in_days(300)}))
        .apply()
        .await
        .expect_success()
        .assert_no_warnings();
    pass_days(200).await;
    sim.plan().await.assert_empty().assert_no_warnings();
    sim.assert_live(REGION, "Enabled", Some(1));
}

#[tokio::test(start_paused = true)]
async fn expired_material_comes_back_on_request_once_its_expiry_is_moved_or_removed() {
    for (days, enabled, state) in [(Some(100), true, "Enabled"), (None, false, "Disabled")] {
        let mut sim = key_with_material(
            json!({"valid_to": in_days(40), "restore_if_deleted": true, "enabled": enabled}),
        )
        .await;
        pass_days(41).await;
        sim.apply().await.assert_empty().assert_warning("has expired");
        sim.assert_live(REGION, "PendingImport", None);
        sim.patch(EXTERNAL, json!({"valid_to": days.map(in_days)})).apply_and_verify().await;
        sim.assert_live(REGION, state, Some(1));
    }
}

#[tokio::test(start_paused = true)]
async fn deleted_material_comes_back_only_when_asked_for() {
    let mut sim = key_with_material(json!({"valid_to": in_days(40)})).await;
    sim.call_on_external_key("DeleteImportedKeyMaterial", json!({}));
    sim.apply().await.assert_warning("was deleted").assert_error("restore_if_deleted = true");
    let mut without_material = sim.fork();
    without_material.set(EXTERNAL, json!({})).apply_and_verify().await;
    sim.fork().destroy().await.expect_success();
    pass_days(41).await;
    sim.patch(EXTERNAL, json!({"valid_to": in_days(100), "description": "new"}));
    sim.apply().await.assert_error("not imported again unasked");
    let mut renumbered = sim.clone();
    renumbered
        .patch(EXTERNAL, json!({"key_material_base64_wo_version": 2}))
        .apply()
        .await
        .assert_error("not imported again unasked");
    let (mut adopted, id) = (sim.clone(), sim.external_id());
    adopted.state_rm(EXTERNAL);
    adopted.import(EXTERNAL, &id).await.expect_success();
    adopted.apply().await.assert_error("not imported again unasked");
    assert_eq!(writes(&sim.aws), ["UpdateKeyDescription"]);

    sim.patch(EXTERNAL, json!({"restore_if_deleted": true})).apply_and_verify().await;
    sim.assert_live(REGION, "Enabled", Some(1));
}

#[tokio::test(start_paused = true)]
async fn an_older_generation_is_named_before_and_after_it_expires() {
    let mut sim = key_with_material(json!({"valid_to": in_days(40)})).await;
    let first = sim.text(&format!("{EXTERNAL}.key_material_id"));
    sim.patch(EXTERNAL, write_only(2))
        .patch(EXTERNAL, json!({"valid_to": in_days(300)}))
        .apply_and_verify()
        .await;
    pass_days(11).await;
    let named = format!("generation 1 of 2: {first}");
    sim.apply().await.assert_warning("another generation than the configured one").assert_error(&named);
    pass_days(30).await;
    sim.apply().await.assert_error("It lacks").assert_error(&named);
    sim.fork().destroy().await.expect_success();

    sim.call_on_external_key("DeleteImportedKeyMaterial", json!({}));
    sim.patch(EXTERNAL, json!({"restore_if_deleted": true})).apply().await.assert_error(&first);
    for generation in [1, 2] {
        sim.patch(EXTERNAL, write_only(generation)).apply_and_verify().await;
    }
    sim.assert_live(REGION, "Enabled", Some(2));
    sim.plan().await.assert_no_warnings();
}

#[tokio::test(start_paused = true)]
async fn a_rotation_to_material_without_an_expiry_is_refused_while_the_present_one_has_one() {
    let mut sim = key_with_material(json!({"valid_to": in_days(100)})).await;
    let first = sim.text(&format!("{EXTERNAL}.key_material_id"));
    sim.set(EXTERNAL, write_only(2)).apply().await.assert_error_at("valid_to", &first);
    sim.patch(EXTERNAL, json!({"key_material_base64_wo_version": unknown(2)}))
        .apply()
        .await
        .assert_error(&first);
    assert_eq!(sim.aws.writes(), []);
    for generation in [1, 2] {
        sim.set(EXTERNAL, write_only(generation)).apply_and_verify().await;
    }
    assert_eq!(sim.state(EXTERNAL)["earliest_valid_to"], "");
}

#[tokio::test(start_paused = true)]
async fn without_a_configured_expiry_every_apply_names_an_earlier_generation_that_has_one() {
    let mut sim = key_with_material(json!({"multi_region": true, "valid_to": in_days(100)})).await;
    let first = sim.text(&format!("{EXTERNAL}.key_material_id"));
    let expiring = json!({"valid_to": in_days(100)});
    sim.add_replica(1).patch(REPLICA, expiring).apply_and_verify().await;
    sim.patch(EXTERNAL, write_only(2)).patch(REPLICA, write_only(2)).apply_and_verify().await;
    for address in [REPLICA, EXTERNAL] {
        sim.patch(address, json!({"valid_to": null}));
        for _ in 0..2 {
            sim.apply().await.assert_error(&format!("generation 1 of 2: {first}, which expires at"));
        }
        for generation in [1, 2] {
            sim.patch(address, write_only(generation)).apply_and_verify().await;
        }
    }
    pass_days(101).await;
    [REGION, WEST].iter().for_each(|region| sim.assert_live(region, "Enabled", Some(2)));
}

#[tokio::test(start_paused = true)]
async fn what_is_unknown_at_plan_gets_the_warnings_of_a_change() {
    let new_material =
        json!({"key_material_base64_wo": material(2), "key_material_base64_wo_version": unknown(2)});
    let stored = json!({"key_material_base64": unknown(material(2))});
    let mut sim = key_with_material(json!({})).await;
    sim.clone().set(EXTERNAL, stored).plan().await.assert_warning("cannot be undone");
    sim.patch(EXTERNAL, new_material)
        .plan()
        .await
        .assert_warning("may import")
        .assert_warning("cannot be undone");

    let mut sim = key_with_material(json!({"valid_to": in_days(20), "enabled": false})).await;
    let plan = sim.patch(EXTERNAL, json!({"valid_to": unknown(in_days(100))})).plan().await;
    plan.assert_warning("expires at").assert_warning("The key is disabled");
    sim.call_on_external_key("DeleteImportedKeyMaterial", json!({}));
    sim.plan().await.assert_warning("was deleted");
}

#[tokio::test(start_paused = true)]
async fn a_key_with_deleted_material_and_a_scheduled_deletion_is_restored_in_one_apply() {
    let mut sim = key_with_material(json!({})).await;
    sim.call_on_external_key("DeleteImportedKeyMaterial", json!({}));
    sim.call_on_external_key("ScheduleKeyDeletion", json!({}));
    sim.apply().await.assert_error("scheduled for deletion");
    sim.patch(EXTERNAL, json!({"restore_if_deleted": true})).apply_and_verify().await;
    sim.assert_live(REGION, "Enabled", Some(1));
}

#[tokio::test(start_paused = true)]
async fn only_a_rotation_needs_more_permissions_than_hashicorp_aws() {
    let mut sim = Sim::new();
    sim.aws.deny("kms:ListKeyRotations");
    sim.aws.lag(seconds(5));
    for valid_to in [json!(in_days(100)), json!(in_days(200)), json!(null)] {
        sim.set(EXTERNAL, json!({"key_material_base64": material(1), "valid_to": valid_to}))
            .apply_and_verify()
            .await;
    }
    assert_eq!(sim.aws.keys()[0]["ExpirationModel"], "KEY_MATERIAL_DOES_NOT_EXPIRE");
}

#[tokio::test(start_paused = true)]
async fn safeguards_bring_back_a_key_and_its_material_but_leave_a_disabled_key_alone() {
    let mut sim = key_with_material(json!({})).await;
    sim.provider(json!({"safeguards": {"restore_if_deleted": true}}));
    sim.call_on_external_key("DeleteImportedKeyMaterial", json!({}));
    sim.call_on_external_key("ScheduleKeyDeletion", json!({}));
    sim.apply_and_verify().await;
    sim.assert_live(REGION, "Enabled", Some(1));

    sim.call_on_external_key("DisableKey", json!({}));
    sim.plan().await.assert_empty();
}
