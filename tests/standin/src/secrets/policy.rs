//! A secret's resource policy.

use serde_json::json;

use super::secret::Secret;
use crate::model::{ApiError, Reply, Request, Result, World, fail};
use crate::policy::{Policy, Rejection};

const PUBLIC: &str = "The resource policy grants broad access to the secret.";

fn requested(world: &World, request: &Request) -> Result<Policy> {
    Policy::accept(world, request, request.required("ResourcePolicy", 1..=20_480)?).map_err(|rejection| {
        let message = match rejection {
            Rejection::Malformed(reason) => format!("This resource policy contains a syntax error. {reason}"),
            Rejection::InvalidPrincipal => {
                "This resource policy contains an unsupported principal.".to_owned()
            }
        };
        ApiError::new("MalformedPolicyDocumentException", message)
    })
}

pub(super) fn get(world: &World, request: &Request) -> Reply {
    let secret = Secret::find_active(world, request)?;
    Ok(secret.named(
        json!({"ResourcePolicy": secret.policy.as_ref().map(|policy| policy.read_back(world, request))}),
    ))
}

pub(super) fn put(world: &mut World, request: &Request) -> Reply {
    Secret::update(world, request, |secret, world| {
        let policy = requested(world, request)?;
        if request.flag("BlockPublicPolicy") == Some(true) && policy.is_public() {
            return fail("PublicPolicyException", format!("BlockPublicPolicy is set. {PUBLIC}"));
        }
        secret.policy = Some(policy);
        Ok(json!({}))
    })
}

pub(super) fn delete(world: &mut World, request: &Request) -> Reply {
    Secret::update(world, request, |secret, _| {
        secret.policy = None;
        Ok(json!({}))
    })
}

pub(super) fn validate(world: &World, request: &Request) -> Reply {
    if request.text("SecretId").is_some() {
        Secret::find_active(world, request)?;
    }
    let policy = requested(world, request)?;
    let checks = [
        ("BROAD_ACCESS", policy.is_public(), PUBLIC),
        (
            "LOCKOUT",
            policy.denies(request, "secretsmanager:PutResourcePolicy"),
            "The policy locks the caller out.",
        ),
    ];
    let failed = checks.into_iter().filter(|(_, failed, _)| *failed);
    let errors: Vec<_> =
        failed.map(|(name, _, message)| json!({"CheckName": name, "ErrorMessage": message})).collect();
    Ok(json!({"PolicyValidationPassed": errors.is_empty(), "ValidationErrors": errors}))
}
