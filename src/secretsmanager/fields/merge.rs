//! Read, merge, swap, and look again, until the live value has the edit and no rotation can undo it.

use std::collections::HashSet;

use super::decide::{Asked, Edit, Held, Step};
use super::members::Members;
use super::model::Fields;
use super::survey::{Authored, Survey};
use crate::aws::OrMissing;
use crate::managed::presence;
use crate::secretsmanager::handle::{Handle, Which};
use crate::secretsmanager::labels::{CURRENT, Labels, PENDING};
use crate::secretsmanager::lineage;
use crate::secretsmanager::payload::{MAX_BYTES, Payload};
use crate::secretsmanager::write::{ROTATION_PATIENCE, Swap};
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::{GaveUp, Wait};

/// Each attempt leaves a version behind, and a secret can have only about a hundred.
const MAX_ATTEMPTS: usize = 10;

/// Records in `state` which members it added, as soon as it has. Sets `id` once the edit has been live.
pub async fn merge(secret: &Handle<'_>, edit: &Edit, state: &mut Fields) -> Result<()> {
    let cx = secret.cx;
    let arn = secret.patiently(|| secret.described_labels()).await?.arn;
    // A read that shows one of these as current is stale. `None` stands for a secret without a value.
    let mut displaced: HashSet<Option<String>> = HashSet::new();
    let mut basis = state.clone();
    let mut wait = Wait::new(&cx.budget).at_most(ROTATION_PATIENCE);
    while displaced.len() <= MAX_ATTEMPTS {
        let labels = secret.patiently(|| secret.described_labels()).await?;
        let current = labels.current().map(str::to_owned);
        if labels.rotation_is_in_progress() && !labels.scheduled_for_deletion {
            wait.pause("a rotation is in progress, and its pending version would undo the change")
                .await
                .map_err(|gave_up| stuck(secret, &labels, gave_up))?;
            continue;
        }
        let is_stale =
            displaced.contains(&current) || labels.current().is_some_and(|it| lineage::is_displaced(cx, it));
        let fresh = if is_stale { None } else { read(secret, &labels, edit).await? };
        let Some(mut members) = fresh else {
            wait.pause("reads do not show the latest version yet").await?;
            continue;
        };
        let survey = Survey::of(secret, edit, &basis, &members, labels.current()).await?;
        refuse_unseen(&survey)?;
        let (to_write, to_remove) =
            (survey.names(|it| it.step == Step::Write), survey.names(|it| it.step == Step::Remove));
        if to_write.is_empty() && to_remove.is_empty() {
            let is_ours = labels.current().is_some_and(|it| lineage::is_ours(cx, it));
            if !is_ours && secret.steady_labels().await?.current() != labels.current() {
                wait.pause("reads disagree on which version is live").await?;
                continue;
            }
            // A member that this edit leaves alone may have drifted since the plan, and the next refresh has to see that.
            let drifted =
                survey.names(|it| edit.asked.get(&it.name) == Some(&Asked::NoChange) && it.held != Held::Own);
            let stored = basis.configured();
            let is_sound =
                |name: &String| stored.get(name).map_or(members.has(name), |it| members.holds(name, it));
            (state.id, state.current_version_id) = (arn, current.filter(|_| drifted.iter().all(is_sound)));
            state.added_fields.retain(|name| edit.asked.get(name) != Some(&Asked::Removal));
            warn_of_spared(secret, edit, &survey);
            presence::note_seen(cx);
            return Ok(());
        }
        edit.values
            .iter()
            .filter(|(name, _)| to_write.contains(*name))
            .for_each(|(name, value)| members.set(name, value));
        to_remove.iter().for_each(|name| members.remove(name));
        let (merged, added) =
            (payload(&members)?, survey.names(|it| it.step == Step::Write && it.held == Held::Nothing));
        secret.close_finished_rotation(&labels).await?;
        match secret.swap(&merged, current.as_deref()).await? {
            Swap::Won(written) => {
                cx.superseded(Fields::current_version_id, &current);
                // Should the check that follows fail, the next refresh has to read the members.
                (state.id, state.current_version_id) = (arn.clone(), None);
                // The new version carries others' values along, and must not pass them off as ours.
                let carried = survey.names(|it| it.is_foreign() && it.step != Step::Write);
                state.added_fields = &(&state.added_fields | &added) - &carried;
                cx.remember(&Authored(&survey.names(|it| it.held == Held::Own) | &to_write));
                state.written_version_id = Some(written.version_id);
                basis = Fields { current_version_id: basis.current_version_id, ..state.clone() };
            }
            Swap::Lost { in_doubt } => {
                state.added_fields.extend(added.into_iter().filter(|_| in_doubt));
                wait.pause("someone else wrote the secret first; merging again").await?;
            }
            Swap::Denied(error) => return Err(error.into()),
        }
        displaced.insert(current);
    }
    Err(Diagnostic::failure(
        "Something else keeps writing the secret, faster than the fields can be merged into it. \
         Pause that writer, or have it keep the members that it does not own, and apply again.",
    ))
}

fn refuse_unseen(survey: &Survey) -> Result<()> {
    let unseen = Vec::from_iter(survey.names(|it| it.step == Step::Refuse));
    if unseen.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::failure(format!(
        "Something else has written {unseen:?} since the plan's refresh, and those values stay. Plan again, with a \
         refresh: that plan says what it supersedes."
    )))
}

fn warn_of_spared(secret: &Handle<'_>, edit: &Edit, survey: &Survey) {
    // The plan of an import has said so already.
    let spared = survey.names(|it| it.step == Step::Spare && edit.asked.get(&it.name) != Some(&Asked::Seed));
    if !spared.is_empty() {
        secret.cx.warn(Diagnostic::warning(
            format!("Some members of secret {:?} stay as they are", secret.id),
            format!(
                "The values of {:?} are not known to be those that this resource wrote, so they are neither removed nor \
                 replaced. To write one of `fields_wo` all the same, change `fields_wo_version`. Remove the others by \
                 hand, once nothing uses them.",
                Vec::from_iter(spared)
            ),
        ));
    }
}

fn payload(members: &Members) -> Result<Payload> {
    let json = members.to_json();
    if json.expose().len() > MAX_BYTES {
        return Err(Diagnostic::failure(format!(
            "With these fields the secret would exceed {MAX_BYTES} bytes. Keep some of it elsewhere."
        )));
    }
    Ok(Payload::Text(json))
}

/// The live members; `None` if two reads disagree on which version is live, since one of them is then stale.
async fn read(secret: &Handle<'_>, labels: &Labels, edit: &Edit) -> Result<Option<Members>> {
    let live = match secret.value(Which::Label(CURRENT)).await.or_missing() {
        Ok(live) => live,
        Err(error) => return Err(secret.explain(error).await),
    };
    if live.as_ref().and_then(|live| live.version_id()) != labels.current() {
        return Ok(None);
    }
    match live.as_ref().map_or_else(|| Some(Members::default()), Members::of) {
        Some(members) => Ok(Some(members)),
        // It has no members, so there are none to remove.
        None if edit.values.is_empty() => Ok(Some(Members::default())),
        None => Err(Diagnostic::failure(
            "The secret's value is not a JSON object with distinct member names, so it was left untouched. Store an \
             object in it, or manage the whole value with hardened_secretsmanager_secret_version.",
        )),
    }
}

fn stuck(secret: &Handle<'_>, labels: &Labels, gave_up: GaveUp) -> Diagnostic {
    Diagnostic::from(gave_up).and(format!(
        "If that rotation has failed, fix and finish it. Or, if nothing uses its value, remove its AWSPENDING label:\n{}",
        secret.abandon_rotation(labels.holder(PENDING).unwrap_or_default())
    ))
}
