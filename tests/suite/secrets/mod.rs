//! Secrets Manager. Every test's secret is named `db`, and the helpers here act on that secret.

mod arguments;
mod cli;
mod consent;
mod deletion;
mod fields;
mod generate;
mod labels;
mod leaks;
mod listing;
mod ordering;
mod reading;
mod replicas;
mod roles;
mod secret;
mod settings;
mod tag;
mod takeover;
mod values;

use std::time::Duration;

use aws_standin::Aws;
use serde_json::{Value as Json, json};

use crate::rig::Sim;

const SECRET: &str = "hardened_secretsmanager_secret.db";
const VERSION: &str = "hardened_secretsmanager_secret_version.db";
const FIELDS: &str = "hardened_secretsmanager_secret_fields.db";
const POLICY: &str = "hardened_secretsmanager_secret_policy.db";
const ROTATION: &str = "hardened_secretsmanager_secret_rotation.db";

const FUNCTION: &str = "arn:aws:lambda:us-east-1:111122223333:function:rotate";

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn policy_allowing(action: &str) -> Json {
    json!({"Version": "2012-10-17", "Statement": [{
        "Effect": "Allow",
        "Principal": {"AWS": "arn:aws:iam::111122223333:root"},
        "Action": format!("secretsmanager:{action}"),
        "Resource": "*",
    }]})
}

/// Calls an operation on the secret, as someone else.
#[track_caller]
fn call_outside(aws: &Aws, operation: &str, mut input: Json) -> Json {
    input["SecretId"] = json!("db");
    aws.secrets(operation, input).unwrap()
}

#[track_caller]
fn describe(aws: &Aws) -> Json {
    call_outside(aws, "DescribeSecret", json!({}))
}

#[track_caller]
fn live_value(aws: &Aws) -> String {
    aws.live_value("db").expect("the secret has a value")
}

#[track_caller]
fn members(aws: &Aws) -> Json {
    live_value(aws).parse().unwrap()
}

/// Whether the live version's id says that Terraform could write its value again.
fn is_marked_plain(aws: &Aws) -> bool {
    call_outside(aws, "GetSecretValue", json!({}))["VersionId"]
        .as_str()
        .unwrap()
        .starts_with("7e44af04-91a1-8000")
}

/// The value of the version that holds `label`, if one does.
fn value_with_label(aws: &Aws, label: &str) -> Option<String> {
    let version = aws.secrets("GetSecretValue", json!({"SecretId": "db", "VersionStage": label})).ok()?;
    version["SecretString"].as_str().map(str::to_owned)
}

/// Rotates until the version that was live is evicted. The live value is then `rotated`.
fn rotate_and_evict(aws: &Aws) {
    aws.rotate_secret("db", "interim");
    aws.rotate_secret("db", "rotated");
    assert!(!aws.evict_versions("db").is_empty());
}

/// A secret that Terraform does not manage.
fn existing(value: Option<&str>) -> Sim {
    let sim = Sim::new();
    sim.aws.secrets("CreateSecret", json!({"Name": "db", "SecretString": value})).unwrap();
    sim
}

/// Configures a resource that belongs to the secret.
fn set_for_secret(sim: &mut Sim, address: &str, arguments: Json) {
    sim.set(address, json!({"secret_id": "db"})).patch(address, arguments);
}

/// A managed secret, not yet applied.
fn configured(arguments: Json) -> Sim {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": "db"})).patch(SECRET, arguments);
    sim
}

/// A managed secret with a version, not yet applied.
fn with_version(arguments: Json) -> Sim {
    let mut sim = configured(json!({"recovery_window_in_days": 0}));
    sim.set(VERSION, json!({"secret_id": reference(SECRET, "id")})).patch(VERSION, arguments);
    sim
}

fn reference(address: &str, attribute: &str) -> String {
    format!("${{{address}.{attribute}}}")
}

/// Applies, asserts that there is no warning and that the next plan is empty, and clears the recorded calls.
async fn applied(mut sim: Sim) -> Sim {
    sim.apply().await.expect_success().assert_no_warnings();
    sim.plan().await.assert_empty();
    sim.aws.take_calls();
    sim
}

/// Applies, and asserts that the next plan is empty.
async fn converge(sim: &mut Sim) {
    sim.apply().await.expect_success();
    sim.plan().await.assert_empty();
}

#[track_caller]
fn assert_no_writes(aws: &Aws) {
    assert_eq!(aws.writes(), []);
}
