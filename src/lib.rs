//! A Terraform and OpenTofu provider for the AWS resources where a wrong move costs data.

pub mod install;
pub mod policy;

/// The `source` by which configurations name this provider.
pub const ADDRESS: &str = "terraform.local/local/hardened";
