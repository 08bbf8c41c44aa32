//! `data "hardened_kms_keys"`.
//!
//! KMS cannot filter keys. The read lists the region's aliases and keys, drops the keys that their aliases rule out,
//! and then describes the rest in batches to apply the other filters.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_kms::types::{KeyManagerType, KeyState};
use futures_util::future::join_all;

use crate::aws::tags::{CREATION_MARKER, Tags};
use crate::aws::{Aws, AwsError, Cx, OrMissing, pages, region, timestamp};
use crate::kms::alias;
use crate::kms::handle::{Handle, enum_name, spec_of};
use crate::tfplugin::{Diagnostic, Lookup, Result, model};

const BATCH_SIZE: usize = 25;
const MAX_PAGE_SIZE: i32 = 1000;

model! {
    /// Finds the customer managed KMS keys of a region. A key must pass every filter that is set.
    pub struct KeysData {
        /// Only keys with an alias that starts with this, such as `alias/orders-`.
        alias_prefix: Option<String> = optional().check(alias::check_name),
        /// Only keys that have all of these tags.
        tags: Option<Tags> = optional(),
        /// Only keys in these states. Without it, keys that are pending deletion are found too.
        key_states: Option<BTreeSet<String>> = optional().one_of(KeyState::values().iter().copied()),
        /// If true, only keys that still have the marker tag of their creation, as after a killed run. If false, only others.
        unfinished: Option<bool> = optional(),
        /// Leaves out the keys that this caller may not read, with a warning. Without it, such a key is an error.
        skip_unreadable: Option<bool> = optional(),
        region: String = region::argument(),
        /// The region.
        id: String = computed(),
        /// The keys, sorted by id.
        keys: Vec<FoundKey> = computed(),
        /// The `id` of each of `keys`, in the same order.
        ids: Vec<String> = computed(),
        /// The `arn` of each of `keys`, in the same order.
        arns: Vec<String> = computed(),
    }
}

model! {
    /// A key that was found.
    pub struct FoundKey {
        /// The key's id.
        id: String = computed(),
        /// The key's ARN.
        arn: String = computed(),
        /// The names of its aliases.
        aliases: BTreeSet<String> = computed(),
        /// What the key is for.
        description: String = computed(),
        /// Its state, such as `Enabled` or `PendingDeletion`.
        key_state: String = computed(),
        /// The kind of key material.
        key_spec: String = computed(),
        /// The operations that the key is for.
        key_usage: String = computed(),
        /// Where its material comes from, such as `AWS_KMS` or `EXTERNAL`.
        origin: String = computed(),
        /// Whether it is a multi-region key.
        multi_region: bool = computed(),
        /// When it was created, in RFC 3339.
        creation_date: Option<String> = computed(),
        /// When it will be deleted, in RFC 3339, if that is scheduled.
        deletion_date: Option<String> = computed(),
        /// Its tags, without those that the provider's `ignore_tags` covers.
        tags: Tags = computed(),
        /// Whether it still has the marker tag of its creation.
        unfinished: bool = computed(),
    }
}

impl Lookup for KeysData {
    type Provider = Aws;

    const NOUN: &'static str = "KMS keys";

    fn label(&self) -> &str {
        ""
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let kms = Handle::open(cx, "", &self.region).await?;
        let candidates = Vec::from_iter(self.candidates(&kms).await?);
        let (mut keys, mut denied) = (Vec::new(), Vec::new());
        for batch in candidates.chunks(BATCH_SIZE) {
            let answers = join_all(
                batch.iter().map(|(id, aliases)| self.describe_if_matching(kms.with_id(id), aliases)),
            )
            .await;
            for ((id, _), answer) in batch.iter().zip(answers) {
                match answer.or_missing() {
                    Err(error) if error.is_denied() => denied.push((id.as_str(), error)),
                    answer => keys.extend(answer?.flatten()),
                }
            }
        }
        if let Some((_, first)) = denied.first() {
            let ids = Vec::from_iter(denied.iter().map(|(id, _)| *id)).join("\n  ");
            let error = Diagnostic::from(first.clone()).and(format!("These keys may not be read:\n  {ids}"));
            if self.skip_unreadable != Some(true) {
                return Err(error.and("To go on without them, set `skip_unreadable = true`."));
            }
            cx.warn(error.into_warning("Some KMS keys are left out"));
        }
        Ok(Self {
            ids: keys.iter().map(|key| key.id.clone()).collect(),
            arns: keys.iter().map(|key| key.arn.clone()).collect(),
            keys,
            id: kms.region.clone(),
            region: kms.region,
            ..self
        })
    }
}

impl KeysData {
    /// The keys that their aliases do not rule out, each with its aliases.
    async fn candidates(&self, keys: &Handle<'_>) -> Result<BTreeMap<String, BTreeSet<String>>, AwsError> {
        let mut candidates = BTreeMap::<_, BTreeSet<_>>::new();
        for alias in pages(|marker| alias::list_page(keys.cx, &keys.kms, None, marker)).await? {
            if let Some(key) = alias.target_key_id {
                candidates.entry(key).or_default().extend(alias.alias_name);
            }
        }
        if self.alias_prefix.is_none() {
            let page = |marker| async move {
                let request = keys.kms.list_keys().limit(MAX_PAGE_SIZE).set_marker(marker);
                let reply = keys.cx.read("kms:ListKeys", || request.clone().send()).await?;
                Ok::<_, AwsError>((reply.keys.unwrap_or_default(), reply.next_marker))
            };
            for id in pages(page).await?.into_iter().filter_map(|key| key.key_id) {
                candidates.entry(id).or_default();
            }
        }
        candidates.retain(|_, aliases| {
            let has = |prefix: &str| aliases.iter().any(|alias| alias.starts_with(prefix));
            !has(alias::RESERVED_PREFIX) && self.alias_prefix.as_deref().is_none_or(has)
        });
        Ok(candidates)
    }

    /// `None` if a filter rules the key out.
    async fn describe_if_matching(
        &self,
        key: Handle<'_>,
        aliases: &BTreeSet<String>,
    ) -> Result<Option<FoundKey>, AwsError> {
        let live = key.describe().await?;
        let key_state = enum_name(live.key_state());
        if live.key_manager() == Some(&KeyManagerType::Aws)
            || self.key_states.as_ref().is_some_and(|states| !states.contains(&key_state))
        {
            return Ok(None);
        }
        let tags = key.tags().await?;
        let unfinished = tags.contains_key(CREATION_MARKER);
        let passes = self.tags.iter().flatten().all(|(name, value)| tags.get(name) == Some(value))
            && self.unfinished.is_none_or(|wanted| wanted == unfinished);
        Ok(passes.then(|| FoundKey {
            id: live.key_id.clone(),
            arn: live.arn().unwrap_or_default().to_owned(),
            aliases: aliases.clone(),
            description: live.description().unwrap_or_default().to_owned(),
            key_state,
            key_spec: spec_of(&live),
            key_usage: enum_name(live.key_usage()),
            origin: enum_name(live.origin()),
            multi_region: live.multi_region() == Some(true),
            creation_date: timestamp(live.creation_date()),
            deletion_date: timestamp(live.deletion_date()),
            tags: key.cx.provider.tags.visible(tags),
            unfinished,
        }))
    }
}
