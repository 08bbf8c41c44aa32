//! Where AWS is less kind than its API suggests. Every test's secret is named `app/db`.

mod access;
mod grants;
mod managed_rotation;
mod names;
mod principals;
mod replicas;
mod restoring;
mod rotation;
mod tags;

use std::time::Duration;

use aws_standin::{Aws, Fault, When};
use serde_json::{Value as Json, json};

use crate::rig::{Action, Sim};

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
const FUNCTION: &str = "arn:aws:lambda:us-east-1:111122223333:function:rotate";
const OTHER_ACCOUNT: &str = "444455556666";
const OTHER_REGION: &str = "eu-west-1";

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn text(value: &Json) -> String {
    value.as_str().unwrap().to_owned()
}

/// Gives its ARN.
fn new_key(aws: &Aws) -> String {
    text(&aws.kms("CreateKey", json!({"MultiRegion": true})).unwrap()["KeyMetadata"]["Arn"])
}

/// Gives its ARN.
fn new_secret(aws: &Aws, value: &str) -> String {
    text(&aws.secrets("CreateSecret", json!({"Name": NAME, "SecretString": value})).unwrap()["ARN"])
}

/// Calls an operation on the secret, as someone else.
#[track_caller]
fn outside(aws: &Aws, operation: &str, mut input: Json) -> Json {
    input["SecretId"] = NAME.into();
    aws.secrets(operation, input).unwrap()
}

#[track_caller]
fn describe(aws: &Aws) -> Json {
    outside(aws, "DescribeSecret", json!({}))
}

#[track_caller]
fn live(aws: &Aws) -> String {
    aws.live_value(NAME).expect("the secret has a value")
}

fn statement(effect: &str, principal: &str, action: impl Into<Json>) -> Json {
    json!({"Effect": effect, "Principal": {"AWS": principal}, "Action": action.into(), "Resource": "*"})
}

fn policy(statements: &[Json]) -> Json {
    json!({"Version": "2012-10-17", "Statement": statements})
}

fn monthly(secret_id: &str) -> Json {
    let rules = json!({"automatically_after_days": 30});
    json!({"secret_id": secret_id, "rotation_lambda_arn": FUNCTION, "rotation_rules": rules})
}

/// One resource that makes something new, not yet applied.
fn creating(address: &str) -> Sim {
    let mut sim = Sim::new();
    let config = match address {
        KEY => json!({}),
        REPLICA_KEY => json!({"primary_key_arn": new_key(&sim.aws), "region": OTHER_REGION}),
        KEY_POLICY => json!({"key_id": new_key(&sim.aws)}),
        GRANT => json!({"key_id": new_key(&sim.aws), "grantee_principal": APP, "operations": ["Decrypt"]}),
        SECRET => json!({"name": NAME}),
        SECRET_POLICY => json!({"secret_arn": new_secret(&sim.aws, "first")}),
        _ => panic!("{address} has no plain configuration"),
    };
    sim.set(address, config);
    sim
}

/// Applies, sees an empty plan, and gives the writes.
async fn converge(sim: &mut Sim) -> Vec<String> {
    sim.aws.take_calls();
    sim.apply().await.expect_success();
    sim.plan().await.assert_empty();
    sim.aws.writes().into_iter().map(|call| call.operation).collect()
}

/// Neither the apply nor the empty plan after it has a warning.
async fn converge_quietly(sim: &mut Sim) {
    sim.apply().await.expect_success().assert_no_warnings();
    sim.plan().await.assert_empty().assert_no_warnings();
}
