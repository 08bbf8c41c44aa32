//! A key's attributes, and the combinations of them that KMS takes.

use super::spec::{self, ENCRYPT, SYMMETRIC};
use crate::kms::any_key::{Core, Rotation};
use crate::managed::{Location, Protection, Tagging};
use crate::tfplugin::{Diagnostic, Draft, model};

model! {
    /// A customer managed KMS key. A policy that names a principal twice does not hang it, a lost reply
    /// does not duplicate it, and a refresh never leads to its replacement.
    pub struct Key {
        /// What the key is for. Removing the argument leaves the description as it is.
        description: String = optional_computed().length(0, 8192),
        /// The kind of key material.
        customer_master_key_spec: String = default(SYMMETRIC).one_of(spec::specs()).forces_replacement(),
        /// The operations that the key is for. It must suit the key's spec.
        key_usage: String = default(ENCRYPT).one_of(spec::USAGES).forces_replacement(),
        /// Whether the key can have replicas in other regions. A new key cannot, unless this is set.
        multi_region: bool = optional_computed().forces_replacement(),
        /// The CloudHSM or external key store to create the key in.
        custom_key_store_id: String = empty_by_default().forces_replacement(),
        /// The key in the external key store that backs this one.
        xks_key_id: String = empty_by_default().forces_replacement(),
        /// Whether the key can be used. Without the argument, a key that someone else has disabled stays so.
        is_enabled: bool = default(true),
        /// Days between a destroy and the key's deletion. KMS uses 30 if it is omitted.
        deletion_window_in_days: Option<i32> = empty_by_default().between(7, 30),
        ..rotation: Rotation,
        ..core: Core,
        ..tagging: Tagging,
        ..protection: Protection,
        ..place: Location,
    }
}

/// Refuses the combinations that KMS would.
pub fn validate(config: &Draft<Key>) -> Vec<Diagnostic> {
    let or_default = |value: String, default: &str| if value.is_empty() { default.to_owned() } else { value };
    let spec = config.get(Key::customer_master_key_spec).map(|spec| or_default(spec, SYMMETRIC));
    let usage = config.get(Key::key_usage).map(|usage| or_default(usage, ENCRYPT));
    let key = config.known_part();
    let not_symmetric = spec.as_deref().is_some_and(|spec| spec != SYMMETRIC);
    let in_custom_store = !key.custom_key_store_id.is_empty();

    let mut errors = Vec::new();
    if let Some(advice) = spec.zip(usage).and_then(|(spec, usage)| spec::mismatch(&spec, &usage)) {
        errors.push(Diagnostic::invalid(Key::key_usage, advice));
    }
    if key.rotation.enable_key_rotation && (not_symmetric || in_custom_store) {
        let advice =
            "KMS rotates only SYMMETRIC_DEFAULT keys outside custom key stores. Remove the argument.";
        errors.push(Diagnostic::invalid(Rotation::enable_key_rotation, advice));
    }
    if config.has(Rotation::rotation_period_in_days.of()) && config.lacks(Rotation::enable_key_rotation.of())
    {
        let advice = "A period has no effect without rotation. Set `enable_key_rotation = true` too.";
        errors.push(Diagnostic::invalid(Rotation::rotation_period_in_days, advice));
    }
    if in_custom_store && (not_symmetric || key.multi_region) {
        let advice = "A custom key store holds only SYMMETRIC_DEFAULT keys, and no multi-region ones. Remove one or the other.";
        errors.push(Diagnostic::invalid(Key::custom_key_store_id, advice));
    }
    if !key.xks_key_id.is_empty() && config.get(Key::custom_key_store_id).is_some_and(|id| id.is_empty()) {
        errors.push(Diagnostic::invalid(
            Key::xks_key_id,
            "An external key needs its store. Set `custom_key_store_id` too.",
        ));
    }
    errors
}
