//! Collects the files that a run writes or removes, and then changes all of them or none.
//!
//! Each file is written to a temporary file in the same folder, and then renamed. On a failure, the files that were
//! already changed are restored. A file without adopt's mark belongs to the user, and is never touched.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::config::read_text;
use super::error::{Error, Result};
use super::names::{Generated, is_marked};
use super::tree::normalized;

/// Whether a file belongs in version control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracking {
    Committed,
    /// Each checkout makes its own.
    Uncommitted,
    /// Uncommitted, and readable only by its owner.
    Private,
    /// It is in a data folder.
    Downloaded,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Content {
    Text(String),
    /// A symbolic link to that path.
    Link(PathBuf),
}

pub struct Entry {
    pub display_path: PathBuf,
    pub tracking: Tracking,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

#[derive(Default)]
pub struct Changes {
    /// By path. An entry without content says that no such file is to exist.
    files: BTreeMap<PathBuf, Entry>,
    /// The display paths of the folders of downloaded modules that are to be committed.
    pub vendored: BTreeSet<PathBuf>,
    /// The `.git` folders to remove from those, each with its display path.
    pub git_folders: BTreeMap<PathBuf, PathBuf>,
}

impl Changes {
    /// Records the text that a file should have. `None` removes a generated file.
    pub fn set(
        &mut self,
        path: PathBuf,
        display_path: PathBuf,
        tracking: Tracking,
        after: Option<String>,
    ) -> Result<()> {
        let before = path.symlink_metadata().is_ok().then(|| read_text(&path)).transpose()?;
        match path.is_symlink() || before.as_ref().is_some_and(|text| !is_marked(text)) {
            true if after.is_some() => return Err(name_taken_error(&display_path)),
            true => {}
            false => {
                let (before, after) = (before.map(Content::Text), after.map(Content::Text));
                self.files.insert(path, Entry { display_path, tracking, before, after });
            }
        }
        Ok(())
    }

    /// The same for a symbolic link.
    pub fn set_link(
        &mut self,
        path: PathBuf,
        display_path: PathBuf,
        tracking: Tracking,
        target: Option<PathBuf>,
    ) -> Result<()> {
        let before = path.read_link().ok().map(Content::Link);
        if before.is_none() && path.exists() {
            return Err(name_taken_error(&display_path));
        }
        self.files.insert(path, Entry { display_path, tracking, before, after: target.map(Content::Link) });
        Ok(())
    }

    pub fn get(&self, path: &Path) -> Option<&Entry> {
        self.files.get(path)
    }

    pub fn folders(&self) -> BTreeSet<&Path> {
        self.files.keys().filter_map(|path| path.parent()).collect()
    }

    /// The files that are to exist.
    pub fn kept(&self) -> impl Iterator<Item = &Entry> {
        self.files.values().filter(|entry| entry.after.is_some())
    }

    pub fn pending(&self) -> impl Iterator<Item = (&PathBuf, &Entry)> {
        self.files.iter().filter(|(_, entry)| entry.before != entry.after)
    }

    pub fn is_pending(&self) -> bool {
        self.pending().next().is_some() || !self.git_folders.is_empty()
    }

    /// Whether a generated configuration file is to exist in `folder`.
    pub fn generates_in(&self, folder: &Path) -> bool {
        let entry = |name| self.files.get(&folder.join(name));
        Generated::file_names().filter_map(entry).any(|entry| entry.after.is_some())
    }

    /// The first file that `other` wants to be different.
    pub fn conflict_with<'a>(&self, other: &'a Self) -> Option<&'a Path> {
        let differs =
            |path: &PathBuf, entry: &Entry| self.get(path).is_some_and(|it| it.after != entry.after);
        other.files.iter().find(|(path, entry)| differs(path, entry)).map(|(path, _)| path.as_path())
    }

    /// Adds another root's changes, and puts `root` in front of their display paths.
    pub fn merge(&mut self, other: Self, root: &Path) {
        let display_path = |path: PathBuf| normalized(&root.join(path));
        for (path, entry) in other.files {
            self.files
                .entry(path)
                .or_insert(Entry { display_path: display_path(entry.display_path), ..entry });
        }
        self.vendored.extend(other.vendored.into_iter().map(display_path));
        self.git_folders.extend(other.git_folders.into_iter().map(|(path, it)| (path, display_path(it))));
    }

    /// Writes and removes the files. A guard is written first and removed last, so that if the process dies halfway,
    /// the guard finds that the files do not match it.
    pub fn apply(&self) -> Result<()> {
        let is_guard = |path: &Path| {
            path.file_name().and_then(|name| Generated::named(name.to_str()?)) == Some(Generated::Guard)
        };
        let mut prepared = Vec::new();
        for (path, entry) in self.pending() {
            let temp_file = entry.after.as_ref().map(|it| temp_file(path, it, entry.tracking)).transpose();
            prepared.push((path, entry, temp_file.map_err(|error| write_error(entry, &error))?));
        }
        prepared.sort_by_key(
            |(path, _, temp_file)| if is_guard(path) { 2 * u8::from(temp_file.is_none()) } else { 1 },
        );

        let mut done: Vec<(&PathBuf, &Entry)> = Vec::new();
        for (path, entry, temp_file) in prepared {
            if let Err(error) = replace_or_remove(path, temp_file) {
                for (path, entry) in done.into_iter().rev() {
                    let earlier =
                        entry.before.as_ref().map(|it| self::temp_file(path, it, entry.tracking)).transpose();
                    earlier
                        .and_then(|it| replace_or_remove(path, it))
                        .map_err(|error| Error::io("restore", &entry.display_path, &error))?;
                }
                return Err(write_error(entry, &error));
            }
            done.push((path, entry));
        }
        // Done last, since it cannot be undone. In a submodule, `.git` is a file.
        for (path, display_path) in &self.git_folders {
            let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
            removed.map_err(|error| Error::io("remove", display_path, &error))?;
        }
        Ok(())
    }
}

pub fn name_taken_error(display_path: &Path) -> Error {
    Error(format!(
        "{} is not a file that adopt generated, and adopt needs that name. Rename it, and run adopt again.",
        display_path.display()
    ))
}

fn write_error(entry: &Entry, error: &io::Error) -> Error {
    let display_path = entry.display_path.display();
    Error(format!(
        "cannot change {display_path}: {error}. No file was changed. Put that right, and run adopt again."
    ))
}

/// The name starts with a dot, so that no CLI reads it. Unless it is private, it has the permissions of any new file.
fn temp_file(path: &Path, content: &Content, tracking: Tracking) -> io::Result<TempPath> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;

    let (folder, builder) = (path.parent().unwrap_or(path), tempfile::Builder::new());
    fs::create_dir_all(folder)?;
    let text = match content {
        Content::Link(target) => {
            return Ok(builder.make_in(folder, |link| symlink(target, link))?.into_temp_path());
        }
        Content::Text(text) => text,
    };
    let mut file = match tracking {
        Tracking::Private => builder.tempfile_in(folder)?,
        _ => builder.make_in(folder, |path| fs::File::create_new(path))?,
    };
    file.write_all(text.as_bytes())?;
    Ok(file.into_temp_path())
}

fn replace_or_remove(path: &Path, temp_file: Option<TempPath>) -> io::Result<()> {
    temp_file.map_or_else(|| fs::remove_file(path), |temp_file| Ok(temp_file.persist(path)?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::adopt::names::MARK;

    #[test]
    fn a_failure_after_the_first_rename_restores_every_file() {
        let folder = tempfile::tempdir().unwrap();
        let [new, old, gone, blocked] = ["a", "b", "c", "d"].map(|name| folder.path().join(name));
        fs::write(&old, MARK).unwrap();
        fs::write(&gone, MARK).unwrap();
        let mut changes = Changes::default();
        for path in [&new, &old, &gone, &blocked] {
            let after = (*path != gone).then(|| format!("{MARK} again"));
            changes.set(path.clone(), path.clone(), Tracking::Committed, after).unwrap();
        }
        fs::create_dir(&blocked).unwrap();

        let message = changes.apply().unwrap_err().to_string();

        assert!(message.contains("No file was changed"), "{message}");
        assert_eq!([&old, &gone].map(|path| fs::read_to_string(path).unwrap()), [MARK, MARK]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }
}
