//! `--vendor`: prepares the downloaded modules to be committed where they are, overrides included.
//!
//! `init` keeps an existing `.terraform/modules`, so a fresh clone then works without running adopt. Moving the modules
//! elsewhere would change their `path.module`, and with it the plan.

use std::path::Path;

use ignore::WalkBuilder;

use super::changes::Changes;
use super::error::{Error, Result};
use super::text::quoted;
use super::tree::{InstalledModule, Node, Root, Tree};

const FOLDER: &str = ".terraform/modules";

/// Marks the folder to be committed, without the `.git` folders for which git would store only a link.
pub fn prepare(root: &Root, changes: &mut Changes) -> Result<()> {
    if !root.has_default_data_folder() {
        return Err(Error(format!(
            "--vendor commits {FOLDER}. Unset TF_DATA_DIR, run `get`, and then adopt."
        )));
    }
    for InstalledModule { key, source, .. } in root.installed()?.values() {
        if root.path.join(FOLDER).join(key).is_symlink() {
            return Err(Error(format!(
                "the module {key} is a link to a folder on this machine, so it cannot be committed. Give it a \
                 relative `source`, run `get`, and then adopt."
            )));
        }
        if has_credential(source) {
            return Err(Error(format!(
                "the `source` of the module {key} holds a credential, which {FOLDER}/modules.json would commit. \
                 Give it to git or the CLI another way, run `get`, and then adopt."
            )));
        }
    }
    let mut walker = WalkBuilder::new(root.path.join(FOLDER));
    walker
        .standard_filters(false)
        .filter_entry(|it| !it.path().parent().is_some_and(|it| it.ends_with(".git")));
    for entry in walker.build().flatten().filter(|entry| entry.file_name() == ".git") {
        let display_path = entry.path().strip_prefix(&root.path).unwrap_or(entry.path()).to_owned();
        changes.git_folders.insert(entry.into_path(), display_path);
    }
    changes.vendored.insert(Path::new(FOLDER).to_owned());
    Ok(())
}

fn has_credential(source: &str) -> bool {
    let over_http = source.split_once("https://").or_else(|| source.split_once("http://"));
    let has_user = over_http.and_then(|(_, rest)| rest.split('/').next()).is_some_and(|it| it.contains('@'));
    has_user || ["sshkey=", "aws_access_key_secret=", "token="].iter().any(|name| source.contains(name))
}

/// An HCL list of the key, source and version of each downloaded module, for the guard to look for in modules.json.
pub fn versions(root: &Root, tree: &Tree) -> Result<String> {
    let installed = root.installed()?;
    let is_download = |node: &&Node| {
        tree.folders[node.folder].is_downloaded
            && tree.caller(node).is_some_and(|(.., it)| it.local_source().is_none())
    };
    let entries =
        tree.nodes.iter().filter(is_download).filter_map(|node| installed.get(&node.calls.join(".")));
    let line = |it: &InstalledModule| {
        format!("    [{}],\n", [&it.key, &it.source, &it.version].map(|it| quoted(it)).join(", "))
    };
    Ok(format!("[\n{}  ]", String::from_iter(entries.map(line))))
}
