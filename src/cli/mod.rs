//! The commands that a person runs. None of them talks to AWS.
//!
//! [`install`] puts the provider where the CLIs find it. [`adopt`] then switches a configuration from hashicorp/aws to
//! it.

pub mod adopt;
pub mod install;
