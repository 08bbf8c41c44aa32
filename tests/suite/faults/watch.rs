//! What must hold after every command, whatever went wrong in it.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use super::inventory::{Object, PENDING_DELETION, inventory};
use crate::rig::{Action, Report, Sim};

/// Runs commands on a [`Sim`], and remembers what they did.
pub struct Watch {
    pub sim: Sim,
    pub reports: Vec<Report>,
    /// Whether resources are meant to leave the state.
    pub destroying: bool,
    /// The longest that a plan took, and the longest that an apply did.
    pub longest: (Duration, Duration),
    /// The keys that a dependent may have been given: all that were ever in the state without a taint.
    handed_out: BTreeSet<String>,
    /// The type and id of what was alive in AWS at the start.
    known: BTreeSet<(&'static str, String)>,
}

impl Watch {
    pub fn new(sim: Sim, existing: &[Object]) -> Self {
        let known =
            existing.iter().filter(|it| !it.has(PENDING_DELETION)).map(|it| (it.ty, it.id.clone())).collect();
        let mut watch = Self {
            sim,
            reports: Vec::new(),
            destroying: false,
            longest: Default::default(),
            handed_out: BTreeSet::new(),
            known,
        };
        watch.note_keys();
        watch
    }

    /// What holds data is not replaced for its taint, so the user untaints it, as the error said to.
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
        let sound: Vec<_> = self.sim.addresses().into_iter().filter(|it| !self.sim.is_tainted(it)).collect();
        let sound: Vec<_> = sound.into_iter().map(str::to_owned).collect();
        let started = Instant::now();
        let plan = self.sim.plan().await;
        let planned = Instant::now();
        let report = self.sim.apply_plan(&plan).await;
        self.longest = (self.longest.0.max(planned - started), self.longest.1.max(planned.elapsed()));
        self.reports.push(report.clone());

        for address in &sound {
            let action = report.changes().into_iter().find(|(it, _)| it == address).map(|(_, action)| action);
            assert!(!matches!(action, Some(Action::Create | Action::Replace)), "{address} was planned anew");
            assert!(self.sim.has(address) || self.destroying, "{address} left the state");
        }
        for error in report.errors.iter().filter(|_| report.stopped) {
            let was_created = report.changes().contains(&(&error.address, Action::Create));
            let is_tainted = self.sim.has(&error.address) && self.sim.is_tainted(&error.address);
            assert!(
                !(was_created && is_tainted && error.says("Interrupted")),
                "Stop tainted {}",
                error.address
            );
        }
        self.note_keys();
        report
    }

    /// Applies without faults, and expects an empty plan after that.
    pub async fn converge(&mut self) {
        self.sim.aws.clear_faults();
        if !self.apply().await.expect_success().changes().is_empty() {
            self.apply().await.assert_empty();
        }
    }

    /// Imports what the last command made and could not record, if its error says to.
    pub async fn follow_advice_to_import(&mut self) {
        self.sim.aws.clear_faults();
        let errors = self.reports.last().unwrap().errors.clone();

        for error in errors.iter().filter(|error| error.says("import") || error.says("Import")) {
            let is_stray = |object: &Object| {
                error.address.split('.').next() == Some(object.ty)
                    && !self.known.contains(&(object.ty, object.id.clone()))
                    && !object.has(PENDING_DELETION)
            };
            let stray = inventory(&self.sim.aws).into_iter().find(is_stray);
            if let Some(stray) = stray.filter(|_| !self.sim.has(&error.address)) {
                self.sim.import(&error.address, &stray.id).await.expect_success();
            }
        }
    }

    pub fn was_told(&self, fragment: &str) -> bool {
        self.reports.iter().flat_map(|it| it.errors.iter().chain(&it.warnings)).any(|it| it.says(fragment))
    }

    /// What is in AWS, less the keys that were made, given to nobody, and deleted again in plain sight.
    pub fn inventory(&self) -> Vec<Object> {
        let is_discarded = |key: &Object| {
            let was_named = self.was_told(key.id.rsplit('/').next().unwrap());
            matches!(key.ty, "hardened_kms_key" | "hardened_kms_external_key")
                && key.has(PENDING_DELETION)
                && was_named
                && !self.handed_out.contains(&key.id)
        };
        inventory(&self.sim.aws).into_iter().filter(|object| !is_discarded(object)).collect()
    }

    pub fn is_handed_out(&self, key: &Object) -> bool {
        self.handed_out.contains(&key.id)
    }

    pub fn transcript(&self) -> String {
        self.reports.iter().enumerate().map(|(index, it)| format!("-- apply {}\n{it}", index + 1)).collect()
    }

    fn note_keys(&mut self) {
        for address in self.sim.addresses().into_iter().filter(|it| it.contains("_key.")) {
            self.handed_out.insert(self.sim.text(&format!("{address}.arn")));
        }
    }
}
