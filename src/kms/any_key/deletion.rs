//! Scheduling a key's deletion, and cancelling it.

use crate::aws::OrMissing;
use crate::kms::handle::{Handle, explain_key_state, is_being_deleted};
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

pub fn not_undone_unasked() -> Diagnostic {
    Diagnostic::failure("The key is scheduled for deletion.").and(WAYS_OUT)
}

impl Handle<'_> {
    /// Leaves the key disabled, as KMS does.
    pub(super) async fn cancel_deletion(&mut self) -> Result<()> {
        let cancel = || self.kms.cancel_key_deletion().key_id(&self.id).send();
        match self.cx.write("kms:CancelKeyDeletion", cancel).await {
            // It is not pending deletion: someone, perhaps our own lost attempt, has cancelled that already.
            Err(error) if error.is("KMSInvalidStateException") => {}
            other => drop(other?),
        }
        self.state_is_fresh = true;
        Ok(())
    }

    /// `None` if KMS does not find the key. hashicorp/aws stores 0 for a window that is not set.
    pub async fn schedule_deletion(&self, window_in_days: i32) -> Result<Option<()>> {
        let request = self.kms.schedule_key_deletion().key_id(&self.id);
        let request = request.set_pending_window_in_days((window_in_days != 0).then_some(window_in_days));
        let mut wait = self.cx.wait_out_lag();
        loop {
            match self.cx.write("kms:ScheduleKeyDeletion", || request.clone().send()).await {
                // It is pending deletion already, perhaps through our own lost attempt, or in a passing state.
                Err(error) if error.is("KMSInvalidStateException") => {
                    if self.look().await?.as_ref().is_some_and(is_being_deleted) {
                        return Ok(Some(()));
                    }
                    wait.pause(&error.to_string()).await.map_err(|_| explain_key_state(error))?;
                }
                other => return Ok(other.or_missing()?.map(drop)),
            }
        }
    }
}
