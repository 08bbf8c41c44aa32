//! A key outlives what is encrypted under it.
//!
//! Core destroys a key before it updates what used it, and AWS then accepts a new key for a secret without encrypting
//! anything again. So the plan of everything that holds data records its key. A key's deletion is refused while any
//! of those is under it: at plan by whichever of the two comes second, and at the delete after a fresh look.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::removal::{Cause, Removal};
use super::run::{Entry, object_name, with_run};
use super::{AwsResource, KeyUse, Loss};
use crate::aws::keys::{self, Key};
use crate::aws::{Arn, Cx, KeyRef};
use crate::tfplugin::{Diagnostic, Result};

const LOOKS_AT_ONCE: usize = 10;

/// Something that the configuration keeps, and a key that it is under.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependent {
    title: String,
    arn: String,
    /// The key's [`object_name`].
    key: String,
    /// False if the plan moves it to another key.
    stays: bool,
}

impl Dependent {
    /// A replacement can pass, since under `create_before_destroy` the move comes first. Only its delete can tell.
    fn blocks_at_plan(&self, removal: &Removal) -> bool {
        removal.deletes_data() && (self.stays || removal.cause == Cause::Removed)
    }
}

fn uses(state: &impl AwsResource) -> Vec<KeyUse> {
    if let Loss::Data(data) = state.facts().loss { data.keys() } else { Vec::new() }
}

/// Looks up an alias once in a run. One that cannot be looked up matches no key.
async fn name_of(cx: &Cx, region: &str, key: &str) -> String {
    let name = object_name(region, key);
    if !KeyRef::from(key).is_alias() {
        return name;
    }
    let arn = match with_run(cx, |run| run.process.aliases.get(&name).cloned()) {
        Some(arn) => arn,
        None => look(cx, region, key).await.map(|found| found.arn).unwrap_or_default(),
    };
    object_name(region, &arn)
}

async fn look(cx: &Cx, region: &str, key: &str) -> Option<Key> {
    let found = keys::describe_once(cx, region, key).await;
    let arn = found.as_ref().map(|it| it.arn.clone()).unwrap_or_default();
    with_run(cx, |run| run.process.aliases.insert(object_name(region, key), arn));
    found
}

/// For a refresh.
pub(super) async fn warn_of_unusable_keys(cx: &Cx, state: &impl AwsResource) {
    let warn = |KeyUse { title, region, key, .. }| async move {
        if let Some((found, problem)) = look(cx, &region, &key).await.and_then(Key::with_problem) {
            cx.warn(Diagnostic::warning(
                format!("The key of {title} is {problem}"),
                format!("It cannot be read without the KMS key {}. {}", found.arn, found.recovery_advice()),
            ));
        }
    };
    join_all(uses(state).into_iter().map(warn)).await;
}

/// Refuses to bring back, or to move, values that cannot be decrypted. A role that may not look goes on.
pub async fn require_usable_key(cx: &Cx, region: &str, key: &str) -> Result<()> {
    let Some((found, problem)) =
        keys::describe_until_steady(cx, region, key).await.and_then(Key::with_problem)
    else {
        return Ok(());
    };
    Err(Diagnostic::failure(format!(
        "Its values are encrypted under the KMS key {}, which is {problem}, and no other key can read them. {}",
        found.arn,
        found.recovery_advice()
    ))
    .and("Then apply again."))
}

/// What `planned` is to be under, and what it is under until then.
pub(super) async fn dependents<R: AwsResource>(cx: &Cx, prior: Option<&R>, planned: &R) -> Vec<Dependent> {
    let (staying, mut leaving) = (uses(planned), prior.map(uses).unwrap_or_default());
    leaving.retain(|old| !staying.contains(old) && staying.iter().any(|new| new.arn == old.arn));
    let mut all = Vec::new();
    for (uses, stays) in [(staying, true), (leaving, false)] {
        for KeyUse { title, arn, region, key } in uses {
            all.push(Dependent { key: name_of(cx, &region, &key).await, title, arn, stays });
        }
    }
    all
}

/// For the plan of something that is under a key, once that plan is recorded.
pub(super) fn require_keys_kept(cx: &Cx, dependents: &[Dependent]) -> Result<()> {
    with_run(cx, |run| {
        let all = run.entries();
        for dependent in dependents {
            let mut removals = all.at(&dependent.key).filter(|it| it.is_whole).filter_map(Entry::removal);
            if let Some(removal) = removals.find(|it| dependent.blocks_at_plan(it)) {
                return Err(refusal(removal.title(), &[dependent]));
            }
        }
        Ok(())
    })
}

fn kept_dependents(cx: &Cx, plans: &[String]) -> Vec<Dependent> {
    let has_some = |entry: &&Entry| entry.kept().is_some_and(|kept| !kept.dependents.is_empty());
    let entries = with_run(cx, |run| run.select(plans, |all| all.all().filter(has_some).collect()));
    entries.iter().filter_map(Entry::kept).flat_map(|kept| kept.dependents.clone()).collect()
}

fn is_key(arn: &str) -> bool {
    Arn::parse(arn).is_some_and(|arn| arn.service == "kms")
}

/// For the plan of a key's removal, once that plan is recorded.
pub(super) fn require_no_dependents_at_plan(cx: &Cx, removal: &Removal) -> Result<()> {
    if !is_key(removal.arn()) || !removal.deletes_data() {
        return Ok(());
    }
    let (key, all) = (object_name("", removal.arn()), kept_dependents(cx, &[]));
    let blocking = Vec::from_iter(all.iter().filter(|it| it.key == key && it.blocks_at_plan(removal)));
    if blocking.is_empty() { Ok(()) } else { Err(refusal(removal.title(), &blocking)) }
}

/// For a key's delete. It looks at everything that is kept in the key's region, since an alias may have moved.
pub(super) async fn require_no_dependents_at_delete(cx: &Cx, removal: &Removal) -> Result<()> {
    let Some(Arn { service: "kms", region, .. }) =
        Arn::parse(removal.arn()).filter(|_| removal.deletes_data())
    else {
        return Ok(());
    };
    let (key, mut all) = (&object_name("", removal.arn()), kept_dependents(cx, &removal.plans));
    all.retain(|it| it.key == *key || Arn::parse(&it.arn).is_some_and(|arn| arn.region == region));
    let judge =
        |dependent: Dependent| async move { is_under(cx, &dependent, key).await.then_some(dependent) };
    let judged: Vec<_> = stream::iter(all).map(judge).buffer_unordered(LOOKS_AT_ONCE).collect().await;
    let blocking = Vec::from_iter(judged.iter().flatten());
    if blocking.is_empty() { Ok(()) } else { Err(refusal(removal.title(), &blocking)) }
}

/// Where AWS cannot be asked, the record of the run decides.
async fn is_under(cx: &Cx, dependent: &Dependent, key: &String) -> bool {
    let is_recorded = dependent.key == *key;
    let found_before = with_run(cx, |run| run.process.keys_found.get(&dependent.arn).cloned());
    if !is_recorded && found_before.is_some_and(|keys| !keys.contains(key)) {
        return false;
    }
    let Some(Arn { service, region, .. }) = Arn::parse(&dependent.arn) else { return is_recorded };
    let Some((_, find)) = cx.provider.key_finders.iter().find(|(name, _)| *name == service) else {
        return is_recorded;
    };
    let Ok(found) = find(cx, &dependent.arn).await else { return is_recorded };
    let found = join_all(found.iter().map(|each| name_of(cx, region, each))).await;
    let is_found = found.contains(key);
    with_run(cx, |run| run.process.keys_found.insert(dependent.arn.clone(), found));
    is_found
}

fn refusal(key: &str, dependents: &[&Dependent]) -> Diagnostic {
    let mut titles = Vec::from_iter(dependents.iter().map(|it| format!("\n  {}", it.title)));
    titles.sort();
    titles.dedup();
    Diagnostic::error(
        format!("Cannot delete {key}, which is still needed"),
        format!(
            "The configuration keeps what is encrypted under it, and that would become unreadable:{}",
            titles.concat()
        ),
    )
    .and(
        "No consent lifts this. Move first, then delete: keep this key's block, add the new key as a second resource, \
         give that to each of these, and apply. Drop this key in the apply after that. An alias that moves encrypts \
         nothing again. To replace a key in one apply, give it `lifecycle { create_before_destroy = true }`.",
    )
}
