//! Taking resources over from hashicorp/aws or from an account, and handing them back.

mod estate;
mod imports;
mod material;
mod parameters;
mod peer;
mod role;
mod schema;
mod shape;
mod states;
mod tainted;

use serde::de::DeserializeOwned;

use crate::rig::repository;

/// A file in `tests/fixtures/hashicorp-aws`, recorded from version 6.46.0.
fn recorded<T: DeserializeOwned>(name: &str) -> T {
    let path = repository("tests/fixtures/hashicorp-aws").join(name);
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}
