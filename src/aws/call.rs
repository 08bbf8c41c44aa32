//! Sends one request, with retries, a timeout for each attempt, and a rate limit once AWS throttles reads.
//!
//! The caller picks `read`, `write` or `write_once`, which decides what may be retried and what Stop (the CLI's request
//! after Ctrl-C) may interrupt. A write is "in doubt" when it may have reached AWS but no reply said so.
//!
//! The SDK's own retries are off. They would resend CreateKey after a lost reply, mistake a quota error for throttling,
//! and sleep through Ctrl-C.

use std::collections::{HashMap, VecDeque};
use std::future::Future;
use std::time::Duration;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep, timeout};

use super::{AwsError, Cause, Connection, Cx};
use crate::tfplugin::Result;
use crate::wait::{Backoff, Wait};

/// How long to wait for a write to become visible, whether it is ours or a change in IAM.
pub const LAG: Duration = Duration::from_secs(120);

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);
const BACKOFF: Backoff = Backoff { next: Duration::from_millis(200), max: Duration::from_secs(8) };
/// For failures in transit, unless `max_retries` says otherwise. Throttling is retried until the deadline.
const DEFAULT_RETRIES: u32 = 8;
/// Even after Stop, a write in doubt is sent this many more times, to learn whether it took effect.
const RETRIES_AFTER_STOP: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum CallKind {
    Read,
    ReadOnce,
    Write,
    WriteOnce,
}

type Precondition<'a> = &'a (dyn Fn() -> BoxFuture<'a, bool> + Sync);

/// The future that an SDK request's `send` returns.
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
    /// A read. Transient failures are retried, and Stop interrupts it.
    pub async fn read<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        self.call(action, CallKind::Read, send, None).await
    }

    /// For a read that is not worth a second attempt.
    pub async fn read_once<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        self.call(action, CallKind::ReadOnce, send, None).await
    }

    /// For a write that is safe to repeat. Stop keeps it from starting, but never cuts it off.
    pub async fn write<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        self.call(action, CallKind::Write, send, None).await
    }

    /// For a write that is not safe to repeat. It is sent again only if AWS certainly did not act on it.
    pub async fn write_once<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        self.call(action, CallKind::WriteOnce, send, None).await
    }

    /// Like [`Self::write_once`], for a write that depends on an earlier read. `still_holds` is checked before each
    /// resend.
    pub async fn write_while<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
        still_holds: Precondition<'_>,
    ) -> Result<S::Reply, AwsError> {
        self.call(action, CallKind::WriteOnce, send, Some(still_holds)).await
    }

    /// A wait of at most [`LAG`], for a write to become visible.
    pub fn wait_out_lag(&self) -> Wait {
        Wait::new(&self.budget).at_most(LAG)
    }

    async fn call<S: Sending>(
        &self,
        action: &'static str,
        kind: CallKind,
        send: impl Fn() -> S,
        before_resend: Option<Precondition<'_>>,
    ) -> Result<S::Reply, AwsError> {
        if self.budget.is_stopped() {
            return Err(AwsError::new(action, Cause::Stopped));
        }
        // Without time to wait for the reply, sending a write would only leave its outcome unknown.
        if self.budget.remaining().is_zero() {
            return Err(AwsError::new(action, Cause::OutOfTime).with_message("no time was left to send it"));
        }
        if matches!(kind, CallKind::Write | CallKind::WriteOnce) {
            self.stop_sharing_reads();
        }
        let connection = self.provider.connection().ok();
        let max_retries = connection.and_then(Connection::max_retries);
        let mut wait = Wait::new(&self.budget).backing_off(BACKOFF);
        let (mut retries, mut retries_after_stop, mut in_doubt) = (0, 0, false);
        let mut has_reloaded_credentials = false;
        loop {
            if kind == CallKind::Read {
                self.wait_for_rate_limit(action).await;
            }
            // Boxed, since the SDK's futures are large enough to overflow the stack once nested.
            let sending =
                send().map(|result| result.map_err(|error| AwsError::from_sdk(action, error))).boxed();
            let mut error = match self.attempt(action, kind, sending).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            in_doubt |=
                matches!(kind, CallKind::Write | CallKind::WriteOnce) && error.cause.may_have_arrived();
            error.in_doubt = in_doubt;
            if error.cause == Cause::Credentials {
                if !std::mem::replace(&mut has_reloaded_credentials, true)
                    && self.has_renewed_credentials().await
                {
                    continue;
                }
                error.origin = connection.and_then(Connection::credentials_origin).map(Into::into);
            }

            retries += u32::from(error.cause != Cause::Throttled || max_retries.is_some());
            let may_repeat = error.cause.is_transient()
                && kind != CallKind::ReadOnce
                && !(kind == CallKind::WriteOnce && in_doubt);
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
        kind: CallKind,
        sending: BoxFuture<'_, Result<T, AwsError>>,
    ) -> Result<T, AwsError> {
        // A write that cannot be repeated gets half of the remaining time. The rest is for checking its outcome.
        let share = if kind == CallKind::WriteOnce { 2 } else { 1 };
        let limited = timeout(ATTEMPT_TIMEOUT.min(self.budget.remaining() / share), sending);
        let finished = match kind {
            CallKind::Read | CallKind::ReadOnce => self.budget.stop.run_until_cancelled(limited).await,
            _ => Some(limited.await),
        };
        let result = match finished {
            Some(Ok(result)) => result,
            Some(Err(_)) => Err(AwsError::new(action, Cause::NoReply).with_message("no answer came in time")),
            None => Err(AwsError::new(action, Cause::Stopped)),
        };
        self.update_rate_limit(action, &result);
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

/// AWS's quotas are per second.
const QUOTA_WINDOW: Duration = Duration::from_secs(1);
/// With fewer successes than this in a window, another client is using up the quota, so slowing down would not help.
const MIN_SUCCESSES: usize = 10;
/// The rate grows until it is throttled again, so that one busy moment does not slow a whole run.
const GAIN_PER_SUCCESS: f64 = 0.25;

/// One limiter for each IAM action. It spaces out throttled reads, since backoff alone leaves a third of the quota
/// unused.
#[derive(Clone, Default)]
struct RateLimiters(HashMap<&'static str, RateLimiter>);

#[derive(Clone, Default)]
struct RateLimiter {
    successes: VecDeque<Instant>,
    limit: Option<Limit>,
}

#[derive(Clone, Copy)]
struct Limit {
    per_window: f64,
    next_turn: Instant,
}

impl Cx {
    /// Sleeps until this read's turn. Stop ends the wait, and it never takes more than half of the remaining time.
    async fn wait_for_rate_limit(&self, action: &'static str) {
        let pause = self.limiter(action, RateLimiter::take_turn).min(self.budget.remaining() / 2);
        if !pause.is_zero() {
            self.budget.stop.run_until_cancelled(sleep(pause)).await;
        }
    }

    fn update_rate_limit<T>(&self, action: &'static str, result: &Result<T, AwsError>) {
        self.limiter(action, |limiter, now| match result {
            Ok(_) => limiter.speed_up(now),
            Err(error) if error.cause == Cause::Throttled => limiter.slow_down(now),
            Err(_) => {}
        });
    }

    fn limiter<R>(&self, action: &'static str, work: impl FnOnce(&mut RateLimiter, Instant) -> R) -> R {
        self.run_wide(|RateLimiters(all)| {
            let (limiter, now) = (all.entry(action).or_default(), Instant::now());
            limiter.successes.retain(|at| now < *at + QUOTA_WINDOW);
            work(limiter, now)
        })
    }
}

impl RateLimiter {
    /// Reserves the next turn, and returns the time until then.
    fn take_turn(&mut self, now: Instant) -> Duration {
        let Some(limit) = &mut self.limit else { return Duration::ZERO };
        let turn = limit.next_turn.max(now);
        limit.next_turn = turn + QUOTA_WINDOW.div_f64(limit.per_window);
        turn - now
    }

    fn speed_up(&mut self, now: Instant) {
        self.successes.push_back(now);
        if let Some(limit) = &mut self.limit {
            limit.per_window += GAIN_PER_SUCCESS;
        }
    }

    fn slow_down(&mut self, now: Instant) {
        if self.successes.len() >= MIN_SUCCESSES {
            let next_turn = self.limit.map_or(now, |limit| limit.next_turn);
            self.limit = Some(Limit { per_window: self.successes.len() as f64, next_turn });
        }
    }
}
