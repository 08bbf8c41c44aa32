//! Why an object is to go, and whether it may.
//!
//! Core does not tell a provider why it destroys something. These signs do, alike in Terraform and OpenTofu:
//!
//! | Cause | Sign |
//! |---|---|
//! | `destroy` | The destroy is planned in a process that refreshes nothing and plans nothing else |
//! | A removed or renamed block | Any other plan of a destroy |
//! | `-replace` | The plan of a create gets the private data of a plan in which we asked for no replacement |
//! | A changed argument | We ask for the replacement ourselves |
//! | A taint | The delete gets the private data of a create's plan, and none of its own |
//!
//! The plan leaves its verdict as a [`Removal`] in the private data, which reaches the delete. The delete judges again,
//! after a fresh look. Only under `create_before_destroy` does core drop that data: it plans the old object's destroy
//! anew during the apply, and the verdict then comes from the record of the run.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::claims::{self, Part};
use super::consent::{self, Contents, DeleteRequest, Deletion, Permit, Refusal};
use super::private::{instance, private};
use super::run::{Entry, Status, run};
use super::{AwsResource, Effort, HoldsData, LastUse, Loss, Protection, adapter, under_key};
use crate::aws::Cx;
use crate::tfplugin::{Diagnostic, Draft, Model, Plan, Result, now};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// The `destroy` command.
    Command,
    /// Also what no plan has told us of.
    #[default]
    Removed,
    Replaced,
    Tainted,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Removal {
    pub cause: Cause,
    /// Whatever the configuration asked for that the delete cannot see.
    request: Option<DeleteRequest>,
    /// `None` unless the delete is to take something that holds data.
    asset: Option<DataAtRisk>,
    /// Whether the configuration has `deletion_protection`.
    is_protected: bool,
    /// What another resource had claimed by then, for an apply that does not find the journal.
    pub taken: BTreeSet<Part>,
    /// The commands that planned it.
    pub plans: Vec<String>,
}

impl Removal {
    fn new(cx: &Cx, cause: Cause, asset: Option<DataAtRisk>) -> Self {
        Self { cause, asset, plans: vec![run(cx, |run| run.command_id())], ..Self::default() }
    }

    /// Whether it takes data and leaves the rest of the configuration standing.
    pub fn deletes_data(&self) -> bool {
        self.asset.is_some() && self.cause != Cause::Command
    }

    pub fn asks_for_a_new_one(&self) -> bool {
        self.request == Some(DeleteRequest::Replace)
    }

    pub fn title(&self) -> &str {
        self.asset.as_ref().map_or("", |asset| &asset.title)
    }

    pub fn arn(&self) -> &str {
        self.asset.as_ref().map_or("", |asset| &asset.arn)
    }

    fn leave(&self, cx: &Cx) {
        private(cx, |it| it.removal = Some(self.clone()));
    }
}

/// Takes the verdict out of the private data, where it must not outlast its apply.
pub(super) fn take(cx: &Cx) -> Option<Removal> {
    private(cx, |it| it.removal.take())
}

/// A destroy that was taken for the `destroy` command. Under `-refresh=false`, a later plan can prove that wrong.
pub struct Presumed {
    otherwise: Entry,
    refusal: Option<Diagnostic>,
}

/// Comes first in the plan of anything but a destroy.
pub(super) fn note_ordinary_plan(cx: &Cx) -> Result<()> {
    let presumed = run(cx, |run| {
        run.process.has_planned = true;
        std::mem::take(&mut run.process.presumed)
    });
    for Presumed { otherwise, refusal } in presumed {
        refusal.map_or(Ok(()), Err)?;
        let removal = otherwise.removal().cloned().unwrap_or_default();
        run(cx, |run| run.record(otherwise));
        under_key::plan_removal(cx, &removal)?;
    }
    Ok(())
}

pub(super) async fn plan_destroy<R: AwsResource>(cx: &Cx, state: &R) -> Result<()> {
    let mut removal = why_destroyed(cx, DataAtRisk::at_stake(state));
    // What the ordinary plan before a `destroy` has claimed is about to go as well.
    if removal.cause != Cause::Command {
        removal.taken = claims::taken(cx, state, &removal.plans);
    }
    if removal.taken.contains(&Part::Whole) {
        removal.asset = None;
    }
    let mut refusal = None;
    match (state.facts().loss, &removal.asset) {
        (Loss::Setting(warning), _) if removal.taken.is_empty() => cx.warn(warning),
        (Loss::Data(data), Some(asset)) => {
            let effort = if removal.cause == Cause::Command { Effort::Once } else { Effort::UntilSure };
            let verdict = asset.permit(cx, data, &removal, Protection::of(state), effort).await;
            if removal.cause == Cause::Command {
                let requested = Removal { request: Some(DeleteRequest::Destroy), ..removal.clone() };
                asset.permit(cx, data, &requested, Protection::of(state), effort).await?;
                refusal = verdict.err();
            } else {
                verdict?;
            }
            asset.warn_of_deletion(cx, data).await?;
        }
        _ => {}
    }
    if removal.cause == Cause::Command {
        let otherwise = Status::Removed(Removal { cause: Cause::Removed, ..removal.clone() });
        let presumed = Presumed { otherwise: claims::entry(cx, state, otherwise), refusal };
        removal.request = Some(DeleteRequest::Destroy);
        claims::record(cx, state, Status::Removed(removal.clone()));
        removal.leave(cx);
        // Another resource may have been planned while we looked at this one.
        let is_wrong = run(cx, |run| {
            run.process.presumed.push(presumed);
            run.process.has_planned
        });
        return if is_wrong { note_ordinary_plan(cx) } else { Ok(()) };
    }
    claims::record(cx, state, Status::Removed(removal.clone()));
    removal.leave(cx);
    under_key::plan_removal(cx, &removal)
}

fn why_destroyed(cx: &Cx, asset: Option<DataAtRisk>) -> Removal {
    let (own, removal) = (instance(cx), Removal::new(cx, Cause::Removed, asset));
    run(cx, |run| {
        if cx.has_refreshed() {
            return removal;
        }
        let earlier = run.latest(|all| all.of(&own).cloned()).and_then(|it| it.removal().cloned());
        match earlier {
            Some(earlier) if earlier.cause == Cause::Replaced && run.process.has_created => {
                Removal { asset: removal.asset, ..earlier }
            }
            // An object that an earlier apply deposed.
            Some(earlier) if earlier.cause == Cause::Removed => {
                Removal { plans: [earlier.plans, removal.plans].concat(), ..removal }
            }
            _ if run.process.has_planned => removal,
            _ => {
                // Only the ordinary plan before a `destroy` is shown the configuration.
                let is_protected =
                    run.entries().of(&own).and_then(Entry::kept).is_some_and(|it| it.is_protected);
                Removal { cause: Cause::Command, is_protected, ..removal }
            }
        }
    })
}

pub(super) fn is_protected<R: AwsResource>(plan: &Plan<R>) -> bool {
    Protection::configured(&plan.config).deletion_protection
        || plan.prior.as_ref().is_some_and(|it| Protection::of(it).deletion_protection)
}

/// For the plan of a create or an update. Core may yet make a replacement of either without telling us.
pub(super) fn prepare<R: AwsResource>(cx: &Cx, plan: &Plan<R>) {
    let force_destroy = Protection::configured(&plan.config).force_destroy;
    let (cause, request) = match plan.prior {
        Some(_) => (Cause::Replaced, Some(DeleteRequest::Replace)),
        None => (Cause::Tainted, force_destroy.then_some(DeleteRequest::ForceDestroy)),
    };
    let is_protected = is_protected(plan);
    let asset = plan.prior.as_ref().and_then(DataAtRisk::at_stake);
    Removal { request, is_protected, ..Removal::new(cx, cause, asset) }.leave(cx);
}

/// For a replacement that a changed argument forces.
pub(super) async fn plan_replacement<R: AwsResource>(cx: &Cx, plan: &Plan<R>, prior: &R) -> Result<()> {
    let force_destroy = Protection::configured(&plan.config).force_destroy;
    let request = match R::asks_for_replacement(plan) {
        true => Some(DeleteRequest::Replace),
        false => force_destroy.then_some(DeleteRequest::ForceDestroy),
    };
    let is_protected = is_protected(plan);
    let removal =
        Removal { request, is_protected, ..Removal::new(cx, Cause::Replaced, DataAtRisk::at_stake(prior)) };
    match (prior.facts().loss, &removal.asset) {
        (Loss::Setting(warning), _) => cx.warn(warning),
        (Loss::Data(data), Some(asset)) => {
            // The block is still there, so its `force_destroy` counts and not that of the state.
            let protection = Protection { force_destroy: false, ..Protection::of(prior) };
            let cause = format!("The replacement comes from a change to {}.", plan.replacing().join(", "));
            asset
                .permit(cx, data, &removal, protection, Effort::UntilSure)
                .await
                .map_err(|it| it.and(cause))?;
            asset.warn_of_deletion(cx, data).await?;
        }
        _ => {}
    }
    claims::record(cx, prior, Status::Removed(removal.clone()));
    removal.leave(cx);
    under_key::plan_removal(cx, &removal)
}

/// For the plan of a create that has its predecessor's private data. If we did not ask for that, it is `-replace`.
pub(super) async fn plan_replacing_create<R: AwsResource>(cx: &Cx) -> Result<()> {
    let Some((removal, own)) = private(cx, |it| it.removal.clone().zip(it.instance.clone())) else {
        return Ok(());
    };
    let Some(entry) = run(cx, |run| run.entries().of(&own).filter(|it| it.kept().is_some()).cloned()) else {
        return Ok(());
    };
    let blank = R::default();
    if let (Loss::Data(data), Some(asset)) = (blank.facts().loss, &removal.asset) {
        asset.permit(cx, data, &removal, Protection::default(), Effort::Once).await?;
        asset.require_idle(cx, data).await?;
    }
    run(cx, |run| run.record(Entry { status: Status::Removed(removal.clone()), ..entry }));
    under_key::plan_removal(cx, &removal)
}

/// The verdict that the plan left for this delete.
pub(super) fn take_for_delete(cx: &Cx) -> Removal {
    let (removal, own) = (take(cx).unwrap_or_default(), instance(cx));
    if removal.cause != Cause::Command {
        return removal;
    }
    let entries = run(cx, |run| run.select(&removal.plans, |all| Vec::from_iter(all.of(&own))));
    entries.iter().find_map(Entry::removal).cloned().unwrap_or(removal)
}

/// Judges again, at the delete.
pub(super) async fn permit_delete<R: AwsResource>(
    cx: &Cx,
    state: &R,
    removal: Removal,
) -> Result<Permit<Deletion>> {
    let removal = Removal { asset: DataAtRisk::at_stake(state), ..removal };
    let (Loss::Data(data), Some(asset)) = (state.facts().loss, &removal.asset) else {
        // It tells a type with some parts that are data whether their deletion was asked for.
        let permit = consent::to_delete(removal.request, false, Contents::Nothing);
        return Ok(permit.unwrap_or_else(|_| consent::to_delete_what_is_empty()));
    };
    let mut protection = Protection::of(state);
    protection.force_destroy &= matches!(removal.cause, Cause::Command | Cause::Removed);
    let permit = asset.permit(cx, data, &removal, protection, Effort::UntilSure).await?;
    asset.require_idle(cx, data).await?;
    under_key::require_unused(cx, &removal).await?;
    Ok(permit)
}

impl Protection {
    fn of(state: &impl Model) -> Self {
        state.part()
    }

    /// What is unknown counts as protected, and as no consent.
    fn configured<M: Model>(config: &Draft<M>) -> Self {
        Self {
            deletion_protection: Self::deletion_protection
                .within()
                .is_some_and(|it| config.get(it) != Some(false)),
            force_destroy: Self::force_destroy.within().is_some_and(|it| config.get(it) == Some(true)),
        }
    }
}

/// Something whose deletion can cost data.
#[derive(Clone, Serialize, Deserialize)]
pub struct DataAtRisk {
    /// Such as `secret "db" in eu-west-1`.
    pub title: String,
    /// Empty for what exists only in the state, which `safeguards` do not protect.
    pub arn: String,
    /// What else `allow_destroy` may call it.
    pub names: Vec<String>,
    pub is_recoverable: bool,
}

impl DataAtRisk {
    /// `None` unless it holds data. What is scheduled for deletion is never touched, so nothing of it is at stake.
    fn at_stake<R: AwsResource>(state: &R) -> Option<Self> {
        let facts = state.facts();
        let Loss::Data(data) = facts.loss else { return None };
        let (arn, name) = match R::OWNER {
            None => (facts.object_arn.to_owned(), facts.label.to_owned()),
            Some(_) => (String::new(), adapter::id_of(state)),
        };
        let asset = Self {
            title: adapter::title(state),
            arn,
            names: vec![name],
            is_recoverable: data.is_recoverable(),
        };
        (!data.is_scheduled_for_deletion()).then_some(asset)
    }

    /// Looks at what it holds only if that decides.
    async fn permit(
        &self,
        cx: &Cx,
        data: &dyn HoldsData,
        removal: &Removal,
        mut protection: Protection,
        effort: Effort,
    ) -> Result<Permit<Deletion>> {
        protection.deletion_protection |= removal.is_protected;
        if let Some(permit) = self.judge(cx, removal.request, protection.clone(), Contents::Data)? {
            return Ok(permit);
        }
        let refusal = || self.not_requested(data.cost(), removal.cause);
        let contents = data.contents(cx, effort).await.map_err(|error| {
            refusal()
                .and(format!("It may be empty, but what it holds could not be looked up. {}", error.detail))
        })?;
        self.judge(cx, None, protection, contents)?.ok_or_else(refusal)
    }

    /// For a deletion within an update, whose `contents` are known.
    pub fn allow(
        &self,
        cx: &Cx,
        request: Option<DeleteRequest>,
        protection: Protection,
        contents: Contents,
    ) -> Result<Permit<Deletion>> {
        self.judge(cx, request, protection, contents)?.ok_or_else(|| self.not_requested("", Cause::Replaced))
    }

    /// The gate, with the provider's `safeguards`. `None` if it takes a request that nobody has made.
    fn judge(
        &self,
        cx: &Cx,
        request: Option<DeleteRequest>,
        protection: Protection,
        contents: Contents,
    ) -> Result<Option<Permit<Deletion>>> {
        let Some(safeguards) = &cx.provider.safeguards else {
            return Err(self.refusal(
                "The provider's `safeguards` are not known until apply, and may protect it. Apply what they depend on \
                 first, with -target.",
            ));
        };
        let is_forced = protection.force_destroy || safeguards.force_destroy == Some(true);
        let request = match self.is_named_in_allow_destroy(cx) {
            true => Some(DeleteRequest::AllowDestroy),
            false => request.or(is_forced.then_some(DeleteRequest::ForceDestroy)),
        };
        let is_safeguarded = safeguards.deletion_protection == Some(true) && !self.arn.is_empty();
        let why = match consent::to_delete(
            request,
            is_safeguarded || protection.deletion_protection,
            contents,
        ) {
            Ok(permit) => return Ok(Some(permit)),
            Err(Refusal::NotRequested) => return Ok(None),
            Err(Refusal::Protected) if is_safeguarded => {
                "It has `deletion_protection`, from the provider's `safeguards`."
            }
            Err(Refusal::Protected) => {
                "It has `deletion_protection`. To destroy or replace it, first apply `deletion_protection = false` with \
                 no other change to it."
            }
        };
        Err(self.refusal(format!(
            "{why} If it is tainted, run `terraform untaint` on it. To stop managing it and leave it in AWS, use a \
             `removed` block with `destroy = false`."
        ))
        .and(self.way_past_protection()))
    }

    /// For a plan: says when it was last used, and refuses if that is too recent.
    pub async fn warn_of_deletion(&self, cx: &Cx, data: &dyn HoldsData) -> Result<()> {
        if self.arn.is_empty() {
            return Ok(());
        }
        let found = match self.require_idle(cx, data).await? {
            Some(found) => Ok(Some(found)),
            None => data.last_use(cx, &self.arn, Effort::Once).await,
        };
        let last_use = match found {
            Ok(found) => found.map(|it| it.description).unwrap_or_default(),
            Err(error) => format!("When it was last used is unknown: {}", error.detail),
        };
        let mut warning = Diagnostic::warning(format!("This plan deletes {}", self.title), last_use);
        if !self.is_recoverable {
            warning = warning.and("It goes at once, beyond recovery.");
        }
        if self.is_named_in_allow_destroy(cx) {
            warning = warning.and("No protection holds, since `allow_destroy` names it.");
        }
        cx.warn(warning);
        Ok(())
    }

    /// Enforces `protect_if_used_within_days`. `None` if there was nothing to look for.
    pub async fn require_idle(&self, cx: &Cx, data: &dyn HoldsData) -> Result<Option<LastUse>> {
        let Some(days) = self.required_idle_days(cx) else { return Ok(None) };
        let refusal = |why: String| self.refusal(why).and(self.way_past_protection());
        let found = data.last_use(cx, &self.arn, Effort::UntilSure).await.map_err(|error| {
            refusal(format!(
                "`protect_if_used_within_days` keeps it while its last use is unknown: {}",
                error.detail
            ))
        })?;
        let since = now().as_second() - i64::from(days) * 24 * 3600;
        match found {
            Some(LastUse { by: Some(by), description }) if by > since => Err(refusal(format!(
                "{description} That is within the {days} days of `protect_if_used_within_days`."
            ))),
            idle => Ok(idle),
        }
    }

    pub fn required_idle_days(&self, cx: &Cx) -> Option<i32> {
        let days = cx.provider.safeguards.as_ref()?.protect_if_used_within_days;
        days.filter(|_| !self.arn.is_empty() && !self.is_named_in_allow_destroy(cx))
    }

    fn is_named_in_allow_destroy(&self, cx: &Cx) -> bool {
        let allowed = cx.provider.safeguards.iter().flat_map(|all| all.allow_destroy.iter().flatten());
        allowed.into_iter().any(|name| *name == self.arn || self.names.contains(name))
    }

    fn refusal(&self, why: impl Into<String>) -> Diagnostic {
        Diagnostic::error(format!("Cannot destroy {}", self.title), why)
    }

    fn allow_destroy(&self) -> String {
        let name = self.names.first().filter(|_| self.arn.is_empty()).unwrap_or(&self.arn);
        format!("  allow_destroy = [{name:?}]")
    }

    fn way_past_protection(&self) -> String {
        format!(
            "To let it go in spite of every protection, add this to the provider's `safeguards` block:\n{}",
            self.allow_destroy()
        )
    }

    fn not_requested(&self, cost: &str, cause: Cause) -> Diagnostic {
        const MOVED: &str = "If its block was renamed, or its index or key has shifted, keep it with:\n  \
                             moved {\n    from = OLD_ADDRESS\n    to   = NEW_ADDRESS\n  }";
        const REMOVED: &str = "To stop managing it and leave it as it is:\n  \
                               removed {\n    from = OLD_ADDRESS\n    lifecycle {\n      destroy = false\n    }\n  }";
        const UNTAINT: &str = "If it is tainted, keep it with:\n  terraform untaint ADDRESS";
        const UNDO: &str = "To keep it, undo the change, or add the new one as a second resource. `-replace` cannot \
                            be told from an edit while an argument forces the replacement too.";
        let ways: &[&str] = match cause {
            Cause::Command | Cause::Removed => &[MOVED, REMOVED, UNTAINT],
            Cause::Replaced => &[UNDO, MOVED],
            Cause::Tainted => &[UNTAINT],
        };
        let force = match (self.arn.is_empty(), cause) {
            (true, _) => "",
            (_, Cause::Replaced | Cause::Tainted) => "\nOr set `force_destroy = true` on the resource.",
            _ => "\nOr put its block back with `force_destroy = true`, apply, and remove it again.",
        };
        self.refusal(format!("It holds data, and nothing has asked for its deletion. {cost}"))
            .and(ways.join("\n\n"))
            .and(format!(
                "To delete it, add this to the provider's `safeguards` block:\n{}{force}",
                self.allow_destroy()
            ))
            .and("`terraform destroy` first makes an ordinary plan, which this stops too. `-refresh=false` skips that.")
    }
}

/// Removing members reads the secret, which `protect_if_used_within_days` would then take for a use. They go with it.
pub(super) fn goes_with_its_secret(cx: &Cx, state: &impl AwsResource) -> bool {
    let facts = state.facts();
    cx.provider.safeguards.as_ref().is_some_and(|all| all.protect_if_used_within_days.is_some())
        && facts.claim.parts.iter().any(|part| matches!(part, Part::Member(_)))
        && claims::is_whole_being_removed(cx, facts.object_arn)
}
