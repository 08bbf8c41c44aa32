//! Counts the calls and round trips of a plan without changes, and checks the reads that resources share to save them.

use std::time::Duration;

use aws_standin::{Fault, When};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::rig::{Action, Sim};

const LATENCY: Duration = Duration::from_millis(50);
const KEY: &str = "hardened_kms_key.k";
const SECRET: &str = "hardened_secretsmanager_secret.s";
const VERSION: &str = "hardened_secretsmanager_secret_version.v";

fn with_secret() -> Sim {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": "db"}));
    sim.set(VERSION, json!({"secret_id": format!("${{{SECRET}.id}}"), "secret_string": "first"}));
    sim
}

fn with_forty(ty: &str) -> Sim {
    let (mut sim, key) = (Sim::new(), format!("${{{KEY}.id}}"));
    sim.set(KEY, json!({}));
    for n in 0..40 {
        let grantee = "arn:aws:iam::111122223333:role/app";
        let config = match ty {
            "alias" => json!({"target_key_id": key, "name": format!("alias/n{n}")}),
            _ => {
                json!({"key_id": key, "name": format!("n{n}"), "grantee_principal": grantee, "operations": ["Decrypt"]})
            }
        };
        sim.set(&format!("hardened_kms_{ty}.n{n}"), config);
    }
    sim
}

/// Applies, and then returns the number of calls in a plan and the number of sequential round trips.
async fn apply_and_measure_plan(sim: &mut Sim) -> (usize, u128) {
    sim.apply().await.expect_success();
    measure_plan(sim).await
}

async fn measure_plan(sim: &mut Sim) -> (usize, u128) {
    sim.aws.latency(LATENCY);
    sim.aws.take_calls();
    let started = Instant::now();
    sim.plan().await.assert_empty().assert_no_warnings();
    (sim.aws.calls().len(), started.elapsed().as_millis() / LATENCY.as_millis())
}

#[tokio::test(start_paused = true)]
async fn a_key_a_secret_and_its_version_take_one_round_trip() {
    assert_eq!(apply_and_measure_plan(&mut with_secret()).await, (2, 1));
    assert_eq!(apply_and_measure_plan(with_secret().set(KEY, json!({}))).await, (6, 1));
}

#[tokio::test(start_paused = true)]
async fn the_grants_or_aliases_of_a_key_take_one_call() {
    for ty in ["grant", "alias"] {
        assert_eq!(apply_and_measure_plan(&mut with_forty(ty)).await, (5, 2), "{ty}");
    }
}

#[tokio::test(start_paused = true)]
async fn many_secrets_are_read_at_most_a_tenth_slower_than_the_quota_allows() {
    const SECRETS: u32 = 500;
    const POLICY_READS_A_SECOND: u32 = 50;
    let mut sim = Sim::new();
    for n in 0..SECRETS {
        sim.set(&format!("{SECRET}{n}"), json!({"name": format!("s{n}")}));
    }
    sim.apply().await.expect_success();
    sim.aws.enforce_quotas();
    let (calls, round_trips) = measure_plan(&mut sim).await;
    let (took, allowed) =
        (LATENCY * round_trips as u32, Duration::from_secs(1) * SECRETS / POLICY_READS_A_SECOND);
    assert!(took <= allowed.mul_f32(1.1), "{took:?} on the paused clock");
    let throttled = calls as u32 - 2 * SECRETS;
    assert!((1..SECRETS / 5).contains(&throttled), "{throttled} calls were throttled");
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_a_shared_read_lacks_is_read_again_before_it_counts_as_gone() {
    let mut sim = with_forty("grant");
    sim.apply().await.expect_success();
    sleep(Duration::from_hours(1)).await;
    let (key, grant) = (sim.text(&format!("{KEY}.id")), sim.text("hardened_kms_grant.n7.grant_id"));
    sim.aws.kms("RevokeGrant", json!({"KeyId": key, "GrantId": grant})).unwrap();
    sim.aws.take_calls();
    sim.plan().await.assert_changes(&[("hardened_kms_grant.n7", Action::Create)]);
    assert_eq!(sim.aws.calls().iter().filter(|call| call.input["GrantId"] == grant).count(), 5);
}

#[tokio::test(start_paused = true)]
async fn resources_that_share_a_failing_read_fail_together() {
    const ATTEMPTS_OF_ONE_READ: usize = 9;
    for (ty, read) in [("grant", "ListGrants"), ("alias", "ListAliases")] {
        let mut sim = with_forty(ty);
        sim.apply().await.expect_success();
        sim.aws.take_calls();
        sim.aws.inject(When::always(read), Fault::ServerError);
        assert_eq!(sim.plan().await.assert_error(read).errors.len(), 40);
        assert_eq!(sim.aws.count(read), ATTEMPTS_OF_ONE_READ);
    }
}

#[tokio::test(start_paused = true)]
async fn a_resource_that_runs_out_of_time_does_not_fail_those_that_share_its_read() {
    let mut sim = with_forty("grant");
    sim.patch("hardened_kms_grant.n0", json!({"timeouts": {"read": "3s"}})).apply().await.expect_success();
    sim.aws.inject(When::next_n("ListGrants", 7), Fault::ServerError);
    let failed = Vec::from_iter(sim.plan().await.errors.into_iter().map(|error| error.address));
    assert_eq!(failed, ["hardened_kms_grant.n0"]);
}

#[tokio::test(start_paused = true)]
async fn reads_are_still_shared_in_a_plan_with_a_destroy() {
    let mut sim = with_forty("grant");
    sim.set(SECRET, json!({"name": "db"})).apply().await.expect_success();
    sim.remove(SECRET).aws.latency(LATENCY);
    sim.aws.take_calls();
    sim.plan().await.assert_changes(&[(SECRET, Action::Delete)]);
    assert_eq!(sim.aws.count("ListGrants"), 1);
}
