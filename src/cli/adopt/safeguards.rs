//! Reads the `safeguards` blocks that the user has typed into generated provider blocks, so that the next run keeps them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::config::{Alias, File, Item, Module, read_text};
use super::error::Result;
use super::names::{Dialect, Generated, SAFEGUARDS, is_marked};
use super::served::Served;
use super::tree::{Folder, Tree};

/// A folder's path, and the alias of a provider block in it.
pub type Owner = (PathBuf, Alias);

#[derive(Default)]
pub struct Safeguards(BTreeMap<Owner, BTreeMap<Dialect, Vec<Item>>>);

impl Safeguards {
    pub fn read(trees: &[&Tree], served: &Served) -> Result<Self> {
        let mut found = Self::default();
        let folders = trees.iter().flat_map(|tree| &tree.folders);
        for folder in folders.filter(|folder| folder.module.generated.contains(&Generated::Providers)) {
            Dialect::BOTH.into_iter().try_for_each(|dialect| found.add(folder, dialect, served))?;
        }
        Ok(found)
    }

    fn add(&mut self, folder: &Folder, dialect: Dialect, served: &Served) -> Result<()> {
        let name = Generated::Providers.file_name(dialect);
        let path = folder.path.join(&name);
        let Some(text) = path.exists().then(|| read_text(&path)).transpose()?.filter(|text| is_marked(text))
        else {
            return Ok(());
        };
        let mut module = Module::default();
        module.add_file(File::parse(&folder.shown.join(name), &text, served), served);
        module.errors.pop().map_or(Ok(()), Err)?;
        for ((_, alias), mut block) in module.providers {
            block.body.items.retain(|item| item.name() == SAFEGUARDS);
            if !block.body.items.is_empty() {
                self.0.entry((folder.path.clone(), alias)).or_default().insert(dialect, block.body.items);
            }
        }
        Ok(())
    }

    /// Those in the file for `dialect`, or else those in its twin.
    pub fn get(&self, folder: &Path, alias: &Alias, dialect: Dialect) -> &[Item] {
        let by_dialect = self.0.get(&(folder.to_owned(), alias.clone()));
        by_dialect.and_then(|it| it.get(&dialect).or_else(|| it.values().next())).map_or(&[], Vec::as_slice)
    }

    /// Fails if any of them is in a provider block that is no longer generated.
    pub fn check_all_kept(&self, generated: &BTreeSet<Owner>) -> Result<()> {
        let orphaned = self.0.iter().filter(|(owner, _)| !generated.contains(*owner));
        match orphaned.flat_map(|(_, by_dialect)| by_dialect.values().flatten()).next() {
            None => Ok(()),
            Some(item) => Err(item.place.error(
                "adopt no longer generates the provider block that these safeguards are in, and they would be \
                 lost. Move them to the block that takes its place, or delete them, and run adopt again.",
            )),
        }
    }
}
