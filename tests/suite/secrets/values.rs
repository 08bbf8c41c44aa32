//! When a version writes its value, and when it does not.

use aws_standin::{Fault, When};

use super::*;
use crate::rig::{Action, unknown};

fn plain() -> Json {
    json!({"secret_string": "first"})
}

fn write_only() -> Json {
    json!({"secret_string_wo": "first", "secret_string_wo_version": 1})
}

#[tokio::test(start_paused = true)]
async fn rotation_and_eviction_leave_the_plan_empty() {
    let labelled = json!({"secret_string": "first", "version_stages": ["AWSCURRENT"]});
    for arguments in [plain(), labelled, write_only(), json!({"secret_binary": "AAEC"})] {
        let mut sim = applied(with_version(arguments)).await;
        let before = sim.state(VERSION);
        assert_eq!(before["is_current"], true);
        for value in ["rotated-1", "rotated-2", "rotated-3"] {
            sim.aws.evict_versions("db");
            sim.aws.rotate_secret("db", value);
            sim.apply().await.assert_empty().assert_no_warnings();
            let after = sim.state(VERSION);
            assert_eq!((&after["version_id"], &after["arn"]), (&before["version_id"], &before["arn"]));
            assert_eq!((&after["is_current"], live_value(&sim.aws)), (&json!(false), value.to_owned()));
        }
        assert_no_writes(&sim.aws);
        assert_eq!(sim.aws.count("GetSecretValue"), 0);
        assert!(!sim.state_text().contains("rotated"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_value_is_an_update_in_place() {
    let mut sim = applied(with_version(plain())).await;
    sim.patch(VERSION, json!({"secret_string": "second"}));
    sim.apply().await.assert_changes(&[(VERSION, Action::Update)]).assert_no_warnings();
    let version = call_outside(&sim.aws, "GetSecretValue", json!({}));
    assert_eq!(version["SecretString"], "second");
    assert_eq!(sim.state(VERSION)["version_id"], version["VersionId"]);
    let id = format!("{}|{}", version["ARN"].as_str().unwrap(), version["VersionId"].as_str().unwrap());
    assert_eq!(sim.state(VERSION)["id"], id);
}

#[tokio::test(start_paused = true)]
async fn without_a_swap_the_error_names_a_version_written_just_before_ours() {
    let mut sim = with_version(plain());
    sim.aws.deny("secretsmanager:UpdateSecretVersionStage");
    converge(&mut sim).await;
    sim.aws.before(When::next("PutSecretValue"), |aws| _ = aws.rotate_secret("db", "rotated"));
    let report = sim.patch(VERSION, json!({"secret_string": "second"})).apply().await;
    let rotated = call_outside(&sim.aws, "GetSecretValue", json!({"VersionStage": "AWSPREVIOUS"}));
    report.assert_error(&format!("--move-to-version-id {}", rotated["VersionId"].as_str().unwrap()));
    assert_eq!(
        (live_value(&sim.aws), value_with_label(&sim.aws, "AWSPREVIOUS")),
        ("second".into(), Some("rotated".into()))
    );
}

#[tokio::test(start_paused = true)]
async fn going_back_to_an_earlier_value_writes_it_however_reads_lag() {
    for (slow_reads, lag) in [(Aws::lag as fn(&Aws, Duration), 0), (Aws::lag, 25), (Aws::flicker, 25)] {
        let mut sim = with_version(plain());
        slow_reads(&sim.aws, seconds(lag));
        for value in ["a", "b", "a", "b", "c", "a"] {
            sim.patch(VERSION, json!({"secret_string": value}));
            converge(&mut sim).await;
            assert_eq!(live_value(&sim.aws), value);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_refresh_does_not_pass_the_old_version_off_as_live() {
    let mut sim = applied(with_version(plain())).await;
    sim.patch(VERSION, json!({"secret_string": "second"})).apply().await.expect_success();
    sim.aws.inject(When::always("DescribeSecret"), Fault::StaleRead);
    let plan = sim.patch(VERSION, plain()).plan().await;
    sim.aws.clear_faults();
    sim.apply_plan(&plan).await.expect_success();
    assert_eq!(live_value(&sim.aws), "first");
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_reply_never_came_is_not_made_again() {
    let mut sim = applied(with_version(plain())).await;
    sim.aws.inject(When::always("PutSecretValue"), Fault::ReplyLost);
    sim.patch(VERSION, json!({"secret_string": "second"})).apply().await.assert_error("PutSecretValue");
    sim.aws.clear_faults();
    converge(&mut sim).await;
    assert_eq!(
        (live_value(&sim.aws), value_with_label(&sim.aws, "AWSPREVIOUS")),
        ("second".into(), Some("first".into()))
    );
}

#[tokio::test(start_paused = true)]
async fn an_unknown_value_is_compared_at_apply() {
    for stages in [json!(null), json!(["AWSCURRENT"]), json!(["AWSCURRENT", "blue"])] {
        let mut sim =
            applied(with_version(json!({"secret_string": "first", "version_stages": stages}))).await;
        sim.aws.rotate_secret("db", "rotated");
        sim.patch(VERSION, json!({"secret_string": unknown("first")}));
        sim.apply().await.assert_action(VERSION, Action::Update).assert_no_warnings();
        assert_no_writes(&sim.aws);
        sim.patch(VERSION, json!({"secret_string": unknown("second"), "version_stages": unknown(stages)}));
        let plan = sim.plan().await;
        sim.apply_plan(plan.expect_success()).await.assert_error("overwrite_existing");
        assert_no_writes(&sim.aws);
        sim.patch(VERSION, json!({"overwrite_existing": true})).apply().await.expect_success();
        assert_eq!(live_value(&sim.aws), "second");
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_write_only_value_is_no_change() {
    for counter in [json!(1), json!(null)] {
        let arguments = json!({"secret_string_wo": "first", "secret_string_wo_version": counter});
        let mut sim = applied(with_version(arguments)).await;
        sim.patch(VERSION, json!({"secret_string_wo": unknown("second")})).plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn restore_undoes_an_outside_write() {
    let labelled = json!({"secret_string": "first", "version_stages": ["AWSCURRENT"]});
    for arguments in [plain(), labelled, write_only()] {
        let mut sim = with_version(arguments);
        sim.patch(VERSION, json!({"on_external_change": "restore"}));
        let mut sim = applied(sim).await;
        rotate_and_evict(&sim.aws);
        sim.plan().await.assert_changes(&[(VERSION, Action::Update)]).assert_no_warnings();
        converge(&mut sim).await;
        assert_eq!((live_value(&sim.aws), &sim.state(VERSION)["is_current"]), ("first".into(), &json!(true)));
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_changed_counter_writes_a_write_only_value_again() {
    for (form, first, second) in [("secret_string_wo", "one", "two"), ("secret_binary_wo", "AAEC", "/v8=")] {
        let counter = &format!("{form}_version");
        let mut sim = applied(with_version(json!({form: first, counter: 1}))).await;
        sim.patch(VERSION, json!({form: second})).apply().await.assert_empty();
        assert_eq!(live_value(&sim.aws), first);
        converge(sim.patch(VERSION, json!({counter: 2}))).await;
        assert_eq!(live_value(&sim.aws), second);
    }
}

#[tokio::test(start_paused = true)]
async fn going_write_only_with_the_same_value_only_clears_the_state() {
    let mut sim = applied(with_version(plain())).await;
    let version_id = sim.state(VERSION)["version_id"].take();
    rotate_and_evict(&sim.aws);
    sim.patch(VERSION, json!({"secret_string": null})).patch(VERSION, write_only());
    assert_eq!(sim.plan().await.planned(VERSION)["version_id"], version_id);
    converge(&mut sim).await;
    assert_no_writes(&sim.aws);
    assert!(!sim.state_text().contains("first"));
}

#[tokio::test(start_paused = true)]
async fn going_plain_compares_with_the_version_and_refuses_if_that_is_evicted() {
    let mut sim = applied(with_version(write_only())).await;
    sim.aws.rotate_secret("db", "rotated");
    sim.patch(VERSION, json!({"secret_string_wo": null, "secret_string_wo_version": null}));
    converge(&mut sim.patch(VERSION, plain()).clone()).await;
    rotate_and_evict(&sim.aws);
    sim.apply().await.assert_error("overwrite_existing");
    assert_no_writes(&sim.aws);
}

#[tokio::test(start_paused = true)]
async fn the_state_does_not_depend_on_a_write_only_value() {
    let mut states = Vec::new();
    for value in ["first", "another value"] {
        let sim = applied(with_version(json!({"secret_string_wo": value}))).await;
        let state = sim.state(VERSION).to_string();
        states.push(state.replace(sim.state(VERSION)["version_id"].as_str().unwrap(), ""));
        assert!(!sim.state_text().contains(value));
    }
    assert_eq!(states[0], states[1]);
}

#[tokio::test(start_paused = true)]
async fn destroy_leaves_the_value_live() {
    let mut sim = applied(with_version(plain())).await;
    sim.remove(VERSION).apply().await.assert_changes(&[(VERSION, Action::Delete)]);
    assert_no_writes(&sim.aws);
    assert_eq!(live_value(&sim.aws), "first");
}

#[tokio::test(start_paused = true)]
async fn a_recreated_secret_gets_its_version_again() {
    let mut sim = existing(None);
    set_for_secret(&mut sim, VERSION, plain());
    let mut sim = applied(sim).await;
    sim.aws.purge_secret("db");
    sim.plan().await.assert_changes(&[(VERSION, Action::Create)]);
    sim.aws.secrets("CreateSecret", json!({"Name": "db"})).unwrap();
    sim.apply().await.assert_changes(&[(VERSION, Action::Create)]);
    assert_eq!(live_value(&sim.aws), "first");
}

#[tokio::test(start_paused = true)]
async fn reads_that_find_nothing_after_a_create_drop_nothing() {
    for slow_reads in [Aws::lag, Aws::flicker] {
        let sim = with_version(plain());
        slow_reads(&sim.aws, seconds(20));
        let sim = applied(sim).await;
        sim.aws.inject(When::next_n("DescribeSecret", 4), Fault::error("ResourceNotFoundException", ""));
        sim.plan().await.assert_empty();
        assert_eq!(live_value(&sim.aws), "first");
    }
}
