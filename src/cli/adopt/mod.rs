//! The `adopt` command: hands a configuration's resources to this provider, by override files.
//!
//! For one [`root`], a run reads the [`tree`] of modules, makes a [`choice`] for each resource, works out the
//! [`wiring`] of provider configurations, and turns both into a [`layout`] of files. The [`guard`] and the
//! [`checks`] are the files that stop a plan once the others are lost or outdated.
//!
//! [`repository`] does that for many roots at once, and [`terragrunt`] has it done in a unit's cache before each
//! command. Nothing is written until every decision has been made.

mod changes;
mod checks;
mod choice;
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
mod safeguards;
mod served;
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
pub use served::Served;

use error::Result;
use repository::Repository;
use root::{Plan, Run};
use tree::Root;

pub struct Outcome {
    pub report: String,
    /// Whether `--check` found something to change, or one of many roots was refused.
    pub has_failed: bool,
}

pub fn run(options: &Options, served: &Served) -> Result<Outcome> {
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
        let repository = Repository::find(&root.path, options, served)?;
        if options.recursive || repository.has_units() {
            return repository.adopt(options, served);
        }
    }
    let plan = match is_unit {
        true => terragrunt::plan_one(&root.path, options, served)?,
        false => Run::new(&root, options, served).plan()?,
    };
    carry_out(plan, options)
}

fn carry_out(plan: Plan, options: &Options) -> Result<Outcome> {
    let changes = &plan.layout.changes;
    if options.writes() {
        changes.apply()?;
    }
    let has_failed = options.check && (changes.is_pending() || plan.lacks_include);
    Ok(Outcome { report: report::for_one_root(&plan, options), has_failed })
}
