//! What a wait says and does when time is up.

use aws_standin::{Fault, When};
use serde_json::json;
use tokio::time::Instant;

use super::{instance, read, seconds, sim_with, web};
use crate::rig::Sim;

fn unhealthy_group() -> Sim {
    let sim = sim_with(web([
        instance("i-1"),
        instance("i-2").lifecycle("Pending:Wait"),
        instance("i-3").lifecycle("Pending:Wait"),
        instance("i-4").health("Unhealthy"),
        instance("i-5").no_private_ip(),
        instance("i-6").unknown_to_ec2_for(seconds(3600)),
        instance("i-7").ec2_state("stopped"),
    ]));
    sim.aws.fail_scaling_activity("web", "The image does not exist.");
    sim.aws.fail_scaling_activity("web", "We currently do not have sufficient capacity.");
    sim.aws.add_instance("web", instance("i-8").lifecycle("SomethingNew"));
    sim
}

#[tokio::test(start_paused = true)]
async fn a_timeout_counts_the_states_and_quotes_the_last_failed_activity() {
    let sim = unhealthy_group();
    sim.aws.page_size(1);
    let summary = r#"Gave up after waiting 300 s: ready instances fill 1 of the desired capacity of 7.

The group "web" has a desired capacity of 7. Its instances:
  1 InService: i-1
  1 InService but Unhealthy: i-4
  1 InService but not yet known to EC2: i-6
  1 InService but stopped in EC2: i-7
  1 InService but without an address: i-5
  2 Pending:Wait: i-2, i-3
  1 SomethingNew: i-8
"#;
    read(&sim, json!({"wait_for_desired_capacity": true}))
        .await
        .assert_error(summary)
        .assert_error("We currently do not have sufficient capacity.")
        .assert_never_says("The image does not exist.")
        .assert_error(r#"set `on_timeout = "warn"`"#);
}

#[tokio::test(start_paused = true)]
async fn the_message_of_a_large_group_stays_short() {
    let sim = sim_with(web([]).instances(40));
    read(&sim, json!({"wait_for_count": 41, "timeouts": {"read": "20s"}}))
        .await
        .assert_error("Gave up after waiting 20 s: 40 of 41 instances are ready")
        .assert_error(" and 35 more\n")
        .assert_error("None of the group's recent scaling activities has failed");
}

#[tokio::test(start_paused = true)]
async fn a_warning_lists_the_instances_that_have_a_host() {
    let report = read(&unhealthy_group(), json!({"wait_for_count": 3, "on_timeout": "warn"})).await;
    report.assert_warning("1 of 3 instances are ready").assert_warning("sufficient capacity");
    assert_eq!(report.value()["ids"], json!(["i-1"]));
}

#[tokio::test(start_paused = true)]
async fn unreadable_activities_do_not_hide_the_timeout() {
    for (fault, note) in [
        (Fault::Denied, "Allow autoscaling:DescribeScalingActivities to see"),
        (Fault::Hang, "scaling activities could not be read"),
    ] {
        let (sim, started) = (unhealthy_group(), Instant::now());
        sim.aws.inject(When::always("DescribeScalingActivities"), fault);
        let report = read(&sim, json!({"wait_for_count": 3, "on_timeout": "warn"})).await;
        report.expect_success().assert_warning("2 Pending:Wait").assert_warning(note);
        assert!(started.elapsed() <= seconds(300 + 20));
    }
}

#[tokio::test(start_paused = true)]
async fn a_poll_that_the_deadline_cuts_short_is_still_a_timeout() {
    for fault in [Fault::Throttled, Fault::Hang] {
        let sim = unhealthy_group();
        sim.aws.inject(When::always("DescribeAutoScalingGroups").skipping(1), fault);
        sim.aws.after(seconds(20), |aws| aws.clear_faults());
        let wait = json!({"wait_for_count": 3, "on_timeout": "warn", "timeouts": {"read": "20s"}});
        read(&sim, wait).await.expect_success().assert_warning("1 of 3 instances are ready");
    }
}

#[tokio::test(start_paused = true)]
async fn a_denied_call_fails_at_once_even_with_on_timeout_warn() {
    let sim = sim_with(web([instance("i-1")]));
    sim.aws.deny("ec2:DescribeInstances");
    read(&sim, json!({"wait_for_count": 1, "on_timeout": "warn"}))
        .await
        .assert_error("Allow ec2:DescribeInstances");
    assert_eq!(sim.aws.count("DescribeInstances"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_missing_group_is_given_two_minutes_however_long_the_timeout() {
    let (sim, started) = (Sim::new(), Instant::now());
    let missing = r#"there is no Auto Scaling group "web" in us-east-1"#;
    read(&sim, json!({"wait_for_count": 1, "timeouts": {"read": "1h"}})).await.assert_error(missing);
    assert!((seconds(120)..=seconds(130)).contains(&started.elapsed()));

    let report = read(&sim, json!({"wait_for_count": 1, "on_timeout": "warn"})).await;
    assert_eq!(report.assert_warning(missing).value()["by_id"], json!({}));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_says_that_the_group_is_being_deleted() {
    read(&sim_with(web([]).deleting()), json!({"wait_for_count": 1}))
        .await
        .assert_error("is being deleted, and has a desired capacity of 0. It has no instances.");
}
