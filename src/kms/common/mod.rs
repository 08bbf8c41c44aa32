//! What the four key types share.
//!
//! Each type embeds the attributes in [`Common`] and implements [`KeyResource`], which exposes its changeable
//! [`Settings`]. The lifecycle then works on those:
//!
//! - [`plan`] plans them, with [`omitted`] for arguments that are not set and [`failover`] for `primary_region`.
//! - [`create`] makes exactly one key, even if a reply is lost.
//! - [`refresh`] reads the settings, and [`update`] writes and confirms them.
//! - [`deletion`] schedules and cancels a key's deletion.

mod create;
mod deletion;
mod failover;
mod omitted;
mod refresh;
mod update;

pub use create::{Creation, Marker};
pub use failover::{require_primary_here, validate as validate_primary_region};
pub use omitted::DisabledBy;

use aws_sdk_kms::types::{KeyMetadata, KeyState};

use super::handle::{KeyIdentity, is_deletion_state, primary_region};
use crate::aws::tags::Tags;
use crate::aws::{Cx, region};
use crate::managed::policy::{self, KeyPolicy};
use crate::managed::{AwsResource, Claim, Facts, Location, Loss, Part};
use crate::tfplugin::{Embeds, Field, Plan, model};

model! {
    pub struct Common {
        /// The key policy, as JSON. It is compared by meaning, and sent without duplicate principals.
        /// A new key without one gets KMS's default. Removing the argument leaves the key's policy as
        /// it is, and stops managing it.
        policy: KeyPolicy = optional_computed().empty_is_omitted(),
        /// Writes the policy even if it locks this caller out of the key.
        bypass_policy_lockout_safety_check: bool = default(false),
        /// If the key is found scheduled for deletion, cancels that instead of failing.
        restore_if_deleted: bool = default(false),
        /// For a multi-region key, the region of its primary. Setting it moves the primary to the replica there; the
        /// resources of all its regions keep working. Set it on one of them only, or to the same on all.
        primary_region: String = optional_computed().empty_is_omitted().check(region::check),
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

model! {
    pub struct Rotation {
        /// Whether KMS rotates the key material. Only for symmetric encryption keys. Without the argument, a rotation
        /// that someone else has switched on stays on.
        enable_key_rotation: bool = default(false),
        /// Days between rotations. KMS uses 365 if it is omitted.
        rotation_period_in_days: Option<i32> = optional_computed().between(90, 2560),
    }
}

impl Common {
    pub fn record_identifiers(&mut self, key: &KeyMetadata) {
        (self.id, self.key_id) = (key.key_id.clone(), key.key_id.clone());
        self.arn = key.arn().unwrap_or_default().to_owned();
        self.primary_region = primary_region(key).to_owned();
    }

    pub fn is_pending_deletion(&self) -> bool {
        is_deletion_state(&self.key_state)
    }

    /// `future_id` is the id that the key will have once created, if known. A replica has the id of its primary.
    pub fn facts(&self, future_id: Option<&str>) -> Facts<'_, KeyIdentity> {
        Facts {
            label: &self.id,
            object_arn: &self.arn,
            identity: KeyIdentity::of(&self.id),
            claim: Claim::new(future_id, [Part::Whole]).with_policy(&self.policy),
            loss: Loss::Data(self),
        }
    }
}

impl Rotation {
    /// hashicorp/aws stores 0 for a number that is not set.
    pub fn period(&self) -> Option<i32> {
        self.rotation_period_in_days.filter(|days| *days != 0)
    }
}

/// A key's changeable settings, borrowed from its model, because the key types name and declare them differently.
pub struct Settings<'a> {
    pub common: &'a mut Common,
    pub description: &'a mut String,
    pub enabled: &'a mut bool,
    pub tags_all: &'a mut Tags,
    /// `None` for a type that has no rotation arguments.
    pub rotation: Option<&'a mut Rotation>,
}

impl Settings<'_> {
    pub fn reborrow(&mut self) -> Settings<'_> {
        let Self { common, description, enabled, tags_all, rotation } = self;
        Settings { common, description, enabled, tags_all, rotation: rotation.as_deref_mut() }
    }

    pub fn set_enabled(&mut self, enabled: bool) {
        *self.enabled = enabled;
        self.common.key_state = if enabled { KeyState::Enabled } else { KeyState::Disabled }.to_string();
    }
}

/// Implemented by each of the four key types.
pub trait KeyResource: AwsResource + Embeds<Common> {
    /// The `is_enabled` or `enabled` argument.
    const ENABLED: Field<Self, bool>;
    /// Whether this is a replica type. The key's actual role can differ after its primary has moved.
    const IS_REPLICA: bool;

    fn settings(&mut self) -> Settings<'_>;
}

pub fn plan<K: KeyResource>(cx: &Cx, plan: &mut Plan<K>) {
    policy::plan(cx, plan, Common::policy.of());
    failover::plan(cx, plan);
    let Some(prior_state) = plan.prior.as_ref().filter(|_| plan.replacing().is_empty()) else { return };
    let (prior, Location { region, .. }) = (prior_state.part::<Common>(), prior_state.part());
    omitted::plan(cx, plan, &prior, &format!("KMS key {:?} in {region}", prior.id));
    if prior.is_pending_deletion() || plan.changes(K::ENABLED) {
        plan.set_unknown(Common::key_state.of());
    }
}
