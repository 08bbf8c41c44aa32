//! What is refused at plan.

use serde_json::{Value as Json, json};

use super::TYPE;
use crate::rig::{Report, Sim, unknown};

fn validate(config: Json) -> Report {
    Sim::new().set(&format!("data.{TYPE}.this"), config).validate()
}

#[test]
fn exactly_one_of_name_and_tags_chooses_the_group() {
    let neither = "Set `autoscaling_group_name`, or at least one tag";
    validate(json!({})).assert_error_at("autoscaling_group_name", neither);
    validate(json!({"autoscaling_group_name": ""})).assert_error_at("autoscaling_group_name", neither);
    validate(json!({"tags": {}})).assert_error_at("tags", neither);
    validate(json!({"tags": {"role": null}})).assert_error_at("tags", neither);
    validate(json!({"autoscaling_group_name": "web", "tags": {"role": "web"}}))
        .assert_error_at("tags", "not both");
    validate(json!({"autoscaling_group_name": "web", "tags": {}})).expect_success();
    validate(json!({"autoscaling_group_name": unknown("web")})).expect_success();
}

#[test]
fn bad_values_are_refused_on_their_attribute() {
    let arn = "arn:aws:autoscaling:us-east-1:111122223333:autoScalingGroup:1:autoScalingGroupName/web";
    for (name, value, advice) in [
        ("autoscaling_group_name", json!(arn), "Use the group's name"),
        ("lifecycle_states", json!(["inservice"]), "InService"),
        ("lifecycle_states", json!([]), "It is empty"),
        ("lifecycle_states", json!(["Warmed:Stopped"]), "Set `include_warm_pool = true`"),
        ("wait_for_count", json!(-1), "Use a number from 0"),
        ("wait_for_count", json!(1.5), "Use a whole number"),
        ("on_timeout", json!("ignore"), "error, warn"),
        ("host_address", json!("dns"), "private, public, ipv6"),
        ("region", json!("Ireland"), "not the name of a region"),
    ] {
        let mut config = json!({"autoscaling_group_name": "web"});
        config[name] = value;
        validate(config).assert_error_at(name, advice);
    }
    validate(json!({"autoscaling_group_name": "web", "timeouts": {"read": "soon"}}))
        .assert_error_at("timeouts.read", "not a length of time");
}

#[test]
fn a_wait_for_capacity_that_the_states_rule_out_is_refused() {
    for wait in ["wait_for_desired_capacity", "wait_for_load_balancer"] {
        validate(json!({"autoscaling_group_name": "web", "lifecycle_states": ["Standby"], wait: true}))
            .assert_error_at("lifecycle_states", "the wait could not end");
    }
}
