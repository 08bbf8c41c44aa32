//! The attributes that every kind of key has.

use aws_sdk_kms::types::{KeyMetadata, KeyState};

use crate::aws::region;
use crate::aws::tags::Tags;
use crate::kms::handle::{KeyIdentity, is_pending_deletion};
use crate::kms::primary::primary_region;
use crate::managed::policy::KeyPolicy;
use crate::managed::{AwsResource, Claim, Facts, Loss, Part};
use crate::tfplugin::{Embeds, Field, model};

model! {
    pub struct Core {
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

impl Core {
    pub fn identify(&mut self, key: &KeyMetadata) {
        (self.id, self.key_id) = (key.key_id.clone(), key.key_id.clone());
        self.arn = key.arn().unwrap_or_default().to_owned();
        self.primary_region = primary_region(key).to_owned();
    }

    pub fn is_pending_deletion(&self) -> bool {
        is_pending_deletion(&self.key_state)
    }

    /// `turn` is the id that a new key of this kind will have, if that is known.
    pub fn facts(&self, turn: Option<&str>) -> Facts<'_, KeyIdentity> {
        Facts {
            label: &self.id,
            object_arn: &self.arn,
            identity: KeyIdentity::of(&self.id),
            claim: Claim::new(turn, [Part::Whole]).with_policy(&self.policy),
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

/// What can be changed about a key, borrowed from its model. Each kind names and declares some of it differently.
pub struct Settings<'a> {
    pub core: &'a mut Core,
    pub description: &'a mut String,
    pub enabled: &'a mut bool,
    pub tags_all: &'a mut Tags,
    /// `None` for a kind that does not set its own.
    pub rotation: Option<&'a mut Rotation>,
}

impl Settings<'_> {
    pub fn reborrow(&mut self) -> Settings<'_> {
        let Self { core, description, enabled, tags_all, rotation } = self;
        Settings { core, description, enabled, tags_all, rotation: rotation.as_deref_mut() }
    }

    pub fn set_enabled(&mut self, enabled: bool) {
        *self.enabled = enabled;
        self.core.key_state = if enabled { KeyState::Enabled } else { KeyState::Disabled }.to_string();
    }
}

pub trait AnyKey: AwsResource + Embeds<Core> {
    const ENABLED: Field<Self, bool>;
    /// The role that the type stands for. The key's own can change.
    const IS_REPLICA: bool;

    fn settings(&mut self) -> Settings<'_>;
}
