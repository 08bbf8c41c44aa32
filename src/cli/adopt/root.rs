//! Decides what a run does in one root module, and writes nothing.
//!
//! It reads what the last run remembered, applies the options to that, and lays the files out for the result.
//! `--undo` takes two runs. The first removes the overrides, and keeps the provider blocks for the apply that
//! follows. The second removes the rest.

use std::collections::BTreeSet;

use super::error::{Error, Result};
use super::layout::{Inputs, Layout, View};
use super::names::Generated;
use super::options::Options;
use super::record::{self, Record, Scope};
use super::report::Report;
use super::schemas::Schemas;
use super::selection::{Selection, Verdicts};
use super::source::{Source, aws_blocks};
use super::tree::{Root, Tree};
use super::wiring::{has_settings, replaces_mirror};
use super::{guard, state, test_files};

/// What a run would do in one root or unit.
#[derive(Default)]
pub struct RootPlan {
    pub layout: Layout,
    pub verdicts: Verdicts,
    /// Printed before the verdicts.
    pub warnings: Report,
    /// The `untaint` commands for the keys of a local state file.
    pub tainted_keys: Vec<String>,
    pub kind: RunKind,
    /// A unit whose blocks stay with hashicorp/aws until it includes hardened.hcl.
    pub lacks_include: bool,
    pub is_unit: bool,
}

/// What a run amounts to, which decides the next steps that the report gives.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunKind {
    #[default]
    NothingToHandOver,
    BeforeDownload,
    HandOver,
    HandSomeBack,
    HandAllBack,
    RemoveFiles,
}

pub struct Run<'a> {
    root: &'a Root,
    options: &'a Options,
    schemas: &'a Schemas,
    /// Used in place of what the guard remembers.
    pub record: Option<Record>,
    /// Whether the root gets its provider blocks and its guard even with nothing to hand over.
    pub always_generates: bool,
    /// Whether `--undo` may take its second step.
    pub may_remove_files: bool,
}

impl<'a> Run<'a> {
    pub fn new(root: &'a Root, options: &'a Options, schemas: &'a Schemas) -> Self {
        Self { root, options, schemas, record: None, always_generates: false, may_remove_files: true }
    }

    pub fn plan(&self) -> Result<RootPlan> {
        self.plan_for(&Tree::read_both(self.root, self.schemas)?)
    }

    /// `trees` are Terraform's, and OpenTofu's if there are files that only it reads.
    pub fn plan_for(&self, trees: &[Tree]) -> Result<RootPlan> {
        let Self { root, options, .. } = *self;
        trees.iter().try_for_each(Tree::check_has_one_root)?;
        if options.before_download {
            let layout = Layout::before_download(trees)?;
            return Ok(RootPlan { layout, kind: RunKind::BeforeDownload, ..RootPlan::default() });
        }
        let earlier = self.record.clone().map_or_else(|| guard::read(&root.path), |it| Ok(Some(it)))?;
        let required = || trees.iter().find_map(|tree| Source::required_by(tree.root_module()));
        let remembered = earlier.as_ref().and_then(|record| record.source.clone());
        let source = options.source.clone().or(remembered).or_else(required).unwrap_or_else(Source::built_in);

        // If the committed files are gone, another checkout has finished `--undo`, and only leftovers remain here.
        let committed = [Generated::Providers, Generated::Override];
        let is_gone = |tree: &Tree| committed.iter().all(|kind| !tree.root_module().generated.contains(kind));
        let is_last_step = earlier.as_ref().map_or_else(|| trees.iter().all(is_gone), Record::is_undone);
        match earlier {
            _ if options.undoes_all() && is_last_step && self.may_remove_files => {
                self.remove_files(trees, &source)
            }
            None if options.undoes_all() && is_last_step => Ok(RootPlan::default()),
            None if options.undo => self.hand_over(trees, self.assume_all_adopted(trees, &source)?, &source),
            earlier => self.hand_over(trees, earlier.unwrap_or_default(), &source),
        }
    }

    /// The record that `--undo` assumes when the guard has been lost: everything that could be adopted was.
    fn assume_all_adopted(&self, trees: &[Tree], source: &Source) -> Result<Record> {
        let mut record = Record::default();
        for tree in trees {
            record.adopted.extend(Selection::make(tree, &Record::default(), source, self.schemas)?.adopted);
        }
        Ok(record)
    }

    fn hand_over(&self, trees: &[Tree], mut earlier: Record, source: &Source) -> Result<RootPlan> {
        let Self { root, options, schemas, .. } = *self;
        let mut plan = RootPlan::default();
        let before_moves = earlier.adopted.clone();
        trees.iter().filter(|tree| tree.is_complete()).for_each(|tree| earlier.follow_moves(tree));
        let mut record = earlier.clone();
        options.apply_to(&mut record);
        let broken = self.check_broken_files(trees, &record)?;
        let complete = self.complete_trees(trees, &mut plan.warnings)?;
        // An address that is not found may be in a broken file.
        options.check_addresses(&complete).map_err(|error| broken.first().cloned().unwrap_or(error))?;
        let view = |tree| Ok(View { tree, selection: Selection::make(tree, &record, source, schemas)? });
        let views = complete.iter().copied().map(view).collect::<Result<Vec<_>>>()?;

        let adopted =
            BTreeSet::from_iter(views.iter().flat_map(|view| view.selection.adopted.iter().cloned()));
        let state = state::instances(root);
        if options.undo {
            plan.warnings
                .handed_back(&earlier.adopted.difference(&record.adopted).cloned().collect(), &state);
        } else if record.is_limited() {
            let heading = "These were handed over, and are no longer in the configuration. If one has a new address \
                           and no `moved` block, add that with --only before you plan:";
            let gone = before_moves.iter().filter(|it| !record::is_among(it, &adopted, &complete));
            plan.warnings.list(heading, gone);
        }
        plan.warnings
            .list("Left unread, since this run does not need them:", broken.iter().map(Error::to_string));
        plan.verdicts = views.iter().flat_map(|view| view.selection.verdicts.clone()).collect();
        let mut folders = trees.iter().flat_map(|tree| &tree.folders);
        if adopted.is_empty() && !self.always_generates && folders.all(|it| it.module.generated.is_empty()) {
            return Ok(plan);
        }
        plan.tainted_keys = state::untaint_commands(&state, &adopted);

        // Keep the earlier addresses if some could not be seen, because a tree is incomplete or a file is broken.
        record.adopted.retain(|_| complete.len() < trees.len() || !broken.is_empty());
        record.adopted.extend(adopted);
        record.source = Some(source.clone());
        plan.layout = Layout::new(Inputs { root, record: &record, source, schemas }, trees, &views)?;
        plan.kind = match (record.is_undone(), options.undo) {
            (true, _) => RunKind::HandAllBack,
            (false, true) => RunKind::HandSomeBack,
            (false, false) => RunKind::HandOver,
        };
        if !record.adopted.is_empty() {
            let local = complete.iter().flat_map(|tree| &tree.folders).filter(|it| !it.is_downloaded);
            for folder in local.filter(|folder| plan.layout.changes.generates_in(&folder.path)) {
                plan.layout.notes.extend(test_files::note(folder, source, schemas));
            }
        }
        Ok(plan)
    }

    /// Fails for a broken file in a module that is in scope, and returns the errors of the others.
    fn check_broken_files(&self, trees: &[Tree], record: &Record) -> Result<Vec<Error>> {
        let mut others = Vec::new();
        for (tree, folder) in trees.iter().flat_map(|tree| tree.folders.iter().map(move |it| (tree, it))) {
            let is_in_scope = || tree.nodes_of(folder).any(|node| record.scope(&node.address()) == Scope::In);
            match folder.module.errors.first() {
                Some(error) if !self.options.undo && is_in_scope() => return Err(error.clone()),
                _ => others.extend(folder.module.errors.iter().cloned()),
            }
        }
        Ok(others)
    }

    /// The trees whose modules are all downloaded. For any other tree, the guard stops that CLI's plans.
    fn complete_trees<'t>(&self, trees: &'t [Tree], warnings: &mut Report) -> Result<Vec<&'t Tree>> {
        let complete = Vec::from_iter(trees.iter().filter(|tree| tree.is_complete()));
        let lacking = trees.iter().rfind(|tree| !tree.missing.is_empty());
        match (complete.is_empty(), lacking.map(|tree| self.root.not_downloaded(tree))) {
            (true, Some(message)) => Err(Error(message)),
            (true, None) => Err(Error(format!(
                "{} has no configuration files. Name the root module's folder, or add --recursive.",
                self.root.path.display()
            ))),
            (false, message) => {
                warnings.extend(
                    message.map(|it| format!("Plans with one of the two CLIs will stop, for these are {it}")),
                );
                Ok(complete)
            }
        }
    }

    fn remove_files(&self, trees: &[Tree], source: &Source) -> Result<RootPlan> {
        let mut layout = Layout::empty(self.root, trees)?;
        for tree in trees.iter().filter(|_| layout.changes.is_pending()) {
            check_nothing_depends_on_mirrors(tree, source)?;
            for module in tree.folders.iter().map(|folder| &folder.module) {
                let ours = module.providers.iter().filter(|((name, _), _)| name == source.name_in(module));
                layout.notes.extend(ours.filter(|(_, block)| !replaces_mirror(block)).map(|(_, block)| {
                    let location = &block.location;
                    format!("Your provider block at {location} only added to a generated one. Remove it before `init`.")
                }));
            }
        }
        let kind =
            if layout.changes.is_pending() { RunKind::RemoveFiles } else { RunKind::NothingToHandOver };
        Ok(RootPlan { layout, kind, ..RootPlan::default() })
    }
}

/// Without its mirrored block, a resource of the user's would silently get the environment's account and region.
fn check_nothing_depends_on_mirrors(tree: &Tree, source: &Source) -> Result<()> {
    let mut users = tree.nodes.iter().filter_map(|node| {
        let module = &tree.folders[node.folder].module;
        let mut resources = module.resources.iter();
        resources
            .find(|(_, it)| it.provider.name == source.name_in(module))
            .map(|(inner, _)| node.address_of(inner))
    });
    let root = tree.root_module();
    let mut mirrored = aws_blocks(root).filter(|(_, block)| has_settings(block));
    let stands_alone = Source::required_by(root).is_some()
        && mirrored.all(|(alias, _)| source.block_in(root, alias).is_some_and(replaces_mirror));
    match users.next() {
        Some(user) if !stands_alone => Err(Error(format!(
            "your own files give {user} to this provider, which the generated files require and configure. Hand \
             it back too, or require the provider and copy its blocks into a file of your own. Then run this again."
        ))),
        _ => Ok(()),
    }
}
