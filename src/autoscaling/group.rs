//! Reads a group from Auto Scaling.
//!
//! [`find`] selects exactly one group by name or tags, and lists its members. [`last_failure`] finds the last failed
//! scaling activity, for the message after a timeout.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_autoscaling::Client;
use aws_sdk_autoscaling::types::{self, Activity, AutoScalingGroup, Filter, ScalingActivityStatusCode};

use super::instances::Instances;
use super::load_balancers::LoadBalancer;
use crate::aws::{AwsError, Cx, pages, timestamp};
use crate::tfplugin::{Diagnostic, Result};

/// How far back to look for a failure. The history goes back six weeks.
const ACTIVITY_PAGES: usize = 3;
const MAX_NAMES_SHOWN: usize = 5;

pub struct Group {
    pub name: String,
    pub desired_capacity: u64,
    /// `vcpu` or `memory-mib`, if the capacity is measured in those.
    pub capacity_unit: Option<String>,
    pub is_being_deleted: bool,
    pub load_balancers: BTreeSet<LoadBalancer>,
    /// By instance id.
    pub members: BTreeMap<String, Member>,
}

pub struct Member {
    pub state: String,
    pub health: String,
    pub weight: Option<u64>,
    pub launch_template_version: Option<String>,
}

impl Member {
    pub fn is_selected(&self, query: &Instances) -> bool {
        query.selects_state(&self.state)
            && (self.health.eq_ignore_ascii_case("Healthy") || !query.healthy_only)
    }

    fn with_id(instance: types::Instance) -> Option<(String, Self)> {
        let member = Self {
            state: instance.lifecycle_state?.as_str().to_owned(),
            health: instance.health_status.unwrap_or_default(),
            weight: instance.weighted_capacity.and_then(|weight| weight.parse().ok()),
            launch_template_version: instance.launch_template.and_then(|template| template.version),
        };
        Some((instance.instance_id?, member))
    }
}

/// Describes the requested group, worded to follow "There is no".
pub fn describe_query(query: &Instances) -> String {
    match query.autoscaling_group_name.as_str() {
        "" => format!("Auto Scaling group with the tags {:?}", query.tags.clone().unwrap_or_default()),
        name => format!("Auto Scaling group {name:?}"),
    }
}

pub async fn find(cx: &Cx, query: &Instances) -> Result<Option<Group>> {
    let client: Client = cx.client(&query.region).await?;
    let Some(group) = only_one(matching(cx, &client, query).await?, query)? else { return Ok(None) };
    let load_balancers = LoadBalancer::attached_to(&group);
    let name = group.auto_scaling_group_name.unwrap_or_default();
    let lists_warm_pool = query.include_warm_pool && group.warm_pool_configuration.is_some();
    let warm = if lists_warm_pool { warm_pool(cx, &client, &name).await? } else { Vec::new() };
    // An instance that is moving between the warm pool and the group can be in both replies. The group's entry wins.
    let members = warm.into_iter().chain(group.instances.unwrap_or_default());
    Ok(Some(Group {
        name,
        desired_capacity: group.desired_capacity.and_then(|units| units.try_into().ok()).unwrap_or(0),
        capacity_unit: group.desired_capacity_type.filter(|unit| unit != "units"),
        is_being_deleted: group.status.is_some(),
        load_balancers,
        members: members.filter_map(Member::with_id).collect(),
    }))
}

async fn matching(cx: &Cx, client: &Client, query: &Instances) -> Result<Vec<AutoScalingGroup>, AwsError> {
    let request = client.describe_auto_scaling_groups();
    let request = &match query.autoscaling_group_name.as_str() {
        "" => query.tags.iter().flatten().fold(request, |request, (key, value)| {
            request.filters(Filter::builder().name(format!("tag:{key}")).values(value).build())
        }),
        name => request.auto_scaling_group_names(name),
    };
    pages(|token| async move {
        let send = || request.clone().set_next_token(token.clone()).send();
        let page = cx.read("autoscaling:DescribeAutoScalingGroups", send).await?;
        Ok((page.auto_scaling_groups.unwrap_or_default(), page.next_token))
    })
    .await
}

fn only_one(mut groups: Vec<AutoScalingGroup>, query: &Instances) -> Result<Option<AutoScalingGroup>> {
    // A replaced group keeps its tags for as long as its instances take to drain.
    if groups.iter().any(|group| group.status.is_none()) {
        groups.retain(|group| group.status.is_none());
    }
    if groups.len() <= 1 {
        return Ok(groups.pop());
    }
    let mut names: Vec<_> = groups.iter().filter_map(AutoScalingGroup::auto_scaling_group_name).collect();
    names.sort_unstable();
    let detail = format!(
        "{} Auto Scaling groups in {} have these tags: {}. Add a tag that tells them apart, or use \
         `autoscaling_group_name`.",
        names.len(),
        query.region,
        abbreviate(&names)
    );
    Err(Diagnostic::error("More than one Auto Scaling group matches", detail).at(Instances::tags))
}

async fn warm_pool(cx: &Cx, client: &Client, name: &str) -> Result<Vec<types::Instance>, AwsError> {
    pages(|token| async move {
        let send =
            || client.describe_warm_pool().auto_scaling_group_name(name).set_next_token(token.clone()).send();
        let page = cx.read("autoscaling:DescribeWarmPool", send).await?;
        Ok((page.instances.unwrap_or_default(), page.next_token))
    })
    .await
}

/// A sentence on the group's last failed scaling activity, or on why there is none to quote.
pub async fn last_failure(cx: &Cx, client: &Client, name: &str) -> String {
    match last_failed_activity(cx, client, name).await {
        Ok(Some(activity)) => format!(
            "The group's last failed scaling activity{}: {}",
            timestamp(activity.start_time()).map(|time| format!(", at {time}")).unwrap_or_default(),
            activity.status_message().or(activity.description()).unwrap_or("AWS gives no reason."),
        ),
        Ok(None) => "None of the group's recent scaling activities has failed.".to_owned(),
        Err(error) if error.is_denied() => {
            format!("Allow {} to see the group's last failed scaling activity here.", error.action)
        }
        Err(error) => format!("The group's scaling activities could not be read: {error}."),
    }
}

async fn last_failed_activity(cx: &Cx, client: &Client, name: &str) -> Result<Option<Activity>, AwsError> {
    // A launch that a lifecycle hook abandons ends as Cancelled.
    use ScalingActivityStatusCode::{Cancelled, Failed};
    let mut request = client.describe_scaling_activities().auto_scaling_group_name(name);
    for _ in 0..ACTIVITY_PAGES {
        let page = cx.read("autoscaling:DescribeScalingActivities", || request.clone().send()).await?;
        let mut newest_first = page.activities.into_iter().flatten();
        let failed = newest_first.find(|activity| matches!(activity.status_code, Some(Failed | Cancelled)));
        match page.next_token {
            Some(token) if failed.is_none() => request = request.next_token(token),
            _ => return Ok(failed),
        }
    }
    Ok(None)
}

/// The first few of `names`, and how many more there are.
pub fn abbreviate(names: &[&str]) -> String {
    match names.len().saturating_sub(MAX_NAMES_SHOWN) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..MAX_NAMES_SHOWN].join(", ")),
    }
}

// Lifecycle states are kept as strings, so that a state that AWS adds later still works.
pub const IN_SERVICE: &str = "InService";

pub fn is_warm(state: &str) -> bool {
    state.starts_with("Warmed:")
}

/// Whether an instance is in the warm pool, and is neither entering nor leaving it.
pub fn is_warmed_up(state: &str) -> bool {
    matches!(state, "Warmed:Stopped" | "Warmed:Running" | "Warmed:Hibernated")
}

/// Whether it counts towards the desired capacity, which warm, standby and departing instances do not.
pub fn fills_capacity(state: &str) -> bool {
    matches!(
        state.split(':').next(),
        Some(IN_SERVICE | "Pending" | "ReplacingRootVolume" | "RootVolumeReplaced")
    )
}
