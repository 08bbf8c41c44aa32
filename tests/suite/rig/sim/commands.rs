//! The commands that plan and apply.

use std::collections::{BTreeMap, BTreeSet};

use terraform_provider_hardened::tfplugin::Diagnostic;

use super::run::Run;
use super::{Goal, Options, Report, Sim};

impl Sim {
    /// The provider is not configured, and every reference is unknown.
    pub fn validate(&self) -> Report {
        let run = Run::new(self);
        run.provider_config();
        self.config.keys().for_each(|address| _ = run.evaluate(address));
        run.finish().0
    }

    /// Leaves the state as it was, although it refreshes. The report serves as a saved plan.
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
        self.plan_with(&Options { goal: Goal::Destroy, ..Options::default() }).await
    }

    pub async fn plan_with(&self, options: &Options) -> Report {
        let validation = self.validate();
        if !validation.errors.is_empty() {
            return validation;
        }
        let mut plan = match options.goal {
            Goal::Normal => self.plan_once(options).await,
            Goal::RefreshOnly => {
                Report { config: BTreeMap::new(), late: BTreeSet::new(), ..self.plan_once(options).await }
            }
            Goal::Destroy => self.plan_to_destroy(options).await,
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
            let ordinary = sim.plan_once(&Options { goal: Goal::Normal, ..options.clone() }).await;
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
        self.apply_with(&Options { goal: Goal::Destroy, ..Options::default() }).await
    }

    /// `apply -refresh-only`.
    pub async fn refresh(&mut self) -> Report {
        let options = Options { goal: Goal::RefreshOnly, ..Options::default() };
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
