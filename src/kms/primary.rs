//! Finding the primary of a multi-region key, whose role can move between the key's regions.

use std::future::Future;

use aws_sdk_kms::types::KeyMetadata;

use super::handle::Handle;
use crate::aws::{AwsError, KeyRef};
use crate::tfplugin::Result;

/// Empty for a key that has one region only.
pub fn primary_region(key: &KeyMetadata) -> &str {
    key.multi_region_configuration().and_then(|regions| regions.primary_key()?.region()).unwrap_or_default()
}

pub fn is_multi_region(id_or_arn: &str) -> bool {
    KeyRef::from(id_or_arn).short().starts_with("mrk-")
}

/// A replica that is disabled may say only that.
fn could_be_about_role(error: &AwsError) -> bool {
    ["UnsupportedOperationException", "DisabledException", "KMSInvalidStateException"]
        .iter()
        .any(|code| error.is(code))
}

impl<'a> Handle<'a> {
    /// The key that takes the shared settings of this one, which reads as `live`. It may be this one.
    pub async fn primary(&self, live: &KeyMetadata) -> Result<Handle<'a>> {
        let primary = live.multi_region_configuration().and_then(|regions| regions.primary_key()?.arn());
        Handle::open(self.cx, primary.or(live.arn()).unwrap_or(&self.id), "").await
    }

    /// For a write that only a primary takes. If this key refuses it and is no longer the primary, it goes to
    /// the one that is. Asking only then needs no further permission of those whose primary has never moved.
    pub async fn at_primary<T, F>(&self, write: impl Fn(Self) -> F) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let refusal = match write(self.clone()).await {
            Err(error) if could_be_about_role(&error) && is_multi_region(&self.id) => error,
            other => return other,
        };
        let Ok(live) = self.describe().await else { return Err(refusal) };
        match self.primary(&live).await {
            Ok(primary) if primary.region != self.region => {
                write(primary.clone()).await.map_err(|error| error.sent_to(&primary.region))
            }
            _ => Err(refusal),
        }
    }
}
