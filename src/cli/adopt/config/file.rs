//! Finds the configuration files of a folder, and parses one in either syntax.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::json;
use super::syntax::{self, Item};
use crate::cli::adopt::error::{Error, Place, Result};
use crate::cli::adopt::served::Served;

/// The names of the files in `folder` that either CLI reads, in the order in which it does.
pub fn file_names(folder: &Path) -> Result<BTreeSet<String>> {
    let unreadable = |error| Error::io("read", folder, &error);
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let native = name.strip_suffix(".json").unwrap_or(&name);
        let is_read = !name.starts_with('.') && (native.ends_with(".tf") || native.ends_with(".tofu"));
        if is_read && !entry.path().is_dir() {
            names.insert(name);
        }
    }
    Ok(names)
}

pub fn has_configuration(folder: &Path) -> bool {
    file_names(folder).is_ok_and(|names| !names.is_empty())
}

/// The same text whichever editor saved it. It never fails to decode, since the CLIs take any bytes in a comment.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|error| Error::io("read", path, &error))?;
    Ok(encoding_rs::UTF_8.decode_with_bom_removal(&bytes).0.replace("\r\n", "\n"))
}

pub fn is_override(file_name: &str) -> bool {
    let native = file_name.strip_suffix(".json").unwrap_or(file_name);
    native.rsplit_once('.').is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}

pub struct File {
    /// If the file is broken, the blocks that could be read all the same.
    pub items: Vec<Item>,
    pub error: Option<Error>,
}

impl File {
    /// `shown` is the path for messages.
    pub fn parse(shown: &Path, text: &str, served: &Served) -> Self {
        let is_json = shown.extension().is_some_and(|extension| extension == "json");
        // The lines of the rewritten text are not those of a JSON file.
        let start = Place { file: shown.into(), line: (!is_json).then_some(1) };
        let (items, problem) = match is_json.then(|| json::to_native(text, served)) {
            None => syntax::parse(text, &start),
            Some(Ok(native)) => syntax::parse(&native, &start),
            Some(Err(problem)) => (Vec::new(), Some(problem)),
        };
        let error = problem.map(|(line, problem)| {
            Place { line, ..start }.error(format!(
                "cannot parse this: {problem}. Correct it. Save the file as UTF-8, and run adopt again."
            ))
        });
        Self { items, error }
    }
}
