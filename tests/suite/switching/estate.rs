//! The "estate", a configuration with the main types that both providers serve, and the edits by which a user
//! switches it.

use terraform_provider_hardened::ADDRESS;

use crate::rig::{Cli, Workspace};

const AWS_BLOCKS: &str = r#"
provider "aws" {
  default_tags {
    tags = { team = "platform" }
  }
}

provider "aws" {
  alias  = "west"
  region = "us-west-2"
}
"#;

/// A workspace with this provider alone.
pub fn hardened_only(cli: Cli) -> Workspace {
    let ws = Workspace::new(cli);
    ws.write("hardened.tf", &AWS_BLOCKS.replace("\"aws\"", "\"hardened\""));
    ws
}

/// A workspace with hashicorp/aws too. Every command in it takes seconds.
pub fn with_hashicorp_aws(cli: Cli) -> Workspace {
    let ws = hardened_only(cli).with_hashicorp_providers();
    ws.require(&[("aws", "hashicorp/aws"), ("hardened", ADDRESS)]);
    ws.write("aws.tf", AWS_BLOCKS);
    ws
}

/// The resources as hashicorp/aws takes them. Estates of different names can share a workspace.
pub fn estate(name: &str) -> String {
    include_str!("../../fixtures/estate.tf").replace("app", name)
}

/// The type and the name of each resource.
pub fn resources(hcl: &str) -> impl Iterator<Item = (&str, &str)> {
    hcl.lines().filter_map(|line| line.strip_prefix("resource \"")?.strip_suffix("\" {")?.split_once("\" \""))
}

/// Adds `provider = hardened` to every resource.
pub fn switched(hcl: &str) -> String {
    let switch = |block: &str| match block.contains("= aws.west") {
        true => block.replace("= aws.west", "= hardened.west"),
        false => block.replacen("\" {\n", "\" {\n  provider = hardened\n", 1),
    };
    Vec::from_iter(hcl.split("\n\n").map(switch)).join("\n\n")
}

/// Changes every type to its `hardened_*` name.
pub fn renamed(hcl: &str) -> String {
    hcl.replace("aws_", "hardened_").replace("= aws.west", "= hardened.west")
}

/// `to`, with a `moved` block for each resource of `from`.
pub fn moved(from: &str, to: &str) -> String {
    let block =
        |((old, name), (new, _))| format!("moved {{\n  from = {old}.{name}\n  to = {new}.{name}\n}}\n");
    to.to_owned() + &resources(from).zip(resources(to)).map(block).collect::<String>()
}

/// An `import` block, given its `id` or `identity` line.
pub fn import_block(ty: &str, name: &str, line: &str) -> String {
    format!("import {{\n  to = {ty}.{name}\n  {line}\n}}\n")
}

/// The line that imports what the state has at `type.name`.
pub fn id_line(ws: &Workspace, ty: &str, name: &str) -> String {
    format!("id = {}", ws.state(&format!("{ty}.{name}"))["id"])
}

#[track_caller]
pub fn assert_no_writes(ws: &Workspace) {
    let writes = Vec::from_iter(ws.aws.writes().into_iter().map(|call| (call.operation, call.input)));
    assert!(writes.is_empty(), "expected no write: {writes:#?}");
}

/// Two `data` blocks for each type and its arguments: one for each provider, named after it.
pub fn data_blocks(lookups: &[(&str, &str)]) -> String {
    let block = |(ty, arguments), provider| {
        format!("data \"{ty}\" \"{provider}\" {{\nprovider = {provider}\n{arguments}\n}}\n")
    };
    lookups.iter().map(|&lookup| block(lookup, "aws") + &block(lookup, "hardened")).collect()
}

/// Asserts that each pair of [`data_blocks`] agrees on every attribute of hashicorp/aws that is not `ignored`.
#[track_caller]
pub fn assert_data_sources_agree(ws: &Workspace, lookups: &[(&str, &str)], ignored: &[&str]) {
    let mut differences = Vec::new();
    for (ty, _) in lookups {
        let [theirs, ours] = ["aws", "hardened"].map(|provider| ws.state(&format!("data.{ty}.{provider}")));
        for (name, value) in theirs.as_object().unwrap() {
            if ours[name] != *value && !ignored.contains(&name.as_str()) {
                differences.push(format!("{ty}.{name}: {value} became {}", ours[name]));
            }
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}
