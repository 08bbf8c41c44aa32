//! The kinds of key, and what each can be used for.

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

/// What to do if a key of this spec cannot be put to this use.
pub fn mismatch(spec: &str, usage: &str) -> Option<String> {
    let (_, usages) =
        FAMILIES.iter().find(|(specs, usages)| specs.contains(&spec) && !usages.contains(&usage))?;
    Some(format!("A {spec} key cannot be used for {usage}. Set `key_usage` to {}.", usages.join(" or ")))
}
