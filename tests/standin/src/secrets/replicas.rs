//! Replicas of a secret in other regions.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::secret::Secret;
use super::{DEFAULT_KEY, invalid_parameter, invalid_request, key_is_usable};
use crate::model::{Arn, Reply, Request, Result, Time, World};

#[derive(Clone)]
pub(super) struct Replica {
    key: Option<String>,
    /// When it stops being `InProgress`.
    settled: Time,
    failure: Option<String>,
}

/// Adds the request's `AddReplicaRegions`. A replica that fails does not fail the call.
pub(super) fn add(world: &World, request: &Request, secret: &mut Secret) -> Result<()> {
    for wanted in request.list("AddReplicaRegions") {
        let wanted = request.within(wanted);
        let region = wanted.required("Region", 1..=128)?;
        if region == request.region || Arn::partition_of(region) != Arn::partition_of(request.region) {
            return invalid_parameter(format!("Invalid replica region: {region}."));
        }
        if secret.replicas.get(region).is_some_and(|replica| replica.failure.is_none()) {
            return invalid_parameter(format!("The secret already has a replica in region {region}."));
        }
        let key = wanted.text("KmsKeyId").filter(|key| !key.is_empty());
        let name_taken = Secret::load(world, request, &Arn::moved(&secret.filed(), region)).is_some();
        let failure = if name_taken && request.flag("ForceOverwriteReplicaSecret") != Some(true) {
            Some(format!(
                "Replication failed: Secret name {} already exists in region {region}.",
                secret.name
            ))
        } else if !key_is_usable(world, &Request { region, ..*request }, key) {
            Some(format!(
                "Replication failed: Secrets Manager can't encrypt the secret value with the KMS key in {region}."
            ))
        } else {
            None
        };
        let settled = request.now + world.settings.secret_replica_takes;
        secret.replicas.insert(region.to_owned(), Replica { key: key.map(str::to_owned), settled, failure });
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

/// Copies a primary to each of its working replicas.
pub(super) fn synchronize(world: &mut World, request: &Request, primary: &Secret) {
    for (region, replica) in primary.replicas.iter().filter(|(_, replica)| replica.failure.is_none()) {
        let copy = Secret {
            arn: Arn::moved(&primary.arn, region),
            key: replica.key.clone(),
            replicas: BTreeMap::new(),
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
        if secret.replicas.remove(region).is_some_and(|replica| replica.failure.is_none()) {
            world.secrets.remove(request, &Arn::moved(&secret.filed(), region));
        }
    }
    let left = status(world, &secret, Some(request.now)).unwrap_or_default();
    Ok(secret.commit(world, request, json!({"ReplicationStatus": left})))
}

/// Turns a replica into a secret of its own.
pub(super) fn promote(world: &mut World, request: &Request) -> Reply {
    let mut replica = Secret::find_active(world, request)?;
    let Some(region) = replica.primary_region.take() else {
        return invalid_request("The secret is not a replica.");
    };
    if let Some(mut primary) = Secret::load(world, request, &Arn::moved(&replica.filed(), &region)) {
        primary.replicas.remove(request.region);
        primary.commit(world, request, json!({}));
    }
    Ok(replica.commit(world, request, json!({})))
}
