//! What the author of a resource type implements: [`AwsResource`] for its facts and its AWS calls, and [`HoldsData`]
//! if deleting one can cost data. The adapter derives every safety rule from these.

use std::future::{Future, ready};
use std::time::Duration;

use async_trait::async_trait;

use super::claims::{Claim, Part};
use super::consent::{Contents, Deletion, Permit};
use super::location::{Location, Owner};
use super::{Restore, presence};
use crate::aws::{Cx, OrMissing, Sending};
use crate::tfplugin::{Diagnostic, Draft, Embeds, Model, Plan, Result, model};

/// What a destroy costs.
pub enum Loss<'a> {
    /// Nothing beyond what core's own plan shows.
    Nothing,
    /// Something that an apply can put back. The plan of a destroy gives this warning.
    Setting(Diagnostic),
    /// What no apply can put back. It is deleted only on request.
    Data(&'a dyn HoldsData),
}

pub struct Facts<'a, Identity> {
    /// The name or id to show in a message.
    pub label: &'a str,
    /// Its ARN, or that of the key or secret that it belongs to, which tells the account and the region. Until the
    /// ARN is known, it is the name or id.
    pub object_arn: &'a str,
    pub identity: Identity,
    pub claim: Claim,
    pub loss: Loss<'a>,
}

/// A resource type. Its model has a computed `id`, and its region is set whenever a call is asked of it.
/// It gets the rules for tags and for protection by embedding `Tagging` and `Protection`.
pub trait AwsResource: Embeds<Location> {
    /// One that embeds `IdentityLocation` has them filled in.
    type Identity: Model;
    /// What [`AwsResource::look`] reads from AWS.
    type Live: Send;

    /// What to call one in a message, such as `KMS alias`.
    const NOUN: &'static str;
    const OWNER: Option<Owner>;
    const SCHEMA_VERSION: i64 = 0;
    /// What joins the required attributes of an identity into an import id.
    const ID_SEPARATOR: &'static str = "|";

    fn facts(&self) -> Facts<'_, Self::Identity>;

    /// Set `id` the moment that the object exists: from then on it is recorded whatever happens, and an error taints it.
    fn create(&mut self, cx: &Cx) -> impl Future<Output = Result<()>> + Send;
    /// One read. `None` if it finds nothing, which need not mean that the object is gone.
    fn look(&self, cx: &Cx) -> impl Future<Output = Result<Option<Self::Live>>> + Send;
    /// Brings the state up to date.
    fn refresh(&mut self, cx: &Cx, live: Self::Live) -> impl Future<Output = Result<()>> + Send;
    /// Starts as the prior state. Record each change as it is made, since an error keeps `self` as it is.
    fn update(&mut self, cx: &Cx, planned: &Self) -> impl Future<Output = Result<()>> + Send;
    /// One attempt. `None` if it finds nothing to delete; it is then repeated until that is certain.
    fn delete(&self, cx: &Cx, permit: &Permit<Deletion>) -> impl Future<Output = Result<Option<()>>> + Send;
    /// Returns a state that holds enough for [`AwsResource::look`].
    fn import(cx: &Cx, id: &str, region: &str) -> impl Future<Output = Result<Self>> + Send;

    /// Checks that involve several of its own attributes.
    fn validate(_config: &Draft<Self>) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// Adjusts the plan for its own attributes.
    fn plan(_cx: &Cx, _plan: &mut Plan<Self>) -> impl Future<Output = Result<()>> + Send {
        ready(Ok(()))
    }

    /// For a type that claims several parts: forgets one, so that a destroy leaves it to its successor.
    fn release_claim(&mut self, _part: &Part) {}

    /// The key or secret that it belongs to. If a plan replaces that, it replaces this too.
    fn owner(&self) -> Option<&str> {
        Self::OWNER.map(|_| self.facts().object_arn)
    }

    /// For a type that holds data: whether the edit that replaces it is a request to do just that.
    fn asks_for_replacement(_plan: &Plan<Self>) -> bool {
        false
    }

    /// Whether its calls name the account, so that whose credentials ask makes no difference.
    fn is_named_across_accounts(&self) -> bool {
        false
    }

    /// For state from hashicorp/aws that holds no ARN.
    fn learn_object_arn(&mut self, _cx: &Cx) -> impl Future<Output = ()> + Send {
        ready(())
    }

    /// See [`Resource::migrate`](crate::tfplugin::Resource::migrate).
    fn migrate(_version: i64, _stored: &mut serde_json::Value) {}
}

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
