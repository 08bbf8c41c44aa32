//! A call as a service sees it, with checked access to its input.

use std::ops::RangeInclusive;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::{ApiError, Arn, Result, Time, View};

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub service: &'a str,
    pub operation: &'a str,
    pub input: &'a Value,
    pub account: &'a str,
    pub region: &'a str,
    pub caller: &'a str,
    /// Whether the test itself is calling, and not the client under test.
    pub outsider: bool,
    /// Whether the caller has kms:Encrypt, without which a secret takes a new key and keeps its versions under the old.
    pub may_encrypt: bool,
    pub now: Time,
    pub view: View,
    /// How long what this request writes stays hidden from lagging reads.
    pub lag: Duration,
}

impl<'a> Request<'a> {
    pub fn action(&self) -> String {
        format!("{}:{}", self.service, self.operation)
    }

    /// The ARN of a resource in the caller's account and region.
    pub fn arn(&self, service: &str, resource: &str) -> String {
        let Self { region, account, .. } = *self;
        Arn { partition: Arn::partition_of(region), service, region, account, resource }.to_string()
    }

    /// The same request, looking at a structure inside its input.
    pub fn within(&self, input: &'a Value) -> Self {
        Self { input, ..*self }
    }

    pub fn text(&self, name: &str) -> Option<&'a str> {
        self.input.get(name)?.as_str()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.input.get(name)?.as_bool()
    }

    pub fn list(&self, name: &str) -> &'a [Value] {
        self.input.get(name).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn texts(&self, name: &str) -> Vec<&'a str> {
        self.list(name).iter().filter_map(Value::as_str).collect()
    }

    /// A query's list: the parameters `<prefix>.1<suffix>`, `<prefix>.2<suffix>` and so on.
    pub fn numbered(&self, prefix: &str, suffix: &str) -> Vec<&'a str> {
        (1..).map_while(|n| self.text(&format!("{prefix}.{n}{suffix}"))).collect()
    }

    pub fn optional(&self, name: &str, length: RangeInclusive<usize>) -> Result<Option<&'a str>> {
        match self.text(name) {
            Some(text) if !length.contains(&text.chars().count()) => {
                Err(self
                    .violation(name, &format!("have length between {} and {}", length.start(), length.end())))
            }
            text => Ok(text),
        }
    }

    pub fn required(&self, name: &str, length: RangeInclusive<usize>) -> Result<&'a str> {
        self.optional(name, length)?.ok_or_else(|| self.violation(name, "not be null"))
    }

    /// Required bytes, which travel in base64.
    pub fn blob(&self, name: &str, length: RangeInclusive<usize>) -> Result<Vec<u8>> {
        let bytes = BASE64_STANDARD.decode(self.required(name, 0..=usize::MAX)?);
        let bytes =
            bytes.map_err(|_| ApiError::new("SerializationException", format!("{name} is not base64.")))?;
        if !length.contains(&bytes.len()) {
            return Err(
                self.violation(name, &format!("have length between {} and {}", length.start(), length.end()))
            );
        }
        Ok(bytes)
    }

    pub fn number(&self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        let Some(value) = self.input.get(name).filter(|value| !value.is_null()) else { return Ok(None) };
        match value.as_u64().or_else(|| value.as_str()?.parse().ok()) {
            Some(number) if range.contains(&number) => Ok(Some(number)),
            _ => {
                Err(self
                    .violation(name, &format!("have value between {} and {}", range.start(), range.end())))
            }
        }
    }

    /// One of `choices`; the first if the input has none.
    pub fn choice(&self, name: &str, choices: &[&'static str]) -> Result<&'static str> {
        let chosen = choices.iter().find(|choice| self.text(name).is_none_or(|text| text == **choice));
        chosen.copied().ok_or_else(|| self.violation(name, &format!("satisfy enum value set: {choices:?}")))
    }

    pub fn violation(&self, name: &str, constraint: &str) -> ApiError {
        let message = format!(
            "1 validation error detected: Value at '{name}' failed to satisfy constraint: Member must {constraint}"
        );
        ApiError::invalid(self.service, message)
    }
}
