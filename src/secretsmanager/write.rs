//! Writing a version: plainly, or by compare-and-swap on AWSCURRENT.

use std::collections::BTreeSet;
use std::time::Duration;

use super::handle::Handle;
use super::labels::{CURRENT, Labels, MAX_LABELS, PENDING, PREVIOUS, STAGING, is_held_by_another};
use super::lineage;
use super::payload::Payload;
use crate::aws::AwsError;
use crate::managed::presence;
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::{Probe, Wait};

/// For the calls that finish a swap, which Ctrl-C must not separate from its start.
pub const TIME_TO_FINISH: Duration = Duration::from_secs(60);

pub const EVICTED: &str = "AWS may have evicted the version. Change the value too, to write a new one.";
/// A rotation that takes longer than this has most likely failed.
pub const ROTATION_PATIENCE: Duration = Duration::from_secs(300);

/// A version that we have written, or found as we would have written it.
pub struct Written {
    pub secret_arn: String,
    pub version_id: String,
    pub labels: BTreeSet<String>,
}

pub enum Swap {
    Won(Written),
    /// Someone else moved AWSCURRENT first. If `in_doubt`, ours may have been current for a moment.
    Lost {
        in_doubt: bool,
    },
    /// This role may not move a label.
    Denied(AwsError),
}

impl Handle<'_> {
    /// Takes `labels` from whoever holds them. A secret's first version also gets AWSCURRENT.
    pub async fn put(&self, value: &Payload, labels: &BTreeSet<String>) -> Result<Written> {
        // Random, since a token derived from the value would make going back to an earlier value a no-op.
        // It stays the same across retries, which makes them harmless.
        let token = uuid::Uuid::new_v4().to_string();
        lineage::note_written(self.cx, &token);
        let request = self.client.put_secret_value().secret_id(&self.id).client_request_token(&token);
        // Only a request that names no label is known to clear the AWSPENDING of a finished rotation.
        let named = labels.iter().any(|label| label != CURRENT).then(|| labels.iter().cloned().collect());
        let request = request
            .set_secret_string(value.text().map(Into::into))
            .set_secret_binary(value.bytes().map(Into::into))
            .set_version_stages(named);
        match self.write("secretsmanager:PutSecretValue", || request.clone().send()).await {
            Ok(reply) => Ok(Written {
                secret_arn: reply.arn.unwrap_or_else(|| self.id.clone()),
                version_id: reply.version_id.unwrap_or(token),
                labels: reply.version_stages.map_or_else(|| labels.clone(), BTreeSet::from_iter),
            }),
            Err(error) => Err(self.explain_write(error.withholding(value.expose())).await),
        }
    }

    /// Makes `value` current only if `expected` still is, or if that is `None`, only if no version is.
    pub async fn swap(&self, value: &Payload, expected: Option<&str>) -> Result<Swap> {
        let written = self.put(value, &[STAGING.to_owned()].into()).await?;
        let shielded = self.cx.shielded(self.cx.budget.remaining().min(TIME_TO_FINISH));
        let secret = self.under(&shielded);
        let version_id = written.version_id.clone();
        let swap = secret.promote(written, expected).await;
        if let Err(error) = secret.detach(STAGING, &version_id).await {
            let advice = format!(
                "The label is harmless, and the next write reuses it. To have it removed, allow {}.",
                error.action
            );
            self.cx.warn(
                error.advising(advice).into_warning(format!("The label {STAGING} stays on the secret")),
            );
        }
        swap
    }

    /// A swap against the live version in `seen`. Where there can be none, since the role may not move labels or there
    /// is no room for one more, it looks just before it writes.
    pub async fn replace(&self, value: &Payload, labels: &BTreeSet<String>, seen: &Labels) -> Result<Swap> {
        if seen.current().is_none() || (seen.count() + 2 <= MAX_LABELS && self.prepare_swap(seen).await?) {
            match self.swap(value, seen.current()).await? {
                Swap::Denied(_) => {}
                swap => return Ok(swap),
            }
        }
        if self.patiently(|| self.labels()).await?.current() != seen.current() {
            return Ok(Swap::Lost { in_doubt: false });
        }
        let written = self.put(value, labels).await?;
        lineage::note_swap(self.cx, &written.version_id, seen.current());
        Ok(Swap::Won(written))
    }

    /// Takes off the labels that earlier writes left. Returns false if this role may not.
    async fn prepare_swap(&self, seen: &Labels) -> Result<bool> {
        let prepare = async {
            if let Some(version_id) = seen.holder(STAGING) {
                self.detach(STAGING, version_id).await?;
            }
            self.close_finished_rotation(seen).await
        };
        match prepare.await {
            Ok(()) => Ok(true),
            Err(error) if error.is_denied() => Ok(false),
            Err(error) => Err(self.explain_write(error).await),
        }
    }

    /// Waits for a rotation in progress, whose pending version would undo a write. `own` is no rotation's. One that
    /// outlasts the wait is a warning, so that a broken rotation cannot block its own repair.
    pub async fn await_rotation(&self, own: Option<&str>) -> Result<Labels> {
        let mut wait =
            Wait::new(&self.cx.budget).at_most(ROTATION_PATIENCE.min(self.cx.budget.remaining() / 2));
        loop {
            let labels = self.patiently(|| self.labels()).await?;
            let is_running = labels.rotation_is_in_progress() && !labels.scheduled_for_deletion;
            let is_foreign = |pending: &&str| Some(*pending) != own && !lineage::is_ours(self.cx, pending);
            let Some(pending) = labels.holder(PENDING).filter(is_foreign).filter(|_| is_running) else {
                return Ok(labels);
            };
            match wait.pause("a rotation is in progress, and its pending version would undo the change").await
            {
                Ok(()) => {}
                Err(gave_up) if gave_up.stopped => return Err(gave_up.into()),
                Err(_) => {
                    let unblock = self.abandon_rotation(pending);
                    self.cx.warn(Diagnostic::warning(
                        format!("A rotation of secret {:?} has not finished", self.id),
                        format!(
                            "Version {pending} still holds {PENDING}, and apply goes on all the same. If the rotation \
                             finishes later, its value takes the place of the configured one. If it has failed, and \
                             nothing uses that version's value, run:\n{unblock}"
                        ),
                    ));
                    return Ok(labels);
                }
            }
        }
    }

    /// The second half of a swap.
    pub async fn promote(&self, written: Written, expected: Option<&str>) -> Result<Swap> {
        let is_first = written.labels.contains(CURRENT);
        let moved =
            if is_first { Ok(()) } else { self.move_label(CURRENT, expected, &written.version_id).await };
        match moved {
            Ok(()) => {}
            // The repeat of a move fails if the move itself went through.
            Err(error) if is_held_by_another(&error) => {
                if !error.in_doubt || !self.was_promoted(&written.version_id, expected).await? {
                    return Ok(Swap::Lost { in_doubt: error.in_doubt });
                }
            }
            Err(error) if error.is_denied() && !error.in_doubt => return Ok(Swap::Denied(error)),
            Err(error) if error.is_not_found() => return Err(error.advising(EVICTED)),
            Err(error) => return Err(self.explain_write(error).await),
        }
        lineage::note_swap(self.cx, &written.version_id, expected.filter(|_| !is_first));
        Ok(Swap::Won(Written { labels: [CURRENT.to_owned()].into(), ..written }))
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
