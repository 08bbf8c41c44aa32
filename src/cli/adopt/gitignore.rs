//! Keeps the uncommitted override out of git, without editing a `.gitignore` of the user's.

use super::changes::{Changes, Custody};
use super::config::read_text;
use super::error::Result;
use super::names::{Generated, MARK};
use super::tree::Folder;

const FILE: &str = ".gitignore";

fn line() -> String {
    format!("{}.*", Generated::Uncommitted.stem())
}

/// Writes a `.gitignore` if `folder` has none. Otherwise returns what the user still has to do, if anything.
pub fn ensure(folder: &Folder, changes: &mut Changes) -> Result<Option<String>> {
    let (path, shown) = (folder.path.join(FILE), folder.shown.join(FILE));
    if path.symlink_metadata().is_err() || is_untouched(folder) {
        return changes.set(path, shown, Custody::Committed, Some(text())).map(|()| None);
    }
    let mut texts = folder.path.ancestors().filter_map(|above| read_text(&above.join(FILE)).ok());
    let is_ignored =
        texts.any(|text| text.lines().any(|it| it.trim() == line() || it.trim() == "*_override.tf"));
    Ok((!is_ignored).then(|| format!("Add this line to {}:\n  {}", shown.display(), line())))
}

/// One that the user has added to is theirs.
pub fn remove(folder: &Folder, changes: &mut Changes) -> Result<()> {
    match is_untouched(folder) {
        true => changes.set(folder.path.join(FILE), folder.shown.join(FILE), Custody::Committed, None),
        false => Ok(()),
    }
}

fn is_untouched(folder: &Folder) -> bool {
    read_text(&folder.path.join(FILE)).is_ok_and(|found| found == text())
}

fn text() -> String {
    format!("# {MARK} Lines that you add are kept.\n{}\n", line())
}
