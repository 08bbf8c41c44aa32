//! Moving labels when `version_stages` changes.

use super::model::Version;
use crate::managed::consent::{Contents, Overwrite, OverwriteRequest, Permit, to_overwrite};
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::labels::{CURRENT, Labels, PENDING, PREVIOUS, Stages};
use crate::secretsmanager::store::SecretStore;
use crate::secretsmanager::write::{Moved, Written};
use crate::tfplugin::Result;
use crate::value::{Change, Decision, Live, Store, Swap, may_overwrite, written_since_plan};

/// The labels to put on and take off the version that the state has.
#[derive(Default)]
pub struct Relabelling {
    pub attach: Stages,
    pub detach: Stages,
}

impl Relabelling {
    pub fn between(prior: &Version, asked: &Stages) -> Self {
        let held = &prior.version_stages;
        let mut attach: Stages = asked.difference(held).cloned().collect();
        let (mut detach, was_staged): (Stages, _) = match &prior.managed_stages {
            Some(managed) => (managed.difference(asked).cloned().collect(), !managed.contains(CURRENT)),
            // For a version that we took over, AWSPENDING is the one sure sign that it has yet to be current.
            None if held.contains(PENDING)
                && !asked.contains(PENDING)
                && asked.contains(CURRENT)
                && !held.contains(CURRENT) =>
            {
                ([PENDING.to_owned()].into(), true)
            }
            None => (Stages::new(), false),
        };
        // AWSCURRENT never goes back to a version that has lost it, and cannot be taken off one.
        if !was_staged {
            attach.remove(CURRENT);
        }
        detach.retain(|label| label != CURRENT && label != PREVIOUS);
        Self { attach, detach }
    }

    pub fn is_empty(&self) -> bool {
        self.attach.is_empty() && self.detach.is_empty()
    }
}

/// Makes the version that the state has current, which was written beside the live value.
pub struct Promotion<'a> {
    /// The state, as the plan's refresh left it.
    pub prior: &'a Version,
    pub planned: &'a Version,
}

impl<'s> Change<SecretStore<'s>> for Promotion<'_> {
    type New = ();

    async fn decide(&mut self, store: &SecretStore<'s>, live: &Live<Labels>) -> Result<Decision<()>> {
        let Self { prior, planned } = *self;
        let contents = match &live.version {
            Some(version) if *version == prior.version_id => return Ok(Decision::Keep),
            Some(_) if live.is_plain => Contents::Reproducible,
            Some(_) if !live.is_interim => Contents::Data,
            _ => Contents::Nothing,
        };
        let is_allowed = may_overwrite(store, live, planned.overwrite_existing);
        let request = match planned.restores() {
            true => Some(OverwriteRequest::Restore),
            false => is_allowed.then_some(OverwriteRequest::AllowedEdit),
        };
        let was_seen = planned.restores() || store.descends_from(live, prior.current_version_id.as_deref());
        Ok(match to_overwrite(request, contents) {
            Ok(permit) if was_seen => Decision::Write(permit, ()),
            Ok(_) => Decision::Refuse(written_since_plan("the secret")),
            Err(_) => Decision::Refuse(
                prior.refusal("To keep the live value, take AWSCURRENT out of `version_stages`."),
            ),
        })
    }

    async fn write(
        &mut self,
        store: &SecretStore<'s>,
        permit: Permit<Overwrite>,
        (): (),
        seen: &Live<Labels>,
    ) -> Result<Swap<Labels>> {
        let Version { version_id, secret_arn, .. } = self.prior.clone();
        store.secret.close_finished_rotation(&seen.details).await?;
        store.secret.end_interim(&seen.details).await;
        let own = Written { secret_arn, version_id, labels: Stages::new() };
        match store.secret.promote(&permit, own, seen.version.as_deref()).await? {
            Moved::Won(written) => Ok(Swap::Won(store.seen_in(written.into()))),
            Moved::Lost { in_doubt } => Ok(Swap::Lost { in_doubt }),
            Moved::Denied(error) => Err(error.into()),
        }
    }
}

/// Takes off those of `labels` that the version still holds.
pub async fn release(secret: &Handle<'_>, labels: Stages, version_id: &str) -> Result<()> {
    for label in &labels {
        match secret.detach(label, version_id).await {
            // The version is evicted, or the secret is gone or on its way out.
            Err(error) if error.is_not_found() || error.is("InvalidRequestException") => {}
            other => other?,
        }
    }
    Ok(())
}
