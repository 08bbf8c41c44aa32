//! `hardened_secretsmanager_secret_version`.
//!
//! The resource stands for "Terraform has written this value once", not for "this version exists". So it
//! outlives its version's labels and its eviction, and goes only with the secret.

mod apply;
mod model;
mod plan;
mod relabel;

pub use model::Version;

use self::model::{FORMS, Imported, ONE_VALUE};
use super::handle::Handle;
use super::labels::{CURRENT, Labels, MAX_LABELS, PREVIOUS, Stages, is_reserved};
use super::{history, secret_id};
use crate::aws::Cx;
use crate::managed::consent::{Deletion, Permit};
use crate::managed::{AwsResource, Claim, Facts, IdentityLocation, Loss, Owner, Part};
use crate::tfplugin::{Diagnostic, Draft, Model, Plan, Result, model};
use crate::value::OnExternalChange;

model! {
    pub struct VersionIdentity {
        /// The secret's name or ARN.
        secret_id: String = required(),
        /// The version's id.
        version_id: String = required(),
        ..whereabouts: IdentityLocation,
    }
}

impl AwsResource for Version {
    type Identity = VersionIdentity;
    type Live = Labels;

    const NOUN: &'static str = "a version of secret";
    const OWNER: Option<Owner> = secret_id::owner("secret_id");

    fn facts(&self) -> Facts<'_, VersionIdentity> {
        // `arn` is a candidate since state from hashicorp/aws has no `secret_arn`.
        let object_arn = secret_id::most_exact(&[&self.secret_arn, &self.arn, &self.secret_id]);
        let (secret_id, version_id) = (self.secret_id.clone(), self.version_id.clone());
        let label =
            |label: &String| Part::Label { version_id: self.version_id.clone(), label: label.clone() };
        let parts = self.managed_stages.iter().flatten().map(label);
        Facts {
            label: &self.secret_id,
            object_arn,
            identity: VersionIdentity { secret_id, version_id, ..Default::default() },
            claim: Claim::new(Some(secret_id::stem(object_arn)), parts),
            loss: self.loss(),
        }
    }

    fn release_claim(&mut self, part: &Part) {
        if let (Part::Label { label, .. }, Some(own)) = (part, &mut self.managed_stages) {
            own.remove(label);
        }
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let second_value = FORMS.into_iter().filter(|form| config.has(*form)).nth(1);
        let mut errors = Vec::from_iter(second_value.map(|form| Diagnostic::invalid(form, ONE_VALUE)));
        errors.extend(generate_problem(config).map(|problem| Diagnostic::invalid(Self::generate, problem)));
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
        } else if let Some(label) = stages.iter().find(|label| is_reserved(label)) {
            errors.push(Diagnostic::invalid(
                Self::version_stages,
                format!("The provider uses {label} itself. Choose another label."),
            ));
        }
        errors
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        plan::plan(cx, plan).await
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        apply::create(&Handle::of(cx, self).await?, self).await
    }

    /// A version's value cannot change, so it is never read.
    async fn look(&self, cx: &Cx) -> Result<Option<Labels>> {
        Handle::of(cx, self).await?.look_at_labels().await
    }

    async fn refresh(&mut self, cx: &Cx, live: Labels) -> Result<()> {
        self.record(&live);
        if live.scheduled_for_deletion {
            Handle::of(cx, self).await?.warn_of_deletion();
        }
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        apply::update(&Handle::of(cx, self).await?, self, planned).await
    }

    /// No call deletes a version, and the value stays live. Only our own labels are taken off.
    async fn delete(&self, cx: &Cx, _: &Permit<Deletion>) -> Result<Option<()>> {
        relabel::release(&Handle::of(cx, self).await?, self.own_labels(), &self.version_id).await.map(Some)
    }

    /// Takes `secret`, `secret|version id` or `secret|label`.
    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let (secret_id, which) = id.split_once('|').unwrap_or((id, CURRENT));
        let secret = Handle::open(cx, secret_id, region).await?;
        let labels = secret.expect(|| secret.look_at_labels()).await?;
        let version_id = labels.holder(which).unwrap_or(which).to_owned();
        if labels.of(&version_id).is_empty()
            && !history::of(&secret, true).await?.labels().contains_key(&version_id)
        {
            return Err(Diagnostic::failure(format!(
                "The secret {secret_id:?} has no version or label {which:?}; AWS evicts old versions. If the secret has a \
                 value, import the live version with the id {secret_id:?}."
            )));
        }
        cx.remember(&Imported(version_id.clone()));
        let id = format!("{secret_id}|{version_id}");
        let mut imported = Self { id, secret_id: secret_id.to_owned(), version_id, ..Self::with_defaults() };
        imported.record(&labels);
        Ok(imported)
    }
}

fn generate_problem(config: &Draft<Version>) -> Option<String> {
    let stages = config.get(Version::version_stages).unwrap_or_default();
    let problem = if !config.has(Version::generate) {
        return None;
    } else if FORMS.into_iter().any(|form| config.has(form)) {
        ONE_VALUE
    } else if config.get(Version::on_external_change) == Some(OnExternalChange::Restore) {
        "A generated value is kept only in the secret, so there is none to restore. Remove `on_external_change`."
    } else if !stages.is_empty() && !stages.contains(CURRENT) {
        "A value is generated only to be the live one. Add AWSCURRENT to `version_stages`."
    } else {
        return config.get(Version::generate)??.problem();
    };
    Some(problem.to_owned())
}

impl Version {
    /// Those that a destroy takes off.
    fn own_labels(&self) -> Stages {
        let managed = self.managed_stages.iter().flatten();
        managed.filter(|label| ![CURRENT, PREVIOUS].contains(&label.as_str())).cloned().collect()
    }

    fn loss(&self) -> Loss<'_> {
        let labels = Vec::from_iter(self.own_labels());
        if labels.is_empty() {
            return Loss::Nothing;
        }
        Loss::Setting(Diagnostic::warning(
            format!("This plan removes labels of secret {:?}", self.secret_id),
            format!(
                "It takes {labels:?} off version {}, where they still are. The value stays. To keep them, use a \
                 `removed` block with `destroy = false`.",
                self.version_id
            ),
        ))
    }

    fn record(&mut self, labels: &Labels) {
        self.secret_arn = secret_id::most_exact(&[&labels.arn, self.facts().object_arn]).to_owned();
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
            // A label that someone has moved is theirs now, which is no difference to plan for. One that
            // nobody holds is put back, as long as the version cannot have been evicted.
            (Some(managed), OnExternalChange::Keep) => {
                let is_lost = |label: &str| {
                    labels.holder(label).is_none() && !label.starts_with("AWS") && !held.is_empty()
                };
                managed.iter().filter(|label| !is_lost(label)).cloned().collect()
            }
            (Some(managed), OnExternalChange::Restore) => managed.intersection(&held).cloned().collect(),
        };
    }
}
