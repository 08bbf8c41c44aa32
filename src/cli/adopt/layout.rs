//! Turns the selection for one root into the set of generated files.
//!
//! Each folder's files are generated once for each CLI. They are written as `.tf` files, with a `.tofu` twin where
//! OpenTofu needs different text. The guard comes last, since it holds digests of the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::changes::{Changes, Tracking, name_taken_error};
use super::error::{Error, Result};
use super::mirror::{MirrorWriter, UserSafeguards};
use super::names::{Dialect, Generated, MARK};
use super::overrides::Overrides;
use super::record::Record;
use super::schemas::Schemas;
use super::selection::Selection;
use super::source::Source;
use super::tree::{Folder, Root, Tree};
use super::{checks, git, guard, terragrunt, vendor};

/// The configuration as one CLI sees it.
pub struct View<'a> {
    pub tree: &'a Tree,
    pub selection: Selection,
}

/// What the files of both CLIs depend on.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub root: &'a Root,
    pub record: &'a Record,
    pub source: &'a Source,
    pub schemas: &'a Schemas,
}

#[derive(Default)]
pub struct Layout {
    pub changes: Changes,
    pub notes: BTreeSet<String>,
    /// The display paths of folders outside the root that have generated files. Other roots may call them too.
    pub outside_root: BTreeSet<PathBuf>,
}

impl Layout {
    /// `trees` has one for each dialect that differs, and `views` has those of them that are complete.
    pub fn new(inputs: Inputs, trees: &[Tree], views: &[View]) -> Result<Self> {
        let Inputs { root, record, source, schemas } = inputs;
        let mut layout = Self::default();
        let safeguards = &UserSafeguards::read(&Vec::from_iter(views.iter().map(|view| view.tree)), schemas)?;
        let (mut texts, mut owners, mut with_credentials) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for View { tree, selection } in views {
            let mirror_writer =
                MirrorWriter { tree, wiring: &selection.wiring, record, safeguards, source, schemas };
            let mut files = Vec::new();
            for (index, folder) in tree.folders.iter().enumerate() {
                let mirrors = mirror_writer.mirrors(index)?;
                let overrides = Overrides { tree, selection, source, index, is_vendored: record.is_vendored };
                files.push(overrides.files(&mirrors)?);
                with_credentials.extend((!mirrors.private.is_empty()).then_some(&folder.path));
                owners.extend(mirrors.declared.into_keys().map(|alias| (folder.path.clone(), alias)));
                layout.notes.extend(mirrors.notes);
            }
            checks::add(tree, selection, &mut files)?;
            texts.push(BTreeMap::from_iter(tree.folders.iter().map(|folder| &folder.path).zip(files)));
        }
        safeguards.check_all_kept(&owners)?;

        let folders = || views.iter().flat_map(|view| &view.tree.folders);
        let is_in_git = !terragrunt::is_cache(&root.path);
        for folder in folders() {
            let found = Vec::from_iter(texts.iter().filter_map(|files| files.get(&folder.path)));
            let has_credentials = with_credentials.contains(&folder.path);
            for kind in Generated::ALL {
                let texts = [found.first(), found.last()].map(|files| files?.get(&kind).cloned());
                layout.set(folder, kind, texts, has_credentials)?;
            }
            guard::link_decomposed_names(folder, true, &mut layout.changes)?;
            let has_uncommitted = found.iter().any(|files| files.contains_key(&Generated::Uncommitted));
            // An earlier .gitignore stays, since another checkout may keep a credential in that file.
            if is_in_git && has_uncommitted && !folder.is_downloaded {
                layout.ignore_uncommitted(folder, has_credentials)?;
            }
            if found.iter().any(|files| !files.is_empty()) {
                layout.outside_root.extend(outside_root(root, folder));
            }
        }

        let has_downloads = folders().any(|folder| folder.is_downloaded);
        if has_downloads && record.is_vendored {
            vendor::prepare(root, &mut layout.changes)?;
        }
        if has_downloads && !root.has_default_data_folder() {
            guard::note_other_data_folder(root, true, &mut layout.changes)?;
        }
        let guards = trees.iter().map(|tree| guard::text(inputs, tree, &layout.changes));
        let guards = guards.collect::<Result<Vec<_>>>()?;
        if let Some(tree) = trees.first() {
            let texts = [guards.first().cloned(), guards.last().cloned()];
            layout.set(&tree.folders[Tree::ROOT], Generated::Guard, texts, false)?;
        }
        Ok(layout)
    }

    /// A layout that removes every generated file.
    pub fn empty(root: &Root, trees: &[Tree]) -> Result<Self> {
        let mut layout = Self::without(trees, &Generated::ALL)?;
        for folder in trees.iter().flat_map(|tree| &tree.folders) {
            guard::link_decomposed_names(folder, false, &mut layout.changes)?;
            git::remove_ignore_file(folder, &mut layout.changes)?;
            if !folder.module.generated.is_empty() {
                layout.outside_root.extend(outside_root(root, folder));
            }
        }
        guard::note_other_data_folder(root, false, &mut layout.changes)?;
        Ok(layout)
    }

    /// A layout that removes the overrides that could make `get` fail. The guard stays, and stops plans until they are
    /// back.
    pub fn before_download(trees: &[Tree]) -> Result<Self> {
        Self::without(trees, &[Generated::Checks, Generated::Override, Generated::Uncommitted])
    }

    pub fn without(trees: &[Tree], kinds: &[Generated]) -> Result<Self> {
        let mut layout = Self::default();
        for folder in trees.iter().flat_map(|tree| &tree.folders) {
            kinds.iter().try_for_each(|kind| layout.set(folder, *kind, [None, None], false))?;
        }
        Ok(layout)
    }

    /// The `.tf` file serves both CLIs, unless OpenTofu needs another text.
    fn set(
        &mut self,
        folder: &Folder,
        kind: Generated,
        [terraform, tofu]: [Option<String>; 2],
        has_credentials: bool,
    ) -> Result<()> {
        let tracking = match kind {
            _ if folder.is_downloaded => Tracking::Downloaded,
            Generated::Uncommitted if has_credentials => Tracking::Private,
            Generated::Uncommitted => Tracking::Uncommitted,
            _ => Tracking::Committed,
        };
        let is_wanted = terraform.is_some() || tofu.is_some();
        let twin = (tofu != terraform).then(|| tofu.unwrap_or_else(|| format!("# {MARK}\n")));
        for (dialect, text) in Dialect::BOTH.into_iter().zip([terraform, twin]) {
            let name = kind.file_name(dialect);
            let (path, display_path) = (folder.path.join(&name), folder.display_path.join(&name));
            self.changes.set(path.clone(), display_path.clone(), tracking, text)?;
            // A file of the user's would hide its generated twin from OpenTofu, or be hidden by it.
            if is_wanted && self.changes.get(&path).is_none() && path.exists() {
                return Err(name_taken_error(&display_path));
            }
        }
        Ok(())
    }

    fn ignore_uncommitted(&mut self, folder: &Folder, has_credentials: bool) -> Result<()> {
        match git::ignore_uncommitted(folder, &mut self.changes)? {
            Some(advice) if has_credentials => Err(Error(format!(
                "a provider block has a credential from a private file, and git would commit the copy of it. \
                 {advice}\nThen run adopt again."
            ))),
            advice => {
                self.notes.extend(advice);
                Ok(())
            }
        }
    }
}

fn outside_root(root: &Root, folder: &Folder) -> Option<PathBuf> {
    let data_folder = root.path.join(&root.data_folder).canonicalize();
    let is_inside =
        folder.path.starts_with(&root.path) || data_folder.is_ok_and(|it| folder.path.starts_with(it));
    let path: &Path = if folder.is_downloaded { &folder.path } else { &folder.display_path };
    (!is_inside).then(|| path.to_owned())
}
