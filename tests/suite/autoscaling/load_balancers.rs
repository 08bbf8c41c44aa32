//! `wait_for_load_balancer`.

use aws_standin::{Fault, Group, When};
use serde_json::{Value as Json, json};

use super::{change_at, ids, instance, read, seconds, sim_with, web};

const TARGETS: &str = "arn:aws:elasticloadbalancing:us-east-1:111122223333:targetgroup/http/0123456789abcdef";

fn wait() -> Json {
    json!({"wait_for_load_balancer": true})
}

#[tokio::test(start_paused = true)]
async fn it_waits_for_the_desired_capacity_to_be_registered_and_healthy() {
    for group in [web([]).target_group(TARGETS), web([]).load_balancer("front")] {
        let sim = sim_with(group.desired(2));
        sim.aws.after(seconds(20), |aws| {
            aws.add_instance("web", instance("i-1"));
            aws.add_instance("web", instance("i-2").unregistered());
        });
        change_at(&sim, 50, "i-2", |it| it.target_health("initial"));
        change_at(&sim, 90, "i-2", |it| it.target_health("healthy"));
        assert_eq!(ids(&sim, wait()).await, ["i-1", "i-2"]);
        assert!(sim.aws.calls().last().unwrap().at >= seconds(90));
    }
}

#[tokio::test(start_paused = true)]
async fn with_a_count_it_lists_only_the_healthy_and_asks_each_attachment_once() {
    let group = web([instance("i-1").target_health("unhealthy"), instance("i-2")]);
    let sim = sim_with(group.target_group(TARGETS).load_balancer("front"));
    assert_eq!(ids(&sim, json!({"wait_for_load_balancer": true, "wait_for_count": 1})).await, ["i-2"]);
    assert_eq!((sim.aws.count("DescribeTargetHealth"), sim.aws.count("DescribeInstanceHealth")), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_target_must_be_healthy_on_every_port() {
    let ports = instance("i-1").target_health_on(443, "unhealthy").target_health_on(8080, "healthy");
    read(&sim_with(web([ports]).target_group(TARGETS)), wait())
        .await
        .assert_error("1 InService but unhealthy (Target.FailedHealthChecks) in target group http: i-1");
}

#[tokio::test(start_paused = true)]
async fn another_groups_targets_and_the_warm_pool_do_not_count() {
    let group = web([instance("i-1").unregistered(), instance("i-2").lifecycle("Warmed:Running")]);
    let sim = sim_with(group.target_group(TARGETS));
    sim.aws.add_group(Group::new("other").target_group(TARGETS).instances(3));
    read(&sim, json!({"wait_for_load_balancer": true, "wait_for_count": 1, "include_warm_pool": true}))
        .await
        .assert_error("0 of 1 instances are ready")
        .assert_error("1 InService but not registered with target group http: i-1");
}

#[tokio::test(start_paused = true)]
async fn a_group_without_a_load_balancer_fails_at_once_or_warns() {
    let sim = sim_with(web([instance("i-1")]));
    read(&sim, wait())
        .await
        .assert_error_at("wait_for_load_balancer", "no target group or classic load balancer");
    assert_eq!(sim.aws.count("*"), 1);
    let report = read(&sim, json!({"wait_for_load_balancer": true, "on_timeout": "warn"})).await;
    assert_eq!(report.assert_warning("no load balancer to wait for").value()["ids"], json!(["i-1"]));
}

#[tokio::test(start_paused = true)]
async fn an_attachment_that_was_deleted_is_named() {
    for (group, operation, code, name) in [
        (web([]).target_group(TARGETS), "DescribeTargetHealth", "TargetGroupNotFound", "target group http"),
        (
            web([]).load_balancer("front"),
            "DescribeInstanceHealth",
            "LoadBalancerNotFound",
            "load balancer front",
        ),
    ] {
        let sim = sim_with(group.instances(1));
        sim.aws.inject(When::always(operation), Fault::error(code, "Not found"));
        read(&sim, wait()).await.assert_error(&format!("the attached {name} does not exist"));
    }
}

#[tokio::test(start_paused = true)]
async fn on_timeout_warn_lists_instances_that_are_unhealthy_only_in_the_load_balancer() {
    let sim = sim_with(web([instance("i-1").target_health("unhealthy")]).load_balancer("front"));
    let report = read(&sim, json!({"wait_for_load_balancer": true, "on_timeout": "warn"})).await;
    report.assert_warning("1 InService but OutOfService in load balancer front: i-1");
    assert_eq!(report.value()["ids"], json!(["i-1"]));
}
