//! Asks the `ignore` crate what git would ignore, and keeps the uncommitted override out of git.
//!
//! A folder without a `.gitignore` gets one. The user's own is never edited: they are told which line to add.

use std::path::Path;

use ignore::WalkBuilder;

use super::changes::{Changes, Tracking};
use super::config::{is_override, read_text};
use super::error::Result;
use super::names::{Dialect, Generated, MARK};
use super::tree::Folder;

const FILE: &str = ".gitignore";

/// Walks what git would add under `folder`. Outside a repository, `.gitignore` files count all the same.
pub fn walker(folder: &Path) -> WalkBuilder {
    let is_in_repository = folder.ancestors().any(|above| above.join(".git").exists());
    let mut walker = WalkBuilder::new(folder);
    walker.hidden(false).ignore(false).require_git(is_in_repository);
    walker
}

fn is_ignored(folder: &Path, name: &str) -> bool {
    walker(folder).build_matchers().iter_mut().any(|matcher| matcher.matched(name, false).is_ignore())
}

/// Whether a file is probably private: git ignores it, it is an override file, or it is not world-readable.
pub fn is_private(folder: &Path, name: &str) -> bool {
    #[cfg(unix)]
    if folder.join(name).metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o004 == 0) {
        return true;
    }
    is_override(name) || is_ignored(folder, name)
}

/// Writes a `.gitignore` if `folder` has none. Otherwise returns what the user still has to do, if anything.
pub fn ignore_uncommitted(folder: &Folder, changes: &mut Changes) -> Result<Option<String>> {
    let (path, display_path) = (folder.path.join(FILE), folder.display_path.join(FILE));
    if path.symlink_metadata().is_err() || is_unedited(folder) {
        return changes.set(path, display_path, Tracking::Committed, Some(text())).map(|()| None);
    }
    let names = Dialect::BOTH.map(|dialect| Generated::Uncommitted.file_name(dialect));
    let is_exposed = |name: &String| {
        changes.get(&folder.path.join(name)).is_some_and(|it| it.after.is_some())
            && !is_ignored(&folder.path, name)
    };
    Ok(names
        .iter()
        .any(is_exposed)
        .then(|| format!("Add this line to {}:\n  {}", display_path.display(), line())))
}

/// Removes the generated `.gitignore`, unless the user has edited it.
pub fn remove_ignore_file(folder: &Folder, changes: &mut Changes) -> Result<()> {
    match is_unedited(folder) {
        true => {
            changes.set(folder.path.join(FILE), folder.display_path.join(FILE), Tracking::Committed, None)
        }
        false => Ok(()),
    }
}

fn is_unedited(folder: &Folder) -> bool {
    read_text(&folder.path.join(FILE)).is_ok_and(|found| found == text())
}

fn line() -> String {
    format!("{}.*", Generated::Uncommitted.stem())
}

fn text() -> String {
    format!("# {MARK} Lines that you add are kept.\n{}\n", line())
}
