//! Adding, changing and removing a secret's replicas.
//!
//! `apply` removes the replicas whose blocks are gone, changes keys, adds the new replicas, and retries the failed
//! ones. A failed replica still has its versions, so it is never removed in order to repair it.

use std::time::Duration;

use aws_sdk_secretsmanager::types::{ReplicaRegionType, ReplicationStatusType, StatusType};

use super::promotion::{self, PromotionStatus};
use crate::aws::{AwsError, Cause, LAG, if_true, non_empty};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::{Effort, presence};
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::secret::{EncryptionKey, Replica, SecretResource, replicas};
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::{Probe, Wait};

/// How long reads may still show the failure of a replica that is being tried again.
const OLD_FAILURE_LINGERS: Duration = Duration::from_secs(10);

/// Makes the replicas match the plan, and waits for them. A replica that has failed is an error.
pub async fn apply(
    secret: &Handle<'_>,
    current: &mut SecretResource,
    planned: &SecretResource,
) -> Result<()> {
    let (cx, is_protected) = (secret.cx, planned.protection.deletion_protection);
    let is_dropped = |it: &Replica| planned.replica_in(&it.region).is_none();
    current
        .replica
        .retain(|it| !(is_dropped(it) && (it.is_promoted() || replicas::is_unowned(cx, &it.region))));
    replicas::record_arns(current);
    replicas::forget_unowned(cx);
    for region in
        Vec::from_iter(current.replica.iter().filter(|it| is_dropped(it)).map(|it| it.region.clone()))
    {
        let permit = current.permit_to_remove(cx, &region, is_protected)?;
        current.replica_at_risk(&region).require_idle(cx, &*current).await?;
        remove_from(secret, &permit, &region, current).await?;
    }

    take_over_existing(secret, current, planned).await?;
    let force = record_promoted(secret, current, planned).await?;
    let (mut new, mut failed) = (Vec::new(), Vec::new());
    for wanted in &planned.replica {
        let Some(existing) = current.replica_in(&wanted.region).cloned() else {
            new.push(wanted.clone());
            continue;
        };
        if existing.is_promoted() {
            replicas::put(current, wanted.as_promoted());
            continue;
        }
        let mut next = existing.clone();
        if !existing.has_key_of(wanted, &current.arn) {
            next.kms_key_id = wanted.kms_key_id.clone();
            let refusal = change_key(secret, &existing, &next.kms_key_id).await?;
            match refusal.filter(|_| !existing.has_failed()) {
                Some(refusal) => {
                    let must_be_idle =
                        current.replica_at_risk(&wanted.region).required_idle_days(cx).is_some();
                    let permit = current
                        .permit_to_remove(cx, &wanted.region, is_protected)
                        .ok()
                        .filter(|_| !must_be_idle);
                    remove_from(
                        secret,
                        &permit.ok_or_else(|| key_change_forbidden(&refusal, wanted))?,
                        &wanted.region,
                        current,
                    )
                    .await?;
                    new.push(wanted.clone());
                }
                None if existing.has_failed() => {}
                None => replicas::put(current, next.clone()),
            }
        }
        failed.extend(existing.has_failed().then_some(next));
    }
    for wanted in [new, failed] {
        let mut permits = Vec::new();
        for Replica { region, .. } in wanted.iter().filter(|_| force) {
            permits.extend(replicas::permit_overwrite(cx, current, region, Effort::UntilSure).await?);
        }
        add(secret, &wanted, permits.first(), current).await?;
    }
    replicas::failures(current).map_or(Ok(()), Err)
}

/// Records each replica that someone else made and that a new block now lists.
async fn take_over_existing(
    secret: &Handle<'_>,
    current: &mut SecretResource,
    planned: &SecretResource,
) -> Result<()> {
    let new = Vec::from_iter(planned.replica.iter().filter(|it| current.replica_in(&it.region).is_none()));
    if new.is_empty() {
        return Ok(());
    }
    let listed =
        |live: &[ReplicationStatusType], region: &str| live.iter().any(|it| it.region() == Some(region));
    let read = || async {
        Ok(secret.retry_not_found(|| secret.describe()).await?.replication_status.unwrap_or_default())
    };
    let first: Result<Vec<_>> = read().await;
    if first.is_ok_and(|live| new.iter().any(|it| listed(&live, &it.region))) {
        // One stale read would show a replica that was just removed.
        let probe = || async { read().await.map(Probe::Ready) };
        let live = secret.short_wait().until_steady(probe, |a, b| a.len() == b.len()).await?;
        current.replica.extend(new.into_iter().filter(|it| listed(&live, &it.region)).cloned());
        replicas::record(current, &live);
    }
    Ok(())
}

/// Checks each replica that the plan would write to, and records those that have been promoted. Returns whether
/// `force_overwrite_replica_secret` may be used for the others.
async fn record_promoted(
    secret: &Handle<'_>,
    current: &mut SecretResource,
    planned: &SecretResource,
) -> Result<bool> {
    let needs_no_write = |wanted: &Replica| {
        let existing = current.replica_in(&wanted.region);
        existing
            .is_some_and(|it| it.is_promoted() || (!it.has_failed() && it.has_key_of(wanted, &current.arn)))
    };
    let touched = Vec::from_iter(planned.replica.iter().filter(|wanted| !needs_no_write(wanted)));
    let regions = Vec::from_iter(touched.iter().map(|it| it.region.as_str()));
    let mut force = planned.force_overwrite_replica_secret;
    for (wanted, status) in touched.into_iter().zip(promotion::steady_statuses(secret, &regions).await?) {
        if status == PromotionStatus::Promoted {
            replicas::put(current, wanted.as_promoted());
            secret.cx.warn(promotion::promoted_warning(current, &wanted.region));
        } else if status == PromotionStatus::AccessDenied && planned.force_overwrite_replica_secret {
            force = false;
            secret.cx.warn(promotion::not_forced_warning(&wanted.region));
        }
    }
    Ok(force)
}

/// Changes the key in the replica's own region. Returns the refusal, if it cannot be done there.
async fn change_key(secret: &Handle<'_>, replica: &Replica, key: &EncryptionKey) -> Result<Option<AwsError>> {
    let remote =
        Handle::open(secret.cx, &replicas::arn_in(&replica.region, &secret.id), &replica.region).await?;
    let request = remote.client.update_secret().secret_id(&remote.id).kms_key_id(&**key);
    let (action, send) = ("secretsmanager:UpdateSecret", || request.clone().send());
    // One that has failed may never have been made, so there is no point in waiting for it.
    let sent = if replica.has_failed() {
        remote.cx.write(action, send).await
    } else {
        remote.write(action, send).await
    };
    let is_impossible = |error: &AwsError| {
        let is_about_replicas = ["InvalidRequestException", "InvalidParameterException"]
            .iter()
            .any(|code| error.says(code, "replica"));
        is_about_replicas || error.is_not_found() || (error.is_denied() && !error.is_denied_by_key())
    };
    match sent {
        Err(error) if is_impossible(&error) => return Ok(Some(error)),
        sent => drop(sent?),
    }
    let shows = |it: &ReplicationStatusType| {
        it.region() == Some(&replica.region)
            && EncryptionKey::from(it.kms_key_id().unwrap_or_default()).satisfies(key, &secret.id)
    };
    let read = || async {
        Ok(secret.describe_if_exists().await?.filter(|live| live.replication_status().iter().any(shows)))
    };
    presence::await_visible(secret.cx, read).await;
    Ok(None)
}

fn key_change_forbidden(refusal: &AwsError, replica: &Replica) -> Diagnostic {
    refusal.with_advice(format!(
        "The key of the replica in {} could not be changed in place. The replica would have to be deleted and recreated, which \
         its protection forbids (`deletion_protection`, or the provider's `safeguards`). Allow secretsmanager:UpdateSecret in that region, or switch protection off first.",
        replica.region
    ))
}

/// Makes new replicas, or tries failed ones again, and records the outcome.
#[expect(clippy::disallowed_methods, reason = "overwrites only with a permit")]
async fn add(
    secret: &Handle<'_>,
    wanted: &[Replica],
    to_overwrite: Option<&Permit<Deletion>>,
    current: &mut SecretResource,
) -> Result<()> {
    if wanted.is_empty() {
        return Ok(());
    }
    let to_sdk = |it: &Replica| {
        ReplicaRegionType::builder().region(&it.region).set_kms_key_id(non_empty(&it.kms_key_id)).build()
    };
    let request = secret.client.replicate_secret_to_regions().secret_id(&secret.id);
    let request = request
        .set_add_replica_regions(Some(wanted.iter().map(to_sdk).collect()))
        .set_force_overwrite_replica_secret(if_true(to_overwrite.is_some()));
    let first_pending = |live: &[ReplicationStatusType], lags: fn(Option<&StatusType>) -> bool| {
        let status = |region: &str| live.iter().find(|it| it.region() == Some(region))?.status();
        let replica = wanted.iter().find(|it| lags(status(&it.region)))?;
        Some(format!("the replica in {} is not in sync", replica.region))
    };
    let sent = secret.write("secretsmanager:ReplicateSecretToRegions", || request.clone().send()).await;
    tolerate_if_done(secret, sent, |live| first_pending(live, |status| status.is_none())).await?;
    for replica in wanted.iter().filter(|it| !it.has_failed()) {
        replicas::put(current, Replica { status: StatusType::InProgress.to_string(), ..replica.clone() });
    }
    if wanted.iter().any(Replica::has_failed) {
        let brief = secret.cx.within(OLD_FAILURE_LINGERS);
        let has_failed = |status: Option<&StatusType>| status == Some(&StatusType::Failed);
        _ = await_replication(&secret.with_cx(&brief), |live| first_pending(live, has_failed)).await;
    }
    // The call succeeds even if a replica fails.
    let is_unfinished =
        |status: Option<&StatusType>| !matches!(status, Some(StatusType::InSync | StatusType::Failed));
    replicas::record(current, &await_replication(secret, |live| first_pending(live, is_unfinished)).await?);
    Ok(())
}

async fn remove_from(
    secret: &Handle<'_>,
    permit: &Permit<Deletion>,
    region: &str,
    current: &mut SecretResource,
) -> Result<()> {
    remove(secret, permit, vec![region.to_owned()]).await?;
    current.replica.retain(|it| it.region != region);
    replicas::record_arns(current);
    Ok(())
}

/// Removes the replicas in the `listed` regions, except those that have been promoted.
#[expect(clippy::disallowed_methods, reason = "takes a permit")]
pub async fn remove(secret: &Handle<'_>, _: &Permit<Deletion>, listed: Vec<String>) -> Result<()> {
    let statuses =
        promotion::steady_statuses(secret, &Vec::from_iter(listed.iter().map(String::as_str))).await?;
    let mut regions = Vec::new();
    for (region, status) in listed.into_iter().zip(statuses) {
        if status != PromotionStatus::Promoted {
            regions.push(region);
            continue;
        }
        let lingers = |live: &[ReplicationStatusType]| {
            live.iter().any(|it| it.region() == Some(&region)).then(|| format!("{region} is still listed"))
        };
        let brief = secret.cx.within(LAG);
        await_replication(&secret.with_cx(&brief), lingers)
            .await
            .map_err(|_| promotion::still_listed_error(secret, &region))?;
    }
    if regions.is_empty() {
        return Ok(());
    }
    let request = secret.client.remove_regions_from_replication().secret_id(&secret.id);
    let request = request.set_remove_replica_regions(Some(regions.clone()));
    let sent = secret.write("secretsmanager:RemoveRegionsFromReplication", || request.clone().send()).await;
    let remaining = |live: &[ReplicationStatusType]| {
        let remaining = regions.iter().find(|region| live.iter().any(|it| it.region() == Some(region)));
        remaining.map(|region| format!("the replica in {region} is still there"))
    };
    tolerate_if_done(secret, sent, remaining).await?;
    await_replication(secret, remaining).await.map(drop)
}

/// Ignores a refusal if reads show the wanted result. AWS refuses a change that is already made, which happens after a
/// resend or a stale read.
async fn tolerate_if_done<T>(
    secret: &Handle<'_>,
    sent: Result<T, AwsError>,
    pending: impl Fn(&[ReplicationStatusType]) -> Option<String>,
) -> Result<()> {
    match sent {
        Err(error) if error.cause == Cause::Refused => {
            let brief = secret.cx.within(LAG);
            await_replication(&secret.with_cx(&brief), pending).await.map(drop).map_err(|_| error.into())
        }
        other => Ok(other.map(drop)?),
    }
}

async fn await_replication(
    secret: &Handle<'_>,
    pending: impl Fn(&[ReplicationStatusType]) -> Option<String>,
) -> Result<Vec<ReplicationStatusType>> {
    let probe = || async {
        let live = secret.retry_not_found(|| secret.describe()).await?.replication_status.unwrap_or_default();
        Ok(pending(&live).map_or(Probe::Ready(live), Probe::Pending))
    };
    Wait::new(&secret.cx.budget).until(probe).await
}
