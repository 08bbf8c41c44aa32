//! Why an object is to go: the user's request, or the side effect of an edit.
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
//! The plan saves its verdict as a [`Removal`] in the private data, which core hands to the delete. Plan and delete
//! both ask [`DataAtRisk::permit`], the delete after a fresh read. Only under `create_before_destroy` does core drop
//! that data: it plans the old object's destroy again during the apply, and the verdict then comes from the record of
//! the run.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::at_risk::DataAtRisk;
use super::claims::{self, Part};
use super::consent::{self, Contents, DeleteRequest, Deletion, Permit};
use super::private::{instance_id, with_private};
use super::run::{Entry, Status, with_run};
use super::{AwsResource, Effort, Loss, Protection, under_key};
use crate::aws::Cx;
use crate::tfplugin::{Diagnostic, Draft, Model, Plan, Result};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// The `destroy` command.
    DestroyCommand,
    /// Its block is gone or renamed. It is the default, since it grants nothing.
    #[default]
    Removed,
    Replaced,
    Tainted,
}

/// The plan's verdict: why the object is to go, and who asked. It reaches the delete in the private data.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Removal {
    pub cause: Cause,
    /// A request that the plan saw. The delete is shown neither the configuration nor the command.
    pub request: Option<DeleteRequest>,
    /// `None` unless the delete is to take something that holds data.
    at_risk: Option<DataAtRisk>,
    /// Whether the configuration has `deletion_protection`.
    pub is_protected: bool,
    /// What another resource had claimed by then, for an apply that does not find the journal.
    pub claimed_by_others: BTreeSet<Part>,
    /// The ids of the CLI commands that planned it, whose journals the delete reads.
    pub plans: Vec<String>,
}

impl Removal {
    fn new(cx: &Cx, cause: Cause, at_risk: Option<DataAtRisk>) -> Self {
        Self { cause, at_risk, plans: vec![with_run(cx, |run| run.command_id())], ..Self::default() }
    }

    /// Whether it takes data and leaves the rest of the configuration standing.
    pub fn deletes_data(&self) -> bool {
        self.at_risk.is_some() && self.cause != Cause::DestroyCommand
    }

    pub fn asks_for_a_new_one(&self) -> bool {
        self.request == Some(DeleteRequest::Replace)
    }

    pub fn title(&self) -> &str {
        self.at_risk.as_ref().map_or("", |at_risk| &at_risk.title)
    }

    pub fn arn(&self) -> &str {
        self.at_risk.as_ref().map_or("", |at_risk| &at_risk.arn)
    }

    fn save(&self, cx: &Cx) {
        with_private(cx, |it| it.removal = Some(self.clone()));
    }
}

/// For every call but the delete. The verdict must not outlast its apply.
pub(super) fn discard_verdict(cx: &Cx) {
    with_private(cx, |it| it.removal = None);
}

/// A destroy that we took for the `destroy` command. A removed block under `-refresh=false` looks the same, until
/// core plans some other resource.
pub struct PresumedDestroy {
    /// The entry and the refusal that apply if it turns out to be a removed block.
    otherwise: Entry,
    refusal: Option<Diagnostic>,
}

/// Comes first in the plan of a create or an update, which proves that the command is not `destroy`. Its error is
/// about the resources whose destroys were presumed, since their own plans are over.
pub(super) fn recheck_presumed_destroys(cx: &Cx) -> Result<()> {
    let presumed = with_run(cx, |run| {
        run.process.has_planned = true;
        std::mem::take(&mut run.process.presumed)
    });
    let mut refusals = presumed.iter().filter_map(|it| it.refusal.clone());
    if let Some(first) = refusals.next() {
        let all = refusals.fold(first, |all, next| all.and(format!("{} either.", next.summary)));
        return Err(all.about_another_resource());
    }
    for PresumedDestroy { otherwise, .. } in presumed {
        let removal = otherwise.removal().cloned().unwrap_or_default();
        with_run(cx, |run| run.record(otherwise));
        under_key::require_no_dependents_at_plan(cx, &removal).map_err(Diagnostic::about_another_resource)?;
    }
    Ok(())
}

pub(super) async fn plan_destroy<R: AwsResource>(cx: &Cx, state: &R) -> Result<()> {
    let mut removal = why_destroyed(cx, DataAtRisk::of(state));
    // What the ordinary plan before a `destroy` has claimed is about to go as well.
    if removal.cause != Cause::DestroyCommand {
        removal.claimed_by_others = claims::claimed_by_others(cx, state, &removal.plans);
    }
    if removal.claimed_by_others.contains(&Part::Whole) {
        removal.at_risk = None;
    }
    let mut refusal = None;
    match (state.facts().loss, &removal.at_risk) {
        (Loss::Setting(warning), _) if removal.claimed_by_others.is_empty() => cx.warn(warning),
        (Loss::Data(data), Some(at_risk)) => {
            let effort =
                if removal.cause == Cause::DestroyCommand { Effort::Once } else { Effort::UntilSure };
            let if_unrequested = at_risk.permit(cx, data, &removal, Protection::of(state), effort).await;
            if removal.cause == Cause::DestroyCommand {
                // It may yet prove to be a removed block, so that refusal is kept for `recheck_presumed_destroys`.
                let requested = Removal { request: Some(DeleteRequest::Destroy), ..removal.clone() };
                at_risk.permit(cx, data, &requested, Protection::of(state), effort).await?;
                refusal = if_unrequested.err();
            } else {
                if_unrequested?;
            }
            at_risk.require_idle_and_warn(cx, data).await?;
        }
        _ => {}
    }
    if removal.cause == Cause::DestroyCommand {
        let otherwise = Status::Removed(Removal { cause: Cause::Removed, ..removal.clone() });
        let presumed = PresumedDestroy { otherwise: claims::entry(cx, state, otherwise), refusal };
        removal.request = Some(DeleteRequest::Destroy);
        claims::record(cx, state, Status::Removed(removal.clone()));
        removal.save(cx);
        // Another resource may have been planned while we looked at this one.
        let is_wrong = with_run(cx, |run| {
            run.process.presumed.push(presumed);
            run.process.has_planned
        });
        return if is_wrong { recheck_presumed_destroys(cx) } else { Ok(()) };
    }
    claims::record(cx, state, Status::Removed(removal.clone()));
    removal.save(cx);
    under_key::require_no_dependents_at_plan(cx, &removal)
}

fn why_destroyed(cx: &Cx, at_risk: Option<DataAtRisk>) -> Removal {
    let (own, removal) = (instance_id(cx), Removal::new(cx, Cause::Removed, at_risk));
    with_run(cx, |run| {
        // `destroy` plans its deletes in a process that refreshes nothing, so this is a removed or renamed block.
        if cx.has_refreshed() {
            return removal;
        }
        let earlier = run.latest(|all| all.of(&own).cloned()).and_then(|it| it.removal().cloned());
        match earlier {
            Some(earlier) if earlier.cause == Cause::Replaced && run.process.has_created => {
                Removal { at_risk: removal.at_risk, ..earlier }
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
                Removal { cause: Cause::DestroyCommand, is_protected, ..removal }
            }
        }
    })
}

pub(super) fn is_protected<R: AwsResource>(plan: &Plan<R>) -> bool {
    Protection::configured(&plan.config).deletion_protection
        || plan.prior.as_ref().is_some_and(|it| Protection::of(it).deletion_protection)
}

/// Core turns an update into a replacement for `-replace`, and a create into one for a taint, without telling us. So
/// the plan of each saves the verdict for a delete that may follow.
pub(super) fn plan_possible_replacement<R: AwsResource>(cx: &Cx, plan: &Plan<R>) {
    let force_destroy = Protection::configured(&plan.config).force_destroy;
    let (cause, request) = match plan.prior {
        Some(_) => (Cause::Replaced, Some(DeleteRequest::Replace)),
        None => (Cause::Tainted, force_destroy.then_some(DeleteRequest::ForceDestroy)),
    };
    let is_protected = is_protected(plan);
    let at_risk = plan.prior.as_ref().and_then(DataAtRisk::of);
    Removal { request, is_protected, ..Removal::new(cx, cause, at_risk) }.save(cx);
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
        Removal { request, is_protected, ..Removal::new(cx, Cause::Replaced, DataAtRisk::of(prior)) };
    match (prior.facts().loss, &removal.at_risk) {
        (Loss::Setting(warning), _) => cx.warn(warning),
        (Loss::Data(data), Some(at_risk)) => {
            // The block is still there, so its `force_destroy` counts and not that of the state.
            let protection = Protection { force_destroy: false, ..Protection::of(prior) };
            let cause = format!("The replacement comes from a change to {}.", plan.replacing().join(", "));
            at_risk
                .permit(cx, data, &removal, protection, Effort::UntilSure)
                .await
                .map_err(|it| it.and(cause))?;
            at_risk.require_idle_and_warn(cx, data).await?;
        }
        _ => {}
    }
    claims::record(cx, prior, Status::Removed(removal.clone()));
    removal.save(cx);
    under_key::require_no_dependents_at_plan(cx, &removal)
}

/// For the plan of a create that has its predecessor's private data. If we did not ask for that, it is `-replace`.
pub(super) async fn plan_replacing_create<R: AwsResource>(cx: &Cx) -> Result<()> {
    let Some((removal, own)) = with_private(cx, |it| it.removal.clone().zip(it.instance.clone())) else {
        return Ok(());
    };
    let Some(entry) = with_run(cx, |run| run.entries().of(&own).filter(|it| it.kept().is_some()).cloned())
    else {
        return Ok(());
    };
    let blank = R::default();
    if let (Loss::Data(data), Some(at_risk)) = (blank.facts().loss, &removal.at_risk) {
        at_risk.permit(cx, data, &removal, Protection::default(), Effort::Once).await?;
        at_risk.require_idle(cx, data).await?;
    }
    with_run(cx, |run| run.record(Entry { status: Status::Removed(removal.clone()), ..entry }));
    under_key::require_no_dependents_at_plan(cx, &removal)
}

/// The verdict that the plan left for this delete.
pub(super) fn verdict_for_delete(cx: &Cx) -> Removal {
    let (removal, own) = (with_private(cx, |it| it.removal.take()).unwrap_or_default(), instance_id(cx));
    if removal.cause != Cause::DestroyCommand {
        return removal;
    }
    let entries = with_run(cx, |run| run.select(&removal.plans, |all| Vec::from_iter(all.of(&own))));
    entries.iter().find_map(Entry::removal).cloned().unwrap_or(removal)
}

/// Decides again at the delete, with the plan's request: a secret may have been filled since, and a key used. For a
/// taint, and before Terraform 1.3, this is the first check.
pub(super) async fn permit_delete<R: AwsResource>(
    cx: &Cx,
    state: &R,
    removal: Removal,
) -> Result<Permit<Deletion>> {
    let removal = Removal { at_risk: DataAtRisk::of(state), ..removal };
    let (Loss::Data(data), Some(at_risk)) = (state.facts().loss, &removal.at_risk) else {
        // Nothing here holds data, so this is granted. The permit still carries the request, without which a fields
        // resource leaves its write-only members.
        let permit = consent::to_delete(removal.request, false, Contents::Nothing);
        return Ok(permit.unwrap_or_else(|_| consent::to_delete_what_is_empty()));
    };
    let mut protection = Protection::of(state);
    protection.force_destroy &= matches!(removal.cause, Cause::DestroyCommand | Cause::Removed);
    let permit = at_risk.permit(cx, data, &removal, protection, Effort::UntilSure).await?;
    at_risk.require_idle(cx, data).await?;
    under_key::require_no_dependents_at_delete(cx, &removal).await?;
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

/// Whether these are fields of a secret that is being deleted too. Removing them would read the secret, which
/// `protect_if_used_within_days` would then count as a use.
pub(super) fn goes_with_its_secret(cx: &Cx, state: &impl AwsResource) -> bool {
    let facts = state.facts();
    cx.provider.safeguards.as_ref().is_some_and(|all| all.protect_if_used_within_days.is_some())
        && facts.claim.parts.iter().any(|part| matches!(part, Part::Member(_)))
        && claims::is_whole_being_removed(cx, facts.object_arn)
}
