//! Declaring a type once, for its struct, its schema, its codec and its docs.

use std::marker::PhantomData;

use super::{Attr, Block};
use crate::tfplugin::Value;

/// A struct declared with [`model!`].
pub trait Model: Attr {
    fn block() -> &'static Block;

    /// Every attribute at its declared default.
    fn with_defaults() -> Self {
        Self::from_value(&Self::block().with_defaults(&Value::Null))
    }
}

/// Names an attribute of the model `M` whose Rust type is `T`, such as `Key::policy`.
pub struct Field<M, T>(&'static str, PhantomData<fn(M) -> T>);

impl<M, T> Field<M, T> {
    pub const fn new(name: &'static str) -> Self {
        Self(name, PhantomData)
    }

    pub fn name(self) -> &'static str {
        self.0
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

    /// The model, with every unknown read as null.
    pub fn known_part(&self) -> M {
        M::from_value(&self.value)
    }
}

/// Declares a struct, its schema and a [`Field`] for each attribute. Doc comments become the descriptions.
///
/// ```text
/// model! {
///     /// A friendly name for a key.
///     pub struct Alias {
///         /// Starts with `alias/`.
///         name: String = required().length(7, 256).forces_replacement(),
///         /// ARN of the alias.
///         arn: String = computed(),
///     }
/// }
/// ```
macro_rules! model {
    ($(#[doc = $doc:literal])* $vis:vis struct $name:ident {
        $($(#[doc = $field_doc:literal])* $field:ident: $ty:ty = $spec:expr,)*
    }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        $vis struct $name {
            $($(#[doc = $field_doc])* pub $field: $ty,)*
        }

        #[allow(non_upper_case_globals, dead_code)]
        impl $name {
            $(pub const $field: $crate::tfplugin::Field<Self, $ty> = $crate::tfplugin::Field::new(stringify!($field));)*
        }

        impl $crate::tfplugin::Model for $name {
            fn block() -> &'static $crate::tfplugin::schema::Block {
                #[allow(unused_imports)]
                use $crate::tfplugin::schema::{Block, spec::*};
                static BLOCK: std::sync::LazyLock<Block> = std::sync::LazyLock::new(|| {
                    let attributes = vec![$(Spec::<$ty>::named($spec, stringify!($field), concat!($($field_doc),*))),*];
                    Block::new(concat!($($doc),*).trim().to_owned(), attributes)
                });
                &BLOCK
            }
        }

        impl $crate::tfplugin::Attr for $name {
            fn ty() -> $crate::tfplugin::Type {
                <Self as $crate::tfplugin::Model>::block().ty.clone()
            }

            fn from_value(value: &$crate::tfplugin::Value) -> Self {
                Self { $($field: $crate::tfplugin::Attr::from_value(value.get(stringify!($field))),)* }
            }

            fn to_value(&self) -> $crate::tfplugin::Value {
                let members = [$((stringify!($field).to_owned(), $crate::tfplugin::Attr::to_value(&self.$field))),*];
                $crate::tfplugin::Value::Map(members.into())
            }

            fn nested() -> Option<&'static $crate::tfplugin::schema::Block> {
                Some(<Self as $crate::tfplugin::Model>::block())
            }
        }
    };
}
pub(crate) use model;
