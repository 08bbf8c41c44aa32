//! AWS Secrets Manager.

pub mod actions;
pub mod data;
mod fields;
mod handle;
mod history;
mod labels;
mod lineage;
mod lists;
mod payload;
mod promoted;
mod resource_policy;
mod rotation;
mod schedule;
mod secret;
mod secret_id;
mod secret_policy;
mod store;
mod tag;
mod version;
mod version_id;
mod write;

pub use fields::Fields;
pub use rotation::Rotation;
pub use secret::{SecretResource, keys_needed};
pub use secret_policy::PolicyOfSecret;
pub use tag::Tag;
pub use version::Version;
