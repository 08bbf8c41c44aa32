//! Waits that succeed, and waits that the user ends.

use aws_standin::{Fault, When};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{change_at, ids, instance, read, seconds, sim_with, web};
use crate::rig::Sim;

#[tokio::test(start_paused = true)]
async fn a_wait_outlasts_the_launch_and_ec2s_lag() {
    for wait in [json!({"wait_for_count": 3}), json!({"wait_for_desired_capacity": true})] {
        let sim = sim_with(web([]).desired(3));
        for (id, lag) in [("i-1", 0), ("i-2", 0), ("i-3", 70)] {
            let launched = instance(id).lifecycle("Pending").unknown_to_ec2_for(seconds(lag));
            sim.aws.after(seconds(20), |aws| drop(aws.add_instance("web", launched)));
            change_at(&sim, 50, id, |it| it.lifecycle("InService"));
        }
        let found = read(&sim, wait).await.assert_no_warnings().value();
        assert_eq!(found["ids"], json!(["i-1", "i-2", "i-3"]));
        assert_eq!(found["hosts"], json!(["127.0.0.2", "127.0.0.3", "127.0.0.4"]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_group_that_is_ready_is_not_waited_for() {
    let (sim, started) = (sim_with(web([instance("i-1"), instance("i-2")])), Instant::now());
    assert_eq!(ids(&sim, json!({"wait_for_count": 1})).await, ["i-1", "i-2"]);
    assert_eq!((started.elapsed(), sim.aws.count("*")), (seconds(0), 2));

    sim.aws.add_group(web([]));
    assert!(ids(&sim, json!({"wait_for_desired_capacity": true, "wait_for_count": 0})).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_instance_counts_once_it_has_the_chosen_address() {
    let sim = sim_with(web([instance("i-1"), instance("i-2")]));
    change_at(&sim, 40, "i-2", |it| it.public_ip("203.0.113.2"));
    let found = read(&sim, json!({"wait_for_count": 1, "host_address": "public"})).await.value();
    assert_eq!(found["hosts"], json!(["203.0.113.2"]));
}

#[tokio::test(start_paused = true)]
async fn both_waits_must_hold() {
    for count in [1, 3] {
        let pending = ["i-2", "i-3"].map(|id| instance(id).lifecycle("Pending"));
        let sim = sim_with(web(pending).instance(instance("i-1")).desired(2));
        change_at(&sim, 30, "i-2", |it| it.lifecycle("InService"));
        change_at(&sim, 90, "i-3", |it| it.lifecycle("InService"));
        let listed = ids(&sim, json!({"wait_for_count": count, "wait_for_desired_capacity": true})).await;
        assert_eq!(listed.len(), count.max(2));
    }
}

#[tokio::test(start_paused = true)]
async fn instances_fill_the_desired_capacity_by_weight() {
    let sim =
        sim_with(web([instance("i-1").weight(4), instance("i-2").weight(4).lifecycle("Pending")]).desired(6));
    change_at(&sim, 30, "i-2", |it| it.lifecycle("InService"));
    assert_eq!(ids(&sim, json!({"wait_for_desired_capacity": true})).await, ["i-1", "i-2"]);
}

#[tokio::test(start_paused = true)]
async fn a_capacity_in_vcpus_cannot_be_waited_for_without_weights() {
    let sim = sim_with(web([instance("i-1")]).capacity_type("vcpu").desired(8));
    read(&sim, json!({"wait_for_desired_capacity": true})).await.assert_error("Wait with `wait_for_count`");
    sim.aws.update_instance("i-1", |it| it.weight(8));
    assert_eq!(ids(&sim, json!({"wait_for_desired_capacity": true})).await, ["i-1"]);
}

#[tokio::test(start_paused = true)]
async fn warm_and_standby_instances_do_not_fill_the_desired_capacity() {
    let states = [("i-1", "Warmed:Running"), ("i-2", "Standby"), ("i-3", "Pending")];
    let sim = sim_with(web(states.map(|(id, state)| instance(id).lifecycle(state))).desired(1));
    change_at(&sim, 30, "i-3", |it| it.lifecycle("InService"));
    let wait = json!({"wait_for_desired_capacity": true, "include_warm_pool": true, "lifecycle_states": ["InService", "Standby"]});
    assert_eq!(ids(&sim, wait).await, ["i-1", "i-2", "i-3"]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_follows_a_change_of_the_desired_capacity() {
    let sim = sim_with(web([instance("i-1")]).desired(5));
    sim.aws.after(seconds(30), |aws| drop(aws.update_group("web", |group| group.desired(1))));
    assert_eq!(ids(&sim, json!({"wait_for_desired_capacity": true})).await, ["i-1"]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_outlasts_a_group_that_is_not_visible_yet_and_throttling() {
    let sim = Sim::new();
    sim.aws.after(seconds(45), |aws| drop(aws.add_group(web([instance("i-1")]))));
    sim.aws.inject(When::next_n("DescribeInstances", 4), Fault::Throttled);
    assert_eq!(ids(&sim, json!({"wait_for_count": 1})).await, ["i-1"]);
}

#[tokio::test(start_paused = true)]
async fn ctrl_c_ends_a_wait_at_once_and_is_an_error_whatever_on_timeout_says() {
    for on_timeout in ["error", "warn"] {
        let (sim, started) = (sim_with(web([instance("i-1").lifecycle("Pending")])), Instant::now());
        let ctrl_c = async {
            sleep(seconds(30)).await;
            sim.stopper().stop();
        };
        let (report, ()) =
            tokio::join!(read(&sim, json!({"wait_for_count": 1, "on_timeout": on_timeout})), ctrl_c);
        report.assert_error(r#"Interrupted while waiting: "web" is not ready (1 Pending: i-1)"#);
        assert_eq!(started.elapsed(), seconds(30));
    }
}

#[tokio::test(start_paused = true)]
async fn ctrl_c_also_ends_the_final_poll() {
    let sim = sim_with(web([]));
    let stopper = sim.stopper();
    sim.aws.before(When::next("DescribeScalingActivities"), move |_| stopper.stop());
    read(&sim, json!({"wait_for_count": 1, "on_timeout": "warn"})).await.assert_error("Interrupted");
}
