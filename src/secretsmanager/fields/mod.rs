//! `hardened_secretsmanager_secret_fields`.

mod decide;
mod members;
mod merge;
mod model;
mod plan;
mod settings;
mod survey;

pub use model::Fields;

use self::decide::Edit;
use self::members::Members;
use self::model::ONE_FORM;
use self::settings::Settings;
use super::handle::{Handle, Which};
use super::labels::Labels;
use super::lineage;
use super::payload::MAX_BYTES;
use super::secret_id::{self, ArnIdentity};
use crate::aws::{Cx, unless_denied};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::{AwsResource, Claim, Facts, Loss, Owner, Part};
use crate::tfplugin::{Diagnostic, Draft, Model, Plan, Result};

impl AwsResource for Fields {
    type Identity = ArnIdentity;
    type Live = Labels;

    const NOUN: &'static str = "fields of secret";
    const OWNER: Option<Owner> = secret_id::owner("secret_id");

    fn facts(&self) -> Facts<'_, ArnIdentity> {
        let home = secret_id::most_exact(&[&self.id, &self.secret_id]);
        Facts {
            label: &self.secret_id,
            home,
            identity: ArnIdentity { secret_arn: self.id.clone() },
            // The swap would keep two merges apart too, but each lost one leaves a version behind, and those have a quota.
            claim: Claim::new(
                Some(secret_id::stem(home)),
                (&self.field_names | &self.added_fields).into_iter().map(Part::Member),
            ),
            loss: self.loss(),
        }
    }

    fn release_claim(&mut self, part: &Part) {
        if let Part::Member(name) = part {
            self.added_fields.remove(name);
        }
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
        let known = config.known_part();
        let settings = known.setting_values();
        let repeated =
            known.fields.iter().chain(&known.fields_wo).flatten().find(|it| settings.contains_key(it.0));
        let repeated =
            repeated.map(|(name, _)| format!("{name:?} is among the fields too. Keep it in one place."));
        let problem = known.settings.as_ref().and_then(Settings::problem).or(repeated);
        errors.extend(problem.map(|problem| Diagnostic::invalid(Self::settings, problem)));
        let mut all = Members::default();
        known.configured().iter().for_each(|(name, value)| all.set(name, value));
        if all.to_json().expose().len() > MAX_BYTES {
            let advice = format!("A secret holds at most {MAX_BYTES} bytes. Keep some of this elsewhere.");
            errors.push(match known.fields {
                _ if !settings.is_empty() => Diagnostic::invalid(Self::settings, advice),
                Some(_) => Diagnostic::invalid(Self::fields, advice),
                None => Diagnostic::invalid(Self::fields_wo, advice),
            });
        }
        errors
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        plan::plan(cx, plan).await
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        let edit = match lineage::was_restored(cx, &secret.region, &secret.id) {
            true => Edit::to_create_unseen(self),
            false => Edit::to_create(self),
        };
        merge::merge(&secret, &edit, self).await
    }

    async fn look(&self, cx: &Cx) -> Result<Option<Labels>> {
        Handle::of(cx, self).await?.look_at_labels().await
    }

    /// Reads the value only if another version has become current.
    async fn refresh(&mut self, cx: &Cx, labels: Labels) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        if labels.scheduled_for_deletion {
            secret.warn_of_deletion();
        }
        if labels.scheduled_for_deletion || labels.current() == self.current_version_id.as_deref() {
            return Ok(());
        }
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
        let edit = Edit::between(self, planned, self.is_imported(cx));
        if edit.is_empty() {
            return Ok(());
        }
        merge::merge(&Handle::of(cx, self).await?, &edit, self).await
    }

    async fn delete(&self, cx: &Cx, _: &Permit<Deletion>) -> Result<Option<()>> {
        let edit = Edit::between(self, &Self::default(), false);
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
    fn loss(&self) -> Loss<'_> {
        let removal = format!(
            "It removes {:?}, unless someone else has changed them or another resource takes them over. To keep them, \
             use a `removed` block with `destroy = false`, or for a rename, a `moved` block.",
            Vec::from_iter(&self.added_fields)
        );
        // The create half of a rename may be planned before a rotation, or without knowing its secret.
        let rewrite = format!(
            "If it is being renamed, add a `moved` block. Without one, the new resource writes {:?} again, which \
             supersedes whatever values they have by then.",
            Vec::from_iter(&self.field_names)
        );
        let secret = &self.secret_id;
        let removes = Diagnostic::warning(format!("This plan removes members of secret {secret:?}"), removal);
        match (self.added_fields.is_empty(), self.fields.is_some() || self.field_names.is_empty()) {
            (true, true) => Loss::Nothing,
            (false, true) => Loss::Setting(removes),
            (false, false) => Loss::Setting(removes.and(rewrite)),
            (true, false) => Loss::Setting(Diagnostic::warning(
                format!("This plan gives up members of secret {secret:?}"),
                rewrite,
            )),
        }
    }

    /// Drops each member that is missing or differs, which plans its rewrite and keeps the other value out of the state.
    fn forget_drifted(&mut self, live: &Members) {
        let stored = self.configured();
        let is_sound = |name: &String| stored.get(name).map_or(live.has(name), |it| live.holds(name, it));
        self.field_names.retain(is_sound);
        self.fields.iter_mut().for_each(|fields| fields.retain(|name, _| is_sound(name)));
    }
}
