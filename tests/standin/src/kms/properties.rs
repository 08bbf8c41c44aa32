//! A key's description, rotation and tags.

use serde_json::json;

use super::key::Key;
use super::lookup::{target, update};
use super::spec::SYMMETRIC;
use super::{TAGS, page_reply, paging};
use crate::model::{Reply, Request, Result, World, days, epoch_date, fail};

pub(super) fn update_description(world: &mut World, request: &Request) -> Reply {
    let description = request.required("Description", 0..=8192)?;
    update(world, request, |key| {
        key.description = description.to_owned();
        Ok(())
    })
}

pub(super) fn switch_rotation(world: &mut World, request: &Request) -> Reply {
    let period = request.number("RotationPeriodInDays", 90..=2560)?.unwrap_or(365);
    update(world, request, |key| {
        require_kms_material(key)?;
        let enable = request.operation == "EnableKeyRotation";
        if enable || key.is_replica() {
            require_rotatable(key)?;
        }
        key.rotation = enable.then_some((period, request.now));
        Ok(())
    })
}

pub(super) fn rotation_status(world: &World, request: &Request) -> Reply {
    let key = target(world, request)?;
    require_kms_material(&key)?;
    let rotation = key.load_primary(world, request).map_or(key.rotation, |primary| primary.rotation);
    let rotation = rotation.filter(|_| !key.is_being_deleted());
    Ok(json!({
        "KeyId": key.arn,
        "KeyRotationEnabled": rotation.is_some(),
        "RotationPeriodInDays": rotation.map(|(period, _)| period),
        "NextRotationDate": rotation.map(|(period, since)| epoch_date(since + days(period))),
        "OnDemandRotationStartDate":
            key.last_rotation_start.filter(|_| key.materials.is_rotating(request.now)).map(epoch_date),
    }))
}

fn require_kms_material(key: &Key) -> Result<()> {
    match key.kind.origin {
        "AWS_KMS" => Ok(()),
        origin => unsupported(key, &format!("origin is {origin}")),
    }
}

pub(super) fn require_rotatable(key: &Key) -> Result<()> {
    if key.kind.spec != SYMMETRIC {
        unsupported(key, &format!("key spec is {}", key.kind.spec))
    } else if key.kind.in_custom_store() {
        require_kms_material(key)
    } else if key.is_replica() {
        unsupported(key, "is a replica key")
    } else {
        Ok(())
    }
}

fn unsupported(key: &Key, reason: &str) -> Result<()> {
    fail(
        "UnsupportedOperationException",
        format!("{} {reason} which is not valid for this operation.", key.arn),
    )
}

pub(super) fn tag(world: &mut World, request: &Request) -> Reply {
    let tags = TAGS.merged(world, target(world, request)?.tags, request);
    update(world, request, |key| {
        key.tags = tags?;
        Ok(())
    })
}

pub(super) fn untag(world: &mut World, request: &Request) -> Reply {
    let removed = request.texts("TagKeys");
    update(world, request, |key| {
        key.tags.retain(|name, _| !removed.contains(&name.as_str()));
        Ok(())
    })
}

pub(super) fn list_tags(world: &World, request: &Request) -> Reply {
    let cursor = paging(50, 50).cursor(world, request)?;
    page_reply("Tags", cursor.page(target(world, request)?.tags.iter().map(|tag| (tag.0, TAGS.entry(tag)))))
}
