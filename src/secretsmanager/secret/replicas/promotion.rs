//! Detecting that a replica has been promoted to a secret of its own.
//!
//! A promoted secret may have the only copy of what was written after a failover, so no change to its former primary
//! may touch it. The primary just stops listing it, so this file describes the secret in the replica's own region.

use std::time::Duration;

use futures_util::future::join_all;

use super::{arn_in, record_arns};
use crate::aws::{Arn, Cx, OrMissing};
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::secret::{Replica, SecretResource};
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Probe;

/// The time limit for a read in a replica's region during a refresh or a plan, which must go on if that region is down.
const QUICK_READ: Duration = Duration::from_secs(5);

/// What DescribeSecret shows in a replica's own region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PromotionStatus {
    Promoted,
    StillReplica,
    /// There is none, or it is being deleted. An unrelated secret of the same name has another ARN, and is not found.
    Missing,
    AccessDenied,
}

async fn read_status(cx: &Cx, primary_arn: &str, region: &str) -> Result<PromotionStatus> {
    let replica = Handle::open(cx, &arn_in(region, primary_arn), region).await?;
    let primary_region = Arn::parse(primary_arn).map(|arn| arn.region);
    match replica.describe().await.or_missing() {
        Ok(Some(live)) if live.primary_region() != primary_region => Ok(PromotionStatus::Promoted),
        Ok(Some(live)) if live.deleted_date.is_none() => Ok(PromotionStatus::StillReplica),
        Ok(_) => Ok(PromotionStatus::Missing),
        Err(error) if error.is_denied() => Ok(PromotionStatus::AccessDenied),
        Err(error) => Err(error.sent_to(region).into()),
    }
}

/// The status in each of `regions`, once several reads agree. One stale read could get a promoted secret deleted.
pub async fn steady_statuses(secret: &Handle<'_>, regions: &[&str]) -> Result<Vec<PromotionStatus>> {
    let of = |region| {
        let probe =
            move || async move { Ok(Probe::Ready(read_status(secret.cx, &secret.id, region).await?)) };
        secret.cx.wait_out_lag().until_steady(probe, agree_on_promotion)
    };
    join_all(regions.iter().copied().map(of)).await.into_iter().collect()
}

/// Reads of a replica that was just added or removed alternate between the two states that mean "not promoted".
fn agree_on_promotion(a: &PromotionStatus, b: &PromotionStatus) -> bool {
    a == b || [a, b].iter().all(|it| matches!(it, PromotionStatus::StillReplica | PromotionStatus::Missing))
}

/// Checks each replica that was in the state and that the primary no longer lists. A promoted one stays in the state,
/// so its block plans nothing and its ARN stays known to whatever uses it.
pub async fn refresh(cx: &Cx, state: &mut SecretResource, known_before: Vec<Replica>) {
    for known in known_before {
        if state.replica_in(&known.region).is_some_and(|listed| !listed.is_promoted()) {
            continue;
        }
        state.replica.retain(|it| it.region != known.region);
        let found = read_status(&cx.within(QUICK_READ), &state.arn, &known.region).await;
        let kept = match found {
            Ok(PromotionStatus::Promoted) => known.as_promoted(),
            Ok(PromotionStatus::AccessDenied) | Err(_) if known.is_promoted() => known.as_promoted(),
            // The primary's list was stale. A replica that left the state would never be removed.
            Ok(PromotionStatus::StillReplica) if !known.is_promoted() => known,
            _ => continue,
        };
        state.replica.insert(kept);
    }
    record_arns(state);
}

/// Warns of each configured replica that is promoted.
pub async fn plan(cx: &Cx, prior: &SecretResource, configured: &SecretResource) {
    for Replica { region, .. } in configured.replica.iter().filter(|it| !it.region.is_empty()) {
        let is_promoted = match prior.replica_in(region) {
            Some(known) => known.is_promoted(),
            None => {
                read_status(&cx.within(QUICK_READ), &prior.arn, region).await == Ok(PromotionStatus::Promoted)
            }
        };
        if is_promoted {
            cx.warn(promoted_warning(prior, region));
        }
    }
}

pub fn promoted_warning(state: &SecretResource, region: &str) -> Diagnostic {
    Diagnostic::warning(
        format!("The replica of secret {:?} in {region} has been promoted", state.name),
        format!(
            "It is a secret of its own, and may hold newer values than the one in {}. It is never overwritten or \
             deleted from here, not even with `force_overwrite_replica_secret`.",
            state.location.region
        ),
    )
    .and(how_to_manage_promoted(&arn_in(region, &state.arn), region))
}

/// For a primary that has missed the promotion, perhaps because its region was down.
pub fn still_listed_error(secret: &Handle<'_>, region: &str) -> Diagnostic {
    let remove = secret.command("remove-regions-from-replication").option("remove-replica-regions", region);
    Diagnostic::failure(format!(
        "The replica in {region} has been promoted, and AWS still lists it as a replica. Removing it could delete the \
         promoted secret, so that is not done. Apply again later. If AWS goes on listing it, copy its value, and run:\n\
         {remove}"
    ))
}

pub fn not_forced_warning(region: &str) -> Diagnostic {
    Diagnostic::warning(
        "`force_overwrite_replica_secret` was not used",
        format!(
            "A secret of this name in {region} could be a promoted replica, and this caller may not check. Allow \
             secretsmanager:DescribeSecret in {region}."
        ),
    )
}

pub fn how_to_manage_promoted(arn: &str, region: &str) -> String {
    format!(
        "It no longer follows the primary. Remove its `replica` block, which leaves it as it is. To manage it, add a \
         hardened_secretsmanager_secret with `region = {region:?}`, and import it:\n  \
         import {{\n    to = hardened_secretsmanager_secret.promoted\n    id = {arn:?}\n  }}"
    )
}
