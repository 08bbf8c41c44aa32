//! What a destroy would cost, and the protection and the warnings that follow from it.

use serde::{Deserialize, Serialize};

use crate::aws::Cx;
use crate::tfplugin::{Diagnostic, Draft, Model, Note, Plan, Result, Value, model};

model! {
    pub struct Protection {
        /// Refuses to destroy or replace the resource. Unlike `prevent_destroy`, it also holds when the resource's
        /// block is removed. It counts as soon as it is configured. Switch it off in an apply of its own first.
        deletion_protection: bool = default(false),
    }
}

pub enum Loss {
    /// Nothing beyond what core's own plan shows.
    Nothing,
    /// Something that an apply can put back. The plan of a destroy gives this warning.
    Setting(Diagnostic),
    /// A key or a secret. `cost` tells what its replacement means, and how to avoid that.
    Data { cost: &'static str, already_scheduled: bool, is_recoverable: bool },
}

/// Left by the plan of a create. If that replaces a tainted object, its delete gets to see nothing else of the
/// configuration.
#[derive(Serialize, Deserialize)]
struct ProtectedSuccessor {}

impl Note for ProtectedSuccessor {
    const KEY: &'static str = "protected_successor";
}

/// Left by the refresh that finds a scheduled deletion undone.
#[derive(Serialize, Deserialize)]
struct Revived {}

impl Note for Revived {
    const KEY: &'static str = "revived";
}

/// One that is unknown may turn out to be on, and by then the object would be gone.
fn is_configured<M: Model>(config: &Draft<M>) -> bool {
    Protection::deletion_protection.within().is_some_and(|field| config.get(field) != Some(false))
}

pub(super) fn note_successor<M: Model>(cx: &Cx, config: &Draft<M>) {
    if is_configured(config) {
        cx.remember(&ProtectedSuccessor {});
    }
}

/// Returns whether it was noted.
pub(super) fn forget_successor(cx: &Cx) -> bool {
    let was_noted = cx.recall::<ProtectedSuccessor>().is_some();
    cx.forget::<ProtectedSuccessor>();
    was_noted
}

pub(super) fn note_revival(cx: &Cx, is_revived: bool) {
    if is_revived { cx.remember(&Revived {}) } else { cx.forget::<Revived>() }
}

/// A replacement under `create_before_destroy` can restore the very object that it replaces. If that apply stops
/// half way, this is all that the next one can tell of it.
pub(super) fn may_be_restored_by_successor(cx: &Cx, state: &impl Model) -> bool {
    cx.recall::<Revived>().is_some()
        && cx.provider.restores(*state.to_value().get("restore_if_deleted") == Value::Bool(true))
}

/// Protection counts as soon as either the state or the configuration has it.
pub(super) fn is_on<M: Model>(state: &M, config: &Draft<M>) -> bool {
    state.part::<Protection>().deletion_protection || is_configured(config)
}

/// For what is scheduled for deletion. Its delete must still know of the protection, so as not to purge it or schedule
/// it again, and under `create_before_destroy` that is shown only the state.
pub(super) fn require_applied<M: Model>(state: &M, config: &Draft<M>) -> Result<()> {
    if state.part::<Protection>().deletion_protection || !is_configured(config) {
        return Ok(());
    }
    Err(Diagnostic::failure(
        "It is scheduled for deletion, and has `deletion_protection` that is not applied yet. To keep it, set \
         `restore_if_deleted = true` and apply with no other change to it. To let it go, replace it first, and add \
         the protection afterwards.",
    ))
}

impl Loss {
    pub(super) fn is_already_scheduled(&self) -> bool {
        matches!(self, Self::Data { already_scheduled: true, .. })
    }

    pub(super) fn warn_of_replacement<M: Model>(self, cx: &Cx, title: &str, plan: &Plan<M>) {
        let (causes, unknown) = (plan.replacing(), plan.config.unknown());
        let names = causes.join(", ");
        match self {
            _ if causes.is_empty() => {}
            Self::Data { cost, .. } => {
                let why = if causes.iter().all(|name| unknown.contains(name)) {
                    format!(
                        "Nothing may have changed: {names} is merely unknown until apply, and the replacement goes \
                         ahead even if it turns out the same. With `deletion_protection = true`, it is kept."
                    )
                } else {
                    format!("The change to {names} needs a new one.")
                };
                cx.warn(Diagnostic::warning(format!("This plan replaces {title}"), why).and(cost));
            }
            other => other.warn_of_destroy(cx),
        }
    }

    pub(super) fn warn_of_destroy(self, cx: &Cx) {
        if let Self::Setting(warning) = self {
            cx.warn(warning);
        }
    }
}
