//! `moved` blocks between a key and a replica key.
//!
//! When the primary of a multi-region key moves, the two keys exchange roles, and the user may want their resources
//! to exchange types. [`convert`] rewrites the stored attributes so that either type can read them.

use serde_json::{Map, Value as Json};

use super::handle::is_multi_region;
use crate::aws::Arn;
use crate::tfplugin::{Diagnostic, Result};

/// The types that can be moved to each other, without the `aws_` or `hardened_` prefix.
const PAIRS: [[&str; 2]; 2] =
    [["kms_key", "kms_replica_key"], ["kms_external_key", "kms_replica_external_key"]];

/// Attributes that a key and a replica key name differently.
const SYNONYMS: [[&str; 2]; 3] = [
    ["is_enabled", "enabled"],
    ["customer_master_key_spec", "key_spec"],
    ["enable_key_rotation", "key_rotation_enabled"],
];

pub fn are_counterparts(from: &str, to: &str) -> bool {
    PAIRS.iter().any(|pair| *pair == [from, to] || *pair == [to, from])
}

/// Adds the attributes that the other type needs. The target type drops those that it does not have.
pub fn convert(stored: &mut Map<String, Json>) -> Result<()> {
    let text = |name: &str| stored.get(name).and_then(Json::as_str).unwrap_or_default().to_owned();
    let (arn, primary_region) = (text("arn"), text("primary_region"));
    let Some(arn) = Arn::parse(&arn).filter(|_| is_multi_region(&arn)) else {
        return Err(Diagnostic::error(
            format!("KMS key {:?} cannot be a replica", text("id")),
            "It is not a multi-region key. Remove the `moved` block, and keep the resource's type.",
        ));
    };
    let region = if primary_region.is_empty() { arn.region } else { &primary_region };
    stored.insert("primary_key_arn".to_owned(), Arn { region, ..arn }.to_string().into());
    stored.insert("multi_region".to_owned(), true.into());
    for names in SYNONYMS {
        if let Some(value) = names.iter().find_map(|name| stored.get(*name)).cloned() {
            stored.extend(names.map(|name| (name.to_owned(), value.clone())));
        }
    }
    // The types store the default window of 30 days differently, so remove it and let the target supply its own.
    stored.retain(|name, days| name != "deletion_window_in_days" || !(*days == 0 || *days == 30));
    Ok(())
}
