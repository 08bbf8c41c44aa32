//! Rewrites a JSON configuration file in native syntax, so that the rest has one syntax to read and to copy from.
//!
//! Only the top-level blocks that a switch depends on are kept. The provider's schemas tell blocks from arguments.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::syntax::{Expr, ParseError};
use crate::cli::adopt::names::SAFEGUARDS;
use crate::cli::adopt::schemas::{ResourceMode, Schemas};
use crate::cli::adopt::text::{aligned, block, escaped, is_identifier, quoted};
use crate::tfplugin::schema::Block;

const MAX_DEPTH: usize = 64;

pub fn to_native(text: &str, schemas: &Schemas) -> Result<String, ParseError> {
    let root: &RawValue =
        serde_json::from_str(text).map_err(|error| (Some(error.line()), error.to_string()))?;
    let writer = Writer { text };
    let mut native = String::new();
    for (keyword, value) in writer.members(root)? {
        let label_count = match keyword.as_str() {
            "resource" | "data" | "ephemeral" | "action" => 2,
            "provider" | "module" | "output" | "check" | "mock_provider" | "run" => 1,
            "terraform" | "locals" | "import" | "moved" => 0,
            _ => continue,
        };
        for (labels, body) in writer.bodies(value, label_count)? {
            let schema = match (ResourceMode::from_keyword(&keyword), labels.first()) {
                (Some(mode), Some(ty)) => schemas.schema(mode, ty),
                _ => (keyword == "provider").then_some(schemas.provider),
            };
            native += &writer.block(0, &keyword, &labels, body, schema)?;
        }
    }
    Ok(native)
}

/// An object's members in order. A name may repeat, as a block type does.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

struct Writer<'a> {
    text: &'a str,
}

impl<'a> Writer<'a> {
    fn problem(&self, at: &RawValue, problem: impl fmt::Display) -> ParseError {
        let offset = at.get().as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        (self.text.get(..offset).map(|before| before.matches('\n').count() + 1), problem.to_string())
    }

    fn read<T: Deserialize<'a>>(&self, value: &'a RawValue, expected: &str) -> Result<T, ParseError> {
        serde_json::from_str(value.get()).map_err(|_| self.problem(value, format!("expected {expected}")))
    }

    /// Wherever blocks are expected, a list of objects stands for each in turn, and null for none.
    fn objects(&self, value: &'a RawValue) -> Result<Vec<&'a RawValue>, ParseError> {
        match value.get().starts_with('{') {
            true => Ok(vec![value]),
            false => Ok(self.read::<Option<_>>(value, "an object or a list of objects")?.unwrap_or_default()),
        }
    }

    fn members(&self, value: &'a RawValue) -> Result<Vec<(String, &'a RawValue)>, ParseError> {
        let mut members = Vec::new();
        for object in self.objects(value)? {
            members.extend(
                self.read::<Members>(object, "an object")?.0.into_iter().filter(|(name, _)| name != "//"),
            );
        }
        Ok(members)
    }

    fn bodies(
        &self,
        value: &'a RawValue,
        labels: usize,
    ) -> Result<Vec<(Vec<String>, &'a RawValue)>, ParseError> {
        if labels == 0 {
            return Ok(self.objects(value)?.into_iter().map(|body| (Vec::new(), body)).collect());
        }
        let mut bodies = Vec::new();
        for (label, inner) in self.members(value)? {
            let found = self.bodies(inner, labels - 1)?.into_iter();
            bodies.extend(found.map(|(rest, body)| ([vec![label.clone()], rest].concat(), body)));
        }
        Ok(bodies)
    }

    fn block(
        &self,
        depth: usize,
        keyword: &str,
        labels: &[String],
        body: &'a RawValue,
        schema: Option<&Block>,
    ) -> Result<String, ParseError> {
        self.check_depth(depth, body)?;
        let (mut arguments, mut blocks, mut names) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (name, value) in self.members(body)? {
            // JSON does not tell a block from an argument. Only the schema does.
            let nested = |name: &str| schema?.attributes.iter().find(|it| it.name == name)?.block();
            let (label_count, inner) = match (keyword, name.as_str()) {
                ("terraform", "required_providers") | ("provider", SAFEGUARDS) | ("run", "module") => {
                    (0, None)
                }
                ("terraform", "backend" | "cloud") => {
                    blocks.push(block(depth + 1, &name, &[]));
                    continue;
                }
                // Not expressions, and nothing that a switch depends on.
                ("terraform", _) | ("output", "description") => continue,
                ("resource" | "data" | "ephemeral", "lifecycle") => (0, None),
                ("dynamic", "content") => (0, schema),
                (_, "dynamic") if schema.is_some() => (1, None),
                _ if keyword != "dynamic" && nested(&name).is_some() => (0, nested(&name)),
                _ => {
                    if !is_identifier(&name) {
                        return Err(self.problem(value, format!("{name:?} is not a name")));
                    }
                    // A repeated name may be a block type that we do not know, which the CLIs accept. The first is
                    // kept.
                    if names.insert(name.clone()) {
                        arguments.push((name, self.expression(depth, value)?));
                    }
                    continue;
                }
            };
            for (labels, body) in self.bodies(value, label_count)? {
                let inner = labels.first().map_or(inner, |label| nested(label));
                blocks.push(self.block(depth + 1, &name, &labels, body, inner)?);
            }
        }
        let header =
            labels.iter().fold(keyword.to_owned(), |header, label| format!("{header} {}", quoted(label)));
        Ok(block(depth, &header, &[vec![aligned(depth + 1, &arguments)], blocks].concat()))
    }

    fn expression(&self, depth: usize, value: &'a RawValue) -> Result<String, ParseError> {
        self.check_depth(depth, value)?;
        let string = |text: &str| {
            template(text).ok_or_else(|| self.problem(value, "in a string, the syntax is not valid"))
        };
        Ok(match value.get().chars().next() {
            Some('"') => string(&self.read::<String>(value, "a string")?)?,
            Some('[') => {
                let items = self.read::<Vec<_>>(value, "a list")?.into_iter();
                let items: Result<Vec<_>, _> = items.map(|item| self.expression(depth + 1, item)).collect();
                format!("[{}]", items?.join(", "))
            }
            Some('{') => {
                let members = self.read::<Members>(value, "an object")?.0.into_iter();
                let pair = |(key, item): (String, _)| {
                    Ok(format!("{} = {}", string(&key)?, self.expression(depth + 1, item)?))
                };
                let pairs = members.map(pair).collect::<Result<Vec<_>, ParseError>>()?;
                if pairs.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", pairs.join(", ")) }
            }
            _ => value.get().to_owned(),
        })
    }

    fn check_depth(&self, depth: usize, at: &RawValue) -> Result<(), ParseError> {
        if depth > MAX_DEPTH { Err(self.problem(at, "it is nested too deeply")) } else { Ok(()) }
    }
}

/// A JSON string is a template. In quotes, its literal parts need escapes and its expressions must get none.
fn template(text: &str) -> Option<String> {
    // The braces and quotes that are open. While there are none, the text is literal.
    let mut open = Vec::new();
    let (mut native, mut rest, mut has_code) = (String::from('"'), text, false);
    while let Some(letter) = rest.chars().next() {
        let (is_code, mut length) = (open.last() == Some(&'{'), letter.len_utf8());
        let starts_with = |marks: [&str; 2]| !is_code && marks.iter().any(|mark| rest.starts_with(mark));
        match letter {
            _ if starts_with(["$${", "%%{"]) => length = 3,
            _ if starts_with(["${", "%{"]) => {
                open.push('{');
                (length, has_code) = (2, true);
            }
            _ if open.is_empty() => {
                native += &escaped(letter);
                rest = rest.get(length..)?;
                continue;
            }
            '{' | '"' if is_code => open.push(letter),
            '}' if is_code => _ = open.pop(),
            '"' => _ = open.pop(),
            '\\' if !is_code => length = 2,
            _ => {}
        }
        native += rest.get(..length)?;
        rest = rest.get(length..)?;
    }
    native.push('"');
    // Checked here, where the line is still known.
    (!has_code || Expr::parse(&native).is_some()).then_some(native)
}
