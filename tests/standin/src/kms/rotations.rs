//! Rotation on demand, and the list of a key's rotations. Schedules are stored, but never fire.

use serde_json::{Value, json};

use super::key::Key;
use super::lookup::{target, update};
use super::material::{Generation, Turn, describe_expiry};
use super::properties::require_rotatable;
use super::spec::SYMMETRIC;
use super::{page_reply, paging};
use crate::model::{Reply, Request, World, epoch_date, fail};

/// For the life of a key.
const ON_DEMAND_LIMIT: usize = 25;

pub(super) fn rotate_on_demand(world: &mut World, request: &Request) -> Reply {
    let mut key = target(world, request)?;
    if key.aws_managed {
        return update(world, request, |_| Ok(()));
    }
    require_rotatable(&key)?;
    if key.materials.is_rotating(request.now) {
        return fail("ConflictException", format!("A rotation of {} is in progress.", key.arn));
    }
    let rotated = key.materials.generations.iter().filter(|it| matches!(it.turn, Turn::Rotated(_)));
    if rotated.count() == ON_DEMAND_LIMIT {
        return fail(
            "LimitExceededException",
            "The on-demand rotations limit has been reached for this key.",
        );
    }
    let bytes = match key.materials.pending(request.now) {
        Some(pending) if key.is_imported_everywhere(world, request, pending) => {
            key.materials.generations.pop().map(|pending| pending.bytes).unwrap_or_default()
        }
        _ if key.kind.is_imported() => {
            let message = format!("No available key material pending rotation for the key: {}.", key.arn);
            return fail("KMSInvalidStateException", message);
        }
        _ => world.random.bytes(32),
    };
    let turn = Turn::Rotated(request.now + world.settings.key_rotation_takes);
    key.materials.generations.push(Generation::new(&key.id, bytes, turn));
    key.last_rotation_start = Some(request.now);
    let output = json!({"KeyId": key.arn});
    key.save_with_generations(world, request);
    Ok(output)
}

pub(super) fn list(world: &World, request: &Request) -> Reply {
    let cursor = paging(100, 1000).cursor(world, request)?;
    let key = target(world, request)?;
    let lists_all =
        request.choice("IncludeKeyMaterial", &["ROTATIONS_ONLY", "ALL_KEY_MATERIAL"])? != "ROTATIONS_ONLY";
    if lists_all && (key.kind.spec != SYMMETRIC || key.kind.in_custom_store()) {
        return fail("UnsupportedOperationException", format!("{} does not support rotation.", key.arn));
    }
    let listed = key.materials.generations.iter().enumerate().filter(|(_, generation)| {
        match (generation.turn, generation.has_served(request.now)) {
            (Turn::First, _) => lists_all,
            (_, true) => true,
            (_, false) => lists_all && key.kind.is_imported(),
        }
    });
    let entries = listed.map(|(n, generation)| (format!("{n:04}"), entry(world, request, &key, generation)));
    page_reply("Rotations", cursor.page(entries))
}

fn entry(world: &World, request: &Request, key: &Key, generation: &Generation) -> Value {
    let Generation { id, turn, .. } = generation;
    let state = if key.materials.current(request.now).is_some_and(|current| current.id == *id) {
        "CURRENT"
    } else if generation.has_served(request.now) {
        "NON_CURRENT"
    } else if key.is_imported_everywhere(world, request, generation) || key.primary.is_none() {
        "PENDING_ROTATION"
    } else {
        "PENDING_MULTI_REGION_IMPORT_AND_ROTATION"
    };
    let mut entry = json!({"KeyId": key.arn, "KeyMaterialId": id, "KeyMaterialState": state});
    if let (Turn::Rotated(at), true) = (turn, generation.has_served(request.now)) {
        entry["RotationDate"] = epoch_date(*at);
        entry["RotationType"] = "ON_DEMAND".into();
    }
    if key.kind.is_imported() {
        let import = key.materials.imported.get(id);
        entry["ImportState"] = if import.is_some() { "IMPORTED" } else { "PENDING_IMPORT" }.into();
        entry["KeyMaterialDescription"] = json!(key.materials.descriptions.get(id));
        import.inspect(|expiry| describe_expiry(**expiry, &mut entry));
    }
    entry
}

impl Key {
    fn is_imported_everywhere(&self, world: &World, request: &Request, generation: &Generation) -> bool {
        let holds = |key: &Self| key.materials.imported.contains_key(&generation.id);
        // A replica that is being deleted can import nothing.
        holds(self) && self.relatives(world, request).iter().all(|key| holds(key) || key.is_being_deleted())
    }
}
