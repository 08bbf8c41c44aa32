//! After a secret's replica has been promoted, no plan for the old primary overwrites or deletes it.

use aws_standin::{Aws, Fault, When};
use serde_json::json;

use super::resources::SECRET;
use super::{OTHER_REGION, describe_secret, text};
use crate::rig::Sim;

const VALUE_AFTER_FAILOVER: &str = "written after the failover";

async fn replicated() -> Sim {
    let mut sim = Sim::new();
    sim.set(
        SECRET,
        json!({"name": "app/db", "force_overwrite_replica_secret": true, "replica": {"region": OTHER_REGION}}),
    );
    sim.apply().await.expect_success();
    sim.aws.rotate_secret("app/db", "before");
    sim
}

fn promote(aws: &Aws) {
    let there = aws.in_region(OTHER_REGION);
    there.secrets("StopReplicationToReplica", json!({"SecretId": "app/db"})).unwrap();
    there.rotate_secret("app/db", VALUE_AFTER_FAILOVER);
}

#[track_caller]
fn assert_untouched(sim: &Sim) {
    assert_eq!(sim.aws.in_region(OTHER_REGION).live_value("app/db").as_deref(), Some(VALUE_AFTER_FAILOVER));
}

/// A promoted replica in both ways that AWS might report it: the primary either drops it or still lists it.
async fn promoted() -> [Sim; 2] {
    let (dropped, still_listed) = (replicated().await, replicated().await);
    still_listed.aws.primaries_miss_promotions();
    [dropped, still_listed].map(|sim| {
        promote(&sim.aws);
        sim
    })
}

#[tokio::test(start_paused = true)]
async fn the_plan_says_what_happened_and_the_import_that_it_gives_works() {
    let [mut sim, _] = promoted().await;
    let arn = text(&describe_secret(&sim.aws.in_region(OTHER_REGION), "app/db")["ARN"]);
    for _ in 0..2 {
        sim.apply()
            .await
            .assert_empty()
            .assert_warning("in eu-west-1 has been promoted")
            .assert_warning(&format!("id = {arn:?}"));
        assert_untouched(&sim);
    }
    assert_eq!(sim.state(&format!("{SECRET}.replica[0].status")), "Promoted");

    let promoted = "hardened_secretsmanager_secret.promoted";
    sim.patch(SECRET, json!({"replica": null, "deletion_protection": true}));
    sim.set(promoted, json!({"name": "app/db", "region": OTHER_REGION}))
        .import(promoted, &arn)
        .await
        .expect_success();
    sim.apply().await.expect_success();
    sim.plan().await.assert_empty().assert_no_warnings();
    assert_untouched(&sim);
}

#[tokio::test(start_paused = true)]
async fn no_edit_overwrites_or_deletes_a_promoted_replica() {
    let edits = [
        json!({"replica": null}),
        json!({"replica": {"region": OTHER_REGION, "kms_key_id": "alias/other"}}),
        json!({"replica": [{"region": OTHER_REGION}, {"region": "us-west-2"}]}),
        json!({"name": "app/renamed", "force_destroy": true}),
    ];
    for edit in edits {
        for refresh in [true, false] {
            for mut sim in promoted().await {
                sim.patch(SECRET, edit.clone());
                let plan = if refresh { sim.plan().await } else { sim.plan_without_refresh().await };
                _ = sim.apply_plan(&plan).await;
                assert_untouched(&sim);
                let destroy = sim.destroy().await;
                assert!(destroy.errors.iter().all(|it| it.says("AWS still lists it")), "{destroy}");
                assert_untouched(&sim);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_block_that_is_removed_and_added_again_does_not_overwrite_the_promoted_secret() {
    let [mut sim, _] = promoted().await;
    sim.patch(SECRET, json!({"replica": null})).apply().await.expect_success();
    let plan = sim.patch(SECRET, json!({"replica": {"region": OTHER_REGION}})).plan().await;
    plan.expect_success().assert_warning("has been promoted");
    let stale = Fault::error("ResourceNotFoundException", "stale");
    for (times, fault) in [(3, stale), (usize::MAX, Fault::Denied), (usize::MAX, Fault::Refused)] {
        let mut sim = sim.fork();
        sim.aws.inject(When::next_n("DescribeSecret", times).in_region(OTHER_REGION), fault);
        _ = sim.apply_plan(&plan).await;
        assert_untouched(&sim);
    }
    sim.apply_plan(&plan).await.expect_success();
    sim.plan().await.assert_empty();
    assert_untouched(&sim);
}

#[tokio::test(start_paused = true)]
async fn the_replica_is_created_again_once_the_promoted_secret_is_gone() {
    let [mut sim, _] = promoted().await;
    sim.apply().await.expect_success();
    sim.aws.in_region(OTHER_REGION).purge_secret("app/db");
    sim.apply().await.expect_success();
    assert_eq!(sim.aws.in_region(OTHER_REGION).live_value("app/db").unwrap(), "before");
}

#[tokio::test(start_paused = true)]
async fn an_unrelated_secret_of_the_same_name_is_still_overwritten_on_request() {
    let mut sim = Sim::new();
    let there = sim.aws.in_region(OTHER_REGION);
    there.secrets("CreateSecret", json!({"Name": "app/db", "SecretString": "unrelated"})).unwrap();
    sim.set(
        SECRET,
        json!({"name": "app/db", "force_overwrite_replica_secret": true, "replica": {"region": OTHER_REGION}}),
    );
    sim.apply().await.expect_success();
    assert_eq!(describe_secret(&there, "app/db")["PrimaryRegion"], "us-east-1");
}
