//! `--recursive`: finds every root module and Terragrunt unit under a folder, and hands them over together.
//!
//! Each root is planned by itself, and the plans are merged. A root is refused if its plan fails, or wants a shared
//! module's file to differ from what an earlier root wants. The others go on.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{IsTerminal, stderr};
use std::path::{Path, PathBuf};

use super::changes::Changes;
use super::config::{Module, has_configuration};
use super::error::{Error, Result};
use super::names::{Dialect, Generated};
use super::options::Options;
use super::report::{self, Report};
use super::root::{RootPlan, Run, RunKind};
use super::schemas::Schemas;
use super::terragrunt::{self, Units};
use super::text::portable_path;
use super::tree::{Root, Tree, normalized};
use super::wiring::has_settings;
use super::{Outcome, git, guard, test_files};

/// Folders that tools generate. A data folder with another name is recognized by its contents.
const SKIPPED: [&str; 7] = [
    ".git",
    ".terraform",
    ".terragrunt-cache",
    ".terragrunt-stack",
    ".terraspace-cache",
    ".external_modules",
    "node_modules",
];

/// A folder below one of these counts as a root only if it has state, provider settings or a terraform.tfvars.
const MODULE_FOLDERS: [&str; 5] = ["modules", "module", "_modules", "test", "tests"];

pub struct Repository {
    top: PathBuf,
    roots: Vec<PathBuf>,
    units: Vec<PathBuf>,
    /// Modules with blocks of the served types, which nothing here calls.
    uncalled: Vec<PathBuf>,
}

impl Repository {
    /// Without `--recursive`, it looks for units only.
    pub fn find(top: &Path, options: &Options, schemas: &Schemas) -> Result<Self> {
        let mut walker = git::walker(top);
        walker.sort_by_file_name(Ord::cmp).filter_entry(|entry| {
            entry.file_type().is_some_and(|it| it.is_dir())
                && !SKIPPED.iter().any(|name| entry.file_name() == *name)
                && !entry.path().join("modules/modules.json").exists()
        });
        let folders = walker.build().map(|entry| entry.map(ignore::DirEntry::into_path));
        let folders = folders.collect::<std::result::Result<Vec<_>, _>>().map_err(|error| {
            Error(format!("cannot search {}: {error}. Put that right, and run adopt again.", top.display()))
        })?;
        let (units, others): (Vec<_>, Vec<_>) = folders.into_iter().partition(|it| terragrunt::is_unit(it));
        let mut repository = Self { top: top.to_owned(), roots: Vec::new(), units, uncalled: Vec::new() };
        if options.recursive {
            repository.find_roots(&others, schemas)?;
        }
        Ok(repository)
    }

    pub fn has_units(&self) -> bool {
        !self.units.is_empty()
    }

    fn find_roots(&mut self, folders: &[PathBuf], schemas: &Schemas) -> Result<()> {
        let mut called =
            BTreeSet::from_iter(self.units.iter().filter_map(|it| terragrunt::local_source(it, schemas)));
        let sources = called.clone();
        let mut candidates = Vec::new();
        for (index, folder) in folders.iter().chain(&self.units).enumerate() {
            progress("Searching", index, folders.len() + self.units.len(), &self.name_of(folder));
            if !has_configuration(folder) {
                continue;
            }
            // A folder that cannot be read counts as a root, so that the report names it as refused.
            let module = Module::read(folder, folder, Dialect::Tofu, schemas).unwrap_or_default();
            let installed = Root::at(folder)?.installed().unwrap_or_default().into_values().map(|it| it.dir);
            let by_path = module.calls.values().filter_map(|call| call.local_source());
            let callees = by_path.chain(test_files::module_sources(folder, schemas)).map(PathBuf::from);
            let callees =
                callees.chain(installed).filter_map(|it| normalized(&folder.join(it)).canonicalize().ok());
            called.extend(callees.filter(|callee| callee != folder));
            if index < folders.len() && !sources.contains(folder) {
                candidates.push((folder, self.folder_kind(folder, &module), !module.resources.is_empty()));
            }
        }
        // A root that another one calls comes first, so that the caller is the one to be refused.
        candidates.sort_by_key(|(folder, ..)| !called.contains(*folder));
        for (folder, folder_kind, has_resources) in candidates {
            match (folder_kind, called.contains(folder)) {
                (FolderKind::HasState, _) | (FolderKind::LooksLikeRoot, false) => {
                    self.roots.push(folder.clone())
                }
                (FolderKind::LooksLikeModule, false) if has_resources => self.uncalled.push(folder.clone()),
                _ => {}
            }
        }
        Ok(())
    }

    fn folder_kind(&self, folder: &Path, module: &Module) -> FolderKind {
        let has = |names: &[&str]| names.iter().any(|name| folder.join(name).exists());
        if module.has_backend
            || module.generated.contains(&Generated::Guard)
            || has(&["terraform.tfstate", "terraform.tfstate.d"])
        {
            return FolderKind::HasState;
        }
        let is_configured = module.providers.values().any(has_settings) || has(&["terraform.tfvars"]);
        let below_top = folder.strip_prefix(&self.top).unwrap_or(folder);
        let is_among_modules = below_top.iter().any(|name| MODULE_FOLDERS.iter().any(|it| name == *it));
        let needs_caller = module.has_required_variables && !has(&[".terraform.lock.hcl"]);
        let needs_aliases = module.requirements.values().any(|it| !it.aliases.is_empty());
        match is_configured || !(is_among_modules || needs_caller || needs_aliases) {
            true => FolderKind::LooksLikeRoot,
            false => FolderKind::LooksLikeModule,
        }
    }

    fn name_of(&self, folder: &Path) -> String {
        portable_path(folder.strip_prefix(&self.top).unwrap_or(folder))
    }

    /// The path of `folder` from where the user ran adopt.
    fn display_path(&self, folder: &Path, options: &Options) -> PathBuf {
        normalized(&options.dir.join(self.name_of(folder)))
    }

    pub fn adopt(&self, options: &Options, schemas: &Schemas) -> Result<Outcome> {
        if !options.only.is_empty() {
            return Err(Error(
                "an address belongs to one unit. Run --only in that unit's folder.".to_owned(),
            ));
        }
        if Root::at(&self.top)?.data_folder.is_absolute() {
            return Err(Error(
                "TF_DATA_DIR is an absolute path, which only one root can use. Unset it, or make it relative."
                    .to_owned(),
            ));
        }
        let mut merged = Merged::default();
        self.plan_roots(&mut merged, options, schemas)?;
        let mut notes = Report::default();
        if self.has_units() && !options.before_download {
            let mut units = Units::new(&self.top, options, schemas);
            for (index, unit) in self.units.iter().enumerate() {
                progress("Reading", index, self.units.len(), &self.name_of(unit));
                merged.add(&self.display_path(unit, options), units.plan(unit));
            }
            let (changes, unit_notes) = units.finish()?;
            merged.changes.merge(changes, &options.dir);
            notes.extend(unit_notes);
        }
        notes.list(
            "Taken for modules that nothing here calls, and left as they are. If one is a root, run adopt in it:",
            self.uncalled.iter().filter(|_| !options.undo).map(|it| portable_path(&self.display_path(it, options))),
        );
        end_progress();

        let Merged { plans, refused, changes, .. } = merged;
        if plans.is_empty() && refused.is_empty() {
            return Err(Error(format!(
                "found no root module and no Terragrunt unit under {}. Run adopt in the root's own folder.",
                self.top.display()
            )));
        }
        if options.writes() {
            changes.apply()?;
        }
        let is_outdated = changes.is_pending() || plans.values().any(|plan| plan.lacks_include);
        Ok(Outcome {
            report: report::for_many_roots(&plans, &refused, &changes, notes, options),
            has_failed: !refused.is_empty() || (options.check && is_outdated),
        })
    }

    fn plan_roots(&self, merged: &mut Merged, options: &Options, schemas: &Schemas) -> Result<()> {
        // All roots take the second step of --undo together, since they share modules.
        let mut may_remove_files = true;
        for folder in &self.roots {
            may_remove_files &= guard::read(folder)?.is_none_or(|record| record.is_undone());
        }
        let plan = |folder: &Path, always_generates| {
            let root = Root { display_path: Some(self.display_path(folder, options)), ..Root::at(folder)? };
            let trees = Tree::read_both(&root, schemas)?;
            let mut run = Run::new(&root, options, schemas);
            (run.always_generates, run.may_remove_files) = (always_generates, may_remove_files);
            let folders = trees.iter().flat_map(|tree| &tree.folders).map(|folder| folder.path.clone());
            Ok((run.plan_for(&trees)?, Vec::from_iter(folders)))
        };
        let mut idle = Vec::new();
        for (index, folder) in self.roots.iter().enumerate() {
            progress("Reading", index, self.roots.len(), &self.name_of(folder));
            match plan(folder, false) {
                Ok((plan, modules)) if plan.kind == RunKind::NothingToHandOver => {
                    idle.push((folder, plan, modules))
                }
                other => merged.add(&self.display_path(folder, options), other.map(|(plan, _)| plan)),
            }
        }
        // A root with nothing of its own still has to require the provider that a shared module now names.
        for (folder, first, modules) in idle {
            let result = match !options.undo && modules.iter().any(|it| merged.changes.generates_in(it)) {
                true => plan(folder, true).map(|(plan, _)| plan),
                false => Ok(first),
            };
            merged.add(&self.display_path(folder, options), result);
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum FolderKind {
    /// A backend, a state file or a guard. It is a root even if another one calls it.
    HasState,
    LooksLikeRoot,
    LooksLikeModule,
}

#[derive(Default)]
struct Merged {
    plans: BTreeMap<String, RootPlan>,
    refused: BTreeMap<String, Error>,
    changes: Changes,
    /// For each folder, the first root that plans files in it.
    first_callers: BTreeMap<PathBuf, String>,
}

impl Merged {
    fn add(&mut self, display_path: &Path, plan: Result<RootPlan>) {
        let name = portable_path(display_path);
        match plan.and_then(|plan| self.check_agrees(&plan.layout.changes).map(|()| plan)) {
            Ok(mut plan) => {
                let changes = std::mem::take(&mut plan.layout.changes);
                for folder in changes.folders() {
                    self.first_callers.entry(folder.to_owned()).or_insert_with(|| name.clone());
                }
                self.changes.merge(changes, display_path);
                self.plans.insert(name, plan);
            }
            Err(error) => _ = self.refused.insert(name, error),
        }
    }

    fn check_agrees(&self, changes: &Changes) -> Result<()> {
        let Some(path) = self.changes.conflict_with(changes) else { return Ok(()) };
        let other =
            path.parent().and_then(|folder| self.first_callers.get(folder)).map_or("", String::as_str);
        let file = self.changes.get(path).map_or(path, |entry| &entry.display_path).display();
        Err(Error(format!(
            "it shares a folder with {other}, and needs another {file} there. Give the two the same options, \
             safeguards and versions of modules, or give each its own copy of that folder."
        )))
    }
}

/// One line on a terminal, which the next one replaces.
fn progress(verb: &str, done: usize, total: usize, name: &str) {
    if stderr().is_terminal() {
        eprint!("\r\x1b[K{verb} {} of {total}: {name:.55}", done + 1);
    }
}

fn end_progress() {
    if stderr().is_terminal() {
        eprint!("\r\x1b[K");
    }
}
