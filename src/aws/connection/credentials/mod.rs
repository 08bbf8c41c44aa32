//! The credentials that every client shares: [`chain`] picks their source, [`fetch`] gets them, and a [`Session`]
//! keeps them fresh.

mod chain;
mod container;
mod fetch;
mod profile;
mod source;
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

use self::chain::Chain;
use self::fetch::Fetch;
use self::source::{Route, Source};
use super::sdk::{Sdk, now};
use crate::tfplugin::{Diagnostic, Result};

/// How long before they expire credentials are renewed, unless that is more than half of their life.
const RENEW_AHEAD: Duration = Duration::from_mins(5);
const BETWEEN_RENEWALS: Duration = Duration::from_secs(15);
/// Long enough for a credential process that asks a person to confirm.
const FETCH_LIMIT: Duration = Duration::from_mins(2);
/// While the old credentials last. A renewal runs inside a call's attempt, which must outlive it to go on with them.
const EARLY_RENEWAL_LIMIT: Duration = Duration::from_secs(12);
/// Short, since a network may have no way to STS, and the run can do without the answer.
const ACCOUNT_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    sdk: Arc<Sdk>,
    chain: Chain,
    /// Where to call STS.
    region: String,
    /// Locked while fetching, so that one fetch serves all who wait.
    cached: Mutex<Option<Cached>>,
    /// That of a stored session, in which any renewed one must stay.
    account: OnceLock<String>,
    role_denied: AtomicBool,
}

struct Cached {
    outcome: Result<Credentials>,
    /// `None` for keys that never expire, and for a source that has never worked.
    renew_at: Option<SystemTime>,
}

impl Session {
    /// `region` is that of the first call, which STS is called in if the provider has none.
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
            cached.as_ref().and_then(|cached| cached.usable_after(now() + EARLY_RENEWAL_LIMIT)).is_some();
        let limit = if is_early { EARLY_RENEWAL_LIMIT } else { FETCH_LIMIT };
        let fetched = self.fetch().credentials(limit).await;
        // Once these keys have expired, nobody can say whose they were.
        if let (Some(_), Ok(keys)) = (self.stored_session(), &fetched)
            && let Some(account) = self.account_of(keys).await
        {
            _ = self.0.account.set(account);
        }
        let next = Cached::after(cached.take(), fetched, now());
        cached.insert(next).outcome.clone()
    }

    /// For when AWS turns the keys away: whether a shared file has had newer ones since the run began.
    pub async fn read_again(&self) -> Result<bool> {
        let Some(first) = self.stored_session() else { return Ok(false) };
        let mut cached = self.0.cached.lock().await;
        let Some(Cached { outcome: Ok(in_use), .. }) = cached.as_mut() else { return Ok(false) };
        let stored = self.fetch().credentials(FETCH_LIMIT).await?;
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

    /// The temporary keys that the file had at first, if we sign with them. A role is renewed by its expiry instead.
    fn stored_session(&self) -> Option<&Credentials> {
        match &self.0.chain.route {
            Route { source: Source::StoredSession { keys, .. }, roles } if roles.is_empty() => Some(keys),
            _ => None,
        }
    }

    async fn account_of(&self, keys: &Credentials) -> Option<String> {
        if !self.0.sdk.settings.config.asks_for_account() {
            return None;
        }
        timeout(ACCOUNT_LIMIT, sts::account_of(&self.fetch(), keys.clone()).boxed()).await.ok()?
    }

    fn fetch(&self) -> Fetch<'_> {
        let Shared { sdk, chain, region, role_denied, .. } = &*self.0;
        Fetch { sdk, chain, region, role_denied }
    }
}

impl Cached {
    /// The credentials, if they will still be good at the renewal that follows one which fails at `time`.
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
            // An apply that is under way goes on with the old ones while they last, and keeps trying.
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
