//! Staging labels, and reading which version has which.
//!
//! A label is on at most one version. AWS and its rotations use AWSCURRENT, AWSPENDING and AWSPREVIOUS, and the
//! provider reserves two more. [`Labels`] is one read of all of a secret's labels.

use std::collections::{BTreeMap, BTreeSet};

use super::handle::{Handle, VersionSelector};
use crate::aws::{AwsError, Command, OrMissing};
use crate::tfplugin::Result;
use crate::wait::Probe;

pub const CURRENT: &str = "AWSCURRENT";
pub const PREVIOUS: &str = "AWSPREVIOUS";
pub const PENDING: &str = "AWSPENDING";
/// Marks a new version of ours for the moment before it becomes current.
pub const STAGING: &str = "HARDENED_STAGING";
/// Marks a version of ours that did not ask for AWSCURRENT, and got it only because it is the secret's first.
pub const INTERIM: &str = "HARDENED_INTERIM";
/// AWS's quota, which counts the labels of all versions of a secret.
pub const MAX_LABELS: usize = 20;

pub type LabelSet = BTreeSet<String>;

/// A secret's labels. Reading them decrypts nothing.
#[derive(Debug, Default)]
pub struct Labels {
    /// The secret's ARN; empty if the reply did not tell.
    pub arn: String,
    pub scheduled_for_deletion: bool,
    version_by_label: BTreeMap<String, String>,
}

impl Labels {
    pub fn new(arn: Option<String>, versions: impl IntoIterator<Item = (String, Vec<String>)>) -> Self {
        let entries = |(version, labels): (String, Vec<String>)| {
            labels.into_iter().map(move |label| (label, version.clone()))
        };
        Self {
            arn: arn.unwrap_or_default(),
            version_by_label: versions.into_iter().flat_map(entries).collect(),
            ..Self::default()
        }
    }

    pub fn version_with(&self, label: &str) -> Option<&str> {
        self.version_by_label.get(label).map(String::as_str)
    }

    pub fn current(&self) -> Option<&str> {
        self.version_with(CURRENT)
    }

    /// The labels of one version, without the reserved ones.
    pub fn on_version(&self, version_id: &str) -> LabelSet {
        let entries = self
            .version_by_label
            .iter()
            .filter(|(label, version)| *version == version_id && !is_reserved(label));
        entries.map(|(label, _)| label.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.version_by_label.len()
    }

    /// Whether the live version is live only because the secret has never had another.
    pub fn current_is_interim(&self) -> bool {
        self.version_with(INTERIM).is_some()
            && self.version_with(INTERIM) == self.current()
            && self.version_with(PREVIOUS).is_none()
    }

    /// Whether a rotation has begun a version that it has not yet made current.
    pub fn rotation_is_in_progress(&self) -> bool {
        self.version_with(PENDING).is_some_and(|pending| Some(pending) != self.current())
    }
}

impl Handle<'_> {
    /// Uses DescribeSecret. No other call shows both a scheduled deletion and a rotation that has written no value yet.
    pub async fn described_labels(&self) -> Result<Labels, AwsError> {
        let secret = self.describe().await?;
        let labels = Labels::new(secret.arn, secret.version_ids_to_stages.unwrap_or_default());
        Ok(Labels { scheduled_for_deletion: secret.deleted_date.is_some(), ..labels })
    }

    /// Tries DescribeSecret, ListSecretVersionIds and GetSecretValue in turn, because a role that was written for
    /// hashicorp/aws may be allowed only the last.
    pub async fn labels(&self) -> Result<Labels, AwsError> {
        let denial = match self.described_labels().await {
            Err(error) if error.is_denied() => error,
            described => return described,
        };
        match self.list_versions(false).await {
            Err(error) if error.is_denied() => {}
            listed => return listed.map(|it| Labels::new(Some(it.arn.clone()), it.labels())),
        }
        match self.get_value(VersionSelector::Label(CURRENT)).await {
            Ok(live) => Ok(Labels::new(live.arn, live.version_id.zip(live.version_stages))),
            Err(error) if error.is_denied() => Err(denial),
            Err(error) if error.says("ResourceNotFoundException", "staging label") => Ok(Labels::default()),
            Err(error) if error.is("InvalidRequestException") => {
                Ok(Labels { scheduled_for_deletion: true, ..Labels::default() })
            }
            Err(error) => Err(error),
        }
    }

    pub async fn labels_if_exists(&self) -> Result<Option<Labels>> {
        Ok(self.labels().await.or_missing()?)
    }

    /// Reads until several replies in a row agree, because one stale read can make a write look needless.
    pub async fn steady_labels(&self) -> Result<Labels> {
        let probe = || async { Ok(Probe::Ready(self.retry_not_found(|| self.labels()).await?)) };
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

/// Whether AWS refused a move because the label is not on the version that the request named.
pub fn is_label_conflict(error: &AwsError) -> bool {
    error.is("InvalidParameterException")
}
