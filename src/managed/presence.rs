//! The one place that decides that an object is gone. A resource that leaves the state is created anew,
//! so neither a stale read nor credentials for another account may pass for absence.

use std::future::Future;
use std::time::Duration;

use super::private::{Created, with_private};
use super::run::with_run;
use crate::aws::{Arn, Command, Cx};
use crate::tfplugin::{Diagnostic, Result, now};
use crate::wait::{GaveUp, Probe, Wait};

/// For this long after a create, AWS may still deny that the object exists.
const YOUNG_SECONDS: i64 = 15 * 60;
/// How much longer we look for an object that young.
const SEARCH_FOR_YOUNG: Duration = Duration::from_secs(8);

/// Runs a create, after which the object counts as young.
pub(super) async fn creating(cx: &Cx, create: impl Future<Output = Result<()>>) -> Result<()> {
    with_private(cx, |it| it.created = Some(Created { at: now().as_second(), seen: false }));
    let created = create.await;
    with_private(cx, |it| it.created.iter_mut().for_each(|created| created.at = now().as_second()));
    created
}

/// Whether this provider created the object, as opposed to taking it over.
pub fn is_our_creation(cx: &Cx) -> bool {
    with_private(cx, |it| it.created.is_some())
}

pub fn note_seen(cx: &Cx) {
    with_private(cx, |it| it.created.iter_mut().for_each(|created| created.seen = true));
}

/// Waits until a read shows what we have just written, so that what depends on it finds it. The write is
/// accepted by then, so not seeing it is only a warning.
pub async fn await_visible<T, F>(cx: &Cx, look: impl Fn() -> F) -> Option<T>
where
    F: Future<Output = Result<Option<T>>>,
{
    let probe = || async {
        Ok::<_, Diagnostic>(
            look().await?.map_or_else(|| Probe::Pending("reads do not show it yet".to_owned()), Probe::Ready),
        )
    };
    let found = cx.wait_out_lag().until(probe).await;
    found.inspect(|_| note_seen(cx)).map_err(|error| warn_unconfirmed(cx, "the change", error)).ok()
}

pub fn warn_unconfirmed(cx: &Cx, what: &str, error: Diagnostic) {
    cx.warn(
        error
            .into_warning(format!("Could not confirm {what}"))
            .and("AWS accepted the change, and it is recorded."),
    );
}

/// Whether the caller is the first in this run to report this key's or secret's deletion, so that the user is warned
/// once. Core refreshes a key or secret before its parts, so they warn only if the configuration does not manage it.
pub fn first_to_report_deletion(cx: &Cx, arn: &str) -> bool {
    let call = cx.call_id();
    with_run(cx, |run| *run.process.reporters.entry(arn.to_owned()).or_insert(call) == call)
}

/// `restore` is the command that undoes the deletion.
pub fn warn_of_owner_deletion(cx: &Cx, owner: &str, restore: &Command) {
    cx.warn(Diagnostic::warning(
        format!("The deletion of {owner} is scheduled"),
        format!(
            "It cannot be used, and what this configuration manages of it will go with it. To keep it, run:\n{restore}\n\n\
             To let it go, remove what belongs to it from the configuration."
        ),
    ));
}

/// What `look` finds, or `None` once five answers over two seconds agree that there is nothing.
///
/// `look` may also be a delete, which is then repeated until it succeeds or the object is certainly gone.
pub async fn look_until_sure<T, F>(cx: &Cx, look: impl Fn() -> F) -> Result<Option<T>>
where
    F: Future<Output = Result<Option<T>>>,
{
    enum Ended<T> {
        Found(T),
        Failed(Diagnostic),
    }
    impl<T> From<GaveUp> for Ended<T> {
        fn from(gave_up: GaveUp) -> Self {
            Self::Failed(gave_up.into())
        }
    }
    cx.end_first_read();
    let absent = || async {
        look().await.map_err(Ended::Failed)?.map_or(Ok(Probe::Ready(())), |found| Err(Ended::Found(found)))
    };
    match Wait::new(&cx.budget).until_steady(absent, PartialEq::eq).await {
        Ok(()) => Ok(None),
        Err(Ended::Found(found)) => Ok(Some(found)),
        Err(Ended::Failed(error)) => Err(error),
    }
}

/// [`look_until_sure`] for something that the user names, whose absence is an error.
pub async fn expect<T, F>(cx: &Cx, what: &str, region: &str, look: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<Option<T>>>,
{
    look_until_sure(cx, look).await?.ok_or_else(|| {
        Diagnostic::failure(format!(
            "There is no {what} in {region}. Check the name or id, the region and the account."
        ))
    })
}

/// [`look_until_sure`] for an object in the state: `None` only if it is certainly gone. `arn` tells its account,
/// unless `look` names the account itself.
pub async fn find<T, F>(cx: &Cx, arn: Option<&str>, look: impl Fn() -> F) -> Result<Option<T>>
where
    F: Future<Output = Result<Option<T>>>,
{
    // A shared read may be stale, so it can confirm that an object exists, but never that it is gone.
    if cx.shares_reads()
        && let Some(found) = look().await?
    {
        note_seen(cx);
        return Ok(Some(found));
    }
    let young = with_private(cx, |it| it.created)
        .filter(|created| now().as_second().saturating_sub(created.at) < YOUNG_SECONDS);
    let mut search =
        Wait::new(&cx.budget).at_most(if young.is_some() { SEARCH_FOR_YOUNG } else { Duration::ZERO });
    loop {
        if let Some(found) = look_until_sure(cx, &look).await? {
            note_seen(cx);
            return Ok(Some(found));
        }
        match search.pause("an object that was just created is not visible").await {
            Ok(()) => {}
            Err(gave_up) if gave_up.stopped && young.is_some() => return Err(gave_up.into()),
            Err(_) => break,
        }
    }
    if young.is_some_and(|created| !created.seen) {
        return Err(uncertain(&format!(
            "It was created minutes ago, and no read has shown it yet. Wait, and run the command again: {} minutes \
             after the create, it counts as gone.",
            YOUNG_SECONDS / 60
        )));
    }
    if let Some(arn) = arn {
        require_same_account(cx, arn).await?;
    }
    Ok(None)
}

async fn require_same_account(cx: &Cx, arn: &str) -> Result<()> {
    let Some(Arn { account, region, .. }) = Arn::parse(arn) else {
        return Err(uncertain(
            "The state does not say which account it is in. Check the credentials and the region.",
        ));
    };
    match cx.account(region).await? {
        Some(caller) if caller != account => Err(uncertain(&format!(
            "It belongs to the account {account}, but the credentials are for {caller}. Use credentials for {account}."
        ))),
        _ => Ok(()),
    }
}

fn uncertain(why: &str) -> Diagnostic {
    Diagnostic::failure(format!("AWS does not find it, but that does not prove that it is gone. {why}"))
        .and("It stays in the state. If it really was deleted, remove it with `terraform state rm`.")
}
