//! Caches reads that several resources make during one refresh, such as a secret's description or a key's grants.
//!
//! A cached read may be stale, so it can confirm that an object exists, but never that it is gone. It is also never
//! used to prepare or confirm a write. So only the first read of a refresh uses the cache, and only until the run's
//! first write.

use std::collections::HashMap;
use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;

use super::{AwsError, Cause, Cx};

/// A read that fails this close to its caller's deadline has not had all its retries.
const NEAR_DEADLINE: Duration = Duration::from_secs(1);

#[derive(Clone)]
struct Replies<T>(HashMap<String, Arc<OnceCell<Result<T, AwsError>>>>);

impl<T> Default for Replies<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

#[derive(Clone, Default)]
struct HasWritten(bool);

impl Cx {
    pub fn shares_reads(&self) -> bool {
        self.is_first_read() && !self.run_wide(|HasWritten(has)| *has)
    }

    /// `read`, or the outcome of an earlier read of the same `subject` and type.
    pub fn shared_read<T: Clone + Send + Sync + 'static>(
        &self,
        subject: &[&str],
        read: impl Future<Output = Result<T, AwsError>>,
    ) -> impl Future<Output = Result<T, AwsError>> {
        let shared = || self.run_wide(|Replies::<T>(all)| all.entry(subject.join(" ")).or_default().clone());
        let (reply, read) = (self.shares_reads().then(shared), Box::pin(read));
        async move {
            let Some(reply) = reply else { return read.await };
            let shareable = || async {
                match read.await {
                    Err(error) if !self.is_cacheable_error(&error) => Err(error),
                    reply => Ok(reply),
                }
            };
            reply.get_or_try_init(shareable).await?.clone()
        }
    }

    /// Whether to cache an error, because other resources would get the same one after the same retries. A refusal such
    /// as NotFound may be gone on the next read, and other callers may have more time left than this one.
    fn is_cacheable_error(&self, error: &AwsError) -> bool {
        let had_time = self.budget.remaining() > NEAR_DEADLINE && !self.budget.is_stopped();
        error.cause == Cause::Denied || (error.cause.is_transient() && had_time)
    }

    pub(super) fn stop_sharing_reads(&self) {
        self.run_wide(|HasWritten(has)| *has = true);
    }
}
