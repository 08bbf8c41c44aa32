//! Refreshing a resource, and telling a stale read from drift.
//!
//! For a while after a write, the private data holds the values that the write replaced. A read that shows one of
//! them again is probably stale, so it is repeated before it is believed.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::{Instance, Lifecycle, Outcome, catch_panic_async, outside_changes};
use crate::tfplugin::schema::{Attribute, Block, Operation};
use crate::tfplugin::value::json::{from_json, to_json};
use crate::tfplugin::{Attr, Context, Field, Note, Provider, Result, Value, now};

#[derive(Clone, Default)]
struct HasRefreshed(bool);

impl<P> Context<P> {
    /// Whether core has asked this process for a refresh, even one that could not be made.
    pub fn has_refreshed(&self) -> bool {
        self.run_wide(|HasRefreshed(has)| *has)
    }
}

impl<P: Provider> Lifecycle<'_, P> {
    pub async fn refresh(&self, prior: Instance) -> Result<Outcome<Instance>> {
        let cx = self.plugin.context(Operation::Read.limit(&prior.state), &prior.private)?;
        cx.run_wide(|HasRefreshed(has)| *has = true);
        let read = match cx.provider.unresolved() {
            Some(reason) => Err(reason),
            None => self.read_past_own_writes(&cx, &prior.state).await,
        };
        // Asked again, since the provider may learn only by trying that it needs what is unknown.
        if let Some(reason) = cx.provider.unresolved() {
            cx.warn(reason.into_warning("Resources were not refreshed"));
            return Ok(Outcome::new(&cx, prior, None));
        }
        let subject = prior.state.clone();
        let outcome = match read {
            Ok(state) => Outcome::new(&cx, self.instance(state, cx.private(), prior.identity), None),
            Err(error) => {
                let error = self.with_summary(error, "read", &prior.state);
                Outcome::new(&cx, prior, Some(error))
            }
        };
        Ok(self.with_object_named(&subject, outcome))
    }

    async fn read_past_own_writes(&self, cx: &Context<P>, prior: &Value) -> Result<Value> {
        let block = self.ty.block();
        let mut pauses = P::REREAD_PAUSES_MS.iter().copied().map(Duration::from_millis);
        cx.begin_first_read();
        loop {
            let fresh = catch_panic_async(self.ty.read(cx, prior)).await?;
            cx.end_first_read();
            if fresh.is_null() {
                return Ok(fresh);
            }
            let stale = looks_stale(cx, block, prior, &fresh);
            match pauses.next().filter(|pause| stale && *pause * 2 < cx.budget.remaining()) {
                Some(pause) => {
                    tracing::debug!("a read shows the value from before our own write; reading again");
                    cx.take_warnings();
                    cx.budget.stop.run_until_cancelled(sleep(pause)).await;
                }
                None => {
                    let fresh = keep_spelling(block, prior, &fresh);
                    outside_changes::note_refresh(cx, block, prior, &fresh);
                    return Ok(fresh);
                }
            }
        }
    }
}

/// `fresh`, in the prior spelling wherever that means the same.
fn keep_spelling(block: &Block, prior: &Value, fresh: &Value) -> Value {
    block.build(|attribute| {
        let (prior, fresh) = (prior.get(attribute.name), fresh.get(attribute.name));
        if attribute.equivalent(prior, fresh) { prior.clone() } else { fresh.clone() }
    })
}

#[derive(Default, Serialize, Deserialize)]
struct Superseded {
    /// Unix time of the latest write.
    at: i64,
    values: BTreeMap<String, serde_json::Value>,
}

impl Note for Superseded {
    const KEY: &'static str = "superseded";
}

impl<P: Provider> Context<P> {
    /// Records that a create replaced `old`. An update needs no such call: its prior state tells.
    pub fn superseded<M, T: Attr>(&self, field: Field<M, T>, old: &T) {
        if !T::SENSITIVE {
            note_superseded(self, field.name(), &old.to_value());
        }
    }
}

fn recently_superseded<P: Provider>(cx: &Context<P>) -> Superseded {
    let is_recent = |note: &Superseded| now().as_second().abs_diff(note.at) < P::READ_LAG.as_secs();
    cx.recall().filter(is_recent).unwrap_or_else(|| {
        cx.forget::<Superseded>();
        Superseded::default()
    })
}

fn note_superseded<P: Provider>(cx: &Context<P>, name: &str, old: &Value) {
    let mut values = recently_superseded(cx).values;
    values.insert(name.to_owned(), to_json(old));
    cx.remember(&Superseded { at: now().as_second(), values });
}

pub(super) fn note_update<P: Provider>(cx: &Context<P>, block: &Block, prior: &Value, updated: &Value) {
    let tracked = block.attributes.iter().filter(|attribute| {
        let flags = attribute.flags;
        !flags.sensitive && !flags.write_only && !flags.volatile
    });
    for Attribute { name, .. } in tracked.filter(|each| prior.get(each.name) != updated.get(each.name)) {
        note_superseded(cx, name, prior.get(name));
    }
}

/// Whether an attribute of `fresh` has gone back to what a recent write of ours replaced.
fn looks_stale<P: Provider>(cx: &Context<P>, block: &Block, prior: &Value, fresh: &Value) -> bool {
    let superseded = recently_superseded(cx).values;
    block.attributes.iter().any(|attribute| {
        let fresh = fresh.get(attribute.name);
        let old = superseded.get(attribute.name).and_then(|old| from_json(old, &attribute.ty).ok());
        old.is_some_and(|old| {
            attribute.equivalent(&old, fresh) && !attribute.equivalent(prior.get(attribute.name), fresh)
        })
    })
}
