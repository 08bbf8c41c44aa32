//! Making, changing, tagging and deleting secrets.

use serde_json::json;

use super::secret::{Deletion, Secret, filed_as};
use super::values::Version;
use super::{CURRENT, TAGS, invalid_parameter, invalid_request, replicas};
use crate::model::{Reply, Request, Result, Tags, World, days, epoch_date, fail, made_of};

pub(super) fn create(world: &mut World, request: &Request) -> Reply {
    let name = request.required("Name", 1..=512)?;
    // Outsiders stand for AWS's own services too, whose names hold a `!`.
    if !made_of(name, if request.outsider { "/_+=.@-!" } else { "/_+=.@-" }) {
        let rule =
            "Must be a valid name containing alphanumeric characters, or any of the following: -/_+=.@!";
        return fail("ValidationException", format!("Invalid name. {rule}"));
    }
    let filed = filed_as(request, name);
    let mut secret = Secret {
        name: name.to_owned(),
        arn: format!("{filed}-{}", world.random.alphanumeric(6)),
        created: request.now,
        ..Secret::default()
    };
    set_properties(&mut secret, request)?;
    secret.link.primary = request.text("CrossAccountPrimaryARN").map(str::to_owned);
    secret.tags = Some(TAGS.merged(world, Tags::new(), request)?).filter(|tags| !tags.is_empty());
    let version = Version::requested(world, request, &secret)?;

    if let Some(existing) = world.secrets.get(request, &filed) {
        match (existing.deletion, &version) {
            (Some(deletion), _) if deletion.name_free <= request.now => {}
            (Some(_), _) => {
                return invalid_request(
                    "You can't create this secret because a secret with this name is already scheduled for deletion.",
                );
            }
            (None, Some(version)) if existing.has(version) => {
                return Ok(existing.named(json!({"VersionId": version.id})));
            }
            (None, _) => {
                return fail(
                    "ResourceExistsException",
                    format!("The operation failed because the secret {name} already exists."),
                );
            }
        }
    }
    let id = version.map(|version| secret.add_version(request, version, &[CURRENT])).transpose()?;
    replicas::add(world, request, &mut secret)?;
    let status = replicas::status(world, &secret, None);
    Ok(secret.commit(world, request, json!({"VersionId": id, "ReplicationStatus": status})))
}

fn set_properties(secret: &mut Secret, request: &Request) -> Result<()> {
    let unless_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    if let Some(description) = request.optional("Description", 0..=2048)? {
        secret.description = unless_empty(description);
    }
    if let Some(key) = request.optional("KmsKeyId", 0..=2048)? {
        secret.key = unless_empty(key);
    }
    if let Some(partner_type) = request.optional("Type", 0..=256)?.and_then(unless_empty) {
        secret.partner_type = Some(partner_type);
    }
    Ok(())
}

pub(super) fn update(world: &mut World, request: &Request) -> Reply {
    let secret = Secret::find_active(world, request)?;
    if secret.primary_region.is_some() {
        return replicas::change_key(world, request, &secret);
    }
    Secret::update(world, request, |secret, world| {
        let old_key = secret.key.clone();
        set_properties(secret, request)?;
        if secret.key != old_key {
            secret.reencrypt(world, request)?;
        }
        let version = Version::requested(world, request, secret)?;
        let id = version.map(|version| secret.add_version(request, version, &[CURRENT])).transpose()?;
        Ok(json!({"VersionId": id}))
    })
}

pub(super) fn delete(world: &mut World, request: &Request) -> Reply {
    let forced = request.flag("ForceDeleteWithoutRecovery") == Some(true);
    let Ok(window) = request.number("RecoveryWindowInDays", 7..=30) else {
        return invalid_parameter(
            "The RecoveryWindowInDays value must be between 7 and 30 days (inclusive).",
        );
    };
    if forced && window.is_some() {
        return invalid_parameter(
            "You can't use ForceDeleteWithoutRecovery in conjunction with RecoveryWindowInDays.",
        );
    }
    let mut secret =
        match if forced { Secret::find(world, request) } else { Secret::find_active(world, request) } {
            Err(error) if forced && error.code == "ResourceNotFoundException" => {
                let id = request.text("SecretId");
                return Ok(json!({"ARN": id, "Name": id, "DeletionDate": epoch_date(request.now)}));
            }
            found => found?,
        };
    secret.require_primary()?;
    secret.link.allow_deletion()?;
    if !secret.replicas.is_empty() {
        let regions: Vec<_> = secret.replicas.keys().collect();
        return invalid_parameter(format!(
            "You can't delete secret {} that still has replica regions {regions:?}",
            secret.arn
        ));
    }
    let gone =
        request.now + if forced { world.settings.force_delete_lingers } else { days(window.unwrap_or(30)) };
    let name_free = gone.max(request.now + world.settings.force_delete_blocks);
    if !world.settings.deletion_keeps_rotation {
        secret.rotation.switch_off();
    }
    secret.deletion = Some(Deletion { requested: request.now, gone, name_free, forced });
    Ok(secret.commit(world, request, json!({"DeletionDate": epoch_date(gone)})))
}

pub(super) fn restore(world: &mut World, request: &Request) -> Reply {
    let mut secret = Secret::find(world, request)?;
    if let Some(deletion) = secret.deletion.take() {
        if deletion.forced {
            return invalid_request("You can't perform this operation on the secret because it was deleted.");
        }
        secret.restored = Some(request.now);
    }
    Ok(secret.commit(world, request, json!({})))
}

pub(super) fn tag(world: &mut World, request: &Request) -> Reply {
    Secret::update(world, request, |secret, world| {
        secret.tags = Some(TAGS.merged(world, secret.tags.take().unwrap_or_default(), request)?);
        Ok(json!({}))
    })?;
    Ok(json!({}))
}

pub(super) fn untag(world: &mut World, request: &Request) -> Reply {
    let removed = request.texts("TagKeys");
    Secret::update(world, request, |secret, _| {
        secret.tags.iter_mut().for_each(|tags| tags.retain(|key, _| !removed.contains(&key.as_str())));
        Ok(json!({}))
    })?;
    Ok(json!({}))
}
