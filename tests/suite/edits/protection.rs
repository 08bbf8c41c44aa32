//! `deletion_protection` takes effect as soon as either the state or the configuration sets it.

use super::resources::{data_holders, is_active};
use super::*;

const PROTECTION: &str = "deletion_protection";

#[tokio::test(start_paused = true)]
async fn an_imported_rsa_key_is_not_replaced_by_the_default_spec() {
    let mut sim = Sim::new();
    let arn = create_key(&sim.aws, json!({"KeySpec": "RSA_2048", "KeyUsage": "ENCRYPT_DECRYPT"}));
    sim.set(KEY, json!({PROTECTION: true})).import_block(KEY, &arn);
    sim.plan().await.assert_error("customer_master_key_spec");
    sim.import(KEY, &arn).await.expect_success();
    sim.plan().await.assert_error("customer_master_key_spec");
    assert_no_writes(&sim.aws, KEY);
}

#[tokio::test(start_paused = true)]
async fn protection_in_state_or_configuration_refuses_a_change_that_forces_replacement() {
    for in_state in [false, true] {
        for mut holder in data_holders() {
            holder.apply_with(json!({PROTECTION: in_state})).await;
            let (name, _, other) = holder.force_new;
            holder.sim.patch(holder.address, json!({PROTECTION: !in_state, name: other}));
            holder.sim.plan().await.assert_error(PROTECTION).assert_error(name);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn protection_in_state_or_configuration_refuses_the_replace_flag() {
    for in_state in [false, true] {
        for mut holder in data_holders() {
            holder.apply_with(json!({PROTECTION: in_state})).await;
            holder.sim.patch(holder.address, json!({PROTECTION: !in_state}));
            holder.sim.plan_replace(holder.address).await.assert_error(PROTECTION);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn protection_in_state_or_configuration_keeps_a_tainted_resource() {
    for in_state in [false, true] {
        for mut holder in data_holders() {
            let arn = holder.apply_with(json!({PROTECTION: in_state})).await;
            holder.sim.taint(holder.address);
            let report = holder.sim.patch(holder.address, json!({PROTECTION: !in_state})).apply().await;
            assert!(
                is_active(&holder.sim.aws, &arn),
                "{}, in the state: {in_state}\n{report}",
                holder.case()
            );
            report.assert_error(PROTECTION);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_tainted_protected_secret_keeps_its_rotated_member() {
    for form in plain_and_write_only(json!({"host": "db", "password": "first"})) {
        let mut sim = Sim::new();
        sim.set(SECRET, json!({"name": DB, PROTECTION: true}));
        sim.set(FIELDS, form).patch(FIELDS, json!({"secret_id": format!("${{{SECRET}.arn}}")}));
        converge(&mut sim).await;
        rotate_member(&sim.aws, "password", "rotated");
        sim.taint(SECRET);
        sim.apply().await.assert_error(PROTECTION);
        assert_eq!(live_members(&sim.aws)["password"], "rotated");
    }
}

#[tokio::test(start_paused = true)]
async fn unknown_protection_refuses_a_replacement() {
    for mut holder in data_holders() {
        holder.apply_with(json!({"force_destroy": true})).await;
        let (name, _, other) = holder.force_new;
        holder.sim.patch(holder.address, json!({PROTECTION: crate::rig::unknown(false), name: other}));
        holder.sim.plan().await.assert_error(PROTECTION);
    }
}
