//! With AWS working perfectly, no edit of a configuration loses a key, a secret or a rotated value.

mod cli;
mod destroying;
mod found;
mod importing;
mod protection;
mod read_only;
pub mod subjects;
mod successors;
mod unknowns;
mod warning;
mod writing;

use aws_standin::Aws;
use serde_json::{Value as Json, json};

use crate::rig::{Report, Sim};

pub const DB: &str = "app/db";
pub const OTHER_REGION: &str = "eu-west-1";

pub const KEY: &str = "hardened_kms_key.it";
pub const SECRET: &str = "hardened_secretsmanager_secret.it";
pub const VERSION: &str = "hardened_secretsmanager_secret_version.it";
pub const FIELDS: &str = "hardened_secretsmanager_secret_fields.it";

/// A secret that Terraform does not manage. Gives its ARN.
pub fn create_secret(aws: &Aws, name: &str, value: Option<&str>) -> String {
    text(&aws.secrets("CreateSecret", json!({"Name": name, "SecretString": value})).unwrap()["ARN"])
}

/// A key that Terraform does not manage. Gives its ARN.
pub fn create_key(aws: &Aws, input: Json) -> String {
    text(&aws.kms("CreateKey", input).unwrap()["KeyMetadata"]["Arn"])
}

fn with_secret(value: Option<&str>) -> Sim {
    let sim = Sim::new();
    create_secret(&sim.aws, DB, value);
    sim
}

/// Configures a resource that belongs to the secret.
fn add(sim: &mut Sim, address: &str, arguments: Json) {
    sim.set(address, json!({"secret_id": DB})).patch(address, arguments);
}

/// Both forms of the same members, as arguments of a fields resource.
fn both_forms(members: Json) -> [Json; 2] {
    [json!({"fields": members}), json!({"fields_wo": members, "fields_wo_version": 1})]
}

/// Applies, sees an empty plan, and forgets the calls so far.
pub async fn settle(sim: &mut Sim) {
    sim.apply().await.expect_success();
    sim.plan().await.assert_empty();
    sim.aws.take_calls();
}

#[track_caller]
fn live(aws: &Aws) -> String {
    aws.live_value(DB).expect("the secret has a value")
}

#[track_caller]
fn members(aws: &Aws) -> Json {
    live(aws).parse().unwrap()
}

/// What a job does that knows of one member, and keeps the others.
fn rotate_member(aws: &Aws, name: &str, value: &str) {
    let mut members = members(aws);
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

pub fn text(value: &Json) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
