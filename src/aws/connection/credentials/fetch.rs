//! Getting credentials from the chosen source. A source's own error is not passed on where it could quote a secret.

use std::time::Duration;

use aws_config::credential_process::CredentialProcessProvider;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::retry::RetryConfig;
use aws_config::sso::SsoTokenProvider;
use aws_config::timeout::TimeoutConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::token::ProvideToken;
use aws_smithy_types::DateTime;
use aws_types::sdk_config::Builder;

use super::chain::Chain;
use super::source::{CONTAINER_URL, Sso};
use crate::aws::config::Api;
use crate::aws::connection::metadata::Metadata;
use crate::aws::connection::sdk::{Sdk, now};
use crate::aws::{AwsError, Cause};
use crate::tfplugin::{Diagnostic, Result, Secret};

const ATTEMPT_LIMIT: Duration = Duration::from_secs(15);
const DEFAULT_RETRIES: u32 = 4;

pub struct Fetch<'a> {
    pub sdk: &'a Sdk,
    pub chain: &'a Chain,
    pub region: &'a str,
}

impl Fetch<'_> {
    /// For a client that retries by itself, since asking for credentials is always safe to repeat.
    pub fn config(&self, api: Api, region: &str) -> Result<Builder> {
        let attempts = self.sdk.max_retries.unwrap_or(DEFAULT_RETRIES).saturating_add(1);
        let retries = RetryConfig::standard().with_max_attempts(attempts);
        let limits = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_LIMIT).build();
        Ok(self.sdk.config(api, region)?.retry_config(retries).timeout_config(limits))
    }

    /// `advice` is for when AWS itself says no.
    pub fn refusal(&self, error: AwsError, advice: &str) -> Diagnostic {
        let said_no = matches!(error.cause, Cause::Denied | Cause::Refused);
        self.chain.failure(&if said_no { error.advising(advice) } else { error.into() }.detail)
    }

    /// The key id and the token go into HTTP headers.
    pub fn sendable(&self, credentials: Credentials) -> Result<Credentials> {
        let parts = [credentials.access_key_id(), credentials.session_token().unwrap_or_default()];
        if parts.concat().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(credentials);
        }
        Err(self.chain.failure(
            "the key id or the token holds a space, a line break or another character that AWS never issues.\n\n\
             Copy it again.",
        ))
    }

    pub async fn sso(&self, sso: &Sso) -> Result<Credentials> {
        let log_in = format!("Run `aws sso login --profile {}`.", sso.profile);
        let tokens = SsoTokenProvider::builder()
            .configure(&self.config(Api::SSO_OIDC, &sso.region)?.build())
            .region(aws_config::Region::new(sso.region.clone()))
            .session_name(&sso.cache_key)
            .start_url(&sso.start_url);
        let token = tokens.build().await.provide_token().await.ok();
        let token = token.filter(|token| token.expiration().is_none_or(|expiry| expiry > now()));
        let token = token.ok_or_else(|| {
            self.chain.failure(&format!("the SSO session has expired, or was never started.\n\n{log_in}"))
        })?;

        let portal = aws_sdk_sso::Client::new(&self.config(Api::SSO, &sso.region)?.build());
        let request = portal.get_role_credentials().account_id(&sso.account).role_name(&sso.role);
        let reply = request.access_token(token.token()).send().await.map_err(|error| {
            let error = AwsError::from_sdk("sso:GetRoleCredentials", error).withholding(token.token());
            self.refusal(
                error,
                &format!("{log_in} If that does not help, check `sso_account_id` and `sso_role_name`."),
            )
        })?;
        let issued = reply.role_credentials.and_then(|role| {
            let expiry = DateTime::from_millis(role.expiration).try_into().ok();
            Some(Credentials::new(
                role.access_key_id?,
                role.secret_access_key?,
                role.session_token,
                expiry,
                "SSO",
            ))
        });
        crate::aws::required(issued, "the SSO role's credentials")
    }

    pub async fn process(&self, command: &Secret) -> Result<Credentials> {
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

    pub async fn container(&self) -> Result<Credentials> {
        let url = self.sdk.settings.environment().get(CONTAINER_URL).unwrap_or_default();
        let provider = EcsCredentialsProvider::builder().configure(&self.sdk.local_config(url)).build();
        provider.credentials().await.map_err(|_| {
            self.chain.failure(
                "the container's agent gave no credentials.\n\nCheck the task's or the pod's role, and the \
                 AWS_CONTAINER_CREDENTIALS_* and AWS_CONTAINER_AUTHORIZATION_* variables.",
            )
        })
    }

    pub async fn instance(&self) -> Result<Credentials> {
        let found = match Metadata::new(self.sdk)? {
            Some(metadata) => metadata.credentials().await,
            None => Err("switched off by `skip_metadata_api_check` or AWS_EC2_METADATA_DISABLED"),
        };
        found.map_err(|why| {
            self.chain.failure(&format!("{why}.")).and(
                "Set `profile` in the provider block (after `aws configure` or `aws sso login`), export \
                 AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give this machine a role.",
            )
        })
    }
}
