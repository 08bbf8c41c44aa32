//! Fetches credentials from the chosen source, and then assumes each role in turn. A source's own error is not passed
//! on where it could quote a secret.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use aws_config::credential_process::CredentialProcessProvider;
use aws_config::login::LoginCredentialsProvider;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_types::sdk_config::Builder;
use futures_util::FutureExt;
use tokio::time::timeout;

use super::chain::{Chain, CredentialSource, Login};
use super::{profile, sso, sts};
use crate::aws::config::Api;
use crate::aws::connection::metadata::{Metadata, container_credentials};
use crate::aws::connection::sdk::{Sdk, now};
use crate::aws::connection::shared_files::SharedFiles;
use crate::aws::{AwsError, Cause};
use crate::tfplugin::{Diagnostic, Result, Secret};

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(15);
const DEFAULT_RETRIES: u32 = 4;

pub struct Fetch<'a> {
    pub sdk: &'a Sdk,
    pub chain: &'a Chain,
    /// Where to call STS.
    pub region: &'a str,
    /// Set when STS denies a role.
    pub role_denied: &'a AtomicBool,
}

impl Fetch<'_> {
    pub async fn credentials(&self, limit: Duration) -> Result<Credentials> {
        let all_steps = async {
            let mut credentials = self.checked_for_headers(self.source().await?)?;
            for role in &self.chain.route.roles {
                credentials = self.checked_for_headers(sts::assume_role(self, role, credentials).await?)?;
            }
            Ok(credentials)
        };
        timeout(limit, all_steps.boxed()).await.unwrap_or_else(|_| {
            let advice = "Check the network, and that nothing waits for input.";
            Err(self.chain.failure(&format!("no answer came in {} s.", limit.as_secs())).and(advice))
        })
    }

    /// The configuration of a client with the SDK's retries on, since asking for credentials is always safe to repeat.
    pub fn config(&self, api: Api, region: &str) -> Result<Builder> {
        let attempts = self.sdk.max_retries.unwrap_or(DEFAULT_RETRIES).saturating_add(1);
        let retries = RetryConfig::standard().with_max_attempts(attempts);
        let limits = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build();
        Ok(self.sdk.config(api, region)?.retry_config(retries).timeout_config(limits))
    }

    /// Reports a failed call. `advice` is used if AWS denied or refused it.
    pub fn call_failure(&self, error: AwsError, advice: &str) -> Diagnostic {
        let said_no = matches!(error.cause, Cause::Denied | Cause::Refused);
        self.chain.failure(&if said_no { error.with_advice(advice) } else { error.into() }.detail)
    }

    /// Checks that the key id and the token are valid in HTTP headers. An empty token is dropped, since AWS refuses
    /// one.
    fn checked_for_headers(&self, credentials: Credentials) -> Result<Credentials> {
        let id = credentials.access_key_id();
        let token = credentials.session_token().filter(|token| !token.is_empty());
        if [id, token.unwrap_or_default()].concat().bytes().all(|byte| byte.is_ascii_graphic()) {
            let (secret, token) = (credentials.secret_access_key(), token.map(str::to_owned));
            return Ok(Credentials::new(id, secret, token, credentials.expiry(), "session"));
        }
        Err(self.chain.failure(
            "the key id or the token holds a space, a line break or another character that AWS never issues.\n\n\
             Copy it again.",
        ))
    }

    async fn source(&self) -> Result<Credentials> {
        match &self.chain.route.source {
            CredentialSource::Keys(keys) => Ok(keys.clone()),
            // A tool may be halfway through rewriting the file.
            CredentialSource::StoredSession { profile, keys } => {
                Ok(self.stored(profile).unwrap_or_else(|| keys.clone()))
            }
            CredentialSource::WebIdentity(identity) => sts::assume_with_web_identity(self, identity).await,
            CredentialSource::Sso(sso) => sso::credentials(self, sso).await,
            CredentialSource::Login(login) => self.login(login).await,
            CredentialSource::Process(command) => self.process(command).await,
            CredentialSource::Container => self.container().await,
            CredentialSource::Instance => self.instance().await,
        }
    }

    fn stored(&self, profile: &str) -> Option<Credentials> {
        let settings = &self.sdk.settings;
        profile::stored_keys(&SharedFiles::read(&settings.config, settings.environment()).ok()?, profile)
    }

    async fn login(&self, login: &Login) -> Result<Credentials> {
        let config = self.sdk.sign_in_config(self.region)?;
        let provider = LoginCredentialsProvider::builder(&login.session).configure(&config).build();
        provider.provide_credentials().await.map_err(|_| {
            let why = "the session of `aws login` has expired and was not renewed, or was never started.";
            self.chain.failure(why).and(format!("Run `{}`.", login.command))
        })
    }

    async fn process(&self, command: &Secret) -> Result<Credentials> {
        let why =
            match CredentialProcessProvider::new(command.expose().to_owned()).provide_credentials().await {
                Ok(credentials) if credentials.expiry().is_none_or(|expiry| expiry > now()) => {
                    return Ok(credentials);
                }
                Ok(_) => "gave credentials that have expired",
                Err(_) => "failed, or did not print credentials as JSON",
            };
        Err(self.chain.failure(&format!(
            "the `credential_process` {why}.\n\n\
             Run its command yourself to see why. Its output is not shown here, since it may hold secrets."
        )))
    }

    async fn container(&self) -> Result<Credentials> {
        container_credentials(&self.sdk.settings).await.map_err(|why| {
            self.chain.failure(&format!("the container's agent gave no credentials: {why}.")).and(
                "Check the task's or the pod's role, and the AWS_CONTAINER_CREDENTIALS_* and \
                 AWS_CONTAINER_AUTHORIZATION_* variables.",
            )
        })
    }

    async fn instance(&self) -> Result<Credentials> {
        let found = match Metadata::new(self.sdk)? {
            Some(metadata) => metadata.credentials().await,
            None => Err("switched off by `skip_metadata_api_check` or AWS_EC2_METADATA_DISABLED"),
        };
        found.map_err(|why| {
            self.chain.failure(&format!("{why}.")).and(
                "Set `profile` in the provider block (after `aws configure`, `aws login` or `aws sso login`), \
                 export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give this machine a role.",
            )
        })
    }
}
