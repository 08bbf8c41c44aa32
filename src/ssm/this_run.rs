//! The parameters that this run has written or deleted.
//!
//! The resources and data sources of one run share this record, in memory. A read that shows something older is stale,
//! and is repeated.

use std::collections::BTreeMap;

use super::handle::{Handle, ParameterVersion, VersionStamp, explain_error};
use super::name;
use crate::tfplugin::Result;
use crate::wait::Probe;

/// By region and path.
#[derive(Clone, Default)]
struct Writes(BTreeMap<(String, String), Latest>);

#[derive(Clone, Copy, Default)]
struct Latest {
    /// The version that this run wrote last. `None` if it has deleted the parameter since.
    version: Option<i64>,
    /// The date of the last version of a parameter that this run deleted. Its successor counts from 1 again.
    deleted: Option<i64>,
}

impl Handle<'_> {
    pub fn note_written(&self, name: &str, version: i64) {
        self.cx.run_wide(|Writes(all)| all.entry(self.key(name)).or_default().version = Some(version));
    }

    pub fn note_deleted(&self, name: &str, last: Option<VersionStamp>) {
        let latest = Latest { version: None, deleted: last.map(|last| last.modified) };
        self.cx.run_wide(|Writes(all)| all.insert(self.key(name), latest));
    }

    /// [`Handle::get`], repeated until it shows what this run has written.
    pub async fn get_fresh(&self, name: &str, decrypt: bool) -> Result<Option<ParameterVersion>> {
        // Another account's parameter can have the same name as one of ours.
        let is_foreign = match name::account(name).filter(|_| self.latest(name).is_some()) {
            Some(account) => self.cx.account(&self.region).await?.is_some_and(|ours| ours != account),
            None => false,
        };
        let probe = || async {
            let found = self.get(name, decrypt).await.map_err(explain_error)?;
            Ok(if !is_foreign && self.is_stale(name, found.as_ref()) {
                Probe::Pending("reads do not show what this run has written yet".to_owned())
            } else {
                Probe::Ready(found)
            })
        };
        self.cx.wait_out_lag().until(probe).await
    }

    /// Whether a read of `name` shows something older than this run's last write or delete.
    pub fn is_stale(&self, name: &str, found: Option<&ParameterVersion>) -> bool {
        let Latest { version, deleted } = self.latest(name).unwrap_or_default();
        found.map_or(version.is_some(), |it| {
            Some(it.stamp.version) < version || Some(it.stamp.modified) <= deleted
        })
    }

    /// The paths of the parameters that this run has written or deleted in the hierarchy `path`.
    pub fn written_under(&self, path: &str, recursive: bool) -> Vec<String> {
        let start = format!("{}/", path.trim_end_matches('/'));
        let is_under =
            |name: &str| name.strip_prefix(&start).is_some_and(|rest| recursive || !rest.contains('/'));
        self.cx.run_wide(|Writes(all)| {
            let here = all.keys().filter(|(region, name)| *region == self.region && is_under(name));
            here.map(|(_, name)| name.clone()).collect()
        })
    }

    fn latest(&self, name: &str) -> Option<Latest> {
        self.cx.run_wide(|Writes(all)| all.get(&self.key(name)).copied())
    }

    fn key(&self, name: &str) -> (String, String) {
        (self.region.clone(), name::path(name))
    }
}
