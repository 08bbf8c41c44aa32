//! A Terraform and OpenTofu provider for the AWS resources where a wrong move costs data.
//!
//! Imports point one way: `provider` → the services → `value` → `managed` → `aws` → `policy`, `wait`, `arn` → `tfplugin`.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod arn;
mod autoscaling;
pub mod aws;
pub mod cli;
mod functions;
mod kms;
pub mod managed;
pub mod policy;
pub mod provider;
mod secretsmanager;
mod ssm;
pub mod tfplugin;
pub mod value;
pub mod wait;

/// The `source` by which configurations name this provider.
pub const ADDRESS: &str = "terraform.local/local/hardened";
