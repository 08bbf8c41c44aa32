//! Decides which resources are handed over.
//!
//! A block is handed over if it is in scope, uses nothing that this provider lacks, and its provider configuration
//! can be mirrored. Otherwise it stays, with a reason. One that was handed over earlier never goes back unasked.

use std::collections::{BTreeMap, BTreeSet};

use super::config::{Module, Resource};
use super::error::{Error, Result};
use super::record::{Record, Scope, type_of};
use super::served::{self, Mode, Served};
use super::source::{Source, is_theirs};
use super::text::shell_word;
use super::tree::Tree;
use super::wiring::{Slot, Wiring};

/// What core reads from a resource block, and does not send to the provider.
const META_ARGUMENTS: [&str; 7] =
    ["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    HandedOver,
    /// It is in a folder that another call has brought into scope.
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
pub struct Choice {
    pub verdicts: Verdicts,
    /// The resources to override: each one's folder, and its address there.
    pub overridden: BTreeSet<(usize, String)>,
    /// The full addresses of the same.
    pub adopted: BTreeSet<String>,
    pub wiring: Wiring,
}

impl Choice {
    pub fn overrides_in(&self, folder: usize) -> bool {
        self.overridden.range((folder, String::new())..(folder + 1, String::new())).next().is_some()
    }

    pub fn make(tree: &Tree, record: &Record, source: &Source, served: &Served) -> Result<Self> {
        if let Some(address) =
            record.adopted.iter().find(|it| !served.type_names().any(|ty| ty == type_of(it)))
        {
            return Err(Error(format!(
                "{address} was handed over by a later release, and this one does not serve its type. Run that release."
            )));
        }
        let mut choice = Self::default();
        let mut wired: BTreeMap<Slot, std::result::Result<(), String>> = BTreeMap::new();
        for (index, folder) in tree.folders.iter().enumerate() {
            for (inner, resource) in &folder.module.resources {
                let addresses = Vec::from_iter(tree.nodes_of(folder).map(|node| node.address_of(inner)));
                let first = |scope| addresses.iter().find(|address| record.scope(address) == scope);
                let verdict = if resource.provider.name == source.name_in(&folder.module) {
                    Verdict::AlreadyOurs
                } else if !is_theirs(&folder.module, &resource.provider.name) {
                    match addresses.iter().find(|address| record.adopted.contains(*address)) {
                        Some(ours) => {
                            return Err(would_go_back(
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
                    if let Some(withdrawn) = first(Scope::Withdrawn) {
                        return Err(inseparable(chosen, withdrawn));
                    }
                    let fit = check_fits(&folder.module, inner, resource).and_then(|()| {
                        let slot = (index, resource.provider.alias.clone());
                        let wire = || Wiring::for_slot(tree, slot.clone(), source, served);
                        wired
                            .entry(slot.clone())
                            .or_insert_with(|| wire().map(|it| choice.wiring.extend(it)))
                            .clone()
                    });
                    match (fit, addresses.iter().find(|address| record.adopted.contains(*address))) {
                        (Ok(()), _) => Verdict::HandedOver,
                        (Err(reason), Some(ours)) if resource.mode == Mode::Managed => {
                            return Err(would_go_back(ours, &reason));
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
                    choice.verdicts.insert((node.address(), inner.clone()), verdict);
                }
                if verdict.is_handed_over() {
                    choice.overridden.insert((index, inner.clone()));
                    choice.adopted.extend(addresses);
                }
            }
        }
        Ok(choice)
    }
}

/// Why `resource` would not work the same under this provider.
fn check_fits(module: &Module, address: &str, resource: &Resource) -> std::result::Result<(), String> {
    if resource.mode == Mode::Ephemeral {
        return Err("Terraform ignores overrides of ephemeral blocks. It has no state to lose".to_owned());
    }
    for item in resource.body.items.iter().filter(|item| !META_ARGUMENTS.contains(&item.name())) {
        if let Some(path) = served::unsupported(resource.schema, item) {
            return Err(format!("it sets `{path}` ({}), which this provider does not take", item.place));
        }
    }
    if let Some(name) = served::required(resource.schema).find(|name| resource.body.get(name).is_none()) {
        return Err(format!("it does not set `{name}`, which this provider requires"));
    }
    let mut reads = module.reads.get(address).into_iter().flatten();
    if let Some((name, place)) = reads.find(|(name, _)| !served::has_attribute(resource.schema, name)) {
        return Err(format!("{place} uses its attribute `{name}`, which this provider lacks"));
    }
    match module.pinned_imports.get(address) {
        Some(place) => Err(format!("its import block ({place}) names a provider. Remove that argument")),
        None => Ok(()),
    }
}

fn would_go_back(address: &str, reason: &str) -> Error {
    Error(format!(
        "{address} has been handed over, and now {reason}.\n\
         It would leave this provider, so nothing was written. Revert that change, or upgrade this \
         provider, or hand it back on purpose:\n  terraform-provider-hardened adopt --undo --only {}",
        shell_word(address)
    ))
}

fn inseparable(chosen: &str, withdrawn: &str) -> Error {
    Error(format!(
        "{chosen} and {withdrawn} are one block in one folder, so they can only change hands together.\n\
         Name both, each with its own --only: with --undo to hand them back, or without it to hand them over."
    ))
}
