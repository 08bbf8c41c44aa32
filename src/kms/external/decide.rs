//! Decides whether to import material. Plan and apply both use this table, so they cannot disagree.

use super::material::{Material, Status};
use crate::tfplugin::Attr;

/// How the configuration differs from the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// No material is configured.
    NoMaterial,
    Unchanged,
    /// Only `valid_to` has changed.
    Expiry,
    /// Material is configured for the first time, on a key that was created elsewhere.
    Adopt,
    /// The material has changed.
    Material,
}

#[derive(Clone, Copy, Debug)]
pub struct Situation {
    pub status: Status,
    pub edit: Edit,
    /// Whether the configured `valid_to` has passed.
    pub is_past_valid_to: bool,
    pub is_disabled: bool,
    pub restore_if_deleted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// The arguments are recorded, and KMS is not called.
    Record,
    /// Import the key's first material, or material that it has had before.
    Import,
    /// Like `Import`, but if the material is new to the key, rotate to it.
    ImportOrRotate,
    /// Fail. The key lacks its material, and someone may have deleted that on purpose to make the key unusable.
    Refuse,
}

impl Situation {
    pub fn new(prior: &Material, wanted: &Material, is_our_creation: bool, restore_if_deleted: bool) -> Self {
        let same_expiry = wanted.valid_to.equivalent(&prior.valid_to);
        let edit = match (wanted.is_configured(), prior.is_configured() || is_our_creation) {
            (false, _) => Edit::NoMaterial,
            (true, true) if wanted.differs_from(prior) => Edit::Material,
            _ if !same_expiry => Edit::Expiry,
            (true, true) => Edit::Unchanged,
            (true, false) => Edit::Adopt,
        };
        let (is_past_valid_to, is_disabled) = (wanted.valid_to.has_passed(), !prior.enabled);
        Self { status: prior.status(), edit, is_past_valid_to, is_disabled, restore_if_deleted }
    }

    /// Expired material is treated like deleted material, because someone may have deleted it before it expired.
    pub fn decide(self) -> Decision {
        use Status::{Deleted, Expired, Imported, Incomplete, NotImported};
        match (self.status, self.edit) {
            (_, Edit::NoMaterial) | (Imported | Incomplete, Edit::Unchanged) | (Incomplete, Edit::Adopt) => {
                Decision::Record
            }
            // An import would verify that this is the key's material, but KMS does not import into a disabled key.
            (Imported, Edit::Adopt) if self.is_disabled => Decision::Record,
            (Expired | Deleted | NotImported, Edit::Unchanged | Edit::Adopt) if self.is_past_valid_to => {
                Decision::Record
            }
            (Deleted | Expired, _) | (Incomplete, Edit::Material) if !self.restore_if_deleted => {
                Decision::Refuse
            }
            (Imported, Edit::Material) => Decision::ImportOrRotate,
            _ => Decision::Import,
        }
    }
}

impl Decision {
    pub fn imports(self) -> bool {
        matches!(self, Self::Import | Self::ImportOrRotate)
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::{Import, ImportOrRotate, Record, Refuse};
    use super::Status::{Deleted, Expired, Imported, Incomplete, NotImported};
    use super::*;

    #[test]
    fn each_status_and_edit_has_its_decision() {
        let edits = [Edit::NoMaterial, Edit::Unchanged, Edit::Adopt, Edit::Expiry, Edit::Material];
        // Status, is_past_valid_to, restore_if_deleted, and the decision for each of the edits.
        let table = [
            (NotImported, false, false, [Record, Import, Import, Import, Import]),
            (Imported, false, false, [Record, Record, Import, Import, ImportOrRotate]),
            (Expired, true, false, [Record, Record, Record, Refuse, Refuse]),
            (Expired, true, true, [Record, Record, Record, Import, Import]),
            (Expired, false, false, [Record, Refuse, Refuse, Refuse, Refuse]),
            (Deleted, false, false, [Record, Refuse, Refuse, Refuse, Refuse]),
            (Deleted, false, true, [Record, Import, Import, Import, Import]),
            (Deleted, true, true, [Record, Record, Record, Import, Import]),
            (Incomplete, false, false, [Record, Record, Record, Import, Refuse]),
            (Incomplete, false, true, [Record, Record, Record, Import, Import]),
        ];
        for (status, is_past_valid_to, restore_if_deleted, decisions) in table {
            let decision = |edit| {
                Situation { status, edit, is_past_valid_to, is_disabled: false, restore_if_deleted }.decide()
            };
            assert_eq!(
                edits.map(decision),
                decisions,
                "{status:?}, is_past_valid_to {is_past_valid_to}, restore {restore_if_deleted}"
            );
        }
    }
}
