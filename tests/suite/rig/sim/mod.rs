//! A model of Terraform core that drives the provider in this process.
//!
//! [`Sim`] holds a configuration and a state. Each of its [`commands`] starts a [`run::Run`], which calls the
//! provider and checks every response against core's [`rules`]. [`plan`] decides the actions, [`graph`] orders
//! them, and [`apply`] carries them out. The result is a [`Report`]. [`parity`] compares the model with the real CLIs.

mod apply;
mod commands;
mod config;
mod graph;
mod journals;
mod parity;
mod plan;
mod report;
mod rules;
mod run;
mod state;
mod tests;
mod trace;

use std::collections::BTreeMap;

use aws_standin::{Aws, REGION};
use serde_json::{Value as Json, json};
use terraform_provider_hardened::aws::{Environment, Host};

pub use config::unknown;
pub use graph::{Order, Stopper};
pub use plan::{Options, PlanMode};
pub use report::{Action, Message, Report};
pub use state::Stored;

use self::journals::Journals;
use self::state::State;
use self::trace::Trace;

/// A configuration, a state and an AWS stand-in. Each command starts a new provider, as a CLI does.
///
/// An address is `type.name`, `data.type.name` or `ephemeral.type.name`. In a configuration:
/// - `"${type.name.attribute}"` refers to another block, alone or inside a longer string;
/// - `"depends_on": ["type.name"]` orders without referring;
/// - `"lifecycle": {"create_before_destroy": true}` is the only lifecycle argument;
/// - `"provider": "second"` gives the block to another process, which is configured alike;
/// - [`unknown`] hides a value until apply;
/// - a nested block is an object, and several are an array;
/// - an object in place of a string is encoded as JSON.
///
/// In the state and in a plan, a deposed object is at `type.name (deposed 1)`.
#[derive(Clone)]
pub struct Sim {
    pub aws: Aws,
    pub host: Host,
    /// How many operations core runs at once.
    pub parallelism: usize,
    /// The order in which an apply runs independent steps.
    pub order: Order,
    provider: Json,
    config: BTreeMap<String, Json>,
    /// The `import` blocks: an id for each address.
    imports: BTreeMap<String, String>,
    state: State,
    journals: Journals,
    stopper: Stopper,
    trace: Option<Trace>,
}

impl Sim {
    pub fn new() -> Self {
        Self::on(&Aws::new())
    }

    /// An empty configuration and state, on a stand-in that others may share.
    pub fn on(aws: &Aws) -> Self {
        Self {
            aws: aws.clone(),
            host: Host {
                http_client: Some(aws.http_client()),
                environment: Environment::default().with("HTTPS_PROXY", super::refusing_proxy::url()),
                command: None,
            },
            parallelism: 10,
            order: Order::Together,
            imports: BTreeMap::new(),
            trace: None,
            provider: json!({"region": REGION, "access_key": "AKIDTEST", "secret_key": "not-a-real-secret-key"}),
            config: BTreeMap::new(),
            state: State::new(),
            journals: Journals::default(),
            stopper: Stopper::default(),
        }
    }

    /// The same configuration and state, on a [fork](Aws::fork) of the stand-in.
    pub fn fork(&self) -> Self {
        let aws = self.aws.fork();
        let host = Host { http_client: Some(aws.http_client()), ..self.host.clone() };
        Self { host, aws, journals: self.journals.copy(), ..self.clone() }
    }

    /// Sets whether later commands count as one CLI command, as the plan and the apply of `terraform apply` do.
    pub fn set_single_command(&mut self, shares: bool) {
        self.journals =
            if shares { self.journals.in_one_command() } else { self.journals.in_separate_commands() };
    }

    #[track_caller]
    pub fn give_to_second_alias(&mut self, address: &str) -> &mut Self {
        self.patch(address, json!({"provider": "second"}))
    }

    /// Switches to an empty data folder, so earlier journals are lost, as on another CI runner.
    pub fn move_to_another_machine(&mut self) -> &mut Self {
        self.journals = Journals::default();
        self
    }

    /// Changes these arguments of the provider block, which starts with a region and keys. Null unsets one.
    pub fn provider(&mut self, arguments: Json) -> &mut Self {
        merge(&mut self.provider, arguments);
        self
    }

    /// Sets one of the provider's environment variables. It sees none of this process's.
    pub fn env(&mut self, name: &str, value: &str) -> &mut Self {
        self.host.environment = self.host.environment.clone().with(name, value);
        self
    }

    /// Adds or rewrites a block.
    pub fn set(&mut self, address: &str, config: Json) -> &mut Self {
        self.config.insert(address.to_owned(), config);
        self
    }

    /// Changes these arguments of a block. Null unsets one.
    #[track_caller]
    pub fn patch(&mut self, address: &str, arguments: Json) -> &mut Self {
        merge(self.config.get_mut(address).expect("no such block is configured"), arguments);
        self
    }

    /// Removes a block, and its `import` block.
    #[track_caller]
    pub fn remove(&mut self, address: &str) -> &mut Self {
        self.config.remove(address).expect("no such block is configured");
        self.imports.remove(address);
        self
    }

    /// Removes every block.
    pub fn clear(&mut self) -> &mut Self {
        (self.config, self.imports) = Default::default();
        self
    }

    /// Gives a block another name, also where others refer to it. The state stays, as without `moved`.
    #[track_caller]
    pub fn rename(&mut self, from: &str, to: &str) -> &mut Self {
        let block = self.config.remove(from).expect("no such block is configured");
        self.config.insert(to.to_owned(), block);
        for block in self.config.values_mut() {
            let text = block.to_string().replace(&format!("${{{from}."), &format!("${{{to}."));
            *block = text.replace(&format!("{from:?}"), &format!("{to:?}")).parse().unwrap();
        }
        self
    }

    #[track_caller]
    pub fn create_before_destroy(&mut self, address: &str) -> &mut Self {
        self.patch(address, json!({"lifecycle": {"create_before_destroy": true}}))
    }

    /// Adds an `import` block, which a plan carries out unless the address is in the state.
    pub fn import_block(&mut self, address: &str, id: &str) -> &mut Self {
        self.imports.insert(address.to_owned(), id.to_owned());
        self
    }

    /// A handle that interrupts a command from a stand-in hook:
    /// `aws.before(When::next("CreateKey"), move |_| stopper.stop())`.
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }
}

fn merge(config: &mut Json, arguments: Json) {
    let Json::Object(arguments) = arguments else { panic!("{arguments} is not an object") };
    config.as_object_mut().unwrap().extend(arguments);
}
