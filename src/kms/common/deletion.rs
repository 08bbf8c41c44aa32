//! Deleting a key, and the facts that the safety rules need before they allow it.
//!
//! KMS never deletes a key at once. A destroy schedules the deletion, and it can be cancelled until the waiting
//! period ends. The [`HoldsData`] implementation tells `managed` what would be lost, when the key was last used, and
//! how to restore it.

use async_trait::async_trait;
use aws_sdk_kms::operation::get_key_last_usage::GetKeyLastUsageOutput;
use aws_sdk_kms::types::KeyMetadata;
use serde::{Deserialize, Serialize};

use super::Common;
use crate::aws::{Arn, AwsError, Command, Cx, OrMissing, timestamp};
use crate::kms::handle::{Handle, explain_key_state, is_pending_deletion};
use crate::managed::consent::{Contents, Deletion, Permit};
use crate::managed::{Effort, HoldsData, KeyUse, LastUse, Restore};
use crate::tfplugin::{Diagnostic, Note, Result};

const GET_LAST_USAGE: &str = "kms:GetKeyLastUsage";

/// When KMS deletes a key, in RFC 3339. A primary has no date while it has replicas.
#[derive(Serialize, Deserialize)]
pub struct DeletionDate(Option<String>);

impl Note for DeletionDate {
    const KEY: &'static str = "deletion_date";
}

impl DeletionDate {
    /// Saves the date in private data during a refresh, so that the following plan can quote it.
    pub fn note(cx: &Cx, key: &KeyMetadata) {
        if is_pending_deletion(key) {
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

/// Cancelling a deletion leaves the key disabled, so restoring it takes two commands.
fn restore_commands(id: &str, region: &str) -> String {
    let command = |operation| Command::aws("kms", operation, region).option("key-id", id);
    format!("{}\n{}", command("cancel-key-deletion"), command("enable-key"))
}

fn how_to_restore(cx: &Cx, key: &Common) -> Restore {
    Restore {
        is_asked: key.restore_if_deleted,
        details: cx.recall::<DeletionDate>().map(|date| date.sentence()).unwrap_or_default(),
        commands: restore_commands(&key.id, Arn::parse(&key.arn).map_or("", |arn| arn.region)),
        how_to_get_a_new_one: "For a new key in its place, apply with `-replace`. Data encrypted under the old one \
                               will become unreadable.",
    }
}

impl Handle<'_> {
    /// KMS leaves the key disabled afterwards.
    pub async fn cancel_deletion(&mut self) -> Result<()> {
        let cancel = || self.kms.cancel_key_deletion().key_id(&self.id).send();
        match self.cx.write("kms:CancelKeyDeletion", cancel).await {
            // The deletion is already cancelled, perhaps by our own attempt whose reply was lost.
            Err(error) if error.is("KMSInvalidStateException") => {}
            other => drop(other?),
        }
        self.cx.forget::<DeletionDate>();
        self.state_just_changed = true;
        Ok(())
    }

    /// Schedules the deletion, and warns with instructions to undo it. Returns `None` if KMS does not find the key.
    pub async fn schedule_deletion(
        &self,
        permit: &Permit<Deletion>,
        window_in_days: i32,
    ) -> Result<Option<()>> {
        let Some(date) = self.schedule_deletion_silently(permit, window_in_days).await? else {
            return Ok(None);
        };
        let Self { id, region, .. } = self;
        self.cx.warn(Diagnostic::warning(
            format!("{} can still be restored", self.title()),
            format!(
                "{} Adding its block again creates a new key, which cannot read its data. To restore it, \
                 run:\n{}\nThen put its block back, together with an `import` block that has `id = \
                 \"{id}@{region}\"`.",
                date.sentence(),
                restore_commands(id, region),
            ),
        ));
        Ok(Some(()))
    }

    /// A window of 0 means KMS's default. That is how hashicorp/aws stores a window that is not set.
    #[expect(clippy::disallowed_methods, reason = "takes a permit")]
    pub async fn schedule_deletion_silently(
        &self,
        _: &Permit<Deletion>,
        window_in_days: i32,
    ) -> Result<Option<DeletionDate>> {
        let request = self.kms.schedule_key_deletion().key_id(&self.id);
        let request = request.set_pending_window_in_days((window_in_days != 0).then_some(window_in_days));
        let mut wait = self.cx.wait_out_lag();
        loop {
            match self.cx.write("kms:ScheduleKeyDeletion", || request.clone().send()).await {
                // Either the key is already pending deletion, perhaps through our own attempt whose reply was lost,
                // or it is in a transient state such as `Updating`.
                Err(error) if error.is("KMSInvalidStateException") => {
                    if let Some(key) = self.look().await?.filter(is_pending_deletion) {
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

#[async_trait]
impl HoldsData for Common {
    fn cost(&self) -> &'static str {
        "Whatever was encrypted under it would become unreadable."
    }

    fn is_scheduled_for_deletion(&self) -> bool {
        self.is_pending_deletion()
    }

    fn restore(&self, cx: &Cx) -> Restore {
        how_to_restore(cx, self)
    }

    fn is_recoverable(&self) -> bool {
        true
    }

    /// KMS cannot list what a key has encrypted, so assume that there is something.
    async fn contents(&self, _: &Cx, _: Effort) -> Result<Contents> {
        Ok(Contents::Data)
    }

    async fn last_use(&self, cx: &Cx, arn: &str, effort: Effort) -> Result<Option<LastUse>> {
        let key = Handle::open(cx, arn, "").await?;
        let reply =
            effort.read(cx, GET_LAST_USAGE, || key.kms.get_key_last_usage().key_id(arn).send()).await?;
        reply.map(|reply| describe_last_use(&reply)).transpose()
    }

    fn keys(&self) -> Vec<KeyUse> {
        Vec::new()
    }
}

fn describe_last_use(reply: &GetKeyLastUsageOutput) -> Result<LastUse, Diagnostic> {
    let created = reply.key_creation_date().ok_or_else(|| AwsError::incomplete(GET_LAST_USAGE))?;
    let last = reply.key_last_usage();
    if let Some(at) = last.and_then(|last| last.timestamp()) {
        let operation = last.and_then(|last| last.operation()).map_or("cryptography", |it| it.as_str());
        let time = timestamp(Some(at)).unwrap_or_default();
        let description =
            format!("It was last used for {operation} at {time}. KMS reports a use up to an hour late.");
        return Ok(LastUse { by: Some(at.secs()), description });
    }
    // A key that is older than KMS's records may have been used until they began.
    let untracked_until = reply.tracking_start_date().filter(|start| start.secs() > created.secs());
    let description = format!(
        "KMS has recorded no use of it since {}{}. That does not show that nothing needs it: KMS reports up to an hour \
         late, and does not see stored data, attached volumes, or data keys and public keys that are used outside it.",
        timestamp(untracked_until.or(Some(created))).unwrap_or_default(),
        if untracked_until.is_some() { ", when its records began" } else { "" },
    );
    Ok(LastUse { by: untracked_until.map(|start| start.secs()), description })
}
