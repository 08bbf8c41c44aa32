//! Staging labels.

use serde_json::json;

use super::secret::Secret;
use super::{CURRENT, PREVIOUS, invalid_parameter};
use crate::model::{Reply, Request, Result, World, fail};

impl Secret {
    pub(super) fn holder(&self, label: &str) -> Option<&str> {
        self.labels.get(label).map(String::as_str)
    }

    pub(super) fn labels_of(&self, id: &str) -> Vec<&str> {
        self.labels.iter().filter(|(_, holder)| *holder == id).map(|(label, _)| label.as_str()).collect()
    }

    /// A version's `VersionStages`, which AWS leaves out when there are none.
    pub(super) fn stages(&self, id: &str) -> Option<Vec<&str>> {
        Some(self.labels_of(id)).filter(|labels| !labels.is_empty())
    }

    /// Gives a label to a version. Whichever loses AWSCURRENT gets AWSPREVIOUS.
    pub(super) fn attach(&mut self, label: &str, id: &str) {
        let former = self.labels.insert(label.to_owned(), id.to_owned());
        if let Some(former) = former.filter(|former| label == CURRENT && former != id) {
            self.labels.insert(PREVIOUS.to_owned(), former);
        }
    }

    pub(super) fn check_label_quota(&self) -> Result<()> {
        if self.labels.len() > 20 {
            return fail(
                "LimitExceededException",
                "You exceeded the maximum number of staging labels for this secret.",
            );
        }
        Ok(())
    }
}

pub(super) fn update_stage(world: &mut World, request: &Request) -> Reply {
    let label = request.required("VersionStage", 1..=256)?;
    let from = request.optional("RemoveFromVersionId", 32..=64)?;
    let to = request.optional("MoveToVersionId", 32..=64)?;
    Secret::update(world, request, |secret, _| {
        if let Some(id) = to.filter(|id| secret.version(id).is_none()) {
            let message =
                format!("Secrets Manager can't find the specified secret value for VersionId: {id}");
            return fail("ResourceNotFoundException", message);
        }
        match (secret.holder(label), from, to) {
            (_, None, None) => {
                return invalid_parameter("You must specify RemoveFromVersionId or MoveToVersionId.");
            }
            (holder, Some(from), _) if holder != Some(from) => {
                return invalid_parameter(format!(
                    "The staging label {label} is not attached to version {from}."
                ));
            }
            (Some(holder), None, Some(to)) if holder != to => {
                return invalid_parameter(format!(
                    "The parameter RemoveFromVersionId can't be empty. Staging label {label} is currently attached to \
                     version {holder}, so you must explicitly reference that version in RemoveFromVersionId."
                ));
            }
            (_, _, None) if label == CURRENT => {
                return invalid_parameter(
                    "You can only move staging label AWSCURRENT to a different secret version. It can't be completely removed.",
                );
            }
            (_, _, None) => drop(secret.labels.remove(label)),
            (_, _, Some(to)) => secret.attach(label, to),
        }
        secret.check_label_quota()?;
        Ok(json!({}))
    })
}
