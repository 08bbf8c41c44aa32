//! The configuration files of a folder, and their syntax trees.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use hcl_edit::parser::parse_body;
use hcl_edit::structure::Body;

use super::json;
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

/// The same text whichever editor saved it. The CLIs take any bytes in a comment.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|error| Error::io("read", path, &error))?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

pub struct File {
    path: Rc<Path>,
    /// In native syntax, even if the file is JSON.
    text: String,
    /// Where each line starts. `None` for JSON, whose lines are not those of `text`.
    lines: Option<Vec<usize>>,
}

impl File {
    /// `shown` is the path for messages.
    pub fn parse(shown: &Path, text: String, served: &Served) -> Result<(Self, Body)> {
        let path: Rc<Path> = shown.into();
        let is_json = shown.extension().is_some_and(|extension| extension == "json");
        let advice = if text.contains('\u{fffd}') { "Save the file as UTF-8" } else { "Correct the file" };
        let failure = |line, problem: &str| {
            let place = Place { file: path.clone(), line };
            place.error(format!("cannot parse this: {problem}. {advice}, and run adopt again."))
        };
        let (text, lines) = if is_json {
            (json::to_native(&text, served).map_err(|(line, problem)| failure(line, &problem))?, None)
        } else {
            let lines = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
            (text, Some(lines))
        };
        let body = parse_body(&text).map_err(|error| {
            let (at, problem) = (error.location(), error.message());
            match is_json {
                true => failure(None, problem),
                false => failure(Some(at.line()), &format!("at column {}, {problem}", at.column())),
            }
        })?;
        Ok((Self { path, text, lines }, body))
    }

    pub fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn place(&self, span: Option<Range<usize>>) -> Place {
        let line =
            self.lines.as_ref().zip(span).map(|(lines, span)| lines.partition_point(|at| *at <= span.start));
        Place { file: self.path.clone(), line }
    }

    pub fn source(&self, span: Option<Range<usize>>) -> &str {
        span.and_then(|span| self.text.get(span)).unwrap_or_default().trim()
    }
}

pub fn is_override(file_name: &str) -> bool {
    let native = file_name.strip_suffix(".json").unwrap_or(file_name);
    native.rsplit_once('.').is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}
