//! The provider block.

use std::collections::BTreeSet;

use super::tags::Tags;
use crate::tfplugin::model;

model! {
    /// Manages the AWS resources where a wrong move costs data.
    pub struct Config {
        /// The region of resources that name none.
        region: Option<String> = optional(),
        /// The profile to use from the shared configuration and credentials files.
        profile: Option<String> = optional(),
        /// How often to repeat a call that was throttled or failed in transit.
        max_retries: Option<i32> = optional(),
        /// Other addresses for AWS services.
        endpoints: BTreeSet<Endpoints> = block(),
        /// Tags for every resource that takes tags.
        default_tags: Vec<DefaultTags> = blocks(0, 1),
        /// Tags that the provider neither reports nor changes.
        ignore_tags: Vec<IgnoreTags> = blocks(0, 1),
    }
}

model! {
    pub struct Endpoints {
        /// URL of KMS.
        kms: Option<String> = optional(),
    }
}

model! {
    pub struct DefaultTags {
        /// A resource's own `tags` win over these.
        tags: Option<Tags> = optional(),
    }
}

model! {
    pub struct IgnoreTags {
        /// Whole tag keys.
        keys: Option<BTreeSet<String>> = optional(),
        /// Beginnings of tag keys.
        key_prefixes: Option<BTreeSet<String>> = optional(),
    }
}
