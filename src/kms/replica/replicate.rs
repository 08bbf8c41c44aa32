//! Making a replica, and telling whose it is if the region has one already.
//!
//! A region holds one replica of a key, so ReplicateKey is safe to repeat. But after a lost reply, "already exists"
//! may mean our own first request or someone else's. Only the [`Marker`] tells.

use std::time::Duration;

use aws_sdk_kms::types::KeyMetadata;

use super::{ReplicaKey, how_to_import};
use crate::aws::{AwsError, if_true};
use crate::kms::handle::{Handle, explain_key_state, is_being_deleted, tag_list};
use crate::kms::key::marker::Marker;
use crate::managed::policy::{self, PolicyText};
use crate::policy::Document;
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::{Probe, Wait};

/// How long the tags of a replica that reads show may take to show too.
const TIME_FOR_TAGS: Duration = Duration::from_secs(20);

impl ReplicaKey {
    /// The new replica, with the marker to remove from it. Or an old one that is pending deletion and may be restored.
    pub(in crate::kms) async fn replicate(
        &self,
        replica: &Handle<'_>,
    ) -> Result<(KeyMetadata, Option<Marker>)> {
        let policy = (!self.core.policy.is_empty()).then(|| self.core.policy.document()).transpose()?;
        let mut marker = Marker::beside(&self.tagging.tags_all);
        let error = loop {
            match self.send(replica, policy.as_ref(), marker.as_ref()).await? {
                Ok(metadata) => return Ok((metadata, marker)),
                Err(error) if marker.is_some() && Marker::may_have_caused(&error) => marker = None,
                Err(error) => break error,
            }
        };
        if error.is("AlreadyExistsException") {
            self.examine_existing(replica, &error, marker).await
        } else if error.in_doubt {
            Err(Diagnostic::from(error).and(how_to_find(replica, marker.as_ref())))
        } else if error.is("MalformedPolicyDocumentException") {
            Err(policy::explain_rejection(error, policy.as_ref()))
        } else {
            Err(explain_key_state(error))
        }
    }

    /// The inner result is that of ReplicateKey.
    async fn send<'a>(
        &self,
        replica: &Handle<'a>,
        policy: Option<&Document>,
        marker: Option<&Marker>,
    ) -> Result<Result<KeyMetadata, AwsError>> {
        let (cx, tags) = (replica.cx, &tag_list(&Marker::add(marker, &self.tagging.tags_all))?);
        let send = |primary: Handle<'a>| async move {
            let request = (primary.kms.replicate_key().key_id(&primary.id).replica_region(&replica.region))
                .description(&self.description)
                .set_policy(policy.map(Document::to_json))
                .set_bypass_policy_lockout_safety_check(if_true(self.core.bypass_policy_lockout_safety_check))
                .set_tags(tags.clone());
            let sent = primary.patiently(|| cx.write("kms:ReplicateKey", || request.clone().send())).await;
            sent.map_err(|error| error.sent_to(&primary.region))
        };
        let reply = Handle::open(cx, &self.primary_key_arn, "").await?.at_primary(send).await;
        Ok(reply.and_then(|reply| {
            reply.replica_key_metadata.ok_or_else(|| AwsError::incomplete("kms:ReplicateKey").doubted())
        }))
    }

    async fn examine_existing(
        &self,
        replica: &Handle<'_>,
        error: &AwsError,
        marker: Option<Marker>,
    ) -> Result<(KeyMetadata, Option<Marker>)> {
        // Ctrl-C must not end this: a replica of ours would be lost.
        let cx = replica.cx.shielded(replica.cx.budget.remaining());
        let replica = &Handle { cx: &cx, ..replica.clone() };
        let cannot_tell = |marker| error.advising(how_to_find(replica, marker));
        // One stale read would take a deleted replica for a live one, or the reverse.
        let probe =
            || async { Ok::<_, Diagnostic>(Probe::Ready(replica.patiently(|| replica.describe()).await?)) };
        let same = |a: &KeyMetadata, b: &KeyMetadata| is_being_deleted(a) == is_being_deleted(b);
        let existing =
            cx.wait_out_lag().until_steady(probe, same).await.map_err(|_| cannot_tell(marker.as_ref()))?;
        if is_being_deleted(&existing) {
            return match cx.provider.restores(self.core.restore_if_deleted) {
                true => Ok((existing, None)),
                false => Err(error.advising(
                    "The region's replica is scheduled for deletion. Set `restore_if_deleted = true` to take it back.",
                )),
            };
        }
        let is_ours = match &marker {
            _ if !error.in_doubt => false,
            Some(marker) => has_marker(replica, marker).await.map_err(|_| cannot_tell(Some(marker)))?,
            None => return Err(cannot_tell(None)),
        };
        if is_ours {
            return Ok((existing, marker));
        }
        Err(error.advising(format!(
            "The region has a replica already, which this apply did not make. If no other state has it: {}",
            how_to_import(replica)
        )))
    }
}

async fn has_marker(replica: &Handle<'_>, marker: &Marker) -> Result<bool, AwsError> {
    let mut wait = Wait::new(&replica.cx.budget).at_most(TIME_FOR_TAGS);
    loop {
        if let Some(is_ours) = marker.is_in(&replica.patiently(|| replica.tags()).await?) {
            return Ok(is_ours);
        }
        if wait.pause("the replica shows no marker tag").await.is_err() {
            return Ok(false);
        }
    }
}

fn how_to_find(replica: &Handle<'_>, marker: Option<&Marker>) -> String {
    let sign = marker.map_or_else(|| "is in no other state".to_owned(), Marker::sign);
    format!("If {} has a replica that {sign}, this apply made it. {}", replica.region, how_to_import(replica))
}
