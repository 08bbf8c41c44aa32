//! What one call from the CLI carries: the provider, a time limit, warnings and private data.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Diagnostic;

/// Wall-clock time that also moves with tokio's clock when a test has paused it.
#[expect(clippy::disallowed_types, reason = "measures how far tokio's clock is ahead of the real one")]
pub fn now() -> jiff::Timestamp {
    let ahead = Instant::now().into_std().saturating_duration_since(std::time::Instant::now());
    let real = jiff::Timestamp::now();
    real.checked_add(ahead).unwrap_or(real)
}

/// How long an operation may go on, and whether the user has asked it to stop.
#[derive(Clone, Debug)]
pub struct Budget {
    pub stop: CancellationToken,
    pub deadline: Instant,
}

impl Budget {
    pub fn remaining(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }
}

/// Something kept in a resource's private state from one run to the next.
///
/// Core hides it from the delete of a tainted object, so what delete cannot do without belongs in an
/// attribute instead.
pub trait Note: Serialize + DeserializeOwned {
    /// Part of the state format: never change or reuse one.
    const KEY: &'static str;
}

#[derive(Default)]
struct CallState {
    call_id: uuid::Uuid,
    warnings: Vec<Diagnostic>,
    is_first_read: bool,
    /// A JSON object, with other providers' members left alone, since the state may go back to them.
    private: serde_json::Map<String, serde_json::Value>,
}

/// What all calls of one run share: one value of each type.
pub(super) type RunState = Arc<Mutex<http::Extensions>>;

pub struct Context<P> {
    pub provider: Arc<P>,
    pub budget: Budget,
    run_state: RunState,
    call: Arc<Mutex<CallState>>,
}

impl<P> Context<P> {
    pub(super) fn new(provider: Arc<P>, run_state: RunState, budget: Budget, private: &[u8]) -> Self {
        let private = serde_json::from_slice(private).unwrap_or_default();
        Self {
            provider,
            budget,
            run_state,
            call: Arc::new(Mutex::new(CallState {
                call_id: uuid::Uuid::new_v4(),
                private,
                ..CallState::default()
            })),
        }
    }

    /// The same call with a new time `limit`, ignoring Ctrl-C: for finishing what must not be left half done.
    pub fn shielded(&self, limit: Duration) -> Self {
        self.with(Budget { stop: CancellationToken::new(), deadline: Instant::now() + limit })
    }

    /// The same call, ending within `limit` at the latest.
    pub fn within(&self, limit: Duration) -> Self {
        self.with(Budget {
            deadline: self.budget.deadline.min(Instant::now() + limit),
            ..self.budget.clone()
        })
    }

    fn with(&self, budget: Budget) -> Self {
        Self {
            provider: self.provider.clone(),
            budget,
            run_state: self.run_state.clone(),
            call: self.call.clone(),
        }
    }

    /// Works on the one `T` that the calls of this process share. Other aliases, and the apply of this plan, do not see it.
    pub fn run_wide<T: Clone + Default + Send + Sync + 'static, R>(
        &self,
        work: impl FnOnce(&mut T) -> R,
    ) -> R {
        work(self.run_state.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default())
    }

    /// Whether this is the first read of a refresh, which may come from a cache. A repeated read must be fresh.
    pub fn is_first_read(&self) -> bool {
        self.call_state().is_first_read
    }

    pub(super) fn begin_first_read(&self) {
        self.call_state().is_first_read = true;
    }

    pub fn end_first_read(&self) {
        self.call_state().is_first_read = false;
    }

    /// Tells this call from the others of its run.
    pub fn call_id(&self) -> uuid::Uuid {
        self.call_state().call_id
    }

    /// Shows a warning, once however often it is given.
    pub fn warn(&self, warning: Diagnostic) {
        let warnings = &mut self.call_state().warnings;
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub fn recall<N: Note>(&self) -> Option<N> {
        N::deserialize(self.call_state().private.get(N::KEY)?).ok()
    }

    pub fn remember<N: Note>(&self, note: &N) {
        if let Ok(json) = serde_json::to_value(note) {
            self.call_state().private.insert(N::KEY.to_owned(), json);
        }
    }

    pub fn forget<N: Note>(&self) {
        self.call_state().private.remove(N::KEY);
    }

    /// Works on several members of the private data as one struct of `Option`s.
    pub fn private_record<R: Serialize + DeserializeOwned + Default, T>(
        &self,
        work: impl FnOnce(&mut R) -> T,
    ) -> T {
        let private = &mut self.call_state().private;
        let mut record = R::deserialize(&*private).unwrap_or_default();
        let result = work(&mut record);
        if let Ok(serde_json::Value::Object(members)) = serde_json::to_value(record) {
            for (name, member) in members {
                _ = if member.is_null() { private.remove(&name) } else { private.insert(name, member) };
            }
        }
        result
    }

    pub(super) fn take_notes(&self) -> serde_json::Map<String, serde_json::Value> {
        std::mem::take(&mut self.call_state().private)
    }

    pub(super) fn add_notes(&self, notes: serde_json::Map<String, serde_json::Value>) {
        self.call_state().private.extend(notes);
    }

    pub(super) fn private(&self) -> Vec<u8> {
        serde_json::to_vec(&self.call_state().private).unwrap_or_default()
    }

    pub(super) fn take_warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.call_state().warnings)
    }

    fn call_state(&self) -> MutexGuard<'_, CallState> {
        self.call.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
