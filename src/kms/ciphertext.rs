//! `hardened_kms_ciphertext`, and the Encrypt call that it shares with the data source of the same name.
//!
//! KMS does not store ciphertexts. Create encrypts once and keeps the result in the state, so refresh, update and
//! destroy make no AWS call.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_kms::primitives::Blob;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::handle::{self, Handle};
use crate::aws::{AwsError, Cx, KeyRef, OrMissing, required};
use crate::managed::consent::{Contents, Deletion, Permit};
use crate::managed::{
    AwsResource, Claim, Effort, Facts, HoldsData, IdentityLocation, KeyUse, LastUse, Location, Loss, Owner,
    presence,
};
use crate::tfplugin::schema::spec::empty_by_default;
use crate::tfplugin::{Diagnostic, Draft, Plan, Result, Secret, Spec, model, now};

const MAX_PLAINTEXT_BYTES: usize = 4096;

model! {
    /// Encrypts text under a KMS key once, and keeps the ciphertext in the state. It cannot be imported. With
    /// `plaintext_wo` the ciphertext is the only copy, so only a new `plaintext_wo_version` replaces it.
    pub struct Ciphertext {
        /// The key's id or ARN, or an alias's name or ARN.
        key_id: KeyRef = required().length(1, 2048).forces_replacement(),
        /// The text, of at most 4,096 bytes. It is stored in the state.
        plaintext: Option<Secret> = empty_by_default().check(check_plaintext).forces_replacement(),
        /// The text, of at most 4,096 bytes. Only its ciphertext is stored.
        plaintext_wo: Option<Secret> = optional().write_only().check(check_plaintext),
        /// Change this to encrypt `plaintext_wo` again. Required with it.
        plaintext_wo_version: Option<String> = empty_by_default().forces_replacement(),
        context: Option<EncryptionContext> = context_argument().forces_replacement(),
        /// When the text was encrypted.
        id: String = computed(),
        /// The ciphertext, in base64.
        ciphertext_blob: String = computed(),
        /// The key's ARN. Null for a ciphertext that hashicorp/aws made.
        key_arn: Option<String> = computed(),
        ..location: Location,
    }
}

model! {
    pub struct CiphertextIdentity {
        /// When the text was encrypted.
        id: String = required(),
        ..location: IdentityLocation,
    }
}

impl AwsResource for Ciphertext {
    type Identity = CiphertextIdentity;
    type Live = ();

    const NOUN: &'static str = "a ciphertext from KMS key";
    const OWNER: Option<Owner> = handle::owner("key_id");

    fn facts(&self) -> Facts<'_, CiphertextIdentity> {
        Facts {
            label: &self.key_id,
            object_arn: self.key_arn.as_deref().unwrap_or(&self.key_id),
            identity: CiphertextIdentity { id: self.id.clone(), ..Default::default() },
            claim: Claim::default(),
            loss: Loss::Data(self),
        }
    }

    /// Only a change from one version to another counts. Adding or removing the argument is not a request.
    fn asks_for_replacement(plan: &Plan<Self>) -> bool {
        let version = Self::plaintext_wo_version;
        plan.before(version)
            .flatten()
            .zip(plan.config.get(version).flatten())
            .is_some_and(|(old, new)| old != new)
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let (stored, write_only, version) = (Self::plaintext, Self::plaintext_wo, Self::plaintext_wo_version);
        let error = if (config.has(stored) && config.has(write_only))
            || (config.lacks(stored) && config.lacks(write_only))
        {
            Diagnostic::invalid(stored, "Set exactly one of `plaintext` and `plaintext_wo`.")
        } else if config.has(write_only) && config.lacks(version) {
            Diagnostic::invalid(write_only, "Set `plaintext_wo_version` too, for example to 1.")
        } else if config.has(version) && config.lacks(write_only) {
            Diagnostic::invalid(version, "It has no effect without `plaintext_wo`. Set both, or neither.")
        } else {
            return Vec::new();
        };
        vec![error]
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let key = Handle::open(cx, &self.key_id, &self.location.region).await?;
        let plaintext = self.plaintext_wo.clone().or(self.plaintext.clone()).unwrap_or_default();
        let Encrypted { key_arn, ciphertext } = encrypt(&key, &plaintext, self.context.clone()).await?;
        (self.id, self.ciphertext_blob, self.key_arn) = (now().to_string(), ciphertext, Some(key_arn));
        Ok(())
    }

    async fn look(&self, _: &Cx) -> Result<Option<()>> {
        Ok(Some(()))
    }

    async fn refresh(&mut self, _: &Cx, (): ()) -> Result<()> {
        Ok(())
    }

    /// There is nothing to update, because every argument that affects the ciphertext forces a replacement.
    async fn update(&mut self, _: &Cx, _: &Self) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, _: &Cx, _: &Permit<Deletion>) -> Result<Option<()>> {
        Ok(Some(()))
    }

    async fn import(_: &Cx, _: &str, _: &str) -> Result<Self> {
        Err(Diagnostic::failure(
            "KMS does not store ciphertexts, so there is nothing to import. Apply to create a new one, or \
             decrypt an existing one with hardened_kms_secrets.",
        ))
    }
}

#[async_trait]
impl HoldsData for Ciphertext {
    fn cost(&self) -> &'static str {
        "Its plaintext is write-only, so this is the only copy. To encrypt another, change `plaintext_wo_version`."
    }

    fn is_scheduled_for_deletion(&self) -> bool {
        false
    }

    fn is_recoverable(&self) -> bool {
        false
    }

    async fn contents(&self, _: &Cx, _: Effort) -> Result<Contents> {
        let has_stored_plaintext = self.plaintext.as_ref().is_some_and(|text| !text.expose().is_empty());
        Ok(if has_stored_plaintext { Contents::Reproducible } else { Contents::Data })
    }

    async fn last_use(&self, _: &Cx, _: &str, _: Effort) -> Result<Option<LastUse>> {
        Ok(None)
    }

    fn keys(&self) -> Vec<KeyUse> {
        let title = format!("the ciphertext {:?}, made with {:?}", self.id, &*self.key_id);
        let key = self.facts().object_arn.to_owned();
        vec![KeyUse { title, arn: String::new(), region: self.location.region.clone(), key }]
    }
}

pub type EncryptionContext = BTreeMap<String, String>;

pub fn context_argument() -> Spec<Option<EncryptionContext>> {
    empty_by_default().described("The encryption context, which a decryption must repeat. It is not secret.")
}

pub fn check_plaintext(text: &str) -> Result<(), String> {
    match text.len() {
        0 => Err("It is empty, and KMS cannot encrypt empty text. Give at least one byte.".to_owned()),
        1..=MAX_PLAINTEXT_BYTES => Ok(()),
        bytes => Err(format!(
            "It has {bytes} bytes, and KMS encrypts at most {MAX_PLAINTEXT_BYTES}. Store longer text in a \
             secret."
        )),
    }
}

pub struct Encrypted {
    pub key_arn: String,
    /// In base64.
    pub ciphertext: String,
}

pub async fn encrypt(
    key: &Handle<'_>,
    plaintext: &Secret,
    context: Option<EncryptionContext>,
) -> Result<Encrypted> {
    let request = key.kms.encrypt().key_id(&key.id).plaintext(Blob::new(plaintext.expose()));
    let request =
        request.set_encryption_context(context.filter(|it| !it.is_empty()).map(FromIterator::from_iter));
    let attempt = || async {
        let reply = key.cx.read("kms:Encrypt", || request.clone().send()).await.or_missing();
        reply.map_err(|error| match error.withholding(plaintext.expose()) {
            error if error.is("InvalidKeyUsageException") => {
                error.with_advice("Only a symmetric encryption key can be used here. Check `key_id`.")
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

/// Adds advice to an Encrypt or Decrypt error that the key's state caused.
pub fn explain_unusable_key(error: AwsError) -> Diagnostic {
    if error.is("DisabledException") || error.is("KMSInvalidStateException") {
        error.with_advice(
            "The key cannot be used in its current state. Enable it. If necessary, first cancel its \
             deletion or import its material.",
        )
    } else {
        error.into()
    }
}
