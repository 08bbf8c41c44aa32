//! Objects with enough of their past to answer a stale read.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;

use super::{Request, Time};

/// Which state a read sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    Fresh,
    /// The state without the writes that are still within their lag.
    Lagging,
    /// The state before the latest write, however long ago that was.
    Previous,
}

#[derive(Clone)]
struct History<T> {
    current: Option<T>,
    /// Earlier states, oldest first, each with the time until which lagging reads see it.
    past: VecDeque<(Time, Option<T>)>,
}

impl<T> History<T> {
    fn seen_by(&self, request: &Request) -> Option<&T> {
        let earlier = match request.view {
            View::Fresh => None,
            View::Lagging => self.past.iter().find(|(until, _)| request.now < *until),
            View::Previous => self.past.back(),
        };
        earlier.map_or(&self.current, |(_, state)| state).as_ref()
    }
}

#[derive(Clone)]
pub(crate) struct Table<T>(BTreeMap<String, History<T>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Table<T> {
    pub fn get(&self, request: &Request, id: &str) -> Option<&T> {
        self.0.get(id)?.seen_by(request)
    }

    /// The objects whose id starts with `prefix`, in order, from the first id beyond `after`.
    pub fn scan<'a>(
        &'a self,
        request: &'a Request,
        prefix: &'a str,
        after: &str,
    ) -> impl Iterator<Item = (&'a str, &'a T)> + use<'a, T> {
        self.0
            .range::<str, _>((Bound::Excluded(after.max(prefix)), Bound::Unbounded))
            .take_while(move |(id, _)| id.starts_with(prefix))
            .filter_map(|(id, history)| Some((id.as_str(), history.seen_by(request)?)))
    }

    pub fn put(&mut self, request: &Request, id: &str, object: T) {
        self.write(request, id, Some(object));
    }

    pub fn remove(&mut self, request: &Request, id: &str) {
        self.write(request, id, None);
    }

    /// Adds an object that has always been there, unless the id is taken.
    pub fn preload(&mut self, id: String, object: T) {
        self.0.entry(id).or_insert(History { current: Some(object), past: VecDeque::new() });
    }

    fn write(&mut self, request: &Request, id: &str, state: Option<T>) {
        let history = self.0.entry(id.to_owned()).or_insert(History { current: None, past: VecDeque::new() });
        // A write without lag is visible at once, and with it all that came before.
        history.past.retain(|(until, _)| request.now < *until && !request.lag.is_zero());
        history.past.push_back((request.now + request.lag, std::mem::replace(&mut history.current, state)));
    }
}
