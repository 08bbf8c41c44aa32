//! The credentials that every client shares: [`chain`] picks their source, [`fetch`] gets them, and a [`Session`]
//! keeps them fresh.

mod chain;
mod fetch;
mod profile;
mod source;
mod sts;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, future};
use futures_util::FutureExt;
use tokio::sync::Mutex;
use tokio::time::timeout;

use self::chain::Chain;
use self::fetch::Fetch;
use self::source::Source;
use super::sdk::{Sdk, now};
use crate::tfplugin::Result;

/// How long before they expire credentials are renewed, unless that is more than half of their life.
const RENEW_AHEAD: Duration = Duration::from_mins(5);
const BETWEEN_RENEWALS: Duration = Duration::from_secs(15);
/// Long enough for a credential process that asks a person to confirm.
const FETCH_LIMIT: Duration = Duration::from_mins(2);
/// While the old credentials last. A renewal runs inside a call's attempt, which must outlive it to go on with them.
const EARLY_RENEWAL_LIMIT: Duration = Duration::from_secs(12);

#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    sdk: Arc<Sdk>,
    chain: Chain,
    /// Where to call STS.
    region: String,
    /// Locked while fetching, so that one fetch serves all who wait.
    held: Mutex<Option<Held>>,
}

struct Held {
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
            held: Mutex::default(),
        })))
    }

    pub fn origin(&self) -> String {
        self.0.chain.origin()
    }

    pub async fn credentials(&self) -> Result<Credentials> {
        let Shared { sdk, chain, region, held } = &*self.0;
        let mut held = held.lock().await;
        if let Some(held) = held.as_ref().filter(|held| held.renew_at.is_none_or(|at| at > now())) {
            return held.outcome.clone();
        }
        let is_early = held.as_ref().and_then(|held| held.lasting(now() + EARLY_RENEWAL_LIMIT)).is_some();
        let limit = if is_early { EARLY_RENEWAL_LIMIT } else { FETCH_LIMIT };
        let fetched = timeout(limit, follow(Fetch { sdk, chain, region }).boxed()).await;
        let fetched = fetched.unwrap_or_else(|_| {
            let advice = "Check the network, and that nothing waits for input.";
            Err(chain.failure(&format!("no answer came in {} s.", limit.as_secs())).and(advice))
        });
        let next = Held::after(held.take(), fetched, now());
        held.insert(next).outcome.clone()
    }
}

async fn follow(fetch: Fetch<'_>) -> Result<Credentials> {
    let mut credentials = fetch.sendable(match &fetch.chain.route.source {
        Source::Keys(keys) => keys.clone(),
        Source::WebIdentity(identity) => sts::assume_with_web_identity(&fetch, identity).await?,
        Source::Sso(sso) => fetch.sso(sso).await?,
        Source::Process(command) => fetch.process(command).await?,
        Source::Container => fetch.container().await?,
        Source::Instance => fetch.instance().await?,
    })?;
    for role in &fetch.chain.route.roles {
        credentials = fetch.sendable(sts::assume_role(&fetch, role, credentials).await?)?;
    }
    Ok(credentials)
}

impl Held {
    /// The credentials, if they will still be good at the renewal that follows one which fails at `time`.
    fn lasting(&self, time: SystemTime) -> Option<&Credentials> {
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
                Self { outcome: before.lasting(now).cloned().ok_or(error), renew_at: Some(soon) }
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
