//! Checks replicas of a secret that have failed, change their key, or are in another account.

use super::*;

const REMOVE: &str = "RemoveRegionsFromReplication";

fn with_replica_key<'a>(sim: &'a mut Sim, key: &str) -> &'a mut Sim {
    sim.patch(SECRET, json!({"replica": {"region": OTHER_REGION, "kms_key_id": key}}))
}

/// A replicated secret with the value `first`. Also returns the replica's region and key.
async fn replicated() -> (Sim, Aws, String) {
    let mut sim = configured(SECRET);
    let there = sim.aws.in_region(OTHER_REGION);
    let key = create_key(&there);
    converge(with_replica_key(&mut sim, &key)).await;
    sim.aws.rotate_secret(NAME, "first");
    (sim, there, key)
}

/// Makes replication fail, so that the replica still has `first` while the primary has `second`.
async fn with_failed_replica() -> (Sim, Aws, String) {
    let (sim, there, key) = replicated().await;
    there.set_key_state(&key, "Disabled");
    sim.aws.rotate_secret(NAME, "second");
    (sim, there, key)
}

#[tokio::test(start_paused = true)]
async fn a_failed_replica_is_retried_without_being_removed() {
    let (mut sim, there, key) = with_failed_replica().await;
    sim.apply().await.assert_error("can't encrypt the secret value");
    there.set_key_state(&key, "Enabled");
    assert_eq!(live_value(&there), "first");
    converge(&mut sim).await;
    assert_eq!((live_value(&there).as_str(), sim.aws.count(REMOVE)), ("second", 0));
}

#[tokio::test(start_paused = true)]
async fn a_failed_replica_that_aws_will_not_try_again_stays() {
    let (mut sim, there, key) = with_failed_replica().await;
    sim.aws.rigid_replicas();
    there.set_key_state(&key, "Enabled");
    sim.apply().await.assert_error("can't encrypt").assert_error("remove its block");
    with_replica_key(&mut sim, &create_key(&there)).apply().await.assert_error("remove its block");
    assert_eq!((live_value(&there).as_str(), sim.aws.count(REMOVE)), ("first", 0));
}

#[tokio::test(start_paused = true)]
async fn another_key_repairs_a_failed_replica_although_reads_lag() {
    let (mut sim, there, _) = with_failed_replica().await;
    sim.aws.lag(seconds(5));
    let writes = converge(with_replica_key(&mut sim, &create_key(&there))).await;
    assert!(!writes.contains(&REMOVE.to_owned()), "{writes:?}");
    assert_eq!(live_value(&there), "second");
}

#[tokio::test(start_paused = true)]
async fn a_replicas_key_changes_in_place() {
    let (mut sim, there, _) = replicated().await;
    let key = create_key(&there);
    sim.aws.lag(seconds(5));
    assert_eq!(converge(with_replica_key(&mut sim, &key)).await, ["UpdateSecret"]);
    assert_eq!((text(&describe(&there)["KmsKeyId"]), live_value(&there).as_str()), (key, "first"));
}

#[tokio::test(start_paused = true)]
async fn the_plan_warns_that_a_replica_is_recreated_if_its_key_cannot_change_in_place() {
    let obstacles: [fn(&Aws); 2] = [Aws::rigid_replicas, |aws| aws.deny("secretsmanager:UpdateSecret")];
    for obstacle in obstacles {
        let (mut sim, there, _) = replicated().await;
        let key = create_key(&there);
        obstacle(&sim.aws);
        with_replica_key(&mut sim, &key).plan().await.assert_warning("deleted and made anew");
        converge(&mut sim).await;
        assert_eq!((text(&describe(&there)["KmsKeyId"]), live_value(&there).as_str()), (key, "first"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_is_not_deleted_for_a_bad_key_or_while_it_is_protected() {
    let (mut sim, there, _) = replicated().await;
    with_replica_key(&mut sim, "alias/typo").apply().await.assert_error("KMS key");
    sim.aws.deny("kms:Encrypt");
    with_replica_key(&mut sim, &create_key(&there)).apply().await.assert_error("kms:Encrypt");
    sim.aws.allow_all();
    sim.aws.rigid_replicas();
    sim.patch(SECRET, json!({"deletion_protection": true})).apply().await.assert_error("deletion_protection");
    assert_eq!((live_value(&there).as_str(), sim.aws.count(REMOVE)), ("first", 0));
}

#[tokio::test(start_paused = true)]
async fn a_secret_with_a_replica_in_another_account_loses_nothing_to_a_destroy() {
    let (mut sim, there, _) = replicated().await;
    let input = json!({"Name": NAME, "CrossAccountPrimaryARN": sim.state(SECRET)["arn"]});
    let theirs = text(&sim.aws.in_account(OTHER_ACCOUNT).secrets("CreateSecret", input).unwrap()["ARN"]);
    let link = json!({"CrossAccountReplicaARN": theirs});
    let plan = sim.plan_destroy().await;
    call_on_secret(&sim.aws, "AssociateCrossAccountReplica", link.clone());
    sim.aws.take_calls();
    sim.aws.inject(When::next("DescribeSecret"), Fault::StaleRead);
    sim.apply_plan(&plan).await.assert_error(&theirs).assert_error("disassociate-cross-account-replica");
    assert_eq!((live_value(&there).as_str(), sim.aws.writes().len()), ("first", 0));
    call_on_secret(&sim.aws, "DisassociateCrossAccountReplica", link);
    sim.destroy().await.expect_success();
}
