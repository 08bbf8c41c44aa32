//! The `adopt` command: hands a configuration's resources over from hashicorp/aws, by writing override files.
//!
//! For one [`root`] module, a run:
//!
//! 1. reads the [`tree`] of modules, and the [`record`] of earlier runs;
//! 2. makes a [`selection`] of the resources to hand over, and works out the [`wiring`] of provider configurations;
//! 3. builds the [`layout`] of files: a [`mirror`] (copy) of each `aws` provider block, the [`overrides`], and the
//!    [`guard`] and [`checks`], which stop a plan once the other files are lost or outdated;
//! 4. applies the [`changes`], all or none, and prints the [`report`].
//!
//! [`repository`] does that for many roots at once, and [`terragrunt`] does it in a unit's cache before each command.
//! Nothing is written until every decision has been made.
//!
//! The "data folder" is `.terraform`, or TF_DATA_DIR. A `display_path` is a path as messages print it.

mod changes;
mod checks;
mod config;
mod error;
mod git;
mod guard;
mod layout;
mod mirror;
mod names;
mod options;
mod overrides;
mod record;
mod report;
mod repository;
mod root;
mod schemas;
mod selection;
mod source;
mod state;
pub mod terragrunt;
pub mod test_files;
mod text;
mod tree;
mod vendor;
mod wiring;

use std::env;

pub(super) use config::has_configuration;
pub use error::Error;
pub use options::Options;
pub use schemas::Schemas;

use error::Result;
use repository::Repository;
use root::{RootPlan, Run};
use tree::Root;

pub struct Outcome {
    pub report: String,
    /// Whether `--check` found something to change, or one of many roots was refused.
    pub has_failed: bool,
}

pub fn run(options: &Options, schemas: &Schemas) -> Result<Outcome> {
    let root = Root::at(&options.dir)?;
    if terragrunt::is_cache(&root.path) && env::var_os(terragrunt::COMMAND_VARIABLE).is_none() {
        return Err(Error(format!(
            "{} is in Terragrunt's cache. Once that is cleared, hashicorp/aws would take everything back. Run \
             adopt in the unit's own folder, or above many units: it writes a hardened.hcl, and prints the \
             `include` block to add.",
            root.path.display()
        )));
    }
    let is_unit = terragrunt::is_unit(&root.path);
    if options.recursive || (!is_unit && !has_configuration(&root.path)) {
        let repository = Repository::find(&root.path, options, schemas)?;
        if options.recursive || repository.has_units() {
            return repository.adopt(options, schemas);
        }
    }
    let plan = match is_unit {
        true => terragrunt::plan_one(&root.path, options, schemas)?,
        false => Run::new(&root, options, schemas).plan()?,
    };
    apply_and_report(plan, options)
}

fn apply_and_report(plan: RootPlan, options: &Options) -> Result<Outcome> {
    let changes = &plan.layout.changes;
    if options.writes() {
        changes.apply()?;
    }
    let has_failed = options.check && (changes.is_pending() || plan.lacks_include);
    Ok(Outcome { report: report::for_one_root(&plan, options), has_failed })
}
