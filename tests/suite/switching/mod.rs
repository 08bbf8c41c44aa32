//! Checks taking resources over from hashicorp/aws or by import, and handing them back. Some tests run the real
//! hashicorp/aws. The others use schemas and states that were recorded from it.

mod estate;
mod hashicorp_aws;
mod imports;
mod parameters;
mod recorded_state;
mod role;
mod schema;
mod states;

use serde::de::DeserializeOwned;

use crate::rig::repository;

/// A file in `tests/fixtures/hashicorp-aws`, recorded from version 6.46.0.
fn fixture<T: DeserializeOwned>(name: &str) -> T {
    let path = repository("tests/fixtures/hashicorp-aws").join(name);
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}
