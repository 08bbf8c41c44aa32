//! Tracks a group's instance refreshes from one poll to the next.
//!
//! AWS lists six weeks of refreshes. One that had ended before the first poll is ignored, because an old failure
//! would otherwise block the plan that fixes it. Any other refresh must succeed, even if no poll saw it running.

use std::collections::HashSet;
use std::sync::OnceLock;

use aws_sdk_autoscaling::Client;
use aws_sdk_autoscaling::types::{InstanceRefresh, InstanceRefreshStatus as Status};

use crate::aws::{AwsError, Cx, pages};
use crate::tfplugin::{Diagnostic, Result};

const PAGE_SIZE: i32 = 100;

#[derive(Default)]
pub struct Refreshes {
    /// The ids of the refreshes that had ended before the first poll.
    ended_before: OnceLock<HashSet<String>>,
}

impl Refreshes {
    /// Describes the running refresh, if there is one. Fails if a refresh has ended badly since the first poll.
    pub async fn running(&self, cx: &Cx, region: &str, group: &str) -> Result<Option<String>> {
        let refreshes = match list(cx, &cx.client(region).await?, group).await {
            // The group was deleted after it was found. The next read of the group reports that.
            Err(error) if error.says("ValidationError", "not found") => return Ok(None),
            listed => listed?,
        };
        let ended = || refreshes.iter().enumerate().filter(|(_, refresh)| !is_running(refresh));
        let ended_before =
            self.ended_before.get_or_init(|| ended().map(|(_, it)| id(it).to_owned()).collect());
        let running = refreshes.iter().find(|refresh| is_running(refresh));
        for (position, refresh) in ended().filter(|(_, refresh)| !ended_before.contains(id(refresh))) {
            require_success(group, refresh, position > 0 || running.is_some())?;
        }
        Ok(running.map(progress))
    }
}

/// Newest first.
async fn list(cx: &Cx, client: &Client, group: &str) -> Result<Vec<InstanceRefresh>, AwsError> {
    let request = &client.describe_instance_refreshes().auto_scaling_group_name(group).max_records(PAGE_SIZE);
    pages(|token| async move {
        let send = || request.clone().set_next_token(token.clone()).send();
        let page = cx.read("autoscaling:DescribeInstanceRefreshes", send).await?;
        Ok((page.instance_refreshes.unwrap_or_default(), page.next_token))
    })
    .await
}

fn id(refresh: &InstanceRefresh) -> &str {
    refresh.instance_refresh_id().unwrap_or_default()
}

fn is_running(refresh: &InstanceRefresh) -> bool {
    use Status::*;
    match refresh.status() {
        Some(Pending | InProgress | Baking | Cancelling | RollbackInProgress) => true,
        Some(Successful | Failed | Cancelled | RollbackFailed | RollbackSuccessful) => false,
        _ => refresh.end_time().is_none(),
    }
}

fn progress(refresh: &InstanceRefresh) -> String {
    let status = refresh.status().map_or("running", Status::as_str);
    let percent = refresh.percentage_complete().unwrap_or(0);
    let reason = refresh.status_reason().map(|reason| format!(": {}", reason.trim_end_matches('.')));
    format!("the instance refresh {} is {status} at {percent}%{}", id(refresh), reason.unwrap_or_default())
}

/// Checks a refresh that ended during the wait.
fn require_success(group: &str, refresh: &InstanceRefresh, has_successor: bool) -> Result<()> {
    let error = |ending: &str| {
        let rollback = refresh.rollback_details().and_then(|details| details.rollback_reason());
        let mut reasons = Vec::from_iter(rollback.into_iter().chain(refresh.status_reason()));
        reasons.dedup();
        let reasons = if reasons.is_empty() { "AWS gives no reason.".to_owned() } else { reasons.join(" ") };
        Diagnostic::failure(format!("The instance refresh {} of {group:?} {ending}: {reasons}", id(refresh)))
    };
    let ending = match refresh.status() {
        Some(Status::Failed) => "failed",
        Some(Status::RollbackSuccessful) => "was rolled back",
        Some(Status::RollbackFailed) => "was being rolled back, and that failed too",
        // A further change to the group cancels one refresh in order to start the next.
        Some(Status::Cancelled) if !has_successor => {
            "was cancelled, which can leave both old and new instances"
        }
        _ => return Ok(()),
    };
    Err(error(ending).and(
        "Correct the cause, and start another refresh. This refresh will not fail later runs: they list \
         whichever instances the group has then.",
    ))
}
