//! KMS's data sources and ephemeral resources. Each file declares one schema and implements `Lookup` for it.

mod alias;
mod ciphertext;
mod key;
mod keys;
mod public_key;
mod secrets;

pub use alias::AliasData;
pub use ciphertext::CiphertextData;
pub use key::KeyData;
pub use keys::KeysData;
pub use public_key::PublicKeyData;
pub use secrets::{EphemeralSecrets, SecretsData};
