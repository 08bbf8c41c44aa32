//! A value as a JSON object.
//!
//! Members are kept as raw JSON in their original order, so a merge leaves the others exactly as they were. Terraform
//! normalises all text to Unicode form C, so configured names and values are compared with stored ones in that form.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use indexmap::IndexMap;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::Value as Json;
use serde_json::value::{RawValue, to_raw_value};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::Payload;
use crate::tfplugin::Secret;

/// A configured value.
pub enum Member {
    Text(Secret),
    Setting(Json),
}

pub type Configured = BTreeMap<String, Member>;
pub type Names = BTreeSet<String>;

#[derive(Default)]
pub struct Members {
    all: IndexMap<String, Box<RawValue>>,
    /// The stored names that are not in Unicode form C, keyed by their normalised form.
    non_nfc_names: HashMap<String, String>,
}

impl Members {
    /// `None` unless the value is a JSON object with distinct names. The parser's complaint is dropped,
    /// since it can quote the value.
    pub fn of(value: &Payload) -> Option<Self> {
        // Windows tools start a file with a byte-order mark, and `file://` uploads it along.
        serde_json::from_str(value.text()?.trim_start_matches('\u{feff}')).ok()
    }

    /// The stored spelling of a configured name.
    fn stored_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.non_nfc_names.get(name).filter(|_| !self.all.contains_key(name)).map_or(name, String::as_str)
    }

    fn raw(&self, name: &str) -> Option<&str> {
        self.all.get(self.stored_name(name)).map(|member| member.get())
    }

    pub fn has(&self, name: &str) -> bool {
        self.raw(name).is_some()
    }

    pub fn has_value(&self, name: &str, member: &Member) -> bool {
        self.raw(name).is_some_and(|raw| match (member, serde_json::from_str::<Json>(raw)) {
            (Member::Text(value), Ok(Json::String(text))) => text.nfc().eq(value.expose().nfc()),
            // Terraform turns `5432` and `true` into strings, so a number or a boolean that is spelt the same counts.
            (Member::Text(value), _) => raw == value.expose(),
            (Member::Setting(value), live) => {
                live.is_ok_and(|live| live.to_string().nfc().eq(value.to_string().nfc()))
            }
        })
    }

    /// Whether both have the member, with equal values. Values are parsed, since another writer may use other escapes.
    pub fn has_same_member(&self, other: &Self, name: &str) -> bool {
        let value = |members: &Self| serde_json::from_str::<Json>(members.raw(name)?).ok();
        value(self).is_some_and(|own| Some(own) == value(other))
    }

    pub fn set(&mut self, name: &str, member: &Member) {
        let name = self.stored_name(name).to_owned();
        let raw = match member {
            Member::Text(value) => to_raw_value(value.expose()),
            Member::Setting(value) => to_raw_value(value),
        };
        self.all.extend(raw.map(|raw| (name, raw)));
    }

    pub fn remove(&mut self, names: &Names) {
        let stored = Names::from_iter(names.iter().map(|name| self.stored_name(name).to_owned()));
        self.all.retain(|name, _| !stored.contains(name));
    }

    pub fn to_json(&self) -> Secret {
        // Names and raw JSON always serialise.
        Secret::new(serde_json::to_string(&self.all).unwrap_or_default())
    }
}

/// This is not derived, because a map would silently keep only the last of two members with the same name.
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
        while let Some((name, member)) = map.next_entry::<String, _>()? {
            if !is_nfc(&name) {
                self.non_nfc_names.entry(name.nfc().collect()).or_insert_with(|| name.clone());
            }
            if self.all.insert(name, member).is_some() {
                return Err(A::Error::custom("a name is repeated"));
            }
        }
        Ok(self)
    }
}
