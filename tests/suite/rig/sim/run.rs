//! One provider process. Each method makes a protocol call, checks the response against [`rules`], and records it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value as Json;
use terraform_provider_hardened::aws::{Aws, Config, Host};
use terraform_provider_hardened::tfplugin::lifecycle::{Instance, Lifecycle, LookupType, Outcome, Planned};
use terraform_provider_hardened::tfplugin::value::json::{from_json, to_json};
use terraform_provider_hardened::tfplugin::{Diagnostic, Model, Plugin, Result, Value};
use terraform_provider_hardened::{ADDRESS, provider};

use super::config::{Mode, Scope, ancestors, creates_first, mode_and_type};
use super::state::{State, block_address};
use super::trace::{Rpc, stamp};
use super::{Report, Sim, Stored, rules};

/// A method that returns `None` has recorded an error in the report.
pub(super) struct Run<'a> {
    pub sim: &'a Sim,
    pub plugin: Arc<Plugin<Aws>>,
    second_alias: Option<Arc<Plugin<Aws>>>,
    pub config: BTreeMap<String, Json>,
    pub scope: RefCell<Scope>,
    pub state: RefCell<State>,
    pub report: RefCell<Report>,
}

impl<'a> Run<'a> {
    pub fn new(sim: &'a Sim) -> Self {
        let host = Host { command: Some(sim.journals.command()), ..sim.host.clone() };
        let has_alias = sim.config.values().any(is_aliased) || sim.state.values().any(|it| it.is_aliased);
        let second_alias = has_alias.then(|| Arc::new(provider::plugin(host.clone())));
        let plugin = Arc::new(provider::plugin(host));
        sim.stopper.start(second_alias.iter().chain([&plugin]).cloned().collect());
        let (config, state) = (sim.config.clone(), sim.state.clone().into());
        Self {
            sim,
            plugin,
            second_alias,
            config,
            scope: RefCell::default(),
            state,
            report: RefCell::default(),
        }
    }

    pub fn finish(self) -> (Report, State) {
        let stopped = self.sim.stopper.is_stopped();
        (Report { stopped, config: self.config, ..self.report.into_inner() }, self.state.into_inner())
    }

    pub fn record(&self, address: &str, found: impl IntoIterator<Item = Diagnostic>) -> Option<()> {
        self.report.borrow_mut().record(address, found).then_some(())
    }

    pub fn check<T>(&self, address: &str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.record(address, [error])).ok()
    }

    pub fn accept<T>(&self, address: &str, outcome: Result<Outcome<T>>) -> Option<T> {
        let Outcome { value, diagnostics } = self.check(address, outcome)?;
        self.record(address, diagnostics).map(|()| value)
    }

    pub fn provider_config(&self) -> Option<Value> {
        let config = self.scope.borrow().evaluate(&self.sim.provider, Config::block());
        self.record("provider", self.plugin.validate(&config)).map(|()| config)
    }

    pub fn configure(&self) -> Option<()> {
        let config = self.provider_config()?;
        let mut plugins = self.second_alias.iter().chain([&self.plugin]);
        self.check("provider", plugins.try_for_each(|plugin| plugin.configure(config.clone())))
    }

    fn is_aliased(&self, address: &str) -> bool {
        match self.config.get(block_address(address)) {
            Some(block) => is_aliased(block),
            None => self.state.borrow().get(address).is_some_and(|it| it.is_aliased),
        }
    }

    pub fn resource(&self, address: &str) -> Lifecycle<'_, Aws> {
        let plugin = self.second_alias.as_ref().filter(|_| self.is_aliased(address)).unwrap_or(&self.plugin);
        plugin.resource(mode_and_type(address).1).unwrap()
    }

    fn lookup_type(&self, address: &str) -> &dyn LookupType<Aws> {
        match mode_and_type(address) {
            (Mode::Ephemeral, ty) => self.plugin.ephemeral(ty).unwrap(),
            (_, ty) => self.plugin.data_source(ty).unwrap(),
        }
    }

    /// Evaluates a block's configuration with the values known so far, and validates it.
    pub fn evaluate(&self, address: &str) -> Option<Value> {
        let evaluate = |block| self.scope.borrow().evaluate(&self.config[address], block);
        if mode_and_type(address).0 == Mode::Managed {
            let resource = self.resource(address);
            let config = evaluate(resource.ty.block());
            self.record(address, resource.validate(&config, true)).map(|()| config)
        } else {
            let ty = self.lookup_type(address);
            let config = evaluate(ty.block());
            self.record(address, ty.validate(&config)).map(|()| config)
        }
    }

    /// Makes an object available to references.
    pub fn publish(&self, address: &str, object: &Value) {
        self.scope.borrow_mut().objects.insert(address.to_owned(), object.clone());
    }

    /// The stored instance, upgraded; null if there is none.
    pub fn load(&self, address: &str) -> Option<Instance> {
        let Some(stored) = self.state.borrow().get(address).cloned() else {
            return Some(Instance::default());
        };
        let resource = self.resource(address);
        let upgraded = resource.upgrade(stored.schema_version, stored.attributes.to_string().as_bytes());
        let identity = from_json(&stored.identity, &resource.ty.identity_block().ty).unwrap();
        let instance =
            Instance { state: self.check(address, upgraded)?, private: stored.private.into(), identity };
        rules::assert_storable(address, resource.ty.block(), &instance);
        Some(instance)
    }

    /// Writes an instance to the state, or removes it if it is null.
    pub fn store(&self, address: &str, instance: &Instance, tainted: bool) {
        let ty = self.resource(address).ty;
        rules::assert_storable(address, ty.block(), instance);
        rules::assert_known(address, &instance.state);
        let (mut dependencies, mut create_before_destroy) = match self.state.borrow().get(address) {
            Some(stored) => (stored.dependencies.clone(), stored.create_before_destroy),
            None => (BTreeSet::new(), false),
        };
        if self.config.contains_key(address) {
            // Until an object has been applied, it keeps its old dependencies too.
            if self.scope.borrow().applying {
                dependencies.clear();
            }
            dependencies.extend(ancestors(&self.config, address));
            create_before_destroy = creates_first(&self.config, address);
        }
        let stored = Stored {
            provider: ADDRESS.to_owned(),
            schema_version: ty.version(),
            attributes: to_json(&instance.state),
            identity: to_json(&instance.identity),
            private: String::from_utf8(instance.private.clone()).unwrap(),
            tainted,
            dependencies,
            create_before_destroy,
            is_aliased: self.is_aliased(address),
        };
        match instance.state {
            Value::Null => self.state.borrow_mut().remove(address),
            _ => self.state.borrow_mut().insert(address.to_owned(), stored),
        };
    }

    pub fn is_tainted(&self, address: &str) -> bool {
        self.state.borrow().get(address).is_some_and(|stored| stored.tainted)
    }

    /// Records a call for the parity test, and returns the trail to [`stamp`] the reply's private data with.
    pub fn trace(
        &self,
        address: &str,
        rpc: Rpc,
        prior: &Value,
        config: &Value,
        private: &[u8],
    ) -> Option<String> {
        Some(self.sim.trace.as_ref()?.record(mode_and_type(address).1, rpc, prior, config, private))
    }

    /// Imports an object, refreshes it and stores it in the state.
    pub async fn import(&self, address: &str, id: &str, identity: Value) -> Option<Instance> {
        let trail = self.trace(address, Rpc::Import, &Value::Null, &Value::Null, &[]);
        let mut imported = self.accept(address, self.resource(address).import(id, identity).await)?;
        stamp(&mut imported.private, trail);
        self.store(address, &imported, false);
        let fresh = self.refresh(address, imported).await?;
        if fresh.state.is_null() {
            self.record(address, [Diagnostic::error("Cannot import non-existent remote object", "")])?;
        }
        Some(fresh)
    }

    pub async fn refresh(&self, address: &str, prior: Instance) -> Option<Instance> {
        let trail = self.trace(address, Rpc::Read, &prior.state, &Value::Null, &prior.private);
        let mut fresh = self.accept(address, self.resource(address).refresh(prior.clone()).await)?;
        stamp(&mut fresh.private, trail);
        rules::assert_same_identity(address, &prior.identity, &fresh);
        self.store(address, &fresh, self.is_tainted(address));
        Some(fresh)
    }

    /// Plans one resource. As in core, `requires_replace` keeps only the attributes whose value changes.
    pub async fn plan(&self, address: &str, prior: &Instance, config: &Value) -> Option<Planned> {
        let resource = self.resource(address);
        let trail = self.trace(address, Rpc::Plan, &prior.state, config, &prior.private);
        let mut planned = self.accept(address, resource.plan(prior.clone(), config).await)?;
        stamp(&mut planned.instance.private, trail);
        let (block, state) = (resource.ty.block(), &planned.instance.state);
        rules::assert_storable(address, block, &planned.instance);
        rules::assert_valid_plan(address, block, &prior.state, config, state);
        planned.requires_replace.retain(|name| prior.state.get(name) != state.get(name));
        Some(planned)
    }

    /// Reads a data source or opens an ephemeral resource.
    pub async fn look_up(&self, address: &str, config: &Value) -> Option<Value> {
        let ty = self.lookup_type(address);
        let found = self.accept(address, self.plugin.look_up(ty, config).await)?;
        rules::assert_fits_schema(address, ty.block(), &found);
        rules::assert_known(address, &found);
        rules::assert_valid_plan(address, ty.block(), &Value::Null, config, &found);
        if mode_and_type(address).0 == Mode::Data {
            let stored = Stored { attributes: to_json(&found), ..Stored::default() };
            self.state.borrow_mut().insert(address.to_owned(), stored);
        }
        self.publish(address, &found);
        Some(found)
    }
}

fn is_aliased(block: &Json) -> bool {
    !block["provider"].is_null()
}
