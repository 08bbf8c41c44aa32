//! What each release served and wrote, in `tests/fixtures/releases/<version>/`, holds for this build.

mod account;
mod estate;
mod recording;
mod schema;
mod states;

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::rig::repository;

const FIXTURES: &str = "tests/fixtures/releases";

/// The folder of each release.
fn releases() -> Vec<PathBuf> {
    let folders = Vec::from_iter(fs::read_dir(repository(FIXTURES)).unwrap().map(|it| it.unwrap().path()));
    assert!(!folders.is_empty(), "{FIXTURES} is empty");
    folders
}

fn read<T: DeserializeOwned>(path: &Path) -> T {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_str(&text).unwrap()
}
