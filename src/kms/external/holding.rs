//! Which material a key holds, and why it lacks any.

use aws_sdk_kms::types::{
    ImportState, IncludeKeyMaterial, KeyMaterialState, KeyMetadata, KeyState, RotationsListEntry,
};

use super::material::{AnyExternalKey, Expiry, Material, Status};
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
        all.sort_by_key(|entry| (!was_ever_current(entry), entry.rotation_date));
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
        let Some(ours) = generations.iter().find(|entry| is_ours(entry)) else { return Ok(described) };
        let served = generations.iter().filter(|entry| was_ever_current(entry));
        Ok(Holding {
            ours: is_imported(ours).then(|| Expiry::of(ours.valid_to())),
            earliest: Expiry::of(served.filter_map(|entry| entry.valid_to()).min()),
            missing: name_each(&generations, |entry| !is_imported(entry) && !is_ours(entry)),
        })
    }

    /// Fails, naming them, if other generations than the configured one are missing or expire too soon.
    pub(super) async fn require_every_generation(&self, known: &Material) -> Result<()> {
        if !known.is_given() || !known.is_short_of_a_generation() {
            return Ok(());
        }
        let generations = self.generations().await?;
        let missing = name_each(&generations, |entry| !is_imported(entry));
        let expiring =
            name_each(&generations, |entry| Expiry::of(entry.valid_to()).cuts_short(&known.valid_to));
        if !missing.is_empty() {
            return Err(lacking(&missing));
        }
        if expiring.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::failure(format!(
            "The key stops working sooner than configured, when the first of these expires:\n{}",
            expiring.join("\n")
        ))
        .and(RENEW_ANOTHER))
    }
}

pub const RENEW_ANOTHER: &str = "To move the expiry of another generation, apply with it as this resource's material, \
    and then with the current one. That rotates nothing.";

fn is_imported(entry: &RotationsListEntry) -> bool {
    entry.import_state() == Some(&ImportState::Imported)
}

pub fn was_ever_current(entry: &RotationsListEntry) -> bool {
    matches!(entry.key_material_state(), Some(KeyMaterialState::Current | KeyMaterialState::NonCurrent))
}

/// A line for each generation that was ever current, and that `is_meant`.
fn name_each(
    generations: &[RotationsListEntry],
    is_meant: impl Fn(&RotationsListEntry) -> bool,
) -> Vec<String> {
    let served = Vec::from_iter(generations.iter().filter(|entry| was_ever_current(entry)));
    let line = |(entry, number): (&&RotationsListEntry, usize)| {
        let since = timestamp(entry.rotation_date()).map(|date| format!(", rotated in at {date}"));
        let described = entry.key_material_description().map(|text| format!(", {text:?}"));
        let until = timestamp(entry.valid_to()).map(|date| format!(", which expires at {date}"));
        let [since, described, until] = [since, described, until].map(Option::unwrap_or_default);
        let id = entry.key_material_id().unwrap_or_default();
        format!("  generation {number} of {}{since}{described}: {id}{until}", served.len())
    };
    served.iter().zip(1..).filter(|(entry, _)| is_meant(entry)).map(line).collect()
}

fn lacking(missing: &[String]) -> Diagnostic {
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
pub async fn refresh<K: AnyExternalKey>(state: &mut K, key: &Handle<'_>, live: &KeyMetadata) -> Result<()> {
    key.refresh(live, state.settings()).await?;
    refresh_material(state, key, live).await
}

pub async fn refresh_material<K: AnyExternalKey>(
    state: &mut K,
    key: &Handle<'_>,
    live: &KeyMetadata,
) -> Result<()> {
    // In any other state, KMS does not say whether the key has its material.
    if !matches!(live.key_state(), Some(KeyState::Enabled | KeyState::Disabled | KeyState::PendingImport)) {
        return Ok(());
    }
    // A new replica may show its primary's material id, so only a symmetric primary tells that it has had material.
    let has_had_material =
        state.is_symmetric() && !state.follows_a_primary() && live.current_key_material_id().is_some();
    let known = state.material();
    if live.key_state() == Some(&KeyState::PendingImport) && !has_had_material && !known.shows_an_import() {
        known.material_status = Some(Status::NotImported);
        return Ok(());
    }
    let mut holding = key.holding(live, known).await?;
    // A key that is pending import lacks something, so one of the two reads was stale.
    if live.key_state() == Some(&KeyState::PendingImport)
        && holding.ours.is_some()
        && holding.missing.is_empty()
    {
        holding = key.holding(live, known).await?;
    }
    let Holding { ours, earliest, missing } = holding;
    known.expiration_model = name_of(live.expiration_model());
    known.material_status = Some(match &ours {
        None => why_absent(known),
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

/// KMS does not say, so the date in the state decides, once.
fn why_absent(known: &Material) -> Status {
    match known.material_status {
        Some(status @ (Status::Deleted | Status::Expired)) => status,
        _ if known.valid_to.has_passed() => Status::Expired,
        _ => Status::Deleted,
    }
}
