//! Confirming that reads show what we wrote. KMS has accepted the writes by then, so failing to is a warning.

use std::future::Future;

use aws_sdk_kms::operation::get_key_rotation_status::GetKeyRotationStatusOutput;
use aws_sdk_kms::types::KeyMetadata;

use super::model::{Rotation, Settings};
use crate::aws::{AwsError, OrMissing};
use crate::kms::handle::{Handle, name_of};
use crate::managed::policy::{self, KeyPolicy};
use crate::managed::{presence, tags};
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Probe;

/// Which of a key's settings were written.
#[derive(Default)]
pub struct Written {
    pub existence: bool,
    pub state: bool,
    pub description: bool,
    pub previous_policy: Option<KeyPolicy>,
    pub rotation: bool,
    pub tags: Vec<String>,
}

impl Handle<'_> {
    /// Confirms them all at once.
    pub(super) async fn confirm(&self, written: &Written, after: &Settings<'_>) {
        let metadata = async {
            let difference = |key: KeyMetadata| {
                let (description, state) = (key.description().unwrap_or_default(), name_of(key.key_state()));
                if written.description && description != after.description.as_str() {
                    Some(format!("the description still reads {description:?}"))
                } else {
                    (written.state && state != after.core.key_state)
                        .then(|| format!("the key is still {state}"))
                }
            };
            self.await_steady(|| self.describe(), difference).await.map(|()| presence::note_seen(self.cx))
        };
        let policy = async {
            if let Some(previous) = &written.previous_policy {
                policy::confirm(self.cx, self, previous, &after.core.policy).await;
            }
        };
        let rotation = self
            .await_steady(|| self.rotation(), |live| rotation_difference(after.rotation.as_deref()?, &live));
        let tags =
            self.await_steady(|| self.tags(), |live| tags::lagging(&written.tags, after.tags_all, &live));
        tokio::join!(
            self.confirm_if(written.existence || written.description || written.state, "state", metadata),
            policy,
            self.confirm_if(written.rotation, "rotation", rotation),
            self.confirm_if(!written.tags.is_empty(), "tags", tags),
        );
    }

    async fn confirm_if(&self, changed: bool, setting: &str, confirmation: impl Future<Output = Result<()>>) {
        if changed && let Err(error) = confirmation.await {
            presence::warn_unconfirmed(self.cx, &format!("the {setting} of {}", self.title()), error);
        }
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

fn rotation_difference(wanted: &Rotation, live: &GetKeyRotationStatusOutput) -> Option<String> {
    let on = live.key_rotation_enabled;
    match (wanted.period(), live.rotation_period_in_days) {
        _ if wanted.enable_key_rotation != on => {
            Some(format!("rotation is still {}", if on { "on" } else { "off" }))
        }
        (Some(ours), Some(days)) if on && ours != days => Some(format!("the period is still {days} days")),
        _ => None,
    }
}
