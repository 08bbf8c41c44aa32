//! A configuration that faults are tried on, and the operations that it goes through.

use aws_standin::Aws;
use serde_json::{Value as Json, json};

use crate::rig::Sim;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Create,
    Refresh,
    Update,
    Destroy,
    /// Someone has scheduled its deletion, and an update takes that back.
    Restore,
    /// Likewise, but it has left the state too, so a create does.
    Reclaim,
}

/// One resource. `$KEY` and the like stand for what `fixtures` makes.
#[derive(Clone, Default)]
pub struct Subject {
    pub ty: &'static str,
    /// `plain` has only the required arguments.
    pub variant: &'static str,
    pub config: Json,
    /// Facts that one object in AWS must have after the create.
    pub created: &'static [&'static str],
    /// A change of arguments, and the facts after it.
    pub update: Option<(Json, &'static [&'static str])>,
    /// What someone else does once it exists.
    pub meanwhile: Option<fn(&Aws)>,
    pub delete_outside: Option<fn(&Sim, &str)>,
}

impl Subject {
    pub fn address(&self) -> String {
        format!("{}.it", self.ty)
    }

    /// Whether AWS holds anything of it, to refresh or to import.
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
            (Operation::Restore, restorable),
            // A primary key has no name to be found by.
            (
                Operation::Reclaim,
                restorable && !matches!(self.ty, "hardened_kms_key" | "hardened_kms_external_key"),
            ),
        ];
        all.into_iter().filter_map(|(operation, applies)| applies.then_some(operation)).collect()
    }
}

pub fn subject(
    ty: &'static str,
    variant: &'static str,
    config: Json,
    created: &'static [&'static str],
) -> Subject {
    Subject { ty, variant, config, created, ..Subject::default() }
}

impl Subject {
    pub fn then(self, change: Json, facts: &'static [&'static str]) -> Self {
        Self { update: Some((change, facts)), ..self }
    }

    pub fn meanwhile(self, event: fn(&Aws)) -> Self {
        Self { meanwhile: Some(event), ..self }
    }

    pub fn restorable(mut self, delete: fn(&Sim, &str)) -> Self {
        self.config["restore_if_deleted"] = true.into();
        Self { delete_outside: Some(delete), ..self }
    }
}

pub fn delete_key(sim: &Sim, address: &str) {
    let aws = sim.aws.in_region(&sim.text(&format!("{address}.region")));
    aws.kms("ScheduleKeyDeletion", json!({"KeyId": sim.text(&format!("{address}.arn"))})).unwrap();
}

pub fn delete_secret(sim: &Sim, address: &str) {
    sim.aws.secrets("DeleteSecret", json!({"SecretId": sim.text(&format!("{address}.arn"))})).unwrap();
}
