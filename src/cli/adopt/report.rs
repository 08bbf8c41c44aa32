//! What a run prints.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::{Changes, Custody};
use super::choice::Verdict;
use super::layout::View;
use super::record::type_of;
use super::state::Instance;
use super::text::shell_word;

const KEY_TYPES: [&str; 4] =
    ["aws_kms_key", "aws_kms_replica_key", "aws_kms_external_key", "aws_kms_replica_external_key"];
const VERSION_TYPE: &str = "aws_secretsmanager_secret_version";

/// Paragraphs. An empty one is left out.
#[derive(Default)]
pub struct Report(Vec<String>);

impl Report {
    pub fn say(&mut self, paragraph: impl Into<String>) {
        self.0.push(paragraph.into());
    }

    pub fn text(&self) -> String {
        let paragraphs = self.0.iter().map(|paragraph| paragraph.trim_end()).filter(|it| !it.is_empty());
        Vec::from_iter(paragraphs).join("\n\n")
    }

    pub fn list(&mut self, heading: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        let lines = String::from_iter(lines.into_iter().map(|line| format!("\n  {}", line.as_ref())));
        if !lines.is_empty() {
            self.say(format!("{heading}{lines}"));
        }
    }

    pub fn verdicts(&mut self, views: &[View]) {
        let verdicts = BTreeMap::from_iter(views.iter().flat_map(|view| &view.choice.verdicts));
        let mut by_module = |heading: &str, remark: fn(&Verdict) -> Option<String>| {
            let (mut lines, mut current) = (Vec::new(), None);
            for ((module, address), remark) in
                verdicts.iter().filter_map(|(key, it)| Some((*key, remark(it)?)))
            {
                if current.replace(module) != Some(module) {
                    lines.push(if module.is_empty() { "the root module".to_owned() } else { module.clone() });
                }
                lines.push(format!("  {address}{remark}"));
            }
            self.list(heading, lines);
        };
        by_module("Handed over:", |verdict| match verdict {
            Verdict::HandedOver => Some(String::new()),
            Verdict::HandedOverWith(other) => Some(format!(", since it is the same block as {other}")),
            _ => None,
        });
        by_module("Staying with hashicorp/aws:", |verdict| match verdict {
            Verdict::Stays(reason) => Some(format!(": {reason}.")),
            _ => None,
        });
        by_module("Given to this provider by your own files:", |it| {
            (*it == Verdict::AlreadyOurs).then(String::new)
        });
        match verdicts.values().filter(|verdict| ***verdict == Verdict::OutOfScope).count() {
            0 => {}
            count => {
                self.say(format!("Staying with hashicorp/aws, as --only or --undo asked: {count}. `adopt --all` hands them over."))
            }
        }
    }

    pub fn tainted(&mut self, adopted: &BTreeSet<String>, state: &[Instance]) {
        let is_key = |address: &str| KEY_TYPES.contains(&type_of(address));
        let tainted =
            state.iter().filter(|it| it.is_tainted && is_key(&it.block) && adopted.contains(&it.block));
        let commands =
            Vec::from_iter(tainted.map(|it| format!("terraform untaint {}", shell_word(&it.address))));
        if !commands.is_empty() {
            self.list(
                "The state has tainted keys, which an apply would replace. After `init`, keep them:",
                commands,
            );
        } else if adopted.iter().any(|address| is_key(address)) {
            self.say(
                "If the plan says that a key \"is tainted\", do not apply it: that replaces the key. Run \
                 `terraform untaint ADDRESS` first.",
            );
        }
    }

    /// Comes before anything else that `--undo` says.
    pub fn rotated(&mut self, returned: &BTreeSet<String>, state: &[Instance]) {
        let versions =
            returned.iter().filter(|address| type_of(address) == VERSION_TYPE && !is_data(address));
        let line = |address: &String| match state.iter().any(|it| it.is_rotated && it.block == *address) {
            true => format!("{address} (HAS BEEN ROTATED)"),
            false => address.clone(),
        };
        let lines = Vec::from_iter(versions.map(line));
        if !lines.is_empty() {
            self.list(
                "Warning: going back brings the faults back. Once AWS has evicted a rotated version, hashicorp/aws \
                 writes the configured value over the live one. Before you apply, look at `is_current` in \
                 `terraform state show` for each of these:",
                lines,
            );
            self.say(
                "Where it is false, keep the version with this provider (`adopt --only ADDRESS`), or stop managing \
                 it with a `removed` block that has `destroy = false`. The plan must not create anything.",
            );
        }
    }

    pub fn files(&mut self, changes: &Changes, is_done: bool) {
        let (written, removed) =
            if is_done { ("Wrote:", "Removed:") } else { ("Would write:", "Would remove:") };
        for (heading, stays) in [(written, true), (removed, false)] {
            let entries =
                changes.pending().map(|(_, entry)| entry).filter(|entry| entry.after.is_some() == stays);
            self.list(heading, entries.map(|entry| entry.shown.display().to_string()));
        }
        if changes.pending().next().is_none() {
            self.say("No file needs to change.");
        }
    }

    pub fn what_to_commit(&mut self, changes: &Changes) {
        let kept = |custody| {
            let entries =
                changes.entries().filter(move |entry| entry.custody == custody && entry.after.is_some());
            entries.map(|entry| entry.shown.to_string_lossy())
        };
        let committed = Vec::from_iter(kept(Custody::Committed).map(|path| shell_word(&path)));
        self.list(
            "Commit these, and the lock file after `init`. The -f is for a .gitignore that has *_override.tf:",
            (!committed.is_empty()).then(|| format!("git add -f -- {}", committed.join(" "))),
        );
        self.list(
            "Do not commit these, or `terraform get` fails on a fresh checkout:",
            kept(Custody::Uncommitted),
        );
    }
}

/// Modules and resources take two names each, and a data source three.
fn is_data(address: &str) -> bool {
    !address.split('.').count().is_multiple_of(2)
}
