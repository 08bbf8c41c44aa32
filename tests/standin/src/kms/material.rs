//! A key's generations of material, and which of them it holds.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::spec::{Kind, SYMMETRIC};
use crate::model::{Random, Time, epoch_date};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Turn {
    First,
    /// Imported, and waiting for RotateKeyOnDemand.
    Pending,
    /// The time at which it becomes current, which may be yet to come.
    Rotated(Time),
}

#[derive(Clone)]
pub(super) struct Generation {
    pub id: String,
    pub bytes: Vec<u8>,
    pub turn: Turn,
}

impl Generation {
    pub fn new(key_id: &str, bytes: Vec<u8>, turn: Turn) -> Self {
        let hash = digest(&SHA256, &[key_id.as_bytes(), &bytes].concat());
        Self { id: hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect(), bytes, turn }
    }

    /// Whether it is or was current.
    pub fn has_served(&self, now: Time) -> bool {
        match self.turn {
            Turn::First => true,
            Turn::Pending => false,
            Turn::Rotated(at) => at <= now,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Materials {
    /// Oldest first, and the same in every Region of a multi-Region key.
    pub generations: Vec<Generation>,
    /// The ids of those that are imported in this Region, and when each expires.
    pub imported: BTreeMap<String, Option<Time>>,
    pub descriptions: BTreeMap<String, String>,
}

impl Materials {
    pub fn of_new_key(key_id: &str, kind: Kind, seed: u64) -> Self {
        let own = || Generation::new(key_id, Random::seeded(seed).bytes(32), Turn::First);
        Self { generations: Vec::from_iter((!kind.is_imported()).then(own)), ..Self::default() }
    }

    pub fn for_replica(&self) -> Self {
        Self { generations: self.generations.clone(), ..Self::default() }
    }

    pub fn current(&self, now: Time) -> Option<&Generation> {
        self.generations.iter().rfind(|generation| generation.has_served(now))
    }

    pub fn pending(&self, now: Time) -> Option<&Generation> {
        self.generations.last().filter(|generation| !generation.has_served(now))
    }

    pub fn is_rotating(&self, now: Time) -> bool {
        self.pending(now).is_some_and(|generation| generation.turn != Turn::Pending)
    }

    /// When each generation that has served expires. `None` if one is not imported, or none has served.
    fn expiries(&self, now: Time) -> Option<Vec<Option<Time>>> {
        self.current(now)?;
        let served = self.generations.iter().filter(|generation| generation.has_served(now));
        served.map(|generation| self.imported.get(&generation.id).copied()).collect()
    }

    /// An imported key works only with every generation that was ever current.
    pub fn is_complete(&self, now: Time) -> bool {
        self.expiries(now).is_some()
    }

    /// Deletes what has expired, and tells whether anything had.
    pub fn expire(&mut self, now: Time) -> bool {
        self.imported.extract_if(.., |_, expiry| expiry.is_some_and(|at| at <= now)).count() > 0
    }

    /// Adds what DescribeKey says about material.
    pub fn describe(&self, kind: Kind, now: Time, metadata: &mut Value) {
        if kind.spec == SYMMETRIC && !kind.in_custom_store() {
            // A new replica has its primary's generations, and shows the current one before any import.
            metadata["CurrentKeyMaterialId"] = json!(self.current(now).map(|generation| &generation.id));
        }
        if let Some(expiries) = self.expiries(now) {
            describe_expiry(expiries.into_iter().flatten().min(), metadata);
        }
    }
}

pub(super) fn describe_expiry(expiry: Option<Time>, entry: &mut Value) {
    entry["ExpirationModel"] =
        if expiry.is_some() { "KEY_MATERIAL_EXPIRES" } else { "KEY_MATERIAL_DOES_NOT_EXPIRE" }.into();
    entry["ValidTo"] = json!(expiry.map(epoch_date));
}
