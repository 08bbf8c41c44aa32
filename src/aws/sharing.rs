//! Reads that the resources of one refresh share, such as a secret's description or a key's list of grants.
//!
//! Only the first look of a refresh shares. So a shared read is never what shows something to be gone, confirms a
//! write, or clears the way for one.

use std::collections::HashMap;
use std::future::Future;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::{AwsError, Cx};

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
        self.is_first_look() && !self.run_wide(|HasWritten(has)| *has)
    }

    /// `read`, or the reply to an earlier read of the same `subject` and type. Of errors, only a denial is kept.
    pub fn shared_read<T: Clone + Send + Sync + 'static>(
        &self,
        subject: &[&str],
        read: impl Future<Output = Result<T, AwsError>>,
    ) -> impl Future<Output = Result<T, AwsError>> {
        let shared = || self.run_wide(|Replies::<T>(all)| all.entry(subject.join(" ")).or_default().clone());
        let (reply, read) = (self.shares_reads().then(shared), Box::pin(read));
        async move {
            let Some(reply) = reply else { return read.await };
            let lasting = || async {
                match read.await {
                    Err(error) if !error.is_denied() => Err(error),
                    reply => Ok(reply),
                }
            };
            reply.get_or_try_init(lasting).await?.clone()
        }
    }

    pub(super) fn note_write(&self) {
        self.run_wide(|HasWritten(has)| *has = true);
    }
}
