//! Tests of the policy engine, by topic, and the builders of policies that they share.

mod comparing;
mod evaluator;
mod properties;
mod reading;
mod warnings;

use serde_json::{Value, json};

use super::Document;

const ACCOUNT: &str = "111122223333";
const ROOT: &str = "arn:aws:iam::111122223333:root";
const CHINA_ROOT: &str = "arn:aws-cn:iam::111122223333:root";
const APP: &str = "arn:aws:iam::111122223333:role/app";
const SESSION: &str = "arn:aws:sts::111122223333:assumed-role/deploy/run-1";
const DELETED_ROLE: &str = "AROAEXAMPLEID1234ABCD";

/// The usual administrator statement, with `changes` merged in. A null removes its element.
fn admin(changes: Value) -> Value {
    let mut statement = json!({
        "Sid": "Admin", "Effect": "Allow", "Principal": {"AWS": ROOT}, "Action": "kms:*", "Resource": "*"
    });
    let elements = statement.as_object_mut().unwrap();
    elements.extend(changes.as_object().unwrap().clone());
    elements.retain(|_, value| !value.is_null());
    statement
}

fn policy_of(statements: &[Value]) -> String {
    json!({"Version": "2012-10-17", "Statement": statements}).to_string()
}

fn policy(changes: Value) -> String {
    policy_of(&[admin(changes)])
}

fn admin_policy() -> String {
    policy(json!({}))
}

/// The plain policy and a second statement, named Extra.
fn with_extra(mut changes: Value) -> String {
    changes["Sid"] = json!("Extra");
    policy_of(&[admin(json!({})), admin(changes)])
}

fn allowing(principals: Value) -> String {
    policy(json!({"Principal": {"AWS": principals}}))
}

fn with_condition(operator: &str, key: &str, values: Value) -> String {
    policy(json!({"Condition": {operator: {key: values}}}))
}

fn unversioned(text: &str) -> String {
    text.replace(r#","Version":"2012-10-17""#, "")
}

#[track_caller]
fn parse(text: &str) -> Document {
    Document::parse(text).unwrap()
}
