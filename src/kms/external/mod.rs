//! Keys whose material is imported: `hardened_kms_external_key` and its replicas.

mod apply;
mod decide;
mod holding;
mod import;
mod key;
mod material;
mod plan;
mod replica;
mod rotate;
mod wrap;

pub use key::ExternalKey;
pub use replica::ExternalReplica;
