//! Creates exactly one key, even if a reply is lost.
//!
//! CreateKey has no idempotency token, so resending it can create a second key. Each request therefore carries a
//! [`Marker`] tag with a random value. After a lost reply, [`Creation::send`] searches the region for a key with that
//! tag, and resends only if it finds none. [`Creation::clean_up`] then removes the tag, and schedules the deletion of
//! any duplicate that appeared after the search.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use aws_sdk_kms::operation::create_key::builders::CreateKeyFluentBuilder;
use aws_sdk_kms::types::KeyMetadata;
use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use crate::aws::tags::{CREATION_MARKER, MAX_TAGS, Tags};
use crate::aws::{AwsError, Cx, LAG, OrMissing, pages};
use crate::kms::handle::{Handle, enum_name, is_pending_deletion, may_be_created_since, spec_of, tag_list};
use crate::managed::{Grace, consent, policy, presence};
use crate::policy::Document;
use crate::tfplugin::{Diagnostic, Result, now};
use crate::wait::Wait;

/// How long to search for a key before concluding that it was not created.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_LOST_REPLIES: usize = 3;
const BATCH_SIZE: usize = 25;
const SHORTEST_DELETION_WINDOW: i32 = 7;

pub struct Creation<'a> {
    keys: Handle<'a>,
    request: CreateKeyFluentBuilder,
    policy: Option<Document>,
    tags: Tags,
    /// `None` if the key has no room for another tag, or if KMS refused the marker.
    marker: Option<Marker>,
    started: Timestamp,
    /// The time of each failed request that may still have created a key.
    lost_replies: Vec<Instant>,
    /// Whether the request was sent again after a lost reply.
    resent: bool,
    /// Keys that are certainly not ours, and so need no second look.
    ruled_out: HashSet<String>,
}

/// Whether a key in the region came from our request.
enum Verdict {
    Ours(Box<KeyMetadata>),
    NotOurs,
    /// The key may be ours: either it matches and we sent no marker, or we may not read it.
    Candidate,
    /// The key or its tags are not visible yet.
    NotVisibleYet,
}

impl<'a> Creation<'a> {
    pub fn new(
        keys: Handle<'a>,
        request: CreateKeyFluentBuilder,
        policy: Option<Document>,
        tags: Tags,
    ) -> Self {
        let marker = Marker::new_if_room(&tags);
        let (started, lost_replies, ruled_out) = (now(), Vec::new(), HashSet::new());
        Self { keys, request, policy, tags, marker, started, lost_replies, resent: false, ruled_out }
    }

    pub async fn send(&mut self) -> Result<KeyMetadata> {
        let cx = self.keys.cx;
        loop {
            let tags = Marker::add(self.marker.as_ref(), &self.tags);
            let request = self.request.clone().set_tags(tag_list(&tags)?);
            let attempt = || async {
                let reply = cx.write_once("kms:CreateKey", || request.clone().send()).await?;
                let key = reply.key_metadata.filter(|key| !key.key_id.is_empty());
                key.ok_or_else(|| AwsError::incomplete("kms:CreateKey").mark_in_doubt())
            };
            match cx.wait_out_lag().retry(policy::names_unknown_principal, attempt).await {
                Ok(key) => return Ok(key),
                Err(error) if error.in_doubt => {
                    self.lost_replies.push(Instant::now());
                    if let Some(key) = self.recover(&error).await? {
                        return Ok(key);
                    }
                    self.resent = true;
                }
                Err(error) if self.resent => {
                    let note = "An earlier request went unanswered, and may have made the key.";
                    return Err(policy::explain_rejection(error, self.policy.as_ref())
                        .and(note)
                        .and(self.how_to_find()));
                }
                Err(error) if self.marker.is_some() && Marker::may_have_caused(&error) => {
                    self.marker = None;
                }
                Err(error) => return Err(policy::explain_rejection(error, self.policy.as_ref())),
            }
        }
    }

    /// Returns the key that the unanswered request created, or `None` if it is safe to send the request again.
    async fn recover(&mut self, error: &AwsError) -> Result<Option<KeyMetadata>> {
        // Ctrl-C must not end the search, or the key would never reach the state.
        let cx = self.keys.cx.shielded(self.keys.cx.budget.remaining().min(LAG));
        let mut wait = Wait::new(&cx.budget).at_most(SEARCH_TIMEOUT);
        let candidates = loop {
            let verdicts = self.classify_keys(&cx).await.map_err(|failure| {
                error
                    .with_advice(format!("The key may exist, and looking for it failed too: {failure}."))
                    .and(self.how_to_find())
            })?;
            let mut candidates = Vec::new();
            for (id, verdict) in verdicts {
                match verdict {
                    Verdict::Ours(key) => return Ok(Some(*key)),
                    Verdict::Candidate => candidates.push(id),
                    Verdict::NotOurs | Verdict::NotVisibleYet => {}
                }
            }
            if wait.pause("looking for the key that an unanswered CreateKey may have made").await.is_err() {
                break candidates;
            }
        };
        if !candidates.is_empty() {
            return Err(error.with_advice(format!(
                "The key may have been created, and it cannot be told apart from others. These are the candidates:\n  {}\n\n\
                 If one of them is new and in no state, import it as this resource. Otherwise apply again.",
                candidates.join("\n  ")
            )));
        }
        let may_resend = self.lost_replies.len() < MAX_LOST_REPLIES && !self.keys.cx.budget.is_stopped();
        if may_resend && self.marker.is_some() {
            return Ok(None);
        }
        Err(error.with_advice("No new key has shown up. Apply again.").and(self.how_to_find()))
    }

    fn how_to_find(&self) -> String {
        let clue = match &self.marker {
            Some(marker) => marker.clue(),
            None => format!("was created around {}", self.started.strftime("%F %R UTC")),
        };
        format!("If the key exists, it is in {} and {clue}. Import it as this resource.", self.keys.region)
    }

    /// Classifies every key in the region that has not been ruled out.
    async fn classify_keys(&mut self, cx: &Cx) -> Result<BTreeMap<String, Verdict>, AwsError> {
        let keys = Handle { cx, ..self.keys.clone() };
        let page = |marker: Option<String>| {
            let request = keys.kms.list_keys().limit(1000).set_marker(marker);
            async move {
                let reply = cx.read("kms:ListKeys", || request.clone().send()).await?;
                Ok::<_, AwsError>((reply.keys.unwrap_or_default(), reply.next_marker))
            }
        };
        let listed = pages(page).await?.into_iter().filter_map(|key| key.key_id);
        let undecided: Vec<_> =
            listed.filter(|id| !self.ruled_out.contains(id)).map(|id| keys.with_id(&id)).collect();
        let mut verdicts = BTreeMap::new();
        for batch in undecided.chunks(BATCH_SIZE) {
            for (key, verdict) in batch.iter().zip(join_all(batch.iter().map(|key| self.classify(key))).await)
            {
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

    async fn classify(&self, key: &Handle<'_>) -> Result<Verdict, AwsError> {
        let Some(metadata) = key.describe().await.or_missing()? else { return Ok(Verdict::NotVisibleYet) };
        let looks_like_ours = may_be_created_since(&metadata, self.started.as_second())
            && !is_pending_deletion(&metadata)
            && metadata.description().unwrap_or_default()
                == self.request.get_description().as_deref().unwrap_or_default()
            && spec_of(&metadata) == enum_name(self.request.get_key_spec().as_ref());
        if !looks_like_ours {
            return Ok(Verdict::NotOurs);
        }
        let Some(marker) = &self.marker else { return Ok(Verdict::Candidate) };
        Ok(match marker.is_in(&key.tags().await.or_missing()?.unwrap_or_default()) {
            Some(true) => Verdict::Ours(Box::new(metadata)),
            Some(false) => Verdict::NotOurs,
            None => Verdict::NotVisibleYet,
        })
    }

    /// Removes the marker from the `kept` key, and schedules the deletion of any duplicate. A failure is only a
    /// warning.
    pub async fn clean_up(mut self, kept: &KeyMetadata) {
        let cx = clean_up_context(self.keys.cx);
        if self.resent
            && let Err(error) = self.delete_duplicates(&cx, &kept.key_id).await
        {
            let advice =
                format!("Another key with the tag {CREATION_MARKER} may exist. It is unused: delete it.");
            cx.warn(error.into_warning("Could not rule out a second key").and(advice));
        }
        if let Some(marker) = self.marker {
            marker.remove(&self.keys.with_id(&kept.key_id)).await;
        }
    }

    /// A request may have created a key that became visible only after the search ended. This assumes that keys
    /// become visible in the order, and at the intervals, in which they were created.
    async fn delete_duplicates(&mut self, cx: &Cx, kept: &str) -> Result<()> {
        let mut wait = Wait::new(&cx.budget);
        let mut verdicts = self.classify_keys(cx).await?;
        while !matches!(verdicts.remove(kept), Some(Verdict::Ours(_))) {
            wait.pause("the new key is not listed yet").await?;
            verdicts = self.classify_keys(cx).await?;
        }
        // The kept key may come from the first unanswered request and a duplicate from the last, so wait for as long
        // as those were apart.
        if let [first, .., last] = self.lost_replies[..] {
            sleep((last - first).min(cx.budget.remaining())).await;
            verdicts = self.classify_keys(cx).await?;
            verdicts.remove(kept);
        }
        for (id, verdict) in verdicts {
            let Verdict::Ours(_) = verdict else { continue };
            let key = Handle { cx, ..self.keys.with_id(&id) };
            let permit = consent::to_delete_what_is_empty();
            presence::look_until_sure(cx, || {
                key.schedule_deletion_silently(&permit, SHORTEST_DELETION_WINDOW)
            })
            .await?;
            cx.warn(Diagnostic::warning(
                "A second key was made, and is scheduled for deletion",
                format!(
                    "A request whose reply was lost created the key {id}, which appeared only after the \
                     request had been sent again. It was never used. There is nothing to do."
                ),
            ));
        }
        Ok(())
    }
}

/// A tag with a random value, which proves after a lost reply that a key or replica came from our own request. It is
/// sent with the request, and removed when the create ends.
pub struct Marker(String);

impl Marker {
    /// `None` if `tags` leave no room for it.
    pub fn new_if_room(tags: &Tags) -> Option<Self> {
        (tags.len() < MAX_TAGS).then(|| Self(uuid::Uuid::new_v4().to_string()))
    }

    pub fn add(marker: Option<&Self>, tags: &Tags) -> Tags {
        tags.clone().into_iter().chain(marker.map(|it| (CREATION_MARKER.to_owned(), it.0.clone()))).collect()
    }

    /// Whether the marker alone may have caused the error: the caller's role or a tag policy may forbid the tag.
    pub fn may_have_caused(error: &AwsError) -> bool {
        !error.in_doubt && (error.is_denied() || error.is("TagException"))
    }

    /// `None` if `tags` hold no marker, which may be because reads lag.
    pub fn is_in(&self, tags: &Tags) -> Option<bool> {
        tags.get(CREATION_MARKER).map(|value| *value == self.0)
    }

    /// How a user can recognise the key, worded to follow "the key".
    pub fn clue(&self) -> String {
        format!("has the tag {CREATION_MARKER} = {}", self.0)
    }

    /// Removes the tag. A failure is only a warning.
    pub async fn remove(self, key: &Handle<'_>) {
        let cx = clean_up_context(key.cx);
        let key = Handle { cx: &cx, grace: Grace::starting_now(), state_just_changed: false, ..key.clone() };
        if let Err(error) = key.remove_tags(vec![CREATION_MARKER.to_owned()]).await {
            let advice = format!(
                "The tag {CREATION_MARKER} is harmless, and never shows in `tags`. You may remove it."
            );
            cx.warn(error.with_advice(advice).into_warning(format!("A marker tag stays on {}", key.title())));
        }
    }
}

/// A context for cleaning up. Ctrl-C shortens its deadline, but does not cancel it.
fn clean_up_context(cx: &Cx) -> Cx {
    const AFTER_STOP: Duration = Duration::from_secs(5);
    cx.shielded(cx.budget.remaining().min(if cx.budget.is_stopped() { AFTER_STOP } else { LAG }))
}
