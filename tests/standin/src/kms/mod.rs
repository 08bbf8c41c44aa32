//! KMS.

mod aliases;
mod crypto;
mod grants;
mod imports;
mod key;
mod lifecycle;
mod lookup;
mod material;
mod outsider;
mod policy;
mod properties;
mod public_key;
mod regions;
mod rotations;
mod spec;
mod usage;
mod wrapping;

use serde_json::{Value, json};

pub(crate) use aliases::Alias;
pub(crate) use grants::Grant;
pub(crate) use key::Key;
pub(crate) use lookup::{arn_of, can_encrypt, symmetric_key};
pub(crate) use usage::{Uses, note_use};

use crate::model::{ApiError, Paging, Reply, Request, TagStyle, World};

const TAGS: TagStyle = TagStyle { key: "TagKey", value: "TagValue", error: "TagException" };

pub(crate) fn perform(world: &mut World, request: &Request) -> Reply {
    match request.operation {
        "CreateKey" => lifecycle::create(world, request),
        "ReplicateKey" => lifecycle::replicate(world, request),
        "UpdatePrimaryRegion" => regions::update_primary(world, request),
        "GetKeyLastUsage" => usage::last_usage(world, request),
        "DescribeKey" => lifecycle::describe(world, request),
        "ListKeys" => lifecycle::list(world, request),
        "EnableKey" | "DisableKey" => lifecycle::switch(world, request),
        "ScheduleKeyDeletion" => lifecycle::schedule_deletion(world, request),
        "CancelKeyDeletion" => lifecycle::cancel_deletion(world, request),
        "UpdateKeyDescription" => properties::update_description(world, request),
        "EnableKeyRotation" | "DisableKeyRotation" => properties::switch_rotation(world, request),
        "GetKeyRotationStatus" => properties::rotation_status(world, request),
        "RotateKeyOnDemand" => rotations::rotate_on_demand(world, request),
        "ListKeyRotations" => rotations::list(world, request),
        "GetParametersForImport" => wrapping::parameters(world, request),
        "ImportKeyMaterial" => imports::import(world, request),
        "DeleteImportedKeyMaterial" => imports::delete(world, request),
        "Encrypt" => crypto::encrypt(world, request),
        "Decrypt" => crypto::decrypt(world, request),
        "TagResource" => properties::tag(world, request),
        "UntagResource" => properties::untag(world, request),
        "ListResourceTags" => properties::list_tags(world, request),
        "GetKeyPolicy" => policy::get(world, request),
        "PutKeyPolicy" => policy::put(world, request),
        "ListKeyPolicies" => policy::list(world, request),
        "GetPublicKey" => public_key::get(world, request),
        "CreateAlias" => aliases::create(world, request),
        "UpdateAlias" => aliases::update(world, request),
        "DeleteAlias" => aliases::delete(world, request),
        "ListAliases" => aliases::list(world, request),
        "CreateGrant" => grants::create(world, request),
        "ListGrants" => grants::list(world, request),
        "RevokeGrant" => grants::revoke(world, request),
        "RetireGrant" => grants::retire(world, request),
        _ => Err(ApiError::unknown_operation(request)),
    }
}

/// The IAM actions that a call needs besides its own.
pub(crate) fn extra_actions(request: &Request) -> Vec<&'static str> {
    let is = |operation| request.operation == operation;
    let creates = is("CreateKey") || is("ReplicateKey");
    // The lockout check asks whether the caller could write the new key's policy.
    let is_checked = creates && request.flag("BypassPolicyLockoutSafetyCheck") != Some(true);
    [
        ("kms:CreateKey", is("ReplicateKey")),
        ("kms:TagResource", creates && !request.list("Tags").is_empty()),
        ("kms:PutKeyPolicy", is_checked),
        ("iam:CreateServiceLinkedRole", is("CreateKey") && request.flag("MultiRegion") == Some(true)),
    ]
    .into_iter()
    .filter_map(|(action, needed)| needed.then_some(action))
    .collect()
}

fn paging(default_size: u64, largest: u64) -> Paging {
    Paging {
        token: "Marker",
        size: "Limit",
        sizes: 1..=largest,
        default_size,
        bad_token: "InvalidMarkerException",
    }
}

fn page_reply(name: &str, (items, marker): (Vec<Value>, Option<String>)) -> Reply {
    Ok(json!({name: items, "Truncated": marker.is_some(), "NextMarker": marker}))
}
