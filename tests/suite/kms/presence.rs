//! A resource leaves the state only when it is certainly gone.

use aws_standin::{Fault, When};

use super::*;
use crate::rig::Action;

/// A key, and one resource of each type that depends on it.
async fn key_with_dependents() -> Sim {
    let mut sim = configured(json!({"multi_region": true}));
    sim.set("hardened_kms_alias.a", json!({"name": "alias/app", "target_key_id": KEY_ID}));
    sim.set(
        "hardened_kms_grant.g",
        json!({"key_id": KEY_ID, "grantee_principal": APP, "operations": ["Decrypt"]}),
    );
    sim.set("hardened_kms_key_policy.p", json!({"key_id": KEY_ID, "policy": policy_for(ROOT)}));
    sim.set("hardened_kms_replica_key.r", json!({"primary_key_arn": KEY_ARN, "region": "eu-west-1"}));
    sim.apply_and_verify().await;
    sim
}

#[tokio::test(start_paused = true)]
async fn a_denied_describe_is_an_error() {
    let sim = created(json!({})).await;
    sim.aws.deny("kms:DescribeKey");
    sim.plan().await.assert_error("Allow kms:DescribeKey");
}

#[tokio::test(start_paused = true)]
async fn a_few_not_found_replies_do_not_remove_the_key() {
    let sim = created(json!({})).await;
    tokio::time::sleep(seconds(3600)).await;
    sim.aws.inject(When::next_n("DescribeKey", 4), Fault::error("NotFoundException", "Key does not exist"));
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_really_gone_is_recreated_with_its_dependents() {
    let mut sim = key_with_dependents().await;
    sim.aws.in_region("eu-west-1").purge_key(&sim.key_id());
    sim.aws.purge_key(&sim.key_id());
    let report = sim.apply().await;
    assert_eq!(
        report.expect_success().changes().iter().filter(|(_, action)| *action == Action::Create).count(),
        5
    );
}

#[tokio::test(start_paused = true)]
async fn credentials_for_another_account_remove_nothing() {
    let original = key_with_dependents().await;
    original.aws.set_caller(STRANGER);
    for address in original.addresses() {
        let mut alone = Sim::on(&original.aws);
        let mut stored = original.stored(address).clone();
        stored.dependencies.clear();
        alone.load(address, stored);
        alone.refresh().await.assert_error("Use credentials for 111122223333");
        alone
            .apply_plan(&alone.plan_without_refresh().await)
            .await
            .assert_error("Use credentials for 111122223333");
        assert!(alone.has(address));
    }
}

#[tokio::test(start_paused = true)]
async fn another_accounts_alias_of_the_same_name_is_neither_adopted_nor_deleted() {
    let mut sim = configured(json!({}));
    sim.set("hardened_kms_alias.a", json!({"name": "alias/app", "target_key_id": KEY_ID}))
        .apply_and_verify()
        .await;
    let theirs = sim.aws.in_account("444455556666");
    let key = theirs.kms("CreateKey", json!({})).unwrap();
    theirs
        .kms("CreateAlias", json!({"AliasName": "alias/app", "TargetKeyId": key["KeyMetadata"]["KeyId"]}))
        .unwrap();
    let plan = sim.remove("hardened_kms_alias.a").plan().await;
    sim.aws.set_caller(STRANGER);
    sim.apply_plan(&plan).await.assert_error("the credentials are for 444455556666");
    sim.plan().await.assert_error("an alias of the same name");
    assert_eq!(sim.aws.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn another_provider_region_replaces_nothing() {
    let mut sim = key_with_dependents().await;
    sim.provider(json!({"region": "ap-south-1"}));
    sim.plan().await.assert_empty().assert_warning("It stays in us-east-1");
    sim.destroy().await.expect_success();
    assert!(sim.aws.calls().iter().all(|call| call.region != "ap-south-1"));
}

#[tokio::test(start_paused = true)]
async fn another_region_on_the_key_itself_replaces_it() {
    let mut sim = created(json!({})).await;
    sim.set(KEY, json!({"region": "us-east-1"})).plan().await.assert_empty();
    sim.set(KEY, json!({"region": "eu-west-1", "force_destroy": true}))
        .apply()
        .await
        .assert_action(KEY, Action::Replace);
    assert_eq!(key_states(&sim.aws), ["PendingDeletion"]);
    assert_eq!(key_states(&sim.aws.in_region("eu-west-1")), ["Enabled"]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_search_for_a_new_key_does_not_count_as_gone() {
    let mut sim = created(json!({})).await;
    let plan = sim.plan_destroy().await;
    sim.aws.inject(When::always("DescribeKey"), Fault::error("NotFoundException", "Key does not exist"));
    sim.aws
        .inject(When::always("ScheduleKeyDeletion"), Fault::error("NotFoundException", "Key does not exist"));
    sim.provider(json!({"skip_requesting_account_id": true}));
    let stopper = sim.stopper();
    let stop = async {
        // Interrupt during the pause after the first five replies.
        tokio::time::sleep(Duration::from_millis(2100)).await;
        stopper.stop();
    };
    tokio::join!(sim.apply_plan(&plan), stop).0.assert_error("Interrupted");
    assert!(sim.has(KEY));
}
