//! Checks moving the primary of a multi-region key, by `primary_region` or outside Terraform.

use std::time::Duration;

use aws_standin::{Fault, REGION, When};
use serde_json::{Value as Json, json};

use super::resources::{KEY, REPLICA, with_all_resources};
use super::{OTHER_REGION, describe_key};
use crate::rig::{Action, Sim};

fn id(sim: &Sim) -> String {
    sim.aws.keys()[0]["KeyId"].as_str().unwrap().to_owned()
}

fn primary_region(sim: &Sim) -> Json {
    describe_key(&sim.aws, &id(sim))["MultiRegionConfiguration"]["PrimaryKey"]["Region"].take()
}

async fn promoted_outside() -> Sim {
    let sim = with_all_resources().await;
    sim.aws.kms("UpdatePrimaryRegion", json!({"KeyId": id(&sim), "PrimaryRegion": OTHER_REGION})).unwrap();
    sim
}

#[tokio::test(start_paused = true)]
async fn the_primary_moves_there_and_back_and_the_apply_waits_for_it() {
    let mut sim = with_all_resources().await;
    sim.aws.primary_moves_in(Duration::from_secs(10));
    assert_eq!(sim.state(&format!("{KEY}.primary_region")), REGION);
    for (region, enabled) in [(OTHER_REGION, true), (REGION, false)] {
        sim.patch(KEY, json!({"primary_region": region, "enable_key_rotation": enabled}));
        sim.apply()
            .await
            .assert_changes(&[(KEY, Action::Update)])
            .assert_warning("This plan moves the primary");
        assert_eq!(primary_region(&sim), region);
        for region in [REGION, OTHER_REGION] {
            assert_eq!(describe_key(&sim.aws.in_region(region), &id(&sim))["KeyState"], "Enabled");
        }
        sim.apply().await.assert_empty().assert_no_warnings();
        assert_eq!(sim.state(&format!("{REPLICA}.key_rotation_enabled")), enabled);
    }
    sim.destroy().await.expect_success();
}

#[tokio::test(start_paused = true)]
async fn the_move_completes_after_any_fault_at_any_call() {
    let mut start = with_all_resources().await;
    start.patch(KEY, json!({"primary_region": OTHER_REGION}));
    let plan = start.plan().await;
    let slow = || {
        let sim = start.fork();
        sim.aws.primary_moves_in(Duration::from_secs(3));
        sim
    };
    let mut clean = slow();
    clean.apply_plan(&plan).await.expect_success();
    for n in 1..=clean.aws.calls().len() {
        for fault in
            [Fault::ReplyLost, Fault::AppliedThenServerError, Fault::Refused, Fault::StaleRead, Fault::Denied]
        {
            let mut sim = slow();
            sim.aws.inject(When::nth_call(n), fault.clone());
            let report = sim.apply_plan(&plan).await;
            assert!(report.errors.is_empty() || fault == Fault::Denied, "{fault:?} at call {n}: {report}");
            sim.aws.clear_faults();
            sim.apply().await.expect_success();
            assert_eq!(primary_region(&sim), OTHER_REGION);
            sim.plan().await.assert_empty();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_whose_move_someone_has_made_meanwhile_applies() {
    let mut sim = with_all_resources().await;
    let plan = sim.patch(KEY, json!({"primary_region": OTHER_REGION})).plan().await;
    sim.aws.kms("UpdatePrimaryRegion", json!({"KeyId": id(&sim), "PrimaryRegion": OTHER_REGION})).unwrap();
    sim.apply_plan(&plan).await.expect_success();
    assert_eq!(sim.aws.count("UpdatePrimaryRegion"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_promotion_made_outside_is_recorded_and_both_resources_keep_working() {
    let mut sim = promoted_outside().await;
    let plan = sim.plan().await;
    assert_eq!(plan.assert_empty().planned(&format!("{KEY}.primary_region")), OTHER_REGION);

    sim.patch(
        KEY,
        json!({"enable_key_rotation": true, "rotation_period_in_days": 100, "description": "old"}),
    );
    sim.patch(REPLICA, json!({"description": "new"}));
    sim.set(
        "hardened_kms_replica_key.third",
        json!({"primary_key_arn": format!("${{{KEY}.arn}}"), "region": "us-west-2"}),
    );
    let unrefreshed = sim.plan_without_refresh().await;
    sim.fork().apply_plan(&unrefreshed).await.expect_success();
    sim.apply().await.expect_success();
    let there = sim.aws.in_region(OTHER_REGION);
    assert_eq!(
        there.kms("GetKeyRotationStatus", json!({"KeyId": id(&sim)})).unwrap()["RotationPeriodInDays"],
        100
    );
    assert_eq!([&sim.aws, &there].map(|aws| aws.keys()[0]["Description"].clone()), ["old", "new"]);
    assert_eq!(primary_region(&sim), OTHER_REGION);

    sim.patch(KEY, json!({"primary_region": OTHER_REGION})).plan().await.assert_empty().assert_no_warnings();
    sim.destroy().await.expect_success();
}

#[tokio::test(start_paused = true)]
async fn a_configured_primary_is_moved_back_and_the_plan_says_so() {
    let mut sim = promoted_outside().await;
    sim.patch(KEY, json!({"primary_region": REGION}))
        .apply()
        .await
        .expect_success()
        .assert_warning("from eu-west-1 to us-east-1");
    assert_eq!(primary_region(&sim), REGION);
}

#[tokio::test(start_paused = true)]
async fn a_new_key_whose_primary_is_to_be_elsewhere_is_not_created() {
    for address in [KEY, "hardened_kms_external_key.k"] {
        let mut sim = Sim::new();
        sim.set(address, json!({"multi_region": true, "primary_region": OTHER_REGION}));
        sim.plan().await.expect_success().assert_warning("Applying this plan fails");
        sim.apply().await.assert_error_at("primary_region", "the replica's block");
        assert_eq!(sim.aws.writes(), []);
    }
}

/// Each provider block runs in its own process, which two separate configurations model here.
#[tokio::test(start_paused = true)]
async fn no_plan_warns_of_a_move_that_a_resource_under_another_provider_block_asks_for() {
    for asking in [0, 1] {
        let mut key = Sim::new();
        key.set(KEY, json!({"multi_region": true})).apply().await.expect_success();
        let mut replica = Sim::on(&key.aws);
        replica
            .provider(json!({"region": OTHER_REGION}))
            .set(REPLICA, json!({"primary_key_arn": key.state(KEY)["arn"]}));
        replica.apply().await.expect_success();
        let mut both = [key, replica];
        both[asking]
            .patch([KEY, REPLICA][asking], json!({"primary_region": OTHER_REGION}))
            .apply()
            .await
            .expect_success();
        for sim in both {
            sim.plan().await.assert_empty().assert_no_warnings();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_can_make_itself_the_primary_as_it_is_created() {
    let mut sim = Sim::new();
    sim.aws.replica_key_takes(Duration::from_secs(5));
    sim.set(KEY, json!({"multi_region": true}));
    sim.set(
        REPLICA,
        json!({"primary_key_arn": format!("${{{KEY}.arn}}"), "region": OTHER_REGION, "primary_region": OTHER_REGION}),
    );
    sim.apply().await.expect_success().assert_no_warnings();
    assert_eq!(primary_region(&sim), OTHER_REGION);
    sim.plan().await.assert_empty().assert_no_warnings();
}

#[tokio::test(start_paused = true)]
async fn an_impossible_move_is_refused_with_advice() {
    let mut sim = with_all_resources().await;
    sim.patch(KEY, json!({"primary_region": "us-west-2"}))
        .apply()
        .await
        .assert_error("no replica in us-west-2");
    sim.aws.in_region(OTHER_REGION).kms("DisableKey", json!({"KeyId": id(&sim)})).unwrap();
    sim.patch(KEY, json!({"primary_region": OTHER_REGION}))
        .apply()
        .await
        .assert_error("Both keys must be enabled");
    assert_eq!(primary_region(&sim), REGION);

    let mut single = Sim::new();
    single
        .set(KEY, json!({"primary_region": OTHER_REGION}))
        .plan()
        .await
        .assert_error_at("primary_region", "multi_region");
    single.set(KEY, json!({})).apply().await.expect_success();
    single
        .patch(KEY, json!({"primary_region": OTHER_REGION}))
        .plan()
        .await
        .assert_error_at("primary_region", "multi_region");
}

#[tokio::test(start_paused = true)]
async fn the_two_resources_swap_types_without_a_write() {
    let (new_key, new_replica) = ("aws_kms_key.there", "hardened_kms_replica_key.here");
    let mut sim = promoted_outside().await;
    let own = json!({"deletion_protection": true, "deletion_window_in_days": 9, "tags": {"a": "b"}, "description": "d"});
    sim.patch(KEY, own.clone()).patch(KEY, json!({"enable_key_rotation": true})).patch(REPLICA, own.clone());
    sim.apply().await.expect_success();
    sim.refresh().await.expect_success();

    sim.set(new_key, own.clone()).set(new_replica, own);
    sim.patch(new_key, json!({"multi_region": true, "region": OTHER_REGION, "enable_key_rotation": true}));
    sim.patch(new_replica, json!({"primary_key_arn": format!("${{{new_key}.arn}}")}));
    sim.moved(REPLICA, new_key).await.expect_success();
    sim.moved(KEY, new_replica).await.expect_success();
    sim.plan_without_refresh().await.assert_empty();
    sim.plan().await.assert_empty().assert_no_warnings();
    sim.plan_destroy().await.assert_error("deletion_protection");
}

#[tokio::test(start_paused = true)]
async fn a_key_with_one_region_cannot_be_moved_to_a_replica() {
    let mut sim = Sim::new();
    sim.set(KEY, json!({})).apply().await.expect_success();
    sim.moved(KEY, REPLICA).await.assert_error("not a multi-region key");
}
