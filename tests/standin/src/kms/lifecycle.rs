//! Making, describing, switching and deleting keys.

use serde_json::json;

use super::key::{Key, KeyState};
use super::lookup::{target, update};
use super::spec::{Kind, invalid};
use super::{TAGS, aliases, page_reply, paging, policy};
use crate::model::{Arn, Reply, Request, Result, Tags, World, epoch_date, fail};

pub(super) fn create(world: &mut World, request: &Request) -> Reply {
    let multi_region = request.flag("MultiRegion") == Some(true);
    let id = if multi_region { format!("mrk-{}", world.random.hex(32)) } else { world.random.uuid() };
    let mut key = requested_key(world, request, id, Kind::requested(request)?)?;
    key.primary = multi_region.then(|| key.arn.clone());
    key.custom_store = request.text("CustomKeyStoreId").map(str::to_owned);
    key.external_id = request.text("XksKeyId").map(str::to_owned);
    let metadata = key.metadata(world, request);
    key.save(world, request);
    Ok(json!({"KeyMetadata": metadata}))
}

/// A key with the description, tags and policy that the request asks for.
fn requested_key(world: &World, request: &Request, id: String, kind: Kind) -> Result<Key> {
    let description = request.optional("Description", 0..=8192)?.unwrap_or_default().to_owned();
    let tags = TAGS.merged(world, Tags::new(), request)?;
    Ok(Key { description, tags, ..Key::new(world, request, id, kind, policy::requested(world, request)?) })
}

pub(super) fn replicate(world: &mut World, request: &Request) -> Reply {
    let mut primary = target(world, request)?;
    let region = request.required("ReplicaRegion", 1..=32)?;
    if primary.primary.is_none() || primary.is_replica() {
        return fail(
            "UnsupportedOperationException",
            format!("{} is not a multi-region primary key.", primary.arn),
        );
    }
    if region == request.region || Arn::partition_of(region) != Arn::partition_of(request.region) {
        return invalid("The replica Region must be another Region of the same partition.");
    }
    let replica = Key {
        state: KeyState::Creating,
        ready: request.now + world.settings.replica_key_takes,
        primary: primary.primary.clone(),
        material: primary.material,
        materials: primary.materials.for_replica(),
        ..requested_key(world, &Request { region, ..*request }, primary.id.clone(), primary.kind)?
    };
    if Key::load(world, request, &replica.arn).is_some() {
        return fail("AlreadyExistsException", format!("Key {} already exists.", replica.arn));
    }
    if !primary.replicas.contains(&replica.arn) {
        primary.replicas.push(replica.arn.clone());
    }
    primary.save(world, request);
    replica.clone().save(world, request);
    Ok(json!({
        "ReplicaKeyMetadata": replica.metadata(world, request),
        "ReplicaPolicy": replica.policy.read_back(world, request),
        "ReplicaTags": TAGS.list(&replica.tags),
    }))
}

pub(super) fn describe(world: &mut World, request: &Request) -> Reply {
    aliases::provide_managed_key(world, request);
    Ok(json!({"KeyMetadata": target(world, request)?.metadata(world, request)}))
}

pub(super) fn list(world: &World, request: &Request) -> Reply {
    let cursor = paging(100, 1000).cursor(world, request)?;
    let prefix = request.arn("kms", "key/");
    let keys = world.keys.scan(request, &prefix, &cursor.after).filter_map(|(arn, _)| {
        Key::load(world, request, arn).map(|key| (arn, json!({"KeyId": key.id, "KeyArn": arn})))
    });
    page_reply("Keys", cursor.page(keys))
}

pub(super) fn switch(world: &mut World, request: &Request) -> Reply {
    update(world, request, |key| {
        key.state = if request.operation == "EnableKey" { KeyState::Enabled } else { KeyState::Disabled };
        Ok(())
    })
}

pub(super) fn schedule_deletion(world: &mut World, request: &Request) -> Reply {
    let window = request.number("PendingWindowInDays", 7..=30)?.unwrap_or(30);
    let has_replicas = !target(world, request)?.live_replicas(world, request).is_empty();
    update(world, request, |key| {
        key.deletion_window_days = window;
        if has_replicas {
            key.state = KeyState::PendingReplicaDeletion;
        } else {
            key.start_deletion(request.now);
        }
        Ok(())
    })?;
    let key = super::lookup::resolve(world, request, request.text("KeyId").unwrap_or_default(), false)?;
    Ok(json!({
        "KeyId": key.arn,
        "KeyState": format!("{:?}", key.state),
        "DeletionDate": key.deletion_date.map(epoch_date),
        "PendingWindowInDays": window,
    }))
}

pub(super) fn cancel_deletion(world: &mut World, request: &Request) -> Reply {
    let arn = target(world, request)?.arn;
    update(world, request, |key| {
        let lacks_material = key.kind.is_imported() && !key.materials.is_complete(request.now);
        key.state = if lacks_material { KeyState::PendingImport } else { KeyState::Disabled };
        key.deletion_date = None;
        Ok(())
    })?;
    Ok(json!({"KeyId": arn}))
}
