//! Writing a secret's value and moving its labels. Every such call is in this file.
//!
//! [`SecretStore`] is the [`Store`] whose live value is the version with AWSCURRENT. It writes by compare-and-swap:
//! `swap` puts a new version under a label of ours, and then moves AWSCURRENT to it from the expected version. AWS
//! refuses that move if another version is current. Where the role or the label quota allows no swap, a whole value is
//! written with one PutSecretValue instead, just after a read.
//!
//! A function that can take AWSCURRENT from a value needs a permit. The others never name that label.

use std::time::Duration;

use uuid::Uuid;

use super::handle::{Handle, MAX_VALUE_BYTES, VersionSelector, is_unreadable, payload_of};
use super::labels::{
    CURRENT, INTERIM, LabelSet, Labels, MAX_LABELS, PENDING, PREVIOUS, STAGING, is_label_conflict,
};
use super::{secret_id, this_run};
use crate::aws::{AwsError, Cx, OrMissing};
use crate::managed::consent::{Overwrite, Permit};
use crate::managed::presence;
use crate::tfplugin::{Diagnostic, Result};
use crate::value::{Live, NewValue, Payload, Store, WriteResult};
use crate::wait::Probe;

/// How long the calls that finish a started write may go on after Ctrl-C.
pub const TIME_TO_FINISH: Duration = Duration::from_secs(60);

const EVICTED: &str = "AWS may have evicted the version. Change the value too, to write a new one.";
const UPDATE_STAGE: &str = "secretsmanager:UpdateSecretVersionStage";
/// Replaces the first three groups of a UUID. No random UUID starts like this, since its version digit is 8.
const PLAIN_PREFIX: &str = "7e44af04-91a1-8000";

pub struct SecretStore<'a> {
    pub secret: &'a Handle<'a>,
    /// The labels to write with if the role may not swap. `None` makes it [`strict`](Self::strict).
    pub fallback_labels: Option<LabelSet>,
    /// The resource's own version. AWSPENDING on it does not mean that a rotation is in progress.
    pub own: Option<&'a str>,
}

impl<'a> SecretStore<'a> {
    /// A store without fallbacks: it needs DescribeSecret to see rotations, and writes only by compare-and-swap.
    pub fn strict(secret: &'a Handle<'a>) -> Self {
        Self { secret, fallback_labels: None, own: None }
    }

    pub fn to_live(&self, labels: Labels) -> Live<Labels> {
        let is_foreign = |pending: &&str| {
            ![labels.current(), self.own, labels.version_with(INTERIM)].contains(&Some(pending))
                && !this_run::wrote_version(self.cx(), pending)
        };
        Live {
            version: labels.current().map(Into::into),
            is_plain: labels.current().is_some_and(is_plain_version),
            is_interim: labels.current_is_interim(),
            pending_rotation: labels
                .version_with(PENDING)
                .filter(is_foreign)
                .map(|it| self.secret.abandon_rotation(it)),
            details: labels,
        }
    }

    /// Removes the labels that earlier writes left. Returns false if no swap is possible, because the role may not move
    /// labels or the label quota is nearly used up.
    async fn prepare_swap(&self, seen: &Labels) -> Result<bool> {
        if seen.current().is_none() {
            return Ok(true);
        }
        if self.fallback_labels.is_some() && seen.count() + 2 > MAX_LABELS {
            return Ok(false);
        }
        let prepare = async {
            if let Some(version_id) = seen.version_with(STAGING).filter(|_| self.fallback_labels.is_some()) {
                self.secret.detach(STAGING, version_id).await?;
            }
            self.secret.clear_finished_rotation(seen).await
        };
        match prepare.await {
            Ok(()) => Ok(true),
            Err(error) if error.is_denied() && self.fallback_labels.is_some() => Ok(false),
            Err(error) => Err(self.secret.explain_write(error).await),
        }
    }
}

impl Store for SecretStore<'_> {
    type Details = Labels;

    fn cx(&self) -> &Cx {
        self.secret.cx
    }

    fn is_named(&self, name: &str, live: &Live<Labels>) -> bool {
        name == self.secret.id || secret_id::refers_to(name, &live.details.arn)
    }

    async fn live(&self) -> Result<Live<Labels>> {
        let secret = self.secret;
        let mut labels = match self.fallback_labels {
            Some(_) => secret.retry_not_found(|| secret.labels()).await?,
            None => secret.retry_not_found(|| secret.described_labels()).await?,
        };
        if labels.scheduled_for_deletion {
            labels = secret.steady_labels().await?;
        }
        if labels.scheduled_for_deletion {
            return Err(Diagnostic::failure(secret.advice_to_restore()));
        }
        Ok(self.to_live(labels))
    }

    async fn read_live(&self, live: &Live<Labels>) -> Result<Option<Payload>> {
        if live.version.as_ref().is_some_and(|version| this_run::is_replaced(self.cx(), version)) {
            return Ok(None);
        }
        match self.secret.get_value(VersionSelector::Label(CURRENT)).await.or_missing() {
            Ok(reply) => {
                Ok(reply.filter(|reply| reply.version_id == live.version).as_ref().and_then(payload_of))
            }
            Err(error) => Err(self.secret.explain(error).await),
        }
    }

    async fn read_version(&self, version: &str) -> Result<Option<Payload>> {
        let read = || async {
            match self.secret.get_value(VersionSelector::Id(version)).await {
                Err(error) if is_unreadable(&error) => Ok(Some(None)),
                read => Ok(read.or_missing()?.as_ref().map(payload_of)),
            }
        };
        Ok(presence::look_until_sure(self.cx(), read).await?.flatten())
    }

    /// Swaps if it can. Otherwise it checks the current version, and overwrites it right away.
    async fn write(
        &self,
        permit: Permit<Overwrite>,
        new: &NewValue,
        seen: &Live<Labels>,
    ) -> Result<WriteResult<Labels>> {
        let (secret, expected) = (self.secret, seen.version.as_deref());
        if new.payload.text().is_some_and(|text| text.len() > MAX_VALUE_BYTES) {
            return Err(Diagnostic::failure(format!(
                "With this change the secret would exceed {MAX_VALUE_BYTES} bytes. Keep some of it elsewhere."
            )));
        }
        let swapped = if self.prepare_swap(&seen.details).await? {
            Some(secret.swap(&permit, new, expected).await?)
        } else {
            None
        };
        let written = match (swapped, &self.fallback_labels) {
            (Some(SwapResult::Swapped(written)), _) => written,
            (Some(SwapResult::Conflict { in_doubt }), _) => return Ok(WriteResult::Conflict { in_doubt }),
            (Some(SwapResult::Denied(error)), None) => return Err(error.into()),
            _ if secret.retry_not_found(|| secret.labels()).await?.current() != expected => {
                return Ok(WriteResult::Conflict { in_doubt: false });
            }
            (_, labels) => {
                secret.overwrite(&permit, new, &labels.clone().unwrap_or_default(), expected).await?
            }
        };
        secret.clear_interim_label(&seen.details).await;
        Ok(WriteResult::Written(self.to_live(written.into())))
    }

    async fn confirm(&self, live: &Live<Labels>) -> Result<bool> {
        let version = live.version.as_deref();
        let is_latest =
            |it: &str| this_run::wrote_version(self.cx(), it) && !this_run::is_replaced(self.cx(), it);
        Ok(version.is_some_and(is_latest) || self.secret.steady_labels().await?.current() == version)
    }

    fn only_we_wrote_since(&self, live: &Live<Labels>, seen: Option<&str>) -> bool {
        this_run::only_we_wrote_since(self.cx(), live.version.as_deref(), seen)
    }
}

/// A version that we have written, or found as we would have written it.
pub struct WrittenVersion {
    pub secret_arn: String,
    pub version_id: String,
    pub labels: LabelSet,
}

impl From<WrittenVersion> for Labels {
    fn from(WrittenVersion { secret_arn, version_id, labels }: WrittenVersion) -> Self {
        Self::new(Some(secret_arn), [(version_id, Vec::from_iter(labels))])
    }
}

/// The result of an attempt to move AWSCURRENT.
pub enum SwapResult {
    Swapped(WrittenVersion),
    /// Someone else moved it first. If `in_doubt`, ours may have been current for a moment.
    Conflict {
        in_doubt: bool,
    },
    /// This role may not move a label.
    Denied(AwsError),
}

impl Handle<'_> {
    /// Writes a version, and moves `labels` to it from whichever versions have them. An empty set means AWSCURRENT.
    #[expect(
        clippy::disallowed_methods,
        reason = "only `overwrite`, which takes a permit, passes AWSCURRENT"
    )]
    async fn put(&self, new: &NewValue, labels: &LabelSet) -> Result<WrittenVersion> {
        // Random, since a token derived from the value would make going back to an earlier value a no-op.
        // It stays the same across retries, which makes them harmless.
        let token = new_version_id(new.is_plain);
        this_run::note_written(self.cx, &self.id, &token);
        let request = self.client.put_secret_value().secret_id(&self.id).client_request_token(&token);
        // Only a request that names no label is known to clear the AWSPENDING of a finished rotation.
        let named = labels.iter().any(|label| label != CURRENT).then(|| labels.iter().cloned().collect());
        let request = request
            .set_secret_string(new.payload.text().map(Into::into))
            .set_secret_binary(new.payload.bytes().map(Into::into))
            .set_version_stages(named);
        match self.write("secretsmanager:PutSecretValue", || request.clone().send()).await {
            Ok(reply) => Ok(WrittenVersion {
                secret_arn: reply.arn.unwrap_or_else(|| self.id.clone()),
                version_id: reply.version_id.unwrap_or(token),
                labels: reply.version_stages.map_or_else(|| labels.clone(), LabelSet::from_iter),
            }),
            Err(error) => Err(self.explain_write(error.withholding(new.payload.expose())).await),
        }
    }

    /// Writes a version without making it current. AWS does so anyway if it is the secret's first.
    pub async fn put_staged(&self, new: &NewValue, labels: &LabelSet) -> Result<WrittenVersion> {
        let mut labels = labels - &[CURRENT.to_owned()].into();
        if labels.is_empty() {
            labels.insert(STAGING.to_owned());
        }
        self.put(new, &labels).await
    }

    /// Makes `new` current unconditionally. `expected` is the version that a read has just shown as current.
    async fn overwrite(
        &self,
        _: &Permit<Overwrite>,
        new: &NewValue,
        labels: &LabelSet,
        expected: Option<&str>,
    ) -> Result<WrittenVersion> {
        let written = self.put(new, labels).await?;
        this_run::note_made_current(self.cx, &written.version_id, expected);
        Ok(written)
    }

    /// Makes `new` current only if `expected` still is, or if that is `None`, only if no version is.
    async fn swap(
        &self,
        permit: &Permit<Overwrite>,
        new: &NewValue,
        expected: Option<&str>,
    ) -> Result<SwapResult> {
        let written = self.put_staged(new, &LabelSet::new()).await?;
        let shielded = self.cx.shielded(self.cx.budget.remaining().min(TIME_TO_FINISH));
        let secret = self.with_cx(&shielded);
        let version_id = written.version_id.clone();
        let moved = secret.make_current(permit, written, expected).await;
        if let Err(error) = secret.detach(STAGING, &version_id).await {
            let advice = format!(
                "The label is harmless, and the next write reuses it. To have it removed, allow {}.",
                error.action
            );
            self.cx.warn(
                error.with_advice(advice).into_warning(format!("The label {STAGING} stays on the secret")),
            );
        }
        moved
    }

    /// Moves AWSCURRENT from `expected` to a version that exists. This is the second half of a swap.
    pub async fn make_current(
        &self,
        permit: &Permit<Overwrite>,
        written: WrittenVersion,
        expected: Option<&str>,
    ) -> Result<SwapResult> {
        let is_first = written.labels.contains(CURRENT);
        let moved =
            if is_first { Ok(()) } else { self.move_current(permit, expected, &written.version_id).await };
        match moved {
            Ok(()) => {}
            // After a lost reply, the resent move fails if the first one succeeded.
            Err(error) if is_label_conflict(&error) => {
                if !error.in_doubt || !self.became_current(&written.version_id, expected).await? {
                    return Ok(SwapResult::Conflict { in_doubt: error.in_doubt });
                }
            }
            Err(error) if error.is_denied() && !error.in_doubt => return Ok(SwapResult::Denied(error)),
            Err(error) if error.is_not_found() => return Err(error.with_advice(EVICTED)),
            Err(error) => return Err(self.explain_write(error).await),
        }
        this_run::note_made_current(self.cx, &written.version_id, expected.filter(|_| !is_first));
        Ok(SwapResult::Swapped(WrittenVersion { labels: [CURRENT.to_owned()].into(), ..written }))
    }

    async fn became_current(&self, version_id: &str, replaced: Option<&str>) -> Result<bool> {
        let probe = || async {
            Ok(match self.labels_if_exists().await?.filter(|labels| labels.current() != replaced) {
                Some(labels) => Probe::Ready(
                    [CURRENT, PREVIOUS].iter().any(|it| labels.version_with(it) == Some(version_id)),
                ),
                None => Probe::Pending("reads do not show who holds AWSCURRENT now".to_owned()),
            })
        };
        self.cx.wait_out_lag().until(probe).await
    }

    /// Moves a label only if `from` holds it, or nobody does.
    #[expect(
        clippy::disallowed_methods,
        reason = "only `move_current`, which takes a permit, passes AWSCURRENT"
    )]
    async fn move_label(&self, label: &str, from: Option<&str>, to: &str) -> Result<(), AwsError> {
        let request = self.client.update_secret_version_stage().secret_id(&self.id).version_stage(label);
        let request = request.set_remove_from_version_id(from.map(Into::into)).move_to_version_id(to);
        self.write(UPDATE_STAGE, || request.clone().send()).await.map(drop)
    }

    pub async fn move_current(
        &self,
        _: &Permit<Overwrite>,
        from: Option<&str>,
        to: &str,
    ) -> Result<(), AwsError> {
        self.move_label(CURRENT, from, to).await
    }

    /// Moves `labels`, other than AWSCURRENT, to this version from whichever versions have them.
    pub async fn attach(&self, labels: &LabelSet, version_id: &str) -> Result<()> {
        for label in labels.iter().filter(|label| *label != CURRENT) {
            let attempt = || async {
                let live = self.retry_not_found(|| self.labels()).await?;
                self.move_label(label, live.version_with(label).filter(|it| *it != version_id), version_id)
                    .await
            };
            match self.short_wait().retry(is_label_conflict, attempt).await {
                Ok(()) => {}
                Err(error) if error.is_not_found() => return Err(error.with_advice(EVICTED)),
                Err(error) => return Err(self.explain_write(error).await),
            }
        }
        Ok(())
    }

    /// Removes a label only if this version still holds it. AWS never removes AWSCURRENT.
    #[expect(clippy::disallowed_methods, reason = "AWS never removes AWSCURRENT")]
    pub async fn detach(&self, label: &str, version_id: &str) -> Result<(), AwsError> {
        let request = self.client.update_secret_version_stage().secret_id(&self.id).version_stage(label);
        let request = request.remove_from_version_id(version_id);
        match self.cx.write(UPDATE_STAGE, || request.clone().send()).await {
            Err(error) if is_label_conflict(&error) => Ok(()),
            other => other.map(drop),
        }
    }

    /// Call this before moving AWSCURRENT. A finished rotation leaves AWSPENDING on the live version. Once that version
    /// is no longer live, AWS would take the label for an unfinished rotation, and start no other.
    pub async fn clear_finished_rotation(&self, labels: &Labels) -> Result<(), AwsError> {
        match labels.version_with(PENDING) {
            Some(pending) if !labels.rotation_is_in_progress() => self.detach(PENDING, pending).await,
            _ => Ok(()),
        }
    }

    /// The label means nothing once another version has been current, so failing to remove it does no harm.
    pub async fn clear_interim_label(&self, labels: &Labels) {
        if let Some(version_id) = labels.version_with(INTERIM) {
            _ = self.detach(INTERIM, version_id).await;
        }
    }

    /// Waits until reads show the write, or something later than the version that was current `before` it.
    /// Returns the version that lost AWSCURRENT to the write, if that read tells.
    pub async fn await_written(&self, written: &WrittenVersion, before: Option<&str>) -> Option<String> {
        let shows = |labels: &Labels| {
            let has_new_current = labels.current() != before;
            if written.labels.contains(CURRENT) {
                has_new_current
            } else {
                has_new_current || !labels.on_version(&written.version_id).is_empty()
            }
        };
        let find = || async { Ok(self.labels_if_exists().await?.filter(shows)) };
        let labels = presence::await_visible(self.cx, find).await?;
        labels
            .version_with(PREVIOUS)
            .filter(|_| labels.current() == Some(&written.version_id))
            .map(Into::into)
    }

    /// Adds advice to the error of a call that writes a version or moves a label.
    pub async fn explain_write(&self, error: AwsError) -> Diagnostic {
        if !error.is("LimitExceededException") {
            return self.explain(error).await;
        }
        error.with_advice(format!(
            "A quota of the secret is used up. It can have {MAX_LABELS} staging labels across its versions: remove one \
             that is not needed. It can also have about 100 versions, and AWS purges none that is under a day old."
        ))
    }
}

/// The id of a new version. It records whether the value is plain, so that Terraform could write it again.
///
/// The mark has to be in AWS, because core plans a secret before its versions, whose resources may even be in another
/// state. DescribeSecret shows version ids, so reading the mark needs no further permission.
fn new_version_id(is_plain: bool) -> String {
    let mut id = Uuid::new_v4().to_string();
    if is_plain {
        id.replace_range(..PLAIN_PREFIX.len(), PLAIN_PREFIX);
    }
    id
}

pub fn is_plain_version(version_id: &str) -> bool {
    version_id.starts_with(PLAIN_PREFIX)
}
