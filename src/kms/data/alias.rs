//! `data "hardened_kms_alias"`.

use aws_sdk_kms::types::AliasListEntry;

use crate::aws::{Aws, Cx, region};
use crate::kms::alias;
use crate::kms::handle::Handle;
use crate::managed::presence;
use crate::tfplugin::{Lookup, Result, model};

model! {
    /// Finds the key that an alias points to.
    pub struct AliasData {
        /// The alias's name, which starts with `alias/`.
        name: String = required().check(alias::check_name),
        region: String = region::argument(),
        /// The alias's ARN.
        id: String = computed(),
        /// The alias's ARN.
        arn: String = computed(),
        /// The key's id.
        target_key_id: String = computed(),
        /// The key's ARN.
        target_key_arn: String = computed(),
    }
}

impl Lookup for AliasData {
    type Provider = Aws;

    const NOUN: &'static str = "KMS alias";

    fn label(&self) -> &str {
        &self.name
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let key = Handle::open(cx, &self.name, &self.region).await?;
        let look = || alias::find(cx, &key.kms, &self.name, None);
        let mut alias: AliasListEntry =
            presence::expect(cx, &format!("KMS alias {:?}", self.name), &key.region, look).await?;
        if alias.target_key_id.is_none() {
            // AWS creates the key behind one of its own aliases when that alias is first described.
            alias.target_key_id = Some(key.describe_existing().await?.key_id);
        }
        let target_key_arn = alias::target_arn(&alias);
        let (arn, target_key_id) =
            (alias.alias_arn.unwrap_or_default(), alias.target_key_id.unwrap_or_default());
        Ok(Self { id: arn.clone(), arn, target_key_id, target_key_arn, region: key.region, ..self })
    }
}
