//! Passes this provider's configurations down the tree of modules along the same paths as those of hashicorp/aws.
//!
//! From the folder of a resource, it walks up through every module call until it finds the provider block. It collects
//! the `providers` entries to add on the way, and the block to mirror at the top.

use std::collections::BTreeSet;

use super::config::{Alias, Call, Module, ProviderBlock, ProviderRef};
use super::names::SAFEGUARDS;
use super::schemas::{Schemas, unsupported};
use super::source::{Source, aws_block, is_hashicorp_aws};
use super::tree::Tree;

/// A provider configuration in one module: the folder's index in the tree, and the alias.
pub type ProviderConfig = (usize, Alias);

#[derive(Clone, Default)]
pub struct Wiring {
    /// The blocks to mirror.
    pub blocks: BTreeSet<ProviderConfig>,
    /// The entries to add to `providers` maps: the caller, the call, and the child's alias.
    pub passes: BTreeSet<(usize, String, Alias)>,
    /// The configurations that child modules receive through those entries.
    pub received: BTreeSet<ProviderConfig>,
}

impl Wiring {
    /// What it takes for `config` to be configured, wherever its folder is called from, or why it cannot be.
    pub fn for_config(
        tree: &Tree,
        config: ProviderConfig,
        source: &Source,
        schemas: &Schemas,
    ) -> Result<Self, String> {
        let (mut wiring, mut seen, mut open) = (Self::default(), BTreeSet::new(), vec![config]);
        while let Some((index, alias)) = open.pop() {
            let (folder, is_new) = (&tree.folders[index], seen.insert((index, alias.clone())));
            if !is_new || source.block_in(&folder.module, &alias).is_some_and(replaces_mirror) {
                continue;
            }
            for node in tree.nodes_of(folder) {
                let caller = tree.caller(node);
                if let Some((parent, name, call)) = caller {
                    let ours = source.name_in(&folder.module);
                    if call.passed.iter().any(|(inner, _)| inner.name == ours && inner.alias == alias) {
                        continue;
                    }
                    if let Some(outer) = passed_as(call, &folder.module, &alias) {
                        wiring.received.insert((index, alias.clone()));
                        if wiring.passes.insert((parent, name.to_owned(), alias.clone())) {
                            open.push((parent, outer.alias.clone()));
                            open.extend(tree.callees(parent, name).map(|callee| (callee, alias.clone())));
                        }
                        continue;
                    }
                }
                match (aws_block(&folder.module, &alias), &alias) {
                    (Some(block), _) => {
                        check_can_be_mirrored(block, schemas)?;
                        wiring.blocks.insert((index, alias.clone()));
                    }
                    (None, None) => open.extend(caller.map(|(parent, ..)| (parent, None))),
                    (None, Some(_)) if tree.lacks_generated_blocks => {}
                    (None, Some(alias)) => return Err(format!("no provider block has the alias {alias:?}")),
                }
            }
        }
        Ok(wiring)
    }

    pub fn extend(&mut self, other: Self) {
        self.blocks.extend(other.blocks);
        self.passes.extend(other.passes);
        self.received.extend(other.received);
    }
}

/// The caller's configuration of hashicorp/aws that `child` gets under `alias`.
pub fn passed_as<'a>(call: &'a Call, child: &Module, alias: &Alias) -> Option<&'a ProviderRef> {
    let entry =
        call.passed.iter().find(|(inner, _)| inner.alias == *alias && is_hashicorp_aws(child, &inner.name));
    entry.map(|(_, outer)| outer)
}

/// Whether a block has real settings, as opposed to being an empty placeholder or only holding safeguards.
pub fn has_settings(block: &ProviderBlock) -> bool {
    block.body.items.iter().any(|item| !matches!(item.name(), "alias" | "for_each" | "version" | SAFEGUARDS))
}

/// Whether the user's block for this provider takes the place of a mirrored one.
pub fn replaces_mirror(block: &ProviderBlock) -> bool {
    block.is_declared && has_settings(block)
}

pub fn check_can_be_mirrored(block: &ProviderBlock, schemas: &Schemas) -> Result<(), String> {
    for item in
        block.body.items.iter().filter(|item| !matches!(item.name(), "alias" | "for_each" | "version"))
    {
        if let Some(path) = unsupported(schemas.provider, item) {
            return Err(format!(
                "its provider block sets `{path}` ({}), which this provider lacks. A `provider \"hardened\"` \
                 block of your own, with the same alias, would do in its place",
                item.location
            ));
        }
    }
    Ok(())
}
