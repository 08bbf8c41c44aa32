//! Read, merge, swap, and look again, until the live value has the edit and no rotation can undo it.

use std::collections::HashSet;
use std::time::Duration;

use super::decide::Edit;
use super::members::Members;
use super::model::{Fields, Names};
use crate::aws::OrMissing;
use crate::managed::presence;
use crate::secretsmanager::handle::{Handle, Which};
use crate::secretsmanager::labels::{CURRENT, Labels};
use crate::secretsmanager::payload::{MAX_BYTES, Payload};
use crate::secretsmanager::write::Swap;
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::{GaveUp, Wait};

/// A rotation that takes longer than this has most likely failed.
const PATIENCE: Duration = Duration::from_secs(300);
/// Each attempt leaves a version behind, and a secret can have only about a hundred.
const MAX_ATTEMPTS: usize = 10;

/// Records in `state` which members it added, as soon as it has. Sets `id` once the edit has been live.
pub async fn merge(secret: &Handle<'_>, edit: &Edit, state: &mut Fields) -> Result<()> {
    let cx = secret.cx;
    let arn = secret.patiently(|| secret.described_labels()).await?.arn;
    // A read that shows one of these as current is stale. `None` stands for a secret without a value.
    let mut displaced: HashSet<Option<String>> = HashSet::new();
    let mut ours = None;
    let mut wait = Wait::new(&cx.budget).at_most(PATIENCE);
    while displaced.len() <= MAX_ATTEMPTS {
        let labels = secret.patiently(|| secret.described_labels()).await?;
        let current = labels.current().map(str::to_owned);
        if labels.rotation_is_in_progress() && !labels.scheduled_for_deletion {
            wait.pause("a rotation is in progress, and its pending version would undo the change")
                .await
                .map_err(stuck)?;
            continue;
        }
        let fresh = if displaced.contains(&current) { None } else { read(secret, &labels, edit).await? };
        let Some(mut members) = fresh else {
            wait.pause("reads do not show the latest version yet").await?;
            continue;
        };
        let absent: Names =
            edit.0.keys().filter(|name| !members.has(name) && !edit.removes(name)).cloned().collect();
        if !edit.apply(&mut members) {
            let is_ours = ours.is_some() && ours == current;
            if !is_ours && secret.steady_labels().await?.current() != labels.current() {
                wait.pause("reads disagree on which version is live").await?;
                continue;
            }
            (state.id, state.current_version_id) = (arn, current);
            state.added_fields.retain(|name| !edit.removes(name));
            presence::note_seen(cx);
            return Ok(());
        }
        let merged = payload(&members)?;
        secret.close_finished_rotation(&labels).await?;
        match secret.swap(&merged, current.as_deref()).await? {
            Swap::Won(written) => {
                cx.superseded(Fields::current_version_id, &current);
                // Should the check that follows fail, the next refresh has to read the members.
                (state.id, state.current_version_id) = (arn.clone(), None);
                state.added_fields.extend(absent);
                ours = Some(written.version_id);
            }
            Swap::Lost { in_doubt } => {
                state.added_fields.extend(absent.into_iter().filter(|_| in_doubt));
                wait.pause("someone else wrote the secret first; merging again").await?;
            }
        }
        displaced.insert(current);
    }
    Err(Diagnostic::failure(
        "Something else keeps writing the secret, faster than the fields can be merged into it. \
         Pause that writer, or have it keep the members that it does not own, and apply again.",
    ))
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
        None if edit.0.keys().all(|name| edit.removes(name)) => Ok(Some(Members::default())),
        None => Err(Diagnostic::failure(
            "The secret's value is not a JSON object with distinct member names, so it was left untouched. Store an \
             object in it, or manage the whole value with hardened_secretsmanager_secret_version.",
        )),
    }
}

fn stuck(gave_up: GaveUp) -> Diagnostic {
    Diagnostic::from(gave_up).and(
        "If that rotation has failed, fix and finish it, or remove its AWSPENDING label with \
         `aws secretsmanager update-secret-version-stage`.",
    )
}
