//! The last step of going back, which removes every generated file.

use super::config::ProviderBlock;
use super::error::{Error, Result};
use super::layout::Layout;
use super::source::{Source, their_blocks};
use super::tree::{Root, Tree};
use super::wiring::{has_settings, is_complete};

pub fn finish(root: &Root, trees: &[Tree], source: &Source) -> Result<Layout> {
    let mut layout = Layout::empty(root, trees)?;
    if layout.changes.pending().next().is_none() {
        return Ok(layout);
    }
    for tree in trees {
        check_nothing_depends_on_mirrors(tree, source)?;
        for module in tree.folders.iter().map(|folder| &folder.module) {
            let blocks = module.providers.iter().filter(|((name, _), _)| name == source.name_in(module));
            layout.notes.extend(blocks.map(|(_, block)| block).filter(|block| !is_complete(block)).map(note));
        }
    }
    Ok(layout)
}

fn note(block: &ProviderBlock) -> String {
    format!("Your provider block at {} only added to a generated one. Remove it before `init`.", block.place)
}

/// Without its mirrored block, a resource of the user's would silently get the environment's account and region.
fn check_nothing_depends_on_mirrors(tree: &Tree, source: &Source) -> Result<()> {
    let mut users = tree.nodes.iter().filter_map(|node| {
        let module = &tree.folders[node.folder].module;
        let mut resources = module.resources.iter();
        resources
            .find(|(_, it)| it.provider.name == source.name_in(module))
            .map(|(inner, _)| node.address_of(inner))
    });
    let root = &tree.folders[Tree::ROOT].module;
    let mut mirrored = their_blocks(root).filter(|(_, block)| has_settings(block));
    let stands_alone = Source::required_by(root).is_some()
        && mirrored.all(|(alias, _)| source.block_in(root, alias).is_some_and(is_complete));
    match users.next() {
        Some(user) if !stands_alone => Err(Error(format!(
            "your own files give {user} to this provider, which the generated files require and configure. Hand \
             it back too, or require the provider and copy its blocks into a file of your own. Then run this again."
        ))),
        _ => Ok(()),
    }
}
