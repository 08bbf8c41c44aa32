//! What a profile says about credentials.
//!
//! The SDK can follow a profile itself, but it ignores `endpoints`, `sts_region` and `duration_seconds`, and its
//! errors quote a credential process's output.

use aws_config::profile::Profile;

use super::source::{self, Route, Source, Sso};
use crate::aws::config::{AssumeRole, WebIdentity};
use crate::aws::connection::settings::Settings;
use crate::tfplugin::{Secret, Span};

/// Follows `source_profile` from the selected profile to one that has credentials of its own.
pub fn route(settings: &Settings) -> Result<Option<Route>, String> {
    let profiles = &settings.files.profiles;
    let Some(mut section) = profiles.get_profile(profiles.selected_profile()).map(Section) else {
        return Ok(None);
    };
    let (mut roles, mut visited) = (Vec::new(), Vec::new());
    let source = loop {
        let is_source = !visited.is_empty();
        // A source profile's keys win over its role, which lets a profile be its own source.
        if is_source && let Some(keys) = section.keys()? {
            break keys;
        }
        let Some(role) = section.role()? else {
            match section.own_source(settings)? {
                Some(source) => break source,
                None if is_source => return Err(section.fault("has no credentials")),
                None => return Ok(None),
            }
        };
        if visited.contains(&section.0.name()) {
            return Err(section.fault("is reached again through `source_profile`, in a loop"));
        }
        visited.push(section.0.name());
        roles.insert(0, role);
        let Some(name) = section.get("source_profile") else { break section.named_source(settings)? };
        let missing = || section.fault(&format!("has the `source_profile` {name:?}, which does not exist"));
        section = profiles.get_profile(name).map(Section).ok_or_else(missing)?;
    };
    Ok(Some(Route { source, roles }))
}

#[derive(Clone, Copy)]
struct Section<'a>(&'a Profile);

impl<'a> Section<'a> {
    fn get(self, key: &str) -> Option<&'a str> {
        self.0.get(key).filter(|value| !value.is_empty())
    }

    fn owned(self, key: &str) -> Option<String> {
        self.get(key).map(str::to_owned)
    }

    fn fault(self, what: &str) -> String {
        format!("{:?} {what}.\n\nCorrect the profile, or choose another.", self.0.name())
    }

    fn unsupported(self, key: &str) -> String {
        format!(
            "{0:?} uses `{key}`, which this provider cannot.\n\nUse a profile whose `credential_process` is \
             `aws configure export-credentials --profile {0}`.",
            self.0.name()
        )
    }

    fn keys(self) -> Result<Option<Source>, String> {
        source::keys(
            self.get("aws_access_key_id"),
            self.get("aws_secret_access_key"),
            self.get("aws_session_token"),
        )
    }

    fn duration(self) -> Result<Option<Span>, String> {
        let span = |text: &str| text.parse::<u32>().map(|seconds| Span(format!("{seconds}s")));
        let parsed = self.get("duration_seconds").map(span).transpose();
        parsed.map_err(|_| self.fault("has a `duration_seconds` that is not a whole number"))
    }

    /// The role to assume with other credentials.
    fn role(self) -> Result<Option<AssumeRole>, String> {
        if self.get("role_arn").is_none() || self.get("web_identity_token_file").is_some() {
            return Ok(None);
        }
        if self.get("mfa_serial").is_some() {
            return Err(self.unsupported("mfa_serial"));
        }
        Ok(Some(AssumeRole {
            role_arn: self.owned("role_arn"),
            session_name: self.owned("role_session_name"),
            external_id: self.get("external_id").map(Secret::new),
            duration: self.duration()?,
            ..AssumeRole::default()
        }))
    }

    /// What a role without a `source_profile` is assumed from.
    fn named_source(self, settings: &Settings) -> Result<Source, String> {
        let source = match self.get("credential_source") {
            Some("Environment") => source::environment_keys(settings.environment())?,
            Some("EcsContainer") => source::container(settings.environment()),
            Some("Ec2InstanceMetadata") => Some(Source::Instance),
            Some(_) => None,
            None => self.own_source(settings)?,
        };
        source.ok_or_else(|| {
            self.fault(
                "has a `role_arn`, but no `source_profile` or `credential_source` that gives credentials",
            )
        })
    }

    fn own_source(self, settings: &Settings) -> Result<Option<Source>, String> {
        if let Some(keys) = self.keys()? {
            return Ok(Some(keys));
        }
        if let Some(file) = self.owned("web_identity_token_file") {
            return Ok(Some(Source::WebIdentity(WebIdentity {
                role_arn: Some(self.owned("role_arn").ok_or_else(|| self.fault("lacks `role_arn`"))?),
                session_name: self.owned("role_session_name"),
                duration: self.duration()?,
                web_identity_token_file: Some(file),
                ..WebIdentity::default()
            })));
        }
        if self.get("sso_session").or(self.get("sso_start_url")).is_some() {
            return self.sso(settings).map(|sso| Some(Source::Sso(sso)));
        }
        match (self.get("credential_process"), self.get("login_session")) {
            (None, Some(_)) => Err(self.unsupported("login_session")),
            (command, _) => Ok(command.map(|command| Source::Process(Secret::new(command)))),
        }
    }

    fn sso(self, settings: &Settings) -> Result<Sso, String> {
        let find = |name| {
            let missing = || self.fault(&format!("has the `sso_session` {name:?}, which does not exist"));
            settings.files.profiles.sso_session(name).ok_or_else(missing)
        };
        let session = self.get("sso_session").map(find).transpose()?;
        let need = |key| {
            let value = session.and_then(|session| session.get(key)).or(self.get(key));
            value.map(str::to_owned).ok_or_else(|| self.fault(&format!("lacks `{key}`")))
        };
        Ok(Sso {
            profile: self.0.name().to_owned(),
            cache_key: self.owned("sso_session").map_or_else(|| need("sso_start_url"), Ok)?,
            start_url: need("sso_start_url")?,
            region: need("sso_region")?,
            account: need("sso_account_id")?,
            role: need("sso_role_name")?,
        })
    }
}
