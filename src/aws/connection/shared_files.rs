//! The shared config and credentials files, and the profile that is selected in them.

use std::collections::HashMap;
use std::io::ErrorKind::NotFound;

use aws_config::profile::ProfileSet;
use aws_runtime::env_config::file::{EnvConfigFileKind as Kind, EnvConfigFiles};
use aws_runtime::env_config::property::PropertiesKey;
use aws_types::os_shim_internal::{Env, Fs};

use super::host::Environment;
use crate::aws::Config;
use crate::aws::config::Api;
use crate::tfplugin::{Diagnostic, Result};

pub struct SharedFiles {
    pub profiles: ProfileSet,
    /// Where we looked, for messages.
    pub places: String,
}

impl SharedFiles {
    pub async fn read(config: &Config, environment: &Environment) -> Result<Self> {
        let kinds = [
            (Kind::Config, &config.shared_config_files, "AWS_CONFIG_FILE", "~/.aws/config"),
            (
                Kind::Credentials,
                &config.shared_credentials_files,
                "AWS_SHARED_CREDENTIALS_FILE",
                "~/.aws/credentials",
            ),
        ];
        // Read here, since the SDK would use the process's environment and fail on a file that is absent.
        let (mut files, mut contents, mut places) = (EnvConfigFiles::builder(), HashMap::new(), Vec::new());
        for (kind, listed, variable, usual) in kinds {
            let mut names: Vec<_> = listed.iter().flatten().map(String::as_str).collect();
            if names.is_empty() {
                names.push(environment.get(variable).unwrap_or(usual));
            }
            for path in names.into_iter().map(|name| environment.path(name)) {
                let text = std::fs::read(&path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
                places.push(match &text {
                    Ok(_) => path.display().to_string(),
                    Err(error) if error.kind() == NotFound => format!("{} (absent)", path.display()),
                    Err(error) => format!("{} ({})", path.display(), error.kind()),
                });
                let text = text.unwrap_or_default();
                contents.insert(path.clone().into(), text.trim_start_matches('\u{feff}').into());
                files = files.with_file(kind, path);
            }
        }

        let named = config.profile.as_deref().or(environment.first(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]));
        let name = named.unwrap_or("default");
        let (fs, env) = (Fs::from_raw_map(contents), Env::from_slice(&[("AWS_PROFILE", name)]));
        let profiles = aws_config::profile::load(&fs, &env, &files.build(), None).await.map_err(|error| {
            // The parser names the file and the line, and quotes neither.
            let place =
                std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            Diagnostic::error("A shared AWS file is malformed", place).and("Correct that line.")
        })?;
        let places = places.join(", ");
        if name != "default" && profiles.get_profile(name).is_none() {
            let setting =
                if config.profile.is_some() { "`profile` in the provider block" } else { "AWS_PROFILE" };
            return Err(Diagnostic::error(
                "The AWS profile does not exist",
                format!(
                    "There is no profile {name:?} in {places}.\n\nCorrect {setting}, or add the profile."
                ),
            ));
        }
        Ok(Self { profiles, places })
    }

    /// A setting of the selected profile.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.profiles.get(key).filter(|value| !value.is_empty())
    }

    /// The URL that the profile's `services` section gives for `api`.
    pub fn service_url(&self, api: Api) -> Option<&str> {
        let key = PropertiesKey::builder()
            .section_key("services")
            .section_name(self.get("services")?)
            .property_name(api.id)
            .sub_property_name("endpoint_url");
        self.profiles.other_sections().get(&key.build().ok()?).map(String::as_str)
    }
}
