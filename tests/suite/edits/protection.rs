//! Protection counts as soon as either the state or the configuration has it.

use super::subjects::{is_alive, wholes};
use super::*;

const PROTECTED: &str = "deletion_protection";

#[tokio::test(start_paused = true)]
async fn an_imported_rsa_key_is_not_replaced_by_the_default_spec() {
    let mut sim = Sim::new();
    let arn = create_key(&sim.aws, json!({"KeySpec": "RSA_2048", "KeyUsage": "ENCRYPT_DECRYPT"}));
    sim.set(KEY, json!({PROTECTED: true})).import_block(KEY, &arn);
    sim.plan().await.assert_error("customer_master_key_spec");
    sim.import(KEY, &arn).await.expect_success();
    sim.plan().await.assert_error("customer_master_key_spec");
    assert_no_writes(&sim.aws, KEY);
}

#[tokio::test(start_paused = true)]
async fn on_either_side_it_refuses_a_replacing_change_at_plan() {
    for in_state in [false, true] {
        for mut whole in wholes() {
            whole.apply_with(json!({PROTECTED: in_state})).await;
            let (name, _, other) = whole.fixed;
            whole.sim.patch(whole.address, json!({PROTECTED: !in_state, name: other}));
            whole.sim.plan().await.assert_error(PROTECTED).assert_error(name);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn on_either_side_it_refuses_replace_at_plan() {
    for in_state in [false, true] {
        for mut whole in wholes() {
            whole.apply_with(json!({PROTECTED: in_state})).await;
            whole.sim.patch(whole.address, json!({PROTECTED: !in_state}));
            whole.sim.plan_replace(whole.address).await.assert_error(PROTECTED);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn on_either_side_it_keeps_a_tainted_one() {
    for in_state in [false, true] {
        for mut whole in wholes() {
            let arn = whole.apply_with(json!({PROTECTED: in_state})).await;
            whole.sim.taint(whole.address);
            let report = whole.sim.patch(whole.address, json!({PROTECTED: !in_state})).apply().await;
            assert!(is_alive(&whole.sim.aws, &arn), "{}, in the state: {in_state}\n{report}", whole.case());
            report.assert_error(PROTECTED);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_tainted_protected_secret_keeps_its_rotated_member() {
    for form in both_forms(json!({"host": "db", "password": "first"})) {
        let mut sim = Sim::new();
        sim.set(SECRET, json!({"name": DB, PROTECTED: true}));
        sim.set(FIELDS, form).patch(FIELDS, json!({"secret_id": format!("${{{SECRET}.arn}}")}));
        settle(&mut sim).await;
        rotate_member(&sim.aws, "password", "rotated");
        sim.taint(SECRET);
        sim.apply().await.assert_error(PROTECTED);
        assert_eq!(members(&sim.aws)["password"], "rotated");
    }
}

#[tokio::test(start_paused = true)]
async fn while_it_is_unknown_it_refuses_a_replacement() {
    for mut whole in wholes() {
        whole.apply_with(json!({"force_destroy": true})).await;
        let (name, _, other) = whole.fixed;
        whole.sim.patch(whole.address, json!({PROTECTED: crate::rig::unknown(false), name: other}));
        whole.sim.plan().await.assert_error(PROTECTED);
    }
}
