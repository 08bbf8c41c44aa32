//! Retrying a denied call on a new object. A caller whose rights depend on an object's tags can be denied for a few
//! seconds after the create, until the tags have reached IAM.

use std::future::Future;
use std::time::Duration;

use tokio::time::Instant;

use crate::aws::{AwsError, Cx};
use crate::wait::Wait;

/// Short, since a role that lacks an optional action waits this long in each create.
const LENGTH: Duration = Duration::from_secs(10);

/// Until when a denied call is retried. The default retries none.
#[derive(Clone, Copy, Default)]
pub struct Grace(Option<Instant>);

impl Grace {
    /// For an object that was made just now.
    pub fn starting_now() -> Self {
        Self(Some(Instant::now() + LENGTH))
    }

    /// Repeats a denied call for as long as the grace lasts.
    pub async fn cover<T, F>(self, cx: &Cx, attempt: impl Fn() -> F) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let left = self.0.map_or(Duration::ZERO, |end| end.saturating_duration_since(Instant::now()));
        let passes = |error: &AwsError| error.is_denied() && !left.is_zero();
        Wait::new(&cx.budget).at_most(left).retry(passes, attempt).await
    }
}
