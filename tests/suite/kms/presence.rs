//! A resource leaves the state only when it is certainly gone.

use aws_standin::{Fault, When};

use super::*;
use crate::rig::Action;

/// A key and one of everything that hangs on it, each naming the key by its id.
async fn family() -> Sim {
    let mut sim = configured(json!({"multi_region": true}));
    sim.set("hardened_kms_alias.a", json!({"name": "alias/app", "target_key_id": KEY_ID}));
    sim.set(
        "hardened_kms_grant.g",
        json!({"key_id": KEY_ID, "grantee_principal": APP, "operations": ["Decrypt"]}),
    );
    sim.set("hardened_kms_key_policy.p", json!({"key_id": KEY_ID, "policy": policy_for(ROOT)}));
    sim.set("hardened_kms_replica_key.r", json!({"primary_key_arn": KEY_ARN, "region": "eu-west-1"}));
    sim.settle().await;
    sim
}

#[tokio::test(start_paused = true)]
async fn a_denied_describe_is_an_error() {
    let sim = created(json!({})).await;
    sim.aws.deny("kms:DescribeKey");
    sim.plan().await.assert_error("Allow kms:DescribeKey");
}

#[tokio::test(start_paused = true)]
async fn a_few_not_founds_remove_nothing() {
    let sim = created(json!({})).await;
    tokio::time::sleep(seconds(3600)).await;
    sim.aws.inject(When::next_n("DescribeKey", 4), Fault::error("NotFoundException", "Key does not exist"));
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_really_gone_is_created_anew_with_what_hung_on_it() {
    let mut sim = family().await;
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
    let family = family().await;
    family.aws.set_caller(STRANGER);
    for address in family.addresses() {
        let mut alone = Sim::on(&family.aws);
        let mut stored = family.stored(address).clone();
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
    sim.set("hardened_kms_alias.a", json!({"name": "alias/app", "target_key_id": KEY_ID})).settle().await;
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
    let mut sim = family().await;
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
async fn an_interrupted_search_for_a_young_key_does_not_pass_for_its_absence() {
    let mut sim = created(json!({})).await;
    let plan = sim.plan_destroy().await;
    sim.aws.inject(When::always("DescribeKey"), Fault::error("NotFoundException", "Key does not exist"));
    sim.aws
        .inject(When::always("ScheduleKeyDeletion"), Fault::error("NotFoundException", "Key does not exist"));
    sim.provider(json!({"skip_requesting_account_id": true}));
    let stopper = sim.stopper();
    let stop = async {
        // In the pause after the first five answers.
        tokio::time::sleep(Duration::from_millis(2100)).await;
        stopper.stop();
    };
    tokio::join!(sim.apply_plan(&plan), stop).0.assert_error("Interrupted");
    assert!(sim.has(KEY));
}
