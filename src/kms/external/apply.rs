//! Taking a key and its material to what was planned.

use aws_sdk_kms::types::{ImportType, KeyMetadata, KeyState};

use super::decide::{Decision, Situation};
use super::holding::{self, Holding};
use super::import::{Outcome, Upload};
use super::material::{AnyExternalKey, Material, Status};
use super::plan::{HOW_TO_RESTORE, cannot_rotate};
use crate::kms::any_key::Core;
use crate::kms::handle::{Handle, is_being_deleted, name_of};
use crate::managed::presence;
use crate::tfplugin::{Attr, Diagnostic, Result};
use crate::wait::Probe;

/// For a key that KMS has just made with the description, policy and tags of `state`.
pub async fn finish_creation<K: AnyExternalKey>(
    state: &mut K,
    key: &mut Handle<'_>,
    made: &KeyMetadata,
) -> Result<()> {
    let planned = state.clone();
    let core = state.settings().core;
    core.identify(made);
    core.key_state = name_of(made.key_state());
    key.id.clone_from(&made.key_id);
    *state.material() = Material::none_yet();
    let mut as_made = state.clone();
    key.finish_creation(state.settings(), as_made.settings()).await?;
    converge_material(state, key, &planned).await
}

pub async fn update<K: AnyExternalKey>(state: &mut K, key: &mut Handle<'_>, planned: &K) -> Result<()> {
    if state.part::<Core>().is_pending_deletion() && restores(key, planned) {
        restore(state, key).await?;
    }
    // A key without material cannot be switched, and a disabled one takes none: so enabling goes first, disabling last.
    let mut wanted = planned.clone();
    let Material { enabled, .. } = state.part();
    wanted.material().enabled = enabled || (planned.part::<Material>().enabled && has_material(state));
    if !has_material(state) {
        wanted.settings().core.primary_region.clear();
    }
    key.converge(state.settings(), wanted.settings()).await?;
    converge_material(state, key, planned).await
}

fn restores<K: AnyExternalKey>(key: &Handle<'_>, planned: &K) -> bool {
    key.cx.provider.restores(planned.part::<Core>().restore_if_deleted)
}

fn has_material<K: AnyExternalKey>(state: &K) -> bool {
    matches!(KeyState::from(&*state.part::<Core>().key_state), KeyState::Enabled | KeyState::Disabled)
}

/// KMS leaves the key disabled, or pending import if its material has gone meanwhile.
async fn restore<K: AnyExternalKey>(state: &mut K, key: &mut Handle<'_>) -> Result<()> {
    key.cancel_deletion().await?;
    state.settings().set_enabled(false);
    let key = &*key;
    let probe = || async {
        let restored = key.look().await?.filter(|live| !is_being_deleted(live));
        Ok::<_, Diagnostic>(
            restored.map_or_else(|| Probe::Pending("the key is pending deletion".to_owned()), Probe::Ready),
        )
    };
    let live = key.cx.wait_out_lag().until_steady(probe, |a, b| a.key_state() == b.key_state()).await?;
    state.settings().core.key_state = name_of(live.key_state());
    holding::refresh_material(state, key, &live).await
}

async fn converge_material<K: AnyExternalKey>(
    state: &mut K,
    key: &mut Handle<'_>,
    planned: &K,
) -> Result<()> {
    let (wanted, restores) = (planned.part::<Material>(), restores(key, planned));
    match Situation::new(state.material(), &wanted, presence::is_our_creation(key.cx), restores).decide() {
        Decision::Record => state.material().record_arguments(&wanted),
        Decision::Refuse => return Err(may_be_switched_off()),
        decision => {
            if !restores && state.material().status() == Status::Imported {
                require_material_still_there(key).await?;
            }
            import(state, key, &wanted, decision).await?;
        }
    }
    let converged = converge_rest(state, key, planned).await;
    key.require_every_generation(state.material()).await.and(converged)
}

fn may_be_switched_off() -> Diagnostic {
    Diagnostic::failure("The key cannot be used, since some of its material was deleted or has expired.")
        .and(HOW_TO_RESTORE)
}

/// Someone may have deleted it since the refresh, or the plan may have had none.
async fn require_material_still_there(key: &Handle<'_>) -> Result<()> {
    let with_material =
        || async { Ok(key.look().await?.filter(|live| live.key_state() != Some(&KeyState::PendingImport))) };
    presence::look_until_sure(key.cx, with_material).await?.map(drop).ok_or_else(may_be_switched_off)
}

/// What KMS does only to a key that has its material: disabling it, and moving the primary.
async fn converge_rest<K: AnyExternalKey>(state: &mut K, key: &mut Handle<'_>, planned: &K) -> Result<()> {
    let (wanted, primary_region) = (planned.part::<Material>(), planned.part::<Core>().primary_region);
    if !has_material(state) {
        // It says how to leave the key once it has material.
        state.material().enabled = wanted.enabled;
        if ["", &state.part::<Core>().primary_region].contains(&primary_region.as_str()) {
            return Ok(());
        }
        let advice = "The primary moves only between keys that have their material. Import that, or remove the argument.";
        return Err(Diagnostic::invalid(Core::primary_region, advice));
    }
    let mut finished = state.clone();
    finished.material().enabled = wanted.enabled;
    finished.settings().core.primary_region = primary_region;
    key.converge(state.settings(), finished.settings()).await
}

async fn import<K: AnyExternalKey>(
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
    let kind = (state.is_symmetric() && state.follows_a_primary()).then_some(ImportType::ExistingKeyMaterial);
    let id = if decision == Decision::ImportOrRotate && state.may_rotate() {
        key.rotate_to(upload, kind).await?
    } else {
        match key.import(upload, kind).await? {
            Outcome::Accepted(id) => id,
            Outcome::OtherMaterial => return Err(explain_unknown_material(state)),
        }
    };
    key.state_is_fresh = true;
    key.cx.superseded(Core::key_state, &KeyState::PendingImport.to_string());
    let material = state.material();
    material.record_arguments(wanted);
    material.key_material_id = id;
    let Holding { earliest, missing, .. } = confirm(key, material).await;
    material.earliest_valid_to = earliest;
    if !missing.is_empty() {
        material.material_status = Some(Status::Incomplete);
        return Ok(());
    }
    material.material_status = Some(Status::Imported);
    material.expiration_model = material.earliest_valid_to.model().to_string();
    state.settings().set_enabled(true);
    Ok(())
}

/// Waits until reads show the import. KMS has accepted it by then, so failing to is a warning.
async fn confirm(key: &Handle<'_>, sent: &Material) -> Holding {
    let probe = || async {
        let pending = || Probe::Pending("reads do not show the import yet".to_owned());
        let Some(live) = key.look().await? else { return Ok::<_, Diagnostic>(pending()) };
        let holding = key.holding(&live, sent).await?;
        let is_shown = holding.ours.as_ref().is_some_and(|valid_to| valid_to.equivalent(&sent.valid_to));
        Ok(if is_shown { Probe::Ready(holding) } else { pending() })
    };
    let same = |a: &Holding, b: &Holding| (&a.earliest, &a.missing) == (&b.earliest, &b.missing);
    key.cx.wait_out_lag().until_steady(probe, same).await.unwrap_or_else(|error| {
        presence::warn_unconfirmed(key.cx, &format!("the material of KMS key {:?}", key.id), error);
        Holding { ours: None, earliest: sent.valid_to.clone(), missing: Vec::new() }
    })
}

fn explain_unknown_material<K: AnyExternalKey>(state: &K) -> Diagnostic {
    let advice = match state.part::<Material>().status() {
        _ if K::IS_REPLICA && state.follows_a_primary() => "A replica takes only material that its primary has. Give it to the primary first.".to_owned(),
        Status::NotImported => format!("Check that it is that of a {} key.", state.spec()),
        _ if !state.is_symmetric() => cannot_rotate(state.spec()),
        Status::Imported if !state.part::<Material>().is_given() => "Configure the material that the key has. Once that is applied, other material rotates the key.".to_owned(),
        Status::Imported => "To rotate to it, change `key_material_base64_wo_version`. Otherwise put the old material back.".to_owned(),
        _ => "A key rotates only while it works. Apply with the material that it had first, and then with the new.".to_owned(),
    };
    Diagnostic::failure("KMS does not take the configured material for this key's.").and(advice)
}
