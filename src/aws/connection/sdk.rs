//! Builds the SDK's configuration for a service and a region from the [`Settings`]. All clients share one HTTP client
//! and the provider's clock.

use std::time::SystemTime;

use aws_config::identity::IdentityCache;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_async::time::TimeSource;
use aws_smithy_runtime_api::client::http::SharedHttpClient;
use aws_types::sdk_config::Builder;

use super::network;
use super::settings::Settings;
use crate::aws::config::Api;
use crate::tfplugin::{self, Result};

/// An SDK client.
pub trait Service: Clone + Send + 'static {
    const API: Api;

    fn build(config: &SdkConfig) -> Self;
}

macro_rules! services {
    ($($sdk:ident: $api:ident,)*) => {$(
        impl Service for $sdk::Client {
            const API: Api = Api::$api;

            fn build(config: &SdkConfig) -> Self {
                Self::new(config)
            }
        }
    )*};
}
services! {
    aws_sdk_autoscaling: AUTO_SCALING,
    aws_sdk_ec2: EC2,
    aws_sdk_elasticloadbalancing: ELB,
    aws_sdk_elasticloadbalancingv2: ELB_V2,
    aws_sdk_kms: KMS,
    aws_sdk_secretsmanager: SECRETS_MANAGER,
    aws_sdk_ssm: SSM,
    aws_sdk_sts: STS,
}

/// The settings, and the one pool of connections that all clients share.
pub struct Sdk {
    pub settings: Settings,
    pub max_retries: Option<u32>,
    http_client: SharedHttpClient,
}

impl Sdk {
    pub fn new(settings: Settings) -> Result<Self> {
        Ok(Self { max_retries: settings.max_retries()?, http_client: network::client(&settings), settings })
    }

    /// For a client that makes one attempt: `call` does the retrying, since only it knows which writes are safe
    /// to repeat.
    pub fn config(&self, api: Api, region: &str) -> Result<Builder> {
        let settings = &self.settings;
        let region = settings.config.sts_region.as_deref().filter(|_| api == Api::STS).unwrap_or(region);
        let retries = if settings.is_adaptive()? { RetryConfig::adaptive() } else { RetryConfig::standard() };
        let builder = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(region.to_owned()))
            .http_client(self.http_client.clone())
            .sleep_impl(TokioSleep::new())
            .time_source(Clock)
            .retry_config(retries.with_max_attempts(1))
            .timeout_config(TimeoutConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .identity_cache(IdentityCache::no_cache());
        // The SDK refuses FIPS or dual-stack together with a custom endpoint, which wins in hashicorp/aws.
        Ok(match settings.endpoint(api)? {
            Some(url) => builder.endpoint_url(url),
            None => builder.use_fips(settings.use_fips()?).use_dual_stack(settings.use_dual_stack()?),
        })
    }

    /// For the SDK's client of instance metadata at `url`.
    pub fn local_config(&self, url: &str) -> ProviderConfig {
        provider_config(network::local_client(&self.settings, url))
    }

    /// For the SDK's renewal of an `aws login` session.
    pub fn sign_in_config(&self, region: &str) -> Result<ProviderConfig> {
        Ok(provider_config(self.http_client.clone())
            .with_region(Some(Region::new(region.to_owned())))
            .with_use_fips(Some(self.settings.use_fips()?))
            .with_use_dual_stack(Some(self.settings.use_dual_stack()?)))
    }
}

fn provider_config(http_client: SharedHttpClient) -> ProviderConfig {
    ProviderConfig::without_region()
        .with_behavior_version(Some(BehaviorVersion::latest()))
        .with_http_client(http_client)
        .with_time_source(Clock)
}

/// The provider's clock, as the SDK counts time.
pub fn now() -> SystemTime {
    tfplugin::now().try_into().unwrap_or_else(|_| SystemTime::now())
}

#[derive(Debug)]
struct Clock;

impl TimeSource for Clock {
    fn now(&self) -> SystemTime {
        now()
    }
}
