//! Rewrites a `.tf.json` file in native syntax, so that the rest has one syntax to read and to copy from.

use std::fmt;
use std::ops::Range;

use hcl_edit::expr::Expression;
use hcl_edit::parser::parse_template;
use hcl_edit::template::Element;
use hcl_edit::visit::{self, Visit};
use hcl_edit::{Ident, Span};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::cli::adopt::names::SAFEGUARDS;
use crate::cli::adopt::served::{Mode, Served};
use crate::cli::adopt::text::{aligned, block, quoted};
use crate::tfplugin::schema::Block;

/// The line, if it is known, and the problem.
type Failure = (Option<usize>, String);

const MAX_DEPTH: usize = 64;

pub fn to_native(text: &str, served: &Served) -> Result<String, Failure> {
    let root: &RawValue =
        serde_json::from_str(text).map_err(|error| (Some(error.line()), error.to_string()))?;
    let writer = Writer { text };
    let mut native = String::new();
    for (keyword, value) in writer.members(root)? {
        let label_count = match keyword.as_str() {
            "resource" | "data" | "ephemeral" | "action" => 2,
            "provider" | "module" | "output" | "check" => 1,
            "terraform" | "locals" | "import" | "moved" => 0,
            _ => continue,
        };
        for (labels, body) in writer.bodies(value, label_count)? {
            let schema = match (Mode::of_keyword(&keyword), labels.first()) {
                (Some(mode), Some(ty)) => served.schema(mode, ty),
                _ => (keyword == "provider").then_some(served.provider),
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
    fn failure(&self, at: &RawValue, problem: impl fmt::Display) -> Failure {
        let offset = at.get().as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        (self.text.get(..offset).map(|before| before.matches('\n').count() + 1), problem.to_string())
    }

    fn read<T: Deserialize<'a>>(&self, value: &'a RawValue, expected: &str) -> Result<T, Failure> {
        serde_json::from_str(value.get()).map_err(|_| self.failure(value, format!("expected {expected}")))
    }

    /// Wherever blocks are expected, a list of objects stands for each in turn, and null for none.
    fn objects(&self, value: &'a RawValue) -> Result<Vec<&'a RawValue>, Failure> {
        match value.get().starts_with('{') {
            true => Ok(vec![value]),
            false => Ok(self.read::<Option<_>>(value, "an object or a list of objects")?.unwrap_or_default()),
        }
    }

    fn members(&self, value: &'a RawValue) -> Result<Vec<(String, &'a RawValue)>, Failure> {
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
    ) -> Result<Vec<(Vec<String>, &'a RawValue)>, Failure> {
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
    ) -> Result<String, Failure> {
        self.check_depth(depth, body)?;
        let (mut arguments, mut blocks) = (Vec::new(), Vec::new());
        for (name, value) in self.members(body)? {
            // JSON does not tell a block from an argument. Only the schema does.
            let nested = |name: &str| schema?.attributes.iter().find(|it| it.name == name)?.block();
            let (label_count, inner) = match (keyword, name.as_str()) {
                ("terraform", "required_providers") | ("provider", SAFEGUARDS) => (0, None),
                // Not expressions, and nothing that a switch depends on.
                ("terraform", _) | ("output", "description") => continue,
                ("resource" | "data" | "ephemeral", "lifecycle") => (0, None),
                ("dynamic", "content") => (0, schema),
                (_, "dynamic") if schema.is_some() => (1, None),
                _ if keyword != "dynamic" && nested(&name).is_some() => (0, nested(&name)),
                _ => {
                    Ident::try_new(&name)
                        .map_err(|_| self.failure(value, format!("{name:?} is not a name")))?;
                    // As in the CLIs, two of the same are only an error where they are read as an argument.
                    if arguments.iter().all(|(earlier, _)| *earlier != name) {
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

    fn expression(&self, depth: usize, value: &'a RawValue) -> Result<String, Failure> {
        self.check_depth(depth, value)?;
        let string = |text: &str| template(text).map_err(|problem| self.failure(value, problem));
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
                let pairs = members.map(pair).collect::<Result<Vec<_>, Failure>>()?;
                if pairs.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", pairs.join(", ")) }
            }
            _ => value.get().to_owned(),
        })
    }

    fn check_depth(&self, depth: usize, at: &RawValue) -> Result<(), Failure> {
        if depth > MAX_DEPTH { Err(self.failure(at, "it is nested too deeply")) } else { Ok(()) }
    }
}

/// A JSON string is a template. In quotes, its literal parts need escapes and its expressions must get none.
fn template(text: &str) -> Result<String, String> {
    struct Literals(Vec<Range<usize>>);
    impl Visit for Literals {
        fn visit_element(&mut self, node: &Element) {
            match node {
                Element::Literal(_) => self.0.extend(node.span()),
                _ => visit::visit_element(self, node),
            }
        }

        fn visit_expr(&mut self, _: &Expression) {}
    }

    let mut literals = Literals(Vec::new());
    literals
        .visit_template(&parse_template(text).map_err(|error| format!("in a string, {}", error.message()))?);
    let mut native = String::from('"');
    for (at, letter) in text.char_indices() {
        match letter {
            _ if !literals.0.iter().any(|literal| literal.contains(&at)) => native.push(letter),
            '"' | '\\' | '\n' | '\r' | '\t' => native.extend(letter.escape_default()),
            _ if letter.is_control() => native += &format!("\\u{:04x}", u32::from(letter)),
            _ => native.push(letter),
        }
    }
    Ok(native + "\"")
}
