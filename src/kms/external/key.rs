//! `hardened_kms_external_key`: the schema and the CreateKey request.
//!
//! KMS creates the key without material. [`apply`] then imports it, just as it does in an update.

use aws_sdk_kms::types::{KeyMetadata, MultiRegionKeyType, OriginType};

use super::material::{self, ExternalKeyResource, Material};
use super::{apply, plan, refresh};
use crate::aws::Cx;
use crate::kms::common::{self, Common, Creation, KeyResource, Settings};
use crate::kms::handle::{Handle, KeyIdentity, enum_name, spec_of};
use crate::kms::key::{ENCRYPT_DECRYPT, KEY_USAGES, SYMMETRIC_DEFAULT, key_specs, usage_mismatch};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::policy::PolicyText;
use crate::managed::{AwsResource, Facts, Location, Owner, Protection, Tagging};
use crate::tfplugin::{Diagnostic, Draft, Field, Model, Plan, Result, model};

model! {
    /// A KMS key whose material you supply. The material need not be stored, and new material never replaces the key.
    /// With `restore_if_deleted`, material that someone has deleted is imported again.
    pub struct ExternalKey {
        /// What the key is for.
        description: String = empty_by_default().keeps_outside_change().length(0, 8192),
        /// The kind of key material. A new key is `SYMMETRIC_DEFAULT`, unless this is set.
        key_spec: String = optional_computed().one_of(key_specs().filter(|it| !it.starts_with("ML_"))).forces_replacement(),
        /// The operations that the key is for. It must suit the key's spec. A new key is for `ENCRYPT_DECRYPT`, unless this is set.
        key_usage: String = optional_computed().one_of(KEY_USAGES).forces_replacement(),
        /// Whether the key can have replicas in other regions. A new key cannot, unless this is set.
        multi_region: bool = optional_computed().forces_replacement(),
        /// Days between a destroy and the key's deletion.
        deletion_window_in_days: i32 = default(30).between(7, 30),
        ..material: Material,
        ..common: Common,
        ..tagging: Tagging,
        ..protection: Protection,
        ..location: Location,
    }
}

impl AwsResource for ExternalKey {
    type Identity = KeyIdentity;
    type Live = KeyMetadata;

    const NOUN: &'static str = "KMS external key";
    const OWNER: Option<Owner> = None;

    fn facts(&self) -> Facts<'_, KeyIdentity> {
        self.common.facts(None)
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        material::validate(config)
            .into_iter()
            .chain(common::validate_primary_region(config, Self::multi_region))
            .collect()
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        for (field, default) in [(Self::key_spec, SYMMETRIC_DEFAULT), (Self::key_usage, ENCRYPT_DECRYPT)] {
            if plan.prior.is_none() && plan.config.lacks(field) {
                plan.set(field, &default.to_owned());
            }
        }
        let spec = plan.planned.get(Self::key_spec);
        if let Some(advice) = spec
            .as_ref()
            .zip(plan.planned.get(Self::key_usage))
            .and_then(|(spec, usage)| usage_mismatch(spec, &usage))
            && plan.prior.is_none()
        {
            return Err(Diagnostic::invalid(Self::key_usage, advice));
        }
        plan::plan(cx, plan, spec.as_deref())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        common::require_primary_here(&self.common.primary_region, &self.location.region)?;
        let mut key = self.open(cx).await?;
        let policy = (!self.common.policy.is_empty()).then(|| self.common.policy.document()).transpose()?;
        let request = (key.kms.create_key().origin(OriginType::External))
            .description(&self.description)
            .key_spec(self.key_spec.as_str().into())
            .key_usage(self.key_usage.as_str().into())
            .multi_region(self.multi_region)
            .set_policy(policy.as_ref().map(|policy| policy.to_json()))
            .set_bypass_policy_lockout_safety_check(
                self.common.bypass_policy_lockout_safety_check.then_some(true),
            );
        let mut creation = Creation::new(key.clone(), request, policy, self.tagging.tags_all.clone());
        let created = creation.send().await?;
        let finished = apply::finish_creation(self, &mut key, &created).await;
        // Remove the marker last. If the run is killed before this point, the marker is how to find the key.
        creation.clean_up(&created).await;
        finished
    }

    async fn look(&self, cx: &Cx) -> Result<Option<KeyMetadata>> {
        self.open(cx).await?.look().await
    }

    async fn refresh(&mut self, cx: &Cx, live: KeyMetadata) -> Result<()> {
        // A difference in these would replace the key, so one that the reply omits keeps its known value.
        let reported =
            [(&mut self.key_spec, spec_of(&live)), (&mut self.key_usage, enum_name(live.key_usage()))];
        reported.into_iter().filter(|(_, live)| !live.is_empty()).for_each(|(known, live)| *known = live);
        self.multi_region = live.multi_region.unwrap_or(self.multi_region);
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
            (Some(OriginType::External), Some(MultiRegionKeyType::Replica)) => {
                "This key is a replica. Import it as hardened_kms_replica_external_key."
            }
            (Some(OriginType::External), _) => return Ok(stub),
            _ => {
                "This key's material was not imported. Import it as hardened_kms_key or hardened_kms_replica_key."
            }
        };
        Err(Diagnostic::failure(advice))
    }
}

impl KeyResource for ExternalKey {
    const ENABLED: Field<Self, bool> = Field::new("enabled");
    const IS_REPLICA: bool = false;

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

impl ExternalKeyResource for ExternalKey {
    fn material(&mut self) -> &mut Material {
        &mut self.material
    }

    fn spec(&self) -> &str {
        if self.key_spec.is_empty() { SYMMETRIC_DEFAULT } else { &self.key_spec }
    }
}

impl ExternalKey {
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, &self.common.id, &self.location.region).await
    }
}
