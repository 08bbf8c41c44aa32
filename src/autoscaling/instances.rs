//! The data source: its schema, its validation, and the read without a `wait_for_*` argument.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use aws_sdk_autoscaling::types::LifecycleState;

use super::snapshot::{Listing, Snapshot};
use super::{group, waiting};
use crate::aws::tags::Tags;
use crate::aws::{Arn, Aws, Cx, region};
use crate::managed::presence;
use crate::tfplugin::{Diagnostic, Draft, Lookup, Result, Span, choice, model};
use crate::wait::Wait;

/// How long a read without a `wait_for_*` argument waits for EC2 to learn of a new instance.
const EC2_LAG: Duration = Duration::from_secs(10);

model! {
    /// The instances of an Auto Scaling group and their addresses, optionally once they are ready to be reached.
    pub struct Instances {
        /// The name of the group. Set either this or `tags`.
        autoscaling_group_name: String = optional_computed().length(1, 255).check(check_name).empty_is_omitted(),
        /// Tags that exactly one group has. A group that is being deleted is ignored if another one matches.
        tags: Option<Tags> = optional(),
        /// The lifecycle states to list.
        lifecycle_states: BTreeSet<String> =
            default([group::IN_SERVICE.to_owned()]).one_of(LifecycleState::values().iter().copied()),
        /// Leaves out instances that the group calls unhealthy, and those that it still calls `InService`
        /// although EC2 has stopped or terminated them.
        healthy_only: bool = default(true),
        /// Also lists the warm pool's stopped, running and hibernated instances, or those in the `Warmed:`
        /// states that `lifecycle_states` names.
        include_warm_pool: bool = default(false),
        region: String = region::argument(),
        /// Waits until at least this many instances have a `host`.
        wait_for_count: Option<i32> = optional().between(0, 1_000_000),
        /// Waits until the instances that have a `host` fill the group's desired capacity, each by its weight.
        wait_for_desired_capacity: bool = default(false),
        /// Counts an instance only once it is healthy in each of the group's target groups and classic load
        /// balancers. Without `wait_for_count`, it waits for the desired capacity.
        wait_for_load_balancer: bool = default(false),
        /// Waits until no instance refresh is running, and fails if one that it waited for fails or is rolled back.
        wait_for_instance_refresh: bool = default(false),
        /// What a wait does when time is up: fail, or warn and list the instances that have a `host`.
        on_timeout: OnTimeout = default(OnTimeout::Error),
        /// The address to use as `host`. Without it: the public IPv4 address, else the private one, else IPv6.
        host_address: Option<HostAddress> = optional(),
        /// Time limits.
        timeouts: Option<ReadTimeout> = block(),
        /// The name of the group.
        id: String = computed(),
        /// The instances, sorted by id. After a wait, only those that are ready.
        instances: Vec<Instance> = computed(),
        /// The same instances by id, for `for_each`.
        by_id: BTreeMap<String, Instance> = computed(),
        /// The `id` of each of `instances`, in the same order.
        ids: Vec<String> = computed(),
        /// The `host` of each of `instances`, in the same order. Null where it has none.
        hosts: Vec<Option<String>> = computed(),
        /// The `private_ip` of each of `instances`, in the same order. Null where it has none.
        private_ips: Vec<Option<String>> = computed(),
    }
}

model! {
    /// An instance. An attribute that it does not have is null.
    pub struct Instance {
        /// The instance id.
        id: String = computed(),
        /// The address for a `connection` block, as `host_address` chooses it.
        host: Option<String> = computed(),
        /// The primary private IPv4 address.
        private_ip: Option<String> = computed(),
        /// The public IPv4 address.
        public_ip: Option<String> = computed(),
        /// The private DNS name.
        private_dns: Option<String> = computed(),
        /// The public DNS name.
        public_dns: Option<String> = computed(),
        /// The IPv6 addresses of all its network interfaces, the primary one first.
        ipv6_addresses: Vec<String> = computed(),
        /// The availability zone.
        availability_zone: Option<String> = computed(),
        /// The subnet of its primary network interface.
        subnet_id: Option<String> = computed(),
        /// The instance type.
        instance_type: Option<String> = computed(),
        /// The image that it was launched from.
        image_id: Option<String> = computed(),
        /// The name of its key pair.
        key_name: Option<String> = computed(),
        /// When it was last started, in RFC 3339.
        launch_time: Option<String> = computed(),
        /// The version of the launch template that it was launched from.
        launch_template_version: Option<String> = computed(),
        /// Its state in the group, such as `InService`.
        lifecycle_state: String = computed(),
        /// `Healthy` or `Unhealthy`, as the group sees it.
        health_status: String = computed(),
        /// Its tags, without AWS's own and those that the provider's `ignore_tags` covers.
        tags: Tags = computed(),
    }
}

choice! {
    pub enum HostAddress {
        Private = "private",
        Public = "public",
        Ipv6 = "ipv6",
    }
}

model! {
    /// How long the read may take.
    pub struct ReadTimeout {
        /// How long to wait, such as `30s` or `1h`. Defaults to 5 minutes.
        read: Option<Span> = optional(),
    }
}

choice! {
    pub enum OnTimeout {
        Error = "error",
        Warn = "warn",
    }
}

fn check_name(name: &str) -> Result<(), String> {
    match Arn::parse(name) {
        Some(_) => {
            Err("This is an ARN. Use the group's name, which follows `autoScalingGroupName/`.".to_owned())
        }
        None => Ok(()),
    }
}

impl Instances {
    pub(super) fn waits(&self) -> bool {
        self.wait_for_instance_refresh || self.waits_for_count_or_capacity()
    }

    pub(super) fn waits_for_count_or_capacity(&self) -> bool {
        self.wait_for_count.is_some() || self.waits_for_capacity()
    }

    /// Waiting for the load balancer needs a number too, or a group that is still empty would pass.
    pub(super) fn waits_for_capacity(&self) -> bool {
        self.wait_for_desired_capacity || (self.wait_for_load_balancer && self.wait_for_count.is_none())
    }

    pub(super) fn selects_state(&self, state: &str) -> bool {
        let names_warm_states = || self.lifecycle_states.iter().any(|named| group::is_warm(named));
        self.lifecycle_states.contains(state)
            || (self.include_warm_pool && group::is_warmed_up(state) && !names_warm_states())
    }
}

impl Lookup for Instances {
    type Provider = Aws;

    const NOUN: &'static str = "Auto Scaling group";

    fn label(&self) -> &str {
        &self.autoscaling_group_name
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        [validate_group(config), validate_states(config)].into_iter().flatten().collect()
    }

    async fn read(mut self, cx: &Cx) -> Result<Self> {
        self.region = region::resolve(cx, &self.region, "").await?;
        let Listing { group, instances } =
            if self.waits() { waiting::list(cx, &self).await? } else { list_now(cx, &self).await? };
        Ok(Self {
            id: group.clone(),
            autoscaling_group_name: group,
            by_id: instances.iter().map(|each| (each.id.clone(), each.clone())).collect(),
            ids: instances.iter().map(|each| each.id.clone()).collect(),
            hosts: instances.iter().map(|each| each.host.clone()).collect(),
            private_ips: instances.iter().map(|each| each.private_ip.clone()).collect(),
            instances,
            ..self
        })
    }
}

async fn list_now(cx: &Cx, query: &Instances) -> Result<Listing> {
    let group =
        presence::expect(cx, &group::describe_query(query), &query.region, || group::find(cx, query)).await?;
    let mut snapshot = Snapshot::new(query, group);
    let mut wait = Wait::new(&cx.budget).at_most(EC2_LAG.min(cx.budget.remaining() / 2));
    loop {
        snapshot.read_ec2(cx).await?;
        let unknown = snapshot.unknown_to_ec2();
        if unknown.is_empty() {
            break;
        }
        match wait.pause(&format!("EC2 does not know {} yet", group::abbreviate(&unknown))).await {
            Ok(()) => {}
            Err(gave_up) if gave_up.stopped => return Err(gave_up.into()),
            Err(gave_up) => {
                let advice = "That is usual just after a launch. Run the command again, or set \
                              `wait_for_desired_capacity = true` to wait for every instance.";
                let summary = format!("Some instances of {:?} are left out", snapshot.group.name);
                cx.warn(Diagnostic::warning(summary, format!("{}. {advice}", gave_up.reason)));
                break;
            }
        }
    }
    Ok(snapshot.list_all())
}

/// An empty name or map counts as unset, since modules pass those, and AWS would answer with every group.
fn validate_group(config: &Draft<Instances>) -> Option<Diagnostic> {
    let has_name = !config.get(Instances::autoscaling_group_name)?.is_empty();
    let has_tags = config.get(Instances::tags)?.is_some_and(|tags| !tags.is_empty());
    match (has_name, has_tags) {
        (true, true) => Some(Diagnostic::invalid(
            Instances::tags,
            "Set either `autoscaling_group_name` or `tags`, not both.",
        )),
        (false, false) => {
            let advice = "Set `autoscaling_group_name`, or at least one tag in `tags`.";
            let error = Diagnostic::error("No Auto Scaling group is chosen", advice);
            let has_empty_tags = config.has(Instances::tags);
            Some(if has_empty_tags {
                error.at(Instances::tags)
            } else {
                error.at(Instances::autoscaling_group_name)
            })
        }
        _ => None,
    }
}

fn validate_states(config: &Draft<Instances>) -> Option<Diagnostic> {
    let field = Instances::lifecycle_states;
    let states = config.get(field).filter(|_| config.has(field))?;
    let any = |is: fn(&str) -> bool| states.iter().any(|state| is(state));
    let waits_for_capacity = config.get(Instances::wait_for_desired_capacity) == Some(true)
        || (config.get(Instances::wait_for_load_balancer) == Some(true)
            && config.lacks(Instances::wait_for_count));
    let problem = if states.is_empty() {
        "It is empty, so no instance could be listed. Name a state, or leave it out to get `InService`."
    } else if any(group::is_warm) && config.get(Instances::include_warm_pool) == Some(false) {
        "Only the warm pool has instances in a `Warmed:` state. Set `include_warm_pool = true`."
    } else if waits_for_capacity && !any(group::fills_capacity) {
        "Instances in these states do not count towards the desired capacity, so the wait could not end. \
         Add `InService`, or wait with `wait_for_count`."
    } else {
        return None;
    };
    Some(Diagnostic::invalid(field, problem))
}
