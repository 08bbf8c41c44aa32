//! Evaluates configurations that are written as JSON, with references and values that are unknown until apply.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};
use terraform_provider_hardened::tfplugin::schema::{Attribute, Block, Presence};
use terraform_provider_hardened::tfplugin::value::json::{from_json, to_json};
use terraform_provider_hardened::tfplugin::{Type, Value};
use unicode_normalization::UnicodeNormalization;

/// How a planned value shows what is known only after apply.
const UNKNOWN_TEXT: &str = "(known after apply)";
const DEFERRED_KEY: &str = "$late";

/// A configured value that is unknown during plan, and `value` during apply.
pub fn unknown(value: impl Into<Json>) -> Json {
    json!({DEFERRED_KEY: value.into()})
}

/// A value as JSON, with unknown values spelled as a plan shows them.
pub fn display_json(value: &Value) -> Json {
    match value {
        Value::Unknown => UNKNOWN_TEXT.into(),
        Value::List(items) => items.iter().map(display_json).collect(),
        Value::Map(members) => members.iter().map(|(name, member)| (name, display_json(member))).collect(),
        Value::Typed(_, value) => display_json(value),
        known => to_json(known),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Managed,
    Data,
    Ephemeral,
}

/// The mode and the type of an address.
pub fn mode_and_type(address: &str) -> (Mode, &str) {
    match address.split('.').collect::<Vec<_>>()[..] {
        ["data", ty, _] => (Mode::Data, ty),
        ["ephemeral", ty, _] => (Mode::Ephemeral, ty),
        [ty, _] => (Mode::Managed, ty),
        _ => panic!("{address:?} is not `type.name`, `data.type.name` or `ephemeral.type.name`"),
    }
}

/// Splits `type.name.list[0].id` into the address and the path within the object.
pub fn split_reference(reference: &str) -> (String, Vec<&str>) {
    let mut path: Vec<_> = reference.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect();
    let length = if matches!(path[0], "data" | "ephemeral") { 3 } else { 2 };
    let below = path.split_off(length.min(path.len()));
    (path.join("."), below)
}

#[track_caller]
pub fn value_at(json: &Json, path: &[&str]) -> Json {
    let pointer: String = path.iter().map(|step| format!("/{step}")).collect();
    json.pointer(&pointer).unwrap_or_else(|| panic!("nothing is at {pointer} in {json:#}")).clone()
}

/// The contents of each `${...}`, except policy variables such as `${aws:username}`.
fn references(text: &str) -> impl Iterator<Item = &str> {
    let inside = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    inside.filter(|it| ["hardened_", "aws_", "data.", "ephemeral."].iter().any(|start| it.starts_with(start)))
}

/// The addresses that a configuration refers to, or names in `depends_on`.
pub fn dependencies(config: &Json) -> BTreeSet<String> {
    let named = config["depends_on"].as_array().into_iter().flatten().filter_map(Json::as_str);
    references(&config.to_string()).chain(named).map(|reference| split_reference(reference).0).collect()
}

/// The direct and indirect dependencies of a block.
pub fn ancestors(config: &BTreeMap<String, Json>, address: &str) -> BTreeSet<String> {
    let mut all = dependencies(&config[address]);
    for other in all.clone() {
        assert!(config.contains_key(&other), "{address} refers to {other}, which is not configured");
        all.extend(ancestors(config, &other));
    }
    all
}

/// Whether the block says `create_before_destroy`, or inherits it from one that depends on it.
pub fn creates_first(config: &BTreeMap<String, Json>, address: &str) -> bool {
    let mut declaring =
        config.iter().filter(|(_, block)| block["lifecycle"]["create_before_destroy"] == true);
    declaring.any(|(other, _)| other == address || ancestors(config, other).contains(address))
}

/// The objects that references resolve to.
#[derive(Default)]
pub struct Scope {
    pub objects: BTreeMap<String, Value>,
    pub applying: bool,
}

impl Scope {
    /// The value that core would send. It panics where core would refuse the configuration by itself.
    pub fn evaluate(&self, config: &Json, block: &Block) -> Value {
        let members = config.as_object().unwrap_or_else(|| panic!("{config} is not an object"));
        // Read-only attributes are accepted here, because core leaves it to the provider to refuse them.
        let names: Vec<_> = block.attributes.iter().map(|each| each.name).collect();
        for name in
            members.keys().filter(|name| !["depends_on", "lifecycle", "provider"].contains(&name.as_str()))
        {
            assert!(names.contains(&name.as_str()), "there is no argument {name:?}, only {names:?}");
        }
        block.build(|attribute| self.attribute(&config[attribute.name], attribute))
    }

    fn attribute(&self, json: &Json, attribute: &Attribute) -> Value {
        let name = attribute.name;
        let (Some(block), &Presence::Block { min, max }) = (attribute.block(), &attribute.presence) else {
            assert!(attribute.presence != Presence::Required || !json.is_null(), "{name} is required");
            return self.value(json, &attribute.ty);
        };
        if let Some(deferred) = json.get(DEFERRED_KEY) {
            return if self.applying { self.attribute(deferred, attribute) } else { Value::Unknown };
        }
        let mut items: Vec<_> = match json {
            Json::Null => Vec::new(),
            Json::Array(items) => items.iter().map(|item| self.evaluate(item, block)).collect(),
            one => vec![self.evaluate(one, block)],
        };
        let count = u32::try_from(items.len()).unwrap();
        assert!(count >= min && (max == 0 || count <= max), "{count} {name} blocks are not allowed");
        match attribute.ty {
            Type::Object(_) => items.pop().unwrap_or_default(),
            _ => attribute.collect(items),
        }
    }

    pub fn value(&self, json: &Json, ty: &Type) -> Value {
        if let Some(deferred) = json.get(DEFERRED_KEY) {
            return if self.applying { self.value(deferred, ty) } else { Value::Unknown };
        }
        let all = |items: &[Json], ty| items.iter().map(|item| self.value(item, ty)).collect();
        match (json, ty) {
            (Json::Null, _) => Value::Null,
            (_, Type::Dynamic) => {
                let (ty, value) = self.typed(json);
                Value::Typed(ty.to_string(), Box::new(value))
            }
            (Json::String(text), _) if references(text).next().is_some() => self.template(text, ty),
            (Json::String(text), Type::String) => Value::String(text.nfc().collect()),
            (Json::Array(items), Type::List(item)) => Value::List(all(items, item)),
            (Json::Array(items), Type::Set(item)) => Value::set_of(all(items, item)),
            (Json::Object(members), Type::Map(item)) => Value::Map(
                members.iter().map(|(key, it)| (key.nfc().collect(), self.value(it, item))).collect(),
            ),
            (Json::Object(_), Type::Object(members)) => Value::Map(
                members.iter().map(|(&name, ty)| (name.to_owned(), self.value(&json[name], ty))).collect(),
            ),
            // As if by `jsonencode`, for policies.
            (Json::Object(_), Type::String) => self.value(&json.to_string().into(), ty),
            _ => from_json(json, ty).unwrap_or_else(|_| panic!("{json} is not a {}", ty.to_json())),
        }
    }

    /// The type that HCL gives to a literal, and its value. A reference is taken for a string.
    fn typed(&self, json: &Json) -> (Json, Value) {
        let primitive = |ty: Type| (ty.to_json(), self.value(json, &ty));
        match json {
            Json::Object(_) if json.get(DEFERRED_KEY).is_some() => {
                let (ty, value) = self.typed(&json[DEFERRED_KEY]);
                (ty, if self.applying { value } else { Value::Unknown })
            }
            Json::Object(members) => {
                let (types, values): (BTreeMap<_, _>, _) = (members.iter())
                    .map(|(name, member)| (name.nfc().collect::<String>(), self.typed(member)))
                    .map(|(name, (ty, value))| ((name.clone(), ty), (name, value)))
                    .unzip();
                (json!(["object", types]), Value::Map(values))
            }
            Json::Array(items) => {
                let (types, values): (Vec<_>, _) = items.iter().map(|item| self.typed(item)).unzip();
                (json!(["tuple", types]), Value::List(values))
            }
            Json::Null => primitive(Type::Dynamic),
            Json::Bool(_) => primitive(Type::Bool),
            Json::Number(_) => primitive(Type::Number),
            Json::String(_) => primitive(Type::String),
        }
    }

    fn template(&self, template: &str, ty: &Type) -> Value {
        let mut text = template.to_owned();
        for reference in references(template) {
            let (value, written) = (self.resolve(reference), format!("${{{reference}}}"));
            match value {
                Value::String(part) => text = text.replace(&written, &part),
                Value::List(items) if matches!(ty, Type::Set(_)) => return Value::set_of(items),
                Value::Unknown => return value,
                _ if written == template && (*ty != Type::String || value.is_null()) => return value,
                _ => text = text.replace(&written, &to_json(&value).to_string()),
            }
        }
        Value::String(text)
    }

    fn resolve(&self, reference: &str) -> Value {
        let (address, path) = split_reference(reference);
        let object = self.objects.get(&address).unwrap_or(&Value::Unknown);
        let found = path.iter().try_fold(object, |value, step| match value {
            Value::Unknown => Some(value),
            Value::Map(members) => members.get(*step),
            _ => value.items().get(step.parse::<usize>().ok()?),
        });
        found.unwrap_or_else(|| panic!("{reference} is not in {:#}", display_json(object))).clone()
    }
}
