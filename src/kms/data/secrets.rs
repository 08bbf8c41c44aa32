//! `hardened_kms_secrets`, as a data source and as an ephemeral resource.
//!
//! The two differ only in their description, so a macro declares both. A read decrypts every `secret` block in
//! parallel.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_kms::primitives::Blob;
use aws_sdk_kms::types::EncryptionAlgorithmSpec;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::future::try_join_all;

use crate::aws::{Aws, AwsError, Cx, non_empty, region, required};
use crate::kms::ciphertext::{EncryptionContext, explain_unusable_key};
use crate::kms::handle::Handle;
use crate::kms::{check_base64, decode_base64};
use crate::tfplugin::{Diagnostic, Draft, Field, Lookup, Model, Result, Secret, model};
use crate::value::exact_text;

model! {
    /// A ciphertext to decrypt.
    pub struct SecretBlock {
        /// Its name in `plaintext`.
        name: String = required(),
        /// The ciphertext, in base64. Line breaks are ignored.
        payload: String = required().check(check_base64),
        /// The encryption context that it was made with.
        context: Option<EncryptionContext> = optional(),
        /// The key's id, ARN or alias. Required for an asymmetric key. With it, a ciphertext of another key is refused.
        key_id: Option<String> = optional(),
        /// Required for an asymmetric key.
        encryption_algorithm: Option<String> = optional().one_of(EncryptionAlgorithmSpec::values().iter().copied()),
        /// Tokens of grants that let this caller decrypt.
        grant_tokens: Option<Vec<String>> = optional(),
    }
}

macro_rules! secrets_lookup {
    ($(#[doc = $doc:literal])* $name:ident) => {
        model! {
            $(#[doc = $doc])*
            pub struct $name {
                secret: BTreeSet<SecretBlock> = block(),
                region: String = region::argument(),
                /// The region.
                id: String = computed(),
                /// Each plaintext, by name. Null for one that is not UTF-8 in Unicode form C.
                plaintext: BTreeMap<String, Option<Secret>> = computed(),
                /// Each plaintext in base64, by name.
                plaintext_base64: BTreeMap<String, Secret> = computed(),
            }
        }

        impl Lookup for $name {
            type Provider = Aws;

            const NOUN: &'static str = "KMS ciphertexts";

            fn label(&self) -> &str {
                ""
            }

            fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
                Vec::from_iter(validate_names(config, Self::secret))
            }

            async fn read(self, cx: &Cx) -> Result<Self> {
                let SecretsData { secret, region, id, plaintext, plaintext_base64 } =
                    self.part::<SecretsData>().decrypt(cx).await?;
                Ok(Self { secret, region, id, plaintext, plaintext_base64 })
            }
        }
    };
}
secrets_lookup!(
    /// Decrypts ciphertexts, whose plaintexts are then stored in the state. The ephemeral resource of this name stores nothing.
    SecretsData
);
secrets_lookup!(
    /// Decrypts ciphertexts for one run, without putting the plaintexts in a plan or the state.
    EphemeralSecrets
);

fn validate_names<M: Model>(config: &Draft<M>, field: Field<M, BTreeSet<SecretBlock>>) -> Option<Diagnostic> {
    let mut names = BTreeSet::new();
    let SecretBlock { name, .. } =
        config.get(field)?.into_iter().find(|block| !names.insert(block.name.clone()))?;
    Some(Diagnostic::invalid(field, format!("Two blocks have the name {name:?}. Rename one.")))
}

impl SecretsData {
    async fn decrypt(mut self, cx: &Cx) -> Result<Self> {
        let keys = Handle::open(cx, "", &self.region).await?;
        let plaintexts = try_join_all(self.secret.iter().map(|block| block.decrypt(&keys))).await?;
        for (SecretBlock { name, .. }, bytes) in self.secret.iter().zip(plaintexts) {
            self.plaintext_base64.insert(name.clone(), Secret::new(STANDARD.encode(&bytes)));
            let text = exact_text(bytes);
            if text.is_none() {
                cx.warn(Diagnostic::warning(
                    format!("The plaintext of {name:?} cannot be a Terraform string"),
                    "It is not UTF-8 in Unicode form C, so it is null in `plaintext`. `plaintext_base64` has the exact bytes.",
                ));
            }
            self.plaintext.insert(name.clone(), text);
        }
        Ok(Self { id: keys.region.clone(), region: keys.region, ..self })
    }
}

impl SecretBlock {
    async fn decrypt(&self, keys: &Handle<'_>) -> Result<Vec<u8>> {
        let request = (keys.kms.decrypt())
            .ciphertext_blob(Blob::new(decode_base64(&self.payload).map_err(Diagnostic::failure)?))
            .set_encryption_context(
                self.context.clone().filter(|it| !it.is_empty()).map(FromIterator::from_iter),
            )
            .set_key_id(self.key_id.as_deref().and_then(non_empty))
            .set_encryption_algorithm(self.encryption_algorithm.as_deref().map(Into::into))
            .set_grant_tokens(self.grant_tokens.clone());
        let reply = keys.cx.read("kms:Decrypt", || request.clone().send()).await.map_err(|error| {
            Diagnostic::error(
                format!("Cannot decrypt {:?}", self.name),
                explain_decrypt_error(error, &keys.region).detail,
            )
        })?;
        Ok(required(reply.plaintext, "the plaintext")?.into_inner())
    }
}

fn explain_decrypt_error(error: AwsError, region: &str) -> Diagnostic {
    if error.is("InvalidCiphertextException") {
        error.with_advice(
            "KMS does not say which of these it is: `context` is not the one that the ciphertext was made with; \
             `payload` is damaged, or encoded twice, as by filebase64() on a file of base64; or the key is \
             asymmetric, and `key_id` or `encryption_algorithm` is missing.",
        )
    } else if error.is("IncorrectKeyException") {
        error.with_advice("Another key made this ciphertext. Correct `key_id`, or encrypt the text again.")
    } else if error.is_denied() {
        Diagnostic::from(error)
            .and(format!("KMS also returns this error if the key is not in {region}. Check `region`."))
    } else {
        explain_unusable_key(error)
    }
}
