//! Checks that the provider copes with AWS behaviour that the API does not suggest. The secret in these tests
//! is named `app/db`, unless RDS owns it.

mod access;
mod grants;
mod names;
mod principals;
mod replicas;
mod restoring;
mod rotation;
mod tags;

use std::time::Duration;

use aws_standin::{Aws, Fault, When};
use serde_json::{Value as Json, json};

use crate::rig::{Action, OTHER_REGION, ROTATION_FUNCTION, Sim, text};

const KEY: &str = "hardened_kms_key.it";
const REPLICA_KEY: &str = "hardened_kms_replica_key.it";
const KEY_POLICY: &str = "hardened_kms_key_policy.it";
const GRANT: &str = "hardened_kms_grant.it";
const SECRET: &str = "hardened_secretsmanager_secret.it";
const VERSION: &str = "hardened_secretsmanager_secret_version.it";
const FIELDS: &str = "hardened_secretsmanager_secret_fields.it";
const SECRET_POLICY: &str = "hardened_secretsmanager_secret_policy.it";
const ROTATION: &str = "hardened_secretsmanager_secret_rotation.it";

const NAME: &str = "app/db";
const RDS_NAME: &str = "rds!db-0000";
const ROOT: &str = "arn:aws:iam::111122223333:root";
const APP: &str = "arn:aws:iam::111122223333:role/app";
const OTHER_ACCOUNT: &str = "444455556666";

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Creates a multi-region key outside Terraform, and returns its ARN.
fn create_key(aws: &Aws) -> String {
    text(&aws.kms("CreateKey", json!({"MultiRegion": true})).unwrap()["KeyMetadata"]["Arn"])
}

/// Creates the secret outside Terraform, and returns its ARN.
fn create_secret(aws: &Aws, value: &str) -> String {
    text(&aws.secrets("CreateSecret", json!({"Name": NAME, "SecretString": value})).unwrap()["ARN"])
}

/// Calls an operation on the secret outside Terraform.
#[track_caller]
fn call_on_secret(aws: &Aws, operation: &str, mut input: Json) -> Json {
    input["SecretId"] = NAME.into();
    aws.secrets(operation, input).unwrap()
}

#[track_caller]
fn describe(aws: &Aws) -> Json {
    call_on_secret(aws, "DescribeSecret", json!({}))
}

#[track_caller]
fn live_value(aws: &Aws) -> String {
    aws.live_value(NAME).expect("the secret has a value")
}

fn statement(effect: &str, principal: &str, action: impl Into<Json>) -> Json {
    json!({"Effect": effect, "Principal": {"AWS": principal}, "Action": action.into(), "Resource": "*"})
}

fn policy(statements: &[Json]) -> Json {
    json!({"Version": "2012-10-17", "Statement": statements})
}

fn monthly_rotation(secret_id: &str) -> Json {
    let rules = json!({"automatically_after_days": 30});
    json!({"secret_id": secret_id, "rotation_lambda_arn": ROTATION_FUNCTION, "rotation_rules": rules})
}

/// A minimal configuration of this resource, not yet applied. Whatever it refers to exists already.
fn configured(address: &str) -> Sim {
    let mut sim = Sim::new();
    let config = match address {
        KEY => json!({}),
        REPLICA_KEY => json!({"primary_key_arn": create_key(&sim.aws), "region": OTHER_REGION}),
        KEY_POLICY => json!({"key_id": create_key(&sim.aws)}),
        GRANT => json!({"key_id": create_key(&sim.aws), "grantee_principal": APP, "operations": ["Decrypt"]}),
        SECRET => json!({"name": NAME}),
        SECRET_POLICY => json!({"secret_arn": create_secret(&sim.aws, "first")}),
        _ => panic!("{address} has no plain configuration"),
    };
    sim.set(address, config);
    sim
}

/// Applies, asserts that the next plan is empty, and returns the names of the writes.
async fn converge(sim: &mut Sim) -> Vec<String> {
    sim.aws.take_calls();
    sim.apply().await.expect_success();
    sim.plan().await.assert_empty();
    sim.aws.writes().into_iter().map(|call| call.operation).collect()
}

/// Applies, and asserts that the next plan is empty and that neither gives a warning.
async fn converge_without_warnings(sim: &mut Sim) {
    sim.apply().await.expect_success().assert_no_warnings();
    sim.plan().await.assert_empty().assert_no_warnings();
}
