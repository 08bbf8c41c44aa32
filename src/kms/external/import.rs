//! Sending material to one key: KMS hands out a public key, and takes the material encrypted under that.

use aws_lc_rs::error::Unspecified;
use aws_lc_rs::key_wrap::{AES_256, AesKek, KeyWrapPadded};
use aws_lc_rs::rand;
use aws_lc_rs::rsa::{OAEP_SHA256_MGF1SHA256, OaepPublicEncryptingKey, PublicEncryptingKey};
use aws_sdk_kms::primitives::{Blob, DateTime};
use aws_sdk_kms::types::{AlgorithmSpec, ImportType, WrappingKeySpec};

use super::material::Expiry;
use crate::aws::{AwsError, Command, required};
use crate::kms::handle::{Handle, explain_key_state};
use crate::tfplugin::{Diagnostic, Result};

/// The most that RFC 5649 adds.
const PADDING: usize = 15;

/// What to import. It has no `Debug`, so that no log can show it.
#[derive(Clone, Copy)]
pub struct Upload<'a> {
    pub bytes: &'a [u8],
    pub key_spec: &'a str,
    pub valid_to: &'a Expiry,
}

pub enum Outcome {
    /// With its id, which is empty unless the key is symmetric.
    Accepted(String),
    /// Other bytes than the key knows.
    OtherMaterial,
}

impl Handle<'_> {
    /// Without a `kind`, KMS takes a key's first material, and after that only what it knows. That is safe to repeat.
    pub(super) async fn import(&self, upload: Upload<'_>, kind: Option<ImportType>) -> Result<Outcome> {
        match self.send(upload, kind).await? {
            Ok(id) => Ok(Outcome::Accepted(id)),
            Err(error) if error.is("IncorrectKeyMaterialException") => Ok(Outcome::OtherMaterial),
            Err(error) => Err(explain(error)),
        }
    }

    /// Adds a generation, which then waits for a rotation. Gives its id.
    pub(super) async fn import_new(&self, upload: Upload<'_>) -> Result<String> {
        let error = match self.send(upload, Some(ImportType::NewKeyMaterial)).await? {
            Ok(id) => return Ok(id),
            Err(error) => error,
        };
        // A repeat is refused if the attempt before it went through.
        if error.in_doubt
            && (error.is("IncorrectKeyMaterialException") || error.is("KMSInvalidStateException"))
            && let Outcome::Accepted(id) = self.import(upload, None).await?
        {
            return Ok(id);
        }
        if !error.says("KMSInvalidStateException", "pending rotation") {
            return Err(explain(error));
        }
        let command = |name| Command::aws("kms", name, &self.region).option("key-id", &self.id);
        Err(error.advising(format!(
            "Other material has been imported, and waits for its rotation. Apply with that material to finish the \
             rotation. Or find its id and delete it, which loses nothing, since it has never been used:\n{}\n{}",
            command("list-key-rotations").option("include-key-material", "ALL_KEY_MATERIAL"),
            command("delete-imported-key-material").option("key-material-id", "ID"),
        )))
    }

    /// The inner result is that of ImportKeyMaterial.
    async fn send(&self, upload: Upload<'_>, kind: Option<ImportType>) -> Result<Result<String, AwsError>> {
        let (cx, algorithm) = (self.cx, wrapping_algorithm(upload.key_spec));
        let ask = self.kms.get_parameters_for_import().key_id(&self.id);
        let ask = ask.wrapping_algorithm(algorithm.clone()).wrapping_key_spec(WrappingKeySpec::Rsa4096);
        let parameters =
            self.patiently(|| cx.read("kms:GetParametersForImport", || ask.clone().send())).await;
        let parameters = parameters.map_err(explain)?;
        let public_key = required(parameters.public_key, "the wrapping key")?;
        let wrapped = wrap(upload.bytes, &algorithm, public_key.as_ref()).map_err(|_| {
            Diagnostic::failure(format!(
                "The material cannot be encrypted under KMS's wrapping key. Check that it is that of a {} key, and any \
                 `endpoints` setting.",
                upload.key_spec
            ))
        })?;
        let request = (self.kms.import_key_material().key_id(&self.id))
            .set_import_token(parameters.import_token)
            .encrypted_key_material(Blob::new(wrapped))
            .expiration_model(upload.valid_to.model())
            .set_valid_to(upload.valid_to.second().map(DateTime::from_secs))
            .set_import_type(kind);
        // In the state that it was in a moment ago, a key refuses; while material is pending it does so for good.
        let is_lag = |error: &AwsError| {
            error.is_not_found()
                || (self.state_is_fresh
                    && error.is("KMSInvalidStateException")
                    && !error.says("KMSInvalidStateException", "pending rotation"))
        };
        let attempt = || cx.write("kms:ImportKeyMaterial", || request.clone().send());
        Ok(cx
            .wait_out_lag()
            .retry(is_lag, attempt)
            .await
            .map(|reply| reply.key_material_id.unwrap_or_default()))
    }
}

fn explain(error: AwsError) -> Diagnostic {
    if error.says("KMSInvalidStateException", "disabled") {
        error.advising(
            "KMS imports into no disabled key. Apply with `enabled = true`, and then disable it again.",
        )
    } else if error.is("ExpiredImportTokenException") || error.is("InvalidImportTokenException") {
        error.advising("Apply again, which fetches a new token.")
    } else {
        explain_key_state(error)
    }
}

/// An RSA private key is too long to encrypt with RSA, and KMS takes the AES form for little else.
fn wrapping_algorithm(key_spec: &str) -> AlgorithmSpec {
    if key_spec.starts_with("RSA_") {
        AlgorithmSpec::RsaAesKeyWrapSha256
    } else {
        AlgorithmSpec::RsaesOaepSha256
    }
}

fn wrap(material: &[u8], algorithm: &AlgorithmSpec, public_key: &[u8]) -> Result<Vec<u8>, Unspecified> {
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
