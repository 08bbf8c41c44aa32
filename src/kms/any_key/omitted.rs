//! What an omitted `is_enabled`, `enabled` or `enable_key_rotation` plans: its default, unless that would undo what
//! someone else has set.
//!
//! KMS does not say who changed a key, and a plan does not see the previous configuration. So a refresh notes in
//! private data each change that was not ours, and an apply notes that it disabled the key.

use aws_sdk_kms::types::{KeyMetadata, KeyState};
use serde::{Deserialize, Serialize};

use super::model::{AnyKey, Core, Rotation, Settings};
use crate::aws::Cx;
use crate::kms::handle::is_being_deleted;
use crate::tfplugin::{Diagnostic, Note, Plan};

/// Why a key is not enabled. State from elsewhere has no such note, and its key stays as it is.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DisabledBy {
    /// This resource's own argument.
    Argument,
    /// Its deletion was scheduled while it was enabled. KMS leaves it disabled when that is cancelled.
    Deletion,
    Someone,
}

impl Note for DisabledBy {
    const KEY: &'static str = "disabled_by";
}

/// Rotation was switched on outside this resource.
#[derive(Serialize, Deserialize)]
pub struct RotatedByOthers {}

impl Note for RotatedByOthers {
    const KEY: &'static str = "rotated_by_others";
}

/// Call it before `known` is brought up to date. The note goes by `known`, so that a stale read does not drop it.
pub fn note_state(cx: &Cx, known: &Settings<'_>, live: &KeyMetadata) {
    let was_just_imported = known.core.key_state.is_empty();
    if !*known.enabled && !was_just_imported {
        return;
    }
    match live.key_state() {
        Some(KeyState::Disabled) => cx.remember(&DisabledBy::Someone),
        _ if is_being_deleted(live) => cx.remember(&DisabledBy::Deletion),
        _ => cx.forget::<DisabledBy>(),
    }
}

pub fn note_rotation(cx: &Cx, known: &Rotation, is_on: bool) {
    match (known.enable_key_rotation, is_on) {
        (false, true) => cx.remember(&RotatedByOthers {}),
        (false, false) => cx.forget::<RotatedByOthers>(),
        (true, _) => {}
    }
}

/// For a key that exists, and stays.
pub fn plan<K: AnyKey>(cx: &Cx, plan: &mut Plan<K>, prior: &Core, title: &str) {
    if let Some(rotates) = Rotation::enable_key_rotation.within()
        && plan.config.lacks(rotates)
        && plan.before(rotates) == Some(true)
        && cx.recall::<RotatedByOthers>().is_some()
    {
        plan.set(rotates, &true);
    }
    if !plan.config.lacks(K::ENABLED) || plan.before(K::ENABLED) == Some(true) {
        return;
    }
    // `None` while it is unknown.
    let restores = (plan.planned.get(Core::restore_if_deleted.of()))
        .filter(|own| *own || cx.provider.safeguards.is_some())
        .map(|own| cx.provider.restores(own));
    let (cause, has_default) = (cx.recall::<DisabledBy>(), plan.planned.get(K::ENABLED) == Some(true));
    let enables = match cause {
        Some(DisabledBy::Argument) => Some(has_default),
        Some(DisabledBy::Deletion) => restores,
        Some(DisabledBy::Someone) | None => Some(false),
    };
    match enables {
        None => plan.set_unknown(K::ENABLED),
        Some(true) => plan.set(K::ENABLED, &true),
        Some(false) if has_default => plan.set(K::ENABLED, &false),
        Some(false) => {}
    }
    let ends_disabled = enables == Some(false)
        && (prior.key_state == KeyState::Disabled.as_str()
            || (prior.is_pending_deletion() && restores == Some(true)));
    let is_surprising = has_default || matches!(cause, Some(DisabledBy::Someone | DisabledBy::Deletion));
    if ends_disabled && is_surprising {
        let argument = K::ENABLED.name();
        cx.warn(Diagnostic::warning(
            format!("{title} stays disabled"),
            format!(
                "Nothing can use it. It may have been disabled on purpose, and its block omits `{argument}`, so that is \
                 not undone. To enable it, set `{argument} = true`. To end this warning, set `{argument} = false`."
            ),
        ));
    }
}
