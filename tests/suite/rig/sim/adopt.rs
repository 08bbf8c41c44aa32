//! The commands that put an existing object at an address: `import` and `moved`.

use serde_json::Value as Json;
use terraform_provider_hardened::ADDRESS;
use terraform_provider_hardened::tfplugin::lifecycle::Instance;
use terraform_provider_hardened::tfplugin::{Diagnostic, Value};

use super::config::kind;
use super::run::Run;
use super::state::owner;
use super::trace::{Rpc, stamp};
use super::{Report, Sim};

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
            let ((_, source), (_, target)) = (kind(from), kind(to));
            let objects = Vec::from_iter(run.state.borrow_mut().extract_if(.., |it, _| owner(it) == from));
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

impl Run<'_> {
    /// Imports, refreshes and stores.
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
}
