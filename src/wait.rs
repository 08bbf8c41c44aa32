//! Polling and retrying with backoff.
//!
//! A [`Wait`] probes at once, and then after growing pauses. It ends at its deadline or on Stop (Ctrl-C), with an error
//! that says what it was waiting for.

use std::future::Future;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::tfplugin::{Budget, Diagnostic};

/// How many reads must agree before an eventually consistent answer is believed.
const AGREEING_READS: u32 = 5;
const BETWEEN_AGREEING_READS: Duration = Duration::from_millis(500);
/// Time reserved before the deadline, so that the last probe can finish and the error can give its reason.
const LAST_PROBE: Duration = Duration::from_millis(250);

pub enum Probe<T> {
    Ready(T),
    /// Why not yet, as a clause: `the key is Creating`.
    Pending(String),
}

/// A wait that timed out or was interrupted.
#[derive(Debug)]
pub struct GaveUp {
    /// Whether the user interrupted it. Otherwise it timed out.
    pub stopped: bool,
    pub waited: Duration,
    /// The last reason that a probe gave.
    pub reason: String,
}

impl From<GaveUp> for Diagnostic {
    fn from(GaveUp { stopped, waited, reason }: GaveUp) -> Self {
        let seconds = waited.as_secs_f32().round();
        Self::failure(if stopped {
            format!("Interrupted while waiting: {reason}.\n\nRun the command again to go on.")
        } else {
            format!(
                "Gave up after waiting {seconds} s: {reason}.\n\n\
                 Run the command again. If AWS is just slow, allow more time in the `timeouts` block."
            )
        })
    }
}

/// Pauses that double up to a limit.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub next: Duration,
    pub max: Duration,
}

impl Backoff {
    const POLLING: Self = Self { next: Duration::from_millis(250), max: Duration::from_secs(5) };

    /// Jittered, so that calls that were throttled together do not return together.
    fn advance(&mut self) -> Duration {
        let pause = self.next.mul_f32(1.0 - fastrand::f32() / 4.0);
        self.next = (self.next * 2).min(self.max);
        pause
    }
}

pub struct Wait {
    budget: Budget,
    started: Instant,
    backoff: Backoff,
}

impl Wait {
    pub fn new(budget: &Budget) -> Self {
        Self { budget: budget.clone(), started: Instant::now(), backoff: Backoff::POLLING }
    }

    /// Gives up after `timeout`, if the deadline does not come first.
    pub fn at_most(mut self, timeout: Duration) -> Self {
        self.budget.deadline = self.budget.deadline.min(self.started + timeout);
        self
    }

    pub fn backing_off(self, backoff: Backoff) -> Self {
        Self { backoff, ..self }
    }

    /// Sleeps before the next round of a loop that keeps state of its own.
    pub async fn pause(&mut self, reason: &str) -> Result<(), GaveUp> {
        tracing::info!("waiting: {reason}");
        let pause = self.backoff.advance();
        self.sleep(pause, reason).await
    }

    /// Probes until the answer is ready.
    pub async fn until<T, E, F>(mut self, probe: impl Fn() -> F) -> Result<T, E>
    where
        E: From<GaveUp>,
        F: Future<Output = Result<Probe<T>, E>>,
    {
        let mut last_reason = None;
        loop {
            match (probe().await, last_reason.as_deref()) {
                (Ok(Probe::Ready(answer)), _) => return Ok(answer),
                (Ok(Probe::Pending(reason)), _) => self.pause(last_reason.insert(reason)).await?,
                // The end of the wait cut this probe short; the one before it says more.
                (Err(_), Some(reason)) if self.budget.remaining().is_zero() || self.budget.is_stopped() => {
                    return Err(self.gave_up(reason).into());
                }
                (Err(error), _) => return Err(error),
            }
        }
    }

    /// Probes until five ready answers in a row, over two seconds, are `same`.
    pub async fn until_steady<T, E, F>(
        mut self,
        probe: impl Fn() -> F,
        same: fn(&T, &T) -> bool,
    ) -> Result<T, E>
    where
        E: From<GaveUp>,
        F: Future<Output = Result<Probe<T>, E>>,
    {
        let mut streak: Option<(T, u32)> = None;
        loop {
            let previous = streak.take();
            match probe().await? {
                Probe::Pending(reason) => self.pause(&reason).await?,
                Probe::Ready(answer) => {
                    let count =
                        previous.filter(|(last, _)| same(last, &answer)).map_or(1, |(_, count)| count + 1);
                    if count == AGREEING_READS {
                        return Ok(answer);
                    }
                    streak = Some((answer, count));
                    let reason = format!("only {count} of {AGREEING_READS} reads in a row have agreed");
                    self.sleep(BETWEEN_AGREEING_READS, &reason).await?;
                }
            }
        }
    }

    /// Repeats `attempt` while its error `is_transient`. When time runs out, it returns the last error.
    pub async fn retry<T, E, F>(
        mut self,
        is_transient: impl Fn(&E) -> bool,
        attempt: impl Fn() -> F,
    ) -> Result<T, E>
    where
        E: std::fmt::Display,
        F: Future<Output = Result<T, E>>,
    {
        loop {
            match attempt().await {
                Err(error) if is_transient(&error) => {
                    self.pause(&error.to_string()).await.map_err(|_| error)?
                }
                result => return result,
            }
        }
    }

    async fn sleep(&self, pause: Duration, reason: &str) -> Result<(), GaveUp> {
        let room = self.budget.remaining().saturating_sub(LAST_PROBE);
        if room.is_zero() {
            return Err(self.gave_up(reason));
        }
        self.budget.stop.run_until_cancelled(sleep(pause.min(room))).await.ok_or_else(|| self.gave_up(reason))
    }

    fn gave_up(&self, reason: &str) -> GaveUp {
        GaveUp {
            stopped: self.budget.is_stopped(),
            waited: self.started.elapsed(),
            reason: reason.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::ready;

    use super::*;

    fn budget(seconds: u64) -> Budget {
        Budget { stop: Default::default(), deadline: Instant::now() + Duration::from_secs(seconds) }
    }

    fn never() -> impl Future<Output = Result<Probe<()>, GaveUp>> {
        ready(Ok(Probe::Pending("the key is Creating".into())))
    }

    #[tokio::test(start_paused = true)]
    async fn a_timeout_quotes_the_last_reason() {
        let gave_up = Wait::new(&budget(60)).until(never).await.unwrap_err();
        assert!(
            Diagnostic::from(gave_up).detail.starts_with("Gave up after waiting 60 s: the key is Creating.")
        );
    }

    #[tokio::test(start_paused = true)]
    async fn stop_ends_a_wait_at_once() {
        let budget = budget(600);
        let stop = async {
            sleep(Duration::from_secs(30)).await;
            budget.stop.cancel();
        };
        let (result, ()) = tokio::join!(Wait::new(&budget).until(never), stop);
        let gave_up = result.unwrap_err();
        assert_eq!((gave_up.stopped, gave_up.waited.as_secs()), (true, 30));
    }

    #[tokio::test(start_paused = true)]
    async fn one_differing_read_starts_the_count_again() {
        let reads = Cell::new(0);
        let probe = || {
            reads.set(reads.get() + 1);
            ready(Ok::<_, GaveUp>(Probe::Ready(if reads.get() == 3 { "old" } else { "new" })))
        };
        assert_eq!(Wait::new(&budget(60)).until_steady(probe, PartialEq::eq).await.unwrap(), "new");
        assert_eq!(reads.get(), 3 + 5);
    }
}
