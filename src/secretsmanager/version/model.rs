//! A version's attributes, and the value in whichever form it comes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::aws::Cx;
use crate::managed::Place;
use crate::secretsmanager::labels::CURRENT;
use crate::secretsmanager::payload::{self, Payload};
use crate::secretsmanager::secret_id;
use crate::tfplugin::{Field, Note, Secret, choice, model};

pub type Stages = BTreeSet<String>;

/// The arguments that can carry the value.
pub const FORMS: [Field<Version, Option<Secret>>; 4] =
    [Version::secret_string, Version::secret_binary, Version::secret_string_wo, Version::secret_binary_wo];
pub const ONE_VALUE: &str =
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
        ..place: Place,
    }
}

/// The version that an import found. It need not hold the value that the state records later.
#[derive(Serialize, Deserialize)]
pub struct Imported(pub String);

impl Note for Imported {
    const KEY: &'static str = "imported_version";
}

/// What a state or a configuration holds of the value.
#[derive(PartialEq, Eq)]
pub enum Source {
    Absent,
    Plain(Payload),
    WriteOnly { binary: bool, counter: Option<i64> },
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
}
