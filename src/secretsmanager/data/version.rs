//! `hardened_secretsmanager_secret_version`, as a data source and as an ephemeral resource.
//!
//! If this run has written to the secret, the read is repeated until it shows that write. A value that Terraform would
//! change by normalising it is given only in base64.

use std::collections::BTreeSet;

use aws_sdk_secretsmanager::operation::get_secret_value::GetSecretValueOutput;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::aws::{Aws, Cx, OrMissing, region, timestamp};
use crate::managed::presence;
use crate::secretsmanager::handle::{Handle, VersionSelector, payload_of};
use crate::secretsmanager::labels::CURRENT;
use crate::secretsmanager::{secret_id, this_run};
use crate::tfplugin::{Attr, Diagnostic, Lookup, Result, Secret, model};
use crate::value::{Payload, exact_text};

/// The two have the same attributes, but hashicorp/aws gives their labels different types.
macro_rules! version_model {
    ($(#[doc = $doc:literal])* $name:ident, $labels:ty) => {
        model! {
            $(#[doc = $doc])*
            pub struct $name {
                secret_id: String = secret_id::argument(),
                /// The version to read. It wins over `version_stage`.
                version_id: String = optional_computed(),
                /// The label of the version to read.
                version_stage: String = default(CURRENT),
                region: String = region::argument(),
                /// `secret_id` and the version's id or label, joined by `|`.
                id: String = computed(),
                /// The secret's ARN.
                arn: String = computed(),
                /// The secret's ARN.
                secret_arn: String = computed(),
                /// The value, if it is text; otherwise empty. Null if it is not in Unicode form C, since Terraform
                /// would respell it.
                secret_string: Option<Secret> = computed(),
                /// The value in base64, if it is text; otherwise empty.
                secret_string_base64: Secret = computed(),
                /// The value, if it is binary; otherwise empty. As in hashicorp/aws, it is not encoded. Null if it is
                /// not UTF-8 in Unicode form C.
                secret_binary: Option<Secret> = computed(),
                /// The value in base64, if it is binary; otherwise empty.
                secret_binary_base64: Secret = computed(),
                /// The labels that the version has.
                version_stages: $labels = computed(),
                /// When the version was written, in RFC 3339.
                created_date: Option<String> = computed(),
            }
        }
    };
}
version_model!(
    /// Reads a secret's value, which is then stored in the state. The ephemeral resource of this name stores nothing.
    VersionData,
    BTreeSet<String>
);
version_model!(
    /// Reads a secret's value for one run, without putting it in a plan or the state.
    EphemeralVersion,
    Vec<String>
);

impl Lookup for VersionData {
    type Provider = Aws;

    const NOUN: &'static str = "the value of secret";

    fn label(&self) -> &str {
        &self.secret_id
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let secret = Handle::open(cx, &self.secret_id, &self.region).await?;
        let (which, named) = match (self.version_id.as_str(), self.version_stage.as_str()) {
            ("", "") => (VersionSelector::Label(CURRENT), CURRENT),
            ("", label) => (VersionSelector::Label(label), label),
            (version_id, _) => (VersionSelector::Id(version_id), version_id),
        };
        let find = || async {
            match secret.get_value(which).await {
                Err(error) if secret.is_explained_by_deletion(&error).await => {
                    Err(secret.explain(error).await)
                }
                // AWS sometimes gives this error for an evicted version.
                Err(error) if error.is("InvalidRequestException") && !self.version_id.is_empty() => Ok(None),
                read => Ok(read.or_missing()?),
            }
        };
        // Reads may lag behind what this run has written.
        let mut wait = if this_run::has_written_to(cx, &secret.id) { Some(cx.wait_out_lag()) } else { None };
        let is_stale = |found: &Option<GetSecretValueOutput>| match (which, found) {
            (VersionSelector::Label(CURRENT), Some(live)) => {
                live.version_id().is_some_and(|it| this_run::is_replaced(cx, it))
            }
            (VersionSelector::Label(label), None) => label == CURRENT,
            (VersionSelector::Id(version_id), None) => this_run::wrote_version(cx, version_id),
            _ => false,
        };
        let mut found = presence::look_until_sure(cx, find).await?;
        while let Some(wait) = wait.as_mut().filter(|_| is_stale(&found)) {
            wait.pause("reads do not show the value that this run has written").await?;
            found = find().await?;
        }
        let live = found.ok_or_else(|| {
            let advice = match which {
                VersionSelector::Id(_) => "AWS evicts old versions: for the live value, leave `version_id` out.",
                VersionSelector::Label(_) => "If this apply writes the value, take `secret_id` from the version's `secret_arn`.",
            };
            Diagnostic::failure(format!(
                "In {} there is no such secret, or it has no version {named:?}. Check the name, the region and the account. \
                 {advice}",
                secret.region
            ))
        })?;
        let binary = payload_of(&live).filter(|value| value.text().is_none());
        let text = live.secret_string().unwrap_or_default();
        let secret_string = exact_text(text.into());
        if secret_string.is_none() {
            cx.warn(Diagnostic::warning(
                format!("The `secret_string` of secret {:?} is null", self.secret_id),
                "The value is not in Unicode form C, and Terraform would respell it. `secret_string_base64` has the \
                 exact bytes.",
            ));
        }
        Ok(Self {
            id: format!("{}|{named}", self.secret_id),
            secret_string,
            secret_string_base64: Secret::new(STANDARD.encode(text)),
            secret_binary: exact_text(binary.as_ref().and_then(Payload::bytes).unwrap_or_default()),
            secret_binary_base64: Secret::new(binary.as_ref().map_or("", Payload::expose)),
            created_date: timestamp(live.created_date()),
            version_stages: live.version_stages.into_iter().flatten().collect(),
            version_id: live.version_id.unwrap_or_default(),
            secret_arn: live.arn.clone().unwrap_or_default(),
            arn: live.arn.unwrap_or_default(),
            region: secret.region.clone(),
            ..self.clone()
        })
    }
}

impl Lookup for EphemeralVersion {
    type Provider = Aws;

    const NOUN: &'static str = VersionData::NOUN;

    fn label(&self) -> &str {
        &self.secret_id
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        Ok(Self::from_value(&VersionData::from_value(&self.to_value()).read(cx).await?.to_value()))
    }
}
