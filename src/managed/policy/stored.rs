//! Writing a policy, and recognising it in the form that AWS stores.

use std::future::Future;

use super::text::{PolicyText, explain, mean_the_same};
use crate::aws::{AwsError, Cause, Cx, OrMissing};
use crate::managed::presence;
use crate::managed::private::{StoredForm, with_private};
use crate::policy::Document;
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Probe;

/// A key or a secret, with the calls that read and write its policy.
pub trait Holder: Sync {
    type Policy: PolicyText;
    /// The argument that has AWS check a policy, or not.
    type Guard: Send;

    fn title(&self) -> String;
    fn policy(&self) -> impl Future<Output = Result<Self::Policy, AwsError>> + Send;
    /// Returns the object's ARN, if AWS tells it.
    fn put_policy(
        &self,
        policy: &Self::Policy,
        guard: Self::Guard,
    ) -> impl Future<Output = Result<Option<String>>> + Send;
}

fn warn_of_stored_form(cx: &Cx, sent: &str, stored: &str) {
    cx.warn(Diagnostic::warning(
        "AWS stores the policy in another form",
        format!(
            "In AWS's copy, {}.\n\nThis form is accepted as the configured policy, and any further change shows \
             as drift. To end this warning, write the policy the way that AWS stores it.",
            explain(sent, stored)
        ),
    ));
}

/// The body of both kinds of policy resource: writes `wanted` over the `current` policy, and confirms it. For a
/// create, `current` is whatever a read showed. Returns the object's ARN, if AWS tells it.
pub async fn write<H: Holder>(
    cx: &Cx,
    holder: &H,
    current: &mut H::Policy,
    wanted: &H::Policy,
    guard: H::Guard,
) -> Result<Option<String>> {
    let arn = holder.put_policy(wanted, guard).await?;
    with_private(cx, |it| it.displaced_policy = None);
    confirm(cx, holder, &std::mem::replace(current, wanted.clone()), wanted).await;
    Ok(arn)
}

/// AWS has accepted the policy by now, so failing to see it is a warning.
pub async fn confirm<H: Holder>(cx: &Cx, holder: &H, previous: &H::Policy, sent: &H::Policy) {
    if let Err(error) = await_stored(cx, holder, previous, sent).await {
        presence::warn_unconfirmed(cx, &format!("the policy of {}", holder.title()), error);
    }
}

/// Reads until AWS steadily shows something other than the `previous` policy, and judges what that is.
async fn await_stored<P: PolicyText>(
    cx: &Cx,
    holder: &impl Holder<Policy = P>,
    previous: &P,
    sent: &P,
) -> Result<()> {
    let previous_form = with_private(cx, |it| it.stored_policy.take());
    let is_previous = |stored: &P| {
        stored.equivalent(previous)
            || previous_form.as_ref().is_some_and(|form| mean_the_same(&form.stored, stored))
    };
    let probe = || async {
        Ok::<_, Diagnostic>(match holder.policy().await.or_missing()? {
            None => Probe::Pending("reads do not find it yet".to_owned()),
            Some(stored) if is_previous(&stored) && !stored.equivalent(sent) => Probe::Pending(format!(
                "reads still show the previous policy, in which {}",
                explain(sent, &stored)
            )),
            Some(stored) if reads_with_ids(sent, &stored) => Probe::Pending(
                "reads show a role or user as its unique id, as they can while it is new".to_owned(),
            ),
            Some(stored) => Probe::Ready(stored),
        })
    };
    let stored = cx.wait_out_lag().until_steady(probe, P::equivalent).await?;
    presence::note_seen(cx);
    if stored.equivalent(sent) {
        return Ok(());
    }
    match (Document::parse(sent), Document::parse(&stored)) {
        (Ok(ours), Ok(theirs)) if ours.tolerates_rewrite(&theirs) => {
            with_private(cx, |it| {
                it.stored_policy = Some(StoredForm { sent: ours.to_json(), stored: theirs.to_json() })
            });
            warn_of_stored_form(cx, sent, &stored);
            Ok(())
        }
        _ => Err(Diagnostic::failure(format!(
            "In AWS's copy, {}.\n\nThe next plan shows this as drift. Check whether something else writes this policy.",
            explain(sent, &stored)
        ))),
    }
}

fn reads_with_ids(sent: &str, stored: &str) -> bool {
    matches!((Document::parse(sent), Document::parse(stored)), (Ok(sent), Ok(stored)) if sent.reads_with_ids(&stored))
}

/// Brings the policy in the state up to date with the one that AWS holds.
pub fn refresh<P: PolicyText>(cx: &Cx, known: &mut P, live: &P) {
    if known.equivalent(live) {
        return;
    }
    match with_private(cx, |it| it.stored_policy.clone()) {
        Some(form) if mean_the_same(&form.sent, known) && mean_the_same(&form.stored, live) => {
            warn_of_stored_form(cx, known, live);
        }
        _ => *known = minified(live),
    }
}

fn own<P: PolicyText>(cx: &Cx, known: &P) -> P {
    with_private(cx, |it| it.displaced_policy.clone()).map_or_else(|| known.clone(), |own| P::from(&own))
}

/// [`refresh`] for a policy resource, which remembers what it wrote.
pub fn refresh_own<P: PolicyText>(cx: &Cx, known: &mut P, live: &P) {
    let own = own(cx, known);
    refresh(cx, known, live);
    let is_displaced = !own.is_empty() && !known.equivalent(&own);
    with_private(cx, |it| it.displaced_policy = is_displaced.then(|| own.to_string()));
}

/// Whether a destroy must leave the live policy, since someone else wrote it. A role that may not read it cannot tell.
pub async fn is_anothers<H: Holder>(cx: &Cx, holder: &H, known: &H::Policy) -> Result<bool> {
    let own = own(cx, known);
    let removable = || async {
        let live = match holder.policy().await {
            Err(error) if matches!(error.cause, Cause::Denied | Cause::Refused) => return Ok(Some(())),
            read => read?,
        };
        let mut recognised = own.clone();
        refresh(cx, &mut recognised, &live);
        let lost_a_principal = reads_with_ids(&own, &live);
        Ok((live.is_none() || recognised == own || lost_a_principal).then_some(()))
    };
    // One stale read would pass the policy before ours off as someone else's.
    let is_anothers = presence::look_until_sure(cx, removable).await?.is_none();
    if is_anothers {
        cx.warn(Diagnostic::warning(
            format!("The policy of {} stays", holder.title()),
            "It is not the one that this resource wrote, so it is left as it is. If nothing manages it, review it in AWS.",
        ));
    }
    Ok(is_anothers)
}

/// AWS's copy, whose layout and order vary from read to read, in one fixed spelling.
pub fn minified<P: PolicyText>(live: &P) -> P {
    Document::parse(live).map_or_else(|_| live.clone(), |document| P::from(&document.to_json()))
}
