//! Reads that the resources of one refresh share, such as a secret's description or a key's list of grants.
//!
//! A shared reply may be stale, so it can show that an object exists, but never that it is gone, and it never
//! confirms or precedes a write. Sharing therefore covers only the first read of a refresh, and ends with the run's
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
                    Err(error) if !self.fails_everyone(&error) => Err(error),
                    reply => Ok(reply),
                }
            };
            reply.get_or_try_init(shareable).await?.clone()
        }
    }

    /// Whether other resources would meet the same error, after the same retries. A refusal such as NotFound may pass
    /// with the next read, and a caller that ran out of time says nothing of those that have more.
    fn fails_everyone(&self, error: &AwsError) -> bool {
        let had_time = self.budget.remaining() > NEAR_DEADLINE && !self.budget.is_stopped();
        error.cause == Cause::Denied || (error.cause.is_transient() && had_time)
    }

    pub(super) fn note_write(&self) {
        self.run_wide(|HasWritten(has)| *has = true);
    }
}
