//! `hardened_kms_replica_external_key`.
//!
//! It is replicated in the same way as a [`ReplicaKey`], but KMS does not copy imported material. [`apply`] then
//! imports it, just as it does for a primary.

use aws_sdk_kms::types::{KeyMetadata, MultiRegionKeyType, OriginType};

use super::material::{self, ExternalKeyResource, Material};
use super::{apply, plan, refresh};
use crate::aws::{Cx, KeyRef};
use crate::kms::common::{Common, KeyResource, Settings};
use crate::kms::handle::{Handle, KeyIdentity, enum_name, is_pending_deletion, spec_of};
use crate::kms::key::SYMMETRIC_DEFAULT;
use crate::kms::replica::{self, ReplicaKey};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::policy::KeyPolicy;
use crate::managed::{AwsResource, Facts, Location, Owner, Protection, Tagging};
use crate::tfplugin::{Diagnostic, Draft, Field, Model, Plan, Result, model};

model! {
    /// A replica of a multi-region KMS key whose material you supply. It needs its own import of the primary's material.
    /// With `restore_if_deleted`, material that someone has deleted is imported again.
    pub struct ExternalReplica {
        /// ARN of the multi-region primary key, which is in another region.
        primary_key_arn: String = required().check(replica::check_primary).forces_replacement(),
        /// What the key is for.
        description: String = empty_by_default().keeps_outside_change().length(0, 8192),
        /// Days between a destroy and the replica's deletion.
        deletion_window_in_days: i32 = default(30).between(7, 30),
        /// The kind of key material, as on the primary.
        key_spec: String = computed(),
        /// The operations that the key is for, as on the primary.
        key_usage: String = computed(),
        ..material: Material,
        ..common: Common,
        ..tagging: Tagging,
        ..protection: Protection,
        ..location: Location,
    }
}

impl AwsResource for ExternalReplica {
    type Identity = KeyIdentity;
    type Live = KeyMetadata;

    const NOUN: &'static str = "KMS replica external key";
    const OWNER: Option<Owner> = None;

    fn facts(&self) -> Facts<'_, KeyIdentity> {
        self.common.facts(Some(KeyRef::from(&*self.primary_key_arn).short()))
    }

    fn owner(&self) -> Option<&str> {
        Some(&self.primary_key_arn)
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        Vec::from_iter(material::validate(config))
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        replica::plan_primary(plan, Self::primary_key_arn)?;
        let spec = plan.planned.get(Self::key_spec).filter(|spec| !spec.is_empty());
        plan::plan(cx, plan, spec.as_deref())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let mut key = self.open(cx).await?.with_id(KeyRef::from(&*self.primary_key_arn).short());
        let (created, marker) = self.part::<ReplicaKey>().replicate(&key).await?;
        self.record_fixed_attributes(&created);
        let finished = if created.origin().is_some_and(|origin| *origin != OriginType::External) {
            self.common.record_identifiers(&created);
            Err(Diagnostic::failure(
                "The primary's material was not imported, so the replica has it already. Remove this resource from \
                 the state, and import the key as hardened_kms_replica_key.",
            ))
        } else if is_pending_deletion(&created) {
            self.restore(&mut key, &created).await
        } else {
            apply::finish_creation(self, &mut key, &created).await
        };
        if let Some(marker) = marker {
            marker.remove(&key).await;
        }
        finished
    }

    async fn look(&self, cx: &Cx) -> Result<Option<KeyMetadata>> {
        self.open(cx).await?.look().await
    }

    async fn refresh(&mut self, cx: &Cx, live: KeyMetadata) -> Result<()> {
        self.record_fixed_attributes(&live);
        let key = self.open(cx).await?;
        refresh::refresh_key(self, &key, &live).await
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let mut key = self.open(cx).await?;
        apply::update(self, &mut key, planned).await
    }

    async fn delete(&self, cx: &Cx, permit: &Permit<Deletion>) -> Result<Option<()>> {
        self.open(cx).await?.schedule_deletion(permit, self.deletion_window_in_days).await
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let (live, mut stub) =
            (Handle::open(cx, id, region).await?.describe_existing().await?, Self::with_defaults());
        stub.common.record_identifiers(&live);
        let role = live.multi_region_configuration().and_then(|regions| regions.multi_region_key_type());
        let advice = match (live.origin(), role) {
            (Some(OriginType::External), Some(MultiRegionKeyType::Replica)) => return Ok(stub),
            (Some(OriginType::External), _) => {
                "This key is not a replica. Import it as hardened_kms_external_key, or name the replica's \
                 region: `id@region`."
            }
            _ => {
                "This key's material was not imported. Import it as hardened_kms_key or hardened_kms_replica_key."
            }
        };
        Err(Diagnostic::failure(advice))
    }
}

impl KeyResource for ExternalReplica {
    const ENABLED: Field<Self, bool> = Field::new("enabled");
    const IS_REPLICA: bool = true;

    fn settings(&mut self) -> Settings<'_> {
        let Self { common, description, material, tagging, .. } = self;
        Settings {
            common,
            description,
            enabled: &mut material.enabled,
            tags_all: &mut tagging.tags_all,
            rotation: None,
        }
    }
}

impl ExternalKeyResource for ExternalReplica {
    fn material(&mut self) -> &mut Material {
        &mut self.material
    }

    fn spec(&self) -> &str {
        if self.key_spec.is_empty() { SYMMETRIC_DEFAULT } else { &self.key_spec }
    }
}

impl ExternalReplica {
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, &self.common.id, &self.location.region).await
    }

    /// Restores a replica that is pending deletion. It enters the state only once the deletion is cancelled.
    async fn restore(&mut self, key: &mut Handle<'_>, live: &KeyMetadata) -> Result<()> {
        let mut found = Self { material: Material::default(), ..self.clone() };
        found.common.policy = KeyPolicy::default();
        found.tagging.tags_all.clear();
        found.common.record_identifiers(live);
        refresh::refresh_key(&mut found, key, live).await?;
        let restored = apply::update(&mut found, key, self).await;
        if found.common.is_pending_deletion() {
            let advice = replica::how_to_finish_restoring(key);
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
