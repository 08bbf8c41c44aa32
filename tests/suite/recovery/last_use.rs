//! What the plan of a destroy says of the last use, and `protect_if_used_within_days`.

use std::time::Duration;

use aws_standin::{Fault, When};
use serde_json::json;
use terraform_provider_hardened::tfplugin::now;
use tokio::time::{Instant, advance};

use super::OTHER;
use super::estate::{KEY, SECRET, THINGS, estate, with};
use crate::rig::Sim;

const DAY: Duration = Duration::from_hours(24);
const REFUSAL: &str = "`protect_if_used_within_days`";

fn protect(sim: &mut Sim) -> &mut Sim {
    sim.provider(json!({"safeguards": {"protect_if_used_within_days": 30, "force_destroy": true}}))
}

fn consent(sim: &mut Sim) -> &mut Sim {
    sim.provider(json!({"safeguards": {"force_destroy": true}}))
}

/// The clock of the stand-in is within a moment of ours, so this stays clear of midnight.
async fn at_noon() -> String {
    let seconds = (36 * 3600 - now().as_second() % 86_400).unsigned_abs();
    advance(Duration::from_secs(seconds)).await;
    now().to_string()[..10].to_owned()
}

#[tokio::test(start_paused = true)]
async fn every_plan_that_destroys_it_says_when_it_was_last_used_and_for_what() {
    for thing in THINGS {
        let mut sim = with(thing).await;
        let day = at_noon().await;
        thing.use_it(&sim);
        advance(DAY * 3).await;
        let expected = if thing.is_secret() {
            format!("last read on {day}")
        } else {
            format!("last used for Decrypt at {day}T")
        };
        let title = format!("{:?} in {}", thing.name(&sim), thing.region(&sim));
        let destroyed = consent(&mut sim).plan_destroy().await;
        for plan in [
            destroyed,
            sim.fork().remove(thing.address).plan().await,
            sim.patch(thing.address, json!({"region": "us-west-2"})).plan().await,
        ] {
            let saying = plan
                .expect_success()
                .warnings
                .iter()
                .filter(|it| it.says(&expected) && it.summary.ends_with(&title));
            assert_eq!(saying.count(), 1, "{plan}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn silence_is_never_called_disuse() {
    for thing in THINGS {
        let mut sim = with(thing).await;
        sim.plan_destroy()
            .await
            .expect_success()
            .assert_warning("That does not show that nothing needs it")
            .assert_never_says("unused");
        protect(&mut sim).destroy().await.expect_success();
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_destroys_nothing_does_not_look() {
    let mut sim = estate().await;
    protect(&mut sim).patch(KEY, json!({"description": "new"})).apply().await.expect_success();
    sim.plan().await.assert_empty();
    assert_eq!(sim.aws.count("GetKeyLastUsage"), 0);
}

#[tokio::test(start_paused = true)]
async fn recent_use_refuses_until_the_days_have_passed() {
    for thing in THINGS {
        let mut sim = with(thing).await;
        thing.use_it(&sim);
        advance(DAY * 30 - Duration::from_mins(1)).await;
        protect(&mut sim).plan_destroy().await.assert_error(REFUSAL).assert_error("allow_destroy");
        sim.plan_replace(thing.address).await.assert_error(REFUSAL);
        sim.fork().patch(thing.address, json!({"region": "us-west-2"})).plan().await.assert_error(REFUSAL);
        advance(DAY + Duration::from_mins(2)).await;
        sim.destroy().await.expect_success();
    }
}

#[tokio::test(start_paused = true)]
async fn a_use_after_the_plan_refuses_at_apply_and_so_does_one_of_something_tainted() {
    for thing in THINGS {
        let mut sim = with(thing).await;
        let plan = protect(&mut sim).plan_destroy().await;
        plan.expect_success();
        thing.use_it(&sim);
        sim.aws.take_calls();
        sim.apply_plan(&plan).await.assert_error(REFUSAL);
        sim.taint(thing.address);
        sim.apply().await.assert_error(REFUSAL);
        assert_eq!(sim.aws.writes(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_of_a_replica_counts_for_the_secret_and_for_that_replica_alone() {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": "app/db", "replica": [{"region": OTHER}, {"region": "us-west-2"}]}));
    sim.apply().await.expect_success();
    sim.aws.rotate_secret("app/db", "live");
    let day = at_noon().await;
    sim.aws.in_region(OTHER).secrets("GetSecretValue", json!({"SecretId": "app/db"})).unwrap();
    let read = format!("last read on {day}, in {OTHER}");
    sim.plan_destroy().await.expect_success().assert_warning(&read);
    protect(&mut sim).plan_destroy().await.assert_error(&read);
    sim.patch(SECRET, json!({"replica": {"region": OTHER}})).apply().await.expect_success();
    sim.patch(SECRET, json!({"replica": null})).plan().await.assert_error(REFUSAL).assert_error(&read);
}

fn troubles() -> [Fault; 6] {
    [Fault::Denied, Fault::Throttled, Fault::ServerError, Fault::Refused, Fault::Garbage, Fault::Hang]
}

#[tokio::test(start_paused = true)]
async fn unasked_a_look_that_fails_is_not_repeated_and_the_destroy_goes_on() {
    for thing in THINGS {
        let start = with(thing).await;
        for fault in troubles() {
            let mut sim = start.fork();
            // A secret's refresh makes the same call.
            let refreshes = usize::from(thing.is_secret());
            sim.aws.inject(When::always(thing.look()).skipping(refreshes), fault.clone());
            let started = Instant::now();
            let plan = consent(&mut sim).remove(thing.address).plan().await;
            plan.expect_success().assert_warning("When it was last used is unknown");
            assert_eq!(sim.aws.count(thing.look()), refreshes + 1, "{fault:?}");
            assert!(started.elapsed() <= Duration::from_secs(6));
            if thing.is_secret() {
                sim.aws.clear_faults();
            }
            sim.apply_plan(&plan).await.expect_success();
            assert!(thing.is_secret() || sim.aws.count(thing.look()) == 1);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn when_asked_for_a_look_is_repeated_and_one_that_keeps_failing_refuses() {
    let mut start = with(THINGS[0]).await;
    protect(&mut start);
    for fault in troubles().into_iter().chain([Fault::error("NotFoundException", "Key does not exist")]) {
        let sim = start.fork();
        THINGS[0].use_it(&sim);
        sim.aws.inject(When::next("GetKeyLastUsage"), fault.clone());
        sim.plan_destroy().await.assert_error(REFUSAL);
    }
    for fault in troubles() {
        let mut sim = start.fork();
        let plan = sim.plan_destroy().await;
        sim.aws.inject(When::always("GetKeyLastUsage"), fault);
        sim.plan_destroy().await.assert_error("kms:GetKeyLastUsage").assert_error(REFUSAL);
        sim.apply_plan(plan.expect_success()).await.assert_error(REFUSAL);
        assert_eq!(sim.aws.writes(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_older_than_the_records_is_not_taken_for_idle() {
    let mut sim = Sim::new();
    sim.set(KEY, json!({})).apply().await.expect_success();
    advance(DAY * 100).await;
    sim.aws.start_tracking_key_use();
    advance(DAY * 20).await;
    protect(&mut sim).plan_destroy().await.assert_error(REFUSAL).assert_error("when its records began");
    advance(DAY * 11).await;
    sim.destroy().await.expect_success();
}
