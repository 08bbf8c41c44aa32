//! A secret's replicas: one that has failed, one whose key changes, and one in another account.

use super::*;

const REMOVE: &str = "RemoveRegionsFromReplication";

fn with_replica_key<'a>(sim: &'a mut Sim, key: &str) -> &'a mut Sim {
    sim.patch(SECRET, json!({"replica": {"region": OTHER_REGION, "kms_key_id": key}}))
}

/// A secret whose value is `first`, the replica's region, and the replica's key.
async fn replicated() -> (Sim, Aws, String) {
    let mut sim = creating(SECRET);
    let there = sim.aws.in_region(OTHER_REGION);
    let key = new_key(&there);
    converge(with_replica_key(&mut sim, &key)).await;
    sim.aws.rotate_secret(NAME, "first");
    (sim, there, key)
}

/// The replica keeps `first`, and the primary has `second`.
async fn failed() -> (Sim, Aws, String) {
    let (sim, there, key) = replicated().await;
    there.set_key_state(&key, "Disabled");
    sim.aws.rotate_secret(NAME, "second");
    (sim, there, key)
}

#[tokio::test(start_paused = true)]
async fn a_failed_replica_is_tried_again_where_it_is() {
    let (mut sim, there, key) = failed().await;
    sim.apply().await.assert_error("can't encrypt the secret value");
    there.set_key_state(&key, "Enabled");
    assert_eq!(live(&there), "first");
    converge(&mut sim).await;
    assert_eq!((live(&there).as_str(), sim.aws.count(REMOVE)), ("second", 0));
}

#[tokio::test(start_paused = true)]
async fn a_failed_replica_that_aws_will_not_try_again_stays() {
    let (mut sim, there, key) = failed().await;
    sim.aws.rigid_replicas();
    there.set_key_state(&key, "Enabled");
    sim.apply().await.assert_error("can't encrypt").assert_error("remove its block");
    with_replica_key(&mut sim, &new_key(&there)).apply().await.assert_error("remove its block");
    assert_eq!((live(&there).as_str(), sim.aws.count(REMOVE)), ("first", 0));
}

#[tokio::test(start_paused = true)]
async fn a_failed_replica_is_mended_by_another_key_however_reads_lag() {
    let (mut sim, there, _) = failed().await;
    sim.aws.lag(seconds(5));
    let writes = converge(with_replica_key(&mut sim, &new_key(&there))).await;
    assert!(!writes.contains(&REMOVE.to_owned()), "{writes:?}");
    assert_eq!(live(&there), "second");
}

#[tokio::test(start_paused = true)]
async fn a_replicas_key_changes_in_place() {
    let (mut sim, there, _) = replicated().await;
    let key = new_key(&there);
    sim.aws.lag(seconds(5));
    assert_eq!(converge(with_replica_key(&mut sim, &key)).await, ["UpdateSecret"]);
    assert_eq!((text(&describe(&there)["KmsKeyId"]), live(&there).as_str()), (key, "first"));
}

#[tokio::test(start_paused = true)]
async fn where_it_cannot_the_plan_has_said_that_the_replica_is_made_anew() {
    let obstacles: [fn(&Aws); 2] = [Aws::rigid_replicas, |aws| aws.deny("secretsmanager:UpdateSecret")];
    for obstacle in obstacles {
        let (mut sim, there, _) = replicated().await;
        let key = new_key(&there);
        obstacle(&sim.aws);
        with_replica_key(&mut sim, &key).plan().await.assert_warning("deleted and made anew");
        converge(&mut sim).await;
        assert_eq!((text(&describe(&there)["KmsKeyId"]), live(&there).as_str()), (key, "first"));
    }
}

#[tokio::test(start_paused = true)]
async fn neither_a_bad_key_nor_protection_lets_the_replica_be_deleted() {
    let (mut sim, there, _) = replicated().await;
    with_replica_key(&mut sim, "alias/typo").apply().await.assert_error("KMS key");
    sim.aws.deny("kms:Encrypt");
    with_replica_key(&mut sim, &new_key(&there)).apply().await.assert_error("kms:Encrypt");
    sim.aws.allow_all();
    sim.aws.rigid_replicas();
    sim.patch(SECRET, json!({"deletion_protection": true})).apply().await.assert_error("deletion_protection");
    assert_eq!((live(&there).as_str(), sim.aws.count(REMOVE)), ("first", 0));
}

#[tokio::test(start_paused = true)]
async fn a_secret_with_a_replica_in_another_account_loses_nothing_to_a_destroy() {
    let (mut sim, there, _) = replicated().await;
    let input = json!({"Name": NAME, "CrossAccountPrimaryARN": sim.state(SECRET)["arn"]});
    let theirs = text(&sim.aws.in_account(OTHER_ACCOUNT).secrets("CreateSecret", input).unwrap()["ARN"]);
    let link = json!({"CrossAccountReplicaARN": theirs});
    let plan = sim.plan_destroy().await;
    outside(&sim.aws, "AssociateCrossAccountReplica", link.clone());
    sim.aws.take_calls();
    sim.aws.inject(When::next("DescribeSecret"), Fault::StaleRead);
    sim.apply_plan(&plan).await.assert_error(&theirs).assert_error("disassociate-cross-account-replica");
    assert_eq!((live(&there).as_str(), sim.aws.writes().len()), ("first", 0));
    outside(&sim.aws, "DisassociateCrossAccountReplica", link);
    sim.destroy().await.expect_success();
}
