//! Rotating a key to new material.

use aws_standin::{Fault, REGION, When};

use super::*;

async fn replicated() -> Sim {
    let mut sim = key_with_material(json!({"multi_region": true})).await;
    sim.add_replica(1).apply_and_verify().await;
    sim
}

#[tokio::test(start_paused = true)]
async fn the_key_rotates_to_new_material_and_old_ciphertexts_still_decrypt() {
    let mut sim = Sim::new();
    sim.set(EXTERNAL, json!({"key_material_base64": material(1), "deletion_protection": true}))
        .apply_and_verify()
        .await;
    let blob = sim.aws.encrypt(&sim.external_id(), b"text", Json::Null);
    sim.aws.key_rotation_takes(seconds(8));
    sim.aws.lag(seconds(5));
    let report = sim.patch(EXTERNAL, json!({"key_material_base64": material(2)})).apply().await;
    report.assert_changes(&[(EXTERNAL, Action::Update)]).assert_warning("cannot be undone");
    sim.assert_live(REGION, "Enabled", Some(2));
    assert_eq!(sim.aws.decrypt(&blob, Json::Null).unwrap(), b"text");
    sim.plan().await.assert_empty().assert_no_warnings();
}

#[tokio::test(start_paused = true)]
async fn replicas_rotate_with_their_primary_whether_or_not_they_are_given_the_material() {
    let mut sim = replicated().await;
    sim.patch(REPLICA, json!({"valid_to": in_days(100)})).apply_and_verify().await;
    sim.patch(EXTERNAL, write_only(2)).apply_and_verify().await;
    sim.assert_live(WEST, "Enabled", Some(2));
    sim.patch(EXTERNAL, write_only(3)).patch(REPLICA, write_only(3)).apply_and_verify().await;
    [REGION, WEST].iter().for_each(|region| sim.assert_live(region, "Enabled", Some(3)));
    sim.patch(REPLICA, write_only(4)).apply().await.assert_error("Give it to the primary first");
}

#[tokio::test(start_paused = true)]
async fn a_disabled_key_or_replica_stops_a_rotation_before_it_starts() {
    for (disabled, advice) in [(REPLICA, "disabled one in us-west-2"), (EXTERNAL, "`enabled = true`")] {
        let mut sim = replicated().await;
        sim.patch(disabled, json!({"enabled": false})).apply_and_verify().await;
        sim.patch(EXTERNAL, write_only(2)).apply().await.assert_error(advice);
        let listed =
            sim.call_on_external_key("ListKeyRotations", json!({"IncludeKeyMaterial": "ALL_KEY_MATERIAL"}));
        assert_eq!(listed["Rotations"].as_array().unwrap().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotation_that_stops_half_way_is_finished_by_the_next_apply() {
    let mut sim = replicated().await;
    sim.aws.inject(When::always("ImportKeyMaterial").in_region(WEST), Fault::Denied);
    sim.patch(EXTERNAL, write_only(2)).apply().await.assert_error("the replica in us-west-2");
    sim.aws.clear_faults();
    sim.assert_live(REGION, "Enabled", Some(1));
    sim.patch(EXTERNAL, write_only(3)).apply().await.assert_error("delete-imported-key-material");
    sim.patch(EXTERNAL, write_only(2)).apply_and_verify().await;
    sim.assert_live(WEST, "Enabled", Some(2));
}

#[tokio::test(start_paused = true)]
async fn write_only_material_rotates_only_when_its_version_changes() {
    let mut sim = key_with_material(json!({})).await;
    sim.patch(EXTERNAL, json!({"key_material_base64_wo": material(2)})).plan().await.assert_empty();
    sim.patch(EXTERNAL, json!({"valid_to": in_days(100)})).apply().await.assert_error("_wo_version");
    sim.assert_live(REGION, "Enabled", Some(1));
}

#[tokio::test(start_paused = true)]
async fn earlier_material_does_not_rotate_back() {
    let mut sim = key_with_material(json!({})).await;
    sim.patch(EXTERNAL, write_only(2)).apply_and_verify().await;
    sim.patch(EXTERNAL, write_only(1)).apply().await.expect_success().assert_warning("does not rotate back");
    sim.assert_live(REGION, "Enabled", Some(2));
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn a_new_replica_of_a_rotated_key_names_the_generation_that_it_lacks() {
    let mut sim = key_with_material(json!({"multi_region": true})).await;
    let first = sim.text(&format!("{EXTERNAL}.key_material_id"));
    sim.patch(EXTERNAL, write_only(2)).apply_and_verify().await;
    sim.add_replica(2).apply().await.assert_error(&format!("generation 1 of 2: {first}"));
    sim.untaint(REPLICA);
    sim.apply().await.assert_error(&first);
    sim.patch(REPLICA, write_only(1))
        .patch(REPLICA, json!({"restore_if_deleted": true}))
        .apply_and_verify()
        .await;
    sim.assert_live(WEST, "Enabled", Some(2));
}

#[tokio::test(start_paused = true)]
async fn either_resource_rotates_the_key_once_the_primary_has_moved() {
    let mut sim = key_with_material(json!({"multi_region": true})).await;
    sim.add_replica(1).patch(REPLICA, json!({"primary_region": WEST})).apply_and_verify().await;
    assert_eq!(sim.aws.keys()[0]["MultiRegionConfiguration"]["PrimaryKey"]["Region"], WEST);
    for (address, generation) in [(EXTERNAL, 2), (REPLICA, 3)] {
        sim.patch(address, write_only(generation)).apply_and_verify().await;
        [REGION, WEST].iter().for_each(|region| sim.assert_live(region, "Enabled", Some(generation)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_without_material_that_is_to_be_the_primary_fails_the_apply() {
    let mut sim = key_with_material(json!({"multi_region": true})).await;
    sim.set(REPLICA, json!({"primary_key_arn": format!("${{{EXTERNAL}.arn}}"), "region": WEST}))
        .apply_and_verify()
        .await;
    sim.patch(REPLICA, json!({"primary_region": WEST}))
        .apply()
        .await
        .assert_error_at("primary_region", "material");
}

#[tokio::test(start_paused = true)]
async fn after_a_failover_the_two_resources_swap_types_without_a_write_and_still_rotate() {
    let (key, replica) = ("hardened_kms_external_key.west", "hardened_kms_replica_external_key.east");
    let mut sim = key_with_material(json!({"multi_region": true})).await;
    sim.add_replica(1).apply_and_verify().await;
    let id = sim.external_id();
    sim.call_on_external_key("UpdatePrimaryRegion", json!({"PrimaryRegion": WEST}));
    pass_days(1).await;
    sim.refresh().await.expect_success();

    sim.set(key, write_only(1)).patch(key, json!({"multi_region": true, "region": WEST}));
    sim.set(replica, write_only(1)).patch(replica, json!({"primary_key_arn": format!("${{{key}.arn}}")}));
    sim.moved(REPLICA, key).await.expect_success();
    sim.moved(EXTERNAL, replica).await.expect_success();
    sim.plan().await.assert_empty().assert_no_warnings();

    sim.patch(key, write_only(2)).patch(replica, write_only(2)).apply_and_verify().await;
    for region in [REGION, WEST] {
        assert_eq!(sim.aws.in_region(region).current_material(&id), Some(vec![2; 32]));
    }
}
