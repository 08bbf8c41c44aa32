//! The resources that each edit is tried on.

use aws_standin::Aws;
use serde_json::{Value as Json, json};

use super::{DB, KEY, OTHER_REGION, SECRET, create_key, create_secret, settle, text};
use crate::faults::scenarios::{GRANTEE, policy};
use crate::rig::Sim;

pub const FUNCTION: &str = "arn:aws:lambda:us-east-1:111122223333:function:rotate";

/// A resource that manages a part of a key or a secret, which is its target.
pub struct Part {
    pub ty: &'static str,
    /// The argument that names the target.
    pub target: &'static str,
    arguments: Json,
    /// Whether the key or secret with this ARN has the part as configured.
    pub is_on: fn(&Aws, &str) -> bool,
}

impl Part {
    pub fn address(&self) -> String {
        format!("{}.it", self.ty)
    }

    /// It is the only copy of its value, so only a request removes it.
    pub fn is_write_only(&self) -> bool {
        !self.arguments["fields_wo"].is_null()
    }

    pub fn is_of_a_key(&self) -> bool {
        self.ty.contains("_kms_")
    }

    /// Makes something for it to be a part of, and gives the ARN. Only a secret takes the name.
    pub fn create_target(&self, aws: &Aws, name: &str) -> String {
        match self.ty {
            _ if self.is_of_a_key() => create_key(aws, json!({})),
            "hardened_secretsmanager_secret_version" => create_secret(aws, name, None),
            _ => create_secret(aws, name, Some(r#"{"password":"theirs"}"#)),
        }
    }

    pub fn configure(&self, sim: &mut Sim, target: &str) {
        sim.set(&self.address(), self.arguments.clone()).patch(&self.address(), json!({self.target: target}));
    }

    /// Gives the ARN of the target too.
    pub async fn applied(&self) -> (Sim, String) {
        let mut sim = Sim::new();
        let arn = self.create_target(&sim.aws, DB);
        self.configure(&mut sim, &arn);
        settle(&mut sim).await;
        assert!((self.is_on)(&sim.aws, &arn), "{}", self.ty);
        (sim, arn)
    }
}

fn of_key(aws: &Aws, operation: &str, arn: &str) -> Json {
    aws.kms(operation, json!({"KeyId": arn})).unwrap()
}

fn of_secret(aws: &Aws, operation: &str, arn: &str) -> Json {
    aws.secrets(operation, json!({"SecretId": arn})).unwrap_or_default()
}

pub fn parts() -> Vec<Part> {
    let fields = |arguments| Part {
        ty: "hardened_secretsmanager_secret_fields",
        target: "secret_id",
        arguments,
        is_on: |aws, arn| aws.live_value(arn).unwrap().contains(r#""host":"db""#),
    };
    vec![
        Part {
            ty: "hardened_kms_alias",
            target: "target_key_id",
            arguments: json!({"name": "alias/app"}),
            is_on: |aws, arn| of_key(aws, "ListAliases", arn)["Aliases"][0]["AliasName"] == "alias/app",
        },
        Part {
            ty: "hardened_kms_key_policy",
            target: "key_id",
            arguments: json!({"policy": policy("Ours", "kms:*")}),
            is_on: |aws, arn| text(&of_key(aws, "GetKeyPolicy", arn)["Policy"]).contains("Ours"),
        },
        Part {
            ty: "hardened_kms_grant",
            target: "key_id",
            arguments: json!({"name": "app", "grantee_principal": GRANTEE, "operations": ["Decrypt"]}),
            is_on: |aws, arn| of_key(aws, "ListGrants", arn)["Grants"][0]["Name"] == "app",
        },
        Part {
            ty: "hardened_secretsmanager_secret_version",
            target: "secret_id",
            arguments: json!({"secret_string": "ours", "version_stages": ["AWSCURRENT", "blue"]}),
            is_on: |aws, arn| {
                let labelled =
                    aws.secrets("GetSecretValue", json!({"SecretId": arn, "VersionStage": "blue"}));
                labelled.is_ok_and(|version| version["SecretString"] == "ours")
            },
        },
        fields(json!({"fields": {"host": "db"}})),
        fields(json!({"fields_wo": {"host": "db"}, "fields_wo_version": 1})),
        Part {
            ty: "hardened_secretsmanager_secret_policy",
            target: "secret_arn",
            arguments: json!({"policy": policy("Ours", "secretsmanager:*")}),
            is_on: |aws, arn| {
                text(&of_secret(aws, "GetResourcePolicy", arn)["ResourcePolicy"]).contains("Ours")
            },
        },
        Part {
            ty: "hardened_secretsmanager_secret_rotation",
            target: "secret_id",
            arguments: json!({"rotation_lambda_arn": FUNCTION, "rotate_immediately": false,
                              "rotation_rules": {"automatically_after_days": 7}}),
            is_on: |aws, arn| of_secret(aws, "DescribeSecret", arn)["RotationEnabled"] == true,
        },
    ]
}

/// A key, a replica key or a secret: configured, and not yet applied.
pub struct Whole {
    pub sim: Sim,
    pub address: &'static str,
    /// An argument that replaces it, the value that it has, and another.
    pub fixed: (&'static str, Json, Json),
}

impl Whole {
    pub fn case(&self) -> String {
        format!("{}.{}", self.address, self.fixed.0)
    }

    pub async fn apply_with(&mut self, arguments: Json) -> String {
        self.sim.patch(self.address, arguments);
        settle(&mut self.sim).await;
        self.sim.text(&format!("{}.arn", self.address))
    }
}

/// Each type once for each of some arguments that replace it.
pub fn wholes() -> Vec<Whole> {
    let whole = |address, config, (name, same, other): (&'static str, &str, &str)| {
        let mut sim = Sim::new();
        sim.set(address, config).patch(address, json!({name: same}));
        Whole { sim, address, fixed: (name, same.into(), other.into()) }
    };
    let region = ("region", "us-east-1", OTHER_REGION);
    let mut sim = Sim::new();
    let [first, second] = [(); 2].map(|()| create_key(&sim.aws, json!({"MultiRegion": true})));
    let replica = "hardened_kms_replica_key.it";
    sim.set(replica, json!({"primary_key_arn": first, "region": OTHER_REGION}));
    vec![
        whole(KEY, json!({}), region),
        whole(KEY, json!({}), ("customer_master_key_spec", "SYMMETRIC_DEFAULT", "RSA_2048")),
        Whole { sim, address: replica, fixed: ("primary_key_arn", first.into(), second.into()) },
        whole(SECRET, json!({"name": DB}), region),
        whole(SECRET, json!({}), ("name", DB, "app/other")),
    ]
}

fn at_home(aws: &Aws, arn: &str) -> Aws {
    aws.in_region(arn.split(':').nth(3).unwrap())
}

/// Whether the key or secret exists, and is not scheduled for deletion.
pub fn is_alive(aws: &Aws, arn: &str) -> bool {
    let aws = at_home(aws, arn);
    if arn.contains(":kms:") {
        let state = text(&of_key(&aws, "DescribeKey", arn)["KeyMetadata"]["KeyState"]);
        return state == "Enabled" || state == "PendingImport";
    }
    let secret = of_secret(&aws, "DescribeSecret", arn);
    secret["ARN"] == arn && secret["DeletedDate"].is_null()
}

pub fn schedule_deletion(aws: &Aws, arn: &str) {
    match arn.contains(":kms:") {
        true => at_home(aws, arn).kms("ScheduleKeyDeletion", json!({"KeyId": arn})).unwrap(),
        false => at_home(aws, arn).secrets("DeleteSecret", json!({"SecretId": arn})).unwrap(),
    };
}
