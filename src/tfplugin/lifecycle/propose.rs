//! The plan that follows from the schema alone.
//!
//! Core accepts, for each attribute: the configured value; the prior value, if neither is null; or
//! anything, if the attribute is computed and not configured.

use crate::tfplugin::schema::{Attribute, Block, Presence};
use crate::tfplugin::{Type, Value};

/// `prior` is `None` for an object that does not exist yet.
pub fn propose(block: &Block, config: &Value, prior: Option<&Value>) -> Value {
    block.build(|attribute| {
        let (config, prior) = (config.get(attribute.name), prior.map(|prior| prior.get(attribute.name)));
        match attribute.block() {
            Some(nested) => propose_blocks(attribute, nested, config, prior.filter(|prior| !prior.is_null())),
            None => propose_attribute(attribute, config, prior),
        }
    })
}

fn propose_attribute(attribute: &Attribute, config: &Value, prior: Option<&Value>) -> Value {
    let counts_as_omitted = attribute.flags.empty_is_omitted && config.as_str() == Some("");
    let chosen = match (&attribute.presence, config, prior) {
        _ if attribute.flags.write_only => &Value::Null,
        (Presence::Computed | Presence::OptionalComputed, Value::Null, _) => prior.unwrap_or(&Value::Unknown),
        (Presence::OptionalComputed, _, Some(prior)) if counts_as_omitted && !prior.is_null() => prior,
        (Presence::Default(default), Value::Null, Some(prior)) if same(attribute, default, prior) => prior,
        (Presence::Default(default), Value::Null, _) => default,
        (_, _, Some(prior)) if attribute.equivalent(config, prior) => prior,
        _ => config,
    };
    chosen.clone()
}

fn propose_blocks(attribute: &Attribute, block: &Block, config: &Value, prior: Option<&Value>) -> Value {
    let prior_items = prior.map_or(&[][..], Value::items);
    let propose_item = |(index, item): (usize, &Value)| match attribute.ty {
        _ if *item == Value::Unknown => Value::Unknown,
        // An element of a set has no address: it continues whichever prior element it would leave unchanged.
        Type::Set(_) => {
            let unchanged = prior_items.iter().find(|prior| propose(block, item, Some(prior)) == **prior);
            unchanged.cloned().unwrap_or_else(|| propose(block, item, None))
        }
        _ => propose(block, item, prior_items.get(index)),
    };
    match config {
        Value::List(items) => attribute.collect(items.iter().enumerate().map(propose_item).collect()),
        Value::Map(_) => propose(block, config, prior),
        _ => config.clone(),
    }
}

fn same(attribute: &Attribute, a: &Value, b: &Value) -> bool {
    (a.is_blank() && b.is_blank()) || attribute.equivalent(a, b)
}

/// The attributes whose change replaces the object. Null against empty never does, nor does a computed
/// value that the state has yet to learn.
pub fn replacing(block: &Block, prior: &Value, planned: &Value) -> Vec<&'static str> {
    let replaces = |attribute: &&Attribute| {
        let (prior, planned) = (prior.get(attribute.name), planned.get(attribute.name));
        let unread = prior.is_null() && attribute.presence == Presence::OptionalComputed;
        (attribute.flags.forces_replacement && !unread && !same(attribute, prior, planned))
            || (attribute.replaces_when)(prior, planned)
    };
    if prior.is_null() {
        return Vec::new();
    }
    block.attributes.iter().filter(replaces).map(|attribute| attribute.name).collect()
}
