//! Which group is read, and which of its instances are listed.

use aws_standin::Group;
use serde_json::json;

use super::{TYPE, ids, instance, read, seconds, sim_with, web};

#[tokio::test(start_paused = true)]
async fn an_empty_group_gives_empty_results_without_calling_ec2() {
    let sim = sim_with(web([]));
    sim.aws.add_group(Group::new("other").instances(2));
    let found = read(&sim, json!({})).await.value();
    for list in ["instances", "ids", "hosts", "private_ips"] {
        assert_eq!(found[list], json!([]));
    }
    assert_eq!(found["by_id"], json!({}));
    assert_eq!(sim.aws.count("DescribeInstances"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_misspelt_group_is_an_error_that_names_group_and_region() {
    let report = sim_with(web([])).read(TYPE, json!({"autoscaling_group_name": "wbe"})).await;
    report.assert_error(r#"There is no Auto Scaling group "wbe" in us-east-1"#);
}

#[tokio::test(start_paused = true)]
async fn running_instances_that_are_not_in_service_or_not_healthy_are_left_out_by_default() {
    let sim = sim_with(web([
        instance("i-1"),
        instance("i-2").lifecycle("Terminating:Wait"),
        instance("i-3").lifecycle("Pending:Wait"),
        instance("i-4").lifecycle("Standby"),
        instance("i-5").health("Unhealthy"),
        instance("i-6").lifecycle("SomethingNew"),
        instance("i-7").health("HEALTHY"),
    ]));
    assert_eq!(ids(&sim, json!({})).await, ["i-1", "i-7"]);
    assert_eq!(ids(&sim, json!({"healthy_only": false})).await, ["i-1", "i-5", "i-7"]);
    assert_eq!(ids(&sim, json!({"lifecycle_states": ["Standby", "Pending:Wait"]})).await, ["i-3", "i-4"]);
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_died_before_the_group_noticed_is_not_healthy() {
    let sim = sim_with(web([
        instance("i-1"),
        instance("i-2").ec2_state("terminated"),
        instance("i-3").ec2_state("stopped"),
    ]));
    assert_eq!(ids(&sim, json!({})).await, ["i-1"]);
    assert_eq!(ids(&sim, json!({"healthy_only": false})).await, ["i-1", "i-2", "i-3"]);
}

#[tokio::test(start_paused = true)]
async fn the_warm_pool_is_listed_on_request() {
    let sim = sim_with(web([
        instance("i-1").lifecycle("Warmed:Stopped"),
        instance("i-2"),
        instance("i-3").lifecycle("Warmed:Running"),
        instance("i-4").lifecycle("Warmed:Pending:Wait"),
    ]));
    sim.aws.page_size(2);
    assert_eq!(ids(&sim, json!({})).await, ["i-2"]);
    assert_eq!(sim.aws.count("DescribeWarmPool"), 0);
    assert_eq!(ids(&sim, json!({"include_warm_pool": true})).await, ["i-1", "i-2", "i-3"]);
    let named = json!({"include_warm_pool": true, "lifecycle_states": ["Warmed:Pending:Wait"]});
    assert_eq!(ids(&sim, named).await, ["i-4"]);
}

#[tokio::test(start_paused = true)]
async fn tags_must_match_exactly_one_group() {
    let sim = sim_with(web([instance("i-1")]).tag("role", "web").tag("colour", "blue"));
    sim.aws.add_group(Group::new("web-green").tag("role", "web").tag("colour", "green").instances(1));
    sim.aws.page_size(1);
    sim.aws.short_pages();

    let found = sim.read(TYPE, json!({"tags": {"role": "web", "colour": "blue"}})).await.value();
    assert_eq!(
        json!([found["id"], found["autoscaling_group_name"], found["ids"]]),
        json!(["web", "web", ["i-1"]])
    );
    sim.read(TYPE, json!({"tags": {"role": "web"}}))
        .await
        .assert_error_at("tags", "these tags: web, web-green.");
    sim.read(TYPE, json!({"tags": {"role": "db"}}))
        .await
        .assert_error(r#"no Auto Scaling group with the tags {"role": "db"} in us-east-1"#);
}

#[tokio::test(start_paused = true)]
async fn a_group_that_is_being_deleted_is_ignored_if_another_matches() {
    let sim = sim_with(web([]).tag("role", "web"));
    sim.aws.add_group(Group::new("old").tag("role", "web").deleting());
    assert_eq!(sim.read(TYPE, json!({"tags": {"role": "web"}})).await.value()["id"], "web");
}

#[tokio::test(start_paused = true)]
async fn region_overrides_the_providers() {
    let sim = sim_with(web([instance("i-1")]));
    sim.aws.in_region("eu-west-1").add_group(web([instance("i-2")]));
    assert_eq!(ids(&sim, json!({"region": "eu-west-1"})).await, ["i-2"]);
    assert_eq!(read(&sim, json!({})).await.value()["region"], "us-east-1");
}

#[tokio::test(start_paused = true)]
async fn without_a_wait_ec2_gets_a_moment_to_learn_of_an_instance() {
    let sim = sim_with(web([instance("i-1"), instance("i-2").unknown_to_ec2_for(seconds(5))]));
    assert_eq!(ids(&sim, json!({})).await, ["i-1", "i-2"]);

    sim.aws.add_instance("web", instance("i-3").unknown_to_ec2_for(seconds(15)));
    let report = read(&sim, json!({})).await;
    assert_eq!(report.assert_warning("EC2 does not know i-3 yet").value()["ids"], json!(["i-1", "i-2"]));
}

#[tokio::test(start_paused = true)]
async fn a_plain_read_needs_two_permissions_and_names_the_one_it_lacks() {
    let sim = sim_with(web([instance("i-1")]).load_balancer("front"));
    sim.aws.allow_only(["autoscaling:DescribeAutoScalingGroups", "ec2:DescribeInstances"]);
    assert_eq!(ids(&sim, json!({})).await, ["i-1"]);
    sim.aws.deny("ec2:DescribeInstances");
    read(&sim, json!({})).await.assert_error("Allow ec2:DescribeInstances");
}

#[tokio::test(start_paused = true)]
async fn instances_that_a_service_manages_are_listed() {
    let sim = sim_with(web([instance("i-1").managed_by_a_service()]));
    assert_eq!(ids(&sim, json!({})).await, ["i-1"]);
}
