//! Plans `is_enabled`, `enabled` and `enable_key_rotation` when the configuration omits them.
//!
//! An omitted argument gets its default, unless that would undo a change that someone made outside Terraform. KMS
//! does not say who changed a key, and a plan cannot see the previous configuration. So a refresh records outside
//! changes in private data, and an apply records that it disabled the key itself.

use aws_sdk_kms::types::{KeyMetadata, KeyState};
use serde::{Deserialize, Serialize};

use super::{Common, KeyResource, Rotation, Settings};
use crate::aws::Cx;
use crate::kms::handle::is_pending_deletion;
use crate::tfplugin::{Diagnostic, Note, Plan};

/// Why a key is not enabled. State from hashicorp/aws has no such note, and its key is left as it is.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DisabledBy {
    /// This resource disabled it, because its argument said so.
    Argument,
    /// Its deletion was scheduled while it was enabled. KMS leaves it disabled when that is cancelled.
    Deletion,
    /// It was disabled outside this resource.
    Someone,
}

impl Note for DisabledBy {
    const KEY: &'static str = "disabled_by";
}

/// Rotation was switched on outside this resource.
#[derive(Serialize, Deserialize)]
pub struct RotationEnabledOutside {}

impl Note for RotationEnabledOutside {
    const KEY: &'static str = "rotated_by_others";
}

/// Records why a key is no longer enabled. Call it before `known` is refreshed. The note is kept while `known` is
/// disabled, so a stale read cannot remove it.
pub fn note_state(cx: &Cx, known: &Settings<'_>, live: &KeyMetadata) {
    let was_just_imported = known.common.key_state.is_empty();
    if !*known.enabled && !was_just_imported {
        return;
    }
    match live.key_state() {
        Some(KeyState::Disabled) => cx.remember(&DisabledBy::Someone),
        _ if is_pending_deletion(live) => cx.remember(&DisabledBy::Deletion),
        _ => cx.forget::<DisabledBy>(),
    }
}

pub fn note_rotation(cx: &Cx, known: &Rotation, is_on: bool) {
    match (known.enable_key_rotation, is_on) {
        (false, true) => cx.remember(&RotationEnabledOutside {}),
        (false, false) => cx.forget::<RotationEnabledOutside>(),
        (true, _) => {}
    }
}

/// Plans the omitted arguments of an existing key that is not being replaced.
pub fn plan<K: KeyResource>(cx: &Cx, plan: &mut Plan<K>, prior: &Common, title: &str) {
    if let Some(rotates) = Rotation::enable_key_rotation.within()
        && plan.config.lacks(rotates)
        && plan.before(rotates) == Some(true)
        && cx.recall::<RotationEnabledOutside>().is_some()
    {
        plan.set(rotates, &true);
    }
    if !plan.config.lacks(K::ENABLED) || plan.before(K::ENABLED) == Some(true) {
        return;
    }
    // This is `None` while `restore_if_deleted` is unknown.
    let restores = (plan.planned.get(Common::restore_if_deleted.of()))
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
                "Nothing can use it. It may have been disabled on purpose and its block omits \
                 `{argument}`, so this plan does not enable it. To enable it, set `{argument} = true`. To \
                 silence this warning, set `{argument} = false`."
            ),
        ));
    }
}
