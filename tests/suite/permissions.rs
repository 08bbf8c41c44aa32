//! Checks the tables in `docs/guides/permissions.md` against the calls that the stand-in records.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use aws_standin::{Aws, Call, Fault, When};
use serde_json::Value as Json;
use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::provider;

use crate::faults::Disruption;
use crate::faults::baseline::Baseline;
use crate::faults::lookups::{Lookup, lookups};
use crate::faults::scenarios::scenarios;
use crate::rig::{Sim, repository};

const PHASES: [&str; 2] = ["plan", "apply"];

/// Why an action is needed, strongest reason first. The guide's tables use these words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// The plainest configuration fails without it.
    Yes,
    /// The plainest configuration calls it, and succeeds without it.
    Optional,
    /// Only a configuration with an optional feature calls it.
    Feature,
    /// It is called only after a fault or a refusal.
    Recovery,
}

/// The need for each combination of type, phase and action.
#[derive(Default)]
struct Table(BTreeMap<(String, &'static str, String), Need>);

impl Table {
    fn record(&mut self, ty: &str, phase: &'static str, action: &str, need: Need) {
        let known = self.0.entry((ty.to_owned(), phase, action.to_owned())).or_insert(need);
        *known = need.min(*known);
    }

    /// Reads the rows `| type | actions | plan | apply | notes |`. An empty type is that of the row above.
    fn documented() -> Self {
        let guide = fs::read_to_string(repository("docs/guides/permissions.md")).unwrap();
        let (mut table, mut ty) = (Self::default(), "");
        for line in guide.lines() {
            let cells: Vec<_> = line.split('|').map(str::trim).collect();
            let ["", name, actions, plan, apply, notes, ""] = cells[..] else { continue };
            if !actions.starts_with('`') {
                continue;
            }
            ty = if name.is_empty() { ty } else { name.trim_matches('`') };
            for (phase, cell) in PHASES.into_iter().zip([plan, apply]).filter(|(_, cell)| !cell.is_empty()) {
                let needs = [Need::Yes, Need::Optional, Need::Feature, Need::Recovery];
                let need = needs.into_iter().find(|need| format!("{need:?}").to_lowercase() == cell);
                let need = need.unwrap_or_else(|| panic!("{cell:?} means nothing in {line}"));
                assert!(need == Need::Yes || !notes.is_empty(), "this row needs a note: {line}");
                actions
                    .split(", ")
                    .for_each(|action| table.record(ty, phase, action.trim_matches('`'), need));
            }
        }
        table
    }

    fn rows(&self, covers: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let covered = self.0.iter().filter(|((ty, ..), _)| covers(ty));
        covered.map(|((ty, phase, action), need)| format!("{ty} {action} {phase}: {need:?}")).collect()
    }

    #[track_caller]
    fn assert_documented(&self, covers: fn(&str) -> bool) {
        let (recorded, documented) = (self.rows(covers), Self::documented().rows(covers));
        let (missing, unused) = (&recorded - &documented, &documented - &recorded);
        assert!(recorded == documented, "the guide lacks {missing:#?}\nand wrongly has {unused:#?}");
    }
}

fn actions(calls: &[Call]) -> BTreeSet<String> {
    calls.iter().flat_map(|call| call.actions.clone()).collect()
}

/// Plans and applies, optionally with an action denied in one phase. Returns each phase's actions, and whether
/// both phases succeeded.
async fn plan_and_apply(mut sim: Sim, denied: Option<(&str, &str)>) -> ([BTreeSet<String>; 2], bool) {
    let aws = sim.aws.clone();
    let enter = |phase| {
        aws.allow_all();
        denied.filter(|(when, _)| *when == phase).inspect(|(_, action)| aws.deny(action));
    };
    enter(PHASES[0]);
    let plan = sim.plan().await;
    let planning = actions(&aws.take_calls());
    enter(PHASES[1]);
    let succeeded = sim.apply_plan(&plan).await.errors.is_empty();
    ([planning, actions(&aws.take_calls())], succeeded)
}

async fn record_operation(table: &mut Table, baseline: &Baseline) {
    let (ty, (planning, applying)) = (baseline.scenario.ty, baseline.calls.split_at(baseline.planning_calls));
    for (phase, calls) in PHASES.into_iter().zip([planning, applying]) {
        for action in actions(calls) {
            let need = match baseline.scenario.variant {
                "plain" if plan_and_apply(baseline.start(), Some((phase, &action))).await.1 => Need::Optional,
                "plain" => Need::Yes,
                _ => Need::Feature,
            };
            table.record(ty, phase, &action, need);
        }
    }
    for n in baseline.distinct_calls() {
        let call = &baseline.calls[n - 1];
        let first = if call.is_write {
            Disruption::Once(Fault::ReplyLost)
        } else {
            Disruption::Persistent(Fault::Denied)
        };
        let second = (call.service == "secretsmanager").then(|| Disruption::Once(marked_for_deletion()));
        for disruption in [Some(first), second].into_iter().flatten() {
            let sim = baseline.start();
            disruption.inject(&sim, n);
            for (phase, actions) in PHASES.into_iter().zip(plan_and_apply(sim, None).await.0) {
                actions.iter().for_each(|action| table.record(ty, phase, action, Need::Recovery));
            }
        }
    }
}

fn marked_for_deletion() -> Fault {
    Fault::error("InvalidRequestException", "It was marked for deletion.")
}

#[tokio::test(start_paused = true)]
async fn the_permissions_of_resources_are_as_documented() {
    let mut table = Table::default();
    for scenario in scenarios() {
        for baseline in Baseline::all_of(&scenario).await {
            record_operation(&mut table, &baseline).await;
        }
    }
    table.assert_documented(|ty| !ty.contains('.'));
}

/// Runs a lookup after `event`. Returns the actions that it called, and whether it succeeded.
async fn look_up(name: &'static str, config: &Json, event: impl FnOnce(&Aws)) -> (BTreeSet<String>, bool) {
    let lookup = Lookup::new(name, config);
    event(&lookup.sim.aws);
    let report = lookup.run().await;
    (actions(&lookup.sim.aws.calls()), report.errors.is_empty())
}

#[tokio::test(start_paused = true)]
async fn the_permissions_of_data_sources_ephemeral_resources_and_lists_are_as_documented() {
    let mut table = Table::default();
    for (name, configs) in lookups() {
        for (index, config) in configs.iter().enumerate() {
            let (actions, succeeded) = look_up(name, config, |_| {}).await;
            assert!(succeeded, "{name} failed with {config}");
            for action in actions {
                let need = match index {
                    0 if look_up(name, config, |aws| aws.deny(&action)).await.1 => Need::Optional,
                    0 => Need::Yes,
                    _ => Need::Feature,
                };
                table.record(name, PHASES[0], &action, need);
            }
        }
        let refuse = |aws: &Aws| aws.inject(When::next("secretsmanager:*"), marked_for_deletion());
        for action in look_up(name, &configs[0], refuse).await.0 {
            table.record(name, PHASES[0], &action, Need::Recovery);
        }
    }
    table.assert_documented(|ty| ty.contains('.'));
}

#[test]
fn every_type_is_in_the_guide() {
    let catalog = provider::plugin(Host::default()).catalog;
    let served = (catalog.resources.keys().cloned())
        .chain(catalog.data_sources.keys().map(|ty| format!("data.{ty}")))
        .chain(catalog.ephemerals.keys().map(|ty| format!("ephemeral.{ty}")))
        .chain(catalog.lists.keys().map(|ty| format!("list.{ty}")));
    let documented = Table::documented().0.into_keys().map(|(ty, ..)| ty);
    assert_eq!(BTreeSet::from_iter(documented), served.filter(|ty| ty.contains("hardened_")).collect());
}
