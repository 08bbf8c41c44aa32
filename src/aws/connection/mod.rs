//! Region, credentials and clients, each worked out when it is first needed, and once.

mod account;
mod credentials;
mod host;
mod metadata;
mod network;
mod proxy;
mod sdk;
mod settings;
mod shared_files;
mod trust;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use aws_credential_types::provider::SharedCredentialsProvider;
use futures_util::FutureExt;
use tokio::sync::OnceCell;
use tokio::time::sleep_until;

pub use host::{Environment, Host};

use self::credentials::Session;
use self::metadata::Metadata;
use self::sdk::{Sdk, Service};
use self::settings::Settings;
use super::{Config, Cx};
use crate::tfplugin::{Diagnostic, Result};

pub struct Connection {
    config: Arc<Config>,
    host: Host,
    sdk: OnceCell<Result<Arc<Sdk>>>,
    region: OnceCell<Result<String>>,
    session: OnceCell<Result<Session>>,
    account: OnceCell<Result<String>>,
    clients: Mutex<HashMap<(TypeId, String), Box<dyn Any + Send>>>,
}

impl Connection {
    pub(super) fn new(config: &Config, host: Host) -> Self {
        Self {
            config: Arc::new(config.without_blanks()),
            host,
            sdk: OnceCell::new(),
            region: OnceCell::new(),
            session: OnceCell::new(),
            account: OnceCell::new(),
            clients: Mutex::default(),
        }
    }

    /// `None` unless the user has set it. Known once there is a client.
    pub(super) fn max_retries(&self) -> Option<u32> {
        self.sdk.get()?.as_ref().ok()?.max_retries
    }

    /// Where the credentials came from, and where else we looked. Known once there is a client.
    pub(super) fn credentials_origin(&self) -> Option<String> {
        Some(self.session.get()?.as_ref().ok()?.origin())
    }

    async fn sdk(&self) -> Result<&Arc<Sdk>> {
        let read = || async {
            let settings = Settings::read(Arc::clone(&self.config), self.host.clone()).await?;
            Sdk::new(settings).map(Arc::new)
        };
        kept(self.sdk.get_or_init(|| read().boxed()).await)
    }

    async fn find_region(&self) -> Result<String> {
        let sdk = self.sdk().await?;
        if let Some(region) = sdk.settings.region()? {
            return Ok(region);
        }
        let of_instance = match Metadata::new(sdk)? {
            Some(metadata) => metadata.region().await.filter(|name| super::region::check(name).is_ok()),
            None => None,
        };
        of_instance.ok_or_else(|| {
            let advice = "Set `region` in the provider block, AWS_REGION, or `region` in the AWS profile.";
            Diagnostic::error("No AWS region is set", advice)
        })
    }

    async fn client<S: Service>(&self, region: &str) -> Result<S> {
        let sdk = self.sdk().await?;
        let session = kept(self.session.get_or_init(|| async { Session::new(sdk, region) }).await)?;
        session.credentials().await?;

        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (TypeId::of::<S>(), region.to_owned());
        if let Some(client) = clients.get(&key).and_then(|client| client.downcast_ref::<S>()) {
            return Ok(client.clone());
        }
        let credentials = SharedCredentialsProvider::new(session.clone());
        let client = S::build(&sdk.config(S::API, region)?.credentials_provider(credentials).build());
        clients.insert(key, Box::new(client.clone()));
        Ok(client)
    }
}

fn kept<T>(outcome: &Result<T>) -> Result<&T> {
    outcome.as_ref().map_err(Clone::clone)
}

impl Cx {
    /// The region of resources that name none.
    pub async fn default_region(&self) -> Result<String> {
        let connection = self.provider.connection()?;
        if let Some(region) = &connection.config.region {
            return Ok(region.clone());
        }
        let region = connection.region.get_or_init(|| connection.find_region().boxed());
        self.await_setup("instance metadata to name the region", region.map(Clone::clone)).await
    }

    /// A client whose credentials are at hand, and belong to an account that the provider block allows.
    pub async fn client<S: Service>(&self, region: &str) -> Result<S> {
        self.require_allowed_account(region).boxed().await?;
        self.unguarded_client(region).await
    }

    async fn unguarded_client<S: Service>(&self, region: &str) -> Result<S> {
        self.await_setup("AWS credentials", self.provider.connection()?.client(region)).await
    }

    /// Ends on Stop or at the deadline, unless `work` is done already.
    async fn await_setup<T>(&self, what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
        let detail = tokio::select! {
            biased;
            done = work => return done,
            () = self.budget.stop.cancelled() => {
                format!("Interrupted while waiting for {what}.\n\nRun the command again to go on.")
            }
            () = sleep_until(self.budget.deadline) => format!(
                "Gave up waiting for {what}.\n\nCheck the network and the source of the credentials, \
                 or allow more time in the `timeouts` block."
            ),
        };
        Err(Diagnostic::failure(detail))
    }
}
