//! What a destroy would cost, and the protection and the warnings that follow from it.

use crate::aws::Cx;
use crate::tfplugin::{Diagnostic, Result, model};

model! {
    pub struct Protection {
        /// Refuses to destroy or replace the resource. Unlike `prevent_destroy`, it also holds when the resource's
        /// block is removed. Switch it off in an apply of its own first.
        deletion_protection: bool = default(false),
    }
}

pub enum Loss {
    /// Nothing beyond what core's own plan shows.
    Nothing,
    /// Something that an apply can put back. The plan of a destroy gives this warning.
    Setting(Diagnostic),
    /// A key or a secret. `cost` tells what its replacement means, and how to avoid that.
    Data { cost: &'static str, already_scheduled: bool },
}

impl Loss {
    /// What is scheduled for deletion already has nothing left to protect.
    pub(super) fn allow(&self, protection: &Protection) -> Result<()> {
        if !protection.deletion_protection || matches!(self, Self::Data { already_scheduled: true, .. }) {
            return Ok(());
        }
        Err(Diagnostic::failure(
            "It has `deletion_protection`. To destroy or replace it, first apply `deletion_protection = false` with no \
             other change to it. If it is tainted, run `terraform untaint` on it. To stop managing it and leave it in \
             AWS, use a `removed` block with `destroy = false`.",
        ))
    }

    pub(super) fn warn_of_replacement(&self, cx: &Cx, title: &str, causes: &[&str]) {
        if let (Self::Data { cost, .. }, [_, ..]) = (self, causes) {
            let detail = format!("The change to {} needs a new one. {cost}", causes.join(", "));
            cx.warn(Diagnostic::warning(format!("This plan replaces {title}"), detail));
        }
    }

    pub(super) fn into_destroy_warning(self) -> Option<Diagnostic> {
        if let Self::Setting(warning) = self { Some(warning) } else { None }
    }
}
