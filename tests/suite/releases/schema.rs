//! Nothing that a release served goes away, changes its type, or asks for more.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::{read, releases};
use crate::rig::{Cli, Workspace};

/// Each type, attribute and function by its path, with words that describe it.
type Flat = BTreeMap<String, String>;

const FLAGS: [&str; 7] = [
    "required",
    "optional",
    "computed",
    "sensitive",
    "write_only",
    "required_for_import",
    "optional_for_import",
];

/// The schema, as Terraform reports it.
pub fn served() -> Flat {
    let report = Workspace::new(Cli::Terraform).run(&["providers", "schema", "-json"]).json();
    let (_, provider) = members(&report["provider_schemas"]).next().unwrap();
    let mut flat = Flat::new();
    for (kind, schemas) in members(provider) {
        match kind.strip_suffix("_schemas") {
            Some(kind) => {
                members(schemas).for_each(|(name, it)| add_type(&mut flat, format!("{kind} {name}"), it))
            }
            None if kind == "provider" => add_type(&mut flat, kind.clone(), schemas),
            None => {
                flat.extend(members(schemas).map(|(name, it)| (format!("function {name}"), signature(it))))
            }
        }
    }
    flat
}

fn members(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

fn signature(function: &Json) -> String {
    let parameters = function["parameters"].as_array().into_iter().flatten().map(|it| it["type"].clone());
    format!("type={}->{}", Json::from_iter(parameters), function["return_type"])
}

fn add_type(flat: &mut Flat, path: String, schema: &Json) {
    // An identity has no block around its attributes.
    add_block(flat, &path, schema.get("block").unwrap_or(schema));
    flat.insert(path, format!("version={}", schema["version"]));
}

fn add_block(flat: &mut Flat, path: &str, block: &Json) {
    for (name, attribute) in members(&block["attributes"]) {
        let flags = FLAGS.iter().filter(|flag| attribute[**flag] == true).map(|flag| format!(" {flag}"));
        let ty = attribute.get("type").unwrap_or(&attribute["nested_type"]["nesting_mode"]);
        let words = format!("type={ty}{}", String::from_iter(flags)).replace('"', "");
        flat.insert(format!("{path}.{name}"), words);
        add_block(flat, &format!("{path}.{name}"), &attribute["nested_type"]);
    }
    for (name, nested) in members(&block["block_types"]) {
        let [min, max] = ["min_items", "max_items"].map(|bound| nested[bound].as_u64().unwrap_or(0));
        let presence = if min > 0 { "required" } else { "optional" };
        let limit = if max > 0 { format!(" max={max}") } else { String::new() };
        let words = format!("type=block:{} {presence}{limit}", nested["nesting_mode"].as_str().unwrap());
        flat.insert(format!("{path}.{name}"), words);
        add_block(flat, &format!("{path}.{name}"), &nested["block"]);
    }
}

/// Each way in which `now` would break a configuration or a state that was written for `released`.
fn breaks(released: &Flat, now: &Flat) -> Vec<String> {
    let word =
        |words: &str, start: &str| words.split(' ').find(|it| it.starts_with(start)).map(str::to_owned);
    let is = |words: &str, flag: &str| word(words, flag).is_some();
    let mut found = Vec::new();
    for (path, old) in released {
        let Some(new) = now.get(path) else {
            found.push(format!("{path} is gone"));
            continue;
        };
        let holds =
            ["type", "version", "sensitive", "write_only"].iter().all(|it| word(old, it) == word(new, it))
                && (!is(new, "max") || word(old, "max") == word(new, "max"))
                && (!is(new, "required") || is(old, "required"))
                && (!is(old, "computed") || is(new, "computed"))
                && (!is(old, "optional") || is(new, "optional"))
                && (!is(old, "required") || is(new, "required") || is(new, "optional"));
        if !holds {
            found.push(format!("{path} was `{old}` and is `{new}`"));
        }
    }
    for (path, new) in now.iter().filter(|(path, _)| !released.contains_key(*path)) {
        if is(new, "required")
            && path.rsplit_once('.').is_some_and(|(parent, _)| released.contains_key(parent))
        {
            found.push(format!("{path} is new and required"));
        }
    }
    found
}

#[test]
fn every_released_schema_is_still_served() {
    let now = served();
    for release in releases() {
        let found = breaks(&read(&release.join("schema.json")), &now);
        assert!(found.is_empty(), "since {}: {found:#?}", release.display());
    }
}

#[test]
fn a_schema_may_only_grow() {
    let schema = |words: Option<&str>| {
        let attribute = words.map(|words| ("resource a.b".to_owned(), words.to_owned()));
        Flat::from_iter(attribute.into_iter().chain([("resource a".to_owned(), "version=0".to_owned())]))
    };
    let cases = [
        (None, Some("type=bool optional"), true),
        (Some("type=bool computed"), Some("type=bool optional computed"), true),
        (Some("type=block:list required max=1"), Some("type=block:list optional"), true),
        (None, Some("type=bool required"), false),
        (Some("type=bool computed"), None, false),
        (Some("type=bool computed"), Some("type=string computed"), false),
        (Some("type=bool optional"), Some("type=bool required"), false),
        (Some("type=bool optional computed"), Some("type=bool computed"), false),
        (Some("type=bool optional sensitive"), Some("type=bool optional"), false),
        (Some("type=block:list optional"), Some("type=block:list optional max=1"), false),
    ];
    for (old, new, is_allowed) in cases {
        assert_eq!(breaks(&schema(old), &schema(new)).is_empty(), is_allowed, "{old:?} to {new:?}");
    }
}
