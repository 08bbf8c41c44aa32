//! `wait_for_instance_refresh`.

use aws_standin::{Aws, When};
use serde_json::{Value as Json, json};
use tokio::time::Instant;

use super::{ids, instance, read, seconds, sim_with, web};
use crate::rig::Sim;

fn waiting() -> Json {
    json!({"wait_for_instance_refresh": true})
}

fn refreshing() -> Sim {
    let sim = sim_with(web([instance("i-old")]));
    sim.aws.start_instance_refresh("web");
    sim
}

fn status_at(sim: &Sim, second: u64, status: &'static str, reason: Option<&'static str>) {
    sim.aws.after(seconds(second), move |aws| aws.set_instance_refresh("web", status, reason));
}

fn finish(aws: &Aws) {
    aws.terminate_instance("i-old");
    aws.add_instance("web", instance("i-new").unknown_to_ec2_for(seconds(30)));
    aws.set_instance_refresh("web", "Successful", None);
}

#[tokio::test(start_paused = true)]
async fn the_instances_after_a_refresh_are_listed() {
    for mut arguments in [json!({}), json!({"wait_for_count": 1}), json!({"wait_for_desired_capacity": true})]
    {
        let sim = refreshing();
        status_at(&sim, 30, "InProgress", None);
        status_at(&sim, 60, "Baking", None);
        sim.aws.after(seconds(90), finish);
        assert_eq!(ids(&sim, arguments.clone()).await, ["i-old"]);
        assert_eq!(sim.aws.count("DescribeInstanceRefreshes"), 0);
        arguments["wait_for_instance_refresh"] = true.into();
        assert_eq!(ids(&sim, arguments).await, ["i-new"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_ends_between_two_calls_leaves_no_old_instance_listed() {
    let sim = refreshing();
    sim.aws.before(When::next("DescribeInstanceRefreshes"), finish);
    assert_eq!(ids(&sim, waiting()).await, ["i-new"]);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_starts_during_another_wait_is_waited_for() {
    let sim = sim_with(web([]).desired(1));
    sim.aws.after(seconds(20), |aws| {
        aws.add_instance("web", instance("i-old"));
        aws.start_instance_refresh("web");
    });
    sim.aws.after(seconds(90), finish);
    assert_eq!(ids(&sim, json!({"wait_for_instance_refresh": true, "wait_for_count": 1})).await, ["i-new"]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_fails_the_read_that_waited_for_it_and_no_later_one() {
    for on_timeout in ["error", "warn"] {
        let sim = refreshing();
        status_at(&sim, 30, "Failed", Some("The AMI does not exist."));
        let report = read(&sim, json!({"wait_for_instance_refresh": true, "on_timeout": on_timeout})).await;
        report.assert_error("failed: The AMI does not exist.");

        let started = Instant::now();
        assert_eq!(ids(&sim, waiting()).await, ["i-old"]);
        assert_eq!(started.elapsed().as_secs(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_fails_the_read_with_its_cause() {
    let endings = [
        ("RollbackSuccessful", None, "was rolled back: The alarm 5xx fired."),
        ("RollbackFailed", Some("No capacity."), "that failed too: The alarm 5xx fired. No capacity."),
    ];
    for (status, reason, message) in endings {
        let sim = refreshing();
        status_at(&sim, 30, "RollbackInProgress", Some("The alarm 5xx fired."));
        status_at(&sim, 60, status, reason);
        read(&sim, waiting()).await.assert_error(message);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_refresh_fails_the_read_unless_another_takes_its_place() {
    let sim = refreshing();
    status_at(&sim, 30, "Cancelled", None);
    read(&sim, waiting()).await.assert_error("both old and new instances");

    let sim = refreshing();
    status_at(&sim, 30, "Cancelled", None);
    sim.aws.after(seconds(30), |aws| drop(aws.start_instance_refresh("web")));
    sim.aws.after(seconds(90), finish);
    sim.aws.page_size(1);
    sim.aws.short_pages();
    assert_eq!(ids(&sim, waiting()).await, ["i-new"]);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_says_where_the_refresh_stands() {
    let sim = refreshing();
    status_at(&sim, 0, "InProgress", Some("Waiting for instances to warm up."));
    read(&sim, waiting()).await.assert_error("is InProgress at 0%: Waiting for instances to warm up.");
    let report = read(&sim, json!({"wait_for_instance_refresh": true, "on_timeout": "warn"})).await;
    assert_eq!(report.assert_warning("is InProgress").value()["ids"], json!(["i-old"]));
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_no_poll_sees_running_counts_too() {
    for (first, second, error) in [
        ("Successful", "Failed", Some("failed")),
        ("Cancelled", "RollbackSuccessful", Some("was rolled back")),
        ("Successful", "Cancelled", Some("was cancelled")),
        ("Cancelled", "Successful", None),
    ] {
        let sim = refreshing();
        sim.aws.after(seconds(30), move |aws| {
            aws.set_instance_refresh("web", first, None);
            aws.start_instance_refresh("web");
            aws.set_instance_refresh("web", second, None);
        });
        let report = read(&sim, waiting()).await;
        match error {
            Some(error) => report.assert_error(error),
            None => report.expect_success().assert_no_warnings(),
        };
    }
}
