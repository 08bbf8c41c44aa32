//! Keys whose material is imported: `hardened_kms_external_key` and its replicas.
//!
//! A refresh ([`holding`]) finds which generations of material the key holds. [`decide`] turns that and the edit into
//! one decision, which [`plan`] announces and [`apply`] carries out, through [`import`] and [`rotate`]. Everything but the
//! material is handled as for any other key.
//!
//! A key that lacks what is configured gets an update in the plan, and its apply fails. The plan itself fails only
//! for an edit, since a failed plan also stops a destroy.

mod apply;
mod decide;
mod holding;
mod import;
mod key;
mod material;
mod plan;
mod replica;
mod rotate;

pub use key::ExternalKey;
pub use replica::ExternalReplica;
