//! What an update asks of a parameter's value.
//!
//! [`Update`] compares the plan with the prior state and the [`Record`], and builds the [`WholeValue`] to write. Plan
//! and apply both use it, so they reach the same decision.

use super::Parameter;
use super::record::Record;
use super::store::ParameterStore;
use crate::aws::Arn;
use crate::ssm::name;
use crate::tfplugin::{Diagnostic, Result, Secret};
use crate::value::{Edit, OnExternalChange, Payload, Source, Store, WholeValue};

pub struct Update<'a> {
    pub prior: &'a Parameter,
    pub planned: &'a Parameter,
    pub record: &'a Record,
}

impl Update<'_> {
    /// Whether the configured value is the live one, or the one that the configuration had at the last apply.
    pub fn is_known_value(&self) -> bool {
        let is_known = |value: Secret| self.record.is_applied(&value) || self.prior.plain() == Some(value);
        self.planned.configured().is_some_and(is_known)
    }

    /// Whether the refresh found someone else's value, and the configuration wants its own back. A value that the plan
    /// did not see is not replaced, since `ignore_changes` may cover it.
    pub fn restores(&self) -> bool {
        let Self { prior, planned, record } = self;
        let is_plain_string =
            !prior.is_secure() && !planned.is_secure() && !planned.keeps_value_out_of_state();
        let is_wanted =
            planned.on_external_change.map_or(is_plain_string, |it| it == OnExternalChange::Restore);
        is_wanted
            && match planned.source() {
                Source::Plain(_) => planned.plain() != prior.plain(),
                Source::WriteOnly { .. } => record.seen.is_some() && !record.is_own_live(),
                Source::Absent | Source::Generated(_) => false,
            }
    }

    /// Whether a SecureString becomes a plain type. The configured value is then written, because keeping the live one
    /// would expose it.
    pub fn stops_encrypting(&self) -> bool {
        self.prior.is_secure() && !self.planned.is_secure()
    }

    /// The edit according to the attributes and the record, without a call.
    pub fn edit_from_state(&self) -> Edit {
        let (before, value) = (self.prior.source(), self.planned.configured().map(Payload::Text));
        let edit = match (&before, &value) {
            _ if self.prior.keeps_value_out_of_state() => {
                Edit::between(&before, &self.planned.source(), value.as_ref())
            }
            // The parameter was just imported, so there is no earlier configuration to compare with.
            _ if self.record.applied.is_none() => Edit::Unchanged,
            (_, Some(_)) if !self.is_known_value() => Edit::Changed,
            _ => Edit::Unchanged,
        };
        if self.stops_encrypting() && edit != Edit::CounterChanged { Edit::Changed } else { edit }
    }

    pub async fn change(&self, store: &ParameterStore<'_>) -> Result<WholeValue> {
        let Self { prior, planned, record } = self;
        let value = planned.configured().map(Payload::Text);
        let written = record.own.map_or(prior.version, |own| own.version).to_string();
        let edit = self.edit_from_state().resolve(store, &written, value.as_ref()).await?;
        let is_own = record.is_own_live() || self.is_inherited_first_version();
        Ok(WholeValue {
            edit,
            // Unless it is our own, the value in the state is only a copy of someone else's.
            before: if is_own || prior.keeps_value_out_of_state() { prior.source() } else { Source::Absent },
            after: planned.source(),
            value,
            own: is_own.then(|| prior.version.to_string()),
            seen_by_plan: Some(prior.version.to_string()),
            restores: self.restores(),
            overwrite_existing: planned.overwrite_existing,
            always_writes: planned.differs_in_settings(prior),
            refusal: self.refusal(),
        })
    }

    /// Whether the state came from hashicorp/aws with the live value, and the parameter is still at version 1. It may
    /// have been imported there, so apply also checks who wrote it.
    pub fn is_inherited_first_version(&self) -> bool {
        let Self { prior, record, .. } = self;
        record.is_inherited
            && prior.version == 1
            && prior.plain().is_some_and(|value| record.is_applied(&value))
    }

    fn refusal(&self) -> Diagnostic {
        let why = if self.record.is_inherited {
            "This edit would replace the live value, and the state of hashicorp/aws does not say who wrote that."
        } else {
            "This edit would replace a value that Terraform did not write, or has no copy of."
        };
        let undo = if self.stops_encrypting() {
            "set `type` back to \"SecureString\""
        } else {
            "undo the edit of the value"
        };
        Diagnostic::failure(format!("{why} To keep it, {undo}.")).and(advice_to_overwrite(self.planned))
    }
}

pub fn advice_to_overwrite(planned: &Parameter) -> String {
    format!(
        "To replace it, set `overwrite_existing = true` on the resource for one apply, or add this to the provider \
         block:\n  safeguards {{\n    allow_overwrite = [{:?}]\n  }}",
        name::canonical(&planned.name)
    )
}

/// Whether the live version was written by another user or role than the one that is calling.
pub async fn has_another_author(store: &ParameterStore<'_>, name: &str) -> Result<bool> {
    /// A role's sessions differ only in the last part.
    fn principal(text: &str) -> Option<(&str, &str)> {
        let arn = Arn::parse(text)?;
        let role = arn.resource.rsplit_once('/').filter(|_| arn.resource.starts_with("assumed-role/"));
        Some((arn.account, role.map_or(arn.resource, |(role, _)| role)))
    }
    let cx = store.cx();
    let Some(settings) = store.handle.settings(name).await? else { return Ok(true) };
    // AWS gives an ARN. Emulators name nobody.
    let Some(author) = principal(&settings.written_by) else { return Ok(false) };
    let sts: aws_sdk_sts::Client = cx.client(&store.handle.region).await?;
    let caller = cx.read("sts:GetCallerIdentity", || sts.get_caller_identity().send()).await?;
    Ok(caller.arn().and_then(principal) != Some(author))
}
