//! `data "hardened_kms_public_key"`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::aws::{Aws, Cx, OrMissing, region, required};
use crate::kms::handle::{Handle, enum_name, explain_key_state};
use crate::managed::presence;
use crate::tfplugin::{Lookup, Result, model};

model! {
    /// The public half of an asymmetric KMS key.
    pub struct PublicKeyData {
        /// The key's id or ARN, or an alias's name or ARN.
        key_id: String = required().length(1, 2048),
        /// Tokens of grants that let this caller read the public key.
        grant_tokens: Option<Vec<String>> = optional(),
        region: String = region::argument(),
        /// The key's ARN.
        id: String = computed(),
        /// The key's ARN.
        arn: String = computed(),
        /// The public key: DER, in base64.
        public_key: String = computed(),
        /// The public key, in PEM.
        public_key_pem: String = computed(),
        /// The kind of key material.
        customer_master_key_spec: String = computed(),
        /// The operations that the key is for.
        key_usage: String = computed(),
        /// The algorithms that an encryption key supports.
        encryption_algorithms: Vec<String> = computed(),
        /// The algorithms that a signing key supports.
        signing_algorithms: Vec<String> = computed(),
    }
}

impl Lookup for PublicKeyData {
    type Provider = Aws;

    const NOUN: &'static str = "the public key of KMS key";

    fn label(&self) -> &str {
        &self.key_id
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let Handle { kms, region, .. } = Handle::open(cx, &self.key_id, &self.region).await?;
        let request = kms.get_public_key().key_id(&self.key_id).set_grant_tokens(self.grant_tokens.clone());
        let look = || async {
            cx.read("kms:GetPublicKey", || request.clone().send()).await.or_missing().map_err(|error| {
                if error.is("UnsupportedOperationException") {
                    error.with_advice("Only an asymmetric key has a public key. Check `key_id`.")
                } else {
                    explain_key_state(error)
                }
            })
        };
        let key = presence::expect(cx, &format!("KMS key {:?}", self.key_id), &region, look).await?;
        let der = required(key.public_key(), "the public key")?.as_ref();
        let unix_lines = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        let arn = key.key_id().unwrap_or_default().to_owned();
        Ok(Self {
            public_key: STANDARD.encode(der),
            public_key_pem: pem::encode_config(&pem::Pem::new("PUBLIC KEY", der), unix_lines),
            customer_master_key_spec: enum_name(key.key_spec()),
            key_usage: enum_name(key.key_usage()),
            encryption_algorithms: key.encryption_algorithms().iter().map(ToString::to_string).collect(),
            signing_algorithms: key.signing_algorithms().iter().map(ToString::to_string).collect(),
            id: arn.clone(),
            arn,
            region,
            ..self
        })
    }
}
