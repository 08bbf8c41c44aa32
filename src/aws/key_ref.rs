//! The ways to name a KMS key.

use super::Arn;
use crate::tfplugin::text;

text! {
    /// A KMS key, by id or alias, or by the ARN of either. An ARN is equivalent to its own short form.
    pub struct KeyRef {
        fn equivalent(&self, other: &Self) -> bool {
            self == other || self.short() == &**other || other.short() == &**self
        }
    }
}

impl KeyRef {
    /// The bare key id, or `alias/name`.
    pub fn short(&self) -> &str {
        Arn::parse(self).map_or(self, |arn| arn.resource.strip_prefix("key/").unwrap_or(arn.resource))
    }

    pub fn is_alias(&self) -> bool {
        self.short().starts_with("alias/")
    }

    /// The check of an attribute that goes to a KMS call that takes no alias.
    pub fn check_not_alias(text: &str) -> Result<(), String> {
        match Self::from(text).short() {
            "" => Err("It is empty. Give a key's id or ARN.".to_owned()),
            short if short.starts_with("alias/") => Err(format!(
                "KMS takes no alias here. Give the key's id or ARN; the hardened_kms_key data source finds it from {short:?}."
            )),
            _ => Ok(()),
        }
    }
}
