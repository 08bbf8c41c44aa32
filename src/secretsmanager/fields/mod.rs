//! `hardened_secretsmanager_secret_fields`.
//!
//! `edit` tells what the configuration asks of each member, and `value::Merge` holds that against the live object.

mod edit;
mod model;
mod plan;
mod settings;

pub use model::Fields;

use self::model::{Missing, ONE_FORM};
use self::settings::Settings;
use super::handle::{Handle, Which};
use super::labels::Labels;
use super::payload::{self, MAX_BYTES};
use super::secret_id::{self, ArnIdentity};
use crate::aws::Cx;
use crate::managed::consent::{Contents, Deletion, Permit};
use crate::managed::{AwsResource, Claim, Facts, Loss, Owner, Part};
use crate::tfplugin::{Diagnostic, Draft, Model, PathStep, Plan, Result};
use crate::value::{Members, Names};

impl AwsResource for Fields {
    type Identity = ArnIdentity;
    type Live = Labels;

    const NOUN: &'static str = "fields of secret";
    const OWNER: Option<Owner> = secret_id::owner("secret_id");

    fn facts(&self) -> Facts<'_, ArnIdentity> {
        let object_arn = secret_id::most_exact(&[&self.id, &self.secret_id]);
        Facts {
            label: &self.secret_id,
            object_arn,
            identity: ArnIdentity { secret_arn: self.id.clone() },
            // The swap would keep two merges apart too, but each lost one leaves a version behind, and those have a quota.
            claim: Claim::new(
                Some(secret_id::stem(object_arn)),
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
        let (mut all, configured) = (Members::default(), known.configured());
        configured.iter().for_each(|(name, value)| all.set(name, value));
        let (mut names, blocks) = (Names::from_iter(configured.into_keys()), config.get(Self::generate));
        for (index, block) in blocks.iter().flatten().enumerate() {
            let problem = match &block.name {
                name if name.is_empty() => Some("Give the member a name.".to_owned()),
                name if !names.insert(name.clone()) => {
                    Some(format!("{name:?} is set twice. Keep it in one place."))
                }
                _ => block.recipe.problem(),
            };
            errors.extend(problem.map(|problem| {
                let mut error = Diagnostic::invalid(Self::generate, problem);
                error.path.push(PathStep::Index(index));
                error
            }));
        }
        let generated: usize = blocks.iter().flatten().map(|block| block.recipe.size()).sum();
        if all.to_json().expose().len() + generated > MAX_BYTES {
            let advice = format!("A secret holds at most {MAX_BYTES} bytes. Keep some of this elsewhere.");
            errors.push(match known.fields {
                _ if !settings.is_empty() => Diagnostic::invalid(Self::settings, advice),
                Some(_) => Diagnostic::invalid(Self::fields, advice),
                None if known.fields_wo.is_some() => Diagnostic::invalid(Self::fields_wo, advice),
                None => Diagnostic::invalid(Self::generate, advice),
            });
        }
        errors
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        plan::plan(cx, plan)
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let planned = self.clone();
        edit::apply(cx, &Self::default(), &planned, self).await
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
                let live = secret.patiently(|| secret.value(Which::Id(version_id))).await?;
                payload::of(&live).as_ref().and_then(Members::of)
            }
            None => Some(Members::default()),
        };
        self.record_drift(cx, members.as_ref());
        self.current_version_id = labels.current().map(Into::into);
        Ok(())
    }

    /// A write-only member that is dropped may have moved to another block, as when a `count` list shifts.
    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let is_asked = crate::value::is_new_number(self.fields_wo_version, planned.fields_wo_version)
            || planned.fields_wo.as_ref().is_some_and(|members| members.is_empty());
        let plain = self.configured();
        self.added_fields
            .retain(|name| is_asked || plain.contains_key(name) || planned.field_names.contains(name));
        edit::apply(cx, &self.clone(), planned, self).await?;
        cx.forget::<Missing>();
        Ok(())
    }

    /// The secret has the only copy of a write-only member, so one goes only on request, and not with a rename.
    async fn delete(&self, cx: &Cx, permit: &Permit<Deletion>) -> Result<Option<()>> {
        let (mut prior, plain) = (self.clone(), self.configured());
        prior.added_fields.retain(|name| plain.contains_key(name) || permit.covers(Contents::Data));
        if prior.added_fields.is_empty() {
            return Ok(Some(()));
        }
        let Some(labels) = self.look(cx).await? else { return Ok(None) };
        if !labels.scheduled_for_deletion {
            edit::apply(cx, &prior, &Self::default(), &mut self.clone()).await?;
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
        if self.added_fields.is_empty() {
            return Loss::Nothing;
        }
        Loss::Setting(Diagnostic::warning(
            format!("This plan removes members of secret {:?}", self.secret_id),
            format!(
                "It removes {:?}, unless someone else has changed them or another resource takes them over. Write-only \
                 ones go only with `destroy` or `-replace`. To keep them all, use a `removed` block with \
                 `destroy = false`, or for a rename, a `moved` block.",
                Vec::from_iter(&self.added_fields)
            ),
        ))
    }

    /// Drops each member that is missing or differs, which plans its rewrite and keeps the other value out of the state.
    /// A value that is no JSON object has no members, and apply says what is wrong with it.
    fn record_drift(&mut self, cx: &Cx, live: Option<&Members>) {
        let stored = self.configured();
        let is_sound = |name: &String| {
            live.is_some_and(|live| stored.get(name).map_or(live.has(name), |it| live.holds(name, it)))
        };
        let owned = &self.field_names | &cx.recall::<Missing>().unwrap_or_default().0;
        let (sound, mut missing): (Names, Names) = owned.into_iter().partition(is_sound);
        // `ignore_changes` hands back what is left of `fields`, and so gives up a member that someone has changed.
        if let Some(fields) = self.fields.as_mut().filter(|_| live.is_some()) {
            missing.retain(|name| fields.remove(name).is_none());
        }
        self.field_names = sound;
        if missing.is_empty() { cx.forget::<Missing>() } else { cx.remember(&Missing(missing)) }
    }
}
