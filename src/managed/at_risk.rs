//! Whether something that holds data may be deleted, and what the user is told if not.
//!
//! [`removal`](super::removal) finds out why an object is to go. [`DataAtRisk::permit`] adds the provider's
//! `safeguards` and what the object holds, asks [`consent`], and turns a refusal into an error with each way on.

use serde::{Deserialize, Serialize};

use super::consent::{self, Contents, DeleteRequest, Deletion, Permit, Refusal};
use super::removal::{Cause, Removal};
use super::{AwsResource, Effort, HoldsData, LastUse, Loss, Protection, adapter};
use crate::aws::Cx;
use crate::tfplugin::{Diagnostic, Result, now};

/// Something whose deletion can cost data.
#[derive(Clone, Serialize, Deserialize)]
pub struct DataAtRisk {
    /// Such as `secret "db" in eu-west-1`.
    pub title: String,
    /// Empty for what exists only in the state, which `safeguards` do not protect.
    pub arn: String,
    /// What else `allow_destroy` may call it.
    pub names: Vec<String>,
    pub is_recoverable: bool,
}

impl DataAtRisk {
    /// `None` unless it holds data. What is scheduled for deletion is never touched, so it is not at risk.
    pub(super) fn of<R: AwsResource>(state: &R) -> Option<Self> {
        let facts = state.facts();
        let Loss::Data(data) = facts.loss else { return None };
        let (arn, name) = match R::OWNER {
            None => (facts.object_arn.to_owned(), facts.label.to_owned()),
            Some(_) => (String::new(), adapter::id_of(state)),
        };
        let at_risk = Self {
            title: adapter::title(state),
            arn,
            names: vec![name],
            is_recoverable: data.is_recoverable(),
        };
        (!data.is_scheduled_for_deletion()).then_some(at_risk)
    }

    /// Reads what it holds only if nothing has asked for its deletion.
    pub(super) async fn permit(
        &self,
        cx: &Cx,
        data: &dyn HoldsData,
        removal: &Removal,
        mut protection: Protection,
        effort: Effort,
    ) -> Result<Permit<Deletion>> {
        protection.deletion_protection |= removal.is_protected;
        if let Some(permit) = self.ask_consent(cx, removal.request, protection.clone(), Contents::Data)? {
            return Ok(permit);
        }
        let refusal = || self.not_requested(data.cost(), removal.cause);
        let contents = data.contents(cx, effort).await.map_err(|error| {
            refusal()
                .and(format!("It may be empty, but what it holds could not be looked up. {}", error.detail))
        })?;
        self.ask_consent(cx, None, protection, contents)?.ok_or_else(refusal)
    }

    /// For a deletion within an update, whose `contents` are known.
    pub fn allow(
        &self,
        cx: &Cx,
        request: Option<DeleteRequest>,
        protection: Protection,
        contents: Contents,
    ) -> Result<Permit<Deletion>> {
        self.ask_consent(cx, request, protection, contents)?
            .ok_or_else(|| self.not_requested("", Cause::Replaced))
    }

    /// Asks [`consent`], with the provider's `safeguards` added. `None` if that needs a request which nobody has made.
    fn ask_consent(
        &self,
        cx: &Cx,
        request: Option<DeleteRequest>,
        protection: Protection,
        contents: Contents,
    ) -> Result<Option<Permit<Deletion>>> {
        let Some(safeguards) = &cx.provider.safeguards else {
            return Err(self.refusal(
                "The provider's `safeguards` are not known until apply, and may protect it. Apply what they depend on \
                 first, with -target.",
            ));
        };
        let is_forced = protection.force_destroy || safeguards.force_destroy == Some(true);
        let request = match self.is_named_in_allow_destroy(cx) {
            true => Some(DeleteRequest::AllowDestroy),
            false => request.or(is_forced.then_some(DeleteRequest::ForceDestroy)),
        };
        let is_safeguarded = safeguards.deletion_protection == Some(true) && !self.arn.is_empty();
        let why = match consent::to_delete(
            request,
            is_safeguarded || protection.deletion_protection,
            contents,
        ) {
            Ok(permit) => return Ok(Some(permit)),
            Err(Refusal::NotRequested) => return Ok(None),
            Err(Refusal::Protected) if is_safeguarded => {
                "It has `deletion_protection`, from the provider's `safeguards`."
            }
            Err(Refusal::Protected) => {
                "It has `deletion_protection`. To destroy or replace it, first apply `deletion_protection = false` with \
                 no other change to it."
            }
        };
        Err(self.refusal(format!(
            "{why} If it is tainted, run `terraform untaint` on it. To stop managing it and leave it in AWS, use a \
             `removed` block with `destroy = false`."
        ))
        .and(self.how_to_override_protection()))
    }

    /// For a plan: says when it was last used, and refuses if that is too recent.
    pub async fn require_idle_and_warn(&self, cx: &Cx, data: &dyn HoldsData) -> Result<()> {
        if self.arn.is_empty() {
            return Ok(());
        }
        let found = match self.require_idle(cx, data).await? {
            Some(found) => Ok(Some(found)),
            None => data.last_use(cx, &self.arn, Effort::Once).await,
        };
        let last_use = match found {
            Ok(found) => found.map(|it| it.description).unwrap_or_default(),
            Err(error) => format!("When it was last used is unknown: {}", error.detail),
        };
        let mut warning = Diagnostic::warning(format!("This plan deletes {}", self.title), last_use);
        if !self.is_recoverable {
            warning = warning.and("It goes at once, beyond recovery.");
        }
        if self.is_named_in_allow_destroy(cx) {
            warning = warning.and("No protection holds, since `allow_destroy` names it.");
        }
        cx.warn(warning);
        Ok(())
    }

    /// Enforces `protect_if_used_within_days`. `None` if there was nothing to look for.
    pub async fn require_idle(&self, cx: &Cx, data: &dyn HoldsData) -> Result<Option<LastUse>> {
        let Some(days) = self.required_idle_days(cx) else { return Ok(None) };
        let refusal = |why: String| self.refusal(why).and(self.how_to_override_protection());
        let found = data.last_use(cx, &self.arn, Effort::UntilSure).await.map_err(|error| {
            refusal(format!(
                "`protect_if_used_within_days` keeps it while its last use is unknown: {}",
                error.detail
            ))
        })?;
        let since = now().as_second() - i64::from(days) * 24 * 3600;
        match found {
            Some(LastUse { by: Some(by), description }) if by > since => Err(refusal(format!(
                "{description} That is within the {days} days of `protect_if_used_within_days`."
            ))),
            idle => Ok(idle),
        }
    }

    pub fn required_idle_days(&self, cx: &Cx) -> Option<i32> {
        let days = cx.provider.safeguards.as_ref()?.protect_if_used_within_days;
        days.filter(|_| !self.arn.is_empty() && !self.is_named_in_allow_destroy(cx))
    }

    fn is_named_in_allow_destroy(&self, cx: &Cx) -> bool {
        let allowed = cx.provider.safeguards.iter().flat_map(|all| all.allow_destroy.iter().flatten());
        allowed.into_iter().any(|name| *name == self.arn || self.names.contains(name))
    }

    fn refusal(&self, why: impl Into<String>) -> Diagnostic {
        Diagnostic::error(format!("Cannot destroy {}", self.title), why)
    }

    fn allow_destroy(&self) -> String {
        let name = self.names.first().filter(|_| self.arn.is_empty()).unwrap_or(&self.arn);
        format!("  allow_destroy = [{name:?}]")
    }

    fn how_to_override_protection(&self) -> String {
        format!(
            "To let it go in spite of every protection, add this to the provider's `safeguards` block:\n{}",
            self.allow_destroy()
        )
    }

    fn not_requested(&self, cost: &str, cause: Cause) -> Diagnostic {
        const MOVED: &str = "If its block was renamed, or its index or key has shifted, keep it with:\n  \
                             moved {\n    from = OLD_ADDRESS\n    to   = NEW_ADDRESS\n  }";
        const REMOVED: &str = "To stop managing it and leave it as it is:\n  \
                               removed {\n    from = OLD_ADDRESS\n    lifecycle {\n      destroy = false\n    }\n  }";
        const UNTAINT: &str = "If it is tainted, keep it with:\n  terraform untaint ADDRESS";
        const UNDO: &str = "To keep it, undo the change, or add the new one as a second resource. `-replace` cannot \
                            be told from an edit while an argument forces the replacement too.";
        let ways: &[&str] = match cause {
            Cause::DestroyCommand | Cause::Removed => &[MOVED, REMOVED, UNTAINT],
            Cause::Replaced => &[UNDO, MOVED],
            Cause::Tainted => &[UNTAINT],
        };
        let force = match (self.arn.is_empty(), cause) {
            (true, _) => "",
            (_, Cause::Replaced | Cause::Tainted) => "\nOr set `force_destroy = true` on the resource.",
            _ => "\nOr put its block back with `force_destroy = true`, apply, and remove it again.",
        };
        self.refusal(format!("It holds data, and nothing has asked for its deletion. {cost}"))
            .and(ways.join("\n\n"))
            .and(format!(
                "To delete it, add this to the provider's `safeguards` block:\n{}{force}",
                self.allow_destroy()
            ))
            .and(
                "If this stops a `terraform destroy`, run `terraform destroy -refresh=false`. Do not pass that flag to \
                 `plan` or `apply`, where it can make a removed block look like a destroy.",
            )
    }
}
