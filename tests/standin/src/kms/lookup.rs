//! From the ways of naming a key to the key.

use serde_json::json;

use super::key::{Key, KeyState};
use super::spec::SYMMETRIC;
use crate::model::{ApiError, Arn, Reply, Request, Result, World, fail};

/// The calls that may name a key in another account, if its policy lets them.
const CROSS_ACCOUNT: [&str; 9] = [
    "Encrypt",
    "Decrypt",
    "DescribeKey",
    "GetPublicKey",
    "GetKeyRotationStatus",
    "CreateGrant",
    "ListGrants",
    "RevokeGrant",
    "RetireGrant",
];

/// The key that the request's `KeyId` names, if its state admits the call.
pub(super) fn target(world: &World, request: &Request) -> Result<Key> {
    find(world, request, request.required("KeyId", 1..=2048)?)
}

/// Applies `change` to the request's key.
pub(super) fn update(
    world: &mut World,
    request: &Request,
    change: impl FnOnce(&mut Key) -> Result<()>,
) -> Reply {
    let mut key = target(world, request)?;
    if key.aws_managed {
        return Err(not_in_key_policy(request));
    }
    change(&mut key)?;
    key.save(world, request);
    Ok(json!({}))
}

pub(super) fn find(world: &World, request: &Request, name: &str) -> Result<Key> {
    let found = resolve(
        world,
        request,
        name,
        matches!(request.operation, "DescribeKey" | "GetPublicKey" | "Encrypt" | "Decrypt"),
    );
    if Arn::parse(name).is_some_and(|arn| arn.region == request.region && arn.account != request.account) {
        // A stranger does not learn whether the key exists.
        let shared = |key: &Key| key.policy.allows(request, &request.action());
        if !(CROSS_ACCOUNT.contains(&request.operation) && found.as_ref().is_ok_and(shared)) {
            return Err(not_in_key_policy(request));
        }
    }
    let key = found?;
    // The grant itself says who may retire it.
    let is_judged =
        world.settings.enforces_policies && !request.outsider && request.operation != "RetireGrant";
    if is_judged && !key.policy.allows(request, &request.action()) {
        return Err(not_in_key_policy(request));
    }
    if world.settings.denies_as_new(request, key.created) {
        return Err(ApiError::denied(request, &request.action()));
    }
    key.admits(request.operation)?;
    Ok(key)
}

pub(super) fn resolve(world: &World, request: &Request, name: &str, takes_aliases: bool) -> Result<Key> {
    let (arn, resource) = match Arn::parse(name) {
        Some(arn) if arn.service != "kms" || arn.region != request.region => {
            return fail("NotFoundException", format!("Invalid arn {}", arn.region));
        }
        Some(arn) => (name.to_owned(), arn.resource),
        None if name.starts_with("alias/") => (request.arn("kms", name), name),
        None if is_key_id(name) => (request.arn("kms", &format!("key/{name}")), name),
        None => return fail("NotFoundException", format!("Invalid keyId '{name}'")),
    };
    if !resource.starts_with("alias/") {
        let missing = || ApiError::new("NotFoundException", format!("Key '{arn}' does not exist"));
        return Key::load(world, request, &arn).ok_or_else(missing);
    }
    if !takes_aliases {
        return fail("InvalidArnException", "Key Aliases are not supported for this operation.");
    }
    let key = world.aliases.get(request, &arn).and_then(|alias| alias.key(world, request));
    key.ok_or_else(|| super::aliases::not_found(&arn))
}

/// Whether another service could encrypt under the key that `name` names.
pub(crate) fn can_encrypt(world: &World, request: &Request, name: &str) -> bool {
    resolve(world, request, name, true)
        .is_ok_and(|key| key.kind.spec == SYMMETRIC && key.state == KeyState::Enabled)
}

/// The ARN of the key that an id or alias names now.
pub(crate) fn arn_of(world: &World, request: &Request, name: &str) -> Option<String> {
    resolve(world, request, name, true).ok().map(|key| key.arn.clone())
}

/// The ARN of the key that `name` names, if the caller may make the request's call under it through another service.
pub(crate) fn symmetric_key(world: &World, request: &Request, name: &str) -> Result<String> {
    // A data key is made wherever Encrypt would work.
    let operation = if request.operation == "Decrypt" { "Decrypt" } else { "Encrypt" };
    let key = find(world, &Request { operation, ..*request }, name)?;
    if key.kind.spec != SYMMETRIC {
        return fail("InvalidKeyUsageException", format!("{} is not a symmetric encryption key.", key.arn));
    }
    Ok(key.arn)
}

fn not_in_key_policy(request: &Request) -> ApiError {
    let action = request.action();
    ApiError::unauthorized(
        request,
        &action,
        &format!("because no resource-based policy allows the {action} action"),
    )
}

fn is_key_id(text: &str) -> bool {
    let hex_length = |part: &str| part.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(part.len());
    match text.strip_prefix("mrk-") {
        Some(digits) => hex_length(digits) == Some(32),
        None => text.split('-').map(hex_length).eq([8, 4, 4, 4, 12].map(Some)),
    }
}
