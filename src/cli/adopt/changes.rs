//! The files that a run writes or removes: all of them or none, and only its own.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::config::read_text;
use super::error::{Error, Result};
use super::names::is_marked;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Custody {
    /// It belongs in version control.
    Committed,
    /// Each checkout makes its own.
    Uncommitted,
    /// It is in a data folder.
    Downloaded,
}

pub struct Entry {
    pub shown: PathBuf,
    pub custody: Custody,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Every generated file that exists or is to exist, by its path.
#[derive(Default)]
pub struct Changes(BTreeMap<PathBuf, Entry>);

impl Changes {
    /// Asks for `after` to be the text of a file, or for a generated file to be gone.
    pub fn set(
        &mut self,
        path: PathBuf,
        shown: PathBuf,
        custody: Custody,
        after: Option<String>,
    ) -> Result<()> {
        let before = path.symlink_metadata().is_ok().then(|| read_text(&path)).transpose()?;
        let is_users = path.is_symlink() || before.as_ref().is_some_and(|text| !is_marked(text));
        if is_users && after.is_some() {
            return Err(in_the_way(&shown));
        }
        if !is_users && (before.is_some() || after.is_some()) {
            self.0.insert(path, Entry { shown, custody, before, after });
        }
        Ok(())
    }

    pub fn get(&self, path: &Path) -> Option<&Entry> {
        self.0.get(path)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values()
    }

    pub fn pending(&self) -> impl Iterator<Item = (&PathBuf, &Entry)> {
        self.0.iter().filter(|(_, entry)| entry.before != entry.after)
    }

    /// If the process dies on the way, the guard finds that the files do not match it. For that, a guard is
    /// the first file to be written, and the last to be removed.
    pub fn apply(&self, is_guard: impl Fn(&Path) -> bool) -> Result<()> {
        let mut steps = Vec::new();
        for (path, entry) in self.pending() {
            let draft = entry.after.as_ref().map(|text| draft(path, text)).transpose();
            steps.push((path, entry, draft.map_err(|error| unwritable(entry, &error))?));
        }
        steps.sort_by_key(|(path, _, draft)| if is_guard(path) { 2 * u8::from(draft.is_none()) } else { 1 });

        let mut done: Vec<(&PathBuf, &Entry)> = Vec::new();
        for (path, entry, draft) in steps {
            if let Err(error) = put(path, draft) {
                for (path, entry) in done.into_iter().rev() {
                    let earlier = entry.before.as_ref().map(|text| self::draft(path, text)).transpose();
                    earlier
                        .and_then(|it| put(path, it))
                        .map_err(|error| Error::io("restore", &entry.shown, &error))?;
                }
                return Err(unwritable(entry, &error));
            }
            done.push((path, entry));
        }
        Ok(())
    }
}

pub fn in_the_way(shown: &Path) -> Error {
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

/// Its name starts with a dot, so that no CLI reads it, and it has the permissions of any new file.
fn draft(path: &Path, text: &str) -> io::Result<TempPath> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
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
            changes.set(path.clone(), path.clone(), Custody::Committed, after).unwrap();
        }
        fs::create_dir(&blocked).unwrap();

        let message = changes.apply(|_| false).unwrap_err().to_string();

        assert!(message.contains("No file was changed"), "{message}");
        assert_eq!([&old, &gone].map(|path| fs::read_to_string(path).unwrap()), [MARK, MARK]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }
}
