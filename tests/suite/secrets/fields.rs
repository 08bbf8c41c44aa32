//! `hardened_secretsmanager_secret_fields`.

use aws_standin::{Fault, When};

use super::*;
use crate::rig::{Action, unknown};

const LIVE: &str = r#"{"host":"a","password":"rotated","port":5432}"#;

fn with_fields(fields: Json) -> Sim {
    let mut sim = existing(Some(LIVE));
    set_for_secret(&mut sim, FIELDS, json!({"fields": fields}));
    sim
}

/// The live value with one member changed, as a rotation job would write it.
fn with_member(aws: &Aws, name: &str, value: &str) -> String {
    let mut members = members(aws);
    members[name] = json!(value);
    members.to_string()
}

fn rotate_member(aws: &Aws, name: &str, value: &str) {
    aws.rotate_secret("db", &with_member(aws, name, value));
}

#[tokio::test(start_paused = true)]
async fn other_members_keep_their_text_and_stay_out_of_the_state() {
    let value =
        r#"{"z":1.10,"host":"a","big":123456789012345678901234567890,"o":{"password":["rotated",null]}}"#;
    let mut sim = existing(Some(value));
    set_for_secret(&mut sim, FIELDS, json!({"fields": {"host": "b"}}));
    let sim = applied(sim).await;
    assert_eq!(live_value(&sim.aws), value.replace(r#""a""#, r#""b""#));
    assert_eq!(value_with_label(&sim.aws, "HARDENED_STAGING"), None);
    assert!(!sim.state_text().contains("rotated"));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_written_if_nothing_differs() {
    let mut sim = with_fields(json!({"host": "a", "port": "5432"}));
    converge(&mut sim).await;
    rotate_member(&sim.aws, "password", "next");
    sim.apply().await.assert_empty();
    sim.patch(FIELDS, json!({"fields": unknown(json!({"host": "a", "port": "5432"}))}))
        .apply()
        .await
        .expect_success();
    sim.destroy().await.expect_success();
    assert_no_writes(&sim.aws);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_reads_the_value_only_after_another_write() {
    let sim = applied(with_fields(json!({"host": "b"}))).await;
    sim.plan().await.assert_empty();
    assert_eq!(sim.aws.count("GetSecretValue"), 0);
}

#[tokio::test(start_paused = true)]
async fn drift_is_undone_without_entering_the_state() {
    let mut sim = applied(with_fields(json!({"host": "b"}))).await;
    rotate_member(&sim.aws, "host", "elsewhere");
    sim.refresh().await.expect_success();
    assert!(!sim.state_text().contains("elsewhere"));
    sim.apply().await.assert_changes(&[(FIELDS, Action::Update)]);
    assert_eq!(members(&sim.aws)["host"], "b");
}

#[tokio::test(start_paused = true)]
async fn only_added_members_are_ever_removed() {
    let mut sim = applied(with_fields(json!({"host": "b", "port": "1", "user": "app", "zone": "z"}))).await;
    converge(sim.patch(FIELDS, json!({"fields": {"host": "b", "user": "app"}}))).await;
    assert_eq!(members(&sim.aws), json!({"host": "b", "password": "rotated", "port": "1", "user": "app"}));
    sim.destroy().await.expect_success();
    assert_eq!(members(&sim.aws), json!({"host": "b", "password": "rotated", "port": "1"}));
}

#[tokio::test(start_paused = true)]
async fn three_resources_share_a_new_secret_however_reads_lag() {
    for (slow_reads, lag) in [(Aws::lag as fn(&Aws, Duration), 0), (Aws::lag, 20), (Aws::flicker, 20)] {
        let mut sim = configured(json!({}));
        slow_reads(&sim.aws, seconds(lag));
        for value in ["a", "b", "a"] {
            for name in ["x", "y", "z"] {
                let arguments = json!({"secret_id": reference(SECRET, "id"), "fields": {name: value}});
                sim.set(&format!("{FIELDS}_{name}"), arguments);
            }
            sim.apply().await.expect_success();
            assert_eq!(members(&sim.aws), json!({"x": value, "y": value, "z": value}));
            tokio::time::sleep(seconds(lag)).await;
            sim.plan().await.assert_empty();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotation_between_any_two_calls_loses_no_update() {
    let at_once: fn(&Aws) = |aws| rotate_member(aws, "password", "next");
    let in_steps: fn(&Aws) = |aws| {
        aws.start_rotation("db", &with_member(aws, "password", "next"));
        aws.after(seconds(20), |aws| aws.finish_rotation("db"));
    };
    let mut undisturbed = with_fields(json!({"host": "b"}));
    undisturbed.apply().await.expect_success();
    for call in 1..=undisturbed.aws.calls().len() {
        for rotate in [at_once, in_steps] {
            let mut sim = with_fields(json!({"host": "b"}));
            sim.aws.before(When::nth_call(call), rotate);
            sim.apply().await.expect_success().assert_no_warnings();
            tokio::time::sleep(seconds(60)).await;
            assert_eq!(
                members(&sim.aws),
                json!({"host": "b", "password": "next", "port": 5432}),
                "call {call}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_finished_rotation_is_not_left_looking_unfinished() {
    let mut sim = with_fields(json!({"host": "b"}));
    let rotate = |aws: &Aws| call_outside(aws, "RotateSecret", json!({"RotationLambdaARN": FUNCTION}));
    rotate(&sim.aws);
    sim.apply().await.expect_success().assert_no_warnings();
    assert_eq!(value_with_label(&sim.aws, "AWSPENDING"), None);
    rotate(&sim.aws);
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn a_rotation_that_never_finishes_is_reported() {
    let mut sim = with_fields(json!({"host": "b"}));
    sim.aws.start_rotation("db", LIVE);
    sim.apply().await.assert_error("a rotation is in progress").assert_error("AWSPENDING");
    assert_no_writes(&sim.aws);
}

#[tokio::test(start_paused = true)]
async fn a_writer_that_always_wins_does_not_use_up_the_versions() {
    let mut sim = with_fields(json!({"host": "b"}));
    sim.aws.before(When::always("PutSecretValue"), |aws| rotate_member(aws, "password", "next"));
    sim.apply().await.assert_error("Something else keeps writing");
    assert!(sim.aws.count("PutSecretValue") < 12);
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_does_not_make_a_write_look_needless() {
    let mut sim = applied(with_fields(json!({"user": "app"}))).await;
    let plan = sim.plan_destroy().await;
    rotate_member(&sim.aws, "password", "rotated");
    sim.aws.rotate_secret("db", LIVE);
    rotate_member(&sim.aws, "user", "app");
    sim.aws.inject(When::next_n("*", 4), Fault::StaleRead);
    sim.apply_plan(&plan).await.expect_success();
    assert_eq!(members(&sim.aws).get("user"), None);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_could_not_be_checked_is_noticed_by_the_next_plan() {
    let mut sim = applied(with_fields(json!({"host": "b"}))).await;
    sim.aws.before(When::next("PutSecretValue"), |aws| aws.deny("secretsmanager:GetSecretValue"));
    sim.patch(FIELDS, json!({"fields": {"host": "c"}})).apply().await.assert_error("GetSecretValue");
    sim.aws.allow_all();
    converge(sim.patch(FIELDS, json!({"fields": {"host": "b"}}))).await;
    assert_eq!(members(&sim.aws)["host"], "b");
}

#[tokio::test(start_paused = true)]
async fn a_value_that_is_no_json_object_is_left_untouched() {
    for value in ["hunter2", r#"["hunter2"]"#, r#"{"a":"hunter2","a":2}"#, r#"{"a":"hunter2""#] {
        let mut sim = existing(Some(value));
        set_for_secret(&mut sim, FIELDS, json!({"fields": {"host": "b"}}));
        sim.apply().await.assert_error("not a JSON object").assert_never_says("hunter2");
        assert_no_writes(&sim.aws);
    }
}

#[tokio::test(start_paused = true)]
async fn a_merge_that_would_be_too_large_is_refused() {
    let mut sim = with_fields(json!({"host": "b".repeat(65_520)}));
    sim.apply().await.assert_error("would exceed 65536 bytes");
    assert_no_writes(&sim.aws);
}

#[tokio::test(start_paused = true)]
async fn write_only_members_are_written_when_missing_or_when_the_counter_changes() {
    let mut sim = existing(Some("{}"));
    set_for_secret(&mut sim, FIELDS, json!({"fields_wo": {"token": "marker-1"}, "fields_wo_version": 1}));
    let mut sim = applied(sim).await;
    converge(sim.patch(FIELDS, json!({"fields_wo": {"token": "marker-2", "key": "marker-3"}}))).await;
    assert_eq!(members(&sim.aws), json!({"token": "marker-1", "key": "marker-3"}));
    converge(sim.patch(FIELDS, json!({"fields_wo_version": 2}))).await;
    assert_eq!(members(&sim.aws)["token"], "marker-2");
    sim.aws.rotate_secret("db", r#"{"token":"theirs"}"#);
    converge(&mut sim).await;
    assert_eq!(members(&sim.aws), json!({"token": "theirs", "key": "marker-3"}));
    assert!(!sim.state_text().contains("marker"));
}

#[tokio::test(start_paused = true)]
async fn an_import_owns_nothing_that_was_there() {
    let mut sim = with_fields(json!({"host": "a"}));
    sim.import(FIELDS, "db").await.expect_success();
    converge(&mut sim).await;
    sim.destroy().await.expect_success();
    assert_no_writes(&sim.aws);
}

#[tokio::test(start_paused = true)]
async fn thousands_of_members_take_one_write_and_too_many_none() {
    let many = |count: usize| Json::from_iter((0..count).map(|n| (format!("m{n}"), "v")));
    with_fields(many(20_000)).plan().await.assert_error_at("fields", "65536");
    let mut sim = applied(with_fields(many(4000))).await;
    rotate_member(&sim.aws, "m7", "drifted");
    converge(&mut sim).await;
    sim.destroy().await.expect_success();
    assert_eq!((live_value(&sim.aws).as_str(), sim.aws.count("PutSecretValue")), (LIVE, 2));
}

#[tokio::test(start_paused = true)]
async fn a_create_that_fails_after_its_write_never_takes_its_members_out_again() {
    let mut sim = with_fields(json!({"user": "app"}));
    sim.aws.before(When::next("PutSecretValue"), |aws| _ = aws.start_rotation("db", LIVE));
    sim.apply().await.assert_error("a rotation is in progress");
    sim.aws.take_calls();
    let versions = describe(&sim.aws)["VersionIdsToStages"].take();
    let (pending, _) = versions.as_object().unwrap().iter().find(|it| it.1[0] == "AWSPENDING").unwrap();
    let abandon = json!({"VersionStage": "AWSPENDING", "RemoveFromVersionId": pending});
    call_outside(&sim.aws, "UpdateSecretVersionStage", abandon);
    converge(&mut sim).await;
    assert_no_writes(&sim.aws);
    assert_eq!(members(&sim.aws)["user"], "app");
}
