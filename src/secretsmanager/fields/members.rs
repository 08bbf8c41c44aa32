//! A secret's value as a JSON object, whose members keep their order and their exact text.

use std::collections::BTreeMap;
use std::fmt;

use aws_sdk_secretsmanager::operation::get_secret_value::GetSecretValueOutput;
use indexmap::IndexMap;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::Value as Json;
use serde_json::value::{RawValue, to_raw_value};
use unicode_normalization::UnicodeNormalization;

use crate::tfplugin::Secret;

/// A configured value.
pub enum Member {
    Text(Secret),
    Setting(Json),
}

pub type Configured = BTreeMap<String, Member>;

#[derive(Default)]
pub struct Members(IndexMap<String, Box<RawValue>>);

impl Members {
    /// `None` unless the value is a JSON object with distinct names. The parser's complaint is dropped,
    /// since it can quote the value.
    pub fn of(live: &GetSecretValueOutput) -> Option<Self> {
        // Windows tools start a file with a byte-order mark, and `file://` uploads it along.
        serde_json::from_str(live.secret_string()?.trim_start_matches('\u{feff}')).ok()
    }

    /// The stored spelling of a configured name. Terraform puts all text in Unicode form C.
    fn spelling<'a>(&'a self, name: &'a str) -> &'a str {
        let respelt = || self.0.keys().find(|stored| stored.nfc().eq(name.chars()));
        if self.0.contains_key(name) { name } else { respelt().map_or(name, String::as_str) }
    }

    fn raw(&self, name: &str) -> Option<&str> {
        self.0.get(self.spelling(name)).map(|member| member.get())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.raw(name).is_some()
    }

    pub fn holds(&self, name: &str, member: &Member) -> bool {
        self.raw(name).is_some_and(|raw| match (member, serde_json::from_str::<Json>(raw)) {
            (Member::Text(value), Ok(Json::String(text))) => text.nfc().eq(value.expose().nfc()),
            // Terraform turns `5432` and `true` into strings, so a number or a boolean that is spelt the same counts.
            (Member::Text(value), _) => raw == value.expose(),
            (Member::Setting(value), live) => {
                live.is_ok_and(|live| live.to_string().nfc().eq(value.to_string().nfc()))
            }
        })
    }

    /// Whether both have the member, with one value. A job may write the same value with other escapes.
    pub fn agrees_with(&self, other: &Self, name: &str) -> bool {
        let value = |members: &Self| serde_json::from_str::<Json>(members.raw(name)?).ok();
        value(self).is_some_and(|own| Some(own) == value(other))
    }

    pub fn set(&mut self, name: &str, member: &Member) {
        let name = self.spelling(name).to_owned();
        let raw = match member {
            Member::Text(value) => to_raw_value(value.expose()),
            Member::Setting(value) => to_raw_value(value),
        };
        self.0.extend(raw.map(|raw| (name, raw)));
    }

    pub fn remove(&mut self, name: &str) {
        let name = self.spelling(name).to_owned();
        self.0.shift_remove(&name);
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
