//! Batching the reads of a refresh, since AWS's quotas count calls and not parameters.
//!
//! Only one call of each kind is in flight at a time. Parameters that need one meanwhile wait in a queue, and the next
//! call reads them all. Batching is only an optimisation: a parameter that gets no answer here makes its own call.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::handle::{Handle, ParameterVersion, Settings, VersionStamp};
use super::name;

/// This is short, so that in an outage the parameters soon leave the queue and retry in parallel.
const PATIENCE: Duration = Duration::from_secs(5);
const NAMES_PER_GET: usize = 10;
/// A filter takes 50 values, and a name can have two spellings.
const NAMES_PER_DESCRIBE: usize = 25;
/// A page of the region's list describes 50 parameters, which may not be ours. We read this many pages, plus one for
/// every ten requests, and then ask by name. So a large region costs few extra calls.
const INITIAL_PAGES: usize = 2;

/// The names that wait for one kind of call, and what the calls so far have found.
#[derive(Default)]
struct Queue<Found> {
    waiting: Mutex<BTreeSet<String>>,
    found: tokio::sync::Mutex<Found>,
}

impl<Found> Queue<Found> {
    /// Queues `name`, and waits until no call is in flight.
    async fn join(&self, name: &str) -> tokio::sync::MutexGuard<'_, Found> {
        self.waiting().insert(name.to_owned());
        let found = self.found.lock().await;
        self.waiting().remove(name);
        found
    }

    /// `name`, and as many others as fit.
    fn take(&self, name: &str, limit: usize) -> Vec<String> {
        let mut waiting = self.waiting();
        let others = std::iter::from_fn(|| waiting.pop_first());
        std::iter::once(name.to_owned()).chain(others).take(limit).collect()
    }

    fn waiting(&self) -> std::sync::MutexGuard<'_, BTreeSet<String>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
struct Values {
    /// `None` for a name that a call did not return.
    by_name: HashMap<String, Option<ParameterVersion>>,
    /// GetParameters is an IAM action of its own, which hashicorp/aws does not need.
    is_denied: bool,
}

#[derive(Default)]
struct Descriptions {
    by_path: HashMap<String, Settings>,
    requests: usize,
    pages: usize,
    next_page: Option<String>,
    has_failed: bool,
}

#[derive(Clone, Default)]
struct Queues {
    /// By region, and by whether they decrypt.
    values: HashMap<(String, bool), Arc<Queue<Values>>>,
    /// By region.
    descriptions: HashMap<String, Arc<Queue<Descriptions>>>,
}

impl Handle<'_> {
    pub async fn get_in_batch(&self, name: &str, decrypt: bool) -> Option<ParameterVersion> {
        let key = (self.region.clone(), decrypt);
        let queue = self.cx.run_wide(|all: &mut Queues| all.values.entry(key).or_default().clone());
        let mut values = queue.join(name).await;
        if !values.by_name.contains_key(name) && !values.is_denied {
            let (names, cx) = (queue.take(name, NAMES_PER_GET), self.cx.within(PATIENCE));
            let read = self.with_cx(&cx).get_several(&names, decrypt).await;
            values.is_denied = read.as_ref().is_err_and(|error| error.is_denied());
            let found = read.unwrap_or_default();
            for name in names {
                let stored = found.iter().find(|it| name::path(&it.name) == name::path(&name)).cloned();
                values.by_name.insert(name, stored);
            }
        }
        values.by_name.remove(name).flatten()
    }

    /// The settings of the version with this `stamp`. They never change, so an earlier answer is as good as a new one.
    pub async fn describe_in_batch(&self, name: &str, stamp: VersionStamp) -> Option<Settings> {
        let region = self.region.clone();
        let queue = self.cx.run_wide(|all: &mut Queues| all.descriptions.entry(region).or_default().clone());
        let mut known = queue.join(name).await;
        known.requests += 1;
        let (path, mut has_asked_by_name) = (name::path(name), false);
        loop {
            let settings = known.by_path.get(&path).filter(|it| it.stamp == stamp);
            if settings.is_some() || has_asked_by_name || known.has_failed {
                return settings.cloned();
            }
            let cx = self.cx.within(PATIENCE);
            let has_more = known.pages == 0 || known.next_page.is_some();
            let read = if has_more && known.pages < INITIAL_PAGES + known.requests / 10 {
                known.pages += 1;
                let page = self.with_cx(&cx).describe_page(&[], known.next_page.take()).await;
                page.map(|(found, next)| {
                    known.next_page = next;
                    found
                })
            } else {
                has_asked_by_name = true;
                self.with_cx(&cx).describe(&queue.take(name, NAMES_PER_DESCRIBE)).await
            };
            known.has_failed = read.is_err();
            known.by_path.extend(read.into_iter().flatten().map(|it| (name::path(&it.name), it)));
        }
    }
}
