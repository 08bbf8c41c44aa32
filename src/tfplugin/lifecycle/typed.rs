//! Adapts the author's typed traits to the untyped values that the lifecycle works on.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;

use super::plan::Plan;
use crate::tfplugin::schema::Block;
use crate::tfplugin::{
    Attr, Context, Diagnostic, Draft, Import, Listable, Lookup, Model, Page, Resource, Result, Value,
};

/// [`Resource`], untyped.
#[async_trait]
pub trait ResourceType<P>: Send + Sync {
    fn block(&self) -> &'static Block;
    fn identity_block(&self) -> &'static Block;
    fn version(&self) -> i64;
    fn migrate(&self, version: i64, stored: &mut serde_json::Value);
    fn label(&self, state: &Value) -> String;
    fn title(&self, state: &Value) -> String;
    fn is_named_in(&self, state: &Value, message: &str) -> bool;
    fn identity(&self, state: &Value) -> Option<Value>;
    fn validate(&self, config: &Value) -> Vec<Diagnostic>;
    async fn is_owner_replaced(&self, cx: &Context<P>, state: &Value) -> bool;
    async fn plan_destroy(&self, cx: &Context<P>, state: &Value) -> Result<()>;
    async fn plan_replacing_create(&self, cx: &Context<P>) -> Result<()>;
    /// The `assumed` arguments are taken to be as in `prior`, whatever `config` says.
    async fn plan(
        &self,
        cx: &Context<P>,
        prior: &Value,
        config: &Value,
        assumed: &[&'static str],
    ) -> Result<Value>;
    /// Returns the state that was reached, with or without an error. So does `update`.
    async fn create(&self, cx: &Context<P>, planned: &Value) -> (Value, Result<()>);
    async fn read(&self, cx: &Context<P>, state: &Value) -> Result<Value>;
    async fn update(&self, cx: &Context<P>, prior: &Value, planned: &Value) -> (Value, Result<()>);
    async fn delete(&self, cx: &Context<P>, state: &Value) -> Result<()>;
    async fn import(&self, cx: &Context<P>, id: &str, identity: &Value) -> Result<Value>;
}

/// [`Lookup`], untyped.
#[async_trait]
pub trait LookupType<P>: Send + Sync {
    fn block(&self) -> &'static Block;
    fn label(&self, config: &Value) -> String;
    fn title(&self, config: &Value) -> String;
    fn validate(&self, config: &Value) -> Vec<Diagnostic>;
    async fn read(&self, cx: &Context<P>, config: &Value) -> Result<Value>;
}

/// [`Listable`], untyped.
#[async_trait]
pub trait ListType<P>: Send + Sync {
    fn query_block(&self) -> &'static Block;
    async fn list(&self, cx: &Context<P>, query: &Value, page: Option<String>) -> Result<Page<Value>>;
}

pub struct Typed<M>(PhantomData<fn() -> M>);

impl<M> Typed<M> {
    pub fn shared() -> Arc<Self> {
        Arc::new(Self(PhantomData))
    }
}

#[async_trait]
impl<R: Resource> ResourceType<R::Provider> for Typed<R> {
    fn block(&self) -> &'static Block {
        R::block()
    }

    fn identity_block(&self) -> &'static Block {
        R::Identity::block()
    }

    fn version(&self) -> i64 {
        R::VERSION
    }

    fn migrate(&self, version: i64, stored: &mut serde_json::Value) {
        R::migrate(version, stored);
    }

    fn label(&self, state: &Value) -> String {
        R::from_value(state).label().to_owned()
    }

    fn title(&self, state: &Value) -> String {
        R::from_value(state).title()
    }

    fn is_named_in(&self, state: &Value, message: &str) -> bool {
        R::from_value(state).is_named_in(message)
    }

    fn identity(&self, state: &Value) -> Option<Value> {
        R::from_value(state).identity().as_ref().map(Attr::to_value)
    }

    fn validate(&self, config: &Value) -> Vec<Diagnostic> {
        super::validate(R::block(), config, || R::validate(&Draft::new(config.clone())))
    }

    async fn is_owner_replaced(&self, cx: &Context<R::Provider>, state: &Value) -> bool {
        R::from_value(state).is_owner_replaced(cx).await
    }

    async fn plan_destroy(&self, cx: &Context<R::Provider>, state: &Value) -> Result<()> {
        R::from_value(state).plan_destroy(cx).await
    }

    async fn plan(
        &self,
        cx: &Context<R::Provider>,
        prior: &Value,
        config: &Value,
        assumed: &[&'static str],
    ) -> Result<Value> {
        let mut plan = Plan::new(prior, config, assumed);
        super::outside_changes::keep(cx, &mut plan, prior);
        R::plan(cx, &mut plan).await?;
        Ok(plan.planned.value)
    }

    async fn plan_replacing_create(&self, cx: &Context<R::Provider>) -> Result<()> {
        R::plan_replacing_create(cx).await
    }

    async fn create(&self, cx: &Context<R::Provider>, planned: &Value) -> (Value, Result<()>) {
        let mut state = R::from_value(planned);
        let result = super::catch_panic_async(state.create(cx)).await;
        (state.to_value(), result)
    }

    async fn read(&self, cx: &Context<R::Provider>, state: &Value) -> Result<Value> {
        Ok(R::from_value(state).read(cx).await?.to_value())
    }

    async fn update(&self, cx: &Context<R::Provider>, prior: &Value, planned: &Value) -> (Value, Result<()>) {
        let (mut state, planned) = (R::from_value(prior), R::from_value(planned));
        let result = super::catch_panic_async(state.update(cx, &planned)).await;
        (state.to_value(), result)
    }

    async fn delete(&self, cx: &Context<R::Provider>, state: &Value) -> Result<()> {
        R::from_value(state).delete(cx).await
    }

    async fn import(&self, cx: &Context<R::Provider>, id: &str, identity: &Value) -> Result<Value> {
        let import =
            Option::from_value(identity).map_or_else(|| Import::Id(id.trim().to_owned()), Import::Identity);
        Ok(R::import(cx, import).await?.to_value())
    }
}

#[async_trait]
impl<L: Lookup> LookupType<L::Provider> for Typed<L> {
    fn block(&self) -> &'static Block {
        L::block()
    }

    fn label(&self, config: &Value) -> String {
        L::from_value(config).label().to_owned()
    }

    fn title(&self, config: &Value) -> String {
        match self.label(config).as_str() {
            "" => L::NOUN.to_owned(),
            label => format!("{} {label:?}", L::NOUN),
        }
    }

    fn validate(&self, config: &Value) -> Vec<Diagnostic> {
        super::validate(L::block(), config, || L::validate(&Draft::new(config.clone())))
    }

    async fn read(&self, cx: &Context<L::Provider>, config: &Value) -> Result<Value> {
        Ok(L::from_value(config).read(cx).await?.to_value())
    }
}

#[async_trait]
impl<R: Listable> ListType<R::Provider> for Typed<R> {
    fn query_block(&self) -> &'static Block {
        R::Query::block()
    }

    async fn list(
        &self,
        cx: &Context<R::Provider>,
        query: &Value,
        page: Option<String>,
    ) -> Result<Page<Value>> {
        let Page { items, next } = R::list(cx, R::Query::from_value(query), page).await?;
        Ok(Page { items: items.iter().map(Attr::to_value).collect(), next })
    }
}
