//! Versions: writing, reading and evicting them.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::secret::Secret;
use super::{
    CURRENT, PENDING, PREVIOUS, invalid_parameter, invalid_request, key_is_usable, key_of_version,
    marked_for_deletion,
};
use crate::model::{Reply, Request, Result, Time, World, days, epoch_date, fail};

/// Beyond this many versions, unlabelled ones are purged once they are a day old.
const RETAINED: usize = 100;
/// What a day of writes every ten minutes leaves, with a little room.
const VERSION_QUOTA: usize = 150;

/// The two errors that AWS has been seen to give for a version that it evicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EvictedError {
    /// ResourceNotFoundException, as for an id that never existed.
    #[default]
    NotFound,
    /// InvalidRequestException, saying that the version was deleted.
    InvalidRequest,
}

#[derive(Clone)]
pub(super) struct Version {
    pub id: String,
    /// `SecretString` or `SecretBinary`.
    pub field: &'static str,
    /// The text, or the bytes in base64.
    pub value: String,
    pub key: Option<String>,
    pub created: Time,
}

impl Version {
    /// The version that the request brings, if it has a value.
    pub fn requested(world: &World, request: &Request, secret: &Secret) -> Result<Option<Self>> {
        let (field, value, size) = match (request.text("SecretString"), request.text("SecretBinary")) {
            (None, None) => return Ok(None),
            (Some(text), None) => ("SecretString", text, text.len()),
            (None, Some(encoded)) => match BASE64_STANDARD.decode(encoded) {
                Ok(bytes) => ("SecretBinary", encoded, bytes.len()),
                Err(_) => return fail("SerializationException", "SecretBinary is not valid base64."),
            },
            (Some(_), Some(_)) => {
                return invalid_parameter(
                    "You can't specify both a binary secret value and a string secret value.",
                );
            }
        };
        if !(1..=65_536).contains(&size) {
            return Err(request.violation(field, "have length between 1 and 65536"));
        }
        let id = requested_id(world, request)?;
        require_encryption(world, request, secret)?;
        let key = key_of_version(world, request, secret.key.as_deref());
        Ok(Some(Self { id, field, value: value.to_owned(), key, created: request.now }))
    }
}

/// The id for a new version. The SDKs always send one; an outsider need not.
pub(super) fn requested_id(world: &World, request: &Request) -> Result<String> {
    match request.optional("ClientRequestToken", 32..=64)? {
        Some(token) => Ok(token.to_owned()),
        None if request.outsider => Ok(world.random.uuid()),
        None => {
            invalid_request("You must provide a ClientRequestToken value. We recommend a UUID-type value.")
        }
    }
}

fn require_encryption(world: &World, request: &Request, secret: &Secret) -> Result<()> {
    if key_is_usable(world, request, secret.key.as_deref()) {
        return Ok(());
    }
    fail("EncryptionFailure", "Secrets Manager can't encrypt the secret value: the KMS key is not usable.")
}

impl Secret {
    pub(super) fn version(&self, id: &str) -> Option<&Version> {
        self.versions.iter().find(|version| version.id == id).map(Arc::as_ref)
    }

    /// Whether this very version was written before.
    pub(super) fn has(&self, version: &Version) -> bool {
        self.version(&version.id)
            .is_some_and(|old| (old.field, &old.value) == (version.field, &version.value))
    }

    /// Adds a version with these labels, and gives its id.
    pub(super) fn add_version(
        &mut self,
        request: &Request,
        version: Version,
        labels: &[&str],
    ) -> Result<String> {
        let id = version.id.clone();
        if self.version(&id).is_some() {
            let message =
                format!("You can't modify an existing version, you can only create a new one: {id} exists.");
            return fail("ResourceExistsException", message);
        }
        if labels.contains(&CURRENT) && self.holder(PENDING) == self.holder(CURRENT) {
            self.labels.remove(PENDING);
        }
        if self.holder(CURRENT).is_none() || labels.contains(&CURRENT) {
            self.attach(CURRENT, &id);
        }
        labels.iter().for_each(|label| self.attach(label, &id));
        self.check_label_quota()?;
        self.versions.push(Arc::new(version));

        let excess = self.versions.len().saturating_sub(RETAINED);
        self.evict(excess, |version| version.created + days(1) <= request.now);
        // Outsiders compress days of rotations into an instant.
        if self.versions.len() > VERSION_QUOTA && !request.outsider {
            return fail(
                "LimitExceededException",
                "You exceeded the maximum number of versions for this secret.",
            );
        }
        Ok(id)
    }

    /// Purges up to `most` unlabelled versions, oldest first, and gives their ids.
    pub(super) fn evict(&mut self, most: usize, is_due: impl Fn(&Version) -> bool) -> Vec<String> {
        let due =
            self.versions.iter().filter(|version| is_due(version) && self.labels_of(&version.id).is_empty());
        let ids: Vec<String> = due.take(most).map(|version| version.id.clone()).collect();
        self.versions.retain(|version| !ids.contains(&version.id));
        self.evicted.extend(ids.iter().cloned());
        ids
    }

    /// Moves the versions that hold AWS's own labels to the secret's present key. One that the caller cannot decrypt,
    /// or encrypt again, stays as it is, without an error.
    pub(super) fn reencrypt(&mut self, world: &World, request: &Request) -> Result<()> {
        if !self.versions.is_empty() {
            require_encryption(world, request, self)?;
        }
        let key = key_of_version(world, request, self.key.as_deref());
        for version in self.versions.iter_mut().filter(|_| request.may_encrypt || key.is_none()) {
            if [CURRENT, PENDING, PREVIOUS].iter().any(|label| self.labels.get(*label) == Some(&version.id))
                && key_is_usable(world, request, version.key.as_deref())
            {
                Arc::make_mut(version).key.clone_from(&key);
            }
        }
        Ok(())
    }
}

pub(super) fn put(world: &mut World, request: &Request) -> Reply {
    let mut secret = Secret::find_writable(world, request)?;
    let Some(version) = Version::requested(world, request, &secret)? else {
        return invalid_request("You must provide either SecretString or SecretBinary.");
    };
    let given = request.input["VersionStages"].is_array();
    let labels = if given { request.texts("VersionStages") } else { vec![CURRENT] };
    if !(1..=20).contains(&labels.len())
        || labels.iter().any(|label| !(1..=256).contains(&label.chars().count()))
    {
        return Err(request.violation("VersionStages", "have 1 to 20 labels of 1 to 256 characters"));
    }
    let written = |secret: &Secret, id: &str| json!({"VersionId": id, "VersionStages": secret.stages(id)});
    if secret.has(&version) {
        return Ok(secret.named(written(&secret, &version.id)));
    }
    let id = secret.add_version(request, version, &labels)?;
    secret.rotation.postpone(request.now);
    let output = written(&secret, &id);
    Ok(secret.commit(world, request, output))
}

pub(super) fn get(world: &World, request: &Request) -> Reply {
    let (id, label) = (request.optional("VersionId", 32..=64)?, request.optional("VersionStage", 1..=256)?);
    let secret = Secret::find_active(world, request)?;
    if !request.outsider && secret.restored.is_some_and(|at| request.now < at + world.settings.restore_takes)
    {
        return marked_for_deletion();
    }
    let found = id.or_else(|| secret.holder(label.unwrap_or(CURRENT))).and_then(|id| secret.version(id));
    let Some(version) = found else {
        let wanted = match id {
            Some(id)
                if secret.evicted.contains(id)
                    && world.settings.evicted_error == EvictedError::InvalidRequest =>
            {
                return invalid_request(format!(
                    "You can't perform this operation on secret version {id} because it was deleted."
                ));
            }
            Some(id) => format!("VersionId: {id}"),
            None => format!("staging label: {}", label.unwrap_or(CURRENT)),
        };
        return fail(
            "ResourceNotFoundException",
            format!("Secrets Manager can't find the specified secret value for {wanted}"),
        );
    };
    if label.is_some_and(|label| secret.holder(label) != Some(&version.id)) {
        return invalid_request(
            "You provided a VersionStage that is not associated to the provided VersionId.",
        );
    }
    let key = if secret.primary_region.is_some() { &secret.key } else { &version.key };
    if !key_is_usable(world, request, key.as_deref()) {
        return fail(
            "DecryptionFailure",
            "Secrets Manager can't decrypt the secret value: the KMS key is not usable.",
        );
    }
    Ok(secret.named(json!({
        "VersionId": version.id,
        "VersionStages": secret.stages(&version.id),
        "CreatedDate": epoch_date(version.created),
        version.field: version.value,
    })))
}
