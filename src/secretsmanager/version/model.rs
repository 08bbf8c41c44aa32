//! A version's attributes, and what a change to them asks of the secret.

use serde::{Deserialize, Serialize};

use crate::aws::Cx;
use crate::managed::Location;
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::labels::{CURRENT, PENDING, Stages};
use crate::secretsmanager::store::SecretStore;
use crate::secretsmanager::{payload, secret_id, version_id};
use crate::tfplugin::{Diagnostic, Field, Note, Secret, model};
use crate::value::{Edit, Generate, OnExternalChange, Payload, Source, Whole};

/// The arguments that can carry the value.
pub const FORMS: [Field<Version, Option<Secret>>; 4] =
    [Version::secret_string, Version::secret_binary, Version::secret_string_wo, Version::secret_binary_wo];
pub const ONE_VALUE: &str = "Set exactly one of `secret_string`, `secret_binary`, `secret_string_wo`, `secret_binary_wo` and a `generate` block.";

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
        /// Change this from one number to another to write `secret_string_wo` again.
        secret_string_wo_version: Option<i64> = optional(),
        /// The value, as bytes in base64. Nothing of it is stored.
        secret_binary_wo: Option<Secret> = optional().write_only().check(payload::check_base64),
        /// Change this from one number to another to write `secret_binary_wo` again. Required with it.
        secret_binary_wo_version: Option<i64> = optional(),
        generate: Option<Generate> = block(),
        /// The labels to put on the version; `AWSCURRENT` if omitted. Only these are managed. When it is omitted,
        /// the attribute shows the labels that the version has now.
        version_stages: Stages = optional_computed().length(1, 256).volatile(),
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
        managed_stages: Option<Stages> = computed(),
        /// Whether the value came from `secret_string_wo`.
        has_secret_string_wo: Option<bool> = computed(),
        /// With a `generate` block: starts at 1, and rises with each plan that makes a password. For the `_wo_version`
        /// of whatever else has to be given it.
        generation: Option<i64> = computed(),
        ..place: Location,
    }
}

/// The version that an import found. It need not hold the value that the state records later.
#[derive(Serialize, Deserialize)]
pub struct Imported(pub String);

impl Note for Imported {
    const KEY: &'static str = "imported_version";
}

/// hashicorp/aws stores `""` for the forms that are not used.
fn given(form: &Option<Secret>) -> Option<&Secret> {
    form.as_ref().filter(|secret| !secret.expose().is_empty())
}

impl Version {
    pub fn is_imported(&self, cx: &Cx) -> bool {
        cx.recall().is_some_and(|Imported(version_id)| version_id == self.version_id)
    }

    pub fn source(&self) -> Source {
        if let Some(recipe) = &self.generate {
            return Source::Generated(recipe.clone());
        }
        let plain = given(&self.secret_string)
            .cloned()
            .map(Payload::Text)
            .or_else(|| given(&self.secret_binary).map(Payload::binary));
        match (plain, self.secret_binary_wo_version, self.secret_string_wo_version) {
            (Some(value), ..) => Source::Plain(value),
            (_, counter @ Some(_), _) => Source::WriteOnly { binary: true, counter },
            (_, _, counter) if counter.is_some() || self.has_secret_string_wo == Some(true) => {
                Source::WriteOnly { binary: false, counter }
            }
            _ => Source::Absent,
        }
    }

    /// The configured value, in whichever form it came.
    pub fn value(&self) -> Option<Payload> {
        let text = given(&self.secret_string).or(given(&self.secret_string_wo));
        let binary = given(&self.secret_binary).or(given(&self.secret_binary_wo));
        text.cloned().map(Payload::Text).or_else(|| binary.map(Payload::binary))
    }

    pub fn stages_to_write(&self) -> Stages {
        self.managed_stages.clone().unwrap_or_else(|| [CURRENT.to_owned()].into())
    }

    pub fn asks_for_current(&self) -> bool {
        self.stages_to_write().contains(CURRENT)
    }

    pub fn restores(&self) -> bool {
        self.on_external_change == OnExternalChange::Restore
    }

    /// The planned value becomes the one that later edits are measured against.
    pub fn record_value_of(&mut self, planned: &Self) {
        self.secret_string.clone_from(&planned.secret_string);
        self.secret_binary.clone_from(&planned.secret_binary);
        self.secret_string_wo_version = planned.secret_string_wo_version;
        self.secret_binary_wo_version = planned.secret_binary_wo_version;
        self.has_secret_string_wo = planned.has_secret_string_wo;
        self.generate.clone_from(&planned.generate);
        self.generation = planned.generation;
    }

    pub fn edit_to(&self, cx: &Cx, planned: &Self) -> Edit {
        let (before, after) = (self.source(), planned.source());
        // An imported version need not hold the recorded value, which matters once that is to be restored.
        let is_unchecked = before == Source::Absent || (!self.restores() && self.is_imported(cx));
        match Edit::between(&before, &after, planned.value().as_ref()) {
            Edit::Unchanged if planned.restores() && is_unchecked && after != Source::Absent => {
                Edit::Uncertain
            }
            edit => edit,
        }
    }

    /// Whether apply has to look at the live value, and may end with another version than the state has.
    pub fn may_write(&self, planned: &Self, edit: Edit) -> bool {
        // It was written beside the live value, and only a label makes it current.
        let is_staged = !self.asks_for_current()
            || (planned.source() == Source::Absent && self.version_stages.contains(PENDING));
        let is_displaced = self.is_current == Some(false) && planned.asks_for_current() && !is_staged;
        let loses_its_mark = self.generate.is_none()
            && planned.generate.is_some()
            && self.current_version_id.as_deref().is_some_and(version_id::holds_plain_value);
        edit != Edit::Unchanged || (planned.restores() && is_displaced) || loses_its_mark
    }

    pub fn store<'a>(&self, secret: &'a Handle<'a>, own: Option<&'a str>) -> SecretStore<'a> {
        SecretStore { secret, stages: Some(self.stages_to_write()), own }
    }

    pub fn to_create(&self) -> Whole {
        let keep = format!(
            "To keep the live value, import it with the id {:?}. That writes nothing, and stores nothing of it.",
            self.secret_id
        );
        Whole {
            edit: Edit::Create,
            before: Source::Absent,
            after: self.source(),
            value: self.value(),
            own: None,
            seen: None,
            restores: false,
            overwrites: self.overwrite_existing,
            rewrites: false,
            refusal: self.refusal(&keep),
        }
    }

    pub fn to_update(&self, cx: &Cx, planned: &Self, edit: Edit) -> Whole {
        let keep = "To keep the live value, undo the edit. To change only some members of a JSON value, such as the host, \
                    set those with hardened_secretsmanager_secret_fields, and remove this resource: its value stays.";
        Whole {
            edit,
            before: self.source(),
            own: Some(self.version_id.clone()).filter(|_| !self.is_imported(cx)),
            seen: self.current_version_id.clone(),
            restores: planned.restores(),
            refusal: self.refusal(keep),
            ..planned.to_create()
        }
    }

    /// `keep` says how to go on without replacing the live value.
    pub fn refusal(&self, keep: &str) -> Diagnostic {
        Diagnostic::failure(format!(
            "The secret's live value was written by something else, or generated. It differs from the configured one, \
             or cannot be compared with it, and apply does not overwrite it unasked. Choose one:\n\
             - {keep}\n\
             - To replace it, set `overwrite_existing = true`, or add this to the provider's `safeguards` block:\n  \
             allow_overwrite = [{:?}]",
            self.secret_id
        ))
    }
}
