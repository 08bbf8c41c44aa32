//! Checks that messages give someone on call what they need: the object, its region, and commands that work as printed.

use aws_standin::{Fault, REGION, When};
use serde_json::json;

use super::resources::{KEY, REPLICA, RESOURCES, SECRET, with_all_resources, with_only};
use super::shell::run_printed_command;
use super::{OTHER_REGION, describe_key, details, text};
use crate::rig::Sim;

fn undo(sim: &Sim, said: &str, is_secret: bool) {
    if is_secret {
        run_printed_command(&sim.aws, said, "secretsmanager restore-secret");
    } else {
        run_printed_command(&sim.aws, said, "kms cancel-key-deletion");
        run_printed_command(&sim.aws, said, "kms enable-key");
    }
}

#[tokio::test(start_paused = true)]
async fn a_destroy_says_until_when_and_how_to_get_it_back() {
    for resource in RESOURCES {
        let before = with_only(resource).await;
        let (mut sim, arn) = (before.clone(), resource.arn(&before));
        let report = sim.destroy().await;
        let id = if resource.is_secret() {
            arn
        } else {
            format!("{}@{}", resource.name(&before), resource.region(&before))
        };
        report.expect_success().assert_warning("for good at 20").assert_warning(&format!("id = {id:?}"));
        undo(&sim, &details(&report), resource.is_secret());
        sim.import(resource.address, &id).await.expect_success();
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
async fn a_scheduled_deletion_is_reported_with_working_commands_at_plan_and_at_apply() {
    for resource in RESOURCES {
        for at_apply in [false, true] {
            let mut sim = with_only(resource).await;
            resource.schedule_deletion(&sim);
            let report = sim.apply().await;
            let message = if at_apply { &report.errors[0] } else { &report.warnings[0] };
            assert!(
                message.says(&format!("{:?} in {}", resource.name(&sim), resource.region(&sim))),
                "{report}"
            );
            undo(&sim, &message.detail, resource.is_secret());
            sim.plan().await.assert_empty().assert_no_warnings();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_warning_of_a_scheduled_key_has_its_date() {
    let sim = with_all_resources().await;
    let id = sim.text(&format!("{KEY}.id"));
    for region in [REGION, OTHER_REGION] {
        sim.aws
            .in_region(region)
            .kms("ScheduleKeyDeletion", json!({"KeyId": id, "PendingWindowInDays": 7}))
            .unwrap();
    }
    let date = describe_key(&sim.aws.in_region(OTHER_REGION), &id)["DeletionDate"].as_f64().unwrap();
    let date = jiff::Timestamp::from_second(date as i64).unwrap();
    sim.plan()
        .await
        .assert_warning(&format!("for good at {date}"))
        .assert_warning("once its replicas are gone");
}

#[tokio::test(start_paused = true)]
async fn the_error_for_a_region_that_is_down_names_it_and_a_workaround_that_works() {
    for fault in [Fault::Refused, Fault::Hang, Fault::ServerError] {
        let mut sim = with_all_resources().await;
        sim.aws.inject(When::always("*").in_region(OTHER_REGION), fault);
        let report = sim.plan().await;
        let id = sim.text(&format!("{REPLICA}.id"));
        report.assert_error(&format!("Cannot read KMS replica key {id:?} in {OTHER_REGION}"));
        report.assert_error("If the whole region is down").assert_error("`-refresh=false`");

        let plan = sim.patch(KEY, json!({"description": "changed"})).plan_without_refresh().await;
        sim.apply_plan(&plan).await.expect_success();
        assert_eq!(text(&sim.aws.keys()[0]["Description"]), "changed");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_call_to_another_region_names_that_region() {
    let mut sim = with_all_resources().await;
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
    let sim = with_all_resources().await;
    sim.aws.region_down(OTHER_REGION);
    let arn = sim.text(&format!("{REPLICA}.arn"));
    for config in [json!({"key_id": arn}), json!({"key_id": "alias/app", "region": OTHER_REGION})] {
        let report = sim.read("hardened_kms_key", config).await;
        assert!(report.errors[0].summary.ends_with("\" in eu-west-1"), "{report}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_does_not_name_its_object_is_given_the_name() {
    let mut sim = with_only(RESOURCES[0]).await;
    sim.aws.deny("kms:GetKeyPolicy");
    let title = format!("This concerns KMS key {:?} in us-east-1.", RESOURCES[0].name(&sim));
    sim.apply().await.assert_warning("Not allowed to call").assert_warning(&title);
}

#[tokio::test(start_paused = true)]
async fn a_name_that_a_deleted_secret_blocks_comes_with_the_command_that_frees_it() {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": "-app/db=1"})).apply().await.expect_success();
    sim.destroy().await.expect_success();
    let refusal = details(&sim.apply().await);
    run_printed_command(&sim.aws, &refusal, "secretsmanager delete-secret");
    sim.apply().await.expect_success();
}
