//! Keys with imported material: `hardened_kms_external_key` and `hardened_kms_replica_external_key`.
//!
//! A symmetric key can rotate to new material, and then needs both the old and the new. Each such version of the
//! material is called a generation. Here "import" means ImportKeyMaterial, not `terraform import`.
//!
//! [`refresh`] finds out which generations the key has. [`decide`] turns that and the change in the configuration
//! into one decision, which [`plan`] announces and [`apply`] carries out with the calls in [`import`]. Everything
//! other than the material is handled by `common`, as for any key.
//!
//! If a key lacks its configured material, the plan shows an update and the apply fails. The plan itself fails only
//! for a bad edit, because a failed plan would also block a destroy.

mod apply;
mod decide;
mod import;
mod key;
mod material;
mod plan;
mod refresh;
mod replica;

pub use key::ExternalKey;
pub use replica::ExternalReplica;
