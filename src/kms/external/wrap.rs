//! Encrypting material for its way to KMS.

use aws_lc_rs::error::Unspecified;
use aws_lc_rs::key_wrap::{AES_256, AesKek, KeyWrapPadded};
use aws_lc_rs::rand;
use aws_lc_rs::rsa::{OAEP_SHA256_MGF1SHA256, OaepPublicEncryptingKey, PublicEncryptingKey};
use aws_sdk_kms::types::{AlgorithmSpec, WrappingKeySpec};

pub const KEY_SPEC: WrappingKeySpec = WrappingKeySpec::Rsa4096;
/// The most that RFC 5649 adds.
const PADDING: usize = 15;

/// An RSA private key is too long to encrypt with RSA, and KMS takes the AES form for little else.
pub fn algorithm(key_spec: &str) -> AlgorithmSpec {
    if key_spec.starts_with("RSA_") {
        AlgorithmSpec::RsaAesKeyWrapSha256
    } else {
        AlgorithmSpec::RsaesOaepSha256
    }
}

pub fn wrap(material: &[u8], algorithm: &AlgorithmSpec, public_key: &[u8]) -> Result<Vec<u8>, Unspecified> {
    let rsa = OaepPublicEncryptingKey::new(PublicEncryptingKey::from_der(public_key)?)?;
    let seal = |bytes: &[u8]| {
        Ok(rsa.encrypt(&OAEP_SHA256_MGF1SHA256, bytes, &mut vec![0; rsa.ciphertext_size()], None)?.to_vec())
    };
    if *algorithm == AlgorithmSpec::RsaesOaepSha256 {
        return seal(material);
    }
    let (mut aes_key, mut room) = ([0; 32], vec![0; material.len() + PADDING]);
    rand::fill(&mut aes_key)?;
    let wrapped = AesKek::new(&AES_256, &aes_key)?.wrap_with_padding(material, &mut room)?;
    Ok([&seal(&aes_key)?, &*wrapped].concat())
}
