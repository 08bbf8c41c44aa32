//! An omitted argument does not undo what someone else has set.
//!
//! A plan cannot tell an argument that the user has just removed from one that was never there. So a refresh notes
//! each value that it finds changed, and the plan keeps that value for as long as the block omits the argument.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::tfplugin::schema::{Attribute, Block};
use crate::tfplugin::value::json::to_json;
use crate::tfplugin::{Context, Field, Model, Note, Value};

/// The values that someone else has set, by attribute.
#[derive(Default, Serialize, Deserialize)]
struct OutsideChanges(BTreeMap<String, serde_json::Value>);

impl Note for OutsideChanges {
    const KEY: &'static str = "outside_changes";
}

impl OutsideChanges {
    fn has(&self, attribute: &Attribute, state: &Value) -> bool {
        self.0.get(attribute.name) == Some(&to_json(state.get(attribute.name)))
    }
}

fn tracked(block: &Block) -> impl Iterator<Item = &Attribute> {
    block.attributes.iter().filter(|attribute| attribute.flags.keeps_outside_change)
}

/// Keeps the notes that still describe `state`, and adds one for each value that `is_new`.
fn save<P>(cx: &Context<P>, block: &Block, state: &Value, is_new: impl Fn(&str) -> bool) {
    let known: OutsideChanges = cx.recall().unwrap_or_default();
    let theirs = tracked(block).filter(|it| is_new(it.name) || known.has(it, state));
    let theirs = theirs.map(|it| (it.name, state.get(it.name))).filter(|(_, value)| !value.is_blank());
    match BTreeMap::from_iter(theirs.map(|(name, value)| (name.to_owned(), to_json(value)))) {
        none if none.is_empty() => cx.forget::<OutsideChanges>(),
        some => cx.remember(&OutsideChanges(some)),
    }
}

pub(super) fn note_refresh<P>(cx: &Context<P>, block: &Block, prior: &Value, fresh: &Value) {
    save(cx, block, fresh, |name| prior.get(name) != fresh.get(name));
}

/// A value that an update has written is Terraform's again.
pub(super) fn note_update<P>(cx: &Context<P>, block: &Block, updated: &Value) {
    save(cx, block, updated, |_| false);
}

pub(super) fn keep<P, M: Model>(cx: &Context<P>, plan: &mut Plan<M>, prior: &Value) {
    let Some(known) = cx.recall::<OutsideChanges>() else { return };
    for attribute in tracked(M::block()).filter(|it| known.has(it, prior)) {
        let field = Field::<M, ()>::new(attribute.name);
        if plan.config.lacks(field) {
            plan.keep_prior(field);
        }
    }
}
