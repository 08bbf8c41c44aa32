//! `hardened_secretsmanager_rotate_secret`.
//!
//! `start` sends RotateSecret, or finds the rotation that is already running. `await_current` then polls the labels of
//! that rotation's version. If it does not become current, `diagnose` says how far the function got.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::writable_secret;
use crate::aws::{Arn, Aws, AwsError, Command, Cx, LAG, region, timestamp};
use crate::managed::presence;
use crate::secretsmanager::handle::{Described, Handle};
use crate::secretsmanager::labels::{CURRENT, PENDING, PREVIOUS};
use crate::secretsmanager::secret_id;
use crate::tfplugin::{Action, ActionTimeouts, Diagnostic, Moment, Progress, Result, model};
use crate::wait::{Probe, Wait};

/// For finding out how far a rotation got, once the time for it has run out.
const TIME_TO_DIAGNOSE: Duration = Duration::from_secs(20);

model! {
    /// Rotates a secret now, and waits until the new version is current or says where it stuck. It uses the
    /// rotation that the secret has. If one is running already, it waits for that one and starts no other.
    pub struct RotateSecret {
        secret_id: String = secret_id::argument(),
        /// Does nothing if the secret was rotated at or after this time, in RFC 3339. With `plantimestamp()`, a
        /// saved plan rotates once however often it is applied.
        unless_rotated_since: Option<Moment> = optional(),
        region: Option<String> = region::action_argument(),
        timeouts: Option<ActionTimeouts> = block(),
    }
}

/// The version that a rotation is making.
struct RunningRotation {
    version_id: String,
    is_ours: bool,
}

impl Action for RotateSecret {
    type Provider = Aws;

    async fn operation(&self, cx: &Cx) -> String {
        format!(
            "rotate {}",
            region::describe_target(cx, "secret", &self.secret_id, self.region.as_deref()).await
        )
    }

    async fn preview(&self, cx: &Cx) -> Result<()> {
        let (secret, live) = writable_secret(cx, &self.secret_id, self.region.as_deref()).await?;
        if live.rotation_enabled.is_none() {
            return Err(Diagnostic::failure(NOT_SET_UP));
        }
        if self.recent_rotation(&live).is_none() {
            let detail = "The live value is replaced, and stays readable as AWSPREVIOUS.";
            cx.warn(Diagnostic::warning(format!("This plan rotates {}", secret.title()), detail));
        }
        Ok(())
    }

    async fn invoke(&self, cx: &Cx, progress: Progress<'_>) -> Result<()> {
        let (secret, before) = writable_secret(cx, &self.secret_id, self.region.as_deref()).await?;
        if let Some(time) = self.recent_rotation(&before) {
            progress(format!("Nothing to do: {} was rotated at {time}.", secret.title()));
            return Ok(());
        }
        let rotation = start(&secret).await?;
        if before.rotation_enabled == Some(false) {
            cx.warn(schedule_may_be_on_again(&secret));
        }
        progress(format!("Waiting for version {} to become current.", rotation.version_id));
        if let Err(error) = await_current(&secret, &rotation).await {
            return Err(error.and(diagnose(&secret, &before, &rotation.version_id).await));
        }
        if !rotation.is_ours {
            cx.warn(Diagnostic::warning(
                format!("A rotation of {} was running already", secret.title()),
                "It has finished, and no other was started. If its value must be replaced too, invoke the action again.",
            ));
        }
        progress(format!("Version {} is current.", rotation.version_id));
        Ok(())
    }
}

const NOT_SET_UP: &str =
    "It has no rotation to run. Set one up with hardened_secretsmanager_secret_rotation.";

impl RotateSecret {
    /// The time of the last rotation, if `unless_rotated_since` makes another one needless.
    fn recent_rotation(&self, live: &Described) -> Option<String> {
        let since = self.unless_rotated_since.as_ref()?.unix_time()?;
        timestamp(live.last_rotated_date().filter(|last| last.secs() >= since))
    }
}

async fn start(secret: &Handle<'_>) -> Result<RunningRotation> {
    // The token names the version that the rotation makes, so a repeated request makes no second one.
    let token = uuid::Uuid::new_v4().to_string();
    let request = secret.client.rotate_secret().secret_id(&secret.id).client_request_token(&token);
    let cannot_invoke = |error: &AwsError| error.says("AccessDeniedException", "cannot invoke");
    let attempt = || secret.write("secretsmanager:RotateSecret", || request.clone().send());
    let probe = || async {
        let error = match secret.cx.wait_out_lag().retry(cannot_invoke, attempt).await {
            Ok(reply) => {
                let version_id = reply.version_id.unwrap_or_else(|| token.clone());
                return Ok(Probe::Ready(RunningRotation { version_id, is_ours: true }));
            }
            Err(error) => error,
        };
        if error.says("InvalidRequestException", "previous rotation") {
            let labels = secret.described_labels().await?;
            return Ok(match labels.version_with(PENDING).filter(|_| labels.rotation_is_in_progress()) {
                Some(pending) => Probe::Ready(RunningRotation {
                    version_id: pending.to_owned(),
                    is_ours: pending == token,
                }),
                None => Probe::Pending("AWS says that a rotation is running, and reads show none".to_owned()),
            });
        }
        Err(if cannot_invoke(&error) {
            error.with_advice("Allow secretsmanager.amazonaws.com, and this caller, to invoke the function (lambda:InvokeFunction).")
        } else if error.says("InvalidRequestException", "No Lambda") {
            error.with_advice(NOT_SET_UP)
        } else if error.in_doubt {
            let describe = secret.command("describe-secret");
            Diagnostic::from(error).and(format!("If it did, this shows a version {token}:\n{describe}"))
        } else {
            secret.explain(error).await
        })
    };
    secret.cx.wait_out_lag().until(probe).await
}

/// AWS does not report a failed rotation. So this waits until the version is current, loses AWSPENDING, or time runs
/// out.
async fn await_current(
    secret: &Handle<'_>,
    RunningRotation { version_id, is_ours }: &RunningRotation,
) -> Result<()> {
    // Whether the version is current; `None` if it is not even pending.
    let is_current = || async {
        let labels = secret.retry_not_found(|| secret.described_labels()).await?;
        let holds = |label| labels.version_with(label) == Some(version_id);
        // A later write may have overtaken a new version. An older one can hold AWSPREVIOUS from before.
        let is_done = holds(CURRENT) || (*is_ours && holds(PREVIOUS));
        Ok((is_done || holds(PENDING)).then_some(is_done))
    };
    let (started, was_pending) = (Instant::now(), AtomicBool::new(!is_ours));
    let probe = || async {
        // Until a read has shown the rotation, one that does not may be stale.
        let is_visible = was_pending.load(Relaxed) || started.elapsed() > LAG;
        match if is_visible {
            presence::look_until_sure(secret.cx, is_current).await?
        } else {
            is_current().await?
        } {
            Some(true) => return Ok(Probe::Ready(true)),
            Some(false) => was_pending.store(true, Relaxed),
            None if is_visible => return Ok(Probe::Ready(false)),
            None => {}
        }
        Ok::<_, Diagnostic>(Probe::Pending(format!("version {version_id} is not current")))
    };
    if Wait::new(&secret.cx.budget).until(probe).await? {
        return Ok(());
    }
    Err(Diagnostic::failure(format!(
        "Version {version_id} has lost {PENDING} without becoming current, so its rotation cannot finish. Check which \
         value the service has, and invoke the action again."
    )))
}

async fn diagnose(secret: &Handle<'_>, live: &Described, version_id: &str) -> String {
    if secret.cx.budget.is_stopped() {
        return format!(
            "The rotation goes on in AWS. To see whether it has ended:\n{}",
            secret.command("describe-secret")
        );
    }
    let shielded = secret.cx.shielded(TIME_TO_DIAGNOSE);
    // The list leaves out a version that has no value yet.
    let listed = secret.with_cx(&shielded).list_versions(true).await;
    let step = match listed.map(|it| it.labels().remove(version_id)) {
        Ok(None) => "The function has stored no new value: it stuck in its createSecret step, or never ran.",
        Ok(Some(labels)) if labels.iter().any(|label| label == PENDING) => {
            "The function has stored a new value under AWSPENDING, and stuck in setSecret, testSecret or \
             finishSecret. The service may have that value already, so do not remove the label before you know."
        }
        Ok(Some(_)) => {
            "The version has a value, but no longer holds AWSPENDING: someone has abandoned the rotation."
        }
        Err(_) => "How far the function got is unknown: secretsmanager:ListSecretVersionIds failed.",
    };
    let function =
        live.rotation_lambda_arn().and_then(Arn::parse).and_then(|arn| arn.resource.split(':').nth(1));
    match function {
        Some(name) => {
            let log = Command::aws("logs", "tail", &secret.region).word(&format!("/aws/lambda/{name}"));
            format!(
                "{step} AWS tries again by itself. The function's log says why it fails:\n{}",
                log.option("since", "1h")
            )
        }
        None => step.to_owned(),
    }
}

fn schedule_may_be_on_again(secret: &Handle<'_>) -> Diagnostic {
    Diagnostic::warning(
        format!("The rotation schedule of {} was off", secret.title()),
        format!(
            "A rotation on request may switch it on again. Once the rotation has finished, this switches it off:\n{}",
            secret.command("cancel-rotate-secret")
        ),
    )
}
