//! The contents of a top-level block, once override files have been applied to it.

use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{self, Structure};

use super::file::{File, is_override};
use crate::cli::adopt::error::{Place, Result};
use crate::cli::adopt::names::OVERRIDE_PREFIX;
use crate::cli::adopt::served::name_of;

/// An argument or a nested block.
pub struct Item {
    pub structure: Structure,
    /// As the user wrote it.
    pub source: String,
    pub place: Place,
    comes_after_ours: bool,
}

impl Item {
    pub fn name(&self) -> &str {
        name_of(&self.structure)
    }

    pub fn value(&self) -> Option<&Expression> {
        self.structure.as_attribute().map(|attribute| &attribute.value)
    }

    /// What follows an argument's equals sign.
    pub fn value_source(&self) -> Option<&str> {
        self.value().and(self.source.split_once('=')).map(|(_, value)| value.trim())
    }

    /// Fails if a generated override of this item would itself be overridden.
    pub fn check_can_be_overridden(&self) -> Result<()> {
        match self.comes_after_ours {
            false => Ok(()),
            true => Err(self.place.error(format!(
                "this `{}` would win over the one that adopt writes, since override files apply in the order \
                 of their names. Rename the file to come before {OVERRIDE_PREFIX}, and run adopt again.",
                self.name()
            ))),
        }
    }
}

#[derive(Default)]
pub struct Body {
    pub items: Vec<Item>,
}

impl Body {
    pub fn new(file: &File, body: structure::Body) -> Self {
        let comes_after_ours = is_override(file.name()) && file.name() > OVERRIDE_PREFIX;
        let item = |structure: Structure| Item {
            source: file.source(structure.span()).to_owned(),
            place: file.place(structure.span()),
            structure,
            comes_after_ours,
        };
        Self { items: body.into_iter().map(item).collect() }
    }

    pub fn get(&self, name: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.name() == name)
    }

    /// Each argument replaces its namesake, and each block all those of its type.
    pub fn override_with(&mut self, other: Self) {
        self.items.retain(|item| other.get(item.name()).is_none());
        self.items.extend(other.items);
    }
}
