//! Imports material into a key, and rotates a key to new material.
//!
//! An import fetches a public wrapping key from KMS, encrypts the material under it, and sends the result. A rotation
//! imports the new material into the primary, then into every replica, and then calls RotateKeyOnDemand on the
//! primary. Every step is safe to repeat, so the next apply finishes a rotation that stopped half way.

use aws_lc_rs::error::Unspecified;
use aws_lc_rs::key_wrap::{AES_256, AesKek, KeyWrapPadded};
use aws_lc_rs::rand;
use aws_lc_rs::rsa::{OAEP_SHA256_MGF1SHA256, OaepPublicEncryptingKey, PublicEncryptingKey};
use aws_sdk_kms::primitives::{Blob, DateTime};
use aws_sdk_kms::types::{AlgorithmSpec, ImportType, KeyMetadata, KeyState, WrappingKeySpec};

use super::material::Expiry;
use super::refresh::was_ever_current;
use crate::aws::{AwsError, Command, required};
use crate::kms::handle::{Handle, explain_key_state, is_pending_deletion};
use crate::managed::presence;
use crate::tfplugin::{Diagnostic, Result};

/// The most bytes that AES key wrap with padding (RFC 5649) adds.
const PADDING: usize = 15;
const HOW_TO_FINISH_ROTATION: &str =
    "The key goes on using its present material. Apply again to finish the rotation.";

/// What to import. It has no `Debug`, so that no log can show it.
#[derive(Clone, Copy)]
pub struct Upload<'a> {
    pub bytes: &'a [u8],
    pub key_spec: &'a str,
    pub valid_to: &'a Expiry,
}

pub enum ImportOutcome {
    /// KMS accepted the material. The string is its id, which is empty unless the key is symmetric.
    Accepted(String),
    /// The material is not one that the key has had before.
    UnknownMaterial,
}

impl Handle<'_> {
    /// Without an `import_type`, KMS accepts a key's first material, and after that only material that the key has
    /// had before. Such a request is safe to repeat.
    pub(super) async fn import(
        &self,
        upload: Upload<'_>,
        import_type: Option<ImportType>,
    ) -> Result<ImportOutcome> {
        match self.send_import(upload, import_type).await? {
            Ok(id) => Ok(ImportOutcome::Accepted(id)),
            Err(error) if error.is("IncorrectKeyMaterialException") => Ok(ImportOutcome::UnknownMaterial),
            Err(error) => Err(explain_import_error(error)),
        }
    }

    /// Adds a generation, which is then pending rotation. Returns its id.
    pub(super) async fn import_new(&self, upload: Upload<'_>) -> Result<String> {
        let error = match self.send_import(upload, Some(ImportType::NewKeyMaterial)).await? {
            Ok(id) => return Ok(id),
            Err(error) => error,
        };
        // KMS refuses a retry if the earlier attempt succeeded.
        if error.in_doubt
            && (error.is("IncorrectKeyMaterialException") || error.is("KMSInvalidStateException"))
            && let ImportOutcome::Accepted(id) = self.import(upload, None).await?
        {
            return Ok(id);
        }
        if !error.says("KMSInvalidStateException", "pending rotation") {
            return Err(explain_import_error(error));
        }
        let command = |name| Command::aws("kms", name, &self.region).option("key-id", &self.id);
        Err(error.with_advice(format!(
            "Other material has been imported, and waits for its rotation. Apply with that material to finish the \
             rotation. Or find its id and delete it, which loses nothing, since it has never been used:\n{}\n{}",
            command("list-key-rotations").option("include-key-material", "ALL_KEY_MATERIAL"),
            command("delete-imported-key-material").option("key-material-id", "ID"),
        )))
    }

    /// The outer error is from preparing the request, and the inner one is from ImportKeyMaterial.
    async fn send_import(
        &self,
        upload: Upload<'_>,
        import_type: Option<ImportType>,
    ) -> Result<Result<String, AwsError>> {
        let (cx, algorithm) = (self.cx, wrapping_algorithm(upload.key_spec));
        let get_parameters = self.kms.get_parameters_for_import().key_id(&self.id);
        let get_parameters =
            get_parameters.wrapping_algorithm(algorithm.clone()).wrapping_key_spec(WrappingKeySpec::Rsa4096);
        let parameters = self
            .retry_on_lag(|| cx.read("kms:GetParametersForImport", || get_parameters.clone().send()))
            .await;
        let parameters = parameters.map_err(explain_import_error)?;
        let public_key = required(parameters.public_key, "the wrapping key")?;
        let wrapped = wrap(upload.bytes, &algorithm, public_key.as_ref()).map_err(|_| {
            Diagnostic::failure(format!(
                "The material cannot be encrypted under KMS's wrapping key. Check that it is valid \
                 material for a {} key, and check any `endpoints` setting.",
                upload.key_spec
            ))
        })?;
        let request = (self.kms.import_key_material().key_id(&self.id))
            .set_import_token(parameters.import_token)
            .encrypted_key_material(Blob::new(wrapped))
            .expiration_model(upload.valid_to.expiration_model())
            .set_valid_to(upload.valid_to.unix_time().map(DateTime::from_secs))
            .set_import_type(import_type);
        // Just after a state change, KMS may still refuse because of the old state. A refusal because of a pending
        // rotation is permanent, so it is not retried.
        let is_lag = |error: &AwsError| {
            error.is_not_found()
                || (self.state_just_changed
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

fn explain_import_error(error: AwsError) -> Diagnostic {
    if error.says("KMSInvalidStateException", "disabled") {
        error.with_advice(
            "KMS cannot import into a disabled key. Apply with `enabled = true`, and then disable the key \
             again.",
        )
    } else if error.is("ExpiredImportTokenException") || error.is("InvalidImportTokenException") {
        error.with_advice("Apply again, which fetches a new token.")
    } else {
        explain_key_state(error)
    }
}

/// An RSA private key is too long to encrypt directly with RSA, so it is wrapped with AES. KMS accepts the AES form
/// for few other key specs.
fn wrapping_algorithm(key_spec: &str) -> AlgorithmSpec {
    if key_spec.starts_with("RSA_") {
        AlgorithmSpec::RsaAesKeyWrapSha256
    } else {
        AlgorithmSpec::RsaesOaepSha256
    }
}

fn wrap(material: &[u8], algorithm: &AlgorithmSpec, public_key: &[u8]) -> Result<Vec<u8>, Unspecified> {
    let rsa = OaepPublicEncryptingKey::new(PublicEncryptingKey::from_der(public_key)?)?;
    let rsa_encrypt = |bytes: &[u8]| {
        Ok(rsa.encrypt(&OAEP_SHA256_MGF1SHA256, bytes, &mut vec![0; rsa.ciphertext_size()], None)?.to_vec())
    };
    if *algorithm == AlgorithmSpec::RsaesOaepSha256 {
        return rsa_encrypt(material);
    }
    let (mut aes_key, mut buffer) = ([0; 32], vec![0; material.len() + PADDING]);
    rand::fill(&mut aes_key)?;
    let wrapped = AesKek::new(&AES_256, &aes_key)?.wrap_with_padding(material, &mut buffer)?;
    Ok([&rsa_encrypt(&aes_key)?, &*wrapped].concat())
}

impl Handle<'_> {
    /// Makes the material current in every region of the key, and returns its id. `import_type` applies only to the
    /// import into this key.
    pub(super) async fn rotate_to(
        &self,
        upload: Upload<'_>,
        import_type: Option<ImportType>,
    ) -> Result<String> {
        let live = self.retry_on_lag(|| self.describe()).await?;
        let outcome = self.import(upload, import_type).await?;
        if let ImportOutcome::Accepted(id) = &outcome
            && !self.is_pending_rotation(&live, id).await?
        {
            return Ok(id.clone());
        }
        let regions = live.multi_region_configuration();
        let primary = regions.and_then(|regions| regions.primary_key()?.arn()).or(live.arn());
        let mut replicas = Vec::new();
        for arn in regions.into_iter().flat_map(|regions| regions.replica_keys()).filter_map(|it| it.arn()) {
            replicas.extend(self.key_in_region(arn, upload.valid_to).await?);
        }
        let primary = self.key_in_region(primary.unwrap_or(&self.id), upload.valid_to).await?;
        let (primary, valid_to) = primary.ok_or_else(|| {
            Diagnostic::failure(
                "The primary key is scheduled for deletion, and only it can rotate. Restore it first.",
            )
        })?;
        let id = match outcome {
            ImportOutcome::Accepted(id) => id,
            ImportOutcome::UnknownMaterial => {
                primary.import_new(Upload { valid_to: &valid_to, ..upload }).await?
            }
        };
        for (replica, valid_to) in &replicas {
            let imported = replica.import_from_primary(Upload { valid_to, ..upload }).await;
            imported.map_err(|error| {
                error.and(format!(
                    "This error is from the replica in {}. {HOW_TO_FINISH_ROTATION}",
                    replica.region
                ))
            })?;
        }
        primary.rotate(&id).await.map_err(|error| error.and(HOW_TO_FINISH_ROTATION))?;
        Ok(id)
    }

    async fn is_pending_rotation(&self, key: &KeyMetadata, id: &str) -> Result<bool> {
        if key.current_key_material_id().is_none_or(|current| current == id) {
            return Ok(false);
        }
        let generations = self.generations().await?;
        let was_ever_current =
            generations.iter().any(|entry| entry.key_material_id() == Some(id) && was_ever_current(entry));
        if was_ever_current {
            self.cx.warn(Diagnostic::warning(
                format!("The material is an earlier generation of KMS key {:?}", self.id),
                "It is imported again, but KMS does not rotate back, so the key keeps encrypting with a \
                 later generation. To stop using that generation, configure material that the key has \
                 never had.",
            ));
        }
        Ok(!was_ever_current)
    }

    /// Opens the key in one of its regions, and returns the expiry for new material there. That is `ours` in this
    /// region, and the key's existing expiry in any other. Returns `None` if that key is pending deletion.
    async fn key_in_region(&self, arn: &str, ours: &Expiry) -> Result<Option<(Self, Expiry)>> {
        let key = Handle::open(self.cx, arn, "").await?;
        if key.region == self.region {
            return Ok(Some((self.clone(), ours.clone())));
        }
        // A stale read from before that key's import would hide its expiry.
        let with_material =
            || async { Ok(key.look().await?.filter(|live| live.expiration_model().is_some())) };
        let live = match presence::look_until_sure(self.cx, with_material).await? {
            Some(live) => live,
            None => key.retry_on_lag(|| key.describe()).await?,
        };
        if live.key_state() == Some(&KeyState::Disabled) {
            return Err(Diagnostic::failure(format!(
                "The key needs the new material in every region first, and KMS cannot import it into the \
                 disabled one in {}. Enable that key in a separate apply, and then change the material.",
                key.region
            )));
        }
        let valid_to = live.expiration_model().map_or_else(|| ours.clone(), |_| Expiry::of(live.valid_to()));
        Ok((!is_pending_deletion(&live)).then_some((key, valid_to)))
    }

    /// Imports into a replica the material that its primary has just received. The replica may take a moment to learn
    /// of it.
    async fn import_from_primary(&self, upload: Upload<'_>) -> Result<()> {
        let mut wait = self.cx.wait_out_lag();
        while let ImportOutcome::UnknownMaterial =
            self.import(upload, Some(ImportType::ExistingKeyMaterial)).await?
        {
            wait.pause("the replica does not know the primary's new material yet").await?;
        }
        Ok(())
    }

    /// RotateKeyOnDemand fails without pending material, so a retry cannot use up one of the key's 25 rotations.
    async fn rotate(&self, id: &str) -> Result<()> {
        let is_current =
            || async { Ok(self.look().await?.filter(|key| key.current_key_material_id() == Some(id))) };
        let mut wait = self.cx.wait_out_lag();
        loop {
            let send = || self.kms.rotate_key_on_demand().key_id(&self.id).send();
            match self.cx.write("kms:RotateKeyOnDemand", send).await {
                Ok(_) => break,
                // Either an earlier request is running or has finished, or KMS has not seen every import yet.
                Err(error) if error.is("KMSInvalidStateException") || error.is("ConflictException") => {
                    if is_current().await?.is_some() {
                        break;
                    }
                    wait.pause(&error.to_string()).await.map_err(|_| explain_key_state(error))?;
                }
                Err(error) if error.is("LimitExceededException") => {
                    return Err(error.with_advice(
                        "The key has used all 25 of its on-demand rotations. Create a new key for the new \
                         material.",
                    ));
                }
                Err(error) => return Err(explain_key_state(error)),
            }
        }
        presence::await_visible(self.cx, is_current).await;
        Ok(())
    }
}
