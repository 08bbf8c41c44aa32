//! Parameter Store. Every test's parameter is named `/app/db`.

mod arguments;
mod cli;
mod deletion;
mod generate;
mod races;
mod reading;
mod refreshing;
mod settings;
mod values;

use std::time::Duration;

use aws_standin::{Aws, Fault, When};
use serde_json::{Value as Json, json};

use crate::rig::{Action, Sim, unknown};

const TYPE: &str = "hardened_ssm_parameter";
const PARAMETER: &str = "hardened_ssm_parameter.db";
const NAME: &str = "/app/db";
const NOT_OURS: &str = "This edit would replace a value that Terraform did not write";

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// A SecureString, unless the arguments say otherwise. It is not applied yet.
fn configured(arguments: Json) -> Sim {
    let mut sim = Sim::new();
    sim.set(PARAMETER, json!({"name": NAME, "type": "SecureString"})).patch(PARAMETER, arguments);
    sim
}

fn plain() -> Json {
    json!({"value": "bootstrap"})
}

fn write_only() -> Json {
    json!({"value_wo": "bootstrap", "value_wo_version": 1})
}

/// Applies, asserts that there is no warning and that the next plan is empty, and clears the recorded calls.
async fn applied(arguments: Json) -> Sim {
    let mut sim = configured(arguments);
    sim.apply().await.expect_success().assert_no_warnings();
    sim.plan().await.assert_empty();
    sim.aws.take_calls();
    sim
}

/// An applied parameter, to which someone else has then written `rotated`.
async fn rotated(arguments: Json) -> Sim {
    let sim = applied(arguments).await;
    sim.aws.rotate_parameter(NAME, "rotated");
    sim
}

/// Changes these arguments, applies, and asserts that the next plan is empty.
async fn edit(sim: &mut Sim, arguments: Json) {
    sim.patch(PARAMETER, arguments).apply().await.expect_success();
    sim.plan().await.assert_empty();
}

#[track_caller]
fn live_value(aws: &Aws) -> String {
    aws.live_parameter(NAME).expect("the parameter has a value that can be read")
}

fn describe(aws: &Aws) -> Json {
    let filter = json!({"ParameterFilters": [{"Key": "Name", "Values": [NAME]}]});
    aws.ssm("DescribeParameters", filter).unwrap()["Parameters"][0].take()
}

/// Makes a key that Terraform does not manage, and gives its ARN.
fn new_key(aws: &Aws) -> String {
    aws.kms("CreateKey", json!({})).unwrap()["KeyMetadata"]["Arn"].as_str().unwrap().to_owned()
}

fn state(sim: &Sim, attribute: &str) -> Json {
    sim.state(&format!("{PARAMETER}.{attribute}"))
}

fn decryptions(aws: &Aws) -> usize {
    aws.calls().iter().filter(|call| call.input["WithDecryption"] == true).count()
}
