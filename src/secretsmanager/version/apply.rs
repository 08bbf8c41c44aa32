//! Writing a version and its labels, without overwriting what someone else wrote.

use super::change::{Change, Relabelling};
use super::{OnExternalChange, Stages, Version, plan};
use crate::aws::{OrMissing, presence};
use crate::secretsmanager::handle::{Handle, RESTORE_FIRST, Which};
use crate::secretsmanager::labels::CURRENT;
use crate::secretsmanager::payload::Payload;
use crate::secretsmanager::write::{Swap, TIME_TO_FINISH, Written};
use crate::tfplugin::{Diagnostic, Result};

/// How a version in AWS compares with the configured value.
#[derive(PartialEq, Eq)]
pub enum Live {
    Absent,
    Equal,
    Different,
    /// It is evicted, or this role may not read it, or the configured value is not known yet.
    Unreadable,
}

pub async fn compare(secret: &Handle<'_>, version_id: Option<&str>, value: Option<&Payload>) -> Result<Live> {
    let Some(version_id) = version_id else { return Ok(Live::Absent) };
    let Some(value) = value else { return Ok(Live::Unreadable) };
    let read = || async {
        match secret.value(Which::Id(version_id)).await {
            Ok(live) => Ok(Some(if Payload::of(&live).as_ref() == Some(value) {
                Live::Equal
            } else {
                Live::Different
            })),
            Err(error)
                if error.is_denied()
                    || error.is("DecryptionFailure")
                    || error.is("InvalidRequestException") =>
            {
                Ok(Some(Live::Unreadable))
            }
            Err(error) => Ok(Err(error).or_missing()?),
        }
    };
    Ok(presence::look_twice(secret.cx, read).await?.unwrap_or(Live::Unreadable))
}

pub fn refusal_to_overwrite(version: &Version) -> Diagnostic {
    Diagnostic::failure(format!(
        "The secret has a live value that this resource did not write, and that differs from the configured one or \
         cannot be compared with it. Apply does not overwrite it unasked. Choose one:\n\
         - To keep the live value, import it with the id {:?}. That writes nothing, and stores nothing of it.\n\
         - To replace it, set `overwrite_existing = true`.",
        version.secret_id
    ))
}

fn value_of(version: &Version) -> Result<Payload> {
    version.value().ok_or_else(|| Diagnostic::failure(plan::ONE_VALUE))
}

pub async fn create(secret: &Handle<'_>, state: &mut Version) -> Result<()> {
    let (cx, value, stages) = (secret.cx, value_of(state)?, state.stages_to_write());
    let mut wait = cx.wait_out_lag();
    let (written, before) = loop {
        let labels = secret.patiently(|| secret.labels()).await?;
        let before = labels.current().map(str::to_owned);
        if labels.scheduled_for_deletion {
            secret.wait().pause("the secret is scheduled for deletion").await?;
            if secret.patiently(|| secret.labels()).await?.scheduled_for_deletion {
                return Err(Diagnostic::failure(RESTORE_FIRST));
            }
            continue;
        }
        if !stages.contains(CURRENT) {
            break (secret.put(&value, &stages).await?, before);
        }
        match compare(secret, before.as_deref(), Some(&value)).await? {
            Live::Equal => {
                let version_id = before.unwrap_or_default();
                break (Written { labels: labels.of(&version_id), secret_arn: labels.arn, version_id }, None);
            }
            _ if state.overwrite_existing => break (secret.put(&value, &stages).await?, before),
            Live::Different | Live::Unreadable => return Err(refusal_to_overwrite(state)),
            // The read may have been stale, or someone may write at this very moment.
            Live::Absent => match secret.swap(&value, None).await? {
                Swap::Won(written) => break (written, None),
                Swap::Lost { .. } => {
                    let shows_value =
                        || async { Ok(secret.look_at_labels().await?.filter(|it| it.current().is_some())) };
                    presence::await_visible(cx, shows_value)
                        .await
                        .ok_or_else(|| refusal_to_overwrite(state))?;
                    wait.pause("someone else has written the secret's first value").await?;
                }
            },
        }
    };
    presence::note_created(cx);
    cx.superseded(Version::current_version_id, &before);
    state.region.clone_from(&secret.region);
    finish(secret, state, written, before, &stages).await
}

pub async fn update(secret: &Handle<'_>, state: &mut Version, planned: &Version) -> Result<()> {
    let asked = planned.managed_stages.as_ref();
    let relabelling = asked.map(|asked| Relabelling::between(state, asked)).unwrap_or_default();
    let old_version_id = state.version_id.clone();
    if must_write(secret, state, planned).await? {
        let (value, stages, before) =
            (value_of(planned)?, planned.stages_to_write(), state.current_version_id.clone());
        // An earlier apply may have written this value without hearing back.
        let foreign = before.as_deref().filter(|live| *live != old_version_id && stages.contains(CURRENT));
        let (written, before) = match foreign {
            Some(live) if compare(secret, foreign, Some(&value)).await? == Live::Equal => {
                let labels = [CURRENT.to_owned()].into();
                (Written { secret_arn: state.secret_arn.clone(), version_id: live.to_owned(), labels }, None)
            }
            _ => (secret.put(&value, &stages).await?, before),
        };
        // From here on the new value is the one to measure changes against, whatever else fails.
        *state = Version { current_version_id: state.current_version_id.take(), ..planned.clone() };
        finish(secret, state, written, before, &stages).await?;
    } else {
        attach(secret, &relabelling.attach, &old_version_id).await?;
        if relabelling.attach.contains(CURRENT) {
            (state.is_current, state.current_version_id) = (Some(true), Some(old_version_id.clone()));
        }
    }
    release(secret, relabelling.detach, &old_version_id).await
}

async fn must_write(secret: &Handle<'_>, prior: &Version, planned: &Version) -> Result<bool> {
    match Change::between(prior, planned) {
        Change::None | Change::Record => Ok(false),
        Change::Write => Ok(true),
        Change::WriteIfDifferent => {
            let may_overwrite =
                planned.overwrite_existing || planned.on_external_change == OnExternalChange::Restore;
            match compare(secret, Some(&prior.version_id), planned.value().as_ref()).await? {
                Live::Unreadable if prior.is_current == Some(false) && !may_overwrite => {
                    Err(refusal_to_overwrite(planned))
                }
                live => Ok(live != Live::Equal),
            }
        }
    }
}

/// Records the version, gives it the `stages` that it lacks, and waits until reads show it.
async fn finish(
    secret: &Handle<'_>,
    state: &mut Version,
    written: Written,
    before: Option<String>,
    stages: &Stages,
) -> Result<()> {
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
    attach(
        &secret.under(&shielded),
        &stages.difference(&written.labels).cloned().collect(),
        &written.version_id,
    )
    .await?;
    state.managed_stages = managed;
    secret.await_written(&written, before.as_deref()).await;
    Ok(())
}

async fn attach(secret: &Handle<'_>, labels: &Stages, version_id: &str) -> Result<()> {
    for label in labels {
        match secret.attach(label, version_id).await {
            Ok(()) => {}
            Err(error) if error.is_not_found() => {
                return Err(error.advising(
                    "AWS may have evicted the version. Change the value too, to write a new one.",
                ));
            }
            Err(error) => return Err(secret.refusal(error).await),
        }
    }
    Ok(())
}

/// Takes off those of `labels` that the version still holds.
pub async fn release(secret: &Handle<'_>, labels: Stages, version_id: &str) -> Result<()> {
    for label in &labels {
        match secret.detach(label, version_id).await {
            // The version is evicted, or the secret is gone or on its way out.
            Err(error) if error.is_not_found() || error.is("InvalidRequestException") => {}
            other => other?,
        }
    }
    Ok(())
}
