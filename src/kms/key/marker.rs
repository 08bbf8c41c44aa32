//! The tag that proves that a key or a replica came from our own request, after the reply to that was lost.
//!
//! It is sent with the request, holds a random value, and is removed once the create has ended.

use std::time::Duration;

use crate::aws::tags::{CREATION_MARKER, MAX_TAGS, Tags};
use crate::aws::{AwsError, Cx, LAG};
use crate::kms::handle::Handle;
use crate::managed::Grace;

const CLEAN_UP_AFTER_STOP: Duration = Duration::from_secs(5);

pub struct Marker(String);

impl Marker {
    /// `None` if `tags` leave no room for it.
    pub fn beside(tags: &Tags) -> Option<Self> {
        (tags.len() < MAX_TAGS).then(|| Self(uuid::Uuid::new_v4().to_string()))
    }

    pub fn add(marker: Option<&Self>, tags: &Tags) -> Tags {
        tags.clone().into_iter().chain(marker.map(|it| (CREATION_MARKER.to_owned(), it.0.clone()))).collect()
    }

    /// The role, or the organisation's tag rules, may refuse nothing but the marker.
    pub fn may_have_caused(error: &AwsError) -> bool {
        !error.in_doubt && (error.is_denied() || error.is("TagException"))
    }

    /// `None` if `tags` hold no marker, which may be because reads lag.
    pub fn is_in(&self, tags: &Tags) -> Option<bool> {
        tags.get(CREATION_MARKER).map(|value| *value == self.0)
    }

    /// As a clause about the key.
    pub fn sign(&self) -> String {
        format!("has the tag {CREATION_MARKER} = {}", self.0)
    }

    /// A failure is only a warning.
    pub async fn remove(self, key: &Handle<'_>) {
        let cx = time_to_clean_up(key.cx);
        let key = Handle { cx: &cx, grace: Grace::starting_now(), state_is_fresh: false, ..key.clone() };
        if let Err(error) = key.remove_tags(vec![CREATION_MARKER.to_owned()]).await {
            let advice = format!(
                "The tag {CREATION_MARKER} is harmless, and never shows in `tags`. You may remove it."
            );
            cx.warn(error.advising(advice).into_warning(format!("A marker tag stays on {}", key.title())));
        }
    }
}

/// Ctrl-C shortens it, but does not end it.
pub fn time_to_clean_up(cx: &Cx) -> Cx {
    cx.shielded(cx.budget.remaining().min(if cx.budget.is_stopped() { CLEAN_UP_AFTER_STOP } else { LAG }))
}
