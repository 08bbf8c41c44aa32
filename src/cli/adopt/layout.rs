//! Turns the choices for both dialects into files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::changes::{Changes, Custody, in_the_way};
use super::choice::Choice;
use super::error::Result;
use super::mirror::Mirrorer;
use super::names::{Dialect, Generated};
use super::overrides::Overrides;
use super::record::Record;
use super::safeguards::Typed;
use super::served::Served;
use super::source::Source;
use super::tree::{Folder, Root, Tree};
use super::{gitignore, guard, names};

/// The configuration as one CLI sees it.
pub struct View<'a> {
    pub tree: &'a Tree,
    pub choice: Choice,
}

#[derive(Default)]
pub struct Layout {
    pub changes: Changes,
    pub notes: BTreeSet<String>,
}

type Texts<'a> = BTreeMap<&'a Path, BTreeMap<Generated, String>>;

impl Layout {
    /// `trees` has one for each dialect that differs, and `views` has those of them that are complete.
    pub fn new(
        root: &Root,
        trees: &[Tree],
        views: &[View],
        record: &Record,
        source: &Source,
        served: &Served,
    ) -> Result<Self> {
        let mut layout = Self::default();
        let typed = Typed::read(&Vec::from_iter(views.iter().map(|view| view.tree)), served)?;
        let (mut texts, mut owners): (Vec<Texts>, _) = (Vec::new(), BTreeSet::new());
        for View { tree, choice } in views {
            let mirrorer = Mirrorer { tree, wiring: &choice.wiring, record, typed: &typed, source, served };
            let mut files = Texts::new();
            for (index, folder) in tree.folders.iter().enumerate() {
                let mirrors = mirrorer.mirrors(index)?;
                files.insert(&folder.path, Overrides { tree, choice, source, index }.files(&mirrors)?);
                owners.extend(mirrors.declared.into_keys().map(|alias| (folder.path.clone(), alias)));
                layout.notes.extend(mirrors.notes);
            }
            texts.push(files);
        }
        typed.check_all_kept(&owners)?;

        for folder in views.iter().flat_map(|view| &view.tree.folders) {
            let found = Vec::from_iter(texts.iter().filter_map(|files| files.get(folder.path.as_path())));
            let [terraform, tofu] = [found.first(), found.last()];
            for kind in Generated::ALL {
                layout.set(folder, kind, [terraform, tofu].map(|files| files?.get(&kind).cloned()))?;
            }
            layout.tell_git(folder, found.iter().any(|files| files.contains_key(&Generated::Uncommitted)))?;
            if found.iter().any(|files| !files.is_empty()) {
                layout.notes.extend(shared(root, folder));
            }
        }

        let guard = |tree: Option<&Tree>| match tree {
            Some(tree) if tree.is_complete() => {
                guard::text(root, tree, record, source, served, &layout.changes).map(Some)
            }
            _ => Ok(tree.map(|tree| guard::closed(tree.dialect, record))),
        };
        let terraform = guard(trees.first())?;
        let tofu = guard(trees.get(1))?.or_else(|| terraform.clone());
        if let Some(tree) = trees.first() {
            layout.set(&tree.folders[Tree::ROOT], Generated::Guard, [terraform, tofu])?;
        }
        if views.iter().flat_map(|view| &view.tree.folders).any(|folder| folder.is_downloaded) {
            guard::note_data_folder(root, &mut layout.changes)?;
        }
        Ok(layout)
    }

    /// Without any generated file.
    pub fn empty(root: &Root, trees: &[Tree]) -> Result<Self> {
        let mut layout = Self::default();
        for folder in trees.iter().flat_map(|tree| &tree.folders) {
            Generated::ALL.into_iter().try_for_each(|kind| layout.set(folder, kind, [None, None]))?;
            layout.tell_git(folder, false)?;
            if !folder.module.generated.is_empty() {
                layout.notes.extend(shared(root, folder));
            }
        }
        guard::forget_data_folders(root, &mut layout.changes)?;
        Ok(layout)
    }

    /// Without the overrides that could make a CLI refuse to download. The guard stays, and misses them.
    pub fn before_download(trees: &[Tree]) -> Result<Self> {
        let mut layout = Self::default();
        for folder in trees.iter().flat_map(|tree| &tree.folders) {
            layout.set(folder, Generated::Override, [None, None])?;
            layout.set(folder, Generated::Uncommitted, [None, None])?;
        }
        Ok(layout)
    }

    /// The `.tf` file serves both CLIs, unless OpenTofu needs another text.
    fn set(
        &mut self,
        folder: &Folder,
        kind: Generated,
        [terraform, tofu]: [Option<String>; 2],
    ) -> Result<()> {
        let custody = match kind {
            _ if folder.is_downloaded => Custody::Downloaded,
            Generated::Uncommitted => Custody::Uncommitted,
            _ => Custody::Committed,
        };
        let is_wanted = terraform.is_some() || tofu.is_some();
        let twin = (tofu != terraform).then(|| tofu.unwrap_or_else(|| format!("# {}\n", names::MARK)));
        for (dialect, text) in Dialect::BOTH.into_iter().zip([terraform, twin]) {
            let name = kind.file_name(dialect);
            let (path, shown) = (folder.path.join(&name), folder.shown.join(&name));
            self.changes.set(path.clone(), shown.clone(), custody, text)?;
            // A file of the user's would hide its generated twin from OpenTofu, or be hidden by it.
            if is_wanted && self.changes.get(&path).is_none() && path.exists() {
                return Err(in_the_way(&shown));
            }
        }
        Ok(())
    }

    fn tell_git(&mut self, folder: &Folder, has_uncommitted_file: bool) -> Result<()> {
        if folder.is_downloaded {
            return Ok(());
        }
        match has_uncommitted_file {
            true => gitignore::ensure(folder, &mut self.changes).map(|note| self.notes.extend(note)),
            false => gitignore::remove(folder, &mut self.changes),
        }
    }
}

fn shared(root: &Root, folder: &Folder) -> Option<String> {
    let data_folder = root.path.join(&root.data_folder).canonicalize();
    let is_inside =
        folder.path.starts_with(&root.path) || data_folder.is_ok_and(|it| folder.path.starts_with(it));
    let path = if folder.is_downloaded { &folder.path } else { &folder.shown };
    (!is_inside).then(|| {
        format!(
            "{} lies outside this root. Its generated files apply to every root that calls it, so run adopt in \
             each of those, with the same options, before you plan there.",
            path.display()
        )
    })
}
