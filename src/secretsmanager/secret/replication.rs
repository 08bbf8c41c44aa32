//! Adding, changing and removing a secret's replicas. One that has failed keeps the versions that it has, so it is
//! never removed to mend it.

use std::time::Duration;

use aws_sdk_secretsmanager::types::{ReplicaRegionType, ReplicationStatusType, StatusType};

use super::encryption_key::EncryptionKey;
use super::model::{Replica, SecretResource};
use super::promotion::{self, Standing};
use super::replicas;
use crate::aws::{AwsError, Cause, LAG, if_true, non_empty};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::{Effort, presence};
use crate::secretsmanager::handle::Handle;
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::{Probe, Wait};

/// How long reads may still show the failure of a replica that is being tried again.
const OLD_FAILURE_LINGERS: Duration = Duration::from_secs(10);

/// Waits for the outcome. A replica that has failed is an error.
pub async fn converge(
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
    replicas::own_all(cx);
    for region in
        Vec::from_iter(current.replica.iter().filter(|it| is_dropped(it)).map(|it| it.region.clone()))
    {
        let permit = current.permit_to_remove(cx, &region, is_protected)?;
        current.replica_as_asset(&region).require_idle(cx, &*current).await?;
        remove_from(secret, &permit, &region, current).await?;
    }

    take_over_existing(secret, current, planned).await?;
    let force = set_promoted_aside(secret, current, planned).await?;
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
                    let is_watched =
                        current.replica_as_asset(&wanted.region).required_idle_days(cx).is_some();
                    let permit = current
                        .permit_to_remove(cx, &wanted.region, is_protected)
                        .ok()
                        .filter(|_| !is_watched);
                    remove_from(
                        secret,
                        &permit.ok_or_else(|| protected(&refusal, wanted))?,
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
    let look =
        || async { Ok(secret.patiently(|| secret.describe()).await?.replication_status.unwrap_or_default()) };
    let first: Result<Vec<_>> = look().await;
    if first.is_ok_and(|live| new.iter().any(|it| listed(&live, &it.region))) {
        // One stale read would show a replica that was just removed.
        let probe = || async { look().await.map(Probe::Ready) };
        let live = secret.wait().until_steady(probe, |a, b| a.len() == b.len()).await?;
        current.replica.extend(new.into_iter().filter(|it| listed(&live, &it.region)).cloned());
        replicas::record(current, &live);
    }
    Ok(())
}

/// Records as promoted each replica that the plan would write to and that is. Returns whether the others may
/// overwrite what is in their regions.
async fn set_promoted_aside(
    secret: &Handle<'_>,
    current: &mut SecretResource,
    planned: &SecretResource,
) -> Result<bool> {
    let is_settled = |wanted: &Replica| {
        let existing = current.replica_in(&wanted.region);
        existing
            .is_some_and(|it| it.is_promoted() || (!it.has_failed() && it.has_key_of(wanted, &current.arn)))
    };
    let touched = Vec::from_iter(planned.replica.iter().filter(|wanted| !is_settled(wanted)));
    let regions = Vec::from_iter(touched.iter().map(|it| it.region.as_str()));
    let mut force = planned.force_overwrite_replica_secret;
    for (wanted, standing) in touched.into_iter().zip(promotion::standings(secret, &regions).await?) {
        if standing == Standing::Promoted {
            replicas::put(current, wanted.as_promoted());
            secret.cx.warn(promotion::warning(current, &wanted.region));
        } else if standing == Standing::Hidden && planned.force_overwrite_replica_secret {
            force = false;
            secret.cx.warn(promotion::not_forced(&wanted.region));
        }
    }
    Ok(force)
}

/// Changes the key in the replica's own region. Returns the refusal, if it cannot be done there.
async fn change_key(secret: &Handle<'_>, replica: &Replica, key: &EncryptionKey) -> Result<Option<AwsError>> {
    let copy =
        Handle::open(secret.cx, &replicas::arn_in(&replica.region, &secret.id), &replica.region).await?;
    let request = copy.client.update_secret().secret_id(&copy.id).kms_key_id(&**key);
    let (action, send) = ("secretsmanager:UpdateSecret", || request.clone().send());
    // One that has failed may never have been made, so there is no point in waiting for it.
    let sent =
        if replica.has_failed() { copy.cx.write(action, send).await } else { copy.write(action, send).await };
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
            && EncryptionKey::from(it.kms_key_id().unwrap_or_default()).serves(key, &secret.id)
    };
    let look =
        || async { Ok(secret.look().await?.filter(|live| live.replication_status().iter().any(shows))) };
    presence::await_visible(secret.cx, look).await;
    Ok(None)
}

fn protected(refusal: &AwsError, replica: &Replica) -> Diagnostic {
    refusal.advising(format!(
        "The key of the replica in {} can then change only by deleting the replica and making it anew, which \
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
    let first_that = |live: &[ReplicationStatusType], lags: fn(Option<&StatusType>) -> bool| {
        let status = |region: &str| live.iter().find(|it| it.region() == Some(region))?.status();
        let replica = wanted.iter().find(|it| lags(status(&it.region)))?;
        Some(format!("the replica in {} is not in sync", replica.region))
    };
    let sent = secret.write("secretsmanager:ReplicateSecretToRegions", || request.clone().send()).await;
    tolerate_if_done(secret, sent, |live| first_that(live, |status| status.is_none())).await?;
    for replica in wanted.iter().filter(|it| !it.has_failed()) {
        replicas::put(current, Replica { status: StatusType::InProgress.to_string(), ..replica.clone() });
    }
    if wanted.iter().any(Replica::has_failed) {
        let brief = secret.cx.within(OLD_FAILURE_LINGERS);
        let has_failed = |status: Option<&StatusType>| status == Some(&StatusType::Failed);
        _ = await_statuses(&secret.under(&brief), |live| first_that(live, has_failed)).await;
    }
    // The call succeeds even if a replica fails.
    let is_open =
        |status: Option<&StatusType>| !matches!(status, Some(StatusType::InSync | StatusType::Failed));
    replicas::record(current, &await_statuses(secret, |live| first_that(live, is_open)).await?);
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

/// Leaves alone those that have been promoted.
#[expect(clippy::disallowed_methods, reason = "takes a permit")]
pub async fn remove(secret: &Handle<'_>, _: &Permit<Deletion>, listed: Vec<String>) -> Result<()> {
    let standings = promotion::standings(secret, &Vec::from_iter(listed.iter().map(String::as_str))).await?;
    let mut regions = Vec::new();
    for (region, standing) in listed.into_iter().zip(standings) {
        if standing != Standing::Promoted {
            regions.push(region);
            continue;
        }
        let lingers = |live: &[ReplicationStatusType]| {
            live.iter().any(|it| it.region() == Some(&region)).then(|| format!("{region} is still listed"))
        };
        let brief = secret.cx.within(LAG);
        await_statuses(&secret.under(&brief), lingers)
            .await
            .map_err(|_| promotion::still_listed(secret, &region))?;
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
    await_statuses(secret, remaining).await.map(drop)
}

/// AWS refuses what is done already: the request may be a repeat, or the read that called for it stale.
async fn tolerate_if_done<T>(
    secret: &Handle<'_>,
    sent: Result<T, AwsError>,
    pending: impl Fn(&[ReplicationStatusType]) -> Option<String>,
) -> Result<()> {
    match sent {
        Err(error) if error.cause == Cause::Refused => {
            let brief = secret.cx.within(LAG);
            await_statuses(&secret.under(&brief), pending).await.map(drop).map_err(|_| error.into())
        }
        other => Ok(other.map(drop)?),
    }
}

async fn await_statuses(
    secret: &Handle<'_>,
    pending: impl Fn(&[ReplicationStatusType]) -> Option<String>,
) -> Result<Vec<ReplicationStatusType>> {
    let probe = || async {
        let live = secret.patiently(|| secret.describe()).await?.replication_status.unwrap_or_default();
        Ok(pending(&live).map_or(Probe::Ready(live), Probe::Pending))
    };
    Wait::new(&secret.cx.budget).until(probe).await
}
