//! One running provider: its catalog, its configuration and its stop signal.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::context::RunState;
use super::lifecycle::{self, ActionType, Lifecycle, LookupType};
use super::{Budget, Catalog, Context, Diagnostic, Draft, Model, Provider, Result, Value};

pub struct Plugin<P: Provider> {
    pub catalog: Catalog<P>,
    run: Mutex<Run<P>>,
}

struct Run<P> {
    provider: Option<Arc<P>>,
    stop: CancellationToken,
    run_state: RunState,
}

impl<P> Run<P> {
    fn new(provider: Option<P>) -> Self {
        Self {
            provider: provider.map(Arc::new),
            stop: CancellationToken::new(),
            run_state: RunState::default(),
        }
    }
}

impl<P: Provider> Plugin<P> {
    pub fn new(catalog: Catalog<P>) -> Self {
        Self { catalog, run: Mutex::new(Run::new(None)) }
    }

    pub fn validate(&self, config: &Value) -> Vec<Diagnostic> {
        lifecycle::validate(P::Config::block(), config, || P::validate(&Draft::new(config.clone())))
    }

    /// Starts a run. A process that is being debugged serves one run after another.
    pub fn configure(&self, config: Value) -> Result<()> {
        let provider = (self.catalog.configure)(&Draft::new(config))?;
        *self.run() = Run::new(Some(provider));
        Ok(())
    }

    /// Asks the running calls to return soon, with what they have done so far.
    pub fn stop(&self) {
        self.run().stop.cancel();
    }

    pub fn resource(&self, name: &str) -> Result<Lifecycle<'_, P>> {
        Ok(Lifecycle::new(self, named(&self.catalog.resources, name)?.as_ref()))
    }

    pub fn data_source(&self, name: &str) -> Result<&dyn LookupType<P>> {
        Ok(named(&self.catalog.data_sources, name)?.as_ref())
    }

    pub fn ephemeral(&self, name: &str) -> Result<&dyn LookupType<P>> {
        Ok(named(&self.catalog.ephemerals, name)?.as_ref())
    }

    pub fn action(&self, name: &str) -> Result<&dyn ActionType<P>> {
        Ok(named(&self.catalog.actions, name)?.as_ref())
    }

    pub(super) fn context(&self, limit: Duration, private: &[u8]) -> Result<Context<P>> {
        let run = self.run();
        let provider = run.provider.clone().ok_or_else(|| {
            Diagnostic::error("The provider is not configured", "Fix the errors in the provider block first.")
        })?;
        let budget = Budget { stop: run.stop.clone(), deadline: Instant::now() + limit };
        Ok(Context::new(provider, run.run_state.clone(), budget, private))
    }

    fn run(&self) -> MutexGuard<'_, Run<P>> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn named<'a, T>(types: &'a BTreeMap<String, T>, name: &str) -> Result<&'a T> {
    types.get(name).ok_or_else(|| {
        let known = types.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        Diagnostic::error(format!("This provider has no {name:?}"), format!("Use one of: {known}."))
    })
}
