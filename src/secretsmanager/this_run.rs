//! What this run has done to secrets so far.
//!
//! The resources of one run share this record, in memory. They use it to recognise stale reads, to tell each other's
//! writes from an outsider's, and to wait for each other where core does not order them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::secret_id::base_name;
use crate::aws::Cx;

#[derive(Clone, Default)]
struct Writes {
    /// For each version that we made current, the version that it replaced.
    replaced: HashMap<String, Option<String>>,
    /// The ids of the versions that we have written.
    written: HashSet<String>,
    /// The base names of the secrets that we have written to.
    written_to: HashSet<String>,
    /// The ARNs of the secrets whose whole value this run is to replace.
    whole_value_planned: HashSet<String>,
    /// Keyed by base name. Each resource that is writing the secret holds a clone, so the count shows whether any is.
    writers: HashMap<String, Arc<()>>,
    /// Each secret that we have restored, with its region. It is listed once by name and once by ARN.
    restored: HashSet<(String, String)>,
}

pub fn note_made_current(cx: &Cx, version_id: &str, replaced: Option<&str>) {
    cx.run_wide(|all: &mut Writes| {
        // A version that becomes current again no longer counts as replaced.
        all.replaced.retain(|_, earlier| earlier.as_deref() != Some(version_id));
        all.replaced.insert(version_id.to_owned(), replaced.map(Into::into));
    });
}

pub fn note_written(cx: &Cx, secret_id: &str, version_id: &str) {
    cx.run_wide(|all: &mut Writes| {
        all.written.insert(version_id.to_owned());
        all.written_to.insert(base_name(secret_id).to_owned());
    });
}

pub fn has_written_to(cx: &Cx, secret_id: &str) -> bool {
    cx.run_wide(|all: &mut Writes| all.written_to.contains(base_name(secret_id)))
}

/// The secret counts as being written until the result is dropped.
pub fn begin_writing(cx: &Cx, secret_id: &str) -> Arc<()> {
    cx.run_wide(|all: &mut Writes| all.writers.entry(base_name(secret_id).to_owned()).or_default().clone())
}

pub fn is_being_written(cx: &Cx, secret_id: &str) -> bool {
    cx.run_wide(|all: &mut Writes| {
        all.writers.get(base_name(secret_id)).is_some_and(|it| Arc::strong_count(it) > 1)
    })
}

pub fn wrote_version(cx: &Cx, version_id: &str) -> bool {
    cx.run_wide(|all: &mut Writes| all.written.contains(version_id))
}

/// Whether we have taken AWSCURRENT from this version, so that a read that still shows it there is stale.
pub fn is_replaced(cx: &Cx, version_id: &str) -> bool {
    cx.run_wide(|all: &mut Writes| all.replaced.values().flatten().any(|replaced| replaced == version_id))
}

/// Whether our own writes alone lead from the version `seen` to the version `live`.
pub fn only_we_wrote_since(cx: &Cx, live: Option<&str>, seen: Option<&str>) -> bool {
    cx.run_wide(|all: &mut Writes| {
        let ancestors =
            std::iter::successors(Some(live), |each| Some(all.replaced.get((*each)?)?.as_deref()));
        ancestors.take(all.replaced.len() + 1).any(|ancestor| ancestor == seen)
    })
}

pub fn note_whole_value_planned(cx: &Cx, arn: &str) {
    cx.run_wide(|all: &mut Writes| all.whole_value_planned.insert(arn.to_owned()));
}

/// Whether a version that was planned earlier in this run replaces the whole value, and every member with it.
pub fn replaces_whole_value(cx: &Cx, arn: &str) -> bool {
    cx.run_wide(|all: &mut Writes| all.whole_value_planned.contains(arn))
}

pub fn note_restored(cx: &Cx, region: &str, secret_id: &str) {
    cx.run_wide(|all: &mut Writes| all.restored.insert((region.to_owned(), secret_id.to_owned())));
}

/// Whether this run has restored the secret from a scheduled deletion.
pub fn was_restored(cx: &Cx, region: &str, secret_id: &str) -> bool {
    cx.run_wide(|all: &mut Writes| all.restored.contains(&(region.to_owned(), secret_id.to_owned())))
}
