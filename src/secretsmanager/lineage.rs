//! The versions that this run has written, so that one resource does not take another's write for an outsider's.

use std::collections::{HashMap, HashSet};

use crate::aws::Cx;

#[derive(Clone, Default)]
struct Lineage {
    /// For each version that we made current, the one that it took over from.
    displaced: HashMap<String, Option<String>>,
    written: HashSet<String>,
    /// Each secret that we took back from deletion, with its region: once by name and once by ARN.
    restored: HashSet<(String, String)>,
    plans_a_secret: bool,
}

pub fn note_swap(cx: &Cx, version_id: &str, displaced: Option<&str>) {
    cx.run_wide(|all: &mut Lineage| all.displaced.insert(version_id.to_owned(), displaced.map(Into::into)));
}

pub fn note_written(cx: &Cx, version_id: &str) {
    cx.run_wide(|all: &mut Lineage| all.written.insert(version_id.to_owned()));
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

pub fn note_restored(cx: &Cx, region: &str, secret_id: &str) {
    cx.run_wide(|all: &mut Lineage| all.restored.insert((region.to_owned(), secret_id.to_owned())));
}

/// Whether the secret's values have come back since the plan.
pub fn was_restored(cx: &Cx, region: &str, secret_id: &str) -> bool {
    cx.run_wide(|all: &mut Lineage| all.restored.contains(&(region.to_owned(), secret_id.to_owned())))
}

pub fn note_planned_secret(cx: &Cx) {
    cx.run_wide(|all: &mut Lineage| all.plans_a_secret = true);
}

/// Whether a `secret_id` that is still unknown may be that of a secret which is yet to be made.
pub fn plans_a_secret(cx: &Cx) -> bool {
    cx.run_wide(|all: &mut Lineage| all.plans_a_secret)
}
