//! Waits for a group to be ready.
//!
//! [`list`] polls until a snapshot is ready or the timeout passes. After a timeout, [`final_poll`] reads every
//! service once more to explain what is missing, and then fails or warns as `on_timeout` says.

use std::time::Duration;

use tokio::time::Instant;

use super::group::{self, Group};
use super::instance_refresh::Refreshes;
use super::instances::{Instances, OnTimeout};
use super::snapshot::{Listing, Snapshot};
use crate::aws::{Cx, LAG};
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::{Backoff, GaveUp, Probe, Wait};

/// Instances take tens of seconds to start, and these calls share a rate limit with the whole account.
const POLLING: Backoff = Backoff { next: Duration::from_secs(1), max: Duration::from_secs(10) };
/// A poll that fails this close to the deadline had no time left to retry, so it counts as the timeout.
const TOO_LATE_TO_RETRY: Duration = Duration::from_secs(1);
/// Extra time after the deadline, for the calls that build a timeout's message and result.
const FINAL_POLL_TIMEOUT: Duration = Duration::from_secs(20);

pub async fn list(cx: &Cx, query: &Instances) -> Result<Listing> {
    let (started, refreshes) = (Instant::now(), Refreshes::default());
    match Wait::new(&cx.budget).backing_off(POLLING).until(|| poll(cx, query, &refreshes, started)).await {
        Ok(Some(listing)) => return Ok(listing),
        Err(error) if cx.budget.is_stopped() || cx.budget.remaining() > TOO_LATE_TO_RETRY => {
            return Err(error);
        }
        Ok(None) | Err(_) => {}
    }
    let waited = started.elapsed();
    let mut overtime = cx.shielded(FINAL_POLL_TIMEOUT);
    overtime.budget.stop = cx.budget.stop.clone();
    let listing = final_poll(&overtime, query, &refreshes, waited).await;
    if cx.budget.is_stopped() {
        return Err(GaveUp { stopped: true, waited, reason: "the group is not ready".to_owned() }.into());
    }
    listing
}

/// Starts a snapshot with Auto Scaling's reply. Returns `None` if there is no such group.
async fn read_group<'a>(
    cx: &Cx,
    query: &'a Instances,
    refreshes: &Refreshes,
) -> Result<Option<Snapshot<'a>>> {
    let (mut found, mut refresh) = (group::find(cx, query).await?, None);
    if let Some(group) = found.as_ref().filter(|_| query.wait_for_instance_refresh) {
        refresh = refreshes.running(cx, &query.region, &group.name).await?;
        if refresh.is_none() {
            // A refresh may have ended between the two calls and replaced the members, so read the group again.
            found = group::find(cx, query).await?;
        }
    }
    let Some(group) = found else { return Ok(None) };
    require_possible(cx, query, &group)?;
    let mut snapshot = Snapshot::new(query, group);
    snapshot.refresh = refresh;
    Ok(Some(snapshot))
}

/// Calls each service only if enough members are ready so far, since EC2 costs a call for every 200 instances.
/// Returns `Ready(None)` once the group has been missing for longer than eventual consistency explains.
async fn poll(
    cx: &Cx,
    query: &Instances,
    refreshes: &Refreshes,
    started: Instant,
) -> Result<Probe<Option<Listing>>> {
    let Some(mut snapshot) = read_group(cx, query, refreshes).await? else {
        let reason = format!("there is no {} in {} yet", group::describe_query(query), query.region);
        return Ok(if started.elapsed() < LAG { Probe::Pending(reason) } else { Probe::Ready(None) });
    };
    if snapshot.what_is_missing().is_none() {
        snapshot.read_load_balancers(cx).await?;
    }
    if snapshot.what_is_missing().is_none() {
        snapshot.read_ec2(cx).await?;
    }
    Ok(match snapshot.what_is_missing() {
        None => Probe::Ready(Some(snapshot.list_ready())),
        Some(_) => {
            Probe::Pending(format!("{:?} is not ready ({})", snapshot.group.name, progress(&snapshot)))
        }
    })
}

fn progress(snapshot: &Snapshot) -> String {
    let lines = Vec::from_iter(snapshot.refresh.clone().into_iter().chain(snapshot.members_by_status()));
    if lines.is_empty() { "it has no instances".to_owned() } else { lines.join("; ") }
}

/// Refuses a wait that could never succeed.
fn require_possible(cx: &Cx, query: &Instances, group: &Group) -> Result<()> {
    let name = &group.name;
    if query.wait_for_load_balancer && group.load_balancers.is_empty() {
        let error = Diagnostic::failure(format!(
            "The group {name:?} has no target group or classic load balancer to wait for. If an attachment \
             resource adds one, name it in this data source's `depends_on`. Otherwise remove \
             `wait_for_load_balancer`."
        ));
        fail_or_warn(
            cx,
            query,
            error.at(Instances::wait_for_load_balancer),
            "There is no load balancer to wait for",
        )?;
    }
    let mut serving = group.members.values().filter(|member| member.state == group::IN_SERVICE);
    match &group.capacity_unit {
        Some(unit) if query.waits_for_capacity() && serving.any(|member| member.weight.is_none()) => {
            Err(Diagnostic::failure(format!(
                "The desired capacity of {name:?} is in {unit}, and AWS does not say how much of it each instance \
                 fills. Wait with `wait_for_count` instead."
            )))
        }
        _ => Ok(()),
    }
}

/// Calls every service, so that the timeout's message or result is complete.
async fn final_poll(cx: &Cx, query: &Instances, refreshes: &Refreshes, waited: Duration) -> Result<Listing> {
    let gave_up = |reason: &str| {
        Diagnostic::failure(format!("Gave up after waiting {} s: {reason}.", waited.as_secs_f32().round()))
    };
    let Some(mut snapshot) = read_group(cx, query, refreshes).await? else {
        let error = gave_up(&format!("there is no {} in {}", group::describe_query(query), query.region))
            .and("Check the name or tags, the region and the account.");
        fail_or_warn(cx, query, error, "The Auto Scaling group does not exist")?;
        return Ok(Listing { group: query.autoscaling_group_name.clone(), instances: Vec::new() });
    };
    snapshot.read_load_balancers(cx).await?;
    snapshot.read_ec2(cx).await?;
    let Some(what_is_missing) = snapshot.what_is_missing() else { return Ok(snapshot.list_ready()) };

    let name = &snapshot.group.name;
    let advice = match query.on_timeout {
        OnTimeout::Error => {
            "If the group is just slow, allow more time with `timeouts { read }`. To go on with the instances \
             that there are, for example to repair or destroy the group, set `on_timeout = \"warn\"`."
        }
        OnTimeout::Warn => "Going on with the instances that have a host, since `on_timeout` is \"warn\".",
    };
    let error = gave_up(&what_is_missing)
        .and(describe_group(&snapshot))
        .and(group::last_failure(cx, &cx.client(&query.region).await?, name).await)
        .and(advice);
    fail_or_warn(cx, query, error, &format!("The Auto Scaling group {name:?} is not ready"))?;
    // A failing health check must not empty the list, or `for_each` would destroy the resources that depend on it.
    let mut listing = snapshot.list_all();
    listing.instances.retain(|instance| instance.host.is_some());
    Ok(listing)
}

fn describe_group(snapshot: &Snapshot) -> String {
    let Group { name, desired_capacity, is_being_deleted, .. } = &snapshot.group;
    let deleting = if *is_being_deleted { " is being deleted, and" } else { "" };
    let heading = format!("The group {name:?}{deleting} has a desired capacity of {desired_capacity}.");
    match snapshot.members_by_status().join("\n  ").as_str() {
        "" => format!("{heading} It has no instances."),
        lines => format!("{heading} Its instances:\n  {lines}"),
    }
}

fn fail_or_warn(cx: &Cx, query: &Instances, error: Diagnostic, warning_summary: &str) -> Result<()> {
    match query.on_timeout {
        OnTimeout::Error => return Err(error),
        OnTimeout::Warn => cx.warn(error.into_warning(warning_summary)),
    }
    Ok(())
}
