//! Tests of the features of [`Sim`] that the parity test cannot cover, because no CLI offers control over them.

use std::collections::BTreeSet;

use aws_standin::When;
use serde_json::json;

use super::{Order, Sim};

fn two_secrets() -> Sim {
    let mut sim = Sim::new();
    sim.set("hardened_secretsmanager_secret.a", json!({"name": "a"}));
    sim.set("hardened_secretsmanager_secret.b", json!({"name": "b"}));
    sim
}

fn order_of_creation(sim: &Sim) -> String {
    sim.aws.writes().iter().filter_map(|call| call.input["Name"].as_str()).collect()
}

#[tokio::test(start_paused = true)]
async fn independent_steps_run_in_either_order() {
    let sim = two_secrets();
    let plan = sim.plan().await;
    let outcomes = sim.apply_in_every_order(&plan).await;
    assert_eq!(Vec::from_iter(outcomes[1..].iter().map(|(sim, _)| order_of_creation(sim))), ["ab", "ba"]);

    let mut shuffled = BTreeSet::new();
    for seed in 0..8 {
        let mut sim = Sim { order: Order::Shuffled(seed), ..sim.fork() };
        sim.apply_plan(&plan).await.expect_success();
        shuffled.insert(order_of_creation(&sim));
    }
    assert_eq!(Vec::from_iter(shuffled), ["ab", "ba"]);
}

#[tokio::test(start_paused = true)]
async fn a_kill_loses_the_step_that_is_running_and_keeps_the_finished_one() {
    let mut sim = Sim { parallelism: 1, ..two_secrets() };
    let stopper = sim.stopper();
    sim.aws.before(When::nth("CreateSecret", 2), move |_| stopper.kill());
    assert!(sim.apply().await.stopped);
    assert_eq!(order_of_creation(&sim), "ab");
    assert_eq!(sim.addresses(), ["hardened_secretsmanager_secret.a"]);
}
