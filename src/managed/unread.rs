//! A configured setting that a refresh may not read fails the plan, which could otherwise miss its drift.
//!
//! A refresh is not shown the configuration. So it notes what it could not read, and the plan that follows judges.

use super::private::with_private;
use super::tags::Tagging;
use crate::aws::{self, AwsError, Cx};
use crate::tfplugin::{Diagnostic, Field, Model, Plan, Result};

/// For the read of the argument `setting` in a refresh. `None`, with a warning, if this role may not make it.
pub fn unless_denied<T>(cx: &Cx, setting: &str, read: Result<T, AwsError>) -> Result<Option<T>> {
    if let Some(denial) = read.as_ref().err().filter(|error| error.is_denied()) {
        let detail = Diagnostic::from(denial.clone()).detail;
        with_private(cx, |it| it.unread.get_or_insert_default().insert(setting.to_owned(), detail));
    }
    aws::unless_denied(cx, read)
}

pub(super) fn forget(cx: &Cx) {
    with_private(cx, |it| it.unread = None);
}

/// A change to the policy goes ahead, since that may be what allows the read.
pub(super) fn require_read<M: Model>(cx: &Cx, plan: &Plan<M>) -> Result<()> {
    let unread = with_private(cx, |it| it.unread.clone()).unwrap_or_default();
    let mut attributes = M::block().attributes.iter().map(|each| Field::<M, ()>::new(each.name));
    if unread.is_empty() || attributes.clone().any(|it| it.name() == "policy" && plan.changes(it)) {
        return Ok(());
    }
    let is_configured = |field: &Field<M, ()>| match Tagging::tags.name() == field.name() {
        true => !plan.planned.known_part().part::<Tagging>().tags_all.is_empty(),
        false => plan.is_configured(cx, *field),
    };
    let Some((field, denial)) =
        attributes.find_map(|it| Some((it, unread.get(it.name()).filter(|_| is_configured(&it))?)))
    else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("Cannot tell whether `{}` is as configured", field.name()), denial)
        .and("Allow that read, or remove the argument to stop managing it. `destroy -refresh=false` needs neither.")
        .at(field))
}
