//! What target groups and classic load balancers say about instances.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Fleet, Group, Instance};
use crate::model::{Reply, Request, World, fail};

/// The registered instances of every group that `is_attached`. `None` if there is no such group.
fn registered(fleet: &Fleet, is_attached: impl Fn(&Group) -> bool) -> Option<BTreeMap<&str, &Instance>> {
    let mut groups = fleet.groups.values().filter(|running| is_attached(&running.group)).peekable();
    groups.peek()?;
    let members =
        groups.flat_map(|running| fleet.members(running)).map(|(id, member)| (id.as_str(), &member.instance));
    let takes_traffic = |instance: &Instance| !instance.is_warm() && instance.lifecycle != "Standby";
    Some(
        members
            .filter(|(_, instance)| takes_traffic(instance) && !instance.target_health.is_empty())
            .collect(),
    )
}

pub(super) fn describe_target_health(world: &World, fleet: &Fleet, request: &Request) -> Reply {
    let arn = request.required("TargetGroupArn", 1..=2048)?;
    let Some(instances) =
        registered(fleet, |group| group.target_groups.iter().any(|attached| attached == arn))
    else {
        return fail("TargetGroupNotFound", format!("Target groups '{arn}' not found"));
    };
    let asked = request.numbered("Targets.member", ".Id");
    if let Some(id) = asked.iter().find(|id| !fleet.instances.contains_key(**id)) {
        return fail("InvalidTarget", format!("The following targets are not valid instances: '{id}'"));
    }
    let ids = if asked.is_empty() { instances.keys().copied().collect() } else { asked };
    let unregistered = BTreeMap::from([(80, "unused".to_owned())]);
    let descriptions = ids.into_iter().flat_map(|id| {
        let ports = instances.get(id).map_or(&unregistered, |instance| &instance.target_health);
        ports.iter().map(move |(port, state)| {
            json!({
                "Target": {"Id": id, "Port": port},
                "HealthCheckPort": port.to_string(),
                "TargetHealth": {"State": state, "Reason": reason(state)},
            })
        })
    });
    Ok(json!({"TargetHealthDescriptions": world.any_order(descriptions)}))
}

fn reason(state: &str) -> Option<&'static str> {
    match state {
        "healthy" => None,
        "initial" => Some("Elb.InitialHealthChecking"),
        "unused" => Some("Target.NotRegistered"),
        "draining" => Some("Target.DeregistrationInProgress"),
        "unavailable" => Some("Target.HealthCheckDisabled"),
        _ => Some("Target.FailedHealthChecks"),
    }
}

pub(super) fn describe_instance_health(world: &World, fleet: &Fleet, request: &Request) -> Reply {
    let name = request.required("LoadBalancerName", 1..=255)?;
    let Some(instances) =
        registered(fleet, |group| group.load_balancers.iter().any(|attached| attached == name))
    else {
        return fail("LoadBalancerNotFound", format!("There is no ACTIVE Load Balancer named '{name}'"));
    };
    let asked = request.numbered("Instances.member", ".InstanceId");
    if let Some(id) = asked.iter().find(|id| !instances.contains_key(**id)) {
        return fail("InvalidInstance", format!("Could not find EC2 instance {id}."));
    }
    let states =
        instances.iter().filter(|(id, _)| asked.is_empty() || asked.contains(id)).map(|(id, instance)| {
            let (state, code, description) =
                if instance.target_health.values().all(|state| state == "healthy") {
                    ("InService", "N/A", "N/A")
                } else {
                    (
                        "OutOfService",
                        "Instance",
                        "Instance has not passed the configured number of health checks.",
                    )
                };
            json!({"InstanceId": id, "State": state, "ReasonCode": code, "Description": description})
        });
    Ok(json!({"InstanceStates": world.any_order(states)}))
}
