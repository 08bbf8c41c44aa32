//! Hands Terragrunt units over.
//!
//! Terragrunt runs the CLI in a copy of the unit's source, with provider blocks that it generates there, and the copy
//! may go at any time. So adopt itself only writes a `hardened.hcl` for units to include. That holds what is to be
//! remembered, and a [`Hook`] which writes the overrides into the copy before each command.
//!
//! Nothing lists what the hook has handed over. So a resource that cannot be handed over stops the hook, unless
//! `hardened.hcl` says to leave it: it might be going back to hashicorp/aws.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use clap::{ArgAction, Args};
use ignore::WalkBuilder;

use super::changes::{Changes, Tracking, name_is_taken};
use super::choice::{Choice, Verdict, Verdicts};
use super::config::{File, Item, has_configuration, read_text};
use super::error::{Error, Result};
use super::layout::Layout;
use super::names::{Dialect, Generated, MARK, is_marked};
use super::options::Options;
use super::record::{Record, is_managed, type_of};
use super::report::{GOING_BACK, Report};
use super::root::{Plan, Run, Step};
use super::served::Served;
use super::source::Source;
use super::text::{portable, shell_word};
use super::tree::{Root, Tree, cleaned};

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
    // One that was adopted in its own files goes on like any root, until it includes hardened.hcl.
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

fn unit_blocks(unit: &Path, served: &Served) -> Vec<Item> {
    File::parse(Path::new(UNIT_FILES[0]), &unit_text(unit), served).items
}

/// The folder in this repository that the unit runs, as far as that can be told without running its functions.
/// It serves the report and the search for roots. The hook does not depend on it.
pub(super) fn local_source(unit: &Path, served: &Served) -> Option<PathBuf> {
    let blocks = unit_blocks(unit, served);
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
    candidates.filter_map(|it| cleaned(&it).canonicalize().ok()).find(|folder| has_configuration(folder))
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
struct Include {
    source: Option<Source>,
    /// Those that were served when adopt last ran by hand. A later release's new types wait for the next such run.
    types: BTreeSet<String>,
    /// By the unit's path from the file.
    units: BTreeMap<String, Record>,
    users_text: String,
}

impl Include {
    fn read(folder: &Path) -> Result<Self> {
        let (path, mut include) = (folder.join(FILE), Self::default());
        let Some(text) = path.exists().then(|| read_text(&path)).transpose()? else { return Ok(include) };
        if !is_marked(&text) {
            return Err(name_is_taken(&path));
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

    fn check_types_are_served(&self, served: &Served) -> Result<()> {
        match self.types.iter().find(|name| !served.type_names().any(|it| it == *name)) {
            Some(name) => Err(Error(format!(
                "{FILE} was written by a later release, and this one does not serve {name}. Run that release."
            ))),
            None => Ok(()),
        }
    }
}

fn unit_name(unit: &Path, include_folder: &Path) -> String {
    portable(unit.strip_prefix(include_folder).unwrap_or(unit))
}

/// The resources that stay with hashicorp/aws without having been asked to, each with the reason.
fn unasked(verdicts: &Verdicts) -> impl Iterator<Item = (String, &String)> {
    verdicts.iter().filter_map(|((module, inner), verdict)| match verdict {
        Verdict::Stays(reason) if is_managed(inner) => {
            Some((if module.is_empty() { inner.clone() } else { format!("{module}.{inner}") }, reason))
        }
        _ => None,
    })
}

fn may_go_back(address: &str, reason: &str) -> Error {
    Error(format!(
        "{address} cannot be handed over: {reason}.\n\
         It may have been handed over before, and would now leave this provider. Revert that change, or upgrade \
         this provider, or leave it with hashicorp/aws on purpose. For that, run this in the unit's folder:\n  \
         terraform-provider-hardened adopt --undo --only {}",
        shell_word(address)
    ))
}

/// The run in one unit's folder.
pub(super) fn plan_one(unit: &Path, options: &Options, served: &Served) -> Result<Plan> {
    if options.vendor || options.no_vendor || options.before_download {
        return Err(Error(
            "this is a Terragrunt unit, whose hook downloads the modules itself. Run adopt without that option."
                .to_owned(),
        ));
    }
    let mut units = Units::new(unit, options, served);
    let mut plan = units.plan(unit)?;
    let (changes, notes) = units.finish()?;
    plan.layout.changes.merge(changes, Path::new(""));
    plan.layout.notes.extend(notes);
    Ok(plan)
}

/// A run by hand, over the units under one folder. Each uses the nearest `hardened.hcl`, or a new one in that folder.
pub(super) struct Units<'a> {
    top: &'a Path,
    options: &'a Options,
    served: &'a Served,
    /// By their folders.
    groups: BTreeMap<PathBuf, Group>,
    /// The units whose blocks could not all be listed.
    unlisted: Vec<String>,
}

/// A `hardened.hcl`, and those of its units that this run covers.
#[derive(Default)]
struct Group {
    include: Include,
    /// The units that have to add the `include` block, and those that have to remove it.
    to_add: Vec<String>,
    to_remove: Vec<String>,
    is_needed: bool,
}

impl<'a> Units<'a> {
    pub fn new(top: &'a Path, options: &'a Options, served: &'a Served) -> Self {
        Self { top, options, served, groups: BTreeMap::new(), unlisted: Vec::new() }
    }

    /// New types are handed over only by a run that looks at every unit of the file.
    fn takes_new_types(&self, folder: &Path, include: &Include) -> bool {
        include.types.is_empty() || (folder.starts_with(self.top) && !self.options.undo)
    }

    pub fn plan(&mut self, unit: &Path) -> Result<Plan> {
        let (top, options, served) = (self.top, self.options, self.served);
        let folder = unit.ancestors().find(|above| above.join(FILE).exists()).unwrap_or(top);
        let earlier = Include::read(folder)?;
        earlier.check_types_are_served(served)?;
        let earlier_types = served.limited_to(&earlier.types);
        let served = if self.takes_new_types(folder, &earlier) { served } else { &earlier_types };
        if !self.groups.contains_key(folder) {
            self.groups
                .insert(folder.to_owned(), Group { include: Include::read(folder)?, ..Group::default() });
        }
        let group = self.groups.entry(folder.to_owned()).or_default();
        // Until this unit's plan has succeeded, a failure must not cost it its file.
        let (was_needed, is_new) = (group.is_needed, earlier.types.is_empty());
        group.is_needed |= !is_new;
        let (name, shown) = (unit_name(unit, folder), unit_name(unit, top));
        let includes =
            unit_blocks(unit, served).iter().any(|it| it.keyword == "include" && it.source.contains(FILE));
        let mut record = earlier.units.get(&name).cloned().unwrap_or_default();
        let mut plan = Plan { is_unit: true, ..Plan::default() };

        if options.undoes_all() && (is_new || record.is_undone() || !includes) {
            plan.layout.changes = without_generated_files(unit, served)?;
            group.to_remove.extend(includes.then_some(shown));
            // A file above this run has other units too.
            group.is_needed = was_needed || !folder.starts_with(top);
            plan.step = if includes && !is_new { Step::RemoveFiles } else { Step::NothingToHandOver };
            return Ok(plan);
        }

        let trees = preview(unit, served);
        let is_listed = !trees.is_empty() && trees.iter().all(|tree| tree.missing.is_empty());
        let broken = trees.iter().flat_map(|tree| &tree.folders).flat_map(|folder| &folder.module.errors);
        plan.warnings.list("These files could not be read:", broken.map(Error::to_string));
        if is_listed {
            options.check_addresses(&Vec::from_iter(&trees))?;
        }
        let source = options.source.clone().or(earlier.source.clone()).unwrap_or_else(Source::built_in);
        let choose = |record: &Record| choose(&trees, record, &source, served);
        trees.iter().for_each(|tree| record.follow_moves(tree));
        let before = choose(&record)?.adopted;
        // The hook may have handed everything over, and a new limit would hand the rest back.
        match includes && !is_new && !options.undo && !options.only.is_empty() {
            true => options.only.iter().for_each(|address| record.take(address)),
            false => options.apply_to(&mut record),
        }
        record.is_vendored = false;
        let choice = choose(&record)?;
        for (address, reason) in unasked(&choice.verdicts).filter(|_| !options.undo) {
            if earlier.types.contains(type_of(&address)) {
                return Err(may_go_back(&address, reason));
            }
            // The hook has never handed this type over, so nothing can be going back.
            record.withdraw(&address);
        }
        if options.undo {
            plan.warnings.extend((!is_listed).then(|| format!("{GOING_BACK} No plan may create anything.")));
            plan.warnings.handed_back(&before.difference(&choice.adopted).cloned().collect(), &[]);
        }

        let has_blocks = !choice.adopted.is_empty();
        plan.step = match (record.is_undone(), options.undo) {
            (true, _) => Step::HandAllBack,
            (false, true) => Step::HandSomeBack,
            (false, false) if has_blocks || !is_listed || includes => Step::HandOver,
            (false, false) => Step::NothingToHandOver,
        };
        (plan.verdicts, plan.lacks_include) = (choice.verdicts, has_blocks && !includes);
        group.is_needed |= plan.step != Step::NothingToHandOver;
        group.to_add.extend((plan.step == Step::HandOver && !includes).then(|| shown.clone()));
        group.include.units.insert(name, record);
        self.unlisted.extend((!is_listed && plan.step == Step::HandOver).then_some(shown));
        Ok(plan)
    }

    /// The changes to the `hardened.hcl` files, and what the user has to do about them.
    pub fn finish(mut self) -> Result<(Changes, Vec<String>)> {
        let (mut changes, mut notes) = (Changes::default(), Report::default());
        let is_one_unit = is_unit(self.top) && !self.options.recursive;
        let place = |units: &[String]| match is_one_unit {
            true => "terragrunt.hcl".to_owned(),
            false => format!("the terragrunt.hcl of {}", units.join(", ")),
        };
        for (folder, Group { mut include, to_add, to_remove, is_needed }) in std::mem::take(&mut self.groups)
        {
            if self.takes_new_types(&folder, &include) {
                include.types =
                    self.served.type_names().filter(|it| it.starts_with("aws_")).map(Into::into).collect();
            }
            include.source = self.options.source.clone().or(include.source);
            let depth = self.top.strip_prefix(&folder).map_or(0, |below| below.iter().count());
            let shown =
                Path::new(&"../".repeat(depth)).join(folder.strip_prefix(self.top).unwrap_or("".as_ref()));
            changes.set(
                folder.join(FILE),
                shown.join(FILE),
                Tracking::Committed,
                is_needed.then(|| include.text()),
            )?;

            let (beside, below): (Vec<_>, Vec<_>) =
                to_add.into_iter().partition(|it| cleaned(&self.top.join(it)) == folder);
            let paths = [
                format!("\"${{get_terragrunt_dir()}}/{FILE}\""),
                format!("find_in_parent_folders(\"{FILE}\")"),
            ];
            for (units, path) in [beside, below].iter().zip(paths).filter(|(units, _)| !units.is_empty()) {
                notes.say(format!(
                    "Nothing is handed over until you add this block to {}:\n\n\
                     include \"hardened\" {{\n  path = {path}\n}}",
                    place(units)
                ));
            }
            if !to_remove.is_empty() {
                notes.say(format!("Remove the `include` of {FILE} from {}.", place(&to_remove)));
            }
        }
        if !self.unlisted.is_empty() {
            notes.say(format!(
                "Not every module of {} is here yet. The hook hands those over too, and lists them at `terragrunt init`.",
                if is_one_unit { "this unit".to_owned() } else { self.unlisted.join(", ") }
            ));
        }
        Ok((changes, notes.paragraphs()))
    }
}

/// The unit's modules as Terragrunt last ran them, or else as its local source has them. Empty if neither is here.
fn preview(unit: &Path, served: &Served) -> Vec<Tree> {
    let cached = working_folders(unit).pop();
    let lacks_generated_blocks = cached.is_none();
    let Some(folder) = cached.or_else(|| local_source(unit, served)) else { return Vec::new() };
    // It may rest on files that Terragrunt has yet to copy or generate. The hook reports what is really wrong.
    let trees = Root::at(&folder).and_then(|root| Tree::read_both(&root, served)).unwrap_or_default();
    trees.into_iter().map(|tree| Tree { lacks_generated_blocks, ..tree }).collect()
}

/// The verdicts of both CLIs together.
fn choose(trees: &[Tree], record: &Record, source: &Source, served: &Served) -> Result<Choice> {
    let mut all = Choice::default();
    for tree in trees {
        let choice = Choice::make(tree, record, source, served)?;
        all.verdicts.extend(choice.verdicts);
        all.adopted.extend(choice.adopted);
    }
    Ok(all)
}

/// Removes what the hook has written in the unit's cache.
fn without_generated_files(unit: &Path, served: &Served) -> Result<Changes> {
    let mut changes = Changes::default();
    for cached in working_folders(unit) {
        let root = Root::at(&cached)?;
        let layout = Layout::empty(&root, &Tree::read_both(&root, served)?)?;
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
    pub fn run(&self, served: &Served) -> Result<String> {
        let (Some(command), Some(cli)) = (env::var_os(COMMAND_VARIABLE), env::var_os(CLI_VARIABLE)) else {
            return Err(Error(format!(
                "{COMMAND_VARIABLE} or {CLI_VARIABLE} is not set. Run `adopt` yourself, and leave this command to \
                 Terragrunt. If Terragrunt ran it, upgrade Terragrunt."
            )));
        };
        let [folder, unit] = [&self.include_folder, &self.unit].map(|it| Root::at(it).map(|root| root.path));
        let (folder, unit) = (folder?, unit?);
        let mut include = Include::read(&folder)?;
        include.check_types_are_served(served)?;
        if include.types.is_empty() {
            return Err(Error(format!(
                "{} lists no types. Run adopt in its folder.",
                folder.join(FILE).display()
            )));
        }
        let served = &served.limited_to(&include.types);
        let root = Root::at(Path::new("."))?;

        let mut trees = Tree::read_both(&root, served)?;
        if command == "init" || !trees.iter().any(Tree::is_complete) {
            Layout::before_download(&trees)?.changes.apply()?;
            let status = Command::new(&cli).arg("get").stdout(io::stderr()).status();
            if !status.map_err(|error| Error::io("run", cli.as_ref(), &error))?.success() {
                return Err(Error("the modules could not be downloaded. See the message above.".to_owned()));
            }
            trees = Tree::read_both(&root, served)?;
        }

        let options = Options::default();
        let mut run = Run::new(&root, &options, served);
        let mut record = include.units.remove(&unit_name(&unit, &folder)).unwrap_or_default();
        record.source = include.source;
        // Even with no block left, the state may hold a resource that needs its provider block and safeguards.
        (run.record, run.always_generates) = (Some(record), true);
        let plan = run.plan_for(&trees)?;
        if let Some((address, reason)) = unasked(&plan.verdicts).next() {
            return Err(may_go_back(&address, reason));
        }
        plan.layout.changes.apply()?;
        if command == "init" && self.upgrade {
            // It downloads every module afresh, and would refuse these. The next command's hook writes them again.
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
