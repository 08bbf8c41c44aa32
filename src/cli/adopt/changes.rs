//! Collects the files that a run writes or removes, and then changes all of them or none.
//!
//! Each file is drafted beside its place and renamed into it. A failure puts the earlier ones back. A file without
//! adopt's mark is the user's, and is never touched.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::config::read_text;
use super::error::{Error, Result};
use super::names::{Generated, is_marked};
use super::tree::cleaned;

/// Whether a file belongs in version control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracking {
    Committed,
    /// Each checkout makes its own.
    Uncommitted,
    /// The same, and only its owner may read it.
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
    pub shown: PathBuf,
    pub tracking: Tracking,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

#[derive(Default)]
pub struct Changes {
    /// By path. An entry without content says that no such file is to exist.
    files: BTreeMap<PathBuf, Entry>,
    /// The folders of downloaded modules that are to be committed, as they are shown.
    pub vendored: BTreeSet<PathBuf>,
    /// The `.git` folders to remove from those, and how each is shown.
    pub git_folders: BTreeMap<PathBuf, PathBuf>,
}

impl Changes {
    /// Asks for `after` to be the text of a file, or for a generated file to be gone.
    pub fn set(
        &mut self,
        path: PathBuf,
        shown: PathBuf,
        tracking: Tracking,
        after: Option<String>,
    ) -> Result<()> {
        let before = path.symlink_metadata().is_ok().then(|| read_text(&path)).transpose()?;
        match path.is_symlink() || before.as_ref().is_some_and(|text| !is_marked(text)) {
            true if after.is_some() => return Err(name_is_taken(&shown)),
            true => {}
            false => {
                let (before, after) = (before.map(Content::Text), after.map(Content::Text));
                self.files.insert(path, Entry { shown, tracking, before, after });
            }
        }
        Ok(())
    }

    /// The same for a symbolic link.
    pub fn set_link(
        &mut self,
        path: PathBuf,
        shown: PathBuf,
        tracking: Tracking,
        target: Option<PathBuf>,
    ) -> Result<()> {
        let before = path.read_link().ok().map(Content::Link);
        if before.is_none() && path.exists() {
            return Err(name_is_taken(&shown));
        }
        self.files.insert(path, Entry { shown, tracking, before, after: target.map(Content::Link) });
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

    /// Adds the changes of the root that is shown as `root`.
    pub fn merge(&mut self, other: Self, root: &Path) {
        let shown = |path: PathBuf| cleaned(&root.join(path));
        for (path, entry) in other.files {
            self.files.entry(path).or_insert(Entry { shown: shown(entry.shown), ..entry });
        }
        self.vendored.extend(other.vendored.into_iter().map(shown));
        self.git_folders.extend(other.git_folders.into_iter().map(|(path, it)| (path, shown(it))));
    }

    /// If the process dies on the way, the guard finds that the files do not match it. For that, a guard is
    /// the first file to be written, and the last to be removed.
    pub fn apply(&self) -> Result<()> {
        let is_guard = |path: &Path| {
            path.file_name().and_then(|name| Generated::named(name.to_str()?)) == Some(Generated::Guard)
        };
        let mut steps = Vec::new();
        for (path, entry) in self.pending() {
            let draft = entry.after.as_ref().map(|it| draft(path, it, entry.tracking)).transpose();
            steps.push((path, entry, draft.map_err(|error| unwritable(entry, &error))?));
        }
        steps.sort_by_key(|(path, _, draft)| if is_guard(path) { 2 * u8::from(draft.is_none()) } else { 1 });

        let mut done: Vec<(&PathBuf, &Entry)> = Vec::new();
        for (path, entry, draft) in steps {
            if let Err(error) = put(path, draft) {
                for (path, entry) in done.into_iter().rev() {
                    let earlier =
                        entry.before.as_ref().map(|it| self::draft(path, it, entry.tracking)).transpose();
                    earlier
                        .and_then(|it| put(path, it))
                        .map_err(|error| Error::io("restore", &entry.shown, &error))?;
                }
                return Err(unwritable(entry, &error));
            }
            done.push((path, entry));
        }
        // Last, since it cannot be undone. A submodule's is a file.
        for (path, shown) in &self.git_folders {
            let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
            removed.map_err(|error| Error::io("remove", shown, &error))?;
        }
        Ok(())
    }
}

pub fn name_is_taken(shown: &Path) -> Error {
    Error(format!(
        "{} is not a file that adopt generated, and adopt needs that name. Rename it, and run adopt again.",
        shown.display()
    ))
}

fn unwritable(entry: &Entry, error: &io::Error) -> Error {
    let shown = entry.shown.display();
    Error(format!(
        "cannot change {shown}: {error}. No file was changed. Put that right, and run adopt again."
    ))
}

/// Its name starts with a dot, so that no CLI reads it. Unless it is private, it has the permissions of any new file.
fn draft(path: &Path, content: &Content, tracking: Tracking) -> io::Result<TempPath> {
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

fn put(path: &Path, draft: Option<TempPath>) -> io::Result<()> {
    draft.map_or_else(|| fs::remove_file(path), |draft| Ok(draft.persist(path)?))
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
