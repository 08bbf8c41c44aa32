//! Checks the promises of `docs/guides/faults.md` for every resource type.
//!
//! [`scenarios`] lists the configurations. A [`baseline`] runs one operation on a scenario without faults.
//! [`matrix`] then repeats it with each [`Disruption`] at each call, applies again, and compares the
//! [`inventory`] of AWS with the baseline's. [`reading`] does the same for imports and [`lookups`], and
//! [`schedules`] mixes faults at random. [`checked_sim`] holds the checks that run after every apply.

pub mod baseline;
mod checked_sim;
mod inventory;
pub mod lookups;
mod matrix;
mod quotas;
mod reading;
pub mod scenarios;
mod schedules;
mod signals;

use std::fmt::Write;
use std::fs;
use std::panic::AssertUnwindSafe;

use aws_standin::{Call, Fault, When};
use futures_util::FutureExt;

use crate::rig::{Sim, repository};

/// Something that goes wrong at one AWS call of a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Disruption {
    Once(Fault),
    CtrlC,
    /// Ctrl-C is pressed during a call whose reply is lost.
    ReplyLostAndCtrlC,
    /// The fault hits this call and all that follow.
    Persistent(Fault),
    /// A write succeeds but its reply is lost, and every later call is refused.
    ReplyLostThenOutage,
    /// From this call on, the credentials are another account's.
    OtherAccount,
}

impl Disruption {
    /// Schedules the disruption for the `n`-th call from now, where 1 is the next.
    pub fn inject(&self, sim: &Sim, n: usize) {
        let (aws, stopper) = (&sim.aws, sim.stopper());
        match self {
            Self::Once(fault) => aws.inject(When::nth_call(n), fault.clone()),
            Self::CtrlC => aws.before(When::nth_call(n), move |_| stopper.stop()),
            Self::ReplyLostAndCtrlC => {
                Self::Once(Fault::ReplyLost).inject(sim, n);
                Self::CtrlC.inject(sim, n);
            }
            Self::Persistent(fault) => aws.inject(When::always("*").skipping(n - 1), fault.clone()),
            Self::ReplyLostThenOutage => {
                Self::Once(Fault::ReplyLost).inject(sim, n);
                Self::Persistent(Fault::Refused).inject(sim, n + 1);
            }
            Self::OtherAccount => {
                aws.before(When::nth_call(n), |aws| {
                    aws.set_caller("arn:aws:iam::444455556666:user/stranger")
                });
            }
        }
    }

    /// Whether the command must succeed despite it.
    pub fn must_be_tolerated(&self) -> bool {
        matches!(self, Self::Once(fault) if *fault != Fault::Denied)
    }
}

/// Asserts that the guide contains `claim`, so that its figures stay in step with the tests.
#[track_caller]
pub fn assert_guide_says(claim: &str) {
    let guide = fs::read_to_string(repository("docs/guides/faults.md")).unwrap();
    let guide = guide.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(guide.contains(claim), "docs/guides/faults.md should say {claim:?}");
}

/// Whether `case` ran without a panic, so that one failure does not hide the others.
async fn passes(case: impl Future<Output = ()>) -> bool {
    AssertUnwindSafe(case).catch_unwind().await.is_ok()
}

/// Panics with the names of all failed cases, or if there were no cases.
#[track_caller]
fn assert_all_passed(results: Vec<Result<(), String>>) {
    let total = results.len();
    println!("{total} cases");
    let failed: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    assert!(
        total > 0 && failed.is_empty(),
        "{} of {total} cases failed:\n{}",
        failed.len(),
        failed.join("\n")
    );
}

/// The calls as a numbered table, for the output of a failed case.
fn format_calls(calls: &[Call]) -> String {
    let mut text = String::new();
    for (index, Call { operation, at, error, .. }) in calls.iter().enumerate() {
        let (seconds, error) = (at.as_secs_f32(), error.as_deref().unwrap_or_default());
        writeln!(text, "{:4} {seconds:7.1} s  {operation} {error}", index + 1).unwrap();
    }
    text
}
