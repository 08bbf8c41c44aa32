//! The handle that tests hold, with the clock and the state behind it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use serde_json::Value;
use tokio::time::Instant;

use crate::access::Access;
use crate::calls::Call;
use crate::faults::Faults;
use crate::model::{ApiError, Arn, Random, Request, Time, View, World};
use crate::quotas::Quotas;
use crate::{ACCOUNT, REGION, dispatch};

type Event = Box<dyn FnOnce(&Aws) + Send>;

#[derive(Default)]
pub(crate) struct State {
    pub world: World,
    pub access: Access,
    pub faults: Faults,
    pub quotas: Quotas,
    pub calls: Vec<Call>,
    events: BTreeMap<Time, Vec<Event>>,
}

/// A whole AWS: every account and region. Clones share it.
#[derive(Clone)]
pub struct Aws {
    state: Arc<Mutex<State>>,
    started: (Instant, Time),
    account: Arc<str>,
    region: Arc<str>,
    /// Set on the handle that a scheduled event gets, so that later events cannot overtake it.
    in_event: bool,
}

impl Aws {
    /// An empty AWS with no lag and no faults.
    pub fn new() -> Self {
        Self::with_seed(0)
    }

    /// The same seed and the same calls give the same ids and orders.
    pub fn with_seed(seed: u64) -> Self {
        let mut state = State::default();
        state.world.random = Random::seeded(seed);
        #[expect(
            clippy::disallowed_types,
            reason = "a paused clock may be hours ahead by now, for clients too"
        )]
        let ahead = Instant::now().into_std().saturating_duration_since(std::time::Instant::now());
        let date = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + ahead;
        Self {
            state: Arc::new(Mutex::new(state)),
            started: (Instant::now(), date),
            account: ACCOUNT.into(),
            region: REGION.into(),
            in_event: false,
        }
    }

    /// A separate AWS on the same clock, with copies of these keys, aliases, grants, secrets and parameters, and nothing else.
    #[must_use]
    pub fn fork(&self) -> Self {
        let World { random, keys, aliases, grants, secrets, parameters, key_uses, read_days, .. } =
            &self.lock().world;
        let world = World {
            random: random.clone(),
            keys: keys.clone(),
            aliases: aliases.clone(),
            grants: grants.clone(),
            secrets: secrets.clone(),
            parameters: parameters.clone(),
            key_uses: key_uses.clone(),
            read_days: read_days.clone(),
            ..World::default()
        };
        Self { state: Arc::new(Mutex::new(State { world, ..State::default() })), ..self.clone() }
    }

    /// A handle whose outsider acts in another region.
    #[must_use]
    pub fn in_region(&self, region: &str) -> Self {
        Self { region: region.into(), ..self.clone() }
    }

    /// A handle whose outsider acts in another account.
    #[must_use]
    pub fn in_account(&self, account: &str) -> Self {
        Self { account: account.into(), ..self.clone() }
    }

    /// Calls KMS as an outsider: unrecorded, and free of lag, faults, denials and the lockout check.
    pub fn kms(&self, operation: &str, input: Value) -> Result<Value, ApiError> {
        self.as_outsider("kms", operation, &input, dispatch::perform)
    }

    /// Calls Secrets Manager as an outsider: unrecorded, and free of lag, faults and denials.
    pub fn secrets(&self, operation: &str, input: Value) -> Result<Value, ApiError> {
        self.as_outsider("secretsmanager", operation, &input, dispatch::perform)
    }

    /// Runs `event` once `delay` has passed, just before the next call that could see it.
    pub fn after(&self, delay: Duration, event: impl FnOnce(&Aws) + Send + 'static) {
        let (account, region) = (self.account.clone(), self.region.clone());
        let event = move |aws: &Aws| event(&Self { account, region, ..aws.clone() });
        self.lock().events.entry(self.now() + delay).or_default().push(Box::new(event));
    }

    pub(crate) fn run_due_events(&self) {
        let take_due = || {
            let mut state = self.lock();
            state.events.first_entry().filter(|first| *first.key() <= self.now()).map(|first| first.remove())
        };
        while !self.in_event
            && let Some(events) = take_due()
        {
            events.into_iter().for_each(|event| event(&Self { in_event: true, ..self.clone() }));
        }
    }

    pub(crate) fn as_outsider<T>(
        &self,
        service: &str,
        operation: &str,
        input: &Value,
        act: impl FnOnce(&mut World, &Request) -> T,
    ) -> T {
        self.run_due_events();
        let request = Request {
            service,
            operation,
            input,
            account: &self.account,
            region: &self.region,
            caller: &Arn::root(&self.region, &self.account),
            outsider: true,
            may_encrypt: true,
            now: self.now(),
            view: View::Fresh,
            lag: Duration::ZERO,
        };
        act(&mut self.lock().world, &request)
    }

    /// Changes the world in a way that no served API does.
    pub(crate) fn behind_the_scenes<T>(&self, act: impl FnOnce(&mut World, &Request) -> T) -> T {
        self.as_outsider("", "", &Value::Null, act)
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        // One failed expectation should not hide behind a cascade of poisoned locks.
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.0.elapsed()
    }

    pub(crate) fn now(&self) -> Time {
        self.started.1 + self.elapsed()
    }
}

impl Default for Aws {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Aws {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Aws({}, {})", self.account, self.region)
    }
}
