//! What a profile says about credentials, in the order in which hashicorp/aws looks.
//!
//! The SDK can follow a profile itself, but it ignores `endpoints`, `sts_region` and `duration_seconds`, and its
//! errors quote a credential process's output.

use std::path::Path;

use aws_credential_types::Credentials;

use super::chain::{self, CredentialSource, Login, SourceAndRoles, Sso};
use crate::aws::config::{AssumeRole, WebIdentity};
use crate::aws::connection::host::Environment;
use crate::aws::connection::ini::Section;
use crate::aws::connection::shared_files::SharedFiles;
use crate::tfplugin::{Secret, Span};

/// Settings that show that a profile is meant to give credentials, each paired with a setting that it requires.
const REQUIRED_WITH: [(&str, &str); 6] = [
    ("source_profile", "role_arn"),
    ("credential_source", "role_arn"),
    ("aws_session_token", "aws_access_key_id"),
    ("sso_account_id", "sso_session"),
    ("sso_role_name", "sso_session"),
    ("sso_region", "sso_session"),
];

/// Follows `source_profile` from the selected profile to one that has credentials of its own.
pub fn route(files: &SharedFiles, environment: &Environment) -> Result<Option<SourceAndRoles>, String> {
    let Some(mut profile) = Profile::find(files, &files.selected) else { return no_credentials(files) };
    let (mut roles, mut visited) = (Vec::new(), Vec::new());
    let source = loop {
        if let Some(location) = &profile.section.unclosed_heading {
            return Err(profile.error(&format!("runs into a heading without its `]`, in {location}")));
        }
        if visited.contains(&profile.name) {
            break profile.source_of_its_own_role()?;
        }
        let is_source = !visited.is_empty();
        visited.push(profile.name);

        // A source profile's keys win over its own source, but its role is still assumed with them.
        let ends_here = is_source && profile.keys()?.is_some();
        // With `mfa_serial`, the keys are a session that a tool has already fetched for that role.
        let role = if ends_here && profile.has("mfa_serial") { None } else { profile.role()? };
        let has_role = role.is_some();
        roles.splice(..0, role);
        if let Some(name) = profile.get("source_profile").filter(|_| has_role && !ends_here) {
            let missing =
                || profile.error(&format!("has the `source_profile` {name:?}, which does not exist"));
            profile = Profile::find(files, name).ok_or_else(missing)?;
            continue;
        }
        if let Some(name) = profile.get("credential_source").filter(|_| has_role) {
            break profile.keys()?.map_or_else(|| profile.named_source(name, environment), Ok)?;
        }
        if let Some(source) = profile.own_source()? {
            break source;
        }
        profile.check_not_incomplete()?;
        match (is_source, has_role) {
            (true, _) => return Err(profile.error("has no credentials")),
            (false, true) => break chain::container(environment).unwrap_or(CredentialSource::Instance),
            (false, false) => return no_credentials(files),
        }
    };
    Ok(Some(SourceAndRoles { source, roles }))
}

/// The profile has no credentials, so the search goes on. It fails instead if the named profile does not exist.
fn no_credentials(files: &SharedFiles) -> Result<Option<SourceAndRoles>, String> {
    files.missing_profile.clone().map_or(Ok(None), Err)
}

/// The keys of the profile `name`, if it has a whole pair.
pub fn stored_keys(files: &SharedFiles, name: &str) -> Option<Credentials> {
    Profile::find(files, name)?.key_pair().ok()?
}

#[derive(Clone, Copy)]
struct Profile<'a> {
    name: &'a str,
    section: &'a Section,
    files: &'a SharedFiles,
}

impl<'a> Profile<'a> {
    fn find(files: &'a SharedFiles, name: &'a str) -> Option<Self> {
        Some(Self { name, section: files.profile(name)?, files })
    }

    fn get(self, key: &str) -> Option<&'a str> {
        self.section.get(key)
    }

    fn has(self, key: &str) -> bool {
        self.get(key).is_some()
    }

    fn owned(self, key: &str) -> Option<String> {
        self.get(key).map(str::to_owned)
    }

    fn error(self, what: &str) -> String {
        format!("{:?} {what}.\n\nCorrect the profile, or choose another.", self.name)
    }

    /// The AWS CLI's `command` for this profile.
    fn command(self, command: &str) -> String {
        format!("aws {command} --profile {}", shlex::try_quote(self.name).unwrap_or_default())
    }

    fn check_not_incomplete(self) -> Result<(), String> {
        if let Some(location) = &self.section.invalid_line {
            return Err(
                self.error(&format!("has no credentials, and something that is no setting in {location}"))
            );
        }
        match REQUIRED_WITH.iter().find(|(key, _)| self.has(key)) {
            Some((key, needed)) => Err(self.error(&format!("has `{key}`, but lacks `{needed}`"))),
            None => Ok(()),
        }
    }

    fn key_pair(self) -> Result<Option<Credentials>, String> {
        let [id, secret, token] =
            ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"].map(|key| self.get(key));
        chain::keys(id, secret, token)
    }

    fn keys(self) -> Result<Option<CredentialSource>, String> {
        Ok(self.key_pair()?.map(|keys| match keys.session_token() {
            Some(_) => CredentialSource::StoredSession { profile: self.name.to_owned(), keys },
            None => CredentialSource::Keys(keys),
        }))
    }

    fn duration(self) -> Result<Option<Span>, String> {
        let span = |text: &str| text.parse::<u32>().map(|seconds| Span(format!("{seconds}s")));
        let parsed = self.get("duration_seconds").map(span).transpose();
        parsed.map_err(|_| self.error("has a `duration_seconds` that is not a whole number"))
    }

    /// The role to assume with other credentials. A web identity assumes its role itself.
    fn role(self) -> Result<Option<AssumeRole>, String> {
        if !self.has("role_arn") || (self.has("web_identity_token_file") && self.keys()?.is_none()) {
            return Ok(None);
        }
        if self.has("mfa_serial") {
            return Err(format!(
                "{:?} uses `mfa_serial`, and a provider cannot ask for a code.\n\n\
                 Use a profile whose `credential_process` is `{}`.",
                self.name,
                self.command("configure export-credentials")
            ));
        }
        Ok(Some(AssumeRole {
            role_arn: self.owned("role_arn"),
            session_name: self.owned("role_session_name"),
            external_id: self.get("external_id").map(Secret::new),
            duration: self.duration()?,
            ..AssumeRole::default()
        }))
    }

    /// The source for a profile that `source_profile` leads back to. A `credential_process` conflicts with that
    /// setting, so it does not count.
    fn source_of_its_own_role(self) -> Result<CredentialSource, String> {
        let source = self.own_source()?.filter(|source| !matches!(source, CredentialSource::Process(_)));
        source.ok_or_else(|| self.error("is reached again through `source_profile`, in a loop"))
    }

    fn named_source(self, name: &str, environment: &Environment) -> Result<CredentialSource, String> {
        let source = match name {
            "Environment" => chain::environment_keys(environment)?.map(CredentialSource::Keys),
            "EcsContainer" => chain::container(environment),
            "Ec2InstanceMetadata" => Some(CredentialSource::Instance),
            _ => None,
        };
        source.ok_or_else(|| {
            self.error(
                "has a `role_arn`, but no `source_profile` or `credential_source` that gives credentials",
            )
        })
    }

    fn own_source(self) -> Result<Option<CredentialSource>, String> {
        if let Some(keys) = self.keys()? {
            return Ok(Some(keys));
        }
        if let Some(file) = self.owned("web_identity_token_file") {
            return Ok(Some(CredentialSource::WebIdentity(WebIdentity {
                role_arn: Some(self.owned("role_arn").ok_or_else(|| self.error("lacks `role_arn`"))?),
                session_name: self.owned("role_session_name"),
                duration: self.duration()?,
                web_identity_token_file: Some(file),
                ..WebIdentity::default()
            })));
        }
        if self.has("sso_session") || self.has("sso_start_url") {
            return self.sso().map(|sso| Some(CredentialSource::Sso(sso)));
        }
        let login = |session| CredentialSource::Login(Login { session, command: self.command("login") });
        Ok(self.owned("login_session").map(login).or_else(|| self.process()))
    }

    /// Quotes around the whole command are INI syntax and are removed, unless they enclose the path of a program.
    fn process(self) -> Option<CredentialSource> {
        let bare = self.get("credential_process")?;
        let is_path = Path::new(bare).is_file();
        let command = self.section.as_written("credential_process").filter(|_| is_path).unwrap_or(bare);
        Some(CredentialSource::Process(Secret::new(command)))
    }

    fn sso(self) -> Result<Sso, String> {
        let find = |name| {
            let missing = || self.error(&format!("has the `sso_session` {name:?}, which does not exist"));
            self.files.section("sso-session", name).ok_or_else(missing)
        };
        let session = self.get("sso_session").map(find).transpose()?;
        let need = |key| {
            let value = session.and_then(|session| session.get(key)).or(self.get(key));
            value.map(str::to_owned).ok_or_else(|| self.error(&format!("lacks `{key}`")))
        };
        let start_url = need("sso_start_url")?;
        Ok(Sso {
            command: self.command("sso login"),
            cache_key: self.owned("sso_session").unwrap_or(start_url),
            region: need("sso_region")?,
            account: need("sso_account_id")?,
            role: need("sso_role_name")?,
        })
    }
}
