//! The plan of a destroy reports when the object was last used, and `protect_if_used_within_days` refuses it
//! after recent use.

use std::time::Duration;

use aws_standin::{Fault, When};
use serde_json::json;
use terraform_provider_hardened::tfplugin::now;
use tokio::time::{Instant, advance};

use super::OTHER_REGION;
use super::resources::{KEY, RESOURCES, SECRET, with_all_resources, with_only};
use crate::rig::Sim;

const DAY: Duration = Duration::from_hours(24);
const REFUSAL: &str = "`protect_if_used_within_days`";

fn protect(sim: &mut Sim) -> &mut Sim {
    sim.provider(json!({"safeguards": {"protect_if_used_within_days": 30, "force_destroy": true}}))
}

fn force_destroy(sim: &mut Sim) -> &mut Sim {
    sim.provider(json!({"safeguards": {"force_destroy": true}}))
}

/// Advances to the next day's noon and returns that date. The stand-in's clock differs slightly from ours, so
/// near midnight the dates could disagree.
async fn at_noon() -> String {
    let seconds = (36 * 3600 - now().as_second() % 86_400).unsigned_abs();
    advance(Duration::from_secs(seconds)).await;
    now().to_string()[..10].to_owned()
}

#[tokio::test(start_paused = true)]
async fn every_plan_that_destroys_an_object_reports_its_last_use() {
    for resource in RESOURCES {
        let mut sim = with_only(resource).await;
        let day = at_noon().await;
        resource.record_use(&sim);
        advance(DAY * 3).await;
        let expected = if resource.is_secret() {
            format!("last read on {day}")
        } else {
            format!("last used for Decrypt at {day}T")
        };
        let title = format!("{:?} in {}", resource.name(&sim), resource.region(&sim));
        let destroyed = force_destroy(&mut sim).plan_destroy().await;
        for plan in [
            destroyed,
            sim.fork().remove(resource.address).plan().await,
            sim.patch(resource.address, json!({"region": "us-west-2"})).plan().await,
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
async fn an_object_without_recorded_use_is_never_called_unused() {
    for resource in RESOURCES {
        let mut sim = with_only(resource).await;
        sim.plan_destroy()
            .await
            .expect_success()
            .assert_warning("That does not show that nothing needs it")
            .assert_never_says("unused");
        protect(&mut sim).destroy().await.expect_success();
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_destroys_nothing_does_not_read_the_last_use() {
    let mut sim = with_all_resources().await;
    protect(&mut sim).patch(KEY, json!({"description": "new"})).apply().await.expect_success();
    sim.plan().await.assert_empty();
    assert_eq!(sim.aws.count("GetKeyLastUsage"), 0);
}

#[tokio::test(start_paused = true)]
async fn recent_use_refuses_until_the_days_have_passed() {
    for resource in RESOURCES {
        let mut sim = with_only(resource).await;
        resource.record_use(&sim);
        advance(DAY * 30 - Duration::from_mins(1)).await;
        protect(&mut sim).plan_destroy().await.assert_error(REFUSAL).assert_error("allow_destroy");
        sim.plan_replace(resource.address).await.assert_error(REFUSAL);
        sim.fork().patch(resource.address, json!({"region": "us-west-2"})).plan().await.assert_error(REFUSAL);
        advance(DAY + Duration::from_mins(2)).await;
        sim.destroy().await.expect_success();
    }
}

#[tokio::test(start_paused = true)]
async fn recent_use_refuses_a_saved_plan_and_a_tainted_replacement_at_apply() {
    for resource in RESOURCES {
        let mut sim = with_only(resource).await;
        let plan = protect(&mut sim).plan_destroy().await;
        plan.expect_success();
        resource.record_use(&sim);
        sim.aws.take_calls();
        sim.apply_plan(&plan).await.assert_error(REFUSAL);
        sim.taint(resource.address);
        sim.apply().await.assert_error(REFUSAL);
        assert_eq!(sim.aws.writes(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_of_a_replica_counts_for_the_secret_and_for_that_replica_alone() {
    let mut sim = Sim::new();
    sim.set(
        SECRET,
        json!({"name": "app/db", "replica": [{"region": OTHER_REGION}, {"region": "us-west-2"}]}),
    );
    sim.apply().await.expect_success();
    sim.aws.rotate_secret("app/db", "live");
    let day = at_noon().await;
    sim.aws.in_region(OTHER_REGION).secrets("GetSecretValue", json!({"SecretId": "app/db"})).unwrap();
    let read = format!("last read on {day}, in {OTHER_REGION}");
    sim.plan_destroy().await.expect_success().assert_warning(&read);
    protect(&mut sim).plan_destroy().await.assert_error(&read);
    sim.patch(SECRET, json!({"replica": {"region": OTHER_REGION}})).apply().await.expect_success();
    sim.patch(SECRET, json!({"replica": null})).plan().await.assert_error(REFUSAL).assert_error(&read);
}

fn faults() -> [Fault; 6] {
    [Fault::Denied, Fault::Throttled, Fault::ServerError, Fault::Refused, Fault::Garbage, Fault::Hang]
}

#[tokio::test(start_paused = true)]
async fn without_the_safeguard_a_failed_read_of_the_last_use_is_not_retried_and_blocks_nothing() {
    for resource in RESOURCES {
        let start = with_only(resource).await;
        for fault in faults() {
            let mut sim = start.fork();
            // A secret's refresh makes the same call.
            let refreshes = usize::from(resource.is_secret());
            sim.aws.inject(When::always(resource.last_use_action()).skipping(refreshes), fault.clone());
            let started = Instant::now();
            let plan = force_destroy(&mut sim).remove(resource.address).plan().await;
            plan.expect_success().assert_warning("When it was last used is unknown");
            assert_eq!(sim.aws.count(resource.last_use_action()), refreshes + 1, "{fault:?}");
            assert!(started.elapsed() <= Duration::from_secs(6));
            if resource.is_secret() {
                sim.aws.clear_faults();
            }
            sim.apply_plan(&plan).await.expect_success();
            assert!(resource.is_secret() || sim.aws.count(resource.last_use_action()) == 1);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn with_the_safeguard_a_failed_read_of_the_last_use_is_retried_and_then_refuses() {
    let mut start = with_only(RESOURCES[0]).await;
    protect(&mut start);
    for fault in faults().into_iter().chain([Fault::error("NotFoundException", "Key does not exist")]) {
        let sim = start.fork();
        RESOURCES[0].record_use(&sim);
        sim.aws.inject(When::next("GetKeyLastUsage"), fault.clone());
        sim.plan_destroy().await.assert_error(REFUSAL);
    }
    for fault in faults() {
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
