//! Reading and writing a secret's description, key, tags and policy.

use aws_sdk_secretsmanager::types::Tag;

use super::encryption_key::{self, EncryptionKey};
use super::model::SecretResource;
use super::{replicas, replication};
use crate::aws::non_empty;
use crate::aws::tags::Tags;
use crate::managed::order::{self, Stepwise};
use crate::managed::tags::{self, Taggable};
use crate::managed::{name, policy, presence};
use crate::secretsmanager::handle::{Described, Handle, tags_of};
use crate::tfplugin::{Attr, Result};

impl SecretResource {
    /// Everything that DescribeSecret tells.
    pub(super) fn record(&mut self, live: &Described) {
        self.arn = live.arn().unwrap_or(&self.id).to_owned();
        (self.id, self.tagging.tags_all) = (self.arn.clone(), tags_of(live));
        // A difference in these two replaces the secret, so neither is ever blanked.
        self.name = live.name().unwrap_or(&self.name).to_owned();
        if self.name_prefix.is_empty() {
            self.name_prefix = name::prefix_of(&self.name).to_owned();
        }
        self.description = live.description().unwrap_or_default().to_owned();
        self.r#type = live.r#type().unwrap_or_default().to_owned();
        let key = EncryptionKey::from(live.kms_key_id().unwrap_or_default());
        if !key.serves(&self.kms_key_id, &self.arn) {
            self.kms_key_id = key;
        }
        self.scheduled_for_deletion = live.deleted_date.is_some();
        replicas::record(self, live.replication_status());
    }
}

impl Taggable for Handle<'_> {
    async fn tag(&self, tags: &Tags) -> Result<()> {
        let request = self.client.tag_resource().secret_id(&self.id).set_tags(tag_list(tags));
        Ok(self.write("secretsmanager:TagResource", || request.clone().send()).await.map(drop)?)
    }

    async fn untag(&self, keys: Vec<String>) -> Result<()> {
        let request = self.client.untag_resource().secret_id(&self.id).set_tag_keys(Some(keys));
        Ok(self.write("secretsmanager:UntagResource", || request.clone().send()).await.map(drop)?)
    }
}

/// `None` for no tags, since sending any needs secretsmanager:TagResource.
pub fn tag_list(tags: &Tags) -> Option<Vec<Tag>> {
    (!tags.is_empty())
        .then(|| tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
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

/// Writes what differs in the `settings`, the tags and the policy, recording each write in `current`, and waits until
/// reads show it.
pub async fn converge(
    secret: &Handle<'_>,
    current: &mut SecretResource,
    planned: &SecretResource,
    settings: &[Step],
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
        presence::await_visible(secret.cx, || async { Ok(secret.look().await?.filter(shows)) }).await;
    }
    if before.kms_key_id != current.kms_key_id || before.former_kms_key_ids.is_some() {
        encryption_key::require_encrypted_again(secret, current).await?;
    }
    Ok(())
}

impl Stepwise for Update<'_> {
    type Step = Step;

    const ACCESS: &'static [Step] = &[Step::Tags, Step::Policy];

    async fn write(&mut self, step: Step) -> Result<bool> {
        let Self { secret, current, planned, retagged } = self;
        match step {
            Step::Properties => write_properties(secret, current, planned).await,
            Step::Replicas => {
                let differ = current.replica != planned.replica;
                replication::converge(secret, current, planned).await.map(|()| differ)
            }
            Step::Tags => {
                let (current, wanted) = (&mut current.tagging.tags_all, &planned.tagging.tags_all);
                let changed = tags::write(secret.cx, *secret, current, wanted).await?;
                retagged.extend_from_slice(&changed);
                Ok(!changed.is_empty())
            }
            Step::Policy if planned.policy.is_empty() || current.policy.equivalent(&planned.policy) => {
                Ok(false)
            }
            Step::Policy => policy::write(secret.cx, *secret, &mut current.policy, &planned.policy, None)
                .await
                .map(|_| true),
        }
    }
}

async fn write_properties(
    secret: &Handle<'_>,
    current: &mut SecretResource,
    planned: &SecretResource,
) -> Result<bool> {
    let key = (!current.kms_key_id.serves(&planned.kms_key_id, &current.arn)).then_some(&planned.kms_key_id);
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
