//! The KMS key of a secret or a replica. AWS stores its name as it was sent, and reads an id or an alias as one of
//! whichever account calls. So an ARN is more than another spelling.

use crate::aws::{Arn, KeyRef};
use crate::tfplugin::{Attr, text};

const DEFAULT_KEY: &str = "alias/aws/secretsmanager";

text! {
    /// Empty is the default key, which AWS sometimes names and sometimes leaves out.
    pub struct EncryptionKey {
        fn equivalent(&self, other: &Self) -> bool {
            self == other || (self.is_default() && other.is_default())
        }
    }
}

impl EncryptionKey {
    fn is_default(&self) -> bool {
        self.is_empty() || KeyRef::from(&**self).short() == DEFAULT_KEY
    }

    /// Whether a secret that has this key need not be given `wanted`: it is the same, or the ARN of that id or alias.
    pub fn serves(&self, wanted: &Self, secret_arn: &str) -> bool {
        let account = |arn| Arn::parse(arn).map(|arn| arn.account);
        // An id is unique, while every account can have the alias.
        let names_one_key = !wanted.starts_with("alias/") || account(self) == account(secret_arn);
        self.equivalent(wanted) || (KeyRef::from(&**self).short() == &**wanted && names_one_key)
    }
}
