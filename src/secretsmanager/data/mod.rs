//! Secrets Manager's data sources and ephemeral resources.

mod random_password;
mod secret;
mod version;

pub use random_password::RandomPassword;
pub use secret::SecretData;
pub use version::{EphemeralVersion, VersionData};
