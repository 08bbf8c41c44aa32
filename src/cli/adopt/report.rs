//! Writes the report that adopt prints: in full for one root or unit, and as one summary for many.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::{Changes, Tracking};
use super::error::Error;
use super::options::Options;
use super::record::{is_managed, type_of};
use super::root::{RootPlan, RunKind};
use super::selection::{Verdict, Verdicts};
use super::state::{Instance, is_key};
use super::text::{pluralized, shell_word};

const VERSION_TYPE: &str = "aws_secretsmanager_secret_version";

pub const GOING_BACK: &str = "Warning: going back brings the faults back. Once AWS has evicted a rotated version, \
                              hashicorp/aws writes the configured value over the live one.";

pub fn for_one_root(plan: &RootPlan, options: &Options) -> String {
    let mut report = plan.warnings.clone();
    report.verdicts(&plan.verdicts);
    if plan.kind == RunKind::NothingToHandOver && !options.undo {
        report.push("There is nothing to hand over.");
    }
    report.tainted(plan.tainted_keys.clone(), has_key(plan));
    report.files(&plan.layout.changes, options.writes());
    report.what_to_commit(&plan.layout.changes);
    report.extend(plan.layout.notes.iter().cloned());
    report.extend(plan.layout.outside_root.iter().map(|folder| {
        format!(
            "{} lies outside this root. Other roots that call it are stopped until they are adopted too: run \
             `adopt --recursive` above them all.",
            folder.display()
        )
    }));
    report.next_steps([plan], &plan.layout.changes, options);
    report.text()
}

/// `plans` are by the folder's name. Their changes have been merged into `changes`.
pub fn for_many_roots(
    plans: &BTreeMap<String, RootPlan>,
    refused: &BTreeMap<String, Error>,
    changes: &Changes,
    notes: Report,
    options: &Options,
) -> String {
    let mut report = Report::default();
    report.by_root(plans, |plan| plan.warnings.0.clone());

    let count = |plan: &RootPlan, is_counted: fn(&Verdict) -> bool| {
        plan.verdicts.values().filter(|it| is_counted(it)).count()
    };
    let handed_over = plans.iter().map(|(name, plan)| (name, count(plan, Verdict::is_handed_over)));
    let lines = handed_over
        .filter(|(_, count)| *count > 0)
        .map(|(name, it)| format!("{name}: {}", pluralized(it, "block")));
    report.list("Handed over:", lines);
    let staying = plans.iter().flat_map(|(name, plan)| {
        let lines = by_module(&plan.verdicts, reason_to_stay);
        let heading = (!lines.is_empty()).then(|| name.clone());
        heading.into_iter().chain(lines.into_iter().map(|line| format!("  {line}")))
    });
    report.list("Staying with hashicorp/aws:", staying);
    report.by_root(plans, |plan| {
        let mut tainted = Report::default();
        tainted.tainted(plan.tainted_keys.clone(), false);
        [tainted.0, Vec::from_iter(plan.layout.notes.iter().cloned())].concat()
    });
    report.tainted(Vec::new(), plans.values().any(has_key));
    report.files(changes, options.writes());
    report.what_to_commit(changes);
    report.extend(notes.0);
    let reason = |(name, error): (&String, &Error)| format!("{name}: {}", error.0.replace('\n', "\n    "));
    report.list("Refused, and left as they were:", refused.iter().map(reason));

    let total = |is_counted| plans.values().map(|plan| count(plan, is_counted)).sum::<usize>();
    report.push(format!(
        "{}: {} refused, {} with nothing to hand over. {} handed over, {} staying for a reason, {} staying as asked.",
        pluralized(plans.len() + refused.len(), "root"),
        refused.len(),
        plans.values().filter(|plan| plan.kind == RunKind::NothingToHandOver).count(),
        pluralized(total(Verdict::is_handed_over), "block"),
        total(|it| matches!(it, Verdict::Stays(_))),
        total(|it| *it == Verdict::OutOfScope),
    ));
    report.next_steps(plans.values(), changes, options);
    report.text()
}

fn has_key(plan: &RootPlan) -> bool {
    plan.verdicts.iter().any(|((_, address), verdict)| verdict.is_handed_over() && is_key(address))
}

fn reason_to_stay(verdict: &Verdict) -> Option<String> {
    match verdict {
        Verdict::Stays(reason) => Some(format!(": {reason}.")),
        _ => None,
    }
}

/// The addresses that have a remark, each under the address of its module.
fn by_module(verdicts: &Verdicts, remark: fn(&Verdict) -> Option<String>) -> Vec<String> {
    let (mut lines, mut current) = (Vec::new(), None);
    for ((module, address), remark) in verdicts.iter().filter_map(|(key, it)| Some((key, remark(it)?))) {
        if current.replace(module) != Some(module) {
            lines.push(if module.is_empty() { "the root module".to_owned() } else { module.clone() });
        }
        lines.push(format!("  {address}{remark}"));
    }
    lines
}

/// The paragraphs of a report.
#[derive(Clone, Default)]
pub struct Report(Vec<String>);

impl Report {
    pub fn push(&mut self, paragraph: impl Into<String>) {
        self.0.push(paragraph.into());
    }

    pub fn extend(&mut self, paragraphs: impl IntoIterator<Item = String>) {
        self.0.extend(paragraphs);
    }

    pub fn text(&self) -> String {
        self.0.join("\n\n")
    }

    pub fn paragraphs(self) -> Vec<String> {
        self.0
    }

    /// An empty list is left out.
    pub fn list(&mut self, heading: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        let lines = String::from_iter(lines.into_iter().map(|line| format!("\n  {}", line.as_ref())));
        if !lines.is_empty() {
            self.push(format!("{heading}{lines}"));
        }
    }

    /// Adds each distinct paragraph once, after the names of the roots that have it.
    fn by_root(&mut self, plans: &BTreeMap<String, RootPlan>, paragraphs: impl Fn(&RootPlan) -> Vec<String>) {
        let mut roots: indexmap::IndexMap<String, Vec<&str>> = indexmap::IndexMap::new();
        for (name, plan) in plans {
            paragraphs(plan).into_iter().for_each(|paragraph| roots.entry(paragraph).or_default().push(name));
        }
        self.extend(roots.iter().map(|(paragraph, names)| format!("In {}:\n{paragraph}", names.join(", "))));
    }

    pub fn verdicts(&mut self, verdicts: &Verdicts) {
        let handed_over = by_module(verdicts, |verdict| match verdict {
            Verdict::HandedOver => Some(String::new()),
            Verdict::HandedOverWith(other) => Some(format!(", since it is the same block as {other}")),
            _ => None,
        });
        self.list("Handed over:", handed_over);
        self.list("Staying with hashicorp/aws:", by_module(verdicts, reason_to_stay));
        let already_ours = by_module(verdicts, |it| (*it == Verdict::AlreadyOurs).then(String::new));
        self.list("Given to this provider by your own files:", already_ours);
        let count = verdicts.values().filter(|verdict| **verdict == Verdict::OutOfScope).count();
        if count > 0 {
            self.push(format!(
                "Staying with hashicorp/aws, as --only or --undo asked: {count}. `adopt --all` hands them over."
            ));
        }
    }

    fn tainted(&mut self, commands: Vec<String>, has_key: bool) {
        if commands.is_empty() && has_key {
            self.push(
                "If the plan says that a key \"is tainted\", run `terraform untaint ADDRESS` before you apply. \
                 This provider refuses to replace it, but only after its policy and grants have been destroyed.",
            );
        }
        self.list(
            "The state has tainted keys. This provider refuses to replace them, so an apply would fail. After \
             `init`, untaint them:",
            commands,
        );
    }

    /// The warning about rotated versions comes before anything else that `--undo` says.
    pub fn handed_back(&mut self, addresses: &BTreeSet<String>, state: &[Instance]) {
        let versions =
            addresses.iter().filter(|address| type_of(address) == VERSION_TYPE && is_managed(address));
        let line = |address: &String| match state.iter().any(|it| it.is_rotated && it.block == *address) {
            true => format!("{address} (HAS BEEN ROTATED)"),
            false => address.clone(),
        };
        let lines = Vec::from_iter(versions.map(line));
        if !lines.is_empty() {
            let advice =
                "Before you apply, look at `is_current` in `terraform state show` for each of these:";
            self.list(&format!("{GOING_BACK} {advice}"), lines);
            self.push(
                "Where it is false, keep the version with this provider (`adopt --only ADDRESS`), or stop managing \
                 it with a `removed` block that has `destroy = false`. The plan must not create anything.",
            );
        }
        self.list("Handed back to hashicorp/aws:", addresses);
    }

    fn files(&mut self, changes: &Changes, is_done: bool) {
        let paths = |is_kept: bool| {
            let entries =
                changes.pending().map(|(_, entry)| entry).filter(move |it| it.after.is_some() == is_kept);
            entries.map(|entry| &entry.display_path)
        };
        let (written, removed) =
            if is_done { ("Wrote:", "Removed:") } else { ("Would write:", "Would remove:") };
        self.list(written, paths(true).map(|path| path.to_string_lossy()));
        self.list(
            removed,
            paths(false).chain(changes.git_folders.values()).map(|path| path.to_string_lossy()),
        );
        if !changes.is_pending() {
            self.push("No file needs to change.");
        }
    }

    fn what_to_commit(&mut self, changes: &Changes) {
        let kept =
            |tracking| changes.kept().filter(move |it| it.tracking == tracking).map(|it| &it.display_path);
        let committed = kept(Tracking::Committed).chain(&changes.vendored);
        let committed = Vec::from_iter(committed.map(|path| shell_word(&path.to_string_lossy())));
        self.list(
            "Commit these, and the lock file after `init`. The -f is for a .gitignore that has *_override.tf:",
            (!committed.is_empty()).then(|| format!("git add -f -- {}", committed.join(" "))),
        );
        self.list(
            "Do not commit these, or `terraform get` fails on a fresh checkout:",
            kept(Tracking::Uncommitted).map(|path| path.to_string_lossy()),
        );
        self.list(
            "Never commit these. They hold credentials from your private files:",
            kept(Tracking::Private).map(|path| path.to_string_lossy()),
        );
    }

    fn next_steps<'a>(
        &mut self,
        plans: impl IntoIterator<Item = &'a RootPlan>,
        changes: &Changes,
        options: &Options,
    ) {
        if !options.writes() {
            let advice = "Nothing was written. To write it, run adopt without --dry-run and --check.";
            return self.extend(changes.is_pending().then(|| advice.to_owned()));
        }
        for (kind, is_unit) in BTreeSet::from_iter(plans.into_iter().map(|plan| (plan.kind, plan.is_unit))) {
            let cli = if is_unit { "terragrunt" } else { "terraform" };
            self.push(match kind {
                RunKind::NothingToHandOver => continue,
                RunKind::BeforeDownload => "Next: `terraform get`, and then adopt.".to_owned(),
                RunKind::HandOver => format!(
                    "Next: `{cli} init` and `{cli} plan`. A switch changes the output hardened_guard, and no \
                     resource. Apply it, so that the state records the provider."
                ),
                RunKind::HandSomeBack => format!("Next: `{cli} init`, and apply the plan if it changes no resource."),
                RunKind::HandAllBack => format!(
                    "Next: `{cli} init`, and apply the plan if it changes no resource, in each workspace. Then run \
                     `adopt --undo` again, to remove the generated files."
                ),
                RunKind::RemoveFiles if is_unit => "Commit that. In every other checkout, clear Terragrunt's cache.".to_owned(),
                RunKind::RemoveFiles => {
                    "Commit that. In every other checkout and data folder, run `adopt --undo` before the next plan."
                        .to_owned()
                }
            });
        }
    }
}
