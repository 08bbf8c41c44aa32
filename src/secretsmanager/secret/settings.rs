//! Reading and writing a secret's description, key, tags and policy.

use aws_sdk_secretsmanager::types::Tag;

use super::{EncryptionKey, SecretResource, replicas};
use crate::aws::tags::{self, Tags};
use crate::aws::{name, presence};
use crate::secretsmanager::handle::{Described, Handle, tags_of};
use crate::tfplugin::{Attr, Result};

impl SecretResource {
    /// Everything that DescribeSecret tells, but for the tags.
    pub(super) fn record(&mut self, secret: &Handle<'_>, live: &Described) {
        self.arn = live.arn().unwrap_or(&self.id).to_owned();
        (self.id, self.region) = (self.arn.clone(), secret.region.clone());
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

    let wanted_tags = cx.provider.tags.all(&planned.tags);
    let (removed, written) = tags::changes(&current.tags_all, &wanted_tags);
    if !removed.is_empty() {
        let request = client.untag_resource().secret_id(&secret.id).set_tag_keys(Some(removed.clone()));
        secret.write("secretsmanager:UntagResource", || request.clone().send()).await?;
        current.tags_all.retain(|key, _| wanted_tags.contains_key(key));
    }
    if !written.is_empty() {
        let request = client.tag_resource().secret_id(&secret.id).set_tags(tag_list(&written));
        secret.write("secretsmanager:TagResource", || request.clone().send()).await?;
    }
    (current.tags, current.tags_all) = (planned.tags.clone(), wanted_tags);

    if !planned.policy.is_empty() && !current.policy.equivalent(&planned.policy) {
        secret.put_policy(&planned.policy, None).await?;
        current.policy = planned.policy.clone();
        secret.confirm_policy(&before.policy, &current.policy).await;
    }

    let new_description = before.description != current.description;
    let shows = |live: &Described| {
        let live_tags = tags_of(live);
        (!new_description || live.description().unwrap_or_default() == current.description)
            && (!new_key
                || !EncryptionKey::from(live.kms_key_id().unwrap_or_default()).equivalent(&before.kms_key_id))
            && removed.iter().chain(written.keys()).all(|key| live_tags.get(key) == current.tags_all.get(key))
    };
    if new_description || new_key || before.tags_all != current.tags_all {
        presence::await_visible(cx, || async { Ok(secret.look().await?.filter(shows)) }).await;
    }
    Ok(())
}
