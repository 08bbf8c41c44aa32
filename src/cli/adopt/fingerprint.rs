//! A digest of what the overrides in a folder depend on. `guard.tf` computes the same in HCL.
//!
//! A digest of whole files would stop the plan after every edit. HCL has no parser to offer, so both sides
//! pick out the lines that matter with one regular expression, in the syntax that Go and Rust share.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};
use regex_lite::Regex;
use unicode_normalization::UnicodeNormalization;

use super::changes::Changes;
use super::config::file_names;
use super::error::{Error, Result};
use super::names::{Dialect, Generated};

const DIGITS: usize = 16;

pub struct Fingerprinter(Regex);

impl Fingerprinter {
    /// `providers` are local names, and `types` resource types.
    pub fn new(providers: &BTreeSet<&str>, types: &BTreeSet<&str>) -> Result<Self> {
        let [providers, types] =
            [providers, types].map(|names| Vec::from_iter(names.iter().copied()).join("|"));
        let braces = (0..4).fold(r"\{[^{}]*\}".to_owned(), |inner, _| format!(r"\{{(?:[^{{}}]|{inner})*\}}"));
        let watched = [
            // Where braces do not pair up, the rest of the file counts.
            format!(r#"provider[ \t]+"?(?:{providers})"?[ \t]*(?:{braces}|\{{(?s:.*))"#),
            format!(r"providers[ \t]*=[ \t]*(?:{braces}|\{{(?s:.*))"),
            format!(r#"provider[ \t]*=[ \t]*"?(?:{providers}).*"#),
            format!(r#"(?:resource|data)[ \t]+"?(?:{types})\b.*"#),
            // The generated requirement replaces the user's.
            format!(r"hardened[ \t]*=[ \t]*{braces}"),
            r"module[ \t]+[^=\s].*".to_owned(),
            r#"source[ \t]*=[ \t]*"\..*"#.to_owned(),
            // These could take any of the others out of use.
            r"/\*|\*/".to_owned(),
        ];
        let json = r"\A\x{FEFF}?\s*[{\[](?s:.*)";
        // Matched without being captured, so that the `provider` of any other resource does not count.
        let other_resource = r"(?:resource|data) .*\{[ \t\r]*$(?:\n[ \t].*|\n\r?$)*";
        let pattern = format!(r"(?m)^(?:({json})|\x{{FEFF}}?[ \t]*({})|{other_resource})", watched.join("|"));
        Regex::new(&pattern).map(Self).map_err(|error| Error(format!("cannot build the guard: {error}")))
    }

    pub fn pattern(&self) -> &str {
        self.0.as_str()
    }

    /// Of `folder` as it will be after `changes`.
    pub fn digest(&self, folder: &Path, changes: &Changes) -> Result<String> {
        let mut names = file_names(folder)?;
        names.extend(
            Generated::ALL.iter().flat_map(|kind| Dialect::BOTH.map(|dialect| kind.file_name(dialect))),
        );
        let mut parts = Vec::new();
        // The guard has no line that the pattern picks out.
        for name in names.iter().filter(|name| Generated::named(name) != Some(Generated::Guard)) {
            let path = folder.join(name);
            let bytes = match changes.get(&path) {
                Some(entry) => entry.after.clone().unwrap_or_default().into_bytes(),
                None if !path.is_file() => continue,
                None => fs::read(&path).map_err(|error| Error::io("read", &path, &error))?,
            };
            // HCL's `file` refuses what is not UTF-8, and normalises the rest.
            match String::from_utf8(bytes) {
                Ok(text) if text.is_ascii() => parts.extend(self.watched(&text)),
                Ok(text) => parts.extend(self.watched(&String::from_iter(text.nfc()))),
                Err(error) => parts.push(sha256(error.as_bytes())),
            }
        }
        let words = Vec::from_iter(parts.iter().flat_map(|part| part.split_ascii_whitespace()));
        Ok(sha256(words.join(" ").as_bytes()).chars().take(DIGITS).collect())
    }

    fn watched(&self, text: &str) -> Vec<String> {
        let found = self.0.captures_iter(text).filter_map(|groups| groups.get(1).or_else(|| groups.get(2)));
        found.map(|part| part.as_str().to_owned()).collect()
    }
}

fn sha256(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
