//! The credentials that every client shares: [`chain`] picks their source, [`fetch`] gets them, and a [`Session`]
//! keeps them fresh.

mod chain;
mod fetch;
mod profile;
mod sso;
mod sts;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, future};
use futures_util::FutureExt;
use tokio::sync::Mutex;
use tokio::time::timeout;

use self::chain::{Chain, CredentialSource, SourceAndRoles};
use self::fetch::Fetch;
use super::sdk::{Sdk, now};
use crate::tfplugin::{Diagnostic, Result};

/// How long before they expire credentials are renewed, unless that is more than half of their life.
const RENEW_AHEAD: Duration = Duration::from_mins(5);
const BETWEEN_RENEWALS: Duration = Duration::from_secs(15);
/// Long enough for a credential process that asks a person to confirm.
const FETCH_TIMEOUT: Duration = Duration::from_mins(2);
/// The timeout while the old credentials are still valid. A renewal runs inside a call's attempt, so it must time out
/// first for the call to go on with the old ones.
const EARLY_RENEWAL_TIMEOUT: Duration = Duration::from_secs(12);
/// Short, since STS may be unreachable from this network, and the run can do without the answer.
const ACCOUNT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    sdk: Arc<Sdk>,
    chain: Chain,
    /// Where to call STS.
    region: String,
    /// Locked while fetching, so that one fetch serves all who wait.
    cached: Mutex<Option<Cached>>,
    /// The account of the temporary keys in a shared file. Renewed keys must belong to the same account.
    account: OnceLock<String>,
    role_denied: AtomicBool,
}

struct Cached {
    outcome: Result<Credentials>,
    /// `None` for keys that never expire, and for a source that has never worked.
    renew_at: Option<SystemTime>,
}

impl Session {
    /// `region` is the region of the first call. STS is called there if the provider has no region.
    pub fn new(sdk: &Arc<Sdk>, region: &str) -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            chain: Chain::choose(&sdk.settings)?,
            region: sdk.settings.region()?.unwrap_or_else(|| region.to_owned()),
            sdk: Arc::clone(sdk),
            cached: Mutex::default(),
            account: OnceLock::new(),
            role_denied: AtomicBool::new(false),
        })))
    }

    pub fn origin(&self) -> String {
        self.0.chain.origin()
    }

    pub fn warning(&self) -> Option<Diagnostic> {
        self.0.chain.warning.clone()
    }

    pub fn was_denied_a_role(&self) -> bool {
        self.0.role_denied.load(Ordering::Relaxed)
    }

    pub async fn credentials(&self) -> Result<Credentials> {
        let mut cached = self.0.cached.lock().await;
        if let Some(cached) = cached.as_ref().filter(|cached| cached.renew_at.is_none_or(|at| at > now())) {
            return cached.outcome.clone();
        }
        let is_early =
            cached.as_ref().and_then(|cached| cached.usable_after(now() + EARLY_RENEWAL_TIMEOUT)).is_some();
        let limit = if is_early { EARLY_RENEWAL_TIMEOUT } else { FETCH_TIMEOUT };
        let fetched = self.fetch().credentials(limit).await;
        // Look up the account now, since STS cannot name it once the keys have expired.
        if let (Some(_), Ok(keys)) = (self.stored_session(), &fetched)
            && let Some(account) = self.account_of(keys).await
        {
            _ = self.0.account.set(account);
        }
        let next = Cached::after(cached.take(), fetched, now());
        cached.insert(next).outcome.clone()
    }

    /// Called when AWS rejects the keys. Returns whether the shared file has newer ones than at the start of the run.
    pub async fn reload_stored_keys(&self) -> Result<bool> {
        let Some(first) = self.stored_session() else { return Ok(false) };
        let mut cached = self.0.cached.lock().await;
        let Some(Cached { outcome: Ok(in_use), .. }) = cached.as_mut() else { return Ok(false) };
        let stored = self.fetch().credentials(FETCH_TIMEOUT).await?;
        if stored.access_key_id() != in_use.access_key_id() {
            let account = self.account_of(&stored).await;
            let is_same = account.is_some() && account.as_ref() == self.0.account.get();
            if !is_same && self.0.sdk.settings.config.asks_for_account() {
                return Err(Diagnostic::failure(
                    "The profile has new keys, but STS did not confirm that they are for the account in which \
                     this run began. Check the profile, and run the command again.",
                ));
            }
            *in_use = stored;
        }
        Ok(in_use.access_key_id() != first.access_key_id())
    }

    /// The temporary keys that the shared file had at the start, if requests are signed with them directly. An assumed
    /// role is renewed by its expiry time instead.
    fn stored_session(&self) -> Option<&Credentials> {
        match &self.0.chain.route {
            SourceAndRoles { source: CredentialSource::StoredSession { keys, .. }, roles }
                if roles.is_empty() =>
            {
                Some(keys)
            }
            _ => None,
        }
    }

    async fn account_of(&self, keys: &Credentials) -> Option<String> {
        if !self.0.sdk.settings.config.asks_for_account() {
            return None;
        }
        timeout(ACCOUNT_TIMEOUT, sts::account_of(&self.fetch(), keys.clone()).boxed()).await.ok()?
    }

    fn fetch(&self) -> Fetch<'_> {
        let Shared { sdk, chain, region, role_denied, .. } = &*self.0;
        Fetch { sdk, chain, region, role_denied }
    }
}

impl Cached {
    /// The credentials, if they last until the next renewal in case the one at `time` fails.
    fn usable_after(&self, time: SystemTime) -> Option<&Credentials> {
        let lasts = |expiry| expiry > time + BETWEEN_RENEWALS;
        self.outcome.as_ref().ok().filter(|old| old.expiry().is_some_and(lasts))
    }

    fn after(before: Option<Self>, fetched: Result<Credentials>, now: SystemTime) -> Self {
        let soon = now + BETWEEN_RENEWALS;
        match (fetched, before) {
            (Ok(credentials), _) => {
                let renew_at = credentials.expiry().map(|expiry| {
                    let life = expiry.duration_since(now).unwrap_or_default();
                    (expiry - RENEW_AHEAD.min(life / 2)).max(soon)
                });
                Self { outcome: Ok(credentials), renew_at }
            }
            (Err(error), None) => Self { outcome: Err(error), renew_at: None },
            // A running apply keeps the old credentials while they are valid, and retries the renewal.
            (Err(error), Some(before)) => {
                Self { outcome: before.usable_after(now).cloned().ok_or(error), renew_at: Some(soon) }
            }
        }
    }
}

impl ProvideCredentials for Session {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async {
            self.credentials().await.map_err(|error| CredentialsError::provider_error(error.detail))
        })
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Session")
    }
}
