//! Planning a create, an update or a destroy.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::propose::{propose, replacing};
use super::{Instance, Managed, Outcome, guarded};
use crate::tfplugin::schema::Operation;
use crate::tfplugin::{Attr, Context, Diagnostic, Draft, Field, Model, Note, Provider, Result, Value};

/// A create or an update, for the resource to adjust.
///
/// Core plans again at apply, with the unknowns filled in, and every value that was known must recur.
pub struct Plan<M> {
    /// `None` for a create.
    pub prior: Option<M>,
    /// The only place that holds write-only values.
    pub config: Draft<M>,
    pub planned: Draft<M>,
    prior_value: Value,
}

impl<M: Model> Plan<M> {
    pub(super) fn new(prior: &Value, config: &Value, planned: Value) -> Self {
        Self {
            prior: Option::from_value(prior),
            config: Draft::new(config.clone()),
            planned: Draft::new(planned),
            prior_value: prior.clone(),
        }
    }

    /// Whether the attribute will or may change. On a create, whether it will or may have a value.
    pub fn changes<T>(&self, field: Field<M, T>) -> bool {
        self.planned.value.get(field.name()) != self.prior_value.get(field.name())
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

#[derive(Debug, Default)]
pub struct Planned {
    pub instance: Instance,
    pub requires_replace: Vec<&'static str>,
}

/// Core decides a `-replace` by itself, and then plans a create with the private data of the first plan.
/// This note is how that second plan learns that the old object may not be destroyed.
#[derive(Serialize, Deserialize)]
pub(super) struct Irreplaceable(Diagnostic);

impl Note for Irreplaceable {
    const KEY: &'static str = "irreplaceable";
}

impl<P: Provider> Managed<'_, P> {
    /// A null `config` plans a destroy.
    pub async fn plan(&self, prior: Instance, config: &Value) -> Result<Outcome<Planned>> {
        let subject = if config.is_null() { &prior.state } else { config };
        let limit = Operation::Read.limit(subject);
        let mut cx = self.plugin.context(limit, &prior.private)?;
        let mut identity = prior.identity;
        if prior.state.is_null() {
            if let Some(Irreplaceable(refusal)) = cx.recall() {
                return Err(refusal);
            }
            // Whatever came with a null prior state belongs to the object that is being replaced.
            (cx, identity) = (self.plugin.context(limit, &[])?, Value::Null);
        }
        Ok(match self.plan_state(&cx, &prior.state, config).await {
            Ok((state, requires_replace)) => {
                let instance = Instance { state, private: cx.private(), identity };
                Outcome::new(&cx, Planned { instance, requires_replace }, None)
            }
            Err(error) => Outcome::new(&cx, Planned::default(), Some(self.titled(error, "plan", subject))),
        })
    }

    async fn plan_state(
        &self,
        cx: &Context<P>,
        prior: &Value,
        config: &Value,
    ) -> Result<(Value, Vec<&'static str>)> {
        let refusal = |verb| match prior {
            Value::Null => None,
            _ => self.ty.allow_destroy(prior).err().map(|error| self.titled(error, verb, prior)),
        };
        if config.is_null() {
            refusal("destroy").map_or(Ok(()), Err)?;
            self.ty.destroy_warning(prior).into_iter().for_each(|warning| cx.warn(warning));
            return Ok((Value::Null, Vec::new()));
        }
        let block = self.ty.block();
        let proposed = propose(block, config, Some(prior).filter(|prior| !prior.is_null()));
        let planned = guarded(self.ty.plan(cx, prior, config, proposed)).await?;
        let requires_replace = replacing(block, prior, &planned);
        match (refusal("replace"), requires_replace.as_slice()) {
            (None, _) => cx.forget::<Irreplaceable>(),
            (Some(refusal), []) => cx.remember(&Irreplaceable(refusal)),
            (Some(refusal), names) => {
                return Err(
                    refusal.and(format!("The replacement comes from a change to {}.", names.join(", ")))
                );
            }
        }
        Ok((planned, requires_replace))
    }
}
