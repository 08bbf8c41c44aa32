//! Says what expressions refer to: provider configurations, resources and their attributes.

use std::fmt;

use super::syntax::{Expr, Item, Shape};
use crate::cli::adopt::error::{Location, Result};
use crate::cli::adopt::schemas::ResourceMode;

/// `None` is a provider's default configuration.
pub type Alias = Option<String>;

/// Such as `aws`, `aws.west` or, in OpenTofu, `aws.by_region[each.key]`.
#[derive(Clone, Debug)]
pub struct ProviderRef {
    pub name: String,
    pub alias: Alias,
    pub key: Option<String>,
}

impl ProviderRef {
    pub fn new(name: &str, alias: &Alias) -> Self {
        Self { name: name.to_owned(), alias: alias.clone(), key: None }
    }

    /// JSON files and old modules write the reference in quotes.
    pub fn parse(expr: &Expr) -> Option<Self> {
        let key = || Some(expr.source.split_once('[')?.1.strip_suffix(']')?.trim().to_owned());
        match &expr.shape {
            Shape::String(text) => Self::parse(&Expr::parse(text)?),
            Shape::Reference(names) => match names.as_slice() {
                [name] => Some(Self::new(name, &None)),
                [name, alias] => Some(Self { name: name.clone(), alias: Some(alias.clone()), key: key() }),
                _ => None,
            },
            _ => None,
        }
    }

    /// The same configuration of another provider.
    pub fn renamed(&self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self.clone() }
    }
}

impl fmt::Display for ProviderRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))?;
        self.key.iter().try_for_each(|key| write!(f, "[{key}]"))
    }
}

/// The entries of a `providers` argument: each configuration as the child names it, and as the parent does.
pub fn provider_map(item: &Item) -> Result<Vec<(ProviderRef, ProviderRef)>> {
    let entries = match item.value.as_ref().map(|value| &value.shape) {
        Some(Shape::Object(entries)) => entries
            .iter()
            .map(|(key, value)| ProviderRef::parse(key).zip(ProviderRef::parse(value)))
            .collect(),
        _ => None,
    };
    entries.ok_or_else(|| {
        item.location.error("`providers` must be a map such as { aws = aws.west }. Write it as one.")
    })
}

/// The address of a module or resource in the configuration: `text` without its instance keys.
pub fn address(text: &str) -> Option<String> {
    address_in(&Expr::parse(text)?)
}

pub fn address_in(expr: &Expr) -> Option<String> {
    match &expr.shape {
        Shape::String(text) => address(text),
        Shape::Reference(names) => Some(names.join(".")),
        _ => None,
    }
}

/// An attribute that an expression reads from a resource.
pub struct AttributeRead {
    pub resource: String,
    pub attribute: String,
    pub location: Location,
}

/// The attributes that `block` reads. It follows `self`, `each.value`, `ignore_changes` and the variables of `for`, but
/// not locals or outputs.
pub fn reads(block: &Item) -> Vec<AttributeRead> {
    let mut found = Vec::new();
    let own = match (ResourceMode::from_keyword(&block.keyword), block.labels.as_slice()) {
        (Some(mode), [ty, name]) => Some(mode.address(ty, name)),
        _ => None,
    };
    for ignored in block.blocks("lifecycle").filter_map(|lifecycle| lifecycle.get("ignore_changes")) {
        for path in ignored.value.iter().flat_map(Expr::elements).filter_map(address_in) {
            let (attribute, location) =
                (path.split('.').next().unwrap_or_default().to_owned(), ignored.location.clone());
            found.extend(own.clone().map(|resource| AttributeRead { resource, attribute, location }));
        }
    }
    let each_value = block.get("for_each").and_then(|item| match &item.value.as_ref()?.shape {
        Shape::Reference(names) if names.len() == address_length(names) => Some(names.join(".")),
        _ => None,
    });
    let read = |names: &[String], location: &Location| {
        let (resource, length) = match names {
            [first, ..] if first == "self" => (own.clone()?, 1),
            [first, second, ..] if first == "each" && second == "value" => (each_value.clone()?, 2),
            _ => (names.get(..address_length(names))?.join("."), address_length(names)),
        };
        Some(AttributeRead { resource, attribute: names.get(length)?.clone(), location: location.clone() })
    };
    for argument in block.arguments() {
        found.extend(argument.references.iter().filter_map(|names| read(names, &argument.location)));
    }
    found
}

/// How many of `names` it takes to name a resource.
fn address_length(names: &[String]) -> usize {
    if names.first().is_some_and(|first| first == "data" || first == "ephemeral") { 3 } else { 2 }
}
