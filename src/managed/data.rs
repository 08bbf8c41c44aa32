//! What a type that holds data says about itself.

use std::time::Duration;

use async_trait::async_trait;

use super::consent::Contents;
use super::{Restore, presence};
use crate::aws::{Cx, OrMissing, Sending};
use crate::tfplugin::{Diagnostic, Result, model};

model! {
    pub struct Protection {
        /// Refuses every destroy and replacement, also those that are asked for. Unlike `prevent_destroy`, it holds
        /// when the resource's block is removed. It counts as soon as it is configured. Switch it off in an apply of
        /// its own first.
        deletion_protection: bool = default(false),
        /// Lets an edit delete it with its data: a removed or renamed block, a changed argument or a taint. Apply it
        /// before you remove the block. `destroy` and `-replace` do not need it.
        force_destroy: bool = default(false),
    }
}

#[async_trait]
pub trait HoldsData: Sync {
    /// What its deletion costs, as a sentence.
    fn cost(&self) -> &'static str;

    /// Whether its deletion is under way already.
    fn is_scheduled_for_deletion(&self) -> bool;

    /// For a type whose deletion can be scheduled.
    fn restore(&self, _cx: &Cx) -> Restore {
        Restore::default()
    }

    /// Whether it can be had back for a while after its delete.
    fn is_recoverable(&self) -> bool;

    /// What it holds now. With [`Effort::UntilSure`], one stale read must not hide data.
    async fn contents(&self, cx: &Cx, effort: Effort) -> Result<Contents>;

    /// When the object of this type that has the `arn` was last used. `None` if it does not exist.
    async fn last_use(&self, cx: &Cx, arn: &str, effort: Effort) -> Result<Option<LastUse>>;

    /// The keys that it and its copies are encrypted under, by the state.
    fn keys(&self) -> Vec<KeyUse>;
}

/// Something that is encrypted under a KMS key.
#[derive(Clone, PartialEq, Eq)]
pub struct KeyUse {
    /// Such as `secret "db" in eu-west-1`.
    pub title: String,
    /// For a fresh look through the service's [`KeyFinder`](crate::aws::KeyFinder). Empty if it is not in AWS.
    pub arn: String,
    pub region: String,
    /// An id, alias or ARN. Empty for the key that AWS manages.
    pub key: String,
}

pub struct LastUse {
    /// The latest Unix time at which it can have been. `None` if AWS has seen no use, which proves nothing.
    pub by: Option<i64>,
    /// A few sentences.
    pub description: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// One brief attempt, which must not hold up a destroy.
    Once,
    /// Retried, and not misled by one stale read.
    UntilSure,
}

impl Effort {
    const TIME_FOR_ONE_READ: Duration = Duration::from_secs(5);

    /// `None` if AWS does not find the object.
    pub async fn read<S: Sending>(
        self,
        cx: &Cx,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<Option<S::Reply>> {
        match self {
            // The usual advice is for a call that had to succeed.
            Self::Once => match cx.within(Self::TIME_FOR_ONE_READ).read_once(action, send).await {
                Ok(reply) => Ok(Some(reply)),
                Err(error) => Err(Diagnostic::failure(format!("{error}."))),
            },
            Self::UntilSure => {
                let look = || async { Ok(cx.read(action, &send).await.or_missing()?) };
                presence::look_until_sure(cx, look).await
            }
        }
    }
}
