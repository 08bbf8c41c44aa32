//! Whether a key, a replica or a secret may be destroyed, by its own protection and the provider's `safeguards`.

use serde::{Deserialize, Serialize};

use super::last_use::{self, Effort, LastUse};
use crate::aws::Cx;
use crate::tfplugin::{Diagnostic, Note, Result, now};

/// Something whose deletion costs data.
#[derive(Serialize, Deserialize)]
pub struct Asset {
    /// Such as `secret "db" in eu-west-1`.
    pub title: String,
    pub arn: String,
    /// What else `allow_destroy` may call it.
    pub names: Vec<String>,
    /// Whether it can be had back for a while.
    pub is_recoverable: bool,
}

/// As a note, it is left by the plan of an update. If core turns that into a replacement, the plan of the create
/// knows nothing else of what it replaces.
impl Note for Asset {
    const KEY: &'static str = "asset";
}

impl Asset {
    /// Whether anything could refuse its destroy. `is_protected` is its own `deletion_protection`.
    pub fn is_guarded(&self, cx: &Cx, is_protected: bool) -> bool {
        self.allow_destroy(cx, is_protected).is_err() || self.days_to_lie_idle(cx).is_some()
    }

    /// Every check that needs no call.
    pub fn allow_destroy(&self, cx: &Cx, is_protected: bool) -> Result<()> {
        let Some(safeguards) = &cx.provider.safeguards else {
            return Err(Diagnostic::failure(
                "The provider's `safeguards` are not known until apply, and may protect it. Apply what they depend on \
                 first, with -target.",
            ));
        };
        let why = if self.is_released(cx) {
            return Ok(());
        } else if safeguards.deletion_protection == Some(true) {
            "It has `deletion_protection`, from the provider's `safeguards`."
        } else if is_protected {
            "It has `deletion_protection`. To destroy or replace it, first apply `deletion_protection = false` with no \
             other change to it."
        } else {
            return Ok(());
        };
        Err(Diagnostic::failure(format!(
            "{why} If it is tainted, run `terraform untaint` on it. To stop managing it and leave it in AWS, use a \
             `removed` block with `destroy = false`."
        ))
        .and(self.way_past()))
    }

    /// For the plan of its destroy: says when it was last used, and refuses if that is too recent.
    pub async fn plan_destroy(&self, cx: &Cx) -> Result<()> {
        let found = match self.require_idle(cx).await? {
            Some(found) => Ok(Some(found)),
            None => last_use::look(cx, &self.arn, Effort::Glance).await,
        };
        let account = match found {
            Ok(found) => found.map(|it| it.account).unwrap_or_default(),
            Err(error) => format!("When it was last used is unknown: {}", error.detail),
        };
        let mut warning = Diagnostic::warning(format!("This plan deletes {}", self.title), account);
        if !self.is_recoverable {
            warning = warning.and("It goes at once, beyond recovery.");
        }
        if self.is_released(cx) {
            warning = warning.and("No protection holds, since `allow_destroy` names it.");
        }
        cx.warn(warning);
        Ok(())
    }

    /// Enforces `protect_if_used_within_days`. `None` if there was nothing to look for.
    pub async fn require_idle(&self, cx: &Cx) -> Result<Option<LastUse>> {
        let Some(days) = self.days_to_lie_idle(cx) else { return Ok(None) };
        let refusal = |why: String| {
            Diagnostic::error(format!("Cannot destroy {}", self.title), why).and(self.way_past())
        };
        let found = last_use::look(cx, &self.arn, Effort::Insist).await.map_err(|error| {
            refusal(format!(
                "`protect_if_used_within_days` keeps it while its last use is unknown: {}",
                error.detail
            ))
        })?;
        let since = now().as_second() - i64::from(days) * 24 * 3600;
        match found {
            Some(LastUse { by: Some(by), account }) if by > since => Err(refusal(format!(
                "{account} That is within the {days} days of `protect_if_used_within_days`."
            ))),
            idle => Ok(idle),
        }
    }

    fn days_to_lie_idle(&self, cx: &Cx) -> Option<i32> {
        cx.provider.safeguards.as_ref()?.protect_if_used_within_days.filter(|_| !self.is_released(cx))
    }

    pub fn is_released(&self, cx: &Cx) -> bool {
        let allowed = cx.provider.safeguards.iter().flat_map(|all| all.allow_destroy.iter().flatten());
        allowed.into_iter().any(|name| *name == self.arn || self.names.contains(name))
    }

    fn way_past(&self) -> String {
        let name = self.names.first().filter(|_| self.arn.is_empty()).unwrap_or(&self.arn);
        format!(
            "To let it go in spite of every protection, add this to the provider's `safeguards` block:\n  allow_destroy = [{name:?}]"
        )
    }
}
