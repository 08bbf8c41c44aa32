//! From the provider block to an SDK client.
//!
//! [`settings`] merges the block with the environment and the [`shared_files`]. [`credentials`] signs in, [`account`]
//! checks whose they are, and [`sdk`] builds clients on one [`network`]. Each step runs when a call first needs it, and
//! only once, so a plan that calls nothing needs no credentials.

mod account;
mod credentials;
mod host;
mod ini;
mod issued;
mod metadata;
mod network;
mod proxy;
mod sdk;
mod settings;
mod shared_files;
mod trust;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use aws_credential_types::provider::SharedCredentialsProvider;
use futures_util::FutureExt;
use tokio::sync::OnceCell;
use tokio::time::sleep_until;

pub use host::{CliCommand, Environment, Host, Platform};

use self::credentials::Session;
use self::metadata::Metadata;
use self::sdk::{Sdk, Service};
use self::settings::Settings;
use super::{Config, Cx, config};
use crate::tfplugin::{Diagnostic, Draft, Result};

pub struct Connection {
    config: Arc<Config>,
    host: Host,
    /// If a session's name or duration is not known yet: what to say should STS refuse a role without it.
    provisional: Option<Diagnostic>,
    /// That, once it has happened.
    disconnected: OnceLock<Diagnostic>,
    sdk: OnceLock<Result<Arc<Sdk>>>,
    region: OnceCell<Result<String>>,
    session: OnceLock<Result<Session>>,
    account: OnceCell<Result<String>>,
    clients: Mutex<HashMap<(TypeId, String), Box<dyn Any + Send>>>,
}

impl Connection {
    /// An error while the arguments that say where and as whom to connect are unknown.
    pub(super) fn new(config: &Draft<Config>, host: Host) -> Result<Self> {
        Ok(Self {
            provisional: config::unknown::require_known_enough(config)?,
            config: Arc::new(config.known_part().without_blanks()),
            host,
            disconnected: OnceLock::new(),
            sdk: OnceLock::new(),
            region: OnceCell::new(),
            session: OnceLock::new(),
            account: OnceCell::new(),
            clients: Mutex::default(),
        })
    }

    /// An error once it has turned out that the unknown part of the block is needed after all.
    pub(super) fn usable(&self) -> Result<&Self> {
        self.disconnected.get().cloned().map_or(Ok(self), Err)
    }

    /// `None` unless the user has set it. Known once there is a client.
    pub(super) fn max_retries(&self) -> Option<u32> {
        self.sdk.get()?.as_ref().ok()?.max_retries
    }

    /// Where the credentials came from, and where else we looked. Known once there is a client.
    pub(super) fn credentials_origin(&self) -> Option<String> {
        Some(self.session()?.origin())
    }

    fn session(&self) -> Option<&Session> {
        self.session.get()?.as_ref().ok()
    }

    /// What was passed over in the shared files and the environment, as far as they have been read.
    fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        let of_files =
            self.sdk.get().into_iter().flatten().flat_map(|sdk| sdk.settings.files.warnings.clone());
        of_files.chain(self.session().and_then(Session::warning))
    }

    fn sdk(&self) -> Result<&Arc<Sdk>> {
        let read = || Sdk::new(Settings::read(Arc::clone(&self.config), self.host.clone())?).map(Arc::new);
        cached(self.sdk.get_or_init(read))
    }

    async fn find_region(&self) -> Result<String> {
        let sdk = self.sdk()?;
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
        let sdk = self.sdk()?;
        let session = cached(self.session.get_or_init(|| Session::new(sdk, region)))?;
        session.credentials().await.map_err(|error| match &self.provisional {
            Some(reason) if session.was_denied_a_role() => {
                self.disconnected.get_or_init(|| reason.clone().and(error.detail)).clone()
            }
            _ => error,
        })?;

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

fn cached<T>(outcome: &Result<T>) -> Result<&T> {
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
        let connection = self.provider.connection()?;
        let client = self.await_setup("AWS credentials", connection.client(region)).await;
        connection.warnings().for_each(|warning| self.warn(warning));
        client
    }

    /// After AWS has turned the credentials away: whether there are newer ones to send the call with.
    pub(super) async fn has_renewed_credentials(&self) -> bool {
        let Some(session) = self.provider.connection().ok().and_then(Connection::session) else {
            return false;
        };
        self.await_setup("AWS credentials", session.read_again().boxed()).await.unwrap_or_else(|error| {
            self.warn(error.into_warning("The renewed credentials were not used"));
            false
        })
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
