//! Checks that our schemas accept every argument and export every attribute that hashicorp/aws has for the same type.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;
use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::provider;
use terraform_provider_hardened::tfplugin::Type;
use terraform_provider_hardened::tfplugin::schema::{Attribute, Block, Presence};

use super::fixture;

type Members = BTreeMap<String, Member>;

#[derive(Deserialize)]
struct Schema {
    kind: String,
    name: String,
    version: i64,
    block: Members,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Member {
    Attribute { r#type: Json, flags: Vec<String> },
    Block { nesting: String, min: u32, max: u32, block: Members },
}

/// Each way in which `ours` would break a configuration that was written for `theirs`.
fn incompatibilities(path: &str, theirs: &Members, ours: &Block) -> Vec<String> {
    let added = ours.attributes.iter().filter(|it| !theirs.contains_key(it.name));
    let required =
        added.filter(|it| matches!(it.presence, Presence::Required | Presence::Block { min: 1.., .. }));
    let mut found = Vec::from_iter(required.map(|it| format!("{path}.{}: new and required", it.name)));
    for (name, member) in theirs {
        let path = format!("{path}.{name}");
        let Some(attribute) = ours.attributes.iter().find(|it| it.name == name) else {
            found.push(format!("{path}: missing"));
            continue;
        };
        let failed = requirements(member, attribute).into_iter().filter(|(_, holds)| !holds);
        found.extend(failed.map(|(what, _)| format!("{path}: {what}")));
        if let (Member::Block { block, .. }, Some(nested)) = (member, attribute.block()) {
            found.extend(incompatibilities(&path, block, nested));
        }
    }
    found
}

/// Each requirement on our attribute: how to describe its failure, and whether it is met.
fn requirements(theirs: &Member, ours: &Attribute) -> Vec<(&'static str, bool)> {
    match (theirs, &ours.presence) {
        (Member::Block { nesting, min, max, .. }, Presence::Block { min: least, max: most }) => {
            let our_nesting = match ours.ty {
                Type::Set(_) => "set",
                Type::List(_) => "list",
                _ => "single",
            };
            let takes_as_many = least <= min && (*most == 0 || (1..=*most).contains(max));
            vec![("another nesting", nesting == our_nesting), ("another count", takes_as_many)]
        }
        (Member::Attribute { r#type, flags }, presence) if ours.block().is_none() => {
            let is = |flag: &str| flags.iter().any(|it| it == flag);
            // The SDK of hashicorp/aws lists every `id` as optional, but refuses one that is set.
            let configurable = is("required") || (is("optional") && ours.name != "id");
            vec![
                ("another type", *r#type == ours.ty.to_json()),
                ("not configurable", !configurable || *presence != Presence::Computed),
                ("required", is("required") || *presence != Presence::Required),
                ("not sensitive", !is("sensitive") || ours.flags.sensitive),
                ("differs in being write-only", is("write_only") == ours.flags.write_only),
            ]
        }
        _ => vec![("a block in one and an attribute in the other", false)],
    }
}

#[test]
fn our_schemas_cover_those_of_hashicorp_aws() {
    let catalog = provider::plugin(Host::default()).catalog;
    let mut found = Vec::new();
    for Schema { kind, name, version, block: theirs } in fixture::<Vec<Schema>>("schema.json") {
        let (ours, our_version) = match &*kind {
            "resource" => (catalog.resources[&name].block(), catalog.resources[&name].version()),
            "identity" => (catalog.resources[&name].identity_block(), 0),
            "data source" => (catalog.data_sources[&name].block(), 0),
            "ephemeral" => (catalog.ephemerals[&name].block(), 0),
            _ => (catalog.lists[&name].query_block(), 0),
        };
        assert_eq!(our_version, version, "the version of {kind} {name}");
        // hashicorp/aws must be able to read an identity that we stored.
        assert!(kind != "identity" || ours.attributes.len() == theirs.len(), "{name} has a wider identity");
        found.extend(incompatibilities(&format!("{kind} {name}"), &theirs, ours));
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn every_shared_name_is_compared() {
    let (catalog, schemas) =
        (provider::plugin(Host::default()).catalog, fixture::<Vec<Schema>>("schema.json"));
    let served = [
        ("resource", Vec::from_iter(catalog.resources.keys())),
        ("data source", Vec::from_iter(catalog.data_sources.keys())),
        ("ephemeral", Vec::from_iter(catalog.ephemerals.keys())),
        ("list", Vec::from_iter(catalog.lists.keys())),
    ];
    for (kind, mut names) in served {
        // The list of secret policies came after the version that was recorded.
        names.retain(|name| {
            name.starts_with("aws_") && (kind, name.as_str()) != ("list", "aws_secretsmanager_secret_policy")
        });
        assert_eq!(names, Vec::from_iter(schemas.iter().filter(|it| it.kind == kind).map(|it| &it.name)));
    }
}
