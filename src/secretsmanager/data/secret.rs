//! `data "hardened_secretsmanager_secret"`.

use crate::aws::tags::Tags;
use crate::aws::{Arn, Aws, Cx, region, timestamp, unless_denied};
use crate::managed::policy::{self, Holder};
use crate::secretsmanager::handle::{Handle, tags_of};
use crate::secretsmanager::secret_id;
use crate::tfplugin::{Diagnostic, Draft, Lookup, Result, model};

model! {
    /// Describes a secret, without reading its value.
    pub struct SecretData {
        /// The secret's name. Set this or `arn`.
        name: String = optional_computed().length(1, secret_id::MAX_NAME),
        /// The secret's ARN. Set this or `name`.
        arn: String = optional_computed().check(Arn::check),
        region: String = region::argument(),
        /// The secret's tags. Leave it unset.
        tags: Tags = optional_computed(),
        /// The secret's ARN.
        id: String = computed(),
        /// What the secret is for.
        description: String = computed(),
        /// The KMS key that encrypts it; empty for the key that AWS manages.
        kms_key_id: String = computed(),
        /// For a managed external secret, the partner's type; otherwise empty.
        r#type: String = computed(),
        /// The resource policy, as JSON; empty if there is none.
        policy: Option<String> = computed(),
        /// When the secret was created, in RFC 3339.
        created_date: Option<String> = computed(),
        /// When the secret was last changed, in RFC 3339.
        last_changed_date: Option<String> = computed(),
    }
}

impl Lookup for SecretData {
    type Provider = Aws;

    const NOUN: &'static str = "secret";

    fn label(&self) -> &str {
        secret_id::prefer_arn(&[&self.arn, &self.name])
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let ambiguous = (config.has(Self::name) && config.has(Self::arn))
            || (config.lacks(Self::name) && config.lacks(Self::arn));
        Vec::from_iter(
            ambiguous.then(|| Diagnostic::invalid(Self::name, "Set exactly one of `name` and `arn`.")),
        )
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let secret = Handle::open(cx, self.label(), &self.region).await?;
        let live = secret.require_found(|| secret.describe_if_exists()).await?;
        if live.deleted_date.is_some() {
            return Err(Diagnostic::failure(secret.advice_to_restore()));
        }
        let policy = unless_denied(cx, secret.retry_not_found(|| secret.policy()).await)?;
        let arn = live.arn().unwrap_or_default().to_owned();
        Ok(Self {
            tags: cx.provider.tags.visible(tags_of(&live)),
            policy: policy.map(|live| with_sorted_keys(policy::minified(&live).0)),
            created_date: timestamp(live.created_date()),
            last_changed_date: timestamp(live.last_changed_date()),
            name: live.name.unwrap_or_default(),
            description: live.description.unwrap_or_default(),
            kms_key_id: live.kms_key_id.unwrap_or_default(),
            r#type: live.r#type.unwrap_or_default(),
            id: arn.clone(),
            arn,
            region: secret.region,
        })
    }
}

/// As `jsonencode` and hashicorp/aws spell it, so that a switch changes nothing that refers to it.
fn with_sorted_keys(json: String) -> String {
    let sorted = serde_json::from_str::<serde_json::Value>(&json).map(|value| value.to_string());
    // Sorting drops the escapes that keep Terraform from normalising the text.
    sorted.ok().filter(|sorted| unicode_normalization::is_nfc(sorted)).unwrap_or(json)
}
