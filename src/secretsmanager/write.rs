//! Writing a version: plainly, or by compare-and-swap on AWSCURRENT.

use std::collections::BTreeSet;
use std::time::Duration;

use super::handle::Handle;
use super::labels::{CURRENT, Labels, MAX_LABELS, PREVIOUS, STAGING, is_held_by_another};
use super::payload::Payload;
use crate::aws::AwsError;
use crate::managed::presence;
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Probe;

/// For the calls that finish a swap, which Ctrl-C must not separate from its start.
pub const TIME_TO_FINISH: Duration = Duration::from_secs(60);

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
}

impl Handle<'_> {
    /// Takes `labels` from whoever holds them. A secret's first version also gets AWSCURRENT.
    pub async fn put(&self, value: &Payload, labels: &BTreeSet<String>) -> Result<Written> {
        // Random, since a token derived from the value would make going back to an earlier value a no-op.
        // It stays the same across retries, which makes them harmless.
        let token = uuid::Uuid::new_v4().to_string();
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

    async fn promote(&self, written: Written, expected: Option<&str>) -> Result<Swap> {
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
            Err(error) => return Err(self.explain_write(error).await),
        }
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
