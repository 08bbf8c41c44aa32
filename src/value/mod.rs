//! A value that Terraform shares with whatever rotates it, in any [`Store`]. Nothing here calls AWS.
//!
//! One loop, [`write`], looks at what is live, asks a [`Change`] what to do about it, and writes only if the store is
//! still as it was seen. There are two changes: [`Whole`] sets the whole value, and [`Merge`] sets some members of a
//! JSON object. Both get their permit to write from `managed::consent`. A plan asks them too, through [`preview`].

mod generate;
mod members;
mod merge;
mod payload;
mod store;
mod whole;

pub use generate::{Generate, GenerateMember, next_generation};
pub use members::{Configured, Member, Members, Names};
pub use merge::{Asked, Merge};
pub use payload::{Payload, exact_text};
pub use store::{
    Change, Decision, Live, NewValue, Outcome, Store, Swap, await_rotation, is_stuck_rotation, preview, write,
};
pub use whole::{Edit, OnExternalChange, Source, Whole};

use crate::tfplugin::Diagnostic;

/// Whether a `_wo_version`, or the `version` of a `generate` block, asks for a write. One that only appears or goes
/// does not.
pub fn is_new_number(before: Option<i64>, after: Option<i64>) -> bool {
    before.zip(after).is_some_and(|(before, after)| before != after)
}

/// Whether a create or an edit may replace what someone else wrote, by the resource's `own` argument or by
/// `safeguards.allow_overwrite`.
pub fn may_overwrite<S: Store>(store: &S, live: &Live<S::Details>, own: bool) -> bool {
    let listed = store.cx().provider.safeguards.iter().flat_map(|all| all.allow_overwrite.iter().flatten());
    own || listed.into_iter().any(|name| store.is_called(name, live))
}

/// `destroy` starts with an ordinary plan, so a refusal there stops it too.
pub fn refused_at_plan(refusal: Diagnostic) -> Diagnostic {
    refusal.and("If this stops a `destroy`, run `destroy -refresh=false`, which plans no edits.")
}

/// A request to replace a value covers the one that its plan saw, and no later one.
pub fn written_since_plan(what: &str) -> Diagnostic {
    Diagnostic::failure(format!(
        "Something else has written {what} since the plan's refresh, and that stays live. If it is to be replaced \
         too, plan again, with a refresh, and apply."
    ))
}
