//! Keeps `terraform test` away from accounts that its files mock or redirect for hashicorp/aws.
//!
//! A test file replaces providers by name, and no override can reach into it. So whatever was handed over would run
//! for real. HCL cannot tell a test from a plan, but the provider can, by the command line of the CLI that started it.
//! Under `test`, it refuses to be configured while a file replaces hashicorp/aws and not this provider. A mocked
//! provider is never configured, so it is not affected.

use std::fs;
use std::path::{Path, PathBuf};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::config::{File, Item, Module, provider_map, read_text};
use super::names::Dialect;
use super::report::Report;
use super::schemas::Schemas;
use super::source::{Source, is_hashicorp_aws};
use super::text::quoted;
use super::tree::Folder;
use crate::tfplugin::{Catalog, Diagnostic, Plugin, Provider};

const DEFAULT_FOLDER: &str = "tests";
const ENDINGS: [&str; 4] = [".tftest.hcl", ".tftest.json", ".tofutest.hcl", ".tofutest.json"];

/// The same plugin, or one that cannot be configured if a test would reach a real account through it.
pub fn stop_unmocked_tests<P: Provider>(plugin: Plugin<P>) -> Plugin<P> {
    let Some(test_folder) = test_folder(parent_arguments()) else { return plugin };
    let (here, schemas) = (Path::new("."), Schemas::from_catalog(&plugin.catalog));
    let module = Module::read(here, here, Dialect::Tofu, &schemas).unwrap_or_default();
    let source = Source::required_by(&module).unwrap_or_else(Source::built_in);
    let lines = missing_lines(&test_files(here, Path::new(""), &test_folder, &schemas), &module, &source);
    if lines.is_empty() {
        return plugin;
    }
    let detail = format!(
        "A test file mocks or redirects hashicorp/aws and not this provider, so its keys and secrets would be made \
         in a real account. Nothing was sent to AWS.\n\n{}",
        lines.join("\n")
    );
    let mut refusing =
        Catalog::new(move |_| Err(Diagnostic::error("This test would reach a real account", &detail)));
    // Mocks still need the schemas.
    let Catalog { resources, data_sources, ephemerals, lists, actions, functions, .. } = plugin.catalog;
    (refusing.resources, refusing.data_sources, refusing.ephemerals) = (resources, data_sources, ephemerals);
    (refusing.lists, refusing.actions, refusing.functions) = (lists, actions, functions);
    Plugin::new(refusing)
}

/// What adopt's report says of the tests of `folder`, if they need anything.
pub(super) fn note(folder: &Folder, source: &Source, schemas: &Schemas) -> Option<String> {
    let files = test_files(&folder.path, &folder.display_path, DEFAULT_FOLDER.as_ref(), schemas);
    let mut report = Report::default();
    report.list(
        "`terraform test` stops until these files treat this provider as they treat hashicorp/aws:",
        missing_lines(&files, &folder.module, source),
    );
    report.paragraphs().pop()
}

/// The `source` of each module that a `run` block of these tests names.
pub(super) fn module_sources(folder: &Path, schemas: &Schemas) -> Vec<String> {
    let files = test_files(folder, folder, DEFAULT_FOLDER.as_ref(), schemas);
    let modules = files.iter().flat_map(|file| &file.items).flat_map(|run| run.blocks("module"));
    modules.filter_map(|module| module.get("source")?.as_str().map(str::to_owned)).collect()
}

/// The command line of the parent process. Empty if the system does not reveal it.
fn parent_arguments() -> Vec<String> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let wanted = ProcessRefreshKind::nothing().without_tasks();
    let mut look_up = |pid, wanted| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        system.process(pid).map(|process| (process.parent(), process.cmd().to_vec()))
    };
    let parent = sysinfo::get_current_pid().ok().and_then(|own| look_up(own, wanted)?.0);
    let words = parent.and_then(|parent| look_up(parent, wanted.with_cmd(UpdateKind::Always)));
    words.into_iter().flat_map(|(_, words)| words).map(|word| word.to_string_lossy().into_owned()).collect()
}

/// Where the CLI looks for test files besides the working folder. `None` only if it is known to run another command.
fn test_folder(mut arguments: Vec<String>) -> Option<PathBuf> {
    let command = arguments.iter().skip(1).find(|word| !word.starts_with('-'));
    if command.is_some_and(|command| command != "test") {
        return None;
    }
    for name in ["TF_CLI_ARGS_test", "TF_CLI_ARGS"] {
        arguments
            .splice(0..0, std::env::var(name).ok().and_then(|text| shlex::split(&text)).unwrap_or_default());
    }
    let named = arguments.iter().enumerate().rev().find_map(|(index, word)| {
        match word.trim_start_matches('-').strip_prefix("test-directory")? {
            "" => arguments.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        }
    });
    Some(named.unwrap_or(DEFAULT_FOLDER).into())
}

fn test_files(folder: &Path, display_path: &Path, test_folder: &Path, schemas: &Schemas) -> Vec<File> {
    let mut paths = Vec::from_iter([Path::new(""), test_folder].into_iter().flat_map(|below| {
        let entries = fs::read_dir(folder.join(below)).into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        names.filter(|name| ENDINGS.iter().any(|ending| name.ends_with(ending))).map(|name| below.join(name))
    }));
    paths.sort();
    let parse = |path: PathBuf| match read_text(&folder.join(&path)) {
        Ok(text) => File::parse(&display_path.join(path), &text, schemas),
        Err(error) => File { items: Vec::new(), error: Some(error) },
    };
    paths.into_iter().map(parse).collect()
}

/// What to add to `files`, and where, for them to replace this provider wherever they replace hashicorp/aws.
fn missing_lines(files: &[File], module: &Module, source: &Source) -> Vec<String> {
    let (ours, mut lines) = (source.name_in(module), Vec::new());
    for file in files {
        lines.extend(file.error.iter().map(ToString::to_string));
        let blocks = Vec::from_iter(file.items.iter().filter_map(provider_block));
        for (block, _, alias) in blocks.iter().filter(|(_, name, _)| is_hashicorp_aws(module, name)) {
            if blocks.iter().any(|(_, name, its)| *name == ours && its == alias) {
                continue;
            }
            let body = alias.map(|alias| format!(" alias = {} ", quoted(alias))).unwrap_or_default();
            let (location, header) = (&block.location, format!("{} {}", block.keyword, quoted(ours)));
            lines.push(match block.keyword.as_str() {
                "mock_provider" => format!("{location}: add the line `{header} {{{body}}}`"),
                _ => format!("{location}: add a copy of this block that starts with `{header} {{`"),
            });
        }
        for map in file.items.iter().filter(|it| it.keyword == "run").filter_map(|run| run.get("providers")) {
            let entries = provider_map(map).unwrap_or_default();
            for (inner, outer) in entries.iter().filter(|(inner, _)| is_hashicorp_aws(module, &inner.name)) {
                if !entries.iter().any(|(other, _)| other.name == ours && other.alias == inner.alias) {
                    let (inner, outer) = (inner.renamed(ours), outer.renamed(ours));
                    lines.push(format!("{}: add `{inner} = {outer}` to this map", map.location));
                }
            }
        }
    }
    lines
}

/// The block, the provider's name and the alias.
fn provider_block(item: &Item) -> Option<(&Item, &str, Option<&str>)> {
    let name =
        item.labels.first().filter(|_| matches!(item.keyword.as_str(), "provider" | "mock_provider"))?;
    Some((item, name, item.get("alias").and_then(Item::as_str)))
}
