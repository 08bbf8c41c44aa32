//! Safeguards, last use, failover, actions, and the recipes of the recovery guide.

mod actions;
mod estate;
mod guide;
mod key_failover;
mod last_use;
mod messages;
mod recipe;
mod safeguards;
mod secret_failover;
pub mod shell;

use aws_standin::Aws;
use serde_json::{Value as Json, json};

use crate::rig::Report;

const OTHER: &str = "eu-west-1";

fn text(value: &Json) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).to_owned()
}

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
