//! The KMS tests, by topic, and the helpers that they share.

mod aliases;
mod ciphertexts;
mod cli;
mod confirming;
mod creating_once;
mod data_sources;
mod deleting;
mod external;
mod grants;
mod key_types;
mod keys;
mod omitted;
mod policies;
mod presence;
mod replicas;
mod tags;

use std::time::Duration;

use aws_standin::Aws;
use serde_json::{Value as Json, json};

use crate::rig::Sim;

const KEY: &str = "hardened_kms_key.k";
const KEY_ID: &str = "${hardened_kms_key.k.id}";
const KEY_ARN: &str = "${hardened_kms_key.k.arn}";
const ROOT: &str = "arn:aws:iam::111122223333:root";
const APP: &str = "arn:aws:iam::111122223333:role/app";
const STRANGER: &str = "arn:aws:iam::444455556666:user/stranger";

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// A policy whose one statement, Admin, allows these principals everything.
fn policy_for(principals: impl Into<Json>) -> Json {
    let principal = json!({"AWS": principals.into()});
    let admin = json!({"Sid": "Admin", "Effect": "Allow", "Principal": principal, "Action": "kms:*", "Resource": "*"});
    json!({"Version": "2012-10-17", "Statement": [admin]})
}

/// `policy_for(ROOT)` with these elements merged into its statement. A null removes an element.
fn policy_with(elements: Json) -> Json {
    let mut policy = policy_for(ROOT);
    let statement = policy["Statement"][0].as_object_mut().unwrap();
    statement.extend(elements.as_object().unwrap().clone());
    statement.retain(|_, element| !element.is_null());
    policy
}

/// `policy_for(ROOT)` with a second statement, named Use, that has these elements.
fn policy_with_second_statement(elements: Json) -> Json {
    let (mut policy, mut second) = (policy_for(ROOT), policy_with(elements)["Statement"][0].take());
    second["Sid"] = "Use".into();
    policy["Statement"].as_array_mut().unwrap().push(second);
    policy
}

/// A key that is configured, and not yet created.
fn configured(key: Json) -> Sim {
    let mut sim = Sim::new();
    sim.set(KEY, key);
    sim
}

async fn created(key: Json) -> Sim {
    let mut sim = configured(key);
    sim.apply_and_verify().await;
    sim
}

/// The names of the write operations since the recorded calls were last cleared, in order.
fn writes(aws: &Aws) -> Vec<String> {
    aws.writes().into_iter().map(|call| call.operation).collect()
}

fn key_states(aws: &Aws) -> Vec<Json> {
    aws.keys().iter().map(|key| key["KeyState"].clone()).collect()
}

impl Sim {
    /// Applies, asserts that the next plan is empty, and clears the recorded calls.
    async fn apply_and_verify(&mut self) {
        self.apply().await.expect_success();
        self.plan().await.assert_empty();
        self.aws.take_calls();
    }

    fn key_id(&self) -> String {
        self.text("hardened_kms_key.k.id")
    }

    /// Calls KMS on the key, outside Terraform.
    #[track_caller]
    fn call_on_key(&self, operation: &str, mut input: Json) -> Json {
        input["KeyId"] = self.key_id().into();
        self.aws.kms(operation, input).unwrap()
    }

    fn live_policy(&self) -> Json {
        serde_json::from_str(self.call_on_key("GetKeyPolicy", json!({}))["Policy"].as_str().unwrap()).unwrap()
    }

    fn live_tags(&self) -> Json {
        let reply = self.call_on_key("ListResourceTags", json!({}));
        let tags = reply["Tags"].as_array().unwrap().iter();
        tags.map(|tag| (tag["TagKey"].as_str().unwrap(), tag["TagValue"].clone())).collect()
    }

    fn put_policy_outside(&self, policy: &Json) {
        self.call_on_key("PutKeyPolicy", json!({"Policy": policy.to_string()}));
    }

    fn tag_outside(&self, key: &str, value: &str) {
        self.call_on_key("TagResource", json!({"Tags": [{"TagKey": key, "TagValue": value}]}));
    }

    /// Removes a resource from the state, imports it, and asserts that the plan is empty.
    async fn reimport(&mut self, address: &str, id: &str) {
        self.state_rm(address);
        self.import(address, id).await.expect_success();
        self.plan().await.assert_empty();
    }
}
