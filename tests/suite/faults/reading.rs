//! Each fault at each call of the operations that only read: imports and lookups.

use aws_standin::Fault;
use serde_json::Value as Json;

use super::inventory::{inventory, lines};
use super::lookups::{Lookup, lookups};
use super::scenarios::{Operation, subjects};
use super::trial::{Trial, Trouble};
use crate::rig::{Action, Report, Sim};

/// Each trouble, with each of the calls that it may strike, counted from 1.
fn cases(calls: usize) -> impl Iterator<Item = (Trouble, usize)> {
    assert!(calls > 0);
    let once = [Fault::Refused, Fault::ReplyLost, Fault::ServerError, Fault::Throttled, Fault::Denied];
    let lasting = [Fault::Hang, Fault::Garbage, Fault::Denied];
    let troubles = once.map(Trouble::Once).into_iter().chain(lasting.map(Trouble::Lasting));
    troubles.chain([Trouble::Stop]).flat_map(move |trouble| (1..=calls).map(move |n| (trouble.clone(), n)))
}

/// Applies what an import leaves to do, and gives what AWS holds afterwards.
async fn settle(sim: &mut Sim, address: &str) -> Vec<String> {
    let report = sim.apply().await;
    assert!(matches!(report.expect_success().action(address), Action::NoOp | Action::Update), "{report}");
    sim.plan().await.assert_empty();
    lines(&inventory(&sim.aws))
}

#[tokio::test(start_paused = true)]
async fn an_import_that_meets_a_fault_ends_as_one_that_does_not() {
    // An evicted version has no id left to import.
    for subject in
        subjects().iter().filter(|subject| subject.is_in_aws() && subject.variant != "rotated and evicted")
    {
        let trials = Trial::all_of(subject).await;
        let mut start = trials.iter().find(|trial| trial.operation == Operation::Refresh).unwrap().start();
        let address = subject.address();
        let [id, region] = ["id", "region"].map(|name| start.text(&format!("{address}.{name}")));
        let id = format!("{id}@{region}");
        start.state_rm(&address);

        let mut clean = start.fork();
        clean.import(&address, &id).await.expect_success();
        let calls = clean.aws.calls().len();
        let expected = settle(&mut clean, &address).await;
        for (trouble, n) in cases(calls).chain((1..=calls).map(|n| (Trouble::Once(Fault::StaleRead), n))) {
            println!("{} ({}): {trouble:?} at call {n}", subject.ty, subject.variant);
            let mut sim = start.fork();
            trouble.arrange(&sim, n);
            let report = sim.import(&address, &id).await;
            assert!(report.errors.is_empty() || !trouble.is_absorbed(), "{report}");
            assert_eq!(sim.aws.writes(), []);
            sim.aws.clear_faults();
            if !sim.has(&address) {
                sim.import(&address, &id).await.expect_success();
            }
            assert_eq!(settle(&mut sim, &address).await, expected);
        }
    }
}

/// What a lookup found, without the attributes that differ by design.
fn found(report: &Report) -> Json {
    let mut value = report.value();
    if let Some(object) = value.as_object_mut() {
        object.retain(|name, _| !matches!(name.as_str(), "random_password" | "ciphertext_blob"));
    }
    value
}

#[tokio::test(start_paused = true)]
async fn a_fault_never_changes_what_a_lookup_finds_in_silence() {
    for (name, configs) in lookups() {
        for config in &configs {
            let clean = Lookup::new(name, config);
            clean.run().await.expect_success();
            for (trouble, n) in cases(clean.sim.aws.calls().len()) {
                println!("{name} {config}: {trouble:?} at call {n}");
                let lookup = Lookup::new(name, config);
                let sim = &lookup.sim;
                trouble.arrange(sim, n);
                let report = lookup.run().await;
                // In the same account, since AWS makes its own keys on first use, with new ids.
                sim.aws.clear_faults();
                let expected = lookup.run().await;
                let complained = !report.errors.is_empty() || report.warnings.len() > expected.warnings.len();
                if trouble.is_absorbed() || !complained {
                    assert_eq!(found(&report), found(&expected));
                }
                assert_eq!(sim.aws.writes(), []);
            }
        }
    }
}
