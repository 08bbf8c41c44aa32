//! A secret's copies in other regions, in the plan and in the state.

use std::collections::BTreeSet;

use aws_sdk_secretsmanager::types::{ReplicationStatusType, StatusType};

use super::encryption_key::EncryptionKey;
use super::model::{Replica, SecretResource};
use crate::aws::{Arn, Cx, timestamp};
use crate::managed::Place;
use crate::tfplugin::{Diagnostic, Plan, Result};

impl Replica {
    pub(super) fn has_failed(&self) -> bool {
        self.status == StatusType::Failed.as_str()
    }

    /// Whether this existing replica has the key that `wanted` asks for, if it asks for one.
    pub(super) fn has_key_of(&self, wanted: &Self, secret_arn: &str) -> bool {
        wanted.kms_key_id.is_empty() || self.kms_key_id.serves(&wanted.kms_key_id, secret_arn)
    }
}

impl SecretResource {
    pub(super) fn replica_in(&self, region: &str) -> Option<&Replica> {
        self.replica.iter().find(|replica| replica.region == region)
    }
}

pub fn plan(cx: &Cx, plan: &mut Plan<SecretResource>) -> Result<()> {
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

/// Only the apply can tell whether a key changes in place.
fn warn_of_new_keys(cx: &Cx, prior: &SecretResource, planned: &SecretResource) {
    for wanted in &planned.replica {
        let Some(existing) = prior.replica_in(&wanted.region).filter(|it| !it.has_failed()) else { continue };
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
        let known = state.replica_in(region).filter(|known| key.serves(&known.kms_key_id, &state.arn));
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

/// Records one replica, in place of any other in its region.
pub fn put(state: &mut SecretResource, replica: Replica) {
    state.replica.retain(|it| it.region != replica.region);
    state.replica.insert(replica);
    record_arns(state);
}

/// A replica's ARN differs from its primary's in the region alone.
pub fn record_arns(state: &mut SecretResource) {
    let arn_of = |replica: &Replica| {
        Some((replica.region.clone(), Arn { region: &replica.region, ..Arn::parse(&state.arn)? }.to_string()))
    };
    state.replica_arns =
        state.replica.iter().filter(|replica| !replica.has_failed()).filter_map(arn_of).collect();
}

pub fn failures(state: &SecretResource, counts: impl Fn(&Replica) -> bool) -> Option<Diagnostic> {
    let failed = state.replica.iter().filter(|replica| replica.has_failed() && counts(replica));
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
    if let Some(failure) = failures(state, |_| true) {
        cx.warn(failure.into_warning(format!("A replica of secret {:?} has failed", state.name)));
    }
}
