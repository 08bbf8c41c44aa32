//! What Auto Scaling says about groups.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Fleet, Launched, RunningGroup, filters, tags_pass};
use crate::model::{ApiError, Paging, Reply, Request, Result, Tags, World, fail, iso_date};

pub(super) fn paging(default_size: u64, largest: u64) -> Paging {
    Paging {
        token: "NextToken",
        size: "MaxRecords",
        sizes: 1..=largest,
        default_size,
        bad_token: "InvalidNextToken",
    }
}

pub(super) fn describe_groups(world: &World, fleet: &Fleet, request: &Request) -> Reply {
    let cursor = paging(50, 100).cursor(world, request)?;
    let names: BTreeSet<&str> = request.numbered("AutoScalingGroupNames.member", "").into_iter().collect();
    if names.len() as u64 > request.number("MaxRecords", 1..=100)?.unwrap_or(50) {
        return fail(
            "ValidationError",
            "The number of group names that may be passed in is limited to MaxRecords.",
        );
    }
    let filters = filters(request, "Filters.member", "Values.member");
    if let Some((name, _)) =
        filters.iter().find(|(name, values)| tags_pass(&Tags::new(), name, values).is_none())
    {
        return fail("ValidationError", format!("Filter type {name} is not correct."));
    }
    let (page, token) = cursor.page(fleet.groups.iter().filter(|(name, running)| {
        (names.is_empty() || names.contains(name.as_str()))
            && filters.iter().all(|(name, values)| tags_pass(&running.group.tags, name, values) == Some(true))
    }));
    let groups = page.into_iter().map(|running| group_entry(world, fleet, request, running));
    Ok(json!({"AutoScalingGroups": world.any_order(groups), "NextToken": token}))
}

fn group_entry(world: &World, fleet: &Fleet, request: &Request, running: &RunningGroup) -> Value {
    let group = &running.group;
    let (warm, members): (Vec<_>, Vec<_>) =
        fleet.members(running).partition(|(_, member)| member.instance.is_warm());
    let zones = members.iter().map(|(_, member)| member.instance.zone_in(request.region));
    let zones: BTreeSet<String> = zones.chain([format!("{}a", request.region)]).collect();
    let tags = group.tags.iter().map(|(key, value)| {
        json!({
            "ResourceId": group.name,
            "ResourceType": "auto-scaling-group",
            "Key": key,
            "Value": value,
            "PropagateAtLaunch": true,
        })
    });
    let sources = [("elbv2", &group.target_groups), ("elb", &group.load_balancers)]
        .into_iter()
        .flat_map(|(kind, ids)| ids.iter().map(move |id| json!({"Identifier": id, "Type": kind})));
    let resource =
        format!("autoScalingGroup:00000000-0000-4000-a000-000000000000:autoScalingGroupName/{}", group.name);
    let mut entry = json!({
        "AutoScalingGroupName": group.name,
        "AutoScalingGroupARN": request.arn("autoscaling", &resource),
        "MinSize": 0,
        "MaxSize": group.desired.max(Some(members.len())),
        "DesiredCapacity": group.desired,
        "DesiredCapacityType": group.capacity_type,
        "DefaultCooldown": 300,
        "HealthCheckType": "EC2",
        "CreatedTime": iso_date(running.created),
        "Status": group.status,
        "AvailabilityZones": zones,
        "LoadBalancerNames": group.load_balancers,
        "TargetGroupARNs": group.target_groups,
        "TrafficSources": sources.collect::<Vec<_>>(),
        "Tags": tags.collect::<Vec<_>>(),
        "WarmPoolConfiguration": (!warm.is_empty()).then(warm_pool_configuration),
        "WarmPoolSize": (!warm.is_empty()).then_some(warm.len()),
    });
    if request.text("IncludeInstances") != Some("false") {
        entry["Instances"] =
            world.any_order(members.into_iter().map(|member| instance_entry(request, member))).into();
    }
    entry
}

fn warm_pool_configuration() -> Value {
    json!({"MinSize": 0, "PoolState": "Stopped"})
}

fn instance_entry(request: &Request, (id, member): (&String, &Launched)) -> Value {
    let instance = &member.instance;
    json!({
        "InstanceId": id,
        "InstanceType": instance.instance_type,
        "AvailabilityZone": instance.zone_in(request.region),
        "LifecycleState": instance.lifecycle,
        "HealthStatus": instance.health,
        "WeightedCapacity": instance.weight,
        "ProtectedFromScaleIn": false,
        "LaunchTemplate": {
            "LaunchTemplateId": "lt-0123456789abcdef0",
            "LaunchTemplateName": member.group,
            "Version": instance.template_version,
        },
    })
}

pub(super) fn named_group<'a>(fleet: &'a Fleet, request: &Request) -> Result<&'a RunningGroup> {
    let name = request.required("AutoScalingGroupName", 1..=255)?;
    let missing = || ApiError::new("ValidationError", format!("AutoScalingGroup name not found - {name}"));
    fleet.groups.get(name).ok_or_else(missing)
}

pub(super) fn describe_warm_pool(world: &World, fleet: &Fleet, request: &Request) -> Reply {
    let cursor = paging(50, 50).cursor(world, request)?;
    let warm: Vec<_> =
        fleet.members(named_group(fleet, request)?).filter(|(_, member)| member.instance.is_warm()).collect();
    let (page, token) = cursor.page(warm.iter().map(|member| (member.0, *member)));
    Ok(json!({
        "WarmPoolConfiguration": (!warm.is_empty()).then(warm_pool_configuration),
        "Instances": world.any_order(page.into_iter().map(|member| instance_entry(request, member))),
        "NextToken": token,
    }))
}

pub(super) fn describe_activities(world: &World, fleet: &Fleet, request: &Request) -> Reply {
    let cursor = paging(100, 100).cursor(world, request)?;
    let running = named_group(fleet, request)?;
    let newest_first = running.activities.iter().enumerate().rev();
    let (page, token) =
        cursor.page(newest_first.map(|(n, activity)| ((usize::MAX - n).to_string(), activity)));
    let activities = page.into_iter().map(|activity| {
        json!({
            "ActivityId": activity.id,
            "AutoScalingGroupName": running.group.name,
            "Description": activity.description,
            "Cause": "An instance was started in response to a difference between desired and actual capacity.",
            "StartTime": iso_date(activity.at),
            "EndTime": iso_date(activity.at),
            "Progress": 100,
            "StatusCode": if activity.failure.is_some() { "Failed" } else { "Successful" },
            "StatusMessage": activity.failure,
        })
    });
    Ok(json!({"Activities": activities.collect::<Vec<_>>(), "NextToken": token}))
}
