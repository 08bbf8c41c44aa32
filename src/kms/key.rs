//! `hardened_kms_key`.

use aws_sdk_kms::Client;
use aws_sdk_kms::operation::create_key::builders::CreateKeyFluentBuilder;
use aws_sdk_kms::types::{KeyManagerType, KeyMetadata, MultiRegionKeyType, OriginType};
use futures_util::future::join_all;

use super::create_once::Creation;
use super::handle::{Handle, Rotation, is_being_deleted, name_of, spec_of};
use super::key_spec;
use super::managed::{self, KeyIdentity, KeyModel, key_model};
use super::settings::Settings;
use crate::aws::policy::{KeyPolicy, PolicyText};
use crate::aws::tags::{self, Tags};
use crate::aws::{Aws, Cx, OrMissing, non_empty, region};
use crate::tfplugin::{Diagnostic, Draft, Import, Listable, Page, Plan, Resource, Result};

key_model! {
    /// A customer managed KMS key. A policy that names a principal twice does not hang it, a lost reply
    /// does not duplicate it, and a refresh never leads to its replacement.
    pub struct Key {
        enabled as is_enabled;
        /// What the key is for. Removing the argument leaves the description as it is.
        description: String = optional_computed().length(0, 8192),
        /// The kind of key material.
        customer_master_key_spec: String = default(key_spec::SYMMETRIC).one_of(key_spec::specs()).forces_replacement(),
        /// The operations that the key is for. It must suit the key's spec.
        key_usage: String = default(key_spec::ENCRYPT).one_of(key_spec::USAGES).forces_replacement(),
        /// Whether the key can have replicas in other regions. A new key cannot, unless this is set.
        multi_region: bool = optional_computed().forces_replacement(),
        /// The CloudHSM or external key store to create the key in.
        custom_key_store_id: String = empty_by_default().forces_replacement(),
        /// The key in the external key store that backs this one.
        xks_key_id: String = empty_by_default().forces_replacement(),
        /// Whether KMS rotates the key material. Only for symmetric encryption keys.
        enable_key_rotation: bool = default(false),
        /// Days between rotations. KMS uses 365 if it is omitted.
        rotation_period_in_days: Option<i32> = optional_computed().between(90, 2560),
        /// Days between a destroy and the key's deletion. KMS uses 30 if it is omitted.
        deletion_window_in_days: Option<i32> = empty_by_default().between(7, 30),
    }
}

impl Resource for Key {
    type Provider = Aws;
    type Identity = KeyIdentity;

    const NOUN: &'static str = "KMS key";

    fn label(&self) -> &str {
        &self.id
    }

    fn identity(&self) -> Option<KeyIdentity> {
        self.common().identity()
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        key_spec::validate(config).into_iter().chain(tags::validate(config, Self::tags)).collect()
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        managed::plan(cx, plan).await?;
        let Some(prior) = plan.prior.clone() else { return Ok(()) };
        if plan.changes(Self::enable_key_rotation) && plan.config.lacks(Self::rotation_period_in_days) {
            plan.set_unknown(Self::rotation_period_in_days);
        }
        let rotation_changes = plan.changes(Self::enable_key_rotation)
            || (prior.enable_key_rotation && plan.changes(Self::rotation_period_in_days));
        if rotation_changes && !prior.is_enabled && plan.planned.get(Self::is_enabled) == Some(false) {
            let advice = "KMS changes the rotation of an enabled key only, so applying this plan fails. \
                          Apply it with `is_enabled = true`, and then disable the key again.";
            cx.warn(Diagnostic::warning("The key is disabled", advice).at(Self::enable_key_rotation));
        }
        Ok(())
    }

    fn allow_destroy(&self) -> Result<()> {
        self.common().allow_destroy()
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let mut state = self.common();
        let wanted = state.wanted(cx);
        let mut key = state.open(cx).await?;
        let policy = (!self.policy.is_empty()).then(|| self.policy.document()).transpose()?;
        let request = self.request(&key.kms).set_policy(policy.as_ref().map(|policy| policy.to_json()));
        let mut creation = Creation::new(key.clone(), request, policy, wanted.tags_all.clone());
        let metadata = creation.send().await?;

        key.id.clone_from(&metadata.key_id);
        state.identify(&metadata, &key.region);
        let rotation = Rotation::default();
        state.settings =
            Settings { key_state: name_of(metadata.key_state()), enabled: true, rotation, ..wanted.clone() };
        self.record(state.clone());
        cx.superseded(Self::enable_key_rotation, &false);
        cx.superseded(Self::is_enabled, &true);

        let ((), finished) = tokio::join!(
            creation.clean_up(&metadata),
            managed::finish_creation(&mut key, &mut state, &wanted)
        );
        self.record(state);
        self.rotation_period_in_days.get_or_insert(0);
        finished
    }

    async fn read(mut self, cx: &Cx) -> Result<Option<Self>> {
        let Some(key) = managed::read(cx, &mut self).await? else { return Ok(None) };
        self.record_origin(&key);
        Ok(Some(self))
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        managed::update(cx, self, planned).await
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        managed::delete(cx, &self.common()).await
    }

    async fn import(cx: &Cx, import: Import<KeyIdentity>) -> Result<Self> {
        let (key, metadata) = managed::import(cx, import).await?;
        unsuitable(&metadata).map_or(Ok(key), |why| Err(Diagnostic::failure(why)))
    }
}

impl Key {
    fn request(&self, kms: &Client) -> CreateKeyFluentBuilder {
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
            .bypass_policy_lockout_safety_check(self.bypass_policy_lockout_safety_check)
    }

    /// These never change, and a difference replaces the key: so what a reply leaves out stays as it is.
    fn record_origin(&mut self, key: &KeyMetadata) {
        let reported = [
            (&mut self.customer_master_key_spec, spec_of(key)),
            (&mut self.key_usage, name_of(key.key_usage())),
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

    // hashicorp/aws stores 0 for a number that is not set.
    fn deletion_window(&self) -> Option<i32> {
        self.deletion_window_in_days.filter(|days| *days != 0)
    }

    fn rotation(&self) -> Rotation {
        Rotation {
            enabled: self.enable_key_rotation,
            period_in_days: self.rotation_period_in_days.filter(|days| *days != 0),
        }
    }

    fn record_rotation(&mut self, rotation: Rotation) {
        self.enable_key_rotation = rotation.enabled;
        self.rotation_period_in_days = rotation.period_in_days.or(self.rotation_period_in_days.and(Some(0)));
    }
}

/// Why this type cannot manage the key.
fn unsuitable(key: &KeyMetadata) -> Option<&'static str> {
    let role = key.multi_region_configuration().and_then(|regions| regions.multi_region_key_type());
    if key.key_manager() == Some(&KeyManagerType::Aws) {
        Some(
            "AWS manages this key, and nobody else can change it. Read it with the hardened_kms_key data source.",
        )
    } else if role == Some(&MultiRegionKeyType::Replica) {
        Some("This key is a replica. Import it as hardened_kms_replica_key.")
    } else if key.origin() == Some(&OriginType::External) {
        Some("This key's material was imported. Manage it with aws_kms_external_key of hashicorp/aws.")
    } else {
        None
    }
}

impl Listable for Key {
    type Query = region::Query;

    /// Leaves out the keys that are scheduled for deletion, and those that this type cannot manage.
    async fn list(cx: &Cx, query: region::Query, marker: Option<String>) -> Result<Page<Self>> {
        let keys = Handle::open(cx, "", &query.region.unwrap_or_default(), "").await?;
        let reply =
            cx.read("kms:ListKeys", || keys.kms.list_keys().set_marker(marker.clone()).send()).await?;
        let handles: Vec<_> = reply.keys().iter().filter_map(|key| Some(keys.other(key.key_id()?))).collect();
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
                        .filter(|key| unsuitable(key).is_none() && !is_being_deleted(key))
                        .map(|key| managed::stub::<Self>(&key, &keys.region)),
                ),
            }
        }
        Ok(Page { items, next: reply.next_marker })
    }
}
