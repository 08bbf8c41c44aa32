//! A search for lost data: seeded histories of edits, outside events and faults, judged by one oracle.
//!
//! `HISTORIES` sets how many to play and `FIRST_HISTORY` the seed to start from. `HISTORY_SEED` plays one.

mod blocks;
mod converge;
mod event;
mod generate;
mod kinds;
mod ledger;
mod matching;
mod oracle;
mod outsider;
mod play;

use std::collections::BTreeSet;
use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};

use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::provider;

use self::converge::Ending;
use self::event::Event;
use self::kinds::KINDS;
use self::oracle::Violation;
use self::play::Player;

const HISTORIES: u64 = 300;
const SHARDS: u64 = 2;
/// Shrinking replays a history many times, so a shard does that only for the first few breaches of a promise.
const SHRUNK: usize = 4;
const PROGRESS_EVERY: u64 = 500;

/// Gives the transcript too, if asked to.
fn play(seed: u64, events: &[Event], with_transcript: bool) -> (Result<Ending, Violation>, String) {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let mut player = runtime.block_on(async { Player::new(seed, events) });
    player.transcript = with_transcript.then(String::new);
    let whole = async {
        for event in events {
            player.play(event).await?;
        }
        player.converge().await
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| runtime.block_on(whole))).unwrap_or_else(|panic| {
        let detail = panic.downcast_ref::<String>().cloned().unwrap_or_default();
        Err(Violation { promise: "the provider keeps core's rules", detail })
    });
    (outcome, player.transcript.unwrap_or_default())
}

/// Drops events for as long as the history still `fails`, until no single one can go.
fn shrink<T: Clone>(mut events: Vec<T>, fails: impl Fn(&[T]) -> bool) -> Vec<T> {
    loop {
        let length = events.len();
        for index in (0..length).rev() {
            let shorter = [&events[..index], &events[index + 1..]].concat();
            if fails(&shorter) {
                events = shorter;
            }
        }
        if events.len() == length {
            return events;
        }
    }
}

fn explain(seed: u64, found: &Violation) -> String {
    let fails = |events: &[Event]| play(seed, events, false).0.is_err_and(|it| it.promise == found.promise);
    let events = shrink(generate::history(seed), fails);
    let (outcome, transcript) = play(seed, &events, true);
    let listing = String::from_iter(events.iter().map(|event| format!("    {event:?}\n")));
    format!("It shrinks to:\n{listing}{transcript}{}\n", outcome.err().as_ref().unwrap_or(found).detail)
}

fn search(shard: u64) {
    let number = |name| env::var(name).ok().map(|text: String| text.parse::<u64>().expect(name));
    let (first, count) = match number("HISTORY_SEED") {
        Some(seed) => (seed, 1),
        None => (number("FIRST_HISTORY").unwrap_or(0), number("HISTORIES").unwrap_or(HISTORIES)),
    };
    let (mut played, mut decisions, mut failures) = (0, 0, Vec::new());
    for seed in (first..first + count).filter(|seed| seed % SHARDS == shard) {
        match play(seed, &generate::history(seed), false).0 {
            Ok(ending) => decisions += u64::from(ending == Ending::Decision),
            Err(violation) => {
                failures.push(format!("HISTORY_SEED={seed} breaks the promise that {}", violation.promise));
                let is_shrunk =
                    failures.iter().filter(|it| it.ends_with(violation.promise)).count() <= SHRUNK;
                let explanation = if is_shrunk { explain(seed, &violation) } else { String::new() };
                // In one piece, since the other shard prints too.
                println!("{}\n{explanation}", failures.last().unwrap());
            }
        }
        played += 1;
        if played % PROGRESS_EVERY == 0 {
            println!("shard {shard}: {played} played, up to seed {seed}; {} failed", failures.len());
        }
    }
    println!("shard {shard}: {played} played; {decisions} ended in a refusal; {} failed", failures.len());
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    // A provider that refused everything would lose nothing either.
    assert!(played < 100 || decisions * 2 < played, "{decisions} of {played} ended in a refusal");
}

#[test]
fn search_even_seeds() {
    search(0);
}

#[test]
fn search_odd_seeds() {
    search(1);
}

#[test]
fn every_resource_type_takes_part() {
    let catalog = provider::plugin(Host::default()).catalog;
    let served =
        BTreeSet::from_iter(catalog.resources.keys().filter_map(|name| name.strip_prefix("hardened_")));
    assert_eq!(served, KINDS.iter().map(|kind| kind.name).collect(), "add the type to histories/kinds.rs");
    let events = (0..HISTORIES).flat_map(generate::history);
    let added = events.filter_map(|event| if let Event::Add(name, _) = event { Some(name) } else { None });
    assert_eq!(served, added.collect());
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    assert_eq!(shrink(Vec::from_iter(0..20), |it| it.contains(&3) && it.contains(&17)), [3, 17]);
}

#[test]
fn the_guide_states_how_many_there_are() {
    crate::faults::assert_guide_says(&format!("{HISTORIES} seeded histories"));
}
