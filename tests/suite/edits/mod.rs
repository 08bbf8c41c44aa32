//! Checks that no edit of a configuration loses a key, a secret or a rotated value while AWS works normally.
//! Most tests repeat one edit for every resource in [`resources`].

mod cli;
mod destroying;
mod importing;
mod protection;
mod read_only;
mod regressions;
pub mod resources;
mod successors;
mod unknowns;
mod warnings;
mod writing;

use aws_standin::Aws;
use serde_json::{Value as Json, json};

use crate::rig::{OTHER_REGION, ROTATION_FUNCTION, Report, Sim, text_or_empty};

pub const DB: &str = "app/db";

pub const KEY: &str = "hardened_kms_key.it";
pub const SECRET: &str = "hardened_secretsmanager_secret.it";
pub const VERSION: &str = "hardened_secretsmanager_secret_version.it";
pub const FIELDS: &str = "hardened_secretsmanager_secret_fields.it";

/// Creates a secret outside Terraform, and returns its ARN.
pub fn create_secret(aws: &Aws, name: &str, value: Option<&str>) -> String {
    text_or_empty(&aws.secrets("CreateSecret", json!({"Name": name, "SecretString": value})).unwrap()["ARN"])
}

/// Creates a key outside Terraform, and returns its ARN.
pub fn create_key(aws: &Aws, input: Json) -> String {
    text_or_empty(&aws.kms("CreateKey", input).unwrap()["KeyMetadata"]["Arn"])
}

fn with_secret(value: Option<&str>) -> Sim {
    let sim = Sim::new();
    create_secret(&sim.aws, DB, value);
    sim
}

/// Configures a resource that belongs to the secret.
fn add_to_secret(sim: &mut Sim, address: &str, arguments: Json) {
    sim.set(address, json!({"secret_id": DB})).patch(address, arguments);
}

/// The arguments of a fields resource that set these members, once in plain and once in write-only form.
fn plain_and_write_only(members: Json) -> [Json; 2] {
    [json!({"fields": members}), json!({"fields_wo": members, "fields_wo_version": 1})]
}

/// Applies, asserts that the next plan is empty, and clears the recorded calls.
pub async fn converge(sim: &mut Sim) {
    sim.apply().await.expect_success();
    sim.plan().await.assert_empty();
    sim.aws.take_calls();
}

#[track_caller]
fn live_value(aws: &Aws) -> String {
    aws.live_value(DB).expect("the secret has a value")
}

#[track_caller]
fn live_members(aws: &Aws) -> Json {
    live_value(aws).parse().unwrap()
}

/// Changes one JSON member and keeps the others, as a rotation job does.
fn rotate_member(aws: &Aws, name: &str, value: &str) {
    let mut members = live_members(aws);
    members[name] = value.into();
    aws.rotate_secret(DB, &members.to_string());
}

#[track_caller]
fn assert_no_writes(aws: &Aws, case: &str) {
    assert_eq!(aws.writes(), [], "{case}");
}

#[track_caller]
fn assert_refused(report: &Report, case: &str) {
    assert!(!report.errors.is_empty(), "{case}: expected an error:\n{report}");
}
