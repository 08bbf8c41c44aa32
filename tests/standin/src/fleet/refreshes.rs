//! Instance refreshes. A test moves them from status to status, and replaces the instances itself.

use serde_json::json;

use super::Fleet;
use super::autoscaling::{named_group, paging};
use crate::Aws;
use crate::model::{Reply, Request, Time, World, iso_date};

const RUNNING: [&str; 5] = ["Pending", "InProgress", "Baking", "Cancelling", "RollbackInProgress"];

pub(super) struct Refresh {
    id: String,
    status: String,
    reason: Option<String>,
    rollback_reason: Option<String>,
    started: Time,
    ended: Option<Time>,
}

pub(super) fn describe(world: &World, fleet: &Fleet, request: &Request) -> Reply {
    let cursor = paging(50, 100).cursor(world, request)?;
    let running = named_group(fleet, request)?;
    let newest_first = running.refreshes.iter().enumerate().rev();
    let (page, token) = cursor.page(newest_first.map(|(n, refresh)| ((usize::MAX - n).to_string(), refresh)));
    let refreshes = page.into_iter().map(|refresh| {
        json!({
            "InstanceRefreshId": refresh.id,
            "AutoScalingGroupName": running.group.name,
            "Status": refresh.status,
            "StatusReason": refresh.reason,
            "StartTime": iso_date(refresh.started),
            "EndTime": refresh.ended.map(iso_date),
            "PercentageComplete": if matches!(&*refresh.status, "Baking" | "Successful") { 100 } else { 0 },
            "RollbackDetails": refresh.rollback_reason.as_ref().map(|reason| json!({"RollbackReason": reason})),
        })
    });
    Ok(json!({"InstanceRefreshes": refreshes.collect::<Vec<_>>(), "NextToken": token}))
}

impl Aws {
    /// Starts a refresh, which is `Pending`, and gives its id.
    pub fn start_instance_refresh(&self, group: &str) -> String {
        self.change_fleet(|fleet, random, request| {
            let refreshes = &mut fleet.group(group).refreshes;
            assert!(refreshes.iter().all(|refresh| refresh.ended.is_some()), "a refresh is running already");
            let (id, status, started) = (random.uuid(), RUNNING[0].to_owned(), request.now);
            refreshes.push(Refresh {
                id: id.clone(),
                status,
                reason: None,
                rollback_reason: None,
                started,
                ended: None,
            });
            id
        })
    }

    /// Gives the latest refresh a status and its reason. That of `RollbackInProgress` is the rollback's reason.
    pub fn set_instance_refresh(&self, group: &str, status: &str, reason: Option<&str>) {
        self.change_fleet(|fleet, _, request| {
            let refresh = fleet.group(group).refreshes.last_mut().expect("a refresh was started");
            refresh.status = status.to_owned();
            refresh.reason = reason.map(str::to_owned);
            refresh.ended = (!RUNNING.contains(&status)).then_some(request.now);
            if status == "RollbackInProgress" {
                refresh.rollback_reason = refresh.reason.take();
            }
        });
    }
}
