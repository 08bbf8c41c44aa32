//! What `docs/guides/faults.md` promises, checked for every resource type.

mod imported;
mod inventory;
mod lasting;
pub mod lookups;
mod matrix;
mod parameters;
mod quotas;
mod reading;
pub mod scenarios;
mod schedules;
mod signals;
mod subject;
pub mod trial;
mod watch;

use std::fmt::Write;
use std::fs;
use std::panic::AssertUnwindSafe;

use aws_standin::Call;
use futures_util::FutureExt;

use crate::rig::repository;

/// The guide states what the tests cover, and the tests hold it to that.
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

fn listing(calls: &[Call]) -> String {
    let mut text = String::new();
    for (index, Call { operation, at, error, .. }) in calls.iter().enumerate() {
        let (seconds, error) = (at.as_secs_f32(), error.as_deref().unwrap_or_default());
        writeln!(text, "{:4} {seconds:7.1} s  {operation} {error}", index + 1).unwrap();
    }
    text
}
