//! The resources that the recovery tests run on: a key, a replica key and a secret.

use aws_standin::Aws;
use serde_json::json;

use super::{OTHER_REGION, describe_key, describe_secret};
use crate::rig::Sim;

pub const KEY: &str = "hardened_kms_key.k";
pub const REPLICA: &str = "hardened_kms_replica_key.r";
pub const SECRET: &str = "aws_secretsmanager_secret.s";

#[derive(Clone, Copy)]
pub struct Resource {
    pub address: &'static str,
}

pub const RESOURCES: [Resource; 3] =
    [Resource { address: KEY }, Resource { address: REPLICA }, Resource { address: SECRET }];

/// A multi-region key, its replica, and a secret that has a value.
pub async fn with_all_resources() -> Sim {
    let mut sim = Sim::new();
    sim.set(KEY, json!({"multi_region": true}));
    sim.set(REPLICA, json!({"primary_key_arn": format!("${{{KEY}.arn}}"), "region": OTHER_REGION}));
    sim.set(SECRET, json!({"name": "app/db"}));
    sim.apply().await.expect_success();
    sim.aws.rotate_secret("app/db", "live");
    sim
}

/// Applies a configuration that contains only this resource.
pub async fn with_only(resource: Resource) -> Sim {
    let mut sim = Sim::new();
    let config = match resource.address {
        KEY => json!({}),
        SECRET => json!({"name": "app/db"}),
        _ => {
            let primary = sim.aws.kms("CreateKey", json!({"MultiRegion": true})).unwrap();
            json!({"primary_key_arn": primary["KeyMetadata"]["Arn"], "region": OTHER_REGION})
        }
    };
    sim.set(resource.address, config).apply().await.expect_success();
    if resource.is_secret() {
        sim.aws.rotate_secret("app/db", "live");
    }
    sim
}

fn region_of(arn: &str) -> &str {
    arn.split(':').nth(3).unwrap()
}

impl Resource {
    pub fn is_secret(self) -> bool {
        self.address == SECRET
    }

    /// A key's id, or a secret's name.
    pub fn name(self, sim: &Sim) -> String {
        sim.text(&format!("{}.{}", self.address, if self.is_secret() { "name" } else { "id" }))
    }

    pub fn arn(self, sim: &Sim) -> String {
        sim.text(&format!("{}.arn", self.address))
    }

    pub fn region(self, sim: &Sim) -> String {
        region_of(&self.arn(sim)).to_owned()
    }

    /// The API action that reports when it was last used.
    pub fn last_use_action(self) -> &'static str {
        if self.is_secret() { "secretsmanager:DescribeSecret" } else { "kms:GetKeyLastUsage" }
    }

    pub fn record_use(self, sim: &Sim) {
        let (aws, arn) = (sim.aws.in_region(&self.region(sim)), self.arn(sim));
        if self.is_secret() {
            aws.secrets("GetSecretValue", json!({"SecretId": arn})).unwrap();
        } else {
            aws.use_key(&arn, "Decrypt");
        }
    }

    pub fn schedule_deletion(self, sim: &Sim) {
        let (aws, arn) = (sim.aws.in_region(&self.region(sim)), self.arn(sim));
        if self.is_secret() {
            aws.secrets("DeleteSecret", json!({"SecretId": arn})).unwrap();
        } else {
            aws.kms("ScheduleKeyDeletion", json!({"KeyId": arn})).unwrap();
        }
    }

    pub fn is_scheduled(self, aws: &Aws, arn: &str) -> bool {
        let aws = aws.in_region(region_of(arn));
        if self.is_secret() {
            describe_secret(&aws, arn).get("DeletedDate").is_some()
        } else {
            describe_key(&aws, arn)["KeyState"] == "PendingDeletion"
        }
    }
}
