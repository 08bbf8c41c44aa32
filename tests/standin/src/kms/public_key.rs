//! Public keys: DER of the right algorithm and size around random bytes, so of no use for cryptography.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::lookup::target;
use crate::model::{Random, Reply, Request, World, fail};

pub(super) fn get(world: &World, request: &Request) -> Reply {
    let key = target(world, request)?;
    let Some((field, algorithms)) = key.kind.algorithms().filter(|_| key.kind.is_asymmetric()) else {
        return fail("UnsupportedOperationException", format!("{} is not an asymmetric key.", key.arn));
    };
    Ok(json!({
        "KeyId": key.arn,
        "KeySpec": key.kind.spec,
        "CustomerMasterKeySpec": key.kind.spec,
        "KeyUsage": key.kind.usage,
        "PublicKey": BASE64_STANDARD.encode(subject_public_key_info(key.kind.spec, &Random::seeded(key.material))),
        field: algorithms,
    }))
}

const INTEGER: u8 = 0x02;
const BIT_STRING: u8 = 0x03;
const NULL: u8 = 0x05;
const OBJECT_ID: u8 = 0x06;
const SEQUENCE: u8 = 0x30;

fn subject_public_key_info(spec: &str, random: &Random) -> Vec<u8> {
    let rsa = |bits: usize| {
        let modulus = der(INTEGER, &[&[0, 0xc1], &random.bytes(bits / 8 - 2), &[1]]);
        let algorithm = [der(OBJECT_ID, &[b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01"]), der(NULL, &[])].concat();
        (algorithm, der(SEQUENCE, &[&modulus, &der(INTEGER, &[&[1, 0, 1]])]))
    };
    let curve = |id: &[u8], size: usize| {
        let algorithm = [der(OBJECT_ID, &[b"\x2a\x86\x48\xce\x3d\x02\x01"]), der(OBJECT_ID, &[id])].concat();
        (algorithm, [vec![4], random.bytes(2 * size)].concat())
    };
    let lattice =
        |id: [u8; 2], size| (der(OBJECT_ID, &[b"\x60\x86\x48\x01\x65\x03\x04", &id]), random.bytes(size));
    let (algorithm, key) = match spec {
        "RSA_2048" => rsa(2048),
        "RSA_3072" => rsa(3072),
        "RSA_4096" => rsa(4096),
        "ECC_NIST_P256" => curve(b"\x2a\x86\x48\xce\x3d\x03\x01\x07", 32),
        "ECC_NIST_P384" => curve(b"\x2b\x81\x04\x00\x22", 48),
        "ECC_NIST_P521" => curve(b"\x2b\x81\x04\x00\x23", 66),
        "ECC_SECG_P256K1" => curve(b"\x2b\x81\x04\x00\x0a", 32),
        "SM2" => curve(b"\x2a\x81\x1c\xcf\x55\x01\x82\x2d", 32),
        "ML_DSA_44" => lattice([3, 17], 1312),
        "ML_DSA_65" => lattice([3, 18], 1952),
        "ML_DSA_87" => lattice([3, 19], 2592),
        "ML_KEM_512" => lattice([4, 1], 800),
        "ML_KEM_768" => lattice([4, 2], 1184),
        "ML_KEM_1024" => lattice([4, 3], 1568),
        _ed25519 => (der(OBJECT_ID, &[b"\x2b\x65\x70"]), random.bytes(32)),
    };
    der(SEQUENCE, &[&der(SEQUENCE, &[&algorithm]), &der(BIT_STRING, &[&[0], &key])])
}

fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let header = match (content.len() as u16).to_be_bytes() {
        [0, length @ ..0x80] => vec![tag, length],
        [0, length] => vec![tag, 0x81, length],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [header, content].concat()
}
