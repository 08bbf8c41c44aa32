//! The `adopt` command: hands a configuration's resources to this provider, by override files.
//!
//! A run reads the [`tree`] of modules, makes a [`choice`] for each resource, works out the [`wiring`] of
//! provider configurations, and turns both into a [`layout`] of files. Only then does it write anything.

mod changes;
mod choice;
mod config;
mod error;
mod fingerprint;
mod gitignore;
mod guard;
mod layout;
mod mirror;
mod names;
mod options;
mod overrides;
mod record;
mod report;
mod safeguards;
mod served;
mod source;
mod state;
mod text;
mod tree;
mod undo;
mod wiring;

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

pub use error::Error;
pub use options::Options;
pub use served::Served;

use choice::Choice;
use error::Result;
use layout::{Layout, View};
use names::{Dialect, Generated};
use record::Record;
use report::Report;
use source::Source;
use tree::{Root, Tree};

pub struct Outcome {
    pub report: String,
    /// Whether `--check` found something to change.
    pub fails_check: bool,
}

pub fn run(options: &Options, served: &Served) -> Result<Outcome> {
    let data_folder = env::var_os("TF_DATA_DIR").filter(|folder| !folder.is_empty());
    let root = Root {
        path: options.dir.canonicalize().map_err(|error| Error::io("read", &options.dir, &error))?,
        data_folder: tree::cleaned(
            &data_folder.map_or_else(|| Root::DEFAULT_DATA_FOLDER.into(), PathBuf::from),
        ),
    };
    let mut trees = vec![Tree::read(&root, Dialect::Terraform, served)?];
    if trees.iter().flat_map(|tree| &tree.folders).any(|folder| folder.module.has_tofu_files) {
        trees.push(Tree::read(&root, Dialect::Tofu, served)?);
    }

    trees.iter().try_for_each(Tree::check_has_one_root)?;

    let mut run = Run { options, served, root: &root, trees: &trees, report: Report::default() };
    let (layout, next_steps) = run.decide()?;
    let (mut report, writes) = (run.report, !options.dry_run && !options.check);
    if writes {
        let name = |path: &Path| path.file_name().and_then(|name| Generated::named(name.to_str()?));
        layout.changes.apply(|path| name(path) == Some(Generated::Guard))?;
    }
    let is_change = layout.changes.pending().next().is_some();
    report.files(&layout.changes, writes);
    report.what_to_commit(&layout.changes);
    layout.notes.iter().for_each(|note| report.say(note));
    match (writes, is_change) {
        (true, false) if options.undo => {}
        (true, _) => report.say(next_steps),
        (false, true) => {
            report.say("Nothing was written. To write it, run adopt without --dry-run and --check.")
        }
        (false, false) => {}
    }
    Ok(Outcome { report: report.text(), fails_check: options.check && is_change })
}

struct Run<'a> {
    options: &'a Options,
    served: &'a Served,
    root: &'a Root,
    /// Terraform's, and OpenTofu's if there are files that only it reads.
    trees: &'a [Tree],
    report: Report,
}

impl<'a> Run<'a> {
    /// The files that there are to be, and what the user does next.
    fn decide(&mut self) -> Result<(Layout, &'static str)> {
        let Self { options, root, trees, .. } = *self;
        if options.before_download {
            return Ok((Layout::before_download(trees)?, "Next: `terraform get`, and then adopt."));
        }
        let earlier = guard::read(root)?;
        let required = || trees.iter().find_map(|tree| Source::required_by(&tree.folders[Tree::ROOT].module));
        let remembered = earlier.as_ref().and_then(|record| record.source.clone());
        let source = options.source.clone().or(remembered).or_else(required).unwrap_or_else(Source::built_in);

        // Without the committed files, whatever is left comes from before another checkout went back.
        let committed = [Generated::Providers, Generated::Override];
        let is_gone = |tree: &Tree| {
            committed.iter().all(|kind| !tree.folders[Tree::ROOT].module.generated.contains(kind))
        };
        let is_last_step = earlier.as_ref().map_or_else(|| trees.iter().all(is_gone), Record::is_undone);
        if options.undo && options.only.is_empty() && is_last_step {
            let next = "Commit that. In every other checkout and data folder, run `adopt --undo` before the next plan.";
            return Ok((undo::finish(root, trees, &source)?, next));
        }
        let earlier = match earlier {
            None if options.undo => self.as_if_all_adopted(&source)?,
            earlier => earlier.unwrap_or_default(),
        };
        self.hand_over(earlier, &source)
    }

    /// What `--undo` has to assume when the guard has been lost.
    fn as_if_all_adopted(&self, source: &Source) -> Result<Record> {
        let mut record = Record::default();
        for tree in self.trees {
            record.adopted.extend(Choice::make(tree, &Record::default(), source, self.served)?.adopted);
        }
        Ok(record)
    }

    fn hand_over(&mut self, mut earlier: Record, source: &Source) -> Result<(Layout, &'static str)> {
        let Self { options, served, root, trees, .. } = *self;
        let complete = self.complete_trees()?;
        let before_moves = earlier.adopted.clone();
        complete.iter().for_each(|tree| earlier.follow_moves(tree));
        let mut record = earlier.clone();
        options.apply_to(&mut record, &complete)?;
        let view = |tree| Ok(View { tree, choice: Choice::make(tree, &record, source, served)? });
        let views = complete.iter().copied().map(view).collect::<Result<Vec<_>>>()?;

        let adopted = BTreeSet::from_iter(views.iter().flat_map(|view| view.choice.adopted.iter().cloned()));
        let state = state::instances(root);
        if options.undo {
            let returned = BTreeSet::from_iter(earlier.adopted.difference(&record.adopted).cloned());
            self.report.rotated(&returned, &state);
            self.report.list("Handed back to hashicorp/aws:", &returned);
        } else if record.is_limited() {
            let heading = "These were handed over, and are no longer in the configuration. If one has a new address \
                           and no `moved` block, add that with --only before you plan:";
            self.report
                .list(heading, before_moves.iter().filter(|it| !record::is_among(it, &adopted, &complete)));
        }
        self.report.verdicts(&views);
        let mut folders = trees.iter().flat_map(|tree| &tree.folders);
        if adopted.is_empty() && folders.all(|folder| folder.module.generated.is_empty()) {
            self.report.say("There is nothing to hand over.");
            return Ok((Layout::default(), ""));
        }
        self.report.tainted(&adopted, &state);

        // What only the other CLI sees is not forgotten.
        record.adopted.retain(|_| complete.len() < trees.len());
        record.adopted.extend(adopted);
        record.source = Some(source.clone());
        let next = match (record.is_undone(), options.undo) {
            (true, _) => {
                "Next: `terraform init`, and apply the plan if it is empty, in each workspace. Then run \
                 `adopt --undo` again, to remove the generated files."
            }
            (false, true) => "Next: `terraform init`, and apply the plan if it is empty.",
            (false, false) => {
                "Next: `terraform init` and `terraform plan`. A switch plans no changes. Apply it all the same, so \
                 that the state records the provider."
            }
        };
        Ok((Layout::new(root, trees, &views, &record, source, served)?, next))
    }

    /// The trees whose modules are all there. The guard stops the CLI of any other.
    fn complete_trees(&mut self) -> Result<Vec<&'a Tree>> {
        let (complete, others): (Vec<_>, Vec<_>) = self.trees.iter().partition(|tree| tree.is_complete());
        let lacking = others.iter().filter(|tree| !tree.missing.is_empty()).map(|tree| {
            format!(
                "not downloaded to {}: {}. Run `{} get`, and then adopt. If `get` refuses a generated file, run \
                 `adopt --before-download` first.",
                self.root.data_folder.display(),
                tree.missing.join(", "),
                tree.dialect.command(),
            )
        });
        match (complete.is_empty(), lacking.into_iter().next_back()) {
            (true, Some(message)) => return Err(Error(message)),
            (true, None) => {
                let folder = self.root.path.display();
                return Err(Error(format!(
                    "{folder} has no configuration files. Name the root module's folder."
                )));
            }
            (false, Some(message)) => {
                self.report.say(format!("Plans with one of the two CLIs will stop, for these are {message}"))
            }
            (false, None) => {}
        }
        Ok(complete)
    }
}
