//! Core's apply: plan each change again with its final values, carry it out, and store the result.

use std::collections::BTreeMap;

use fastrand::Rng;
use terraform_provider_hardened::tfplugin::lifecycle::{Instance, Outcome};
use terraform_provider_hardened::tfplugin::{Diagnostic, Value};
use tokio::task::yield_now;

use super::graph::ApplyStep;
use super::report::Change;
use super::run::Run;
use super::state::{is_deposed, next_deposed};
use super::trace::{Rpc, stamp};
use super::{Action, Order, Report, Stored, rules};

/// The longest delay of a step in [`Order::Shuffled`], in scheduler turns. A call to the stand-in takes two.
const MAX_DELAY_TURNS: u32 = 16;

impl Run<'_> {
    pub async fn apply_all(&self, plan: &Report) -> Option<()> {
        self.scope.borrow_mut().applying = true;
        self.configure()?;
        plan.lookups.iter().for_each(|(address, found)| self.publish(address, found));
        for (address, Change { action, prior, .. }) in &plan.changes {
            self.publish(address, &prior.state);
            if *action == Action::NoOp {
                self.store(address, prior, self.is_tainted(address));
                self.report.borrow_mut().finished.insert(address.clone());
            }
        }
        let (mut graph, mut parallelism, mut delays) = (plan.graph(), self.sim.parallelism, BTreeMap::new());
        match &self.sim.order {
            Order::Together => {}
            Order::OneByOne(steps) => {
                graph.sort_by_key(|(step, _)| steps.iter().position(|it| it == step));
                parallelism = 1;
            }
            Order::Shuffled(seed) => {
                let mut random = Rng::with_seed(*seed);
                random.shuffle(&mut graph);
                parallelism = if random.bool() { 1 } else { parallelism };
                delays.extend(graph.iter().map(|(step, _)| (step.clone(), random.u32(..MAX_DELAY_TURNS))));
            }
        }
        let visit = async |step: &ApplyStep| {
            for _ in 0..delays.get(step).copied().unwrap_or(0) {
                yield_now().await;
            }
            match step {
                ApplyStep::Delete(address) if is_deposed(address) => self.delete_deposed(address).await,
                ApplyStep::Delete(address) => self.delete(address, &plan.changes[address]).await,
                ApplyStep::Apply(address) => match plan.changes.get(address) {
                    Some(change) => {
                        self.create_or_update(plan, address, change).await?;
                        self.report.borrow_mut().finished.insert(address.clone());
                        Some(())
                    }
                    None => self.look_up(address, &self.evaluate(address)?).await.map(drop),
                },
            }
        };
        self.sim.stopper.walk(graph, parallelism, visit).await;
        Some(())
    }

    /// The delete half of a replacement gets the private data of the plan of the create half.
    async fn delete(&self, address: &str, change: &Change) -> Option<()> {
        let planned = Instance { state: Value::Null, ..change.planned.clone() };
        self.apply(address, &change.prior, planned, &Value::Null).await
    }

    /// Core always plans the destroy of a deposed object again during the apply, from the object's own private data.
    async fn delete_deposed(&self, address: &str) -> Option<()> {
        let prior = self.load(address)?;
        let planned = self.plan(address, &prior, &Value::Null).await?.instance;
        self.apply(address, &prior, planned, &Value::Null).await
    }

    async fn create_or_update(&self, plan: &Report, address: &str, change: &Change) -> Option<()> {
        let deposed = next_deposed(&plan.refreshed, address);
        let deposes = change.action == Action::Replace && plan.refreshed[address].create_before_destroy;
        if deposes {
            self.move_in_state(address, &deposed);
        }
        // Core drops the saved plan's private data, so this plan starts from the private data in the state.
        let prior = if change.action == Action::Update { &change.prior } else { &Instance::default() };
        let config = self.evaluate(address)?;
        let last = self.plan(address, prior, &config).await?;
        let replaces = !prior.state.is_null() && !last.requires_replace.is_empty();
        assert!(!replaces, "inconsistent final plan: {address} went from an update to a replacement");
        // The provider relies on core's consistency check to stop a plan that was made for another account.
        let [planned_for, applied_in] =
            [&change.planned, &last.instance].map(|it| it.state.get("account_id"));
        if planned_for.is_known() && planned_for != applied_in {
            self.record(
                address,
                [Diagnostic::error("Provider produced inconsistent final plan", "account_id differs")],
            )?;
        }
        let block = self.resource(address).ty.block();
        rules::assert_consistent("final plan", address, block, &change.planned.state, &last.instance.state);
        if last.instance.state == prior.state {
            self.store(address, prior, false);
            return Some(());
        }
        let succeeded = self.apply(address, prior, last.instance, &config).await;
        // Core restores the deposed object only if the create left no state. It does not after a failed plan, above.
        if deposes && !self.state.borrow().contains_key(address) {
            self.move_in_state(&deposed, address);
        }
        succeeded
    }

    fn move_in_state(&self, from: &str, to: &str) {
        let state = &mut *self.state.borrow_mut();
        let stored: Stored = state.remove(from).unwrap();
        state.insert(to.to_owned(), stored);
    }

    async fn apply(&self, address: &str, prior: &Instance, planned: Instance, config: &Value) -> Option<()> {
        let resource = self.resource(address);
        let trail = self.trace(address, Rpc::Apply, &prior.state, config, &planned.private);
        let outcome =
            resource.apply(&prior.state, planned.clone(), config).await.unwrap_or_else(Outcome::from);
        let (mut result, succeeded) = (outcome.value, self.record(address, outcome.diagnostics));
        stamp(&mut result.private, trail);
        // Core lets an update change the identity. We are stricter: it may change only together with `id`.
        if result.state.get("id") == prior.state.get("id") {
            rules::assert_same_identity(address, &prior.identity, &result);
        }
        if succeeded.is_some() {
            rules::assert_consistent("result", address, resource.ty.block(), &planned.state, &result.state);
            self.store(address, &result, false);
            self.publish(address, &result.state);
        } else if !result.state.is_null() {
            self.store(address, &result, prior.state.is_null() || self.is_tainted(address));
        }
        succeeded
    }
}
