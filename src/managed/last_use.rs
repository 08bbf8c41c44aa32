//! When AWS last saw a key or a secret in use.

use std::time::Duration;

use aws_sdk_kms::operation::get_key_last_usage::GetKeyLastUsageOutput;
use aws_sdk_secretsmanager::operation::describe_secret::DescribeSecretOutput;

use super::presence;
use crate::aws::{Arn, AwsError, Cx, OrMissing, Sending, timestamp};
use crate::tfplugin::{Diagnostic, Result};

/// For a look that nothing depends on.
const GLANCE: Duration = Duration::from_secs(5);
const DAY_IN_SECONDS: i64 = 24 * 3600;
const SILENCE: &str = "That does not show that nothing needs it";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// One brief attempt, which must not hold up a destroy.
    Glance,
    /// Retried, and not misled by one NotFound.
    Insist,
}

pub struct LastUse {
    /// The latest Unix time at which it can have been. `None` if AWS has seen no use, which proves nothing.
    pub by: Option<i64>,
    /// A few sentences.
    pub account: String,
}

/// `None` if it does not exist. The ARN says which service to ask, so a type has nothing to do for this.
pub async fn look(cx: &Cx, arn: &str, effort: Effort) -> Result<Option<LastUse>> {
    match Arn::parse(arn) {
        Some(Arn { service: "kms", region, .. }) => {
            let kms: aws_sdk_kms::Client = cx.client(region).await?;
            let reply =
                ask(cx, effort, "kms:GetKeyLastUsage", || kms.get_key_last_usage().key_id(arn).send());
            reply.await?.map(|reply| of_key(&reply)).transpose()
        }
        Some(Arn { service: "secretsmanager", region, .. }) => {
            let secrets: aws_sdk_secretsmanager::Client = cx.client(region).await?;
            let send = || secrets.describe_secret().secret_id(arn).send();
            ask(cx, effort, "secretsmanager:DescribeSecret", send)
                .await?
                .map(|reply| of_secret(&reply, region))
                .transpose()
        }
        _ => Err(Diagnostic::failure("The state holds no ARN for it. Plan with a refresh.")),
    }
}

async fn ask<S: Sending>(
    cx: &Cx,
    effort: Effort,
    action: &'static str,
    send: impl Fn() -> S,
) -> Result<Option<S::Reply>> {
    match effort {
        // The usual advice is for a call that had to succeed.
        Effort::Glance => Ok(Some(
            cx.within(GLANCE)
                .read_once(action, send)
                .await
                .map_err(|error| Diagnostic::failure(format!("{error}.")))?,
        )),
        Effort::Insist => {
            presence::look_until_sure(cx, || async { Ok(cx.read(action, &send).await.or_missing()?) }).await
        }
    }
}

fn of_key(reply: &GetKeyLastUsageOutput) -> Result<LastUse> {
    let created = reply.key_creation_date().ok_or_else(|| AwsError::incomplete("kms:GetKeyLastUsage"))?;
    let last = reply.key_last_usage();
    let at = last.and_then(|last| last.timestamp());
    let account = match timestamp(at) {
        Some(time) => {
            let operation = last.and_then(|last| last.operation()).map_or("cryptography", |it| it.as_str());
            format!("It was last used for {operation} at {time}. KMS reports a use up to an hour late.")
        }
        None => {
            let since = timestamp(reply.tracking_start_date().max(Some(created))).unwrap_or_default();
            format!(
                "KMS has recorded no use of it since {since}. {SILENCE}: KMS reports up to an hour late, and does not \
                 see stored data, attached volumes, or data keys and public keys that are used outside it."
            )
        }
    };
    Ok(LastUse { by: at.map(|at| at.secs()), account })
}

/// Each region keeps its own day, and the primary reports those of its replicas.
fn of_secret(reply: &DescribeSecretOutput, region: &str) -> Result<LastUse> {
    reply.arn().ok_or_else(|| AwsError::incomplete("secretsmanager:DescribeSecret"))?;
    let replicas =
        reply.replication_status().iter().filter_map(|it| it.last_accessed_date().zip(it.region()));
    let last = replicas.chain(reply.last_accessed_date().zip(Some(region))).max_by_key(|(day, _)| *day);
    let account = match last {
        Some((day, region)) => {
            let time = timestamp(Some(day)).unwrap_or_default();
            let date = time.split('T').next().unwrap_or_default();
            format!("It was last read on {date}, in {region}. Terraform's own reads of the value count too.")
        }
        None => {
            format!("AWS has recorded no read of its value. {SILENCE}: it may be kept for an emergency.")
        }
    };
    // AWS gives the midnight before the read.
    Ok(LastUse { by: last.map(|(day, _)| day.secs().saturating_add(DAY_IN_SECONDS)), account })
}
