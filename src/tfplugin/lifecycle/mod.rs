//! Core's rules for validate, plan, apply, refresh and upgrade, written once for every type.

mod adopt;
mod apply;
mod draft;
mod invoke;
mod list;
mod lookup;
mod plan;
mod propose;
mod recent;
mod refresh;
mod typed;
mod validate;

pub use draft::Plan;
pub use invoke::ActionType;
pub use list::Listed;
pub use plan::Planned;
pub use typed::{ListType, LookupType, ResourceType, Typed};
pub(super) use validate::validate;

use super::panics::guarded;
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
pub struct Managed<'a, P: Provider> {
    plugin: &'a Plugin<P>,
    pub ty: &'a dyn ResourceType<P>,
}

impl<'a, P: Provider> Managed<'a, P> {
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

    /// So that whoever reads a message in a log knows the object, whichever code wrote it.
    fn naming<T>(&self, state: &Value, outcome: Outcome<T>) -> Outcome<T> {
        let name = |diagnostic: Diagnostic| {
            if self.ty.is_named_in(state, &format!("{} {}", diagnostic.summary, diagnostic.detail)) {
                diagnostic
            } else {
                diagnostic.and(format!("This concerns {}.", self.ty.title(state)))
            }
        };
        Outcome { diagnostics: outcome.diagnostics.into_iter().map(name).collect(), ..outcome }
    }

    fn titled(&self, error: Diagnostic, verb: &str, state: &Value) -> Diagnostic {
        error.or_titled(|| format!("Cannot {verb} {}", self.ty.title(state)))
    }
}
