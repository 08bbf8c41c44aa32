//! Reading and writing what can be changed about a key, be it a primary or a replica.

use std::future::Future;

use aws_sdk_kms::types::{KeyMetadata, KeyState};

use super::handle::{Handle, Rotation, can_rotate, is_pending_deletion, name_of, state_refusal, tag_list};
use crate::aws::policy::{self, KeyPolicy};
use crate::aws::tags::{self, Tags};
use crate::aws::{AwsError, unless_denied};
use crate::tfplugin::{Attr, Result};

/// What KMS uses when rotation is switched on without a period.
const DEFAULT_PERIOD_IN_DAYS: i32 = 365;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub key_state: String,
    pub description: String,
    pub enabled: bool,
    /// Empty if nobody has asked for one.
    pub policy: KeyPolicy,
    pub bypass_lockout_check: bool,
    pub rotation: Rotation,
    pub tags: Tags,
    pub tags_all: Tags,
}

/// Which settings differ between two [`Settings`].
pub struct Changes {
    pub description: bool,
    pub enabled: bool,
    pub policy: bool,
    pub rotation: bool,
    pub tags: bool,
}

impl Settings {
    pub fn changes_to(&self, wanted: &Self) -> Changes {
        let (now, then) = (self.rotation, wanted.rotation);
        let new_period =
            then.enabled && then.period_in_days.is_some() && then.period_in_days != now.period_in_days;
        Changes {
            description: self.description != wanted.description,
            enabled: self.enabled != wanted.enabled,
            policy: !wanted.policy.is_empty() && !self.policy.equivalent(&wanted.policy),
            rotation: now.enabled != then.enabled || new_period,
            tags: self.tags_all != wanted.tags_all,
        }
    }

    fn set_enabled(&mut self, enabled: bool) {
        self.enabled = enabled;
        self.key_state = if enabled { KeyState::Enabled } else { KeyState::Disabled }.to_string();
    }
}

impl Handle<'_> {
    /// Brings `known` up to date. A setting that this caller may not read keeps its known value.
    pub async fn refresh(&self, key: &KeyMetadata, known: &mut Settings) -> Result<()> {
        known.key_state = name_of(key.key_state());
        known.description = key.description().unwrap_or_default().to_owned();
        let pending_deletion = is_pending_deletion(&known.key_state);
        // In the passing states, such as Creating, KMS says "not enabled" of a key that nobody disabled.
        if pending_deletion || matches!(key.key_state(), Some(KeyState::Enabled | KeyState::Disabled)) {
            known.enabled = key.enabled;
        }
        let rotation = async {
            // While deletion is pending KMS reports rotation as off, and turns it back on with the key.
            if can_rotate(key) && !pending_deletion {
                self.if_allowed(|| self.rotation()).await
            } else {
                Ok(None)
            }
        };
        let (policy, tags, rotation) =
            tokio::try_join!(self.if_allowed(|| self.policy()), self.if_allowed(|| self.tags()), rotation)?;
        if let Some(live) = policy {
            policy::refresh(self.cx, &mut known.policy, &live);
        }
        if let Some(live) = tags {
            self.cx.provider.tags.refresh(&mut known.tags, &mut known.tags_all, live);
        }
        if let Some(live) = rotation {
            known.rotation =
                Rotation { period_in_days: live.period_in_days.or(known.rotation.period_in_days), ..live };
        }
        Ok(())
    }

    async fn if_allowed<T, F>(&self, read: impl Fn() -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        unless_denied(self.cx, self.patiently(read).await)
    }

    /// Writes what differs, recording each write in `current`. Rotation needs an enabled key, so the key
    /// is enabled first and disabled last.
    pub async fn write_changes(&mut self, current: &mut Settings, wanted: &Settings) -> Result<()> {
        let changes = current.changes_to(wanted);
        if changes.enabled && wanted.enabled {
            let enable = || self.kms.enable_key().key_id(&self.id).send();
            self.write("kms:EnableKey", enable).await.map_err(state_refusal)?;
            current.set_enabled(true);
            self.state_is_fresh = true;
        }
        if changes.policy {
            self.put_policy(&wanted.policy, wanted.bypass_lockout_check).await?;
            current.policy = wanted.policy.clone();
        }
        if changes.description {
            let request = self.kms.update_key_description().key_id(&self.id).description(&wanted.description);
            self.write("kms:UpdateKeyDescription", || request.clone().send()).await.map_err(state_refusal)?;
            current.description = wanted.description.clone();
        }
        self.write_tags(&mut current.tags_all, &wanted.tags_all).await?;
        current.tags = wanted.tags.clone();
        if changes.rotation {
            current.rotation = self.write_rotation(wanted.rotation).await.map_err(state_refusal)?;
        }
        if changes.enabled && !wanted.enabled {
            let disable = || self.kms.disable_key().key_id(&self.id).send();
            self.write("kms:DisableKey", disable).await.map_err(state_refusal)?;
            current.set_enabled(false);
        }
        Ok(())
    }

    async fn write_tags(&self, current: &mut Tags, wanted: &Tags) -> Result<()> {
        let (removed, written) = tags::changes(current, wanted);
        // Removing comes first, to make room under the limit.
        if !removed.is_empty() {
            self.untag(removed).await.map_err(state_refusal)?;
            current.retain(|key, _| wanted.contains_key(key));
        }
        if !written.is_empty() {
            let request = self.kms.tag_resource().key_id(&self.id).set_tags(tag_list(&written)?);
            self.write("kms:TagResource", || request.clone().send()).await.map_err(state_refusal)?;
            current.extend(written);
        }
        Ok(())
    }

    async fn write_rotation(&self, wanted: Rotation) -> Result<Rotation, AwsError> {
        if !wanted.enabled {
            self.write("kms:DisableKeyRotation", || self.kms.disable_key_rotation().key_id(&self.id).send())
                .await?;
            return Ok(wanted);
        }
        let request = self
            .kms
            .enable_key_rotation()
            .key_id(&self.id)
            .set_rotation_period_in_days(wanted.period_in_days);
        self.write("kms:EnableKeyRotation", || request.clone().send()).await?;
        Ok(Rotation { period_in_days: wanted.period_in_days.or(Some(DEFAULT_PERIOD_IN_DAYS)), ..wanted })
    }
}
