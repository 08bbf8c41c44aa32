//! What the provider serves, read from its own schemas.

use std::collections::BTreeMap;

use hcl_edit::structure::Structure;

use crate::tfplugin::schema::{Block, Presence};
use crate::tfplugin::{Catalog, Model, Provider};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Managed,
    Data,
    Ephemeral,
}

impl Mode {
    pub fn of_keyword(keyword: &str) -> Option<Self> {
        [Self::Managed, Self::Data, Self::Ephemeral].into_iter().find(|mode| mode.keyword() == keyword)
    }

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Managed => "resource",
            Self::Data => "data",
            Self::Ephemeral => "ephemeral",
        }
    }

    pub fn address(self, ty: &str, name: &str) -> String {
        match self {
            Self::Managed => format!("{ty}.{name}"),
            _ => format!("{}.{ty}.{name}", self.keyword()),
        }
    }
}

pub struct Served {
    pub(super) provider: &'static Block,
    types: BTreeMap<(Mode, String), &'static Block>,
}

impl Served {
    pub fn by<P: Provider>(catalog: &Catalog<P>) -> Self {
        let resources = catalog.resources.iter().map(|(name, ty)| (Mode::Managed, name, ty.block()));
        let data = catalog.data_sources.iter().map(|(name, ty)| (Mode::Data, name, ty.block()));
        let ephemerals = catalog.ephemerals.iter().map(|(name, ty)| (Mode::Ephemeral, name, ty.block()));
        let types = resources.chain(data).chain(ephemerals);
        Self {
            provider: P::Config::block(),
            types: types.map(|(mode, name, block)| ((mode, name.clone()), block)).collect(),
        }
    }

    pub(super) fn schema(&self, mode: Mode, ty: &str) -> Option<&'static Block> {
        self.types.get(&(mode, ty.to_owned())).copied()
    }

    pub(super) fn type_names(&self) -> impl Iterator<Item = &str> {
        self.types.keys().map(|(_, name)| name.as_str())
    }
}

/// The argument or block type that `structure` sets. A `dynamic` block sets the one that it is labelled with.
pub fn name_of(structure: &Structure) -> &str {
    match structure {
        Structure::Attribute(attribute) => attribute.key.as_str(),
        Structure::Block(block) => match block.labels.first() {
            Some(label) if block.has_ident("dynamic") => label.as_str(),
            _ => block.ident.as_str(),
        },
    }
}

/// The path of the first thing in `structure` that cannot be set under `schema`.
pub fn unsupported(schema: &Block, structure: &Structure) -> Option<String> {
    let name = name_of(structure);
    let settable = schema.attributes.iter().find(|it| it.name == name && it.presence != Presence::Computed);
    let inner = match (structure, settable.map(|attribute| attribute.block())) {
        (Structure::Attribute(_), Some(None)) => None,
        (Structure::Block(block), Some(Some(nested))) if block.has_ident("dynamic") => {
            let mut contents = block.body.get_blocks("content").flat_map(|content| &content.body);
            contents.find_map(|inner| unsupported(nested, inner))
        }
        (Structure::Block(block), Some(Some(nested))) => {
            block.body.iter().find_map(|inner| unsupported(nested, inner))
        }
        _ => return Some(name.to_owned()),
    };
    inner.map(|inner| format!("{name}.{inner}"))
}

pub fn required(schema: &Block) -> impl Iterator<Item = &'static str> {
    let attributes = schema.attributes.iter();
    attributes
        .filter(|it| matches!(it.presence, Presence::Required | Presence::Block { min: 1.., .. }))
        .map(|it| it.name)
}

pub fn has_attribute(schema: &Block, name: &str) -> bool {
    schema.attributes.iter().any(|attribute| attribute.name == name)
}
