//! The source addresses of this provider and hashicorp/aws, and the local names that a module gives them in
//! `required_providers`.

use std::fmt;
use std::str::FromStr;

use super::config::{Alias, Module, ProviderBlock};
use super::error::Result;

const OUR_NAME: &str = "hardened";
const AWS_NAME: &str = "aws";

/// The address by which configurations require this provider.
#[derive(Clone, Debug)]
pub struct Source(String);

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let is_part = |part: &str| {
            !part.is_empty() && part.chars().all(|it| it.is_alphanumeric() || "-_.:".contains(it))
        };
        let parts = Vec::from_iter(text.split('/'));
        match matches!(parts.as_slice(), [_, OUR_NAME] | [_, _, OUR_NAME]) && parts.into_iter().all(is_part) {
            true => Ok(Self(text.to_owned())),
            false => {
                Err(format!("write a provider's address, such as terraform.example.com/team/{OUR_NAME}"))
            }
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Source {
    pub fn built_in() -> Self {
        Self(crate::ADDRESS.to_owned())
    }

    pub(super) fn required_by(module: &Module) -> Option<Self> {
        module.requirements.values().find_map(|requirement| requirement.source.as_ref()?.parse().ok())
    }

    /// The module's own name for this provider, or else the usual one.
    pub(super) fn name_in<'a>(&self, module: &'a Module) -> &'a str {
        let mut requirements = module.requirements.iter();
        let own = requirements.find(|(_, it)| it.source.as_ref().is_some_and(|source| self.is(source)));
        own.map_or(OUR_NAME, |(name, _)| name)
    }

    pub(super) fn block_in<'a>(&self, module: &'a Module, alias: &Alias) -> Option<&'a ProviderBlock> {
        module.providers.get(&(self.name_in(module).to_owned(), alias.clone()))
    }

    /// Fails if the module gives the name that the generated files would use to another provider.
    pub(super) fn check_name_in(&self, module: &Module) -> Result<()> {
        let Some(requirement) = module.requirements.get(self.name_in(module)) else { return Ok(()) };
        match &requirement.source {
            Some(other) if !self.is(other) => Err(requirement.location.error(format!(
                "`{OUR_NAME}` is {other:?} here, and adopt would use \"{self}\". Change the one, or give the other \
                 with --source."
            ))),
            _ => Ok(()),
        }
    }

    fn is(&self, other: &str) -> bool {
        let short = |address: &str| {
            let address = address.to_lowercase();
            address
                .trim_start_matches("registry.terraform.io/")
                .trim_start_matches("registry.opentofu.org/")
                .to_owned()
        };
        short(&self.0) == short(other)
    }
}

/// Whether `name` stands for hashicorp/aws in `module`, from whichever registry.
pub fn is_hashicorp_aws(module: &Module, name: &str) -> bool {
    match module.requirements.get(name).and_then(|requirement| requirement.source.as_ref()) {
        None => name == AWS_NAME,
        Some(source) => {
            let source = source.to_lowercase();
            let mut parts = source.rsplit('/');
            parts.next() == Some(AWS_NAME)
                && matches!(parts.next(), None | Some("hashicorp" | "opentofu" | "-"))
        }
    }
}

/// The blocks of hashicorp/aws in `module`.
pub fn aws_blocks(module: &Module) -> impl Iterator<Item = (&Alias, &ProviderBlock)> {
    let blocks = module.providers.iter().filter(|((name, _), _)| is_hashicorp_aws(module, name));
    blocks.map(|((_, alias), block)| (alias, block))
}

pub fn aws_block<'a>(module: &'a Module, alias: &Alias) -> Option<&'a ProviderBlock> {
    aws_blocks(module).find(|(its, _)| *its == alias).map(|(_, block)| block)
}

/// Every name that `module` may use for either provider.
pub fn both_names<'a>(module: &'a Module, source: &Source) -> impl Iterator<Item = &'a str> + use<'a> {
    let aws = module.requirements.keys().map(String::as_str).filter(|name| is_hashicorp_aws(module, name));
    aws.chain([AWS_NAME, source.name_in(module)])
}
