//! What a resource type states about itself, and the calls that it makes.

use std::future::{Future, ready};

use super::claims::{Claim, Part};
use super::consent::{Deletion, Permit};
use super::data::HoldsData;
use super::location::{Location, Owner};
use crate::aws::Cx;
use crate::tfplugin::{Diagnostic, Draft, Embeds, Model, Plan, Result};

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
    /// Its ARN or its owner's, which tells the account and the region. Until that is known, any other name.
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
    /// What a look finds.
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
    /// Returns enough for a look.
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

    /// The key or secret that it cannot outlast. If a plan replaces that, it replaces this too.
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
