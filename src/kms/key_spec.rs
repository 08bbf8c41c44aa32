//! The kinds of key, and what each can be used for.

use super::Key;
use crate::tfplugin::{Diagnostic, Draft};

pub const SYMMETRIC: &str = "SYMMETRIC_DEFAULT";
pub const ENCRYPT: &str = "ENCRYPT_DECRYPT";
const SIGN: &str = "SIGN_VERIFY";
const AGREE: &str = "KEY_AGREEMENT";
const MAC: &str = "GENERATE_VERIFY_MAC";
const ENCAPSULATE: &str = "ENCAPSULATE_DECAPSULATE";

pub const USAGES: [&str; 5] = [ENCRYPT, SIGN, MAC, AGREE, ENCAPSULATE];

const FAMILIES: [(&[&str], &[&str]); 7] = [
    (&[SYMMETRIC], &[ENCRYPT]),
    (&["RSA_2048", "RSA_3072", "RSA_4096"], &[ENCRYPT, SIGN]),
    (&["ECC_NIST_P256", "ECC_NIST_P384", "ECC_NIST_P521"], &[SIGN, AGREE]),
    (&["ECC_SECG_P256K1", "ECC_NIST_EDWARDS25519", "ML_DSA_44", "ML_DSA_65", "ML_DSA_87"], &[SIGN]),
    (&["HMAC_224", "HMAC_256", "HMAC_384", "HMAC_512"], &[MAC]),
    (&["ML_KEM_512", "ML_KEM_768", "ML_KEM_1024"], &[ENCAPSULATE]),
    (&["SM2"], &[ENCRYPT, SIGN, AGREE]),
];

pub fn specs() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().flat_map(|(specs, _)| specs.iter().copied())
}

/// Refuses the combinations that KMS would.
pub fn validate(config: &Draft<Key>) -> Vec<Diagnostic> {
    let or_default = |value: String, default: &str| if value.is_empty() { default.to_owned() } else { value };
    let spec = config.get(Key::customer_master_key_spec).map(|spec| or_default(spec, SYMMETRIC));
    let usage = config.get(Key::key_usage).map(|usage| or_default(usage, ENCRYPT));
    let key = config.known_part();
    let not_symmetric = spec.as_deref().is_some_and(|spec| spec != SYMMETRIC);
    let in_custom_store = !key.custom_key_store_id.is_empty();

    let mut errors = Vec::new();
    if let (Some(spec), Some(usage)) = (&spec, &usage)
        && let Some((_, usages)) = FAMILIES.iter().find(|(specs, _)| specs.contains(&spec.as_str()))
        && !usages.contains(&usage.as_str())
    {
        let advice =
            format!("A {spec} key cannot be used for {usage}. Set `key_usage` to {}.", usages.join(" or "));
        errors.push(Diagnostic::invalid(Key::key_usage, advice));
    }
    if key.enable_key_rotation && (not_symmetric || in_custom_store) {
        let advice =
            "KMS rotates only SYMMETRIC_DEFAULT keys outside custom key stores. Remove the argument.";
        errors.push(Diagnostic::invalid(Key::enable_key_rotation, advice));
    }
    if config.has(Key::rotation_period_in_days) && config.lacks(Key::enable_key_rotation) {
        let advice = "A period has no effect without rotation. Set `enable_key_rotation = true` too.";
        errors.push(Diagnostic::invalid(Key::rotation_period_in_days, advice));
    }
    if in_custom_store && (not_symmetric || key.multi_region) {
        let advice = "A custom key store holds only SYMMETRIC_DEFAULT keys, and no multi-region ones. Remove one or the other.";
        errors.push(Diagnostic::invalid(Key::custom_key_store_id, advice));
    }
    if !key.xks_key_id.is_empty() && config.get(Key::custom_key_store_id).is_some_and(|id| id.is_empty()) {
        errors.push(Diagnostic::invalid(
            Key::xks_key_id,
            "An external key needs its store. Set `custom_key_store_id` too.",
        ));
    }
    errors
}
