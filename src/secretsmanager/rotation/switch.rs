//! Switching rotation on and off.
//!
//! `on` sends RotateSecret, and retries while the function's permission is new or an earlier rotation is running. `off`
//! and `remove` let a running rotation finish, and then send CancelRotateSecret.

use std::time::Duration;

use aws_sdk_secretsmanager::types::ExternalSecretRotationMetadataItem;

use super::{PartnerSetting, Rotation, Schedule};
use crate::aws::{AwsError, LAG, non_empty};
use crate::managed::presence;
use crate::secretsmanager::handle::{Described, Handle};
use crate::secretsmanager::labels::PENDING;
use crate::secretsmanager::this_run;
use crate::secretsmanager::write::SecretStore;
use crate::tfplugin::{Diagnostic, Result};
use crate::value;
use crate::wait::Wait;

/// How long to retry while AWS refuses a new rotation because an earlier one is running.
const PATIENCE: Duration = Duration::from_secs(300);
/// How long to wait for another resource of the same apply to start writing an empty secret.
const TIME_FOR_A_WRITER: Duration = Duration::from_secs(15);
const CANCEL: &str = "secretsmanager:CancelRotateSecret";

/// Returns the secret's ARN.
pub async fn on(secret: &Handle<'_>, wanted: &Rotation, rotate_now: bool) -> Result<String> {
    if wanted.rotation_rules.is_empty() {
        require_schedule(secret).await?;
    }
    let pair = |it: &PartnerSetting| {
        ExternalSecretRotationMetadataItem::builder().key(&it.key).value(&it.value).build()
    };
    let pairs: Vec<_> = wanted.external_secret_rotation_metadata.iter().map(pair).collect();
    // The token names the version that the rotation makes, so a repeated request makes no second one.
    let request =
        secret.client.rotate_secret().secret_id(&secret.id).client_request_token(uuid::Uuid::new_v4());
    let request = request
        .set_rotation_lambda_arn(non_empty(&wanted.rotation_lambda_arn))
        .set_rotation_rules(wanted.rotation_rules.first().map(Schedule::to_sdk))
        .set_external_secret_rotation_role_arn(non_empty(&wanted.external_secret_rotation_role_arn))
        .set_external_secret_rotation_metadata((!pairs.is_empty()).then_some(pairs))
        .rotate_immediately(rotate_now);
    let attempt = || secret.write("secretsmanager:RotateSecret", || request.clone().send());
    let mut wait = Wait::new(&secret.cx.budget).at_most(PATIENCE);
    let error = loop {
        match secret.cx.wait_out_lag().retry(cannot_invoke, attempt).await {
            Ok(reply) => {
                confirm_on(secret, wanted).await;
                return Ok(reply.arn.unwrap_or_else(|| secret.id.clone()));
            }
            Err(error) if error.in_doubt || !is_busy(&error) => break error,
            // Each refused request runs the function again, so wait for the rotation to end before sending another.
            Err(error) => {
                if wait.pause(&error.to_string()).await.is_err() || await_idle(secret).await.is_err() {
                    break error;
                }
            }
        }
    };
    // A repeat is refused while the rotation that the first attempt started is running.
    if error.in_doubt {
        let shielded = secret.cx.shielded(secret.cx.budget.remaining());
        if let Some(arn) = confirm_on(&secret.with_cx(&shielded), wanted).await.and_then(|live| live.arn) {
            return Ok(arn);
        }
    }
    Err(explain(secret, error).await)
}

/// Without a schedule, the request would rotate once and set nothing up.
async fn require_schedule(secret: &Handle<'_>) -> Result<()> {
    let scheduled = || async { Ok(secret.retry_not_found(|| secret.describe()).await?.rotation_rules) };
    let missing =
        || Diagnostic::invalid(Rotation::rotation_rules, "The secret has no schedule yet. Add this block.");
    presence::look_until_sure(secret.cx, scheduled).await?.map(drop).ok_or_else(missing)
}

fn cannot_invoke(error: &AwsError) -> bool {
    error.says("AccessDeniedException", "cannot invoke")
}

fn is_busy(error: &AwsError) -> bool {
    error.says("InvalidRequestException", "previous rotation")
}

async fn explain(secret: &Handle<'_>, error: AwsError) -> Diagnostic {
    if cannot_invoke(&error) {
        error.with_advice("Allow secretsmanager.amazonaws.com, and this caller, to invoke the function (lambda:InvokeFunction).")
    } else if error.says("AccessDeniedException", "iam:PassRole") {
        error.with_advice("Allow iam:PassRole on `external_secret_rotation_role_arn` for this caller.")
    } else if is_busy(&error) {
        error
            .with_advice("Wait for that rotation to finish. If it has failed, remove its label:")
            .and(abandon_command(secret).await)
    } else if error.says("InvalidRequestException", "No Lambda") {
        error.with_advice("Set `rotation_lambda_arn`, or for a secret that has a `type`, `external_secret_rotation_role_arn`.")
    } else if error.in_doubt {
        Diagnostic::from(error).and(
            "If rotation is on now and not in the state, import it: applying again would rotate once more.",
        )
    } else {
        secret.explain(error).await
    }
}

/// The command that ends an unfinished rotation.
async fn abandon_command(secret: &Handle<'_>) -> String {
    let labels = secret.described_labels().await.unwrap_or_default();
    secret.abandon_rotation(labels.version_with(PENDING).unwrap_or("VERSION_ID")).to_string()
}

async fn confirm_on(secret: &Handle<'_>, wanted: &Rotation) -> Option<Described> {
    let shows = |live: &Described| {
        live.rotation_enabled == Some(true) && wanted.is_satisfied_by(&wanted.with_live_settings(live))
    };
    presence::await_visible(secret.cx, || async { Ok(secret.describe_if_exists().await?.filter(shows)) })
        .await
}

/// Waits while reads show a rotation in progress. A caller that cannot read goes on at once.
async fn await_idle(secret: &Handle<'_>) -> Result<()> {
    match value::await_rotation(&SecretStore::strict(secret)).await {
        Err(error) if value::is_stuck_rotation(&error) || secret.cx.budget.is_stopped() => Err(error),
        _ => Ok(()),
    }
}

/// Waits for the secret's first value, which a rotation starts from. Core creates a version and a rotation in parallel,
/// unless one refers to the other.
pub async fn await_first_value(secret: &Handle<'_>) -> Result<()> {
    let (mut for_a_value, mut for_a_writer) =
        (Wait::new(&secret.cx.budget).at_most(TIME_FOR_A_WRITER), secret.cx.wait_out_lag());
    loop {
        let paused = if this_run::is_being_written(secret.cx, &secret.id) {
            for_a_writer.pause("another resource is writing the secret's value").await
        } else if secret
            .retry_not_found(|| secret.described_labels())
            .await
            .is_ok_and(|it| it.current().is_none())
        {
            for_a_value.pause("the secret has no value yet").await
        } else {
            return Ok(());
        };
        match paused {
            Ok(()) => {}
            Err(gave_up) if gave_up.stopped => return Err(gave_up.into()),
            // A function may be written to make the first value itself.
            Err(_) => return Ok(()),
        }
    }
}

/// A rotation that is cancelled half way may leave the database with a password that is not current.
async fn let_rotation_finish(secret: &Handle<'_>) -> Result<()> {
    if !secret.described_labels().await.is_ok_and(|it| it.rotation_is_in_progress()) {
        return Ok(());
    }
    // `await_rotation` waits for half of the time that is left.
    let brief = secret.cx.within(2 * LAG);
    match await_idle(&secret.with_cx(&brief)).await {
        Err(error) if secret.cx.budget.is_stopped() => return Err(error),
        Err(_) => {
            let detail = format!(
                "Its version keeps the label {PENDING}. If the database was changed already, that version holds the \
                 only working password: make it current. If not, remove the label, which blocks later rotations:"
            );
            let summary = format!("A rotation of {} has not finished, and is cancelled", secret.title());
            secret.cx.warn(Diagnostic::warning(summary, detail).and(abandon_command(secret).await));
        }
        Ok(()) => {}
    }
    Ok(())
}

/// Returns the secret's ARN.
pub async fn off(secret: &Handle<'_>) -> Result<String> {
    let_rotation_finish(secret).await?;
    let is_off = || async {
        Ok(secret.describe_if_exists().await?.filter(|live| live.rotation_enabled != Some(true)))
    };
    let arn = match secret
        .write(CANCEL, || secret.client.cancel_rotate_secret().secret_id(&secret.id).send())
        .await
    {
        Ok(reply) => {
            presence::await_visible(secret.cx, is_off).await;
            reply.arn
        }
        // AWS may refuse to cancel what is not on.
        Err(error) if error.is("InvalidRequestException") => {
            match presence::look_until_sure(secret.cx, is_off).await? {
                Some(live) => live.arn,
                None => return Err(secret.explain(error).await),
            }
        }
        Err(error) => return Err(error.into()),
    };
    Ok(arn.unwrap_or_else(|| secret.id.clone()))
}

/// For a destroy. `None` if AWS does not find the secret.
pub async fn remove(secret: &Handle<'_>) -> Result<Option<()>> {
    let_rotation_finish(secret).await?;
    secret.remove_part(CANCEL, || secret.client.cancel_rotate_secret().secret_id(&secret.id).send()).await
}
