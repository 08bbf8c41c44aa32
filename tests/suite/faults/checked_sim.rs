//! Wraps a [`Sim`] to check what must hold after every apply, whatever went wrong in it. It also plays a user
//! who follows the advice in error messages.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use super::inventory::{Object, PENDING_DELETION, inventory};
use crate::rig::{Action, Report, Sim};

pub struct CheckedSim {
    pub sim: Sim,
    pub reports: Vec<Report>,
    /// Whether resources are meant to leave the state.
    pub destroying: bool,
    /// The longest that a plan took, and the longest that an apply did.
    pub longest: (Duration, Duration),
    /// The ARNs of all keys that were ever in the state. Other resources may have used them.
    stored_keys: BTreeSet<String>,
    /// The type and id of each object that existed at the start and was not pending deletion.
    preexisting: BTreeSet<(&'static str, String)>,
}

impl CheckedSim {
    pub fn new(sim: Sim, existing: &[Object]) -> Self {
        let preexisting =
            existing.iter().filter(|it| !it.has(PENDING_DELETION)).map(|it| (it.ty, it.id.clone())).collect();
        let mut checked = Self {
            sim,
            reports: Vec::new(),
            destroying: false,
            longest: Default::default(),
            stored_keys: BTreeSet::new(),
            preexisting,
        };
        checked.record_stored_keys();
        checked
    }

    /// A tainted resource that holds data is not replaced. The error says to untaint it, so do that.
    fn follow_advice_to_untaint(&mut self) {
        for error in self.reports.last().iter().flat_map(|it| &it.errors) {
            let (sim, address) = (&mut self.sim, &error.address);
            if sim.has(address)
                && sim.is_tainted(address)
                && sim.state(address).get("force_destroy").is_some()
            {
                assert!(
                    error.says("terraform untaint"),
                    "{address} is tainted, and the error does not say so"
                );
                sim.untaint(address);
            }
        }
    }

    pub async fn apply(&mut self) -> Report {
        self.follow_advice_to_untaint();
        let untainted: Vec<_> =
            self.sim.addresses().into_iter().filter(|it| !self.sim.is_tainted(it)).collect();
        let untainted: Vec<_> = untainted.into_iter().map(str::to_owned).collect();
        let started = Instant::now();
        let plan = self.sim.plan().await;
        let planned = Instant::now();
        let report = self.sim.apply_plan(&plan).await;
        self.longest = (self.longest.0.max(planned - started), self.longest.1.max(planned.elapsed()));
        self.reports.push(report.clone());

        for address in &untainted {
            let action = report.changes().into_iter().find(|(it, _)| it == address).map(|(_, action)| action);
            assert!(!matches!(action, Some(Action::Create | Action::Replace)), "{address} was planned anew");
            assert!(self.sim.has(address) || self.destroying, "{address} left the state");
        }
        for error in report.errors.iter().filter(|_| report.stopped) {
            let was_created = report.changes().contains(&(&error.address, Action::Create));
            let is_tainted = self.sim.has(&error.address) && self.sim.is_tainted(&error.address);
            assert!(
                !(was_created && is_tainted && error.says("Interrupted")),
                "Ctrl-C tainted {}",
                error.address
            );
        }
        self.record_stored_keys();
        report
    }

    /// Applies without faults, and expects an empty plan after that.
    pub async fn recover(&mut self) {
        self.sim.aws.clear_faults();
        if !self.apply().await.expect_success().changes().is_empty() {
            self.apply().await.assert_empty();
        }
    }

    /// Imports any object that the last apply created but could not record, if its error says to.
    pub async fn follow_advice_to_import(&mut self) {
        self.sim.aws.clear_faults();
        let errors = self.reports.last().unwrap().errors.clone();

        for error in errors.iter().filter(|error| error.says("import") || error.says("Import")) {
            let is_untracked = |object: &Object| {
                error.address.split('.').next() == Some(object.ty)
                    && !self.preexisting.contains(&(object.ty, object.id.clone()))
                    && !object.has(PENDING_DELETION)
            };
            let untracked = inventory(&self.sim.aws).into_iter().find(is_untracked);
            if let Some(untracked) = untracked.filter(|_| !self.sim.has(&error.address)) {
                self.sim.import(&error.address, &untracked.id).await.expect_success();
            }
        }
    }

    pub fn has_message(&self, fragment: &str) -> bool {
        self.reports.iter().flat_map(|it| it.errors.iter().chain(&it.warnings)).any(|it| it.says(fragment))
    }

    /// The objects in AWS, except keys that were created, never stored in the state, and scheduled for deletion
    /// with a message that names them.
    pub fn inventory(&self) -> Vec<Object> {
        let is_discarded = |key: &Object| {
            let was_named = self.has_message(key.id.rsplit('/').next().unwrap());
            matches!(key.ty, "hardened_kms_key" | "hardened_kms_external_key")
                && key.has(PENDING_DELETION)
                && was_named
                && !self.stored_keys.contains(&key.id)
        };
        inventory(&self.sim.aws).into_iter().filter(|object| !is_discarded(object)).collect()
    }

    pub fn was_in_state(&self, key: &Object) -> bool {
        self.stored_keys.contains(&key.id)
    }

    pub fn transcript(&self) -> String {
        self.reports.iter().enumerate().map(|(index, it)| format!("-- apply {}\n{it}", index + 1)).collect()
    }

    fn record_stored_keys(&mut self) {
        for address in self.sim.addresses().into_iter().filter(|it| it.contains("_key.")) {
            self.stored_keys.insert(self.sim.text(&format!("{address}.arn")));
        }
    }
}
