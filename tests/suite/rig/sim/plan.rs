//! Core's plan: upgrade, import, refresh, and decide an action for each address.

use std::collections::BTreeSet;

use terraform_provider_hardened::tfplugin::Value;
use terraform_provider_hardened::tfplugin::lifecycle::Instance;

use super::Action;
use super::config::{Mode, ancestors, dependencies, mode_and_type};
use super::report::Change;
use super::run::Run;
use super::state::block_address;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlanMode {
    #[default]
    Normal,
    RefreshOnly,
    Destroy,
}

/// The flags of `plan`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub mode: PlanMode,
    /// `-refresh=false`.
    pub skip_refresh: bool,
    pub replace: Vec<String>,
    pub targets: Vec<String>,
}

impl Run<'_> {
    pub async fn plan_all(&self, options: &Options) -> Option<()> {
        self.configure()?;
        self.state.borrow_mut().retain(|address, _| mode_and_type(address).0 == Mode::Managed);
        let mut addresses: BTreeSet<_> =
            self.config.keys().chain(self.state.borrow().keys()).cloned().collect();
        addresses.retain(|address| self.is_targeted(block_address(address), options));
        let earlier = |address: &String| match self.config.contains_key(address) {
            true => Vec::from_iter(ancestors(&self.config, address)),
            false => Vec::new(),
        };
        let mut graph = Vec::from_iter(addresses.iter().map(|address| (address.clone(), earlier(address))));
        // Core takes the nodes in the order in which they become ready.
        graph.sort_by_key(|(_, earlier)| earlier.len());
        let visit = async |address: &String| match mode_and_type(address).0 {
            Mode::Managed => self.plan_resource(address, options).await,
            _ => self.plan_lookup(address).await,
        };
        self.sim.stopper.walk(graph, self.sim.parallelism, visit).await;
        Some(())
    }

    /// `-target` includes the target's dependencies, or in a destroy its dependents.
    fn is_targeted(&self, address: &str, options: &Options) -> bool {
        let includes = |target: &String| match options.mode {
            PlanMode::Destroy => {
                self.state.borrow().get(address).is_some_and(|it| it.dependencies.contains(target))
            }
            _ => self.config.contains_key(target) && ancestors(&self.config, target).contains(address),
        };
        options.targets.is_empty()
            || options.targets.iter().any(|target| target == address || includes(target))
    }

    async fn plan_lookup(&self, address: &str) -> Option<()> {
        let config = self.evaluate(address)?;
        let is_changing = |other: &String| {
            self.report.borrow().changes.get(other).is_some_and(|change| change.action != Action::NoOp)
        };
        let is_ready = config.is_known() && !dependencies(&self.config[address]).iter().any(is_changing);
        if is_ready {
            let found = self.look_up(address, &config).await?;
            self.report.borrow_mut().lookups.insert(address.to_owned(), found);
        }
        if !is_ready || mode_and_type(address).0 == Mode::Ephemeral {
            self.report.borrow_mut().deferred.insert(address.to_owned());
        }
        Some(())
    }

    async fn plan_resource(&self, address: &str, options: &Options) -> Option<()> {
        let mut prior = self.load(address)?;
        if prior.state.is_null() {
            if let Some(id) = self.sim.imports.get(address) {
                prior = self.import(address, id, Value::Null).await?;
            }
        } else if options.skip_refresh {
            self.store(address, &prior, self.is_tainted(address));
        } else {
            prior = self.refresh(address, prior).await?;
        }
        let wanted = self.config.contains_key(address) && options.mode == PlanMode::Normal;
        let change = if wanted {
            self.decide(address, prior, options.replace.iter().any(|it| it == address)).await?
        } else if prior.state.is_null() {
            return Some(());
        } else if options.mode == PlanMode::RefreshOnly {
            Change { action: Action::NoOp, planned: prior.clone(), prior, replacing: Vec::new() }
        } else {
            let planned = self.plan(address, &prior, &Value::Null).await?.instance;
            Change { action: Action::Delete, prior, planned, replacing: Vec::new() }
        };
        self.publish(address, if wanted { &change.planned.state } else { &change.prior.state });
        self.report.borrow_mut().changes.insert(address.to_owned(), change);
        Some(())
    }

    async fn decide(&self, address: &str, prior: Instance, forced: bool) -> Option<Change> {
        let config = self.evaluate(address)?;
        if prior.state.is_null() || self.is_tainted(address) {
            let action = if prior.state.is_null() { Action::Create } else { Action::Replace };
            let planned = self.plan(address, &Instance::default(), &config).await?.instance;
            return Some(Change { action, prior, planned, replacing: Vec::new() });
        }
        let first = self.plan(address, &prior, &config).await?;
        let (mut planned, replacing) = (first.instance, first.requires_replace);
        let action = if forced || !replacing.is_empty() {
            // Core drops the warnings of this second plan, unless it fails.
            let shown = self.report.borrow().warnings.clone();
            planned =
                self.plan(address, &Instance { state: Value::Null, ..planned }, &config).await?.instance;
            self.report.borrow_mut().warnings.retain(|it| it.address != address || shown.contains(it));
            Action::Replace
        } else if planned.state == prior.state {
            Action::NoOp
        } else {
            Action::Update
        };
        Some(Change { action, prior, planned, replacing })
    }
}
