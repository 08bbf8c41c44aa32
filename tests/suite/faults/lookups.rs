//! The configurations of data sources, ephemeral resources and lists ("lookups") that faults are injected into.

use aws_standin::{Group, Instance};
use serde_json::{Value as Json, json};

use super::scenarios::{fixtures, policy};
use crate::rig::{Report, Sim};

/// Each lookup with its configurations: the minimal one first, and then those that use optional features.
pub fn lookups() -> Vec<(&'static str, Vec<Json>)> {
    let value = || vec![json!({"secret_id": "text"}), json!({"secret_id": "sealed"})];
    let sealed = || vec![json!({"secret": {"name": "a", "payload": "$CIPHERTEXT"}})];
    let group = "autoscaling_group_name";
    vec![
        (
            "data.hardened_autoscaling_instances",
            vec![
                json!({group: "web"}),
                json!({group: "web", "include_warm_pool": true, "wait_for_load_balancer": true}),
                json!({group: "web", "wait_for_instance_refresh": true}),
                json!({group: "web", "wait_for_count": 2, "on_timeout": "warn", "timeouts": {"read": "20s"}}),
            ],
        ),
        ("data.hardened_kms_alias", vec![json!({"name": "alias/app"}), json!({"name": "alias/aws/s3"})]),
        ("data.hardened_kms_key", vec![json!({"key_id": "$KEY"})]),
        ("data.hardened_kms_keys", vec![json!({}), json!({"alias_prefix": "alias/a"})]),
        ("data.hardened_kms_ciphertext", vec![json!({"key_id": "$KEY", "plaintext": "text"})]),
        ("data.hardened_kms_secrets", sealed()),
        ("ephemeral.hardened_kms_secrets", sealed()),
        ("data.hardened_kms_public_key", vec![json!({"key_id": "alias/app"})]),
        ("data.hardened_secretsmanager_secret", vec![json!({"name": "text"})]),
        ("data.hardened_secretsmanager_random_password", vec![json!({})]),
        ("data.hardened_secretsmanager_secrets", vec![json!({})]),
        ("data.hardened_secretsmanager_secret_rotation", vec![json!({"secret_id": "text"})]),
        ("data.hardened_secretsmanager_secret_versions", vec![json!({"secret_id": "text"})]),
        ("data.hardened_secretsmanager_secret_version", value()),
        ("ephemeral.hardened_secretsmanager_random_password", vec![json!({})]),
        ("ephemeral.hardened_secretsmanager_secret_version", value()),
        ("data.hardened_ssm_parameter", vec![json!({"name": "/open/a"}), json!({"name": "/sealed/a"})]),
        ("data.hardened_ssm_parameters_by_path", vec![json!({"path": "/open"}), json!({"path": "/sealed"})]),
        ("ephemeral.hardened_ssm_parameter", vec![json!({"arn": "/open/a"}), json!({"arn": "/sealed/a"})]),
        ("list.hardened_ssm_parameter", vec![json!({})]),
        ("list.hardened_kms_alias", vec![json!({})]),
        ("list.hardened_kms_key", vec![json!({})]),
        ("list.hardened_secretsmanager_secret", vec![json!({})]),
        ("list.hardened_secretsmanager_secret_policy", vec![json!({})]),
        ("list.hardened_secretsmanager_secret_version", vec![json!({"secret_id": "text"})]),
    ]
}

/// One lookup configuration, with an account in which it finds something.
pub struct Lookup {
    name: &'static str,
    config: Json,
    pub sim: Sim,
}

impl Lookup {
    pub fn new(name: &'static str, config: &Json) -> Self {
        let sim = Sim::new();
        let (aws, config) = (&sim.aws, fixtures(&sim.aws)(config));
        let key =
            aws.kms("CreateKey", json!({"KeySpec": "ECC_NIST_P256", "KeyUsage": "SIGN_VERIFY"})).unwrap();
        aws.kms("CreateAlias", json!({"AliasName": "alias/app", "TargetKeyId": key["KeyMetadata"]["KeyId"]}))
            .unwrap();
        let policy = policy("Own", "secretsmanager:*").to_string();
        aws.secrets("PutResourcePolicy", json!({"SecretId": "text", "ResourcePolicy": policy})).unwrap();
        aws.rotate_secret("sealed", "theirs");
        aws.add_parameter("/open/a", "SecureString", "theirs");
        let key = aws.secrets("DescribeSecret", json!({"SecretId": "sealed"})).unwrap()["KmsKeyId"].take();
        aws.ssm(
            "PutParameter",
            json!({"Name": "/sealed/a", "Type": "SecureString", "Value": "theirs", "KeyId": key}),
        )
        .unwrap();
        let targets = "arn:aws:elasticloadbalancing:us-east-1:111122223333:targetgroup/http/0123456789abcdef";
        let group = Group::new("web").instances(1).instance(Instance::new().lifecycle("Warmed:Stopped"));
        aws.add_group(group.target_group(targets).load_balancer("front"));
        Self { name, config, sim }
    }

    pub async fn run(&self) -> Report {
        let (sim, config) = (&self.sim, self.config.clone());
        match self.name.split_once('.').unwrap() {
            ("data", ty) => sim.read(ty, config).await,
            ("ephemeral", ty) => sim.open(ty, config).await,
            (_, ty) => sim.list(ty, config).await,
        }
    }
}
