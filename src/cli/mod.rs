//! The commands that a person runs. None of them talks to AWS.

pub mod adopt;
pub mod install;
