//! `hardened_kms_key`.

pub(super) mod create_once;
pub(super) mod marker;
mod model;
pub(super) mod spec;

use aws_sdk_kms::Client;
use aws_sdk_kms::operation::create_key::builders::CreateKeyFluentBuilder;
use aws_sdk_kms::types::{KeyManagerType, KeyMetadata, MultiRegionKeyType, OriginType};
use futures_util::future::join_all;
pub use model::Key;

use self::create_once::Creation;
use super::any_key::{self, AnyKey, Rotation, Settings};
use super::handle::{Handle, KeyIdentity, is_being_deleted, name_of, spec_of};
use crate::aws::{Cx, OrMissing, if_true, non_empty, region};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::policy::PolicyText;
use crate::managed::{AwsResource, Facts, Location, Owner};
use crate::tfplugin::{Diagnostic, Draft, Field, Listable, Model, Page, Plan, Result};

impl AwsResource for Key {
    type Identity = KeyIdentity;
    type Live = KeyMetadata;

    const NOUN: &'static str = "KMS key";
    const OWNER: Option<Owner> = None;

    fn facts(&self) -> Facts<'_, KeyIdentity> {
        self.core.facts(None)
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        model::validate(config)
            .into_iter()
            .chain(any_key::validate_primary_region(config, Self::multi_region))
            .collect()
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        any_key::plan(cx, plan);
        let Some(prior) = plan.prior.clone() else { return Ok(()) };
        let (rotates, period) = (Rotation::enable_key_rotation.of(), Rotation::rotation_period_in_days.of());
        if plan.changes(rotates) && plan.config.lacks(period) {
            plan.set_unknown(period);
        }
        let rotation_changes =
            plan.changes(rotates) || (prior.rotation.enable_key_rotation && plan.changes(period));
        let is_primary = ["", &prior.place.region].contains(&prior.core.primary_region.as_str());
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
        any_key::require_primary_here(&self.core.primary_region, &self.place.region)?;
        let (mut wanted, mut key) = (self.clone(), self.open(cx).await?);
        let policy = (!self.core.policy.is_empty()).then(|| self.core.policy.document()).transpose()?;
        let request = self.request(&key.kms).set_policy(policy.as_ref().map(|policy| policy.to_json()));
        let mut creation = Creation::new(key.clone(), request, policy, self.tagging.tags_all.clone());
        let metadata = creation.send().await?;

        key.id.clone_from(&metadata.key_id);
        self.core.identify(&metadata);
        (self.core.key_state, self.is_enabled) = (name_of(metadata.key_state()), true);
        self.rotation = Rotation { enable_key_rotation: false, rotation_period_in_days: Some(0) };
        cx.superseded(Rotation::enable_key_rotation, &false);
        cx.superseded(Self::is_enabled, &true);
        let finished = key.finish_creation(self.settings(), wanted.settings()).await;
        // Last, since until core has the key in its state, the marker is all that leads to it.
        creation.clean_up(&metadata).await;
        finished
    }

    async fn look(&self, cx: &Cx) -> Result<Option<KeyMetadata>> {
        let rotates = self.customer_master_key_spec == spec::SYMMETRIC && self.custom_key_store_id.is_empty();
        self.open(cx).await?.look_ahead(&self.core, rotates).await
    }

    async fn refresh(&mut self, cx: &Cx, live: KeyMetadata) -> Result<()> {
        self.record_origin(&live);
        self.open(cx).await?.refresh(&live, self.settings()).await.map(drop)
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        self.open(cx).await?.converge(self.settings(), planned.clone().settings()).await
    }

    async fn delete(&self, cx: &Cx, permit: &Permit<Deletion>) -> Result<Option<()>> {
        self.open(cx).await?.schedule_deletion(permit, self.deletion_window_in_days.unwrap_or_default()).await
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let live = Handle::open(cx, id, region).await?.expect().await?;
        unsuitable(&live).map_or(Ok(Self::stub(&live, region)), |why| Err(Diagnostic::failure(why)))
    }
}

impl AnyKey for Key {
    const ENABLED: Field<Self, bool> = Self::is_enabled;
    const IS_REPLICA: bool = false;

    fn settings(&mut self) -> Settings<'_> {
        let Self { core, description, is_enabled: enabled, tagging, rotation, .. } = self;
        Settings { core, description, enabled, tags_all: &mut tagging.tags_all, rotation: Some(rotation) }
    }
}

impl Key {
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, &self.core.id, &self.place.region).await
    }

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
            .set_bypass_policy_lockout_safety_check(if_true(self.core.bypass_policy_lockout_safety_check))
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

    fn stub(key: &KeyMetadata, region: &str) -> Self {
        let mut stub = Self { place: Location::in_region(region), ..Self::with_defaults() };
        stub.core.identify(key);
        stub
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
                        .map(|key| Self::stub(&key, &keys.region)),
                ),
            }
        }
        Ok(Page { items, next: reply.next_marker })
    }
}
