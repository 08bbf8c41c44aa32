//! Refreshing a parameter with as few calls as possible.
//!
//! Every refresh reads the version and the tags, which decrypts nothing. The value and the settings change only with
//! the version, so they are read only when the version is new.

use futures_util::future::join;

use super::Parameter;
use super::record::{Digest, Record};
use crate::aws::Cx;
use crate::aws::tags::Tags;
use crate::ssm::handle::{Handle, ParameterVersion, Settings, VersionStamp, explain_error};
use crate::ssm::name;
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Probe;

pub struct VersionAndTags {
    stored: ParameterVersion,
    tags: Tags,
}

impl Parameter {
    pub(super) async fn read_version_and_tags(&self, cx: &Cx) -> Result<Option<VersionAndTags>> {
        let (handle, name) = (self.open(cx).await?, name::canonical(&self.name));
        let get = async {
            let shared = if cx.shares_reads() { handle.get_in_batch(&name, false).await } else { None };
            if shared.is_some() { Ok(shared) } else { handle.get(&name, false).await }
        };
        let (stored, tags) = join(get, handle.tags(&name)).await;
        let Some(stored) = stored? else { return Ok(None) };
        self.require_same_account(&stored)?;
        Ok(tags?.map(|tags| VersionAndTags { stored, tags }))
    }

    pub(super) async fn refresh_from(
        &mut self,
        cx: &Cx,
        VersionAndTags { stored, tags }: VersionAndTags,
    ) -> Result<()> {
        let (handle, mut record) = (self.open(cx).await?, Record::of(cx, self));
        self.tagging.tags_all = tags;
        if record.seen.is_some_and(|seen| stored.stamp.is_before(seen)) {
            return Ok(());
        }
        let is_new_version = self.version != stored.stamp.version
            || record.seen.is_some_and(|it| stored.stamp.is_recreated_after(it));
        if record.seen != Some(stored.stamp) {
            (record.seen, record.has_value, record.has_settings) = (Some(stored.stamp), false, false);
        }
        if self.keeps_value_out_of_state() {
            self.value = self.value.take().filter(|value| value.expose().is_empty());
            if record.own == Some(VersionStamp::undated(stored.stamp.version)) {
                record.own = record.seen;
            }
        } else if !record.has_value
            && (!stored.is_secure() || self.plain().is_some() || record.applied.is_some())
        {
            // An import does not decrypt, since its configuration may turn out to be write-only.
            self.record_value(&handle, &stored, &mut record).await?;
        }
        (self.arn, self.r#type) = (stored.arn.clone(), stored.kind.clone());
        if !record.has_settings {
            let settings = settings_of(&handle, &stored).await?;
            record.has_settings = settings.stamp == stored.stamp;
            (self.description, self.allowed_pattern) = (settings.description, settings.allowed_pattern);
            (self.key_id.0, self.tier, self.data_type) = (settings.key_id, settings.tier, settings.data_type);
        }
        if is_new_version || self.alias_target_arn.is_none() {
            self.record_alias_target(cx).await;
        }
        self.version = stored.stamp.version;
        cx.remember(&record);
        Ok(())
    }

    /// Puts the value of `stored` in whichever attribute the state uses.
    pub(super) async fn record_value(
        &mut self,
        handle: &Handle<'_>,
        stored: &ParameterVersion,
        record: &mut Record,
    ) -> Result<()> {
        let stored = if stored.is_secure() { decrypted(handle, stored).await? } else { stored.clone() };
        record.claim_if_ours(stored.stamp, &stored.value);
        record.has_value = true;
        if !stored.is_secure() {
            record.applied.get_or_insert_with(|| Digest::of(&stored.value));
        }
        let is_shown = self.insecure_value.as_ref().is_some_and(|value| !value.is_empty());
        let exact = stored.exact_value();
        if !is_shown || self.value.as_ref().is_some_and(|value| !value.expose().is_empty()) {
            self.value.clone_from(&exact);
        }
        if is_shown {
            // Someone may have made it a SecureString, which no plan may show.
            self.insecure_value =
                exact.filter(|_| !stored.is_secure()).map(|value| value.expose().to_owned());
        }
        Ok(())
    }

    /// A name is looked up in the account of the credentials, where another parameter may have it.
    pub(super) fn require_same_account(&self, found: &ParameterVersion) -> Result<()> {
        match name::account(&self.arn).zip(name::account(&found.arn)) {
            Some((ours, theirs)) if ours != theirs => Err(Diagnostic::failure(format!(
                "It belongs to the account {ours}, but the credentials are for {theirs}, which has a parameter of the \
                 same name. Use credentials for {ours}."
            ))),
            _ => Ok(()),
        }
    }
}

async fn decrypted(handle: &Handle<'_>, stored: &ParameterVersion) -> Result<ParameterVersion> {
    let is_same = |read: &ParameterVersion| read.stamp == stored.stamp;
    if handle.cx.shares_reads()
        && let Some(shared) = handle.get_in_batch(&stored.name, true).await.filter(is_same)
    {
        return Ok(shared);
    }
    handle
        .await_version(&stored.name, stored.stamp.version)
        .await
        .map_err(explain_error)?
        .ok_or_else(|| Diagnostic::failure("Reads disagree about its latest version. Run the command again."))
}

/// The settings of the version `stored`, or of a later one.
async fn settings_of(handle: &Handle<'_>, stored: &ParameterVersion) -> Result<Settings> {
    if let Some(settings) = handle.describe_in_batch(&stored.name, stored.stamp).await {
        return Ok(settings);
    }
    let probe = || async {
        let found = handle.settings(&stored.name).await?.filter(|it| !it.stamp.is_before(stored.stamp));
        Ok(found
            .map_or_else(|| Probe::Pending("its description lags behind its value".to_owned()), Probe::Ready))
    };
    handle.cx.wait_out_lag().until(probe).await
}
