//! Checks callers whose permissions depend on request parameters, on version labels, on time, or on a policy
//! that the same apply writes.

use aws_standin::CALLER;

use super::*;

fn admin_policy(principal: &str) -> Json {
    policy(&[statement("Allow", principal, "kms:*")])
}

#[tokio::test(start_paused = true)]
async fn a_flag_that_policies_test_for_is_sent_only_when_true() {
    for address in [KEY, REPLICA_KEY, KEY_POLICY] {
        let mut sim = configured(address);
        sim.aws.deny_parameter("BypassPolicyLockoutSafetyCheck");
        converge(sim.patch(address, json!({"policy": admin_policy(ROOT)}))).await;
        converge(sim.patch(address, json!({"policy": admin_policy(CALLER)}))).await;
        let bypassing = json!({"policy": admin_policy(APP), "bypass_policy_lockout_safety_check": true});
        sim.clone().patch(address, bypassing).apply().await.assert_error("kms:PutKeyPolicy");
        sim.destroy().await.expect_success();
    }
    let mut sim = configured(SECRET);
    sim.aws.deny_parameter("ForceOverwriteReplicaSecret");
    converge_without_warnings(sim.patch(SECRET, json!({"replica": {"region": OTHER_REGION}}))).await;
}

/// Arguments that change several settings, but not the policy.
fn other_changes(address: &str) -> Json {
    match address {
        KEY => {
            json!({"description": "new", "tags": {"a": "1"}, "enable_key_rotation": true, "is_enabled": false})
        }
        REPLICA_KEY => json!({"description": "new", "tags": {"a": "1"}, "enabled": false}),
        _ => json!({"description": "new", "tags": {"a": "1"}, "replica": {"region": OTHER_REGION}}),
    }
}

/// A policy that allows everything but these operations.
fn allow_all_but(address: &str, operations: &[&str]) -> Json {
    let service = if address == SECRET { "secretsmanager" } else { "kms" };
    let mut statements = vec![statement("Allow", ROOT, format!("{service}:*"))];
    statements.extend(operations.iter().map(|it| statement("Deny", CALLER, format!("{service}:{it}"))));
    policy(&statements)
}

#[tokio::test(start_paused = true)]
async fn a_policy_may_grant_or_take_away_what_the_same_apply_needs() {
    let all: &[&str] = &["Update*", "Tag*", "Enable*", "Disable*", "Replicate*"];
    let (some, others) = all.split_at(2);
    let rotation: &[&str] = &["EnableKeyRotation"];
    for address in [KEY, REPLICA_KEY, SECRET] {
        for (before, after) in [(all, &[][..]), (&[], all), (some, others), (others, some), (rotation, &[])] {
            let mut sim = configured(address);
            converge(sim.patch(address, json!({"policy": allow_all_but(address, before)}))).await;
            sim.aws.enforce_policies();
            sim.patch(address, other_changes(address));
            converge(sim.patch(address, json!({"policy": allow_all_but(address, after)}))).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn other_changes_are_made_before_a_policy_that_locks_the_caller_out() {
    let mut sim = configured(KEY);
    converge(&mut sim).await;
    sim.aws.enforce_policies();
    sim.patch(KEY, json!({"description": "theirs", "enable_key_rotation": true}));
    sim.patch(KEY, json!({"policy": admin_policy(APP), "bypass_policy_lockout_safety_check": true}));
    sim.apply().await.expect_success();
    let ask = |operation| sim.aws.kms(operation, json!({"KeyId": sim.state(KEY)["id"]})).unwrap();
    assert_eq!(ask("DescribeKey")["KeyMetadata"]["Description"], "theirs");
    assert_eq!(ask("GetKeyRotationStatus")["KeyRotationEnabled"], true);
    assert!(text(&ask("GetKeyPolicy")["Policy"]).contains(APP));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_neither_policy_allows_is_an_error() {
    let mut sim = configured(KEY);
    converge(&mut sim).await;
    sim.aws.deny("kms:UpdateKeyDescription");
    sim.patch(KEY, json!({"description": "new", "policy": admin_policy(CALLER)}));
    sim.apply().await.assert_error("Allow kms:UpdateKeyDescription");
    assert_eq!(sim.state(KEY)["description"], "");
}

#[tokio::test(start_paused = true)]
async fn a_brief_denial_of_access_to_a_new_object_is_retried() {
    for address in [KEY, REPLICA_KEY, SECRET] {
        let mut sim = configured(address);
        tokio::time::sleep(seconds(60)).await;
        sim.aws.access_takes(seconds(3));
        sim.patch(address, other_changes(address))
            .patch(address, json!({"policy": allow_all_but(address, &[])}));
        converge_without_warnings(&mut sim).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_role_that_may_read_only_the_current_version_sees_drift() {
    let mut sim = Sim::new();
    create_secret(&sim.aws, "{}");
    sim.aws.allow_reading_only("AWSCURRENT");
    converge_without_warnings(sim.set(FIELDS, json!({"secret_id": NAME, "fields": {"host": "a"}}))).await;
    let version_id = sim.aws.rotate_secret(NAME, r#"{"host":"b"}"#);
    let by_id = json!({"secret_id": NAME, "version_id": version_id});
    sim.read("hardened_secretsmanager_secret_version", by_id).await.expect_success();
    sim.apply().await.assert_changes(&[(FIELDS, Action::Update)]).assert_no_warnings();
    assert_eq!(live_value(&sim.aws), r#"{"host":"a"}"#);
}

#[tokio::test(start_paused = true)]
async fn a_role_that_may_read_only_the_current_version_adopts_an_equal_value() {
    let mut sim = Sim::new();
    create_secret(&sim.aws, "first");
    sim.aws.allow_reading_only("AWSCURRENT");
    converge_without_warnings(sim.set(VERSION, json!({"secret_id": NAME, "secret_string": "first"}))).await;
    assert_eq!(sim.aws.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn a_denied_key_is_not_blamed_on_secrets_manager() {
    let mut sim = configured(SECRET);
    let key = create_key(&sim.aws);
    converge(sim.patch(SECRET, json!({"kms_key_id": key}))).await;
    sim.aws.deny("kms:*");
    sim.set(VERSION, json!({"secret_id": NAME, "secret_string": "Access"}));
    let write = sim.apply().await;
    write.assert_error("kms:GenerateDataKey and kms:Decrypt").assert_never_says("Allow secretsmanager:");
    sim.remove(VERSION).aws.rotate_secret(NAME, "{}");
    let read = sim.read("hardened_secretsmanager_secret_version", json!({"secret_id": NAME})).await;
    read.assert_error("Allow kms:Decrypt").assert_never_says("Allow secretsmanager:");
    let key = create_key(&sim.aws);
    sim.patch(SECRET, json!({"kms_key_id": key})).apply().await.assert_error("kms:Encrypt");
}

#[tokio::test(start_paused = true)]
async fn rotation_that_is_switched_off_on_another_accounts_secret_is_planned_again() {
    let mut sim = Sim::new();
    let owner = sim.aws.in_account(OTHER_ACCOUNT);
    let arn = create_secret(&owner, "first");
    let sharing = policy(&[statement("Allow", ROOT, "secretsmanager:*")]);
    call_on_secret(&owner, "PutResourcePolicy", json!({"ResourcePolicy": sharing.to_string()}));
    converge(sim.set(ROTATION, monthly_rotation(&arn))).await;
    call_on_secret(&owner, "CancelRotateSecret", json!({}));
    sim.apply().await.assert_changes(&[(ROTATION, Action::Create)]);
    assert_eq!(describe(&owner)["RotationEnabled"], true);
    sim.destroy().await.expect_success();
}
