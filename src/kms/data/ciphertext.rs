//! `data "hardened_kms_ciphertext"`.

use crate::aws::{Aws, Cx, region};
use crate::kms::ciphertext::{self, Encrypted, EncryptionContext};
use crate::kms::handle::Handle;
use crate::tfplugin::{Lookup, Result, Secret, model};

model! {
    /// Encrypts text under a KMS key. The result differs on every read, and the text is stored in the state.
    /// The resource of the same name keeps one result, and does not have to store the text.
    pub struct CiphertextData {
        /// The key's id or ARN, or an alias's name or ARN.
        key_id: String = required().length(1, 2048),
        /// The text, of at most 4,096 bytes.
        plaintext: Secret = required().check(ciphertext::check_plaintext),
        context: Option<EncryptionContext> = ciphertext::context_argument(),
        region: String = region::argument(),
        /// The key's ARN.
        id: String = computed(),
        /// The ciphertext, in base64.
        ciphertext_blob: String = computed(),
    }
}

impl Lookup for CiphertextData {
    type Provider = Aws;

    const NOUN: &'static str = "a ciphertext from KMS key";

    fn label(&self) -> &str {
        &self.key_id
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let key = Handle::open(cx, &self.key_id, &self.region).await?;
        let Encrypted { key_arn, ciphertext } =
            ciphertext::encrypt(&key, &self.plaintext, self.context.clone()).await?;
        Ok(Self { id: key_arn, ciphertext_blob: ciphertext, region: key.region, ..self })
    }
}
