//! A configuration that knows only hashicorp/aws, and the commands that its owner runs.

use std::collections::BTreeMap;
use std::fs;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::json;
use terraform_provider_hardened::ADDRESS;

use crate::rig::{BINARY, Cli, Output, Running, Workspace, stripped_binary, tool};

pub const GUARD: &str = "hardened_guard.tf";
pub const PROVIDERS: &str = "hardened_providers.tf";
pub const CHECKS: &str = "hardened_checks.tf";
pub const OVERRIDE: &str = "zz_hardened_override.tf";
pub const UNCOMMITTED: &str = "zz_hardened_uncommitted_override.tf";

pub const KEY: &str = "resource \"aws_kms_key\" \"k\" {}\n";
pub const WEST: &str = "provider \"aws\" {\n  alias  = \"west\"\n  region = \"us-west-2\"\n}\n";
pub const NO_RESOURCE_CHANGES: &str = "0 added, 0 changed, 0 destroyed";
pub const STOPPED: &str = "Run `terraform-provider-hardened adopt`";

/// Unlike a [`Workspace`], it never runs `init` by itself.
pub struct Project(Workspace);

impl Project {
    /// For a test that runs no CLI.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::bare(Workspace::new(Cli::Terraform));
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn with_real_aws_provider(cli: Cli) -> Self {
        Self::bare(Workspace::new(cli).with_hashicorp_providers())
    }

    /// Installs this provider as hashicorp/aws too. Core cannot tell the difference, and commands run much faster.
    pub fn with_fake_aws_provider(cli: Cli) -> Self {
        let project = Self::bare(Workspace::new(cli));
        let (binary, mirror) = (stripped_binary(), project.home().join("mirror"));
        let platform = binary.parent().unwrap().file_name().unwrap();
        for registry in ["registry.terraform.io", "registry.opentofu.org"] {
            let folder = mirror.join(registry).join("hashicorp/aws/6.46.0").join(platform);
            fs::create_dir_all(&folder).unwrap();
            symlink(&binary, folder.join("terraform-provider-aws_v6.46.0")).unwrap();
        }
        project.install_from(&[binary.ancestors().nth(6).unwrap(), &mirror]);
        project
    }

    fn bare(ws: Workspace) -> Self {
        fs::remove_file(ws.path("versions.tf")).unwrap();
        Self(ws)
    }

    /// Runs `adopt` with nothing in its environment but TF_DATA_DIR.
    pub fn adopt(&self, arguments: &[&str]) -> Output {
        let mut command = self.command(BINARY);
        let data_folder = command.get_envs().find(|(name, _)| *name == "TF_DATA_DIR");
        let data_folder = data_folder.and_then(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        command.env_clear().envs(data_folder).arg("adopt").args(arguments);
        Running::start(command).wait()
    }

    /// Expects a failure that changes no file.
    #[track_caller]
    pub fn assert_refused(&self, arguments: &[&str], fragment: &str) -> Output {
        let before = self.files();
        let output = self.adopt(arguments).assert_error(fragment);
        assert_eq!(self.files(), before);
        output
    }

    pub fn tf(&self, arguments: &str) -> Output {
        let mut command = self.command(tool(self.cli.name()));
        command.args(arguments.split(' '));
        Running::start(command).wait()
    }

    /// Applies a switch in either direction: a pipeline sees a change, and no resource has one.
    #[track_caller]
    pub fn apply_switch(&self) -> Output {
        let plan = self.tf("plan -detailed-exitcode -out=../switch");
        assert_eq!(plan.status.and_then(|status| status.code()), Some(2), "{plan}");
        self.tf("apply ../switch").expect_success().assert_says(NO_RESOURCE_CHANGES);
        plan
    }

    /// Puts `terraform` and this program on PATH, for scripts and hooks.
    pub fn install_on_path(&mut self) {
        let bin = self.home().join("bin");
        fs::create_dir(&bin).unwrap();
        symlink(tool(self.cli.name()), bin.join("terraform")).unwrap();
        symlink(BINARY, bin.join("terraform-provider-hardened")).unwrap();
        self.env("PATH", format!("{}:/usr/bin:/bin", bin.display()));
    }

    /// Runs the commands that any checkout needs before a plan.
    #[track_caller]
    pub fn get_adopt_init(&self) {
        self.tf("get").expect_success();
        self.adopt(&[]).expect_success();
        self.tf("init").expect_success();
    }

    #[track_caller]
    pub fn git(&self, folder: &Path, arguments: &[&str]) -> Output {
        let mut command = self.command("git");
        command.current_dir(folder).args(["-c", "user.name=test", "-c", "user.email=test@example.test"]);
        command.args(arguments);
        Running::start(command).wait().expect_success()
    }

    /// Commits `files` to a repository of that name, and gives the `source` of the result.
    pub fn publish(&self, name: &str, tag: &str, files: &[(&str, &str)]) -> String {
        let folder = self.home().join(name);
        files.iter().for_each(|(file, text)| self.write(folder.join(file), text));
        for arguments in [&["init"][..], &["add", "."], &["commit", "-m", tag], &["tag", tag]] {
            self.git(&folder, arguments);
        }
        format!("git::file://{}?ref={tag}", folder.display())
    }

    /// Leaves what `terraform get` would for these module keys, each with a `main.tf`.
    pub fn download(&self, modules: &[(&str, &str)]) {
        let folder = |key| format!(".terraform/modules/{key}");
        for (key, text) in modules {
            _ = fs::remove_dir_all(self.path(folder(key)));
            self.write(format!("{}/main.tf", folder(key)), text);
        }
        let entries = Vec::from_iter(modules.iter().map(|(key, _)| json!({"Key": key, "Dir": folder(key)})));
        self.write(".terraform/modules/modules.json", &json!({"Modules": entries}).to_string());
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    /// A file's code on one line, without its comments.
    #[track_caller]
    pub fn code(&self, name: &str) -> String {
        let text = self.read(name);
        let lines = text.lines().map(|line| line.split_once("# ").map_or(line, |(code, _)| code));
        Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" ")
    }

    #[track_caller]
    pub fn assert_code(&self, name: &str, fragment: &str) {
        let code = self.code(name);
        assert!(code.contains(fragment), "{name} lacks {fragment:?}:\n{}", self.read(name));
    }

    pub fn files(&self) -> BTreeMap<PathBuf, String> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.path("")]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                match path.is_dir() {
                    true => folders.push(path),
                    false => {
                        let text = String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned();
                        files.insert(path, text);
                    }
                }
            }
        }
        files
    }

    /// The provider configuration of each resource in the state, such as `hardened.west`, by its address.
    pub fn owners(&self) -> BTreeMap<String, String> {
        let state = self.state_json();
        let owner = |resource: &serde_json::Value| {
            let text = |key: &str| resource[key].as_str().unwrap_or_default();
            let address = [text("module"), text("type"), text("name")].join(".");
            let provider = resource.get("provider").unwrap_or(&resource["instances"][0]["provider"]);
            let (module, rest) = provider.as_str().unwrap().split_once("provider[\"").unwrap();
            let (source, alias) = rest.split_once("\"]").unwrap();
            let name = if source == ADDRESS { "hardened" } else { "aws" };
            (address.trim_start_matches('.').to_owned(), format!("{module}{name}{alias}"))
        };
        state["resources"].as_array().unwrap().iter().map(owner).collect()
    }
}

impl Deref for Project {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.0
    }
}

impl DerefMut for Project {
    fn deref_mut(&mut self) -> &mut Workspace {
        &mut self.0
    }
}

/// A call of a module that has to be downloaded.
pub fn remote(name: &str, arguments: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"example.test/team/{name}/aws\"\n  {arguments}\n}}\n")
}

pub fn local(name: &str, folder: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{folder}\"\n}}\n")
}
