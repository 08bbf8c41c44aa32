//! Making exactly one key.
//!
//! CreateKey has no idempotency token, so sending it again after a lost reply can make a second key. Each
//! key is therefore created with a unique marker tag, by which it is looked for before anything is resent.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use aws_sdk_kms::operation::create_key::builders::CreateKeyFluentBuilder;
use aws_sdk_kms::types::KeyMetadata;
use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::marker::{Marker, time_to_clean_up};
use crate::aws::tags::{CREATION_MARKER, Tags};
use crate::aws::{AwsError, Cx, LAG, OrMissing, pages};
use crate::kms::handle::{Handle, is_being_deleted, may_date_from, name_of, spec_of, tag_list};
use crate::managed::{consent, policy, presence};
use crate::policy::Document;
use crate::tfplugin::{Diagnostic, Result, now};
use crate::wait::Wait;

/// How long a key gets to show up before we conclude that it was not made.
const SEARCH: Duration = Duration::from_secs(20);
const MAX_SENDS_IN_DOUBT: usize = 3;
const KEYS_AT_ONCE: usize = 25;
const SHORTEST_DELETION_WINDOW: i32 = 7;

pub struct Creation<'a> {
    keys: Handle<'a>,
    request: CreateKeyFluentBuilder,
    policy: Option<Document>,
    tags: Tags,
    /// `None` if there is no room for it or it was refused.
    marker: Option<Marker>,
    started: Timestamp,
    /// When each request ended that may have made a key.
    doubts: Vec<Instant>,
    /// Whether a request followed one of those.
    resent: bool,
    /// Keys that are certainly not ours, and so need no second look.
    ruled_out: HashSet<String>,
}

enum Verdict {
    Ours(Box<KeyMetadata>),
    NotOurs,
    /// It looks like ours or may not be read, and no marker settles it.
    Candidate,
    /// Reads may not show all of it yet.
    LookAgain,
}

impl<'a> Creation<'a> {
    pub fn new(
        keys: Handle<'a>,
        request: CreateKeyFluentBuilder,
        policy: Option<Document>,
        tags: Tags,
    ) -> Self {
        let marker = Marker::beside(&tags);
        let (started, doubts, ruled_out) = (now(), Vec::new(), HashSet::new());
        Self { keys, request, policy, tags, marker, started, doubts, resent: false, ruled_out }
    }

    pub async fn send(&mut self) -> Result<KeyMetadata> {
        let cx = self.keys.cx;
        loop {
            let tags = Marker::add(self.marker.as_ref(), &self.tags);
            let request = self.request.clone().set_tags(tag_list(&tags)?);
            let attempt = || async {
                let reply = cx.write_once("kms:CreateKey", || request.clone().send()).await?;
                let key = reply.key_metadata.filter(|key| !key.key_id.is_empty());
                key.ok_or_else(|| AwsError::incomplete("kms:CreateKey").doubted())
            };
            match cx.wait_out_lag().retry(policy::names_unknown_principal, attempt).await {
                Ok(key) => return Ok(key),
                Err(error) if error.in_doubt => {
                    self.doubts.push(Instant::now());
                    if let Some(key) = self.recover(&error).await? {
                        return Ok(key);
                    }
                    self.resent = true;
                }
                Err(error) if self.resent => {
                    let doubt = "An earlier request went unanswered, and may have made the key.";
                    return Err(policy::explain_rejection(error, self.policy.as_ref())
                        .and(doubt)
                        .and(self.how_to_find()));
                }
                Err(error) if self.marker.is_some() && Marker::may_have_caused(&error) => {
                    self.marker = None;
                }
                Err(error) => return Err(policy::explain_rejection(error, self.policy.as_ref())),
            }
        }
    }

    /// The key that an unanswered request made, or `None` if it is safe to send another.
    async fn recover(&mut self, error: &AwsError) -> Result<Option<KeyMetadata>> {
        // Ctrl-C must not end the search: the key would be lost.
        let cx = self.keys.cx.shielded(self.keys.cx.budget.remaining().min(LAG));
        let mut wait = Wait::new(&cx.budget).at_most(SEARCH);
        let candidates = loop {
            let verdicts = self.survey(&cx).await.map_err(|failure| {
                error
                    .advising(format!("The key may exist, and looking for it failed too: {failure}."))
                    .and(self.how_to_find())
            })?;
            let mut candidates = Vec::new();
            for (id, verdict) in verdicts {
                match verdict {
                    Verdict::Ours(key) => return Ok(Some(*key)),
                    Verdict::Candidate => candidates.push(id),
                    Verdict::NotOurs | Verdict::LookAgain => {}
                }
            }
            if wait.pause("looking for the key that an unanswered CreateKey may have made").await.is_err() {
                break candidates;
            }
        };
        if !candidates.is_empty() {
            return Err(error.advising(format!(
                "The key may have been created, and it cannot be told apart from others. These are the candidates:\n  {}\n\n\
                 If one of them is new and in no state, import it as this resource. Otherwise apply again.",
                candidates.join("\n  ")
            )));
        }
        let may_resend = self.doubts.len() < MAX_SENDS_IN_DOUBT && !self.keys.cx.budget.is_stopped();
        if may_resend && self.marker.is_some() {
            return Ok(None);
        }
        Err(error.advising("No new key has shown up. Apply again.").and(self.how_to_find()))
    }

    fn how_to_find(&self) -> String {
        let sign = match &self.marker {
            Some(marker) => marker.sign(),
            None => format!("was created around {}", self.started.strftime("%F %R UTC")),
        };
        format!("If the key exists, it is in {} and {sign}. Import it as this resource.", self.keys.region)
    }

    /// Judges every key that has not been ruled out.
    async fn survey(&mut self, cx: &Cx) -> Result<BTreeMap<String, Verdict>, AwsError> {
        let keys = Handle { cx, ..self.keys.clone() };
        let page = |marker: Option<String>| {
            let request = keys.kms.list_keys().limit(1000).set_marker(marker);
            async move {
                let reply = cx.read("kms:ListKeys", || request.clone().send()).await?;
                Ok::<_, AwsError>((reply.keys.unwrap_or_default(), reply.next_marker))
            }
        };
        let listed = pages(page).await?.into_iter().filter_map(|key| key.key_id);
        let open: Vec<_> =
            listed.filter(|id| !self.ruled_out.contains(id)).map(|id| keys.other(&id)).collect();
        let mut verdicts = BTreeMap::new();
        for batch in open.chunks(KEYS_AT_ONCE) {
            for (key, verdict) in batch.iter().zip(join_all(batch.iter().map(|key| self.judge(key))).await) {
                let verdict = verdict
                    .or_else(|error| if error.is_denied() { Ok(Verdict::Candidate) } else { Err(error) })?;
                if matches!(verdict, Verdict::NotOurs) {
                    self.ruled_out.insert(key.id.clone());
                }
                verdicts.insert(key.id.clone(), verdict);
            }
        }
        Ok(verdicts)
    }

    async fn judge(&self, key: &Handle<'_>) -> Result<Verdict, AwsError> {
        let Some(metadata) = key.describe().await.or_missing()? else { return Ok(Verdict::LookAgain) };
        let looks_like_ours = may_date_from(&metadata, self.started.as_second())
            && !is_being_deleted(&metadata)
            && metadata.description().unwrap_or_default()
                == self.request.get_description().as_deref().unwrap_or_default()
            && spec_of(&metadata) == name_of(self.request.get_key_spec().as_ref());
        if !looks_like_ours {
            return Ok(Verdict::NotOurs);
        }
        let Some(marker) = &self.marker else { return Ok(Verdict::Candidate) };
        Ok(match marker.is_in(&key.tags().await.or_missing()?.unwrap_or_default()) {
            Some(true) => Verdict::Ours(Box::new(metadata)),
            Some(false) => Verdict::NotOurs,
            None => Verdict::LookAgain,
        })
    }

    /// Removes the marker, and any twin of the key that we keep. A failure is only a warning.
    pub async fn clean_up(mut self, kept: &KeyMetadata) {
        let cx = time_to_clean_up(self.keys.cx);
        if self.resent
            && let Err(error) = self.delete_twins(&cx, &kept.key_id).await
        {
            let advice =
                format!("Another key with the tag {CREATION_MARKER} may exist. It is unused: delete it.");
            cx.warn(error.into_warning("Could not rule out a second key").and(advice));
        }
        if let Some(marker) = self.marker {
            marker.remove(&self.keys.other(&kept.key_id)).await;
        }
    }

    /// A request may have made a key that took longer to show up than we looked. Keys are taken to show up
    /// in the order and at the intervals in which they were made.
    async fn delete_twins(&mut self, cx: &Cx, kept: &str) -> Result<()> {
        let mut wait = Wait::new(&cx.budget);
        let mut verdicts = self.survey(cx).await?;
        while !matches!(verdicts.remove(kept), Some(Verdict::Ours(_))) {
            wait.pause("the new key is not listed yet").await?;
            verdicts = self.survey(cx).await?;
        }
        // The key that we keep may come from the first unanswered request, and a twin from the last.
        if let [first, .., last] = self.doubts[..] {
            sleep((last - first).min(cx.budget.remaining())).await;
            verdicts = self.survey(cx).await?;
            verdicts.remove(kept);
        }
        for (id, verdict) in verdicts {
            let Verdict::Ours(_) = verdict else { continue };
            let key = Handle { cx, ..self.keys.other(&id) };
            let permit = consent::to_delete_what_is_empty();
            presence::look_until_sure(cx, || key.discard(&permit, SHORTEST_DELETION_WINDOW)).await?;
            cx.warn(Diagnostic::warning(
                "A second key was made, and is scheduled for deletion",
                format!("A request whose reply was lost made the key {id}, which showed up late. It was never used. There is nothing to do."),
            ));
        }
        Ok(())
    }
}
