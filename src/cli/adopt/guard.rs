//! The file in the root that stops a plan while an override is lost or outdated.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::changes::{Changes, Custody};
use super::config::read_text;
use super::error::Result;
use super::fingerprint::Fingerprinter;
use super::names::{Dialect, Generated, MARK, is_marked};
use super::record::Record;
use super::served::Served;
use super::source::{Source, both_names};
use super::text::{aligned, block, quoted};
use super::tree::{Root, Tree};

/// Lists the other data folders of this checkout. Git ignores it, even where it does not ignore `.terraform`.
const NOTE: &str = ".terraform/hardened/data_folders.json";
const NOTE_IGNORER: &str = ".terraform/hardened/.gitignore";

/// What the guards in `root` remember, if there are any.
pub fn read(root: &Root) -> Result<Option<Record>> {
    let mut record: Option<Record> = None;
    for path in Dialect::BOTH.map(|dialect| root.path.join(Generated::Guard.file_name(dialect))) {
        if let Some(text) =
            path.exists().then(|| read_text(&path)).transpose()?.filter(|text| is_marked(text))
        {
            record.get_or_insert_default().add_lines(&text);
        }
    }
    Ok(record)
}

/// The guard for the modules of `tree`, as they will be after `changes`.
pub fn text(
    root: &Root,
    tree: &Tree,
    record: &Record,
    source: &Source,
    served: &Served,
    changes: &Changes,
) -> Result<String> {
    let providers = tree.folders.iter().flat_map(|folder| both_names(&folder.module, source)).collect();
    let shared_types = served.type_names().filter(|name| !name.starts_with("hardened_")).collect();
    let fingerprinter = Fingerprinter::new(&providers, &shared_types)?;
    let (mut local, mut downloaded) = (Vec::new(), Vec::new());
    for folder in &tree.folders {
        let digest = quoted(&fingerprinter.digest(&folder.path, changes)?);
        match root.within_data_folder(&folder.shown).filter(|_| folder.is_downloaded) {
            Some(path) => downloaded.push((quoted(&portable(&path)), digest)),
            None => local.push((quoted(&portable(&folder.shown)), digest)),
        }
    }
    let parts = [
        ("PATTERN", quoted(fingerprinter.pattern())),
        ("LOCAL", block(1, "hardened_local =", &[aligned(2, &local)])),
        ("DOWNLOADED", block(1, "hardened_downloaded =", &[aligned(2, &downloaded)])),
        ("NOTE", NOTE.to_owned()),
    ];
    // In one pass, since a folder's name may look like a placeholder.
    let pieces = include_str!("guard.tf").split('@');
    let code =
        pieces.map(|piece| parts.iter().find(|(name, _)| *name == piece).map_or(piece, |(_, part)| part));
    Ok(with_record(&String::from_iter(code), record))
}

/// The guard for a CLI whose modules could not all be read.
pub fn closed(dialect: Dialect, record: &Record) -> String {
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

#[derive(Default, Deserialize, Serialize)]
struct Note {
    #[serde(rename = "//")]
    mark: String,
    folders: BTreeSet<String>,
}

/// Lets the guard find the data folder that is in use.
pub fn note_data_folder(root: &Root, changes: &mut Changes) -> Result<()> {
    if root.data_folder == Path::new(Root::DEFAULT_DATA_FOLDER) {
        return Ok(());
    }
    let path = root.path.join(NOTE);
    let earlier = path.exists().then(|| read_text(&path)).transpose()?;
    let mut note: Note = earlier.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    note.mark = MARK.to_owned();
    note.folders.insert(portable(&root.data_folder));
    changes.set(path, NOTE.into(), Custody::Downloaded, Some(format!("{}\n", serde_json::json!(note))))?;
    changes.set(
        root.path.join(NOTE_IGNORER),
        NOTE_IGNORER.into(),
        Custody::Downloaded,
        Some(format!("# {MARK}\n*\n")),
    )
}

pub fn forget_data_folders(root: &Root, changes: &mut Changes) -> Result<()> {
    [NOTE, NOTE_IGNORER]
        .into_iter()
        .try_for_each(|name| changes.set(root.path.join(name), name.into(), Custody::Downloaded, None))
}

/// The same text on every system.
fn portable(path: &Path) -> String {
    let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if text.is_empty() { ".".to_owned() } else { text }
}
