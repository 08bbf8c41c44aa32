//! A secret, and how calls find and change it. Secrets are filed by their ARN without its random suffix.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::cross_account::Link;
use super::replicas::{self, Replica};
use super::rotation::Rotation;
use super::values::Version;
use super::{invalid_request, marked_for_deletion};
use crate::model::{ApiError, Arn, Reply, Request, Result, Tags, Time, World, made_of};
use crate::policy::Policy;

#[derive(Clone, Default)]
pub(crate) struct Secret {
    pub(super) name: String,
    pub(super) arn: String,
    pub(super) description: Option<String>,
    /// For a managed external secret, its partner's type.
    pub(super) partner_type: Option<String>,
    /// The service that made it and rotates it, such as `rds`.
    pub(super) owner: Option<String>,
    /// The KMS key, as the client spelled it.
    pub(super) key: Option<String>,
    /// `None` until it is first tagged.
    pub(super) tags: Option<Tags>,
    pub(super) policy: Option<Policy>,
    /// Oldest first.
    pub(super) versions: Vec<Arc<Version>>,
    /// Each label, and the id of the version that holds it.
    pub(super) labels: BTreeMap<String, String>,
    pub(super) evicted: BTreeSet<String>,
    pub(super) rotation: Rotation,
    pub(super) replicas: BTreeMap<String, Replica>,
    /// On a replica, the region of its primary.
    pub(super) primary_region: Option<String>,
    pub(super) link: Link,
    pub(super) created: Time,
    pub(super) changed: Time,
    pub(super) deletion: Option<Deletion>,
    pub(super) restored: Option<Time>,
}

#[derive(Clone, Copy)]
pub(super) struct Deletion {
    pub requested: Time,
    /// When calls stop finding the secret.
    pub gone: Time,
    /// When its name can be used again.
    pub name_free: Time,
    pub forced: bool,
}

pub(super) fn filed_as(request: &Request, name: &str) -> String {
    request.arn("secretsmanager", &format!("secret:{name}"))
}

/// An ARN without its `-` and six random characters, if it seems to have them.
fn without_suffix(arn: &str) -> Option<&str> {
    arn.rsplit_once('-')
        .filter(|(_, suffix)| suffix.len() == 6 && made_of(suffix, ""))
        .map(|(partial, _)| partial)
}

impl Secret {
    /// The secret as the request sees it, after whatever the passing of time does to it.
    pub(super) fn load(world: &World, request: &Request, filed: &str) -> Option<Self> {
        let mut secret = world.secrets.get(request, filed)?.clone();
        secret.finish_rotation(request.now);
        secret.deletion.is_none_or(|deletion| request.now < deletion.gone).then_some(secret)
    }

    /// The secret that the request's `SecretId` names, even if it is scheduled for deletion.
    pub(super) fn find(world: &World, request: &Request) -> Result<Self> {
        let id = request.required("SecretId", 1..=2048)?;
        let Some(arn) = Arn::parse(id) else {
            return Self::load(world, request, &filed_as(request, id)).ok_or_else(not_found);
        };
        // A partial ARN whose name ends like a suffix is taken for a full one, and so is not found.
        let found = match without_suffix(id) {
            _ if arn.region != request.region => None,
            Some(partial) => Self::load(world, request, partial).filter(|secret| secret.arn == id),
            None => Self::load(world, request, id),
        };
        let policy = found.as_ref().and_then(|secret| secret.policy.as_ref());
        if arn.account != request.account
            && !policy.is_some_and(|policy| policy.allows(request, &request.action()))
        {
            return Err(ApiError::unauthorized(
                request,
                &request.action(),
                "because no resource-based policy allows it",
            ));
        }
        if world.settings.enforces_policies
            && !request.outsider
            && policy.is_some_and(|policy| policy.denies(request, &request.action()))
        {
            let reason = "with an explicit deny in a resource-based policy";
            return Err(ApiError::unauthorized(request, &request.action(), reason));
        }
        if found.as_ref().is_some_and(|secret| world.settings.denies_as_new(request, secret.created)) {
            return Err(ApiError::denied(request, &request.action()));
        }
        found.ok_or_else(not_found)
    }

    pub(super) fn find_active(world: &World, request: &Request) -> Result<Self> {
        let secret = Self::find(world, request)?;
        if secret.deletion.is_some() {
            return marked_for_deletion();
        }
        Ok(secret)
    }

    pub(super) fn find_writable(world: &World, request: &Request) -> Result<Self> {
        let secret = Self::find_active(world, request)?;
        secret.require_primary()?;
        Ok(secret)
    }

    pub(super) fn require_primary(&self) -> Result<()> {
        match &self.primary_region {
            Some(region) => invalid_request(format!(
                "Operation not permitted on a replica secret. Call must be made in primary secret's region, {region}."
            )),
            None => Ok(()),
        }
    }

    /// Applies `change` to the request's secret, and answers with its result and the secret's names.
    pub(super) fn update(
        world: &mut World,
        request: &Request,
        change: impl FnOnce(&mut Self, &World) -> Reply,
    ) -> Reply {
        let mut secret = Self::find_writable(world, request)?;
        let output = change(&mut secret, world)?;
        Ok(secret.commit(world, request, output))
    }

    /// Stores the secret and its replicas, and gives `output` with the secret's names.
    pub(super) fn commit(mut self, world: &mut World, request: &Request, output: Value) -> Value {
        self.changed = request.now;
        let output = self.named(output);
        replicas::synchronize(world, request, &mut self);
        world.secrets.put(request, &self.filed(), self);
        output
    }

    pub(super) fn filed(&self) -> String {
        without_suffix(&self.arn).unwrap_or_default().to_owned()
    }

    pub(super) fn named(&self, mut output: Value) -> Value {
        output["ARN"] = json!(self.arn);
        output["Name"] = json!(self.name);
        output
    }
}

fn not_found() -> ApiError {
    ApiError::new("ResourceNotFoundException", "Secrets Manager can't find the specified secret.")
}
