//! Turns the provider block into SDK clients.
//!
//! [`settings`] merges the block with the environment and the [`shared_files`]. [`credentials`] signs in, their account
//! is checked against the block's lists, and [`sdk`] builds clients on one [`network`]. Each step runs when a call
//! first needs it, and only once, so a plan that calls nothing needs no credentials.

mod credentials;
mod host;
mod ini;
mod metadata;
mod network;
mod sdk;
mod settings;
mod shared_files;

use std::any::{Any, TypeId};
use std::collections::{BTreeSet, HashMap};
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
use super::{Cause, Config, Cx, config, required};
use crate::tfplugin::{Diagnostic, Draft, Result};

pub struct Connection {
    config: Arc<Config>,
    host: Host,
    /// Set while a session's name or duration is unknown: the error to report if STS denies a role without it.
    error_if_role_denied: Option<Diagnostic>,
    /// Set once STS has denied such a role. Every later call fails with it.
    role_denied_error: OnceLock<Diagnostic>,
    sdk: OnceLock<Result<Arc<Sdk>>>,
    region: OnceCell<Result<String>>,
    session: OnceLock<Result<Session>>,
    account: OnceCell<Result<String>>,
    clients: Mutex<HashMap<(TypeId, String), Box<dyn Any + Send>>>,
}

impl Connection {
    /// Fails while the arguments that decide the identity or the endpoints are unknown.
    pub(super) fn new(config: &Draft<Config>, host: Host) -> Result<Self> {
        Ok(Self {
            error_if_role_denied: config::checks::require_known_enough(config)?,
            config: Arc::new(config.known_part().without_blanks()),
            host,
            role_denied_error: OnceLock::new(),
            sdk: OnceLock::new(),
            region: OnceCell::new(),
            session: OnceLock::new(),
            account: OnceCell::new(),
            clients: Mutex::default(),
        })
    }

    /// An error once it has turned out that the unknown part of the block is needed after all.
    pub(super) fn usable(&self) -> Result<&Self> {
        self.role_denied_error.get().cloned().map_or(Ok(self), Err)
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

    /// Warnings about what was skipped in the shared files and the environment, if they have been read yet.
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
        session.credentials().await.map_err(|error| match &self.error_if_role_denied {
            Some(reason) if session.was_denied_a_role() => {
                self.role_denied_error.get_or_init(|| reason.clone().and(error.detail)).clone()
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

    /// A client, once credentials have been fetched and their account is known to be allowed.
    pub async fn client<S: Service>(&self, region: &str) -> Result<S> {
        self.require_allowed_account(region).boxed().await?;
        self.client_without_account_check(region).await
    }

    async fn client_without_account_check<S: Service>(&self, region: &str) -> Result<S> {
        let connection = self.provider.connection()?;
        let client = self.await_setup("AWS credentials", connection.client(region)).await;
        connection.warnings().for_each(|warning| self.warn(warning));
        client
    }

    /// Called when AWS rejects the credentials. Returns whether there are newer ones to retry with.
    pub(super) async fn has_renewed_credentials(&self) -> bool {
        let Some(session) = self.provider.connection().ok().and_then(Connection::session) else {
            return false;
        };
        self.await_setup("AWS credentials", session.reload_stored_keys().boxed()).await.unwrap_or_else(
            |error| {
                self.warn(error.into_warning("The renewed credentials were not used"));
                false
            },
        )
    }

    /// Awaits `work`, but gives up on Stop or at the deadline. Work that is already done always wins.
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

    /// The account of the credentials, or `None` if the user has asked us not to look it up.
    pub async fn account(&self, region: &str) -> Result<Option<String>> {
        if self.provider.connection()?.config.skip_requesting_account_id == Some(true) {
            return Ok(None);
        }
        self.require_allowed_account(region).await?;
        self.caller_account(region).await.map(Some)
    }

    async fn require_allowed_account(&self, region: &str) -> Result<()> {
        let config = &self.provider.connection()?.config;
        let is_set = |ids: &&BTreeSet<String>| !ids.is_empty();
        let allowed = config.allowed_account_ids.as_ref().filter(is_set);
        let forbidden = config.forbidden_account_ids.as_ref().filter(is_set);
        if allowed.is_none() && forbidden.is_none() {
            return Ok(());
        }
        let account = self.caller_account(region).await?;
        let verdict = if allowed.is_some_and(|ids| !ids.contains(&account)) {
            "`allowed_account_ids` does not list"
        } else if forbidden.is_some_and(|ids| ids.contains(&account)) {
            "`forbidden_account_ids` lists"
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(
            "The AWS account is not allowed",
            format!(
                "The credentials are for the account {account}, which {verdict}. \
                 Use credentials for the right account, or change that list in the provider block."
            ),
        ))
    }

    async fn caller_account(&self, region: &str) -> Result<String> {
        // The inner result is cached. An outage or an interrupt is not, so the next resource asks again.
        let look_up = || async {
            let sts: aws_sdk_sts::Client = self.client_without_account_check(region).await?;
            match self.read("sts:GetCallerIdentity", || sts.get_caller_identity().send()).await {
                Ok(caller) => required(caller.account, "the caller's account").map(Ok),
                Err(error) if error.cause == Cause::Credentials => Ok(Err(error.into())),
                Err(error) => Err(error.into()),
            }
        };
        let account = self.provider.connection()?.account.get_or_try_init(look_up);
        self.await_setup("STS to name the account", account).await?.clone()
    }
}
