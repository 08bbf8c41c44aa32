//! Encrypt, for the data source and the resource that keep its result.

use std::collections::BTreeMap;

use aws_sdk_kms::primitives::Blob;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::handle::Handle;
use crate::aws::{AwsError, OrMissing, required};
use crate::managed::presence;
use crate::tfplugin::schema::spec::empty_by_default;
use crate::tfplugin::{Diagnostic, Result, Secret, Spec};

const MAX_BYTES: usize = 4096;

pub type Context = BTreeMap<String, String>;

pub fn context() -> Spec<Option<Context>> {
    empty_by_default().described("The encryption context, which a decryption must repeat. It is not secret.")
}

pub fn check_plaintext(text: &str) -> Result<(), String> {
    match text.len() {
        0 => Err("It is empty, and KMS encrypts no empty text.".to_owned()),
        1..=MAX_BYTES => Ok(()),
        bytes => {
            Err(format!("It has {bytes} bytes, and KMS encrypts at most {MAX_BYTES}. Keep it in a secret."))
        }
    }
}

pub struct Encrypted {
    pub key_arn: String,
    /// In base64.
    pub ciphertext: String,
}

pub async fn encrypt(key: &Handle<'_>, plaintext: &Secret, context: Option<Context>) -> Result<Encrypted> {
    let request = key.kms.encrypt().key_id(&key.id).plaintext(Blob::new(plaintext.expose()));
    let request =
        request.set_encryption_context(context.filter(|it| !it.is_empty()).map(FromIterator::from_iter));
    let attempt = || async {
        let reply = key.cx.read("kms:Encrypt", || request.clone().send()).await.or_missing();
        reply.map_err(|error| match error.withholding(plaintext.expose()) {
            error if error.is("InvalidKeyUsageException") => {
                error.advising("Only a symmetric encryption key will do here. Check `key_id`.")
            }
            error => explain_unusable_key(error),
        })
    };
    let reply = presence::expect(key.cx, &format!("KMS key {:?}", key.id), &key.region, attempt).await?;
    Ok(Encrypted {
        ciphertext: STANDARD.encode(required(reply.ciphertext_blob, "the ciphertext")?),
        key_arn: required(reply.key_id, "the key's ARN")?,
    })
}

/// The error of a cryptographic call.
pub fn explain_unusable_key(error: AwsError) -> Diagnostic {
    if error.is("DisabledException") || error.is("KMSInvalidStateException") {
        error.advising(
            "The key cannot be used in that state. Enable it, after cancelling its deletion or importing its \
             material if need be.",
        )
    } else {
        error.into()
    }
}
