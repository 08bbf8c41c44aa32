//! A provider with our schemas that does nothing: every read returns the state, and every plan is empty.
//!
//! `scripts/bench` gives it the state that the real provider wrote. What its plan takes is the cost of the CLI and of
//! the protocol, which no tuning of a resource can win back.

use std::error::Error;
use std::sync::Arc;

use async_trait::async_trait;
use terraform_provider_hardened::aws::{Aws, Cx, Host};
use terraform_provider_hardened::provider;
use terraform_provider_hardened::tfplugin::lifecycle::ResourceType;
use terraform_provider_hardened::tfplugin::schema::Block;
use terraform_provider_hardened::tfplugin::server::{self, Mode};
use terraform_provider_hardened::tfplugin::{Diagnostic, Result, Value};

/// Takes its schemas and its identity from the real type.
struct Idle(Arc<dyn ResourceType<Aws>>);

fn refuse<T>() -> Result<T> {
    Err(Diagnostic::failure("This provider only plans existing resources. Apply with the real one."))
}

#[async_trait]
impl ResourceType<Aws> for Idle {
    fn block(&self) -> &'static Block {
        self.0.block()
    }

    fn identity_block(&self) -> &'static Block {
        self.0.identity_block()
    }

    fn version(&self) -> i64 {
        self.0.version()
    }

    fn identity(&self, state: &Value) -> Option<Value> {
        self.0.identity(state)
    }

    fn migrate(&self, _: i64, _: &mut serde_json::Value) {}

    fn label(&self, _: &Value) -> String {
        String::new()
    }

    fn title(&self, _: &Value) -> String {
        String::new()
    }

    fn is_named_in(&self, _: &Value, _: &str) -> bool {
        true
    }

    fn validate(&self, _: &Value) -> Vec<Diagnostic> {
        Vec::new()
    }

    async fn is_owner_replaced(&self, _: &Cx, _: &Value) -> bool {
        false
    }

    async fn read(&self, _: &Cx, state: &Value) -> Result<Value> {
        Ok(state.clone())
    }

    async fn plan(&self, _: &Cx, prior: &Value, _: &Value, _: &[&'static str]) -> Result<Value> {
        Ok(prior.clone())
    }

    async fn plan_destroy(&self, _: &Cx, _: &Value) -> Result<()> {
        refuse()
    }

    async fn plan_replacing_create(&self, _: &Cx) -> Result<()> {
        refuse()
    }

    async fn create(&self, _: &Cx, _: &Value) -> (Value, Result<()>) {
        (Value::Null, refuse())
    }

    async fn update(&self, _: &Cx, prior: &Value, _: &Value) -> (Value, Result<()>) {
        (prior.clone(), refuse())
    }

    async fn delete(&self, _: &Cx, _: &Value) -> Result<()> {
        refuse()
    }

    async fn import(&self, _: &Cx, _: &str, _: &Value) -> Result<Value> {
        refuse()
    }
}

fn main() -> std::result::Result<(), Box<dyn Error + Send + Sync>> {
    let mut plugin = provider::plugin(Host::real());
    for resource in plugin.catalog.resources.values_mut() {
        *resource = Arc::new(Idle(Arc::clone(resource)));
    }
    server::serve(plugin, Mode::Plugin)
}
