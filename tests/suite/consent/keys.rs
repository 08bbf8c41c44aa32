//! A key is not deleted while something in the configuration is still encrypted under it.

use super::*;

const OLD: &str = "hardened_kms_key.old";
const ALIAS: &str = "hardened_kms_alias.it";
const KEY_STILL_NEEDED: &str = "which is still needed";

/// A secret with a value, under a key that has `force_destroy`. Also returns the key's ARN.
async fn secret_under_key() -> (Sim, String) {
    let mut sim = Sim::new();
    sim.set(OLD, json!({"force_destroy": true})).set(SECRET, json!({"name": DB, "kms_key_id": arn_of(OLD)}));
    converge(&mut sim).await;
    sim.aws.rotate_secret(DB, "rotated");
    let arn = sim.text(&format!("{OLD}.arn"));
    (sim, arn)
}

fn move_to_new_key(sim: &mut Sim) -> &mut Sim {
    sim.set(KEY, json!({})).patch(SECRET, json!({"kms_key_id": arn_of(KEY)}))
}

#[track_caller]
fn assert_readable(sim: &Sim) {
    assert_eq!(sim.aws.live_value(DB).as_deref(), Some("rotated"));
}

#[tokio::test(start_paused = true)]
async fn moving_a_secret_and_deleting_its_old_key_takes_two_applies() {
    let (mut sim, old) = secret_under_key().await;
    for is_aliased in [false, true] {
        let mut both = sim.fork();
        move_to_new_key(&mut both).remove(OLD).provider(json!({"safeguards": {"allow_destroy": [old]}}));
        if is_aliased {
            both.give_to_second_alias(SECRET);
        }
        both.plan().await.assert_error(KEY_STILL_NEEDED).assert_error(DB).assert_error("Move first");
    }
    move_to_new_key(&mut sim).apply().await.expect_success();
    sim.remove(OLD).apply().await.expect_success();
    assert!(!is_active(&sim.aws, &old));
    assert_readable(&sim);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_passes_only_if_it_creates_first() {
    let (mut sim, old) = secret_under_key().await;
    let plan = sim.plan_replace(OLD).await;
    sim.apply_plan(&plan).await.assert_error(KEY_STILL_NEEDED).assert_error("create_before_destroy");
    assert!(is_active(&sim.aws, &old));
    let plan = sim.create_before_destroy(OLD).plan_replace(OLD).await;
    sim.apply_plan(&plan).await.expect_success();
    assert!(!is_active(&sim.aws, &old));
    assert_readable(&sim);
}

#[tokio::test(start_paused = true)]
async fn a_destroy_of_both_takes_one_command_and_no_read_of_the_key() {
    let (mut sim, old) = secret_under_key().await;
    sim.aws.deny("secretsmanager:ListSecretVersionIds");
    sim.destroy().await.expect_success();
    assert!(!is_active(&sim.aws, &old));
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_is_moved_onto_the_key_after_the_plan_stops_its_deletion() {
    let (mut sim, old) = secret_under_key().await;
    converge(move_to_new_key(&mut sim)).await;
    let plan = sim.remove(OLD).plan().await;
    sim.aws.secrets("UpdateSecret", json!({"SecretId": DB, "KmsKeyId": old})).unwrap();
    sim.apply_plan(plan.expect_success()).await.assert_error(KEY_STILL_NEEDED);
    assert_readable(&sim);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_a_replica_uses_is_not_deleted() {
    let mut sim = Sim::new();
    converge(sim.set(OLD, json!({"force_destroy": true, "region": OTHER_REGION}))).await;
    let replica = json!({"region": OTHER_REGION, "kms_key_id": sim.text(&format!("{OLD}.id"))});
    converge(sim.set(SECRET, json!({"name": DB, "replica": replica}))).await;
    sim.remove(OLD).plan().await.assert_error(KEY_STILL_NEEDED).assert_error("the replica of secret");
}

#[tokio::test(start_paused = true)]
async fn a_change_of_key_fails_until_the_value_is_encrypted_again() {
    let (mut sim, old) = secret_under_key().await;
    sim.aws.deny("kms:Encrypt");
    for _ in 0..2 {
        move_to_new_key(&mut sim).apply().await.assert_error("still encrypted under").assert_error(&old);
    }
    sim.fork().remove(OLD).plan().await.assert_error(KEY_STILL_NEEDED);
    sim.aws.allow_all();
    converge(sim.patch(SECRET, json!({"kms_key_id": arn_of(OLD)}))).await;
    converge(move_to_new_key(&mut sim)).await;
    sim.remove(OLD).apply().await.expect_success();
    assert_readable(&sim);
}

#[tokio::test(start_paused = true)]
async fn the_old_key_is_still_needed_after_its_alias_moves() {
    let under_alias = [
        (
            "hardened_kms_ciphertext.it",
            json!({"key_id": "alias/app", "plaintext_wo": "a", "plaintext_wo_version": "1"}),
        ),
        (SECRET, json!({"name": DB, "kms_key_id": "alias/app"})),
    ];
    for (address, arguments) in under_alias {
        let mut sim = Sim::new();
        sim.set(OLD, json!({"force_destroy": true}))
            .set(ALIAS, json!({"name": "alias/app", "target_key_id": arn_of(OLD)}));
        converge(sim.set(address, arguments).patch(address, json!({"depends_on": [ALIAS]}))).await;
        if address == SECRET {
            sim.aws.rotate_secret(DB, "rotated");
        }
        let old = sim.text(&format!("{OLD}.arn"));
        sim.set(KEY, json!({})).patch(ALIAS, json!({"target_key_id": arn_of(KEY)}));
        sim.fork().remove(OLD).plan().await.assert_error(KEY_STILL_NEEDED);
        converge(&mut sim).await;
        sim.remove(OLD).apply().await.assert_error(KEY_STILL_NEEDED);
        assert!(is_active(&sim.aws, &old), "{address}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_whose_key_cannot_be_used_warns_on_every_plan() {
    for (operation, problem) in
        [("DisableKey", "disabled"), ("ScheduleKeyDeletion", "scheduled for deletion")]
    {
        let mut sim = Sim::new();
        let key = create_key(&sim.aws, json!({}));
        converge(sim.set(SECRET, json!({"name": DB, "kms_key_id": key}))).await;
        sim.aws.kms(operation, json!({"KeyId": key})).unwrap();
        for _ in 0..2 {
            sim.apply().await.assert_empty().assert_warning(problem).assert_warning(&key).assert_warning(DB);
        }
        sim.aws.deny("kms:DescribeKey");
        sim.plan().await.assert_empty().assert_no_warnings();
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_not_restored_under_a_key_that_is_pending_deletion() {
    let (mut sim, old) = secret_under_key().await;
    sim.destroy().await.expect_success();
    let report = sim.patch(SECRET, json!({"restore_if_deleted": true})).apply().await;
    report.assert_error(&old).assert_error("aws kms cancel-key-deletion");
    assert_eq!(sim.aws.count("RestoreSecret"), 0);
    for operation in ["CancelKeyDeletion", "EnableKey"] {
        sim.aws.kms(operation, json!({"KeyId": old})).unwrap();
    }
    converge(&mut sim).await;
    schedule_deletion(&sim.aws, &old);
    assert_readable(&sim);
}
