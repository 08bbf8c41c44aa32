//! Reads JSON and keeps what `serde_json::Value` loses: positions, repeated keys and the exact digits of numbers.
//!
//! serde_json checks the syntax, and the text is then decoded one level at a time from raw slices, whose addresses
//! give the positions. For a syntax error, [`syntax_error`] names the likely cause, such as a trailing comma.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::problem::{Problem, excerpt, quoted};

/// Far above any policy that AWS accepts, however it is indented.
const MAX_BYTES: usize = 1 << 20;
/// A valid policy is at most six levels deep. The margin lets a policy with a few extra brackets get a more specific
/// error.
const MAX_DEPTH: usize = 10;
const CURLY_QUOTES: [char; 6] = ['“', '”', '„', '‘', '’', '«'];

pub struct Node<'a> {
    pub value: Value<'a>,
    pub position: Position<'a>,
}

pub enum Value<'a> {
    Null,
    /// A number or a boolean, as written.
    Literal(&'a str),
    String(String),
    List(Vec<Node<'a>>),
    Object(Vec<Member<'a>>),
}

pub struct Member<'a> {
    pub name: String,
    pub position: Position<'a>,
    pub node: Node<'a>,
}

#[derive(Clone, Copy)]
pub struct Position<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Position<'a> {
    /// `raw` borrows from `text`, so their addresses give the offset.
    fn of(raw: &RawValue, text: &'a str) -> Self {
        Self { text, offset: raw.get().as_ptr().addr() - text.as_ptr().addr() }
    }

    pub fn problem(self, message: impl Into<String>) -> Problem {
        Problem::at(self.text, self.offset, message)
    }
}

impl Node<'_> {
    /// The items of a list, or the node itself: IAM lets one value stand for a list of it.
    pub fn one_or_many(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// A problem that says what `subject` must be, and what it is instead.
    pub fn must_be(&self, subject: &str, expected: &str) -> Problem {
        let found = match &self.value {
            Value::Null => "null. Give it a value or leave it out".to_owned(),
            Value::Literal(literal) => excerpt(literal),
            Value::String(text) => format!("the string {}", quoted(text)),
            Value::List(_) => "a list. If lists are nested, use flatten()".to_owned(),
            Value::Object(_) => "an object".to_owned(),
        };
        self.position.problem(format!("{subject} must be {expected}, but here is {found}."))
    }
}

pub fn read(text: &str) -> Result<Node<'_>, Problem> {
    if text.len() > MAX_BYTES {
        return Err(Problem::overall(format!(
            "the text is {} bytes long, far more than any policy that AWS accepts. Check that it is the \
             right file.",
            text.len()
        )));
    }
    // Reading a raw value checks all the syntax without recursion, so no depth can overflow the stack.
    let raw = serde_json::from_str(text).map_err(|error| syntax_error(text, &error))?;
    node(text, raw, 0)
}

fn node<'a>(text: &'a str, raw: &'a RawValue, depth: usize) -> Result<Node<'a>, Problem> {
    let position = Position::of(raw, text);
    if depth > MAX_DEPTH {
        return Err(
            position.problem("this is nested more deeply than any policy. Remove the extra brackets.")
        );
    }
    let value = match raw.get().bytes().next() {
        Some(b'{') => Value::Object(members(text, decode(raw, position)?, depth)?),
        Some(b'[') => {
            let items: Vec<&RawValue> = decode(raw, position)?;
            Value::List(items.into_iter().map(|item| node(text, item, depth + 1)).collect::<Result<_, _>>()?)
        }
        Some(b'"') => Value::String(decode(raw, position)?),
        Some(b'n') => Value::Null,
        _ => Value::Literal(raw.get()),
    };
    Ok(Node { value, position })
}

fn members<'a>(text: &'a str, pairs: Pairs<'a>, depth: usize) -> Result<Vec<Member<'a>>, Problem> {
    let mut seen = HashSet::new();
    let member = |(key, value)| {
        let position = Position::of(key, text);
        let name: String = decode(key, position)?;
        if !seen.insert(name.clone()) {
            return Err(position.problem(format!(
                "the key {} is repeated, and only one of its values would count. Merge them into one.",
                quoted(&name)
            )));
        }
        Ok(Member { name, position, node: node(text, value, depth + 1)? })
    };
    pairs.0.into_iter().map(member).collect()
}

/// Decodes one level. The syntax is already checked, which leaves only unpaired surrogates to fail.
fn decode<'a, T: Deserialize<'a>>(raw: &'a RawValue, position: Position) -> Result<T, Problem> {
    serde_json::from_str(raw.get()).map_err(|_| {
        position.problem("a \\u escape here is only half of a character. Write the character itself.")
    })
}

/// An object's keys and values in order, repeats included.
struct Pairs<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for Pairs<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Pairs<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}

/// Names the cause when text is not JSON.
fn syntax_error(text: &str, error: &serde_json::Error) -> Problem {
    if let Some(message) = not_a_policy(text.trim()) {
        return Problem::overall(message);
    }
    let (offset, cause) = if error.is_eof() {
        (text.trim_end().len(), "the text ends too early. Add the missing quote, bracket or brace.".into())
    } else {
        cause(text, error)
    };
    Problem::at(text, offset, format!("invalid JSON: {cause}"))
}

fn not_a_policy(text: &str) -> Option<&'static str> {
    let starts_like_json = text.starts_with(['{', '[', '"']);
    Some(if text.is_empty() {
        "the policy is empty. Give a JSON policy, for example with jsonencode(), or use null for none."
    } else if text.starts_with("%7B") {
        "the policy is URL-encoded. Decode it first."
    } else if !starts_like_json && (text.ends_with(".json") || text.starts_with("file://")) {
        "this is the name of a file, not a policy. Read the file with file() or templatefile()."
    } else {
        return None;
    })
}

fn cause(text: &str, error: &serde_json::Error) -> (usize, String) {
    let reason = error.to_string();
    let reason = reason.split(" at line ").next().unwrap_or_default();
    let line_start: usize =
        text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let offset = text.floor_char_boundary((line_start + error.column()).saturating_sub(1));
    let (before, rest) = text.split_at(offset);

    if reason.starts_with("control character") {
        let cause = "a string holds a line break, a tab or another control character. Close it with a \
                     straight quote (\"), or remove the character.";
        return (offset, cause.into());
    }
    if reason.starts_with("invalid escape") {
        return (offset, "a backslash starts an unknown escape. Write \\\\ for a backslash.".into());
    }
    if let Some(up_to_comma) = before.trim_end().strip_suffix(',')
        && rest.starts_with(['}', ']'])
    {
        return (up_to_comma.len(), "a trailing comma. Remove it.".into());
    }
    let cause = match rest.chars().next().unwrap_or_default() {
        c if CURLY_QUOTES.contains(&c) => format!("a curly quote ({c}). Use straight quotes (\")."),
        '\u{a0}' | '\u{202f}' => "a non-breaking space. Replace it with an ordinary space.".into(),
        c if c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}') => {
            stray_space(c, reason)
        }
        '/' | '#' => "a comment, which JSON does not allow. Remove it, or use jsonencode().".into(),
        '\'' => "a single quote. Use double quotes (\").".into(),
        '`' => "a backtick. Remove the Markdown around the policy.".into(),
        '\\' => "a backslash outside a string, as if the policy was encoded twice. Unescape it.".into(),
        '$' => "a placeholder that was not filled in. Read the file with templatefile().".into(),
        '=' => "\"=\" where JSON has \":\". To write a policy in HCL, use jsonencode().".into(),
        _ if reason == "trailing characters" => {
            "more text follows the end of the policy. Remove it, or merge it into one policy.".into()
        }
        _ if reason == "invalid number" => "a malformed number. Put it in quotes.".into(),
        _ => check_punctuation(reason),
    };
    (offset, cause)
}

fn stray_space(c: char, reason: &str) -> String {
    if c.is_ascii_whitespace() {
        return check_punctuation(reason);
    }
    format!("an invisible character (U+{:04X}). Remove it.", u32::from(c))
}

fn check_punctuation(reason: &str) -> String {
    format!("{reason}. Check the quotes, commas and brackets here and just before.")
}
