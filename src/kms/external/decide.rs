//! Whether to import. Plan and apply both ask here.

use super::material::{Material, Status};
use crate::tfplugin::Attr;

/// What the configuration asks for, beside what the state records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// No material is configured.
    NoMaterial,
    Unchanged,
    Expiry,
    /// The first material to be configured for a key that was made elsewhere.
    Adopt,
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
    /// Material that the key knows, or its first.
    Import,
    /// The same, but material that it does not know becomes a new generation.
    ImportOrRotate,
    /// The key lacks configured material, which someone may have deleted to switch it off.
    Refuse,
}

impl Situation {
    pub fn new(prior: &Material, wanted: &Material, is_our_creation: bool, restore_if_deleted: bool) -> Self {
        let same_expiry = wanted.valid_to.equivalent(&prior.valid_to);
        let edit = match (wanted.is_given(), prior.is_given() || is_our_creation) {
            (false, _) => Edit::NoMaterial,
            (true, true) if wanted.differs_from(prior) => Edit::Material,
            _ if !same_expiry => Edit::Expiry,
            (true, true) => Edit::Unchanged,
            (true, false) => Edit::Adopt,
        };
        let (is_past_valid_to, is_disabled) = (wanted.valid_to.has_passed(), !prior.enabled);
        Self { status: prior.status(), edit, is_past_valid_to, is_disabled, restore_if_deleted }
    }

    /// Expired material is treated as deleted material is, since it may have been deleted before its date.
    pub fn decide(self) -> Decision {
        use Status::{Deleted, Expired, Imported, Incomplete, NotImported};
        match (self.status, self.edit) {
            (_, Edit::NoMaterial) | (Imported | Incomplete, Edit::Unchanged) | (Incomplete, Edit::Adopt) => {
                Decision::Record
            }
            // The import checks that these are the key's bytes, and a disabled key takes none.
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
