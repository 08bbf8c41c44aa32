//! Which material a key holds, and why it lacks any.

use aws_sdk_kms::types::{
    ImportState, IncludeKeyMaterial, KeyMaterialState, KeyMetadata, KeyState, RotationsListEntry,
};

use super::material::{Expiry, Importing, Material, Status};
use crate::aws::{AwsError, pages, timestamp, unless_denied};
use crate::kms::handle::{Handle, name_of};
use crate::tfplugin::{Attr, Diagnostic, Result};

pub struct Holding {
    /// When the configured generation expires. `None` if it is not imported.
    pub ours: Option<Expiry>,
    pub earliest: Expiry,
    /// The other generations that the key needs and lacks, a line for each.
    pub missing: Vec<String>,
}

impl Handle<'_> {
    /// Oldest first, with any that waits for a rotation.
    pub(super) async fn generations(&self) -> Result<Vec<RotationsListEntry>, AwsError> {
        let request = self.kms.list_key_rotations().key_id(&self.id);
        let request = &request.include_key_material(IncludeKeyMaterial::AllKeyMaterial);
        let page = |marker: Option<String>| async move {
            let send = || request.clone().set_marker(marker.clone()).send();
            let reply = self.patiently(|| self.cx.read("kms:ListKeyRotations", send)).await?;
            Ok::<_, AwsError>((reply.rotations.unwrap_or_default(), reply.next_marker))
        };
        let mut all = pages(page).await?;
        all.sort_by_key(|entry| (!has_served(entry), entry.rotation_date));
        Ok(all)
    }

    /// DescribeKey speaks for all generations at once, so they are listed if it says anything but what is `known`.
    pub(super) async fn holding(&self, live: &KeyMetadata, known: &Material) -> Result<Holding> {
        let earliest = Expiry::of(live.valid_to());
        let ours = (live.key_state() != Some(&KeyState::PendingImport)).then(|| earliest.clone());
        let is_as_known = ours.as_ref().is_some_and(|ours| ours.equivalent(&known.valid_to));
        let described = Holding { ours, earliest, missing: Vec::new() };
        let Some(current) = live.current_key_material_id().filter(|_| !is_as_known) else {
            return Ok(described);
        };
        let Some(generations) = unless_denied(self.cx, self.generations().await)? else {
            return Ok(described);
        };

        let our_id = if known.key_material_id.is_empty() { current } else { &known.key_material_id };
        let is_ours = |entry: &RotationsListEntry| entry.key_material_id() == Some(our_id);
        let is_imported = |entry: &RotationsListEntry| entry.import_state() == Some(&ImportState::Imported);
        let Some(ours) = generations.iter().find(|entry| is_ours(entry)) else { return Ok(described) };
        let served = Vec::from_iter(generations.iter().filter(|entry| has_served(entry)));
        let missing = served.iter().zip(1..).filter(|(entry, _)| !is_imported(entry) && !is_ours(entry));
        Ok(Holding {
            ours: is_imported(ours).then(|| Expiry::of(ours.valid_to())),
            earliest: Expiry::of(served.iter().filter_map(|entry| entry.valid_to()).min()),
            missing: missing.map(|(entry, number)| name(entry, number, served.len())).collect(),
        })
    }
}

pub fn has_served(entry: &RotationsListEntry) -> bool {
    matches!(entry.key_material_state(), Some(KeyMaterialState::Current | KeyMaterialState::NonCurrent))
}

fn name(entry: &RotationsListEntry, number: usize, of: usize) -> String {
    let since =
        timestamp(entry.rotation_date()).map(|date| format!(", rotated in at {date}")).unwrap_or_default();
    let described = entry.key_material_description().map(|text| format!(", {text:?}")).unwrap_or_default();
    format!(
        "  generation {number} of {of}{since}{described}: {}",
        entry.key_material_id().unwrap_or_default()
    )
}

pub fn lacking(missing: &[String]) -> Diagnostic {
    Diagnostic::failure(format!(
        "KMS uses the key only with every generation of material that was ever current. It lacks:\n{}",
        missing.join("\n")
    ))
    .and(
        "Import each with `aws kms import-key-material`. Or set `restore_if_deleted = true`, apply with each as this \
         resource's material in turn, and end with the current one.",
    )
}

/// Brings all of the state up to date.
pub async fn refresh<K: Importing>(state: &mut K, key: &Handle<'_>, live: &KeyMetadata) -> Result<()> {
    key.refresh(live, state.settings()).await?;
    refresh_material(state, key, live).await
}

pub async fn refresh_material<K: Importing>(
    state: &mut K,
    key: &Handle<'_>,
    live: &KeyMetadata,
) -> Result<()> {
    // In any other state, KMS does not say whether the key has its material.
    if !matches!(live.key_state(), Some(KeyState::Enabled | KeyState::Disabled | KeyState::PendingImport)) {
        return Ok(());
    }
    let is_symmetric = state.is_symmetric();
    let known = state.material();
    let Holding { ours, earliest, missing } = key.holding(live, known).await?;
    known.expiration_model = name_of(live.expiration_model());
    known.material_status = Some(match &ours {
        None => why_absent(known, is_symmetric.then(|| live.current_key_material_id().is_some())),
        Some(_) if missing.is_empty() => Status::Imported,
        Some(_) => Status::Incomplete,
    });
    if let Some(valid_to) = ours {
        (known.valid_to, known.earliest_valid_to) = (valid_to, earliest);
    }
    if !missing.is_empty() {
        key.cx.warn(
            lacking(&missing)
                .into_warning(format!("KMS key {:?} lacks a generation of its material", key.id)),
        );
    }
    Ok(())
}

/// KMS does not say, so what the state knew decides. In doubt it was deleted, since that is never undone unasked.
/// Only a symmetric key tells whether it `ever_had` material.
fn why_absent(known: &Material, ever_had: Option<bool>) -> Status {
    match (known.material_status, ever_had) {
        (Some(Status::NotImported), None) | (None | Some(Status::NotImported), Some(false)) => {
            Status::NotImported
        }
        (Some(Status::Deleted), _) => Status::Deleted,
        (Some(Status::Expired), _) => Status::Expired,
        _ if known.valid_to.has_passed() => Status::Expired,
        _ => Status::Deleted,
    }
}
