//! Finds out which material a key has, and why any is missing.
//!
//! DescribeKey reports one state and one expiry for the whole key. If those match the Terraform state, nothing more
//! is read. Otherwise ListKeyRotations shows which generation is missing or expires first.

use aws_sdk_kms::types::{
    ImportState, IncludeKeyMaterial, KeyMaterialState, KeyMetadata, KeyState, RotationsListEntry,
};

use super::material::{Expiry, ExternalKeyResource, Material, Status};
use crate::aws::{AwsError, pages, timestamp, unless_denied};
use crate::kms::handle::{Handle, enum_name};
use crate::tfplugin::{Attr, Diagnostic, Result};

/// What KMS reports about a key's material.
pub struct LiveMaterial {
    /// When the configured generation expires. `None` if it is not imported.
    pub configured: Option<Expiry>,
    /// When the first of the key's generations expires.
    pub earliest: Expiry,
    /// One line for each other generation that the key needs and lacks.
    pub missing: Vec<String>,
}

impl Handle<'_> {
    /// Lists the generations, oldest first. One that is still pending rotation comes last.
    pub(super) async fn generations(&self) -> Result<Vec<RotationsListEntry>, AwsError> {
        let request = self.kms.list_key_rotations().key_id(&self.id);
        let request = &request.include_key_material(IncludeKeyMaterial::AllKeyMaterial);
        let page = |marker: Option<String>| async move {
            let send = || request.clone().set_marker(marker.clone()).send();
            let reply = self.retry_on_lag(|| self.cx.read("kms:ListKeyRotations", send)).await?;
            Ok::<_, AwsError>((reply.rotations.unwrap_or_default(), reply.next_marker))
        };
        let mut all = pages(page).await?;
        all.sort_by_key(|entry| (!was_ever_current(entry), entry.rotation_date));
        Ok(all)
    }

    /// Lists the generations only if `live` differs from `known`, so the usual case does not need
    /// kms:ListKeyRotations.
    pub(super) async fn live_material(&self, live: &KeyMetadata, known: &Material) -> Result<LiveMaterial> {
        let earliest = Expiry::of(live.valid_to());
        let configured = (live.key_state() != Some(&KeyState::PendingImport)).then(|| earliest.clone());
        let matches_state =
            configured.as_ref().is_some_and(|configured| configured.equivalent(&known.valid_to));
        let described = LiveMaterial { configured, earliest, missing: Vec::new() };
        let Some(current) = live.current_key_material_id().filter(|_| !matches_state) else {
            return Ok(described);
        };
        let Some(generations) = unless_denied(self.cx, self.generations().await)? else {
            return Ok(described);
        };

        let configured_id = if known.key_material_id.is_empty() { current } else { &known.key_material_id };
        let is_configured = |entry: &RotationsListEntry| entry.key_material_id() == Some(configured_id);
        let Some(configured) = generations.iter().find(|entry| is_configured(entry)) else {
            return Ok(described);
        };
        let used = generations.iter().filter(|entry| was_ever_current(entry));
        Ok(LiveMaterial {
            configured: is_imported(configured).then(|| Expiry::of(configured.valid_to())),
            earliest: Expiry::of(used.filter_map(|entry| entry.valid_to()).min()),
            missing: describe_generations(&generations, |entry| !is_imported(entry) && !is_configured(entry)),
        })
    }

    /// Fails if any generation other than the configured one is missing or expires too soon. The error lists them.
    pub(super) async fn require_every_generation(&self, known: &Material) -> Result<()> {
        if !known.is_configured() || !known.has_generation_problem() {
            return Ok(());
        }
        let generations = self.generations().await?;
        let missing = describe_generations(&generations, |entry| !is_imported(entry));
        let expiring = describe_generations(&generations, |entry| {
            Expiry::of(entry.valid_to()).is_sooner_than_configured(&known.valid_to)
        });
        if !missing.is_empty() {
            return Err(missing_generations_error(&missing));
        }
        if expiring.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::failure(format!(
            "The key stops working sooner than configured, when the first of these expires:\n{}",
            expiring.join("\n")
        ))
        .and(HOW_TO_RENEW_OTHER_GENERATION))
    }
}

pub const HOW_TO_RENEW_OTHER_GENERATION: &str = "To change the expiry of another generation, apply with that generation as this resource's \
     material, and then apply with the current one. This does not rotate the key.";

fn is_imported(entry: &RotationsListEntry) -> bool {
    entry.import_state() == Some(&ImportState::Imported)
}

pub fn was_ever_current(entry: &RotationsListEntry) -> bool {
    matches!(entry.key_material_state(), Some(KeyMaterialState::Current | KeyMaterialState::NonCurrent))
}

/// One line for each generation that was ever current and passes `filter`.
fn describe_generations(
    generations: &[RotationsListEntry],
    filter: impl Fn(&RotationsListEntry) -> bool,
) -> Vec<String> {
    let used = Vec::from_iter(generations.iter().filter(|entry| was_ever_current(entry)));
    let line = |(entry, number): (&&RotationsListEntry, usize)| {
        let since = timestamp(entry.rotation_date()).map(|date| format!(", rotated in at {date}"));
        let described = entry.key_material_description().map(|text| format!(", {text:?}"));
        let until = timestamp(entry.valid_to()).map(|date| format!(", which expires at {date}"));
        let [since, described, until] = [since, described, until].map(Option::unwrap_or_default);
        let id = entry.key_material_id().unwrap_or_default();
        format!("  generation {number} of {}{since}{described}: {id}{until}", used.len())
    };
    used.iter().zip(1..).filter(|(entry, _)| filter(entry)).map(line).collect()
}

fn missing_generations_error(missing: &[String]) -> Diagnostic {
    Diagnostic::failure(format!(
        "The key is usable only while it has every generation of material that was ever current. It \
         lacks:\n{}",
        missing.join("\n")
    ))
    .and(
        "Import each with `aws kms import-key-material`. Or set `restore_if_deleted = true`, apply with each as this \
         resource's material in turn, and end with the current one.",
    )
}

/// Refreshes both the key's settings and its material.
pub async fn refresh_key<K: ExternalKeyResource>(
    state: &mut K,
    key: &Handle<'_>,
    live: &KeyMetadata,
) -> Result<()> {
    key.refresh(live, state.settings()).await?;
    refresh_material(state, key, live).await
}

pub async fn refresh_material<K: ExternalKeyResource>(
    state: &mut K,
    key: &Handle<'_>,
    live: &KeyMetadata,
) -> Result<()> {
    // In any other state, KMS does not say whether the key has its material.
    if !matches!(live.key_state(), Some(KeyState::Enabled | KeyState::Disabled | KeyState::PendingImport)) {
        return Ok(());
    }
    // A material id proves an earlier import only on a symmetric primary. A new replica may show its primary's id.
    let kms_shows_an_import =
        state.is_symmetric() && !state.is_replica_now() && live.current_key_material_id().is_some();
    let known = state.material();
    if live.key_state() == Some(&KeyState::PendingImport) && !kms_shows_an_import && !known.has_had_material()
    {
        known.material_status = Some(Status::NotImported);
        return Ok(());
    }
    let mut live_material = key.live_material(live, known).await?;
    // A key that is pending import must lack some material, so one of the two reads was stale.
    if live.key_state() == Some(&KeyState::PendingImport)
        && live_material.configured.is_some()
        && live_material.missing.is_empty()
    {
        live_material = key.live_material(live, known).await?;
    }
    let LiveMaterial { configured, earliest, missing } = live_material;
    known.expiration_model = enum_name(live.expiration_model());
    known.material_status = Some(match &configured {
        None => why_missing(known),
        Some(_) if missing.is_empty() => Status::Imported,
        Some(_) => Status::Incomplete,
    });
    if let Some(valid_to) = configured {
        (known.valid_to, known.earliest_valid_to) = (valid_to, earliest);
    }
    if !missing.is_empty() {
        key.cx.warn(
            missing_generations_error(&missing)
                .into_warning(format!("KMS key {:?} lacks a generation of its material", key.id)),
        );
    }
    Ok(())
}

/// KMS does not say whether material expired or was deleted. The first refresh that finds it missing decides from the
/// expiry in the state, and later ones keep that answer.
fn why_missing(known: &Material) -> Status {
    match known.material_status {
        Some(status @ (Status::Deleted | Status::Expired)) => status,
        _ if known.valid_to.has_passed() => Status::Expired,
        _ => Status::Deleted,
    }
}
