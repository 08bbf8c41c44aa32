//! Writing a version and its labels, without overwriting what someone else wrote.

use super::decide::{Comparison, Consent, Edit, Live, Step, decide};
use super::model::{ONE_VALUE, Stages, Version};
use super::relabel::Relabelling;
use crate::aws::{AwsError, OrMissing};
use crate::managed::presence;
use crate::secretsmanager::handle::{Handle, RESTORE_FIRST, Which};
use crate::secretsmanager::labels::{CURRENT, Labels};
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

fn is_unreadable(error: &AwsError) -> bool {
    error.is_denied() || error.is("DecryptionFailure") || error.is("InvalidRequestException")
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
    let (value, stages) = (value_of(planned)?, planned.stages_to_write());
    let (mut wait, mut lost_the_race) = (secret.cx.wait_out_lag(), false);
    loop {
        let mut labels = secret.patiently(|| secret.labels()).await?;
        // An empty secret needs no second look, since the swap fails if it was not empty after all.
        if labels.current().is_some() || labels.scheduled_for_deletion {
            labels = secret.steady_labels().await?;
        }
        if labels.scheduled_for_deletion {
            return Err(Diagnostic::failure(RESTORE_FIRST));
        }
        let before = labels.current().map(str::to_owned);
        let live = if before.is_none() { Live::Empty } else { Live::other_than(planned) };
        match settle(secret, (Edit::New, live, Consent::to_create(planned)), planned, labels.current(), None)
            .await?
        {
            Step::Adopt => return Ok(adopt(labels)),
            Step::Refuse => return Err(not_overwritten_unasked(planned)),
            _ if planned.overwrite_existing || !stages.contains(CURRENT) => {
                return Ok((secret.put(&value, &stages).await?, before));
            }
            _ if lost_the_race => wait.pause("the secret has a value, which reads do not show yet").await?,
            _ => match secret.swap(&value, None).await? {
                Swap::Won(written) => return Ok((written, None)),
                Swap::Lost { .. } => lost_the_race = true,
            },
        }
    }
}

pub async fn update(secret: &Handle<'_>, state: &mut Version, planned: &Version) -> Result<()> {
    let asked = planned.managed_stages.as_ref();
    let relabelling = asked.map(|asked| Relabelling::between(state, asked)).unwrap_or_default();
    let old_version_id = state.version_id.clone();
    let edit = Edit::between(state, planned, state.is_imported(secret.cx));
    let situation = (edit, Live::in_state(state, planned), Consent::to_update(planned));
    let step = settle(secret, situation, planned, state.current_version_id.as_deref(), Some(&old_version_id))
        .await?;
    if step == Step::Refuse {
        Err(not_overwritten_unasked(planned)
            .and("Before an import, run `terraform state rm` on this resource."))
    } else if matches!(step, Step::Adopt | Step::Write) {
        // First, since the state forgets the old version once the new one is written.
        release(secret, relabelling.detach, &old_version_id).await?;
        let (written, before) = write_again(secret, step, state, planned).await?;
        // From here on the new value is the one to measure changes against, whatever else fails.
        *state = planned.clone();
        finish(secret, state, written, before).await
    } else {
        attach(secret, &relabelling.attach, &old_version_id).await?;
        if relabelling.attach.contains(CURRENT) {
            (state.is_current, state.current_version_id) = (Some(true), Some(old_version_id.clone()));
        }
        release(secret, relabelling.detach, &old_version_id).await
    }
}

async fn write_again(secret: &Handle<'_>, step: Step, prior: &Version, planned: &Version) -> Result<Placed> {
    // An earlier apply may have written this value without hearing back.
    if step == Step::Adopt {
        let labels = secret.steady_labels().await?;
        if labels.current() == prior.current_version_id.as_deref() {
            return Ok(adopt(labels));
        }
    }
    Ok((secret.put(&value_of(planned)?, &planned.stages_to_write()).await?, prior.current_version_id.clone()))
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
        secret.cx.warn(superseded_unplanned(state, &displaced));
    }
    Ok(())
}

/// A saved plan can be applied long after its refresh, so it could not warn of this itself.
fn superseded_unplanned(state: &Version, displaced: &str) -> Diagnostic {
    let Version { secret_id, version_id, .. } = state;
    Diagnostic::warning(
        "A value that the plan did not know of was superseded",
        format!(
            "Version {displaced} of {secret_id:?} was live until this apply, and now holds AWSPREVIOUS. If it should \
             be live, run:\n  aws secretsmanager update-secret-version-stage --region {} --secret-id {secret_id} \
             --version-stage AWSCURRENT --move-to-version-id {displaced} --remove-from-version-id {version_id}",
            state.place.region
        ),
    )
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
            Err(error) => return Err(secret.explain_write(error).await),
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
