//! Taking a key from its present settings to the planned ones.

use aws_sdk_kms::types::KeyState;

use super::confirm::Written;
use super::model::{Core, Rotation, Settings};
use super::omitted::{DisabledBy, RotatedByOthers};
use crate::kms::handle::{Handle, explain_key_state, name_of};
use crate::managed::order::{self, Stepwise};
use crate::managed::policy::{self, Holder, KeyPolicy};
use crate::managed::{Grace, presence, tags};
use crate::tfplugin::{Attr, Diagnostic, Result};
use crate::wait::{GaveUp, Probe, Wait};

/// What KMS uses when rotation is switched on without a period.
const DEFAULT_PERIOD_IN_DAYS: i32 = 365;

/// Why a wait for a key to become usable ended.
enum Unready {
    Unread(Diagnostic),
    TooSlow(GaveUp),
}

impl From<GaveUp> for Unready {
    fn from(gave_up: GaveUp) -> Self {
        Self::TooSlow(gave_up)
    }
}

impl From<Unready> for Diagnostic {
    fn from(unready: Unready) -> Self {
        match unready {
            Unready::Unread(error) => error,
            Unready::TooSlow(gave_up) => gave_up.into(),
        }
    }
}

impl Handle<'_> {
    /// For a key that KMS has just made with the description, policy and tags of `wanted`.
    pub async fn finish_creation(&mut self, mut current: Settings<'_>, wanted: Settings<'_>) -> Result<()> {
        let (cx, has_policy) = (self.cx, !wanted.core.policy.is_empty());
        (self.state_is_fresh, self.grace) = (true, Grace::starting_now());
        let primary_region = wanted.core.primary_region.clone();
        let has_more_to_do = *current.enabled != *wanted.enabled
            || !["", &current.core.primary_region].contains(&primary_region.as_str());
        match self.await_usable(current.core).await {
            Err(Unready::Unread(error)) if !has_more_to_do => {
                presence::warn_unconfirmed(cx, &format!("that {} is ready", self.title()), error);
                return Ok(());
            }
            other => other?,
        }
        self.move_primary(current.core, &primary_region).await?;
        let (previous_policy, tags) =
            (has_policy.then(KeyPolicy::default), wanted.tags_all.keys().cloned().collect());
        let created = Written { existence: true, previous_policy, tags, ..Written::default() };
        self.write_changes(&mut current, wanted, created).await?;
        if !has_policy {
            match self.patiently(|| self.policy()).await {
                Ok(default) => current.core.policy = policy::minified(&default),
                Err(error) => {
                    cx.warn(Diagnostic::from(error).into_warning("Could not read the key's default policy"))
                }
            }
        }
        Ok(())
    }

    /// For an existing key, which is restored first if it is pending deletion.
    pub async fn converge(&mut self, mut current: Settings<'_>, wanted: Settings<'_>) -> Result<()> {
        let restoring = current.core.is_pending_deletion();
        if restoring {
            self.cancel_deletion().await?;
            current.set_enabled(false);
        }
        self.await_usable(current.core).await?;
        // Only an enabled key takes part in a move, so that comes before it is disabled or after it is enabled.
        let primary_region = wanted.core.primary_region.clone();
        if *current.enabled {
            self.move_primary(current.core, &primary_region).await?;
        }
        self.write_changes(&mut current, wanted, Written { state: restoring, ..Written::default() }).await?;
        self.move_primary(current.core, &primary_region).await
    }

    /// Waits out the states in which KMS refuses changes for a while.
    async fn await_usable(&self, current: &mut Core) -> Result<(), Unready> {
        let is_passing =
            |state: &str| matches!(KeyState::from(state), KeyState::Creating | KeyState::Updating);
        if !is_passing(&current.key_state) {
            return Ok(());
        }
        let probe = || async {
            Ok::<_, Unready>(
                match self.look().await.map_err(Unready::Unread)?.map(|found| name_of(found.key_state())) {
                    Some(state) if !is_passing(&state) => Probe::Ready(state),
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

    /// Writes what differs, recording each write in `current`, and confirms that and what is `written` already.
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
        self.at_primary(write).await.map_err(explain_key_state)?;
        self.cx.forget::<RotatedByOthers>();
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
        let policy = &wanted.core.policy;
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
            Setting::Policy if !policy.is_empty() && !current.core.policy.equivalent(policy) => {
                key.put_policy(policy, wanted.core.bypass_policy_lockout_safety_check).await?;
                written.previous_policy = Some(std::mem::replace(&mut current.core.policy, policy.clone()));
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
            key.state_is_fresh = true;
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
