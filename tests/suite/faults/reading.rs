//! Injects each fault at each call of the operations that only read: imports and lookups.

use aws_standin::Fault;
use serde_json::Value as Json;

use super::Disruption;
use super::baseline::Baseline;
use super::inventory::{inventory, lines};
use super::lookups::{Lookup, lookups};
use super::scenarios::{Operation, scenarios};
use crate::rig::{Action, Report, Sim};

/// Each pair of a disruption and a call number, counted from 1.
fn cases(calls: usize) -> impl Iterator<Item = (Disruption, usize)> {
    assert!(calls > 0);
    let once = [Fault::Refused, Fault::ReplyLost, Fault::ServerError, Fault::Throttled, Fault::Denied];
    let persistent = [Fault::Hang, Fault::Garbage, Fault::Denied];
    let disruptions = once.map(Disruption::Once).into_iter().chain(persistent.map(Disruption::Persistent));
    disruptions
        .chain([Disruption::CtrlC])
        .flat_map(move |disruption| (1..=calls).map(move |n| (disruption.clone(), n)))
}

/// Applies any update that is left after an import, and returns the inventory of AWS.
async fn apply_after_import(sim: &mut Sim, address: &str) -> Vec<String> {
    let report = sim.apply().await;
    assert!(matches!(report.expect_success().action(address), Action::NoOp | Action::Update), "{report}");
    sim.plan().await.assert_empty();
    lines(&inventory(&sim.aws))
}

#[tokio::test(start_paused = true)]
async fn an_import_ends_the_same_with_or_without_a_fault() {
    // An evicted version has no id left to import.
    for scenario in scenarios()
        .iter()
        .filter(|scenario| scenario.is_in_aws() && scenario.variant != "rotated and evicted")
    {
        let baselines = Baseline::all_of(scenario).await;
        let mut start =
            baselines.iter().find(|baseline| baseline.operation == Operation::Refresh).unwrap().start();
        let address = scenario.address();
        let [id, region] = ["id", "region"].map(|name| start.text(&format!("{address}.{name}")));
        let id = format!("{id}@{region}");
        start.state_rm(&address);

        let mut clean = start.fork();
        clean.import(&address, &id).await.expect_success();
        let calls = clean.aws.calls().len();
        let expected = apply_after_import(&mut clean, &address).await;
        for (disruption, n) in
            cases(calls).chain((1..=calls).map(|n| (Disruption::Once(Fault::StaleRead), n)))
        {
            println!("{} ({}): {disruption:?} at call {n}", scenario.ty, scenario.variant);
            let mut sim = start.fork();
            disruption.inject(&sim, n);
            let report = sim.import(&address, &id).await;
            assert!(report.errors.is_empty() || !disruption.must_be_tolerated(), "{report}");
            assert_eq!(sim.aws.writes(), []);
            sim.aws.clear_faults();
            if !sim.has(&address) {
                sim.import(&address, &id).await.expect_success();
            }
            assert_eq!(apply_after_import(&mut sim, &address).await, expected);
        }
    }
}

/// A lookup's result, without the attributes that are random.
fn found(report: &Report) -> Json {
    let mut value = report.value();
    if let Some(object) = value.as_object_mut() {
        object.retain(|name, _| !matches!(name.as_str(), "random_password" | "ciphertext_blob"));
    }
    value
}

#[tokio::test(start_paused = true)]
async fn a_fault_never_silently_changes_the_result_of_a_lookup() {
    for (name, configs) in lookups() {
        for config in &configs {
            let clean = Lookup::new(name, config);
            clean.run().await.expect_success();
            for (disruption, n) in cases(clean.sim.aws.calls().len()) {
                println!("{name} {config}: {disruption:?} at call {n}");
                let lookup = Lookup::new(name, config);
                let sim = &lookup.sim;
                disruption.inject(sim, n);
                let report = lookup.run().await;
                // The expected result comes from the same account, because AWS creates its managed keys with
                // new ids in each.
                sim.aws.clear_faults();
                let expected = lookup.run().await;
                let complained = !report.errors.is_empty() || report.warnings.len() > expected.warnings.len();
                if disruption.must_be_tolerated() || !complained {
                    assert_eq!(found(&report), found(&expected));
                }
                assert_eq!(sim.aws.writes(), []);
            }
        }
    }
}
