//! Hands Terragrunt units over.
//!
//! Terragrunt runs the CLI in a cached copy of the unit's source, where it also generates the provider blocks. The
//! cache may be cleared at any time, so adopt only writes a `hardened.hcl` for units to include. That file holds each
//! unit's record, and a [`Hook`] which writes the overrides into the copy before each command.
//!
//! There is no list of what the hook has handed over. So a resource that cannot be handed over might be going back to
//! hashicorp/aws, and the hook fails unless `hardened.hcl` says to leave it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use clap::{ArgAction, Args};
use ignore::WalkBuilder;

use super::changes::{Changes, Tracking, name_taken_error};
use super::config::{File, Item, has_configuration, read_text};
use super::error::{Error, Result};
use super::layout::Layout;
use super::names::{Dialect, Generated, MARK, is_marked};
use super::options::Options;
use super::record::{Record, is_managed, type_of};
use super::report::{GOING_BACK, Report};
use super::root::{RootPlan, Run, RunKind};
use super::schemas::Schemas;
use super::selection::{Selection, Verdict, Verdicts};
use super::source::Source;
use super::text::{portable_path, shell_word};
use super::tree::{Root, Tree, normalized};

/// Terragrunt sets these for a hook: the CLI's command, and its path.
pub(super) const COMMAND_VARIABLE: &str = "TG_CTX_COMMAND";
const CLI_VARIABLE: &str = "TG_CTX_TF_PATH";

const FILE: &str = "hardened.hcl";
const UNIT_FILES: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];
const CACHE: &str = ".terragrunt-cache";
/// Terragrunt leaves it in the folder where the CLI runs, wherever the cache is.
const MANIFEST: &str = ".terragrunt-module-manifest";
const LAST_LINE: &str = "# What you add below this line is kept.\n";

pub(super) fn is_cache(folder: &Path) -> bool {
    folder.iter().any(|name| name == CACHE) || folder.join(MANIFEST).exists()
}

pub(super) fn is_unit(folder: &Path) -> bool {
    let has_file = |folder: &Path| UNIT_FILES.iter().any(|name| folder.join(name).is_file());
    if !has_file(folder) || is_cache(folder) {
        return false;
    }
    let text = unit_text(folder);
    // A unit that was adopted as a plain root stays one, until it includes hardened.hcl.
    if folder.join(Generated::Guard.file_name(Dialect::Terraform)).exists() {
        return text.contains(FILE);
    }
    // Older repositories also keep the configuration that units share in a terragrunt.hcl, above them.
    let is_above_units = || WalkBuilder::new(folder).build().flatten().skip(1).any(|it| has_file(it.path()));
    has_configuration(folder) || text.lines().any(|line| line.starts_with("include")) || !is_above_units()
}

fn unit_text(unit: &Path) -> String {
    UNIT_FILES.iter().find_map(|name| read_text(&unit.join(name)).ok()).unwrap_or_default()
}

fn unit_blocks(unit: &Path, schemas: &Schemas) -> Vec<Item> {
    File::parse(Path::new(UNIT_FILES[0]), &unit_text(unit), schemas).items
}

/// The folder in this repository that the unit runs, as far as that can be told without running its functions.
/// It serves the report and the search for roots. The hook does not depend on it.
pub(super) fn local_source(unit: &Path, schemas: &Schemas) -> Option<PathBuf> {
    let blocks = unit_blocks(unit, schemas);
    let Some(source) = blocks.iter().filter(|it| it.keyword == "terraform").find_map(|it| it.get("source"))
    else {
        return has_configuration(unit).then(|| unit.to_owned());
    };
    let strings = source.source.split('"').skip(1).filter(|text| text.contains('/') || *text == ".");
    let candidates = strings.flat_map(|text| match text.rsplit_once('}') {
        // Functions such as get_repo_root() give one of the folders above.
        Some((_, rest)) if rest.contains('/') => {
            unit.ancestors().map(|above| above.join(rest.trim_start_matches('/'))).collect()
        }
        Some(_) => Vec::new(),
        None => vec![unit.join(text)],
    });
    candidates.filter_map(|it| normalized(&it).canonicalize().ok()).find(|folder| has_configuration(folder))
}

/// The folders in the unit's cache where the CLI has run, the latest last.
fn working_folders(unit: &Path) -> Vec<PathBuf> {
    let mut walker = WalkBuilder::new(unit.join(CACHE));
    walker.standard_filters(false).filter_entry(|entry| entry.file_name() != ".terraform");
    let manifests = walker.build().flatten().filter(|entry| entry.file_name() == MANIFEST);
    let dated = manifests
        .filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it.path().parent()?.to_owned())));
    let folders = BTreeSet::from_iter(dated).into_iter().map(|(_, folder)| folder);
    folders.filter(|folder| UNIT_FILES.iter().any(|name| folder.join(name).exists())).collect()
}

/// The contents of a `hardened.hcl`.
#[derive(Default)]
struct IncludeFile {
    source: Option<Source>,
    /// The types that were served when the user last ran adopt. The hook leaves newer types alone until the next such
    /// run.
    types: BTreeSet<String>,
    /// By the unit's path from the file.
    units: BTreeMap<String, Record>,
    users_text: String,
}

impl IncludeFile {
    fn read(folder: &Path) -> Result<Self> {
        let (path, mut include) = (folder.join(FILE), Self::default());
        let Some(text) = path.exists().then(|| read_text(&path)).transpose()? else { return Ok(include) };
        if !is_marked(&text) {
            return Err(name_taken_error(&path));
        }
        let (ours, users_text) = text.split_once(LAST_LINE).ok_or_else(|| {
            Error(format!("{} has lost the line {:?}. Put it back.", path.display(), LAST_LINE.trim_end()))
        })?;
        let mut unit = None;
        for line in ours.lines() {
            match (line.split_once(": "), unit) {
                (Some(("# source", source)), _) => include.source = source.parse().ok(),
                (Some(("# type", name)), _) => _ = include.types.insert(name.to_owned()),
                (Some(("# unit", name)), _) => unit = Some(name),
                (_, Some(name)) => include.units.entry(name.to_owned()).or_default().add_lines(line),
                _ => {}
            }
        }
        include.users_text = users_text.to_owned();
        Ok(include)
    }

    fn text(&self) -> String {
        let source = self.source.iter().map(|source| format!("# source: {source}\n"));
        let types = self.types.iter().map(|name| format!("# type: {name}\n"));
        let units =
            self.units.iter().map(|(name, record)| (name, record.lines())).filter(|(_, it)| !it.is_empty());
        let units = units.map(|(name, lines)| format!("# unit: {name}\n{lines}"));
        format!(
            "# {MARK} Commit it.\n{}\n# What adopt remembers.\n{}{LAST_LINE}{}",
            include_str!("hardened.hcl"),
            String::from_iter(source.chain(types).chain(units)),
            self.users_text
        )
    }

    fn check_types_are_served(&self, schemas: &Schemas) -> Result<()> {
        match self.types.iter().find(|name| !schemas.type_names().any(|it| it == *name)) {
            Some(name) => Err(Error(format!(
                "{FILE} was written by a later release, and this one does not serve {name}. Run that release."
            ))),
            None => Ok(()),
        }
    }
}

fn unit_name(unit: &Path, include_folder: &Path) -> String {
    portable_path(unit.strip_prefix(include_folder).unwrap_or(unit))
}

/// The resources that are in scope but cannot be handed over, each with the reason.
fn blocked_resources(verdicts: &Verdicts) -> impl Iterator<Item = (String, &String)> {
    verdicts.iter().filter_map(|((module, inner), verdict)| match verdict {
        Verdict::Stays(reason) if is_managed(inner) => {
            Some((if module.is_empty() { inner.clone() } else { format!("{module}.{inner}") }, reason))
        }
        _ => None,
    })
}

fn may_go_back_error(address: &str, reason: &str) -> Error {
    Error(format!(
        "{address} cannot be handed over: {reason}.\n\
         It may have been handed over before, and would now leave this provider. Revert that change, or upgrade \
         this provider, or leave it with hashicorp/aws on purpose. For that, run this in the unit's folder:\n  \
         terraform-provider-hardened adopt --undo --only {}",
        shell_word(address)
    ))
}

/// The run in one unit's folder.
pub(super) fn plan_one(unit: &Path, options: &Options, schemas: &Schemas) -> Result<RootPlan> {
    if options.vendor || options.no_vendor || options.before_download {
        return Err(Error(
            "this is a Terragrunt unit, whose hook downloads the modules itself. Run adopt without that option."
                .to_owned(),
        ));
    }
    let mut units = Units::new(unit, options, schemas);
    let mut plan = units.plan(unit)?;
    let (changes, notes) = units.finish()?;
    plan.layout.changes.merge(changes, Path::new(""));
    plan.layout.notes.extend(notes);
    Ok(plan)
}

/// A run by the user, over the units under one folder. Each uses the nearest `hardened.hcl`, or a new one in that
/// folder.
pub(super) struct Units<'a> {
    top: &'a Path,
    options: &'a Options,
    schemas: &'a Schemas,
    /// By their folders.
    groups: BTreeMap<PathBuf, Group>,
    /// The units whose blocks could not all be listed.
    unlisted: Vec<String>,
}

/// A `hardened.hcl`, and those of its units that this run covers.
#[derive(Default)]
struct Group {
    include: IncludeFile,
    /// The units that have to add the `include` block, and those that have to remove it.
    to_add: Vec<String>,
    to_remove: Vec<String>,
    is_needed: bool,
}

impl<'a> Units<'a> {
    pub fn new(top: &'a Path, options: &'a Options, schemas: &'a Schemas) -> Self {
        Self { top, options, schemas, groups: BTreeMap::new(), unlisted: Vec::new() }
    }

    /// New types are handed over only by a run that looks at every unit of the file.
    fn takes_new_types(&self, folder: &Path, include: &IncludeFile) -> bool {
        include.types.is_empty() || (folder.starts_with(self.top) && !self.options.undo)
    }

    pub fn plan(&mut self, unit: &Path) -> Result<RootPlan> {
        let (top, options, schemas) = (self.top, self.options, self.schemas);
        let folder = unit.ancestors().find(|above| above.join(FILE).exists()).unwrap_or(top);
        let earlier = IncludeFile::read(folder)?;
        earlier.check_types_are_served(schemas)?;
        let earlier_types = schemas.limited_to(&earlier.types);
        let schemas = if self.takes_new_types(folder, &earlier) { schemas } else { &earlier_types };
        if !self.groups.contains_key(folder) {
            self.groups
                .insert(folder.to_owned(), Group { include: IncludeFile::read(folder)?, ..Group::default() });
        }
        let group = self.groups.entry(folder.to_owned()).or_default();
        // Keep an existing file even if this unit's plan fails below.
        let (was_needed, is_new) = (group.is_needed, earlier.types.is_empty());
        group.is_needed |= !is_new;
        let (name, display_path) = (unit_name(unit, folder), unit_name(unit, top));
        let includes =
            unit_blocks(unit, schemas).iter().any(|it| it.keyword == "include" && it.source.contains(FILE));
        let mut record = earlier.units.get(&name).cloned().unwrap_or_default();
        let mut plan = RootPlan { is_unit: true, ..RootPlan::default() };

        if options.undoes_all() && (is_new || record.is_undone() || !includes) {
            plan.layout.changes = without_generated_files(unit, schemas)?;
            group.to_remove.extend(includes.then_some(display_path));
            // A file above this run has other units too.
            group.is_needed = was_needed || !folder.starts_with(top);
            plan.kind = if includes && !is_new { RunKind::RemoveFiles } else { RunKind::NothingToHandOver };
            return Ok(plan);
        }

        let trees = preview(unit, schemas);
        let is_listed = !trees.is_empty() && trees.iter().all(|tree| tree.missing.is_empty());
        let broken = trees.iter().flat_map(|tree| &tree.folders).flat_map(|folder| &folder.module.errors);
        plan.warnings.list("These files could not be read:", broken.map(Error::to_string));
        if is_listed {
            options.check_addresses(&Vec::from_iter(&trees))?;
        }
        let source = options.source.clone().or(earlier.source.clone()).unwrap_or_else(Source::built_in);
        let choose = |record: &Record| choose(&trees, record, &source, schemas);
        trees.iter().for_each(|tree| record.follow_moves(tree));
        let before = choose(&record)?.adopted;
        // The hook may have handed everything over, and a new limit would hand the rest back.
        match includes && !is_new && !options.undo && !options.only.is_empty() {
            true => options.only.iter().for_each(|address| record.take(address)),
            false => options.apply_to(&mut record),
        }
        record.is_vendored = false;
        let selection = choose(&record)?;
        for (address, reason) in blocked_resources(&selection.verdicts).filter(|_| !options.undo) {
            if earlier.types.contains(type_of(&address)) {
                return Err(may_go_back_error(&address, reason));
            }
            // The hook has never handed this type over, so nothing can be going back.
            record.hand_back(&address);
        }
        if options.undo {
            plan.warnings.extend((!is_listed).then(|| format!("{GOING_BACK} No plan may create anything.")));
            plan.warnings.handed_back(&before.difference(&selection.adopted).cloned().collect(), &[]);
        }

        let has_blocks = !selection.adopted.is_empty();
        plan.kind = match (record.is_undone(), options.undo) {
            (true, _) => RunKind::HandAllBack,
            (false, true) => RunKind::HandSomeBack,
            (false, false) if has_blocks || !is_listed || includes => RunKind::HandOver,
            (false, false) => RunKind::NothingToHandOver,
        };
        (plan.verdicts, plan.lacks_include) = (selection.verdicts, has_blocks && !includes);
        group.is_needed |= plan.kind != RunKind::NothingToHandOver;
        group.to_add.extend((plan.kind == RunKind::HandOver && !includes).then(|| display_path.clone()));
        group.include.units.insert(name, record);
        self.unlisted.extend((!is_listed && plan.kind == RunKind::HandOver).then_some(display_path));
        Ok(plan)
    }

    /// The changes to the `hardened.hcl` files, and what the user has to do about them.
    pub fn finish(mut self) -> Result<(Changes, Vec<String>)> {
        let (mut changes, mut notes) = (Changes::default(), Report::default());
        let is_one_unit = is_unit(self.top) && !self.options.recursive;
        let unit_files = |units: &[String]| match is_one_unit {
            true => "terragrunt.hcl".to_owned(),
            false => format!("the terragrunt.hcl of {}", units.join(", ")),
        };
        for (folder, Group { mut include, to_add, to_remove, is_needed }) in std::mem::take(&mut self.groups)
        {
            if self.takes_new_types(&folder, &include) {
                include.types =
                    self.schemas.type_names().filter(|it| it.starts_with("aws_")).map(Into::into).collect();
            }
            include.source = self.options.source.clone().or(include.source);
            let depth = self.top.strip_prefix(&folder).map_or(0, |below| below.iter().count());
            let display_path =
                Path::new(&"../".repeat(depth)).join(folder.strip_prefix(self.top).unwrap_or("".as_ref()));
            changes.set(
                folder.join(FILE),
                display_path.join(FILE),
                Tracking::Committed,
                is_needed.then(|| include.text()),
            )?;

            let (beside, below): (Vec<_>, Vec<_>) =
                to_add.into_iter().partition(|it| normalized(&self.top.join(it)) == folder);
            let paths = [
                format!("\"${{get_terragrunt_dir()}}/{FILE}\""),
                format!("find_in_parent_folders(\"{FILE}\")"),
            ];
            for (units, path) in [beside, below].iter().zip(paths).filter(|(units, _)| !units.is_empty()) {
                notes.push(format!(
                    "Nothing is handed over until you add this block to {}:\n\n\
                     include \"hardened\" {{\n  path = {path}\n}}",
                    unit_files(units)
                ));
            }
            if !to_remove.is_empty() {
                notes.push(format!("Remove the `include` of {FILE} from {}.", unit_files(&to_remove)));
            }
        }
        if !self.unlisted.is_empty() {
            notes.push(format!(
                "Not every module of {} is here yet. The hook hands those over too, and lists them at `terragrunt init`.",
                if is_one_unit { "this unit".to_owned() } else { self.unlisted.join(", ") }
            ));
        }
        Ok((changes, notes.paragraphs()))
    }
}

/// The unit's modules as Terragrunt last ran them, or else as its local source has them. Empty if neither is here.
fn preview(unit: &Path, schemas: &Schemas) -> Vec<Tree> {
    let cached = working_folders(unit).pop();
    let lacks_generated_blocks = cached.is_none();
    let Some(folder) = cached.or_else(|| local_source(unit, schemas)) else { return Vec::new() };
    // Errors are ignored, since Terragrunt may have yet to copy or generate files. The hook reports real ones.
    let trees = Root::at(&folder).and_then(|root| Tree::read_both(&root, schemas)).unwrap_or_default();
    trees.into_iter().map(|tree| Tree { lacks_generated_blocks, ..tree }).collect()
}

/// The verdicts of both CLIs together.
fn choose(trees: &[Tree], record: &Record, source: &Source, schemas: &Schemas) -> Result<Selection> {
    let mut all = Selection::default();
    for tree in trees {
        let selection = Selection::make(tree, record, source, schemas)?;
        all.verdicts.extend(selection.verdicts);
        all.adopted.extend(selection.adopted);
    }
    Ok(all)
}

/// Removes what the hook has written in the unit's cache.
fn without_generated_files(unit: &Path, schemas: &Schemas) -> Result<Changes> {
    let mut changes = Changes::default();
    for cached in working_folders(unit) {
        let root = Root::at(&cached)?;
        let layout = Layout::empty(&root, &Tree::read_both(&root, schemas)?)?;
        changes.merge(layout.changes, cached.strip_prefix(unit).unwrap_or(&cached));
    }
    Ok(changes)
}

/// What `hardened.hcl` runs, in the folder where Terragrunt is about to run the CLI.
#[derive(Args)]
pub struct Hook {
    include_folder: PathBuf,
    unit: PathBuf,
    /// Whether the command has `-upgrade`
    #[arg(long, action = ArgAction::Set)]
    upgrade: bool,
}

impl Hook {
    /// Returns the report, which is empty if no file had to change.
    pub fn run(&self, schemas: &Schemas) -> Result<String> {
        let (Some(command), Some(cli)) = (env::var_os(COMMAND_VARIABLE), env::var_os(CLI_VARIABLE)) else {
            return Err(Error(format!(
                "{COMMAND_VARIABLE} or {CLI_VARIABLE} is not set. Run `adopt` yourself, and leave this command to \
                 Terragrunt. If Terragrunt ran it, upgrade Terragrunt."
            )));
        };
        let [folder, unit] = [&self.include_folder, &self.unit].map(|it| Root::at(it).map(|root| root.path));
        let (folder, unit) = (folder?, unit?);
        let mut include = IncludeFile::read(&folder)?;
        include.check_types_are_served(schemas)?;
        if include.types.is_empty() {
            return Err(Error(format!(
                "{} lists no types. Run adopt in its folder.",
                folder.join(FILE).display()
            )));
        }
        let schemas = &schemas.limited_to(&include.types);
        let root = Root::at(Path::new("."))?;

        let mut trees = Tree::read_both(&root, schemas)?;
        if command == "init" || !trees.iter().any(Tree::is_complete) {
            Layout::before_download(&trees)?.changes.apply()?;
            let status = Command::new(&cli).arg("get").stdout(io::stderr()).status();
            if !status.map_err(|error| Error::io("run", cli.as_ref(), &error))?.success() {
                return Err(Error("the modules could not be downloaded. See the message above.".to_owned()));
            }
            trees = Tree::read_both(&root, schemas)?;
        }

        let options = Options::default();
        let mut run = Run::new(&root, &options, schemas);
        let mut record = include.units.remove(&unit_name(&unit, &folder)).unwrap_or_default();
        record.source = include.source;
        // Even with no block left, the state may hold a resource that needs its provider block and safeguards.
        (run.record, run.always_generates) = (Some(record), true);
        let plan = run.plan_for(&trees)?;
        if let Some((address, reason)) = blocked_resources(&plan.verdicts).next() {
            return Err(may_go_back_error(&address, reason));
        }
        plan.layout.changes.apply()?;
        if command == "init" && self.upgrade {
            // `init -upgrade` downloads every module again, and would refuse these files. The next hook rewrites them.
            Layout::without(&trees, &[Generated::Uncommitted])?.changes.apply()?;
        }

        let mut report = Report::default();
        if plan.layout.changes.is_pending() {
            report.verdicts(&plan.verdicts);
            report.extend(plan.layout.notes);
        }
        Ok(report.text())
    }
}
