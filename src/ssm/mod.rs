//! Systems Manager's Parameter Store.
//!
//! `parameter` is the resource, and `data` has the data sources and the ephemeral resource. They share these modules:
//!
//! - `name` compares and checks the ways to name a parameter.
//! - `handle` makes the reads and writes the tags.
//! - `batch` combines the reads of many parameters into a few calls.
//! - `this_run` records what this run has written, so that stale reads can be recognised.

mod batch;
mod data;
mod handle;
mod name;
mod parameter;
mod this_run;

pub use data::{EphemeralParameter, ParameterData, ParametersByPath};
pub use parameter::{Parameter, keys_needed};
