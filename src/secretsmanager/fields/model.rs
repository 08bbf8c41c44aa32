//! The attributes of a fields resource.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::settings::Settings;
use crate::aws::Cx;
use crate::managed::{Location, presence};
use crate::secretsmanager::secret_id;
use crate::tfplugin::{Note, Secret, model};
use crate::value::{Configured, Generate, GenerateMember, Member, Names};

pub type Values = BTreeMap<String, Secret>;

pub const ONE_FORM: &str = "Set exactly one of `fields` and `fields_wo`, or `settings` or `generate` blocks, alone or beside either.";

/// The members that a refresh has taken out of `field_names`. A later one puts back those that are there again.
#[derive(Default, Serialize, Deserialize)]
pub struct Missing(pub Names);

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
        ..place: Location,
    }
}

impl Fields {
    /// The members whose values it has: in a state, all but the write-only ones.
    pub fn configured(&self) -> Configured {
        let texts = self.fields.iter().chain(&self.fields_wo).flatten();
        let texts = texts.map(|(name, value)| (name.clone(), Member::Text(value.clone())));
        texts
            .chain(self.setting_values().into_iter().map(|(name, value)| (name, Member::Setting(value))))
            .collect()
    }

    pub fn recipes(&self) -> BTreeMap<&String, &Generate> {
        self.generate.iter().map(|block| (&block.name, &block.recipe)).collect()
    }

    pub fn setting_values(&self) -> BTreeMap<String, serde_json::Value> {
        self.settings.as_ref().map(Settings::members).unwrap_or_default()
    }

    /// Whether the state is still what an import left.
    pub fn is_imported(&self, cx: &Cx) -> bool {
        let owns_nothing = self.fields.is_none()
            && self.settings.is_none()
            && self.generate.is_empty()
            && self.field_names.is_empty()
            && self.added_fields.is_empty();
        owns_nothing && self.fields_wo_version.is_none() && !presence::is_our_creation(cx)
    }
}
