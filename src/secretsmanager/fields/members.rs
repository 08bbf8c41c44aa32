//! A secret's value as a JSON object, whose members keep their order and their exact text.

use std::fmt;

use aws_sdk_secretsmanager::operation::get_secret_value::GetSecretValueOutput;
use indexmap::IndexMap;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::value::{RawValue, to_raw_value};

use crate::tfplugin::Secret;

#[derive(Default)]
pub struct Members(IndexMap<String, Box<RawValue>>);

impl Members {
    /// `None` unless the value is a JSON object with distinct names. The parser's complaint is dropped,
    /// since it can quote the value.
    pub fn of(live: &GetSecretValueOutput) -> Option<Self> {
        // Windows tools start a file with a byte-order mark, and `file://` uploads it along.
        serde_json::from_str(live.secret_string()?.trim_start_matches('\u{feff}')).ok()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Terraform turns `5432` and `true` into strings, so a number or a boolean that is spelt the same counts.
    pub fn holds(&self, name: &str, value: &Secret) -> bool {
        self.0.get(name).is_some_and(|member| match serde_json::from_str::<String>(member.get()) {
            Ok(text) => text == value.expose(),
            Err(_) => member.get() == value.expose(),
        })
    }

    pub fn set(&mut self, name: &str, value: &Secret) {
        self.0.extend(to_raw_value(value.expose()).map(|member| (name.to_owned(), member)));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.shift_remove(name);
    }

    pub fn to_json(&self) -> Secret {
        // Names and raw JSON always serialise.
        Secret::new(serde_json::to_string(&self.0).unwrap_or_default())
    }
}

/// By hand, because a map would silently keep only the last of two members with one name.
impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, member)) = map.next_entry()? {
            if self.0.insert(name, member).is_some() {
                return Err(A::Error::custom("a name is repeated"));
            }
        }
        Ok(self)
    }
}
