//! The record of the run: what has been refreshed, planned and applied.
//!
//! Core shows a provider one resource at a time, in any order that the references allow. Each call adds an [`Entry`]
//! for its resource, and a rule that concerns two resources is checked by whichever comes second. The entries also go
//! into the [`journal`], from where other aliases and the apply read them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::claims::Part;
use super::journal::{self, Journal};
use super::removal::{PresumedDestroy, Removal};
use super::under_key::Dependent;
use crate::aws::{Arn, CliCommand, Cx};

/// The latest that is known of one resource instance.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub instance: String,
    /// The [`object_name`] of the key, secret or parameter that it is or belongs to.
    pub object: String,
    /// Whether it is that key, secret or parameter itself, and not a part of it.
    pub is_whole: bool,
    /// See [`Claim::version`](super::Claim::version).
    pub version: Option<String>,
    pub status: Status,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Status {
    /// Refreshed, but not yet planned. A tainted object stays so, because core plans only its successor.
    Refreshed,
    /// The configuration asks for it.
    Kept(Kept),
    Removed(Removal),
    Deleted {
        /// Whether we deleted it for holding no data, with no request.
        is_unasked: bool,
    },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kept {
    pub is_new: bool,
    pub is_applied: bool,
    /// By the state or the configuration.
    pub is_protected: bool,
    /// Whether an argument that forces replacement was unknown, and taken to be unchanged.
    pub assumes_no_change: bool,
    pub parts: BTreeSet<Part>,
    /// The policy that it is configured to write.
    pub policy: Option<String>,
    pub dependents: Vec<Dependent>,
}

impl Entry {
    pub fn kept(&self) -> Option<&Kept> {
        if let Status::Kept(kept) = &self.status { Some(kept) } else { None }
    }

    pub fn removal(&self) -> Option<&Removal> {
        if let Status::Removed(removal) = &self.status { Some(removal) } else { None }
    }
}

/// One name for an object, whether `object_arn` is its ARN or, for a key, its id.
pub fn object_name(region: &str, object_arn: &str) -> String {
    match Arn::parse(object_arn) {
        Some(arn) => arn
            .resource
            .strip_prefix("key/")
            .map_or(object_arn.to_owned(), |id| format!("{} {id}", arn.region)),
        None if object_arn.is_empty() => String::new(),
        None => format!("{region} {object_arn}"),
    }
}

/// The entries of one CLI command.
#[derive(Clone, Default)]
pub struct Entries {
    by_object: HashMap<String, BTreeMap<String, Entry>>,
    objects: HashMap<String, String>,
    /// Whether a key, secret or parameter is to be created.
    pub creates_an_owner: bool,
    has_applied: bool,
}

impl Entries {
    fn add(&mut self, entry: Entry) {
        // `terraform test` makes one plan after another in a single command.
        if matches!(entry.status, Status::Refreshed)
            && (self.has_applied || self.of(&entry.instance).is_some())
        {
            *self = Self::default();
        }
        self.has_applied |=
            entry.kept().map_or(matches!(entry.status, Status::Deleted { .. }), |it| it.is_applied);
        self.creates_an_owner |= entry.is_whole && entry.kept().is_some_and(|kept| kept.is_new);
        if let Some(former) = self.objects.insert(entry.instance.clone(), entry.object.clone()) {
            self.by_object.entry(former).or_default().remove(&entry.instance);
        }
        self.by_object.entry(entry.object.clone()).or_default().insert(entry.instance.clone(), entry);
    }

    pub fn of(&self, instance: &str) -> Option<&Entry> {
        self.by_object.get(self.objects.get(instance)?)?.get(instance)
    }

    pub fn at(&self, object: &str) -> impl Iterator<Item = &Entry> {
        self.by_object.get(object).filter(|_| !object.is_empty()).into_iter().flat_map(BTreeMap::values)
    }

    pub fn all(&self) -> impl Iterator<Item = &Entry> {
        self.by_object.values().flat_map(BTreeMap::values)
    }
}

/// What only this process knows.
#[derive(Default)]
pub struct Process {
    /// Whether it has planned anything but a destroy.
    pub has_planned: bool,
    pub has_created: bool,
    pub presumed: Vec<PresumedDestroy>,
    pub locks: HashMap<String, Arc<tokio::sync::Mutex<()>>>,
    /// For each key or secret, the call that reports its deletion.
    pub reporters: HashMap<String, uuid::Uuid>,
    /// The ARN behind each alias that something is encrypted under.
    pub aliases: HashMap<String, String>,
    /// The keys of each dependent, as the first delete of a key found them.
    pub keys_found: HashMap<String, Vec<String>>,
}

#[derive(Default)]
pub struct Run {
    pub process: Process,
    command: Option<CliCommand>,
    journal: Option<Journal>,
    entries: Entries,
    earlier: HashMap<String, Entries>,
}

/// Works on the record of this run.
pub fn with_run<T>(cx: &Cx, work: impl FnOnce(&mut Run) -> T) -> T {
    let run = cx.run_wide(|slot: &mut Option<Arc<Mutex<Run>>>| {
        slot.get_or_insert_with(|| Arc::new(Mutex::new(Run::of(cx.provider.command.clone())))).clone()
    });
    work(&mut run.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Run {
    fn of(command: Option<CliCommand>) -> Self {
        let journal = command.as_ref().map(Journal::open).transpose().unwrap_or_else(|error| {
            tracing::warn!("cannot keep a journal in the data folder: {error}");
            None
        });
        Self { command, journal, ..Self::default() }
    }

    pub fn command_id(&self) -> String {
        self.command.as_ref().map(|command| command.id.clone()).unwrap_or_default()
    }

    pub fn record(&mut self, entry: Entry) {
        if self.journal.as_mut().is_none_or(|journal| journal.append(&entry).is_err()) {
            self.entries();
            self.entries.add(entry);
        }
    }

    /// Those of this command, from all of its processes.
    pub fn entries(&mut self) -> &Entries {
        let new = self.journal.as_mut().map(Journal::read_new).unwrap_or_default();
        new.into_iter().for_each(|entry| self.entries.add(entry));
        &self.entries
    }

    fn entries_of(&mut self, id: &str) -> &Entries {
        let Some(command) = self.command.clone().filter(|command| command.id != id) else {
            return self.entries();
        };
        self.earlier.entry(id.to_owned()).or_insert_with(|| {
            let mut entries = Entries::default();
            journal::read(&command.journals, id).into_iter().for_each(|entry| entries.add(entry));
            entries
        })
    }

    /// What `select` takes from this command and from the `plans` that it applies. The newest entry of each
    /// instance counts.
    pub fn select(&mut self, plans: &[String], select: impl Fn(&Entries) -> Vec<&Entry>) -> Vec<Entry> {
        let mut found = Vec::new();
        for id in plans.iter().chain([&self.command_id()]) {
            let entries = self.entries_of(id);
            found.retain(|it: &Entry| entries.of(&it.instance).is_none());
            found.extend(select(entries).into_iter().cloned());
        }
        found
    }

    /// The first answer of `ask`, from this command back through the earlier ones. For where core passes nothing
    /// from a plan to its apply.
    pub fn latest<T>(&mut self, ask: impl Fn(&Entries) -> Option<T>) -> Option<T> {
        ask(self.entries()).or_else(|| {
            let earlier = self.command.as_ref().map(journal::earlier_commands).unwrap_or_default();
            earlier.iter().find_map(|id| ask(self.entries_of(id)))
        })
    }
}
