//! Material that expires, or that someone deletes.

use aws_standin::REGION;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_plan_warns_from_30_days_before_the_expiry_until_it_is_moved() {
    let mut sim = imported(json!({"valid_to": in_days(40)})).await;
    sim.plan().await.assert_no_warnings();
    pass_days(11).await;
    sim.plan().await.assert_empty().assert_warning("expires at");
    sim.patch(EXTERNAL, json!({"valid_to": in_days(300)})).apply().await.ok().assert_no_warnings();
    pass_days(200).await;
    sim.plan().await.assert_empty().assert_no_warnings();
    sim.assert_live(REGION, "Enabled", Some(1));
}

#[tokio::test(start_paused = true)]
async fn expired_material_comes_back_once_its_expiry_is_moved_or_removed() {
    for (days, enabled, state) in [(Some(100), true, "Enabled"), (None, false, "Disabled")] {
        let mut sim =
            imported(json!({"valid_to": in_days(40), "restore_if_deleted": true, "enabled": enabled})).await;
        pass_days(41).await;
        sim.apply().await.assert_empty().assert_warning("has expired");
        sim.assert_live(REGION, "PendingImport", None);
        sim.patch(EXTERNAL, json!({"valid_to": days.map(in_days), "restore_if_deleted": false}))
            .settle()
            .await;
        sim.assert_live(REGION, state, Some(1));
    }
}

#[tokio::test(start_paused = true)]
async fn deleted_material_comes_back_only_when_asked_for() {
    let mut sim = imported(json!({"valid_to": in_days(40)})).await;
    sim.on_external("DeleteImportedKeyMaterial", json!({}));
    sim.apply().await.assert_empty().assert_warning("restore_if_deleted");
    // Its date passes too, and that must not make it look merely expired.
    pass_days(41).await;
    sim.patch(EXTERNAL, json!({"valid_to": in_days(100), "description": "new"})).apply().await.ok();
    let mut renumbered = sim.clone();
    renumbered
        .patch(EXTERNAL, json!({"key_material_base64_wo_version": 2}))
        .apply()
        .await
        .assert_error("not imported again unasked");
    let (mut adopted, id) = (sim.clone(), sim.external_id());
    adopted.state_rm(EXTERNAL);
    adopted.import(EXTERNAL, &id).await.ok();
    adopted.apply().await.ok().assert_warning("was deleted");
    assert_eq!(writes(&sim.aws), ["UpdateKeyDescription"]);

    sim.patch(EXTERNAL, json!({"restore_if_deleted": true})).settle().await;
    sim.assert_live(REGION, "Enabled", Some(1));
}

#[tokio::test(start_paused = true)]
async fn an_older_generation_that_expires_is_foretold_and_then_named() {
    let mut sim = imported(json!({"valid_to": in_days(40)})).await;
    let first = sim.text(&format!("{EXTERNAL}.key_material_id"));
    sim.patch(EXTERNAL, write_only(2)).patch(EXTERNAL, json!({"valid_to": in_days(300)})).settle().await;
    pass_days(11).await;
    sim.plan().await.assert_empty().assert_warning("another generation than the configured one");
    pass_days(30).await;
    sim.plan().await.assert_empty().assert_warning(&format!("generation 1 of 2: {first}"));

    sim.on_external("DeleteImportedKeyMaterial", json!({}));
    sim.patch(EXTERNAL, json!({"restore_if_deleted": true})).apply().await.assert_error(&first);
    for generation in [1, 2] {
        sim.patch(EXTERNAL, write_only(generation)).settle().await;
    }
    sim.assert_live(REGION, "Enabled", Some(2));
    sim.plan().await.assert_no_warnings();
}

#[tokio::test(start_paused = true)]
async fn a_key_that_lost_both_its_material_and_its_future_is_restored_in_one_apply() {
    let mut sim = imported(json!({})).await;
    sim.on_external("DeleteImportedKeyMaterial", json!({}));
    sim.on_external("ScheduleKeyDeletion", json!({}));
    sim.apply().await.assert_error("scheduled for deletion");
    sim.patch(EXTERNAL, json!({"restore_if_deleted": true})).settle().await;
    sim.assert_live(REGION, "Enabled", Some(1));
}

#[tokio::test(start_paused = true)]
async fn the_role_of_hashicorp_aws_is_enough_short_of_a_rotation() {
    let mut sim = Sim::new();
    sim.aws.deny("kms:ListKeyRotations");
    sim.aws.lag(seconds(5));
    for valid_to in [json!(in_days(100)), json!(in_days(200)), json!(null)] {
        sim.set(EXTERNAL, json!({"key_material_base64": material(1), "valid_to": valid_to})).settle().await;
    }
    assert_eq!(sim.aws.keys()[0]["ExpirationModel"], "KEY_MATERIAL_DOES_NOT_EXPIRE");
}

#[tokio::test(start_paused = true)]
async fn safeguards_bring_back_a_key_and_its_material_but_leave_a_disabled_key_alone() {
    let mut sim = imported(json!({})).await;
    sim.provider(json!({"safeguards": {"restore_if_deleted": true}}));
    sim.on_external("DeleteImportedKeyMaterial", json!({}));
    sim.on_external("ScheduleKeyDeletion", json!({}));
    sim.settle().await;
    sim.assert_live(REGION, "Enabled", Some(1));

    sim.on_external("DisableKey", json!({}));
    sim.plan().await.assert_empty();
}
