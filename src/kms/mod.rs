//! AWS Key Management Service.

mod alias;
mod alias_lookup;
mod confirm;
mod create_once;
pub mod data;
mod deletion;
mod encryption;
mod grant;
mod grant_lookup;
mod handle;
mod key;
mod key_policy;
mod key_spec;
mod managed;
mod pasted;
mod replica_key;
mod settings;

pub use alias::Alias;
pub use grant::Grant;
pub use key::Key;
pub use key_policy::PolicyOfKey;
pub use replica_key::ReplicaKey;
