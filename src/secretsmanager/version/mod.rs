//! `hardened_secretsmanager_secret_version`.
//!
//! The resource means "Terraform has written this value once", and not "this version exists". So it stays in the state
//! when its version loses its labels or is evicted, and goes only with the secret.
//!
//! This file has the attributes, validation, refresh, import and listing. An update goes through these files, in order:
//!
//! 1. `plan.rs` finds out whether a new version may be written, and refuses what apply would refuse.
//! 2. `apply.rs` describes the change, in `update`. Afterwards it sets the labels and records the result.
//! 3. `value/mod.rs` runs the loop that reads, decides and writes.
//! 4. `value/whole.rs` decides whether the live value may be replaced.
//! 5. `secretsmanager/write.rs` writes the version, and moves AWSCURRENT to it by compare-and-swap.

mod apply;
mod plan;

use serde::{Deserialize, Serialize};

use super::handle::{Handle, MAX_VALUE_BYTES};
use super::labels::{CURRENT, LabelSet, Labels, MAX_LABELS, PREVIOUS, is_reserved};
use super::secret_id;
use crate::aws::{Cx, OrMissing, region};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::{AwsResource, Claim, Facts, IdentityLocation, Location, Loss, Owner, Part};
use crate::tfplugin::{Diagnostic, Draft, Field, Listable, Model, Note, Page, Plan, Result, Secret, model};
use crate::value::{Generate, OnExternalChange, Payload, Source};

/// The arguments that can carry the value.
const VALUE_ARGUMENTS: [Field<Version, Option<Secret>>; 4] =
    [Version::secret_string, Version::secret_binary, Version::secret_string_wo, Version::secret_binary_wo];
const ONE_VALUE: &str = "Set exactly one of `secret_string`, `secret_binary`, `secret_string_wo`, `secret_binary_wo` and a `generate` block.";

model! {
    /// Writes a secret's value, and then shares the secret with whatever rotates it. A rotation, and the
    /// eviction of the version that Terraform wrote, leave the plan empty and the rotated value live.
    pub struct Version {
        secret_id: String = secret_id::attribute(),
        /// The value, as text. It is stored in the state.
        secret_string: Option<Secret> = empty_by_default().check(check_text),
        /// The value, as bytes in base64. It is stored in the state.
        secret_binary: Option<Secret> = empty_by_default().check(check_base64),
        /// The value, as text. Nothing of it is stored.
        secret_string_wo: Option<Secret> = optional().write_only().check(check_text),
        /// Change this from one number to another to write `secret_string_wo` again.
        secret_string_wo_version: Option<i64> = optional(),
        /// The value, as bytes in base64. Nothing of it is stored.
        secret_binary_wo: Option<Secret> = optional().write_only().check(check_base64),
        /// Change this from one number to another to write `secret_binary_wo` again. Required with it.
        secret_binary_wo_version: Option<i64> = optional(),
        generate: Option<Generate> = block(),
        /// The labels to put on the version; `AWSCURRENT` if omitted. Only these are managed. When it is omitted,
        /// the attribute shows the labels that the version has now.
        version_stages: LabelSet = optional_computed().length(1, 256).volatile(),
        /// What to do once something else has written the secret: `keep` leaves that value live, and `restore`
        /// plans to make the configured value current again.
        on_external_change: OnExternalChange = default(OnExternalChange::Keep),
        /// Lets a create, or an edit of the value, replace a live value that something else wrote. It causes no write itself.
        overwrite_existing: bool = default(false),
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
        managed_stages: Option<LabelSet> = computed(),
        /// Whether the value came from `secret_string_wo`.
        has_secret_string_wo: Option<bool> = computed(),
        /// With a `generate` block: starts at 1, and rises with each plan that makes a password. For the `_wo_version`
        /// of whatever else has to be given it.
        generation: Option<i64> = computed(),
        ..location: Location,
    }
}

/// The version that an import found. Its value may differ from the one that the state records later.
#[derive(Serialize, Deserialize)]
struct Imported(String);

impl Note for Imported {
    const KEY: &'static str = "imported_version";
}

model! {
    pub struct VersionIdentity {
        /// The secret's name or ARN.
        secret_id: String = required(),
        /// The version's id.
        version_id: String = required(),
        ..location: IdentityLocation,
    }
}

impl AwsResource for Version {
    type Identity = VersionIdentity;
    type Live = Labels;

    const NOUN: &'static str = "a version of secret";
    const OWNER: Option<Owner> = secret_id::owner("secret_id");

    fn facts(&self) -> Facts<'_, VersionIdentity> {
        // `arn` is a candidate since state from hashicorp/aws has no `secret_arn`.
        let object_arn = secret_id::prefer_arn(&[&self.secret_arn, &self.arn, &self.secret_id]);
        let (secret_id, version_id) = (self.secret_id.clone(), self.version_id.clone());
        let label =
            |label: &String| Part::Label { version_id: self.version_id.clone(), label: label.clone() };
        let parts = self.managed_stages.iter().flatten().map(label);
        Facts {
            label: &self.secret_id,
            object_arn,
            identity: VersionIdentity { secret_id, version_id, ..Default::default() },
            claim: Claim {
                version: Some(self.version_id.clone()),
                ..Claim::new(Some(secret_id::base_name(object_arn)), parts)
            },
            loss: self.loss(),
        }
    }

    fn release_claim(&mut self, part: &Part) {
        if let (Part::Label { label, .. }, Some(own)) = (part, &mut self.managed_stages) {
            own.remove(label);
        }
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let second_value = VALUE_ARGUMENTS.into_iter().filter(|argument| config.has(*argument)).nth(1);
        let mut errors =
            Vec::from_iter(second_value.map(|argument| Diagnostic::invalid(argument, ONE_VALUE)));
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
        Handle::of(cx, self).await?.labels_if_exists().await
    }

    async fn refresh(&mut self, cx: &Cx, live: Labels) -> Result<()> {
        self.record(&live);
        if live.scheduled_for_deletion {
            Handle::of(cx, self).await?.warn_if_scheduled_for_deletion();
        }
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        apply::update(&Handle::of(cx, self).await?, self, planned).await
    }

    /// No call deletes a version, and the value stays live. Only our own labels are taken off.
    async fn delete(&self, cx: &Cx, _: &Permit<Deletion>) -> Result<Option<()>> {
        apply::detach_all(&Handle::of(cx, self).await?, self.own_labels(), &self.version_id).await.map(Some)
    }

    /// Takes `secret`, `secret|version id` or `secret|label`.
    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let (secret_id, which) = id.split_once('|').unwrap_or((id, CURRENT));
        let secret = Handle::open(cx, secret_id, region).await?;
        let labels = secret.require_found(|| secret.labels_if_exists()).await?;
        let version_id = labels.version_with(which).unwrap_or(which).to_owned();
        if labels.on_version(&version_id).is_empty()
            && !secret.list_versions(true).await?.labels().contains_key(&version_id)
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
    } else if VALUE_ARGUMENTS.into_iter().any(|argument| config.has(argument)) {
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

fn check_text(text: &str) -> Result<(), String> {
    check_size(text.len())
}

fn check_base64(text: &str) -> Result<(), String> {
    let advice = "It is not base64. Encode it with base64encode() or filebase64(), or use the string form.";
    check_size(Payload::binary(&Secret::new(text)).bytes().ok_or(advice)?.len())
}

fn check_size(bytes: usize) -> Result<(), String> {
    match bytes {
        0 => Err("It is empty, and Secrets Manager stores no empty value. Give a value, or leave the argument out.".to_owned()),
        1..=MAX_VALUE_BYTES => Ok(()),
        _ => Err(format!("It has {bytes} bytes, and a secret holds at most {MAX_VALUE_BYTES}. Split it, or keep it elsewhere.")),
    }
}

impl Version {
    fn is_imported(&self, cx: &Cx) -> bool {
        cx.recall().is_some_and(|Imported(version_id)| version_id == self.version_id)
    }

    fn source(&self) -> Source {
        if let Some(recipe) = &self.generate {
            return Source::Generated(recipe.clone());
        }
        let plain = non_empty_secret(&self.secret_string)
            .cloned()
            .map(Payload::Text)
            .or_else(|| non_empty_secret(&self.secret_binary).map(Payload::binary));
        match (plain, self.secret_binary_wo_version, self.secret_string_wo_version) {
            (Some(value), ..) => Source::Plain(value),
            (_, counter @ Some(_), _) => Source::WriteOnly { binary: true, counter },
            (_, _, counter) if counter.is_some() || self.has_secret_string_wo == Some(true) => {
                Source::WriteOnly { binary: false, counter }
            }
            _ => Source::Absent,
        }
    }

    /// The configured value, from whichever argument has it.
    fn value(&self) -> Option<Payload> {
        let text = non_empty_secret(&self.secret_string).or(non_empty_secret(&self.secret_string_wo));
        let binary = non_empty_secret(&self.secret_binary).or(non_empty_secret(&self.secret_binary_wo));
        text.cloned().map(Payload::Text).or_else(|| binary.map(Payload::binary))
    }

    fn labels_to_write(&self) -> LabelSet {
        self.managed_stages.clone().unwrap_or_else(|| [CURRENT.to_owned()].into())
    }

    fn asks_for_current(&self) -> bool {
        self.labels_to_write().contains(CURRENT)
    }

    fn restores(&self) -> bool {
        self.on_external_change == OnExternalChange::Restore
    }

    /// The labels that a destroy removes.
    fn own_labels(&self) -> LabelSet {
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
        self.secret_arn = secret_id::prefer_arn(&[&labels.arn, self.facts().object_arn]).to_owned();
        if self.arn.is_empty() {
            self.arn = self.secret_arn.clone();
        }
        if labels.scheduled_for_deletion && labels.current().is_none() {
            return;
        }
        let attached = labels.on_version(&self.version_id);
        self.is_current = Some(attached.contains(CURRENT));
        self.current_version_id = labels.current().map(Into::into);
        self.version_stages = match (&self.managed_stages, self.on_external_change) {
            (None, _) => attached,
            // A label that someone has moved to another version is not drift. One that was removed altogether is put
            // back, but only while the version has another label, since AWS may have evicted it otherwise.
            (Some(managed), OnExternalChange::Keep) => {
                let is_lost = |label: &str| {
                    labels.version_with(label).is_none() && !label.starts_with("AWS") && !attached.is_empty()
                };
                managed.iter().filter(|label| !is_lost(label)).cloned().collect()
            }
            (Some(managed), OnExternalChange::Restore) => managed.intersection(&attached).cloned().collect(),
        };
    }
}

/// hashicorp/aws stores `""` for the value arguments that are not used.
fn non_empty_secret(argument: &Option<Secret>) -> Option<&Secret> {
    argument.as_ref().filter(|secret| !secret.expose().is_empty())
}

model! {
    /// Finds the versions of one secret.
    pub struct VersionQuery {
        secret_id: String = secret_id::argument(),
        /// Also finds the versions that have no label, until AWS evicts them.
        include_deprecated: Option<bool> = optional(),
        ..within: region::Query,
    }
}

impl Listable for Version {
    type Query = VersionQuery;

    async fn list(cx: &Cx, query: VersionQuery, _: Option<String>) -> Result<Page<Self>> {
        let secret = Handle::open(cx, &query.secret_id, &query.within.region.unwrap_or_default()).await?;
        let list =
            || async { Ok(secret.list_versions(query.include_deprecated == Some(true)).await.or_missing()?) };
        let found = secret.require_found(list).await?;
        let stub = |version_id| Self {
            id: format!("{}|{version_id}", secret.id),
            secret_id: secret.id.clone(),
            secret_arn: found.arn.clone(),
            version_id,
            location: Location::in_region(&secret.region),
            ..Self::with_defaults()
        };
        let ids = found.versions.iter().filter_map(|version| version.version_id.clone());
        Ok(Page { items: ids.map(stub).collect(), next: None })
    }
}
