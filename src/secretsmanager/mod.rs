//! AWS Secrets Manager.
//!
//! The resources are `secret`, `version`, `fields`, `rotation`, `secret_policy` and `tag`. They share these modules
//! with the `actions` and the `data` sources:
//!
//! - `secret_id` compares the different ways to name a secret.
//! - `handle` makes the calls on one secret, and retries those that fail because AWS is eventually consistent.
//! - `labels` reads which version has which staging label.
//! - `write` makes every call that writes a version or moves a label.
//! - `this_run` records what this run has written, so that stale reads can be recognised.

pub mod actions;
pub mod data;
mod fields;
mod handle;
mod labels;
mod rotation;
mod secret;
mod secret_id;
mod secret_policy;
mod tag;
mod this_run;
mod version;
mod write;

pub use fields::Fields;
pub use rotation::Rotation;
pub use secret::{SecretResource, keys_needed};
pub use secret_policy::PolicyOfSecret;
pub use tag::Tag;
pub use version::Version;
