//! A replica that someone has promoted. It may hold the only copy of what was written after a failover, so nothing
//! that is done to its former primary may touch it.

use std::time::Duration;

use futures_util::future::join_all;

use super::model::{Replica, SecretResource};
use super::replicas::{self, arn_in};
use crate::aws::{Arn, Cx, OrMissing};
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::promoted::how_to_manage;
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Probe;

/// For a look that only decides on a warning.
const GLANCE: Duration = Duration::from_secs(5);

/// What a look in a replica's own region shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Promoted,
    StillReplica,
    /// There is none, or it is being deleted. An unrelated secret of the same name has another ARN, and is not found.
    Missing,
    /// This caller may not look there.
    Hidden,
}

async fn look(cx: &Cx, primary_arn: &str, region: &str) -> Result<Standing> {
    let copy = Handle::open(cx, &arn_in(region, primary_arn), region).await?;
    let home = Arn::parse(primary_arn).map(|arn| arn.region);
    match copy.describe().await.or_missing() {
        Ok(Some(live)) if live.primary_region() != home => Ok(Standing::Promoted),
        Ok(Some(live)) if live.deleted_date.is_none() => Ok(Standing::StillReplica),
        Ok(_) => Ok(Standing::Missing),
        Err(error) if error.is_denied() => Ok(Standing::Hidden),
        Err(error) => Err(error.sent_to(region).into()),
    }
}

/// What several reads agree on, for each of `regions`: one stale read must not cost the secret.
pub async fn standings(secret: &Handle<'_>, regions: &[&str]) -> Result<Vec<Standing>> {
    let of = |region| {
        let probe = move || async move { Ok(Probe::Ready(look(secret.cx, &secret.id, region).await?)) };
        secret.cx.wait_out_lag().until_steady(probe, agree_on_promotion)
    };
    join_all(regions.iter().copied().map(of)).await.into_iter().collect()
}

/// Reads of a replica that was just added or removed alternate between the two states that mean "not promoted".
fn agree_on_promotion(a: &Standing, b: &Standing) -> bool {
    a == b || [a, b].iter().all(|it| matches!(it, Standing::StillReplica | Standing::Missing))
}

/// Keeps in the state each of the replicas that it `knew` and AWS no longer lists, if that is because it was
/// promoted. Its block then plans nothing, and its ARN stays known to whatever uses it.
pub async fn refresh(cx: &Cx, state: &mut SecretResource, knew: Vec<Replica>) {
    for known in knew {
        if state.replica_in(&known.region).is_some_and(|listed| !listed.is_promoted()) {
            continue;
        }
        state.replica.retain(|it| it.region != known.region);
        let found = look(&cx.within(GLANCE), &state.arn, &known.region).await;
        let kept = match found {
            Ok(Standing::Promoted) => known.as_promoted(),
            Ok(Standing::Hidden) | Err(_) if known.is_promoted() => known.as_promoted(),
            // The primary's list was stale. A replica that left the state would never be removed.
            Ok(Standing::StillReplica) if !known.is_promoted() => known,
            _ => continue,
        };
        state.replica.insert(kept);
    }
    replicas::record_arns(state);
}

/// Warns of each configured replica that is promoted.
pub async fn plan(cx: &Cx, prior: &SecretResource, configured: &SecretResource) {
    for Replica { region, .. } in configured.replica.iter().filter(|it| !it.region.is_empty()) {
        let is_promoted = match prior.replica_in(region) {
            Some(known) => known.is_promoted(),
            None => look(&cx.within(GLANCE), &prior.arn, region).await == Ok(Standing::Promoted),
        };
        if is_promoted {
            cx.warn(warning(prior, region));
        }
    }
}

pub fn warning(state: &SecretResource, region: &str) -> Diagnostic {
    Diagnostic::warning(
        format!("The replica of secret {:?} in {region} has been promoted", state.name),
        format!(
            "It is a secret of its own, and may hold newer values than the one in {}. It is never overwritten or \
             deleted from here, not even with `force_overwrite_replica_secret`.",
            state.place.region
        ),
    )
    .and(how_to_manage(&arn_in(region, &state.arn), region))
}

/// For a primary that has missed the promotion, perhaps because its region was down.
pub fn still_listed(secret: &Handle<'_>, region: &str) -> Diagnostic {
    let remove = secret.command("remove-regions-from-replication").option("remove-replica-regions", region);
    Diagnostic::failure(format!(
        "The replica in {region} has been promoted, and AWS still lists it as a replica. Removing it could delete the \
         promoted secret, so that is not done. Apply again later. If AWS goes on listing it, copy its value, and run:\n\
         {remove}"
    ))
}

pub fn not_forced(region: &str) -> Diagnostic {
    Diagnostic::warning(
        "`force_overwrite_replica_secret` was not used",
        format!(
            "A secret of this name in {region} could be a promoted replica, and this caller may not look. Allow \
             secretsmanager:DescribeSecret in {region}."
        ),
    )
}
