//! Turns a panic into an error, so that the CLI gets a reply and what was done before it is still recorded.

use std::future::Future;
use std::panic::{AssertUnwindSafe, catch_unwind};

use futures_util::FutureExt;

use super::{Diagnostic, Result};

pub async fn catch_panic_async<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| Err(bug()))
}

/// For work that waits for nothing. `summary` titles the error.
pub fn catch_panic<T>(summary: &str, work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| bug().or_summary(|| summary.to_owned()))
}

/// The panic's own message is left out, since it could quote a secret.
fn bug() -> Diagnostic {
    Diagnostic::failure(
        "The provider hit a bug. What it had done so far is recorded. \
         Run again with TF_LOG_PROVIDER=error to see where, and report it.",
    )
}
