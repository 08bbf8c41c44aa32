//! Secrets Manager's data sources and ephemeral resources.
//!
//! Each implements `Lookup`: its `read` gets the configuration, and returns it with the computed attributes filled in.

mod random_password;
mod rotation;
mod secret;
mod secrets;
mod version;
mod versions;

pub use random_password::{RandomPassword, RandomPasswordData};
pub use rotation::RotationData;
pub use secret::SecretData;
pub use secrets::SecretsData;
pub use version::{EphemeralVersion, VersionData};
pub use versions::VersionsData;
