//! `hardened_kms_replica_key`.

use aws_standin::{Fault, When};

use super::key_types::{KEY_TYPES, call_outside};
use super::*;
use crate::rig::Action;

const REPLICA: &str = "hardened_kms_replica_key.r";
const IRELAND: &str = "eu-west-1";

async fn with_replica(arguments: Json) -> Sim {
    let mut sim = created(json!({"multi_region": true, "enable_key_rotation": true})).await;
    sim.set(REPLICA, json!({"primary_key_arn": KEY_ARN, "region": IRELAND})).patch(REPLICA, arguments);
    sim
}

fn replica_states(sim: &Sim) -> Vec<Json> {
    key_states(&sim.aws.in_region(IRELAND))
}

#[tokio::test(start_paused = true)]
async fn a_replica_has_its_own_settings_and_the_primarys_rotation() {
    let mut sim = with_replica(json!({"description": "old", "tags": {"team": "a"}})).await;
    sim.apply_and_verify().await;
    assert_eq!(sim.state(REPLICA)["key_rotation_enabled"], true);
    sim.patch(
        REPLICA,
        json!({"description": "new", "enabled": false, "policy": policy_for([APP, ROOT, ROOT])}),
    )
    .apply_and_verify()
    .await;
    sim.reimport(REPLICA, &format!("{}@{IRELAND}", sim.key_id())).await;
    assert_eq!(
        (key_states(&sim.aws), replica_states(&sim)),
        (vec![json!("Enabled")], vec![json!("Disabled")])
    );
    sim.destroy().await.expect_success();
    assert_eq!(key_states(&sim.aws), ["PendingReplicaDeletion"]);
}

#[tokio::test(start_paused = true)]
async fn ten_minutes_of_creating_are_waited_out() {
    let mut sim = with_replica(json!({"enabled": false})).await;
    sim.aws.replica_key_takes(seconds(600));
    sim.apply().await.expect_success().assert_no_warnings();
    assert_eq!(replica_states(&sim), ["Disabled"]);
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_outlasts_the_timeout_is_an_error_and_is_finished_later() {
    let mut sim = with_replica(json!({"enabled": false, "timeouts": {"create": "1m"}})).await;
    sim.aws.replica_key_takes(seconds(600));
    sim.apply().await.assert_error("the key is Creating");
    tokio::time::sleep(seconds(600)).await;
    sim.untaint(REPLICA);
    sim.apply().await.assert_action(REPLICA, Action::Update);
    assert_eq!(replica_states(&sim), ["Disabled"]);
}

#[tokio::test(start_paused = true)]
async fn after_a_lost_reply_a_replica_is_known_by_its_marker() {
    for key_type in KEY_TYPES.into_iter().filter(|key_type| key_type.is_replica()) {
        let mut sim = key_type.configured(json!({}));
        sim.aws.lag(seconds(10));
        sim.aws.inject(When::next("ReplicateKey"), Fault::ReplyLost);
        sim.apply_and_verify().await;
        assert_eq!(call_outside(&sim.aws, "ListResourceTags", json!({}))["Tags"], json!([]));

        let mut sim = key_type.configured(json!({}));
        sim.aws.deny("kms:TagResource");
        sim.aws.inject(When::nth("ReplicateKey", 2), Fault::ReplyLost);
        sim.apply().await.assert_error("is in no other state");
        assert!(!sim.has(key_type.address));
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_another_state_has_just_made_is_not_taken_for_ours() {
    let marked = json!([{"TagKey": "terraform-provider-hardened:creating", "TagValue": "theirs"}]);
    for key_type in KEY_TYPES.into_iter().filter(|key_type| key_type.is_replica()) {
        for tags in [json!([]), marked.clone()] {
            let mut sim = key_type.configured(json!({}));
            let id = sim.aws.keys()[0]["KeyId"].take();
            sim.aws
                .kms("ReplicateKey", json!({"KeyId": id, "ReplicaRegion": "us-west-2", "Tags": tags}))
                .unwrap();
            sim.aws.inject(When::next("ReplicateKey"), Fault::ServerError);
            let advice = format!("Import it with the id {}@us-west-2", id.as_str().unwrap());
            sim.apply().await.assert_error("this apply did not make").assert_error(&advice);
            assert!(!sim.has(key_type.address));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_destroyed_replica_comes_back_only_with_restore_if_deleted() {
    let mut sim = with_replica(json!({"description": "old"})).await;
    sim.apply_and_verify().await;
    sim.replace(REPLICA).await.assert_error("Set `restore_if_deleted = true`");
    sim.patch(REPLICA, json!({"restore_if_deleted": true, "description": "new"})).apply_and_verify().await;
    assert_eq!(replica_states(&sim), ["Enabled"]);
}

#[tokio::test(start_paused = true)]
async fn a_replica_has_deletion_protection_and_warns_of_a_scheduled_deletion() {
    let mut sim = with_replica(json!({"deletion_protection": true})).await;
    sim.apply_and_verify().await;
    sim.plan_destroy().await.assert_error("deletion_protection");
    sim.aws.in_region(IRELAND).kms("ScheduleKeyDeletion", json!({"KeyId": sim.key_id()})).unwrap();
    sim.plan().await.assert_action(REPLICA, Action::Update).assert_warning("is scheduled for deletion");
}

#[tokio::test(start_paused = true)]
async fn a_single_region_or_same_region_primary_is_refused() {
    let single = "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab";
    with_replica(json!({"primary_key_arn": single}))
        .await
        .plan()
        .await
        .assert_error_at("primary_key_arn", "multi_region = true");
    with_replica(json!({"region": null})).await.plan().await.assert_error_at("region", "in us-east-1 too");
}

#[tokio::test(start_paused = true)]
async fn each_of_the_two_types_refuses_to_import_the_other() {
    let mut sim = with_replica(json!({})).await;
    sim.apply_and_verify().await;
    let replica = sim.text("hardened_kms_replica_key.r.arn");
    sim.import("hardened_kms_key.other", &replica).await.assert_error("hardened_kms_replica_key");
    sim.import("hardened_kms_replica_key.other", &sim.key_id()).await.assert_error("id@region");
}
