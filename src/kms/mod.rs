//! AWS Key Management Service.

mod alias;
mod any_key;
mod ciphertext;
pub mod data;
mod encryption;
mod external;
mod grant;
mod handle;
mod key;
mod pasted;
mod policy;
mod primary;
mod replica;
mod rotate_now;
pub mod swap;

pub use alias::Alias;
pub use ciphertext::Ciphertext;
pub use external::{ExternalKey, ExternalReplica};
pub use grant::Grant;
pub use key::Key;
pub use policy::PolicyOfKey;
pub use replica::ReplicaKey;
pub use rotate_now::RotateKey;
