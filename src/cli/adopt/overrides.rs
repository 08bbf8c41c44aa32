//! Writes the text of one folder's provider blocks and override files.
//!
//! The overrides require this provider, set `provider` on each resource that is handed over, and add entries to
//! `providers` maps. Entries for downloaded modules go in the uncommitted file, unless those are committed too.

use std::collections::{BTreeMap, BTreeSet};

use super::config::{Alias, Call, Item, ProviderRef, is_override};
use super::error::Result;
use super::mirror::Mirrors;
use super::names::{Generated, MARK, OVERRIDE_PREFIX};
use super::selection::Selection;
use super::source::{Source, aws_block};
use super::text::{aligned, block, quoted};
use super::tree::Tree;
use super::wiring::passed_as;

// A CLI that refuses an outdated override never evaluates the guard. It does print the line, so the advice goes there.
const IF_GONE: &str = "# Outdated? Run `terraform-provider-hardened adopt`.";
const IF_REFUSED: &str =
    "# Refused? Run `terraform-provider-hardened adopt --before-download`, then `get`, then `adopt`.";

pub struct Overrides<'a> {
    pub tree: &'a Tree,
    pub selection: &'a Selection,
    pub source: &'a Source,
    pub index: usize,
    pub is_vendored: bool,
}

impl Overrides<'_> {
    pub fn files(&self, mirrors: &Mirrors) -> Result<BTreeMap<Generated, String>> {
        let (index, folder) = (self.index, &self.tree.folders[self.index]);
        let (mut committed, mut uncommitted) = (mirrors.overrides.clone(), mirrors.private.clone());
        committed.extend(self.resources()?);
        for (name, call) in &folder.module.calls {
            let is_to_download =
                self.tree.callees(index, name).any(|callee| self.tree.folders[callee].is_downloaded);
            let is_per_checkout = is_to_download && !folder.is_downloaded && !self.is_vendored;
            let file = if is_per_checkout { &mut uncommitted } else { &mut committed };
            file.extend(self.call(name, call, is_to_download)?);
        }
        let received = self.selection.wiring.received.range((index, None)..(index + 1, None));
        let received = Vec::from_iter(received.map(|(_, alias)| alias));
        let is_used = !(committed.is_empty()
            && uncommitted.is_empty()
            && mirrors.declared.is_empty()
            && received.is_empty());
        // One root may pass a shared module the provider that another lets it inherit, and both need the same file.
        let is_on_the_way =
            || self.tree.folders_from(index).into_iter().any(|it| self.selection.overrides_in(it));
        if is_used || index == Tree::ROOT || (!folder.is_downloaded && is_on_the_way()) {
            self.source.check_name_in(&folder.module)?;
            let undeclared = received.into_iter().filter(|alias| !mirrors.declared.contains_key(*alias));
            committed.splice(0..0, self.requirement(undeclared.flatten().cloned().collect()));
        }

        let declared = Vec::from_iter(mirrors.declared.values().cloned());
        let files = [
            (Generated::Providers, declared),
            (Generated::Override, committed),
            (Generated::Uncommitted, uncommitted),
        ];
        let filled = files.into_iter().filter(|(_, blocks)| !blocks.is_empty());
        Ok(filled
            .map(|(kind, blocks)| (kind, format!("{}\n{}", self.heading(kind), blocks.join("\n"))))
            .collect())
    }

    fn heading(&self, kind: Generated) -> String {
        let advice = match kind {
            _ if self.tree.folders[self.index].is_downloaded => {
                "Do not edit it: the next download deletes it."
            }
            Generated::Providers if self.index == Tree::ROOT => {
                "A `safeguards` block that you add is kept; other edits are not.\n\
                 # Every provider block without one gets a copy of the one in the block that has no alias."
            }
            Generated::Providers => "A `safeguards` block that you add is kept; other edits are not.",
            Generated::Uncommitted => "Do not commit it: each checkout makes its own.",
            Generated::Guard | Generated::Checks | Generated::Override => "Do not edit it.",
        };
        format!("# {MARK} {advice}\n")
    }

    fn our_name(&self, folder: usize) -> &str {
        self.source.name_in(&self.tree.folders[folder].module)
    }

    /// An override replaces the user's entry whole, so it repeats what that says.
    fn requirement(&self, mut aliases: BTreeSet<String>) -> Option<String> {
        let name = self.our_name(self.index);
        let own = self.tree.folders[self.index].module.requirements.get(name);
        if own.is_some_and(|own| own.source.is_some() && own.aliases.is_superset(&aliases)) {
            return None;
        }
        aliases.extend(own.into_iter().flat_map(|own| own.aliases.clone()));
        let mut members = vec![("source", quoted(&self.source.to_string()))];
        members
            .extend(own.and_then(|own| own.version.as_deref()).map(|version| ("version", quoted(version))));
        if !aliases.is_empty() {
            let references = Vec::from_iter(aliases.iter().map(|alias| format!("{name}.{alias}")));
            members.push(("configuration_aliases", format!("[{}]", references.join(", "))));
        }
        let entry = block(2, &format!("{name} ="), &[aligned(3, &members)]);
        Some(block(0, "terraform", &[block(1, "required_providers", &[entry])]))
    }

    fn resources(&self) -> Result<Vec<String>> {
        let mut blocks = Vec::new();
        for (address, resource) in &self.tree.folders[self.index].module.resources {
            if self.selection.overridden.contains(&(self.index, address.clone())) {
                resource.body.get("provider").map_or(Ok(()), check_can_be_overridden)?;
                let (keyword, ty, name) =
                    (resource.mode.keyword(), quoted(&resource.ty), quoted(&resource.name));
                let provider = resource.provider.renamed(self.our_name(self.index));
                blocks.push(format!("{keyword} {ty} {name} {{ {IF_GONE}\n  provider = {provider}\n}}\n"));
            }
        }
        Ok(blocks)
    }

    fn has_no_default_block(&self, folder: usize) -> bool {
        let module = &self.tree.folders[folder].module;
        aws_block(module, &None).or(self.source.block_in(module, &None)).is_none()
    }

    /// An override replaces the `providers` map whole, so it repeats the user's entries.
    fn call(&self, name: &str, call: &Call, is_to_download: bool) -> Result<Option<String>> {
        let Some(child) = self.tree.callees(self.index, name).next() else { return Ok(None) };
        let passes = self.selection.wiring.passes.range((self.index, name.to_owned(), None)..);
        let passes = passes.take_while(|(caller, call, _)| *caller == self.index && call == name);
        let entry = |alias: &Alias| {
            let outer =
                passed_as(call, &self.tree.folders[child].module, alias)?.renamed(self.our_name(self.index));
            Some((ProviderRef::new(self.our_name(child), alias).to_string(), outer.to_string()))
        };
        let aliases = Vec::from_iter(passes.map(|(.., alias)| alias));
        // A module inherits a default configuration that its map does not name. Leaving the entry out lets
        // `terraform get` download the module afresh.
        let is_inherited = |alias: &&Alias| {
            let outer = passed_as(call, &self.tree.folders[child].module, alias);
            alias.is_none()
                && outer.is_some_and(|outer| outer.alias.is_none())
                && self.tree.callees(self.index, name).all(|callee| self.has_no_default_block(callee))
        };
        if is_to_download && aliases.iter().all(is_inherited) {
            return Ok(None);
        }
        let added = Vec::from_iter(aliases.into_iter().filter_map(entry));
        let Some(width) = added.iter().map(|(_, outer)| outer.chars().count()).max() else { return Ok(None) };
        call.body.get("providers").map_or(Ok(()), check_can_be_overridden)?;

        let kept = call.passed.iter().map(|(inner, outer)| (inner.to_string(), outer.to_string()));
        let added = added.into_iter().map(|(inner, outer)| (inner, format!("{outer:width$} {IF_REFUSED}")));
        let map = block(1, "providers =", &[aligned(2, &Vec::from_iter(kept.chain(added)))]);
        Ok(Some(format!("module {} {{ {IF_GONE}\n{map}}}\n", quoted(name))))
    }
}

/// Fails if a generated override of `item` would itself be overridden.
fn check_can_be_overridden(item: &Item) -> Result<()> {
    let file_name = item.location.file_name();
    match is_override(file_name) && file_name > OVERRIDE_PREFIX {
        false => Ok(()),
        true => Err(item.location.error(format!(
            "this `{}` would win over the one that adopt writes, since override files apply in the order of \
             their names. Rename the file to come before {OVERRIDE_PREFIX}, and run adopt again.",
            item.name()
        ))),
    }
}
