//! The attributes of a fields resource.

use std::collections::{BTreeMap, BTreeSet};

use crate::managed::Place;
use crate::secretsmanager::secret_id;
use crate::tfplugin::{Secret, model};

pub type Values = BTreeMap<String, Secret>;
pub type Names = BTreeSet<String>;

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
        /// The secret's ARN.
        id: String = computed(),
        /// The names of the members that this resource owns.
        field_names: Names = computed().volatile(),
        /// Those that the secret did not have before. Only these are ever removed.
        added_fields: Names = computed(),
        /// The version that was live when the members were last checked.
        current_version_id: Option<String> = computed(),
        ..place: Place,
    }
}
