//! Core's apply: plan again with the final values, carry it out, and record what came of it.

use terraform_provider_hardened::tfplugin::Value;
use terraform_provider_hardened::tfplugin::lifecycle::{Instance, Outcome};

use super::config::{Mode, kind};
use super::report::Change;
use super::run::Run;
use super::{Action, Report, rules};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step<'a> {
    Delete(&'a str),
    /// Create, update or read it.
    Provide(&'a str),
}

impl Run<'_> {
    pub async fn apply_all(&self, plan: &Report) -> Option<()> {
        self.scope.borrow_mut().applying = true;
        self.configure()?;
        let action = |address: &str| plan.changes.get(address).map(|change| change.action);
        let deleted =
            plan.changes.keys().filter(|it| matches!(action(it), Some(Action::Delete | Action::Replace)));
        let provided = self.config.keys().filter(|it| action(it) != Some(Action::Delete));
        let steps: Vec<_> =
            deleted.map(|it| Step::Delete(it)).chain(provided.map(|it| Step::Provide(it))).collect();

        let used = |user: &str, other: &str| {
            plan.refreshed.get(user).is_some_and(|stored| stored.dependencies.contains(other))
        };
        let waits = |step: Step, earlier: Step| match (step, earlier) {
            (Step::Delete(it), Step::Delete(other)) => used(other, it),
            (Step::Delete(_), Step::Provide(_)) => false,
            (Step::Provide(it), Step::Delete(other)) => it == other || used(it, other) || used(other, it),
            (Step::Provide(it), Step::Provide(other)) => self.dependencies(it).contains(other),
        };
        let earlier = |step| steps.iter().copied().filter(|other| waits(step, *other)).collect();
        let visit = async |step: &Step| match *step {
            Step::Delete(address) => self.delete(address, &plan.changes[address]).await,
            Step::Provide(address) => match plan.changes.get(address) {
                Some(change) => self.provide(address, change).await,
                None => self.read_late(address, plan).await,
            },
        };
        self.walk(steps.iter().map(|step| (*step, earlier(*step))).collect(), visit).await;
        Some(())
    }

    async fn read_late(&self, address: &str, plan: &Report) -> Option<()> {
        match plan.lookups.get(address).filter(|_| kind(address).0 == Mode::Data) {
            Some(found) => self.publish(address, found),
            None => _ = self.look_up(address, &self.evaluate(address)?).await?,
        }
        Some(())
    }

    async fn delete(&self, address: &str, change: &Change) -> Option<()> {
        let planned = Instance { state: Value::Null, ..change.planned.clone() };
        self.apply(address, &change.prior, planned, &Value::Null).await
    }

    async fn provide(&self, address: &str, change: &Change) -> Option<()> {
        let prior = match change.action {
            Action::Create | Action::Replace => &Instance::default(),
            _ => &change.prior,
        };
        self.publish(address, &prior.state);
        if change.action == Action::NoOp {
            self.store(address, prior, false);
            return Some(());
        }
        let config = self.evaluate(address)?;
        let last = self.plan(address, prior, &config).await?;
        let replaces = !prior.state.is_null() && !last.requires_replace.is_empty();
        assert!(!replaces, "inconsistent final plan: {address} went from an update to a replacement");
        let block = self.resource(address).ty.block();
        rules::consistent("final plan", address, block, &change.planned.state, &last.instance.state);
        if last.instance.state == prior.state {
            return Some(());
        }
        self.apply(address, prior, last.instance, &config).await
    }

    async fn apply(&self, address: &str, prior: &Instance, planned: Instance, config: &Value) -> Option<()> {
        let resource = self.resource(address);
        let outcome =
            resource.apply(&prior.state, planned.clone(), config).await.unwrap_or_else(Outcome::from);
        let (result, succeeded) = (outcome.value, self.record(address, outcome.diagnostics));
        // Core lets an update change the identity. Ours may only follow the `id`.
        if result.state.get("id") == prior.state.get("id") {
            rules::same_identity(address, &prior.identity, &result);
        }
        if succeeded.is_some() {
            rules::consistent("result", address, resource.ty.block(), &planned.state, &result.state);
            self.store(address, &result, false);
            self.publish(address, &result.state);
        } else if !result.state.is_null() {
            self.store(address, &result, prior.state.is_null() || self.is_tainted(address));
        }
        succeeded
    }
}
