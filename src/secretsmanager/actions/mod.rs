//! The actions on a secret.

mod promote_replica;
mod restore_version;
mod rotate;
mod target;

pub use promote_replica::PromoteReplica;
pub use restore_version::RestoreVersion;
pub use rotate::RotateSecret;
