//! `hardened_kms_replica_key`: a replica of a multi-region key.
//!
//! Only the create differs from that of other keys. A region holds at most one replica of a key, so ReplicateKey is
//! safe to repeat. But after a lost reply, "already exists" may refer to our own first request or to someone else's,
//! and only the [`Marker`] tag tells which. If the existing replica is pending deletion, `restore_if_deleted`
//! restores it.

use std::time::Duration;

use aws_sdk_kms::types::{KeyMetadata, KeySpec, KeyState, MultiRegionKeyType, OriginType};

use super::common::{self, Common, KeyResource, Marker, Settings};
use super::handle::{
    Handle, KeyIdentity, enum_name, explain_key_state, is_multi_region, is_pending_deletion, spec_of,
    supports_automatic_rotation, tag_list,
};
use crate::aws::{Arn, AwsError, Cx, KeyRef, if_true, unless_denied};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::policy::{self, KeyPolicy, PolicyText};
use crate::managed::{AwsResource, Facts, Location, Owner, Protection, Tagging};
use crate::policy::Document;
use crate::tfplugin::{Diagnostic, Field, Model, Plan, Result, model};
use crate::wait::{Probe, Wait};

/// How long to wait for the tags of a replica that is already visible.
const TAGS_TIMEOUT: Duration = Duration::from_secs(20);

model! {
    /// A replica of a multi-region KMS key. It shares the primary's key material, and has its own policy,
    /// description, tags and state.
    pub struct ReplicaKey {
        /// ARN of the multi-region primary key, which is in another region.
        primary_key_arn: String = required().check(check_primary).forces_replacement(),
        /// What the key is for.
        description: String = empty_by_default().keeps_outside_change().length(0, 8192),
        /// Whether the key can be used. Without the argument, a key that someone else has disabled stays so.
        enabled: bool = default(true),
        /// Days between a destroy and the replica's deletion.
        deletion_window_in_days: i32 = default(30).between(7, 30),
        /// The kind of key material, as on the primary.
        key_spec: String = computed(),
        /// The operations that the key is for, as on the primary.
        key_usage: String = computed(),
        /// Whether KMS rotates the key material, as set on the primary.
        key_rotation_enabled: bool = computed(),
        ..common: Common,
        ..tagging: Tagging,
        ..protection: Protection,
        ..location: Location,
    }
}

pub(super) fn check_primary(text: &str) -> Result<(), String> {
    Arn::check(text)?;
    if is_multi_region(text) {
        return Ok(());
    }
    Err("This is not a multi-region key, whose id starts with mrk-. Create the primary with `multi_region = true`.".to_owned())
}

fn how_to_import(replica: &Handle<'_>) -> String {
    format!("Import it with the id {}@{}.", replica.id, replica.region)
}

pub(super) fn how_to_finish_restoring(replica: &Handle<'_>) -> String {
    format!(
        "If the replica is no longer pending deletion: {} Then apply with `enabled = true`.",
        how_to_import(replica)
    )
}

pub(super) fn plan_primary<K: KeyResource>(plan: &mut Plan<K>, field: Field<K, String>) -> Result<()> {
    let primary = plan.config.get(field).unwrap_or_default();
    // When the primary moves, its ARN changes but its id does not. The replica is still the same key.
    if plan.before(Common::id.of()).is_some_and(|id| id == KeyRef::from(&*primary).short()) {
        plan.keep_prior(field);
    }
    match (Arn::parse(&primary), plan.planned.get(Location::region.of())) {
        (Some(primary), Some(region)) if plan.prior.is_none() && primary.region == region => {
            let advice = format!(
                "The primary key is in {region} too. Set `region` to the one that the replica is for."
            );
            Err(Diagnostic::invalid(Location::region, advice))
        }
        _ => Ok(()),
    }
}

impl AwsResource for ReplicaKey {
    type Identity = KeyIdentity;
    type Live = KeyMetadata;

    const NOUN: &'static str = "KMS replica key";
    const OWNER: Option<Owner> = None;

    fn facts(&self) -> Facts<'_, KeyIdentity> {
        self.common.facts(Some(KeyRef::from(&*self.primary_key_arn).short()))
    }

    fn owner(&self) -> Option<&str> {
        Some(&self.primary_key_arn)
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        plan_primary(plan, Self::primary_key_arn)?;
        common::plan(cx, plan);
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let mut wanted = self.clone();
        let mut replica = self.open(cx).await?.with_id(KeyRef::from(&*self.primary_key_arn).short());
        let (metadata, marker) = self.replicate(&replica).await?;
        self.record_fixed_attributes(&metadata);
        if is_pending_deletion(&metadata) {
            return self.restore(&mut replica, &metadata).await;
        }
        self.common.record_identifiers(&metadata);
        (self.common.key_state, self.enabled) = (enum_name(metadata.key_state()), true);
        cx.superseded(Self::enabled, &true);
        cx.superseded(Common::key_state, &KeyState::Creating.to_string());
        let finished = replica.finish_creation(self.settings(), wanted.settings()).await;
        if supports_automatic_rotation(&metadata) {
            // The next refresh corrects this value, so a failed read is ignored.
            let rotation = unless_denied(cx, replica.rotation().await).ok().flatten();
            self.key_rotation_enabled = rotation.is_some_and(|rotation| rotation.key_rotation_enabled);
        }
        if let Some(marker) = marker {
            marker.remove(&replica).await;
        }
        finished
    }

    async fn look(&self, cx: &Cx) -> Result<Option<KeyMetadata>> {
        self.open(cx)
            .await?
            .look_and_prefetch(&self.common, self.key_spec == KeySpec::SymmetricDefault.as_str())
            .await
    }

    async fn refresh(&mut self, cx: &Cx, live: KeyMetadata) -> Result<()> {
        self.record_fixed_attributes(&live);
        let rotates = self.open(cx).await?.refresh(&live, self.settings()).await?;
        self.key_rotation_enabled = rotates.unwrap_or(self.key_rotation_enabled);
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        self.open(cx).await?.update_settings(self.settings(), planned.clone().settings()).await
    }

    async fn delete(&self, cx: &Cx, permit: &Permit<Deletion>) -> Result<Option<()>> {
        self.open(cx).await?.schedule_deletion(permit, self.deletion_window_in_days).await
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let (live, mut stub) =
            (Handle::open(cx, id, region).await?.describe_existing().await?, Self::with_defaults());
        stub.common.record_identifiers(&live);
        if live.origin() == Some(&OriginType::External) {
            return Err(Diagnostic::failure(
                "This key's material was imported. Import it as hardened_kms_replica_external_key.",
            ));
        }
        match live.multi_region_configuration().and_then(|regions| regions.multi_region_key_type()) {
            Some(MultiRegionKeyType::Replica) => Ok(stub),
            _ => Err(Diagnostic::failure(
                "This key is not a replica. Import it as hardened_kms_key, or name the replica's region: \
                 `id@region`.",
            )),
        }
    }
}

impl KeyResource for ReplicaKey {
    const ENABLED: Field<Self, bool> = Self::enabled;
    const IS_REPLICA: bool = true;

    fn settings(&mut self) -> Settings<'_> {
        let Self { common, description, enabled, tagging, .. } = self;
        Settings { common, description, enabled, tags_all: &mut tagging.tags_all, rotation: None }
    }
}

impl ReplicaKey {
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, &self.common.id, &self.location.region).await
    }

    /// Restores a replica that is pending deletion. It enters the state only once the deletion is cancelled.
    async fn restore(&mut self, replica: &mut Handle<'_>, metadata: &KeyMetadata) -> Result<()> {
        let mut found = self.clone();
        found.common.record_identifiers(metadata);
        found.common.policy = KeyPolicy::default();
        found.tagging.tags_all.clear();
        replica.refresh(metadata, found.settings()).await?;
        let restored = replica.update_settings(found.settings(), self.settings()).await;
        if found.common.is_pending_deletion() {
            let advice = how_to_finish_restoring(replica);
            return restored.map_err(|error| error.and(advice));
        }
        *self = found;
        restored
    }

    fn record_fixed_attributes(&mut self, key: &KeyMetadata) {
        (self.key_spec, self.key_usage) = (spec_of(key), enum_name(key.key_usage()));
        if self.primary_key_arn.is_empty() {
            let primary = key.multi_region_configuration().and_then(|regions| regions.primary_key()?.arn());
            self.primary_key_arn = primary.unwrap_or_default().to_owned();
        }
    }
}

impl ReplicaKey {
    /// Returns the new replica and the marker to remove from it. If the region has a replica that is pending deletion
    /// and may be restored, it returns that one instead.
    pub(super) async fn replicate(&self, replica: &Handle<'_>) -> Result<(KeyMetadata, Option<Marker>)> {
        let policy = (!self.common.policy.is_empty()).then(|| self.common.policy.document()).transpose()?;
        let mut marker = Marker::new_if_room(&self.tagging.tags_all);
        let error = loop {
            match self.send_replicate(replica, policy.as_ref(), marker.as_ref()).await? {
                Ok(metadata) => return Ok((metadata, marker)),
                Err(error) if marker.is_some() && Marker::may_have_caused(&error) => marker = None,
                Err(error) => break error,
            }
        };
        if error.is("AlreadyExistsException") {
            self.examine_existing(replica, &error, marker).await
        } else if error.in_doubt {
            Err(Diagnostic::from(error).and(how_to_find(replica, marker.as_ref())))
        } else if error.is("MalformedPolicyDocumentException") {
            Err(policy::explain_rejection(error, policy.as_ref()))
        } else {
            Err(explain_key_state(error))
        }
    }

    /// The outer error is from preparing the request, and the inner one is from ReplicateKey.
    async fn send_replicate<'a>(
        &self,
        replica: &Handle<'a>,
        policy: Option<&Document>,
        marker: Option<&Marker>,
    ) -> Result<Result<KeyMetadata, AwsError>> {
        let (cx, tags) = (replica.cx, &tag_list(&Marker::add(marker, &self.tagging.tags_all))?);
        let send = |primary: Handle<'a>| async move {
            let request = (primary.kms.replicate_key().key_id(&primary.id).replica_region(&replica.region))
                .description(&self.description)
                .set_policy(policy.map(Document::to_json))
                .set_bypass_policy_lockout_safety_check(if_true(
                    self.common.bypass_policy_lockout_safety_check,
                ))
                .set_tags(tags.clone());
            let sent = primary.retry_on_lag(|| cx.write("kms:ReplicateKey", || request.clone().send())).await;
            sent.map_err(|error| error.sent_to(&primary.region))
        };
        let reply = Handle::open(cx, &self.primary_key_arn, "").await?.write_to_primary(send).await;
        Ok(reply.and_then(|reply| {
            reply.replica_key_metadata.ok_or_else(|| AwsError::incomplete("kms:ReplicateKey").mark_in_doubt())
        }))
    }

    /// Handles "already exists": decides whether the region's replica is ours, restorable, or someone else's.
    async fn examine_existing(
        &self,
        replica: &Handle<'_>,
        error: &AwsError,
        marker: Option<Marker>,
    ) -> Result<(KeyMetadata, Option<Marker>)> {
        // Ctrl-C must not end this check, or a replica that we created would never reach the state.
        let cx = replica.cx.shielded(replica.cx.budget.remaining());
        let replica = &Handle { cx: &cx, ..replica.clone() };
        let cannot_tell = |marker| error.with_advice(how_to_find(replica, marker));
        // Several reads must agree, because a stale one could be wrong about whether deletion is pending.
        let probe = || async {
            Ok::<_, Diagnostic>(Probe::Ready(replica.retry_on_lag(|| replica.describe()).await?))
        };
        let same = |a: &KeyMetadata, b: &KeyMetadata| is_pending_deletion(a) == is_pending_deletion(b);
        let existing =
            cx.wait_out_lag().until_steady(probe, same).await.map_err(|_| cannot_tell(marker.as_ref()))?;
        if is_pending_deletion(&existing) {
            return match cx.provider.restores(self.common.restore_if_deleted) {
                true => Ok((existing, None)),
                false => Err(error.with_advice(
                    "The region's replica is scheduled for deletion. Set `restore_if_deleted = true` to \
                     restore it.",
                )),
            };
        }
        let is_ours = match &marker {
            _ if !error.in_doubt => false,
            Some(marker) => has_marker(replica, marker).await.map_err(|_| cannot_tell(Some(marker)))?,
            None => return Err(cannot_tell(None)),
        };
        if is_ours {
            return Ok((existing, marker));
        }
        Err(error.with_advice(format!(
            "The region has a replica already, which this apply did not make. If no other state has it: {}",
            how_to_import(replica)
        )))
    }
}

async fn has_marker(replica: &Handle<'_>, marker: &Marker) -> Result<bool, AwsError> {
    let mut wait = Wait::new(&replica.cx.budget).at_most(TAGS_TIMEOUT);
    loop {
        if let Some(is_ours) = marker.is_in(&replica.retry_on_lag(|| replica.tags()).await?) {
            return Ok(is_ours);
        }
        if wait.pause("the replica shows no marker tag").await.is_err() {
            return Ok(false);
        }
    }
}

fn how_to_find(replica: &Handle<'_>, marker: Option<&Marker>) -> String {
    let clue = marker.map_or_else(|| "is in no other state".to_owned(), Marker::clue);
    format!("If {} has a replica that {clue}, this apply made it. {}", replica.region, how_to_import(replica))
}
