//! The configurations that faults are tried on.

use aws_standin::{ACCOUNT, Aws};
use serde_json::{Value as Json, json};

use super::inventory::{OTHER_REGION, text};
pub use super::subject::{Operation, Subject};
use super::subject::{delete_key, delete_secret, subject};

pub const GRANTEE: &str = "arn:aws:iam::111122223333:role/app";
const FUNCTION: &str = "arn:aws:lambda:us-east-1:111122223333:function:rotate";

/// Makes what the subjects refer to, and gives the function that fills it into a configuration.
pub fn fixtures(aws: &Aws) -> impl Fn(&Json) -> Json + use<> {
    let key = |input| text(&aws.kms("CreateKey", input).unwrap()["KeyMetadata"]["Arn"]);
    let secret = |input| text(&aws.secrets("CreateSecret", input).unwrap()["ARN"]);
    let far_key = json!({"Description": "far"});
    let arns = [
        ("$KEY", key(json!({"Description": "first"}))),
        ("$PRIMARY", key(json!({"Description": "second", "MultiRegion": true}))),
        ("$IMPORTED", key(json!({"Description": "third", "MultiRegion": true, "Origin": "EXTERNAL"}))),
        (
            "$FAR_KEY",
            text(&aws.in_region(OTHER_REGION).kms("CreateKey", far_key).unwrap()["KeyMetadata"]["Arn"]),
        ),
        ("$EMPTY", secret(json!({"Name": "empty"}))),
        ("$TEXT", secret(json!({"Name": "text", "SecretString": "theirs"}))),
        ("$TYPED", secret(json!({"Name": "typed", "SecretString": "theirs", "Type": "DatadogApiKey"}))),
        ("$RDS", aws.add_rds_secret("rds!db-0000", "theirs")),
        ("$JSON", secret(json!({"Name": "json", "SecretString": r#"{"password":"theirs"}"#}))),
    ];
    aws.import_material(&arns[2].1, &[1; 32]);
    let key_id = arns[0].1.rsplit('/').next().unwrap().to_owned();
    let ciphertext = aws.encrypt(&key_id, b"text", Json::Null);
    let sealed = secret(json!({"Name": "sealed", "KmsKeyId": arns[0].1}));
    move |config| {
        let filled = arns.iter().fold(config.to_string(), |config, (name, arn)| config.replace(name, arn));
        let filled = filled.replace("$CIPHERTEXT", &ciphertext);
        serde_json::from_str(&filled.replace("$SEALED", &sealed).replace("$ID_OF_KEY", &key_id)).unwrap()
    }
}

pub fn policy(sid: &str, action: &str) -> Json {
    let root = format!("arn:aws:iam::{ACCOUNT}:root");
    let statement =
        json!({"Sid": sid, "Effect": "Allow", "Principal": {"AWS": root}, "Action": action, "Resource": "*"});
    json!({"Version": "2012-10-17", "Statement": [statement]})
}

pub fn subjects() -> Vec<Subject> {
    [
        keys(),
        super::imported::subjects(),
        key_dependents(),
        secrets(),
        values(),
        super::parameters::subjects(),
    ]
    .concat()
}

fn keys() -> Vec<Subject> {
    let (key, replica) = ("hardened_kms_key", "hardened_kms_replica_key");
    let (old, new) = (policy("Old", "kms:*"), policy("New", "kms:*"));
    vec![
        subject(key, "plain", json!({}), &["description ", "state Enabled"]),
        subject(
            key,
            "with every setting",
            json!({"description": "old", "policy": old, "enable_key_rotation": true, "is_enabled": false,
                   "multi_region": true, "tags": {"a": "1", "b": "1"}}),
            &["description old", "statement Old", "rotates every 365", "state Disabled", "tag a=1"],
        )
        .then(
            json!({"description": "new", "policy": new, "enable_key_rotation": false, "is_enabled": true,
                   "tags": {"a": "2"}}),
            &["description new", "statement New", "state Enabled", "tag a=2"],
        ),
        subject(key, "restorable", json!({"description": "kept"}), &["description kept", "state Enabled"])
            .restorable(delete_key),
        subject(
            replica,
            "plain",
            json!({"primary_key_arn": "$PRIMARY", "region": OTHER_REGION}),
            &["description "],
        ),
        subject(
            replica,
            "with every setting",
            json!({"primary_key_arn": "$PRIMARY", "region": OTHER_REGION, "description": "old", "policy": old,
                   "enabled": false, "tags": {"a": "1", "b": "1"}}),
            &["description old", "statement Old", "state Disabled", "tag a=1"],
        )
        .then(
            json!({"description": "new", "policy": new, "enabled": true, "tags": {"a": "2"}}),
            &["description new", "statement New", "state Enabled", "tag a=2"],
        ),
        subject(
            replica,
            "restorable",
            json!({"primary_key_arn": "$PRIMARY", "region": OTHER_REGION, "description": "kept", "enabled": true}),
            &["description kept", "state Enabled"],
        )
        .restorable(delete_key),
    ]
}

fn key_dependents() -> Vec<Subject> {
    let (alias, grant) = ("hardened_kms_alias", "hardened_kms_grant");
    let granting = |mut more: Json| {
        more["grantee_principal"] = GRANTEE.into();
        more["operations"] = json!(["Decrypt"]);
        more
    };
    vec![
        subject(alias, "plain", json!({"target_key_id": "$KEY"}), &["name alias/*", "points to first"])
            .then(json!({"target_key_id": "$PRIMARY"}), &["points to second"]),
        subject(
            alias,
            "named",
            json!({"name": "alias/app", "target_key_id": "$ID_OF_KEY"}),
            &["name alias/app"],
        ),
        subject(
            grant,
            "plain",
            granting(json!({"key_id": "$KEY"})),
            &["name ", "grants \"Decrypt\" on first"],
        ),
        subject(
            grant,
            "named",
            granting(json!({"key_id": "$ID_OF_KEY", "name": "app", "retire_on_delete": true})),
            &["name app"],
        ),
        subject("hardened_kms_ciphertext", "plain", json!({"key_id": "$KEY", "plaintext": "text"}), &[]),
        subject(
            "hardened_kms_key_policy",
            "plain",
            json!({"key_id": "$KEY", "policy": policy("Old", "kms:*")}),
            &["statement Old"],
        )
        .then(json!({"policy": policy("New", "kms:*")}), &["statement New"]),
    ]
}

fn secrets() -> Vec<Subject> {
    let secret = "hardened_secretsmanager_secret";
    let (old, new) = (policy("Old", "secretsmanager:*"), policy("New", "secretsmanager:*"));
    vec![
        subject(secret, "plain", json!({}), &["name terraform-*"]),
        subject(
            secret,
            "with every setting",
            json!({"name": "db", "description": "old", "policy": old, "replica": {"region": OTHER_REGION},
                   "tags": {"a": "1", "b": "1"}}),
            &["name db", "description old", "statement Old", "replica in eu-west-1", "tag a=1"],
        )
        .then(
            json!({"description": "new", "policy": new, "replica": {"region": "us-west-2"}, "kms_key_id": "$KEY",
                   "tags": {"a": "2"}}),
            &["description new", "statement New", "replica in us-west-2", "own key", "tag a=2"],
        ),
        subject(secret, "without recovery", json!({"name": "db", "recovery_window_in_days": 0, "policy": old}), &["name db"])
            .then(json!({"policy": "{}"}), &["name db"]),
        subject(
            secret,
            "of a partner, with a replica's key",
            json!({"name": "db", "type": "DatadogApiKey", "replica": {"region": OTHER_REGION}}),
            &["type DatadogApiKey"],
        )
        .then(
            json!({"type": "DatadogAdminKey", "replica": {"region": OTHER_REGION, "kms_key_id": "$FAR_KEY"}}),
            &["type DatadogAdminKey", "own key in eu-west-1"],
        ),
        subject(secret, "restorable", json!({"name": "db"}), &["name db"])
            .meanwhile(|aws| _ = aws.rotate_secret("db", "theirs"))
            .restorable(delete_secret),
        subject("hardened_secretsmanager_tag", "plain", json!({"secret_id": "$TEXT", "key": "a", "value": "1"}), &["tag a=1"])
            .then(json!({"value": "2"}), &["tag a=2"]),
        subject(
            "hardened_secretsmanager_secret_policy",
            "plain",
            json!({"secret_arn": "$TEXT", "policy": old}),
            &["statement Old"],
        )
        .then(json!({"policy": new}), &["statement New"]),
        subject(
            "hardened_secretsmanager_secret_rotation",
            "plain",
            json!({"secret_id": "$TEXT", "rotation_lambda_arn": FUNCTION,
                   "rotation_rules": {"automatically_after_days": 30}}),
            &["rotates every 30", "label AWSCURRENT on (rotated)", "label AWSPREVIOUS on theirs"],
        )
        .then(json!({"rotation_rules": {"automatically_after_days": 7}}), &["rotates every 7"]),
        subject(
            "hardened_secretsmanager_secret_rotation",
            "switched off",
            json!({"secret_id": "$RDS", "rotation_enabled": false}),
            &["name rds!db-0000", "rotation is off"],
        )
        .then(json!({"rotation_enabled": true}), &["name rds!db-0000", "rotates every 7", "label AWSCURRENT on theirs"]),
        subject(
            "hardened_secretsmanager_secret_rotation",
            "by a partner",
            json!({"secret_id": "$TYPED", "external_secret_rotation_role_arn": GRANTEE,
                   "external_secret_rotation_metadata": {"key": "site", "value": "eu"},
                   "rotation_rules": {"automatically_after_days": 30}}),
            &["partner setting site=eu", "label AWSCURRENT on (rotated)"],
        )
        .then(json!({"rotation_enabled": false}), &["name typed", "rotation is off"]),
    ]
}

fn values() -> Vec<Subject> {
    let (version, fields) =
        ("hardened_secretsmanager_secret_version", "hardened_secretsmanager_secret_fields");
    vec![
        subject(version, "plain", json!({"secret_id": "$EMPTY", "secret_string": "one"}), &["label AWSCURRENT on one"])
            .then(json!({"secret_string": "two"}), &["label AWSCURRENT on two", "label AWSPREVIOUS on one"]),
        subject(
            version,
            "write-only, with labels",
            json!({"secret_id": "$SEALED", "secret_string_wo": "one", "secret_string_wo_version": 1,
                   "version_stages": ["AWSCURRENT", "blue"]}),
            &["label AWSCURRENT on one", "label blue on one"],
        )
        .then(
            json!({"secret_string_wo": "two", "secret_string_wo_version": 2, "version_stages": ["AWSCURRENT", "green"]}),
            &["label AWSCURRENT on two", "label green on two"],
        ),
        subject(
            version,
            "rotated and evicted",
            json!({"secret_id": "$TEXT", "secret_string": "one", "overwrite_existing": true}),
            &["label AWSCURRENT on one"],
        )
        .meanwhile(|aws| {
            aws.rotate_secret("text", "theirs again");
            aws.rotate_secret("text", "theirs at last");
            aws.evict_versions("text");
        })
        .then(json!({"overwrite_existing": false}), &["label AWSCURRENT on theirs at last"]),
        subject(
            version,
            "generated",
            json!({"secret_id": "$EMPTY", "generate": {"version": 1}}),
            &["label AWSCURRENT on (rotated)"],
        )
        .then(json!({"generate": {"version": 1, "length": 40}}), &["label AWSCURRENT on (rotated)"]),
        subject(
            fields,
            "generated",
            json!({"secret_id": "$JSON", "generate": [{"name": "password"}, {"name": "token"}]}),
            &[r#"label AWSCURRENT on {"password":"theirs","token":"(rotated)"}"#],
        )
        .then(
            json!({"generate": [{"name": "password"}, {"name": "token"}, {"name": "key"}]}),
            &[r#"label AWSCURRENT on {"password":"theirs","token":"(rotated)","key":"(rotated)"}"#],
        ),
        subject(
            fields,
            "plain",
            json!({"secret_id": "$JSON", "fields": {"host": "a"}}),
            &[r#"label AWSCURRENT on {"password":"theirs","host":"a"}"#],
        )
        .meanwhile(|aws| _ = aws.rotate_secret("json", r#"{"password":"rotated","host":"a"}"#))
        .then(json!({"fields": {"port": "1"}}), &[r#"label AWSCURRENT on {"password":"rotated","port":"1"}"#]),
        subject(
            fields,
            "write-only, first value",
            json!({"secret_id": "$SEALED", "fields_wo": {"host": "a"}, "fields_wo_version": 1, "settings": {"port": 1}}),
            &[r#"label AWSCURRENT on {"host":"a","port":1}"#],
        )
        .then(
            json!({"fields_wo": {"host": "b"}, "fields_wo_version": 2, "settings": {"port": 2}}),
            &[r#"label AWSCURRENT on {"host":"b","port":2}"#],
        ),
    ]
}
