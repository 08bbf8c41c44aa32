//! `hardened_kms_replica_key`.

use aws_sdk_kms::types::{KeyMetadata, KeyState, MultiRegionKeyType};

use super::handle::{
    Handle, Rotation, can_rotate, is_being_deleted, is_pending_deletion, may_date_from, name_of, spec_of,
    state_refusal, tag_list,
};
use super::managed::{self, Common, KeyIdentity, KeyModel, key_model};
use super::settings::Settings;
use crate::aws::policy::{self, KeyPolicy, PolicyText};
use crate::aws::tags::{self, Tags};
use crate::aws::{Arn, Aws, AwsError, Cx, KeyRef, unless_denied};
use crate::tfplugin::{Diagnostic, Draft, Import, Plan, Resource, Result, now};
use crate::wait::Probe;

key_model! {
    /// A replica of a multi-region KMS key. It shares the primary's key material, and has its own policy,
    /// description, tags and state.
    pub struct ReplicaKey {
        enabled as enabled;
        /// ARN of the multi-region primary key, which is in another region.
        primary_key_arn: String = required().check(check_primary).forces_replacement(),
        /// What the key is for.
        description: String = empty_by_default().length(0, 8192),
        /// Days between a destroy and the replica's deletion.
        deletion_window_in_days: i32 = default(30).between(7, 30),
        /// The kind of key material, as on the primary.
        key_spec: String = computed(),
        /// The operations that the key is for, as on the primary.
        key_usage: String = computed(),
        /// Whether KMS rotates the key material, as set on the primary.
        key_rotation_enabled: bool = computed(),
    }
}

fn check_primary(text: &str) -> Result<(), String> {
    Arn::check(text)?;
    if KeyRef::from(text).short().starts_with("mrk-") {
        return Ok(());
    }
    Err("This is not a multi-region key, whose id starts with mrk-. Create the primary with `multi_region = true`.".to_owned())
}

fn how_to_import(replica: &Handle<'_>) -> String {
    format!("Import it with the id {}@{}.", replica.id, replica.region)
}

fn warn_unfinished(cx: &Cx, error: Diagnostic) {
    let summary = "The replica exists, but not all of its settings were applied";
    cx.warn(error.into_warning(summary).and("It is recorded. The next plan shows what is left to do."));
}

impl Resource for ReplicaKey {
    type Provider = Aws;
    type Identity = KeyIdentity;

    const NOUN: &'static str = "KMS replica key";

    fn label(&self) -> &str {
        &self.id
    }

    fn identity(&self) -> Option<KeyIdentity> {
        self.common().identity()
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        Vec::from_iter(tags::validate(config, Self::tags))
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        let primary = plan.config.get(Self::primary_key_arn).unwrap_or_default();
        // The role of primary can move between a key's regions, and the replica stays the same key.
        if plan.prior.as_ref().is_some_and(|prior| prior.id == KeyRef::from(&*primary).short()) {
            plan.keep_prior(Self::primary_key_arn);
        }
        managed::plan(cx, plan).await?;
        match (Arn::parse(&primary), plan.planned.get(Self::region)) {
            (Some(primary), Some(region)) if plan.prior.is_none() && primary.region == region => {
                let advice = format!(
                    "The primary key is in {region} too. Set `region` to the one that the replica is for."
                );
                Err(Diagnostic::invalid(Self::region, advice))
            }
            _ => Ok(()),
        }
    }

    fn allow_destroy(&self) -> Result<()> {
        self.common().allow_destroy()
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let mut state = self.common();
        let wanted = state.wanted(cx);
        let mut replica =
            Handle::open(cx, KeyRef::from(&*self.primary_key_arn).short(), &self.region, "").await?;
        let metadata = self.replicate(&replica, &wanted).await?;
        let key_state = name_of(metadata.key_state());
        state.identify(&metadata, &replica.region);
        self.record_origin(&metadata);
        if is_pending_deletion(&key_state) {
            return self.restore(&mut replica, &metadata, state).await;
        }

        state.settings = Settings { key_state, enabled: true, ..wanted.clone() };
        self.record(state.clone());
        cx.superseded(Self::enabled, &true);
        cx.superseded(Self::key_state, &KeyState::Creating.to_string());
        let finished = managed::finish_creation(&mut replica, &mut state, &wanted).await;
        self.record(state);
        if can_rotate(&metadata) {
            // The next refresh corrects it, so failing to read it is no reason to taint a key.
            let rotation = unless_denied(cx, replica.rotation().await).ok().flatten();
            self.key_rotation_enabled = rotation.is_some_and(|rotation| rotation.enabled);
        }
        // A tainted replica would be scheduled for deletion, and then block its region for the whole window.
        finished.unwrap_or_else(|error| warn_unfinished(cx, error));
        Ok(())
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
        match metadata.multi_region_configuration().and_then(|regions| regions.multi_region_key_type()) {
            Some(MultiRegionKeyType::Replica) => Ok(key),
            _ => Err(Diagnostic::failure(
                "This key is no replica. Import it as hardened_kms_key, or name the replica's region: `id@region`.",
            )),
        }
    }
}

impl ReplicaKey {
    /// The new replica, or an old one that is pending deletion and may be restored.
    async fn replicate(&self, replica: &Handle<'_>, wanted: &Settings) -> Result<KeyMetadata> {
        let (cx, started) = (replica.cx, now().as_second());
        let primary = Handle::open(cx, &self.primary_key_arn, "", "").await?;
        let policy = (!wanted.policy.is_empty()).then(|| wanted.policy.document()).transpose()?;
        let request = primary.kms.replicate_key().key_id(&primary.id).replica_region(&replica.region);
        let request = request
            .description(&wanted.description)
            .set_policy(policy.as_ref().map(|policy| policy.to_json()))
            .bypass_policy_lockout_safety_check(wanted.bypass_lockout_check)
            .set_tags(tag_list(&wanted.tags_all)?);
        let how_to_import = how_to_import(replica);
        let error = match primary.patiently(|| cx.write("kms:ReplicateKey", || request.clone().send())).await
        {
            Ok(reply) => match reply.replica_key_metadata {
                Some(metadata) => return Ok(metadata),
                None => AwsError::incomplete("kms:ReplicateKey").doubted(),
            },
            Err(error) => error,
        };
        if error.is("AlreadyExistsException") {
            // A region holds one replica of a key, so after a lost reply a new one is ours.
            let shielded = cx.shielded(cx.budget.remaining());
            let replica = Handle { cx: &shielded, ..replica.clone() };
            // One stale read would take a deleted replica for a live one, or the reverse.
            let probe = || async {
                Ok::<_, Diagnostic>(Probe::Ready(replica.patiently(|| replica.describe()).await?))
            };
            let same = |a: &KeyMetadata, b: &KeyMetadata| is_being_deleted(a) == is_being_deleted(b);
            let existing = shielded.wait_out_lag().until_steady(probe, same).await;
            let existing = existing.map_err(|_| error.advising(&how_to_import))?;
            return match (is_being_deleted(&existing), self.restore_if_deleted) {
                (true, true) => Ok(existing),
                (true, false) => Err(error.advising(
                    "The region's replica is scheduled for deletion. Set `restore_if_deleted = true` to take it back.",
                )),
                (false, _) if error.in_doubt && may_date_from(&existing, started) => Ok(existing),
                (false, _) => Err(error.advising(format!("The region has a replica already. {how_to_import}"))),
            };
        }
        Err(match error {
            _ if error.in_doubt => {
                Diagnostic::from(error).and(format!("If the replica exists now: {how_to_import}"))
            }
            _ if error.is("MalformedPolicyDocumentException") => policy::refusal(error, policy.as_ref()),
            _ => state_refusal(error),
        })
    }

    /// Takes back a replica that is pending deletion. Data may depend on it, so nothing may taint it.
    async fn restore(
        &mut self,
        replica: &mut Handle<'_>,
        metadata: &KeyMetadata,
        planned: Common,
    ) -> Result<()> {
        let mut state = Common { settings: Settings::default(), ..planned.clone() };
        replica.refresh(metadata, &mut state.settings).await?;
        match managed::converge(replica, &mut state.settings, &planned).await {
            Err(error) if is_pending_deletion(&state.settings.key_state) => {
                return Err(error.and(format!(
                    "If the replica is no longer pending deletion: {}",
                    how_to_import(replica)
                )));
            }
            Err(error) => warn_unfinished(replica.cx, error),
            Ok(()) => {}
        }
        self.record(state);
        Ok(())
    }

    fn record_origin(&mut self, key: &KeyMetadata) {
        (self.key_spec, self.key_usage) = (spec_of(key), name_of(key.key_usage()));
        if self.primary_key_arn.is_empty() {
            let primary = key.multi_region_configuration().and_then(|regions| regions.primary_key()?.arn());
            self.primary_key_arn = primary.unwrap_or_default().to_owned();
        }
    }

    fn deletion_window(&self) -> Option<i32> {
        Some(self.deletion_window_in_days).filter(|days| *days != 0)
    }

    fn rotation(&self) -> Rotation {
        Rotation { enabled: self.key_rotation_enabled, period_in_days: None }
    }

    fn record_rotation(&mut self, rotation: Rotation) {
        self.key_rotation_enabled = rotation.enabled;
    }
}
