//! Writes the file in the root that stops a plan while an override is lost or outdated.
//!
//! The guard holds a digest of each module's folder, and `guard.tf` computes it again in every plan. A digest of
//! whole files would stop the plan after any edit, and HCL has no parser to offer. So both sides pick out the lines
//! that matter with one regular expression, in the syntax that Go and Rust share.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::changes::{Changes, Content, Tracking};
use super::checks;
use super::config::{file_names, read_text};
use super::error::{Error, Result};
use super::layout::Inputs;
use super::names::{Dialect, Generated, MARK, is_marked};
use super::record::{Record, Scope, covers};
use super::source::both_names;
use super::text::{aligned, block, pluralized, portable_path, quoted, sha256};
use super::tree::{Folder, Root, Tree};
use super::vendor;

/// This file marks a checkout that has used another data folder. As a `.gitignore`, it also hides itself from git.
const DATA_FOLDER_NOTE: &str = ".terraform/hardened/.gitignore";

/// The prefix of a link to a file whose name HCL cannot express. See [`link_decomposed_names`].
const LINK_PREFIX: &str = ".hardened_";

/// What the guards in `folder` remember, if there are any.
pub fn read(folder: &Path) -> Result<Option<Record>> {
    let mut record: Option<Record> = None;
    for path in Dialect::BOTH.map(|dialect| folder.join(Generated::Guard.file_name(dialect))) {
        let text = path.exists().then(|| read_text(&path)).transpose()?;
        if let Some(text) = text.filter(|text| is_marked(text)) {
            record.get_or_insert_default().add_lines(&text);
        }
    }
    Ok(record)
}

/// The guard for the modules of `tree`, as they will be after `changes`.
pub fn text(inputs: Inputs, tree: &Tree, changes: &Changes) -> Result<String> {
    let Inputs { root, record, source, schemas } = inputs;
    if !tree.is_complete() {
        return Ok(always_failing(tree.dialect, record));
    }
    let providers = tree.folders.iter().flat_map(|folder| both_names(&folder.module, source)).collect();
    let shared_types = schemas.type_names().filter(|name| !name.starts_with("hardened_")).collect();
    let pattern = pattern(&providers, &shared_types)?;
    let (mut local, mut downloaded) = (Vec::new(), Vec::new());
    for folder in &tree.folders {
        // The overrides miss whatever a broken file holds, so plans must stop even after the file is fixed.
        let digest = match !folder.module.errors.is_empty() && is_needed(tree, folder, record) {
            true => quoted("unreadable"),
            false => quoted(&digest(&pattern, &folder.path, changes)?),
        };
        match root.within_data_folder(&folder.display_path) {
            Some(path) => {
                downloaded
                    .push((quoted(&portable_path(&Path::new(Root::DEFAULT_DATA_FOLDER).join(path))), digest));
            }
            None => local.push((quoted(&portable_path(&folder.display_path)), digest)),
        }
    }
    let adopted = record.adopted.iter().fold(source.to_string(), |text, address| text + " " + address);
    let value = format!("{} handed over ({:.8})", pluralized(record.adopted.len(), "block"), sha256(adopted));
    let parts = [
        ("PATTERN", quoted(pattern.as_str())),
        ("LOCAL", block(1, "hardened_local =", &[aligned(2, &local)])),
        ("DOWNLOADED", block(1, "hardened_downloaded =", &[aligned(2, &downloaded)])),
        ("VENDORED", if record.is_vendored { vendor::versions(root, tree)? } else { "[]".to_owned() }),
        ("NOTE", DATA_FOLDER_NOTE.to_owned()),
        ("LINK", LINK_PREFIX.to_owned()),
        ("VALUE", quoted(&value)),
    ];
    // In one pass, since a folder's name may look like a placeholder.
    let pieces = include_str!("guard.tf").split('@');
    let code =
        pieces.map(|piece| parts.iter().find(|(name, _)| *name == piece).map_or(piece, |(_, part)| part));
    Ok(with_record(&String::from_iter(code), record))
}

/// Whether `folder` is in scope, or on the way to a block that is.
fn is_needed(tree: &Tree, folder: &Folder, record: &Record) -> bool {
    tree.nodes_of(folder).map(|node| node.address()).any(|module| {
        module.is_empty()
            || record.scope(&module) == Scope::In
            || record.adopted.iter().any(|it| covers(&module, it))
    })
}

/// The guard for a CLI whose modules could not all be read.
fn always_failing(dialect: Dialect, record: &Record) -> String {
    let message = format!(
        "Run `{} get`, then `terraform-provider-hardened adopt`, and then `init`.",
        dialect.command()
    );
    // A condition has to refer to something.
    let condition = [("condition", "path.module == null".to_owned()), ("error_message", quoted(&message))];
    let body = [aligned(1, &[("value", "null")]), block(1, "precondition", &[aligned(2, &condition)])];
    with_record(&block(0, "output \"hardened_guard\"", &body), record)
}

fn with_record(code: &str, record: &Record) -> String {
    format!(
        "# {MARK} Commit it, and do not edit it.\n\
         # It stops a plan while an override is lost or outdated. After a merge conflict here, run adopt.\n\n\
         {code}\n# What adopt remembers.\n{}",
        record.lines()
    )
}

/// Its groups capture what the overrides depend on. `providers` are local names, and `types` resource types.
fn pattern(providers: &BTreeSet<&str>, types: &BTreeSet<&str>) -> Result<Regex> {
    let [providers, types] = [providers, types].map(|names| Vec::from_iter(names.iter().copied()).join("|"));
    let braces = (0..4).fold(r"\{[^{}]*\}".to_owned(), |inner, _| format!(r"\{{(?:[^{{}}]|{inner})*\}}"));
    let watched = [
        // Where braces do not pair up, the rest of the file counts.
        format!(r#"provider[ \t]+"?(?:{providers})"?[ \t]*(?:{braces}|\{{(?s:.*))"#),
        format!(r"providers[ \t]*=[ \t]*(?:{braces}|\{{(?s:.*))"),
        format!(r#"provider[ \t]*=[ \t]*"?(?:{providers}).*"#),
        format!(r#"(?:resource|data)[ \t]+"?(?:{types})[" \t].*"#),
        // The generated requirement replaces the user's.
        format!(r"hardened[ \t]*=[ \t]*{braces}"),
        format!("{}.*", checks::PREFIX),
        r"module[ \t]+[^= \t\r\n].*".to_owned(),
        r#"source[ \t]*=[ \t]*"\..*"#.to_owned(),
        // A block comment could disable any of the lines above.
        r"/\*|\*/".to_owned(),
    ];
    // HCL's `file` keeps a byte order mark.
    let json = r"\A\x{FEFF}?[ \t\r\n]*[{\[](?s:.*)";
    // Matched without being captured, so that the `provider` of any other resource does not count.
    let other_resource = r"(?:resource|data) .*\{[ \t\r]*$(?:\n[ \t].*|\n\r?$)*";
    let pattern = format!(r"(?m)^(?:({json})|\x{{FEFF}}?[ \t]*({})|{other_resource})", watched.join("|"));
    Regex::new(&pattern).map_err(|error| Error(format!("cannot build the guard: {error}")))
}

/// The digest of `folder` as it will be after `changes`. It must match what `guard.tf` computes, step by step.
fn digest(pattern: &Regex, folder: &Path, changes: &Changes) -> Result<String> {
    // The guard has no line that the pattern picks out.
    let names = file_names(folder)?.into_iter().chain(Generated::file_names());
    let names = names.filter(|name| Generated::named(name) != Some(Generated::Guard));
    let mut parts = Vec::new();
    for name in BTreeMap::from_iter(names.map(|name| (to_nfc(&name), name))).into_values() {
        let path = folder.join(name);
        let bytes = match changes.get(&path).map(|entry| &entry.after) {
            Some(Some(Content::Text(text))) => text.clone().into_bytes(),
            None if path.is_file() => fs::read(&path).map_err(|error| Error::io("read", &path, &error))?,
            _ => continue,
        };
        // HCL's `file` refuses text that is not UTF-8, and normalizes the rest to NFC.
        match String::from_utf8(bytes).map(|text| to_nfc(&text)) {
            Ok(text) => {
                let found = pattern.captures_iter(&text).filter_map(|it| it.get(1).or_else(|| it.get(2)));
                parts.extend(found.map(|part| part.as_str().to_owned()));
            }
            Err(error) => parts.push(sha256(error.as_bytes())),
        }
    }
    let words = Vec::from_iter(parts.iter().flat_map(|part| part.split_ascii_whitespace()));
    Ok(format!("{:.16}", sha256(words.join(" "))))
}

fn to_nfc(text: &str) -> String {
    if is_nfc(text) { text.to_owned() } else { text.nfc().collect() }
}

/// HCL normalizes every string to NFC, so it cannot open a file whose name is not in NFC. The guard reads such a file
/// through a link. Stale links are removed, and so are all links unless `is_guarded`.
pub fn link_decomposed_names(folder: &Folder, is_guarded: bool, changes: &mut Changes) -> Result<()> {
    let entries =
        fs::read_dir(&folder.path).map_err(|error| Error::io("read", &folder.display_path, &error))?;
    let links = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|it| it.is_symlink()));
    let earlier = links.filter_map(|link| link.file_name().into_string().ok());
    let mut targets =
        BTreeMap::from_iter(earlier.filter(|it| it.starts_with(LINK_PREFIX)).map(|it| (it, None)));
    for name in file_names(&folder.path)?.into_iter().filter(|name| is_guarded && !is_nfc(name)) {
        targets.insert(format!("{LINK_PREFIX}{}", to_nfc(&name)), Some(name.into()));
    }
    let tracking = if folder.is_downloaded { Tracking::Downloaded } else { Tracking::Committed };
    targets.into_iter().try_for_each(|(name, target)| {
        changes.set_link(folder.path.join(&name), folder.display_path.join(&name), tracking, target)
    })
}

/// Writes or removes the note that tells the guard not to look in the default data folder.
pub fn note_other_data_folder(root: &Root, is_in_use: bool, changes: &mut Changes) -> Result<()> {
    let text = is_in_use.then(|| format!("# {MARK}\n*\n"));
    changes.set(root.path.join(DATA_FOLDER_NOTE), DATA_FOLDER_NOTE.into(), Tracking::Downloaded, text)
}
