//! Writes `hardened_checks.tf`, for the two things that the guard cannot see from the root.
//!
//! It cannot see which copy of a downloaded module is in use, since HCL cannot read TF_DATA_DIR. So that module
//! gets an output, named after a digest of its overrides, and its caller refers to it. A new download lacks it.
//!
//! Nor can it see other roots that call the same local module. So that module checks that its root has a guard.
//!
//! Both checks are local values. The CLIs validate those before every plan, whatever it targets.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use super::config::{file_names, read_text};
use super::error::{Error, Result};
use super::names::{Generated, MARK};
use super::selection::Selection;
use super::text::{aligned, block, quoted, sha256};
use super::tree::{Folder, Tree};

/// Starts the name of every check, so that the guard notices the loss of one.
pub const PREFIX: &str = "hardened_check_";

/// False where a module is validated by itself, or is the subject of a test's `run` block.
const IS_PLANNED_FROM_A_ROOT: &str =
    r#"abspath(path.root) == abspath(".") && fileexists("hardened_guard.tf")"#;

const IF_LOST: &str = "# Run `terraform-provider-hardened adopt`, and then `init`: this module's overrides are lost or outdated.";

const IF_NOT_ADOPTED: &str = "Run `terraform-provider-hardened adopt` in this root, and then `init`. It calls a \
                              module that has been handed over, and has no provider block for that yet.";

/// Matches the start of a `provider "aws"` block, in native syntax or JSON.
const AWS_BLOCK: &str = r#"provider"?[ \t\r\n:{\[]+"?aws[" {]"#;

/// Adds the checks to `files`, which has the other generated texts of each folder of `tree`.
pub fn add(tree: &Tree, selection: &Selection, files: &mut [BTreeMap<Generated, String>]) -> Result<()> {
    let mut checks = vec![Vec::new(); tree.folders.len()];
    let mut outputs = vec![BTreeSet::new(); tree.folders.len()];
    for (index, folder) in tree.folders.iter().enumerate() {
        if index != Tree::ROOT && !folder.is_downloaded && selection.overrides_in(index) {
            checks[index].push(aligned(1, &[(format!("{PREFIX}root"), root_check(folder)?)]));
        }
        // The guard follows a relative path itself.
        for (name, call) in folder.module.calls.iter().filter(|(_, call)| call.local_source().is_none()) {
            let below = tree.callees(index, name).flat_map(|callee| tree.folders_from(callee));
            // The uncommitted file can hold a credential, and the digest is committed.
            let texts = below.flat_map(|it| &files[it]).filter(|(kind, _)| **kind != Generated::Uncommitted);
            let texts = BTreeSet::from_iter(texts.map(|(_, text)| text.as_str()));
            if texts.is_empty() {
                continue;
            }
            let output = format!("hardened_adopted_{:.8}", sha256(String::from_iter(texts)));
            let instances = match call.body.get("for_each") {
                Some(_) => format!("values(module.{name})"),
                None => format!("module.{name}"),
            };
            let check = format!("{IS_PLANNED_FROM_A_ROOT} ? {instances}[*].{output} : [] {IF_LOST}");
            checks[index].push(aligned(1, &[(format!("{PREFIX}module_{name}"), check)]));
            tree.callees(index, name).for_each(|callee| _ = outputs[callee].insert(output.clone()));
        }
    }
    for ((files, checks), outputs) in files.iter_mut().zip(checks).zip(outputs) {
        let output = |name: &String| {
            block(0, &format!("output {}", quoted(name)), &[aligned(1, &[("value", "null")])])
        };
        let locals = (!checks.is_empty()).then(|| block(0, "locals", &checks));
        let blocks = Vec::from_iter(locals.into_iter().chain(outputs.iter().map(output)));
        if !blocks.is_empty() {
            files.insert(Generated::Checks, format!("# {MARK} Do not edit it.\n\n{}", blocks.join("\n")));
        }
    }
    Ok(())
}

/// The condition that a local module's root has a guard. Without one, the module may only be run by itself, to validate
/// or test it. Even that is refused if it has a backend, or if a tool has added a provider block that has no mirror.
fn root_check(folder: &Folder) -> Result<String> {
    let mut conditions = vec![r#"fileexists("${path.root}/hardened_guard.tf")"#.to_owned()];
    if !folder.module.has_backend {
        let pattern =
            Regex::new(AWS_BLOCK).map_err(|error| Error(format!("cannot build a check: {error}")))?;
        let mut count = 0;
        for name in file_names(&folder.path)?.iter().filter(|name| Generated::named(name).is_none()) {
            count += pattern.find_iter(&read_text(&folder.path.join(name))?).count();
        }
        let found = format!(
            "flatten([for name in try(fileset(path.root, \"[^.]*.{{tf,tofu,tf.json}}\"), []) : \
             try(regexall({}, file(\"${{path.root}}/${{name}}\")), [])])",
            quoted(AWS_BLOCK)
        );
        conditions.push(format!(
            "path.root == path.module && !fileexists(\"terragrunt.hcl\") && length({found}) <= {count}"
        ));
    }
    let conditions = String::from_iter(conditions.iter().map(|condition| format!("    {condition},\n")));
    // HCL has no function to raise an error. This one prints the text that it cannot convert.
    Ok(format!("anytrue([\n{conditions}  ]) ? true : tobool({})", quoted(IF_NOT_ADOPTED)))
}
