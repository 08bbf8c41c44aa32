//! Scheduling a key's deletion, and cancelling it.

use aws_sdk_kms::types::KeyState;

use super::handle::{Handle, is_being_deleted, state_refusal};
use super::settings::Settings;
use crate::aws::{OrMissing, presence};
use crate::tfplugin::{Diagnostic, Result};

const WAYS_OUT: &str = "That may have been deliberate, so it is not undone unasked. Choose one:\n\
    - To keep the key, set `restore_if_deleted = true`, or run `aws kms cancel-key-deletion`.\n\
    - To let it go, remove the resource from the configuration.\n\
    - For a new key in its place, apply with `-replace`. Data encrypted under the old one will become unreadable.";

pub fn warning(id: &str, will_restore: bool) -> Diagnostic {
    let summary = format!("KMS key {id:?} is scheduled for deletion");
    if will_restore {
        Diagnostic::warning(summary, "Applying cancels the deletion, since `restore_if_deleted` is set.")
    } else {
        Diagnostic::warning(
            summary,
            "It was scheduled outside Terraform. Until that is settled, an apply fails.",
        )
        .and(WAYS_OUT)
    }
}

pub fn refusal() -> Diagnostic {
    Diagnostic::failure("The key is scheduled for deletion.").and(WAYS_OUT)
}

impl Handle<'_> {
    /// `None` if a read does not find the key.
    pub async fn is_pending_deletion(&self) -> Result<Option<bool>> {
        Ok(self.look().await?.as_ref().map(is_being_deleted))
    }

    /// Leaves the key disabled, as KMS does.
    pub async fn cancel_deletion(&mut self, current: &mut Settings) -> Result<()> {
        match self
            .cx
            .write("kms:CancelKeyDeletion", || self.kms.cancel_key_deletion().key_id(&self.id).send())
            .await
        {
            // It is not pending deletion: someone, perhaps our own lost attempt, has cancelled that already.
            Err(error) if error.is("KMSInvalidStateException") => {}
            other => drop(other?),
        }
        (current.enabled, current.key_state) = (false, KeyState::Disabled.to_string());
        self.state_is_fresh = true;
        Ok(())
    }

    pub async fn schedule_deletion(&self, arn: &str, window_in_days: Option<i32>) -> Result<()> {
        let request =
            self.kms.schedule_key_deletion().key_id(&self.id).set_pending_window_in_days(window_in_days);
        let scheduled = || async {
            let mut wait = self.cx.wait_out_lag();
            loop {
                match self.cx.write("kms:ScheduleKeyDeletion", || request.clone().send()).await {
                    // It is pending deletion already, perhaps through our own lost attempt, or in a passing state.
                    Err(error) if error.is("KMSInvalidStateException") => {
                        if self.is_pending_deletion().await? == Some(true) {
                            return Ok(Some(()));
                        }
                        wait.pause(&error.to_string()).await.map_err(|_| state_refusal(error))?;
                    }
                    other => return Ok(other.or_missing()?.map(drop)),
                }
            }
        };
        presence::find(self.cx, arn, scheduled).await.map(drop)
    }
}
