//! Writes a mirror of each `aws` provider block: a block for this provider with the same alias and expressions.
//!
//! If the user has written a complete block, that is used instead. `safeguards` that the user has added to a mirror are
//! kept, and a mirror without any gets a copy of the root's. A credential from a private file goes to a separate file
//! that is never committed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::config::{Alias, File, Item, Module, ProviderBlock, read_text};
use super::error::Result;
use super::git;
use super::names::{Dialect, Generated, SAFEGUARDS, is_marked};
use super::record::{Record, Scope};
use super::schemas::{Schemas, is_sensitive};
use super::source::{Source, aws_block, aws_blocks};
use super::text::{aligned, block, quoted};
use super::tree::{Folder, Node, Tree};
use super::wiring::{Wiring, check_can_be_mirrored, has_settings, replaces_mirror};

/// One folder's provider blocks.
#[derive(Default)]
pub struct Mirrors {
    /// For the primary file.
    pub declared: BTreeMap<Alias, String>,
    /// For the override file.
    pub overrides: Vec<String>,
    /// For the uncommitted override file.
    pub private: Vec<String>,
    pub notes: BTreeSet<String>,
}

pub struct MirrorWriter<'a> {
    pub tree: &'a Tree,
    pub wiring: &'a Wiring,
    pub record: &'a Record,
    pub safeguards: &'a UserSafeguards,
    pub source: &'a Source,
    pub schemas: &'a Schemas,
}

impl MirrorWriter<'_> {
    pub fn mirrors(&self, index: usize) -> Result<Mirrors> {
        let (folder, mut mirrors) = (&self.tree.folders[index], Mirrors::default());
        let header = format!("provider {}", quoted(self.source.name_in(&folder.module)));
        for alias in self.aliases(index) {
            let (aws, own) =
                (aws_block(&folder.module, &alias), self.source.block_in(&folder.module, &alias));
            let settings = Vec::from_iter(aws.into_iter().flat_map(settings));
            if let Some(own) = own.filter(|own| replaces_mirror(own)) {
                mirrors.notes.extend(aws.and_then(|aws| differences(aws, own)));
                continue;
            }
            let named = Vec::from_iter(alias.iter().map(|alias| ("alias", quoted(alias))));
            let (private, settings) = self.split_private(folder, settings);
            if !private.is_empty() {
                mirrors.private.push(block(0, &header, &paragraphs(&named, &private)));
            }
            if !folder.is_downloaded {
                mirrors.notes.extend(settings.iter().filter_map(|item| self.copied_credential(item)));
            }

            let mut overriding = Vec::new();
            if own.is_some_and(|own| own.is_declared) {
                // The user's block has only safeguards, and gets the rest by an override.
                overriding = paragraphs(&named, &settings);
            } else {
                let typed = self.safeguards.get(&folder.path, &alias, self.tree.dialect);
                let items = Vec::from_iter(settings.into_iter().chain(typed));
                mirrors.declared.insert(alias.clone(), block(0, &header, &paragraphs(&named, &items)));
            }
            // Copies go in the override file, so that any in the primary file are known to be the user's.
            let copies = self.inherited_safeguards(index, &alias)?;
            if !copies.is_empty() && self.must_stay_empty(index, &alias) {
                mirrors.notes.insert(format!(
                    "The safeguards do not reach {}: its empty provider block cannot take any. Pass it a provider \
                     in the `providers` map of each call.",
                    folder.display_path.display()
                ));
            } else if !copies.is_empty() {
                overriding.extend(overriding.is_empty().then(|| aligned(1, &named)));
                let note = "# A copy. Change the one in the root's default block, and run adopt.";
                overriding.extend(copies.iter().map(|item| format!("  {note}\n  {}\n", item.source)));
            }
            if !overriding.is_empty() {
                mirrors.overrides.push(block(0, &header, &overriding));
            }
        }
        Ok(mirrors)
    }

    /// The settings that hold a credential from a private file, and the others. An override replaces all the
    /// blocks of one type, so they stay together.
    fn split_private<'i>(&self, folder: &Folder, settings: Vec<&'i Item>) -> (Vec<&'i Item>, Vec<&'i Item>) {
        let is_private = |item: &&&Item| {
            !folder.is_downloaded
                && item.arguments().into_iter().any(|argument| self.may_hold_credential(argument))
                && git::is_private(&folder.path, item.location.file_name())
        };
        let names = BTreeSet::from_iter(settings.iter().filter(is_private).map(|item| item.name()));
        settings.into_iter().partition(|item| names.contains(item.name()))
    }

    /// Any string literal in a sensitive argument counts, even inside a function call. So does a URL with a user in it.
    fn may_hold_credential(&self, argument: &Item) -> bool {
        let has_text = argument.source.contains('"') || argument.source.contains("<<");
        let is_url_with_user = argument.source.contains("://") && argument.source.contains('@');
        is_url_with_user || (has_text && is_sensitive(self.schemas.provider, argument.name()))
    }

    fn copied_credential(&self, item: &Item) -> Option<String> {
        let mut written_out = item.arguments().into_iter().filter(|it| it.references.is_empty());
        written_out.find(|argument| self.may_hold_credential(argument)).map(|argument| {
            format!(
                "The `{}` at {} is copied into a generated file. If it is not to be committed, move it to a \
                 variable or to a file that git ignores, and run adopt again.",
                argument.name(),
                argument.location
            )
        })
    }

    /// Unused blocks are mirrored too: the state may hold a resource of theirs that the configuration has lost.
    fn aliases(&self, index: usize) -> BTreeSet<Alias> {
        let (folder, is_root) = (&self.tree.folders[index], index == Tree::ROOT);
        let wants_all = folder.is_downloaded
            || folder.module.generated.contains(&Generated::Providers)
            || self.tree.nodes_of(folder).any(|node| self.record.scope(&node.address()) == Scope::In);
        let is_wanted = |(alias, block): &(&Alias, &ProviderBlock)| {
            self.wiring.blocks.contains(&(index, (*alias).clone()))
                || self.source.block_in(&folder.module, alias).is_some_and(replaces_mirror)
                || ((is_root || (wants_all && has_settings(block)))
                    && check_can_be_mirrored(block, self.schemas).is_ok())
        };
        let mut aliases =
            BTreeSet::from_iter(aws_blocks(&folder.module).filter(is_wanted).map(|(it, _)| it.clone()));
        // The root always has a default block, as the place for safeguards.
        if is_root && aws_block(&folder.module, &None).is_none() {
            aliases.insert(None);
        }
        aliases
    }

    /// The CLIs refuse a block with settings in a module that is passed one, is repeated, or has `depends_on`.
    fn must_stay_empty(&self, index: usize, alias: &Alias) -> bool {
        let (tree, folder) = (self.tree, &self.tree.folders[index]);
        let above = |node| std::iter::successors(Some(node), |node: &&Node| Some(&tree.nodes[node.parent?]));
        let mut calls = tree.nodes_of(folder).flat_map(above).filter_map(|node| tree.caller(node));
        self.wiring.received.contains(&(index, alias.clone()))
            || calls.any(|(.., call)| {
                ["count", "for_each", "depends_on"].iter().any(|name| call.body.get(name).is_some())
            })
    }

    fn own_safeguards<'a>(&'a self, folder: &'a Folder, alias: &Alias) -> Vec<&'a Item> {
        let written = self.source.block_in(&folder.module, alias).into_iter().flat_map(|own| &own.body.items);
        let written = Vec::from_iter(written.filter(|item| item.name() == SAFEGUARDS));
        match written.is_empty() {
            true => self.safeguards.get(&folder.path, alias, self.tree.dialect).iter().collect(),
            false => written,
        }
    }

    /// A block without safeguards of its own gets those of the root's default block.
    fn inherited_safeguards(&self, index: usize, alias: &Alias) -> Result<Vec<&Item>> {
        let folder = &self.tree.folders[index];
        if !self.own_safeguards(folder, alias).is_empty() {
            return Ok(Vec::new());
        }
        let items = self.own_safeguards(&self.tree.folders[Tree::ROOT], &None);
        let first_reference =
            |item: &Item| Some(item.arguments().iter().flat_map(|it| &it.references).next()?.join("."));
        let local = items.iter().find_map(|item| Some((item, first_reference(item)?)));
        match local.filter(|_| index != Tree::ROOT) {
            None => Ok(items),
            Some((item, name)) => Err(item.location.error(format!(
                "these safeguards use {name}, so they cannot be copied to the provider block that {} has of its \
                 own. Write the value itself, and run adopt again.",
                folder.display_path.display()
            ))),
        }
    }
}

/// `version` constrains hashicorp/aws, and not this provider.
fn settings(block: &ProviderBlock) -> impl Iterator<Item = &Item> {
    block.body.items.iter().filter(|item| !matches!(item.name(), "alias" | "version" | SAFEGUARDS))
}

fn paragraphs(first: &[(&str, String)], items: &[&Item]) -> Vec<String> {
    let (mut short, mut long) = (first.to_vec(), Vec::new());
    for item in items {
        match item.value.as_ref().map(|value| value.source.as_str()) {
            Some(value) if !value.contains('\n') => short.push((item.name(), value.to_owned())),
            Some(value) => long.push(aligned(1, &[(item.name(), value)])),
            None => long.push(format!("  {}\n", item.source)),
        }
    }
    [vec![aligned(1, &short)], long].concat()
}

fn differences(aws: &ProviderBlock, own: &ProviderBlock) -> Option<String> {
    let words = |block, name: &str| {
        let items = settings(block).filter(|item| item.name() == name);
        Vec::from_iter(items.flat_map(|item| item.source.split_whitespace())).concat()
    };
    let names = BTreeSet::from_iter(settings(aws).chain(settings(own)).map(Item::name));
    let differing = Vec::from_iter(names.into_iter().filter(|name| words(aws, name) != words(own, name)));
    (!differing.is_empty()).then(|| {
        let (own, aws, names) = (&own.location, &aws.location, differing.join("`, `"));
        format!(
            "Your provider block at {own} is used as it is. It differs from the one at {aws} in `{names}`."
        )
    })
}

/// A folder's path, and the alias of a provider block in it.
pub type BlockKey = (PathBuf, Alias);

/// The `safeguards` blocks that the user has added to generated provider blocks, read so that the next run keeps them.
#[derive(Default)]
pub struct UserSafeguards(BTreeMap<BlockKey, BTreeMap<Dialect, Vec<Item>>>);

impl UserSafeguards {
    pub fn read(trees: &[&Tree], schemas: &Schemas) -> Result<Self> {
        let mut found = Self::default();
        let folders = trees.iter().flat_map(|tree| &tree.folders);
        for folder in folders.filter(|folder| folder.module.generated.contains(&Generated::Providers)) {
            Dialect::BOTH.into_iter().try_for_each(|dialect| found.add(folder, dialect, schemas))?;
        }
        Ok(found)
    }

    fn add(&mut self, folder: &Folder, dialect: Dialect, schemas: &Schemas) -> Result<()> {
        let name = Generated::Providers.file_name(dialect);
        let path = folder.path.join(&name);
        let Some(text) = path.exists().then(|| read_text(&path)).transpose()?.filter(|text| is_marked(text))
        else {
            return Ok(());
        };
        let mut module = Module::default();
        module.add_file(File::parse(&folder.display_path.join(name), &text, schemas), schemas);
        module.errors.pop().map_or(Ok(()), Err)?;
        for ((_, alias), mut block) in module.providers {
            block.body.items.retain(|item| item.name() == SAFEGUARDS);
            if !block.body.items.is_empty() {
                self.0.entry((folder.path.clone(), alias)).or_default().insert(dialect, block.body.items);
            }
        }
        Ok(())
    }

    /// The blocks in the file for `dialect`, or else those in the other dialect's file.
    pub fn get(&self, folder: &Path, alias: &Alias, dialect: Dialect) -> &[Item] {
        let by_dialect = self.0.get(&(folder.to_owned(), alias.clone()));
        by_dialect.and_then(|it| it.get(&dialect).or_else(|| it.values().next())).map_or(&[], Vec::as_slice)
    }

    /// Fails if any of them is in a provider block that is no longer generated.
    pub fn check_all_kept(&self, generated: &BTreeSet<BlockKey>) -> Result<()> {
        let orphaned = self.0.iter().filter(|(owner, _)| !generated.contains(*owner));
        match orphaned.flat_map(|(_, by_dialect)| by_dialect.values().flatten()).next() {
            None => Ok(()),
            Some(item) => Err(item.location.error(
                "adopt no longer generates the provider block that these safeguards are in, and they would be \
                 lost. Move them to the block that takes its place, or delete them, and run adopt again.",
            )),
        }
    }
}
