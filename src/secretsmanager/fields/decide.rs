//! What becomes of each member of the secret. Plan and apply both ask here, and nowhere else.

use std::collections::BTreeMap;

use super::members::Configured;
use super::model::Fields;

/// What the configuration asks of a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asked {
    /// It is in `fields` or `settings`, or in `fields_wo` at a create.
    Value,
    /// It is in `fields_wo`, under a new number.
    Renewal,
    /// It is new to `fields_wo`, or the plan found it missing or could not look.
    Gain,
    /// It is in `fields_wo`, and the secret was just imported.
    Seed,
    /// It is in `fields_wo`, and was written before.
    NoChange,
    /// We added it, and it is no longer configured.
    Removal,
}

/// What the secret holds of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    Nothing,
    Configured,
    /// What this resource wrote last.
    Own,
    /// Someone else's value, which the plan saw.
    Foreign,
    /// Someone else's value, written since.
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Nothing,
    Write,
    Remove,
    /// Someone else's value stays, although the configuration asks for another or for none.
    Spare,
    /// The apply fails, so that a new plan can warn.
    Refuse,
}

pub fn decide(asked: Asked, held: Held) -> Step {
    match (asked, held) {
        (Asked::NoChange, _) | (Asked::Removal, Held::Nothing) => Step::Nothing,
        (Asked::Removal, Held::Own) => Step::Remove,
        (Asked::Removal, _) => Step::Spare,
        (_, Held::Configured) => Step::Nothing,
        (Asked::Seed, Held::Foreign | Held::Unseen) | (Asked::Gain, Held::Unseen) => Step::Spare,
        (Asked::Renewal, Held::Unseen) => Step::Refuse,
        (Asked::Value | Asked::Renewal | Asked::Gain | Asked::Seed, _) => Step::Write,
    }
}

pub struct Edit {
    pub asked: BTreeMap<String, Asked>,
    pub values: Configured,
}

impl Edit {
    pub fn to_create(planned: &Fields) -> Self {
        Self::asking(planned, |_| Asked::Value)
    }

    /// In a secret whose values no plan could read: one that this run has restored, or that an update has moved to.
    pub fn to_create_unseen(planned: &Fields) -> Self {
        let is_write_only =
            |name: &String| planned.fields_wo.as_ref().is_some_and(|all| all.contains_key(name));
        Self::asking(planned, |name| if is_write_only(name) { Asked::Gain } else { Asked::Value })
    }

    pub fn between(prior: &Fields, planned: &Fields, imported: bool) -> Self {
        // A write-only value may differ on every run, so only a new number or a missing member has it written.
        let is_unchanged =
            prior.fields == planned.fields && prior.fields_wo_version == planned.fields_wo_version;
        let (old_settings, settings) = (prior.setting_values(), planned.setting_values());
        let is_in_place =
            |name: &String| prior.field_names.contains(name) && old_settings.get(name) == settings.get(name);
        let mut edit = Self::asking(planned, |name| match planned.fields {
            _ if settings.contains_key(name) && is_in_place(name) => Asked::NoChange,
            _ if settings.contains_key(name) => Asked::Value,
            None if imported => Asked::Seed,
            _ if is_unchanged && is_in_place(name) => Asked::NoChange,
            None if is_unchanged => Asked::Gain,
            None => Asked::Renewal,
            Some(_) => Asked::Value,
        });
        // Those that are left are hidden by `ignore_changes`.
        for name in planned.field_names.iter().filter(|name| !edit.values.contains_key(*name)) {
            edit.asked.insert(name.clone(), Asked::NoChange);
        }
        edit.asked.extend(
            prior.added_fields.difference(&planned.field_names).map(|name| (name.clone(), Asked::Removal)),
        );
        edit
    }

    fn asking(planned: &Fields, ask: impl Fn(&String) -> Asked) -> Self {
        let values = planned.configured();
        Self { asked: values.keys().map(|name| (name.clone(), ask(name))).collect(), values }
    }

    pub fn is_empty(&self) -> bool {
        self.asked.values().all(|asked| *asked == Asked::NoChange)
    }
}

#[cfg(test)]
mod tests {
    use super::Step::*;
    use super::{Asked, Held, decide};

    #[test]
    fn the_table() {
        let held = [Held::Nothing, Held::Configured, Held::Own, Held::Foreign, Held::Unseen];
        for (asked, steps) in [
            (Asked::Value, [Write, Nothing, Write, Write, Write]),
            (Asked::Renewal, [Write, Nothing, Write, Write, Refuse]),
            (Asked::Gain, [Write, Nothing, Write, Write, Spare]),
            (Asked::Seed, [Write, Nothing, Write, Spare, Spare]),
            (Asked::NoChange, [Nothing; 5]),
            (Asked::Removal, [Nothing, Spare, Remove, Spare, Spare]),
        ] {
            assert_eq!(held.map(|held| decide(asked, held)), steps, "{asked:?}");
        }
    }
}
