//! A caller whose rights depend on an object's tags can be denied a new object for a moment.

use std::future::Future;
use std::time::Duration;

use tokio::time::Instant;

use crate::aws::{AwsError, Cx};
use crate::wait::Wait;

/// Short, since a role that lacks an optional action waits this long in each create.
const LENGTH: Duration = Duration::from_secs(10);

/// Until when a denial may pass by itself. By default, it does not.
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
