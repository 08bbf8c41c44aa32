//! AWS Key Management Service.

mod alias;
mod any_key;
pub mod data;
mod encryption;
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
pub use grant::Grant;
pub use key::Key;
pub use policy::PolicyOfKey;
pub use replica::ReplicaKey;
pub use rotate_now::RotateKey;
