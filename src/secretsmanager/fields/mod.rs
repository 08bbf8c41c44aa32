//! `hardened_secretsmanager_secret_fields`.

mod decide;
mod members;
mod merge;
mod model;

pub use model::Fields;

use self::decide::Edit;
use self::members::Members;
use super::handle::{Handle, Which};
use super::labels::Labels;
use super::payload::MAX_BYTES;
use super::secret_id::{self, ArnIdentity};
use crate::aws::{Cx, unless_denied};
use crate::managed::{AwsResource, Claim, Facts, Loss, Owner, Unfinished};
use crate::tfplugin::{Diagnostic, Draft, Model, Plan, Result};

const ONE_FORM: &str = "Set exactly one of `fields` and `fields_wo`.";

impl AwsResource for Fields {
    type Identity = ArnIdentity;
    type Live = Labels;

    const NOUN: &'static str = "fields of secret";
    const OWNER: Option<Owner> = secret_id::owner("secret_id");
    const IF_UNFINISHED: Unfinished = Unfinished::Warn;

    fn facts(&self) -> Facts<'_, ArnIdentity> {
        let home = secret_id::most_exact(&[&self.id, &self.secret_id]);
        Facts {
            label: &self.secret_id,
            home,
            identity: ArnIdentity { secret_arn: self.id.clone() },
            // The swap would keep two merges apart too, but each lost one leaves a version behind, and those have a quota.
            claim: Claim {
                turn: Some(secret_id::stem(home).into()),
                parts: &self.field_names | &self.added_fields,
            },
            loss: Loss::Nothing,
        }
    }

    fn cede(&mut self, part: &str) {
        self.added_fields.remove(part);
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        if config.has(Self::fields) && config.has(Self::fields_wo) {
            errors.push(Diagnostic::invalid(Self::fields_wo, ONE_FORM));
        }
        if config.has(Self::fields_wo_version) && config.lacks(Self::fields_wo) {
            errors.push(Diagnostic::invalid(
                Self::fields_wo_version,
                "It has no effect without `fields_wo`. Set both, or neither.",
            ));
        }
        for form in [Self::fields, Self::fields_wo] {
            let mut alone = Members::default();
            config.get(form).flatten().iter().flatten().for_each(|(name, value)| alone.set(name, value));
            if alone.to_json().expose().len() > MAX_BYTES {
                errors.push(Diagnostic::invalid(
                    form,
                    format!("A secret holds at most {MAX_BYTES} bytes. Keep some of this elsewhere."),
                ));
            }
        }
        errors
    }

    async fn plan(_: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        if plan.config.lacks(Self::fields) && plan.config.lacks(Self::fields_wo) {
            // None come from a configuration that an import generated, nor through `ignore_changes` on `fields_wo`.
            let stays =
                plan.prior.is_some() && !plan.changes(Self::fields) && !plan.changes(Self::fields_wo_version);
            return if stays { Ok(()) } else { Err(Diagnostic::error("The fields are missing", ONE_FORM)) };
        }
        match plan.config.get(Self::fields).zip(plan.config.get(Self::fields_wo)) {
            Some((plain, write_only)) => {
                plan.set(Self::field_names, &plain.or(write_only).unwrap_or_default().into_keys().collect());
            }
            None => plan.set_unknown(Self::field_names),
        }
        let drops_added = plan
            .planned
            .get(Self::field_names)
            .zip(plan.before(Self::added_fields))
            .is_some_and(|(names, added)| !added.is_subset(&names));
        if plan.changes(Self::fields)
            || plan.changes(Self::fields_wo_version)
            || plan.changes(Self::field_names)
            || drops_added
        {
            plan.set_unknown(Self::added_fields);
            plan.set_unknown(Self::current_version_id);
        }
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        merge::merge(&Handle::of(cx, self).await?, &Edit::between(&Self::default(), self), self).await
    }

    async fn look(&self, cx: &Cx) -> Result<Option<Labels>> {
        Handle::of(cx, self).await?.look_at_labels().await
    }

    /// Reads the value only if another version has become current.
    async fn refresh(&mut self, cx: &Cx, labels: Labels) -> Result<()> {
        if labels.scheduled_for_deletion || labels.current() == self.current_version_id.as_deref() {
            return Ok(());
        }
        let secret = Handle::of(cx, self).await?;
        let members = match labels.current() {
            Some(version_id) => {
                let read = secret.patiently(|| secret.value(Which::Id(version_id))).await;
                let Some(live) = unless_denied(cx, read)? else { return Ok(()) };
                // A value that is no JSON object has none of our members. Apply says what is wrong with it.
                Members::of(&live).unwrap_or_default()
            }
            None => Members::default(),
        };
        self.forget_drifted(&members);
        self.current_version_id = labels.current().map(Into::into);
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let edit = Edit::between(self, planned);
        if edit.is_empty() {
            return Ok(());
        }
        merge::merge(&Handle::of(cx, self).await?, &edit, self).await
    }

    async fn delete(&self, cx: &Cx) -> Result<Option<()>> {
        let edit = Edit::between(self, &Self::default());
        if edit.is_empty() {
            return Ok(Some(()));
        }
        let Some(labels) = self.look(cx).await? else { return Ok(None) };
        if !labels.scheduled_for_deletion {
            merge::merge(&Handle::of(cx, self).await?, &edit, &mut self.clone()).await?;
        }
        Ok(Some(()))
    }

    /// Owns nothing until the next apply, which writes only the members that differ.
    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let secret = Handle::open(cx, id, region).await?;
        let labels = secret.expect(|| secret.look_at_labels()).await?;
        let current_version_id = labels.current().map(Into::into);
        let arn = secret_id::most_exact(&[&labels.arn, id]).to_owned();
        Ok(Self { id: arn, secret_id: secret.id, current_version_id, ..Self::with_defaults() })
    }
}

impl Fields {
    /// Drops each member that is missing or differs, which plans its rewrite and keeps the other value out of the state.
    fn forget_drifted(&mut self, live: &Members) {
        self.field_names.retain(|name| live.has(name));
        if let Some(fields) = &mut self.fields {
            fields.retain(|name, value| live.holds(name, value));
            self.field_names.retain(|name| fields.contains_key(name));
        }
    }
}
