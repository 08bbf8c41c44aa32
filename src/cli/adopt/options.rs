//! The command line, and what it changes in the record.

use std::path::PathBuf;

use clap::Args;

use super::config;
use super::error::{Error, Result};
use super::record::Record;
use super::source::Source;
use super::tree::Tree;

#[derive(Args, Default)]
pub struct Options {
    /// The folder of a root module or a Terragrunt unit, or one above many
    #[arg(default_value = ".")]
    pub(super) dir: PathBuf,
    /// Hand over every root module and Terragrunt unit under the folder
    #[arg(long, short, conflicts_with = "only")]
    pub(super) recursive: bool,
    /// Print what a run would do, and write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Like --dry-run, and exit with 1 if a run would change a file
    #[arg(long)]
    pub(super) check: bool,
    /// Limit it to a module or a resource, in later runs too. May be repeated
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    pub(super) only: Vec<String>,
    /// Forget every --only and --undo, and hand over everything
    #[arg(long, conflicts_with_all = ["only", "undo"])]
    pub(super) all: bool,
    /// Hand resources back to hashicorp/aws. Run it again after the apply, to remove the generated files
    #[arg(long)]
    pub(super) undo: bool,
    /// The address to require this provider by, in later runs too
    #[arg(long, value_name = "ADDRESS")]
    pub(super) source: Option<Source>,
    /// Make the downloaded modules part of what is committed, in later runs too
    #[arg(long)]
    pub(super) vendor: bool,
    /// Forget --vendor
    #[arg(long, conflicts_with = "vendor")]
    pub(super) no_vendor: bool,
    /// Remove the overrides that can make `terraform get` fail. Plans stop until the next run
    #[arg(long, conflicts_with_all = ["only", "all", "undo", "source", "vendor", "no_vendor"])]
    pub(super) before_download: bool,
}

impl Options {
    pub(super) fn writes(&self) -> bool {
        !self.dry_run && !self.check
    }

    /// `--undo` without `--only`.
    pub(super) fn undoes_all(&self) -> bool {
        self.undo && self.only.is_empty()
    }

    pub(super) fn check_addresses(&self, trees: &[&Tree]) -> Result<()> {
        if let Some(unknown) =
            self.only.iter().find(|address| !trees.iter().any(|tree| has_address(tree, address)))
        {
            return Err(Error(format!(
                "{unknown} is neither a module nor a resource of a type that this provider serves. \
                 `adopt --all --dry-run` lists the addresses."
            )));
        }
        Ok(())
    }

    pub(super) fn apply_to(&self, record: &mut Record) {
        record.is_vendored = (record.is_vendored || self.vendor) && !self.no_vendor;
        match (self.undo, self.only.as_slice()) {
            (false, []) if self.all => record.take_all(),
            (true, []) => record.hand_back_all(),
            (true, addresses) => addresses.iter().for_each(|address| record.hand_back(address)),
            (false, addresses) => addresses.iter().for_each(|address| record.take_only(address)),
        }
    }
}

fn has_address(tree: &Tree, address: &str) -> bool {
    tree.nodes.iter().any(|node| {
        let mut resources = tree.folders[node.folder].module.resources.keys();
        node.address() == address || resources.any(|inner| node.address_of(inner) == address)
    })
}

fn parse_address(text: &str) -> std::result::Result<String, String> {
    match config::address(text) {
        Some(address) if address == text.trim() => Ok(address),
        Some(address) => Err(format!("all instances of a block change hands together. Write {address}")),
        None => Err("write an address such as module.vault or module.vault.aws_kms_key.unseal".to_owned()),
    }
}
