//! Writes a document as minified JSON, with its elements in the usual order.

use std::collections::{BTreeMap, BTreeSet};

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::Document;
use super::statement::Statement;

pub fn minified(document: &Document) -> String {
    // Strings, lists and maps always serialise.
    let json = serde_json::to_string(&Json(document)).unwrap_or_default();
    if unicode_normalization::is_nfc(&json) {
        return json;
    }
    // Terraform would normalise this text and so change what it matches. Escapes pass through untouched.
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

/// Keeps serialisation out of the public interface.
struct Json<'a, T>(&'a T);

impl Serialize for Json<'_, Document> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some(version) = self.0.version {
            map.serialize_entry("Version", version)?;
        }
        if let Some(id) = &self.0.id {
            map.serialize_entry("Id", id)?;
        }
        map.serialize_entry("Statement", &self.0.statements.iter().map(Json).collect::<Vec<_>>())?;
        map.end()
    }
}

impl Serialize for Json<'_, Statement> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let statement = self.0;
        let mut map = serializer.serialize_map(None)?;
        if let Some(sid) = &statement.sid {
            map.serialize_entry("Sid", sid)?;
        }
        map.serialize_entry("Effect", statement.effect.name())?;
        if let Some(principals) = &statement.principals {
            let element = principals.name("Principal");
            if statement.quirks.bare_wildcard {
                map.serialize_entry(&element, "*")?;
            } else {
                let mut by_kind: BTreeMap<_, OneOrMany> = BTreeMap::new();
                for principal in &principals.items {
                    by_kind.entry(principal.kind.name()).or_default().0.push(&principal.name);
                }
                map.serialize_entry(&element, &by_kind)?;
            }
        }
        for (element, selector) in [("Action", &statement.actions), ("Resource", &statement.resources)] {
            if let Some(selector) = selector {
                map.serialize_entry(&selector.name(element), &OneOrMany::of(&selector.items))?;
            }
        }
        if !statement.conditions.is_empty() {
            let conditions = statement.conditions.iter().map(|(operator, keys)| {
                let keys = keys.iter().map(|(key, values)| (key, OneOrMany::of(values)));
                (operator, keys.collect::<BTreeMap<_, _>>())
            });
            map.serialize_entry("Condition", &conditions.collect::<BTreeMap<_, _>>())?;
        }
        map.end()
    }
}

/// A list that is written as its item if it has only one.
#[derive(Default)]
struct OneOrMany<'a>(Vec<&'a String>);

impl<'a> OneOrMany<'a> {
    fn of(items: &'a BTreeSet<String>) -> Self {
        Self(items.iter().collect())
    }
}

impl Serialize for OneOrMany<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0[..] {
            [only] => only.serialize(serializer),
            many => many.serialize(serializer),
        }
    }
}
