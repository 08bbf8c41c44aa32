//! Taking AWSCURRENT only from the version that the plan saw.

use std::collections::HashSet;
use std::future::Future;

use super::model::{OnExternalChange, Version};
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::labels::Labels;
use crate::secretsmanager::lineage;
use crate::secretsmanager::write::{Swap, Written};
use crate::tfplugin::{Diagnostic, Result};

pub struct Takeover<'a> {
    pub secret: &'a Handle<'a>,
    /// The state, as the plan's refresh left it.
    pub prior: &'a Version,
    pub planned: &'a Version,
}

impl Takeover<'_> {
    /// Waits for a rotation in progress, and refuses if the plan did not reckon with what is live then.
    pub async fn begin(&self) -> Result<Labels> {
        self.check(self.secret.await_rotation(Some(&self.prior.version_id)).await?).await
    }

    /// Tries `swap` until it wins. Returns the version that lost AWSCURRENT too.
    pub async fn finish<F>(
        &self,
        mut labels: Labels,
        swap: impl Fn(Labels) -> F,
    ) -> Result<(Written, Option<String>)>
    where
        F: Future<Output = Result<Swap>>,
    {
        let (mut wait, mut tried) = (self.secret.cx.wait_out_lag(), HashSet::new());
        loop {
            let live = labels.current().map(str::to_owned);
            if tried.insert(live.clone()) {
                match swap(labels).await? {
                    Swap::Won(written) => return Ok((written, live)),
                    Swap::Denied(error) => return Err(error.into()),
                    Swap::Lost { .. } => {}
                }
            }
            wait.pause("another version has become current, which reads do not show yet").await?;
            labels = self.check(self.secret.patiently(|| self.secret.labels()).await?).await?;
        }
    }

    async fn check(&self, labels: Labels) -> Result<Labels> {
        let labels = if self.may_replace(&labels) { labels } else { self.secret.steady_labels().await? };
        if labels.scheduled_for_deletion {
            return Err(Diagnostic::failure(self.secret.restore_first()));
        }
        if self.may_replace(&labels) {
            return Ok(labels);
        }
        Err(Diagnostic::failure(format!(
            "Something else has written the secret since the plan's refresh: the live version is now {}. That value \
             stays live.\n\nPlan again, with a refresh. That plan warns of what it supersedes, and can be applied.",
            labels.current().unwrap_or("none")
        )))
    }

    fn may_replace(&self, labels: &Labels) -> bool {
        let seen = [self.prior.current_version_id.as_deref(), Some(&self.prior.version_id)];
        let was_seen =
            seen.into_iter().any(|seen| lineage::descends_from(self.secret.cx, labels.current(), seen));
        !labels.scheduled_for_deletion
            && (was_seen || self.planned.on_external_change == OnExternalChange::Restore)
    }
}
