//! Every call that writes a version or moves a label. One that can take AWSCURRENT from a value needs a permit, and
//! the others never name that label.
//!
//! A swap writes a version under a label of ours, and then moves AWSCURRENT to it from the version that is expected to
//! hold it. AWS refuses that move if another one does.

#![expect(clippy::disallowed_methods, reason = "these are the functions that ask for a permit")]

use std::time::Duration;

use super::handle::Handle;
use super::labels::{
    CURRENT, INTERIM, Labels, MAX_LABELS, PENDING, PREVIOUS, STAGING, Stages, is_held_by_another,
};
use super::{lineage, version_id};
use crate::aws::AwsError;
use crate::managed::consent::{Overwrite, Permit};
use crate::managed::presence;
use crate::tfplugin::{Diagnostic, Result};
use crate::value::NewValue;
use crate::wait::Probe;

/// For the calls that finish a swap, which Ctrl-C must not separate from its start.
pub const TIME_TO_FINISH: Duration = Duration::from_secs(60);

const EVICTED: &str = "AWS may have evicted the version. Change the value too, to write a new one.";
const MOVE: &str = "secretsmanager:UpdateSecretVersionStage";

/// A version that we have written, or found as we would have written it.
pub struct Written {
    pub secret_arn: String,
    pub version_id: String,
    pub labels: Stages,
}

impl From<Written> for Labels {
    fn from(Written { secret_arn, version_id, labels }: Written) -> Self {
        Self::new(Some(secret_arn), [(version_id, Vec::from_iter(labels))])
    }
}

/// What came of an attempt to move AWSCURRENT.
pub enum Moved {
    Won(Written),
    /// Someone else moved it first. If `in_doubt`, ours may have been current for a moment.
    Lost {
        in_doubt: bool,
    },
    /// This role may not move a label.
    Denied(AwsError),
}

impl Handle<'_> {
    /// Takes `labels` from whoever holds them. No labels stand for AWSCURRENT.
    async fn put(&self, new: &NewValue, labels: &Stages) -> Result<Written> {
        // Random, since a token derived from the value would make going back to an earlier value a no-op.
        // It stays the same across retries, which makes them harmless.
        let token = if new.is_plain { version_id::for_plain_value() } else { version_id::unmarked() };
        lineage::note_written(self.cx, &self.id, &token);
        let request = self.client.put_secret_value().secret_id(&self.id).client_request_token(&token);
        // Only a request that names no label is known to clear the AWSPENDING of a finished rotation.
        let named = labels.iter().any(|label| label != CURRENT).then(|| labels.iter().cloned().collect());
        let request = request
            .set_secret_string(new.payload.text().map(Into::into))
            .set_secret_binary(new.payload.bytes().map(Into::into))
            .set_version_stages(named);
        match self.write("secretsmanager:PutSecretValue", || request.clone().send()).await {
            Ok(reply) => Ok(Written {
                secret_arn: reply.arn.unwrap_or_else(|| self.id.clone()),
                version_id: reply.version_id.unwrap_or(token),
                labels: reply.version_stages.map_or_else(|| labels.clone(), Stages::from_iter),
            }),
            Err(error) => Err(self.explain_write(error.withholding(new.payload.expose())).await),
        }
    }

    /// Writes a version beside the live one. AWS makes it current only if it is the secret's first.
    pub async fn stage(&self, new: &NewValue, labels: &Stages) -> Result<Written> {
        let mut labels = labels - &[CURRENT.to_owned()].into();
        if labels.is_empty() {
            labels.insert(STAGING.to_owned());
        }
        self.put(new, &labels).await
    }

    /// Makes `new` current, whichever version is. `expected` is the one that a look has just shown.
    pub async fn overwrite(
        &self,
        _: &Permit<Overwrite>,
        new: &NewValue,
        labels: &Stages,
        expected: Option<&str>,
    ) -> Result<Written> {
        let written = self.put(new, labels).await?;
        lineage::note_swap(self.cx, &written.version_id, expected);
        Ok(written)
    }

    /// Makes `new` current only if `expected` still is, or if that is `None`, only if no version is.
    pub async fn swap(
        &self,
        permit: &Permit<Overwrite>,
        new: &NewValue,
        expected: Option<&str>,
    ) -> Result<Moved> {
        let written = self.stage(new, &Stages::new()).await?;
        let shielded = self.cx.shielded(self.cx.budget.remaining().min(TIME_TO_FINISH));
        let secret = self.under(&shielded);
        let version_id = written.version_id.clone();
        let moved = secret.promote(permit, written, expected).await;
        if let Err(error) = secret.detach(STAGING, &version_id).await {
            let advice = format!(
                "The label is harmless, and the next write reuses it. To have it removed, allow {}.",
                error.action
            );
            self.cx.warn(
                error.advising(advice).into_warning(format!("The label {STAGING} stays on the secret")),
            );
        }
        moved
    }

    /// The second half of a swap.
    pub async fn promote(
        &self,
        permit: &Permit<Overwrite>,
        written: Written,
        expected: Option<&str>,
    ) -> Result<Moved> {
        let is_first = written.labels.contains(CURRENT);
        let moved =
            if is_first { Ok(()) } else { self.move_current(permit, expected, &written.version_id).await };
        match moved {
            Ok(()) => {}
            // The repeat of a move fails if the move itself went through.
            Err(error) if is_held_by_another(&error) => {
                if !error.in_doubt || !self.was_promoted(&written.version_id, expected).await? {
                    return Ok(Moved::Lost { in_doubt: error.in_doubt });
                }
            }
            Err(error) if error.is_denied() && !error.in_doubt => return Ok(Moved::Denied(error)),
            Err(error) if error.is_not_found() => return Err(error.advising(EVICTED)),
            Err(error) => return Err(self.explain_write(error).await),
        }
        lineage::note_swap(self.cx, &written.version_id, expected.filter(|_| !is_first));
        Ok(Moved::Won(Written { labels: [CURRENT.to_owned()].into(), ..written }))
    }

    async fn was_promoted(&self, version_id: &str, displaced: Option<&str>) -> Result<bool> {
        let probe = || async {
            Ok(match self.look_at_labels().await?.filter(|labels| labels.current() != displaced) {
                Some(labels) => {
                    Probe::Ready([CURRENT, PREVIOUS].iter().any(|it| labels.holder(it) == Some(version_id)))
                }
                None => Probe::Pending("reads do not show who holds AWSCURRENT now".to_owned()),
            })
        };
        self.cx.wait_out_lag().until(probe).await
    }

    /// Moves a label only if `from` holds it, or nobody does.
    async fn move_label(&self, label: &str, from: Option<&str>, to: &str) -> Result<(), AwsError> {
        let request = self.client.update_secret_version_stage().secret_id(&self.id).version_stage(label);
        let request = request.set_remove_from_version_id(from.map(Into::into)).move_to_version_id(to);
        self.write(MOVE, || request.clone().send()).await.map(drop)
    }

    pub async fn move_current(
        &self,
        _: &Permit<Overwrite>,
        from: Option<&str>,
        to: &str,
    ) -> Result<(), AwsError> {
        self.move_label(CURRENT, from, to).await
    }

    /// Takes `labels`, other than AWSCURRENT, from whoever holds them.
    pub async fn attach(&self, labels: &Stages, version_id: &str) -> Result<()> {
        for label in labels.iter().filter(|label| *label != CURRENT) {
            let attempt = || async {
                let live = self.patiently(|| self.labels()).await?;
                self.move_label(label, live.holder(label).filter(|it| *it != version_id), version_id).await
            };
            match self.wait().retry(is_held_by_another, attempt).await {
                Ok(()) => {}
                Err(error) if error.is_not_found() => return Err(error.advising(EVICTED)),
                Err(error) => return Err(self.explain_write(error).await),
            }
        }
        Ok(())
    }

    /// Removes a label only if this version still holds it. AWS never removes AWSCURRENT.
    pub async fn detach(&self, label: &str, version_id: &str) -> Result<(), AwsError> {
        let request = self.client.update_secret_version_stage().secret_id(&self.id).version_stage(label);
        let request = request.remove_from_version_id(version_id);
        match self.cx.write(MOVE, || request.clone().send()).await {
            Err(error) if is_held_by_another(&error) => Ok(()),
            other => other.map(drop),
        }
    }

    /// Comes before a move of AWSCURRENT. A finished rotation leaves AWSPENDING on the live version, and once
    /// that is no longer live, AWS would take the label for an unfinished rotation and start no other.
    pub async fn close_finished_rotation(&self, labels: &Labels) -> Result<(), AwsError> {
        match labels.holder(PENDING) {
            Some(pending) if !labels.rotation_is_in_progress() => self.detach(PENDING, pending).await,
            _ => Ok(()),
        }
    }

    /// The label means nothing once another version has been current, so failing to remove it does no harm.
    pub async fn end_interim(&self, labels: &Labels) {
        if let Some(version_id) = labels.holder(INTERIM) {
            _ = self.detach(INTERIM, version_id).await;
        }
    }

    /// Waits until reads show the write, or something later than the version that was current `before` it.
    /// Returns the version that lost AWSCURRENT to the write, if that read tells.
    pub async fn await_written(&self, written: &Written, before: Option<&str>) -> Option<String> {
        let shows = |labels: &Labels| {
            let moved_on = labels.current() != before;
            if written.labels.contains(CURRENT) {
                moved_on
            } else {
                moved_on || !labels.of(&written.version_id).is_empty()
            }
        };
        let look = || async { Ok(self.look_at_labels().await?.filter(shows)) };
        let labels = presence::await_visible(self.cx, look).await?;
        labels.holder(PREVIOUS).filter(|_| labels.current() == Some(&written.version_id)).map(Into::into)
    }

    /// The error of a call that writes a version or moves a label.
    pub async fn explain_write(&self, error: AwsError) -> Diagnostic {
        if !error.is("LimitExceededException") {
            return self.explain(error).await;
        }
        error.advising(format!(
            "A quota of the secret is used up. It can have {MAX_LABELS} staging labels across its versions: remove one \
             that is not needed. It can also have about 100 versions, and AWS purges none that is under a day old."
        ))
    }
}
