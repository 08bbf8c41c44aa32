//! `hardened_secretsmanager_restore_version`.
//!
//! It checks that the version is readable, waits for any rotation to finish, and moves AWSCURRENT to the version by
//! compare-and-swap. Then it reads the labels to confirm the move.

use super::writable_secret;
use crate::aws::{Aws, AwsError, Command, Cx, region};
use crate::managed::consent::{Contents, OverwriteRequest, to_overwrite};
use crate::secretsmanager::handle::{Handle, VersionSelector};
use crate::secretsmanager::labels::{Labels, PREVIOUS, is_label_conflict};
use crate::secretsmanager::write::SecretStore;
use crate::secretsmanager::{secret_id, this_run};
use crate::tfplugin::{Action, ActionTimeouts, Attr, Diagnostic, Progress, Result, Spec, model};
use crate::value::{self, Store};
use crate::wait::Probe;

model! {
    /// Makes an earlier version of a secret current again, by compare-and-swap. It writes no value, and the version
    /// that it displaces stays readable as `AWSPREVIOUS`. A repeat changes nothing.
    pub struct RestoreVersion {
        secret_id: String = secret_id::argument(),
        /// The version to make current. A label is not accepted, since going back to `AWSPREVIOUS` twice undoes itself.
        version_id: String = version(required()),
        /// Refuses if any other version than this is current, so that a plan that is applied late displaces nothing newer.
        replaces_version_id: Option<String> = version(optional()),
        region: Option<String> = region::action_argument(),
        timeouts: Option<ActionTimeouts> = block(),
    }
}

fn version<T: Attr>(spec: Spec<T>) -> Spec<T> {
    spec.check(|text| match text.len() {
        32..=64 => Ok(()),
        _ => Err("Give a version's id, which has 32 to 64 characters, and not a label.".to_owned()),
    })
}

impl Action for RestoreVersion {
    type Provider = Aws;

    async fn operation(&self, cx: &Cx) -> String {
        let secret = region::describe_target(cx, "secret", &self.secret_id, self.region.as_deref()).await;
        format!("restore version {} of {secret}", self.version_id)
    }

    async fn preview(&self, cx: &Cx) -> Result<()> {
        let (secret, _) = writable_secret(cx, &self.secret_id, self.region.as_deref()).await?;
        let labels = secret.described_labels().await?;
        if let Some(current) = self.version_to_replace(&labels)? {
            cx.warn(Diagnostic::warning(
                format!("This plan changes the live value of {}", secret.title()),
                format!("Version {} becomes current in place of {current}.", self.version_id),
            ));
        }
        Ok(())
    }

    async fn invoke(&self, cx: &Cx, progress: Progress<'_>) -> Result<()> {
        let (secret, live) = writable_secret(cx, &self.secret_id, self.region.as_deref()).await?;
        let mut labels = secret.steady_labels().await?;
        if self.version_to_replace(&labels)?.is_some() {
            self.require_readable(&secret).await?;
            let store = SecretStore { own: Some(&self.version_id), ..SecretStore::strict(&secret) };
            if store.live().await?.pending_rotation.is_some() {
                progress("Waiting for the rotation that is in progress.".to_owned());
                value::await_rotation(&store).await?;
                labels = secret.steady_labels().await?;
            }
        }
        let Some(replaced) = self.version_to_replace(&labels)? else {
            progress(format!("Nothing to do: version {} is current already.", self.version_id));
            return Ok(());
        };
        secret.clear_finished_rotation(&labels).await?;
        self.swap(&secret, replaced).await?;
        this_run::note_made_current(cx, &self.version_id, Some(replaced));
        progress(format!("Version {} is current, and {replaced} holds {PREVIOUS}.", self.version_id));
        if live.rotation_enabled.is_some() {
            cx.warn(Diagnostic::warning(
                format!("Only {} was changed, and not the service that it is for", secret.title()),
                "If a rotation has changed the password there, the service still has the newer one. Set it back there too.",
            ));
        }
        Ok(())
    }
}

impl RestoreVersion {
    /// The current version, or `None` if that is already the wanted one.
    fn version_to_replace<'a>(&self, labels: &'a Labels) -> Result<Option<&'a str>> {
        match (labels.current(), self.replaces_version_id.as_deref()) {
            (None, _) => Err(Diagnostic::failure("The secret has never had a value. Check `secret_id`.")),
            (Some(current), _) if current == self.version_id => Ok(None),
            (Some(current), Some(expected)) if current != expected => Err(Diagnostic::failure(format!(
                "Version {current} is current, and not {expected}, so nothing was changed. If {current} is to go too, \
                 give it as `replaces_version_id`."
            ))),
            (current, _) => Ok(current),
        }
    }

    /// A version under a key that is disabled or deleted could be made current, and nobody could read it.
    async fn require_readable(&self, secret: &Handle<'_>) -> Result<()> {
        match secret.get_value(VersionSelector::Id(&self.version_id)).await {
            Ok(_) => Ok(()),
            Err(error) if error.is_denied() => {
                let advice = "If the KMS key that it was written under is disabled or deleted, nobody can read it.";
                let summary = format!("Could not check that version {} is readable", self.version_id);
                secret.cx.warn(error.with_advice(advice).into_warning(summary));
                Ok(())
            }
            Err(error) if error.is("DecryptionFailure") => Err(error.with_advice(format!(
                "Nobody could read that version, so nothing was changed. Enable the KMS key that it was written \
                 under, which this shows:\n{}",
                list_versions_command(secret)
            ))),
            Err(error) if error.is_not_found() || error.is("InvalidRequestException") => Err(no_such_version(secret, &error)),
            Err(error) => Err(error.into()),
        }
    }

    async fn swap(&self, secret: &Handle<'_>, replaced: &str) -> Result<()> {
        let permit = to_overwrite(Some(OverwriteRequest::Action), Contents::Data)
            .map_err(|_| Diagnostic::failure("The live value may not be replaced."))?;
        let refusal = match secret.move_current(&permit, Some(replaced), &self.version_id).await {
            Ok(()) => None,
            Err(error) if is_label_conflict(&error) => Some(error),
            Err(error) if error.is_not_found() => return Err(no_such_version(secret, &error)),
            Err(error) => return Err(secret.explain(error).await),
        };
        let new_current = || async {
            let labels = secret.retry_not_found(|| secret.described_labels()).await?;
            Ok::<_, Diagnostic>(match labels.current().filter(|current| *current != replaced) {
                Some(current) => Probe::Ready(current.to_owned()),
                None => Probe::Pending(format!("reads still show {replaced} as current")),
            })
        };
        match (secret.cx.wait_out_lag().until(new_current).await, refusal) {
            // This holds after a refusal too, because a resent move fails if the first one succeeded.
            (Ok(current), _) if current == self.version_id => Ok(()),
            (Ok(current), _) => Err(Diagnostic::failure(format!(
                "Someone else has made version {current} current meanwhile, and it stays so. Check whether it fixes \
                 the problem. If not, invoke the action again."
            ))),
            (Err(_), Some(refusal)) => Err(refusal.into()),
            (Err(unconfirmed), None) => {
                let summary = format!("Could not confirm the change to {}", secret.title());
                secret.cx.warn(unconfirmed.into_warning(summary).and("AWS accepted it."));
                Ok(())
            }
        }
    }
}

fn list_versions_command(secret: &Handle<'_>) -> Command {
    secret.command("list-secret-version-ids").word("--include-deprecated")
}

fn no_such_version(secret: &Handle<'_>, error: &AwsError) -> Diagnostic {
    error.with_advice(format!(
        "The secret has no such version, or AWS has purged it. Nothing was changed. To see those that are left:\n{}",
        list_versions_command(secret)
    ))
}
