//! Faults and hooks, and the calls that they apply to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crate::model::View;
use crate::settings::Settings;
use crate::{Aws, Call};

/// Which calls from now on. An operation is written as [`Call::is`] reads it.
#[derive(Clone, Debug)]
pub struct When {
    operation: String,
    region: Option<String>,
    skip: usize,
    times: usize,
}

impl When {
    /// The next call of `operation`.
    pub fn next(operation: &str) -> Self {
        Self::next_n(operation, 1)
    }

    /// The next `times` calls of `operation`.
    pub fn next_n(operation: &str, times: usize) -> Self {
        Self { operation: operation.to_owned(), region: None, skip: 0, times }
    }

    /// Every call of `operation`.
    pub fn always(operation: &str) -> Self {
        Self::next_n(operation, usize::MAX)
    }

    /// The `n`-th call of `operation`, where 1 is the next.
    pub fn nth(operation: &str, n: usize) -> Self {
        assert!(n > 0, "calls are counted from 1");
        Self::next(operation).skipping(n - 1)
    }

    /// The `n`-th call of any operation, where 1 is the next.
    pub fn nth_call(n: usize) -> Self {
        Self::nth("*", n)
    }

    /// Lets this many matching calls pass first.
    #[must_use]
    pub fn skipping(self, skip: usize) -> Self {
        Self { skip, ..self }
    }

    /// Only calls to this region.
    #[must_use]
    pub fn in_region(self, region: &str) -> Self {
        Self { region: Some(region.to_owned()), ..self }
    }

    fn fires(&mut self, call: &Call) -> bool {
        let elsewhere = self.region.as_ref().is_some_and(|region| *region != call.region);
        if self.times == 0 || elsewhere || !call.is(&self.operation) {
            return false;
        }
        let fires = self.skip == 0;
        *(if fires { &mut self.times } else { &mut self.skip }) -= 1;
        fires
    }
}

/// What goes wrong with a call. Nothing is applied, unless the variant says so.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The connection fails. On loopback it is closed without an answer.
    Refused,
    /// HTTP 500.
    ServerError,
    /// Applied, and then the connection drops.
    ReplyLost,
    /// Applied, and then HTTP 500.
    AppliedThenServerError,
    /// The service's throttling error.
    Throttled,
    /// The service's access-denied error.
    Denied,
    /// A read sees the object as it was before its latest write. A write is unaffected.
    StaleRead,
    /// No answer, ever.
    Hang,
    /// HTTP 200 with a body that is neither JSON nor XML.
    Garbage,
    /// Applied at once, and answered late.
    DelayReply(Duration),
    /// An error of your choice.
    Error { code: String, message: String },
}

impl Fault {
    /// Shorthand for [`Fault::Error`].
    pub fn error(code: &str, message: &str) -> Self {
        Self::Error { code: code.to_owned(), message: message.to_owned() }
    }
}

type HookFn = dyn FnMut(&Aws) + Send;

#[derive(Clone)]
pub(crate) struct Hook(Arc<Mutex<HookFn>>);

impl Hook {
    pub fn run(&self, aws: &Aws) {
        (self.0.lock().unwrap_or_else(PoisonError::into_inner))(aws);
    }
}

pub(crate) struct Rules<T>(Vec<(When, T)>);

impl<T> Default for Rules<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Rules<T> {
    /// Counts the call against every rule, and gives those that fire, oldest first.
    pub fn firing(&mut self, call: &Call) -> Vec<T> {
        self.0.iter_mut().filter_map(|(when, effect)| when.fires(call).then(|| effect.clone())).collect()
    }
}

#[derive(Default)]
pub(crate) struct Faults {
    pub injected: Rules<Fault>,
    pub before: Rules<Hook>,
    pub before_reply: Rules<Hook>,
    /// For flicker: whether each distinct read since the last write was fresh the last time.
    was_fresh: HashMap<String, bool>,
}

impl Faults {
    pub fn view(&mut self, call: &Call, fault: Option<&Fault>, settings: &Settings) -> View {
        if call.is_write {
            self.was_fresh.clear();
            View::Fresh
        } else if fault == Some(&Fault::StaleRead) {
            View::Previous
        } else if settings.lag.is_zero() {
            View::Fresh
        } else if settings.flicker {
            let fresh = self.was_fresh.entry(format!("{}{}", call.operation, call.input)).or_default();
            *fresh = !*fresh;
            if *fresh { View::Fresh } else { View::Lagging }
        } else {
            View::Lagging
        }
    }
}

impl Aws {
    /// Makes calls fail. Where two faults meet on one call, both count it and the older one happens.
    pub fn inject(&self, when: When, fault: Fault) {
        self.lock().faults.injected.0.push((when, fault));
    }

    /// No call reaches this region, until the faults are cleared.
    pub fn region_down(&self, region: &str) {
        self.inject(When::always("*").in_region(region), Fault::Refused);
    }

    /// Runs `hook` when a call arrives, before it is applied. The hook may use the stand-in freely.
    pub fn before(&self, when: When, hook: impl FnMut(&Aws) + Send + 'static) {
        self.lock().faults.before.0.push((when, Hook(Arc::new(Mutex::new(hook)))));
    }

    /// Runs `hook` after a call was applied, before the client hears of it.
    pub fn before_reply(&self, when: When, hook: impl FnMut(&Aws) + Send + 'static) {
        self.lock().faults.before_reply.0.push((when, Hook(Arc::new(Mutex::new(hook)))));
    }

    /// Removes every injected fault and every hook. Lag, quotas and permissions stay.
    pub fn clear_faults(&self) {
        self.lock().faults = Faults::default();
    }
}
