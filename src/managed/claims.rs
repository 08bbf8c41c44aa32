//! Who owns what in AWS. Two resources can be one thing there: a replacement and what it replaces, or a renamed
//! resource and its old address. Core runs the create and the destroy in any order, or both at once.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::aws::Cx;

/// What a resource owns of the object that is its home.
pub struct Claim {
    /// Names the object in a way that is known before the create. Resources of one type that agree on it take
    /// turns. `None` for an object that no other resource can come upon.
    pub turn: Option<String>,
    pub parts: BTreeSet<String>,
}

impl Claim {
    pub fn one(turn: &str, part: &str) -> Self {
        Self { turn: Some(turn.to_owned()), parts: [part.to_owned()].into() }
    }
}

#[derive(Clone, Default)]
struct Register {
    turns: HashMap<String, Arc<Mutex<()>>>,
    staked: HashSet<(String, String)>,
}

pub type Turn = Option<OwnedMutexGuard<()>>;

/// Held from before the first write until the claim is staked, so that no destroy comes in between.
pub async fn take_turn(cx: &Cx, noun: &str, region: &str, claim: Claim) -> Turn {
    let name = format!("{noun} {region} {}", claim.turn?);
    Some(cx.run_wide(|all: &mut Register| all.turns.entry(name).or_default().clone()).lock_owned().await)
}

pub fn stake(cx: &Cx, home: &str, claim: &Claim) {
    let parts = claim.parts.iter().map(|part| (home.to_owned(), part.clone()));
    cx.run_wide(|all: &mut Register| all.staked.extend(parts));
}

/// Those parts of `claim` that a successor has staked in this run.
pub fn taken(cx: &Cx, home: &str, claim: &Claim) -> Vec<String> {
    let is_staked = |all: &Register, part: &String| all.staked.contains(&(home.to_owned(), part.clone()));
    cx.run_wide(|all: &mut Register| {
        claim.parts.iter().filter(|part| is_staked(all, part)).cloned().collect()
    })
}
