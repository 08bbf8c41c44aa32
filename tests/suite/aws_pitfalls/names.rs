//! Checks the ids, ARNs and aliases that AWS treats as different names, and secret names that only AWS may assign.

use super::*;

fn with_key<'a>(sim: &'a mut Sim, key: &str) -> &'a mut Sim {
    sim.patch(SECRET, json!({"kms_key_id": key}))
}

/// Creates `alias/x` on a new key, and returns the ARN of the alias.
fn create_alias(aws: &Aws) -> String {
    let key = create_key(aws);
    aws.kms("CreateAlias", json!({"AliasName": "alias/x", "TargetKeyId": key})).unwrap();
    format!("{}:alias/x", key.rsplit_once(':').unwrap().0)
}

#[tokio::test(start_paused = true)]
async fn a_keys_arn_is_written_in_place_of_its_id() {
    let mut sim = configured(SECRET);
    let (ours, theirs) = (create_key(&sim.aws), create_key(&sim.aws.in_region(OTHER_REGION)));
    let id = |arn: &str| arn.rsplit('/').next().unwrap().to_owned();
    let keys = |primary: &str, replica: &str| json!({"kms_key_id": primary, "replica": {"region": OTHER_REGION, "kms_key_id": replica}});
    converge(sim.patch(SECRET, keys(&id(&ours), &id(&theirs)))).await;
    converge(sim.patch(SECRET, keys(&ours, &theirs))).await;
    let live = describe(&sim.aws);
    assert_eq!([&live["KmsKeyId"], &live["ReplicationStatus"][0]["KmsKeyId"]], [&ours, &theirs]);
    // The ARN works for every caller that the id works for, so going back to the id needs no write.
    assert_eq!(converge(sim.patch(SECRET, keys(&id(&ours), &id(&theirs)))).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn an_alias_of_another_account_is_another_key() {
    let mut sim = configured(SECRET);
    create_alias(&sim.aws);
    let theirs = create_alias(&sim.aws.in_account(OTHER_ACCOUNT));
    for key in ["alias/x", &theirs, "alias/x"] {
        converge(with_key(&mut sim, key)).await;
        assert_eq!(describe(&sim.aws)["KmsKeyId"], key);
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_name_that_aws_shows_as_an_arn_is_no_drift() {
    let mut sim = configured(SECRET);
    let arn = create_alias(&sim.aws);
    converge(with_key(&mut sim, "alias/x")).await;
    call_on_secret(&sim.aws, "UpdateSecret", json!({"KmsKeyId": arn}));
    sim.plan().await.assert_empty();
    sim.state_rm(SECRET);
    sim.import(SECRET, NAME).await.expect_success();
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_a_service_named_can_be_referred_to() {
    let mut sim = Sim::new();
    let arn = sim.aws.add_rds_secret(RDS_NAME, "{}");
    let secret = sim.read("hardened_secretsmanager_secret", json!({"name": RDS_NAME})).await;
    assert_eq!(secret.value()["arn"], arn);
    let version = sim.read("hardened_secretsmanager_secret_version", json!({"secret_id": RDS_NAME})).await;
    assert_eq!(version.value()["secret_string"], "{}");
    sim.set("ephemeral.hardened_secretsmanager_secret_version.it", json!({"secret_id": RDS_NAME}));
    sim.set(ROTATION, monthly_rotation(RDS_NAME)).patch(ROTATION, json!({"rotation_lambda_arn": null}));
    assert_eq!(converge(&mut sim).await, ["RotateSecret"]);
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_a_service_named_can_be_imported_but_not_created() {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": RDS_NAME})).plan().await.assert_error_at("name", "Use only ASCII");
    sim.aws.add_rds_secret(RDS_NAME, "{}");
    sim.import(SECRET, RDS_NAME).await.expect_success();
    sim.plan().await.assert_empty();
    sim.plan_replace(SECRET).await.assert_error_at("name", "Use only ASCII");
}
