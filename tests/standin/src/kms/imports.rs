//! Importing material, and deleting it.

use std::time::Duration;

use aws_lc_rs::rsa::PrivateDecryptingKey;
use aws_lc_rs::signature::{self, EcdsaKeyPair, Ed25519KeyPair};
use serde_json::json;

use super::key::{Key, KeyState};
use super::lookup::target;
use super::material::{Generation, Turn};
use super::spec::{SYMMETRIC, invalid};
use super::wrapping;
use crate::model::{Reply, Request, Result, Time, World, days, fail};

pub(super) fn import(world: &mut World, request: &Request) -> Reply {
    let mut key = target(world, request)?;
    key.require_imported_origin()?;
    let is_symmetric = key.kind.spec == SYMMETRIC;
    let symmetric_only = ["ImportType", "KeyMaterialId", "KeyMaterialDescription"];
    if !is_symmetric && symmetric_only.iter().any(|name| request.text(name).is_some()) {
        return invalid("These parameters are supported only for symmetric encryption keys.");
    }
    let expiry = requested_expiry(request)?;
    let description = request.optional("KeyMaterialDescription", 0..=256)?;
    let bytes = wrapping::unwrap(request, &key)?;
    if !suits(key.kind.spec, &bytes) {
        return incorrect(&format!("The key material is not valid for {}.", key.kind.spec));
    }
    let is_first = key.materials.generations.is_empty();
    let generation = Generation::new(&key.id, bytes, if is_first { Turn::First } else { Turn::Pending });
    let id = generation.id.clone();
    let is_known = key.materials.generations.iter().any(|known| known.id == id);
    let is_new = match request.text("ImportType") {
        None => is_first,
        Some(_) => {
            request.choice("ImportType", &["NEW_KEY_MATERIAL", "EXISTING_KEY_MATERIAL"])?.starts_with("NEW")
        }
    };
    if is_new && request.text("KeyMaterialId").is_some() {
        return invalid("KeyMaterialId cannot be given with NEW_KEY_MATERIAL.");
    }
    if is_new == is_known || request.text("KeyMaterialId").is_some_and(|expected| expected != id) {
        return incorrect("");
    }
    if is_new {
        if key.is_replica() && is_symmetric {
            return fail("UnsupportedOperationException", "New key material goes to the primary key first.");
        }
        if key.materials.pending(request.now).is_some() {
            let message = format!("Key material of {} is pending rotation.", key.arn);
            return fail("KMSInvalidStateException", message);
        }
        key.materials.generations.push(generation);
    }
    key.materials.imported.insert(id.clone(), expiry);
    key.materials.descriptions.extend(description.map(|text| (id.clone(), text.to_owned())));
    if key.materials.is_complete(request.now) {
        key.state = KeyState::Enabled;
    }
    let output = json!({"KeyId": key.arn, "KeyMaterialId": is_symmetric.then_some(id)});
    key.save_with_generations(world, request);
    Ok(output)
}

fn requested_expiry(request: &Request) -> Result<Option<Time>> {
    let model =
        request.choice("ExpirationModel", &["KEY_MATERIAL_EXPIRES", "KEY_MATERIAL_DOES_NOT_EXPIRE"])?;
    let valid_to =
        request.input["ValidTo"].as_f64().map(|at| Duration::try_from_secs_f64(at).unwrap_or_default());
    match (model == "KEY_MATERIAL_EXPIRES", valid_to) {
        (true, None) => invalid("A validTo date must be set if the ExpirationModel is KEY_MATERIAL_EXPIRES"),
        (false, Some(_)) => invalid("A validTo date must not be set if the key material does not expire"),
        (_, Some(at)) if at <= request.now || at > request.now + days(365) => {
            invalid("ValidTo must be in the future, and within 365 days")
        }
        _ => Ok(valid_to),
    }
}

fn suits(spec: &str, bytes: &[u8]) -> bool {
    let curve = |algorithm| EcdsaKeyPair::from_pkcs8(algorithm, bytes).is_ok();
    match (spec, spec.rsplit('_').next().and_then(|bits| bits.parse::<usize>().ok())) {
        (SYMMETRIC, _) => bytes.len() == 32,
        (_, Some(bits)) if spec.starts_with("HMAC_") => (bits / 8..=128).contains(&bytes.len()),
        (_, Some(bits)) if spec.starts_with("RSA_") => {
            PrivateDecryptingKey::from_pkcs8(bytes).is_ok_and(|key| key.key_size_bits() == bits)
        }
        ("ECC_NIST_P256", _) => curve(&signature::ECDSA_P256_SHA256_ASN1_SIGNING),
        ("ECC_NIST_P384", _) => curve(&signature::ECDSA_P384_SHA384_ASN1_SIGNING),
        ("ECC_NIST_P521", _) => curve(&signature::ECDSA_P521_SHA512_ASN1_SIGNING),
        ("ECC_SECG_P256K1", _) => curve(&signature::ECDSA_P256K1_SHA256_ASN1_SIGNING),
        ("ECC_NIST_EDWARDS25519", _) => Ed25519KeyPair::from_pkcs8(bytes).is_ok(),
        _ => false,
    }
}

fn incorrect(message: &str) -> Reply {
    fail("IncorrectKeyMaterialException", message)
}

pub(super) fn delete(world: &mut World, request: &Request) -> Reply {
    let mut key = target(world, request)?;
    key.require_imported_origin()?;
    let generation = match request.text("KeyMaterialId") {
        Some(id) => key.materials.generations.iter().find(|generation| generation.id == id),
        None => key.materials.current(request.now),
    };
    let Some(Generation { id, turn, .. }) = generation.cloned() else {
        return match request.text("KeyMaterialId") {
            Some(id) => fail("NotFoundException", format!("Key material {id} does not exist.")),
            None => Ok(json!({"KeyId": key.arn})),
        };
    };
    key.materials.imported.remove(&id);
    if turn == Turn::Pending && !key.is_replica() {
        key.materials.generations.pop();
    }
    if !key.materials.is_complete(request.now) && !key.is_being_deleted() {
        key.state = KeyState::PendingImport;
    }
    let output = json!({"KeyId": key.arn, "KeyMaterialId": (key.kind.spec == SYMMETRIC).then_some(id)});
    key.save_with_generations(world, request);
    Ok(output)
}

impl Key {
    pub(super) fn require_imported_origin(&self) -> Result<()> {
        if self.kind.is_imported() {
            return Ok(());
        }
        let message =
            format!("{} origin is {} which is not valid for this operation.", self.arn, self.kind.origin);
        fail("UnsupportedOperationException", message)
    }

    /// The same key in its other Regions.
    pub(super) fn relatives(&self, world: &World, request: &Request) -> Vec<Self> {
        let primary = self.load_primary(world, request).unwrap_or_else(|| self.clone());
        let mut all = primary.live_replicas(world, request);
        all.push(primary);
        all.retain(|key| key.arn != self.arn);
        all
    }

    /// Saves the key, and gives its relatives the same generations.
    pub(super) fn save_with_generations(self, world: &mut World, request: &Request) {
        let generations = &self.materials.generations;
        for mut relative in self.relatives(world, request) {
            relative.materials.generations.clone_from(generations);
            relative.materials.imported.retain(|id, _| generations.iter().any(|it| it.id == *id));
            relative.save(world, request);
        }
        self.save(world, request);
    }
}
