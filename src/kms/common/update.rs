//! Updates a key's settings from their current values to the planned ones.
//!
//! An update restores the key if it is pending deletion, waits until KMS accepts changes, writes each setting that
//! differs, and then reads the written settings back. Each write is recorded in `current` as soon as it succeeds, so
//! the state stays accurate if a later one fails. A create ends with the same steps, for the settings that CreateKey
//! and ReplicateKey do not take.

use std::future::Future;

use aws_sdk_kms::operation::get_key_rotation_status::GetKeyRotationStatusOutput;
use aws_sdk_kms::types::{KeyMetadata, KeyState};

use super::omitted::{DisabledBy, RotationEnabledOutside};
use super::{Common, Rotation, Settings};
use crate::aws::{AwsError, OrMissing};
use crate::kms::handle::{Handle, enum_name, explain_key_state};
use crate::managed::order::{self, Stepwise};
use crate::managed::policy::{self, Holder, KeyPolicy};
use crate::managed::{Grace, presence, tags};
use crate::tfplugin::{Attr, Diagnostic, Result};
use crate::wait::{GaveUp, Probe, Wait};

/// What KMS uses when rotation is switched on without a period.
const DEFAULT_PERIOD_IN_DAYS: i32 = 365;

/// Why the wait for a usable key failed.
enum WaitError {
    ReadFailed(Diagnostic),
    GaveUp(GaveUp),
}

impl From<GaveUp> for WaitError {
    fn from(gave_up: GaveUp) -> Self {
        Self::GaveUp(gave_up)
    }
}

impl From<WaitError> for Diagnostic {
    fn from(error: WaitError) -> Self {
        match error {
            WaitError::ReadFailed(error) => error,
            WaitError::GaveUp(gave_up) => gave_up.into(),
        }
    }
}

impl Handle<'_> {
    /// Finishes a key that KMS has just created with the description, policy and tags of `wanted`.
    pub async fn finish_creation(&mut self, mut current: Settings<'_>, wanted: Settings<'_>) -> Result<()> {
        let (cx, has_policy) = (self.cx, !wanted.common.policy.is_empty());
        (self.state_just_changed, self.grace) = (true, Grace::starting_now());
        let primary_region = wanted.common.primary_region.clone();
        let has_more_to_do = *current.enabled != *wanted.enabled
            || !["", &current.common.primary_region].contains(&primary_region.as_str());
        match self.await_usable(current.common).await {
            Err(WaitError::ReadFailed(error)) if !has_more_to_do => {
                presence::warn_unconfirmed(cx, &format!("that {} is ready", self.title()), error);
                return Ok(());
            }
            other => other?,
        }
        self.move_primary(current.common, &primary_region).await?;
        let (previous_policy, tags) =
            (has_policy.then(KeyPolicy::default), wanted.tags_all.keys().cloned().collect());
        let created = Written { created: true, previous_policy, tags, ..Written::default() };
        self.write_changes(&mut current, wanted, created).await?;
        if !has_policy {
            match self.retry_on_lag(|| self.policy()).await {
                Ok(default) => current.common.policy = policy::minified(&default),
                Err(error) => {
                    cx.warn(Diagnostic::from(error).into_warning("Could not read the key's default policy"))
                }
            }
        }
        Ok(())
    }

    /// Updates an existing key. If it is pending deletion, the deletion is cancelled first.
    pub async fn update_settings(&mut self, mut current: Settings<'_>, wanted: Settings<'_>) -> Result<()> {
        let restoring = current.common.is_pending_deletion();
        if restoring {
            self.cancel_deletion().await?;
            current.set_enabled(false);
        }
        self.await_usable(current.common).await?;
        // The primary can move only while the key is enabled, so move it before disabling the key or after enabling
        // it.
        let primary_region = wanted.common.primary_region.clone();
        if *current.enabled {
            self.move_primary(current.common, &primary_region).await?;
        }
        self.write_changes(&mut current, wanted, Written { state: restoring, ..Written::default() }).await?;
        self.move_primary(current.common, &primary_region).await
    }

    /// Waits while the key is `Creating` or `Updating`, because KMS refuses changes in those states.
    async fn await_usable(&self, current: &mut Common) -> Result<(), WaitError> {
        let is_transient =
            |state: &str| matches!(KeyState::from(state), KeyState::Creating | KeyState::Updating);
        if !is_transient(&current.key_state) {
            return Ok(());
        }
        let probe = || async {
            Ok::<_, WaitError>(
                match self
                    .look()
                    .await
                    .map_err(WaitError::ReadFailed)?
                    .map(|found| enum_name(found.key_state()))
                {
                    Some(state) if !is_transient(&state) => Probe::Ready(state),
                    state => Probe::Pending(format!(
                        "the key is {}",
                        state.as_deref().unwrap_or("not visible yet")
                    )),
                },
            )
        };
        current.key_state = Wait::new(&self.cx.budget).until(probe).await?;
        Ok(())
    }

    /// Writes the settings that differ. Then it confirms those, and the ones that were already `written`.
    async fn write_changes(
        &self,
        current: &mut Settings<'_>,
        wanted: Settings<'_>,
        written: Written,
    ) -> Result<()> {
        let mut update = Update { key: self.clone(), current: current.reborrow(), wanted, written };
        order::write(self.cx, &mut update, &[Setting::State, Setting::Description]).await?;
        Box::pin(update.key.confirm(&update.written, &update.current)).await;
        Ok(())
    }

    /// Returns whether there was anything to write.
    async fn write_rotation(&self, current: &mut Rotation, wanted: &Rotation) -> Result<bool> {
        let (on, period) = (wanted.enable_key_rotation, wanted.period());
        if on == current.enable_key_rotation && (!on || period.is_none() || period == current.period()) {
            return Ok(false);
        }
        let write = |key: Self| async move {
            if on {
                let request =
                    key.kms.enable_key_rotation().key_id(&key.id).set_rotation_period_in_days(period);
                key.write("kms:EnableKeyRotation", || request.clone().send()).await
            } else {
                key.write("kms:DisableKeyRotation", || key.kms.disable_key_rotation().key_id(&key.id).send())
                    .await
            }
        };
        self.write_to_primary(write).await.map_err(explain_key_state)?;
        self.cx.forget::<RotationEnabledOutside>();
        let implied_period = if on { DEFAULT_PERIOD_IN_DAYS } else { 0 };
        *current =
            Rotation { enable_key_rotation: on, rotation_period_in_days: period.or(Some(implied_period)) };
        Ok(true)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Setting {
    /// Whether it is enabled, and its rotation.
    State,
    Description,
    Tags,
    Policy,
}

struct Update<'k, 'c, 'w> {
    key: Handle<'k>,
    current: Settings<'c>,
    wanted: Settings<'w>,
    written: Written,
}

impl Stepwise for Update<'_, '_, '_> {
    type Step = Setting;

    const ACCESS: &'static [Setting] = &[Setting::Tags, Setting::Policy];

    async fn write(&mut self, step: Setting) -> Result<bool> {
        let Self { key, current, wanted, written } = self;
        let policy = &wanted.common.policy;
        match step {
            Setting::State => return self.write_state().await,
            Setting::Description if current.description != wanted.description => {
                let request =
                    key.kms.update_key_description().key_id(&key.id).description(&*wanted.description);
                key.write("kms:UpdateKeyDescription", || request.clone().send())
                    .await
                    .map_err(explain_key_state)?;
                (*current.description, written.description) = (wanted.description.clone(), true);
            }
            Setting::Tags => {
                let changed = tags::write(key.cx, key, current.tags_all, wanted.tags_all).await?;
                written.tags.extend_from_slice(&changed);
                return Ok(!changed.is_empty());
            }
            Setting::Policy if !policy.is_empty() && !current.common.policy.equivalent(policy) => {
                key.put_policy(policy, wanted.common.bypass_policy_lockout_safety_check).await?;
                written.previous_policy = Some(std::mem::replace(&mut current.common.policy, policy.clone()));
            }
            Setting::Description | Setting::Policy => return Ok(false),
        }
        Ok(true)
    }
}

impl Update<'_, '_, '_> {
    /// Rotation needs an enabled key, so the key is enabled first and disabled last.
    async fn write_state(&mut self) -> Result<bool> {
        let Self { key, current, wanted, written } = self;
        written.state |= current.enabled != wanted.enabled;
        if *wanted.enabled && !*current.enabled {
            let enable = || key.kms.enable_key().key_id(&key.id).send();
            key.write("kms:EnableKey", enable).await.map_err(explain_key_state)?;
            current.set_enabled(true);
            key.state_just_changed = true;
        }
        if let Some((current, wanted)) = current.rotation.as_deref_mut().zip(wanted.rotation.as_deref()) {
            written.rotation |= key.write_rotation(current, wanted).await?;
        }
        if !*wanted.enabled && *current.enabled {
            let disable = || key.kms.disable_key().key_id(&key.id).send();
            key.write("kms:DisableKey", disable).await.map_err(explain_key_state)?;
            current.set_enabled(false);
            key.cx.remember(&DisabledBy::Argument);
        }
        Ok(written.state || written.rotation)
    }
}

/// Which of a key's settings were written.
#[derive(Default)]
struct Written {
    created: bool,
    state: bool,
    description: bool,
    previous_policy: Option<KeyPolicy>,
    rotation: bool,
    tags: Vec<String>,
}

impl Handle<'_> {
    /// Waits, for all written settings in parallel, until reads show the new values. KMS has already accepted the
    /// writes, so a failure here is only a warning.
    async fn confirm(&self, written: &Written, after: &Settings<'_>) {
        let metadata = async {
            let difference = |key: KeyMetadata| {
                let (description, state) =
                    (key.description().unwrap_or_default(), enum_name(key.key_state()));
                if written.description && description != after.description.as_str() {
                    Some(format!("the description still reads {description:?}"))
                } else {
                    (written.state && state != after.common.key_state)
                        .then(|| format!("the key is still {state}"))
                }
            };
            self.await_no_difference(|| self.describe(), difference)
                .await
                .map(|()| presence::note_seen(self.cx))
        };
        let policy = async {
            if let Some(previous) = &written.previous_policy {
                policy::confirm(self.cx, self, previous, &after.common.policy).await;
            }
        };
        let rotation = self.await_no_difference(
            || self.rotation(),
            |live| rotation_difference(after.rotation.as_deref()?, &live),
        );
        let tags = self
            .await_no_difference(|| self.tags(), |live| tags::lagging(&written.tags, after.tags_all, &live));
        tokio::join!(
            self.confirm_if(written.created || written.description || written.state, "state", metadata),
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

    async fn await_no_difference<T, F>(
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
