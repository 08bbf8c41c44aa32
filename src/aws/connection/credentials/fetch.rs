//! What every source needs in order to ask for credentials.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_types::sdk_config::Builder;

use super::chain::Chain;
use crate::aws::config::Api;
use crate::aws::connection::sdk::Sdk;
use crate::aws::{AwsError, Cause};
use crate::tfplugin::{Diagnostic, Result};

const ATTEMPT_LIMIT: Duration = Duration::from_secs(15);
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
}
