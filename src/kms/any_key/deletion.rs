//! Scheduling a key's deletion, and cancelling it.

use aws_sdk_kms::types::KeyMetadata;
use serde::{Deserialize, Serialize};

use super::Core;
use crate::aws::{Arn, Command, Cx, OrMissing, timestamp};
use crate::kms::handle::{Handle, explain_key_state, is_being_deleted};
use crate::managed::Restore;
use crate::managed::consent::{Deletion, Permit};
use crate::tfplugin::{Diagnostic, Note, Result};

/// When KMS deletes a key, in RFC 3339. A primary has no date while it has replicas.
#[derive(Serialize, Deserialize)]
pub struct DeletionDate(Option<String>);

impl Note for DeletionDate {
    const KEY: &'static str = "deletion_date";
}

impl DeletionDate {
    /// For the plan that follows a refresh.
    pub fn note(cx: &Cx, key: &KeyMetadata) {
        if is_being_deleted(key) {
            cx.remember(&Self(timestamp(key.deletion_date())));
        } else {
            cx.forget::<Self>();
        }
    }

    fn sentence(&self) -> String {
        match &self.0 {
            Some(date) => format!("KMS deletes it for good at {date}."),
            None => "Its waiting period starts once its replicas are gone.".to_owned(),
        }
    }
}

/// KMS leaves a key disabled when its deletion is cancelled.
fn undo(id: &str, region: &str) -> String {
    let command = |operation| Command::aws("kms", operation, region).option("key-id", id);
    format!("{}\n{}", command("cancel-key-deletion"), command("enable-key"))
}

pub fn restore(cx: &Cx, key: &Core) -> Restore {
    Restore {
        is_asked: key.restore_if_deleted,
        details: cx.recall::<DeletionDate>().map(|date| date.sentence()).unwrap_or_default(),
        commands: undo(&key.id, Arn::parse(&key.arn).map_or("", |arn| arn.region)),
        how_to_get_a_new_one: "For a new key in its place, apply with `-replace`. Data encrypted under the old one \
                               will become unreadable.",
    }
}

impl Handle<'_> {
    /// Leaves the key disabled, as KMS does.
    pub async fn cancel_deletion(&mut self) -> Result<()> {
        let cancel = || self.kms.cancel_key_deletion().key_id(&self.id).send();
        match self.cx.write("kms:CancelKeyDeletion", cancel).await {
            // It is not pending deletion: someone, perhaps our own lost attempt, has cancelled that already.
            Err(error) if error.is("KMSInvalidStateException") => {}
            other => drop(other?),
        }
        self.cx.forget::<DeletionDate>();
        self.state_is_fresh = true;
        Ok(())
    }

    /// Also says how to get the key back. `None` if KMS does not find it.
    pub async fn schedule_deletion(
        &self,
        permit: &Permit<Deletion>,
        window_in_days: i32,
    ) -> Result<Option<()>> {
        let Some(date) = self.discard(permit, window_in_days).await? else { return Ok(None) };
        let Self { id, region, .. } = self;
        self.cx.warn(Diagnostic::warning(
            format!("{} can still be had back", self.title()),
            format!(
                "{} Putting its block back does not return it, and a new key cannot read its data. To get it back, \
                 run:\n{}\nThen put its block back, together with an `import` block that has `id = \"{id}@{region}\"`.",
                date.sentence(),
                undo(id, region),
            ),
        ));
        Ok(Some(()))
    }

    /// Schedules the deletion without a word. hashicorp/aws stores 0 for a window that is not set.
    #[expect(clippy::disallowed_methods, reason = "takes a permit")]
    pub async fn discard(&self, _: &Permit<Deletion>, window_in_days: i32) -> Result<Option<DeletionDate>> {
        let request = self.kms.schedule_key_deletion().key_id(&self.id);
        let request = request.set_pending_window_in_days((window_in_days != 0).then_some(window_in_days));
        let mut wait = self.cx.wait_out_lag();
        loop {
            match self.cx.write("kms:ScheduleKeyDeletion", || request.clone().send()).await {
                // It is pending deletion already, perhaps through our own lost attempt, or in a passing state.
                Err(error) if error.is("KMSInvalidStateException") => {
                    if let Some(key) = self.look().await?.filter(is_being_deleted) {
                        return Ok(Some(DeletionDate(timestamp(key.deletion_date()))));
                    }
                    wait.pause(&error.to_string()).await.map_err(|_| explain_key_state(error))?;
                }
                other => {
                    return Ok(other
                        .or_missing()?
                        .map(|reply| DeletionDate(timestamp(reply.deletion_date()))));
                }
            }
        }
    }
}
