//! Reading a key's settings.

use std::future::Future;

use aws_sdk_kms::types::{KeyMetadata, KeyState};

use super::deletion::DeletionDate;
use super::model::{Core, Rotation, Settings};
use super::omitted;
use crate::aws::AwsError;
use crate::kms::handle::{Handle, can_rotate, is_being_deleted, name_of};
use crate::managed::policy::{self, Holder};
use crate::managed::unless_denied;
use crate::tfplugin::{Diagnostic, Result};

impl Handle<'_> {
    /// A look that also starts the reads of [`Handle::refresh`], so that both take one round trip.
    pub async fn look_ahead(&self, known: &Core, rotates: bool) -> Result<Option<KeyMetadata>> {
        if !self.cx.shares_reads() || known.key_state.is_empty() {
            return self.look().await;
        }
        let rotation = async {
            if rotates && !known.is_pending_deletion() {
                _ = self.rotation().await
            }
        };
        tokio::join!(self.look(), self.policy(), self.tags(), rotation).0
    }

    /// Brings `known` up to date, and returns whether KMS rotates the key. A setting that this caller may not read
    /// keeps its known value.
    pub async fn refresh(&self, key: &KeyMetadata, known: Settings<'_>) -> Result<Option<bool>> {
        if known.core.arn.is_empty() {
            self.cx.warn(Diagnostic::warning(
                format!("{} may be tainted: untaint it before you apply", self.title()),
                "Its state has only an id, which is what hashicorp/aws leaves when it times out waiting for the policy. \
                 The key itself is sound, but an apply fails while it is tainted. If the plan says that it is \
                 tainted, run `terraform untaint` on it, and plan again.",
            ));
        }
        omitted::note_state(self.cx, &known, key);
        known.core.identify(key);
        DeletionDate::note(self.cx, key);
        known.core.key_state = name_of(key.key_state());
        *known.description = key.description().unwrap_or_default().to_owned();
        // In the passing states, such as Creating, KMS says "not enabled" of a key that nobody disabled.
        if is_being_deleted(key) || matches!(key.key_state(), Some(KeyState::Enabled | KeyState::Disabled)) {
            *known.enabled = key.enabled;
        }
        // While deletion is pending KMS reports rotation as off, and turns it back on with the key.
        let tells_rotation = can_rotate(key) && !is_being_deleted(key);
        let rotation = async {
            if tells_rotation {
                self.if_allowed("enable_key_rotation", || self.rotation()).await
            } else {
                Ok(None)
            }
        };
        let (policy, tags, rotation) = tokio::try_join!(
            self.if_allowed("policy", || self.policy()),
            self.if_allowed("tags", || self.tags()),
            rotation
        )?;
        if let Some(live) = policy {
            policy::refresh(self.cx, &mut known.core.policy, &live);
        }
        if let Some(live) = tags {
            *known.tags_all = live;
        }
        if let Some((known, live)) = known.rotation.zip(rotation.as_ref()) {
            omitted::note_rotation(self.cx, known, live.key_rotation_enabled);
            let rotation_period_in_days = live.rotation_period_in_days.or(known.rotation_period_in_days);
            *known = Rotation { enable_key_rotation: live.key_rotation_enabled, rotation_period_in_days };
        }
        Ok(rotation.map(|live| live.key_rotation_enabled))
    }

    async fn if_allowed<T, F>(&self, setting: &str, read: impl Fn() -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        unless_denied(self.cx, setting, self.patiently(read).await)
    }
}
