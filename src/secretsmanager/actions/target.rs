//! The secret that an action names.

use crate::aws::Cx;
use crate::secretsmanager::handle::{Described, Handle};
use crate::tfplugin::{Diagnostic, Result};

/// By its ARN from then on, so that a secret that is made anew under its name is not mistaken for it.
pub async fn existing<'a>(cx: &'a Cx, id: &str, region: &str) -> Result<(Handle<'a>, Described)> {
    let mut secret = Handle::open(cx, id, region).await?;
    let live = secret.expect(|| secret.look()).await?;
    secret.id = live.arn.clone().unwrap_or(secret.id);
    if live.deleted_date.is_some() {
        return Err(Diagnostic::failure(secret.restore_first()));
    }
    Ok((secret, live))
}

/// For an action that writes, which a replica does not allow.
pub async fn writable<'a>(cx: &'a Cx, id: &str, region: Option<&str>) -> Result<(Handle<'a>, Described)> {
    let (secret, live) = existing(cx, id, region.unwrap_or_default()).await?;
    match secret.primary_of(&live) {
        None => Ok((secret, live)),
        Some(primary) => Err(Diagnostic::failure(format!(
            "It is a replica, and follows its primary in {primary}. Name that one. If {primary} is lost, first \
             promote the replica with the hardened_secretsmanager_promote_replica action."
        ))),
    }
}
