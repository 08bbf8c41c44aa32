//! Key policies: KMS's limits, its default and its lockout check.

use serde_json::json;

use super::lookup::{target, update};
use crate::model::{ApiError, Arn, Reply, Request, Result, World, fail};
use crate::policy::{Policy, Rejection};

const MALFORMED: &str = "MalformedPolicyDocumentException";

pub(super) fn default(world: &World, request: &Request) -> Policy {
    let statement = json!({
        "Sid": "Enable IAM User Permissions",
        "Effect": "Allow",
        "Principal": {"AWS": Arn::root(request.region, request.account)},
        "Action": "kms:*",
        "Resource": "*",
    });
    Policy::exactly(world, json!({"Version": "2012-10-17", "Id": "key-default-1", "Statement": [statement]}))
}

/// The request's `Policy`, or the default if it has none.
pub(super) fn requested(world: &World, request: &Request) -> Result<Policy> {
    let Some(text) = request.optional("Policy", 1..=131_072)? else { return Ok(default(world, request)) };
    if !text.chars().all(|c| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{ff}')) {
        let pattern = r"satisfy regular expression pattern: [\u0009\u000A\u000D\u0020-\u00FF]+";
        return Err(request.violation("Policy", pattern));
    }
    if text.len() > 32_768 {
        return fail("LimitExceededException", "The key policy exceeds the maximum size of 32768 bytes.");
    }
    let policy = Policy::accept(world, request, text).map_err(|rejection| match rejection {
        Rejection::Malformed(reason) => ApiError::new(MALFORMED, reason),
        Rejection::InvalidPrincipal => {
            ApiError::new(MALFORMED, "Policy contains a statement with one or more invalid principals.")
        }
    })?;
    let bypassed = request.outsider || request.flag("BypassPolicyLockoutSafetyCheck") == Some(true);
    if !bypassed && !policy.allows(request, "kms:PutKeyPolicy") {
        return fail(
            MALFORMED,
            "The new key policy will not allow you to update the key policy in the future.",
        );
    }
    Ok(policy)
}

pub(super) fn get(world: &World, request: &Request) -> Reply {
    require_default_name(request)?;
    Ok(json!({"Policy": target(world, request)?.policy.read_back(world, request), "PolicyName": "default"}))
}

pub(super) fn put(world: &mut World, request: &Request) -> Reply {
    require_default_name(request)?;
    request.required("Policy", 1..=131_072)?;
    let policy = requested(world, request);
    update(world, request, |key| policy.map(|policy| key.policy = policy))
}

pub(super) fn list(world: &World, request: &Request) -> Reply {
    target(world, request)?;
    Ok(json!({"PolicyNames": ["default"], "Truncated": false}))
}

fn require_default_name(request: &Request) -> Result<()> {
    match request.text("PolicyName") {
        None | Some("default") => Ok(()),
        Some(_) => fail("NotFoundException", "No such policy exists"),
    }
}
