//! Core's rules for validate, plan, apply, refresh and upgrade, written once for every type.
//!
//! Each file holds one call from core, as a method of [`Lifecycle`] or [`Plugin`]. They work on untyped values, and
//! reach the author's structs through `typed`.

mod apply;
mod invoke;
mod list;
mod load;
mod lookup;
mod outside_changes;
mod plan;
mod refresh;
mod typed;
mod validate;

pub use invoke::ActionType;
pub use list::Listed;
pub use plan::{Plan, Planned};
pub use typed::{ListType, LookupType, ResourceType, Typed};
pub(super) use validate::validate;

use super::panics::catch_panic_async;
use super::{Context, Diagnostic, Plugin, Provider, Value};

/// One resource instance, as core stores it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instance {
    pub state: Value,
    pub private: Vec<u8>,
    pub identity: Value,
}

/// A reply. Core reads the value even beside an error.
#[derive(Debug)]
pub struct Outcome<T> {
    pub value: T,
    pub diagnostics: Vec<Diagnostic>,
}

impl<T> Outcome<T> {
    fn new<P>(cx: &Context<P>, value: T, error: Option<Diagnostic>) -> Self {
        Self { value, diagnostics: cx.take_warnings().into_iter().chain(error).collect() }
    }
}

impl<T: Default> From<Diagnostic> for Outcome<T> {
    fn from(error: Diagnostic) -> Self {
        Self { value: T::default(), diagnostics: vec![error] }
    }
}

/// The operations of one managed resource type.
///
/// Those that return a `Result<Outcome>` give `Err` only if they could not start.
pub struct Lifecycle<'a, P: Provider> {
    plugin: &'a Plugin<P>,
    pub ty: &'a dyn ResourceType<P>,
}

impl<'a, P: Provider> Lifecycle<'a, P> {
    pub(super) fn new(plugin: &'a Plugin<P>, ty: &'a dyn ResourceType<P>) -> Self {
        Self { plugin, ty }
    }

    /// What core is to store: no write-only values, and the identity that follows from the state.
    fn instance(&self, state: Value, private: Vec<u8>, known_identity: Value) -> Instance {
        if state.is_null() {
            return Instance::default();
        }
        let identity = self.ty.identity(&state).unwrap_or(known_identity);
        Instance { state: self.ty.block().with_write_only(state, &Value::Null), private, identity }
    }

    /// Adds the object's name to each message that lacks it, for whoever reads only a log.
    fn with_object_named<T>(&self, state: &Value, outcome: Outcome<T>) -> Outcome<T> {
        let name = |diagnostic: Diagnostic| {
            let message = format!("{} {}", diagnostic.summary, diagnostic.detail);
            if diagnostic.is_about_another_resource || self.ty.is_named_in(state, &message) {
                diagnostic
            } else {
                diagnostic.and(format!("This concerns {}.", self.ty.title(state)))
            }
        };
        Outcome { diagnostics: outcome.diagnostics.into_iter().map(name).collect(), ..outcome }
    }

    fn with_summary(&self, error: Diagnostic, verb: &str, state: &Value) -> Diagnostic {
        error.or_summary(|| format!("Cannot {verb} {}", self.ty.title(state)))
    }
}
