//! A command fails if it cannot make AWS match the configuration, or cannot confirm that it does.

use aws_standin::{Fault, When};

use super::*;
use crate::edits::resources::parts;
use crate::faults::scenarios::policy;

#[tokio::test(start_paused = true)]
async fn a_replica_that_cannot_be_created_is_an_error_until_the_cause_is_fixed() {
    for exists_already in [false, true] {
        let mut sim = Sim::new();
        let there = sim.aws.in_region(OTHER_REGION);
        let theirs = create_secret(&there, DB, Some("theirs"));
        sim.set(SECRET, json!({"name": DB}));
        if exists_already {
            converge(&mut sim).await;
        }
        sim.patch(SECRET, json!({"replica": {"region": OTHER_REGION}}));
        for _ in 0..3 {
            sim.apply().await.assert_error("has failed");
        }
        assert_eq!(there.live_value(&theirs).unwrap(), "theirs");
        there.purge_secret(DB);
        converge(&mut sim).await;
        assert_eq!(sim.state(SECRET)["replica"][0]["status"], "InSync");
    }
}

#[tokio::test(start_paused = true)]
async fn no_value_is_written_into_a_secret_whose_policy_was_refused() {
    let mut sim = Sim::new();
    sim.aws.deny("secretsmanager:DeleteSecret");
    sim.aws.inject(When::next("PutResourcePolicy"), Fault::error("MalformedPolicyDocumentException", "no"));
    sim.set(SECRET, json!({"name": DB, "policy": policy("Ours", "secretsmanager:*")}));
    sim.set(VERSION, json!({"secret_id": arn_of(SECRET), "secret_string": "ours"}));
    sim.apply().await.assert_error("terraform untaint");
    assert_eq!(sim.aws.live_value(DB), None);
    sim.untaint(SECRET);
    converge(&mut sim).await;
    assert_eq!(sim.aws.live_value(DB).unwrap(), "ours");
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_cannot_be_read_is_an_error_only_if_it_is_configured() {
    let settings = [
        (KEY, "kms:GetKeyPolicy", "policy", policy("Ours", "kms:*")),
        (KEY, "kms:ListResourceTags", "tags", json!({"team": "a"})),
        (KEY, "kms:GetKeyRotationStatus", "enable_key_rotation", json!(true)),
        (SECRET, "secretsmanager:GetResourcePolicy", "policy", policy("Ours", "secretsmanager:*")),
    ];
    for (address, action, name, value) in settings {
        let [mut with, mut without] = [Sim::new(), Sim::new()];
        converge(with.set(address, json!({name: value}))).await;
        converge(without.set(address, json!({}))).await;
        [&with, &without].iter().for_each(|sim| sim.aws.deny(action));
        with.plan().await.assert_error_at(name, action);
        without.plan().await.assert_empty().assert_warning(action);
    }
}

const OTHER_CALLER: &str = "arn:aws:iam::444455556666:user/other";

#[tokio::test(start_paused = true)]
async fn core_stops_a_create_that_was_planned_for_another_account() {
    let mut sim = Sim::new();
    let plan = sim.set(SECRET, json!({"name": DB})).plan().await;
    sim.aws.set_caller(OTHER_CALLER);
    sim.apply_plan(&plan).await.assert_error("account_id");
    assert_eq!(sim.aws.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn an_update_or_a_delete_that_was_planned_for_another_account_writes_nothing() {
    for (holder, _) in applied_data_holders().await {
        let [mut updated, mut destroyed] = [(); 2].map(|()| holder.sim.fork());
        let update = updated.patch(holder.address, json!({"description": "new"})).plan().await;
        for (plan, sim) in [(destroyed.plan_destroy().await, &mut destroyed), (update, &mut updated)] {
            sim.aws.set_caller(OTHER_CALLER);
            sim.apply_plan(&plan).await.assert_error("the credentials are for 444455556666");
            assert_eq!(sim.aws.writes(), [], "{}", holder.address);
        }
    }
    for part in parts() {
        assert_eq!(part.applied().await.0.state(&part.address())["account_id"], aws_standin::ACCOUNT);
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_for_another_account_warns_under_the_key_that_aws_manages() {
    const WARNING: &str = "Another account cannot read this secret";
    let mut shared = policy("Theirs", "secretsmanager:GetSecretValue");
    shared["Statement"][0]["Principal"]["AWS"] = "444455556666".into();
    let mut sim = Sim::new();
    let (arn, key) = (create_secret(&sim.aws, "app/other", None), create_key(&sim.aws, json!({})));
    sim.set(SECRET, json!({"name": DB, "policy": shared})).plan().await.assert_warning_at("policy", WARNING);
    sim.patch(SECRET, json!({"kms_key_id": key})).plan().await.expect_success().assert_no_warnings();
    sim.set("hardened_secretsmanager_secret_policy.it", json!({"secret_arn": arn, "policy": shared}));
    sim.plan().await.assert_warning_at("policy", WARNING);
}
