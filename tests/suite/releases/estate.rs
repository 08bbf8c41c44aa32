//! What a release is recorded with: every resource type, in each shape that its state can take.

use std::collections::BTreeMap;

use aws_standin::Aws;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::account::{EVICT, MATERIAL, Write};

const ROOT: &str = "arn:aws:iam::111122223333:root";
const READER: &str = "arn:aws:iam::111122223333:role/reader";
const FUNCTION: &str = "arn:aws:lambda:us-east-1:111122223333:function:rotate";

/// A configuration in the JSON that both `Sim` and the CLIs take.
#[derive(Serialize, Deserialize)]
pub struct Estate {
    pub provider: Json,
    /// By address.
    pub resources: BTreeMap<String, Json>,
    /// The ids that import each of these addresses, with `${...}` for what the state holds.
    /// The recording imports by the first.
    pub import_ids: BTreeMap<String, Vec<String>>,
}

impl Estate {
    /// The text of a `.tf.json` file.
    pub fn file(&self) -> String {
        let mut file = json!({"provider": {"hardened": self.provider}});
        for (address, config) in &self.resources {
            let (ty, name) = address.split_once('.').unwrap();
            file["resource"][ty][name] = config.clone();
            file["resource"][ty][name]["provider"] = "hardened".into();
        }
        file.to_string()
    }

    pub fn first() -> Self {
        let mut estate = Self {
            provider: json!({"default_tags": {"tags": {"team": "platform"}}, "ignore_tags": {"key_prefixes": ["outside-"]}}),
            resources: BTreeMap::new(),
            import_ids: BTreeMap::new(),
        };
        estate.add_keys();
        estate.add_what_hangs_on_keys();
        estate.add_material_and_ciphertexts();
        estate.add_secrets();
        estate.add_values();
        estate.add_parameters();
        estate
    }

    /// What others do between the two applies.
    pub fn meanwhile(aws: &Aws) -> Vec<Write> {
        let rotate = |secret: &str, round: u8| {
            let value = json!({"host": "db.internal", "password": format!("rotated {round}")}).to_string();
            let token = format!("{secret:-<32}{round}");
            let input = json!({"SecretId": secret, "SecretString": value, "ClientRequestToken": token});
            Write::outside(aws, "PutSecretValue", input)
        };
        let mut writes = vec![rotate("rotated", 1), rotate("fields_rotated", 1)];
        for secret in ["evicted", "evicted_write_only"] {
            writes.extend([rotate(secret, 1), rotate(secret, 2)]);
            writes.push(Write::outside(aws, EVICT, json!({"SecretId": secret})));
        }
        writes
    }

    /// The edits of the second apply.
    pub fn edit(&mut self) {
        let mut set = |address: &str, name: &str, value: Json| {
            self.resources.get_mut(&format!("hardened_{address}")).unwrap()[name] = value;
        };
        set("kms_key.full", "description", "second".into());
        set("kms_alias.prefixed", "target_key_id", at("kms_key.full.arn"));
        set("secretsmanager_secret.full", "description", "second".into());
        set("secretsmanager_secret_version.updated", "secret_string", "second".into());
        set("secretsmanager_secret_version.imported_bare", "secret_string", Json::Null);
    }

    fn add(&mut self, address: &str, config: Json) {
        self.resources.insert(format!("hardened_{address}"), config);
    }

    /// In `ids`, `${.name}` is an attribute of the resource itself.
    fn add_imported(&mut self, address: &str, config: Json, ids: &[&str]) {
        let ids = ids.iter().map(|id| id.replace("${.", &format!("${{hardened_{address}.")));
        self.import_ids.insert(format!("hardened_{address}"), ids.collect());
        self.add(address, config);
    }

    /// Adds a plain secret, and refers to its ARN.
    fn secret(&mut self, name: &str) -> Json {
        self.add(&format!("secretsmanager_secret.{name}"), json!({"name": name}));
        at(&format!("secretsmanager_secret.{name}.arn"))
    }

    fn add_keys(&mut self) {
        self.add("kms_key.plain", json!({}));
        self.add(
            "kms_key.full",
            json!({
                "description": "first", "multi_region": true, "enable_key_rotation": true,
                "rotation_period_in_days": 100, "deletion_window_in_days": 7, "tags": {"app": "vault"},
                "policy": policy("kms:*", &[ROOT, READER, READER]), "timeouts": {"create": "10m"},
            }),
        );
        self.add("kms_key.protected", json!({"deletion_protection": true, "restore_if_deleted": true}));
        self.add(
            "kms_key.signing",
            json!({
                "customer_master_key_spec": "ECC_NIST_P256", "key_usage": "SIGN_VERIFY", "is_enabled": false,
                "region": "eu-west-1",
            }),
        );
        let respelt = policy("kms:*", &[ROOT, "arn:aws:iam::111122223333:role/respelt"]);
        self.add("kms_key.respelt", json!({"policy": respelt}));
        let ids = ["${.id}", "${.arn}", "${.id}@us-east-1", "alias/imported"];
        self.add_imported("kms_key.imported", json!({"description": "imported"}), &ids);
        self.resources.insert("aws_kms_key.twin".to_owned(), json!({"description": "under the other name"}));

        let replica = |region| json!({"primary_key_arn": at("kms_key.full.arn"), "region": region});
        self.add("kms_replica_key.plain", replica("us-west-2"));
        let protected = json!({"deletion_protection": true, "enabled": false, "tags": {"app": "vault"}});
        self.add("kms_replica_key.protected", with(replica("eu-west-1"), protected));
        self.add_imported("kms_replica_key.imported", replica("eu-west-2"), &["${.arn}", "${.id}@eu-west-2"]);
    }

    fn add_what_hangs_on_keys(&mut self) {
        let [plain, imported] = ["kms_key.plain.id", "kms_key.imported.id"].map(at);
        self.add("kms_alias.plain", json!({"name": "alias/plain", "target_key_id": plain}));
        self.add("kms_alias.prefixed", json!({"name_prefix": "alias/prefixed-", "target_key_id": plain}));
        let alias = json!({"name": "alias/imported", "target_key_id": imported});
        self.add_imported("kms_alias.imported", alias, &["${.name}", "${.name}@us-east-1"]);

        let admins = policy("kms:*", &[ROOT, READER]);
        self.add("kms_key_policy.plain", json!({"key_id": plain, "policy": admins}));
        let by_arn =
            json!({"key_id": at("kms_key.protected.arn"), "bypass_policy_lockout_safety_check": true});
        self.add("kms_key_policy.by_arn", with(by_arn, json!({"policy": admins})));
        let ids = ["${.key_id}", "${.key_arn}", "alias/imported"];
        self.add_imported("kms_key_policy.imported", json!({"key_id": imported, "policy": admins}), &ids);

        let grant = |key| json!({"key_id": key, "grantee_principal": READER, "operations": ["Decrypt"]});
        self.add("kms_grant.plain", grant(plain));
        let full = json!({
            "name": "full", "retiring_principal": ROOT, "retire_on_delete": true,
            "constraints": {"encryption_context_equals": {"purpose": "test"}},
        });
        self.add("kms_grant.full", with(grant(at("kms_key.full.arn")), full));
        self.add_imported("kms_grant.imported", grant(imported), &["${.id}", "${.key_arn}:${.grant_id}"]);
    }

    fn add_material_and_ciphertexts(&mut self) {
        let stored = json!({"key_material_base64": MATERIAL});
        let write_only = json!({"key_material_base64_wo": MATERIAL, "key_material_base64_wo_version": 1});
        let replica = |region| json!({"primary_key_arn": at("kms_external_key.full.arn"), "region": region});
        let full = json!({"multi_region": true, "deletion_protection": true});
        self.add("kms_external_key.plain", json!({}));
        self.add("kms_external_key.full", with(write_only.clone(), full));
        self.add_imported("kms_external_key.imported", stored.clone(), &["${.id}", "${.arn}"]);
        self.add("kms_replica_external_key.plain", with(write_only, replica("us-west-2")));
        let ids = ["${.arn}", "${.id}@eu-west-1"];
        self.add_imported("kms_replica_external_key.imported", with(stored, replica("eu-west-1")), &ids);

        let key = json!({"key_id": at("kms_key.plain.id")});
        self.add(
            "kms_ciphertext.plain",
            with(key.clone(), json!({"plaintext": "first", "context": {"a": "b"}})),
        );
        self.add(
            "kms_ciphertext.write_only",
            with(key, json!({"plaintext_wo": "first", "plaintext_wo_version": "1"})),
        );
    }

    fn add_secrets(&mut self) {
        let readers = policy("secretsmanager:GetSecretValue", &[READER]);
        self.add(
            "secretsmanager_secret.full",
            json!({
                "name_prefix": "full-", "description": "first", "kms_key_id": at("kms_key.full.arn"),
                "policy": readers, "recovery_window_in_days": 0, "tags": {"app": "vault"},
                "replica": [{"region": "eu-west-1"}],
            }),
        );
        let protected = json!({"name": "protected", "deletion_protection": true, "restore_if_deleted": true});
        self.add("secretsmanager_secret.protected", protected);
        let ids = ["${.arn}", "imported", "imported@us-east-1"];
        self.add_imported("secretsmanager_secret.imported", json!({"name": "imported"}), &ids);

        let ids = ["${.id}", "imported"];
        let [protected, imported] =
            ["secretsmanager_secret.protected.arn", "secretsmanager_secret.imported.arn"].map(at);
        let policy = json!({"secret_arn": protected, "policy": readers, "block_public_policy": true});
        self.add("secretsmanager_secret_policy.plain", policy);
        let policy = json!({"secret_arn": imported, "policy": readers});
        self.add_imported("secretsmanager_secret_policy.imported", policy, &ids);

        // The secret's own resource would take any other tag off again.
        let tag =
            |key| json!({"secret_id": at("secretsmanager_secret.protected.arn"), "key": key, "value": "1"});
        self.add("secretsmanager_tag.plain", tag("outside-plain"));
        self.add_imported(
            "secretsmanager_tag.imported",
            tag("outside-imported"),
            &["${.id}", "protected,outside-imported"],
        );

        let rotation = |version: &str, rules: Json| {
            let secret = at(&format!("secretsmanager_secret_version.{version}.secret_arn"));
            json!({"secret_id": secret, "rotation_lambda_arn": FUNCTION, "rotation_rules": rules})
        };
        let (monthly, later) =
            (json!({"automatically_after_days": 30}), json!({"rotate_immediately": false}));
        self.add("secretsmanager_secret_rotation.at_once", rotation("seed", monthly.clone()));
        let weekly = json!({"schedule_expression": "rate(7 days)", "duration": "3h"});
        self.add("secretsmanager_secret_rotation.later", with(rotation("write_only", weekly), later.clone()));
        let config = with(rotation("imported", monthly), later);
        self.add_imported("secretsmanager_secret_rotation.imported", config, &ids);
    }

    fn add_parameters(&mut self) {
        let parameter =
            |name: &str, more| with(json!({"name": format!("/app/{name}"), "type": "SecureString"}), more);
        let settings = json!({"description": "all", "allowed_pattern": "[a-z]+", "tier": "Advanced", "tags": {"a": "1"}});
        for (name, config) in [
            ("plain", with(json!({"value": "first", "deletion_protection": true}), settings)),
            ("shown", json!({"type": "StringList", "insecure_value": "a,b", "on_external_change": "keep"})),
            ("write_only", json!({"value_wo": "first", "value_wo_version": 1})),
            ("generated", json!({"generate": {"version": 1}})),
        ] {
            self.add(&format!("ssm_parameter.{name}"), parameter(name, config));
        }
        let config = parameter("imported", json!({"type": "String", "value": "first"}));
        self.add_imported("ssm_parameter.imported", config, &["${.id}", "${.arn}"]);
    }

    fn add_values(&mut self) {
        let text = json!({"secret_string": "first"});
        let write_only = json!({"secret_string_wo": "first", "secret_string_wo_version": 1});
        let labelled = json!({"version_stages": ["AWSCURRENT", "blue"], "on_external_change": "restore"});
        let versions = [
            ("plain", text.clone()),
            ("updated", text.clone()),
            ("seed", text.clone()),
            ("rotated", text.clone()),
            ("evicted", text.clone()),
            ("labelled", with(text.clone(), labelled)),
            ("binary", json!({"secret_binary": "AAEC/w==", "overwrite_existing": true})),
            ("binary_write_only", json!({"secret_binary_wo": "AAEC/w==", "secret_binary_wo_version": 0})),
            ("write_only", write_only.clone()),
            ("evicted_write_only", write_only),
            ("generated", json!({"generate": {"version": 1}})),
        ];
        for (name, config) in versions {
            let secret = json!({"secret_id": self.secret(name)});
            self.add(&format!("secretsmanager_secret_version.{name}"), with(config, secret));
        }
        let by_name = json!({"secret_id": at("secretsmanager_secret.protected.name")});
        self.add("secretsmanager_secret_version.by_name", with(text.clone(), by_name));
        let config = with(text.clone(), json!({"secret_id": at("secretsmanager_secret.imported.arn")}));
        let ids = ["${.id}", "${.secret_arn}", "${.secret_arn}|AWSCURRENT"];
        self.add_imported("secretsmanager_secret_version.imported", config, &ids);
        self.secret("imported_bare");
        let config = with(text, json!({"secret_id": at("secretsmanager_secret.imported_bare.name")}));
        self.add_imported("secretsmanager_secret_version.imported_bare", config, &["imported_bare"]);

        let host = json!({"fields": {"host": "db.internal"}});
        let token = json!({"fields_wo": {"token": "first"}, "fields_wo_version": 1});
        let made = json!({"generate": {"name": "password", "version": 1, "length": 40}});
        for (name, config) in
            [("plain", &host), ("rotated", &host), ("write_only", &token), ("generated", &made)]
        {
            let secret = json!({"secret_id": self.secret(&format!("fields_{name}"))});
            self.add(&format!("secretsmanager_secret_fields.{name}"), with(config.clone(), secret));
        }
        let config = with(host, json!({"secret_id": self.secret("fields_imported")}));
        self.add_imported("secretsmanager_secret_fields.imported", config, &["${.id}", "fields_imported"]);
    }
}

fn at(reference: &str) -> Json {
    format!("${{hardened_{reference}}}").into()
}

fn with(mut config: Json, more: Json) -> Json {
    config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    config
}

fn policy(action: &str, principals: &[&str]) -> String {
    let statement =
        json!({"Effect": "Allow", "Principal": {"AWS": principals}, "Action": action, "Resource": "*"});
    json!({"Version": "2012-10-17", "Statement": [statement]}).to_string()
}

/// `id` with each `${type.name.attribute}` replaced by what `look_up` gives for it.
pub fn filled_in(id: &str, look_up: impl Fn(&str, &str) -> Json) -> String {
    let fill = |piece: &str| match piece.split_once('}') {
        Some((reference, rest)) => {
            let (address, attribute) = reference.rsplit_once('.').unwrap();
            look_up(address, attribute).as_str().unwrap().to_owned() + rest
        }
        None => piece.to_owned(),
    };
    id.split("${").map(fill).collect()
}
