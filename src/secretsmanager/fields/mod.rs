//! `hardened_secretsmanager_secret_fields`.
//!
//! The resource owns some members of a JSON secret. A refresh drops from `field_names` each member that has drifted, so
//! `plan.rs` sees a change. `apply.rs` turns the difference between two states into an edit for each member, and
//! `value::Merge` applies those to the live object. Create, update and delete all go that way.

mod apply;
mod plan;
mod settings;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::settings::Settings;
use super::handle::{Handle, MAX_VALUE_BYTES, VersionSelector, payload_of};
use super::labels::Labels;
use super::secret_id::{self, ArnIdentity};
use crate::aws::Cx;
use crate::managed::consent::{Contents, Deletion, Permit};
use crate::managed::{AwsResource, Claim, Facts, Location, Loss, Owner, Part, presence};
use crate::tfplugin::{Diagnostic, Draft, Model, Note, PathStep, Plan, Result, Secret, model};
use crate::value::{Configured, Generate, GenerateMember, Member, Members, Names, is_counter_changed};

type Values = BTreeMap<String, Secret>;

const ONE_FORM: &str = "Set exactly one of `fields` and `fields_wo`, or `settings` or `generate` blocks, alone or beside either.";

/// The members that a refresh has taken out of `field_names`. A later one puts back those that are there again.
#[derive(Default, Serialize, Deserialize)]
struct Missing(Names);

impl Note for Missing {
    const KEY: &'static str = "missing_fields";
}

model! {
    /// Owns some members of a JSON secret, such as the host, while something else rotates the others. It writes by
    /// compare-and-swap, so no update is lost, and the other members never enter the state.
    pub struct Fields {
        secret_id: String = secret_id::attribute(),
        /// The members to own, which are written as JSON strings. They are stored in the state.
        fields: Option<Values> = optional(),
        /// Members to write if the secret lacks them. Only their names are stored.
        fields_wo: Option<Values> = optional().write_only(),
        /// Change this from one number to another to write all of `fields_wo`, whatever is live.
        fields_wo_version: Option<i64> = optional(),
        /// Members to own that are not secret, such as the host and the port. A plan shows them, and they are written
        /// with their JSON types. Use them alone, or beside `fields` or `fields_wo`.
        settings: Option<Settings> = optional().volatile(),
        generate: Vec<GenerateMember> = block(),
        /// Lets a member that is new to `fields_wo` replace a value that something else wrote. It causes no write itself.
        overwrite_existing: bool = default(false),
        /// The secret's ARN.
        id: String = computed(),
        /// The names of the members that this resource owns.
        field_names: Names = computed().volatile(),
        /// Those that the secret did not have before, other than generated ones. Only these are ever removed, and only while they hold
        /// the value that this resource wrote.
        added_fields: Names = computed(),
        /// The version that was live when the members were last checked.
        current_version_id: Option<String> = computed(),
        /// The version that this resource wrote last. It changes with no other write, so it can trigger a redeploy.
        written_version_id: Option<String> = computed(),
        /// With a `generate` block: starts at 1, and rises with each plan that makes a password. For the `_wo_version`
        /// of whatever else has to be given it.
        generation: Option<i64> = computed(),
        ..location: Location,
    }
}

impl AwsResource for Fields {
    type Identity = ArnIdentity;
    type Live = Labels;

    const NOUN: &'static str = "fields of secret";
    const OWNER: Option<Owner> = secret_id::owner("secret_id");

    fn facts(&self) -> Facts<'_, ArnIdentity> {
        let object_arn = secret_id::prefer_arn(&[&self.id, &self.secret_id]);
        let members = (&self.field_names | &self.added_fields).into_iter().map(Part::Member);
        Facts {
            label: &self.secret_id,
            object_arn,
            identity: ArnIdentity { secret_arn: self.id.clone() },
            // The claim makes merges into one secret take turns. Compare-and-swap alone would be safe, but each
            // conflict leaves a version behind, and versions have a quota.
            claim: Claim {
                version: self.written_version_id.clone(),
                ..Claim::new(Some(secret_id::base_name(object_arn)), members)
            },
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
        if all.to_json().expose().len() + generated > MAX_VALUE_BYTES {
            let advice =
                format!("A secret holds at most {MAX_VALUE_BYTES} bytes. Keep some of this elsewhere.");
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
        apply::merge(cx, &Self::default(), &planned, self).await
    }

    async fn look(&self, cx: &Cx) -> Result<Option<Labels>> {
        Handle::of(cx, self).await?.labels_if_exists().await
    }

    /// Reads the value only if another version has become current.
    async fn refresh(&mut self, cx: &Cx, labels: Labels) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        if labels.scheduled_for_deletion {
            secret.warn_if_scheduled_for_deletion();
        }
        if labels.scheduled_for_deletion || labels.current() == self.current_version_id.as_deref() {
            return Ok(());
        }
        let members = match labels.current() {
            Some(version_id) => {
                let live =
                    secret.retry_not_found(|| secret.get_value(VersionSelector::Id(version_id))).await?;
                payload_of(&live).as_ref().and_then(Members::of)
            }
            None => Some(Members::default()),
        };
        self.record_drift(cx, members.as_ref());
        self.current_version_id = labels.current().map(Into::into);
        Ok(())
    }

    /// A write-only member that leaves the configuration is removed only on request. It may have moved to another
    /// block, as when a `count` list shifts.
    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let is_asked = is_counter_changed(self.fields_wo_version, planned.fields_wo_version)
            || planned.fields_wo.as_ref().is_some_and(|members| members.is_empty());
        let plain = self.configured();
        self.added_fields
            .retain(|name| is_asked || plain.contains_key(name) || planned.field_names.contains(name));
        apply::merge(cx, &self.clone(), planned, self).await?;
        cx.forget::<Missing>();
        Ok(())
    }

    /// The secret has the only copy of a write-only member, so that is removed only on request, and not on a rename.
    async fn delete(&self, cx: &Cx, permit: &Permit<Deletion>) -> Result<Option<()>> {
        let (mut prior, plain) = (self.clone(), self.configured());
        prior.added_fields.retain(|name| plain.contains_key(name) || permit.covers(Contents::Data));
        if prior.added_fields.is_empty() {
            return Ok(Some(()));
        }
        let Some(labels) = self.look(cx).await? else { return Ok(None) };
        if !labels.scheduled_for_deletion {
            apply::merge(cx, &prior, &Self::default(), &mut self.clone()).await?;
        }
        Ok(Some(()))
    }

    /// Owns nothing until the next apply, which writes only the members that differ.
    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let secret = Handle::open(cx, id, region).await?;
        let labels = secret.require_found(|| secret.labels_if_exists()).await?;
        let current_version_id = labels.current().map(Into::into);
        let arn = secret_id::prefer_arn(&[&labels.arn, id]).to_owned();
        Ok(Self { id: arn, secret_id: secret.id, current_version_id, ..Self::with_defaults() })
    }
}

impl Fields {
    /// The members and their values. A state lacks the write-only ones.
    fn configured(&self) -> Configured {
        let texts = self.fields.iter().chain(&self.fields_wo).flatten();
        let texts = texts.map(|(name, value)| (name.clone(), Member::Text(value.clone())));
        texts
            .chain(self.setting_values().into_iter().map(|(name, value)| (name, Member::Setting(value))))
            .collect()
    }

    fn recipes(&self) -> BTreeMap<&String, &Generate> {
        self.generate.iter().map(|block| (&block.name, &block.recipe)).collect()
    }

    fn setting_values(&self) -> BTreeMap<String, serde_json::Value> {
        self.settings.as_ref().map(Settings::members).unwrap_or_default()
    }

    /// Whether the state is still what an import left.
    fn is_imported(&self, cx: &Cx) -> bool {
        let owns_nothing = self.fields.is_none()
            && self.settings.is_none()
            && self.generate.is_empty()
            && self.field_names.is_empty()
            && self.added_fields.is_empty();
        owns_nothing && self.fields_wo_version.is_none() && !presence::is_our_creation(cx)
    }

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

    /// Drops each member that is missing or differs. That plans its rewrite without putting someone else's value in the
    /// state. A value that is not a JSON object counts as having no members, and apply reports it.
    fn record_drift(&mut self, cx: &Cx, live: Option<&Members>) {
        let stored = self.configured();
        let is_intact = |name: &String| {
            live.is_some_and(|live| stored.get(name).map_or(live.has(name), |it| live.has_value(name, it)))
        };
        let owned = &self.field_names | &cx.recall::<Missing>().unwrap_or_default().0;
        let (intact, mut missing): (Names, Names) = owned.into_iter().partition(is_intact);
        // Changed members leave `fields` too. With `ignore_changes`, core uses that as the configuration, so the
        // resource stops owning them.
        if let Some(fields) = self.fields.as_mut().filter(|_| live.is_some()) {
            missing.retain(|name| fields.remove(name).is_none());
        }
        self.field_names = intact;
        if missing.is_empty() { cx.forget::<Missing>() } else { cx.remember(&Missing(missing)) }
    }
}
