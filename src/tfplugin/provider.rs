//! The provider block, and the catalog of the types that a provider serves.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::lifecycle::{ActionType, ListType, LookupType, ResourceType, Typed};
use super::{Action, Context, Diagnostic, Draft, Function, Listable, Lookup, Model, Resource, Result, Value};

/// A configured provider block.
pub trait Provider: Send + Sync + Sized + 'static {
    type Config: Model;

    /// How long after a write a read may still show what came before it.
    const READ_LAG: Duration;
    /// Pauses between reads that show what our own recent write replaced. After the last, it is believed:
    /// someone may really have changed it back.
    const REREAD_PAUSES_MS: &'static [u64];

    fn validate(_config: &Draft<Self::Config>) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// Why the provider cannot reach anything yet, if part of its block is unknown until apply.
    fn unresolved(&self) -> Option<Diagnostic>;

    /// Where a lookup with this label and configuration looks, to follow "in" in the summary of an error.
    fn lookup_location(
        cx: &Context<Self>,
        label: &str,
        config: &Value,
    ) -> impl Future<Output = Option<String>> + Send;
}

type Configure<P> = dyn Fn(&Draft<<P as Provider>::Config>) -> Result<P> + Send + Sync;

/// May rewrite the source's stored attributes for the target.
type AcceptsMove =
    fn(provider_address: &str, from: &str, to: &str, stored: &mut serde_json::Value) -> Result<bool>;

/// Everything that one provider binary serves, by type name.
pub struct Catalog<P: Provider> {
    pub(super) configure: Box<Configure<P>>,
    pub(super) accepts_move: AcceptsMove,
    pub resources: BTreeMap<String, Arc<dyn ResourceType<P>>>,
    pub data_sources: BTreeMap<String, Arc<dyn LookupType<P>>>,
    pub ephemerals: BTreeMap<String, Arc<dyn LookupType<P>>>,
    pub lists: BTreeMap<String, Arc<dyn ListType<P>>>,
    pub actions: BTreeMap<String, Arc<dyn ActionType<P>>>,
    pub functions: BTreeMap<String, Function>,
}

impl<P: Provider> Catalog<P> {
    /// `configure` runs several times in one command, so it must not touch the network.
    pub fn new(configure: impl Fn(&Draft<P::Config>) -> Result<P> + Send + Sync + 'static) -> Self {
        Self {
            configure: Box::new(configure),
            accepts_move: |_, _, _, _| Ok(false),
            resources: BTreeMap::new(),
            data_sources: BTreeMap::new(),
            ephemerals: BTreeMap::new(),
            lists: BTreeMap::new(),
            actions: BTreeMap::new(),
            functions: BTreeMap::new(),
        }
    }

    pub fn resource<R: Resource<Provider = P>>(mut self, names: Vec<String>) -> Self {
        self.resources.extend(names.into_iter().map(|name| (name, Typed::<R>::shared() as _)));
        self
    }

    pub fn listable_resource<R: Listable<Provider = P>>(mut self, names: Vec<String>) -> Self {
        self.lists.extend(names.iter().map(|name| (name.clone(), Typed::<R>::shared() as _)));
        self.resource::<R>(names)
    }

    pub fn data_source<L: Lookup<Provider = P>>(mut self, names: Vec<String>) -> Self {
        self.data_sources.extend(names.into_iter().map(|name| (name, Typed::<L>::shared() as _)));
        self
    }

    pub fn ephemeral<L: Lookup<Provider = P>>(mut self, names: Vec<String>) -> Self {
        self.ephemerals.extend(names.into_iter().map(|name| (name, Typed::<L>::shared() as _)));
        self
    }

    pub fn action<A: Action<Provider = P>>(mut self, names: Vec<String>) -> Self {
        self.actions.extend(names.into_iter().map(|name| (name, Typed::<A>::shared() as _)));
        self
    }

    pub fn function(mut self, function: Function) -> Self {
        self.functions.insert(function.name.to_owned(), function);
        self
    }

    /// Says which `moved` blocks name a source whose state the target can read as its own.
    pub fn moves(mut self, accepts: AcceptsMove) -> Self {
        self.accepts_move = accepts;
        self
    }
}
