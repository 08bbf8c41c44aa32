//! Staging labels: which version holds which.

use std::collections::{BTreeMap, BTreeSet};

pub use super::handle::CURRENT;
use super::handle::{Handle, Which};
use super::history;
use crate::aws::{AwsError, Command, OrMissing};
use crate::tfplugin::Result;
use crate::wait::Probe;

pub const PREVIOUS: &str = "AWSPREVIOUS";
pub const PENDING: &str = "AWSPENDING";
/// Held by a new version of ours for the moment before it becomes current.
pub const STAGING: &str = "HARDENED_STAGING";
/// Held by a first version of ours that did not ask for AWSCURRENT, which AWS gave it all the same.
pub const INTERIM: &str = "HARDENED_INTERIM";
/// Across all versions of a secret.
pub const MAX_LABELS: usize = 20;

pub type Stages = BTreeSet<String>;

/// A secret's labels. Reading them decrypts nothing.
#[derive(Debug, Default)]
pub struct Labels {
    /// The secret's ARN; empty if the reply did not tell.
    pub arn: String,
    pub scheduled_for_deletion: bool,
    holders: BTreeMap<String, String>,
}

impl Labels {
    pub fn new(arn: Option<String>, versions: impl IntoIterator<Item = (String, Vec<String>)>) -> Self {
        let held = |(version, labels): (String, Vec<String>)| {
            labels.into_iter().map(move |label| (label, version.clone()))
        };
        Self {
            arn: arn.unwrap_or_default(),
            holders: versions.into_iter().flat_map(held).collect(),
            ..Self::default()
        }
    }

    pub fn holder(&self, label: &str) -> Option<&str> {
        self.holders.get(label).map(String::as_str)
    }

    pub fn current(&self) -> Option<&str> {
        self.holder(CURRENT)
    }

    pub fn of(&self, version_id: &str) -> Stages {
        let held = self.holders.iter().filter(|(label, holder)| *holder == version_id && !is_reserved(label));
        held.map(|(label, _)| label.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.holders.len()
    }

    /// Whether the live version is live only because the secret has never had another.
    pub fn current_is_interim(&self) -> bool {
        self.holder(INTERIM).is_some()
            && self.holder(INTERIM) == self.current()
            && self.holder(PREVIOUS).is_none()
    }

    /// Whether a rotation has begun a version that it has not yet made current.
    pub fn rotation_is_in_progress(&self) -> bool {
        self.holder(PENDING).is_some_and(|pending| Some(pending) != self.current())
    }
}

impl Handle<'_> {
    /// From DescribeSecret, the one call that shows a deletion, and a rotation that has written no value yet.
    pub async fn described_labels(&self) -> Result<Labels, AwsError> {
        let secret = self.describe().await?;
        let labels = Labels::new(secret.arn, secret.version_ids_to_stages.unwrap_or_default());
        Ok(Labels { scheduled_for_deletion: secret.deleted_date.is_some(), ..labels })
    }

    /// By whichever of three calls this role may make: one that was written for hashicorp/aws may have only the last.
    pub async fn labels(&self) -> Result<Labels, AwsError> {
        let denial = match self.described_labels().await {
            Err(error) if error.is_denied() => error,
            described => return described,
        };
        match history::of(self, false).await {
            Err(error) if error.is_denied() => {}
            listed => return listed.map(|it| Labels::new(Some(it.arn.clone()), it.labels())),
        }
        match self.value(Which::Label(CURRENT)).await {
            Ok(live) => Ok(Labels::new(live.arn, live.version_id.zip(live.version_stages))),
            Err(error) if error.is_denied() => Err(denial),
            Err(error) if error.says("ResourceNotFoundException", "staging label") => Ok(Labels::default()),
            Err(error) if error.is("InvalidRequestException") => {
                Ok(Labels { scheduled_for_deletion: true, ..Labels::default() })
            }
            Err(error) => Err(error),
        }
    }

    pub async fn look_at_labels(&self) -> Result<Option<Labels>> {
        Ok(self.labels().await.or_missing()?)
    }

    /// What several reads agree on. One stale read is enough to make a write look needless.
    pub async fn steady_labels(&self) -> Result<Labels> {
        let probe = || async { Ok(Probe::Ready(self.patiently(|| self.labels()).await?)) };
        let same = |a: &Labels, b: &Labels| {
            a.current() == b.current() && a.scheduled_for_deletion == b.scheduled_for_deletion
        };
        self.cx.wait_out_lag().until_steady(probe, same).await
    }

    /// The command that gives up an unfinished rotation.
    pub fn abandon_rotation(&self, pending: &str) -> Command {
        self.command("update-secret-version-stage")
            .option("version-stage", PENDING)
            .option("remove-from-version-id", pending)
    }
}

/// Whether the label is one that the provider uses itself.
pub fn is_reserved(label: &str) -> bool {
    label == STAGING || label == INTERIM
}

/// AWS's answer to a move whose expectation about the label's holder is wrong.
pub fn is_held_by_another(error: &AwsError) -> bool {
    error.is("InvalidParameterException")
}
