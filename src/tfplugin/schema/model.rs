//! Declaring a type once, for its struct, its schema, its codec and its docs.

use std::marker::PhantomData;

use super::{Attr, Attribute, Block};
use crate::tfplugin::Value;

/// A struct declared with [`model!`].
pub trait Model: Attr {
    fn block() -> &'static Block;

    /// Its own attributes, and then those of the models that it embeds.
    fn attributes() -> Vec<Attribute>;

    /// The attributes that it shares with `E`. Those that it lacks are empty.
    fn part<E: Model>(&self) -> E {
        E::from_value(&self.to_value())
    }

    /// Sets the attributes that it shares with `E`.
    fn set_part<E: Model>(&mut self, part: &E) {
        let (mut whole, part) = (self.to_value(), part.to_value());
        E::block().attributes.iter().for_each(|each| whole.set(each.name, part.get(each.name).clone()));
        *self = Self::from_value(&whole);
    }

    /// Every attribute at its declared default.
    fn with_defaults() -> Self {
        Self::from_value(&Self::block().with_defaults(&Value::Null))
    }
}

/// A model that has the attributes of `E`, through `..name: E`.
pub trait Embeds<E>: Model {}

/// Names an attribute of the model `M` whose Rust type is `T`, such as `Key::policy`.
pub struct Field<M, T>(&'static str, PhantomData<fn(M) -> T>);

impl<M, T> Field<M, T> {
    /// A name that Rust reserves is declared raw, as in `r#type`.
    pub const fn new(name: &'static str) -> Self {
        Self(if let [b'r', b'#', ..] = name.as_bytes() { name.split_at(2).1 } else { name }, PhantomData)
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    /// The same attribute, in a model that embeds this one.
    pub fn of<O: Embeds<M>>(self) -> Field<O, T> {
        Field::new(self.0)
    }

    /// The same attribute, in a model that may have it.
    pub fn within<O: Model>(self) -> Option<Field<O, T>> {
        O::block().attributes.iter().any(|each| each.name == self.0).then(|| Field::new(self.0))
    }
}

impl<M, T> Clone for Field<M, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M, T> Copy for Field<M, T> {}

/// A model of which parts may be unknown until apply.
pub struct Draft<M> {
    pub(in crate::tfplugin) value: Value,
    model: PhantomData<fn() -> M>,
}

impl<M: Model> Draft<M> {
    pub fn new(value: Value) -> Self {
        Self { value, model: PhantomData }
    }

    /// `None` if any of it is unknown.
    pub fn get<T: Attr>(&self, field: Field<M, T>) -> Option<T> {
        let value = self.value.get(field.name());
        value.is_known().then(|| T::from_value(value))
    }

    /// Whether it is certainly not null.
    pub fn has<T>(&self, field: Field<M, T>) -> bool {
        !matches!(self.value.get(field.name()), Value::Null | Value::Unknown)
    }

    /// Whether it is certainly null.
    pub fn lacks<T>(&self, field: Field<M, T>) -> bool {
        self.value.get(field.name()).is_null()
    }

    /// The names of the attributes that hold an unknown.
    pub fn unknown(&self) -> Vec<&'static str> {
        let names = M::block().attributes.iter().map(|attribute| attribute.name);
        names.filter(|name| !self.value.get(name).is_known()).collect()
    }

    /// Whether `name` is a list of blocks in which nothing is unknown, other than the `excused` attributes.
    pub fn is_known_but_for(&self, name: &str, excused: &[&str]) -> bool {
        let is_known = |block: &Value| match block {
            Value::Map(members) => {
                members.iter().all(|(name, it)| it.is_known() || excused.contains(&&**name))
            }
            _ => false,
        };
        matches!(self.value.get(name), Value::List(blocks) if blocks.iter().all(is_known))
    }

    /// The model, with every unknown read as null.
    pub fn known_part(&self) -> M {
        M::from_value(&self.value)
    }
}

/// Declares a struct, its schema and a [`Field`] for each attribute. Doc comments become the descriptions.
/// `..name: Type` embeds another model, whose attributes stand beside the others in the schema.
///
/// ```text
/// model! {
///     /// A friendly name for a key.
///     pub struct Alias {
///         /// Starts with `alias/`.
///         name: String = required().length(7, 256).forces_replacement(),
///         /// ARN of the alias.
///         arn: String = computed(),
///         ..location: Location,
///     }
/// }
/// ```
macro_rules! model {
    ($(#[doc = $doc:literal])* $vis:vis struct $name:ident {
        $($(#[doc = $field_doc:literal])* $field:ident: $ty:ty = $spec:expr,)*
        $(..$part:ident: $part_ty:ty,)*
    }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        $vis struct $name {
            $($(#[doc = $field_doc])* pub $field: $ty,)*
            $(pub $part: $part_ty,)*
        }

        $(impl $crate::tfplugin::Embeds<$part_ty> for $name {})*

        #[allow(non_upper_case_globals, dead_code)]
        impl $name {
            $(pub const $field: $crate::tfplugin::Field<Self, $ty> = $crate::tfplugin::Field::new(stringify!($field));)*
        }

        impl $crate::tfplugin::Model for $name {
            fn block() -> &'static $crate::tfplugin::schema::Block {
                use $crate::tfplugin::schema::Block;
                static BLOCK: std::sync::LazyLock<Block> =
                    std::sync::LazyLock::new(|| Block::new(concat!($($doc),*).trim().to_owned(), <$name as $crate::tfplugin::Model>::attributes()));
                &BLOCK
            }

            fn attributes() -> Vec<$crate::tfplugin::schema::Attribute> {
                #[allow(unused_imports)]
                use $crate::tfplugin::schema::spec::*;
                let own = [$(Spec::<$ty>::named($spec, Self::$field.name(), concat!($($field_doc),*))),*];
                own.into_iter()$(.chain(<$part_ty as $crate::tfplugin::Model>::attributes()))*.collect()
            }
        }

        impl $crate::tfplugin::Attr for $name {
            fn ty() -> $crate::tfplugin::Type {
                <Self as $crate::tfplugin::Model>::block().ty.clone()
            }

            fn from_value(value: &$crate::tfplugin::Value) -> Self {
                Self {
                    $($field: $crate::tfplugin::Attr::from_value(value.get(Self::$field.name())),)*
                    $($part: $crate::tfplugin::Attr::from_value(value),)*
                }
            }

            fn to_value(&self) -> $crate::tfplugin::Value {
                let members = [$((Self::$field.name().to_owned(), $crate::tfplugin::Attr::to_value(&self.$field))),*];
                $crate::tfplugin::Value::Map(members.into())$(.joined($crate::tfplugin::Attr::to_value(&self.$part)))*
            }

            fn nested() -> Option<&'static $crate::tfplugin::schema::Block> {
                Some(<Self as $crate::tfplugin::Model>::block())
            }
        }
    };
}
pub(crate) use model;
