//! Rust types that an attribute can have.

use std::collections::{BTreeMap, BTreeSet};

use super::{Block, Rule};
use crate::tfplugin::{Type, Value};

/// A Rust type with a Terraform type and a meaning.
pub trait Attr: Clone + Default + Ord + Send + Sync + 'static {
    const SENSITIVE: bool = false;

    fn ty() -> Type;

    /// Cannot fail: the codec has checked the type, [`Attr::rules`] have checked the configuration, and
    /// state must open whatever it holds. Null and unknown give the default.
    fn from_value(value: &Value) -> Self;

    fn to_value(&self) -> Value;

    /// Whether `other` is another spelling of the same thing, and so no change.
    fn equivalent(&self, other: &Self) -> bool {
        self == other
    }

    /// What every configured value of this type must satisfy.
    fn rules() -> Vec<Rule> {
        Vec::new()
    }

    /// The attributes of the objects in it, if it holds any.
    fn nested() -> Option<&'static Block> {
        None
    }
}

impl Attr for String {
    fn ty() -> Type {
        Type::String
    }

    fn from_value(value: &Value) -> Self {
        value.as_str().unwrap_or_default().to_owned()
    }

    fn to_value(&self) -> Value {
        Value::String(self.clone())
    }
}

impl Attr for bool {
    fn ty() -> Type {
        Type::Bool
    }

    fn from_value(value: &Value) -> Self {
        *value == Value::Bool(true)
    }

    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }
}

macro_rules! integer {
    ($ty:ty) => {
        impl Attr for $ty {
            fn ty() -> Type {
                Type::Number
            }

            fn from_value(value: &Value) -> Self {
                match value {
                    Value::Integer(number) => Self::try_from(*number).unwrap_or_default(),
                    _ => 0,
                }
            }

            fn to_value(&self) -> Value {
                Value::Integer((*self).into())
            }

            fn rules() -> Vec<Rule> {
                vec![Rule::Whole { min: Self::MIN.into(), max: Self::MAX.into() }]
            }
        }
    };
}
integer!(i32);
integer!(i64);

/// What a container of `T` takes over from `T`.
macro_rules! like_its_items {
    () => {
        const SENSITIVE: bool = T::SENSITIVE;

        fn rules() -> Vec<Rule> {
            T::rules()
        }

        fn nested() -> Option<&'static Block> {
            T::nested()
        }
    };
}

impl<T: Attr> Attr for Option<T> {
    like_its_items!();

    fn ty() -> Type {
        T::ty()
    }

    fn from_value(value: &Value) -> Self {
        (!matches!(value, Value::Null | Value::Unknown)).then(|| T::from_value(value))
    }

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    fn equivalent(&self, other: &Self) -> bool {
        match (self, other) {
            (Some(a), Some(b)) => a.equivalent(b),
            _ => self == other,
        }
    }
}

impl<T: Attr> Attr for Vec<T> {
    like_its_items!();

    fn ty() -> Type {
        Type::List(Box::new(T::ty()))
    }

    fn from_value(value: &Value) -> Self {
        value.items().iter().map(T::from_value).collect()
    }

    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }
}

impl<T: Attr> Attr for BTreeSet<T> {
    like_its_items!();

    fn ty() -> Type {
        Type::Set(Box::new(T::ty()))
    }

    fn from_value(value: &Value) -> Self {
        value.items().iter().map(T::from_value).collect()
    }

    fn to_value(&self) -> Value {
        Value::set_of(self.iter().map(T::to_value).collect())
    }
}

/// A null member counts as absent, as it does for other providers.
impl<T: Attr> Attr for BTreeMap<String, T> {
    like_its_items!();

    fn ty() -> Type {
        Type::Map(Box::new(T::ty()))
    }

    fn from_value(value: &Value) -> Self {
        let Value::Map(members) = value else { return Self::new() };
        let present = members.iter().filter(|(_, member)| !member.is_null());
        present.map(|(name, member)| (name.clone(), T::from_value(member))).collect()
    }

    fn to_value(&self) -> Value {
        Value::Map(self.iter().map(|(name, member)| (name.clone(), member.to_value())).collect())
    }
}

/// Declares a string type with a meaning of its own. The braces take further items of [`Attr`].
macro_rules! text {
    ($(#[$meta:meta])* $vis:vis struct $name:ident { $($items:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        $vis struct $name(pub String);

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl $crate::tfplugin::Attr for $name {
            fn ty() -> $crate::tfplugin::Type {
                $crate::tfplugin::Type::String
            }

            fn from_value(value: &$crate::tfplugin::Value) -> Self {
                value.as_str().unwrap_or_default().into()
            }

            fn to_value(&self) -> $crate::tfplugin::Value {
                $crate::tfplugin::Value::String(self.0.clone())
            }

            $($items)*
        }
    };
}
pub(crate) use text;

/// Declares an enum whose variants are written as strings. The first is its `Default`.
macro_rules! choice {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $(#[$first_meta:meta])* $first:ident = $first_text:literal,
        $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        $vis enum $name {
            $(#[$first_meta])* #[default] $first,
            $($(#[$variant_meta])* $variant,)*
        }

        impl $crate::tfplugin::Attr for $name {
            fn ty() -> $crate::tfplugin::Type {
                $crate::tfplugin::Type::String
            }

            fn from_value(value: &$crate::tfplugin::Value) -> Self {
                match value.as_str() {
                    $(Some($text) => Self::$variant,)*
                    _ => Self::$first,
                }
            }

            fn to_value(&self) -> $crate::tfplugin::Value {
                let text = match self {
                    Self::$first => $first_text,
                    $(Self::$variant => $text,)*
                };
                $crate::tfplugin::Value::String(text.to_owned())
            }

            fn rules() -> Vec<$crate::tfplugin::schema::Rule> {
                vec![$crate::tfplugin::schema::Rule::OneOf(vec![$first_text, $($text),*])]
            }
        }
    };
}
pub(crate) use choice;
