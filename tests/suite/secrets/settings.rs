//! Members that a plan shows, and that keep their JSON types.

use super::*;
use crate::rig::{Action, Cli, Workspace, unknown};

fn with_fields(arguments: Json) -> Sim {
    let mut sim = existing(Some(r#"{"password":"theirs"}"#));
    set_for_secret(&mut sim, FIELDS, arguments);
    sim
}

#[tokio::test(start_paused = true)]
async fn settings_are_written_with_their_types_and_removed_again() {
    let mut settings =
        json!({"host": "a", "port": 5432, "tls": true, "load": 0.25, "pool": {"zones": ["a", 1, null]}});
    let mut sim = with_fields(json!({"settings": settings}));
    converge(&mut sim).await;
    settings["password"] = "theirs".into();
    assert_eq!(members(&sim.aws), settings);
    sim.patch(FIELDS, json!({"settings": {"port": unknown("5432"), "tls": null}}))
        .apply()
        .await
        .expect_success();
    assert_eq!(members(&sim.aws), json!({"password": "theirs", "port": "5432"}));
    sim.destroy().await.expect_success();
    assert_eq!(members(&sim.aws), json!({"password": "theirs"}));
}

#[tokio::test(start_paused = true)]
async fn another_value_or_type_is_drift_and_a_rotation_is_not() {
    let mut sim = applied(with_fields(json!({"settings": {"port": 5432, "pool": {"a": 1, "b": 2}}}))).await;
    let written = sim.state(FIELDS)["written_version_id"].take();
    sim.aws.rotate_secret("db", r#"{"password":"rotated","pool":{ "b":2, "a":1 },"port":5432}"#);
    sim.apply().await.assert_empty();
    assert_eq!(sim.state(FIELDS)["written_version_id"], written);
    for port in [r#""5432""#, r#""marker""#] {
        sim.aws.rotate_secret(
            "db",
            &format!(r#"{{"password":"rotated","pool":{{"a":1,"b":2}},"port":{port}}}"#),
        );
        sim.refresh().await.expect_success();
        assert!(!sim.state(FIELDS).to_string().contains("marker"));
        sim.apply().await.assert_changes(&[(FIELDS, Action::Update)]);
        assert_eq!(live_value(&sim.aws), r#"{"password":"rotated","pool":{"a":1,"b":2},"port":5432}"#);
    }
    assert_ne!(sim.state(FIELDS)["written_version_id"], written);
}

#[tokio::test(start_paused = true)]
async fn a_changed_setting_leaves_a_write_only_member_to_its_rotation() {
    let mut sim =
        applied(with_fields(json!({"settings": {"port": 1}, "fields_wo": {"token": "first"}}))).await;
    sim.aws.rotate_secret("db", r#"{"port":1,"token":"rotated"}"#);
    sim.patch(FIELDS, json!({"settings": {"port": 2}})).apply().await.expect_success().assert_no_warnings();
    assert_eq!(live_value(&sim.aws), r#"{"port":2,"token":"rotated"}"#);
}

#[tokio::test(start_paused = true)]
async fn write_only_members_that_ignore_changes_hides_are_kept() {
    let mut sim =
        applied(with_fields(json!({"settings": {"port": 1}, "fields_wo": {"token": "first"}}))).await;
    converge(sim.patch(FIELDS, json!({"settings": {"port": 2}, "fields_wo": null}))).await;
    assert_eq!(members(&sim.aws), json!({"password": "theirs", "port": 2, "token": "first"}));
    converge(sim.patch(FIELDS, json!({"fields_wo": {}}))).await;
    assert_eq!(members(&sim.aws), json!({"password": "theirs", "port": 2}));
}

#[tokio::test(start_paused = true)]
async fn a_member_moves_between_fields_and_settings() {
    let mut sim = applied(with_fields(json!({"fields": {"port": "1", "user": "app"}}))).await;
    for (arguments, port) in [
        (json!({"fields": {"user": "app"}, "settings": {"port": 1}}), json!(1)),
        (json!({"fields": null, "fields_wo": {"user": "app"}}), json!(1)),
        (json!({"fields_wo": {"user": "app", "port": "2"}, "settings": null}), json!("2")),
    ] {
        converge(sim.patch(FIELDS, arguments)).await;
        assert_eq!(members(&sim.aws), json!({"password": "theirs", "port": port, "user": "app"}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_becomes_write_only_leaves_no_copy() {
    let mut sim = applied(with_fields(json!({"settings": {"port": 1, "token": "marker-1"}}))).await;
    converge(sim.patch(FIELDS, json!({"settings": {"port": 1, "token": "marker-2"}}))).await;
    converge(sim.patch(FIELDS, json!({"settings": {"port": 1}, "fields_wo": {"token": "marker-2"}}))).await;
    assert_eq!(members(&sim.aws)["token"], "marker-2");
    assert!(!sim.state_text().contains("marker"));
}

#[tokio::test(start_paused = true)]
async fn invalid_settings_are_refused_at_plan() {
    for (arguments, advice) in [
        (json!({"settings": r#"{"port":1}"#}), "jsondecode"),
        (json!({"settings": [1]}), "Give an object"),
        (json!({"settings": {"a": [0.333_333_333_333_333_3]}}), "too many digits"),
        (json!({"settings": {"a": 1}, "fields": {"a": "1"}}), "Keep it in one"),
        (json!({"settings": {"a": 1}, "fields_wo": {"a": unknown("1")}}), "Keep it in one"),
        (json!({"settings": {"a": "x".repeat(40_000)}, "fields": {"b": "x".repeat(40_000)}}), "65536"),
    ] {
        with_fields(arguments).plan().await.assert_error_at("settings", advice);
    }
}

both_clis! {
    fn a_plan_shows_a_changed_setting_and_no_field(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.aws.secrets("CreateSecret", json!({"Name": "db"})).unwrap();
        ws.config(r#"
            resource "terraform_data" "host" { input = "old.example" }
            resource "hardened_secretsmanager_secret_fields" "db" {
              secret_id = "db"
              fields    = { token = "marker" }
              settings  = {
                host = terraform_data.host.output, port = 5432, load = 0.1, off = null
                zones = toset(["b", "a"]), pool = tomap({ size = 2 }), mixed = [true, null], none = []
              }
            }
        "#);
        ws.apply().expect_success();
        ws.plan().assert_empty();
        let written = json!({"token": "marker", "host": "old.example", "port": 5432, "load": 0.1, "zones": ["a", "b"],
                             "pool": {"size": 2}, "mixed": [true, null], "none": []});
        assert_eq!(members(&ws.aws), written);
        ws.edit("main.tf", "5432", "6432");
        ws.apply().expect_success().assert_says("5432 -> 6432").assert_never_says("marker");
        assert_eq!(members(&ws.aws)["port"], 6432);
    }
}
