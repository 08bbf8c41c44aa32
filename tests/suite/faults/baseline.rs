//! Runs one operation on one scenario without faults, and checks that a disrupted run ends with the same
//! objects in AWS.

use std::time::Duration;

use aws_standin::{Aws, CALLER, Call, Fault};
use serde_json::json;
use terraform_provider_hardened::aws::tags::CREATION_MARKER;
use tokio::time::sleep;

use super::checked_sim::CheckedSim;
use super::inventory::{Object, inventory, lines};
use super::scenarios::{Operation, Scenario, fixtures};
use super::{Disruption, format_calls, passes};
use crate::rig::Sim;

/// The `timeouts` of every scenario, in seconds.
const READ_TIMEOUT: u64 = 100;
const WRITE_TIMEOUT: u64 = 200;

pub struct Baseline {
    pub scenario: Scenario,
    pub operation: Operation,
    /// The calls of a plan and an apply without faults.
    pub calls: Vec<Call>,
    /// How many of those calls the plan made.
    pub planning_calls: usize,
    start: Sim,
    before: Vec<Object>,
    after: Vec<Object>,
}

impl Baseline {
    /// Records a baseline for each of the scenario's operations.
    pub async fn all_of(scenario: &Scenario) -> Vec<Self> {
        let (mut fresh, address) = (Sim::on(&Aws::new()), scenario.address());
        let fill = fixtures(&fresh.aws);
        let (read, write) = (format!("{READ_TIMEOUT}s"), format!("{WRITE_TIMEOUT}s"));
        let timeouts = json!({"timeouts": {"read": read, "create": write, "update": write, "delete": write}});
        fresh.set(&address, fill(&scenario.config)).patch(&address, timeouts);
        let mut existing = fresh.fork();
        existing.apply().await.expect_success();
        // The provider makes extra reads for objects that it wrote minutes ago. Wait that out, so all runs start alike.
        sleep(Duration::from_hours(1)).await;
        scenario.outside_change.inspect(|event| event(&existing.aws));

        let mut baselines = Vec::new();
        for operation in scenario.operations() {
            let mut start = if operation == Operation::Create { fresh.fork() } else { existing.fork() };
            let mut facts = scenario.created;
            match (operation, &scenario.update, scenario.delete_outside) {
                (Operation::Create, ..) => {}
                (Operation::Update, Some((change, updated)), _) => {
                    start.patch(&address, fill(change));
                    facts = updated;
                }
                (Operation::RestoreByUpdate, _, Some(delete)) => delete(&start, &address),
                (Operation::RestoreByCreate, _, Some(delete)) => {
                    delete(&start, &address);
                    start.state_rm(&address);
                }
                (Operation::Destroy, ..) => {
                    // An empty secret needs no consent. Leaving it out exercises the reads that check for a value.
                    let needs_consent =
                        (scenario.ty, scenario.variant) != ("hardened_secretsmanager_secret", "plain");
                    start.remove(&address).provider(json!({"safeguards": {"force_destroy": needs_consent}}));
                    facts = &[];
                }
                _ => facts = &[],
            }
            let baseline = Self::record(scenario, operation, start).await;
            let shown = baseline.after.iter().any(|object| facts.iter().all(|fact| object.has(fact)));
            assert!(shown, "{}: nothing has {facts:?} in {:#?}", baseline.title(), lines(&baseline.after));
            baselines.push(baseline);
        }
        baselines
    }

    async fn record(scenario: &Scenario, operation: Operation, start: Sim) -> Self {
        let mut sim = start.fork();
        let plan = sim.plan().await;
        let planning_calls = sim.aws.calls().len();
        sim.apply_plan(&plan).await.expect_success();
        let (calls, before, after) = (sim.aws.calls(), inventory(&start.aws), inventory(&sim.aws));
        sim.plan().await.assert_empty();
        if operation == Operation::Refresh {
            assert_eq!(lines(&before), lines(&after));
        }
        Self { scenario: scenario.clone(), operation, calls, planning_calls, start, before, after }
    }

    pub fn title(&self) -> String {
        format!("{:?} of {} ({})", self.operation, self.scenario.ty, self.scenario.variant)
    }

    /// A fork of the state, the configuration and AWS as they were just before the operation.
    pub fn start(&self) -> Sim {
        self.start.fork()
    }

    /// The numbers of the calls, counted from 1. It omits a read that repeats an earlier one with no write, and
    /// no end of the plan, in between.
    pub fn distinct_calls(&self) -> Vec<usize> {
        let is_repeat = |n: usize| {
            let since = self.calls[..n].iter().rposition(|call| call.is_write).map_or(0, |write| write + 1);
            let since = if n >= self.planning_calls { since.max(self.planning_calls) } else { since };
            self.calls[since..n].iter().any(|earlier| earlier.operation == self.calls[n].operation)
        };
        (0..self.calls.len()).filter(|n| !is_repeat(*n)).map(|n| n + 1).collect()
    }

    /// Runs the operation with `disruption` at the `n`-th call, and then applies without faults. On failure it
    /// prints the calls and reports, and returns the name of the case.
    pub async fn run_with(&self, disruption: &Disruption, n: usize) -> Result<(), String> {
        let mut checked = CheckedSim::new(self.start(), &self.before);
        checked.destroying = self.operation == Operation::Destroy;
        if passes(self.check(&mut checked, disruption, n)).await {
            return Ok(());
        }
        let case = format!("{}: {disruption:?} at call {n}, {}", self.title(), self.calls[n - 1].operation);
        println!("FAILED {case}\n{}{}", format_calls(&checked.sim.aws.calls()), checked.transcript());
        Err(case)
    }

    async fn check(&self, checked: &mut CheckedSim, disruption: &Disruption, n: usize) {
        disruption.inject(&checked.sim, n);
        let report = checked.apply().await;
        assert!(checked.sim.aws.calls().len() >= n, "the call was never made");
        // A plan has two read timeouts, for refreshing and planning. An apply has one for planning again, and
        // one for writing.
        let limits =
            (Duration::from_secs(2 * READ_TIMEOUT), Duration::from_secs(READ_TIMEOUT + WRITE_TIMEOUT));
        assert!(
            checked.longest.0 <= limits.0 && checked.longest.1 <= limits.1,
            "it took {:?}",
            checked.longest
        );
        // A plan based on a stale read may ask for a change that the key's real state forbids.
        let planned_from_stale_read =
            *disruption == Disruption::Once(Fault::StaleRead) && n <= self.planning_calls;
        // After a lost reply, only the user can tell whether an unnamed grant is ours.
        let asks_about_grant = checked.has_message("nothing proves that this request made it");
        if disruption.must_be_tolerated()
            && !asks_about_grant
            && !(planned_from_stale_read && checked.has_message("DisabledException"))
        {
            report.expect_success();
        }
        if report.stopped {
            let address = self.scenario.address();
            assert!(!(checked.sim.has(&address) && checked.sim.is_tainted(&address)), "Ctrl-C tainted it");
        }
        if matches!(disruption, Disruption::Persistent(_)) && self.calls[n - 1].is_write {
            assert!(!report.errors.is_empty() || !report.warnings.is_empty(), "a write failed in silence");
        }
        checked.sim.aws.set_caller(CALLER);
        if *disruption == Disruption::ReplyLostThenOutage || asks_about_grant {
            checked.follow_advice_to_import().await;
        }
        checked.recover().await;

        let (mut found, mut expected) = (checked.inventory(), self.after.clone());
        for objects in [&mut found, &mut expected] {
            self.remove_allowed_differences(checked, disruption, objects);
        }
        let (found, expected) = (lines(&found), lines(&expected));
        assert!(found == expected, "AWS has {found:#?}\nand without the fault {expected:#?}");
    }

    /// Removes the differences that a fault is allowed to leave. The guide lists each under "Limits".
    fn remove_allowed_differences(
        &self,
        checked: &CheckedSim,
        disruption: &Disruption,
        objects: &mut [Object],
    ) {
        let marker_stays = checked.has_message(CREATION_MARKER);
        let label_stays =
            checked.has_message("HARDENED_STAGING") || *disruption == Disruption::ReplyLostThenOutage;
        // No call deletes a version, so one that was staged stays, although it never became current.
        let swaps = self.scenario.ty.ends_with("_fields") || self.scenario.ty.ends_with("_version");
        let swap_failed = swaps && !disruption.must_be_tolerated();
        // A version resource that is denied the label move writes its value again, directly as the current version.
        let fell_back =
            self.scenario.ty.ends_with("_version") && *disruption == Disruption::Once(Fault::Denied);
        for Object { facts, .. } in objects {
            facts.retain(|fact| !(marker_stays && fact.starts_with(&format!("tag {CREATION_MARKER}"))));
            facts.retain(|fact| !(label_stays && fact.starts_with("label HARDENED_STAGING")));
            if fell_back || (swap_failed && !checked.reports[0].errors.is_empty()) {
                facts.sort();
                facts.dedup_by(|a, b| a == b && a.starts_with("version "));
            }
        }
    }
}
