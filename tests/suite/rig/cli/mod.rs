//! Runs a real CLI in a temporary folder, isolated from the user's settings and from the network.

mod output;
mod process;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use aws_standin::{Aws, REGION, Server};
use serde_json::Value as Json;
use tempfile::TempDir;
use terraform_provider_hardened::ADDRESS;

pub use output::Output;
pub use process::Running;

use super::{Moto, repository, tool, tools};

/// Makes two tests of each function: `name::terraform` and `name::tofu`.
macro_rules! both_clis {
    ($($(#[$meta:meta])* fn $name:ident($cli:ident: $ty:ty) $body:block)*) => {$(
        $(#[$meta])*
        fn $name($cli: $ty) $body

        mod $name {
            #[test]
            fn terraform() {
                super::$name($crate::rig::Cli::Terraform);
            }

            #[test]
            fn tofu() {
                super::$name($crate::rig::Cli::Tofu);
            }
        }
    )*};
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cli {
    Terraform,
    Tofu,
}

impl Cli {
    pub fn name(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::Tofu => "tofu",
        }
    }
}

/// The first command runs `init`. `versions.tf` requires the provider as `hardened`, and the environment
/// gives it a region, keys and the stand-in's address, so a configuration needs only its resources.
pub struct Workspace {
    pub cli: Cli,
    pub aws: Aws,
    server: Server,
    moto: Option<Moto>,
    root: TempDir,
    env: BTreeMap<String, OsString>,
    initialized: Cell<bool>,
}

impl Workspace {
    pub fn new(cli: Cli) -> Self {
        Self::on(cli, &Aws::new())
    }

    /// A workspace on a stand-in that others may share.
    pub fn on(cli: Cli, aws: &Aws) -> Self {
        let (root, server) = (TempDir::new().unwrap(), aws.serve());
        let [home, temp, _] = ["home", "tmp", "work"].map(|name| {
            fs::create_dir(root.path().join(name)).unwrap();
            root.path().join(name).into_os_string()
        });
        let env = [
            ("HOME", home),
            ("TMPDIR", temp),
            ("PATH", "/usr/bin:/bin".into()),
            ("AWS_ENDPOINT_URL", server.url().into()),
            ("AWS_REGION", REGION.into()),
            ("AWS_ACCESS_KEY_ID", "AKIDTEST".into()),
            ("AWS_SECRET_ACCESS_KEY", "not-a-real-secret-key".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("CHECKPOINT_DISABLE", "1".into()),
            ("TF_CLI_CONFIG_FILE", root.path().join("cli.tfrc").into()),
            ("TF_CLI_ARGS", "-no-color".into()),
            ("TF_INPUT", "0".into()),
        ];
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let workspace =
            Self { cli, aws: aws.clone(), server, moto: None, root, env, initialized: Cell::new(false) };
        workspace.install_from(&[tools::mirror()]);
        workspace.require(&[("hardened", ADDRESS)]);
        workspace
    }

    /// A workspace on a moto server of its own, in place of the stand-in.
    pub fn on_moto(cli: Cli) -> Self {
        let (mut workspace, moto) = (Self::new(cli), Moto::start());
        workspace.env("AWS_ENDPOINT_URL", moto.url());
        workspace.moto = Some(moto);
        workspace
    }

    /// Makes hashicorp/aws and hashicorp/null installable too.
    #[must_use]
    pub fn with_hashicorp_providers(self) -> Self {
        self.install_from(&[tools::mirror(), &tools::installed("mirror")]);
        self
    }

    /// The endpoint of the stand-in, or of moto.
    pub fn url(&self) -> &str {
        self.moto.as_ref().map_or(self.server.url(), Moto::url)
    }

    /// A path in the working folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    pub fn env(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.env.insert(name.to_owned(), value.into());
        self
    }

    pub fn unset_env(&mut self, name: &str) -> &mut Self {
        self.env.remove(name);
        self
    }

    /// Replaces the CLI's own configuration file.
    pub fn cli_config(&self, text: &str) {
        fs::write(self.root.path().join("cli.tfrc"), text).unwrap();
    }

    /// Providers come from these filesystem mirrors, and from nowhere else.
    pub fn install_from(&self, mirrors: &[&Path]) {
        let method = |path: &&Path| format!("  filesystem_mirror {{ path = {path:?} }}\n");
        let methods: String = mirrors.iter().map(method).collect();
        self.cli_config(&format!("provider_installation {{\n{methods}}}\n"));
    }

    /// Rewrites `versions.tf` with these local names and sources. The next command runs `init` again.
    pub fn require(&self, providers: &[(&str, &str)]) {
        let entry = |(name, source): &(&str, &str)| format!("    {name} = {{ source = {source:?} }}\n");
        let entries: String = providers.iter().map(entry).collect();
        self.write("versions.tf", &format!("terraform {{\n  required_providers {{\n{entries}  }}\n}}\n"));
        self.initialized.set(false);
    }

    /// Writes `main.tf`.
    pub fn config(&self, hcl: &str) {
        self.write("main.tf", hcl);
    }

    pub fn write(&self, name: impl AsRef<Path>, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    /// Replaces `from`, which must occur in the file.
    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} has no {from:?}:\n{text}");
        self.write(name, &text.replace(from, to));
    }

    /// Copies the files of `examples/<name>`. Its own `required_providers`, if it has one, replaces ours.
    pub fn example(&self, name: &str) {
        let folder = fs::read_dir(repository("examples").join(name));
        let entries = folder.unwrap_or_else(|error| panic!("no example {name}: {error}"));
        // Skip the state and `.terraform` files that running an example by hand leaves in its folder.
        let is_source = |path: &PathBuf| {
            let name = path.file_name().unwrap().to_string_lossy();
            path.is_file() && !name.starts_with('.') && !name.contains(".tfstate")
        };
        for path in entries.map(|entry| entry.unwrap().path()).filter(is_source) {
            let text = fs::read_to_string(&path).unwrap();
            if text.contains("required_providers {") && path.extension() == Some("tf".as_ref()) {
                self.write("versions.tf", "");
            }
            self.write(path.file_name().unwrap(), &text);
        }
    }

    /// Builds a command that runs in the workspace's folder and environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().envs(&self.env);
        command
    }

    /// Starts the CLI without waiting, so that a test can send it signals.
    #[track_caller]
    pub fn spawn(&self, arguments: &[&str]) -> Running {
        if !self.initialized.replace(true) && arguments.first() != Some(&"init") {
            self.init().expect_success();
        }
        let mut command = self.command(tool(self.cli.name()));
        command.args(arguments);
        Running::start(command)
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.spawn(arguments).wait()
    }

    #[track_caller]
    pub fn init(&self) -> Output {
        self.run(&["init"])
    }

    #[track_caller]
    pub fn plan(&self) -> Output {
        self.run(&["plan"])
    }

    #[track_caller]
    pub fn apply(&self) -> Output {
        self.run(&["apply", "-auto-approve"])
    }

    #[track_caller]
    pub fn destroy(&self) -> Output {
        self.run(&["destroy", "-auto-approve"])
    }

    #[track_caller]
    pub fn import(&self, address: &str, id: &str) -> Output {
        self.run(&["import", address, id])
    }

    /// Saves a plan as `plan.bin`, and returns `show -json` of it.
    #[track_caller]
    pub fn plan_json(&self) -> Json {
        self.run(&["plan", "-out=plan.bin"]).expect_success();
        self.run(&["show", "-json", "plan.bin"]).json()
    }

    /// Reads the state file directly, which is faster than a CLI command.
    #[track_caller]
    pub fn state_json(&self) -> Json {
        serde_json::from_str(&self.read("terraform.tfstate")).unwrap()
    }

    #[track_caller]
    pub fn output(&self, name: &str) -> Json {
        let outputs = &self.state_json()["outputs"];
        outputs.get(name).unwrap_or_else(|| panic!("no output {name} in {outputs:#}"))["value"].clone()
    }

    /// The attributes of `type.name` or `data.type.name`.
    #[track_caller]
    pub fn state(&self, address: &str) -> Json {
        self.instance(address)["attributes"].take()
    }

    #[track_caller]
    pub fn is_tainted(&self, address: &str) -> bool {
        self.instance(address)["status"] == "tainted"
    }

    #[track_caller]
    fn instance(&self, address: &str) -> Json {
        let state = self.state_json();
        let has_address = |resource: &&Json| {
            let mode = if resource["mode"] == "data" { "data." } else { "" };
            let [ty, name] = ["type", "name"].map(|key| resource[key].as_str().unwrap());
            format!("{mode}{ty}.{name}") == address
        };
        let resource = state["resources"].as_array().unwrap().iter().find(has_address);
        resource.unwrap_or_else(|| panic!("no {address} in {state:#}"))["instances"][0].clone()
    }
}
