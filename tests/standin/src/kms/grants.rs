//! Grants, filed as `<key ARN>/<grant id>`.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::key::Key;
use super::lookup::{find, target};
use super::spec::{SYMMETRIC, invalid};
use super::{page_reply, paging};
use crate::model::{ApiError, Arn, Reply, Request, Result, Time, World, epoch_date, fail, made_of};

const PRINCIPALS: [&str; 2] = ["GranteePrincipal", "RetiringPrincipal"];

#[derive(Clone)]
pub(crate) struct Grant {
    id: String,
    /// What CreateGrant asked for, as ListGrants shows it.
    terms: Value,
    created: Time,
    /// Which principals its ARNs meant when it was made.
    generation: usize,
}

pub(super) fn create(world: &mut World, request: &Request) -> Reply {
    let key = target(world, request)?;
    let terms = requested_terms(world, request, &key)?;
    let prefix = format!("{}/", key.arn);
    let grants = || world.grants.scan(request, &prefix, "").map(|(_, grant)| grant);
    let orphaned = |grant: &Grant| {
        let mut arns = PRINCIPALS.iter().filter_map(|field| grant.terms[field].as_str());
        arns.any(|arn| world.principals.orphaned(arn, grant.generation).is_some())
    };
    let same =
        request.text("Name").and_then(|_| grants().find(|grant| grant.terms == terms && !orphaned(grant)));
    let id = match same {
        Some(grant) => grant.id.clone(),
        None if grants().count() >= 50_000 => {
            return fail("LimitExceededException", "The key has too many grants.");
        }
        None => {
            let id = world.random.hex(64);
            let grant = Grant {
                id: id.clone(),
                terms,
                created: request.now,
                generation: world.principals.generation(),
            };
            world.grants.put(request, &format!("{prefix}{id}"), grant);
            id
        }
    };
    let token = BASE64_URL_SAFE_NO_PAD.encode(format!("{} {} {id}", world.random.hex(16), key.arn));
    Ok(json!({"GrantId": id, "GrantToken": token}))
}

fn requested_terms(world: &World, request: &Request, key: &Key) -> Result<Value> {
    let name = request.optional("Name", 1..=256)?.unwrap_or_default();
    if !made_of(name, ":/_-") {
        return Err(request.violation("Name", "satisfy regular expression pattern: ^[a-zA-Z0-9:/_-]+$"));
    }
    let operations: BTreeSet<&str> = request.texts("Operations").into_iter().collect();
    if operations.is_empty() {
        return Err(request.violation("Operations", "not be null"));
    }
    if let Some(operation) = operations.iter().find(|operation| !key.kind.can_grant(operation)) {
        return invalid(&format!("The operation {operation} is not valid in a grant for {}.", key.arn));
    }
    // An empty context is no constraint. hashicorp/aws always sends one beside the real one.
    let mut constraints = request.input["Constraints"].as_object().cloned().unwrap_or_default();
    constraints.retain(|_, constraint| *constraint != json!({}));
    let constraints = json!((!constraints.is_empty()).then_some(constraints));
    check_constraints(&constraints, key)?;
    check_principals(world, request)?;
    let mut terms = json!({
        "KeyId": key.arn,
        "Name": name,
        "Operations": operations,
        "Constraints": constraints,
        "IssuingAccount": Arn::root(request.region, request.account),
    });
    for field in PRINCIPALS.into_iter().chain(["GranteeServicePrincipal", "RetiringServicePrincipal"]) {
        terms[field] = request.input[field].clone();
    }
    Ok(terms)
}

fn check_principals(world: &World, request: &Request) -> Result<()> {
    let has = |field| request.text(field).is_some();
    if has("GranteePrincipal") == has("GranteeServicePrincipal") {
        return invalid("Specify exactly one of GranteePrincipal and GranteeServicePrincipal.");
    }
    if has("RetiringPrincipal") && has("RetiringServicePrincipal") {
        return invalid("Specify at most one of RetiringPrincipal and RetiringServicePrincipal.");
    }
    let can_retire = has("RetiringPrincipal") || has("RetiringServicePrincipal");
    if has("GranteeServicePrincipal")
        && !(can_retire && request.input["Constraints"]["SourceArn"].is_string())
    {
        return invalid("GranteeServicePrincipal needs a SourceArn constraint and a retiring principal.");
    }
    for field in PRINCIPALS {
        let Some(principal) = request.optional(field, 1..=256)? else { continue };
        let is_service = principal.ends_with(".amazonaws.com");
        if !is_service
            && !crate::policy::is_account_id(principal)
            && !world.principals.is_valid(request, principal)
        {
            return fail(
                "InvalidArnException",
                format!("ARN does not refer to a valid principal: {principal}"),
            );
        }
    }
    Ok(())
}

fn check_constraints(constraints: &Value, key: &Key) -> Result<()> {
    let contexts =
        ["EncryptionContextEquals", "EncryptionContextSubset"].map(|name| constraints[name].as_object());
    match contexts {
        [None, None] => Ok(()),
        [Some(_), Some(_)] => invalid("More than one constraint was specified."),
        _ if key.kind.spec != SYMMETRIC => {
            invalid("EncryptionContext is supported only for symmetric encryption keys.")
        }
        [Some(pairs), None] | [None, Some(pairs)] => {
            let too_long = pairs.values().filter_map(Value::as_str).any(|value| value.chars().count() > 384);
            if pairs.len() > 8 || too_long {
                return invalid("A constraint holds up to 8 pairs, with values of up to 384 characters.");
            }
            Ok(())
        }
    }
}

/// The terms, with each principal that is deleted or very new as its unique id.
fn shown_terms(world: &World, request: &Request, grant: &Grant) -> Value {
    let mut terms = grant.terms.clone();
    for field in PRINCIPALS {
        if let Some(id) = terms[field]
            .as_str()
            .and_then(|arn| world.principals.shown_as_id(arn, grant.generation, request.now))
        {
            terms[field] = id.into();
        }
    }
    terms
}

pub(super) fn list(world: &World, request: &Request) -> Reply {
    let cursor = paging(50, 100).cursor(world, request)?;
    let prefix = format!("{}/", target(world, request)?.arn);
    let entries = world.grants.scan(request, &prefix, &cursor.after).map(|(filed, grant)| {
        let mut entry = shown_terms(world, request, grant);
        entry["GrantId"] = grant.id.as_str().into();
        entry["CreationDate"] = epoch_date(grant.created);
        (filed, entry)
    });
    let filters = ["GrantId", "GranteePrincipal", "GranteeServicePrincipal"];
    let wanted = |entry: &Value| {
        filters.iter().all(|field| request.text(field).is_none_or(|text| entry[field] == text))
    };
    page_reply("Grants", cursor.page(entries.filter(|(_, entry)| wanted(entry))))
}

pub(super) fn revoke(world: &mut World, request: &Request) -> Reply {
    end(world, request, request.required("KeyId", 1..=2048)?, request.required("GrantId", 1..=128)?)
}

pub(super) fn retire(world: &mut World, request: &Request) -> Reply {
    let Some(token) = request.text("GrantToken") else {
        if Arn::parse(request.required("KeyId", 1..=2048)?).is_none() {
            return fail("InvalidArnException", "RetireGrant needs the key's ARN.");
        }
        return revoke(world, request);
    };
    let token = BASE64_URL_SAFE_NO_PAD.decode(token).unwrap_or_default();
    match String::from_utf8_lossy(&token).split(' ').collect::<Vec<_>>()[..] {
        [_nonce, key_arn, id] => end(world, request, key_arn, id),
        _ => fail("InvalidGrantTokenException", "The grant token is invalid."),
    }
}

fn end(world: &mut World, request: &Request, key: &str, id: &str) -> Reply {
    let filed = format!("{}/{id}", find(world, request, key)?.arn);
    if world.grants.get(request, &filed).is_none() {
        // With the grant goes the right to retire it.
        if request.operation == "RetireGrant" {
            return Err(ApiError::denied(request, &request.action()));
        }
        return fail("NotFoundException", format!("Grant ID {id} not found"));
    }
    world.grants.remove(request, &filed);
    Ok(json!({}))
}
