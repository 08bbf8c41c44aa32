//! Auto Scaling groups, their instances, and the load balancers in front of them. Clients only read these.

mod autoscaling;
mod builders;
mod ec2;
mod load_balancers;
mod outsider;
mod refreshes;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub use builders::{Group, Instance};

use crate::model::{ApiError, Reply, Request, Time, World};

/// A fleet for each account and region.
#[derive(Default)]
pub(crate) struct Fleets(HashMap<String, Fleet>);

#[derive(Default)]
struct Fleet {
    groups: BTreeMap<String, RunningGroup>,
    instances: BTreeMap<String, Launched>,
    launches: u32,
}

struct RunningGroup {
    group: Group,
    created: Time,
    members: BTreeSet<String>,
    /// Oldest first.
    activities: Vec<Activity>,
    /// Oldest first.
    refreshes: Vec<refreshes::Refresh>,
}

struct Launched {
    instance: Instance,
    group: String,
    at: Time,
    /// Counts launches from 1, and gives the instance its default addresses.
    serial: u32,
}

struct Activity {
    id: String,
    at: Time,
    description: String,
    failure: Option<String>,
}

impl Fleets {
    fn of(&mut self, request: &Request) -> &mut Fleet {
        self.0.entry(request.arn("ec2", "")).or_default()
    }
}

impl Fleet {
    fn members<'a>(&'a self, group: &'a RunningGroup) -> impl Iterator<Item = (&'a String, &'a Launched)> {
        group.members.iter().filter_map(|id| self.instances.get_key_value(id))
    }
}

pub(crate) fn perform(world: &World, request: &Request) -> Reply {
    let empty = Fleet::default();
    let fleet = world.fleets.0.get(&request.arn("ec2", "")).unwrap_or(&empty);
    match request.operation {
        "DescribeAutoScalingGroups" => autoscaling::describe_groups(world, fleet, request),
        "DescribeWarmPool" => autoscaling::describe_warm_pool(world, fleet, request),
        "DescribeScalingActivities" => autoscaling::describe_activities(world, fleet, request),
        "DescribeInstanceRefreshes" => refreshes::describe(world, fleet, request),
        "DescribeInstances" => ec2::describe_instances(world, fleet, request),
        "DescribeTargetHealth" => load_balancers::describe_target_health(world, fleet, request),
        "DescribeInstanceHealth" => load_balancers::describe_instance_health(world, fleet, request),
        _ => Err(ApiError::unknown_operation(request)),
    }
}

/// A query's filters, as names with their values.
fn filters<'a>(request: &Request<'a>, prefix: &str, values: &str) -> Vec<(&'a str, BTreeSet<&'a str>)> {
    let values_of = |n| request.numbered(&format!("{prefix}.{n}.{values}"), "").into_iter().collect();
    request.numbered(prefix, ".Name").into_iter().zip((1..).map(values_of)).collect()
}

/// Whether `tags` pass a filter on tags. `None` if the filter is of another kind.
fn tags_pass(tags: &crate::model::Tags, name: &str, values: &BTreeSet<&str>) -> Option<bool> {
    let listed = |text: &String| values.contains(text.as_str());
    match name {
        "tag-key" => Some(tags.keys().any(listed)),
        "tag-value" => Some(tags.values().any(listed)),
        _ => Some(tags.get(name.strip_prefix("tag:")?).is_some_and(listed)),
    }
}
