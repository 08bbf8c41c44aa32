//! A secret's replicas.

use aws_standin::{Fault, When};

use super::*;
use crate::rig::Action;

fn replicated(regions: &[&str]) -> Sim {
    configured(json!({"replica": regions.iter().map(|region| json!({"region": region})).collect::<Json>()}))
}

fn arn_in(sim: &Sim, region: &str) -> Option<Json> {
    Some(sim.aws.in_region(region).secrets("DescribeSecret", json!({"SecretId": "db"})).ok()?["ARN"].take())
}

#[tokio::test(start_paused = true)]
async fn replicas_are_awaited_and_their_order_and_default_key_are_no_change() {
    let sim = replicated(&["us-west-2", "eu-west-1", "eu-north-1"]);
    sim.aws.shuffle_answers();
    sim.aws.secret_replica_takes(seconds(40));
    let mut sim = applied(sim).await;
    for replica in sim.state(SECRET)["replica"].as_array().unwrap() {
        let region = replica["region"].as_str().unwrap();
        assert_eq!(replica["status"], "InSync");
        assert_eq!(Some(sim.state(SECRET)["replica_arns"][region].take()), arn_in(&sim, region));
    }
    let named = json!({"region": "eu-west-1", "kms_key_id": "alias/aws/secretsmanager"});
    sim.patch(SECRET, json!({"replica": [{"region": "eu-north-1"}, named, {"region": "us-west-2"}]}));
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn a_replica_with_a_bad_key_is_reported_and_tried_again() {
    let mut sim = configured(json!({"replica": {"region": "eu-west-1", "kms_key_id": "alias/app"}}));
    sim.apply().await.assert_error("The replica in eu-west-1 has failed");
    sim.apply().await.assert_error("Check that its KMS key");
    let there = sim.aws.in_region("eu-west-1");
    let key = there.kms("CreateKey", json!({})).unwrap()["KeyMetadata"]["KeyId"].take();
    there.kms("CreateAlias", json!({"AliasName": "alias/app", "TargetKeyId": key})).unwrap();
    converge(&mut sim).await;
    assert!(arn_in(&sim, "eu-west-1").is_some());
}

#[tokio::test(start_paused = true)]
async fn a_secret_of_the_same_name_is_overwritten_only_if_asked() {
    let mut sim = replicated(&["eu-west-1"]);
    let there = sim.aws.in_region("eu-west-1");
    there.secrets("CreateSecret", json!({"Name": "db", "SecretString": "theirs"})).unwrap();
    sim.apply().await.assert_error("force_overwrite_replica_secret");
    assert_eq!(live_value(&there), "theirs");
    converge(sim.patch(SECRET, json!({"force_overwrite_replica_secret": true}))).await;
    assert_eq!(there.live_value("db"), None);
}

#[tokio::test(start_paused = true)]
async fn removing_a_block_removes_that_replica_alone() {
    let mut sim = applied(replicated(&["eu-west-1", "us-west-2"])).await;
    converge(sim.patch(SECRET, json!({"replica": {"region": "us-west-2"}}))).await;
    assert_eq!((arn_in(&sim, "eu-west-1"), sim.aws.writes().len()), (None, 1));
    sim.patch(SECRET, json!({"replica": null})).apply().await.assert_changes(&[(SECRET, Action::Update)]);
    assert_eq!((arn_in(&sim, "us-west-2"), &sim.state(SECRET)["replica_arns"]), (None, &json!({})));
}

#[tokio::test(start_paused = true)]
async fn replicas_go_before_the_secret() {
    let mut sim = applied(replicated(&["eu-west-1", "us-west-2"])).await;
    sim.destroy().await.expect_success();
    let writes: Vec<_> = sim.aws.writes().into_iter().map(|call| call.operation).collect();
    assert_eq!(writes, ["RemoveRegionsFromReplication", "DeleteSecret"]);
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_only_a_stale_read_shows_does_not_fail_a_destroy() {
    let mut sim = applied(replicated(&["eu-west-1"])).await;
    sim.patch(SECRET, json!({"replica": null})).apply().await.expect_success();
    let plan = sim.plan_destroy().await;
    sim.aws.inject(When::next("DescribeSecret"), Fault::StaleRead);
    sim.apply_plan(&plan).await.expect_success();
    assert!(describe(&sim.aws).get("DeletedDate").is_some());
}

#[tokio::test(start_paused = true)]
async fn a_replica_is_neither_imported_nor_listed() {
    let sim = applied(replicated(&["eu-west-1"])).await;
    let mut other = Sim::on(&sim.aws);
    other.import(SECRET, "db@eu-west-1").await.assert_error("Import its primary, in us-east-1");
    assert_eq!(
        other.list("hardened_secretsmanager_secret", json!({"region": "eu-west-1"})).await.value(),
        json!([])
    );
}
