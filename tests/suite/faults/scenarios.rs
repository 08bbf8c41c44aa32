//! The resource configurations that faults are injected into, and the operations that each goes through.

use aws_standin::{ACCOUNT, Aws};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};
use terraform_provider_hardened::tfplugin::now;

use crate::rig::{OTHER_REGION, ROTATION_FUNCTION, Sim, text_or_empty};

pub const GRANTEE: &str = "arn:aws:iam::111122223333:role/app";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Create,
    Refresh,
    Update,
    Destroy,
    /// Someone has scheduled its deletion, and an update cancels that.
    RestoreByUpdate,
    /// Someone has scheduled its deletion and it has left the state, so a create cancels the deletion.
    RestoreByCreate,
}

/// The configuration of one resource. Placeholders such as `$KEY` stand for the objects that [`fixtures`] creates.
#[derive(Clone, Default)]
pub struct Scenario {
    pub ty: &'static str,
    /// `plain` has only the required arguments.
    pub variant: &'static str,
    pub config: Json,
    /// The [facts](super::inventory::Object::facts) that some object in AWS must have after the create.
    pub created: &'static [&'static str],
    /// A change of arguments, and the facts after it.
    pub update: Option<(Json, &'static [&'static str])>,
    /// A change that someone makes outside Terraform after the create.
    pub outside_change: Option<fn(&Aws)>,
    /// Schedules its deletion outside Terraform. Set only for scenarios that can be restored.
    pub delete_outside: Option<fn(&Sim, &str)>,
}

impl Scenario {
    pub fn address(&self) -> String {
        format!("{}.it", self.ty)
    }

    /// Whether it has an object in AWS that can be refreshed or imported.
    pub fn is_in_aws(&self) -> bool {
        self.ty != "hardened_kms_ciphertext"
    }

    pub fn operations(&self) -> Vec<Operation> {
        let restorable = self.delete_outside.is_some();
        let all = [
            (Operation::Create, true),
            (Operation::Refresh, true),
            (Operation::Update, self.update.is_some()),
            (Operation::Destroy, true),
            (Operation::RestoreByUpdate, restorable),
            // A primary key has no name, so a create cannot find the deleted one.
            (
                Operation::RestoreByCreate,
                restorable && !matches!(self.ty, "hardened_kms_key" | "hardened_kms_external_key"),
            ),
        ];
        all.into_iter().filter_map(|(operation, applies)| applies.then_some(operation)).collect()
    }

    fn with_update(self, change: Json, facts: &'static [&'static str]) -> Self {
        Self { update: Some((change, facts)), ..self }
    }

    fn with_outside_change(self, event: fn(&Aws)) -> Self {
        Self { outside_change: Some(event), ..self }
    }

    fn restorable(mut self, delete: fn(&Sim, &str)) -> Self {
        self.config["restore_if_deleted"] = true.into();
        Self { delete_outside: Some(delete), ..self }
    }
}

fn scenario(
    ty: &'static str,
    variant: &'static str,
    config: Json,
    created: &'static [&'static str],
) -> Scenario {
    Scenario { ty, variant, config, created, ..Scenario::default() }
}

fn delete_key(sim: &Sim, address: &str) {
    let aws = sim.aws.in_region(&sim.text(&format!("{address}.region")));
    aws.kms("ScheduleKeyDeletion", json!({"KeyId": sim.text(&format!("{address}.arn"))})).unwrap();
}

fn delete_secret(sim: &Sim, address: &str) {
    sim.aws.secrets("DeleteSecret", json!({"SecretId": sim.text(&format!("{address}.arn"))})).unwrap();
}

/// Creates the objects that scenarios refer to. Returns a function that replaces their placeholders in a configuration.
pub fn fixtures(aws: &Aws) -> impl Fn(&Json) -> Json + use<> {
    let key = |input| text_or_empty(&aws.kms("CreateKey", input).unwrap()["KeyMetadata"]["Arn"]);
    let secret = |input| text_or_empty(&aws.secrets("CreateSecret", input).unwrap()["ARN"]);
    let far_key = json!({"Description": "far"});
    let arns = [
        ("$KEY", key(json!({"Description": "first"}))),
        ("$PRIMARY", key(json!({"Description": "second", "MultiRegion": true}))),
        ("$IMPORTED", key(json!({"Description": "third", "MultiRegion": true, "Origin": "EXTERNAL"}))),
        (
            "$FAR_KEY",
            text_or_empty(
                &aws.in_region(OTHER_REGION).kms("CreateKey", far_key).unwrap()["KeyMetadata"]["Arn"],
            ),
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

pub fn scenarios() -> Vec<Scenario> {
    [keys(), external_keys(), key_dependents(), secrets(), values(), parameters()].concat()
}

fn keys() -> Vec<Scenario> {
    let (key, replica) = ("hardened_kms_key", "hardened_kms_replica_key");
    let (old, new) = (policy("Old", "kms:*"), policy("New", "kms:*"));
    vec![
        scenario(key, "plain", json!({}), &["description ", "state Enabled"]),
        scenario(
            key,
            "with every setting",
            json!({"description": "old", "policy": old, "enable_key_rotation": true, "is_enabled": false,
                   "multi_region": true, "tags": {"a": "1", "b": "1"}}),
            &["description old", "statement Old", "rotates every 365", "state Disabled", "tag a=1"],
        )
        .with_update(
            json!({"description": "new", "policy": new, "enable_key_rotation": false, "is_enabled": true,
                   "tags": {"a": "2"}}),
            &["description new", "statement New", "state Enabled", "tag a=2"],
        ),
        scenario(key, "restorable", json!({"description": "kept"}), &["description kept", "state Enabled"])
            .restorable(delete_key),
        scenario(
            replica,
            "plain",
            json!({"primary_key_arn": "$PRIMARY", "region": OTHER_REGION}),
            &["description "],
        ),
        scenario(
            replica,
            "with every setting",
            json!({"primary_key_arn": "$PRIMARY", "region": OTHER_REGION, "description": "old", "policy": old,
                   "enabled": false, "tags": {"a": "1", "b": "1"}}),
            &["description old", "statement Old", "state Disabled", "tag a=1"],
        )
        .with_update(
            json!({"description": "new", "policy": new, "enabled": true, "tags": {"a": "2"}}),
            &["description new", "statement New", "state Enabled", "tag a=2"],
        ),
        scenario(
            replica,
            "restorable",
            json!({"primary_key_arn": "$PRIMARY", "region": OTHER_REGION, "description": "kept", "enabled": true}),
            &["description kept", "state Enabled"],
        )
        .restorable(delete_key),
    ]
}

fn key_dependents() -> Vec<Scenario> {
    let (alias, grant) = ("hardened_kms_alias", "hardened_kms_grant");
    let granting = |mut more: Json| {
        more["grantee_principal"] = GRANTEE.into();
        more["operations"] = json!(["Decrypt"]);
        more
    };
    vec![
        scenario(alias, "plain", json!({"target_key_id": "$KEY"}), &["name alias/*", "points to first"])
            .with_update(json!({"target_key_id": "$PRIMARY"}), &["points to second"]),
        scenario(
            alias,
            "named",
            json!({"name": "alias/app", "target_key_id": "$ID_OF_KEY"}),
            &["name alias/app"],
        ),
        scenario(
            grant,
            "plain",
            granting(json!({"key_id": "$KEY"})),
            &["name ", "grants \"Decrypt\" on first"],
        ),
        scenario(
            grant,
            "named",
            granting(json!({"key_id": "$ID_OF_KEY", "name": "app", "retire_on_delete": true})),
            &["name app"],
        ),
        scenario("hardened_kms_ciphertext", "plain", json!({"key_id": "$KEY", "plaintext": "text"}), &[]),
        scenario(
            "hardened_kms_key_policy",
            "plain",
            json!({"key_id": "$KEY", "policy": policy("Old", "kms:*")}),
            &["statement Old"],
        )
        .with_update(json!({"policy": policy("New", "kms:*")}), &["statement New"]),
    ]
}

fn secrets() -> Vec<Scenario> {
    let secret = "hardened_secretsmanager_secret";
    let (old, new) = (policy("Old", "secretsmanager:*"), policy("New", "secretsmanager:*"));
    vec![
        scenario(secret, "plain", json!({}), &["name terraform-*"]),
        scenario(
            secret,
            "with every setting",
            json!({"name": "db", "description": "old", "policy": old, "replica": {"region": OTHER_REGION},
                   "tags": {"a": "1", "b": "1"}}),
            &["name db", "description old", "statement Old", "replica in eu-west-1", "tag a=1"],
        )
        .with_update(
            json!({"description": "new", "policy": new, "replica": {"region": "us-west-2"}, "kms_key_id": "$KEY",
                   "tags": {"a": "2"}}),
            &["description new", "statement New", "replica in us-west-2", "own key", "tag a=2"],
        ),
        scenario(secret, "without recovery", json!({"name": "db", "recovery_window_in_days": 0, "policy": old}), &["name db"])
            .with_update(json!({"policy": "{}"}), &["name db"]),
        scenario(
            secret,
            "of a partner, with a replica's key",
            json!({"name": "db", "type": "DatadogApiKey", "replica": {"region": OTHER_REGION}}),
            &["type DatadogApiKey"],
        )
        .with_update(
            json!({"type": "DatadogAdminKey", "replica": {"region": OTHER_REGION, "kms_key_id": "$FAR_KEY"}}),
            &["type DatadogAdminKey", "own key in eu-west-1"],
        ),
        scenario(secret, "restorable", json!({"name": "db"}), &["name db"])
            .with_outside_change(|aws| _ = aws.rotate_secret("db", "theirs"))
            .restorable(delete_secret),
        scenario("hardened_secretsmanager_tag", "plain", json!({"secret_id": "$TEXT", "key": "a", "value": "1"}), &["tag a=1"])
            .with_update(json!({"value": "2"}), &["tag a=2"]),
        scenario(
            "hardened_secretsmanager_secret_policy",
            "plain",
            json!({"secret_arn": "$TEXT", "policy": old}),
            &["statement Old"],
        )
        .with_update(json!({"policy": new}), &["statement New"]),
        scenario(
            "hardened_secretsmanager_secret_rotation",
            "plain",
            json!({"secret_id": "$TEXT", "rotation_lambda_arn": ROTATION_FUNCTION,
                   "rotation_rules": {"automatically_after_days": 30}}),
            &["rotates every 30", "label AWSCURRENT on (rotated)", "label AWSPREVIOUS on theirs"],
        )
        .with_update(json!({"rotation_rules": {"automatically_after_days": 7}}), &["rotates every 7"]),
        scenario(
            "hardened_secretsmanager_secret_rotation",
            "switched off",
            json!({"secret_id": "$RDS", "rotation_enabled": false}),
            &["name rds!db-0000", "rotation is off"],
        )
        .with_update(json!({"rotation_enabled": true}), &["name rds!db-0000", "rotates every 7", "label AWSCURRENT on theirs"]),
        scenario(
            "hardened_secretsmanager_secret_rotation",
            "by a partner",
            json!({"secret_id": "$TYPED", "external_secret_rotation_role_arn": GRANTEE,
                   "external_secret_rotation_metadata": {"key": "site", "value": "eu"},
                   "rotation_rules": {"automatically_after_days": 30}}),
            &["partner setting site=eu", "label AWSCURRENT on (rotated)"],
        )
        .with_update(json!({"rotation_enabled": false}), &["name typed", "rotation is off"]),
    ]
}

fn values() -> Vec<Scenario> {
    let (version, fields) =
        ("hardened_secretsmanager_secret_version", "hardened_secretsmanager_secret_fields");
    vec![
        scenario(version, "plain", json!({"secret_id": "$EMPTY", "secret_string": "one"}), &["label AWSCURRENT on one"])
            .with_update(json!({"secret_string": "two"}), &["label AWSCURRENT on two", "label AWSPREVIOUS on one"]),
        scenario(
            version,
            "write-only, with labels",
            json!({"secret_id": "$SEALED", "secret_string_wo": "one", "secret_string_wo_version": 1,
                   "version_stages": ["AWSCURRENT", "blue"]}),
            &["label AWSCURRENT on one", "label blue on one"],
        )
        .with_update(
            json!({"secret_string_wo": "two", "secret_string_wo_version": 2, "version_stages": ["AWSCURRENT", "green"]}),
            &["label AWSCURRENT on two", "label green on two"],
        ),
        scenario(
            version,
            "rotated and evicted",
            json!({"secret_id": "$TEXT", "secret_string": "one", "overwrite_existing": true}),
            &["label AWSCURRENT on one"],
        )
        .with_outside_change(|aws| {
            aws.rotate_secret("text", "theirs again");
            aws.rotate_secret("text", "theirs at last");
            aws.evict_versions("text");
        })
        .with_update(json!({"overwrite_existing": false}), &["label AWSCURRENT on theirs at last"]),
        scenario(
            version,
            "generated",
            json!({"secret_id": "$EMPTY", "generate": {"version": 1}}),
            &["label AWSCURRENT on (rotated)"],
        )
        .with_update(json!({"generate": {"version": 1, "length": 40}}), &["label AWSCURRENT on (rotated)"]),
        scenario(
            fields,
            "generated",
            json!({"secret_id": "$JSON", "generate": [{"name": "password"}, {"name": "token"}]}),
            &[r#"label AWSCURRENT on {"password":"theirs","token":"(rotated)"}"#],
        )
        .with_update(
            json!({"generate": [{"name": "password"}, {"name": "token"}, {"name": "key"}]}),
            &[r#"label AWSCURRENT on {"password":"theirs","token":"(rotated)","key":"(rotated)"}"#],
        ),
        scenario(
            fields,
            "plain",
            json!({"secret_id": "$JSON", "fields": {"host": "a"}}),
            &[r#"label AWSCURRENT on {"password":"theirs","host":"a"}"#],
        )
        .with_outside_change(|aws| _ = aws.rotate_secret("json", r#"{"password":"rotated","host":"a"}"#))
        .with_update(json!({"fields": {"port": "1"}}), &[r#"label AWSCURRENT on {"password":"rotated","port":"1"}"#]),
        scenario(
            fields,
            "write-only, first value",
            json!({"secret_id": "$SEALED", "fields_wo": {"host": "a"}, "fields_wo_version": 1, "settings": {"port": 1}}),
            &[r#"label AWSCURRENT on {"host":"a","port":1}"#],
        )
        .with_update(
            json!({"fields_wo": {"host": "b"}, "fields_wo_version": 2, "settings": {"port": 2}}),
            &[r#"label AWSCURRENT on {"host":"b","port":2}"#],
        ),
    ]
}

/// Adds key material to `arguments`. Every byte of the material is `generation`.
fn with_material(generation: u8, mut arguments: Json) -> Json {
    arguments["key_material_base64_wo"] = BASE64_STANDARD.encode([generation; 32]).into();
    arguments["key_material_base64_wo_version"] = generation.into();
    arguments
}

fn key_described(aws: &Aws, description: &str) -> String {
    text_or_empty(&aws.keys().iter().find(|key| key["Description"] == description).unwrap()["KeyId"])
}

fn import_and_delete_material(aws: &Aws) {
    aws.import_material(&key_described(aws, "kept"), &[1; 32]);
    aws.kms("DeleteImportedKeyMaterial", json!({"KeyId": key_described(aws, "kept")})).unwrap();
}

/// Rotates the primary key to material that expires before the configured `valid_to`.
fn rotate_primary(aws: &Aws) {
    let (id, material) = (key_described(aws, "third"), BASE64_STANDARD.encode([2; 32]));
    for (aws, kind) in
        [(aws.clone(), "NEW_KEY_MATERIAL"), (aws.in_region(OTHER_REGION), "EXISTING_KEY_MATERIAL")]
    {
        let valid_to = now().as_second() + 200 * 86_400;
        let input = json!({"KeyId": id, "KeyMaterial": material, "ImportType": kind, "ValidTo": valid_to});
        aws.kms("ImportKeyMaterial", input).unwrap();
    }
    aws.kms("RotateKeyOnDemand", json!({"KeyId": id})).unwrap();
}

fn replicate(aws: &Aws) {
    let id = key_described(aws, "old");
    aws.kms("ReplicateKey", json!({"KeyId": id, "ReplicaRegion": OTHER_REGION})).unwrap();
    aws.in_region(OTHER_REGION).import_material(&id, &[1; 32]);
}

fn external_keys() -> Vec<Scenario> {
    let (key, replica) = ("hardened_kms_external_key", "hardened_kms_replica_external_key");
    let in_days =
        |days: i64| jiff::Timestamp::from_second(now().as_second() + days * 86_400).unwrap().to_string();
    let valid_to = in_days(300);
    let placed = |mut arguments: Json| {
        arguments["primary_key_arn"] = "$IMPORTED".into();
        arguments["region"] = OTHER_REGION.into();
        arguments
    };
    let (old, new) = (json!({"a": "1", "b": "1"}), json!({"a": "2"}));
    vec![
        scenario(key, "plain", json!({}), &["description ", "state PendingImport"]),
        scenario(
            key,
            "replicated, and rotated",
            with_material(
                1,
                json!({"description": "old", "multi_region": true, "valid_to": valid_to, "tags": old}),
            ),
            &["description old", "material 1 of 1", "expires", "state Enabled"],
        )
        .with_outside_change(replicate)
        .with_update(
            with_material(2, json!({"description": "new", "tags": new, "enabled": false})),
            &["description new", "material 2 of 2", "state Disabled"],
        ),
        scenario(
            key,
            "restorable",
            with_material(1, json!({"description": "kept"})),
            &["description kept", "state Enabled"],
        )
        .restorable(delete_key),
        scenario(key, "with deleted material", json!({"description": "kept"}), &["description kept"])
            .with_outside_change(import_and_delete_material)
            .with_update(
                with_material(1, json!({"restore_if_deleted": true})),
                &["description kept", "state Enabled"],
            ),
        scenario(replica, "plain", placed(json!({})), &["description ", "state PendingImport"]),
        scenario(
            replica,
            "with material",
            with_material(
                1,
                placed(json!({"description": "old", "tags": old, "enabled": true, "valid_to": in_days(250)})),
            ),
            &["description old", "state Enabled"],
        )
        .with_outside_change(rotate_primary)
        .with_update(
            json!({"description": "new", "valid_to": valid_to, "tags": new, "enabled": false}),
            &["description new", "expires", "state Disabled"],
        )
        .restorable(delete_key),
    ]
}

fn parameters() -> Vec<Scenario> {
    let parameter = "hardened_ssm_parameter";
    vec![
        scenario(parameter, "plain", json!({"name": "/new", "type": "String", "value": "one"}), &["value one"])
            .with_update(json!({"value": "two"}), &["value two", "version one"]),
        scenario(
            parameter,
            "write-only, with every setting",
            json!({"name": "/new/db", "type": "SecureString", "value_wo": "one", "value_wo_version": 1, "key_id": "$KEY",
                   "description": "old", "allowed_pattern": "[a-z]+", "tags": {"a": "1", "b": "1"}}),
            &["value one", "description old", "own key", "tag a=1"],
        )
        .with_update(
            json!({"value_wo": "two", "value_wo_version": 2, "description": "new", "tier": "Advanced", "tags": {"a": "2"}}),
            &["value two", "description new", "tier Advanced", "tag a=2"],
        ),
        scenario(
            parameter,
            "rotated",
            json!({"name": "/new/db", "type": "SecureString", "value": "one", "key_id": "$KEY"}),
            &["value one"],
        )
        .with_outside_change(|aws| _ = aws.rotate_parameter("/new/db", "theirs"))
        .with_update(json!({"description": "new"}), &["value theirs", "description new"]),
        scenario(
            parameter,
            "generated",
            json!({"name": "/new/db", "type": "SecureString", "generate": {"version": 1}}),
            &["value (32 characters)"],
        )
        .with_update(json!({"generate": {"version": 2, "length": 40}}), &["value (40 characters)", "version (32 characters)"]),
    ]
}
