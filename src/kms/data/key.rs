//! `data "hardened_kms_key"`.

use aws_sdk_kms::types::{MultiRegionConfiguration, MultiRegionKey};

use crate::aws::{Aws, Cx, OrMissing, region, timestamp};
use crate::kms::handle::{Handle, enum_name, spec_of};
use crate::managed::presence;
use crate::tfplugin::{Lookup, Result, model};

model! {
    /// Describes a KMS key.
    pub struct KeyData {
        /// The key's id or ARN, or an alias's name or ARN.
        key_id: String = required().length(1, 2048),
        /// Tokens of grants that let this caller describe the key.
        grant_tokens: Option<Vec<String>> = optional(),
        region: String = region::argument(),
        /// The key's id.
        id: String = computed(),
        /// The key's ARN.
        arn: String = computed(),
        /// The account that owns the key.
        aws_account_id: String = computed(),
        /// What the key is for.
        description: String = computed(),
        /// Whether the key can be used.
        enabled: bool = computed(),
        /// The key's state, such as `Enabled` or `PendingDeletion`.
        key_state: String = computed(),
        /// The kind of key material.
        key_spec: String = computed(),
        /// The same as `key_spec`.
        customer_master_key_spec: String = computed(),
        /// The operations that the key is for.
        key_usage: String = computed(),
        /// `AWS` or `CUSTOMER`.
        key_manager: String = computed(),
        /// Where the key material comes from.
        origin: String = computed(),
        /// When the key was created, in RFC 3339.
        creation_date: Option<String> = computed(),
        /// When KMS will delete the key, if that is scheduled.
        deletion_date: Option<String> = computed(),
        /// The waiting period of a primary key whose deletion waits for that of its replicas.
        pending_deletion_window_in_days: i32 = computed(),
        /// Whether imported key material expires.
        expiration_model: String = computed(),
        /// When imported key material expires.
        valid_to: Option<String> = computed(),
        /// The custom key store that holds the key.
        custom_key_store_id: String = computed(),
        /// The CloudHSM cluster that holds the key material.
        cloud_hsm_cluster_id: String = computed(),
        /// The external key that backs this one.
        xks_key_configuration: Vec<XksKey> = computed(),
        /// Whether the key is a multi-region key.
        multi_region: bool = computed(),
        /// The primary and the replicas of a multi-region key.
        multi_region_configuration: Vec<Regions> = computed(),
    }
}

model! {
    pub struct XksKey {
        /// Its id in the external key store.
        id: String = computed(),
    }
}

model! {
    pub struct Regions {
        /// Whether this key is the `PRIMARY` or a `REPLICA`.
        multi_region_key_type: String = computed(),
        /// The primary key.
        primary_key: Vec<RegionalKey> = computed(),
        /// The replicas.
        replica_keys: Vec<RegionalKey> = computed(),
    }
}

model! {
    pub struct RegionalKey {
        /// The key's ARN.
        arn: String = computed(),
        /// The key's region.
        region: String = computed(),
    }
}

impl Lookup for KeyData {
    type Provider = Aws;

    const NOUN: &'static str = "KMS key";

    fn label(&self) -> &str {
        &self.key_id
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let Handle { kms, region, .. } = Handle::open(cx, &self.key_id, &self.region).await?;
        let request = kms.describe_key().key_id(&self.key_id).set_grant_tokens(self.grant_tokens.clone());
        let look = || async {
            let reply = cx.read("kms:DescribeKey", || request.clone().send()).await.or_missing()?;
            Ok(reply.and_then(|reply| reply.key_metadata))
        };
        let key = presence::expect(cx, &format!("KMS key {:?}", self.key_id), &region, look).await?;
        Ok(Self {
            key_state: enum_name(key.key_state()),
            key_spec: spec_of(&key),
            customer_master_key_spec: spec_of(&key),
            key_usage: enum_name(key.key_usage()),
            key_manager: enum_name(key.key_manager()),
            origin: enum_name(key.origin()),
            expiration_model: enum_name(key.expiration_model()),
            creation_date: timestamp(key.creation_date()),
            deletion_date: timestamp(key.deletion_date()),
            valid_to: timestamp(key.valid_to()),
            multi_region_configuration: key
                .multi_region_configuration
                .iter()
                .map(Regions::from_sdk)
                .collect(),
            xks_key_configuration: Vec::from_iter(
                key.xks_key_configuration.and_then(|xks| xks.id).map(|id| XksKey { id }),
            ),
            multi_region: key.multi_region.unwrap_or_default(),
            enabled: key.enabled,
            pending_deletion_window_in_days: key.pending_deletion_window_in_days.unwrap_or_default(),
            id: key.key_id,
            arn: key.arn.unwrap_or_default(),
            aws_account_id: key.aws_account_id.unwrap_or_default(),
            description: key.description.unwrap_or_default(),
            custom_key_store_id: key.custom_key_store_id.unwrap_or_default(),
            cloud_hsm_cluster_id: key.cloud_hsm_cluster_id.unwrap_or_default(),
            region,
            ..self
        })
    }
}

impl Regions {
    fn from_sdk(regions: &MultiRegionConfiguration) -> Self {
        let convert = |key: &MultiRegionKey| RegionalKey {
            arn: key.arn().unwrap_or_default().to_owned(),
            region: key.region().unwrap_or_default().to_owned(),
        };
        let mut replica_keys: Vec<_> = regions.replica_keys().iter().map(convert).collect();
        replica_keys.sort();
        let primary_key = regions.primary_key.iter().map(convert).collect();
        Self { multi_region_key_type: enum_name(regions.multi_region_key_type()), primary_key, replica_keys }
    }
}
