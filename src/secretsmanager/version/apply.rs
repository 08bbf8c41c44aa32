//! Writing a version and its labels. `value::Whole` decides whether the live value makes way.

use super::model::{Imported, ONE_VALUE, Version};
use super::relabel::{Promotion, Relabelling, release};
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::labels::{CURRENT, INTERIM, Labels, MAX_LABELS};
use crate::secretsmanager::lineage;
use crate::secretsmanager::write::{TIME_TO_FINISH, Written};
use crate::tfplugin::{Diagnostic, Result};
use crate::value::{self, NewValue, Outcome, Source};

/// A version that holds the configured value, and the one that was live before it, if we had to write it.
type Placed = (Written, Option<String>);

fn placed(Outcome { live, replaced }: Outcome<Labels>) -> Placed {
    let version_id = live.version.unwrap_or_default();
    let written = Written { labels: live.details.of(&version_id), secret_arn: live.details.arn, version_id };
    (written, replaced.and_then(|replaced| replaced.version))
}

pub async fn create(secret: &Handle<'_>, state: &mut Version) -> Result<()> {
    let _writing = lineage::begin_writing(secret.cx, &secret.id);
    let (written, before) = if state.asks_for_current() {
        placed(value::write(&state.store(secret, None), &mut state.to_create()).await?)
    } else {
        write_beside(secret, state).await?
    };
    secret.cx.superseded(Version::current_version_id, &before);
    finish(secret, state, written, before).await
}

pub async fn update(secret: &Handle<'_>, state: &mut Version, planned: &Version) -> Result<()> {
    let (cx, prior) = (secret.cx, &state.clone());
    let _writing = lineage::begin_writing(cx, &secret.id);
    let asked = planned.managed_stages.as_ref();
    let relabelling = asked.map(|asked| Relabelling::between(prior, asked)).unwrap_or_default();
    let store = planned.store(secret, Some(&prior.version_id));
    let edit =
        prior.edit_to(cx, planned).resolve(&store, &prior.version_id, planned.value().as_ref()).await?;
    if prior.may_write(planned, edit) {
        // These come off first, since the state forgets the old version once the new one is written.
        if !relabelling.detach.is_empty() {
            if planned.asks_for_current()
                && let Some(refusal) = value::preview(&store, &mut prior.to_update(cx, planned, edit)).await
            {
                return Err(refusal);
            }
            release(secret, relabelling.detach, &prior.version_id).await?;
        }
        let (written, before) = if planned.asks_for_current() {
            let mut whole = prior.to_update(cx, planned, edit);
            let outcome = value::write(&store, &mut whole).await;
            // A password that was made may be live in spite of an error, and its consumers have to read it again.
            if whole.value.is_some() {
                state.generation = planned.generation;
            }
            placed(outcome?)
        } else {
            write_beside(secret, planned).await?
        };
        // From here on the new value is the one to measure changes against, whatever else fails.
        *state = planned.clone();
        cx.forget::<Imported>();
        return finish(secret, state, written, before).await;
    }
    // First, so that a change of value is a way out if the labels fail on an evicted version.
    state.record_value_of(planned);
    if relabelling.attach.contains(CURRENT) {
        let Outcome { live, .. } = value::write(&store, &mut Promotion { prior, planned }).await?;
        secret.end_interim(&live.details).await;
        (state.is_current, state.current_version_id) = (Some(true), Some(prior.version_id.clone()));
    }
    secret.attach(&relabelling.attach, &prior.version_id).await?;
    release(secret, relabelling.detach, &prior.version_id).await
}

async fn write_beside(secret: &Handle<'_>, planned: &Version) -> Result<Placed> {
    let payload = planned.value().ok_or_else(|| Diagnostic::failure(ONE_VALUE))?;
    let new = NewValue { payload, is_plain: matches!(planned.source(), Source::Plain(_)) };
    let before = secret.patiently(|| secret.labels()).await?.current().map(str::to_owned);
    let mut stages = planned.stages_to_write();
    // AWS makes a first version current, and this lets the version that is meant to be take over.
    if before.is_none() && stages.len() + 2 <= MAX_LABELS {
        stages.insert(INTERIM.to_owned());
    }
    let mut written = secret.stage(&new, &stages).await?;
    if written.labels.remove(INTERIM) && !written.labels.contains(CURRENT) {
        _ = secret.detach(INTERIM, &written.version_id).await;
    }
    Ok((written, before))
}

/// Records the version, gives it the labels that it lacks, and waits until reads show it.
async fn finish(
    secret: &Handle<'_>,
    state: &mut Version,
    written: Written,
    before: Option<String>,
) -> Result<()> {
    let missing = &state.stages_to_write() - &written.labels;
    let is_current = written.labels.contains(CURRENT);
    state.id = format!("{}|{}", state.secret_id, written.version_id);
    state.version_id.clone_from(&written.version_id);
    (state.arn, state.secret_arn) = (written.secret_arn.clone(), written.secret_arn.clone());
    state.is_current = Some(is_current);
    state.current_version_id = if is_current { Some(written.version_id.clone()) } else { before.clone() };
    state.version_stages = written.labels.clone();
    let managed = state.managed_stages.take();
    // A label is put on once and then left to others, so Ctrl-C must not skip one.
    let shielded = secret.cx.shielded(TIME_TO_FINISH);
    secret.under(&shielded).attach(&missing, &written.version_id).await?;
    state.managed_stages = managed;
    match (secret.await_written(&written, before.as_deref()).await, before) {
        (Some(displaced), Some(before)) if before != displaced && !state.restores() => {
            Err(buried(secret, &written.version_id, &displaced))
        }
        _ => Ok(()),
    }
}

/// Only a write that is no swap can come to this.
fn buried(secret: &Handle<'_>, own: &str, displaced: &str) -> Diagnostic {
    let undo = (secret.command("update-secret-version-stage"))
        .option("version-stage", CURRENT)
        .option("move-to-version-id", displaced)
        .option("remove-from-version-id", own);
    Diagnostic::failure(format!(
        "Something else wrote version {displaced} just before this apply wrote its value, and that version now holds \
         AWSPREVIOUS. If it should be live, run:\n{undo}"
    ))
    .and("To rule this out, allow secretsmanager:UpdateSecretVersionStage, and leave room for two more labels.")
}
