//! `data "hardened_secretsmanager_secret_versions"`.

use std::cmp::Reverse;

use aws_sdk_secretsmanager::types::SecretVersionsListEntry;

use crate::aws::{Aws, Cx, OrMissing, region, timestamp};
use crate::secretsmanager::handle::{Handle, VersionList};
use crate::secretsmanager::secret_id;
use crate::tfplugin::{Lookup, Result, model};

model! {
    /// Lists the versions of a secret, without reading a value.
    pub struct VersionsData {
        secret_id: String = secret_id::argument(),
        /// Also lists the versions that have no label, until AWS evicts them.
        include_deprecated: Option<bool> = optional(),
        region: String = region::argument(),
        /// The secret's ARN.
        secret_arn: String = computed(),
        /// The secret's ARN.
        arn: String = computed(),
        /// The secret's name.
        name: String = computed(),
        /// The versions, newest first.
        versions: Vec<Listed> = computed(),
    }
}

model! {
    /// A version.
    pub struct Listed {
        /// The version's id.
        version_id: String = computed(),
        /// Its labels, sorted.
        version_stages: Vec<String> = computed(),
        /// When it was written, in RFC 3339.
        created_time: Option<String> = computed(),
        /// The day on which it was last read, in RFC 3339. Null if it never was.
        last_accessed_date: Option<String> = computed(),
    }
}

impl Lookup for VersionsData {
    type Provider = Aws;

    const NOUN: &'static str = "the versions of secret";

    fn label(&self) -> &str {
        &self.secret_id
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let secret = Handle::open(cx, &self.secret_id, &self.region).await?;
        let list =
            || async { Ok(secret.list_versions(self.include_deprecated == Some(true)).await.or_missing()?) };
        let VersionList { arn, name, mut versions } = secret.require_found(list).await?;
        versions.sort_by_key(|version| (Reverse(version.created_date), version.version_id.clone()));
        let versions = versions.into_iter().map(Listed::from).collect();
        Ok(Self { secret_arn: arn.clone(), arn, name, versions, region: secret.region, ..self })
    }
}

impl From<SecretVersionsListEntry> for Listed {
    fn from(entry: SecretVersionsListEntry) -> Self {
        let mut version_stages = entry.version_stages.unwrap_or_default();
        version_stages.sort();
        Self {
            version_id: entry.version_id.unwrap_or_default(),
            version_stages,
            created_time: timestamp(entry.created_date.as_ref()),
            last_accessed_date: timestamp(entry.last_accessed_date.as_ref()),
        }
    }
}
