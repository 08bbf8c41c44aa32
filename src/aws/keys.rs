//! KMS keys as other services refer to them: [`KeyRef`] is the name, and [`Key`] the state of the key.
//!
//! Reading that state is optional, so that no role needs `kms:DescribeKey` for it. If the read fails, the state is
//! unknown and no error is reported.

use std::time::Duration;

use aws_sdk_kms::types::KeyState;
use futures_util::future::BoxFuture;

use super::{Arn, Command, Cx};
use crate::tfplugin::{Diagnostic, Result, text};
use crate::wait::Probe;

text! {
    /// A KMS key, by id or alias, or by the ARN of either. An ARN is equivalent to its own short form.
    pub struct KeyRef {
        fn equivalent(&self, other: &Self) -> bool {
            self == other || self.short() == &**other || other.short() == &**self
        }
    }
}

impl KeyRef {
    /// The bare key id, or `alias/name`.
    pub fn short(&self) -> &str {
        Arn::parse(self).map_or(self, |arn| arn.resource.strip_prefix("key/").unwrap_or(arn.resource))
    }

    pub fn is_alias(&self) -> bool {
        self.short().starts_with("alias/")
    }

    /// Validates an attribute that is passed to a KMS call which takes no alias.
    pub fn check_not_alias(text: &str) -> Result<(), String> {
        match Self::from(text).short() {
            "" => Err("It is empty. Give a key's id or ARN.".to_owned()),
            short if short.starts_with("alias/") => Err(format!(
                "KMS takes no alias here. Give the key's id or ARN; the hardened_kms_key data source finds it from {short:?}."
            )),
            _ => Ok(()),
        }
    }
}

const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(5);

/// Asks AWS which keys the object with this ARN needs now: ids, aliases or ARNs.
pub type KeyFinder = for<'a> fn(&'a Cx, &'a str) -> BoxFuture<'a, Result<Vec<String>>>;

#[derive(PartialEq)]
pub struct Key {
    pub arn: String,
    state: Option<KeyState>,
}

impl Key {
    /// The key and the reason why it cannot be used, or `None` if it can.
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

    pub fn recovery_advice(&self) -> String {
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
    let brief = cx.within(DESCRIBE_TIMEOUT);
    let region = Arn::parse(&key).map_or(region, |arn| arn.region);
    let kms: aws_sdk_kms::Client = brief.client(region).await.ok()?;
    let read = brief.read("kms:DescribeKey", || kms.describe_key().key_id(&*key).send());
    let subject = if key.is_alias() { &key } else { key.short() };
    let metadata = brief.shared_read(&[region, subject], read).await.ok()?.key_metadata?;
    Some(Key { arn: metadata.arn?, state: metadata.key_state })
}

/// Reads until several reads agree, since a key that was just restored may still show its old state.
pub async fn describe_until_steady(cx: &Cx, region: &str, key: &str) -> Option<Key> {
    describe_once(cx, region, key).await?;
    let probe = || async { Ok::<_, Diagnostic>(Probe::Ready(describe_once(cx, region, key).await)) };
    cx.wait_out_lag().until_steady(probe, PartialEq::eq).await.ok()?
}
