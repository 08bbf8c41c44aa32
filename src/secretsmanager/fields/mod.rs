//! `hardened_secretsmanager_secret_fields`.

mod members;
mod merge;

use std::collections::{BTreeMap, BTreeSet};

use self::members::Members;
use self::merge::Edit;
use super::handle::{Handle, Which};
use super::payload::MAX_BYTES;
use super::secret_id;
use crate::aws::identity::{Locate, Wanted};
use crate::aws::{Aws, Cx, presence, region, unless_denied};
use crate::tfplugin::{Diagnostic, Draft, Import, Model, Plan, Resource, Result, Secret, Timeouts, model};

type Values = BTreeMap<String, Secret>;
type Names = BTreeSet<String>;

const ONE_FORM: &str = "Set exactly one of `fields` and `fields_wo`.";

model! {
    /// Owns some members of a JSON secret, such as the host, while something else rotates the others. It writes by
    /// compare-and-swap, so no update is lost, and the other members never enter the state.
    pub struct Fields {
        secret_id: String = secret_id::attribute(),
        /// The members to own, which are written as JSON strings. They are stored in the state.
        fields: Option<Values> = optional(),
        /// The members to own. Only their names are stored.
        fields_wo: Option<Values> = optional().write_only(),
        /// Change this number to write `fields_wo` again.
        fields_wo_version: Option<i64> = optional(),
        region: String = region::attribute(),
        timeouts: Option<Timeouts> = block(),
        /// The secret's ARN.
        id: String = computed(),
        /// The names of the members that this resource owns.
        field_names: Names = computed().volatile(),
        /// Those that the secret did not have before. Only these are ever removed.
        added_fields: Names = computed(),
        /// The version that was live when the members were last checked.
        current_version_id: Option<String> = computed(),
    }
}

model! {
    pub struct FieldsIdentity {
        /// The secret's ARN.
        secret_arn: String = required(),
    }
}

impl Locate for FieldsIdentity {
    fn locate(self) -> (String, Option<String>, Option<String>) {
        (self.secret_arn, None, None)
    }
}

impl Resource for Fields {
    type Provider = Aws;
    type Identity = FieldsIdentity;

    const NOUN: &'static str = "fields of secret";

    fn label(&self) -> &str {
        &self.secret_id
    }

    fn identity(&self) -> Option<FieldsIdentity> {
        Some(FieldsIdentity { secret_arn: self.id.clone() })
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

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        secret_id::plan(cx, plan, Self::region, Self::secret_id, Self::id).await?;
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
        let secret = self.open(cx).await?;
        let edit = Edit { set: self.values(), remove: Names::new() };
        self.region.clone_from(&secret.region);
        presence::note_created(cx);
        let merged = merge::merge(&secret, &edit, self).await;
        match merged {
            // A taint would have the next apply remove the members, only to add them again.
            Err(error) if !self.id.is_empty() => {
                presence::warn_unconfirmed(cx, "that the fields stay in the secret", error)
            }
            other => other?,
        }
        for name in edit.set.keys() {
            cx.provider.neighbours.take_over(&self.id, &format!("field {name}"));
        }
        Ok(())
    }

    /// Reads the value only if another version has become current.
    async fn read(mut self, cx: &Cx) -> Result<Option<Self>> {
        let secret = self.open(cx).await?;
        let Some(labels) = presence::find(cx, &self.id, || secret.look_at_labels()).await? else {
            return Ok(None);
        };
        if labels.scheduled_for_deletion || labels.current() == self.current_version_id.as_deref() {
            return Ok(Some(self));
        }
        let members = match labels.current() {
            Some(version_id) => {
                let read = secret.patiently(|| secret.value(Which::Id(version_id))).await;
                let Some(live) = unless_denied(cx, read)? else { return Ok(Some(self)) };
                // A value that is no JSON object has none of our members. Apply says what is wrong with it.
                Members::of(&live).unwrap_or_default()
            }
            None => Members::default(),
        };
        self.forget_drifted(&members);
        Ok(Some(Self { current_version_id: labels.current().map(Into::into), ..self }))
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let edit = self.edit_towards(planned);
        if edit.is_empty() {
            return Ok(());
        }
        merge::merge(&self.open(cx).await?, &edit, self).await
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        let mut edit = Edit { set: Values::new(), remove: self.added_fields.clone() };
        edit.remove.retain(|name| !cx.provider.neighbours.is_taken_over(&self.id, &format!("field {name}")));
        if edit.is_empty() {
            return Ok(());
        }
        let secret = self.open(cx).await?;
        match presence::find(cx, &self.id, || secret.look_at_labels()).await? {
            Some(labels) if !labels.scheduled_for_deletion => {
                merge::merge(&secret, &edit, &mut self.clone()).await
            }
            _ => Ok(()),
        }
    }

    /// Owns nothing until the next apply, which writes only the members that differ.
    async fn import(cx: &Cx, import: Import<FieldsIdentity>) -> Result<Self> {
        let Wanted { id, region } = import.wanted(cx).await?;
        let secret = Handle::open(cx, &id, &region).await?;
        let labels = secret.expect(|| secret.look_at_labels()).await?;
        let current_version_id = labels.current().map(Into::into);
        let arn = secret_id::most_exact(&[&labels.arn, &id]).to_owned();
        Ok(Self { id: arn, secret_id: id, current_version_id, region, ..Self::with_defaults() })
    }
}

impl Fields {
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, secret_id::most_exact(&[&self.id, &self.secret_id]), &self.region).await
    }

    fn values(&self) -> Values {
        self.fields.clone().or_else(|| self.fields_wo.clone()).unwrap_or_default()
    }

    /// Drops each member that is missing or differs, which plans its rewrite and keeps the other value out of the state.
    fn forget_drifted(&mut self, live: &Members) {
        self.field_names.retain(|name| live.has(name));
        if let Some(fields) = &mut self.fields {
            fields.retain(|name, value| live.holds(name, value));
            self.field_names.retain(|name| fields.contains_key(name));
        }
    }

    fn edit_towards(&self, planned: &Self) -> Edit {
        let mut set = planned.values();
        // A write-only value may differ on every run, so only a new number or a missing member has it written.
        if self.fields == planned.fields && self.fields_wo_version == planned.fields_wo_version {
            set.retain(|name, _| !self.field_names.contains(name));
        }
        Edit { set, remove: &self.added_fields - &planned.field_names }
    }
}
