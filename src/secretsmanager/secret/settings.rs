//! Reading and writing a secret's description, key, tags and policy.

use aws_sdk_secretsmanager::types::Tag;

use super::model::{EncryptionKey, SecretResource};
use super::replicas;
use crate::aws::tags::Tags;
use crate::managed::tags::{self, Taggable};
use crate::managed::{name, policy, presence};
use crate::secretsmanager::handle::{Described, Handle, tags_of};
use crate::tfplugin::{Attr, Result};

pub const OWN_POLICY: &str = "the secret's own `policy` argument";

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
        self.kms_key_id = live.kms_key_id().unwrap_or_default().into();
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

/// Writes what differs, recording each write in `current`, and waits until reads show it.
pub async fn converge(
    secret: &Handle<'_>,
    current: &mut SecretResource,
    planned: &SecretResource,
) -> Result<()> {
    let (cx, client, before) = (secret.cx, &secret.client, current.clone());
    let new_key = !current.kms_key_id.equivalent(&planned.kms_key_id);
    if new_key || current.description != planned.description {
        let request = client.update_secret().secret_id(&secret.id).description(&planned.description);
        let request = request.set_kms_key_id(new_key.then(|| planned.kms_key_id.to_string()));
        secret.write("secretsmanager:UpdateSecret", || request.clone().send()).await?;
        (current.description, current.kms_key_id) = (planned.description.clone(), planned.kms_key_id.clone());
    }

    let retagged = tags::write(cx, secret, &mut current.tagging.tags_all, &planned.tagging.tags_all).await?;
    if !planned.policy.is_empty() && !current.policy.equivalent(&planned.policy) {
        policy::write(cx, secret, &mut current.policy, &planned.policy, None).await?;
    }

    let new_description = before.description != current.description;
    let shows = |live: &Described| {
        (!new_description || live.description().unwrap_or_default() == current.description)
            && (!new_key
                || !EncryptionKey::from(live.kms_key_id().unwrap_or_default()).equivalent(&before.kms_key_id))
            && tags::lagging(&retagged, &current.tagging.tags_all, &tags_of(live)).is_none()
    };
    if new_description || new_key || !retagged.is_empty() {
        presence::await_visible(cx, || async { Ok(secret.look().await?.filter(shows)) }).await;
    }
    Ok(())
}
