//! `hardened_secretsmanager_tag`.

use super::*;
use crate::rig::Action;

const TAG: &str = "hardened_secretsmanager_tag.db";

fn tag_outside(aws: &Aws, key: &str, value: &str) {
    call_outside(aws, "TagResource", json!({"Tags": [{"Key": key, "Value": value}]}));
}

async fn tagged() -> Sim {
    let mut sim = existing(None);
    set_for_secret(&mut sim, TAG, json!({"key": "team", "value": "ours"}));
    applied(sim).await
}

#[tokio::test(start_paused = true)]
async fn drift_is_corrected_and_no_other_tag_is_touched() {
    let mut sim = tagged().await;
    assert_eq!(sim.state(TAG)["id"], "db,team");
    tag_outside(&sim.aws, "other", "theirs");
    tag_outside(&sim.aws, "team", "theirs");
    sim.apply().await.assert_changes(&[(TAG, Action::Update)]);
    call_outside(&sim.aws, "UntagResource", json!({"TagKeys": ["team"]}));
    sim.apply().await.assert_changes(&[(TAG, Action::Create)]);
    sim.patch(TAG, json!({"secret_id": describe(&sim.aws)["ARN"]})).plan().await.assert_empty();
    sim.destroy().await.expect_success();
    assert_eq!(describe(&sim.aws)["Tags"], json!([{"Key": "other", "Value": "theirs"}]));
}

#[tokio::test(start_paused = true)]
async fn a_value_that_someone_set_after_the_plan_of_a_destroy_stays() {
    let mut sim = tagged().await;
    let plan = sim.plan_destroy().await;
    tag_outside(&sim.aws, "team", "theirs");
    sim.apply_plan(&plan).await.expect_success().assert_warning("stays on the secret");
    assert_no_writes(&sim.aws);
}

#[tokio::test(start_paused = true)]
async fn a_rename_leaves_the_tag() {
    let mut sim = tagged().await;
    set_for_secret(
        sim.remove(TAG),
        "hardened_secretsmanager_tag.renamed",
        json!({"key": "team", "value": "ours"}),
    );
    converge(&mut sim).await;
    assert_eq!(describe(&sim.aws)["Tags"], json!([{"Key": "team", "Value": "ours"}]));
}

#[tokio::test(start_paused = true)]
async fn replacing_a_value_warns_and_a_reserved_key_is_refused() {
    let mut sim = existing(None);
    tag_outside(&sim.aws, "team", "theirs");
    set_for_secret(&mut sim, TAG, json!({"key": "team", "value": ""}));
    sim.apply().await.expect_success().assert_warning("Its value was \"theirs\"");
    sim.plan().await.assert_empty();
    sim.patch(TAG, json!({"key": "aws:team"})).plan().await.assert_error_at("key", "reserved");
    sim.import("hardened_secretsmanager_tag.other", "db").await.assert_error("a comma");
}
