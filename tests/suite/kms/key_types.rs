//! The four types of key, for tests that hold for each of them.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

const WEST: &str = "us-west-2";

#[derive(Clone, Copy, Debug)]
pub struct KeyType {
    pub address: &'static str,
    /// The name of the argument that enables it.
    pub enabled: &'static str,
}

pub const KEY_TYPES: [KeyType; 4] = [
    KeyType { address: "hardened_kms_key.it", enabled: "is_enabled" },
    KeyType { address: "hardened_kms_replica_key.it", enabled: "enabled" },
    KeyType { address: "hardened_kms_external_key.it", enabled: "enabled" },
    KeyType { address: "hardened_kms_replica_external_key.it", enabled: "enabled" },
];

impl KeyType {
    pub fn is_replica(self) -> bool {
        self.address.contains("replica")
    }

    pub fn is_external(self) -> bool {
        self.address.contains("external")
    }

    /// The minimal configuration of a usable key. A replica's primary is created outside Terraform.
    pub fn config(self, aws: &Aws) -> Json {
        let mut config = json!({"region": WEST});
        if self.is_external() {
            config["key_material_base64"] = BASE64_STANDARD.encode([1; 32]).into();
        }
        if self.is_replica() {
            let origin = if self.is_external() { "EXTERNAL" } else { "AWS_KMS" };
            let primary = aws.kms("CreateKey", json!({"MultiRegion": true, "Origin": origin})).unwrap();
            config["primary_key_arn"] = primary["KeyMetadata"]["Arn"].clone();
            if self.is_external() {
                aws.import_material(config["primary_key_arn"].as_str().unwrap(), &[1; 32]);
            }
        }
        config
    }

    pub fn configured(self, arguments: Json) -> Sim {
        println!("{}", self.address);
        let mut sim = Sim::new();
        let config = self.config(&sim.aws);
        sim.set(self.address, config).patch(self.address, arguments);
        sim
    }

    pub async fn created(self, arguments: Json) -> Sim {
        let mut sim = self.configured(arguments);
        sim.apply_and_verify().await;
        sim
    }
}

/// The metadata of the one key in the region of [`KeyType::config`].
pub fn live_key(aws: &Aws) -> Json {
    aws.in_region(WEST).keys().remove(0)
}

/// Calls KMS on that key, outside Terraform.
#[track_caller]
pub fn call_outside(aws: &Aws, operation: &str, mut input: Json) -> Json {
    input["KeyId"] = live_key(aws)["KeyId"].take();
    aws.in_region(WEST).kms(operation, input).unwrap()
}
