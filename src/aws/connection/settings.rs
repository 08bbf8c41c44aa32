//! Resolves each setting: from the provider block, or else the environment, or else the profile. A value is parsed only
//! when it is needed, and an error names where it came from.

use std::path::PathBuf;
use std::sync::Arc;

use super::host::{Environment, Host};
use super::shared_files::SharedFiles;
use crate::aws::config::{self, Api, RETRY_MODES};
use crate::aws::{Config, region};
use crate::tfplugin::{Diagnostic, Result};

pub struct Settings {
    pub config: Arc<Config>,
    pub host: Host,
    pub files: SharedFiles,
}

impl Settings {
    pub fn read(config: Arc<Config>, host: Host) -> Result<Self> {
        let files = SharedFiles::read(&config, &host.environment)?;
        Ok(Self { config, host, files })
    }

    pub fn environment(&self) -> &Environment {
        &self.host.environment
    }

    /// The first of `variables` that is set, or else the profile's `key`. An error says which of them is at fault.
    fn env_or_profile<T>(
        &self,
        variables: &[&str],
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let variable = self.environment().first_named(variables).map(|(name, text)| (name.to_owned(), text));
        let found = variable.or_else(|| Some((format!("{key} in the AWS profile"), self.files.get(key)?)));
        let parse =
            |(origin, text)| parse(text).map_err(|why| Diagnostic::error(format!("Invalid {origin}"), why));
        found.map(parse).transpose()
    }

    /// As in hashicorp/aws, `false` in the block does not switch off what the environment asks for.
    fn flag(&self, in_block: Option<bool>, variable: &str, key: &str) -> Result<bool> {
        Ok(in_block == Some(true) || self.env_or_profile(&[variable], key, config::boolean)? == Some(true))
    }

    /// The configured region. Instance metadata is not asked here.
    pub fn region(&self) -> Result<Option<String>> {
        let check = |name: &str| match self.config.skip_region_validation {
            Some(true) => Ok(name.to_owned()),
            _ => region::check(name).map(|()| name.to_owned()),
        };
        or_else(&self.config.region, || {
            self.env_or_profile(&["AWS_REGION", "AWS_DEFAULT_REGION"], "region", check)
        })
    }

    pub fn endpoint(&self, api: Api) -> Result<Option<String>> {
        let in_block = self.config.endpoints.iter().find_map(|block| block.url(api)).map(str::to_owned);
        or_else(&in_block, || {
            let own = format!("AWS_ENDPOINT_URL_{}", api.id.to_ascii_uppercase());
            let legacy_variables: &[&str] =
                if api == Api::STS { &["TF_AWS_STS_ENDPOINT", "AWS_STS_ENDPOINT"] } else { &[] };
            if self.flag(None, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls")? {
                // That setting is the SDK's, so it does not cover hashicorp/aws's own variables.
                return self
                    .environment()
                    .first(legacy_variables)
                    .map_or(Ok(None), |_| self.env_or_profile(legacy_variables, "", url));
            }
            let variables = [&[own.as_str()], legacy_variables, &["AWS_ENDPOINT_URL"]].concat();
            match self.files.service_url(api).filter(|_| self.environment().first(&variables).is_none()) {
                Some(text) => url(text).map(Some).map_err(|why| {
                    Diagnostic::error(format!("Invalid endpoint_url for {} in the AWS profile", api.id), why)
                }),
                None => self.env_or_profile(&variables, "endpoint_url", url),
            }
        })
    }

    pub fn use_fips(&self) -> Result<bool> {
        self.flag(self.config.use_fips_endpoint, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint")
    }

    pub fn use_dual_stack(&self) -> Result<bool> {
        self.flag(self.config.use_dualstack_endpoint, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint")
    }

    pub fn max_retries(&self) -> Result<Option<u32>> {
        // Zero attempts means the default.
        let retries = |text: &str| match text.parse::<u32>() {
            Ok(attempts) => Ok(attempts.checked_sub(1)),
            Err(_) => Err(format!("{text:?} is not accepted. Use a whole number, 1 or more.")),
        };
        let in_block = self.config.max_retries.and_then(|count| count.try_into().ok());
        or_else(&in_block, || {
            Ok(self.env_or_profile(&["AWS_MAX_ATTEMPTS"], "max_attempts", retries)?.flatten())
        })
    }

    pub fn is_adaptive(&self) -> Result<bool> {
        let fallback =
            || self.env_or_profile(&["AWS_RETRY_MODE"], "retry_mode", |text| one_of(&RETRY_MODES, text));
        Ok(or_else(&self.config.retry_mode, fallback)?.as_deref() == Some("adaptive"))
    }

    pub fn ca_bundle(&self) -> Option<PathBuf> {
        let fallback = self.environment().get("AWS_CA_BUNDLE").or(self.files.get("ca_bundle"));
        self.config
            .custom_ca_bundle
            .as_deref()
            .or(fallback)
            .map(|name| self.environment().expanded_path(name))
    }

    /// The URL of the instance metadata service, unless that is switched off.
    pub fn metadata_endpoint(&self) -> Result<Option<String>> {
        let config = &self.config;
        let skip =
            config.skip_metadata_api_check.as_deref().or(self.environment().get("AWS_EC2_METADATA_DISABLED"));
        if skip.is_some_and(|text| config::boolean(text) == Ok(true)) {
            return Ok(None);
        }
        let custom = or_else(&config.ec2_metadata_service_endpoint, || {
            let variables = ["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_METADATA_URL"];
            self.env_or_profile(&variables, "ec2_metadata_service_endpoint", url)
        })?;
        let mode = or_else(&config.ec2_metadata_service_endpoint_mode, || {
            let variables = ["AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"];
            self.env_or_profile(&variables, "ec2_metadata_service_endpoint_mode", |text| {
                one_of(&["IPv4", "IPv6"], text)
            })
        })?;
        let standard =
            if mode.as_deref() == Some("IPv6") { "http://[fd00:ec2::254]" } else { "http://169.254.169.254" };
        Ok(Some(custom.unwrap_or_else(|| standard.to_owned())))
    }
}

/// The fallback is not read if the block has a value, so an invalid fallback does no harm.
fn or_else<T: Clone>(
    in_block: &Option<T>,
    fallback: impl FnOnce() -> Result<Option<T>>,
) -> Result<Option<T>> {
    if in_block.is_some() { Ok(in_block.clone()) } else { fallback() }
}

fn url(text: &str) -> Result<String, String> {
    config::url(text).map(|()| text.to_owned())
}

fn one_of(allowed: &[&str], text: &str) -> Result<String, String> {
    let found = allowed.iter().find(|each| each.eq_ignore_ascii_case(text)).map(ToString::to_string);
    found.ok_or_else(|| format!("{text:?} is not accepted. Use one of: {}.", allowed.join(", ")))
}
