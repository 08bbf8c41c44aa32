//! Loads a state that was recorded from hashicorp/aws, and creates the objects that it describes in the stand-in.

use aws_standin::{ACCOUNT, Aws, REGION};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::fixture;
use crate::rig::{Sim, Stored};

#[derive(Clone, Deserialize, Serialize)]
pub struct RecordedState {
    pub name: String,
    pub r#type: String,
    pub config: Json,
    pub schema_version: i64,
    pub attributes: Json,
    pub identity: Json,
    pub private: String,
    pub tainted: bool,
}

/// How a user switches a resource to this provider.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// Add `provider = hardened`, and keep the `aws_*` type.
    ProviderArgument,
    /// Change the type to `hardened_*`, with a `moved` block.
    MovedBlock,
}

pub const METHODS: [Method; 2] = [Method::ProviderArgument, Method::MovedBlock];

/// The attributes that early releases of each major version lack. A version also lacks those listed for later ones.
const ADDED_SINCE: [(u8, &[&str]); 3] = [
    (
        5,
        &[
            "region",
            "rotation_period_in_days",
            "xks_key_id",
            "timeouts",
            "rotate_immediately",
            "has_secret_string_wo",
            "secret_string_wo",
            "secret_string_wo_version",
        ],
    ),
    (4, &["custom_key_store_id"]),
    (
        3,
        &[
            "multi_region",
            "bypass_policy_lockout_safety_check",
            "tags_all",
            "replica",
            "force_overwrite_replica_secret",
            "block_public_policy",
        ],
    ),
];

impl RecordedState {
    pub fn all() -> Vec<Self> {
        fixture("states.json")
    }

    pub fn named(name: &str) -> Self {
        Self::all().into_iter().find(|state| state.name == name).unwrap()
    }

    /// Derives the state of major version 3, 4 or 5 by removing what it lacked, which includes write-only values.
    pub fn downgraded_to(mut self, major: u8) -> Self {
        if let Some(value) = self.config.get("secret_string_wo").cloned() {
            (self.config["secret_string"], self.attributes["secret_string"]) = (value.clone(), value);
            self.attributes["arn"] = self.attributes["secret_id"].clone();
        }
        for name in ADDED_SINCE.iter().filter(|(since, _)| major <= *since).flat_map(|(_, names)| *names) {
            for object in [&mut self.config, &mut self.attributes] {
                object.as_object_mut().unwrap().remove(*name);
            }
        }
        if major < 5 && self.r#type == "aws_secretsmanager_secret" {
            (self.attributes["rotation_enabled"], self.attributes["rotation_rules"]) =
                (json!(false), json!([]));
        }
        Self { identity: Json::Null, schema_version: 0, ..self }
    }

    /// Replaces each empty string and collection with null. hashicorp/aws stores either, depending on its
    /// release and on the last command.
    pub fn with_nulls(mut self) -> Self {
        let empties = [json!(""), json!({}), json!([])];
        let values = self.attributes.as_object_mut().unwrap().values_mut();
        values.filter(|value| empties.contains(value)).for_each(|value| *value = Json::Null);
        self
    }

    /// The reverse of [`Self::with_nulls`].
    pub fn with_empties(mut self) -> Self {
        let empties = [
            ("tags", json!({})),
            ("grant_creation_tokens", json!([])),
            ("retiring_principal", json!("")),
            ("deletion_window_in_days", json!(0)),
            ("block_public_policy", json!(false)),
            ("has_secret_string_wo", json!(false)),
        ];
        for (name, empty) in empties {
            if let Some(value) = self.attributes.get_mut(name).filter(|value| value.is_null()) {
                *value = empty;
            }
        }
        self
    }

    /// Creates the objects, loads the state, and switches. Also returns the resource's address after the switch.
    pub async fn switch(&mut self, method: Method) -> (Sim, String) {
        let mut sim = Sim::new();
        let arn = self.text("arn");
        let home = arn.split(':').nth(3).unwrap_or(REGION);
        sim.provider(json!({"region": home, "default_tags": {"tags": self.default_tags()}}));
        self.create_objects(&sim.aws, home);

        let Self { schema_version, identity, private, tainted, attributes, .. } = self.clone();
        let address = format!("{}.this", self.r#type);
        sim.load(
            &address,
            Stored { schema_version, identity, private, tainted, ..Stored::foreign(attributes) },
        );
        sim.set(&address, self.config.clone());
        let Method::MovedBlock = method else { return (sim, address) };
        let new = address.replace("aws_", "hardened_");
        sim.moved(&address, &new).await.expect_success();
        (sim, new)
    }

    fn default_tags(&self) -> Json {
        let mut all = self.attributes["tags_all"].as_object().cloned().unwrap_or_default();
        all.retain(|key, _| self.config["tags"].get(key).is_none());
        all.into()
    }

    fn text(&self, attribute: &str) -> String {
        self.attributes[attribute].as_str().unwrap_or_default().to_owned()
    }

    /// Replaces a recorded id everywhere with the one that the stand-in chose.
    fn replace_id(&mut self, old: &str, new: &Json) {
        let text = serde_json::to_string(self).unwrap().replace(old, new.as_str().unwrap());
        *self = serde_json::from_str(&text).unwrap();
    }

    /// The tags that AWS holds, under the service's names for a key and a value.
    fn tag_list(&self, key: &str, value: &str) -> Json {
        let tags = self.attributes.get("tags_all").unwrap_or(&self.attributes["tags"]).as_object();
        let list = Vec::from_iter(tags.into_iter().flatten().map(|(k, v)| json!({key: k, value: v})));
        if list.is_empty() { Json::Null } else { list.into() }
    }

    fn create_key(&mut self, aws: &Aws, id: &str) -> Json {
        let input = json!({
            "MultiRegion": id.starts_with("mrk-"),
            "Description": self.config["description"],
            "Policy": self.config["policy"],
            "Tags": self.tag_list("TagKey", "TagValue"),
        });
        let key = aws.kms("CreateKey", input).unwrap()["KeyMetadata"]["KeyId"].take();
        if ["enable_key_rotation", "key_rotation_enabled"].iter().any(|name| self.attributes[name] == true) {
            aws.kms("EnableKeyRotation", json!({"KeyId": key})).unwrap();
        }
        self.replace_id(id, &key);
        key
    }

    fn create_secret(&mut self, aws: &Aws) -> Json {
        let arn =
            ["arn", "id"].map(|it| self.text(it)).into_iter().find(|it| it.starts_with("arn:")).unwrap();
        let arn = arn.split('|').next().unwrap();
        let (name, _ending) = arn.rsplit(':').next().unwrap().rsplit_once('-').unwrap();
        if let Some((_, key)) = self.text("kms_key_id").split_once(":key/") {
            self.create_key(aws, key);
        }
        let input = json!({"Name": name, "KmsKeyId": self.config["kms_key_id"], "Tags": self.tag_list("Key", "Value")});
        let secret = aws.secrets("CreateSecret", input).unwrap()["ARN"].take();
        self.replace_id(arn, &secret);
        secret
    }

    pub fn create_objects(&mut self, aws: &Aws, region: &str) {
        let made = match self.r#type.as_str() {
            "aws_kms_key" | "aws_kms_key_policy" => return drop(self.create_key(aws, &self.text("id"))),
            "aws_kms_replica_key" => {
                let key = self.create_key(aws, &self.text("id"));
                let (policy, description) = (&self.config["policy"], &self.config["description"]);
                let input = json!({"KeyId": key, "ReplicaRegion": region, "Policy": policy, "Description": description});
                aws.kms("ReplicateKey", input)
            }
            "aws_kms_alias" => {
                let key = self.create_key(aws, &self.text("target_key_id"));
                aws.kms("CreateAlias", json!({"AliasName": self.text("name"), "TargetKeyId": key}))
            }
            "aws_kms_grant" => return self.create_grant(aws),
            "aws_secretsmanager_secret" => {
                let secret = self.create_secret(aws);
                let Some(region) = self.config.pointer("/replica/0/region") else { return };
                let input = json!({"SecretId": secret, "AddReplicaRegions": [{"Region": region}]});
                aws.secrets("ReplicateSecretToRegions", input)
            }
            "aws_secretsmanager_secret_policy" => {
                let input =
                    json!({"SecretId": self.create_secret(aws), "ResourcePolicy": self.text("policy")});
                aws.secrets("PutResourcePolicy", input)
            }
            "aws_secretsmanager_secret_rotation" => {
                let input = json!({
                    "SecretId": self.create_secret(aws),
                    "RotationLambdaARN": format!("arn:aws:lambda:{region}:{ACCOUNT}:function:rotate"),
                    "RotationRules": {"AutomaticallyAfterDays": self.config["rotation_rules"][0]["automatically_after_days"]},
                    "RotateImmediately": false,
                });
                aws.secrets("RotateSecret", input)
            }
            _ => return self.create_version(aws),
        };
        made.unwrap();
    }

    fn create_grant(&mut self, aws: &Aws) {
        let key = self.create_key(aws, &self.text("key_id"));
        let context = &self.config["constraints"][0]["encryption_context_equals"];
        let input = json!({
            "KeyId": key,
            "Name": self.config["name"],
            "GranteePrincipal": self.config["grantee_principal"],
            "Operations": self.config["operations"],
            "Constraints": {"EncryptionContextEquals": context},
        });
        self.replace_id(&self.text("grant_id"), &aws.kms("CreateGrant", input).unwrap()["GrantId"]);
    }

    fn create_version(&mut self, aws: &Aws) {
        let secret = self.create_secret(aws);
        let mut input = json!({"SecretId": secret, "ClientRequestToken": self.text("version_id")});
        match self.config.get("secret_binary") {
            Some(bytes) => input["SecretBinary"] = bytes.clone(),
            None => input["SecretString"] = json!("REDACTED"),
        }
        aws.secrets("PutSecretValue", input).unwrap();
        if self.attributes["version_stages"] == json!([]) {
            rotate_twice(aws, secret.as_str().unwrap());
        }
    }
}

/// Leaves the version that was current without a label.
pub fn rotate_twice(aws: &Aws, secret: &str) {
    aws.rotate_secret(secret, "older");
    aws.rotate_secret(secret, "rotated");
}
