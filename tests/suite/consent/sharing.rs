//! A resource does not delete or overwrite what belongs to another resource, another state or another person.

use aws_standin::{Fault, When};

use super::*;
use crate::edits::FIELDS;
use crate::edits::resources::parts;
use crate::faults::scenarios::policy;

const TAG: &str = "hardened_secretsmanager_tag.it";

/// For a key and a secret: its address and arguments, then its policy resource's type, the argument that names
/// the target, and the actions that the policy allows.
fn policy_holders() -> [(&'static str, Json, &'static str, &'static str, &'static str); 2] {
    [
        (KEY, json!({}), "hardened_kms_key_policy", "key_id", "kms:*"),
        (
            SECRET,
            json!({"name": DB}),
            "hardened_secretsmanager_secret_policy",
            "secret_arn",
            "secretsmanager:*",
        ),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_moves_into_the_block_of_its_key_or_secret_stays() {
    for (holder, arguments, ty, target, actions) in policy_holders() {
        for is_aliased in [false, true] {
            let (mut sim, resource) = (Sim::new(), format!("{ty}.it"));
            sim.set(holder, arguments.clone());
            sim.set(&resource, json!({target: arn_of(holder), "policy": policy("Ours", actions)}));
            if is_aliased {
                sim.give_to_second_alias(&resource);
            }
            converge(&mut sim).await;
            let plan =
                sim.remove(&resource).patch(holder, json!({"policy": policy("Ours", actions)})).plan().await;
            sim.apply_plan(&plan).await.expect_success();
            assert_eq!(sim.aws.writes(), [], "{ty}");
            sim.plan().await.assert_empty();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn two_different_policies_are_refused_and_two_equal_ones_are_not() {
    for (holder, arguments, ty, target, actions) in policy_holders() {
        let (mut sim, resource) = (Sim::new(), format!("{ty}.it"));
        converge(sim.set(holder, arguments).patch(holder, json!({"policy": policy("Ours", actions)}))).await;
        sim.set(&resource, json!({target: arn_of(holder), "policy": policy("Other", actions)}));
        sim.plan().await.assert_error("Two resources write different policies");
        sim.fork().give_to_second_alias(&resource).plan().await.assert_error("Two resources write");
        converge(sim.patch(&resource, json!({"policy": policy("Ours", actions)}))).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_part_that_is_renamed_into_another_provider_alias_is_there_afterwards() {
    for part in parts() {
        for creates_first in [false, true] {
            let (mut sim, arn) = part.applied().await;
            let (old, new) = (part.address(), format!("{}.renamed", part.ty));
            converge(sim.patch(&old, json!({"lifecycle": {"create_before_destroy": creates_first}}))).await;
            let plan = sim.rename(&old, &new).give_to_second_alias(&new).plan().await;
            part.assert_survives_every_order(&sim, &plan, &arn, 4).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_member_named_secret_is_removed_while_the_secret_changes() {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": DB}));
    converge(sim.set(
        FIELDS,
        json!({"secret_id": arn_of(SECRET), "fields": {"secret": "a", "policy": "b", "host": "db"}}),
    ))
    .await;
    sim.patch(SECRET, json!({"description": "new"})).patch(FIELDS, json!({"fields": {"host": "db"}}));
    sim.apply().await.expect_success();
    assert_eq!(sim.aws.live_value(DB).unwrap(), r#"{"host":"db"}"#);
}

fn tags(sim: &Sim) -> Json {
    sim.aws.secrets("DescribeSecret", json!({"SecretId": DB})).unwrap()["Tags"].take()
}

#[tokio::test(start_paused = true)]
async fn a_tag_that_someone_has_changed_stays() {
    let mut sim = Sim::new();
    create_secret(&sim.aws, DB, None);
    converge(sim.set(TAG, json!({"secret_id": DB, "key": "team", "value": "ours"}))).await;
    let theirs = json!([{"Key": "team", "Value": "theirs"}]);
    sim.aws.secrets("TagResource", json!({"SecretId": DB, "Tags": theirs})).unwrap();
    sim.destroy().await.expect_success().assert_warning("stays on the secret");
    assert_eq!(tags(&sim), theirs);
}

#[tokio::test(start_paused = true)]
async fn a_tag_that_moves_into_the_secrets_block_stays() {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": DB}));
    sim.set(TAG, json!({"secret_id": arn_of(SECRET), "key": "team", "value": "ours"}))
        .apply()
        .await
        .expect_success();
    sim.remove(TAG).patch(SECRET, json!({"tags": {"team": "ours"}})).apply().await.expect_success();
    assert_eq!(tags(&sim), json!([{"Key": "team", "Value": "ours"}]));
}

fn replicate(sim: &Sim) {
    let input = json!({"SecretId": DB, "AddReplicaRegions": [{"Region": OTHER_REGION}]});
    sim.aws.secrets("ReplicateSecretToRegions", input).unwrap();
}

fn has_replica(sim: &Sim) -> bool {
    sim.aws.in_region(OTHER_REGION).secrets("DescribeSecret", json!({"SecretId": DB})).is_ok()
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_an_import_finds_stays_unless_the_block_has_listed_it() {
    let mut sim = Sim::new();
    create_secret(&sim.aws, DB, Some("theirs"));
    replicate(&sim);
    sim.set(SECRET, json!({"name": DB}));
    let [mut by_block, mut by_command, mut listed] = [(); 3].map(|()| sim.fork());
    by_block.import_block(SECRET, DB);
    by_command.import(SECRET, DB).await.expect_success();
    by_command.refresh().await.expect_success();
    for mut sim in [by_block, by_command] {
        sim.apply().await.expect_success().assert_warning("stays");
        sim.plan().await.assert_empty().assert_no_warnings();
        assert!(has_replica(&sim));
    }
    listed.patch(SECRET, json!({"replica": {"region": OTHER_REGION}})).import_block(SECRET, DB);
    listed.apply().await.assert_empty();
    listed.patch(SECRET, json!({"replica": null})).apply().await.expect_success();
    assert!(!has_replica(&listed));
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_someone_adds_stays_and_a_new_block_takes_it_over() {
    let mut sim = Sim::new();
    converge(sim.set(SECRET, json!({"name": DB}))).await;
    replicate(&sim);
    sim.plan().await.assert_empty();
    sim.patch(SECRET, json!({"description": "new"})).apply().await.expect_success();
    assert!(has_replica(&sim));
    sim.patch(SECRET, json!({"replica": {"region": OTHER_REGION}})).apply().await.expect_success();
    assert_eq!(sim.aws.count("ReplicateSecretToRegions"), 0);
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn force_overwrite_spares_a_protected_secret_of_the_same_name() {
    const SAME_NAME: &str = "hardened_secretsmanager_secret.namesake";
    let forcing =
        json!({"name": DB, "force_overwrite_replica_secret": true, "replica": {"region": OTHER_REGION}});
    let mut sim = Sim::new();
    converge(sim.set(SAME_NAME, json!({"name": DB, "region": OTHER_REGION, "deletion_protection": true})))
        .await;
    let (arn, there) = (sim.text(&format!("{SAME_NAME}.arn")), sim.aws.in_region(OTHER_REGION));
    sim.set(SECRET, forcing.clone()).apply().await.assert_error("deletion_protection");

    let mut other_state = Sim::on(&sim.aws);
    other_state.set(SECRET, forcing).provider(json!({"safeguards": {"deletion_protection": true}}));
    other_state.plan().await.assert_error("deletion_protection");
    assert!(is_active(&there, &arn));
    other_state.provider(json!({"safeguards": null})).apply().await.expect_success();
    assert!(!is_active(&there, &arn));
}

#[tokio::test(start_paused = true)]
async fn an_empty_secret_of_another_state_is_not_taken_after_a_server_error() {
    let mut sim = Sim::new();
    Sim::on(&sim.aws).set(SECRET, json!({"name": DB})).apply().await.expect_success();
    sim.aws.inject(When::next("CreateSecret"), Fault::ServerError);
    sim.set(SECRET, json!({"name": DB})).apply().await.assert_error("already exists");
    assert!(!sim.has(SECRET));
}

#[tokio::test(start_paused = true)]
async fn a_write_only_member_that_shifts_to_another_block_keeps_its_value() {
    let with = |name: &str, value: &str| json!({"secret_id": DB, "fields_wo": {name: value}, "fields_wo_version": 1});
    let mut sim = Sim::new();
    create_secret(&sim.aws, DB, None);
    converge(sim.set(FIELDS, with("b", "first"))).await;
    sim.set(FIELDS, with("a", "new")).set("hardened_secretsmanager_secret_fields.next", with("b", "another"));
    for (sim, report) in sim.apply_in_every_order(&sim.plan().await).await {
        report.expect_success();
        let live: Json = sim.aws.live_value(DB).unwrap().parse().unwrap();
        assert_eq!(live, json!({"a": "new", "b": "first"}), "{:?}", sim.order);
    }
}
