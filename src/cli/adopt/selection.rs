//! Decides which resources are handed over.
//!
//! A block is handed over if it is in scope, uses nothing that this provider lacks, and its provider configuration
//! can be mirrored. Otherwise it stays, with a reason. One that was handed over earlier never goes back unasked.

use std::collections::{BTreeMap, BTreeSet};

use super::config::{Module, Resource};
use super::error::{Error, Result};
use super::record::{Record, Scope, type_of};
use super::schemas::{self, ResourceMode, Schemas};
use super::source::{Source, is_hashicorp_aws};
use super::text::shell_word;
use super::tree::Tree;
use super::wiring::{ProviderConfig, Wiring};

/// What core reads from a resource block, and does not send to the provider.
const META_ARGUMENTS: [&str; 7] =
    ["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    HandedOver,
    /// Its module is also called from this address, which is in scope. Both calls share one override.
    HandedOverWith(String),
    /// The user's own files give it to this provider.
    AlreadyOurs,
    OutOfScope,
    Stays(String),
}

impl Verdict {
    pub fn is_handed_over(&self) -> bool {
        matches!(self, Self::HandedOver | Self::HandedOverWith(_))
    }
}

/// By the address of the module, and then by the address within it.
pub type Verdicts = BTreeMap<(String, String), Verdict>;

#[derive(Default)]
pub struct Selection {
    pub verdicts: Verdicts,
    /// The resources to override: each one's folder, and its address there.
    pub overridden: BTreeSet<(usize, String)>,
    /// The full addresses of those resources.
    pub adopted: BTreeSet<String>,
    pub wiring: Wiring,
}

impl Selection {
    pub fn overrides_in(&self, folder: usize) -> bool {
        self.overridden.range((folder, String::new())..(folder + 1, String::new())).next().is_some()
    }

    pub fn make(tree: &Tree, record: &Record, source: &Source, schemas: &Schemas) -> Result<Self> {
        if let Some(address) =
            record.adopted.iter().find(|it| !schemas.type_names().any(|ty| ty == type_of(it)))
        {
            return Err(Error(format!(
                "{address} was handed over by a later release, and this one does not serve its type. Run that release."
            )));
        }
        let mut selection = Self::default();
        let mut wired: BTreeMap<ProviderConfig, std::result::Result<(), String>> = BTreeMap::new();
        for (index, folder) in tree.folders.iter().enumerate() {
            for (inner, resource) in &folder.module.resources {
                let addresses = Vec::from_iter(tree.nodes_of(folder).map(|node| node.address_of(inner)));
                let first = |scope| addresses.iter().find(|address| record.scope(address) == scope);
                let verdict = if resource.provider.name == source.name_in(&folder.module) {
                    Verdict::AlreadyOurs
                } else if !is_hashicorp_aws(&folder.module, &resource.provider.name) {
                    match addresses.iter().find(|address| record.adopted.contains(*address)) {
                        Some(ours) => {
                            return Err(would_go_back_error(
                                ours,
                                &format!(
                                    "it names the provider `{}`, which is not hashicorp/aws",
                                    resource.provider.name
                                ),
                            ));
                        }
                        None => continue,
                    }
                } else if let Some(chosen) = first(Scope::In) {
                    if let Some(handed_back) = first(Scope::HandedBack) {
                        return Err(shared_block_error(chosen, handed_back));
                    }
                    let fit = check_supported(&folder.module, inner, resource).and_then(|()| {
                        let config = (index, resource.provider.alias.clone());
                        let wire = || Wiring::for_config(tree, config.clone(), source, schemas);
                        wired
                            .entry(config.clone())
                            .or_insert_with(|| wire().map(|it| selection.wiring.extend(it)))
                            .clone()
                    });
                    match (fit, addresses.iter().find(|address| record.adopted.contains(*address))) {
                        (Ok(()), _) => Verdict::HandedOver,
                        (Err(reason), Some(ours)) if resource.mode == ResourceMode::Managed => {
                            return Err(would_go_back_error(ours, &reason));
                        }
                        (Err(reason), _) => Verdict::Stays(reason),
                    }
                } else {
                    Verdict::OutOfScope
                };
                for (node, address) in tree.nodes_of(folder).zip(&addresses) {
                    let verdict = match (&verdict, record.scope(address)) {
                        (Verdict::HandedOver, Scope::Out) => {
                            Verdict::HandedOverWith(first(Scope::In).cloned().unwrap_or_default())
                        }
                        _ => verdict.clone(),
                    };
                    selection.verdicts.insert((node.address(), inner.clone()), verdict);
                }
                if verdict.is_handed_over() {
                    selection.overridden.insert((index, inner.clone()));
                    selection.adopted.extend(addresses);
                }
            }
        }
        Ok(selection)
    }
}

/// Fails with the reason if `resource` would not work the same under this provider.
fn check_supported(module: &Module, address: &str, resource: &Resource) -> std::result::Result<(), String> {
    if resource.mode == ResourceMode::Ephemeral {
        return Err("Terraform ignores overrides of ephemeral blocks. It has no state to lose".to_owned());
    }
    for item in resource.body.items.iter().filter(|item| !META_ARGUMENTS.contains(&item.name())) {
        if let Some(path) = schemas::unsupported(resource.schema, item) {
            return Err(format!("it sets `{path}` ({}), which this provider does not take", item.location));
        }
    }
    if let Some(name) = schemas::required(resource.schema).find(|name| resource.body.get(name).is_none()) {
        return Err(format!("it does not set `{name}`, which this provider requires"));
    }
    let mut reads = module.reads.get(address).into_iter().flatten();
    if let Some((name, location)) = reads.find(|(name, _)| !schemas::has_attribute(resource.schema, name)) {
        return Err(format!("{location} uses its attribute `{name}`, which this provider lacks"));
    }
    match module.pinned_imports.get(address) {
        Some(location) => {
            Err(format!("its import block ({location}) names a provider. Remove that argument"))
        }
        None => Ok(()),
    }
}

fn would_go_back_error(address: &str, reason: &str) -> Error {
    Error(format!(
        "{address} has been handed over, and now {reason}.\n\
         It would leave this provider, so nothing was written. Revert that change, or upgrade this \
         provider, or hand it back on purpose:\n  terraform-provider-hardened adopt --undo --only {}",
        shell_word(address)
    ))
}

fn shared_block_error(chosen: &str, handed_back: &str) -> Error {
    Error(format!(
        "{chosen} and {handed_back} are one block in one folder, so they can only change hands together.\n\
         Name both, each with its own --only: with --undo to hand them back, or without it to hand them over."
    ))
}
