//! The state of the KMS key that something of another service is encrypted under.
//!
//! No role needs this read, so where it fails the answer is simply that we do not know.

use std::time::Duration;

use aws_sdk_kms::types::KeyState;
use futures_util::future::BoxFuture;

use super::{Arn, Command, Cx, KeyRef};
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Probe;

const TIME_FOR_ONE_READ: Duration = Duration::from_secs(5);

/// Asks AWS which keys the object with this ARN needs now: ids, aliases or ARNs.
pub type KeyFinder = for<'a> fn(&'a Cx, &'a str) -> BoxFuture<'a, Result<Vec<String>>>;

#[derive(PartialEq)]
pub struct Key {
    pub arn: String,
    state: Option<KeyState>,
}

impl Key {
    /// `None` if it can be used.
    pub fn with_problem(self) -> Option<(Self, &'static str)> {
        match self.state {
            Some(KeyState::Disabled) => Some((self, "disabled")),
            Some(KeyState::PendingDeletion | KeyState::PendingReplicaDeletion) => {
                Some((self, "scheduled for deletion"))
            }
            Some(KeyState::PendingImport) => Some((self, "without its key material")),
            _ => None,
        }
    }

    pub fn how_to_get_back(&self) -> String {
        let region = Arn::parse(&self.arn).map_or("", |arn| arn.region);
        let command = |operation| Command::aws("kms", operation, region).option("key-id", &self.arn);
        match self.state {
            Some(KeyState::PendingImport) => "To get the key back, import its material again.".to_owned(),
            Some(KeyState::Disabled) => format!("To get the key back, run:\n{}", command("enable-key")),
            _ => format!(
                "To get the key back, run:\n{}\n{}",
                command("cancel-key-deletion"),
                command("enable-key")
            ),
        }
    }
}

/// One brief read, which a refresh shares with the key's own resource. `None` for a key that AWS manages.
pub async fn describe_once(cx: &Cx, region: &str, key: &str) -> Option<Key> {
    let key = KeyRef::from(key);
    if key.is_empty() || key.short().starts_with("alias/aws/") {
        return None;
    }
    let brief = cx.within(TIME_FOR_ONE_READ);
    let region = Arn::parse(&key).map_or(region, |arn| arn.region);
    let kms: aws_sdk_kms::Client = brief.client(region).await.ok()?;
    let read = brief.read("kms:DescribeKey", || kms.describe_key().key_id(&*key).send());
    let subject = if key.is_alias() { &key } else { key.short() };
    let metadata = brief.shared_read(&[region, subject], read).await.ok()?.key_metadata?;
    Some(Key { arn: metadata.arn?, state: metadata.key_state })
}

/// What several reads agree on, for a key that may have been restored a moment ago.
pub async fn describe_until_steady(cx: &Cx, region: &str, key: &str) -> Option<Key> {
    describe_once(cx, region, key).await?;
    let probe = || async { Ok::<_, Diagnostic>(Probe::Ready(describe_once(cx, region, key).await)) };
    cx.wait_out_lag().until_steady(probe, PartialEq::eq).await.ok()?
}
