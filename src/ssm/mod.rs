//! Systems Manager's Parameter Store.

mod batch;
mod data;
mod handle;
mod name;
mod parameter;
mod written;

pub use data::{EphemeralParameter, ParameterData, ParametersByPath};
pub use parameter::{Parameter, keys_needed};
