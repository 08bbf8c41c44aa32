//! Checks the provider's `safeguards` block on keys, replica keys and secrets.

use serde_json::json;

use super::resources::{KEY, REPLICA, RESOURCES, SECRET, with_all_resources, with_only};
use super::{OTHER_REGION, describe_secret};
use crate::rig::{Action, Sim, unknown};

const REFUSAL: &str = "`safeguards`";

fn protect(sim: &mut Sim) -> &mut Sim {
    sim.provider(json!({"safeguards": {"deletion_protection": true}}))
}

#[tokio::test(start_paused = true)]
async fn setting_safeguards_changes_no_state_and_adds_no_change_or_call() {
    let mut sim = with_all_resources().await;
    sim.apply().await.assert_empty();
    sim.aws.take_calls();
    sim.apply().await.assert_empty();
    let (state, calls) = (sim.state_text(), sim.aws.take_calls().len());
    sim.provider(json!({"safeguards": {
        "deletion_protection": true, "restore_if_deleted": true, "protect_if_used_within_days": 30, "allow_destroy": ["x"],
    }}));
    sim.apply().await.assert_empty().assert_no_warnings();
    assert_eq!((sim.state_text(), sim.aws.calls().len()), (state, calls));
}

#[tokio::test(start_paused = true)]
async fn protection_refuses_every_kind_of_destroy() {
    for resource in RESOURCES {
        let mut sim = with_only(resource).await;
        let (address, id) = (resource.address, resource.name(&sim));
        protect(&mut sim).aws.take_calls();
        sim.plan_destroy().await.assert_error(REFUSAL).assert_error("allow_destroy").assert_error(&id);
        sim.plan_replace(address).await.assert_error(REFUSAL);
        sim.fork().patch(address, json!({"region": "us-west-2"})).plan().await.assert_error(REFUSAL);
        sim.fork().remove(address).plan().await.assert_error(REFUSAL);
        sim.taint(address);
        sim.apply().await.assert_error(REFUSAL);
        assert_eq!(sim.aws.writes(), [], "{address}");
    }
}

#[tokio::test(start_paused = true)]
async fn protection_leaves_alone_what_holds_no_data_and_what_is_scheduled_already() {
    let mut sim = with_all_resources().await;
    sim.set("hardened_kms_alias.a", json!({"name": "alias/app", "target_key_id": format!("${{{KEY}.id}}")}));
    protect(&mut sim).apply().await.expect_success();
    sim.remove("hardened_kms_alias.a").apply().await.expect_success();

    for resource in RESOURCES {
        let mut sim = with_only(resource).await;
        resource.schedule_deletion(&sim);
        protect(&mut sim).remove(resource.address).apply().await.expect_success();
    }
}

#[tokio::test(start_paused = true)]
async fn allow_destroy_overrides_every_protection_for_the_object_that_it_names() {
    for resource in RESOURCES {
        let mut start = with_only(resource).await;
        start.patch(resource.address, json!({"deletion_protection": true})).apply().await.expect_success();
        resource.record_use(&start);
        for name in [resource.name(&start), resource.arn(&start)] {
            let mut sim = start.fork();
            let allowing = |name: &str| json!({"safeguards": {"deletion_protection": true, "protect_if_used_within_days": 30, "allow_destroy": [name]}});
            sim.remove(resource.address)
                .provider(allowing(&name[..name.len() - 1]))
                .plan()
                .await
                .assert_error("protection");
            sim.provider(allowing(&name))
                .apply()
                .await
                .expect_success()
                .assert_warning("`allow_destroy` names it");
            assert!(resource.is_scheduled(&sim.aws, &resource.arn(&start)), "{name}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn allow_destroy_of_a_replica_does_not_cover_its_primary() {
    let mut sim = with_all_resources().await;
    let replica = sim.text(&format!("{REPLICA}.arn"));
    sim.provider(json!({"safeguards": {"deletion_protection": true, "allow_destroy": [replica]}}));
    sim.remove(REPLICA).apply().await.expect_success();
    sim.remove(KEY).plan().await.assert_error(REFUSAL);
}

#[tokio::test(start_paused = true)]
async fn allow_destroy_deletes_a_protected_key_that_was_left_deposed() {
    let mut sim = Sim::new();
    sim.set(KEY, json!({"deletion_protection": true, "lifecycle": {"create_before_destroy": true}}));
    sim.apply().await.expect_success();
    let old = sim.text(&format!("{KEY}.arn"));
    sim.taint(KEY);
    sim.apply().await.assert_error("allow_destroy");
    sim.plan().await.assert_error(&format!("allow_destroy = [{old:?}]"));

    sim.provider(json!({"safeguards": {"allow_destroy": [old]}})).apply().await.expect_success();
    sim.plan().await.assert_empty();
    assert_eq!(
        Vec::from_iter(sim.aws.keys().iter().map(|key| key["KeyState"].clone())),
        ["PendingDeletion", "Enabled"]
    );
}

#[tokio::test(start_paused = true)]
async fn unknown_safeguards_refuse_destroys_and_allow_updates() {
    let unknown_blocks = [
        unknown(json!([{}])),
        json!({"deletion_protection": unknown(false)}),
        json!({"protect_if_used_within_days": unknown(1)}),
        json!({"deletion_protection": true, "allow_destroy": [unknown("app/db")]}),
    ];
    for resource in RESOURCES {
        let start = with_only(resource).await;
        for block in &unknown_blocks {
            let mut sim = start.fork();
            sim.provider(json!({"safeguards": block}));
            sim.plan_destroy().await.assert_error("not known until apply");
            sim.plan_replace(resource.address).await.assert_error("not known until apply");
            sim.patch(resource.address, json!({"description": "new"}));
            sim.apply().await.assert_changes(&[(resource.address, Action::Update)]).assert_no_warnings();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn restore_if_deleted_cancels_a_deletion_that_was_scheduled_outside() {
    for resource in RESOURCES {
        let mut sim = with_only(resource).await;
        resource.schedule_deletion(&sim);
        sim.provider(json!({"safeguards": {"restore_if_deleted": true}}));
        sim.apply().await.expect_success().assert_warning("since `restore_if_deleted` is set");
        assert!(!resource.is_scheduled(&sim.aws, &resource.arn(&sim)));
        assert_eq!(sim.state(&format!("{}.restore_if_deleted", resource.address)), false);
        sim.plan().await.assert_empty().assert_no_warnings();
    }
}

#[tokio::test(start_paused = true)]
async fn restore_if_deleted_recovers_a_destroyed_secret_or_replica_key() {
    let before = with_all_resources().await;
    let mut sim = before.clone();
    sim.provider(json!({"safeguards": {"force_destroy": true}}));
    sim.remove(SECRET).remove(REPLICA).apply().await.expect_success();
    let mut reverted = before.clone();
    [SECRET, REPLICA].iter().for_each(|address| reverted.state_rm(address));
    reverted.provider(json!({"safeguards": {"restore_if_deleted": true}})).apply().await.expect_success();
    assert_eq!(reverted.text(&format!("{SECRET}.arn")), before.text(&format!("{SECRET}.arn")));
    assert_eq!(reverted.text(&format!("{REPLICA}.key_state")), "Enabled");
    reverted.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn a_protected_secret_keeps_its_replicas() {
    for own in [true, false] {
        let mut sim = Sim::new();
        sim.set(
            SECRET,
            json!({"name": "app/db", "deletion_protection": own, "replica": {"region": OTHER_REGION}}),
        );
        sim.apply().await.expect_success();
        sim.provider(json!({"safeguards": {"deletion_protection": !own}}));
        let arn = sim.text(&format!("{SECRET}.replica_arns.{OTHER_REGION}"));
        sim.patch(SECRET, json!({"replica": null}))
            .plan()
            .await
            .assert_error("deletion_protection")
            .assert_error(&arn);
        sim.patch(SECRET, json!({"replica": {"region": unknown("us-west-2")}}))
            .apply()
            .await
            .assert_error(&arn);
        assert_eq!(describe_secret(&sim.aws.in_region(OTHER_REGION), "app/db")["ARN"], arn);

        sim.provider(json!({"safeguards": {"deletion_protection": !own, "allow_destroy": [arn]}}));
        sim.patch(SECRET, json!({"replica": null}))
            .apply()
            .await
            .expect_success()
            .assert_warning("deletes the replica");
        assert_eq!(
            sim.aws.in_region(OTHER_REGION).secrets("DescribeSecret", json!({"SecretId": "app/db"})).ok(),
            None
        );
        sim.plan_destroy().await.assert_error("deletion_protection");
    }
}

#[test]
fn invalid_safeguards_are_refused() {
    let cases = [
        (json!({"allow_destroy": ["*"]}), "allow_destroy", "no patterns"),
        (json!({"allow_destroy": [" app/db"]}), "allow_destroy", "no patterns"),
        (json!({"allow_destroy": [""]}), "allow_destroy", "no patterns"),
        (
            json!({"allow_destroy": ["arn:aws:kms:us-east-1:111122223333:alias/app"]}),
            "allow_destroy",
            "alias",
        ),
        (json!({"protect_if_used_within_days": 0}), "protect_if_used_within_days", "from 1"),
    ];
    for (block, argument, advice) in cases {
        let report = Sim::new().provider(json!({"safeguards": block})).validate();
        report.assert_error_at(&format!("safeguards[0].{argument}"), advice);
    }
}
