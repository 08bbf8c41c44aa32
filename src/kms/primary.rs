//! Which region of a multi-region key is its primary.

use aws_sdk_kms::types::KeyMetadata;

use super::handle::Handle;
use crate::tfplugin::Result;

impl<'a> Handle<'a> {
    /// The key that takes the shared settings of this one, which reads as `live`. It may be this one.
    pub async fn primary(&self, live: &KeyMetadata) -> Result<Handle<'a>> {
        let primary = live.multi_region_configuration().and_then(|regions| regions.primary_key()?.arn());
        Handle::open(self.cx, primary.or(live.arn()).unwrap_or(&self.id), "").await
    }
}
