//! Reads the health of a group's members from its target groups and classic load balancers.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use aws_sdk_autoscaling::types::AutoScalingGroup;
use aws_sdk_elasticloadbalancingv2::types::{TargetHealth, TargetHealthStateEnum};

use crate::aws::Cx;
use crate::tfplugin::Result;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum LoadBalancer {
    TargetGroup { arn: String },
    Classic { name: String },
}

/// One load balancer's answer.
pub struct Health {
    source: String,
    /// What is wrong with each registered instance, if anything. `None` if the load balancer does not exist.
    registered: Option<Registered>,
}

type Registered = HashMap<String, Option<String>>;

impl Health {
    /// Why the instance gets no traffic from it, such as `initial in target group web`.
    pub fn problem(&self, id: &str) -> Option<String> {
        let source = &self.source;
        match self.registered.as_ref().map(|registered| registered.get(id)) {
            None => Some(format!("the attached {source} does not exist")),
            Some(None) => Some(format!("not registered with {source}")),
            Some(Some(problem)) => problem.as_ref().map(|problem| format!("{problem} in {source}")),
        }
    }
}

impl LoadBalancer {
    /// The group lists its attachments in two ways, which overlap.
    pub fn attached_to(group: &AutoScalingGroup) -> BTreeSet<Self> {
        let sources = group.traffic_sources().iter();
        let sources = sources.filter_map(|source| Some((source.r#type()?, source.identifier()?)));
        let target_groups = group.target_group_arns().iter().map(|arn| ("elbv2", arn.as_str()));
        let classic = group.load_balancer_names().iter().map(|name| ("elb", name.as_str()));
        let known = sources.chain(target_groups).chain(classic).filter_map(|(kind, id)| match kind {
            "elbv2" => Some(Self::TargetGroup { arn: id.to_owned() }),
            "elb" => Some(Self::Classic { name: id.to_owned() }),
            _ => None,
        });
        known.collect()
    }

    /// Requests all targets, because naming one that the load balancer does not know fails the whole call.
    pub async fn health(&self, cx: &Cx, region: &str) -> Result<Health> {
        let registered = match self {
            Self::TargetGroup { arn } => targets(cx, region, arn).await?,
            Self::Classic { name } => classic_instances(cx, region, name).await?,
        };
        Ok(Health { source: self.to_string(), registered })
    }
}

impl fmt::Display for LoadBalancer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TargetGroup { arn } => write!(f, "target group {}", arn.split('/').nth(1).unwrap_or(arn)),
            Self::Classic { name } => write!(f, "load balancer {name}"),
        }
    }
}

async fn targets(cx: &Cx, region: &str, arn: &str) -> Result<Option<Registered>> {
    let client: aws_sdk_elasticloadbalancingv2::Client = cx.client(region).await?;
    let send = || client.describe_target_health().target_group_arn(arn).send();
    let reply = match cx.read("elasticloadbalancing:DescribeTargetHealth", send).await {
        Err(error) if error.is("TargetGroupNotFound") => return Ok(None),
        reply => reply?,
    };
    let mut registered = Registered::new();
    for description in reply.target_health_descriptions() {
        let Some(id) = description.target().and_then(|target| target.id()) else { continue };
        // An instance is listed once for each port, and is healthy only if all are.
        let worst = registered.entry(id.to_owned()).or_default();
        *worst = worst.take().max(problem(description.target_health()));
    }
    Ok(Some(registered))
}

fn problem(health: Option<&TargetHealth>) -> Option<String> {
    match (health.and_then(TargetHealth::state), health.and_then(TargetHealth::reason)) {
        (Some(TargetHealthStateEnum::Healthy), _) => None,
        (Some(state), Some(reason)) => Some(format!("{state} ({reason})")),
        (state, _) => Some(state.map_or("unknown", TargetHealthStateEnum::as_str).to_owned()),
    }
}

async fn classic_instances(cx: &Cx, region: &str, name: &str) -> Result<Option<Registered>> {
    let client: aws_sdk_elasticloadbalancing::Client = cx.client(region).await?;
    let send = || client.describe_instance_health().load_balancer_name(name).send();
    let reply = match cx.read("elasticloadbalancing:DescribeInstanceHealth", send).await {
        Err(error) if error.is("LoadBalancerNotFound") => return Ok(None),
        reply => reply?,
    };
    let registered = reply.instance_states.into_iter().flatten().filter_map(|instance| {
        let state = instance.state.unwrap_or_else(|| "Unknown".to_owned());
        Some((instance.instance_id?, (state != "InService").then_some(state)))
    });
    Ok(Some(registered.collect()))
}
