//! The `settings` argument: members that are not secret, and that keep their JSON types.
//!
//! Its Terraform type is dynamic, so it is kept as an untyped value, and converted to JSON when it is needed.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::tfplugin::{Attr, Type, Value};

/// In characters, with the sign and the point. Stored state holds a longer number only approximately.
const LONGEST_DECIMAL: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Settings(Value);

impl Attr for Settings {
    fn ty() -> Type {
        Type::Dynamic
    }

    fn from_value(value: &Value) -> Self {
        Self(value.clone())
    }

    fn to_value(&self) -> Value {
        self.0.clone()
    }
}

impl Settings {
    fn inside(&self) -> &Value {
        if let Value::Typed(_, value) = &self.0 { value } else { &self.0 }
    }

    /// A null member counts as absent, as in a map of strings. An unknown one reads as null.
    pub fn members(&self) -> BTreeMap<String, Json> {
        let Value::Map(members) = self.inside() else { return BTreeMap::new() };
        let present = members.iter().filter(|(_, member)| !member.is_null());
        present.map(|(name, member)| (name.clone(), json_of(member))).collect()
    }

    pub fn problem(&self) -> Option<String> {
        match self.inside() {
            Value::Null | Value::Unknown => None,
            Value::Map(members) => members.iter().find(|(_, member)| is_inexact(member)).map(|(name, _)| {
                format!("{name:?} holds a number with too many digits to be kept exactly. Round it, or write it as a string.")
            }),
            _ => Some("Give an object, as in { port = 5432 }. For JSON text, apply jsondecode().".to_owned()),
        }
    }
}

fn json_of(value: &Value) -> Json {
    match value {
        Value::Null | Value::Unknown => Json::Null,
        Value::Bool(flag) => Json::from(*flag),
        Value::Integer(number) => Json::from(*number),
        Value::Decimal(number) => number.parse::<f64>().ok().into(),
        Value::String(text) => Json::from(text.as_str()),
        Value::List(items) => items.iter().map(json_of).collect(),
        Value::Map(members) => members.iter().map(|(name, member)| (name, json_of(member))).collect(),
        Value::Typed(_, value) => json_of(value),
    }
}

fn is_inexact(value: &Value) -> bool {
    match value {
        Value::Decimal(number) => number.len() > LONGEST_DECIMAL || !number.parse().is_ok_and(f64::is_finite),
        Value::Map(members) => members.values().any(is_inexact),
        other => other.items().iter().any(is_inexact),
    }
}
