//! Credentials, region and clients, each made when it is first needed.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use aws_config::retry::RetryConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_smithy_http_client::tls::{self, rustls_provider::CryptoMode};
use aws_smithy_runtime_api::client::http::SharedHttpClient;
use tokio::sync::OnceCell;

use super::{Config, Cx, required};
use crate::tfplugin::{Diagnostic, Result};

/// What the provider takes from the machine that it runs on. Tests put an in-memory AWS here.
#[derive(Clone, Default)]
pub struct Host {
    pub http_client: Option<SharedHttpClient>,
}

pub struct Connection {
    config: Config,
    host: Host,
    sdk: OnceCell<SdkConfig>,
    account: OnceCell<String>,
    clients: Mutex<HashMap<(TypeId, String), Box<dyn Any + Send>>>,
}

/// An SDK client.
pub trait Service: Clone + Send + 'static {
    fn build(sdk: &SdkConfig, region: &str) -> Self;
}

macro_rules! service {
    ($($sdk:ident),*) => {$(
        impl Service for $sdk::Client {
            fn build(sdk: &SdkConfig, region: &str) -> Self {
                Self::from_conf($sdk::config::Builder::from(sdk).region(Region::new(region.to_owned())).build())
            }
        }
    )*};
}
service!(
    aws_sdk_kms,
    aws_sdk_secretsmanager,
    aws_sdk_autoscaling,
    aws_sdk_ec2,
    aws_sdk_elasticloadbalancing,
    aws_sdk_elasticloadbalancingv2,
    aws_sdk_sts
);

impl Connection {
    pub(super) fn new(config: Config, host: Host) -> Self {
        Self { config, host, sdk: OnceCell::new(), account: OnceCell::new(), clients: Mutex::default() }
    }

    /// `None` unless the user has set it.
    pub(super) fn max_retries(&self) -> Option<u32> {
        self.config.max_retries.and_then(|count| count.try_into().ok())
    }

    async fn sdk(&self) -> &SdkConfig {
        let load = || async {
            let http_client = self.host.http_client.clone().unwrap_or_else(|| {
                let tls = tls::Provider::Rustls(CryptoMode::AwsLc);
                aws_smithy_http_client::Builder::new().tls_provider(tls).build_https()
            });
            // `call` does the retrying, since only it knows which writes are safe to repeat.
            let mut loader = aws_config::defaults(BehaviorVersion::latest())
                .http_client(http_client)
                .retry_config(RetryConfig::disabled());
            if let Some(region) = &self.config.region {
                loader = loader.region(Region::new(region.clone()));
            }
            if let Some(profile) = &self.config.profile {
                loader = loader.profile_name(profile);
            }
            if self.host.http_client.is_some() {
                let keys = aws_credential_types::Credentials::new("AKIDTEST", "secret", None, None, "test");
                loader = loader.credentials_provider(keys);
            }
            loader.load().await
        };
        self.sdk.get_or_init(load).await
    }
}

impl Cx {
    /// The region of resources that name none.
    pub async fn default_region(&self) -> Result<String> {
        let region = self.provider.connection()?.sdk().await.region().map(ToString::to_string);
        region.ok_or_else(|| {
            Diagnostic::error("No AWS region is set", "Set `region` in the provider block, or AWS_REGION.")
        })
    }

    pub async fn client<S: Service>(&self, region: &str) -> Result<S> {
        let connection = self.provider.connection()?;
        let sdk = connection.sdk().await;
        let mut clients = connection.clients.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (TypeId::of::<S>(), region.to_owned());
        let cached = clients.get(&key).and_then(|client| client.downcast_ref::<S>()).cloned();
        Ok(cached.unwrap_or_else(|| {
            let client = S::build(sdk, region);
            clients.insert(key, Box::new(client.clone()));
            client
        }))
    }

    /// The account of the credentials, or `None` if the user has asked us not to look it up.
    pub async fn account(&self, region: &str) -> Result<Option<String>> {
        let look_up = || async {
            let sts: aws_sdk_sts::Client = self.client(region).await?;
            let caller = self.read("sts:GetCallerIdentity", || sts.get_caller_identity().send()).await?;
            required(caller.account, "the caller's account")
        };
        Ok(Some(self.provider.connection()?.account.get_or_try_init(look_up).await?.clone()))
    }
}
