//! The attributes of each instance, their order, and the number of calls that a read takes.

use aws_standin::Group;
use serde_json::json;

use super::{change_at, ids, instance, read, sim_with, web};

#[tokio::test(start_paused = true)]
async fn an_instance_has_the_attributes_from_both_the_group_and_ec2() {
    let full = instance("i-1").private_ip("10.0.0.5").public_ip("203.0.113.7").ipv6("2001:db8::1");
    let full =
        full.zone("us-east-1c").instance_type("m7g.large").key_name("deploy").launch_template_version("4");
    let mut sim = sim_with(web([full.tag("Name", "web-1").tag("scanner", "seen")]));
    sim.provider(json!({"ignore_tags": {"keys": ["scanner"]}}));

    let mut found = read(&sim, json!({})).await.value();
    assert_eq!(found["by_id"], json!({"i-1": found["instances"][0]}));
    let mut listed = found["instances"][0].take();
    let launch_time = listed.as_object_mut().unwrap().remove("launch_time").unwrap();
    launch_time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let expected = json!({
        "id": "i-1",
        "host": "203.0.113.7",
        "private_ip": "10.0.0.5",
        "public_ip": "203.0.113.7",
        "private_dns": "ip-10-0-0-5.us-east-1.compute.internal",
        "public_dns": "ec2-203-0-113-7.us-east-1.compute.amazonaws.com",
        "ipv6_addresses": ["2001:db8::1"],
        "availability_zone": "us-east-1c",
        "subnet_id": "subnet-0123456789abcdef0",
        "instance_type": "m7g.large",
        "image_id": "ami-0123456789abcdef0",
        "key_name": "deploy",
        "launch_template_version": "4",
        "lifecycle_state": "InService",
        "health_status": "Healthy",
        "tags": {"Name": "web-1"},
    });
    assert_eq!(listed, expected);
}

#[tokio::test(start_paused = true)]
async fn the_template_version_is_the_number_that_latest_stood_for() {
    let latest = instance("i-1").launch_template_version("$Latest").tag("aws:ec2launchtemplate:version", "7");
    let found = read(&sim_with(web([latest])), json!({})).await.value();
    assert_eq!(found["instances"][0]["launch_template_version"], "7");
}

fn mixed() -> Group {
    web([
        instance("i-3").no_private_ip().ipv6("2001:db8::1").primary_ipv6("2001:db8::3").ipv6("2001:db8::2"),
        instance("i-1").private_ip("10.0.0.1").public_ip("203.0.113.1"),
        instance("i-2").private_ip("10.0.0.2").ipv6("2001:db8::b").ipv6("2001:db8::a"),
    ])
}

#[tokio::test(start_paused = true)]
async fn lists_are_sorted_by_id_and_aligned_with_null_for_a_missing_address() {
    let found = read(&sim_with(mixed()), json!({})).await.value();
    assert_eq!(found["ids"], json!(["i-1", "i-2", "i-3"]));
    assert_eq!(found["hosts"], json!(["203.0.113.1", "10.0.0.2", "2001:db8::3"]));
    assert_eq!(found["private_ips"], json!(["10.0.0.1", "10.0.0.2", null]));
    let private = &found["instances"][1];
    assert_eq!(
        json!([private["public_ip"], private["public_dns"], private["key_name"]]),
        json!([null, null, null])
    );
}

#[tokio::test(start_paused = true)]
async fn host_address_chooses_the_host_and_never_falls_back() {
    let sim = sim_with(mixed());
    for (kind, hosts) in [
        ("private", json!(["10.0.0.1", "10.0.0.2", null])),
        ("public", json!(["203.0.113.1", null, null])),
        ("ipv6", json!([null, "2001:db8::a", "2001:db8::3"])),
    ] {
        assert_eq!(read(&sim, json!({"host_address": kind})).await.value()["hosts"], hosts);
    }
}

#[tokio::test(start_paused = true)]
async fn the_order_and_paging_of_answers_change_nothing() {
    let sim = sim_with(mixed().instances(9));
    let unshuffled = read(&sim, json!({})).await.value();
    assert_eq!(unshuffled["ids"].as_array().unwrap().len(), 12);
    sim.aws.shuffle_answers();
    sim.aws.page_size(5);
    sim.aws.short_pages();
    for _ in 0..5 {
        assert_eq!(read(&sim, json!({})).await.value(), unshuffled);
    }
}

#[tokio::test(start_paused = true)]
async fn five_thousand_instances_take_26_calls() {
    let sim = sim_with(web([]).instances(5000));
    let ids = ids(&sim, json!({})).await;
    assert!(ids.len() == 5000 && ids.is_sorted());
    assert_eq!((sim.aws.count("DescribeInstances"), sim.aws.count("*")), (25, 26));
}

#[tokio::test(start_paused = true)]
async fn a_wait_calls_ec2_only_once_the_group_and_its_load_balancer_are_ready() {
    let last = instance("i-last").lifecycle("Pending").target_health("initial");
    let sim = sim_with(web([last]).instances(399).load_balancer("front"));
    change_at(&sim, 30, "i-last", |it| it.lifecycle("InService"));
    change_at(&sim, 60, "i-last", |it| it.target_health("healthy"));
    assert_eq!(ids(&sim, json!({"wait_for_load_balancer": true})).await.len(), 400);
    assert_eq!(sim.aws.count("DescribeInstances"), 2);
}
