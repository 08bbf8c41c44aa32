//! `hardened_kms_key`: a key whose material KMS generates.
//!
//! This file has the schema, the checks of its arguments, and the CreateKey request. The rest of the lifecycle is in
//! [`common`].

use aws_sdk_kms::Client;
use aws_sdk_kms::operation::create_key::builders::CreateKeyFluentBuilder;
use aws_sdk_kms::types::{KeyManagerType, KeyMetadata, MultiRegionKeyType, OriginType};
use futures_util::future::join_all;

use super::common::{self, Common, Creation, KeyResource, Rotation, Settings};
use super::handle::{Handle, KeyIdentity, enum_name, is_pending_deletion, spec_of};
use crate::aws::{Cx, OrMissing, if_true, non_empty, region};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::policy::PolicyText;
use crate::managed::{AwsResource, Facts, Location, Owner, Protection, Tagging};
use crate::tfplugin::{Diagnostic, Draft, Field, Listable, Model, Page, Plan, Result, model};

pub const SYMMETRIC_DEFAULT: &str = "SYMMETRIC_DEFAULT";
pub const ENCRYPT_DECRYPT: &str = "ENCRYPT_DECRYPT";
const SIGN_VERIFY: &str = "SIGN_VERIFY";
const KEY_AGREEMENT: &str = "KEY_AGREEMENT";
const GENERATE_VERIFY_MAC: &str = "GENERATE_VERIFY_MAC";
const ENCAPSULATE_DECAPSULATE: &str = "ENCAPSULATE_DECAPSULATE";

pub const KEY_USAGES: [&str; 5] =
    [ENCRYPT_DECRYPT, SIGN_VERIFY, GENERATE_VERIFY_MAC, KEY_AGREEMENT, ENCAPSULATE_DECAPSULATE];

const USAGES_BY_SPEC: [(&[&str], &[&str]); 7] = [
    (&[SYMMETRIC_DEFAULT], &[ENCRYPT_DECRYPT]),
    (&["RSA_2048", "RSA_3072", "RSA_4096"], &[ENCRYPT_DECRYPT, SIGN_VERIFY]),
    (&["ECC_NIST_P256", "ECC_NIST_P384", "ECC_NIST_P521"], &[SIGN_VERIFY, KEY_AGREEMENT]),
    (&["ECC_SECG_P256K1", "ECC_NIST_EDWARDS25519", "ML_DSA_44", "ML_DSA_65", "ML_DSA_87"], &[SIGN_VERIFY]),
    (&["HMAC_224", "HMAC_256", "HMAC_384", "HMAC_512"], &[GENERATE_VERIFY_MAC]),
    (&["ML_KEM_512", "ML_KEM_768", "ML_KEM_1024"], &[ENCAPSULATE_DECAPSULATE]),
    (&["SM2"], &[ENCRYPT_DECRYPT, SIGN_VERIFY, KEY_AGREEMENT]),
];

pub fn key_specs() -> impl Iterator<Item = &'static str> {
    USAGES_BY_SPEC.iter().flat_map(|(specs, _)| specs.iter().copied())
}

/// The error message if a key of this spec does not support this usage.
pub fn usage_mismatch(spec: &str, usage: &str) -> Option<String> {
    let (_, usages) =
        USAGES_BY_SPEC.iter().find(|(specs, usages)| specs.contains(&spec) && !usages.contains(&usage))?;
    Some(format!("A {spec} key cannot be used for {usage}. Set `key_usage` to {}.", usages.join(" or ")))
}

model! {
    /// A customer managed KMS key. A policy that names a principal twice does not hang it, a lost reply
    /// does not duplicate it, and a refresh never leads to its replacement.
    pub struct Key {
        /// What the key is for. Removing the argument leaves the description as it is.
        description: String = optional_computed().length(0, 8192),
        /// The kind of key material.
        customer_master_key_spec: String = default(SYMMETRIC_DEFAULT).one_of(key_specs()).forces_replacement(),
        /// The operations that the key is for. It must suit the key's spec.
        key_usage: String = default(ENCRYPT_DECRYPT).one_of(KEY_USAGES).forces_replacement(),
        /// Whether the key can have replicas in other regions. A new key cannot, unless this is set.
        multi_region: bool = optional_computed().forces_replacement(),
        /// The CloudHSM or external key store to create the key in.
        custom_key_store_id: String = empty_by_default().forces_replacement(),
        /// The key in the external key store that backs this one.
        xks_key_id: String = empty_by_default().forces_replacement(),
        /// Whether the key can be used. Without the argument, a key that someone else has disabled stays so.
        is_enabled: bool = default(true),
        /// Days between a destroy and the key's deletion. KMS uses 30 if it is omitted.
        deletion_window_in_days: Option<i32> = empty_by_default().between(7, 30),
        ..rotation: Rotation,
        ..common: Common,
        ..tagging: Tagging,
        ..protection: Protection,
        ..location: Location,
    }
}

/// Refuses the combinations of arguments that KMS would refuse.
fn validate_combinations(config: &Draft<Key>) -> Vec<Diagnostic> {
    let or_default = |value: String, default: &str| if value.is_empty() { default.to_owned() } else { value };
    let spec = config.get(Key::customer_master_key_spec).map(|spec| or_default(spec, SYMMETRIC_DEFAULT));
    let usage = config.get(Key::key_usage).map(|usage| or_default(usage, ENCRYPT_DECRYPT));
    let key = config.known_part();
    let not_symmetric = spec.as_deref().is_some_and(|spec| spec != SYMMETRIC_DEFAULT);
    let in_custom_store = !key.custom_key_store_id.is_empty();

    let mut errors = Vec::new();
    if let Some(advice) = spec.zip(usage).and_then(|(spec, usage)| usage_mismatch(&spec, &usage)) {
        errors.push(Diagnostic::invalid(Key::key_usage, advice));
    }
    if key.rotation.enable_key_rotation && (not_symmetric || in_custom_store) {
        let advice =
            "KMS rotates only SYMMETRIC_DEFAULT keys outside custom key stores. Remove the argument.";
        errors.push(Diagnostic::invalid(Rotation::enable_key_rotation, advice));
    }
    if config.has(Rotation::rotation_period_in_days.of()) && config.lacks(Rotation::enable_key_rotation.of())
    {
        let advice = "A period has no effect without rotation. Set `enable_key_rotation = true` too.";
        errors.push(Diagnostic::invalid(Rotation::rotation_period_in_days, advice));
    }
    if in_custom_store && (not_symmetric || key.multi_region) {
        let advice = "A custom key store holds only SYMMETRIC_DEFAULT keys, and no multi-region ones. Remove one or the other.";
        errors.push(Diagnostic::invalid(Key::custom_key_store_id, advice));
    }
    if !key.xks_key_id.is_empty() && config.get(Key::custom_key_store_id).is_some_and(|id| id.is_empty()) {
        errors.push(Diagnostic::invalid(
            Key::xks_key_id,
            "An external key needs its store. Set `custom_key_store_id` too.",
        ));
    }
    errors
}

impl AwsResource for Key {
    type Identity = KeyIdentity;
    type Live = KeyMetadata;

    const NOUN: &'static str = "KMS key";
    const OWNER: Option<Owner> = None;

    fn facts(&self) -> Facts<'_, KeyIdentity> {
        // Its loss is always `Loss::Data`: see `HoldsData` in `common/deletion.rs`.
        self.common.facts(None)
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        validate_combinations(config)
            .into_iter()
            .chain(common::validate_primary_region(config, Self::multi_region))
            .collect()
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        common::plan(cx, plan);
        let Some(prior) = plan.prior.clone() else { return Ok(()) };
        let (rotates, period) = (Rotation::enable_key_rotation.of(), Rotation::rotation_period_in_days.of());
        if plan.changes(rotates) && plan.config.lacks(period) {
            plan.set_unknown(period);
        }
        let rotation_changes =
            plan.changes(rotates) || (prior.rotation.enable_key_rotation && plan.changes(period));
        let is_primary = ["", &prior.location.region].contains(&prior.common.primary_region.as_str());
        if rotation_changes
            && is_primary
            && !prior.is_enabled
            && plan.planned.get(Self::is_enabled) == Some(false)
        {
            let advice = "KMS changes the rotation of an enabled key only, so applying this plan fails. \
                          Apply it with `is_enabled = true`, and then disable the key again.";
            cx.warn(Diagnostic::warning("The key is disabled", advice).at(rotates));
        }
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        common::require_primary_here(&self.common.primary_region, &self.location.region)?;
        let (mut wanted, mut key) = (self.clone(), self.open(cx).await?);
        let policy = (!self.common.policy.is_empty()).then(|| self.common.policy.document()).transpose()?;
        let request =
            self.create_request(&key.kms).set_policy(policy.as_ref().map(|policy| policy.to_json()));
        let mut creation = Creation::new(key.clone(), request, policy, self.tagging.tags_all.clone());
        let metadata = creation.send().await?;

        key.id.clone_from(&metadata.key_id);
        self.common.record_identifiers(&metadata);
        (self.common.key_state, self.is_enabled) = (enum_name(metadata.key_state()), true);
        self.rotation = Rotation { enable_key_rotation: false, rotation_period_in_days: Some(0) };
        cx.superseded(Rotation::enable_key_rotation, &false);
        cx.superseded(Self::is_enabled, &true);
        let finished = key.finish_creation(self.settings(), wanted.settings()).await;
        // Remove the marker last. Until Terraform has the key in its state, the marker is the only way to find it.
        creation.clean_up(&metadata).await;
        finished
    }

    async fn look(&self, cx: &Cx) -> Result<Option<KeyMetadata>> {
        let rotates =
            self.customer_master_key_spec == SYMMETRIC_DEFAULT && self.custom_key_store_id.is_empty();
        self.open(cx).await?.look_and_prefetch(&self.common, rotates).await
    }

    async fn refresh(&mut self, cx: &Cx, live: KeyMetadata) -> Result<()> {
        self.record_fixed_attributes(&live);
        self.open(cx).await?.refresh(&live, self.settings()).await.map(drop)
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        self.open(cx).await?.update_settings(self.settings(), planned.clone().settings()).await
    }

    async fn delete(&self, cx: &Cx, permit: &Permit<Deletion>) -> Result<Option<()>> {
        self.open(cx).await?.schedule_deletion(permit, self.deletion_window_in_days.unwrap_or_default()).await
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let live = Handle::open(cx, id, region).await?.describe_existing().await?;
        why_unmanageable(&live).map_or(Ok(Self::stub(&live, region)), |why| Err(Diagnostic::failure(why)))
    }
}

impl KeyResource for Key {
    const ENABLED: Field<Self, bool> = Self::is_enabled;
    const IS_REPLICA: bool = false;

    fn settings(&mut self) -> Settings<'_> {
        let Self { common, description, is_enabled: enabled, tagging, rotation, .. } = self;
        Settings { common, description, enabled, tags_all: &mut tagging.tags_all, rotation: Some(rotation) }
    }
}

impl Key {
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, &self.common.id, &self.location.region).await
    }

    fn create_request(&self, kms: &Client) -> CreateKeyFluentBuilder {
        let origin = match (self.custom_key_store_id.as_str(), self.xks_key_id.as_str()) {
            ("", _) => None,
            (_, "") => Some(OriginType::AwsCloudhsm),
            _ => Some(OriginType::ExternalKeyStore),
        };
        kms.create_key()
            .description(&self.description)
            .key_spec(self.customer_master_key_spec.as_str().into())
            .key_usage(self.key_usage.as_str().into())
            .multi_region(self.multi_region)
            .set_origin(origin)
            .set_custom_key_store_id(non_empty(&self.custom_key_store_id))
            .set_xks_key_id(non_empty(&self.xks_key_id))
            .set_bypass_policy_lockout_safety_check(if_true(self.common.bypass_policy_lockout_safety_check))
    }

    /// Records the attributes that never change. A difference would replace the key, so one that the reply omits
    /// keeps its known value.
    fn record_fixed_attributes(&mut self, key: &KeyMetadata) {
        let reported = [
            (&mut self.customer_master_key_spec, spec_of(key)),
            (&mut self.key_usage, enum_name(key.key_usage())),
            (&mut self.custom_key_store_id, key.custom_key_store_id().unwrap_or_default().to_owned()),
            (
                &mut self.xks_key_id,
                key.xks_key_configuration().and_then(|xks| xks.id.clone()).unwrap_or_default(),
            ),
        ];
        for (known, live) in reported.into_iter().filter(|(_, live)| !live.is_empty()) {
            *known = live;
        }
        self.multi_region = key.multi_region.unwrap_or(self.multi_region);
    }

    fn stub(key: &KeyMetadata, region: &str) -> Self {
        let mut stub = Self { location: Location::in_region(region), ..Self::with_defaults() };
        stub.common.record_identifiers(key);
        stub
    }
}

/// Why this type cannot manage the key.
fn why_unmanageable(key: &KeyMetadata) -> Option<&'static str> {
    let role = key.multi_region_configuration().and_then(|regions| regions.multi_region_key_type());
    if key.key_manager() == Some(&KeyManagerType::Aws) {
        Some(
            "AWS manages this key, and nobody else can change it. Read it with the hardened_kms_key data source.",
        )
    } else if role == Some(&MultiRegionKeyType::Replica) {
        Some("This key is a replica. Import it as hardened_kms_replica_key.")
    } else if key.origin() == Some(&OriginType::External) {
        Some("This key's material was imported. Import it as hardened_kms_external_key.")
    } else {
        None
    }
}

impl Listable for Key {
    type Query = region::Query;

    /// Leaves out the keys that are scheduled for deletion, and those that this type cannot manage.
    async fn list(cx: &Cx, query: region::Query, marker: Option<String>) -> Result<Page<Self>> {
        let keys = Handle::open(cx, "", &query.region.unwrap_or_default()).await?;
        let reply =
            cx.read("kms:ListKeys", || keys.kms.list_keys().set_marker(marker.clone()).send()).await?;
        let handles: Vec<_> =
            reply.keys().iter().filter_map(|key| Some(keys.with_id(key.key_id()?))).collect();
        let mut items = Vec::new();
        for (key, described) in handles.iter().zip(join_all(handles.iter().map(Handle::describe)).await) {
            match described.or_missing() {
                Err(error) if error.is_denied() => {
                    cx.warn(
                        Diagnostic::from(error).into_warning(format!("KMS key {:?} is left out", key.id)),
                    );
                }
                described => items.extend(
                    described?
                        .filter(|key| why_unmanageable(key).is_none() && !is_pending_deletion(key))
                        .map(|key| Self::stub(&key, &keys.region)),
                ),
            }
        }
        Ok(Page { items, next: reply.next_marker })
    }
}
