//! `hardened_kms_replica_key`.

mod replicate;

use aws_sdk_kms::types::{KeyMetadata, KeySpec, KeyState, MultiRegionKeyType, OriginType};

use super::any_key::{self, AnyKey, Core, Settings};
use super::handle::{Handle, KeyIdentity, can_rotate, is_being_deleted, name_of, spec_of};
use super::primary::is_multi_region;
use crate::aws::{Arn, Cx, KeyRef, unless_denied};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::policy::KeyPolicy;
use crate::managed::{AwsResource, Facts, Location, Owner, Protection, Tagging};
use crate::tfplugin::{Diagnostic, Field, Model, Plan, Result, model};

model! {
    /// A replica of a multi-region KMS key. It shares the primary's key material, and has its own policy,
    /// description, tags and state.
    pub struct ReplicaKey {
        /// ARN of the multi-region primary key, which is in another region.
        primary_key_arn: String = required().check(check_primary).forces_replacement(),
        /// What the key is for.
        description: String = empty_by_default().length(0, 8192),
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
        ..core: Core,
        ..tagging: Tagging,
        ..protection: Protection,
        ..place: Location,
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

pub(super) fn plan_primary<K: AnyKey>(plan: &mut Plan<K>, field: Field<K, String>) -> Result<()> {
    let primary = plan.config.get(field).unwrap_or_default();
    // The role of primary can move between a key's regions, and the replica stays the same key.
    if plan.before(Core::id.of()).is_some_and(|id| id == KeyRef::from(&*primary).short()) {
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
        self.core.facts(Some(KeyRef::from(&*self.primary_key_arn).short()))
    }

    fn owner(&self) -> Option<&str> {
        Some(&self.primary_key_arn)
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        plan_primary(plan, Self::primary_key_arn)?;
        any_key::plan(cx, plan);
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let mut wanted = self.clone();
        let mut replica = self.open(cx).await?.other(KeyRef::from(&*self.primary_key_arn).short());
        let (metadata, marker) = self.replicate(&replica).await?;
        self.record_origin(&metadata);
        if is_being_deleted(&metadata) {
            return self.restore(&mut replica, &metadata).await;
        }
        self.core.identify(&metadata);
        (self.core.key_state, self.enabled) = (name_of(metadata.key_state()), true);
        cx.superseded(Self::enabled, &true);
        cx.superseded(Core::key_state, &KeyState::Creating.to_string());
        let finished = replica.finish_creation(self.settings(), wanted.settings()).await;
        if can_rotate(&metadata) {
            // The next refresh corrects it, so failing to read it is no failure.
            let rotation = unless_denied(cx, replica.rotation().await).ok().flatten();
            self.key_rotation_enabled = rotation.is_some_and(|rotation| rotation.key_rotation_enabled);
        }
        if let Some(marker) = marker {
            marker.remove(&replica).await;
        }
        finished
    }

    async fn look(&self, cx: &Cx) -> Result<Option<KeyMetadata>> {
        self.open(cx).await?.look_ahead(&self.core, self.key_spec == KeySpec::SymmetricDefault.as_str()).await
    }

    async fn refresh(&mut self, cx: &Cx, live: KeyMetadata) -> Result<()> {
        self.record_origin(&live);
        let rotates = self.open(cx).await?.refresh(&live, self.settings()).await?;
        self.key_rotation_enabled = rotates.unwrap_or(self.key_rotation_enabled);
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        self.open(cx).await?.converge(self.settings(), planned.clone().settings()).await
    }

    async fn delete(&self, cx: &Cx, permit: &Permit<Deletion>) -> Result<Option<()>> {
        self.open(cx).await?.schedule_deletion(permit, self.deletion_window_in_days).await
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let (live, mut stub) = (Handle::open(cx, id, region).await?.expect().await?, Self::with_defaults());
        stub.core.identify(&live);
        if live.origin() == Some(&OriginType::External) {
            return Err(Diagnostic::failure(
                "This key's material was imported. Import it as hardened_kms_replica_external_key.",
            ));
        }
        match live.multi_region_configuration().and_then(|regions| regions.multi_region_key_type()) {
            Some(MultiRegionKeyType::Replica) => Ok(stub),
            _ => Err(Diagnostic::failure(
                "This key is no replica. Import it as hardened_kms_key, or name the replica's region: `id@region`.",
            )),
        }
    }
}

impl AnyKey for ReplicaKey {
    const ENABLED: Field<Self, bool> = Self::enabled;
    const IS_REPLICA: bool = true;

    fn settings(&mut self) -> Settings<'_> {
        let Self { core, description, enabled, tagging, .. } = self;
        Settings { core, description, enabled, tags_all: &mut tagging.tags_all, rotation: None }
    }
}

impl ReplicaKey {
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, &self.core.id, &self.place.region).await
    }

    /// Takes back a replica that is pending deletion. It is recorded only once that deletion is cancelled.
    async fn restore(&mut self, replica: &mut Handle<'_>, metadata: &KeyMetadata) -> Result<()> {
        let mut found = self.clone();
        found.core.identify(metadata);
        found.core.policy = KeyPolicy::default();
        found.tagging.tags_all.clear();
        replica.refresh(metadata, found.settings()).await?;
        let restored = replica.converge(found.settings(), self.settings()).await;
        if found.core.is_pending_deletion() {
            let advice = how_to_finish_restoring(replica);
            return restored.map_err(|error| error.and(advice));
        }
        *self = found;
        restored
    }

    fn record_origin(&mut self, key: &KeyMetadata) {
        (self.key_spec, self.key_usage) = (spec_of(key), name_of(key.key_usage()));
        if self.primary_key_arn.is_empty() {
            let primary = key.multi_region_configuration().and_then(|regions| regions.primary_key()?.arn());
            self.primary_key_arn = primary.unwrap_or_default().to_owned();
        }
    }
}
