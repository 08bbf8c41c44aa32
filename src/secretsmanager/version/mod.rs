//! `hardened_secretsmanager_secret_version`.
//!
//! The resource stands for "Terraform has written this value once", not for "this version exists". So it
//! outlives its version's labels and its eviction, and goes only with the secret.

mod apply;
mod change;
mod plan;

use std::collections::BTreeSet;

use self::change::Imported;
use super::handle::Handle;
use super::labels::{CURRENT, Labels, MAX_LABELS, PREVIOUS, STAGING};
use super::{payload, secret_id};
use crate::aws::identity::{self, Locate, Wanted};
use crate::aws::{Aws, Cx, presence, region};
use crate::tfplugin::{
    Diagnostic, Draft, Field, Import, Model, Plan, Resource, Result, Secret, Timeouts, choice, model,
};

type Stages = BTreeSet<String>;

/// The arguments that can carry the value.
const FORMS: [Field<Version, Option<Secret>>; 4] =
    [Version::secret_string, Version::secret_binary, Version::secret_string_wo, Version::secret_binary_wo];
const ONE_VALUE: &str =
    "Set exactly one of `secret_string`, `secret_binary`, `secret_string_wo` and `secret_binary_wo`.";

choice! {
    pub enum OnExternalChange {
        Keep = "keep",
        Restore = "restore",
    }
}

model! {
    /// Writes a secret's value, and then shares the secret with whatever rotates it. A rotation, and the
    /// eviction of the version that Terraform wrote, leave the plan empty and the rotated value live.
    pub struct Version {
        secret_id: String = secret_id::attribute(),
        /// The value, as text. It is stored in the state.
        secret_string: Option<Secret> = empty_by_default().check(payload::check_text),
        /// The value, as bytes in base64. It is stored in the state.
        secret_binary: Option<Secret> = empty_by_default().check(payload::check_base64),
        /// The value, as text. Nothing of it is stored.
        secret_string_wo: Option<Secret> = optional().write_only().check(payload::check_text),
        /// Change this number to write `secret_string_wo` again.
        secret_string_wo_version: Option<i64> = optional(),
        /// The value, as bytes in base64. Nothing of it is stored.
        secret_binary_wo: Option<Secret> = optional().write_only().check(payload::check_base64),
        /// Change this number to write `secret_binary_wo` again. Required with it.
        secret_binary_wo_version: Option<i64> = optional(),
        /// The labels to put on the version; `AWSCURRENT` if omitted. Only these are managed. When it is omitted,
        /// the attribute shows the labels that the version has now.
        version_stages: Stages = optional_computed().length(1, 256).volatile(),
        /// What to do once something else has written the secret: `keep` leaves that value live, and `restore`
        /// plans to make the configured value current again.
        on_external_change: OnExternalChange = default(OnExternalChange::Keep),
        /// Lets a create take `AWSCURRENT` from a different live value, instead of refusing.
        overwrite_existing: bool = default(false),
        region: String = region::attribute(),
        timeouts: Option<Timeouts> = block(),
        /// `secret_id` and `version_id`, joined by `|`.
        id: String = computed(),
        /// The version that Terraform wrote. It stays the same after that version is rotated away or evicted.
        version_id: String = computed(),
        /// The secret's ARN. State from hashicorp/aws may hold the secret's name here, until the next write.
        arn: String = computed(),
        /// The secret's ARN.
        secret_arn: String = computed(),
        /// Whether the version that Terraform wrote is the live one.
        is_current: Option<bool> = computed().volatile(),
        /// The version that is live, whoever wrote it.
        current_version_id: Option<String> = computed(),
        /// The labels that this resource has attached because `version_stages` asked for them.
        managed_stages: Option<Stages> = computed(),
        /// Whether the value came from `secret_string_wo`.
        has_secret_string_wo: Option<bool> = computed(),
    }
}

model! {
    pub struct VersionIdentity {
        /// The secret's name or ARN.
        secret_id: String = required(),
        /// The version's id.
        version_id: String = required(),
        account_id: Option<String> = identity::account_id(),
        region: Option<String> = identity::region(),
    }
}

impl Locate for VersionIdentity {
    fn locate(self) -> (String, Option<String>, Option<String>) {
        (format!("{}|{}", self.secret_id, self.version_id), self.account_id, self.region)
    }
}

impl Resource for Version {
    type Provider = Aws;
    type Identity = VersionIdentity;

    const NOUN: &'static str = "a version of secret";

    fn label(&self) -> &str {
        &self.secret_id
    }

    fn identity(&self) -> Option<VersionIdentity> {
        let (secret_id, version_id) = (self.secret_id.clone(), self.version_id.clone());
        identity::home(self.secret()).map(|(account_id, region)| VersionIdentity {
            secret_id,
            version_id,
            account_id,
            region,
        })
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let second_value = FORMS.into_iter().filter(|form| config.has(*form)).nth(1);
        let mut errors = Vec::from_iter(second_value.map(|form| Diagnostic::invalid(form, ONE_VALUE)));
        for (value, counter) in [
            (Self::secret_string_wo, Self::secret_string_wo_version),
            (Self::secret_binary_wo, Self::secret_binary_wo_version),
        ] {
            if config.has(counter) && config.lacks(value) {
                errors.push(Diagnostic::invalid(
                    counter,
                    format!("It has no effect without `{}`. Set both, or neither.", value.name()),
                ));
            }
        }
        if config.has(Self::secret_binary_wo) && config.lacks(Self::secret_binary_wo_version) {
            errors.push(Diagnostic::invalid(
                Self::secret_binary_wo,
                "Set `secret_binary_wo_version` too, starting at 1.",
            ));
        }
        let stages = config.get(Self::version_stages).unwrap_or_default();
        if stages.len() > MAX_LABELS {
            let advice = format!(
                "A secret's quota is {MAX_LABELS} staging labels, and this lists {}. Remove some.",
                stages.len()
            );
            errors.push(Diagnostic::invalid(Self::version_stages, advice));
        } else if stages.contains(STAGING) {
            errors.push(Diagnostic::invalid(
                Self::version_stages,
                format!("The provider uses {STAGING} itself. Choose another label."),
            ));
        }
        errors
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        plan::plan(cx, plan).await
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        apply::create(&self.open(cx).await?, self).await?;
        for label in self.managed_stages.iter().flatten() {
            cx.provider.neighbours.take_over(&self.version_id, label);
        }
        Ok(())
    }

    /// A version's value cannot change, so it is never read.
    async fn read(mut self, cx: &Cx) -> Result<Option<Self>> {
        let secret = self.open(cx).await?;
        let Some(labels) = presence::find(cx, &secret.id, || secret.look_at_labels()).await? else {
            return Ok(None);
        };
        self.record(&labels);
        Ok(Some(Self { region: secret.region, ..self }))
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        apply::update(&self.open(cx).await?, self, planned).await
    }

    /// No call deletes a version, and the value stays live. Only our own labels are taken off.
    async fn delete(&self, cx: &Cx) -> Result<()> {
        let own = self
            .managed_stages
            .iter()
            .flatten()
            .filter(|label| ![CURRENT, PREVIOUS].contains(&label.as_str()))
            .filter(|label| !cx.provider.neighbours.is_taken_over(&self.version_id, label));
        apply::release(&self.open(cx).await?, own.cloned().collect(), &self.version_id).await
    }

    /// Takes `secret`, `secret|version id` or `secret|label`.
    async fn import(cx: &Cx, import: Import<VersionIdentity>) -> Result<Self> {
        let Wanted { id, region } = import.wanted(cx).await?;
        let (secret_id, which) = id.split_once('|').unwrap_or((&id, CURRENT));
        let secret = Handle::open(cx, secret_id, &region).await?;
        let labels = secret.expect(|| secret.look_at_labels()).await?;
        let version_id = labels.holder(which).unwrap_or(which).to_owned();
        if labels.of(&version_id).is_empty()
            && !secret.versions(true).await?.1.iter().any(|(id, _)| *id == version_id)
        {
            return Err(Diagnostic::failure(format!(
                "The secret {secret_id:?} has no version or label {which:?}; AWS evicts old versions. If the secret has a \
                 value, import the live version with the id {secret_id:?}."
            )));
        }
        cx.remember(&Imported(version_id.clone()));
        let id = format!("{secret_id}|{version_id}");
        let mut imported =
            Self { id, secret_id: secret_id.to_owned(), version_id, region, ..Self::with_defaults() };
        imported.record(&labels);
        Ok(imported)
    }
}

impl Version {
    /// `arn` is a candidate since state from hashicorp/aws has no `secret_arn`.
    fn secret(&self) -> &str {
        secret_id::most_exact(&[&self.secret_arn, &self.arn, &self.secret_id])
    }

    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, self.secret(), &self.region).await
    }

    fn record(&mut self, labels: &Labels) {
        self.secret_arn = secret_id::most_exact(&[&labels.arn, self.secret()]).to_owned();
        if self.arn.is_empty() {
            self.arn = self.secret_arn.clone();
        }
        if labels.scheduled_for_deletion && labels.current().is_none() {
            return;
        }
        let held = labels.of(&self.version_id);
        self.is_current = Some(held.contains(CURRENT));
        self.current_version_id = labels.current().map(Into::into);
        self.version_stages = match (&self.managed_stages, self.on_external_change) {
            (None, _) => held,
            // A label that someone has moved is theirs now, which is no difference to plan for.
            (Some(managed), OnExternalChange::Keep) => managed.clone(),
            (Some(managed), OnExternalChange::Restore) => managed.intersection(&held).cloned().collect(),
        };
    }
}
