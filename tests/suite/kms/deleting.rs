//! `deletion_protection`, and keys that are scheduled for deletion.

use super::*;
use crate::rig::Action;

const PROTECTED: &str = "It has `deletion_protection`";

async fn protected() -> Sim {
    created(json!({"deletion_protection": true})).await
}

async fn scheduled_outside(key: Json) -> Sim {
    let sim = created(key).await;
    sim.call_on_key("ScheduleKeyDeletion", json!({}));
    sim
}

#[tokio::test(start_paused = true)]
async fn a_destroy_schedules_deletion_with_the_configured_window() {
    let mut sim = created(json!({"deletion_window_in_days": 7})).await;
    sim.destroy().await.expect_success();
    assert_eq!(sim.aws.writes()[0].input["PendingWindowInDays"], 7);
    assert_eq!(key_states(&sim.aws), ["PendingDeletion"]);
}

#[tokio::test(start_paused = true)]
async fn a_destroy_waits_while_the_key_is_updating() {
    let mut sim = created(json!({})).await;
    let id = sim.key_id();
    sim.aws.set_key_state(&id, "Updating");
    sim.aws.after(seconds(20), move |aws| aws.set_key_state(&id, "Enabled"));
    sim.destroy().await.expect_success();
    assert_eq!(key_states(&sim.aws), ["PendingDeletion"]);
}

#[tokio::test(start_paused = true)]
async fn protection_refuses_every_plan_that_would_delete_the_key() {
    let mut sim = protected().await;
    sim.plan_destroy().await.assert_error(PROTECTED);
    sim.plan_replace(KEY).await.assert_error(PROTECTED);
    let forced = sim.set(KEY, json!({"multi_region": true, "deletion_protection": false})).plan().await;
    forced.assert_error(PROTECTED).assert_error("a change to multi_region");
    sim.remove(KEY).plan().await.assert_error(PROTECTED);
}

#[tokio::test(start_paused = true)]
async fn protection_refuses_a_tainted_key_at_apply() {
    let mut sim = protected().await;
    sim.taint(KEY);
    sim.apply().await.assert_error("terraform untaint");
    assert_eq!(sim.aws.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn protection_is_switched_off_in_an_apply_of_its_own() {
    let mut sim = protected().await;
    sim.set(KEY, json!({})).apply_and_verify().await;
    sim.replace(KEY).await.expect_success();
    assert_eq!(key_states(&sim.aws), ["PendingDeletion", "Enabled"]);
}

#[tokio::test(start_paused = true)]
async fn protection_holds_if_a_deletion_is_cancelled_between_plan_and_apply() {
    let mut sim = scheduled_outside(json!({"deletion_protection": true})).await;
    let plan = sim.plan_destroy().await;
    sim.call_on_key("CancelKeyDeletion", json!({}));
    sim.apply_plan(plan.expect_success()).await.assert_error("restored it since");
    assert_eq!(key_states(&sim.aws), ["Disabled"]);
}

#[tokio::test(start_paused = true)]
async fn a_scheduled_key_stays_in_the_state_and_the_apply_error_lists_the_options() {
    for enabled in [true, false] {
        let mut sim = scheduled_outside(json!({"is_enabled": enabled})).await;
        sim.plan().await.assert_action(KEY, Action::Update).assert_warning("is scheduled for deletion");
        sim.apply().await.assert_error("restore_if_deleted = true").assert_error("-replace");
        assert_eq!(sim.state(KEY)["key_state"], "PendingDeletion");
        assert_eq!(sim.aws.writes(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_restored_key_honours_is_enabled_and_keeps_its_rotation() {
    for (enabled, state) in [(true, "Enabled"), (false, "Disabled")] {
        let mut sim = scheduled_outside(json!({"is_enabled": enabled, "enable_key_rotation": true})).await;
        sim.aws.lag(seconds(10));
        sim.patch(KEY, json!({"restore_if_deleted": true, "description": "back"}));
        sim.apply()
            .await
            .expect_success()
            .assert_warning("Applying cancels the deletion")
            .assert_never_says("confirm");
        sim.plan().await.assert_empty().assert_no_warnings();
        assert_eq!(key_states(&sim.aws), [state]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_scheduled_key_can_be_destroyed_or_replaced_even_if_protected() {
    for protection in [false, true] {
        let key = json!({"deletion_protection": protection});
        let mut sim = scheduled_outside(key.clone()).await;
        sim.destroy().await.expect_success();
        assert!(!sim.has(KEY));

        let mut sim = scheduled_outside(key).await;
        sim.replace(KEY).await.expect_success();
        assert_eq!(key_states(&sim.aws), ["PendingDeletion", "Enabled"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_scheduled_key_can_be_imported_and_restored() {
    let mut sim = scheduled_outside(json!({"enable_key_rotation": true, "restore_if_deleted": true})).await;
    let id = sim.key_id();
    sim.state_rm(KEY);
    sim.import(KEY, &id).await.expect_success();
    sim.apply_and_verify().await;
    assert_eq!(key_states(&sim.aws), ["Enabled"]);
}
