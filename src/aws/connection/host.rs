//! What the provider takes from the machine that it runs on: environment variables, the network and the parent process.
//! It is all in one [`Host`] value, so that tests can replace it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use aws_smithy_runtime_api::client::http::SharedHttpClient;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// The default is a bare machine, so that a test sees nothing of the one that it runs on.
#[derive(Clone, Default)]
pub struct Host {
    /// Stands in for the network, proxies and TLS. Tests put an in-memory AWS here.
    pub http_client: Option<SharedHttpClient>,
    pub environment: Environment,
    /// `None` for a process that no CLI has started.
    pub command: Option<CliCommand>,
}

/// One command of the CLI, such as `terraform apply`, whose provider processes share a journal.
#[derive(Clone)]
pub struct CliCommand {
    /// The folder for the journals of all commands.
    pub journals: PathBuf,
    /// The same in every provider process of the command. The id of a later command sorts after it.
    pub id: String,
}

impl CliCommand {
    /// Identifies the parent process by its start time as well as its id, since in containers every run has the same
    /// ids.
    fn of_parent(environment: &Environment) -> Option<Self> {
        environment.get("TF_PLUGIN_MAGIC_COOKIE")?;
        let mut system = System::new().ok()?;
        let mut look_at = |pid: Pid| {
            let kind = ProcessRefreshKind::nothing().without_tasks();
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind);
            system.process(pid).map(|process| (process.parent(), process.start_time()))
        };
        let parent = look_at(sysinfo::get_current_pid().ok()?)?.0?;
        let id = format!("{:012}-{:010}", look_at(parent)?.1, parent.as_u32());
        let data_folder = Path::new(environment.get("TF_DATA_DIR").unwrap_or(".terraform"));
        Some(Self { journals: data_folder.join("hardened-journals"), id })
    }
}

impl Host {
    pub fn real() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let platform = if cfg!(windows) { Platform::Windows } else { Platform::Unix };
        let environment = Environment { variables: variables.collect(), platform };
        Self { http_client: None, command: CliCommand::of_parent(&environment), environment }
    }
}

/// A value and not a `cfg`, so that the rules for Windows can be tested on any system.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Unix,
    Windows,
}

impl Platform {
    fn same_name(self, one: &str, other: &str) -> bool {
        one == other || (self == Self::Windows && one.eq_ignore_ascii_case(other))
    }
}

/// Environment variables. It has no `Debug`, since some are secret.
///
/// The SDK finds the cache of `aws login` through the process's own variables, so that source works only with
/// [`Host::real`].
#[derive(Clone)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    pub(super) platform: Platform,
}

/// No home folder, and no instance metadata.
impl Default for Environment {
    fn default() -> Self {
        Self::bare(Platform::Unix)
    }
}

impl Environment {
    pub fn bare(platform: Platform) -> Self {
        Self { variables: BTreeMap::new(), platform }.with("AWS_EC2_METADATA_DISABLED", "true")
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    /// An empty variable counts as unset.
    pub(in crate::aws) fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.variables.iter().find(|(each, _)| self.platform.same_name(each, name))?;
        Some(value.trim()).filter(|value| !value.is_empty())
    }

    pub(super) fn first(&self, names: &[&str]) -> Option<&str> {
        self.first_named(names).map(|(_, value)| value)
    }

    pub(super) fn first_named<'a>(&self, names: &[&'a str]) -> Option<(&'a str, &str)> {
        names.iter().find_map(|name| Some((*name, self.get(name)?)))
    }

    /// The variables whose names start with `prefix`, by the rest of their names.
    pub(in crate::aws) fn with_prefix(&self, prefix: &str) -> impl Iterator<Item = (String, String)> {
        self.variables.iter().filter_map(move |(name, value)| {
            let (start, rest) = name.split_at_checked(prefix.len())?;
            self.platform.same_name(start, prefix).then(|| (rest.to_owned(), value.clone()))
        })
    }

    /// `text` with the home folder in place of a leading `~`.
    pub(super) fn path(&self, text: &str) -> PathBuf {
        // Git Bash sets HOME on Windows, where the AWS CLI does not look at it.
        let home = match self.platform {
            Platform::Unix => self.get("HOME"),
            Platform::Windows => self.first(&["USERPROFILE", "HOME"]),
        };
        match (Path::new(text).strip_prefix("~"), home) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => text.into(),
        }
    }

    /// Like [`Self::path`], and also expands `$NAME` and `${NAME}`, unless a file has that literal name.
    pub(super) fn expanded_path(&self, text: &str) -> PathBuf {
        let as_written = self.path(text);
        let value = |name: &str| Some(self.get(name).unwrap_or_default());
        if as_written.exists() {
            as_written
        } else {
            self.path(&shellexpand::env_with_context_no_errors(text, value))
        }
    }
}
