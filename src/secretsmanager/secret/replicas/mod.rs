//! A secret's replicas in other regions.
//!
//! The state holds only the replicas that this resource manages. This file plans changes to them, and records what AWS
//! reports. `apply.rs` makes the changes. Both ask `promotion.rs` whether a replica has become a secret of its own,
//! which they must then leave alone.

mod apply;
pub mod promotion;

use std::collections::BTreeSet;

pub use apply::{apply, remove};
use aws_sdk_secretsmanager::types::{ReplicationStatusType, StatusType};
use serde::{Deserialize, Serialize};

use super::encryption_key::EncryptionKey;
use super::{Replica, SecretResource};
use crate::aws::{Arn, Cx, timestamp};
use crate::managed::consent::{Contents, DeleteRequest, Deletion, Permit};
use crate::managed::{DataAtRisk, Effort, Location, Part, Protection, is_kept, was_claimed};
use crate::secretsmanager::handle::{Described, Handle};
use crate::tfplugin::{Diagnostic, Draft, Note, Plan, Result};

/// Our own status for a replica that is a secret of its own now. AWS just stops listing it.
const PROMOTED: &str = "Promoted";

/// The regions of the replicas that an import found, until the configuration is seen to list them.
#[derive(Default, Serialize, Deserialize)]
struct Unowned(BTreeSet<String>);

impl Note for Unowned {
    const KEY: &'static str = "unowned_replicas";
}

pub fn is_unowned(cx: &Cx, region: &str) -> bool {
    cx.recall().is_some_and(|Unowned(regions)| regions.contains(region))
}

pub fn forget_unowned(cx: &Cx) {
    cx.forget::<Unowned>();
}

/// An import puts all replicas in the state, so that a configuration which lists them plans nothing. They count as
/// unowned until it does, so that none is deleted for being left out.
pub fn refresh_ownership(cx: &Cx, state: &mut SecretResource, live: &Described) {
    let Unowned(mut regions) = cx.recall().unwrap_or_default();
    regions.retain(|region| !was_claimed(cx, &Part::Replica(region.clone())));
    if state.replica_arns.is_none() {
        for region in live.replication_status().iter().filter_map(|it| it.region.clone()) {
            if state.replica_in(&region).is_none() {
                regions.insert(region.clone());
                state.replica.insert(Replica { region, ..Replica::default() });
            }
        }
    }
    if regions.is_empty() { forget_unowned(cx) } else { cx.remember(&Unowned(regions)) }
}

impl Replica {
    pub(super) fn is_promoted(&self) -> bool {
        self.status == PROMOTED
    }

    pub(super) fn as_promoted(&self) -> Self {
        let status_message = "It is a secret of its own now.".to_owned();
        Self { status: PROMOTED.to_owned(), status_message, ..self.clone() }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.status == StatusType::Failed.as_str()
    }

    /// Whether this existing replica has the key that `wanted` asks for, if it asks for one.
    pub(super) fn has_key_of(&self, wanted: &Self, secret_arn: &str) -> bool {
        wanted.kms_key_id.is_empty() || self.kms_key_id.satisfies(&wanted.kms_key_id, secret_arn)
    }
}

impl SecretResource {
    pub(super) fn replica_in(&self, region: &str) -> Option<&Replica> {
        self.replica.iter().find(|replica| replica.region == region)
    }

    /// Describes a replica for the consent checks. `allow_destroy` may name the replica or its primary.
    pub(super) fn replica_at_risk(&self, region: &str) -> DataAtRisk {
        DataAtRisk {
            title: format!("the replica of secret {:?} in {region}", self.name),
            arn: arn_in(region, &self.arn),
            names: vec![self.name.clone(), self.arn.clone()],
            is_recoverable: false,
        }
    }

    /// A replica is only a copy, so it may be removed unless it is protected.
    pub(super) fn permit_to_remove(
        &self,
        cx: &Cx,
        region: &str,
        is_protected: bool,
    ) -> Result<Permit<Deletion>> {
        let deletion_protection = is_protected || self.protection.deletion_protection;
        let protection = Protection { deletion_protection, ..Protection::default() };
        self.replica_at_risk(region).allow(cx, None, protection, Contents::Reproducible)
    }
}

pub fn plan(cx: &Cx, plan: &mut Plan<SecretResource>) -> Result<()> {
    let own_region = plan.planned.get(Location::region.of());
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
    if let Some(prior) = plan.prior.as_ref().filter(|_| plan.replacing().is_empty()) {
        warn_of_new_keys(cx, prior, &plan.planned.known_part());
    }
    if plan.prior.is_some() {
        plan.renew(SecretResource::replica, Replica::has_failed);
    }
    if plan.changes(SecretResource::replica) {
        plan.set_unknown(SecretResource::replica_arns);
    }
    Ok(())
}

/// Checks and warns of each replica that the plan removes. It does nothing while a region is unknown, since core plans
/// again before it applies.
pub async fn plan_removals(cx: &Cx, prior: &SecretResource, config: &Draft<SecretResource>) -> Result<()> {
    let configured = config.known_part();
    let is_unknown = config.get(SecretResource::replica).is_none() && configured.replica.is_empty();
    if is_unknown || configured.replica_in("").is_some() {
        return Ok(());
    }
    let is_protected = config.get(Protection::deletion_protection.of()) != Some(false);
    let kept = |replica: &&Replica| replica.is_promoted() || configured.replica_in(&replica.region).is_some();
    for Replica { region, .. } in prior.replica.iter().filter(|replica| !kept(replica)) {
        if is_unowned(cx, region) {
            let remove = Handle::of(cx, prior).await?.command("remove-regions-from-replication");
            cx.warn(Diagnostic::warning(
                format!("The replica of secret {:?} in {region} stays", prior.name),
                format!(
                    "This resource did not make it, so it only leaves the state. To manage it, add a `replica` block. \
                     To delete it, run:\n{}",
                    remove.option("remove-replica-regions", region)
                ),
            ));
            continue;
        }
        prior.permit_to_remove(cx, region, is_protected).map_err(|it| it.at(SecretResource::replica))?;
        prior.replica_at_risk(region).require_idle_and_warn(cx, prior).await?;
    }
    Ok(())
}

pub async fn plan_overwrites(cx: &Cx, plan: &Plan<SecretResource>) -> Result<()> {
    let planned = plan.planned.known_part();
    let is_in_sync =
        |region| plan.prior.iter().filter_map(|it| it.replica_in(region)).any(|it| !it.has_failed());
    for Replica { region, .. } in planned.replica.iter().filter(|_| planned.force_overwrite_replica_secret) {
        if !region.is_empty() && !planned.name.is_empty() && !is_in_sync(region) {
            permit_overwrite(cx, &planned, region, Effort::Once)
                .await
                .map_err(|it| it.at(SecretResource::replica))?;
        }
    }
    Ok(())
}

/// `force_overwrite_replica_secret` is a request to delete the secret of this name in `region`. `None` if none is found.
pub async fn permit_overwrite(
    cx: &Cx,
    state: &SecretResource,
    region: &str,
    effort: Effort,
) -> Result<Option<Permit<Deletion>>> {
    let existing = Handle::open(cx, &state.name, region).await?;
    let send = || existing.client.describe_secret().secret_id(&existing.id).send();
    let found = match effort.read(cx, "secretsmanager:DescribeSecret", send).await {
        Ok(found) => found.and_then(|live| live.arn).filter(|arn| *arn != arn_in(region, &state.arn)),
        Err(_) if effort == Effort::Once => None,
        Err(error) => return Err(error),
    };
    let Some(arn) = found else { return Ok(None) };
    if is_kept(cx, &arn) {
        return Err(Diagnostic::failure(format!(
            "`force_overwrite_replica_secret` would overwrite {}, which this configuration keeps, with or without \
             `deletion_protection`. Remove that resource first, or the `replica` block.",
            existing.title()
        )));
    }
    let at_risk =
        DataAtRisk { title: existing.title(), arn, names: vec![state.name.clone()], is_recoverable: false };
    let permit =
        at_risk.allow(cx, Some(DeleteRequest::ForceDestroy), Protection::default(), Contents::Data)?;
    at_risk.require_idle(cx, state).await?;
    Ok(Some(permit))
}

/// Warns that a replica may be recreated, since only apply can tell whether its key changes in place.
fn warn_of_new_keys(cx: &Cx, prior: &SecretResource, planned: &SecretResource) {
    for wanted in &planned.replica {
        let Some(existing) =
            prior.replica_in(&wanted.region).filter(|it| !it.has_failed() && !it.is_promoted())
        else {
            continue;
        };
        let is_unknown = wanted.kms_key_id.is_empty() && wanted != existing;
        if is_unknown || !existing.has_key_of(wanted, &prior.arn) {
            cx.warn(Diagnostic::warning(
                format!("The replica in {} gets another key", wanted.region),
                "Apply changes the key in place. If AWS does not allow that, or denies secretsmanager:UpdateSecret in \
                 that region, the replica is deleted and made anew, and cannot be read meanwhile. \
                 `deletion_protection` makes that an error instead.",
            ));
        }
    }
}

pub fn record(state: &mut SecretResource, live: &[ReplicationStatusType]) {
    let convert = |live: &ReplicationStatusType| {
        let region = live.region().unwrap_or_default();
        let key = EncryptionKey::from(live.kms_key_id().unwrap_or_default());
        let known = state.replica_in(region).filter(|known| key.satisfies(&known.kms_key_id, &state.arn));
        Replica {
            region: region.to_owned(),
            kms_key_id: known.map_or(key, |known| known.kms_key_id.clone()),
            status: live.status().map(ToString::to_string).unwrap_or_default(),
            status_message: live.status_message().unwrap_or_default().to_owned(),
            last_accessed_date: timestamp(live.last_accessed_date()).unwrap_or_default(),
        }
    };
    let is_listed = |known: &Replica| live.iter().any(|it| it.region() == Some(&known.region));
    let promoted = state.replica.iter().filter(|known| known.is_promoted() && !is_listed(known)).cloned();
    let managed = live.iter().filter(|it| it.region().and_then(|region| state.replica_in(region)).is_some());
    state.replica = managed.map(convert).chain(promoted).collect();
    record_arns(state);
}

/// Records one replica, in place of any other in its region.
pub fn put(state: &mut SecretResource, replica: Replica) {
    state.replica.retain(|it| it.region != replica.region);
    state.replica.insert(replica);
    record_arns(state);
}

/// A replica's ARN differs from its primary's in the region alone, also after a promotion.
pub fn arn_in(region: &str, primary_arn: &str) -> String {
    Arn::parse(primary_arn).map(|arn| Arn { region, ..arn }.to_string()).unwrap_or_default()
}

pub fn record_arns(state: &mut SecretResource) {
    let arn_of = |replica: &Replica| (replica.region.clone(), arn_in(&replica.region, &state.arn));
    state.replica_arns =
        Some(state.replica.iter().filter(|replica| !replica.has_failed()).map(arn_of).collect());
}

pub fn failures(state: &SecretResource) -> Option<Diagnostic> {
    let failed = state.replica.iter().filter(|replica| replica.has_failed());
    let reports: Vec<_> =
        failed.map(|it| format!("The replica in {} has failed: {}", it.region, it.status_message)).collect();
    (!reports.is_empty()).then(|| {
        Diagnostic::failure(reports.join("\n")).and(
            "Check that its KMS key is in that region and usable. If a secret of this name exists there, delete it or set \
             `force_overwrite_replica_secret = true`. Each apply tries again, and leaves the replica the versions that it \
             has. To start afresh without them, remove its block, apply, and put the block back.",
        )
    })
}

pub fn warn_of_failures(cx: &Cx, state: &SecretResource) {
    if let Some(failure) = failures(state) {
        cx.warn(failure.into_warning(format!("A replica of secret {:?} has failed", state.name)));
    }
}
