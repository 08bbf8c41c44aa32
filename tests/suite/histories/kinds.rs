//! What a history may do with each resource type. A new type needs one entry in [`KINDS`].

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use crate::faults::scenarios::{GRANTEE, policy};

pub const OTHER_REGION: &str = "eu-west-1";
/// Where only other people make replicas.
pub const THEIR_REGION: &str = "ap-south-1";
const FUNCTION: &str = "arn:aws:lambda:us-east-1:111122223333:function:rotate";

pub const KEY: &str = "kms_key";
pub const EXTERNAL_KEY: &str = "kms_external_key";
pub const SECRET: &str = "secretsmanager_secret";
pub const VERSION: &str = "secretsmanager_secret_version";
pub const FIELDS: &str = "secretsmanager_secret_fields";
pub const PARAMETER: &str = "ssm_parameter";
pub const ROTATION: &str = "secretsmanager_secret_rotation";

/// What every external key holds.
pub const MATERIAL: [u8; 32] = [1; 32];
/// The provider block ignores it, or a secret would take it away from its tag resource.
pub const TAG: &str = "team";

/// Every value that a configuration writes starts like this, and no other does.
pub const OURS: &str = "ours-";
/// Every value that comes from a plain argument holds this, and no other does.
pub const PLAIN: &str = "-plain-";
/// The member that fields generate. Like any generated value, it counts as someone else's.
pub const GENERATED: &str = "token";
pub const CIPHERTEXT: &str = "kms_ciphertext";

/// In its arguments, `#` stands for a number that was never used before.
pub struct Kind {
    /// The type, without `hardened_`.
    pub name: &'static str,
    /// The argument that takes the ARN of a key or secret, and the kind of that.
    pub target: Option<(&'static str, &'static str)>,
    pub arguments: Json,
    /// Changes of the arguments. Null unsets one. Any sequence of them must be valid.
    pub edits: Vec<Json>,
    /// Whether an import takes the ARN of its target.
    pub has_id_of_target: bool,
    /// How often it is the subject of a history, compared with the others.
    pub weight: usize,
}

impl Kind {
    pub fn named(name: &str) -> &'static Self {
        KINDS.iter().find(|kind| kind.name == name).unwrap_or_else(|| panic!("no kind is named {name}"))
    }

    pub fn has_value(&self) -> bool {
        [SECRET, PARAMETER].contains(&self.family())
    }

    /// The resource that holds its policy, for a key or a secret.
    pub fn policy_resource(&self) -> Option<&'static str> {
        let is_it = |kind: &&Kind| kind.name.ends_with("_policy") && kind.family() == self.name;
        KINDS.iter().find(is_it).map(|kind| kind.name)
    }

    /// The kind that it is or belongs to. One history stays within one family.
    pub fn family(&self) -> &'static str {
        self.target.map_or(self.name, |(_, owner)| owner)
    }
}

fn kind(name: &'static str, arguments: Json, edits: impl IntoIterator<Item = Json>) -> Kind {
    Kind {
        name,
        target: None,
        arguments,
        edits: edits.into_iter().collect(),
        has_id_of_target: false,
        weight: 1,
    }
}

impl Kind {
    fn of(self, target: &'static str, argument: &'static str) -> Self {
        Self { target: Some((argument, target)), ..self }
    }

    /// The target has only one of it, so the target's ARN is its id.
    fn the_one_of(self, target: &'static str, argument: &'static str) -> Self {
        Self { has_id_of_target: true, ..self.of(target, argument) }
    }

    fn protectable(mut self) -> Self {
        self.edits.extend([
            json!({"deletion_protection": true}),
            json!({"deletion_protection": false}),
            json!({"restore_if_deleted": true}),
            json!({"force_destroy": true}),
            json!({"description": "text #"}),
        ]);
        self
    }

    fn weight(self, weight: usize) -> Self {
        Self { weight, ..self }
    }
}

pub static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let (key_policy, secret_policy) = (policy("Ours#", "kms:*"), policy("Ours#", "secretsmanager:*"));
    let (whole, value) = (r#"{"password":"ours-plain-whole-#"}"#, "ours-plain-#");
    let (hidden_whole, hidden) = (r#"{"password":"ours-hidden-whole-#"}"#, "ours-hidden-#");
    let plain =
        |members| json!({"fields": members, "fields_wo": null, "fields_wo_version": null, "settings": null});
    let write_only =
        |members| json!({"fields": null, "fields_wo": members, "fields_wo_version": "#", "settings": null});
    let material = STANDARD.encode(MATERIAL);
    let hidden_material = json!({"key_material_base64": null, "key_material_base64_wo": material,
                                 "key_material_base64_wo_version": "#"});
    vec![
        kind(
            KEY,
            json!({"multi_region": true}),
            [
                json!({"customer_master_key_spec": "RSA_2048", "enable_key_rotation": null}),
                json!({"customer_master_key_spec": null, "enable_key_rotation": true}),
            ],
        )
        .protectable()
        .weight(2),
        kind("kms_replica_key", json!({"region": OTHER_REGION}), []).of(KEY, "primary_key_arn").protectable(),
        kind("kms_alias", json!({"name": "alias/app"}), [json!({"name": "alias/app-#"})])
            .of(KEY, "target_key_id"),
        kind("kms_key_policy", json!({"policy": key_policy}), [json!({"policy": key_policy})])
            .the_one_of(KEY, "key_id"),
        kind(
            "kms_grant",
            json!({"name": "app", "grantee_principal": GRANTEE, "operations": ["Decrypt"]}),
            [json!({"name": null}), json!({"operations": ["Encrypt"]}), json!({"retire_on_delete": true})],
        )
        .of(KEY, "key_id"),
        kind(
            EXTERNAL_KEY,
            json!({"multi_region": true, "key_material_base64": material}),
            [hidden_material.clone()],
        )
        .protectable(),
        kind(
            "kms_replica_external_key",
            json!({"region": OTHER_REGION, "key_material_base64": material}),
            [hidden_material],
        )
        .of(EXTERNAL_KEY, "primary_key_arn")
        .protectable(),
        // These keys are all symmetric.
        kind(CIPHERTEXT, json!({"plaintext": value}), [
            json!({"plaintext": value, "plaintext_wo": null, "plaintext_wo_version": null}),
            json!({"plaintext": null, "plaintext_wo": hidden, "plaintext_wo_version": "v#"}),
        ])
            .of(EXTERNAL_KEY, "key_id"),
        kind(
            SECRET,
            json!({"name": "app/db"}),
            [
                json!({"name": "app/db#"}),
                json!({"recovery_window_in_days": 0, "restore_if_deleted": true}),
                json!({"replica": {"region": OTHER_REGION}}),
            ],
        )
        .protectable()
        .weight(3),
        kind(
            VERSION,
            json!({"secret_string": whole}),
            [
                json!({"secret_string": whole, "secret_string_wo": null, "secret_string_wo_version": null, "generate": null}),
                json!({"secret_string": whole, "secret_string_wo": null, "secret_string_wo_version": null, "generate": null,
                       "on_external_change": null, "version_stages": null}),
                json!({"secret_string": null, "generate": null, "secret_string_wo": hidden_whole, "secret_string_wo_version": "#"}),
                json!({"secret_string": null, "secret_string_wo": null, "secret_string_wo_version": null,
                       "on_external_change": null, "version_stages": null, "generate": {"version": "#"}}),
                json!({"overwrite_existing": true}),
                json!({"on_external_change": "restore", "generate": null, "secret_string": whole,
                       "secret_string_wo": null, "secret_string_wo_version": null}),
                json!({"version_stages": ["blue"]}),
                json!({"version_stages": ["AWSCURRENT", "blue"]}),
            ],
        )
        .the_one_of(SECRET, "secret_id")
        .weight(6),
        kind(
            FIELDS,
            json!({"fields": {"host": value}}),
            [
                plain(json!({"host": value, "password": value})),
                plain(json!({"port": value})),
                json!({"generate": {"name": GENERATED, "version": "#"}}),
                json!({"generate": null}),
                write_only(json!({"host": hidden, "password": hidden})),
                write_only(json!({"password": hidden})),
                json!({"fields": null, "fields_wo": {"password": hidden}, "fields_wo_version": "#",
                       "settings": {"host": value}}),
            ],
        )
        .the_one_of(SECRET, "secret_id")
        .weight(6),
        kind(
            "secretsmanager_secret_policy",
            json!({"policy": secret_policy}),
            [json!({"policy": secret_policy})],
        )
        .the_one_of(SECRET, "secret_arn"),
        kind(
            ROTATION,
            json!({"rotation_lambda_arn": FUNCTION, "rotate_immediately": false,
                   "rotation_rules": {"automatically_after_days": 30}}),
            [
                json!({"rotate_immediately": true}),
                json!({"rotation_rules": {"automatically_after_days": "#"}}),
            ],
        )
        .the_one_of(SECRET, "secret_id"),
        kind("secretsmanager_tag", json!({"key": TAG, "value": value}), [json!({"value": value})])
            .of(SECRET, "secret_id"),
        Kind {
            edits: [
                json!({"value": whole}),
                json!({"value": whole, "on_external_change": "restore"}),
                json!({"value_wo": hidden_whole, "value_wo_version": "#"}),
                json!({"generate": {"version": "#"}}),
            ]
            .map(|mut form| {
                let others = ["value", "value_wo", "value_wo_version", "generate", "on_external_change"];
                others.iter().for_each(|name| form[name] = form[name].take());
                form
            })
            .into_iter()
            .chain([
                json!({"name": "/app/db#"}),
                json!({"overwrite": true}),
                json!({"overwrite_existing": true}),
                json!({"tier": "Advanced"}),
                json!({"tier": "Standard"}),
                json!({"description": "text #"}),
                json!({"deletion_protection": true}),
                json!({"deletion_protection": false}),
                json!({"force_destroy": true}),
            ])
            .collect(),
            ..kind(PARAMETER, json!({"name": "/app/db", "type": "SecureString", "value": whole}), [])
        }
        .weight(5),
    ]
});
