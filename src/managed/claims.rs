//! A destroy never takes what the configuration still asks for.
//!
//! Two resources can be one thing in AWS: a replacement and what it replaces, a renamed resource and its old address,
//! or a policy resource and the key's own `policy`. Core runs their steps in any order, or both at once. So each
//! plan and each apply of a resource records a claim to its parts, and a delete leaves what another has claimed.

use std::collections::BTreeSet;
use std::fs::File;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;

use super::policy::mean_the_same;
use super::private::instance_id;
use super::run::{Entry, Kept, Status, object_name, with_run};
use super::{AwsResource, Location, Loss, journal};
use crate::aws::Cx;
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Wait;

/// How long a part waits for the plan of its key or secret, which core may be making at the same moment.
const TIME_TO_BE_PLANNED: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    /// The whole key, secret, parameter or alias.
    Whole,
    Policy,
    Rotation,
    Tag(String),
    Grant(String),
    /// In this region.
    Replica(String),
    /// Of a JSON value.
    Member(String),
    Label {
        version_id: String,
        label: String,
    },
}

/// What a resource owns of the object that [`Facts::object_arn`](super::Facts::object_arn) names.
#[derive(Default)]
pub struct Claim {
    /// Names the object in a way that is known before the create. Resources of one type with the same name
    /// write one at a time. `None` for an object that no other resource can come upon.
    pub lock_name: Option<String>,
    pub parts: BTreeSet<Part>,
    /// Its `policy` argument. It counts where the configuration sets it.
    pub policy: Option<String>,
    /// The id of the secret version that it wrote last.
    pub version: Option<String>,
}

impl Claim {
    pub fn new(lock_name: Option<&str>, parts: impl IntoIterator<Item = Part>) -> Self {
        Self { lock_name: lock_name.map(Into::into), parts: parts.into_iter().collect(), ..Self::default() }
    }

    pub fn one(lock_name: &str, part: Part) -> Self {
        Self::new(Some(lock_name), [part])
    }

    #[must_use]
    pub fn with_policy(self, policy: &str) -> Self {
        Self { policy: (!policy.is_empty()).then(|| policy.to_owned()), ..self }
    }
}

pub(super) fn object_of(state: &impl AwsResource) -> String {
    object_name(&state.part::<Location>().region, state.facts().object_arn)
}

/// Whether the resource stands for a whole key, secret or parameter, and not for a part of one.
fn is_whole<R: AwsResource>(state: &R) -> bool {
    R::OWNER.is_none() && matches!(state.facts().loss, Loss::Data(_))
}

pub(super) fn entry(cx: &Cx, state: &impl AwsResource, status: Status) -> Entry {
    let version = state.facts().claim.version;
    Entry { instance: instance_id(cx), object: object_of(state), is_whole: is_whole(state), version, status }
}

pub(super) fn record(cx: &Cx, state: &impl AwsResource, status: Status) {
    let entry = entry(cx, state, status);
    with_run(cx, |run| run.record(entry));
}

/// Records the claim of a plan. Refuses if another resource writes a different policy to the same object.
pub(super) fn record_planned(cx: &Cx, state: &impl AwsResource, kept: Kept) -> Result<()> {
    let (policy, object) = (kept.policy.clone(), object_of(state));
    record(cx, state, Status::Kept(kept));
    let Some(policy) = policy else { return Ok(()) };
    let is_rival = |entry: &Entry| {
        entry.kept().and_then(|it| it.policy.as_ref()).is_some_and(|other| !mean_the_same(other, &policy))
    };
    if !with_run(cx, |run| run.entries().at(&object).any(is_rival)) {
        return Ok(());
    }
    Err(Diagnostic::error(
        "Two resources write different policies",
        format!(
            "The policy of {} is set twice: by two policy resources, or by one and by the `policy` argument of the \
             key or secret. Each would undo the other. Keep the policy in one of them.",
            state.facts().object_arn
        ),
    ))
}

/// The parts of `state` that another resource has claimed, in this command or in the `plans` that it applies.
pub(super) fn claimed_by_others(cx: &Cx, state: &impl AwsResource, plans: &[String]) -> BTreeSet<Part> {
    let (own, object) = (instance_id(cx), object_of(state));
    let others = with_run(cx, |run| {
        run.select(plans, |all| all.at(&object).filter(|it| it.instance != own).collect())
    });
    let is_claimed = |part: &Part| {
        let claims =
            |kept: &Kept| kept.parts.contains(part) || (*part == Part::Policy && kept.policy.is_some());
        others.iter().filter_map(Entry::kept).any(claims)
    };
    state.facts().claim.parts.into_iter().filter(is_claimed).collect()
}

/// Whether the plan that is being made replaces or removes the key or secret `object`.
pub(super) async fn is_replaced(cx: &Cx, object: &str) -> bool {
    let mut wait = Wait::new(&cx.budget).at_most(TIME_TO_BE_PLANNED);
    loop {
        let (statuses, has_successor) = with_run(cx, |run| {
            let all = run.entries();
            let wholes = all.at(object).filter(|it| it.is_whole);
            (Vec::from_iter(wholes.map(|it| it.status.clone())), all.creates_an_owner)
        });
        if statuses.iter().any(|it| matches!(it, Status::Kept(_))) {
            return false;
        } else if statuses.iter().any(|it| matches!(it, Status::Removed(_))) {
            return true;
        } else if !has_successor {
            return false;
        } else if wait.pause("its key or secret is not planned yet").await.is_err() {
            // One that is refreshed and never planned is tainted, or gone.
            return !statuses.is_empty();
        }
    }
}

/// The entries of the object with this ARN, from the latest command that has any.
fn latest_at(cx: &Cx, arn: &str, is_wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
    let object = object_name("", arn);
    let found = with_run(cx, |run| {
        run.latest(|all| {
            Some(Vec::from_iter(all.at(&object).filter(|it| is_wanted(it)).cloned()))
                .filter(|it| !it.is_empty())
        })
    });
    found.unwrap_or_default()
}

/// For the create of `successor`: whether a resource like it, which stands for the object with this ARN, is about to
/// be destroyed. `-replace` does not count, because it asks for a new object.
pub fn is_being_removed(cx: &Cx, successor: &impl AwsResource, arn: &str) -> bool {
    // A secret's versions and policy have entries under its ARN too, and do not speak for it.
    let wants_whole = is_whole(successor);
    let entries = latest_at(cx, arn, |it| it.is_whole == wants_whole);
    entries.iter().filter_map(Entry::removal).any(|it| !it.asks_for_a_new_one())
        && entries.iter().all(|it| it.kept().is_none())
}

/// Whether this command has deleted the object with this ARN, and nobody had asked for that.
pub fn was_deleted_unasked(cx: &Cx, arn: &str) -> bool {
    let is_it =
        |entry: &Entry| entry.is_whole && matches!(entry.status, Status::Deleted { is_unasked: true });
    with_run(cx, |run| run.entries().at(&object_name("", arn)).any(is_it))
}

/// Whether the configuration keeps the key or secret with this ARN.
pub fn is_kept(cx: &Cx, arn: &str) -> bool {
    latest_at(cx, arn, |it| it.is_whole)
        .iter()
        .any(|it| it.removal().is_none() && !matches!(it.status, Status::Deleted { .. }))
}

pub(super) fn is_whole_being_removed(cx: &Cx, arn: &str) -> bool {
    let entries = latest_at(cx, arn, |it| it.is_whole);
    !entries.is_empty() && entries.iter().all(|it| it.removal().is_some())
}

/// Whether a resource of this state wrote this version of the secret with this ARN.
pub fn is_own_version(cx: &Cx, arn: &str, version: &str) -> bool {
    !latest_at(cx, arn, |it| it.version.as_deref() == Some(version)).is_empty()
}

/// Whether the last plan of this resource asked for `part`. Nothing else remembers a plan that changed nothing.
pub fn was_claimed(cx: &Cx, part: &Part) -> bool {
    let own = instance_id(cx);
    with_run(cx, |run| run.latest(|all| Some(all.of(&own)?.kept()?.parts.contains(part)))) == Some(true)
}

/// Whether this is the plan that core repeats during an apply, of an update whose first plan took an unknown argument
/// to be unchanged.
pub fn was_planned_on_assumption(cx: &Cx) -> bool {
    let own = instance_id(cx);
    let assumed = |entry: &Entry| entry.kept().is_some_and(|kept| kept.assumes_no_change);
    !cx.has_refreshed() && with_run(cx, |run| run.latest(|all| all.of(&own).map(assumed))) == Some(true)
}

/// For a create that finds its object there and may not take it: the destroy of its old address must leave it.
pub fn keep_for_successor(cx: &Cx, arn: &str) {
    let status = Status::Kept(Kept { parts: [Part::Whole].into(), ..Kept::default() });
    let entry = Entry {
        instance: instance_id(cx),
        object: object_name("", arn),
        is_whole: false,
        version: None,
        status,
    };
    with_run(cx, |run| run.record(entry));
}

/// Held from before the first write until the claim is recorded, so that no destroy comes in between.
pub(super) struct WriteLock {
    _among_calls: OwnedMutexGuard<()>,
    _among_processes: Option<File>,
}

pub(super) async fn lock<R: AwsResource>(cx: &Cx, state: &R) -> Result<Option<WriteLock>> {
    let Some(lock_name) = state.facts().claim.lock_name else { return Ok(None) };
    let name = format!("{} {} {lock_name}", R::NOUN, state.part::<Location>().region);
    let among_calls = with_run(cx, |run| run.process.locks.entry(name.clone()).or_default().clone());
    let _among_calls = among_calls.lock_owned().await;
    let mut wait = Wait::new(&cx.budget);
    loop {
        match cx.provider.command.as_ref().map_or(Ok(None), |command| journal::try_lock(command, &name)) {
            Ok(_among_processes) => return Ok(Some(WriteLock { _among_calls, _among_processes })),
            Err(journal::Busy) => wait.pause("another provider alias is writing to the same object").await?,
        }
    }
}
