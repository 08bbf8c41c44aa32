//! Refreshes a key's settings.
//!
//! DescribeKey gives the state and description. The policy, tags and rotation status each need a call of their own,
//! and those run in parallel.

use std::future::Future;

use aws_sdk_kms::types::{KeyMetadata, KeyState};

use super::deletion::DeletionDate;
use super::{Common, Rotation, Settings, omitted};
use crate::aws::AwsError;
use crate::kms::handle::{Handle, enum_name, is_pending_deletion, supports_automatic_rotation};
use crate::managed::policy::{self, Holder};
use crate::managed::unless_denied;
use crate::tfplugin::{Diagnostic, Result};

impl Handle<'_> {
    /// Like [`Handle::look`], but also sends the reads that [`Handle::refresh`] will need. Their replies are cached,
    /// so the whole refresh takes one round trip.
    pub async fn look_and_prefetch(&self, known: &Common, rotates: bool) -> Result<Option<KeyMetadata>> {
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

    /// Updates `known` from KMS, and returns whether automatic rotation is on, if that was read. A setting that the
    /// caller may not read keeps its known value.
    pub async fn refresh(&self, key: &KeyMetadata, known: Settings<'_>) -> Result<Option<bool>> {
        if known.common.arn.is_empty() {
            self.cx.warn(Diagnostic::warning(
                format!("{} may be tainted: untaint it before you apply", self.title()),
                "Its state has only an id, which is what hashicorp/aws leaves when it times out waiting for the policy. \
                 The key itself is sound, but an apply fails while it is tainted. If the plan says that it is \
                 tainted, run `terraform untaint` on it, and plan again.",
            ));
        }
        omitted::note_state(self.cx, &known, key);
        known.common.record_identifiers(key);
        DeletionDate::note(self.cx, key);
        known.common.key_state = enum_name(key.key_state());
        *known.description = key.description().unwrap_or_default().to_owned();
        // In a transient state such as `Creating`, KMS reports "not enabled" although nobody disabled the key.
        if is_pending_deletion(key) || matches!(key.key_state(), Some(KeyState::Enabled | KeyState::Disabled))
        {
            *known.enabled = key.enabled;
        }
        // While deletion is pending KMS reports rotation as off, and turns it back on with the key.
        let reports_rotation = supports_automatic_rotation(key) && !is_pending_deletion(key);
        let rotation = async {
            if reports_rotation {
                self.read_unless_denied("enable_key_rotation", || self.rotation()).await
            } else {
                Ok(None)
            }
        };
        let (policy, tags, rotation) = tokio::try_join!(
            self.read_unless_denied("policy", || self.policy()),
            self.read_unless_denied("tags", || self.tags()),
            rotation
        )?;
        if let Some(live) = policy {
            policy::refresh(self.cx, &mut known.common.policy, &live);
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

    async fn read_unless_denied<T, F>(&self, setting: &str, read: impl Fn() -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        unless_denied(self.cx, setting, self.retry_on_lag(read).await)
    }
}
