//! The right-hand side of an attribute in [`model!`](super::model).

use std::marker::PhantomData;

use super::{Attr, Attribute, Flags, Presence, Rule};
use crate::tfplugin::Value;

pub struct Spec<T> {
    presence: Presence,
    flags: Flags,
    rules: Vec<Rule>,
    replaces_when: fn(&Value, &Value) -> bool,
    description: &'static str,
    ty: PhantomData<T>,
}

pub fn required<T: Attr>() -> Spec<T> {
    Spec::new(Presence::Required)
}

pub fn optional<T: Attr>() -> Spec<Option<T>> {
    Spec::new(Presence::Optional)
}

pub fn default<T: Attr>(value: impl Into<T>) -> Spec<T> {
    Spec::new(Presence::Default(value.into().to_value()))
}

/// Optional, and empty when omitted. Unlike [`optional`], it takes a stored `""`, `{}`, `0` or `false`
/// for "omitted", which is how older providers store it.
pub fn empty_by_default<T: Attr>() -> Spec<T> {
    default(T::default())
}

pub fn optional_computed<T: Attr>() -> Spec<T> {
    Spec::new(Presence::OptionalComputed)
}

pub fn computed<T: Attr>() -> Spec<T> {
    Spec::new(Presence::Computed)
}

/// An `Option` of a model is one block; a `Vec` or a `BTreeSet` is any number of them.
pub fn block<T: Attr>() -> Spec<T> {
    blocks(0, 0)
}

pub fn blocks<T: Attr>(min: u32, max: u32) -> Spec<T> {
    Spec::new(Presence::Block { min, max })
}

impl<T: Attr> Spec<T> {
    fn new(presence: Presence) -> Self {
        let flags = Flags { sensitive: T::SENSITIVE, ..Flags::default() };
        Self {
            presence,
            flags,
            rules: Vec::new(),
            replaces_when: |_, _| false,
            description: "",
            ty: PhantomData,
        }
    }

    pub fn forces_replacement(mut self) -> Self {
        self.flags.forces_replacement = true;
        self
    }

    /// For an attribute of which only some changes force replacement. The planned value may be unknown.
    pub fn replaces_when(self, test: fn(prior: &Value, planned: &Value) -> bool) -> Self {
        Self { replaces_when: test, ..self }
    }

    /// Reaches create and update, and is null in every plan and state.
    pub fn write_only(mut self) -> Self {
        self.flags.write_only = true;
        self
    }

    /// A configured `""` counts as omitted, since modules pass it for "not set".
    pub fn empty_is_omitted(mut self) -> Self {
        self.flags.empty_is_omitted = true;
        self
    }

    /// Others are expected to change it, so a return to its earlier value is no sign of a stale read.
    pub fn volatile(mut self) -> Self {
        self.flags.volatile = true;
        self
    }

    /// For an argument with a default: omitting it resets what Terraform wrote, but not what someone else has set.
    pub fn keeps_outside_change(mut self) -> Self {
        self.flags.keeps_outside_change = true;
        self
    }

    pub fn between(self, min: i64, max: i64) -> Self {
        self.rule(Rule::Between { min, max })
    }

    pub fn length(self, min: usize, max: usize) -> Self {
        self.rule(Rule::Length { min, max })
    }

    /// For a list that may grow: unlike a [`choice!`](super::choice), state can hold other values.
    pub fn one_of(self, allowed: impl IntoIterator<Item = &'static str>) -> Self {
        self.rule(Rule::OneOf(allowed.into_iter().collect()))
    }

    pub fn check(self, check: fn(&str) -> Result<(), String>) -> Self {
        self.rule(Rule::Text(check))
    }

    /// The description of an attribute that several types share. A doc comment is added after it.
    pub fn described(mut self, description: &'static str) -> Self {
        self.description = description;
        self
    }

    fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    pub fn named(mut self, name: &'static str, doc_comment: &str) -> Attribute {
        self.rules.extend(T::rules());
        Attribute {
            name,
            description: format!("{}{doc_comment}", self.description).trim().to_owned(),
            ty: T::ty(),
            nested: T::nested(),
            presence: self.presence,
            flags: self.flags,
            rules: self.rules,
            replaces_when: self.replaces_when,
            equivalent: |a, b| T::from_value(a).equivalent(&T::from_value(b)),
        }
    }
}
