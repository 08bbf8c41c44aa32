//! A plan in the making, as a resource sees it.

use std::collections::BTreeSet;

use super::propose::{propose, replacing};
use crate::tfplugin::{Attr, Context, Draft, Field, Model, Value};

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

    /// Plans those nested blocks that are `spent` as new ones, whose computed attributes are unknown.
    pub fn renew<B: Model>(&mut self, field: Field<M, BTreeSet<B>>, spent: impl Fn(&B) -> bool) {
        let mut prior = self.prior_value.clone();
        let lasting =
            self.prior_value.get(field.name()).items().iter().filter(|item| !spent(&B::from_value(item)));
        prior.set(field.name(), Value::List(lasting.cloned().collect()));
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
