//! The actions on a secret.
//!
//! Each has a `preview`, which warns at plan time, and an `invoke`, which checks again and acts. Both start by finding
//! the secret with one of the functions here.

mod promote_replica;
mod restore_version;
mod rotate;

pub use promote_replica::PromoteReplica;
pub use restore_version::RestoreVersion;
pub use rotate::RotateSecret;

use crate::aws::Cx;
use crate::secretsmanager::handle::{Described, Handle};
use crate::tfplugin::{Diagnostic, Result};

/// Finds the secret. The handle then uses its ARN, so that a new secret of the same name is not mistaken for it.
async fn existing_secret<'a>(cx: &'a Cx, id: &str, region: &str) -> Result<(Handle<'a>, Described)> {
    let mut secret = Handle::open(cx, id, region).await?;
    let live = secret.require_found(|| secret.describe_if_exists()).await?;
    secret.id = live.arn.clone().unwrap_or(secret.id);
    if live.deleted_date.is_some() {
        return Err(Diagnostic::failure(secret.advice_to_restore()));
    }
    Ok((secret, live))
}

/// Finds the secret, and refuses a replica, which cannot be written.
async fn writable_secret<'a>(cx: &'a Cx, id: &str, region: Option<&str>) -> Result<(Handle<'a>, Described)> {
    let (secret, live) = existing_secret(cx, id, region.unwrap_or_default()).await?;
    match secret.primary_of(&live) {
        None => Ok((secret, live)),
        Some(primary) => Err(Diagnostic::failure(format!(
            "It is a replica, and follows its primary in {primary}. Name that one. If {primary} is lost, first \
             promote the replica with the hardened_secretsmanager_promote_replica action."
        ))),
    }
}
