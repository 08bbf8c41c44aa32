//! Text that must never be shown.

use std::fmt;

use super::Attr;
use crate::tfplugin::{Type, Value};

/// A sensitive string. It has no `Display`, and its `Debug` is redacted.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(sensitive)")
    }
}

impl Attr for Secret {
    const SENSITIVE: bool = true;

    fn ty() -> Type {
        Type::String
    }

    fn from_value(value: &Value) -> Self {
        Self(String::from_value(value))
    }

    fn to_value(&self) -> Value {
        self.0.to_value()
    }
}
