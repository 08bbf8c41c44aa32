//! Tags, whose rules the services share.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Request, Result, World, fail};

pub(crate) type Tags = BTreeMap<String, String>;

/// How a service spells tags and its objections to them.
pub(crate) struct TagStyle {
    pub key: &'static str,
    pub value: &'static str,
    pub error: &'static str,
}

impl TagStyle {
    /// `tags` with the request's `Tags` merged in.
    pub fn merged(&self, world: &World, mut tags: Tags, request: &Request) -> Result<Tags> {
        let mut seen = BTreeSet::new();
        for tag in request.list("Tags") {
            let tag = request.within(tag);
            let (key, value) = (tag.required(self.key, 1..=128)?, tag.optional(self.value, 0..=256)?);
            if !seen.insert(key) {
                return fail(self.error, "Duplicate tag keys");
            }
            // Outsiders stand for AWS's own services too, which do set such tags.
            if key.to_ascii_lowercase().starts_with("aws:") && !request.outsider {
                return fail(self.error, "Tags beginning with aws: are reserved");
            }
            let is_plain = |c: char| c.is_alphanumeric() || " _.:/=+-@".contains(c);
            if world.settings.strict_tags
                && !key.chars().chain(value.unwrap_or_default().chars()).all(is_plain)
            {
                return fail(self.error, "Invalid tag");
            }
            tags.insert(key.to_owned(), value.unwrap_or_default().to_owned());
        }
        if tags.len() > 50 { fail(self.error, "Too many tags") } else { Ok(tags) }
    }

    pub fn entry(&self, (key, value): (&String, &String)) -> Value {
        json!({self.key: key, self.value: value})
    }

    pub fn list(&self, tags: &Tags) -> Vec<Value> {
        tags.iter().map(|tag| self.entry(tag)).collect()
    }
}
