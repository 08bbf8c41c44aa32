//! What the resources of one run know of each other.

use std::collections::HashMap;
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
}

impl Neighbours {
    /// Notes who writes the policy of `object`, and returns another that does too. Core plans a resource
    /// more than once, so an identical writer is taken for the same one.
    pub fn rival(&self, object: String, writer: &Writer) -> Option<Writer> {
        let mut writers = self.writers.lock().unwrap_or_else(PoisonError::into_inner);
        Some(writers.entry(object).or_insert_with(|| writer.clone()).clone()).filter(|first| first != writer)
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
