//! Checking and reading the data source.

use std::time::Duration;

use super::instances::Instances;
use super::survey::{Listing, Survey};
use super::{group, state, waiting};
use crate::aws::{Aws, Cx, region};
use crate::managed::presence;
use crate::tfplugin::{Diagnostic, Draft, Lookup, Result};
use crate::wait::Wait;

/// How long a read without a wait gives EC2 to learn of a new instance.
const EC2_LAG: Duration = Duration::from_secs(10);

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
    let group = presence::expect(cx, &group::wanted(query), &query.region, || group::find(cx, query)).await?;
    let mut survey = Survey::new(query, group);
    let mut wait = Wait::new(&cx.budget).at_most(EC2_LAG.min(cx.budget.remaining() / 2));
    loop {
        survey.ask_ec2(cx).await?;
        let unknown = survey.unknown_to_ec2();
        if unknown.is_empty() {
            break;
        }
        match wait.pause(&format!("EC2 does not know {} yet", group::some_of(&unknown))).await {
            Ok(()) => {}
            Err(gave_up) if gave_up.stopped => return Err(gave_up.into()),
            Err(gave_up) => {
                let advice = "That is usual just after a launch. Run the command again, or set \
                                  `wait_for_desired_capacity = true` to wait for every instance.";
                let summary = format!("Some instances of {:?} are left out", survey.group.name);
                cx.warn(Diagnostic::warning(summary, format!("{}. {advice}", gave_up.reason)));
                break;
            }
        }
    }
    Ok(survey.list_all())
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
    } else if any(state::is_warm) && config.get(Instances::include_warm_pool) == Some(false) {
        "Only the warm pool has instances in a `Warmed:` state. Set `include_warm_pool = true`."
    } else if waits_for_capacity && !any(state::fills_capacity) {
        "Instances in these states do not count towards the desired capacity, so the wait could not end. \
         Add `InService`, or wait with `wait_for_count`."
    } else {
        return None;
    };
    Some(Diagnostic::invalid(field, problem))
}
