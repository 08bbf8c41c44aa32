//! Confirming that reads show what we wrote. KMS has accepted the writes by then, so failing to is a warning.

use std::future::Future;

use super::handle::{Handle, Rotation};
use super::settings::Settings;
use crate::aws::policy::{self, KeyPolicy};
use crate::aws::tags::{self, Tags};
use crate::aws::{AwsError, OrMissing, presence};
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Probe;

impl Handle<'_> {
    /// Confirms, all at once, the settings that differ between `before` and `after`. For a key that is
    /// `new`, that includes its existence.
    pub async fn confirm(&self, before: &Settings, after: &Settings, new: bool) {
        let changes = before.changes_to(after);
        let metadata = async {
            let difference = |key: aws_sdk_kms::types::KeyMetadata| {
                let description = key.description().unwrap_or_default();
                if changes.description && description != after.description {
                    Some(format!("the description still reads {description:?}"))
                } else {
                    let state = key.key_state().map(ToString::to_string).unwrap_or_default();
                    (changes.enabled && state != after.key_state).then(|| format!("the key is still {state}"))
                }
            };
            self.await_steady(|| self.describe(), difference).await?;
            presence::note_seen(self.cx);
            Ok(())
        };
        let rotation =
            self.await_steady(|| self.rotation(), |live| rotation_difference(after.rotation, live));
        let tags = self
            .await_steady(|| self.tags(), |live| tag_difference(&before.tags_all, &after.tags_all, &live));
        tokio::join!(
            self.confirm_if(new || changes.description || changes.enabled, "state", metadata),
            self.confirm_if(changes.policy, "policy", self.await_policy(&before.policy, &after.policy)),
            self.confirm_if(changes.rotation, "rotation", rotation),
            self.confirm_if(changes.tags, "tags", tags),
        );
    }

    pub async fn confirm_policy(&self, before: &KeyPolicy, after: &KeyPolicy) {
        self.confirm_if(true, "policy", self.await_policy(before, after)).await;
    }

    async fn confirm_if(&self, changed: bool, setting: &str, confirmation: impl Future<Output = Result<()>>) {
        if changed && let Err(error) = confirmation.await {
            presence::warn_unconfirmed(self.cx, &format!("the {setting} of KMS key {:?}", self.id), error);
        }
    }

    async fn await_policy(&self, before: &KeyPolicy, after: &KeyPolicy) -> Result<()> {
        policy::confirm(self.cx, before, after, || async { Ok(self.policy().await.or_missing()?) }).await
    }

    async fn await_steady<T, F>(
        &self,
        read: impl Fn() -> F,
        difference: impl Fn(T) -> Option<String>,
    ) -> Result<()>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let probe = || async {
            let not_found = || Some("reads do not find the key yet".to_owned());
            let pending = read().await.or_missing()?.map_or_else(not_found, &difference);
            Ok::<_, Diagnostic>(pending.map_or(Probe::Ready(()), Probe::Pending))
        };
        self.cx.wait_out_lag().until_steady(probe, PartialEq::eq).await
    }
}

fn rotation_difference(wanted: Rotation, live: Rotation) -> Option<String> {
    match (wanted.period_in_days, live.period_in_days) {
        _ if wanted.enabled != live.enabled => {
            Some(format!("rotation is still {}", if live.enabled { "on" } else { "off" }))
        }
        (Some(ours), Some(days)) if wanted.enabled && ours != days => {
            Some(format!("the period is still {days} days"))
        }
        _ => None,
    }
}

/// Looks only at the tags that we changed, since other systems may add their own meanwhile.
fn tag_difference(before: &Tags, after: &Tags, live: &Tags) -> Option<String> {
    let (removed, written) = tags::changes(before, after);
    let lagging: Vec<_> =
        removed.iter().chain(written.keys()).filter(|key| live.get(*key) != after.get(*key)).collect();
    (!lagging.is_empty()).then(|| format!("the tags {lagging:?} do not read as they were written"))
}
