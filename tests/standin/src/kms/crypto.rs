//! Encrypt and Decrypt. A blob is AES-GCM under the key's material, for RSA keys too, behind a header of ours.

use std::collections::BTreeMap;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::key::Key;
use super::lookup::{find, target};
use super::material::Generation;
use super::spec::{SYMMETRIC, invalid};
use super::usage::note_use;
use crate::model::{ApiError, Arn, Reply, Request, Result, World, fail};

#[derive(Serialize, Deserialize)]
struct Blob {
    key: String,
    material: String,
    nonce: [u8; NONCE_LEN],
    sealed: String,
}

pub(super) fn encrypt(world: &mut World, request: &Request) -> Reply {
    let key = target(world, request)?;
    let algorithm = algorithm(request, &key)?;
    let mut data = request.blob("Plaintext", 1..=4096)?;
    if let Some(bits) = key.kind.spec.strip_prefix("RSA_").and_then(|bits| bits.parse::<usize>().ok()) {
        let room = bits / 8 - if algorithm.ends_with("SHA_1") { 42 } else { 66 };
        if data.len() > room {
            return invalid(&format!("{algorithm} with {} cannot encrypt over {room} bytes.", key.kind.spec));
        }
    }
    let Some(generation) = key.materials.current(request.now) else {
        return fail("KMSInvalidStateException", format!("{} is pending import.", key.arn));
    };
    let nonce = world.random.bytes(NONCE_LEN).try_into().expect("it has that length");
    cipher(generation)
        .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), bound(request, algorithm), &mut data)
        .expect("4 KiB can be sealed");
    let (material, sealed) = (generation.id.clone(), BASE64_STANDARD.encode(data));
    let blob = json!(Blob { key: key.arn.clone(), material, nonce, sealed }).to_string();
    note_use(world, request, &key.arn, request.operation);
    Ok(
        json!({"KeyId": key.arn, "CiphertextBlob": BASE64_STANDARD.encode(blob), "EncryptionAlgorithm": algorithm}),
    )
}

pub(super) fn decrypt(world: &mut World, request: &Request) -> Reply {
    let damaged = || ApiError::new("InvalidCiphertextException", "");
    let blob: Blob =
        serde_json::from_slice(&request.blob("CiphertextBlob", 1..=8192)?).map_err(|_| damaged())?;
    let mut home = Arn::parse(&blob.key).ok_or_else(damaged)?;
    if home.resource.starts_with("key/mrk-") {
        home.region = request.region;
    }
    let key = match request.text("KeyId") {
        Some(_) => target(world, request)?,
        None => find(world, request, &home.to_string()).map_err(|error| match &*error.code {
            "NotFoundException" => ApiError::new(
                "AccessDeniedException",
                "The ciphertext refers to a key that does not exist, is in another Region, or is not allowed.",
            ),
            _ => error,
        })?,
    };
    if key.arn != home.to_string() {
        return fail("IncorrectKeyException", "The key in the request is not the one that encrypted this.");
    }
    // The ciphertext of a real asymmetric key does not say whose it is.
    if key.kind.is_asymmetric() && request.text("KeyId").is_none() {
        return Err(damaged());
    }
    let algorithm = algorithm(request, &key)?;
    let generation =
        key.materials.generations.iter().find(|it| it.id == blob.material).ok_or_else(damaged)?;
    let mut data = BASE64_STANDARD.decode(blob.sealed).map_err(|_| damaged())?;
    let nonce = Nonce::assume_unique_for_key(blob.nonce);
    let plaintext = cipher(generation)
        .open_in_place(nonce, bound(request, algorithm), &mut data)
        .map_err(|_| damaged())?;
    note_use(world, request, &key.arn, request.operation);
    Ok(json!({
        "KeyId": key.arn,
        "Plaintext": BASE64_STANDARD.encode(plaintext),
        "EncryptionAlgorithm": algorithm,
        "KeyMaterialId": (algorithm == SYMMETRIC).then_some(&generation.id),
    }))
}

fn algorithm(request: &Request, key: &Key) -> Result<&'static str> {
    let known = [SYMMETRIC, "RSAES_OAEP_SHA_1", "RSAES_OAEP_SHA_256", "SM2PKE"];
    let algorithm = request.choice("EncryptionAlgorithm", &known)?;
    if !key.kind.algorithms().is_some_and(|(_, algorithms)| algorithms.iter().any(|it| it == algorithm)) {
        return fail("InvalidKeyUsageException", format!("{algorithm} is not valid for {}.", key.arn));
    }
    if algorithm != SYMMETRIC && !context(request).is_empty() {
        return invalid("EncryptionContext is not supported with asymmetric keys.");
    }
    Ok(algorithm)
}

fn context<'a>(request: &Request<'a>) -> BTreeMap<&'a String, &'a serde_json::Value> {
    request.input["EncryptionContext"].as_object().into_iter().flatten().collect()
}

/// What a decryption must repeat.
fn bound(request: &Request, algorithm: &str) -> Aad<String> {
    Aad::from(json!([algorithm, context(request)]).to_string())
}

fn cipher(generation: &Generation) -> LessSafeKey {
    let key = UnboundKey::new(&AES_256_GCM, digest(&SHA256, &generation.bytes).as_ref());
    LessSafeKey::new(key.expect("a digest has the key's length"))
}
