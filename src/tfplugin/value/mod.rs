//! Terraform's values and types, and their two encodings.

pub mod json;
pub mod msgpack;
mod typing;

use std::collections::BTreeMap;
use std::fmt;

/// A value of any type. Sets are lists in sorted order and objects are maps, so `==` means what it does in core.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    #[default]
    Null,
    /// Known only after apply.
    Unknown,
    Bool(bool),
    Integer(i64),
    /// Any other number, in decimal.
    Decimal(String),
    String(String),
    List(Vec<Value>),
    Map(BTreeMap<String, Value>),
    /// A value of [`Type::Dynamic`], after the JSON of the type that the configuration gave it.
    Typed(String, Box<Value>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Bool,
    Number,
    String,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Object(BTreeMap<&'static str, Type>),
    /// Whichever the configuration chooses.
    Dynamic,
}

/// Encoded data that does not fit its type. It never quotes the data, which may be secret.
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed(pub &'static str);

impl Value {
    pub fn is_null(&self) -> bool {
        *self == Self::Null
    }

    /// Whether nothing in it, at any depth, is unknown.
    pub fn is_known(&self) -> bool {
        match self {
            Self::Unknown => false,
            Self::List(items) => items.iter().all(Self::is_known),
            Self::Map(members) => members.values().all(Self::is_known),
            Self::Typed(_, value) => value.is_known(),
            _ => true,
        }
    }

    /// Null, or one of the zero values that older providers store in its place.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::Null | Self::Bool(false) | Self::Integer(0) => true,
            Self::String(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Map(members) => members.is_empty(),
            _ => false,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The elements of a list or set; none for anything else.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// A member of an object: unknown if the object is, and null if it is missing.
    pub fn get(&self, name: &str) -> &Self {
        match self {
            Self::Map(members) => members.get(name).unwrap_or(&Self::Null),
            Self::Unknown => self,
            _ => &Self::Null,
        }
    }

    /// Sets a member of an object. Does nothing to a null.
    pub fn set(&mut self, name: &str, value: Self) {
        if let Self::Map(members) = self {
            members.insert(name.to_owned(), value);
        }
    }

    /// An object with the members of both.
    pub fn joined(mut self, other: Self) -> Self {
        if let (Self::Map(members), Self::Map(more)) = (&mut self, other) {
            members.extend(more);
        }
        self
    }

    /// A set of `items`. Elements with unknowns may yet differ, so only known ones collapse.
    pub fn set_of(mut items: Vec<Self>) -> Self {
        items.sort();
        items.dedup_by(|a, b| a == b && a.is_known());
        Self::List(items)
    }

    fn number(decimal: &str) -> Result<Self, Malformed> {
        let whole = decimal.strip_suffix(".0").unwrap_or(decimal);
        match (whole.parse(), decimal.parse::<f64>()) {
            (Ok(integer), _) => Ok(Self::Integer(integer)),
            (_, Ok(_)) => Ok(Self::Decimal(decimal.to_owned())),
            _ => Err(Malformed("expected a number")),
        }
    }
}

/// Strings show only their length, since a value may hold a secret.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Unknown => f.write_str("unknown"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Integer(number) => number.fmt(f),
            Self::Decimal(number) => f.write_str(number),
            Self::String(text) => write!(f, "({} bytes)", text.len()),
            Self::List(items) => items.fmt(f),
            Self::Map(members) => members.fmt(f),
            Self::Typed(_, value) => value.fmt(f),
        }
    }
}

impl Type {
    /// As a schema spells it, such as `["set","string"]`.
    pub fn to_json(&self) -> serde_json::Value {
        use serde_json::json;
        match self {
            Self::Bool => json!("bool"),
            Self::Number => json!("number"),
            Self::String => json!("string"),
            Self::Dynamic => json!("dynamic"),
            Self::List(item) => json!(["list", item.to_json()]),
            Self::Set(item) => json!(["set", item.to_json()]),
            Self::Map(item) => json!(["map", item.to_json()]),
            Self::Object(members) => {
                json!([
                    "object",
                    members.iter().map(|(name, ty)| (name, ty.to_json())).collect::<BTreeMap<_, _>>()
                ])
            }
        }
    }
}
