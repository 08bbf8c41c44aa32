//! The `deletion_protection` attribute.

use crate::tfplugin::schema::spec::default;
use crate::tfplugin::{Diagnostic, Result, Spec};

pub fn attribute() -> Spec<bool> {
    default(false).described(
        "Refuses to destroy or replace the resource. Unlike `prevent_destroy`, it also holds when the resource's \
         block is removed. Switch it off in an apply of its own first.",
    )
}

pub fn refuse_if(protected: bool) -> Result<()> {
    if !protected {
        return Ok(());
    }
    Err(Diagnostic::failure(
        "It has `deletion_protection`. To destroy or replace it, first apply `deletion_protection = false` with no \
         other change to it. If it is tainted, run `terraform untaint` on it. To stop managing it and leave it in \
         AWS, use a `removed` block with `destroy = false`.",
    ))
}
