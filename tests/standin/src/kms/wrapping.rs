//! How imported material travels: the wrapping key, the import token, and unwrapping.

use std::sync::OnceLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::key_wrap::{AES_256, AesKek, KeyWrapPadded};
use aws_lc_rs::rsa::{
    KeySize, OAEP_SHA1_MGF1SHA1, OAEP_SHA256_MGF1SHA256, OaepPrivateDecryptingKey, PrivateDecryptingKey,
};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::key::Key;
use super::lookup::target;
use super::spec::invalid;
use crate::model::{ApiError, Reply, Request, Result, Time, World, days, epoch_date, fail};

const ALGORITHMS: [&str; 4] =
    ["RSAES_OAEP_SHA_256", "RSAES_OAEP_SHA_1", "RSA_AES_KEY_WRAP_SHA_256", "RSA_AES_KEY_WRAP_SHA_1"];

#[derive(Serialize, Deserialize)]
struct Token {
    key: String,
    algorithm: String,
    spec: String,
    expires: Time,
}

/// Making one takes seconds, so every import of a process shares them.
fn wrapping_key(spec: &str) -> &'static PrivateDecryptingKey {
    static KEYS: [OnceLock<PrivateDecryptingKey>; 3] = [const { OnceLock::new() }; 3];
    let (slot, size) = match spec {
        "RSA_2048" => (0, KeySize::Rsa2048),
        "RSA_3072" => (1, KeySize::Rsa3072),
        _ => (2, KeySize::Rsa4096),
    };
    KEYS[slot].get_or_init(|| PrivateDecryptingKey::generate(size).expect("an RSA key can be made"))
}

pub(super) fn parameters(world: &World, request: &Request) -> Reply {
    let key = target(world, request)?;
    key.require_imported_origin()?;
    request.required("WrappingAlgorithm", 1..=64)?;
    request.required("WrappingKeySpec", 1..=64)?;
    let algorithm = request.choice("WrappingAlgorithm", &ALGORITHMS)?;
    let spec = request.choice("WrappingKeySpec", &["RSA_2048", "RSA_3072", "RSA_4096"])?;
    let suits = match algorithm.starts_with("RSA_AES") {
        true => key.kind.is_asymmetric(),
        false => !key.kind.spec.starts_with("RSA_") && (key.kind.spec, spec) != ("ECC_NIST_P521", "RSA_2048"),
    };
    if !suits {
        return invalid(&format!("{algorithm} with {spec} cannot wrap material of {}.", key.kind.spec));
    }
    let expires = request.now + days(1);
    let token = Token { key: key.arn.clone(), algorithm: algorithm.into(), spec: spec.into(), expires };
    let public_key = wrapping_key(spec).public_key().as_der().expect("a public key has a DER form");
    Ok(json!({
        "KeyId": key.arn,
        "ImportToken": BASE64_STANDARD.encode(json!(token).to_string()),
        "PublicKey": BASE64_STANDARD.encode(public_key.as_ref()),
        "ParametersValidTo": epoch_date(expires),
    }))
}

/// The material that an ImportKeyMaterial brings. An outsider may give it unwrapped, as `KeyMaterial`.
pub(super) fn unwrap(request: &Request, key: &Key) -> Result<Vec<u8>> {
    if request.outsider && request.text("KeyMaterial").is_some() {
        return request.blob("KeyMaterial", 1..=6144);
    }
    let token = serde_json::from_slice::<Token>(&request.blob("ImportToken", 1..=6144)?);
    let Some(token) = token.ok().filter(|token| token.key == key.arn) else {
        return fail("InvalidImportTokenException", "");
    };
    if token.expires <= request.now {
        return fail("ExpiredImportTokenException", "");
    }
    let wrapped = request.blob("EncryptedKeyMaterial", 1..=6144)?;
    open(&token, &wrapped).ok_or_else(|| ApiError::new("InvalidCiphertextException", ""))
}

fn open(token: &Token, wrapped: &[u8]) -> Option<Vec<u8>> {
    let rsa = OaepPrivateDecryptingKey::new(wrapping_key(&token.spec).clone()).ok()?;
    let hash = if token.algorithm.ends_with("SHA_1") { &OAEP_SHA1_MGF1SHA1 } else { &OAEP_SHA256_MGF1SHA256 };
    let (sealed, rest) = wrapped.split_at_checked(rsa.key_size_bytes())?;
    let opened = rsa.decrypt(hash, sealed, &mut vec![0; sealed.len()], None).ok()?.to_vec();
    if !token.algorithm.starts_with("RSA_AES") {
        return rest.is_empty().then_some(opened);
    }
    let aes = AesKek::new(&AES_256, &opened).ok()?;
    Some(aes.unwrap_with_padding(rest, &mut vec![0; rest.len()]).ok()?.to_vec())
}
