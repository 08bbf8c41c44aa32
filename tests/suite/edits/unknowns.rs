//! Unknown is not changed.

use super::subjects::{is_alive, parts, wholes};
use super::*;
use crate::rig::{Action, unknown};

#[tokio::test(start_paused = true)]
async fn a_target_that_turns_out_the_same_writes_nothing() {
    for part in parts() {
        let (mut sim, arn) = part.applied().await;
        if !part.is_of_a_key() {
            sim.aws.rotate_secret(DB, r#"{"host":"db","password":"rotated"}"#);
        }
        sim.patch(&part.address(), json!({part.target: unknown(arn.as_str())})).apply().await.ok();
        assert_no_writes(&sim.aws, part.ty);
        sim.patch(&part.address(), json!({part.target: arn})).plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_region_that_turns_out_the_same_writes_nothing() {
    for part in parts() {
        let (mut sim, _) = part.applied().await;
        sim.patch(&part.address(), json!({"region": unknown("us-east-1")})).apply().await.ok();
        assert_no_writes(&sim.aws, part.ty);
    }
}

#[tokio::test(start_paused = true)]
async fn a_target_that_turns_out_different_is_followed_in_the_same_apply() {
    for part in parts() {
        let (mut sim, old) = part.applied().await;
        let new = part.create_target(&sim.aws, "app/other");
        sim.patch(&part.address(), json!({part.target: unknown(new.as_str())})).apply().await.ok();
        assert_eq!([&old, &new].map(|arn| (part.is_on)(&sim.aws, arn)), [false, true], "{}", part.ty);
        sim.patch(&part.address(), json!({part.target: new})).plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_id_that_is_read_at_apply_leaves_the_rotated_value() {
    const LOOKUP: &str = "data.hardened_secretsmanager_secret.it";
    let uses = [
        (VERSION, json!({"secret_string": r#"{"password":"first"}"#})),
        (VERSION, json!({"secret_string": r#"{"password":"first"}"#, "overwrite_existing": true})),
        (FIELDS, json!({"fields_wo": {"password": "first"}, "fields_wo_version": 1})),
    ];
    for (address, arguments) in uses {
        let mut sim = Sim::new();
        sim.set(SECRET, json!({"name": DB})).set(LOOKUP, json!({"name": DB, "depends_on": [SECRET]}));
        sim.set(address, arguments).patch(address, json!({"secret_id": format!("${{{LOOKUP}.arn}}")}));
        settle(&mut sim).await;
        rotate_member(&sim.aws, "password", "rotated");
        sim.patch(SECRET, json!({"description": "defers the lookup"})).apply().await.ok();
        assert_eq!(members(&sim.aws)["password"], "rotated", "{address}");
        assert_eq!(sim.aws.count("PutSecretValue"), 0, "{address}");
        sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn fields_that_follow_say_what_they_leave_and_spare_what_they_find() {
    let mut sim = Sim::new();
    create_secret(&sim.aws, "app/old", Some("{}"));
    create_secret(&sim.aws, DB, Some(r#"{"password":"rotated"}"#));
    let arguments =
        json!({"fields_wo": {"password": "seed"}, "fields_wo_version": 1, "settings": {"port": 1}});
    sim.set(FIELDS, arguments).patch(FIELDS, json!({"secret_id": "app/old"}));
    settle(&mut sim).await;

    let plan = sim.patch(FIELDS, json!({"secret_id": unknown(DB)})).plan().await;
    plan.assert_warning("This plan may move").assert_warning(r#"It removes ["password", "port"]"#);
    sim.apply_plan(plan.ok()).await.ok().assert_warning("stay as they are");
    assert_eq!(members(&sim.aws), json!({"password": "rotated", "port": 1}));
}

#[tokio::test(start_paused = true)]
async fn a_failure_to_follow_names_both_places() {
    let mut sim = with_secret(Some("{}"));
    add(&mut sim, FIELDS, json!({"fields": {"host": "db"}}));
    settle(&mut sim).await;
    let report = sim.patch(FIELDS, json!({"secret_id": unknown("app/typo")})).apply().await;
    report.assert_error(r#"Cannot create fields of secret "app/typo""#);
    report.assert_error(r#""app/db" in us-east-1, which is destroyed already"#);
    sim.patch(FIELDS, json!({"secret_id": DB})).apply().await.ok();
    assert_eq!(members(&sim.aws), json!({"host": "db"}));
}

#[tokio::test(start_paused = true)]
async fn a_protected_one_is_updated_and_nothing_changes() {
    for mut whole in wholes() {
        let arn = whole.apply_with(json!({"deletion_protection": true})).await;
        let (case, (name, same, _)) = (whole.case(), whole.fixed);
        whole.sim.patch(whole.address, json!({name: unknown(same)}));
        whole.sim.apply().await.assert_action(whole.address, Action::Update);
        assert_no_writes(&whole.sim.aws, &case);
        assert_eq!(whole.sim.state(whole.address)["arn"], arn, "{case}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_protected_one_is_refused_once_the_value_does_differ() {
    for mut whole in wholes() {
        let arn = whole.apply_with(json!({"deletion_protection": true})).await;
        let (case, (name, same, other)) = (whole.case(), whole.fixed);
        let plan = whole.sim.patch(whole.address, json!({name: unknown(other)})).plan().await;
        whole.sim.apply_plan(plan.ok()).await.assert_error("deletion_protection");
        assert_no_writes(&whole.sim.aws, &case);
        assert!(is_alive(&whole.sim.aws, &arn), "{case}");
        whole.sim.patch(whole.address, json!({name: same})).plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn an_unprotected_one_is_warned_that_the_value_is_merely_unknown() {
    for mut whole in wholes() {
        whole.apply_with(json!({})).await;
        let (name, same, _) = whole.fixed;
        let plan = whole.sim.patch(whole.address, json!({name: unknown(same)})).plan().await;
        plan.assert_action(whole.address, Action::Replace);
        plan.assert_warning(name).assert_warning("known").assert_warning("deletion_protection");
    }
}
