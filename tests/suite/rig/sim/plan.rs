//! Core's plan: upgrade, refresh, and decide an action for each address.

use std::collections::BTreeSet;

use terraform_provider_hardened::tfplugin::Value;
use terraform_provider_hardened::tfplugin::lifecycle::Instance;

use super::Action;
use super::config::{Mode, dependencies, kind};
use super::report::Change;
use super::run::Run;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal<'a> {
    Normal,
    Replace(&'a str),
    WithoutRefresh,
    RefreshOnly,
    Destroy,
}

impl Run<'_> {
    pub async fn plan_all(&self, goal: Goal<'_>) -> Option<()> {
        self.configure()?;
        self.state.borrow_mut().retain(|address, _| kind(address).0 == Mode::Managed);
        let addresses: BTreeSet<_> = self.config.keys().chain(self.state.borrow().keys()).cloned().collect();
        let earlier = |address: &String| match self.config.contains_key(address) {
            true => Vec::from_iter(self.dependencies(address)),
            false => Vec::new(),
        };
        let graph = addresses.iter().map(|address| (address.clone(), earlier(address))).collect();
        let visit = async |address: &String| match kind(address).0 {
            Mode::Managed => self.plan_resource(address, goal).await,
            _ => self.plan_lookup(address).await,
        };
        self.walk(graph, visit).await;
        Some(())
    }

    async fn plan_lookup(&self, address: &str) -> Option<()> {
        let config = self.evaluate(address)?;
        let is_changing = |other: &String| {
            self.report.borrow().changes.get(other).is_some_and(|change| change.action != Action::NoOp)
        };
        if config.is_known() && !dependencies(&self.config[address]).iter().any(is_changing) {
            let found = self.look_up(address, &config).await?;
            self.report.borrow_mut().lookups.insert(address.to_owned(), found);
        }
        Some(())
    }

    async fn plan_resource(&self, address: &str, goal: Goal<'_>) -> Option<()> {
        let mut prior = self.load(address)?;
        if !prior.state.is_null() && goal != Goal::WithoutRefresh {
            prior = self.refresh(address, prior).await?;
        }
        let wanted = self.config.contains_key(address) && !matches!(goal, Goal::Destroy | Goal::RefreshOnly);
        let (action, planned) = if wanted {
            self.decide(address, &prior, goal == Goal::Replace(address)).await?
        } else if prior.state.is_null() {
            return Some(());
        } else if goal == Goal::RefreshOnly {
            (Action::NoOp, prior.clone())
        } else {
            (Action::Delete, self.plan(address, &prior, &Value::Null).await?.instance)
        };
        self.publish(address, if wanted { &planned.state } else { &prior.state });
        self.report.borrow_mut().changes.insert(address.to_owned(), Change { action, prior, planned });
        Some(())
    }

    async fn decide(&self, address: &str, prior: &Instance, forced: bool) -> Option<(Action, Instance)> {
        let config = self.evaluate(address)?;
        if prior.state.is_null() || self.is_tainted(address) {
            let action = if prior.state.is_null() { Action::Create } else { Action::Replace };
            return Some((action, self.plan(address, &Instance::default(), &config).await?.instance));
        }
        let first = self.plan(address, prior, &config).await?;
        if forced || !first.requires_replace.is_empty() {
            let replaced = Instance { state: Value::Null, ..first.instance };
            // Core drops the warnings of this second plan, unless it fails.
            let shown = self.report.borrow().warnings.clone();
            let second = self.plan(address, &replaced, &config).await?;
            self.report.borrow_mut().warnings.retain(|it| it.address != address || shown.contains(it));
            return Some((Action::Replace, second.instance));
        }
        Some((
            if first.instance.state == prior.state { Action::NoOp } else { Action::Update },
            first.instance,
        ))
    }
}
