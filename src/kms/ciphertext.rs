//! `hardened_kms_ciphertext`. It exists only in the state, so a refresh and a destroy call nothing.

use async_trait::async_trait;

use super::encryption::{self, Context, Encrypted};
use super::handle::{self, Handle};
use crate::aws::{Cx, KeyRef};
use crate::managed::consent::{Contents, Deletion, Permit};
use crate::managed::{
    AwsResource, Claim, Effort, Facts, HoldsData, IdentityLocation, KeyUse, LastUse, Location, Loss, Owner,
};
use crate::tfplugin::{Diagnostic, Draft, Plan, Result, Secret, model, now};

model! {
    /// Encrypts text under a KMS key once, and keeps the ciphertext in the state. It cannot be imported.
    /// With `plaintext_wo` it is the only copy, so no other edit than a new `plaintext_wo_version` replaces it.
    pub struct Ciphertext {
        /// The key's id or ARN, or an alias's name or ARN.
        key_id: KeyRef = required().length(1, 2048).forces_replacement(),
        /// The text, of at most 4,096 bytes. It is stored in the state.
        plaintext: Option<Secret> = empty_by_default().check(encryption::check_plaintext).forces_replacement(),
        /// The text, of at most 4,096 bytes. Only its ciphertext is stored.
        plaintext_wo: Option<Secret> = optional().write_only().check(encryption::check_plaintext),
        /// Change this to encrypt `plaintext_wo` again. Required with it.
        plaintext_wo_version: Option<String> = empty_by_default().forces_replacement(),
        context: Option<Context> = encryption::context().forces_replacement(),
        /// When the text was encrypted.
        id: String = computed(),
        /// The ciphertext, in base64.
        ciphertext_blob: String = computed(),
        /// The key's ARN. Null for a ciphertext that hashicorp/aws made.
        key_arn: Option<String> = computed(),
        ..place: Location,
    }
}

model! {
    pub struct CiphertextIdentity {
        /// When the text was encrypted.
        id: String = required(),
        ..whereabouts: IdentityLocation,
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

    /// A counter that only appears or goes asks for nothing.
    fn asks_for_replacement(plan: &Plan<Self>) -> bool {
        let counter = Self::plaintext_wo_version;
        plan.before(counter)
            .flatten()
            .zip(plan.config.get(counter).flatten())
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
        let key = Handle::open(cx, &self.key_id, &self.place.region).await?;
        let plaintext = self.plaintext_wo.clone().or(self.plaintext.clone()).unwrap_or_default();
        let Encrypted { key_arn, ciphertext } =
            encryption::encrypt(&key, &plaintext, self.context.clone()).await?;
        (self.id, self.ciphertext_blob, self.key_arn) = (now().to_string(), ciphertext, Some(key_arn));
        Ok(())
    }

    async fn look(&self, _: &Cx) -> Result<Option<()>> {
        Ok(Some(()))
    }

    async fn refresh(&mut self, _: &Cx, (): ()) -> Result<()> {
        Ok(())
    }

    /// Whatever would change the ciphertext replaces it.
    async fn update(&mut self, _: &Cx, _: &Self) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, _: &Cx, _: &Permit<Deletion>) -> Result<Option<()>> {
        Ok(Some(()))
    }

    async fn import(_: &Cx, _: &str, _: &str) -> Result<Self> {
        Err(Diagnostic::failure(
            "KMS keeps no ciphertexts, so there is nothing to import. Apply to make a new one, or read an old one \
             with hardened_kms_secrets.",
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
        let is_plain = self.plaintext.as_ref().is_some_and(|text| !text.expose().is_empty());
        Ok(if is_plain { Contents::Reproducible } else { Contents::Data })
    }

    async fn last_use(&self, _: &Cx, _: &str, _: Effort) -> Result<Option<LastUse>> {
        Ok(None)
    }

    fn keys(&self) -> Vec<KeyUse> {
        let title = format!("the ciphertext {:?}, made with {:?}", self.id, &*self.key_id);
        let key = self.facts().object_arn.to_owned();
        vec![KeyUse { title, arn: String::new(), region: self.place.region.clone(), key }]
    }
}
