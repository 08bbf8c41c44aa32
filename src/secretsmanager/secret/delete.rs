//! Deleting a secret, and restoring one.
//!
//! `delete` reads the secret again, checks that the permit still covers its contents, removes its replicas and sends
//! DeleteSecret. If AWS refuses, a read was probably stale, so it starts over.

use aws_sdk_secretsmanager::types::StatusType;

use super::SecretResource;
use super::{contents, replicas};
use crate::aws::{AwsError, Cause, Command, timestamp};
use crate::managed::consent::{Contents, Deletion, Permit};
use crate::managed::{Restore, presence};
use crate::secretsmanager::handle::{Described, Handle};
use crate::secretsmanager::this_run;
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Probe;

fn restore_command(state: &SecretResource) -> Command {
    Command::aws("secretsmanager", "restore-secret", &state.location.region).option("secret-id", &state.arn)
}

pub fn how_to_restore(state: &SecretResource) -> Restore {
    Restore {
        is_asked: state.restore_if_deleted,
        details: "A deletion switches rotation off, and only a rotation resource switches it on again."
            .to_owned(),
        commands: restore_command(state).to_string(),
        how_to_get_a_new_one: "For a new, empty secret in its place, give it another name.",
    }
}

pub async fn restore(secret: &Handle<'_>) -> Result<(), AwsError> {
    let reply = secret
        .write("secretsmanager:RestoreSecret", || secret.client.restore_secret().secret_id(&secret.id).send())
        .await?;
    for id in reply.name.iter().chain(&reply.arn) {
        this_run::note_restored(secret.cx, &secret.region, id);
    }
    let restored =
        || async { Ok(secret.describe_if_exists().await?.filter(|live| live.deleted_date.is_none())) };
    presence::await_visible(secret.cx, restored).await;
    Ok(())
}

pub async fn delete(
    secret: &Handle<'_>,
    state: &SecretResource,
    permit: &Permit<Deletion>,
) -> Result<Option<()>> {
    let window = state.recovery_window_in_days;
    let mut wait = secret.short_wait();
    loop {
        let Some(mut live) = secret.describe_if_exists().await? else { return Ok(None) };
        // A purge would cut short a window that someone else has chosen, so one read is not enough.
        if window == 0 || live.deleted_date.is_some() {
            let Some(steady) = steady_describe(secret).await? else { return Ok(None) };
            live = steady;
        }
        if live.deleted_date.is_some() {
            warn_how_to_restore(secret, state, None);
            return Ok(Some(()));
        }
        if !permit.covers(contents::of(&live)) {
            return Err(Diagnostic::failure(
                "Something has just written a value to it, so it stays. Plan again.",
            ));
        }
        if !live.replication_status().is_empty() || link_to_another_account(secret, &live).is_some() {
            refuse_if_linked(secret).await?;
        }
        // AWS deletes no secret that has replicas.
        let regions = Vec::from_iter(live.replication_status().iter().filter_map(|it| it.region.clone()));
        if !regions.is_empty() {
            replicas::remove(secret, permit, regions).await?;
            wait = secret.short_wait();
            if !permit.covers(Contents::Data)
                && secret.describe_if_exists().await?.is_some_and(|it| !permit.covers(contents::of(&it)))
            {
                continue;
            }
        }
        match delete_secret(secret, permit, window).await {
            Ok(date) => break warn_how_to_restore(secret, state, date),
            // The deletion is scheduled already, or the read above missed a replica. The next read shows which.
            Err(error) if error.cause == Cause::Refused => {
                wait.pause("AWS refuses to delete the secret").await.map_err(|_| error)?;
            }
            Err(error) => return Err(error.into()),
        }
    }
    // Wait until reads show the deletion, because a create of the same name may follow at once. That create has its own
    // retries, so a timeout here is not an error.
    let is_shown = || async {
        let lingers =
            secret.describe_if_exists().await?.is_some_and(|live| window == 0 || live.deleted_date.is_none());
        Ok::<_, Diagnostic>(if lingers {
            Probe::Pending("reads do not show the deletion yet".to_owned())
        } else {
            Probe::Ready(())
        })
    };
    _ = secret.cx.wait_out_lag().until(is_shown).await;
    Ok(Some(()))
}

/// Reads until several replies in a row agree on whether the secret exists and whether its deletion is scheduled.
pub async fn steady_describe(secret: &Handle<'_>) -> Result<Option<Described>> {
    let probe = || async { Ok(Probe::Ready(secret.describe_if_exists().await?)) };
    let same = |a: &Option<Described>, b: &Option<Described>| {
        let is_deleted = |live: &Option<Described>| live.as_ref().map(|it| it.deleted_date.is_some());
        is_deleted(a) == is_deleted(b)
    };
    secret.short_wait().until_steady(probe, same).await
}

fn warn_how_to_restore(secret: &Handle<'_>, state: &SecretResource, date: Option<String>) {
    if state.recovery_window_in_days == 0 {
        return;
    }
    secret.cx.warn(Diagnostic::warning(
        format!("Secret {:?} in {} can still be had back", state.name, secret.region),
        format!(
            "AWS deletes it for good at {}. To get it back with its values, put its block back with \
             `restore_if_deleted = true`. Or run:\n{}\nThen put its block back, together with an `import` block that \
             has `id = {:?}`.",
            date.as_deref().unwrap_or("the end of its recovery window"),
            restore_command(state),
            state.arn,
        ),
    ));
}

/// Refuses to delete a secret that is linked to another account. AWS would refuse too, but only after we had removed
/// the replicas in other regions.
async fn refuse_if_linked(secret: &Handle<'_>) -> Result<()> {
    let probe = || async {
        Ok::<_, Diagnostic>(Probe::Ready(
            secret.describe_if_exists().await?.and_then(|live| link_to_another_account(secret, &live)),
        ))
    };
    secret.short_wait().until_steady(probe, PartialEq::eq).await?.map_or(Ok(()), Err)
}

/// The error for a link to another account, with the command that ends the link.
fn link_to_another_account(secret: &Handle<'_>, live: &Described) -> Option<Diagnostic> {
    let attached =
        live.cross_account_replicas().iter().find(|it| it.replication_status != Some(StatusType::Detached));
    let (role, other, command) = match (attached, live.cross_account_primary()) {
        (Some(replica), _) => {
            let arn = replica.replica_secret_arn().unwrap_or_default();
            let command =
                secret.command("disassociate-cross-account-replica").option("cross-account-replica-arn", arn);
            ("has a replica", arn, command)
        }
        (None, primary) => {
            let arn = primary?.primary_secret_arn().unwrap_or_default();
            ("is the replica of a secret", arn, secret.command("stop-replication-to-replica"))
        }
    };
    Some(Diagnostic::failure(format!(
        "It {role} in another account, {other}, so AWS would not delete it. It stays, with all of its replicas. End \
         that link, which deletes neither secret, and apply again:\n\n{command}"
    )))
}

/// A window of zero days deletes the secret beyond recovery. Returns when it goes, in RFC 3339.
#[expect(clippy::disallowed_methods, reason = "takes a permit")]
pub async fn delete_secret(
    secret: &Handle<'_>,
    _: &Permit<Deletion>,
    window_in_days: i64,
) -> Result<Option<String>, AwsError> {
    let request = secret.client.delete_secret().secret_id(&secret.id);
    let request = match window_in_days {
        0 => request.force_delete_without_recovery(true),
        days => request.recovery_window_in_days(days),
    };
    let reply = secret.cx.write("secretsmanager:DeleteSecret", || request.clone().send()).await?;
    Ok(timestamp(reply.deletion_date()))
}
