//! A value that someone else wrote stays live, unless the configuration asks otherwise.

use super::*;
use crate::recovery::details;
use crate::recovery::shell::run_printed_command;
use crate::rig::{Action, Cli, Workspace};

const ROTATED: &str = r#"{"host":"a","password":"rotated"}"#;
const RENAMED: &str = "hardened_secretsmanager_secret_fields.renamed";

fn login(host: &str) -> Json {
    json!({"secret_string": json!({"host": host, "password": "bootstrap"}).to_string()})
}

fn password(value: &str, counter: Option<i64>) -> Json {
    json!({"fields_wo": {"password": value}, "fields_wo_version": counter})
}

/// Applies the resource, and then rotates the secret.
async fn rotated(address: &str, arguments: Json) -> Sim {
    let mut sim = existing(None);
    set_for_secret(&mut sim, address, arguments);
    let sim = applied(sim).await;
    sim.aws.rotate_secret("db", ROTATED);
    sim
}

#[tokio::test(start_paused = true)]
async fn an_edit_after_a_rotation_is_refused_at_plan() {
    let write_only =
        json!({"secret_string": null, "secret_string_wo": "other", "secret_string_wo_version": 1});
    for edit in [login("b"), write_only, json!({"secret_string": null, "secret_binary": "AAEC"})] {
        let mut sim = rotated(VERSION, login("a")).await;
        let plan = sim.patch(VERSION, edit).plan().await;
        plan.assert_error("hardened_secretsmanager_secret_fields").assert_error("destroy -refresh=false");
        plan.assert_error("\n  allow_overwrite = [\"db\"]").assert_never_says("rotated");
        let plan = sim.plan_without_refresh().await;
        sim.apply_plan(plan.expect_success()).await.assert_error("overwrite_existing");
        assert_no_writes(&sim.aws);
    }
}

#[tokio::test(start_paused = true)]
async fn a_live_value_that_equals_the_state_may_be_edited() {
    let mut sim = rotated(VERSION, login("a")).await;
    sim.aws.rotate_secret("db", login("a")["secret_string"].as_str().unwrap());
    converge(sim.patch(VERSION, login("b"))).await;
    assert_eq!(members(&sim.aws)["host"], "b");
}

#[tokio::test(start_paused = true)]
async fn permission_to_overwrite_allows_an_edit_and_causes_no_write_itself() {
    let edit_of_fields = json!({"fields_wo": {"password": "other", "host": "b"}});
    for (address, arguments, edit, password) in [
        (VERSION, login("a"), login("b"), "bootstrap"),
        (FIELDS, password("bootstrap", Some(1)), edit_of_fields, "rotated"),
    ] {
        for way in ["argument", "name", "ARN"] {
            let mut sim = rotated(address, arguments.clone()).await;
            let name = if way == "ARN" { describe(&sim.aws)["ARN"].take() } else { json!("db") };
            match way {
                "argument" => sim.patch(address, json!({"overwrite_existing": true})),
                _ => sim.provider(json!({"safeguards": {"allow_overwrite": [name]}})),
            };
            converge(&mut sim).await;
            assert_no_writes(&sim.aws);
            sim.patch(address, edit.clone()).apply().await.expect_success().assert_no_warnings();
            assert_eq!(members(&sim.aws), json!({"host": "b", "password": password}), "{address}, {way}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn allow_overwrite_allows_a_create_only_in_the_secret_that_it_names() {
    for (address, arguments) in [(VERSION, login("a")), (FIELDS, password("bootstrap", None))] {
        for (name, password) in [("db", "bootstrap"), ("d", "rotated"), ("db2", "rotated")] {
            let mut sim = existing(Some(ROTATED));
            set_for_secret(&mut sim, address, arguments.clone());
            sim.patch(address, json!({"secret_id": describe(&sim.aws.clone())["ARN"]}));
            sim.provider(json!({"safeguards": {"allow_overwrite": [name]}}));
            let report = sim.apply().await;
            assert_eq!(members(&sim.aws)["password"], password, "{address}, {name}: {report}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_counter_that_goes_from_one_number_to_another_is_a_request() {
    let whole = |value: &str, counter| json!({"secret_string_wo": json!({"password": value}).to_string(), "secret_string_wo_version": counter});
    for (address, form) in [(VERSION, whole as fn(&str, Option<i64>) -> Json), (FIELDS, password)] {
        let mut sim = rotated(address, form("bootstrap", None)).await;
        for counter in [Some(1), None, Some(2)] {
            converge(sim.patch(address, form("new", counter))).await;
        }
        assert_no_writes(&sim.aws);
        sim.patch(address, form("new", Some(3))).apply().await.expect_success().assert_no_warnings();
        assert_eq!(members(&sim.aws)["password"], "new");
    }
}

#[tokio::test(start_paused = true)]
async fn new_write_only_fields_leave_a_member_that_is_there() {
    let mut sim = existing(Some(ROTATED));
    set_for_secret(&mut sim, FIELDS, json!({"fields_wo": {"password": "bootstrap", "token": "new"}}));
    converge(&mut sim).await;
    assert_eq!(members(&sim.aws), json!({"host": "a", "password": "rotated", "token": "new"}));
    sim.destroy().await.expect_success();
    assert_eq!(live_value(&sim.aws), ROTATED);
}

#[tokio::test(start_paused = true)]
async fn renamed_write_only_fields_leave_the_live_member_in_any_order() {
    for is_rotated in [true, false] {
        let mut sim = existing(None);
        set_for_secret(&mut sim, FIELDS, password("bootstrap", Some(1)));
        let mut sim = applied(sim).await;
        if is_rotated {
            sim.aws.rotate_secret("db", ROTATED);
        }
        let before = live_value(&sim.aws);
        // An ephemeral password is different in each run.
        let plan = sim.rename(FIELDS, RENAMED).patch(RENAMED, password("another", Some(1))).plan().await;
        for (sim, report) in sim.apply_in_every_order(plan.expect_success()).await {
            report.expect_success();
            assert_eq!(live_value(&sim.aws), before);
            sim.plan().await.assert_empty();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_broken_value_that_is_rolled_back_leaves_an_empty_plan() {
    for mut arguments in [
        json!({"fields_wo": {"password": "bootstrap"}, "settings": {"host": "a"}}),
        json!({"generate": {"name": "password"}, "fields": {"host": "a"}}),
    ] {
        arguments["overwrite_existing"] = true.into();
        let mut sim = rotated(FIELDS, arguments).await;
        sim.aws.rotate_secret("db", r#"{"host":"a","password":"rotated""#);
        sim.apply().await.assert_error("not a JSON object");
        sim.aws.rotate_secret("db", ROTATED);
        sim.apply().await.assert_empty();
        assert_no_writes(&sim.aws);
    }
}

#[tokio::test(start_paused = true)]
async fn a_member_that_comes_back_after_the_plan_stays() {
    let mut sim = rotated(FIELDS, password("bootstrap", Some(1))).await;
    sim.aws.rotate_secret("db", "{}");
    let plan = sim.patch(FIELDS, json!({"overwrite_existing": true})).plan().await;
    sim.aws.rotate_secret("db", ROTATED);
    sim.apply_plan(plan.assert_action(FIELDS, Action::Update)).await.expect_success();
    assert_no_writes(&sim.aws);
}

#[tokio::test(start_paused = true)]
async fn a_rotation_that_outlasts_the_wait_is_an_error_with_the_command_that_abandons_it() {
    let settings = |host| json!({"settings": {"host": host}});
    for (address, before, after) in
        [(VERSION, login("a"), login("b")), (FIELDS, settings("a"), settings("b"))]
    {
        let mut sim = existing(None);
        set_for_secret(&mut sim, address, before);
        let mut sim = applied(sim).await;
        sim.aws.start_rotation("db", ROTATED);
        let report = sim.patch(address, after).apply().await;
        assert_no_writes(&sim.aws);
        let advice = details(report.assert_error("a rotation is in progress"));
        run_printed_command(&sim.aws, &advice, "secretsmanager update-secret-version-stage");
        converge(&mut sim).await;
        assert_eq!(members(&sim.aws)["host"], "b");
    }
}

#[tokio::test(start_paused = true)]
async fn no_plan_is_refused_unless_somebody_has_edited_something() {
    // A destroy has stopped after the version.
    let mut sim = applied(with_version(login("a"))).await;
    sim.aws.rotate_secret("db", ROTATED);
    sim.state_rm(VERSION);
    sim.plan().await.expect_success().assert_warning("has a value already");

    // `ignore_changes` hides the value that is to be restored.
    let hidden = json!({"secret_string_wo": "first", "on_external_change": "restore"});
    let mut sim = rotated(VERSION, hidden).await;
    let plan = sim.patch(VERSION, json!({"secret_string_wo": null})).plan().await;
    sim.apply_plan(plan.expect_success()).await.assert_error("There is no value to write");
    assert_no_writes(&sim.aws);
}

#[tokio::test(start_paused = true)]
async fn only_a_value_that_is_wholly_plain_is_marked_so() {
    let settings = json!({"settings": {"host": "a"}});
    for (value, address, arguments, is_marked) in [
        (None, VERSION, login("a"), true),
        (None, VERSION, json!({"secret_binary": "AAEC", "version_stages": ["blue"]}), true),
        (None, VERSION, json!({"secret_string_wo": "a"}), false),
        (None, VERSION, json!({"generate": {}}), false),
        (None, FIELDS, json!({"fields": {"a": "1"}, "settings": {"b": 1}}), true),
        (None, FIELDS, json!({"fields_wo": {"a": "1"}, "settings": {"b": 1}}), false),
        (None, FIELDS, json!({"generate": {"name": "a"}, "settings": {"b": 1}}), false),
        (Some(r#"{"password":"theirs"}"#), FIELDS, settings, false),
    ] {
        let mut sim = existing(value);
        set_for_secret(&mut sim, address, arguments.clone());
        converge(&mut sim).await;
        assert_eq!(is_marked_plain(&sim.aws), is_marked, "{arguments}");
        sim.destroy().await.expect_success();
        assert_eq!(is_marked_plain(&sim.aws), is_marked, "after the destroy of {arguments}");
    }
}

both_clis! {
    fn an_edited_host_does_not_bring_back_the_bootstrap_password(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.config(r#"
            resource "hardened_secretsmanager_secret" "db" { name = "db" }
            resource "hardened_secretsmanager_secret_version" "db" {
              secret_id     = hardened_secretsmanager_secret.db.id
              secret_string = jsonencode({ host = "a", password = "bootstrap" })
            }
        "#);
        ws.apply().expect_success();
        ws.aws.rotate_secret("db", ROTATED);
        ws.edit("main.tf", r#"host = "a""#, r#"host = "b""#);
        ws.plan().assert_error("hardened_secretsmanager_secret_fields");
        ws.destroy().assert_error("-refresh=false");
        assert_eq!(live_value(&ws.aws), ROTATED);
        ws.run(&["destroy", "-auto-approve", "-refresh=false"]).expect_success();
    }

    fn write_only_fields_leave_a_rotated_password_through_a_rename_and_a_broken_value(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.aws.secrets("CreateSecret", json!({"Name": "db"})).unwrap();
        ws.config(r#"
            resource "hardened_secretsmanager_secret_fields" "old" {
              secret_id         = "db"
              fields_wo         = { password = "bootstrap" }
              fields_wo_version = 1
            }
        "#);
        ws.apply().expect_success();
        ws.aws.rotate_secret("db", ROTATED);
        ws.edit("main.tf", "\"old\"", "\"new\"");
        ws.apply().expect_success();
        assert_eq!(live_value(&ws.aws), ROTATED);
        ws.aws.rotate_secret("db", "{broken");
        ws.apply().assert_error("not a JSON object");
        ws.aws.rotate_secret("db", ROTATED);
        ws.plan().assert_empty();
    }
}
