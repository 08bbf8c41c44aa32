//! Sending one request: when it is repeated, and what may interrupt it.
//!
//! The SDK's own retries are off. They would resend CreateKey after a lost reply, take a quota for
//! throttling, and sleep through Ctrl-C.

use std::future::Future;
use std::time::Duration;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::{sleep, timeout};

use super::{AwsError, Cause, Connection, Cx};
use crate::tfplugin::Result;
use crate::wait::{Backoff, Wait};

/// How long we wait for AWS to catch up with a write, be it ours or IAM's.
pub const LAG: Duration = Duration::from_secs(120);

const ATTEMPT_LIMIT: Duration = Duration::from_secs(30);
const BACKOFF: Backoff = Backoff { next: Duration::from_millis(200), max: Duration::from_secs(8) };
/// For failures in transit, unless `max_retries` says otherwise. Throttling is retried until the deadline.
const DEFAULT_RETRIES: u32 = 8;
/// Even after Stop, a write in doubt is sent this many more times, to learn what became of it.
const RETRIES_AFTER_STOP: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Read,
    ReadOnce,
    Write,
    WriteOnce,
}

type Check<'a> = &'a (dyn Fn() -> BoxFuture<'a, bool> + Sync);

/// An SDK request on its way.
pub trait Sending: Future<Output = Result<Self::Reply, SdkError<Self::Error, HttpResponse>>> + Send {
    type Reply: Send;
    type Error: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static;
}

impl<F, T: Send, E> Sending for F
where
    F: Future<Output = Result<T, SdkError<E, HttpResponse>>> + Send,
    E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
{
    type Reply = T;
    type Error = E;
}

/// Each takes the call's IAM action, such as `kms:DescribeKey`, and a closure that sends it.
impl Cx {
    /// Stop interrupts it.
    pub async fn read<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        self.call(action, Mode::Read, send, None).await
    }

    /// For a read that is not worth a second attempt.
    pub async fn read_once<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        self.call(action, Mode::ReadOnce, send, None).await
    }

    /// For a write that is safe to repeat. Stop keeps it from starting, but never cuts it off.
    pub async fn write<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        self.call(action, Mode::Write, send, None).await
    }

    /// For a write that is not: it is sent again only if AWS certainly did not act on it.
    pub async fn write_once<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        self.call(action, Mode::WriteOnce, send, None).await
    }

    /// [`Self::write_once`] for a write that rests on a read. It is sent again only while that read `still_holds`.
    pub async fn write_while<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
        still_holds: Check<'_>,
    ) -> Result<S::Reply, AwsError> {
        self.call(action, Mode::WriteOnce, send, Some(still_holds)).await
    }

    /// A wait for AWS to catch up.
    pub fn wait_out_lag(&self) -> Wait {
        Wait::new(&self.budget).at_most(LAG)
    }

    async fn call<S: Sending>(
        &self,
        action: &'static str,
        mode: Mode,
        send: impl Fn() -> S,
        before_resend: Option<Check<'_>>,
    ) -> Result<S::Reply, AwsError> {
        if self.budget.is_stopped() {
            return Err(AwsError::new(action, Cause::Stopped));
        }
        // A write that is sent with no time for its reply would be in doubt for nothing.
        if self.budget.remaining().is_zero() {
            return Err(AwsError::new(action, Cause::OutOfTime).saying("no time was left to send it"));
        }
        if matches!(mode, Mode::Write | Mode::WriteOnce) {
            self.note_write();
        }
        let connection = self.provider.connection().ok();
        let max_retries = connection.and_then(Connection::max_retries);
        let mut wait = Wait::new(&self.budget).backing_off(BACKOFF);
        let (mut retries, mut retries_after_stop, mut in_doubt) = (0, 0, false);
        let mut looked_for_newer = false;
        loop {
            if mode == Mode::Read {
                self.keep_pace(action).await;
            }
            // Boxed, since the SDK's futures are large enough to overflow the stack once nested.
            let sending =
                send().map(|result| result.map_err(|error| AwsError::from_sdk(action, error))).boxed();
            let mut error = match self.attempt(action, mode, sending).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            in_doubt |= matches!(mode, Mode::Write | Mode::WriteOnce) && error.cause.may_have_arrived();
            error.in_doubt = in_doubt;
            if error.cause == Cause::Credentials {
                if !std::mem::replace(&mut looked_for_newer, true) && self.has_renewed_credentials().await {
                    continue;
                }
                error.origin = connection.and_then(Connection::credentials_origin).map(Into::into);
            }

            retries += u32::from(error.cause != Cause::Throttled || max_retries.is_some());
            let may_repeat = error.cause.is_transient()
                && mode != Mode::ReadOnce
                && !(mode == Mode::WriteOnce && in_doubt);
            if !may_repeat || retries > max_retries.unwrap_or(DEFAULT_RETRIES) {
                return Err(error);
            }
            if let Err(gave_up) = wait.pause(&error.to_string()).await {
                if !(gave_up.stopped && in_doubt) || retries_after_stop == RETRIES_AFTER_STOP {
                    return Err(error);
                }
                retries_after_stop += 1;
                sleep(BACKOFF.next).await;
            }
            if let Some(still_holds) = before_resend
                && !still_holds().await
            {
                return Err(error);
            }
        }
    }

    async fn attempt<T>(
        &self,
        action: &'static str,
        mode: Mode,
        sending: BoxFuture<'_, Result<T, AwsError>>,
    ) -> Result<T, AwsError> {
        // A write that cannot be repeated leaves half of the time for finding out what became of it.
        let share = if mode == Mode::WriteOnce { 2 } else { 1 };
        let limited = timeout(ATTEMPT_LIMIT.min(self.budget.remaining() / share), sending);
        let finished = match mode {
            Mode::Read | Mode::ReadOnce => self.budget.stop.run_until_cancelled(limited).await,
            _ => Some(limited.await),
        };
        let result = match finished {
            Some(Ok(result)) => result,
            Some(Err(_)) => Err(AwsError::new(action, Cause::NoReply).saying("no answer came in time")),
            None => Err(AwsError::new(action, Cause::Stopped)),
        };
        self.learn_pace(action, &result);
        match &result {
            Ok(_) => tracing::debug!(action, "AWS call succeeded"),
            Err(error) => tracing::debug!(action, request_id = error.request_id, "{error}"),
        }
        result
    }
}

/// Every item of a paged call. `fetch` is given a page's token, and returns its items and the next token.
pub async fn pages<T, E, F>(fetch: impl Fn(Option<String>) -> F) -> Result<Vec<T>, E>
where
    F: Future<Output = Result<(Vec<T>, Option<String>), E>>,
{
    let (mut all, mut token) = (Vec::new(), None);
    loop {
        let (items, next) = fetch(token).await?;
        all.extend(items);
        token = next.filter(|next| !next.is_empty());
        if token.is_none() {
            return Ok(all);
        }
    }
}
