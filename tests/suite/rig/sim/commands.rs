//! The CLI commands that [`Sim`] offers: plan and apply, import and `moved`, queries, and actions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use serde_json::{Value as Json, json};
use terraform_provider_hardened::ADDRESS;
use terraform_provider_hardened::tfplugin::lifecycle::{ActionType, Instance, Listed};
use terraform_provider_hardened::tfplugin::{Diagnostic, Value};
use tokio::sync::mpsc;

use super::config::{display_json, mode_and_type};
use super::run::Run;
use super::state::block_address;
use super::{Options, PlanMode, Report, Sim, rules};

type ActionOf<'a> = &'a dyn ActionType<terraform_provider_hardened::aws::Aws>;

/// Planning and applying.
impl Sim {
    /// `terraform validate`: the provider is not configured, and every reference is unknown.
    pub fn validate(&self) -> Report {
        let run = Run::new(self);
        run.provider_config();
        self.config.keys().for_each(|address| _ = run.evaluate(address));
        run.finish().0
    }

    /// Refreshes and plans without changing the state. The report can be applied as a saved plan.
    pub async fn plan(&self) -> Report {
        self.plan_with(&Options::default()).await
    }

    /// `plan -replace=address`.
    pub async fn plan_replace(&self, address: &str) -> Report {
        self.plan_with(&Options { replace: vec![address.to_owned()], ..Options::default() }).await
    }

    /// `plan -refresh=false`.
    pub async fn plan_without_refresh(&self) -> Report {
        self.plan_with(&Options { skip_refresh: true, ..Options::default() }).await
    }

    pub async fn plan_destroy(&self) -> Report {
        self.plan_with(&Options { mode: PlanMode::Destroy, ..Options::default() }).await
    }

    pub async fn plan_with(&self, options: &Options) -> Report {
        let validation = self.validate();
        if !validation.errors.is_empty() {
            return validation;
        }
        let mut plan = match options.mode {
            PlanMode::Normal => self.plan_once(options).await,
            PlanMode::RefreshOnly => {
                Report { config: BTreeMap::new(), deferred: BTreeSet::new(), ..self.plan_once(options).await }
            }
            PlanMode::Destroy => self.plan_to_destroy(options).await,
        };
        if plan.errors.is_empty() && !plan.stopped && plan.has_cycle() {
            plan.record("core", [Diagnostic::error("Cycle", "The steps of this plan wait for each other.")]);
        }
        Report { base: self.state.clone(), ..plan }
    }

    /// To refresh before a destroy, core makes a whole ordinary plan, and shows nothing of it but errors.
    async fn plan_to_destroy(&self, options: &Options) -> Report {
        let mut sim =
            Self { imports: BTreeMap::new(), journals: self.journals.in_one_command(), ..self.clone() };
        if !options.skip_refresh && !self.state.is_empty() {
            let ordinary = sim.plan_once(&Options { mode: PlanMode::Normal, ..options.clone() }).await;
            if !ordinary.errors.is_empty() || ordinary.stopped {
                return Report { changes: BTreeMap::new(), ..ordinary };
            }
            sim.state = ordinary.refreshed;
        }
        sim.config.clear();
        sim.plan_once(&Options { skip_refresh: true, ..options.clone() }).await
    }

    async fn plan_once(&self, options: &Options) -> Report {
        let run = Run::new(self);
        run.plan_all(options).await;
        let (report, refreshed) = run.finish();
        Report { refreshed, ..report }
    }

    pub async fn apply(&mut self) -> Report {
        self.apply_with(&Options::default()).await
    }

    /// Plans and applies in one command.
    pub async fn apply_with(&mut self, options: &Options) -> Report {
        let journals = self.journals.clone();
        self.journals = journals.in_one_command();
        let report = self.apply_plan(&self.plan_with(options).await).await;
        self.journals = journals;
        report
    }

    /// `apply -replace=address`.
    pub async fn replace(&mut self, address: &str) -> Report {
        self.apply_with(&Options { replace: vec![address.to_owned()], ..Options::default() }).await
    }

    pub async fn destroy(&mut self) -> Report {
        self.apply_with(&Options { mode: PlanMode::Destroy, ..Options::default() }).await
    }

    /// `apply -refresh-only`.
    pub async fn refresh(&mut self) -> Report {
        let options = Options { mode: PlanMode::RefreshOnly, ..Options::default() };
        self.apply_plan(&self.plan_with(&options).await).await
    }

    /// Applies a saved plan in a new provider process, unless the plan failed or was stopped.
    pub async fn apply_plan(&mut self, plan: &Report) -> Report {
        let mut report = plan.clone();
        if !plan.errors.is_empty() || plan.stopped {
            return report;
        }
        if plan.base != self.state {
            report.record("core", [Diagnostic::error("Saved plan is stale", "The state has changed since.")]);
            return report;
        }
        let mut run = Run::new(self);
        (run.config, run.state, run.report) =
            (plan.config.clone(), plan.refreshed.clone().into(), report.into());
        run.apply_all(plan).await;
        let (report, state) = run.finish();
        self.state = state;
        report
    }

    /// Applies `plan` to a [fork](Self::fork) in each of its [orders](Report::orders).
    pub async fn apply_in_every_order(&self, plan: &Report) -> Vec<(Self, Report)> {
        let mut outcomes = Vec::new();
        for order in plan.expect_success().orders() {
            let mut sim = Self { order, ..self.fork() };
            let report = sim.apply_plan(plan).await;
            outcomes.push((sim, report));
        }
        outcomes
    }
}

/// Putting an existing object at an address: `import` and `moved`.
impl Sim {
    /// `terraform import`.
    pub async fn import(&mut self, address: &str, id: &str) -> Report {
        self.import_by(address, id, &Json::Null).await
    }

    pub async fn import_identity(&mut self, address: &str, identity: Json) -> Report {
        self.import_by(address, "", &identity).await
    }

    /// Moves the state, as a `moved` block does. A block at `from` is renamed, unless `to` has one already.
    pub async fn moved(&mut self, from: &str, to: &str) -> Report {
        let stored = self.stored(from).clone();
        if self.config.contains_key(from) && !self.config.contains_key(to) {
            self.rename(from, to);
        }
        self.config.remove(from);
        self.change_state(async |run| {
            let ((_, source), (_, target)) = (mode_and_type(from), mode_and_type(to));
            let objects =
                Vec::from_iter(run.state.borrow_mut().extract_if(.., |it, _| block_address(it) == from));
            if source == target && stored.provider == ADDRESS {
                let moved = objects.into_iter().map(|(address, it)| (address.replacen(from, to, 1), it));
                run.state.borrow_mut().extend(moved);
                return Some(());
            }
            let raw = stored.attributes.to_string();
            let moved = run.plugin.move_state(
                &stored.provider,
                source,
                stored.schema_version,
                raw.as_bytes(),
                target,
            );
            run.store(to, &run.check(to, moved)?, stored.tainted);
            Some(())
        })
        .await
    }

    async fn import_by(&mut self, address: &str, id: &str, identity: &Json) -> Report {
        assert!(!self.has(address), "{address} is already in the state");
        self.change_state(async |run| {
            run.configure()?;
            let identity = match identity {
                Json::Null => Value::Null,
                given => run.scope.borrow().evaluate(given, run.resource(address).ty.identity_block()),
            };
            run.import(address, id, identity).await.map(drop)
        })
        .await
    }

    /// Keeps the state that `work` leaves, if it succeeds.
    async fn change_state(&mut self, work: impl AsyncFnOnce(&Run) -> Option<()>) -> Report {
        let run = Run::new(self);
        let succeeded = work(&run).await.is_some();
        let (report, state) = run.finish();
        if succeeded {
            self.state = state;
        }
        report
    }
}

/// Reading, opening, listing and calling, which leave the state alone.
impl Sim {
    /// Reads a data source of this type. The configuration may refer to what is in the state.
    pub async fn read(&self, ty: &str, config: Json) -> Report {
        self.look_up(&format!("data.{ty}.this"), config).await
    }

    /// Opens an ephemeral resource of this type.
    pub async fn open(&self, ty: &str, config: Json) -> Report {
        self.look_up(&format!("ephemeral.{ty}.this"), config).await
    }

    /// Runs a list resource. The report's value is an array of `{display_name, identity, state}`, with null states.
    pub async fn list(&self, ty: &str, query: Json) -> Report {
        self.list_with(ty, query, false, usize::MAX).await
    }

    /// Like [`Self::list`], with the `list` block's `include_resource` and `limit`.
    pub async fn list_with(&self, ty: &str, query: Json, include_resource: bool, limit: usize) -> Report {
        report_result(Run::new(self), async |run| {
            let list = run.plugin.catalog.lists.get(ty).unwrap_or_else(|| panic!("{ty} cannot be listed"));
            let query = run.scope.borrow().evaluate(&query, list.query_block());
            run.record(ty, run.plugin.validate_query(ty, &query).unwrap())?;
            run.configure()?;
            let (sender, mut events) = mpsc::channel(tokio::sync::Semaphore::MAX_PERMITS);
            run.check(ty, run.plugin.list(ty, &query, include_resource, limit, &sender).await)?;
            let mut found = Vec::new();
            while let Ok(event) = events.try_recv() {
                let is_warning = !event.diagnostics.is_empty();
                let Listed { display_name, identity, state } = run.accept(ty, Ok(event))?;
                if identity.is_null() {
                    assert!(is_warning, "{ty} listed {display_name:?} without an identity");
                    continue;
                }
                found.push(json!({"display_name": display_name, "identity": display_json(&identity), "state": display_json(&state)}));
                let block = run.plugin.catalog.resources[ty].block();
                rules::assert_storable(ty, block, &Instance { state, identity, private: Vec::new() });
            }
            Some(found.into())
        })
        .await
    }

    /// Calls a provider function. An error's path is the name of the parameter.
    pub fn call(&self, name: &str, arguments: &[&str]) -> Report {
        let (run, mut report) = (Run::new(self), Report::default());
        let function = &run.plugin.catalog.functions[name];
        let arguments: Vec<_> = arguments.iter().map(|&text| Value::String(text.to_owned())).collect();
        match function.invoke(&arguments) {
            Ok(result) => report.result = display_json(&result),
            Err(error) => {
                report.record(name, [Diagnostic::error("Invalid function argument", error.message)]);
                report.errors[0].path = function.parameters[error.position].name.to_owned();
            }
        }
        report
    }

    async fn look_up(&self, address: &str, config: Json) -> Report {
        let mut run = Run::new(self);
        run.config = BTreeMap::from([(address.to_owned(), config)]);
        report_result(run, async |run| {
            run.scope.borrow_mut().applying = true;
            for other in self.state.keys().filter(|other| !other.starts_with("data.")) {
                run.publish(other, &run.load(other)?.state);
            }
            run.configure()?;
            let config = run.evaluate(address)?;
            assert!(config.is_known(), "{address} refers to something that is not in the state");
            Some(display_json(&run.look_up(address, &config).await?))
        })
        .await
    }
}

async fn report_result(run: Run<'_>, work: impl AsyncFnOnce(&Run) -> Option<Json>) -> Report {
    let result = work(&run).await.unwrap_or_default();
    Report { result, ..run.finish().0 }
}

/// Planning and invoking actions.
impl Sim {
    /// Validates and plans an action of this type. A null `config` stands for a missing block.
    pub async fn plan_action(&self, ty: &str, config: Json) -> Report {
        self.with_action(ty, &config, async |run, action, config| {
            run.record(ty, run.plugin.validate_action(action, config))?;
            run.record(ty, run.check(ty, run.plugin.plan_action(action, config).await)?)
        })
        .await
    }

    /// Invokes an action without planning it, as the apply of a saved plan does. The report's value is the
    /// array of progress lines.
    pub async fn invoke(&self, ty: &str, config: Json) -> Report {
        let lines = Mutex::new(Vec::new());
        let report = self.with_action(ty, &config, async |run, action, config| {
            assert!(config.is_known(), "core invokes nothing with an unknown argument");
            let progress = |line| lines.lock().unwrap().push(line);
            run.record(ty, run.check(ty, run.plugin.invoke(action, config, &progress).await)?)
        });
        let report = report.await;
        Report { result: lines.into_inner().unwrap().into(), ..report }
    }

    async fn with_action(
        &self,
        ty: &str,
        config: &Json,
        call: impl AsyncFnOnce(&Run, ActionOf<'_>, &Value) -> Option<()>,
    ) -> Report {
        let run = Run::new(self);
        let action = run.plugin.action(ty).unwrap();
        let config = match config {
            Json::Null => Value::Null,
            block => run.scope.borrow().evaluate(block, action.block()),
        };
        if run.configure().is_some() {
            call(&run, action, &config).await;
        }
        run.finish().0
    }
}
