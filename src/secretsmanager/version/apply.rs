//! Writing a version and its labels, without overwriting what someone else wrote.

use std::collections::HashSet;

use super::current::Takeover;
use super::decide::{Comparison, Consent, Edit, Live, Step, decide};
use super::model::{ONE_VALUE, OnExternalChange, Stages, Version};
use super::relabel::{Relabelling, attach, release};
use crate::aws::{Command, OrMissing};
use crate::managed::presence;
use crate::secretsmanager::handle::{Handle, Which, is_unreadable};
use crate::secretsmanager::labels::{CURRENT, INTERIM, Labels, MAX_LABELS};
use crate::secretsmanager::payload::Payload;
use crate::secretsmanager::write::{Swap, TIME_TO_FINISH, Written};
use crate::tfplugin::{Diagnostic, Result};

/// Decides, after reading what the decision asks for. `current` is the live version, and `own` ours.
pub async fn settle(
    secret: &Handle<'_>,
    (mut edit, mut live, consent): (Edit, Live, Consent),
    planned: &Version,
    current: Option<&str>,
    own: Option<&str>,
) -> Result<Step> {
    loop {
        match decide(edit, live, consent) {
            Step::CompareOwn => edit = Edit::Uncertain(compare(secret, own, planned.value()).await?),
            Step::CompareLive => live = Live::Foreign(compare(secret, current, planned.value()).await?),
            step => return Ok(step),
        }
    }
}

async fn compare(
    secret: &Handle<'_>,
    version_id: Option<&str>,
    value: Option<Payload>,
) -> Result<Comparison> {
    let (Some(version_id), Some(value)) = (version_id, &value) else { return Ok(Comparison::Unreadable) };
    let read = || async {
        match secret.value(Which::Id(version_id)).await {
            Ok(live) if Payload::of(&live).as_ref() == Some(value) => Ok(Some(Comparison::Equal)),
            Ok(_) => Ok(Some(Comparison::Different)),
            Err(error) if is_unreadable(&error) => Ok(Some(Comparison::Unreadable)),
            Err(error) => Ok(Err(error).or_missing()?),
        }
    };
    Ok(presence::look_until_sure(secret.cx, read).await?.unwrap_or(Comparison::Unreadable))
}

pub fn not_overwritten_unasked(version: &Version) -> Diagnostic {
    Diagnostic::failure(format!(
        "The secret has a live value that this resource did not write, and that differs from the configured one or \
         cannot be compared with it. Apply does not overwrite it unasked. Choose one:\n\
         - To keep the live value, import it with the id {:?}. That writes nothing, and stores nothing of it.\n\
         - To replace it, set `overwrite_existing = true`.",
        version.secret_id
    ))
}

fn value_of(version: &Version) -> Result<Payload> {
    version.value().ok_or_else(|| Diagnostic::failure(ONE_VALUE))
}

/// A version that holds the configured value, and the one that was live before it, if we had to write it.
type Placed = (Written, Option<String>);

/// The live version, which holds the configured value already.
fn adopt(labels: Labels) -> Placed {
    let version_id = labels.current().unwrap_or_default().to_owned();
    (Written { labels: labels.of(&version_id), secret_arn: labels.arn, version_id }, None)
}

pub async fn create(secret: &Handle<'_>, state: &mut Version) -> Result<()> {
    let (written, before) = write_first(secret, state).await?;
    secret.cx.superseded(Version::current_version_id, &before);
    finish(secret, state, written, before).await
}

async fn write_first(secret: &Handle<'_>, planned: &Version) -> Result<Placed> {
    let (value, mut stages) = (value_of(planned)?, planned.stages_to_write());
    let (mut wait, mut tried) = (secret.cx.wait_out_lag(), HashSet::new());
    let mut may_wait = stages.contains(CURRENT);
    loop {
        let mut labels = secret.patiently(|| secret.labels()).await?;
        // An empty secret needs no second look, since the swap fails if it was not empty after all.
        if labels.current().is_some() || labels.scheduled_for_deletion {
            labels = secret.steady_labels().await?;
        }
        if labels.scheduled_for_deletion {
            return Err(Diagnostic::failure(secret.restore_first()));
        }
        let before = labels.current().map(str::to_owned);
        let situation = (Edit::New, Live::in_aws(&labels, planned), Consent::to_create(planned));
        match settle(secret, situation, planned, labels.current(), None).await? {
            Step::Adopt => return Ok(adopt(labels)),
            Step::Refuse => return Err(not_overwritten_unasked(planned)),
            _ if may_wait && labels.rotation_is_in_progress() => {
                secret.await_rotation(labels.holder(INTERIM)).await?;
                may_wait = false;
            }
            _ if !stages.contains(CURRENT) => {
                // AWS makes a first version current, and this lets the version that is meant to be take over.
                if before.is_none() && stages.len() + 2 <= MAX_LABELS {
                    stages.insert(INTERIM.to_owned());
                }
                let mut written = secret.put(&value, &stages).await?;
                if written.labels.remove(INTERIM) && !written.labels.contains(CURRENT) {
                    end_interim(secret, &written.version_id).await;
                }
                return Ok((written, before));
            }
            _ if planned.overwrite_existing => return Ok((secret.put(&value, &stages).await?, before)),
            _ if !tried.insert(before.clone()) => {
                wait.pause("the secret has a value, which reads do not show yet").await?
            }
            _ => {
                if let Swap::Won(written) = secret.replace(&value, &stages, &labels).await? {
                    if let Some(interim) = labels.holder(INTERIM) {
                        end_interim(secret, interim).await;
                    }
                    return Ok((written, before));
                }
            }
        }
    }
}

/// The label means nothing once another version has been current, so failing to remove it does no harm.
async fn end_interim(secret: &Handle<'_>, version_id: &str) {
    _ = secret.detach(INTERIM, version_id).await;
}

pub async fn update(secret: &Handle<'_>, state: &mut Version, planned: &Version) -> Result<()> {
    let prior = &state.clone();
    let asked = planned.managed_stages.as_ref();
    let mut relabelling = asked.map(|asked| Relabelling::between(prior, asked)).unwrap_or_default();
    let edit = Edit::between(prior, planned, prior.is_imported(secret.cx));
    let situation = (edit, Live::in_state(prior, planned), Consent::to_update(planned));
    let takeover = Takeover { secret, prior, planned };
    match settle(secret, situation, planned, prior.current_version_id.as_deref(), Some(&prior.version_id))
        .await?
    {
        Step::Refuse => Err(not_overwritten_unasked(planned)
            .and("Before an import, run `terraform state rm` on this resource.")),
        step @ (Step::Adopt | Step::Write) => {
            let (written, before) = write_again(&takeover, step, relabelling.detach).await?;
            // From here on the new value is the one to measure changes against, whatever else fails.
            *state = planned.clone();
            finish(secret, state, written, before).await
        }
        step => {
            // First, so that a change of value is a way out if the labels fail on an evicted version.
            if step == Step::Record {
                state.secret_string.clone_from(&planned.secret_string);
                state.secret_binary.clone_from(&planned.secret_binary);
                state.secret_string_wo_version = planned.secret_string_wo_version;
                state.secret_binary_wo_version = planned.secret_binary_wo_version;
                state.has_secret_string_wo = planned.has_secret_string_wo;
            }
            if relabelling.attach.remove(CURRENT) {
                promote(&takeover).await?;
                (state.is_current, state.current_version_id) = (Some(true), Some(prior.version_id.clone()));
            }
            attach(secret, &relabelling.attach, &prior.version_id).await?;
            release(secret, relabelling.detach, &prior.version_id).await
        }
    }
}

/// The `dropped` labels come off first, since the state forgets the old version once the new one is written.
async fn write_again(takeover: &Takeover<'_>, step: Step, dropped: Stages) -> Result<Placed> {
    let Takeover { secret, prior, planned } = *takeover;
    let (value, stages) = (&value_of(planned)?, &planned.stages_to_write());
    let seen = if stages.contains(CURRENT) { Some(takeover.begin().await?) } else { None };
    release(secret, dropped, &prior.version_id).await?;
    let Some(seen) = seen else {
        return Ok((secret.put(value, stages).await?, prior.current_version_id.clone()));
    };
    // An earlier apply may have written this value without hearing back.
    if step == Step::Adopt {
        let labels = secret.steady_labels().await?;
        if labels.current() == prior.current_version_id.as_deref() {
            return Ok(adopt(labels));
        }
    }
    if planned.on_external_change == OnExternalChange::Restore {
        return Ok((secret.put(value, stages).await?, seen.current().map(Into::into)));
    }
    takeover.finish(seen, |labels| async move { secret.replace(value, stages, &labels).await }).await
}

/// Makes the version that the state has current.
async fn promote(takeover: &Takeover<'_>) -> Result<()> {
    let Takeover { secret, prior: Version { version_id, secret_arn, .. }, .. } = *takeover;
    let swap = |labels: Labels| async move {
        let displaced = labels.current().filter(|live| live != version_id);
        if displaced.is_some() {
            secret.close_finished_rotation(&labels).await?;
        }
        if let Some(interim) = labels.holder(INTERIM) {
            end_interim(secret, interim).await;
        }
        let own =
            Written { secret_arn: secret_arn.clone(), version_id: version_id.clone(), labels: Stages::new() };
        secret.promote(own, displaced).await
    };
    takeover.finish(takeover.begin().await?, swap).await.map(drop)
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
    attach(&secret.under(&shielded), &missing, &written.version_id).await?;
    state.managed_stages = managed;
    if let Some(displaced) = secret.await_written(&written, before.as_deref()).await
        && before.is_some_and(|before| before != displaced)
    {
        secret.cx.warn(superseded_unplanned(secret, &written.version_id, &displaced));
    }
    Ok(())
}

/// Only a write that is no swap can come to this.
fn superseded_unplanned(secret: &Handle<'_>, own: &str, displaced: &str) -> Diagnostic {
    let undo = Command::aws("secretsmanager", "update-secret-version-stage", &secret.region)
        .option("secret-id", &secret.id)
        .option("version-stage", CURRENT)
        .option("move-to-version-id", displaced)
        .option("remove-from-version-id", own);
    Diagnostic::warning(
        "A value that the plan did not know of was superseded",
        format!(
            "Version {displaced} of {:?} was live until this apply, and now holds AWSPREVIOUS. If it should be live, \
             run:\n{undo}",
            secret.id
        ),
    )
}
