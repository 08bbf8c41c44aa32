//! What the resources of one run know of each other.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::OwnedMutexGuard;

/// A resource that writes an object's policy.
#[derive(Clone, PartialEq, Eq)]
pub struct Writer {
    /// The kind of resource, as it reads in a sentence.
    pub kind: &'static str,
    pub policy: String,
}

#[derive(Default)]
pub struct Neighbours {
    writers: Mutex<HashMap<String, Writer>>,
    turns: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
    taken_over: Mutex<HashSet<(String, String)>>,
}

impl Neighbours {
    /// Notes who writes the policy of `object`, and returns another that does too. Core plans a resource
    /// more than once, so an identical writer is taken for the same one.
    pub fn rival(&self, object: String, writer: &Writer) -> Option<Writer> {
        let mut writers = self.writers.lock().unwrap_or_else(PoisonError::into_inner);
        Some(writers.entry(object).or_insert_with(|| writer.clone()).clone()).filter(|first| first != writer)
    }

    /// Notes that a new resource owns `part` of `object`. Under `create_before_destroy`, the resource that it
    /// replaces is destroyed next, and may name the very same thing.
    pub fn take_over(&self, object: &str, part: &str) {
        let mut taken = self.taken_over.lock().unwrap_or_else(PoisonError::into_inner);
        taken.insert((object.to_owned(), part.to_owned()));
    }

    /// Whether a destroy must leave `part` of `object` alone, since a resource created in this run owns it.
    pub fn is_taken_over(&self, object: &str, part: &str) -> bool {
        let taken = self.taken_over.lock().unwrap_or_else(PoisonError::into_inner);
        taken.contains(&(object.to_owned(), part.to_owned()))
    }

    /// Makes the resources that write to one object take turns.
    pub async fn take_turn(&self, object: &str) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(turns.entry(object.to_owned()).or_default())
        };
        turn.lock_owned().await
    }
}
