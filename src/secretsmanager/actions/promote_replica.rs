//! `hardened_secretsmanager_promote_replica`.
//!
//! It checks that the secret is a replica, sends StopReplicationToReplica in the replica's region, and waits until
//! reads show no primary.

use aws_sdk_secretsmanager::types::StatusType;

use super::existing_secret;
use crate::aws::{Arn, Aws, Cause, Cx, region};
use crate::secretsmanager::handle::{Described, Handle};
use crate::secretsmanager::secret::how_to_manage_promoted;
use crate::secretsmanager::secret_id;
use crate::tfplugin::{Action, ActionTimeouts, Diagnostic, Progress, Result, model};
use crate::wait::Probe;

model! {
    /// Makes a secret's replica, in another region or account, a secret of its own, which can be written. It calls only the replica's region, so it
    /// works while that of the primary is down. It cannot be undone. A repeat changes nothing.
    pub struct PromoteReplica {
        /// For a replica in another region, the ARN may be that of the primary too.
        secret_id: String = secret_id::argument(),
        /// The region of the replica.
        region: String = required().check(region::check),
        timeouts: Option<ActionTimeouts> = block(),
    }
}

impl Action for PromoteReplica {
    type Provider = Aws;

    async fn operation(&self, _: &Cx) -> String {
        format!("promote the replica of secret {:?} in {}", self.secret_id, self.region)
    }

    async fn preview(&self, cx: &Cx) -> Result<()> {
        if let (replica, Some(primary)) = self.open(cx).await? {
            cx.warn(Diagnostic::warning(
                format!("This plan promotes {}", replica.title()),
                format!("It stops following its primary in {primary}, for good."),
            ));
        }
        Ok(())
    }

    async fn invoke(&self, cx: &Cx, progress: Progress<'_>) -> Result<()> {
        let (replica, Some(primary)) = self.open(cx).await? else {
            let summary = format!("Secret {:?} in {} is not a replica", self.secret_id, self.region);
            cx.warn(Diagnostic::warning(
                summary,
                "It is already a secret of its own, so nothing was changed.",
            ));
            return Ok(());
        };
        progress(format!("Detaching {} from its primary in {primary}.", replica.title()));
        promote(&replica).await?;
        let summary = format!("The replica in {} is now a secret of its own", replica.region);
        cx.warn(Diagnostic::warning(summary, how_to_manage_promoted(&replica.id, &replica.region)));
        Ok(())
    }
}

impl PromoteReplica {
    /// The secret, and where its primary is if it is still a replica.
    async fn open<'a>(&self, cx: &'a Cx) -> Result<(Handle<'a>, Option<String>)> {
        let replica_arn =
            Arn::parse(&self.secret_id).map(|arn| Arn { region: &self.region, ..arn }.to_string());
        let (secret, live) =
            existing_secret(cx, replica_arn.as_ref().unwrap_or(&self.secret_id), &self.region).await?;
        let primary = primary_location(&secret, &live);
        let replicas: Vec<_> = live.replication_status().iter().filter_map(|it| it.region()).collect();
        if primary.is_none() && !replicas.is_empty() {
            return Err(Diagnostic::failure(format!(
                "That is the primary's region. Set `region` to that of the replica to promote: {}.",
                replicas.join(", ")
            )));
        }
        let attached = live
            .cross_account_replicas()
            .iter()
            .find(|it| it.replication_status != Some(StatusType::Detached));
        if let (None, Some(replica)) = (&primary, attached) {
            return Err(Diagnostic::failure(format!(
                "That is the primary. To promote its replica, use credentials for the replica's account, and set \
                 `secret_id` to {}.",
                replica.replica_secret_arn().unwrap_or("its ARN")
            )));
        }
        Ok((secret, primary))
    }
}

/// Where the primary is, for messages. A replica in another account has its primary's region, so that case is separate.
fn primary_location(secret: &Handle<'_>, live: &Described) -> Option<String> {
    let elsewhere = live.cross_account_primary().map(|_| "another account");
    secret.primary_of(live).or(elsewhere).map(str::to_owned)
}

async fn promote(replica: &Handle<'_>) -> Result<()> {
    let send = || replica.client.stop_replication_to_replica().secret_id(&replica.id).send();
    let refusal = match replica.write("secretsmanager:StopReplicationToReplica", send).await {
        Ok(_) => None,
        // AWS refuses if the replica is already promoted, as after a resend or a stale read. The reads below tell.
        Err(error) if error.cause == Cause::Refused => Some(error),
        Err(error) if error.is_denied() => {
            let also =
                "A replica of another account's secret also needs secretsmanager:DeleteResourcePolicy.";
            return Err(Diagnostic::from(error).and(also));
        }
        Err(error) => return Err(error.into()),
    };
    let is_promoted = || async {
        let live = replica.retry_not_found(|| replica.describe()).await?;
        Ok::<_, Diagnostic>(match primary_location(replica, &live) {
            Some(_) => Probe::Pending("reads still show it as a replica".to_owned()),
            None => Probe::Ready(()),
        })
    };
    match (replica.cx.wait_out_lag().until(is_promoted).await, refusal) {
        (Ok(()), _) => {}
        (Err(_), Some(refusal)) => return Err(refusal.into()),
        (Err(unconfirmed), None) => {
            let summary = format!("Could not confirm the promotion of {}", replica.title());
            replica.cx.warn(unconfirmed.into_warning(summary).and("AWS accepted it."));
        }
    }
    Ok(())
}
