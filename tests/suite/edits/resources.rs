//! The resources that each edit is tried on: those that hold data, and those that manage a part of one.

use aws_standin::Aws;
use serde_json::{Value as Json, json};

use super::{DB, KEY, SECRET, converge, create_key, create_secret};
use crate::faults::scenarios::{GRANTEE, policy};
use crate::rig::{OTHER_REGION, Order, ROTATION_FUNCTION, Report, Sim, text_or_empty};

/// A resource that manages a part of a key or a secret, which is its target.
pub struct Part {
    pub ty: &'static str,
    /// The argument that names the target.
    pub target: &'static str,
    arguments: Json,
    /// Whether the key or secret with this ARN has the part as configured.
    pub is_present: fn(&Aws, &str) -> bool,
}

impl Part {
    pub fn address(&self) -> String {
        format!("{}.it", self.ty)
    }

    /// AWS holds the only copy of a write-only value, so such a part is removed only on request.
    pub fn is_write_only(&self) -> bool {
        !self.arguments["fields_wo"].is_null()
    }

    pub fn targets_a_key(&self) -> bool {
        self.ty.contains("_kms_")
    }

    /// Creates a key or a secret for this part, and returns its ARN. `name` applies only to a secret.
    pub fn create_target(&self, aws: &Aws, name: &str) -> String {
        match self.ty {
            _ if self.targets_a_key() => create_key(aws, json!({})),
            "hardened_secretsmanager_secret_version" => create_secret(aws, name, None),
            _ => create_secret(aws, name, Some(r#"{"password":"theirs"}"#)),
        }
    }

    pub fn configure(&self, sim: &mut Sim, target: &str) {
        sim.set(&self.address(), self.arguments.clone()).patch(&self.address(), json!({self.target: target}));
    }

    /// Creates a target and applies the part to it. Also returns the target's ARN.
    pub async fn applied(&self) -> (Sim, String) {
        let mut sim = Sim::new();
        let arn = self.create_target(&sim.aws, DB);
        self.configure(&mut sim, &arn);
        converge(&mut sim).await;
        assert!((self.is_present)(&sim.aws, &arn), "{}", self.ty);
        (sim, arn)
    }

    /// Applies `plan` to a fork in every order that core may choose, and in `shuffles` random orders whose calls
    /// overlap. Each apply must succeed, leave the part on the target `arn`, and lead to an empty plan.
    pub async fn assert_survives_every_order(&self, sim: &Sim, plan: &Report, arn: &str, shuffles: u64) {
        for order in plan.expect_success().orders().into_iter().chain((0..shuffles).map(Order::Shuffled)) {
            let mut sim = sim.fork();
            sim.order = order;
            let report = sim.apply_plan(plan).await;
            assert!((self.is_present)(&sim.aws, arn), "{} is gone after {:?}:\n{report}", self.ty, sim.order);
            report.expect_success();
            sim.plan().await.assert_empty();
        }
    }
}

fn key_call(aws: &Aws, operation: &str, arn: &str) -> Json {
    aws.kms(operation, json!({"KeyId": arn})).unwrap()
}

fn secret_call(aws: &Aws, operation: &str, arn: &str) -> Json {
    aws.secrets(operation, json!({"SecretId": arn})).unwrap_or_default()
}

pub fn parts() -> Vec<Part> {
    let fields = |arguments| Part {
        ty: "hardened_secretsmanager_secret_fields",
        target: "secret_id",
        arguments,
        is_present: |aws, arn| aws.live_value(arn).unwrap().contains(r#""host":"db""#),
    };
    vec![
        Part {
            ty: "hardened_kms_alias",
            target: "target_key_id",
            arguments: json!({"name": "alias/app"}),
            is_present: |aws, arn| {
                key_call(aws, "ListAliases", arn)["Aliases"][0]["AliasName"] == "alias/app"
            },
        },
        Part {
            ty: "hardened_kms_key_policy",
            target: "key_id",
            arguments: json!({"policy": policy("Ours", "kms:*")}),
            is_present: |aws, arn| {
                text_or_empty(&key_call(aws, "GetKeyPolicy", arn)["Policy"]).contains("Ours")
            },
        },
        Part {
            ty: "hardened_kms_grant",
            target: "key_id",
            arguments: json!({"name": "app", "grantee_principal": GRANTEE, "operations": ["Decrypt"]}),
            is_present: |aws, arn| key_call(aws, "ListGrants", arn)["Grants"][0]["Name"] == "app",
        },
        Part {
            ty: "hardened_secretsmanager_secret_version",
            target: "secret_id",
            arguments: json!({"secret_string": "ours", "version_stages": ["AWSCURRENT", "blue"]}),
            is_present: |aws, arn| {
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
            is_present: |aws, arn| {
                text_or_empty(&secret_call(aws, "GetResourcePolicy", arn)["ResourcePolicy"]).contains("Ours")
            },
        },
        Part {
            ty: "hardened_secretsmanager_secret_rotation",
            target: "secret_id",
            arguments: json!({"rotation_lambda_arn": ROTATION_FUNCTION, "rotate_immediately": false,
                              "rotation_rules": {"automatically_after_days": 7}}),
            is_present: |aws, arn| secret_call(aws, "DescribeSecret", arn)["RotationEnabled"] == true,
        },
    ]
}

/// A key, a replica key or a secret that is configured but not yet applied.
pub struct DataHolder {
    pub sim: Sim,
    pub address: &'static str,
    /// An argument that forces replacement: its name, its configured value, and a different value.
    pub force_new: (&'static str, Json, Json),
}

impl DataHolder {
    pub fn case(&self) -> String {
        format!("{}.{}", self.address, self.force_new.0)
    }

    pub async fn apply_with(&mut self, arguments: Json) -> String {
        self.sim.patch(self.address, arguments);
        converge(&mut self.sim).await;
        self.sim.text(&format!("{}.arn", self.address))
    }
}

/// One entry for each type and tested argument.
pub fn data_holders() -> Vec<DataHolder> {
    let holder = |address, config, (name, same, other): (&'static str, &str, &str)| {
        let mut sim = Sim::new();
        sim.set(address, config).patch(address, json!({name: same}));
        DataHolder { sim, address, force_new: (name, same.into(), other.into()) }
    };
    let region = ("region", "us-east-1", OTHER_REGION);
    let mut sim = Sim::new();
    let [first, second] = [(); 2].map(|()| create_key(&sim.aws, json!({"MultiRegion": true})));
    let replica = "hardened_kms_replica_key.it";
    sim.set(replica, json!({"primary_key_arn": first, "region": OTHER_REGION}));
    vec![
        holder(KEY, json!({}), region),
        holder(KEY, json!({}), ("customer_master_key_spec", "SYMMETRIC_DEFAULT", "RSA_2048")),
        DataHolder { sim, address: replica, force_new: ("primary_key_arn", first.into(), second.into()) },
        holder(SECRET, json!({"name": DB}), region),
        holder(SECRET, json!({}), ("name", DB, "app/other")),
    ]
}

fn in_region_of(aws: &Aws, arn: &str) -> Aws {
    aws.in_region(arn.split(':').nth(3).unwrap())
}

/// Whether the key or secret exists, and is not scheduled for deletion.
pub fn is_active(aws: &Aws, arn: &str) -> bool {
    let aws = in_region_of(aws, arn);
    if arn.contains(":kms:") {
        let state = text_or_empty(&key_call(&aws, "DescribeKey", arn)["KeyMetadata"]["KeyState"]);
        return state == "Enabled" || state == "PendingImport";
    }
    let secret = secret_call(&aws, "DescribeSecret", arn);
    secret["ARN"] == arn && secret["DeletedDate"].is_null()
}

pub fn schedule_deletion(aws: &Aws, arn: &str) {
    match arn.contains(":kms:") {
        true => in_region_of(aws, arn).kms("ScheduleKeyDeletion", json!({"KeyId": arn})).unwrap(),
        false => in_region_of(aws, arn).secrets("DeleteSecret", json!({"SecretId": arn})).unwrap(),
    };
}
