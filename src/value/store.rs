//! What a store offers, and the one loop that reads, decides and writes.
//!
//! Reads may be stale and others may write at any moment. So a write goes through only if the version that was seen
//! is still live, and is decided anew if not. A decision not to write is confirmed by further reads.

use std::collections::HashSet;
use std::future::{Future, ready};
use std::time::Duration;

use super::Payload;
use crate::aws::{Command, Cx};
use crate::managed::consent::{Overwrite, Permit};
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Wait;

/// A rotation that takes longer than this has most likely failed.
const ROTATION_PATIENCE: Duration = Duration::from_secs(300);
/// Each attempt leaves a version behind, and a store keeps only about a hundred.
const MAX_ATTEMPTS: usize = 10;
const STUCK_ROTATION: &str = "stuck rotation";

/// What one look at a store shows.
#[derive(Clone, Debug, Default)]
pub struct Live<Details> {
    /// `None` if there is no value.
    pub version: Option<String>,
    /// Whether the store itself records that the value was written as [`NewValue::is_plain`].
    pub is_plain: bool,
    /// Whether the value is live only because the store has no other, so that anything may take its place.
    pub is_interim: bool,
    /// While a rotation is in progress, the command that abandons it.
    pub rotation: Option<Command>,
    pub details: Details,
}

pub struct NewValue {
    pub payload: Payload,
    /// Whether all of it comes from plain arguments, so that Terraform could write it again.
    pub is_plain: bool,
}

pub enum Swap<Details> {
    /// With what is live now.
    Won(Live<Details>),
    /// Someone else wrote first, and their value is live. If `in_doubt`, ours may have been for a moment.
    Lost { in_doubt: bool },
}

/// One secret or one parameter.
pub trait Store: Sync {
    /// Whatever else a look shows, and a write needs.
    type Details: Send + Sync;

    fn cx(&self) -> &Cx;

    /// Whether an entry of `safeguards.allow_overwrite` names it.
    fn is_called(&self, name: &str, live: &Live<Self::Details>) -> bool;

    fn live(&self) -> impl Future<Output = Result<Live<Self::Details>>> + Send;

    /// The value that `live` stands for. `None` if the read shows another version, so that one of the two is stale.
    fn read_live(&self, live: &Live<Self::Details>) -> impl Future<Output = Result<Option<Payload>>> + Send;

    /// `None` if the version is evicted, or this role may not read it.
    fn read(&self, version: &str) -> impl Future<Output = Result<Option<Payload>>> + Send;

    /// Makes `new` live only if what was `seen` still is. A store without compare-and-swap finds that out from the
    /// reply, puts back the value that it has buried, and answers [`Swap::Lost`].
    fn write(
        &self,
        permit: Permit<Overwrite>,
        new: &NewValue,
        seen: &Live<Self::Details>,
    ) -> impl Future<Output = Result<Swap<Self::Details>>> + Send;

    /// Whether further reads agree with `live`. One stale read is enough to make a write look needless.
    fn confirm(&self, _live: &Live<Self::Details>) -> impl Future<Output = Result<bool>> + Send {
        ready(Ok(true))
    }

    /// Whether `live` is the version that was `seen`, or came of it by this run's own writes alone.
    fn descends_from(&self, live: &Live<Self::Details>, seen: Option<&str>) -> bool {
        live.version.as_deref() == seen
    }
}

pub enum Decision<New> {
    /// What is live stays.
    Keep,
    Write(Permit<Overwrite>, New),
    Refuse(Diagnostic),
    /// The look was stale.
    LookAgain,
}

/// What a resource wants of a store.
pub trait Change<S: Store>: Send {
    type New: Send;

    /// A rotation copies the members that it does not change from the value that it started with. So a merge holds
    /// only once it has been seen live, with no rotation in progress.
    const IS_MERGE: bool = false;

    /// Reads what it needs, and writes nothing.
    fn decide(
        &mut self,
        store: &S,
        live: &Live<S::Details>,
    ) -> impl Future<Output = Result<Decision<Self::New>>> + Send;

    fn write(
        &mut self,
        store: &S,
        permit: Permit<Overwrite>,
        new: Self::New,
        seen: &Live<S::Details>,
    ) -> impl Future<Output = Result<Swap<S::Details>>> + Send;
}

pub struct Outcome<Details> {
    pub live: Live<Details>,
    /// What the last write took the place of. `None` if nothing was written.
    pub replaced: Option<Live<Details>>,
}

pub async fn write<S: Store, C: Change<S>>(store: &S, change: &mut C) -> Result<Outcome<S::Details>> {
    let (mut lag, mut rotation) = (store.cx().wait_out_lag(), rotation_wait(store.cx()));
    // These have lost their place, so a look that shows one is stale. `None` stands for a store without a value.
    let mut displaced = HashSet::new();
    let mut replaced = None;
    while displaced.len() <= MAX_ATTEMPTS {
        let live = store.live().await?;
        let is_stale = displaced.contains(&live.version);
        let decision = if is_stale { Decision::LookAgain } else { change.decide(store, &live).await? };
        if live.rotation.is_some() && (C::IS_MERGE || matches!(decision, Decision::Write(..))) {
            outwait(store, &mut rotation).await?;
            lag = store.cx().wait_out_lag();
            continue;
        }
        match decision {
            Decision::Keep if store.confirm(&live).await? => return Ok(Outcome { live, replaced }),
            Decision::Refuse(refusal) if store.confirm(&live).await? => return Err(refusal),
            Decision::Write(permit, new) => {
                displaced.insert(live.version.clone());
                match change.write(store, permit, new, &live).await? {
                    Swap::Won(_) if C::IS_MERGE => replaced = Some(live),
                    Swap::Won(written) => return Ok(Outcome { live: written, replaced: Some(live) }),
                    Swap::Lost { .. } => lag.pause("someone else wrote first").await?,
                }
            }
            _ => lag.pause("reads do not show the latest version yet").await?,
        }
    }
    Err(Diagnostic::failure(
        "Something else keeps writing the value, faster than this change can be made. Pause that writer, or have it \
         keep the members that it does not own, and apply again.",
    ))
}

/// For a plan: the refusal that [`write`] would end with now. What cannot be looked at is left to apply.
pub async fn preview<S: Store>(store: &S, change: &mut impl Change<S>) -> Option<Diagnostic> {
    let live = store.live().await.ok()?;
    let Decision::Refuse(refusal) = change.decide(store, &live).await.ok()? else { return None };
    store.confirm(&live).await.ok()?.then_some(refusal)
}

/// Waits until no rotation is in progress, since its pending version would undo a write.
pub async fn await_rotation<S: Store>(store: &S) -> Result<()> {
    match store.live().await?.rotation {
        Some(_) => outwait(store, &mut rotation_wait(store.cx())).await,
        None => Ok(()),
    }
}

pub fn is_stuck_rotation(error: &Diagnostic) -> bool {
    error.kind == Some(STUCK_ROTATION)
}

fn rotation_wait(cx: &Cx) -> Wait {
    Wait::new(&cx.budget).at_most(ROTATION_PATIENCE.min(cx.budget.remaining() / 2))
}

/// Pauses before it looks, so that reads which disagree about a rotation cannot make the caller spin.
async fn outwait<S: Store>(store: &S, wait: &mut Wait) -> Result<()> {
    loop {
        let paused =
            wait.pause("a rotation is in progress, and its pending version would undo the change").await;
        match paused {
            Err(gave_up) if gave_up.stopped => return Err(gave_up.into()),
            _ => {}
        }
        match (paused, store.live().await?.rotation) {
            (Ok(()), Some(_)) => {}
            (Ok(()), None) => return Ok(()),
            (Err(gave_up), None) => return Err(gave_up.into()),
            (Err(gave_up), Some(abandon)) => {
                let advice = format!(
                    "If that rotation has failed, fix and finish it. Or, if nothing uses its value, abandon it:\n{abandon}"
                );
                return Err(Diagnostic::from(gave_up).and(advice).of_kind(Some(STUCK_ROTATION)));
            }
        }
    }
}
