//! What a key holds, and when KMS last saw it in use.

use async_trait::async_trait;
use aws_sdk_kms::operation::get_key_last_usage::GetKeyLastUsageOutput;

use super::{Core, deletion};
use crate::aws::{AwsError, Cx, timestamp};
use crate::kms::handle::Handle;
use crate::managed::consent::Contents;
use crate::managed::{Effort, HoldsData, KeyUse, LastUse, Restore};
use crate::tfplugin::{Diagnostic, Result};

const ACTION: &str = "kms:GetKeyLastUsage";

#[async_trait]
impl HoldsData for Core {
    fn cost(&self) -> &'static str {
        "Whatever was encrypted under it would become unreadable."
    }

    fn is_scheduled_for_deletion(&self) -> bool {
        self.is_pending_deletion()
    }

    fn restore(&self, cx: &Cx) -> Restore {
        deletion::restore(cx, self)
    }

    fn is_recoverable(&self) -> bool {
        true
    }

    /// Nothing shows a key's ciphertexts.
    async fn contents(&self, _: &Cx, _: Effort) -> Result<Contents> {
        Ok(Contents::Data)
    }

    async fn last_use(&self, cx: &Cx, arn: &str, effort: Effort) -> Result<Option<LastUse>> {
        let key = Handle::open(cx, arn, "").await?;
        let reply = effort.read(cx, ACTION, || key.kms.get_key_last_usage().key_id(arn).send()).await?;
        reply.map(|reply| describe(&reply)).transpose()
    }

    fn keys(&self) -> Vec<KeyUse> {
        Vec::new()
    }
}

fn describe(reply: &GetKeyLastUsageOutput) -> Result<LastUse, Diagnostic> {
    let created = reply.key_creation_date().ok_or_else(|| AwsError::incomplete(ACTION))?;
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
