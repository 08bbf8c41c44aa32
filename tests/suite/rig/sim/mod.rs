//! A model of Terraform core that drives the provider in this process.

mod apply;
mod config;
mod parity;
mod plan;
mod query;
mod report;
mod rules;
mod run;
mod state;

use std::collections::BTreeMap;

use aws_standin::{Aws, REGION};
use serde_json::{Value as Json, json};
use terraform_provider_hardened::ADDRESS;
use terraform_provider_hardened::aws::{Environment, Host};
use terraform_provider_hardened::tfplugin::{Diagnostic, Value};

pub use config::unknown;
pub use report::{Action, Report};
pub use run::Stopper;
pub use state::Stored;

use self::config::{Mode, kind};
use self::plan::Goal;
use self::run::Run;
use self::state::State;

/// A configuration, a state and an AWS. Each command starts a new provider, as a CLI does.
///
/// An address is `type.name`, `data.type.name` or `ephemeral.type.name`. In a configuration:
/// - `"${type.name.attribute}"` refers to another block, alone or inside a longer string;
/// - `"depends_on": ["type.name"]` orders without referring;
/// - [`unknown`] hides a value until apply;
/// - a nested block is an object, and several are an array;
/// - an object in place of a string is encoded as JSON.
#[derive(Clone)]
pub struct Sim {
    pub aws: Aws,
    pub host: Host,
    /// How many operations core runs at once.
    pub parallelism: usize,
    provider: Json,
    config: BTreeMap<String, Json>,
    state: State,
    stopper: Stopper,
}

impl Sim {
    pub fn new() -> Self {
        Self::on(&Aws::new())
    }

    /// An empty configuration and state, on a stand-in that others may share.
    pub fn on(aws: &Aws) -> Self {
        Self {
            aws: aws.clone(),
            host: Host {
                http_client: Some(aws.http_client()),
                environment: Environment::default().with("HTTPS_PROXY", super::dead_end::url()),
            },
            parallelism: 10,
            provider: json!({"region": REGION, "access_key": "AKIDTEST", "secret_key": "not-a-real-secret-key"}),
            config: BTreeMap::new(),
            state: State::new(),
            stopper: Stopper::default(),
        }
    }

    /// The same configuration and state, on a [fork](Aws::fork) of the stand-in.
    pub fn fork(&self) -> Self {
        let aws = self.aws.fork();
        Self { host: Host { http_client: Some(aws.http_client()), ..self.host.clone() }, aws, ..self.clone() }
    }

    /// Changes these arguments of the provider block, which starts with a region and keys. Null unsets one.
    pub fn provider(&mut self, arguments: Json) -> &mut Self {
        merge(&mut self.provider, arguments);
        self
    }

    /// Sets one of the provider's environment variables. It sees none of this process's.
    pub fn env(&mut self, name: &str, value: &str) -> &mut Self {
        self.host.environment = self.host.environment.clone().with(name, value);
        self
    }

    /// Adds or rewrites a block.
    pub fn set(&mut self, address: &str, config: Json) -> &mut Self {
        self.config.insert(address.to_owned(), config);
        self
    }

    /// Changes these arguments of a block. Null unsets one.
    #[track_caller]
    pub fn patch(&mut self, address: &str, arguments: Json) -> &mut Self {
        merge(self.config.get_mut(address).expect("no such block is configured"), arguments);
        self
    }

    #[track_caller]
    pub fn remove(&mut self, address: &str) -> &mut Self {
        self.config.remove(address).expect("no such block is configured");
        self
    }

    /// For a hook of the stand-in: `aws.before(When::next("CreateKey"), move |_| stopper.stop())`.
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// The provider is not configured, and every reference is unknown.
    pub fn validate(&self) -> Report {
        let run = Run::new(self);
        run.provider_config();
        self.config.keys().for_each(|address| _ = run.evaluate(address));
        run.finish().0
    }

    /// Leaves the state as it was, although it refreshes.
    pub async fn plan(&self) -> Report {
        self.plan_for(Goal::Normal).await
    }

    /// `plan -replace=address`.
    pub async fn plan_replace(&self, address: &str) -> Report {
        self.plan_for(Goal::Replace(address)).await
    }

    /// `plan -refresh=false`.
    pub async fn plan_without_refresh(&self) -> Report {
        self.plan_for(Goal::WithoutRefresh).await
    }

    pub async fn plan_destroy(&self) -> Report {
        Report { config: BTreeMap::new(), ..self.plan_for(Goal::Destroy).await }
    }

    pub async fn apply(&mut self) -> Report {
        self.apply_plan(&self.plan().await).await
    }

    /// `apply -replace=address`.
    pub async fn replace(&mut self, address: &str) -> Report {
        self.apply_plan(&self.plan_replace(address).await).await
    }

    pub async fn destroy(&mut self) -> Report {
        let report = self.apply_plan(&self.plan_destroy().await).await;
        if report.errors.is_empty() {
            self.state.retain(|address, _| kind(address).0 == Mode::Managed);
        }
        report
    }

    /// `apply -refresh-only`.
    pub async fn refresh(&mut self) -> Report {
        self.apply_plan(&Report { config: BTreeMap::new(), ..self.plan_for(Goal::RefreshOnly).await }).await
    }

    /// Applies a saved plan, unless it failed or was stopped.
    pub async fn apply_plan(&mut self, plan: &Report) -> Report {
        if !plan.errors.is_empty() || plan.stopped {
            return plan.clone();
        }
        let mut run = Run::new(self);
        (run.config, run.state, run.report) =
            (plan.config.clone(), plan.refreshed.clone().into(), plan.clone().into());
        run.apply_all(plan).await;
        let (report, state) = run.finish();
        self.state = state;
        report
    }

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
        if let Some(config) = self.config.remove(from) {
            self.config.entry(to.to_owned()).or_insert(config);
        }
        self.change_state(async |run| {
            let ((_, source), (_, target)) = (kind(from), kind(to));
            run.state.borrow_mut().remove(from);
            if source == target && stored.provider == ADDRESS {
                run.state.borrow_mut().insert(to.to_owned(), stored);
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
            let resource = run.resource(address);
            let identity = match identity {
                Json::Null => Value::Null,
                given => run.scope.borrow().evaluate(given, resource.ty.identity_block()),
            };
            let imported = run.accept(address, resource.import(id, identity).await)?;
            run.store(address, &imported, false);
            if run.refresh(address, imported).await?.state.is_null() {
                let summary = "Cannot import non-existent remote object";
                run.record(address, [Diagnostic::error(summary, "")])?;
            }
            Some(())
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

    async fn plan_for(&self, goal: Goal<'_>) -> Report {
        let validation = self.validate();
        if !validation.errors.is_empty() {
            return validation;
        }
        let run = Run::new(self);
        run.plan_all(goal).await;
        let (report, refreshed) = run.finish();
        Report { refreshed, ..report }
    }
}

fn merge(config: &mut Json, arguments: Json) {
    let Json::Object(arguments) = arguments else { panic!("{arguments} is not an object") };
    config.as_object_mut().unwrap().extend(arguments);
}
