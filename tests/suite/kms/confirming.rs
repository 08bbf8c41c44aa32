//! Confirming writes, and telling a stale read from drift.

use aws_standin::{Fault, When};

use super::*;
use crate::rig::Action;

fn all_settings(name: &str, rotation: bool) -> Json {
    let policy = policy_with(json!({"Sid": name}));
    json!({"description": name, "policy": policy, "tags": {"name": name}, "enable_key_rotation": rotation})
}

/// Applies, and returns the reads that followed the last write, and the time from the first of them to the last.
async fn confirming_reads(sim: &mut Sim) -> (Vec<String>, Duration) {
    sim.apply().await.expect_success().assert_no_warnings();
    let calls = sim.aws.take_calls();
    let reads = calls.rsplit(|call| call.is_write).next().unwrap();
    (reads.iter().map(|call| call.operation.clone()).collect(), reads[reads.len() - 1].at - reads[0].at)
}

#[tokio::test(start_paused = true)]
async fn only_what_changed_is_confirmed_by_five_reads_over_two_seconds() {
    for (change, read) in [
        (json!({"description": "new"}), "DescribeKey"),
        (json!({"is_enabled": false}), "DescribeKey"),
        (json!({"policy": policy_for(ROOT)}), "GetKeyPolicy"),
        (json!({"enable_key_rotation": true}), "GetKeyRotationStatus"),
        (json!({"tags": {"team": "a"}}), "ListResourceTags"),
    ] {
        let mut sim = created(json!({})).await;
        assert_eq!(confirming_reads(sim.set(KEY, change)).await, (vec![read.to_owned(); 5], seconds(2)));
    }
}

#[tokio::test(start_paused = true)]
async fn all_settings_are_confirmed_at_once() {
    let mut sim = created(all_settings("old", false)).await;
    let (reads, time) = confirming_reads(sim.set(KEY, all_settings("new", true))).await;
    assert_eq!((reads.len(), time), (4 * 5, seconds(2)));
}

#[tokio::test(start_paused = true)]
async fn a_change_to_provider_only_arguments_makes_no_kms_call() {
    let mut sim = created(json!({})).await;
    let plan = sim.set(KEY, json!({"deletion_window_in_days": 7, "restore_if_deleted": true})).plan().await;
    sim.aws.take_calls();
    sim.apply_plan(plan.assert_action(KEY, Action::Update)).await.expect_success();
    assert!(sim.aws.calls().iter().all(|call| call.is("GetCallerIdentity")));
}

#[tokio::test(start_paused = true)]
async fn lag_and_flicker_are_waited_out() {
    for slow_down in [Aws::lag, Aws::flicker] {
        let mut sim = configured(json!({"description": "no policy"}));
        slow_down(&sim.aws, seconds(40));
        sim.apply().await.expect_success().assert_no_warnings();
        sim.set(KEY, all_settings("new", true)).apply().await.expect_success().assert_no_warnings();
        sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_tag_that_another_system_adds_meanwhile_is_not_waited_for() {
    let mut sim = created(json!({})).await;
    let outsider = sim.clone();
    sim.aws.before_reply(When::next("TagResource"), move |_| outsider.tag_outside("scanner", "seen"));
    let (reads, _) = confirming_reads(sim.set(KEY, json!({"tags": {"team": "a"}}))).await;
    assert_eq!(reads.len(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_create_that_cannot_be_confirmed_warns_and_neither_taints_nor_drops_the_key() {
    let mut sim = configured(all_settings("new", true));
    sim.aws.lag(seconds(600));
    sim.apply().await.expect_success().assert_warning("Could not confirm");
    sim.plan().await.assert_error("It stays in the state");
    sim.aws.lag(Duration::ZERO);
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn an_update_that_cannot_be_confirmed_names_each_difference_within_the_timeout() {
    let mut sim = created(all_settings("old", false)).await;
    sim.aws.lag(seconds(600));
    sim.set(KEY, all_settings("new", true)).patch(KEY, json!({"timeouts": {"update": "30s"}}));
    let report = sim.apply().await;
    for difference in ["still reads \"old\"", "Sid changed", "rotation is still off", "[\"name\"]"] {
        report.expect_success().assert_warning(difference);
    }
    let calls = sim.aws.calls();
    assert!(calls[calls.len() - 1].at - calls[0].at <= seconds(30));
}

#[tokio::test(start_paused = true)]
async fn failing_reads_after_a_create_do_not_taint() {
    for fault in [Fault::Denied, Fault::ServerError, Fault::Hang] {
        let mut sim = configured(json!({"enable_key_rotation": true}));
        for read in ["DescribeKey", "GetKeyPolicy", "GetKeyRotationStatus"] {
            sim.aws.inject(When::always(read), fault.clone());
        }
        sim.apply().await.expect_success().assert_warning("Could not confirm");
        sim.aws.clear_faults();
        sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_sees_what_we_have_just_replaced_reads_again() {
    for (change, read) in [
        (json!({"description": "new"}), "DescribeKey"),
        (json!({"policy": policy_for(ROOT)}), "GetKeyPolicy"),
        (json!({"enable_key_rotation": true}), "GetKeyRotationStatus"),
        (json!({"tags": {"team": "a"}}), "ListResourceTags"),
    ] {
        let mut sim = created(json!({})).await;
        sim.set(KEY, change).apply_and_verify().await;
        sim.aws.inject(When::next_n(read, 2), Fault::StaleRead);
        sim.plan().await.assert_empty();
        assert_eq!(sim.aws.count(read), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unexpected_value_is_drift_at_once_and_the_old_value_is_drift_later() {
    for (description, later) in [("other", 0), ("old", 600)] {
        let mut sim = created(json!({"description": "old"})).await;
        sim.set(KEY, json!({"description": "new"})).apply_and_verify().await;
        tokio::time::sleep(seconds(later)).await;
        sim.call_on_key("UpdateKeyDescription", json!({"Description": description}));
        sim.plan().await.assert_action(KEY, Action::Update);
        assert_eq!(sim.aws.count("DescribeKey"), 1);
    }
}
