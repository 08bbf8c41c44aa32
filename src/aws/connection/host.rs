//! What the provider takes from the machine that it runs on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use aws_smithy_runtime_api::client::http::SharedHttpClient;

/// The default is a bare machine, so that a test sees nothing of the one that it runs on.
#[derive(Clone, Default)]
pub struct Host {
    /// Stands in for the network, proxies and TLS. Tests put an in-memory AWS here.
    pub http_client: Option<SharedHttpClient>,
    pub environment: Environment,
}

impl Host {
    pub fn real() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self { http_client: None, environment: Environment(variables.collect()) }
    }
}

/// Environment variables. It has no `Debug`, since some are secret.
///
/// The SDK finds the SSO token cache and container credentials through the process's own variables, so those two
/// sources work only with [`Host::real`].
#[derive(Clone)]
pub struct Environment(BTreeMap<String, String>);

/// No home folder, and no instance metadata.
impl Default for Environment {
    fn default() -> Self {
        Self(BTreeMap::new()).with("AWS_EC2_METADATA_DISABLED", "true")
    }
}

impl Environment {
    #[must_use]
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.0.insert(name.to_owned(), value.to_owned());
        self
    }

    /// An empty variable counts as unset.
    pub(in crate::aws) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(super) fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    /// The variables whose names start with `prefix`, by the rest of their names.
    pub(in crate::aws) fn under(&self, prefix: &str) -> impl Iterator<Item = (String, String)> {
        self.0
            .iter()
            .filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?.to_owned(), value.clone())))
    }

    /// `text` with the home folder in place of a leading `~`.
    pub(super) fn path(&self, text: &str) -> PathBuf {
        match (Path::new(text).strip_prefix("~"), self.first(&["HOME", "USERPROFILE"])) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => text.into(),
        }
    }
}
