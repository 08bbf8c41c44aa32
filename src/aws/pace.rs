//! Spacing out reads that have run into a quota. Backing off alone leaves a third of the quota unused.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{AwsError, Cause, Cx};

/// AWS's quotas are per second.
const WINDOW: Duration = Duration::from_secs(1);
/// With fewer answers than this in a window, it is someone else who uses up the quota.
const FEWEST_ANSWERS: usize = 10;
/// The rate grows until it is throttled again, so that one busy moment does not slow a whole run.
const GAIN_PER_ANSWER: f64 = 0.25;

/// By IAM action.
#[derive(Clone, Default)]
struct Paces(HashMap<&'static str, Pace>);

#[derive(Clone, Default)]
struct Pace {
    answered: VecDeque<Instant>,
    limit: Option<Limit>,
}

#[derive(Clone, Copy)]
struct Limit {
    per_window: f64,
    next_turn: Instant,
}

impl Cx {
    /// Stop ends the wait, and so does the approach of the deadline.
    pub(super) async fn keep_pace(&self, action: &'static str) {
        let pause = self.pace(action, Pace::take_turn).min(self.budget.remaining() / 2);
        if !pause.is_zero() {
            self.budget.stop.run_until_cancelled(sleep(pause)).await;
        }
    }

    pub(super) fn learn_pace<T>(&self, action: &'static str, result: &Result<T, AwsError>) {
        self.pace(action, |pace, now| match result {
            Ok(_) => pace.speed_up(now),
            Err(error) if error.cause == Cause::Throttled => pace.slow_down(now),
            Err(_) => {}
        });
    }

    fn pace<R>(&self, action: &'static str, work: impl FnOnce(&mut Pace, Instant) -> R) -> R {
        self.run_wide(|Paces(all)| {
            let (pace, now) = (all.entry(action).or_default(), Instant::now());
            pace.answered.retain(|at| now < *at + WINDOW);
            work(pace, now)
        })
    }
}

impl Pace {
    /// Returns how long it is until then.
    fn take_turn(&mut self, now: Instant) -> Duration {
        let Some(limit) = &mut self.limit else { return Duration::ZERO };
        let turn = limit.next_turn.max(now);
        limit.next_turn = turn + WINDOW.div_f64(limit.per_window);
        turn - now
    }

    fn speed_up(&mut self, now: Instant) {
        self.answered.push_back(now);
        if let Some(limit) = &mut self.limit {
            limit.per_window += GAIN_PER_ANSWER;
        }
    }

    fn slow_down(&mut self, now: Instant) {
        if self.answered.len() >= FEWEST_ANSWERS {
            let next_turn = self.limit.map_or(now, |limit| limit.next_turn);
            self.limit = Some(Limit { per_window: self.answered.len() as f64, next_turn });
        }
    }
}
