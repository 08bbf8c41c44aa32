//! Checks what prevents a loss or recovers from one: safeguards, last use, failover, actions, the commands in
//! messages, and the recipes of the recovery guide.

mod actions;
mod guide;
mod key_failover;
mod last_use;
mod messages;
mod resources;
mod safeguards;
mod secret_failover;
pub mod shell;

use aws_standin::Aws;
use serde_json::{Value as Json, json};

use crate::rig::{OTHER_REGION, Report, text};

fn describe_secret(aws: &Aws, id: &str) -> Json {
    aws.secrets("DescribeSecret", json!({"SecretId": id})).unwrap()
}

fn describe_key(aws: &Aws, id: &str) -> Json {
    aws.kms("DescribeKey", json!({"KeyId": id})).unwrap()["KeyMetadata"].take()
}

/// The details of a report's warnings and errors, as one text.
pub fn details(report: &Report) -> String {
    Vec::from_iter(report.warnings.iter().chain(&report.errors).map(|it| it.detail.as_str())).join("\n")
}
