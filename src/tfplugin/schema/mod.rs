//! Schemas. [`model!`] declares a struct and its [`Block`] at once. Each field's Rust type gives the Terraform type
//! through [`Attr`], and its [`Spec`] says who sets it and which values are valid.

mod attr;
mod model;
mod moment;
mod rule;
mod secret;
pub mod spec;
mod timeouts;

pub use attr::Attr;
pub(crate) use attr::{choice, text};
pub(crate) use model::model;
pub use model::{Draft, Embeds, Field, Model};
pub use moment::Moment;
pub use rule::Rule;
pub use secret::Secret;
pub use spec::Spec;
pub use timeouts::{Operation, Span, Timeouts};

use super::{Type, Value};

/// The attributes of a type, or of a block nested in it.
pub struct Block {
    pub description: String,
    pub attributes: Vec<Attribute>,
    pub ty: Type,
}

pub struct Attribute {
    pub name: &'static str,
    pub description: String,
    pub ty: Type,
    /// The attributes of the objects in it, if it holds any.
    pub nested: Option<&'static Block>,
    pub presence: Presence,
    pub flags: Flags,
    pub rules: Vec<Rule>,
    equivalent: fn(&Value, &Value) -> bool,
    /// Whether this one change, from the prior value to the planned one, replaces the object.
    pub replaces_when: fn(&Value, &Value) -> bool,
}

/// Who supplies an attribute's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    Required,
    Optional,
    /// Optional, and this when omitted.
    Default(Value),
    /// Optional, and whatever it already is, or the provider's choice, when omitted.
    OptionalComputed,
    /// The provider's. An update keeps it, unless the resource's plan says otherwise.
    Computed,
    /// ConfiguredTexts as nested blocks. A `max` of zero is no limit.
    Block {
        min: u32,
        max: u32,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    pub sensitive: bool,
    pub write_only: bool,
    pub forces_replacement: bool,
    pub empty_is_omitted: bool,
    pub volatile: bool,
    pub keeps_outside_change: bool,
}

impl Block {
    pub fn new(description: String, attributes: Vec<Attribute>) -> Self {
        let ty = Type::Object(attributes.iter().map(|each| (each.name, each.ty.clone())).collect());
        Self { description, attributes, ty }
    }

    /// An object with one member for each attribute.
    pub fn build(&self, member: impl Fn(&Attribute) -> Value) -> Value {
        Value::Map(self.attributes.iter().map(|each| (each.name.to_owned(), member(each))).collect())
    }

    /// `object` with defaults in place of nulls, and empty lists in place of absent blocks.
    pub fn with_defaults(&self, object: &Value) -> Value {
        self.build(|attribute| match (object.get(attribute.name), &attribute.presence, attribute.block()) {
            (Value::Null, Presence::Default(default), _) => default.clone(),
            (Value::Null, _, Some(_)) if !matches!(attribute.ty, Type::Object(_)) => Value::List(Vec::new()),
            (Value::List(items), _, Some(block)) => {
                attribute.collect(items.iter().map(|item| block.with_defaults(item)).collect())
            }
            (value, ..) => value.clone(),
        })
    }

    /// `object` with its write-only values taken from `source`.
    pub fn with_write_only(&self, mut object: Value, source: &Value) -> Value {
        for attribute in self.attributes.iter().filter(|attribute| attribute.flags.write_only) {
            object.set(attribute.name, source.get(attribute.name).clone());
        }
        object
    }
}

impl Attribute {
    /// Whether two spellings mean the same.
    pub fn equivalent(&self, a: &Value, b: &Value) -> bool {
        let comparable = |value: &Value| !value.is_null() && value.is_known();
        a == b || (comparable(a) && comparable(b) && (self.equivalent)(a, b))
    }

    /// The nested block, if the attribute is written as one.
    pub fn block(&self) -> Option<&'static Block> {
        self.nested.filter(|_| matches!(self.presence, Presence::Block { .. }))
    }

    pub fn is_computed(&self) -> bool {
        matches!(self.presence, Presence::Default(_) | Presence::OptionalComputed | Presence::Computed)
    }

    /// `items` as a value of this list or set attribute.
    pub fn collect(&self, items: Vec<Value>) -> Value {
        if matches!(self.ty, Type::Set(_)) { Value::set_of(items) } else { Value::List(items) }
    }

    /// The description, followed by what the declaration itself says: limits, default and replacement.
    pub fn documentation(&self) -> String {
        let mut sentences = vec![self.description.clone()];
        sentences.extend(self.rules.iter().filter_map(|rule| rule.describe(&self.ty)));
        if let Presence::Default(default) = &self.presence
            && (!default.is_blank() || *default == Value::Bool(false))
        {
            sentences.push(format!("Defaults to `{}`.", super::value::json::to_json(default)));
        }
        if self.flags.keeps_outside_change {
            sentences.push("Without the argument, a value that someone else has set stays.".to_owned());
        }
        if self.flags.forces_replacement {
            sentences.push("Changing it replaces the resource.".to_owned());
        }
        sentences.join(" ")
    }
}
