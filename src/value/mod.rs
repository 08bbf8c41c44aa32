//! A value that Terraform shares with whatever rotates it, in any [`Store`]. Nothing here calls AWS.
//!
//! Every change goes through one loop, [`write`]. It reads what is live, asks a [`Change`] what to do, and writes only
//! if the version that it read is still live. If someone else wrote first, it reads and decides again. Reads may be
//! stale, so it also confirms a decision not to write with further reads.
//!
//! There are two changes: [`WholeValue`] sets the whole value, and [`Merge`] sets some members of a JSON object. Both
//! get their permit to write from `managed::consent`.
//! A store may add its own, as Secrets Manager does to make a staged version current. A plan calls [`preview`] to learn
//! whether apply would refuse.

mod generate;
mod members;
mod merge;
mod whole;

use std::collections::HashSet;
use std::future::{Future, ready};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
pub use generate::{Generate, GenerateMember, next_generation};
pub use members::{Configured, Member, Members, Names};
pub use merge::{MemberEdit, Merge};
pub use whole::{Edit, OnExternalChange, Source, WholeValue};

use crate::aws::{Command, Cx};
use crate::managed::consent::{Overwrite, Permit};
use crate::tfplugin::{Diagnostic, Result, Secret};
use crate::wait::Wait;

/// A rotation that takes longer than this has most likely failed.
const ROTATION_PATIENCE: Duration = Duration::from_secs(300);
/// Each attempt leaves a version behind, and a store keeps only about a hundred.
const MAX_ATTEMPTS: usize = 10;
const STUCK_ROTATION: &str = "stuck rotation";

/// The contents of a value. They must never appear in a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Payload {
    Text(Secret),
    /// In base64, without line breaks.
    Binary(Secret),
}

impl Payload {
    /// Removes line breaks, because the `base64` command wraps its output.
    pub fn binary(base64: &Secret) -> Self {
        Self::Binary(Secret::new(base64.expose().replace(['\r', '\n'], "")))
    }

    /// The text, or the base64 of the bytes.
    pub fn expose(&self) -> &str {
        let (Self::Text(secret) | Self::Binary(secret)) = self;
        secret.expose()
    }

    pub fn text(&self) -> Option<&str> {
        matches!(self, Self::Text(_)).then(|| self.expose())
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        matches!(self, Self::Binary(_)).then(|| STANDARD.decode(self.expose()).ok())?
    }
}

/// The bytes as a string, unless they are not UTF-8 or Terraform would change them. It normalises all text to Unicode
/// form C.
pub fn exact_text(bytes: Vec<u8>) -> Option<Secret> {
    String::from_utf8(bytes).ok().filter(|text| unicode_normalization::is_nfc(text)).map(Secret::new)
}

/// What one read of a store shows.
#[derive(Clone, Debug, Default)]
pub struct Live<Details> {
    /// `None` if there is no value.
    pub version: Option<String>,
    /// Whether the store itself records that the value was written as [`NewValue::is_plain`].
    pub is_plain: bool,
    /// Whether the value is live only because it is the store's first. Any write may replace such a value.
    pub is_interim: bool,
    /// While a rotation is in progress, the command that abandons it.
    pub pending_rotation: Option<Command>,
    pub details: Details,
}

pub struct NewValue {
    pub payload: Payload,
    /// Whether all of it comes from plain arguments, so that Terraform could write it again.
    pub is_plain: bool,
}

pub enum WriteResult<Details> {
    /// Holds what is live after the write.
    Written(Live<Details>),
    /// Someone else wrote first, and their value is live. If `in_doubt`, ours may have been for a moment.
    Conflict { in_doubt: bool },
}

/// One secret or one parameter.
pub trait Store: Sync {
    /// What else a read shows that the store needs for a write.
    type Details: Send + Sync;

    fn cx(&self) -> &Cx;

    /// Whether an entry of `safeguards.allow_overwrite` names it.
    fn is_named(&self, name: &str, live: &Live<Self::Details>) -> bool;

    fn live(&self) -> impl Future<Output = Result<Live<Self::Details>>> + Send;

    /// The value of the `live` version. Returns `None` if this read shows another version, so one of the two is stale.
    fn read_live(&self, live: &Live<Self::Details>) -> impl Future<Output = Result<Option<Payload>>> + Send;

    /// `None` if the version is evicted, or this role may not read it.
    fn read_version(&self, version: &str) -> impl Future<Output = Result<Option<Payload>>> + Send;

    /// Makes `new` live only if the version in `seen` still is. A store without compare-and-swap detects a conflict
    /// from the reply, puts the other writer's value back, and returns [`WriteResult::Conflict`].
    fn write(
        &self,
        permit: Permit<Overwrite>,
        new: &NewValue,
        seen: &Live<Self::Details>,
    ) -> impl Future<Output = Result<WriteResult<Self::Details>>> + Send;

    /// Whether further reads agree with `live`. One stale read is enough to make a write look needless.
    fn confirm(&self, _live: &Live<Self::Details>) -> impl Future<Output = Result<bool>> + Send {
        ready(Ok(true))
    }

    /// Whether nothing but this run has written since the version `seen`.
    fn only_we_wrote_since(&self, live: &Live<Self::Details>, seen: Option<&str>) -> bool {
        live.version.as_deref() == seen
    }
}

pub enum Decision<New> {
    /// What is live stays.
    Keep,
    Write(Permit<Overwrite>, New),
    Refuse(Diagnostic),
    /// The read was stale.
    ReadAgain,
}

/// The change that a resource wants to make to a store's value.
pub trait Change<S: Store>: Send {
    type New: Send;

    /// A rotation copies the members that it does not change from the value that it started with, which can undo a
    /// merge. So a merge is done only once a read shows it live, with no rotation in progress.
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
    ) -> impl Future<Output = Result<WriteResult<S::Details>>> + Send;
}

pub struct WriteOutcome<Details> {
    pub live: Live<Details>,
    /// What was live before the last write. `None` if nothing was written.
    pub replaced: Option<Live<Details>>,
}

/// Reads, decides and writes, until the change is live, is found to be needless, or is refused.
pub async fn write<S: Store, C: Change<S>>(store: &S, change: &mut C) -> Result<WriteOutcome<S::Details>> {
    let (mut lag, mut rotation) = (store.cx().wait_out_lag(), rotation_wait(store.cx()));
    // The versions that we have tried to replace. Whoever won, a read that still shows one of them is stale. `None`
    // stands for a store without a value.
    let mut outdated = HashSet::new();
    let mut replaced = None;
    while outdated.len() <= MAX_ATTEMPTS {
        let live = store.live().await?;
        let is_stale = outdated.contains(&live.version);
        let decision = if is_stale { Decision::ReadAgain } else { change.decide(store, &live).await? };
        if live.pending_rotation.is_some() && (C::IS_MERGE || matches!(decision, Decision::Write(..))) {
            wait_out_rotation(store, &mut rotation).await?;
            lag = store.cx().wait_out_lag();
            continue;
        }
        match decision {
            Decision::Keep if store.confirm(&live).await? => return Ok(WriteOutcome { live, replaced }),
            Decision::Refuse(refusal) if store.confirm(&live).await? => return Err(refusal),
            Decision::Write(permit, new) => {
                outdated.insert(live.version.clone());
                match change.write(store, permit, new, &live).await? {
                    WriteResult::Written(_) if C::IS_MERGE => replaced = Some(live),
                    WriteResult::Written(written) => {
                        return Ok(WriteOutcome { live: written, replaced: Some(live) });
                    }
                    WriteResult::Conflict { .. } => lag.pause("someone else wrote first").await?,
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

/// The refusal that [`write`] would end with now, for a plan. A read that fails is ignored, since apply checks again.
pub async fn preview<S: Store>(store: &S, change: &mut impl Change<S>) -> Option<Diagnostic> {
    let live = store.live().await.ok()?;
    let Decision::Refuse(refusal) = change.decide(store, &live).await.ok()? else { return None };
    store.confirm(&live).await.ok()?.then_some(refusal)
}

/// Waits until no rotation is in progress, since its pending version would undo a write.
pub async fn await_rotation<S: Store>(store: &S) -> Result<()> {
    match store.live().await?.pending_rotation {
        Some(_) => wait_out_rotation(store, &mut rotation_wait(store.cx())).await,
        None => Ok(()),
    }
}

pub fn is_stuck_rotation(error: &Diagnostic) -> bool {
    error.kind == Some(STUCK_ROTATION)
}

fn rotation_wait(cx: &Cx) -> Wait {
    Wait::new(&cx.budget).at_most(ROTATION_PATIENCE.min(cx.budget.remaining() / 2))
}

/// Pauses before each read, so that reads which disagree about a rotation cannot make the caller spin.
async fn wait_out_rotation<S: Store>(store: &S, wait: &mut Wait) -> Result<()> {
    loop {
        let paused =
            wait.pause("a rotation is in progress, and its pending version would undo the change").await;
        match paused {
            Err(gave_up) if gave_up.stopped => return Err(gave_up.into()),
            _ => {}
        }
        match (paused, store.live().await?.pending_rotation) {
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

/// Whether a counter asks for a write. A counter is a `_wo_version`, or the `version` of a `generate` block. Adding or
/// removing one does not ask for a write.
pub fn is_counter_changed(before: Option<i64>, after: Option<i64>) -> bool {
    before.zip(after).is_some_and(|(before, after)| before != after)
}

/// Whether a create or an edit may replace someone else's value, because of `overwrite_existing` or
/// `safeguards.allow_overwrite`.
pub fn may_overwrite<S: Store>(store: &S, live: &Live<S::Details>, overwrite_existing: bool) -> bool {
    let listed = store.cx().provider.safeguards.iter().flat_map(|all| all.allow_overwrite.iter().flatten());
    overwrite_existing || listed.into_iter().any(|name| store.is_named(name, live))
}

/// `destroy` starts with an ordinary plan, so a refusal there stops it too.
pub fn refused_at_plan(refusal: Diagnostic) -> Diagnostic {
    refusal.and("If this stops a `destroy`, run `destroy -refresh=false`, which plans no edits.")
}

/// The refusal to replace a value that is newer than the plan. A request covers only the value that its plan saw.
pub fn written_since_plan(what: &str) -> Diagnostic {
    Diagnostic::failure(format!(
        "Something else has written {what} since the plan's refresh, and that stays live. If it is to be replaced \
         too, plan again, with a refresh, and apply."
    ))
}
