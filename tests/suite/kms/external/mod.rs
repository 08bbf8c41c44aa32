//! Keys with imported material, and the helpers that their tests share.

mod importing;
mod missing_material;
mod rotating;

use base64::prelude::{BASE64_STANDARD, Engine};
use terraform_provider_hardened::tfplugin::now;

use super::*;
use crate::rig::Action;

const EXTERNAL: &str = "hardened_kms_external_key.k";
const REPLICA: &str = "hardened_kms_replica_external_key.r";
const WEST: &str = "us-west-2";

/// The material whose every byte is `generation`.
fn material(generation: u8) -> String {
    BASE64_STANDARD.encode([generation; 32])
}

fn write_only(generation: u8) -> Json {
    json!({"key_material_base64_wo": material(generation), "key_material_base64_wo_version": generation})
}

pub fn in_days(days: i64) -> String {
    jiff::Timestamp::from_second(now().as_second() + days * 86_400).unwrap().to_string()
}

async fn pass_days(days: u64) {
    tokio::time::sleep(seconds(days * 86_400)).await;
}

/// Creates a key with the first generation of material and these extra arguments.
async fn key_with_material(arguments: Json) -> Sim {
    let mut sim = Sim::new();
    sim.set(EXTERNAL, write_only(1)).patch(EXTERNAL, arguments).apply_and_verify().await;
    sim
}

impl Sim {
    fn add_replica(&mut self, generation: u8) -> &mut Self {
        let arguments = json!({"primary_key_arn": "${hardened_kms_external_key.k.arn}", "region": WEST});
        self.set(REPLICA, write_only(generation)).patch(REPLICA, arguments)
    }

    fn external_id(&self) -> String {
        self.text(&format!("{EXTERNAL}.id"))
    }

    /// Calls KMS on the key, outside Terraform.
    #[track_caller]
    fn call_on_external_key(&self, operation: &str, mut input: Json) -> Json {
        input["KeyId"] = self.external_id().into();
        self.aws.kms(operation, input).unwrap()
    }

    /// Asserts the state of the only key in the region, and the generation that it encrypts with.
    #[track_caller]
    fn assert_live(&self, region: &str, state: &str, generation: Option<u8>) {
        let aws = self.aws.in_region(region);
        assert_eq!(key_states(&aws), [state]);
        assert_eq!(aws.current_material(&self.external_id()), generation.map(|byte| vec![byte; 32]));
    }
}
