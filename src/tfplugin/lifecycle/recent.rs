//! Telling a stale read from drift, by remembering for a while what our own writes replaced.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::tfplugin::schema::{Attribute, Block};
use crate::tfplugin::value::json::{from_json, to_json};
use crate::tfplugin::{Attr, Context, Field, Note, Provider, Value, now};

#[derive(Default, Serialize, Deserialize)]
struct Superseded {
    /// Unix time of the latest write.
    at: i64,
    values: BTreeMap<String, serde_json::Value>,
}

impl Note for Superseded {
    const KEY: &'static str = "superseded";
}

impl<P: Provider> Context<P> {
    /// Records that a create replaced `old`. An update needs no such call: its prior state tells.
    pub fn superseded<M, T: Attr>(&self, field: Field<M, T>, old: &T) {
        if !T::SENSITIVE {
            note(self, field.name(), &old.to_value());
        }
    }
}

fn recall<P: Provider>(cx: &Context<P>) -> Superseded {
    let is_recent = |note: &Superseded| now().as_second().abs_diff(note.at) < P::READ_LAG.as_secs();
    cx.recall().filter(is_recent).unwrap_or_else(|| {
        cx.forget::<Superseded>();
        Superseded::default()
    })
}

fn note<P: Provider>(cx: &Context<P>, name: &str, old: &Value) {
    let mut values = recall(cx).values;
    values.insert(name.to_owned(), to_json(old));
    cx.remember(&Superseded { at: now().as_second(), values });
}

pub(super) fn note_update<P: Provider>(cx: &Context<P>, block: &Block, prior: &Value, updated: &Value) {
    let tracked = block.attributes.iter().filter(|attribute| {
        let flags = attribute.flags;
        !flags.sensitive && !flags.write_only && !flags.volatile
    });
    for Attribute { name, .. } in tracked.filter(|each| prior.get(each.name) != updated.get(each.name)) {
        note(cx, name, prior.get(name));
    }
}

/// Whether an attribute of `fresh` has gone back to what a recent write of ours replaced.
pub(super) fn looks_stale<P: Provider>(cx: &Context<P>, block: &Block, prior: &Value, fresh: &Value) -> bool {
    let superseded = recall(cx).values;
    block.attributes.iter().any(|attribute| {
        let fresh = fresh.get(attribute.name);
        let old = superseded.get(attribute.name).and_then(|old| from_json(old, &attribute.ty).ok());
        old.is_some_and(|old| {
            attribute.equivalent(&old, fresh) && !attribute.equivalent(prior.get(attribute.name), fresh)
        })
    })
}
