//! The provider's own schemas, which tell adopt what it can hand over. A new type or argument needs no change here.

use std::collections::{BTreeMap, BTreeSet};

use super::config::Item;
use crate::tfplugin::schema::{Block, Presence};
use crate::tfplugin::{Catalog, Model, Provider};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ResourceMode {
    Managed,
    Data,
    Ephemeral,
}

impl ResourceMode {
    pub fn from_keyword(keyword: &str) -> Option<Self> {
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

pub struct Schemas {
    pub(super) provider: &'static Block,
    types: BTreeMap<(ResourceMode, String), &'static Block>,
}

impl Schemas {
    pub fn from_catalog<P: Provider>(catalog: &Catalog<P>) -> Self {
        let resources = catalog.resources.iter().map(|(name, ty)| (ResourceMode::Managed, name, ty.block()));
        let data = catalog.data_sources.iter().map(|(name, ty)| (ResourceMode::Data, name, ty.block()));
        let ephemerals =
            catalog.ephemerals.iter().map(|(name, ty)| (ResourceMode::Ephemeral, name, ty.block()));
        let types = resources.chain(data).chain(ephemerals);
        Self {
            provider: P::Config::block(),
            types: types.map(|(mode, name, block)| ((mode, name.clone()), block)).collect(),
        }
    }

    pub(super) fn schema(&self, mode: ResourceMode, ty: &str) -> Option<&'static Block> {
        self.types.get(&(mode, ty.to_owned())).copied()
    }

    /// A copy with only the types in `names`.
    pub(super) fn limited_to(&self, names: &BTreeSet<String>) -> Self {
        let mut types = self.types.clone();
        types.retain(|(_, name), _| names.contains(name));
        Self { provider: self.provider, types }
    }

    pub(super) fn type_names(&self) -> impl Iterator<Item = &str> {
        self.types.keys().map(|(_, name)| name.as_str())
    }
}

/// The path of the first thing in `item` that cannot be set under `schema`.
pub fn unsupported(schema: &Block, item: &Item) -> Option<String> {
    let name = item.name();
    let settable = schema.attributes.iter().find(|it| it.name == name && it.presence != Presence::Computed);
    let inner = match (&item.value, settable.map(|attribute| attribute.block())) {
        (Some(_), Some(None)) => None,
        (None, Some(Some(nested))) if item.keyword == "dynamic" => {
            item.blocks("content").flat_map(|content| &content.items).find_map(|it| unsupported(nested, it))
        }
        (None, Some(Some(nested))) => item.items.iter().find_map(|inner| unsupported(nested, inner)),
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

/// Whether an argument of that name is a secret, in `schema` or in one of its blocks.
pub fn is_sensitive(schema: &Block, name: &str) -> bool {
    let mut attributes = schema.attributes.iter();
    attributes.any(|it| {
        (it.name == name && it.flags.sensitive) || it.block().is_some_and(|it| is_sensitive(it, name))
    })
}
