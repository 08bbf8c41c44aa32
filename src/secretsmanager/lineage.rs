//! The versions that this run has written, so that one resource does not take another's write for an outsider's.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::secret_id::stem;
use crate::aws::Cx;

#[derive(Clone, Default)]
struct Lineage {
    /// For each version that we made current, the one that it took over from.
    displaced: HashMap<String, Option<String>>,
    written: HashSet<String>,
    /// The stems of the secrets that those are in.
    written_to: HashSet<String>,
    /// The ARNs of the secrets whose whole value this run is to replace.
    rewritten: HashSet<String>,
    /// By stem. Each resource that is writing the secret holds a clone.
    writers: HashMap<String, Arc<()>>,
    /// Each secret that we took back from deletion, with its region: once by name and once by ARN.
    restored: HashSet<(String, String)>,
}

pub fn note_swap(cx: &Cx, version_id: &str, displaced: Option<&str>) {
    cx.run_wide(|all: &mut Lineage| {
        // A version that comes back is no longer displaced.
        all.displaced.retain(|_, earlier| earlier.as_deref() != Some(version_id));
        all.displaced.insert(version_id.to_owned(), displaced.map(Into::into));
    });
}

pub fn note_written(cx: &Cx, secret_id: &str, version_id: &str) {
    cx.run_wide(|all: &mut Lineage| {
        all.written.insert(version_id.to_owned());
        all.written_to.insert(stem(secret_id).to_owned());
    });
}

pub fn has_written_to(cx: &Cx, secret_id: &str) -> bool {
    cx.run_wide(|all: &mut Lineage| all.written_to.contains(stem(secret_id)))
}

/// The secret counts as being written until the result is dropped.
pub fn begin_writing(cx: &Cx, secret_id: &str) -> Arc<()> {
    cx.run_wide(|all: &mut Lineage| all.writers.entry(stem(secret_id).to_owned()).or_default().clone())
}

pub fn is_being_written(cx: &Cx, secret_id: &str) -> bool {
    cx.run_wide(|all: &mut Lineage| {
        all.writers.get(stem(secret_id)).is_some_and(|it| Arc::strong_count(it) > 1)
    })
}

pub fn is_ours(cx: &Cx, version_id: &str) -> bool {
    cx.run_wide(|all: &mut Lineage| all.written.contains(version_id))
}

/// Whether we have taken AWSCURRENT from this version, so that a read that still shows it there is stale.
pub fn is_displaced(cx: &Cx, version_id: &str) -> bool {
    cx.run_wide(|all: &mut Lineage| all.displaced.values().flatten().any(|displaced| displaced == version_id))
}

/// Whether `live` is the version that was `seen`, or came of it by our own writes alone.
pub fn descends_from(cx: &Cx, live: Option<&str>, seen: Option<&str>) -> bool {
    cx.run_wide(|all: &mut Lineage| {
        let ancestors =
            std::iter::successors(Some(live), |each| Some(all.displaced.get((*each)?)?.as_deref()));
        ancestors.take(all.displaced.len() + 1).any(|ancestor| ancestor == seen)
    })
}

pub fn note_rewrite(cx: &Cx, arn: &str) {
    cx.run_wide(|all: &mut Lineage| all.rewritten.insert(arn.to_owned()));
}

/// Whether a version that was planned earlier in this run replaces the whole value, and every member with it.
pub fn is_rewritten(cx: &Cx, arn: &str) -> bool {
    cx.run_wide(|all: &mut Lineage| all.rewritten.contains(arn))
}

pub fn note_restored(cx: &Cx, region: &str, secret_id: &str) {
    cx.run_wide(|all: &mut Lineage| all.restored.insert((region.to_owned(), secret_id.to_owned())));
}

/// Whether the secret's values have come back since the plan.
pub fn was_restored(cx: &Cx, region: &str, secret_id: &str) -> bool {
    cx.run_wide(|all: &mut Lineage| all.restored.contains(&(region.to_owned(), secret_id.to_owned())))
}
