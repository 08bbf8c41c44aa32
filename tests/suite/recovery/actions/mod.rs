//! Checks the four actions. [`every_action`] holds the rules that they share.

mod cli;
mod every_action;
mod promote_replica;
mod restore_version;
mod rotate_key;
mod rotate_secret;

use aws_standin::Aws;
use serde_json::json;

use super::{OTHER_REGION, text};
use crate::rig::Sim;

pub const PROMOTE: &str = "hardened_secretsmanager_promote_replica";
pub const RESTORE: &str = "hardened_secretsmanager_restore_version";
pub const ROTATE_KEY: &str = "hardened_kms_rotate_key";
pub const ROTATE_SECRET: &str = "hardened_secretsmanager_rotate_secret";

pub const FUNCTION: &str = "arn:aws:lambda:us-east-1:111122223333:function:rotate-db";
pub const GOOD_VERSION: &str = "11111111-1111-1111-1111-111111111111";

/// An account with a target for each action: the key `alias/app` and the secret `db`. The secret has a
/// rotation, a replica, and [`GOOD_VERSION`] as its previous version.
fn account() -> Sim {
    let sim = Sim::new();
    create_key_and_secret(&sim.aws, "db");
    sim
}

pub fn create_key_and_secret(aws: &Aws, name: &str) {
    let key = aws.kms("CreateKey", json!({"MultiRegion": true})).unwrap()["KeyMetadata"]["KeyId"].take();
    aws.kms("CreateAlias", json!({"AliasName": "alias/app", "TargetKeyId": key})).unwrap();
    let secret = json!({
        "Name": name, "SecretString": "good-value", "ClientRequestToken": GOOD_VERSION, "AddReplicaRegions": [{"Region": OTHER_REGION}],
    });
    aws.secrets("CreateSecret", secret).unwrap();
    let rotation = json!({
        "SecretId": name, "RotationLambdaARN": FUNCTION, "RotationRules": {"AutomaticallyAfterDays": 30},
        "RotateImmediately": false,
    });
    aws.secrets("RotateSecret", rotation).unwrap();
    aws.rotate_secret(name, "bad-value");
}

fn versions(sim: &Sim) -> usize {
    let listed =
        sim.aws.secrets("ListSecretVersionIds", json!({"SecretId": "db", "IncludeDeprecated": true}));
    listed.unwrap()["Versions"].as_array().unwrap().len()
}

pub fn current_version(aws: &Aws, name: &str) -> String {
    text(&aws.secrets("GetSecretValue", json!({"SecretId": name})).unwrap()["VersionId"])
}

pub fn key_rotations(aws: &Aws) -> usize {
    let key = super::describe_key(aws, "alias/app")["KeyId"].take();
    aws.kms("ListKeyRotations", json!({"KeyId": key})).unwrap()["Rotations"].as_array().unwrap().len()
}
