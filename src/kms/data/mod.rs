//! KMS's data sources.

mod alias;
mod key;
mod public_key;

pub use alias::AliasData;
pub use key::KeyData;
pub use public_key::PublicKeyData;
