//! What someone on call reads: the object, its region, and commands that work as they are.

use aws_standin::{Fault, REGION, When};
use serde_json::json;

use super::estate::{KEY, REPLICA, SECRET, THINGS, estate, with};
use super::shell::paste;
use super::{OTHER, describe_key, details, text};
use crate::rig::Sim;

fn undo(sim: &Sim, said: &str, is_secret: bool) {
    if is_secret {
        paste(&sim.aws, said, "secretsmanager restore-secret");
    } else {
        paste(&sim.aws, said, "kms cancel-key-deletion");
        paste(&sim.aws, said, "kms enable-key");
    }
}

#[tokio::test(start_paused = true)]
async fn a_destroy_says_until_when_and_how_to_get_it_back() {
    for thing in THINGS {
        let before = with(thing).await;
        let (mut sim, arn) = (before.clone(), thing.arn(&before));
        let report = sim.destroy().await;
        let id = if thing.is_secret() {
            arn
        } else {
            format!("{}@{}", thing.name(&before), thing.region(&before))
        };
        report.expect_success().assert_warning("for good at 20").assert_warning(&format!("id = {id:?}"));
        undo(&sim, &details(&report), thing.is_secret());
        sim.import(thing.address, &id).await.expect_success();
        sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_without_a_window_is_not_said_to_be_recoverable() {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": "app/db", "recovery_window_in_days": 0})).apply().await.expect_success();
    sim.plan_destroy().await.assert_warning("beyond recovery");
    sim.destroy().await.expect_success().assert_never_says("restore-secret");
}

#[tokio::test(start_paused = true)]
async fn a_scheduled_deletion_is_told_with_whole_commands_at_plan_and_at_apply() {
    for thing in THINGS {
        for at_apply in [false, true] {
            let mut sim = with(thing).await;
            thing.schedule_deletion(&sim);
            let report = sim.apply().await;
            let message = if at_apply { &report.errors[0] } else { &report.warnings[0] };
            assert!(message.says(&format!("{:?} in {}", thing.name(&sim), thing.region(&sim))), "{report}");
            undo(&sim, &message.detail, thing.is_secret());
            sim.plan().await.assert_empty().assert_no_warnings();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_warning_of_a_scheduled_key_has_its_date() {
    let sim = estate().await;
    let id = sim.text(&format!("{KEY}.id"));
    for region in [REGION, OTHER] {
        sim.aws
            .in_region(region)
            .kms("ScheduleKeyDeletion", json!({"KeyId": id, "PendingWindowInDays": 7}))
            .unwrap();
    }
    let date = describe_key(&sim.aws.in_region(OTHER), &id)["DeletionDate"].as_f64().unwrap();
    let date = jiff::Timestamp::from_second(date as i64).unwrap();
    sim.plan()
        .await
        .assert_warning(&format!("for good at {date}"))
        .assert_warning("once its replicas are gone");
}

#[tokio::test(start_paused = true)]
async fn a_region_that_is_down_is_named_with_the_way_to_go_on_and_that_way_works() {
    for fault in [Fault::Refused, Fault::Hang, Fault::ServerError] {
        let mut sim = estate().await;
        sim.aws.inject(When::always("*").in_region(OTHER), fault);
        let report = sim.plan().await;
        let id = sim.text(&format!("{REPLICA}.id"));
        report.assert_error(&format!("Cannot read KMS replica key {id:?} in {OTHER}"));
        report.assert_error("If the whole region is down").assert_error("`-refresh=false`");

        let plan = sim.patch(KEY, json!({"description": "changed"})).plan_without_refresh().await;
        sim.apply_plan(&plan).await.expect_success();
        assert_eq!(text(&sim.aws.keys()[0]["Description"]), "changed");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_to_another_region_than_the_resources_names_that_one() {
    let mut sim = estate().await;
    sim.set(
        "hardened_kms_replica_key.third",
        json!({"primary_key_arn": format!("${{{KEY}.arn}}"), "region": "us-west-2"}),
    );
    let plan = sim.plan().await;
    sim.aws.region_down(REGION);
    sim.apply_plan(&plan).await.assert_error("kms:ReplicateKey failed in us-east-1");
}

#[tokio::test(start_paused = true)]
async fn a_lookup_names_the_region_that_it_could_not_reach() {
    let sim = estate().await;
    sim.aws.region_down(OTHER);
    let arn = sim.text(&format!("{REPLICA}.arn"));
    for config in [json!({"key_id": arn}), json!({"key_id": "alias/app", "region": OTHER})] {
        let report = sim.read("hardened_kms_key", config).await;
        assert!(report.errors[0].summary.ends_with("\" in eu-west-1"), "{report}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_does_not_name_its_object_is_given_the_name() {
    let mut sim = with(THINGS[0]).await;
    sim.aws.deny("kms:GetKeyPolicy");
    let title = format!("This concerns KMS key {:?} in us-east-1.", THINGS[0].name(&sim));
    sim.apply().await.assert_warning("Not allowed to call").assert_warning(&title);
}

#[tokio::test(start_paused = true)]
async fn a_name_that_a_deleted_secret_blocks_comes_with_the_command_that_frees_it() {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": "-app/db=1"})).apply().await.expect_success();
    sim.destroy().await.expect_success();
    let refusal = details(&sim.apply().await);
    paste(&sim.aws, &refusal, "secretsmanager delete-secret");
    sim.apply().await.expect_success();
}
