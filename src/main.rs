//! Started by Terraform or OpenTofu, the program serves the provider. Started by hand, it runs one of its commands.

use std::error::Error;
use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::cli::{adopt, install};
use terraform_provider_hardened::tfplugin::server::{self, Mode};
use terraform_provider_hardened::{ADDRESS, provider};

const NOT_STARTED_BY_CLI: &str = "this is a plugin, which Terraform or OpenTofu starts by itself.\n\
    To make it available to them, run `terraform-provider-hardened install`.\n\
    For the other options, run `terraform-provider-hardened --help`.";

#[derive(Parser)]
#[command(version, about, args_conflicts_with_subcommands = true)]
struct Arguments {
    /// Keep running, and print the TF_REATTACH_PROVIDERS setting that makes a CLI use this process
    #[arg(long)]
    debug: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Copy this program to the folder where Terraform and OpenTofu look for local providers
    Install {
        /// Copy it into terraform.d/plugins of the root module in this folder, to be committed with it
        #[arg(long)]
        here: bool,
    },
    /// Hand a configuration's keys and secrets over from hashicorp/aws, those in downloaded modules too
    Adopt(adopt::Options),
    #[command(hide = true)]
    TerragruntHook(adopt::terragrunt::Hook),
}

fn run(arguments: Arguments) -> Result<ExitCode, Box<dyn Error + Send + Sync>> {
    let plugin = || provider::plugin(Host::real());
    match arguments.command {
        Some(Command::Install { here }) => {
            writeln!(std::io::stdout(), "{}", if here { install::in_root()? } else { install::for_user()? })?;
        }
        Some(Command::Adopt(options)) => {
            let outcome = adopt::run(&options, &adopt::Schemas::from_catalog(&plugin().catalog))?;
            writeln!(std::io::stdout(), "{}", outcome.report)?;
            if outcome.has_failed {
                return Ok(ExitCode::FAILURE);
            }
        }
        // Standard output belongs to the command that Terragrunt runs next.
        Some(Command::TerragruntHook(hook)) => {
            match hook.run(&adopt::Schemas::from_catalog(&plugin().catalog))? {
                report if report.is_empty() => {}
                report => writeln!(std::io::stderr(), "{report}")?,
            }
        }
        None if arguments.debug => server::serve(plugin(), Mode::Debug { address: ADDRESS })?,
        None if server::started_by_cli() => {
            server::serve(adopt::test_files::stop_unmocked_tests(plugin()), Mode::Plugin)?;
        }
        None => return Err(NOT_STARTED_BY_CLI.into()),
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    run(Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("terraform-provider-hardened: {error}");
        ExitCode::FAILURE
    })
}
