//! Writing a secret's description, key, type, replicas, tags and policy, for a create or an update.
//!
//! Each [`UpdateStep`] writes what differs from the plan, and records it in the state at once. `managed::order` runs
//! the steps, with tags and policy last because they can change the caller's rights.

use super::{SecretResource, encryption_key, replicas};
use crate::aws::non_empty;
use crate::managed::order::{self, Stepwise};
use crate::managed::{policy, presence, tags};
use crate::secretsmanager::handle::{Described, Handle};
use crate::tfplugin::{Attr, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum UpdateStep {
    /// The description, the key and the type.
    Properties,
    Replicas,
    Tags,
    Policy,
}

struct Update<'a> {
    secret: &'a Handle<'a>,
    current: &'a mut SecretResource,
    planned: &'a SecretResource,
    retagged: Vec<String>,
}

/// Runs the `settings` steps and then those for the tags and the policy, and waits until reads show the result.
pub async fn apply(
    secret: &Handle<'_>,
    current: &mut SecretResource,
    planned: &SecretResource,
    settings: &[UpdateStep],
) -> Result<()> {
    let before = current.clone();
    let mut update = Update { secret, current, planned, retagged: Vec::new() };
    order::write(secret.cx, &mut update, settings).await?;
    let Update { current, retagged, .. } = update;

    let properties =
        |it: &SecretResource| [it.description.clone(), it.kms_key_id.to_string(), it.r#type.clone()];
    let (old, new) = (properties(&before), properties(current));
    let shows = |live: &Described| {
        let mut shown = current.clone();
        shown.record(live);
        properties(&shown)
            .iter()
            .zip(old.iter().zip(&new))
            .all(|(shown, (old, new))| old == new || shown == new)
            && tags::lagging(&retagged, &current.tagging.tags_all, &shown.tagging.tags_all).is_none()
    };
    if old != new || !retagged.is_empty() {
        presence::await_visible(secret.cx, || async { Ok(secret.describe_if_exists().await?.filter(shows)) })
            .await;
    }
    if before.kms_key_id != current.kms_key_id || before.former_kms_key_ids.is_some() {
        encryption_key::require_reencrypted(secret, current).await?;
    }
    Ok(())
}

impl Stepwise for Update<'_> {
    type Step = UpdateStep;

    const ACCESS: &'static [UpdateStep] = &[UpdateStep::Tags, UpdateStep::Policy];

    async fn write(&mut self, step: UpdateStep) -> Result<bool> {
        let Self { secret, current, planned, retagged } = self;
        match step {
            UpdateStep::Properties => write_properties(secret, current, planned).await,
            UpdateStep::Replicas => {
                let differ = current.replica != planned.replica;
                replicas::apply(secret, current, planned).await.map(|()| differ)
            }
            UpdateStep::Tags => {
                let (current, wanted) = (&mut current.tagging.tags_all, &planned.tagging.tags_all);
                let changed = tags::write(secret.cx, *secret, current, wanted).await?;
                retagged.extend_from_slice(&changed);
                Ok(!changed.is_empty())
            }
            UpdateStep::Policy if planned.policy.is_empty() || current.policy.equivalent(&planned.policy) => {
                Ok(false)
            }
            UpdateStep::Policy => {
                policy::write(secret.cx, *secret, &mut current.policy, &planned.policy, None)
                    .await
                    .map(|_| true)
            }
        }
    }
}

async fn write_properties(
    secret: &Handle<'_>,
    current: &mut SecretResource,
    planned: &SecretResource,
) -> Result<bool> {
    let key =
        (!current.kms_key_id.satisfies(&planned.kms_key_id, &current.arn)).then_some(&planned.kms_key_id);
    let r#type = non_empty(&planned.r#type).filter(|wanted| *wanted != current.r#type);
    if key.is_none() && r#type.is_none() && current.description == planned.description {
        return Ok(false);
    }
    let request = secret.client.update_secret().secret_id(&secret.id).description(&planned.description);
    let request = request.set_kms_key_id(key.map(|key| key.to_string())).set_type(r#type.clone());
    secret.write("secretsmanager:UpdateSecret", || request.clone().send()).await?;
    current.description.clone_from(&planned.description);
    current.kms_key_id = key.unwrap_or(&current.kms_key_id).clone();
    current.r#type = r#type.unwrap_or_else(|| current.r#type.clone());
    Ok(true)
}
