//! Key specs, and what each can be used for.

use crate::model::{Request, Result, fail};

pub(super) const SYMMETRIC: &str = "SYMMETRIC_DEFAULT";
const ENCRYPT: &str = "ENCRYPT_DECRYPT";
const SIGN: &str = "SIGN_VERIFY";
const AGREE: &str = "KEY_AGREEMENT";
const MAC: &str = "GENERATE_VERIFY_MAC";
const ENCAPSULATE: &str = "ENCAPSULATE_DECAPSULATE";

const SPECS: [&str; 20] = [
    SYMMETRIC,
    "RSA_2048",
    "RSA_3072",
    "RSA_4096",
    "ECC_NIST_P256",
    "ECC_NIST_P384",
    "ECC_NIST_P521",
    "ECC_SECG_P256K1",
    "ECC_NIST_EDWARDS25519",
    "ML_DSA_44",
    "ML_DSA_65",
    "ML_DSA_87",
    "HMAC_224",
    "HMAC_256",
    "HMAC_384",
    "HMAC_512",
    "ML_KEM_512",
    "ML_KEM_768",
    "ML_KEM_1024",
    "SM2",
];

/// What never changes about a key.
#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub spec: &'static str,
    pub usage: &'static str,
    pub origin: &'static str,
}

impl Kind {
    pub const DEFAULT: Self = Self { spec: SYMMETRIC, usage: ENCRYPT, origin: "AWS_KMS" };

    pub fn requested(request: &Request) -> Result<Self> {
        let spec_field = match (request.text("KeySpec"), request.text("CustomerMasterKeySpec")) {
            (Some(_), Some(_)) => {
                return invalid("KeySpec and CustomerMasterKeySpec cannot both be specified.");
            }
            (None, Some(_)) => "CustomerMasterKeySpec",
            (_, None) => "KeySpec",
        };
        let kind = Self {
            spec: request.choice(spec_field, &SPECS)?,
            usage: request.choice("KeyUsage", &[ENCRYPT, SIGN, AGREE, MAC, ENCAPSULATE])?,
            origin: request
                .choice("Origin", &["AWS_KMS", "EXTERNAL", "AWS_CLOUDHSM", "EXTERNAL_KEY_STORE"])?,
        };
        if kind.algorithms().is_none() {
            return invalid(&format!(
                "KeyUsage {} is not compatible with KeySpec {}.",
                kind.usage, kind.spec
            ));
        }
        if kind.spec == "SM2" && !request.region.starts_with("cn-") {
            return fail("UnsupportedOperationException", "KeySpec SM2 is not supported in this Region.");
        }
        if kind.in_custom_store() != request.text("CustomKeyStoreId").is_some() {
            return invalid("CustomKeyStoreId goes with, and only with, the Origin of a custom key store.");
        }
        if (kind.origin == "EXTERNAL_KEY_STORE") != request.text("XksKeyId").is_some() {
            return invalid("XksKeyId goes with, and only with, Origin EXTERNAL_KEY_STORE.");
        }
        if kind.in_custom_store() && (kind.spec != SYMMETRIC || request.flag("MultiRegion") == Some(true)) {
            return invalid("A custom key store supports only single-Region symmetric encryption keys.");
        }
        Ok(kind)
    }

    pub fn is_imported(self) -> bool {
        self.origin == "EXTERNAL"
    }

    pub fn in_custom_store(self) -> bool {
        matches!(self.origin, "AWS_CLOUDHSM" | "EXTERNAL_KEY_STORE")
    }

    pub fn is_asymmetric(self) -> bool {
        self.spec != SYMMETRIC && self.usage != MAC
    }

    /// The metadata field that lists the key's algorithms, and the list. `None` if spec and usage don't go together.
    pub fn algorithms(self) -> Option<(&'static str, Vec<String>)> {
        let named = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect();
        let family = |prefix: &str| self.spec.starts_with(prefix);
        let algorithms = match (self.usage, self.spec) {
            (ENCRYPT, SYMMETRIC) => named(&[SYMMETRIC]),
            (ENCRYPT, "SM2") => named(&["SM2PKE"]),
            (ENCRYPT, _) if family("RSA_") => named(&["RSAES_OAEP_SHA_1", "RSAES_OAEP_SHA_256"]),
            (SIGN, "ECC_NIST_P256" | "ECC_SECG_P256K1") => named(&["ECDSA_SHA_256"]),
            (SIGN, "ECC_NIST_P384") => named(&["ECDSA_SHA_384"]),
            (SIGN, "ECC_NIST_P521") => named(&["ECDSA_SHA_512"]),
            (SIGN, "ECC_NIST_EDWARDS25519") => named(&["ED25519_SHA_512", "ED25519_PH_SHA_512"]),
            (SIGN, "SM2") => named(&["SM2DSA"]),
            (SIGN, _) if family("ML_DSA_") => named(&["ML_DSA_SHAKE_256"]),
            (SIGN, _) if family("RSA_") => ["PKCS1_V1_5", "PSS"]
                .iter()
                .flat_map(|padding| [256, 384, 512].map(|bits| format!("RSASSA_{padding}_SHA_{bits}")))
                .collect(),
            (AGREE, _) if family("ECC_NIST_P") || family("SM2") => named(&["ECDH"]),
            (MAC, _) if family("HMAC_") => vec![self.spec.replace("HMAC_", "HMAC_SHA_")],
            (ENCAPSULATE, _) if family("ML_KEM_") => named(&["ML_KEM"]),
            _ => return None,
        };
        let field = match self.usage {
            ENCRYPT => "EncryptionAlgorithms",
            SIGN => "SigningAlgorithms",
            AGREE => "KeyAgreementAlgorithms",
            MAC => "MacAlgorithms",
            _ => "EncapsulationAlgorithms",
        };
        Some((field, algorithms))
    }

    pub fn can_grant(self, operation: &str) -> bool {
        match operation {
            "CreateGrant" | "RetireGrant" | "DescribeKey" => true,
            "GetPublicKey" => self.is_asymmetric(),
            "Encrypt" | "Decrypt" | "ReEncryptFrom" | "ReEncryptTo" => self.usage == ENCRYPT,
            "GenerateDataKey"
            | "GenerateDataKeyWithoutPlaintext"
            | "GenerateDataKeyPair"
            | "GenerateDataKeyPairWithoutPlaintext" => self.spec == SYMMETRIC,
            "Sign" | "Verify" => self.usage == SIGN,
            "GenerateMac" | "VerifyMac" => self.usage == MAC,
            "DeriveSharedSecret" => self.usage == AGREE,
            "Encapsulate" | "Decapsulate" => self.usage == ENCAPSULATE,
            _ => false,
        }
    }
}

pub(super) fn invalid<T>(message: &str) -> Result<T> {
    fail("ValidationException", message)
}
