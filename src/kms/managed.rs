//! What a key and a replica key have in common: attributes, plan, refresh, update and delete.

use aws_sdk_kms::types::{KeyMetadata, KeyState};

use super::deletion;
use super::handle::{Handle, is_pending_deletion, name_of};
use super::settings::Settings;
use crate::aws::identity::{self, Locate};
use crate::aws::policy::{self, KeyPolicy};
use crate::aws::tags::{self, Tags};
use crate::aws::{Cx, presence, protection, region};
use crate::tfplugin::{Diagnostic, Field, Import, Model, Plan, Result, model};
use crate::wait::{Probe, Wait};

model! {
    pub struct KeyIdentity {
        /// The key's id.
        id: String = required(),
        account_id: Option<String> = identity::account_id(),
        region: Option<String> = identity::region(),
    }
}

impl Locate for KeyIdentity {
    fn locate(self) -> (String, Option<String>, Option<String>) {
        (self.id, self.account_id, self.region)
    }
}

/// The attributes that [`key_model!`] declares, apart from the type that has them.
#[derive(Clone, Debug, Default)]
pub struct Common {
    pub id: String,
    pub arn: String,
    pub region: String,
    pub deletion_window_in_days: Option<i32>,
    pub deletion_protection: bool,
    pub restore_if_deleted: bool,
    pub settings: Settings,
}

pub struct Fields<M> {
    pub region: Field<M, String>,
    pub key_state: Field<M, String>,
    pub enabled: Field<M, bool>,
    pub policy: Field<M, KeyPolicy>,
    pub tags: Field<M, Tags>,
    pub tags_all: Field<M, Tags>,
}

/// A model declared with [`key_model!`]. Rotation is left to the type, since a replica only follows.
pub trait KeyModel: Model {
    const FIELDS: Fields<Self>;

    fn common(&self) -> Common;
    fn record(&mut self, common: Common);
}

/// [`model!`], with the attributes that both kinds of key have. The first line names the one that differs.
macro_rules! key_model {
    ($(#[doc = $doc:literal])* pub struct $name:ident { enabled as $enabled:ident; $($own:tt)* }) => {
        $crate::tfplugin::model! {
            $(#[doc = $doc])*
            pub struct $name {
                $($own)*
                /// Whether the key can be used.
                $enabled: bool = default(true),
                /// The key policy, as JSON. It is compared by meaning, and sent without duplicate principals.
                /// A new key without one gets KMS's default. Removing the argument leaves the key's policy as
                /// it is, and stops managing it.
                policy: KeyPolicy = optional_computed().empty_is_omitted(),
                /// Writes the policy even if it locks this caller out of the key.
                bypass_policy_lockout_safety_check: bool = default(false),
                tags: Tags = tags::attribute(),
                tags_all: Tags = tags::all_attribute(),
                deletion_protection: bool = $crate::aws::protection::attribute(),
                /// If the key is found scheduled for deletion, cancels that instead of failing.
                restore_if_deleted: bool = default(false),
                region: String = $crate::aws::region::attribute(),
                timeouts: Option<$crate::tfplugin::Timeouts> = block(),
                /// The key's id.
                id: String = computed(),
                /// The key's id.
                key_id: String = computed(),
                /// The key's ARN.
                arn: String = computed(),
                /// The key's state, such as `Enabled`, `Disabled` or `PendingDeletion`.
                key_state: String = computed(),
            }
        }

        impl managed::KeyModel for $name {
            const FIELDS: managed::Fields<Self> = managed::Fields {
                region: Self::region,
                key_state: Self::key_state,
                enabled: Self::$enabled,
                policy: Self::policy,
                tags: Self::tags,
                tags_all: Self::tags_all,
            };

            fn common(&self) -> managed::Common {
                managed::Common {
                    id: self.id.clone(),
                    arn: self.arn.clone(),
                    region: self.region.clone(),
                    deletion_window_in_days: self.deletion_window(),
                    deletion_protection: self.deletion_protection,
                    restore_if_deleted: self.restore_if_deleted,
                    settings: super::settings::Settings {
                        key_state: self.key_state.clone(),
                        description: self.description.clone(),
                        enabled: self.$enabled,
                        policy: self.policy.clone(),
                        bypass_lockout_check: self.bypass_policy_lockout_safety_check,
                        rotation: self.rotation(),
                        tags: self.tags.clone(),
                        tags_all: self.tags_all.clone(),
                    },
                }
            }

            fn record(&mut self, managed::Common { id, arn, region, settings, .. }: managed::Common) {
                (self.key_id, self.id, self.arn, self.region) = (id.clone(), id, arn, region);
                (self.key_state, self.$enabled) = (settings.key_state, settings.enabled);
                (self.description, self.policy) = (settings.description, settings.policy);
                (self.tags, self.tags_all) = (settings.tags, settings.tags_all);
                self.record_rotation(settings.rotation);
            }
        }
    };
}
pub(super) use key_model;

impl Common {
    pub async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, &self.id, &self.region, &self.arn).await
    }

    pub fn identify(&mut self, key: &KeyMetadata, region: &str) {
        (self.id, self.region) = (key.key_id.clone(), region.to_owned());
        self.arn = key.arn().unwrap_or_default().to_owned();
    }

    pub fn identity(&self) -> Option<KeyIdentity> {
        identity::home(&self.arn).map(|(account_id, region)| KeyIdentity {
            id: self.id.clone(),
            account_id,
            region,
        })
    }

    /// The planned settings, with the provider's default tags.
    pub fn wanted(&self, cx: &Cx) -> Settings {
        Settings { tags_all: cx.provider.tags.all(&self.settings.tags), ..self.settings.clone() }
    }

    /// A key that is scheduled for deletion already has nothing left to protect.
    pub fn allow_destroy(&self) -> Result<()> {
        protection::refuse_if(self.deletion_protection && !is_pending_deletion(&self.settings.key_state))
    }
}

pub async fn plan<M: KeyModel>(cx: &Cx, plan: &mut Plan<M>) -> Result<()> {
    let fields = M::FIELDS;
    region::plan(cx, plan, fields.region).await?;
    tags::plan(cx, plan, fields.tags, fields.tags_all)?;
    policy::plan(cx, plan, fields.policy);
    let Some(prior) = plan.prior.as_ref().map(M::common) else { return Ok(()) };
    let replacing = plan.replacing();
    if !replacing.is_empty() {
        cx.warn(Diagnostic::warning(
            format!("This plan replaces KMS key {:?}", prior.id),
            format!(
                "The change to {} needs a new key. Once the old one is deleted, data encrypted under it will \
                 become unreadable. Re-encrypt that data first, or add the new key as a second resource.",
                replacing.join(", ")
            ),
        ));
        return Ok(());
    }
    claim_policy(cx, &prior.arn, &plan.config.get(fields.policy).unwrap_or_default());
    let pending_deletion = is_pending_deletion(&prior.settings.key_state);
    if pending_deletion {
        cx.warn(deletion::warning(&prior.id, plan.planned.known_part().common().restore_if_deleted));
    }
    if pending_deletion || plan.changes(fields.enabled) {
        plan.set_unknown(fields.key_state);
    }
    Ok(())
}

fn claim_policy(cx: &Cx, arn: &str, policy: &KeyPolicy) {
    policy::claim(cx, arn, "the key's own `policy` argument", policy);
}

/// Takes a key that KMS has just made with the description, policy and tags of `wanted` the rest of the way.
pub async fn finish_creation(key: &mut Handle<'_>, state: &mut Common, wanted: &Settings) -> Result<()> {
    let cx = key.cx;
    presence::note_created(cx);
    claim_policy(cx, &state.arn, &wanted.policy);
    key.state_is_fresh = true;
    if let Err(slow) = await_usable(key, &mut state.settings).await {
        let summary = format!("KMS key {:?} was created, but is not ready yet", state.id);
        cx.warn(slow.into_warning(summary).and("It is recorded. The next plan shows what is left to do."));
        return Ok(());
    }
    let before = Settings { policy: KeyPolicy::default(), tags_all: Tags::new(), ..state.settings.clone() };
    key.write_changes(&mut state.settings, wanted).await?;
    key.confirm(&before, &state.settings, true).await;
    if wanted.policy.is_empty() {
        match key.patiently(|| key.policy()).await {
            Ok(default) => state.settings.policy = policy::minified(&default),
            Err(error) => {
                cx.warn(Diagnostic::from(error).into_warning("Could not read the key's default policy"))
            }
        }
    }
    Ok(())
}

/// Waits out the states in which KMS refuses changes for a while.
async fn await_usable(key: &Handle<'_>, current: &mut Settings) -> Result<()> {
    let is_passing = |state: &str| matches!(KeyState::from(state), KeyState::Creating | KeyState::Updating);
    if !is_passing(&current.key_state) {
        return Ok(());
    }
    let probe = || async {
        Ok::<_, Diagnostic>(match key.look().await?.map(|found| name_of(found.key_state())) {
            Some(state) if !is_passing(&state) => Probe::Ready(state),
            state => Probe::Pending(format!("the key is {}", state.as_deref().unwrap_or("not visible yet"))),
        })
    };
    current.key_state = Wait::new(&key.cx.budget).until(probe).await?;
    Ok(())
}

/// Refreshes the common attributes, and returns the key's metadata for the rest.
pub async fn read<M: KeyModel>(cx: &Cx, model: &mut M) -> Result<Option<KeyMetadata>> {
    let mut state = model.common();
    let key = state.open(cx).await?;
    let Some(metadata) = presence::find(cx, &state.arn, || key.look()).await? else { return Ok(None) };
    if state.arn.is_empty() {
        cx.warn(Diagnostic::warning(
            format!("KMS key {:?} may be tainted: untaint it before you apply", state.id),
            "Its state has only an id, which is what hashicorp/aws leaves when it times out waiting for the policy. \
             The key itself is sound, but Terraform replaces a tainted resource. If the plan says that it is \
             tainted, run `terraform untaint` on it, and plan again.",
        ));
    }
    state.identify(&metadata, &key.region);
    key.refresh(&metadata, &mut state.settings).await?;
    model.record(state);
    Ok(Some(metadata))
}

pub async fn update<M: KeyModel>(cx: &Cx, model: &mut M, planned: &M) -> Result<()> {
    let mut state = model.common();
    let result = converge(&mut state.open(cx).await?, &mut state.settings, &planned.common()).await;
    model.record(state);
    result
}

/// Takes an existing key from its `current` settings to the planned ones, restoring it first if it may.
pub async fn converge(key: &mut Handle<'_>, current: &mut Settings, planned: &Common) -> Result<()> {
    let restoring = is_pending_deletion(&current.key_state);
    if restoring && !planned.restore_if_deleted {
        return Err(deletion::refusal());
    }
    // A state that was not refreshed can hold tags that are ignored by now, and those must not be removed.
    current.tags_all = key.cx.provider.tags.visible(current.tags_all.clone());
    let mut before = current.clone();
    if restoring {
        key.cancel_deletion(current).await?;
        // Whatever state the key ends in, it is one to confirm.
        before.enabled = !planned.settings.enabled;
    }
    await_usable(key, current).await?;
    key.write_changes(current, &planned.wanted(key.cx)).await?;
    key.confirm(&before, current, false).await;
    Ok(())
}

pub async fn delete(cx: &Cx, state: &Common) -> Result<()> {
    let key = state.open(cx).await?;
    if state.deletion_protection {
        // The state says that deletion is pending, or we would not be here. That may have been cancelled since.
        let pending = presence::find(cx, &state.arn, || key.is_pending_deletion()).await?;
        return protection::refuse_if(pending == Some(false));
    }
    key.schedule_deletion(&state.arn, state.deletion_window_in_days).await
}

/// Finds the key that an import names by id, ARN or alias.
pub async fn import<M: KeyModel>(cx: &Cx, import: Import<KeyIdentity>) -> Result<(M, KeyMetadata)> {
    let wanted = import.wanted(cx).await?;
    let metadata = Handle::open(cx, &wanted.id, &wanted.region, "").await?.expect().await?;
    Ok((stub(&metadata, &wanted.region), metadata))
}

/// Enough of a key for a refresh.
pub fn stub<M: KeyModel>(metadata: &KeyMetadata, region: &str) -> M {
    let mut model = M::with_defaults();
    let mut state = model.common();
    state.identify(metadata, region);
    model.record(state);
    model
}
