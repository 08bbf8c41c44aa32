//! Aliases, AWS's own among them.

use serde_json::json;

use super::key::Key;
use super::lookup::{find, target};
use super::spec::{Kind, invalid};
use super::{page_reply, paging, policy};
use crate::model::{ApiError, Arn, Reply, Request, Result, Time, World, epoch_date, fail, made_of};

/// Every account lists these, without a target until they are first used.
const PREDEFINED: [&str; 5] =
    ["alias/aws/ebs", "alias/aws/rds", "alias/aws/s3", "alias/aws/secretsmanager", "alias/aws/ssm"];

#[derive(Clone)]
pub(crate) struct Alias {
    name: String,
    key_arn: Option<String>,
    created: Time,
    updated: Time,
}

impl Alias {
    fn new(request: &Request, name: &str, key_arn: Option<String>) -> Self {
        Self { name: name.to_owned(), key_arn, created: request.now, updated: request.now }
    }

    pub(super) fn key(&self, world: &World, request: &Request) -> Option<Key> {
        Key::load(world, request, self.key_arn.as_ref()?)
    }
}

pub(super) fn not_found(arn: &str) -> ApiError {
    ApiError::new("NotFoundException", format!("Alias {arn} is not found."))
}

/// The request's alias name, and its ARN.
fn named<'a>(request: &Request<'a>) -> Result<(&'a str, String)> {
    let name = request.required("AliasName", 1..=256)?;
    match name.strip_prefix("alias/") {
        None | Some("") => invalid("Alias must start with the prefix \"alias/\"."),
        Some(rest) if !made_of(rest, ":/_-") => {
            Err(request.violation("AliasName", "satisfy regular expression pattern: ^[a-zA-Z0-9:/_-]+$"))
        }
        Some(rest) if rest.contains(':') => {
            fail("InvalidAliasNameException", format!("{name} contains invalid characters"))
        }
        Some(rest) if rest.starts_with("aws/") => {
            fail("NotAuthorizedException", "The prefix alias/aws/ is reserved.")
        }
        Some(_) => Ok((name, request.arn("kms", name))),
    }
}

/// An alias and its key. An alias goes when its key does.
fn existing(world: &World, request: &Request, arn: &str) -> Result<(Alias, Key)> {
    let alias = world.aliases.get(request, arn);
    alias.and_then(|alias| Some((alias.clone(), alias.key(world, request)?))).ok_or_else(|| not_found(arn))
}

/// The request's target key, if it has room for the alias `arn`.
fn new_target(world: &World, request: &Request, arn: &str) -> Result<Key> {
    let key = find(world, request, request.required("TargetKeyId", 1..=2048)?)?;
    let prefix = request.arn("kms", "alias/");
    let others = world.aliases.scan(request, &prefix, "").filter(|(other, _)| *other != arn);
    if others.filter(|(_, alias)| alias.key_arn.as_ref() == Some(&key.arn)).count() >= 50 {
        return fail("LimitExceededException", "The key already has the maximum of 50 aliases.");
    }
    Ok(key)
}

pub(super) fn create(world: &mut World, request: &Request) -> Reply {
    let (name, arn) = named(request)?;
    let key = new_target(world, request, &arn)?;
    if existing(world, request, &arn).is_ok() {
        return fail("AlreadyExistsException", format!("An alias with the name {arn} already exists"));
    }
    world.aliases.put(request, &arn, Alias::new(request, name, Some(key.arn)));
    Ok(json!({}))
}

pub(super) fn update(world: &mut World, request: &Request) -> Reply {
    let (_, arn) = named(request)?;
    let (alias, old) = existing(world, request, &arn)?;
    let new = new_target(world, request, &arn)?;
    if (old.kind.is_asymmetric(), old.kind.usage) != (new.kind.is_asymmetric(), new.kind.usage) {
        return invalid("The current and new keys must be of the same type and have the same key usage.");
    }
    world.aliases.put(request, &arn, Alias { key_arn: Some(new.arn), updated: request.now, ..alias });
    Ok(json!({}))
}

pub(super) fn delete(world: &mut World, request: &Request) -> Reply {
    let (_, arn) = named(request)?;
    existing(world, request, &arn)?;
    world.aliases.remove(request, &arn);
    Ok(json!({}))
}

pub(super) fn list(world: &mut World, request: &Request) -> Reply {
    for name in PREDEFINED {
        world.aliases.preload(request.arn("kms", name), Alias::new(request, name, None));
    }
    let cursor = paging(50, 100).cursor(world, request)?;
    let only = request.text("KeyId").map(|_| target(world, request)).transpose()?.map(|key| key.arn);
    let prefix = request.arn("kms", "alias/");
    let aliases = world.aliases.scan(request, &prefix, &cursor.after);
    let entries =
        aliases.filter(|(_, alias)| only.is_none() || only == alias.key_arn).filter_map(|(arn, alias)| {
            let mut entry = json!({"AliasName": alias.name, "AliasArn": arn});
            if alias.key_arn.is_some() {
                entry["TargetKeyId"] = alias.key(world, request)?.id.into();
                entry["CreationDate"] = epoch_date(alias.created);
                entry["LastUpdatedDate"] = epoch_date(alias.updated);
            }
            Some((arn, entry))
        });
    page_reply("Aliases", cursor.page(entries))
}

/// Describing a predefined alias makes the AWS managed key behind it.
pub(super) fn provide_managed_key(world: &mut World, request: &Request) {
    let named = request.text("KeyId").unwrap_or_default();
    let name = Arn::parse(named).map_or(named, |arn| arn.resource);
    let request = &Request { view: crate::model::View::Fresh, lag: Time::ZERO, ..*request };
    let arn = request.arn("kms", name);
    if !PREDEFINED.contains(&name) || existing(world, request, &arn).is_ok() {
        return;
    }
    let key = Key {
        aws_managed: true,
        description: "Default key that protects my data when no other key is defined".to_owned(),
        rotation: Some((365, request.now)),
        ..Key::new(world, request, world.random.uuid(), Kind::DEFAULT, policy::default(world, request))
    };
    world.aliases.put(request, &arn, Alias::new(request, name, Some(key.arn.clone())));
    key.save(world, request);
}
