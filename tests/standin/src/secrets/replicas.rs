//! Replicas of a secret in other regions.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::cross_account::Link;
use super::secret::Secret;
use super::{DEFAULT_KEY, invalid_parameter, invalid_request, key_is_usable};
use crate::model::{Arn, Reply, Request, Result, Time, World, fail};

#[derive(Clone)]
pub(super) struct Replica {
    key: Option<String>,
    /// When it stops being `InProgress`.
    settled: Time,
    failure: Option<String>,
    /// Whether its region holds a copy. One that fails later keeps the versions that it has.
    has_copy: bool,
    /// Set only if the primary has missed the promotion.
    is_promoted: bool,
}

fn unusable_key(region: &str) -> String {
    format!(
        "Replication failed: Secrets Manager can't encrypt the secret value with the KMS key in {region}."
    )
}

/// Adds the request's `AddReplicaRegions`. A replica that fails does not fail the call.
pub(super) fn add(world: &World, request: &Request, secret: &mut Secret) -> Result<()> {
    for wanted in request.list("AddReplicaRegions") {
        let wanted = request.within(wanted);
        let region = wanted.required("Region", 1..=128)?;
        if region == request.region || Arn::partition_of(region) != Arn::partition_of(request.region) {
            return invalid_parameter(format!("Invalid replica region: {region}."));
        }
        let existing = secret.replicas.get(region);
        if existing.is_some_and(|replica| replica.failure.is_none() || world.settings.rigid_replicas) {
            return invalid_parameter(format!("The secret already has a replica in region {region}."));
        }
        let key = wanted.text("KmsKeyId").filter(|key| !key.is_empty());
        let has_copy = existing.is_some_and(|replica| replica.has_copy);
        let name_taken =
            !has_copy && Secret::load(world, request, &Arn::moved(&secret.filed(), region)).is_some();
        let failure = if name_taken && request.flag("ForceOverwriteReplicaSecret") != Some(true) {
            Some(format!(
                "Replication failed: Secret name {} already exists in region {region}.",
                secret.name
            ))
        } else if !key_is_usable(world, &Request { region, ..*request }, key) {
            Some(unusable_key(region))
        } else {
            None
        };
        let settled = request.now + world.settings.secret_replica_takes;
        let replica = Replica { key: key.map(str::to_owned), settled, failure, has_copy, is_promoted: false };
        secret.replicas.insert(region.to_owned(), replica);
    }
    Ok(())
}

/// `ReplicationStatus` as of `now`. Without a time, as the call that starts replication reports it.
pub(super) fn status(world: &World, secret: &Secret, now: Option<Time>) -> Option<Vec<Value>> {
    let entries = secret.replicas.iter().map(|(region, replica)| {
        let (status, message) = match &replica.failure {
            _ if now.is_none_or(|now| now < replica.settled) => ("InProgress", None),
            Some(failure) => ("Failed", Some(failure.as_str())),
            None => ("InSync", Some("Replication succeeded")),
        };
        let key = replica.key.as_deref().unwrap_or(DEFAULT_KEY);
        json!({"Region": region, "KmsKeyId": key, "Status": status, "StatusMessage": message})
    });
    Some(world.any_order(entries.rev())).filter(|entries| !entries.is_empty())
}

/// Copies a primary to each of its working replicas. One fails if its key cannot encrypt a new value.
pub(super) fn synchronize(world: &mut World, request: &Request, primary: &mut Secret) {
    let (filed, newest) = (primary.filed(), primary.versions.last().map(|version| &version.id));
    for (region, replica) in primary.replicas.iter_mut().filter(|(_, replica)| replica.failure.is_none()) {
        let copy = world.secrets.get(request, &Arn::moved(&filed, region));
        let is_behind = copy.and_then(|copy| copy.versions.last()).map(|version| &version.id) != newest;
        if is_behind && !key_is_usable(world, &Request { region, ..*request }, replica.key.as_deref()) {
            replica.failure = Some(unusable_key(region));
        } else {
            replica.has_copy = true;
        }
    }
    for (region, replica) in
        primary.replicas.iter().filter(|(_, replica)| replica.failure.is_none() && !replica.is_promoted)
    {
        let copy = Secret {
            arn: Arn::moved(&primary.arn, region),
            key: replica.key.clone(),
            replicas: BTreeMap::new(),
            link: Link::default(),
            primary_region: Some(Arn::region_of(&primary.arn).to_owned()),
            ..primary.clone()
        };
        world.secrets.put(request, &copy.filed(), copy);
    }
}

pub(super) fn replicate(world: &mut World, request: &Request) -> Reply {
    if request.list("AddReplicaRegions").is_empty() {
        return Err(request.violation("AddReplicaRegions", "have length greater than or equal to 1"));
    }
    Secret::update(world, request, |secret, world| {
        add(world, request, secret)?;
        Ok(json!({"ReplicationStatus": status(world, secret, None)}))
    })
}

/// UpdateSecret on a replica, whose key is the one thing that can change apart from its primary.
pub(super) fn change_key(world: &mut World, request: &Request, copy: &Secret) -> Reply {
    let others = ["Description", "Type", "SecretString", "SecretBinary"];
    let key = request.optional("KmsKeyId", 0..=2048)?;
    if key.is_none()
        || others.iter().any(|name| request.text(name).is_some())
        || world.settings.rigid_replicas
    {
        copy.require_primary()?;
    }
    let key = key.filter(|key| !key.is_empty()).map(str::to_owned);
    if !request.may_encrypt && key.as_deref().is_some_and(super::is_customer_key) {
        return fail("AccessDeniedException", "Access to KMS is not allowed");
    }
    if !key_is_usable(world, request, key.as_deref()) {
        return fail(
            "EncryptionFailure",
            "Secrets Manager can't encrypt the secret value: the KMS key is not usable.",
        );
    }
    world.secrets.put(request, &copy.filed(), Secret { key: key.clone(), ..copy.clone() });
    let home = Arn::moved(&copy.filed(), copy.primary_region.as_deref().unwrap_or_default());
    if let Some(mut primary) = Secret::load(world, request, &home) {
        primary.replicas.entry(request.region.to_owned()).and_modify(|replica| replica.key = key);
        world.secrets.put(request, &home, primary);
    }
    Ok(copy.named(json!({})))
}

pub(super) fn remove(world: &mut World, request: &Request) -> Reply {
    let mut secret = Secret::find_writable(world, request)?;
    let regions = request.texts("RemoveReplicaRegions");
    if regions.is_empty() {
        return Err(request.violation("RemoveReplicaRegions", "have length greater than or equal to 1"));
    }
    if let Some(region) = regions.iter().find(|region| !secret.replicas.contains_key(**region)) {
        return invalid_parameter(format!("The secret has no replica in region {region}."));
    }
    for region in regions {
        if secret.replicas.remove(region).is_some_and(|replica| replica.has_copy) {
            world.secrets.remove(request, &Arn::moved(&secret.filed(), region));
        }
    }
    let left = status(world, &secret, Some(request.now)).unwrap_or_default();
    Ok(secret.commit(world, request, json!({"ReplicationStatus": left})))
}

/// Turns a replica into a secret of its own.
pub(super) fn promote(world: &mut World, request: &Request) -> Reply {
    let mut replica = Secret::find_active(world, request)?;
    if replica.link.primary.take().is_some() {
        return Ok(replica.commit(world, request, json!({})));
    }
    let Some(region) = replica.primary_region.take() else {
        return invalid_request("The secret is not a replica.");
    };
    if let Some(mut primary) = Secret::load(world, request, &Arn::moved(&replica.filed(), &region)) {
        if world.settings.primaries_miss_promotions {
            primary.replicas.entry(request.region.to_owned()).and_modify(|it| it.is_promoted = true);
        } else {
            primary.replicas.remove(request.region);
        }
        primary.commit(world, request, json!({}));
    }
    Ok(replica.commit(world, request, json!({})))
}
