//! Limits on a configured value. One rule gives both the check and its sentence in the docs.

use crate::tfplugin::{Type, Value};

/// Applies to a single value, or to each element of a collection.
pub enum Rule {
    /// Fits the attribute's Rust integer type.
    Whole {
        min: i64,
        max: i64,
    },
    Between {
        min: i64,
        max: i64,
    },
    /// In characters.
    Length {
        min: usize,
        max: usize,
    },
    OneOf(Vec<&'static str>),
    /// The message must not quote a value that could be secret.
    Text(fn(&str) -> Result<(), String>),
}

impl Rule {
    /// Passes over unknowns: validation runs again once they are known.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        match (self, value) {
            (_, Value::List(items)) => items.iter().try_for_each(|item| self.check(item)),
            (_, Value::Map(members)) => members.values().try_for_each(|member| self.check(member)),
            (Self::Whole { .. }, Value::Decimal(number)) => Err(format!("Use a whole number, not {number}.")),
            (Self::Whole { min, max } | Self::Between { min, max }, Value::Integer(number))
                if !(min..=max).contains(&number) =>
            {
                Err(format!("Use a number from {min} to {max}, not {number}."))
            }
            (Self::Length { min, max }, Value::String(text)) => match text.chars().count() {
                length if (*min..=*max).contains(&length) => Ok(()),
                length => Err(format!("Use {min} to {max} characters; this has {length}.")),
            },
            (Self::OneOf(allowed), Value::String(text)) if !allowed.contains(&text.as_str()) => {
                Err(format!("{text:?} is not accepted. Use one of: {}.", allowed.join(", ")))
            }
            (Self::Text(check), Value::String(text)) => check(text),
            _ => Ok(()),
        }
    }

    /// Its sentence, for an attribute of type `ty`.
    pub fn describe(&self, ty: &Type) -> Option<String> {
        match self {
            Self::Between { min, max } => Some(format!("From {min} to {max}.")),
            Self::Length { max, .. } if *ty == Type::String => Some(format!("At most {max} characters.")),
            Self::Length { max, .. } => Some(format!("At most {max} characters for each value.")),
            Self::OneOf(allowed) => Some(format!("Values: `{}`.", allowed.join("`, `"))),
            Self::Whole { .. } | Self::Text(_) => None,
        }
    }
}
