//! Reads the shared config and credentials files, merges their sections so that later files win, and selects the
//! profile.

use std::collections::BTreeMap;
use std::io::ErrorKind::NotFound;
use std::path::Path;

use super::host::Environment;
use super::ini::{self, Section};
use crate::aws::Config;
use crate::aws::config::Api;
use crate::tfplugin::{Diagnostic, Result};

const PROFILE: &str = "profile";

#[derive(Clone, Copy)]
enum FileKind {
    Config,
    Credentials,
}

#[derive(Default)]
pub struct SharedFiles {
    /// By type and name, such as `sso-session` and `work`.
    sections: BTreeMap<(String, String), Section>,
    pub selected: String,
    /// Where we looked, for messages.
    pub places: Vec<String>,
    /// Set if the named profile does not exist. It is reported only if the block and the environment have no
    /// credentials.
    pub missing_profile: Option<String>,
    pub warnings: Vec<Diagnostic>,
}

impl SharedFiles {
    pub fn read(config: &Config, environment: &Environment) -> Result<Self> {
        let mut files = Self::default();
        for (kind, listed, variable, usual) in [
            (FileKind::Config, &config.shared_config_files, "AWS_CONFIG_FILE", "~/.aws/config"),
            (
                FileKind::Credentials,
                &config.shared_credentials_files,
                "AWS_SHARED_CREDENTIALS_FILE",
                "~/.aws/credentials",
            ),
        ] {
            let listed = listed.as_deref().unwrap_or_default();
            if listed.is_empty() {
                _ = files.add(kind, &environment.path(environment.get(variable).unwrap_or(usual)));
            }
            for path in listed.iter().map(|name| environment.expanded_path(name)) {
                if let Err(error) = files.add(kind, &path) {
                    let detail = format!(
                        "The provider block lists {}, which was passed over: {error}. The credentials may \
                         therefore be other than you mean.\n\nCorrect the path, or take it off the list.",
                        path.display()
                    );
                    files.warnings.push(Diagnostic::warning("A shared AWS file cannot be read", detail));
                }
            }
        }
        files.select(config, environment)?;
        Ok(files)
    }

    fn add(&mut self, kind: FileKind, path: &Path) -> std::io::Result<()> {
        let (file, bytes) = (path.display().to_string(), std::fs::read(path));
        self.places.push(match &bytes {
            Ok(_) => file.clone(),
            Err(error) if error.kind() == NotFound => format!("{file} (absent)"),
            Err(error) => format!("{file} ({})", error.kind()),
        });
        let sections = ini::sections(&file, &encoding_rs::UTF_8.decode(&bytes?).0);
        let has_longer_default =
            sections.iter().any(|(heading, _)| split_heading(heading) == (PROFILE, "default"));
        for (heading, section) in sections {
            let (ty, name) = match (kind, heading.as_str()) {
                (FileKind::Config, "default") if has_longer_default => continue,
                (FileKind::Config, "default") | (FileKind::Credentials, _) => (PROFILE, heading.as_str()),
                (FileKind::Config, _) => split_heading(&heading),
            };
            self.sections.entry((ty.to_owned(), name.to_owned())).or_default().merge(section);
        }
        Ok(())
    }

    fn select(&mut self, config: &Config, environment: &Environment) -> Result<()> {
        const LEGACY: &str = "AWS_DEFAULT_PROFILE";
        let in_block = config.profile.as_deref().map(|name| ("`profile` in the provider block", name));
        let named = in_block.or_else(|| environment.first_named(&["AWS_PROFILE", LEGACY]));
        self.selected = named.map_or("default", |(_, name)| name).to_owned();

        let profile = self.profile(&self.selected);
        let exists = profile.is_some();
        if let Some(location) =
            profile.and_then(|it| it.invalid_line.as_ref().or(it.unclosed_heading.as_ref()))
        {
            let detail =
                format!("There is no setting in {location}.\n\nWrite it as `key = value`, or remove it.");
            self.warnings.push(Diagnostic::warning("A line of the AWS profile was passed over", detail));
        }
        if self.spellings(PROFILE, &self.selected).count() > 1 {
            let detail = format!(
                "{:?} has a heading with quotes and one without. As in hashicorp/aws, only the second is read. \
                 Remove the quotes to use both.",
                self.selected
            );
            self.warnings.push(Diagnostic::warning("A part of the AWS profile was passed over", detail));
        }
        let Some((setting, name)) = named.filter(|_| !exists) else { return Ok(()) };
        let missing = format!(
            "There is no profile {name:?} in {}.\n\nCorrect {setting}, or add the profile: under \
                 [profile {name}] in a config file, or [{name}] in a credentials file.",
            self.places.join(", ")
        );
        // `AWS_PROFILE=default` and AWS_DEFAULT_PROFILE are often set on machines that have keys and no shared files.
        if name != "default" && setting != LEGACY {
            return Err(Diagnostic::error("The AWS profile does not exist", missing));
        }
        self.missing_profile = Some(missing);
        Ok(())
    }

    pub fn section(&self, ty: &str, name: &str) -> Option<&Section> {
        self.spellings(ty, name).next()
    }

    /// The AWS CLI quotes a name that has spaces. hashicorp/aws does not see such a section, so a bare one wins.
    fn spellings(&self, ty: &str, name: &str) -> impl Iterator<Item = &Section> {
        let keys = ["", "\"", "'"].map(|quote| (ty.to_owned(), format!("{quote}{name}{quote}")));
        keys.into_iter().filter_map(|key| self.sections.get(&key))
    }

    pub fn profile(&self, name: &str) -> Option<&Section> {
        self.section(PROFILE, name)
    }

    /// A setting of the selected profile.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.profile(&self.selected)?.get(key)
    }

    /// The URL that the profile's `services` section gives for `api`.
    pub fn service_url(&self, api: Api) -> Option<&str> {
        self.section("services", self.get("services")?)?.get(&format!("{}.endpoint_url", api.id))
    }
}

/// The type and the name in a config file's heading.
fn split_heading(heading: &str) -> (&str, &str) {
    let (ty, name) = heading.split_once([' ', '\t']).unwrap_or(("", heading));
    (ty, name.trim())
}
