//! The commands that leave the state alone: reading, opening, listing and calling.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use terraform_provider_hardened::tfplugin::lifecycle::{Instance, Listed};
use terraform_provider_hardened::tfplugin::{Diagnostic, Value};
use tokio::sync::mpsc;

use super::config::shown;
use super::run::Run;
use super::{Report, Sim, rules};

impl Sim {
    /// Reads a data source of this type. The configuration may refer to what is in the state.
    pub async fn read(&self, ty: &str, config: Json) -> Report {
        self.look_up(&format!("data.{ty}.this"), config).await
    }

    /// Opens an ephemeral resource of this type.
    pub async fn open(&self, ty: &str, config: Json) -> Report {
        self.look_up(&format!("ephemeral.{ty}.this"), config).await
    }

    /// Gives an array of `{display_name, identity, state}`, with null states.
    pub async fn list(&self, ty: &str, query: Json) -> Report {
        self.list_with(ty, query, false, usize::MAX).await
    }

    /// As a `list` block with `include_resource` and `limit`.
    pub async fn list_with(&self, ty: &str, query: Json, include_resource: bool, limit: usize) -> Report {
        answer(Run::new(self), async |run| {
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
                found.push(json!({"display_name": display_name, "identity": shown(&identity), "state": shown(&state)}));
                let block = run.plugin.catalog.resources[ty].block();
                rules::storable(ty, block, &Instance { state, identity, private: Vec::new() });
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
            Ok(result) => report.result = shown(&result),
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
        answer(run, async |run| {
            run.scope.borrow_mut().applying = true;
            for other in self.state.keys().filter(|other| !other.starts_with("data.")) {
                run.publish(other, &run.load(other)?.state);
            }
            run.configure()?;
            let config = run.evaluate(address)?;
            assert!(config.is_known(), "{address} refers to something that is not in the state");
            Some(shown(&run.look_up(address, &config).await?))
        })
        .await
    }
}

async fn answer(run: Run<'_>, work: impl AsyncFnOnce(&Run) -> Option<Json>) -> Report {
    let result = work(&run).await.unwrap_or_default();
    Report { result, ..run.finish().0 }
}
