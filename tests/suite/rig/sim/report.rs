//! The diagnostics and planned changes of a [`Sim`](super::Sim) command, with assertions on them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value as Json;
use terraform_provider_hardened::tfplugin::lifecycle::Instance;
use terraform_provider_hardened::tfplugin::{Diagnostic, PathStep, Value};

use super::config::{display_json, split_reference, value_at};
use super::state::{State, Stored};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    NoOp,
    Create,
    Update,
    Replace,
    Delete,
}

#[derive(Clone)]
pub(super) struct Change {
    pub action: Action,
    pub prior: Instance,
    pub planned: Instance,
    pub replacing: Vec<&'static str>,
}

/// An error or a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub address: String,
    /// Such as `replica[0].region`; empty if it is about the whole block.
    pub path: String,
    pub summary: String,
    pub detail: String,
}

impl Message {
    pub fn says(&self, fragment: &str) -> bool {
        format!("{}: {}", self.summary, self.detail).contains(fragment)
    }
}

/// The outcome of a command. An apply's report includes the actions and warnings of its plan.
#[derive(Clone, Default)]
#[must_use = "say what is expected, for example with `.expect_success()`"]
pub struct Report {
    pub errors: Vec<Message>,
    pub warnings: Vec<Message>,
    /// Whether the command was interrupted or killed.
    pub stopped: bool,
    pub(super) changes: BTreeMap<String, Change>,
    /// The data sources and ephemeral resources that the plan read.
    pub(super) lookups: BTreeMap<String, Value>,
    /// The data sources and ephemeral resources that the apply must read or open.
    pub(super) deferred: BTreeSet<String>,
    /// The state that the plan started from.
    pub(super) base: State,
    pub(super) refreshed: State,
    /// The addresses that an apply has created or updated, or found up to date.
    pub(super) finished: BTreeSet<String>,
    pub(super) config: BTreeMap<String, Json>,
    pub(super) result: Json,
}

impl Report {
    /// Adds diagnostics to the report. Returns whether they were free of errors.
    pub(super) fn record(&mut self, address: &str, found: impl IntoIterator<Item = Diagnostic>) -> bool {
        let mut no_errors = true;
        for diagnostic in found {
            no_errors &= !diagnostic.is_error();
            let list = if diagnostic.is_error() { &mut self.errors } else { &mut self.warnings };
            let step = |step: &PathStep| match step {
                PathStep::Attribute(name) => format!(".{name}"),
                PathStep::Index(index) => format!("[{index}]"),
            };
            let path = diagnostic.path.iter().map(step).collect::<String>().replacen('.', "", 1);
            let Diagnostic { summary, detail, .. } = diagnostic;
            assert!(!summary.is_empty(), "{address} gave a diagnostic with no summary: {detail}");
            let message = Message { address: address.to_owned(), path, summary, detail };
            // One command validates and plans the same block several times.
            if !list.contains(&message) {
                list.push(message);
            }
        }
        no_errors
    }

    #[track_caller]
    pub fn action(&self, address: &str) -> Action {
        self.changes.get(address).unwrap_or_else(|| panic!("{address} was not planned:\n{self}")).action
    }

    /// Every action other than `NoOp`, by address.
    pub fn changes(&self) -> Vec<(&str, Action)> {
        self.actions().filter(|(_, action)| *action != Action::NoOp).collect()
    }

    /// The planned value of `type.name` or of `type.name.attribute`, with `(known after apply)` in it.
    #[track_caller]
    pub fn planned(&self, reference: &str) -> Json {
        let (address, path) = split_reference(reference);
        let object = self.changes.get(&address).map(|it| &it.planned.state).or(self.lookups.get(&address));
        value_at(&display_json(object.unwrap_or_else(|| panic!("{address} was not planned:\n{self}"))), &path)
    }

    /// The object as the plan found it, after the refresh.
    pub fn prior(&self, address: &str) -> Option<&Stored> {
        self.refreshed.get(address)
    }

    /// Every address that was planned.
    pub fn actions(&self) -> impl Iterator<Item = (&str, Action)> {
        self.changes.iter().map(|(address, change)| (address.as_str(), change.action))
    }

    /// Whether an apply has created or updated it, or found nothing to do.
    pub fn has_finished(&self, address: &str) -> bool {
        self.finished.contains(address)
    }

    /// The attributes that the plan marks with "forces replacement", and whose new value it knows.
    pub fn known_causes_of_replacement(&self, address: &str) -> Vec<&str> {
        let Change { planned, replacing, .. } = &self.changes[address];
        replacing.iter().copied().filter(|name| planned.state.get(name).is_known()).collect()
    }

    /// The result of a data source, an ephemeral resource, a list or a function.
    #[track_caller]
    pub fn value(&self) -> Json {
        self.expect_success().result.clone()
    }

    /// Asserts that there was no error.
    #[track_caller]
    pub fn expect_success(&self) -> &Self {
        assert!(self.errors.is_empty(), "expected no error:\n{self}");
        self
    }

    /// Asserts that there was no error and no change.
    #[track_caller]
    pub fn assert_empty(&self) -> &Self {
        self.assert_changes(&[])
    }

    /// Asserts that there was no error, and that the changes were exactly these.
    #[track_caller]
    pub fn assert_changes(&self, expected: &[(&str, Action)]) -> &Self {
        let mut expected = expected.to_vec();
        expected.sort_by_key(|(address, _)| *address);
        assert!(self.expect_success().changes() == expected, "expected the changes {expected:?}:\n{self}");
        self
    }

    /// Asserts that there was no error, and that `address` has this action.
    #[track_caller]
    pub fn assert_action(&self, address: &str, action: Action) -> &Self {
        assert!(
            self.expect_success().action(address) == action,
            "expected {action:?} for {address}:\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn assert_error(&self, fragment: &str) -> &Self {
        self.assert_among("error", &self.errors, None, fragment)
    }

    /// Asserts an error on the attribute `path`.
    #[track_caller]
    pub fn assert_error_at(&self, path: &str, fragment: &str) -> &Self {
        self.assert_among("error", &self.errors, Some(path), fragment)
    }

    #[track_caller]
    pub fn assert_warning(&self, fragment: &str) -> &Self {
        self.assert_among("warning", &self.warnings, None, fragment)
    }

    #[track_caller]
    pub fn assert_warning_at(&self, path: &str, fragment: &str) -> &Self {
        self.assert_among("warning", &self.warnings, Some(path), fragment)
    }

    #[track_caller]
    pub fn assert_no_warnings(&self) -> &Self {
        assert!(self.warnings.is_empty(), "expected no warning:\n{self}");
        self
    }

    /// Asserts that no error or warning contains `fragment`.
    #[track_caller]
    pub fn assert_never_says(&self, fragment: &str) -> &Self {
        let said = self.errors.iter().chain(&self.warnings).any(|message| message.says(fragment));
        assert!(!said, "did not expect {fragment:?}:\n{self}");
        self
    }

    #[track_caller]
    fn assert_among(&self, noun: &str, messages: &[Message], path: Option<&str>, fragment: &str) -> &Self {
        let found = messages.iter().any(|it| it.says(fragment) && path.is_none_or(|path| it.path == path));
        let place = path.map(|path| format!(" at {path:?}")).unwrap_or_default();
        assert!(found, "no {noun}{place} says {fragment:?}:\n{self}");
        self
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (address, Change { action, prior, planned, .. }) in &self.changes {
            writeln!(f, "{action:?} {address}")?;
            let (Value::Map(before), Value::Map(after)) = (&prior.state, &planned.state) else { continue };
            for (name, value) in after.iter().filter(|(name, value)| before[*name] != **value) {
                writeln!(f, "    {name}: {} -> {}", display_json(&before[name]), display_json(value))?;
            }
        }
        for (label, messages) in [("Warning", &self.warnings), ("Error", &self.errors)] {
            for Message { address, path, summary, detail } in messages {
                writeln!(f, "{label} ({}): {summary}", format!("{address} {path}").trim())?;
                writeln!(f, "    {}", detail.replace('\n', "\n    "))?;
            }
        }
        Ok(())
    }
}
