//! Applies the plan for a key with imported material.
//!
//! The order matters, because KMS cannot enable or disable a key without material, and cannot import into a disabled
//! key. An update first restores the key if necessary and writes its ordinary settings, which may enable it. Then it
//! imports the material. Last, it disables the key or moves its primary.

use aws_sdk_kms::types::{ImportType, KeyMetadata, KeyState};

use super::decide::{Decision, Situation};
use super::import::{ImportOutcome, Upload};
use super::material::{ExternalKeyResource, Material, Status};
use super::plan::{HOW_TO_RESTORE, cannot_rotate};
use super::refresh::{self, LiveMaterial};
use crate::kms::common::Common;
use crate::kms::handle::{Handle, enum_name, is_pending_deletion};
use crate::managed::presence;
use crate::tfplugin::{Attr, Diagnostic, Result};
use crate::wait::Probe;

/// Finishes a key that KMS has just created with the description, policy and tags of `state`.
pub async fn finish_creation<K: ExternalKeyResource>(
    state: &mut K,
    key: &mut Handle<'_>,
    created: &KeyMetadata,
) -> Result<()> {
    let planned = state.clone();
    let common = state.settings().common;
    common.record_identifiers(created);
    common.key_state = enum_name(created.key_state());
    key.id.clone_from(&created.key_id);
    *state.material() = Material::not_imported();
    let mut as_created = state.clone();
    key.finish_creation(state.settings(), as_created.settings()).await?;
    update_material(state, key, &planned).await
}

pub async fn update<K: ExternalKeyResource>(state: &mut K, key: &mut Handle<'_>, planned: &K) -> Result<()> {
    if state.part::<Common>().is_pending_deletion() && restores(key, planned) {
        restore(state, key).await?;
    }
    // This step may enable the key, but never disables it. That has to wait until after the import.
    let mut wanted = planned.clone();
    let Material { enabled, .. } = state.part();
    wanted.material().enabled = enabled || (planned.part::<Material>().enabled && has_material(state));
    if !has_material(state) {
        wanted.settings().common.primary_region.clear();
    }
    key.update_settings(state.settings(), wanted.settings()).await?;
    update_material(state, key, planned).await
}

fn restores<K: ExternalKeyResource>(key: &Handle<'_>, planned: &K) -> bool {
    key.cx.provider.restores(planned.part::<Common>().restore_if_deleted)
}

fn has_material<K: ExternalKeyResource>(state: &K) -> bool {
    matches!(KeyState::from(&*state.part::<Common>().key_state), KeyState::Enabled | KeyState::Disabled)
}

/// Cancels the deletion. The key is then disabled, or pending import if it has lost its material in the meantime.
async fn restore<K: ExternalKeyResource>(state: &mut K, key: &mut Handle<'_>) -> Result<()> {
    key.cancel_deletion().await?;
    state.settings().set_enabled(false);
    let key = &*key;
    let probe = || async {
        let restored = key.look().await?.filter(|live| !is_pending_deletion(live));
        Ok::<_, Diagnostic>(
            restored.map_or_else(|| Probe::Pending("the key is pending deletion".to_owned()), Probe::Ready),
        )
    };
    let live = key.cx.wait_out_lag().until_steady(probe, |a, b| a.key_state() == b.key_state()).await?;
    state.settings().common.key_state = enum_name(live.key_state());
    refresh::refresh_material(state, key, &live).await
}

async fn update_material<K: ExternalKeyResource>(
    state: &mut K,
    key: &mut Handle<'_>,
    planned: &K,
) -> Result<()> {
    let (wanted, restores) = (planned.part::<Material>(), restores(key, planned));
    match Situation::new(state.material(), &wanted, presence::is_our_creation(key.cx), restores).decide() {
        Decision::Record => state.material().record_arguments(&wanted),
        Decision::Refuse => return Err(missing_material_error()),
        decision => {
            if !restores && state.material().status() == Status::Imported {
                require_material_still_there(key).await?;
            }
            import(state, key, &wanted, decision).await?;
        }
    }
    let updated = update_after_import(state, key, planned).await;
    key.require_every_generation(state.material()).await.and(updated)
}

fn missing_material_error() -> Diagnostic {
    Diagnostic::failure("The key cannot be used, since some of its material was deleted or has expired.")
        .and(HOW_TO_RESTORE)
}

/// Someone may have deleted the material since the last refresh, and the plan may have been made without one.
async fn require_material_still_there(key: &Handle<'_>) -> Result<()> {
    let with_material =
        || async { Ok(key.look().await?.filter(|live| live.key_state() != Some(&KeyState::PendingImport))) };
    presence::look_until_sure(key.cx, with_material).await?.map(drop).ok_or_else(missing_material_error)
}

/// Disables the key and moves its primary. KMS allows both only once the key has its material.
async fn update_after_import<K: ExternalKeyResource>(
    state: &mut K,
    key: &mut Handle<'_>,
    planned: &K,
) -> Result<()> {
    let (wanted, primary_region) = (planned.part::<Material>(), planned.part::<Common>().primary_region);
    if !has_material(state) {
        // Store the argument anyway. It decides whether the key is enabled once it gets its material.
        state.material().enabled = wanted.enabled;
        if ["", &state.part::<Common>().primary_region].contains(&primary_region.as_str()) {
            return Ok(());
        }
        let advice = "The primary can move only between keys that have their material. Import the \
                      material, or remove the argument.";
        return Err(Diagnostic::invalid(Common::primary_region, advice));
    }
    let mut finished = state.clone();
    finished.material().enabled = wanted.enabled;
    finished.settings().common.primary_region = primary_region;
    key.update_settings(state.settings(), finished.settings()).await
}

async fn import<K: ExternalKeyResource>(
    state: &mut K,
    key: &mut Handle<'_>,
    wanted: &Material,
    decision: Decision,
) -> Result<()> {
    let bytes = wanted
        .bytes()
        .ok_or_else(|| Diagnostic::failure("The material is missing. Configure it, and apply again."))?;
    let key_spec = state.spec().to_owned();
    let upload = Upload { bytes: &bytes, key_spec: &key_spec, valid_to: &wanted.valid_to };
    let import_type =
        (state.is_symmetric() && state.is_replica_now()).then_some(ImportType::ExistingKeyMaterial);
    let id = if decision == Decision::ImportOrRotate && state.may_rotate() {
        key.rotate_to(upload, import_type).await?
    } else {
        match key.import(upload, import_type).await? {
            ImportOutcome::Accepted(id) => id,
            ImportOutcome::UnknownMaterial => return Err(explain_unknown_material(state)),
        }
    };
    key.state_just_changed = true;
    key.cx.superseded(Common::key_state, &KeyState::PendingImport.to_string());
    let material = state.material();
    material.record_arguments(wanted);
    material.key_material_id = id;
    let LiveMaterial { earliest, missing, .. } = confirm(key, material).await;
    material.earliest_valid_to = earliest;
    if !missing.is_empty() {
        material.material_status = Some(Status::Incomplete);
        return Ok(());
    }
    material.material_status = Some(Status::Imported);
    material.expiration_model = material.earliest_valid_to.expiration_model().to_string();
    state.settings().set_enabled(true);
    Ok(())
}

/// Waits until reads show the import. KMS has already accepted it, so a failure here is only a warning.
async fn confirm(key: &Handle<'_>, sent: &Material) -> LiveMaterial {
    let probe = || async {
        let pending = || Probe::Pending("reads do not show the import yet".to_owned());
        let Some(live) = key.look().await? else { return Ok::<_, Diagnostic>(pending()) };
        let live_material = key.live_material(&live, sent).await?;
        let is_shown =
            live_material.configured.as_ref().is_some_and(|valid_to| valid_to.equivalent(&sent.valid_to));
        Ok(if is_shown { Probe::Ready(live_material) } else { pending() })
    };
    let same = |a: &LiveMaterial, b: &LiveMaterial| (&a.earliest, &a.missing) == (&b.earliest, &b.missing);
    key.cx.wait_out_lag().until_steady(probe, same).await.unwrap_or_else(|error| {
        presence::warn_unconfirmed(key.cx, &format!("the material of KMS key {:?}", key.id), error);
        LiveMaterial { configured: None, earliest: sent.valid_to.clone(), missing: Vec::new() }
    })
}

fn explain_unknown_material<K: ExternalKeyResource>(state: &K) -> Diagnostic {
    let advice = match state.part::<Material>().status() {
        _ if K::IS_REPLICA && state.is_replica_now() => {
            "A replica accepts only material that its primary has. Give it to the primary first.".to_owned()
        }
        Status::NotImported => format!("Check that it is valid material for a {} key.", state.spec()),
        _ if !state.is_symmetric() => cannot_rotate(state.spec()),
        Status::Imported if !state.part::<Material>().is_configured() => {
            "Configure the material that the key has. Once that is applied, other material rotates the key."
                .to_owned()
        }
        Status::Imported => {
            "To rotate to it, change `key_material_base64_wo_version`. Otherwise put the old material back."
                .to_owned()
        }
        _ => "A key can rotate only while it is usable. Apply with its previous material first, and then \
              with the new material."
            .to_owned(),
    };
    Diagnostic::failure("KMS does not accept the configured material for this key.").and(advice)
}
