//! Planning a create, an update or a destroy.
//!
//! [`propose`] makes the plan that follows from the schema alone, and the resource adjusts it through [`Plan`]. For
//! each attribute, core accepts the configured value; the prior value, if neither is null; or anything, if the
//! attribute is computed and not configured.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Instance, Lifecycle, Outcome, catch_panic_async};
use crate::tfplugin::schema::{Attribute, Block, Operation, Presence};
use crate::tfplugin::{Attr, Context, Draft, Field, Model, Note, Provider, Result, Type, Value};

#[derive(Debug, Default)]
pub struct Planned {
    pub instance: Instance,
    pub requires_replace: Vec<&'static str>,
}

/// In a replacement, core gives the delete the private data of the create's plan. So that plan carries the old
/// object's private data in this note.
#[derive(Serialize, Deserialize)]
pub(super) struct Predecessor(pub serde_json::Map<String, serde_json::Value>);

impl Note for Predecessor {
    const KEY: &'static str = "predecessor";
}

impl<P: Provider> Lifecycle<'_, P> {
    /// A null `config` plans a destroy.
    pub async fn plan(&self, prior: Instance, config: &Value) -> Result<Outcome<Planned>> {
        let subject = if config.is_null() { &prior.state } else { config };
        let cx = self.plugin.context(Operation::Read.limit(subject), &prior.private)?;
        let mut identity = prior.identity;
        if prior.state.is_null() {
            if let Err(error) = catch_panic_async(self.ty.plan_replacing_create(&cx)).await {
                return Ok(Outcome::new(
                    &cx,
                    Planned::default(),
                    Some(self.with_summary(error, "plan", subject)),
                ));
            }
            // Whatever came with a null prior state belongs to the object that is being replaced.
            let notes = cx.take_notes();
            if !notes.is_empty() {
                cx.remember(&Predecessor(notes));
            }
            identity = Value::Null;
        }
        let outcome = match self.plan_state(&cx, &prior.state, config).await {
            Ok((state, requires_replace)) => {
                let instance = Instance { state, private: cx.private(), identity };
                Outcome::new(&cx, Planned { instance, requires_replace }, None)
            }
            Err(error) => {
                Outcome::new(&cx, Planned::default(), Some(self.with_summary(error, "plan", subject)))
            }
        };
        Ok(self.with_object_named(&prior.state, outcome))
    }

    async fn plan_state(
        &self,
        cx: &Context<P>,
        prior: &Value,
        config: &Value,
    ) -> Result<(Value, Vec<&'static str>)> {
        if config.is_null() {
            if !prior.is_null() {
                catch_panic_async(self.ty.plan_destroy(cx, prior))
                    .await
                    .map_err(|it| self.with_summary(it, "destroy", prior))?;
            }
            return Ok((Value::Null, Vec::new()));
        }
        let block = self.ty.block();
        let proposed = propose(block, config, Some(prior));
        let mut unknown = replacing(block, prior, &proposed);
        unknown.retain(|name| !config.get(name).is_known());
        // Unknown is not changed. Core plans again once it is known, and the apply stops there if it differs.
        if !unknown.is_empty() && !self.ty.is_owner_replaced(cx, prior).await {
            let mut planned = catch_panic_async(self.ty.plan(cx, prior, config, &unknown)).await?;
            if replacing(block, prior, &planned).is_empty() {
                unknown.iter().for_each(|name| planned.set(name, proposed.get(name).clone()));
                return Ok((planned, Vec::new()));
            }
            cx.take_warnings();
        }
        let planned = catch_panic_async(self.ty.plan(cx, prior, config, &[])).await?;
        let causes = replacing(block, prior, &planned);
        Ok((planned, causes))
    }
}

/// A create or an update, for the resource to adjust.
///
/// Core plans again at apply, with the unknowns filled in, and every value that was known must recur.
pub struct Plan<M> {
    /// `None` for a create.
    pub prior: Option<M>,
    /// The only place that holds write-only values.
    pub config: Draft<M>,
    pub planned: Draft<M>,
    /// Arguments that force replacement and may yet change. `config` shows them as they were.
    pub assumed: Vec<&'static str>,
    prior_value: Value,
}

impl<M: Model> Plan<M> {
    pub(super) fn new(prior: &Value, config: &Value, assumed: &[&'static str]) -> Self {
        let mut config = config.clone();
        assumed.iter().for_each(|name| config.set(name, prior.get(name).clone()));
        Self {
            prior: Option::from_value(prior),
            planned: Draft::new(propose(M::block(), &config, Some(prior).filter(|prior| !prior.is_null()))),
            config: Draft::new(config),
            assumed: assumed.to_vec(),
            prior_value: prior.clone(),
        }
    }

    /// Whether the attribute will or may change. On a create, whether it will or may have a value.
    pub fn changes<T>(&self, field: Field<M, T>) -> bool {
        self.planned.value.get(field.name()) != self.prior_value.get(field.name())
    }

    /// Whether the block sets the argument, and does not ignore changes to it.
    pub fn is_configured<P, T>(&self, cx: &Context<P>, field: Field<M, T>) -> bool {
        match self.config.value.get(field.name()) {
            Value::String(text) => !text.is_empty() && cx.is_in_configuration::<M>(text),
            other => !other.is_null(),
        }
    }

    /// The attribute's prior value; `None` on a create.
    pub fn before<T: Attr>(&self, field: Field<M, T>) -> Option<T> {
        self.prior.as_ref().map(|_| T::from_value(self.prior_value.get(field.name())))
    }

    /// The attributes that make this a replacement.
    pub fn replacing(&self) -> Vec<&'static str> {
        replacing(M::block(), &self.prior_value, &self.planned.value)
    }

    /// For a computed attribute that is not configured. So is [`Plan::set_unknown`].
    pub fn set<T: Attr>(&mut self, field: Field<M, T>, value: &T) {
        self.planned.value.set(field.name(), value.to_value());
    }

    pub fn set_unknown<T>(&mut self, field: Field<M, T>) {
        self.planned.value.set(field.name(), Value::Unknown);
    }

    /// Plans those nested blocks for which `is_replaced` holds as new ones, whose computed attributes are unknown.
    pub fn renew<B: Model>(&mut self, field: Field<M, BTreeSet<B>>, is_replaced: impl Fn(&B) -> bool) {
        let mut prior = self.prior_value.clone();
        let kept = self
            .prior_value
            .get(field.name())
            .items()
            .iter()
            .filter(|item| !is_replaced(&B::from_value(item)));
        prior.set(field.name(), Value::List(kept.cloned().collect()));
        let proposed = propose(M::block(), &self.config.value, Some(&prior));
        self.planned.value.set(field.name(), proposed.get(field.name()).clone());
    }

    /// Treats the configured value as no change, where core allows that.
    pub fn keep_prior<T>(&mut self, field: Field<M, T>) {
        let prior = self.prior_value.get(field.name());
        if !prior.is_null() && self.config.value.get(field.name()).is_known() {
            self.planned.value.set(field.name(), prior.clone());
        }
    }
}

/// `prior` is `None` for an object that does not exist yet.
fn propose(block: &Block, config: &Value, prior: Option<&Value>) -> Value {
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
fn replacing(block: &Block, prior: &Value, planned: &Value) -> Vec<&'static str> {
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
