//! The `safeguards` block.

use std::collections::BTreeSet;

use crate::arn::Arn;
use crate::tfplugin::model;

model! {
    /// Protection and consent for every key, replica, secret and parameter of this provider configuration. Setting it changes no
    /// state and plans nothing. While any of it is unknown, none of them can be destroyed.
    pub struct Safeguards {
        /// Refuses to destroy or replace them, also when a resource's block is removed.
        deletion_protection: Option<bool> = optional(),
        /// Acts as if each had `restore_if_deleted`.
        restore_if_deleted: Option<bool> = optional(),
        /// Refuses to destroy or replace a key that was used, or a secret that was read, within this many days, or
        /// whose last use cannot be looked up.
        protect_if_used_within_days: Option<i32> = optional().between(1, 3650),
        /// The key ids, secret and parameter names, and ARNs that an edit may delete, in spite of every protection, their own included.
        allow_destroy: Option<BTreeSet<String>> = optional().check(check_name),
        /// Acts as if each had `force_destroy`. For environments whose data is of no value.
        force_destroy: Option<bool> = optional(),
        /// The names and ARNs of the secrets and parameters whose live value a create, or an edit of the value, may replace although
        /// something else wrote it. It causes no write itself.
        allow_overwrite: Option<BTreeSet<String>> = optional().check(check_name),
    }
}

/// An entry that can match nothing would leave its author believing that it does.
fn check_name(text: &str) -> Result<(), String> {
    if text.is_empty() || text.contains(|letter: char| letter.is_whitespace() || "*?".contains(letter)) {
        return Err(format!(
            "{text:?} names nothing. Give a key's id, a secret's name or an ARN, with no patterns or spaces."
        ));
    }
    match Arn::parse(text) {
        Some(arn) if arn.service == "kms" && arn.resource.starts_with("alias/") => {
            Err("An alias can be pointed at another key. Give the key's own id or ARN.".to_owned())
        }
        _ => Ok(()),
    }
}
