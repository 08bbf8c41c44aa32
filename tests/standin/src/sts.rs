//! STS: who the caller is, and sessions for roles.

use std::time::Duration;

use serde_json::json;

use crate::Credentials;
use crate::model::{ApiError, Arn, Reply, Request, UPPER_AND_DIGITS, World, fail, iso_date, made_of};
use crate::policy::unique_id;

pub(crate) fn perform(world: &mut World, request: &Request) -> Reply {
    match request.operation {
        "GetCallerIdentity" => Ok(json!({
            "Account": request.account,
            "Arn": request.caller,
            "UserId": unique_id(request.caller, 0),
        })),
        "AssumeRole" => assume_role(world, request),
        "AssumeRoleWithWebIdentity" => {
            request.required("WebIdentityToken", 4..=20_000)?;
            assume_role(world, request)
        }
        _ => Err(ApiError::unknown_operation(request)),
    }
}

fn assume_role(world: &mut World, request: &Request) -> Reply {
    let role_arn = request.required("RoleArn", 20..=2048)?;
    let session = request.required("RoleSessionName", 2..=64)?;
    if !made_of(session, "_+=,.@-") {
        return Err(request.violation("RoleSessionName", r"satisfy regular expression pattern: [\w+=,.@-]*"));
    }
    let seconds = request.number("DurationSeconds", 900..=43_200)?.unwrap_or(3600);
    let Some(role) = Arn::parse(role_arn).filter(|arn| arn.resource.starts_with("role/")) else {
        return fail("ValidationError", format!("{role_arn} is invalid"));
    };
    if !world.principals.exists(role_arn, request.now) {
        return Err(ApiError::denied(request, &request.action()));
    }
    let name = role.resource.rsplit('/').next().unwrap_or_default();
    let arn = Arn { service: "sts", resource: &format!("assumed-role/{name}/{session}"), ..role }.to_string();
    let access_key = format!("ASIA{}", world.random.text(UPPER_AND_DIGITS, 16));
    world.access_keys.insert(access_key.clone(), Credentials::Of(arn.clone()));
    Ok(json!({
        "AssumedRoleUser": {"Arn": arn, "AssumedRoleId": format!("{}:{session}", unique_id(role_arn, 0))},
        "Credentials": {
            "AccessKeyId": access_key,
            "SecretAccessKey": world.random.alphanumeric(40),
            "SessionToken": world.random.alphanumeric(120),
            "Expiration": iso_date(request.now + Duration::from_secs(seconds)),
        },
    }))
}
