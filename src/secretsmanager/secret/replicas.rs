//! A secret's copies in other regions.

use std::collections::BTreeSet;

use aws_sdk_secretsmanager::types::{ReplicaRegionType, ReplicationStatusType, StatusType};

use super::model::{EncryptionKey, Replica, SecretResource};
use crate::aws::{Arn, AwsError, Cause, Cx, LAG, non_empty, timestamp};
use crate::managed::Place;
use crate::secretsmanager::handle::Handle;
use crate::tfplugin::{Attr, Diagnostic, Plan, Result};
use crate::wait::{Probe, Wait};

impl Replica {
    fn has_failed(&self) -> bool {
        self.status == StatusType::Failed.as_str()
    }

    /// Whether this existing replica is the one that `planned` asks for.
    fn serves(&self, planned: &Self) -> bool {
        self.region == planned.region && self.kms_key_id.equivalent(&planned.kms_key_id) && !self.has_failed()
    }
}

pub fn plan(plan: &mut Plan<SecretResource>) -> Result<()> {
    let own_region = plan.planned.get(Place::region.of());
    let mut seen = BTreeSet::from_iter(own_region);
    for replica in plan.config.known_part().replica {
        if !replica.region.is_empty() && !seen.insert(replica.region.clone()) {
            let advice = format!(
                "The secret is in {} already. Give each replica a region of its own.",
                replica.region
            );
            return Err(Diagnostic::invalid(SecretResource::replica, advice));
        }
    }
    if plan.prior.is_some() {
        plan.renew(SecretResource::replica, Replica::has_failed);
    }
    if plan.changes(SecretResource::replica) {
        plan.set_unknown(SecretResource::replica_arns);
    }
    Ok(())
}

pub fn record(state: &mut SecretResource, live: &[ReplicationStatusType]) {
    let convert = |live: &ReplicationStatusType| {
        let region = live.region().unwrap_or_default();
        let key = EncryptionKey::from(live.kms_key_id().unwrap_or_default());
        let known =
            state.replica.iter().find(|known| known.region == region && known.kms_key_id.equivalent(&key));
        Replica {
            region: region.to_owned(),
            kms_key_id: known.map_or(key, |known| known.kms_key_id.clone()),
            status: live.status().map(ToString::to_string).unwrap_or_default(),
            status_message: live.status_message().unwrap_or_default().to_owned(),
            last_accessed_date: timestamp(live.last_accessed_date()).unwrap_or_default(),
        }
    };
    state.replica = live.iter().map(convert).collect();
    record_arns(state);
}

/// A replica's ARN differs from its primary's in the region alone.
fn record_arns(state: &mut SecretResource) {
    let arn_of = |replica: &Replica| {
        Some((replica.region.clone(), Arn { region: &replica.region, ..Arn::parse(&state.arn)? }.to_string()))
    };
    state.replica_arns =
        state.replica.iter().filter(|replica| !replica.has_failed()).filter_map(arn_of).collect();
}

fn failures(state: &SecretResource) -> Option<Diagnostic> {
    let failed = state.replica.iter().filter(|replica| replica.has_failed());
    let reports: Vec<_> =
        failed.map(|it| format!("The replica in {} has failed: {}", it.region, it.status_message)).collect();
    (!reports.is_empty()).then(|| {
        Diagnostic::failure(reports.join("\n")).and(
            "Check that its KMS key is in that region and usable. If a secret of this name exists there, delete it or set \
             `force_overwrite_replica_secret = true`. The next apply tries again.",
        )
    })
}

pub fn warn_of_failures(cx: &Cx, state: &SecretResource) {
    if let Some(failure) = failures(state) {
        cx.warn(failure.into_warning(format!("A replica of secret {:?} has failed", state.name)));
    }
}

/// Removes and adds replicas, and waits for the outcome. A replica's key changes only by making it anew.
pub async fn converge(
    secret: &Handle<'_>,
    current: &mut SecretResource,
    planned: &SecretResource,
) -> Result<()> {
    let is_kept = |existing: &Replica| planned.replica.iter().any(|planned| existing.serves(planned));
    remove(secret, current.replica.iter().filter(|it| !is_kept(it)).map(|it| it.region.clone()).collect())
        .await?;
    current.replica.retain(is_kept);
    record_arns(current);

    let is_new = |planned: &&Replica| !current.replica.iter().any(|existing| existing.serves(planned));
    let new: Vec<_> = planned.replica.iter().filter(is_new).cloned().collect();
    if new.is_empty() {
        return Ok(());
    }
    let to_sdk = |it: &Replica| {
        ReplicaRegionType::builder().region(&it.region).set_kms_key_id(non_empty(&it.kms_key_id)).build()
    };
    let request = secret.client.replicate_secret_to_regions().secret_id(&secret.id);
    let request = request
        .set_add_replica_regions(Some(new.iter().map(to_sdk).collect()))
        .force_overwrite_replica_secret(planned.force_overwrite_replica_secret);
    let sent = secret.write("secretsmanager:ReplicateSecretToRegions", || request.clone().send()).await;
    tolerate_if_done(secret, sent, |live| {
        let missing = new.iter().find(|new| !live.iter().any(|it| it.region() == Some(&new.region)));
        missing.map(|replica| format!("there is no replica in {}", replica.region))
    })
    .await?;
    current
        .replica
        .extend(new.iter().map(|it| Replica { status: StatusType::InProgress.to_string(), ..it.clone() }));
    record_arns(current);

    // The call succeeds even if a replica fails.
    let settled = await_statuses(secret, |live| {
        let has_outcome =
            |it: &ReplicationStatusType| matches!(it.status(), Some(StatusType::InSync | StatusType::Failed));
        let pending =
            new.iter().find(|new| !live.iter().any(|it| it.region() == Some(&new.region) && has_outcome(it)));
        pending.map(|replica| format!("the replica in {} is not in sync", replica.region))
    });
    record(current, &settled.await?);
    failures(current).map_or(Ok(()), Err)
}

pub async fn remove(secret: &Handle<'_>, regions: Vec<String>) -> Result<()> {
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
