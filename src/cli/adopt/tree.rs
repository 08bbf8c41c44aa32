//! Reads the root module and every module that it calls, at any depth.
//!
//! A relative `source` is followed by its path. Any other is looked up in the data folder's modules.json. One
//! [`Folder`] can be called many times, so the calls are a separate tree of [`Node`]s.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use super::config::{Call, Module, read_text};
use super::error::{Error, Result};
use super::names::{Dialect, Generated};
use super::schemas::Schemas;
use super::text::{portable_path, shell_word};

/// A root module's folder, and its data folder, where the CLI keeps what it downloads.
pub struct Root {
    pub path: PathBuf,
    /// Absolute, or relative to `path`.
    pub data_folder: PathBuf,
    /// Its path from where adopt was run, if it is one of many.
    pub display_path: Option<PathBuf>,
}

impl Root {
    pub const DEFAULT_DATA_FOLDER: &str = ".terraform";

    pub fn at(folder: &Path) -> Result<Self> {
        let data_folder = env::var_os("TF_DATA_DIR").filter(|folder| !folder.is_empty());
        Ok(Self {
            path: folder.canonicalize().map_err(|error| Error::io("read", folder, &error))?,
            data_folder: normalized(
                &data_folder.map_or_else(|| Self::DEFAULT_DATA_FOLDER.into(), PathBuf::from),
            ),
            display_path: None,
        })
    }

    /// Names the modules that `tree` lacks, and the command that downloads them.
    pub fn not_downloaded(&self, tree: &Tree) -> String {
        let folder = self
            .display_path
            .as_ref()
            .map(|display_path| format!(" -chdir={}", shell_word(&portable_path(display_path))));
        let names = match tree.missing.split_at_checked(3) {
            Some((first, rest @ [_, _, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
            _ => tree.missing.join(", "),
        };
        let is_adopted = tree.root_module().generated.contains(&Generated::Guard);
        format!(
            "not downloaded to {}: {names}. Run `{}{} get`, and then adopt.{}",
            self.data_folder.display(),
            tree.dialect.command(),
            folder.unwrap_or_default(),
            if is_adopted {
                " If `get` refuses a generated file, run `adopt --before-download` first."
            } else {
                ""
            }
        )
    }

    pub fn has_default_data_folder(&self) -> bool {
        self.data_folder == Path::new(Self::DEFAULT_DATA_FOLDER)
    }

    /// The part of `display_path` below the data folder, however TF_DATA_DIR was spelled when it was downloaded.
    pub fn within_data_folder(&self, display_path: &Path) -> Option<PathBuf> {
        let (path, data_folder) = (
            normalized(&self.path.join(display_path)),
            self.path.join(&self.data_folder).canonicalize().ok()?,
        );
        let top = path.ancestors().find(|above| above.canonicalize().is_ok_and(|it| it == data_folder))?;
        path.strip_prefix(top).ok().filter(|rest| rest.starts_with("modules")).map(Path::to_owned)
    }

    /// The entries of modules.json, by key: the names of the module calls, joined with dots.
    pub fn installed(&self) -> Result<BTreeMap<String, InstalledModule>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Manifest {
            modules: Option<Vec<InstalledModule>>,
        }
        let path = self.path.join(&self.data_folder).join("modules/modules.json");
        if !path.exists() {
            return Ok(BTreeMap::new());
        }
        let manifest: Manifest = serde_json::from_str(&read_text(&path)?).map_err(|error| {
            Error(format!("cannot parse {}: {error}. Delete it, and run `terraform get`.", path.display()))
        })?;
        let entries = manifest.modules.into_iter().flatten();
        Ok(entries.filter(|it| self.path.join(&it.dir).is_dir()).map(|it| (it.key.clone(), it)).collect())
    }
}

/// An entry of modules.json.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct InstalledModule {
    pub key: String,
    pub source: String,
    pub version: String,
    pub dir: PathBuf,
}

/// A module's folder. An override file in it applies to every call of the module.
pub struct Folder {
    /// Canonical, so that it identifies the folder.
    pub path: PathBuf,
    /// As the CLI names it, from the root.
    pub display_path: PathBuf,
    pub is_downloaded: bool,
    pub module: Module,
    pub nodes: Vec<usize>,
}

/// The root, or one path of calls from it.
pub struct Node {
    /// The names of those calls.
    pub calls: Vec<String>,
    pub folder: usize,
    pub parent: Option<usize>,
    pub children: BTreeMap<String, usize>,
}

impl Node {
    /// Such as `module.a.module.b`. The root's is empty.
    pub fn address(&self) -> String {
        Vec::from_iter(self.calls.iter().map(|name| format!("module.{name}"))).join(".")
    }

    pub fn address_of(&self, inner: &str) -> String {
        if self.calls.is_empty() { inner.to_owned() } else { format!("{}.{inner}", self.address()) }
    }
}

/// The root is the first folder and the first node.
pub struct Tree {
    pub dialect: Dialect,
    pub folders: Vec<Folder>,
    pub nodes: Vec<Node>,
    /// The addresses of the modules that have yet to be downloaded.
    pub missing: Vec<String>,
    /// Whether Terragrunt has yet to add its provider blocks.
    pub lacks_generated_blocks: bool,
}

impl Tree {
    pub const ROOT: usize = 0;

    /// Reads Terraform's tree, and also OpenTofu's if there are files that only OpenTofu reads.
    pub fn read_both(root: &Root, schemas: &Schemas) -> Result<Vec<Self>> {
        let mut trees = vec![Self::read(root, Dialect::Terraform, schemas)?];
        if trees.iter().flat_map(|tree| &tree.folders).any(|folder| folder.module.has_tofu_files) {
            trees.push(Self::read(root, Dialect::Tofu, schemas)?);
        }
        Ok(trees)
    }

    fn read(root: &Root, dialect: Dialect, schemas: &Schemas) -> Result<Self> {
        let (folders, nodes, missing) = Default::default();
        let tree = Self { dialect, folders, nodes, missing, lacks_generated_blocks: false };
        let mut reader =
            TreeReader { root, schemas, installed: root.installed()?, known: BTreeMap::new(), tree };
        reader.visit(None, Vec::new(), Path::new(""), false)?;
        Ok(reader.tree)
    }

    pub fn root_module(&self) -> &Module {
        &self.folders[Self::ROOT].module
    }

    /// Fails if a local module has a guard of its own, which a run here would remove.
    pub fn check_has_one_root(&self) -> Result<()> {
        let mut local = self.folders.iter().skip(1).filter(|folder| !folder.is_downloaded);
        match local.find(|folder| folder.module.generated.contains(&Generated::Guard)) {
            None => Ok(()),
            Some(folder) => Err(Error(format!(
                "adopt has been run in {0} as a root, and here it is called as a module. One folder cannot be \
                 both. Delete the files that adopt generated in {0}, and run it again here.",
                folder.display_path.display()
            ))),
        }
    }

    pub fn is_complete(&self) -> bool {
        self.missing.is_empty() && self.folders[Self::ROOT].module.has_files
    }

    pub fn nodes_of<'a>(&'a self, folder: &'a Folder) -> impl Iterator<Item = &'a Node> {
        folder.nodes.iter().map(|node| &self.nodes[*node])
    }

    /// `folder`, and those of the modules below it at any depth.
    pub fn folders_from(&self, folder: usize) -> BTreeSet<usize> {
        let (mut open, mut found) = (vec![folder], BTreeSet::new());
        while let Some(index) = open.pop() {
            if found.insert(index) {
                let children = self.nodes_of(&self.folders[index]).flat_map(|node| node.children.values());
                open.extend(children.map(|child| self.nodes[*child].folder));
            }
        }
        found
    }

    /// The folder that calls `node`, and the name and the block of the call.
    pub fn caller<'a>(&'a self, node: &'a Node) -> Option<(usize, &'a str, &'a Call)> {
        let (folder, name) = (self.nodes[node.parent?].folder, node.calls.last()?);
        Some((folder, name, self.folders[folder].module.calls.get(name)?))
    }

    /// The folders that a call leads to. There can be several, since a module is downloaded once for each path of
    /// calls.
    pub fn callees<'a>(&'a self, folder: usize, call: &'a str) -> impl Iterator<Item = usize> {
        let children = self.nodes_of(&self.folders[folder]).filter_map(move |node| node.children.get(call));
        children.map(|child| self.nodes[*child].folder)
    }
}

struct TreeReader<'a> {
    root: &'a Root,
    schemas: &'a Schemas,
    installed: BTreeMap<String, InstalledModule>,
    known: BTreeMap<PathBuf, usize>,
    tree: Tree,
}

impl TreeReader<'_> {
    fn visit(
        &mut self,
        parent: Option<usize>,
        calls: Vec<String>,
        display_path: &Path,
        is_downloaded: bool,
    ) -> Result<usize> {
        let (index, folder) = (self.tree.nodes.len(), self.folder(display_path, is_downloaded)?);
        let node = Node { calls, folder, parent, children: BTreeMap::new() };
        let mut ancestors = std::iter::successors(parent, |above| self.tree.nodes[*above].parent);
        if ancestors.any(|above| self.tree.nodes[above].folder == folder) {
            return Err(Error(format!("{} calls itself. Correct its `source`.", node.address())));
        }
        self.tree.nodes.push(node);
        self.tree.folders[folder].nodes.push(index);

        let callees = self.tree.folders[folder].module.calls.iter();
        for (name, local) in Vec::from_iter(callees.map(|(name, call)| (name.clone(), call.local_source()))) {
            let calls = [self.tree.nodes[index].calls.as_slice(), std::slice::from_ref(&name)].concat();
            // A local module is found by its path, so that renaming its call needs no `get`.
            let (path, is_downloaded) = match (local, self.installed.get(&calls.join("."))) {
                (Some(source), _) => (normalized(&display_path.join(source)), is_downloaded),
                // A `source` with variables can turn out to be a relative path too.
                (None, Some(InstalledModule { dir, .. })) => {
                    (normalized(dir), self.root.within_data_folder(dir).is_some())
                }
                (None, None) => {
                    self.tree.missing.push(self.tree.nodes[index].address_of(&format!("module.{name}")));
                    continue;
                }
            };
            if !self.root.path.join(&path).is_dir() {
                let call = self.tree.nodes[index].address_of(&format!("module.{name}"));
                return Err(Error(format!(
                    "{call} calls {}, which is not a folder. Correct its `source`.",
                    path.display()
                )));
            }
            let child = self.visit(Some(index), calls, &path, is_downloaded)?;
            self.tree.nodes[index].children.insert(name, child);
        }
        Ok(index)
    }

    fn folder(&mut self, display_path: &Path, is_downloaded: bool) -> Result<usize> {
        let path = self
            .root
            .path
            .join(display_path)
            .canonicalize()
            .map_err(|error| Error::io("read", display_path, &error))?;
        if let Some(known) = self.known.get(&path) {
            return Ok(*known);
        }
        let module = Module::read(&path, display_path, self.tree.dialect, self.schemas)?;
        self.known.insert(path.clone(), self.tree.folders.len());
        self.tree.folders.push(Folder {
            path,
            display_path: display_path.to_owned(),
            is_downloaded,
            module,
            nodes: Vec::new(),
        });
        Ok(self.tree.folders.len() - 1)
    }
}

/// Removes `.` and resolves `..` without looking at the disk, as the CLIs do when they join paths.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normalized.file_name().is_some() => _ = normalized.pop(),
            other => normalized.push(other),
        }
    }
    normalized
}
