//! The attributes of a fields resource.

use std::collections::{BTreeMap, BTreeSet};

use super::members::{Configured, Member};
use super::settings::Settings;
use crate::aws::Cx;
use crate::managed::{Place, presence};
use crate::secretsmanager::secret_id;
use crate::tfplugin::{Secret, model};

pub type Values = BTreeMap<String, Secret>;
pub type Names = BTreeSet<String>;

pub const ONE_FORM: &str =
    "Set exactly one of `fields` and `fields_wo`, or `settings` alone or beside either.";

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
        /// Members to own that are not secret, such as the host and the port. A plan shows them, and they are written
        /// with their JSON types. Use them alone, or beside `fields` or `fields_wo`.
        settings: Option<Settings> = optional(),
        /// The secret's ARN.
        id: String = computed(),
        /// The names of the members that this resource owns.
        field_names: Names = computed().volatile(),
        /// Those that the secret did not have before. Only these are ever removed, and only while they hold
        /// the value that this resource wrote.
        added_fields: Names = computed(),
        /// The version that was live when the members were last checked.
        current_version_id: Option<String> = computed(),
        /// The version that this resource wrote last. It changes with no other write, so it can trigger a redeploy.
        written_version_id: Option<String> = computed(),
        ..place: Place,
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

    pub fn setting_values(&self) -> BTreeMap<String, serde_json::Value> {
        self.settings.as_ref().map(Settings::members).unwrap_or_default()
    }

    /// Whether the state is still what an import left.
    pub fn is_imported(&self, cx: &Cx) -> bool {
        let owns_nothing = self.fields.is_none()
            && self.settings.is_none()
            && self.field_names.is_empty()
            && self.added_fields.is_empty();
        owns_nothing && self.fields_wo_version.is_none() && !presence::is_our_creation(cx)
    }
}
