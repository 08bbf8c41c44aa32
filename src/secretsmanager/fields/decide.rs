//! What becomes of each member of the secret.

use std::collections::BTreeMap;

use super::members::Members;
use super::model::Fields;
use crate::tfplugin::Secret;

/// What the configuration asks of a member.
#[derive(Clone, Debug)]
pub enum Asked {
    Value(Secret),
    /// We added it, and it is no longer configured.
    Removal,
}

/// What the secret holds of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    Nothing,
    Configured,
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step<'a> {
    Nothing,
    Write(&'a Secret),
    Remove,
}

pub fn decide(asked: &Asked, held: Held) -> Step<'_> {
    match (asked, held) {
        (Asked::Value(_), Held::Configured) | (Asked::Removal, Held::Nothing) => Step::Nothing,
        (Asked::Value(value), _) => Step::Write(value),
        (Asked::Removal, _) => Step::Remove,
    }
}

pub struct Edit(pub BTreeMap<String, Asked>);

impl Edit {
    pub fn between(prior: &Fields, planned: &Fields) -> Self {
        let mut set = planned.fields.clone().or_else(|| planned.fields_wo.clone()).unwrap_or_default();
        // A write-only value may differ on every run, so only a new number or a missing member has it written.
        if prior.fields == planned.fields && prior.fields_wo_version == planned.fields_wo_version {
            set.retain(|name, _| !prior.field_names.contains(name));
        }
        let dropped =
            prior.added_fields.difference(&planned.field_names).map(|name| (name.clone(), Asked::Removal));
        Self(set.into_iter().map(|(name, value)| (name, Asked::Value(value))).chain(dropped).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn removes(&self, name: &str) -> bool {
        matches!(self.0.get(name), Some(Asked::Removal))
    }

    /// Returns whether anything changed.
    pub fn apply(&self, members: &mut Members) -> bool {
        let before = members.to_json();
        for (name, asked) in &self.0 {
            let held = match asked {
                _ if !members.has(name) => Held::Nothing,
                Asked::Value(value) if members.holds(name, value) => Held::Configured,
                _ => Held::Other,
            };
            match decide(asked, held) {
                Step::Nothing => {}
                Step::Write(value) => members.set(name, value),
                Step::Remove => members.remove(name),
            }
        }
        members.to_json() != before
    }
}
