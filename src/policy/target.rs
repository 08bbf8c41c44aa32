//! What a policy is attached to.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    KmsKey,
    Secret,
}

impl Target {
    /// The prefix of its actions, and the service in its ARN.
    pub(super) fn service(self) -> &'static str {
        match self {
            Self::KmsKey => "kms",
            Self::Secret => "secretsmanager",
        }
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::KmsKey => "key",
            Self::Secret => "secret",
        }
    }
}
