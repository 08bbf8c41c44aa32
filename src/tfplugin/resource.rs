//! What the author of a type implements. Operations see plain Rust values: no protobuf, no unknowns.

use std::future::Future;

use super::{Context, Diagnostic, Draft, Model, Plan, Provider, Result};

/// A managed resource. Its model needs a computed `id`.
///
/// No AWS type implements this by hand: `managed/adapter.rs` does so for every `AwsResource`.
pub trait Resource: Model {
    type Provider: Provider;
    /// Required attributes are required for import, optional ones optional.
    type Identity: Model;

    /// The schema version. State of this version or an earlier one is accepted.
    const VERSION: i64 = 0;

    /// Brings stored attributes from the schema `version`, or from an earlier release of this one, to today's
    /// form. It runs on every load. An attribute that was only added needs nothing here.
    fn migrate(version: i64, stored: &mut serde_json::Value);

    /// The name or id to show in a message; empty if it has none yet.
    fn label(&self) -> &str;

    /// What to call it in a message, such as `KMS alias "alias/app" in eu-west-1`.
    fn title(&self) -> String;

    /// Whether a message says which object it is about. One that does not is given the title.
    fn is_named_in(&self, message: &str) -> bool;

    /// `None` while the state holds too little to tell.
    fn identity(&self) -> Option<Self::Identity>;

    /// Checks that involve several attributes. Runs without credentials.
    fn validate(config: &Draft<Self>) -> Vec<Diagnostic>;

    /// Adjusts the plan of a create or an update, after the schema's own rules have been applied.
    fn plan(cx: &Context<Self::Provider>, plan: &mut Plan<Self>) -> impl Future<Output = Result<()>> + Send;

    /// Whether this plan replaces what it belongs to. An argument that is unknown then counts as changed.
    fn is_owner_replaced(&self, cx: &Context<Self::Provider>) -> impl Future<Output = bool> + Send;

    /// An error refuses the destroy. The private data that it leaves reaches the delete.
    fn plan_destroy(&self, cx: &Context<Self::Provider>) -> impl Future<Output = Result<()>> + Send;

    /// Comes before the plan of a create, with the private data that the plan of its predecessor left, if it has
    /// one. A `-replace` shows in no other way.
    fn plan_replacing_create(cx: &Context<Self::Provider>) -> impl Future<Output = Result<()>> + Send;

    /// Starts as the plan, and fills in what was unknown. Set `id` the moment that the object exists:
    /// from then on it is recorded whatever happens, and an error taints it.
    fn create(&mut self, cx: &Context<Self::Provider>) -> impl Future<Output = Result<()>> + Send;

    /// `None` removes the resource from the state, so it must be certain.
    fn read(self, cx: &Context<Self::Provider>) -> impl Future<Output = Result<Option<Self>>> + Send;

    /// Starts as the prior state. Record each change as it is made, since an error keeps `self` as it is.
    fn update(
        &mut self,
        cx: &Context<Self::Provider>,
        planned: &Self,
    ) -> impl Future<Output = Result<()>> + Send;

    fn delete(&self, cx: &Context<Self::Provider>) -> impl Future<Output = Result<()>> + Send;

    /// Returns enough for the read that follows.
    fn import(
        cx: &Context<Self::Provider>,
        import: Import<Self::Identity>,
    ) -> impl Future<Output = Result<Self>> + Send;
}

pub enum Import<I> {
    Id(String),
    Identity(I),
}

/// A resource that `terraform query` can find.
pub trait Listable: Resource {
    type Query: Model;

    /// Each item holds enough for its identity and for a read.
    fn list(
        cx: &Context<Self::Provider>,
        query: Self::Query,
        page: Option<String>,
    ) -> impl Future<Output = Result<Page<Self>>> + Send;
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

/// A data source or an ephemeral resource: configuration in, result out.
pub trait Lookup: Model {
    type Provider: Provider;

    const NOUN: &'static str;

    fn label(&self) -> &str;

    fn validate(_config: &Draft<Self>) -> Vec<Diagnostic> {
        Vec::new()
    }

    fn read(self, cx: &Context<Self::Provider>) -> impl Future<Output = Result<Self>> + Send;
}
