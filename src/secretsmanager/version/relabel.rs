//! Moving labels other than AWSCURRENT when `version_stages` changes.

use super::model::{Stages, Version};
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::labels::{CURRENT, PENDING, PREVIOUS};
use crate::secretsmanager::write::EVICTED;
use crate::tfplugin::Result;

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

pub async fn attach(secret: &Handle<'_>, labels: &Stages, version_id: &str) -> Result<()> {
    for label in labels {
        match secret.attach(label, version_id).await {
            Ok(()) => {}
            Err(error) if error.is_not_found() => return Err(error.advising(EVICTED)),
            Err(error) => return Err(secret.explain_write(error).await),
        }
    }
    Ok(())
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
