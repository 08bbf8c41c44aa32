//! Makes a resource of each [`AwsResource`], with every rule around its calls.
//!
//! Those calls are boxed, since every layer that holds one by value copies it on the stack.

use std::collections::BTreeSet;
use std::future::Future;

use super::claims::{self, Part};
use super::consent::Contents;
use super::facts::{AwsResource, Facts, Loss};
use super::identity::{self, Wanted};
use super::location::{self, Location};
use super::private::instance;
use super::run::{Kept, Status, object_name, run};
use super::tags::{self, Tagging};
use super::{imported, presence, removal, restore, under_key, unread};
use crate::aws::{Aws, Cx};
use crate::tfplugin::{self, Diagnostic, Draft, Import, Plan, Result};

impl<R: AwsResource> tfplugin::Resource for R {
    type Provider = Aws;
    type Identity = <R as AwsResource>::Identity;

    const VERSION: i64 = R::SCHEMA_VERSION;

    fn migrate(version: i64, stored: &mut serde_json::Value) {
        <R as AwsResource>::migrate(version, stored);
    }

    fn label(&self) -> &str {
        self.facts().label
    }

    fn title(&self) -> String {
        title(self)
    }

    fn is_named_in(&self, message: &str) -> bool {
        message.contains(self.facts().label) && message.contains(&self.part::<Location>().region)
    }

    fn identity(&self) -> Option<<R as AwsResource>::Identity> {
        let Facts { identity, object_arn, .. } = self.facts();
        identity::located(identity, object_arn)
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        <R as AwsResource>::validate(config).into_iter().chain(tags::validate(config)).collect()
    }

    async fn is_owner_replaced(&self, cx: &Cx) -> bool {
        let Some(owner) = self.owner() else { return false };
        claims::is_replaced(cx, &object_name(&self.part::<Location>().region, owner)).await
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        removal::note_ordinary_plan(cx)?;
        let prior = plan.prior.clone();
        location::plan_region(cx, plan).await?;
        if let Some(owner) = &R::OWNER {
            location::plan_owner(plan, owner, prior.as_ref().map(|prior| prior.facts().object_arn))?;
        }
        tags::plan(cx, plan)?;
        Box::pin(<R as AwsResource>::plan(cx, plan)).await?;
        match prior.filter(|_| !plan.replacing().is_empty()) {
            Some(prior) => {
                require_planned_as_replacement(cx, plan, &prior)?;
                imported::allow_replacement(cx, &plan.config, &plan.replacing())?;
                Box::pin(removal::plan_replacement(cx, plan, &prior)).await
            }
            None => {
                plan.prior.iter().for_each(|prior| restore::warn(cx, prior, &plan.planned.known_part()));
                unread::require_read(cx, plan)?;
                location::plan_account(cx, plan).await?;
                removal::prepare(cx, plan);
                Box::pin(stake_plan(cx, plan)).await
            }
        }
    }

    async fn plan_destroy(&self, cx: &Cx) -> Result<()> {
        Box::pin(removal::plan_destroy(cx, self)).await
    }

    async fn plan_replacing_create(cx: &Cx) -> Result<()> {
        Box::pin(removal::plan_replacing_create::<R>(cx)).await
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        removal::take(cx);
        run(cx, |run| run.process.has_created = true);
        complete_location(cx, self).await?;
        self.set_part(&self.part::<Tagging>().with_default_tags(cx));
        let _turn = claims::take_turn(cx, self).await?;
        let (tagging, place) = (self.part::<Tagging>(), self.part::<Location>());
        let created = presence::creating(cx, Box::pin(AwsResource::create(self, cx))).await;
        self.set_part(&Location { account_id: place.account_id, ..self.part() });
        if !id_of(self).is_empty() {
            stake_apply(cx, self, self).await;
        }
        created.map_err(|error| tagging.explain(cx, error))
    }

    async fn read(mut self, cx: &Cx) -> Result<Option<Self>> {
        complete_location(cx, &mut self).await?;
        if cx.is_first_look() {
            claims::record(cx, &self, Status::Refreshed);
        }
        removal::take(cx);
        unread::forget(cx);
        let look = find(cx, &self, || Box::pin(self.look(cx)));
        let (live, ()) = tokio::join!(look, Box::pin(under_key::warn_of_unusable_keys(cx, &self)));
        let Some(live) = live? else { return Ok(None) };
        let known = self.part::<Tagging>();
        Box::pin(self.refresh(cx, live)).await?;
        if R::OWNER.is_none() {
            presence::first_to_report_deletion(cx, self.facts().object_arn);
        }
        imported::note_refresh(cx);
        location::learn_account(&mut self);
        self.set_part(&known.refreshed(cx, self.part::<Tagging>().tags_all));
        Ok(Some(self))
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        removal::take(cx);
        complete_location(cx, self).await?;
        restore::require_asked(cx, self, planned)?;
        location::require_own_account(cx, self).await?;
        let (mut planned, tagging) = (planned.clone(), planned.part::<Tagging>().with_default_tags(cx));
        planned.set_part(&tagging);
        planned.set_part(&Location { region: self.part::<Location>().region, ..planned.part() });
        let _turn = claims::take_turn(cx, self).await?;
        claims::taken(cx, self, &[]).iter().for_each(|part| self.release_claim(part));
        let updated = Box::pin(AwsResource::update(self, cx, &planned)).await;
        stake_apply(cx, self, &planned).await;
        imported::forget(cx);
        unread::forget(cx);
        if self.part::<Tagging>().tags_all == tagging.tags_all {
            self.set_part(&tagging);
        }
        updated.map_err(|error| tagging.explain(cx, error))
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        let (removal, mut state) = (removal::take_for_delete(cx), self.clone());
        complete_location(cx, &mut state).await?;
        let _turn = claims::take_turn(cx, &state).await?;
        let taken = &claims::taken(cx, &state, &removal.plans) | &removal.taken;
        let is_all_taken =
            taken.contains(&Part::Whole) || (!taken.is_empty() && taken == state.facts().claim.parts);
        taken.iter().for_each(|part| state.release_claim(part));
        let mut is_unasked = false;
        if is_scheduled_for_deletion(&state) && !is_all_taken {
            Box::pin(require_still_scheduled(cx, &state)).await?;
        } else if !is_all_taken && !removal::goes_with_its_secret(cx, &state) {
            location::require_own_account(cx, &state).await?;
            let permit = Box::pin(removal::permit_delete(cx, &state, removal)).await?;
            is_unasked = !permit.covers(Contents::Data);
            find(cx, &state, || Box::pin(AwsResource::delete(&state, cx, &permit))).await?;
        }
        claims::record(cx, &state, Status::Deleted { is_unasked });
        Ok(())
    }

    async fn import(cx: &Cx, import: Import<<R as AwsResource>::Identity>) -> Result<Self> {
        let Wanted { id, region, region_is_assumed } = identity::wanted(cx, import, R::ID_SEPARATOR).await?;
        let mut found = <R as AwsResource>::import(cx, &id, &region).await?;
        found.set_part(&Location::in_region(&region));
        imported::note(cx, region_is_assumed.then_some(id));
        Ok(found)
    }
}

pub(super) fn title<R: AwsResource>(state: &R) -> String {
    match (state.facts().label, state.part::<Location>().region.as_str()) {
        ("", "") => R::NOUN.to_owned(),
        ("", region) => format!("{} in {region}", R::NOUN),
        (label, "") => format!("{} {label:?}", R::NOUN),
        (label, region) => format!("{} {label:?} in {region}", R::NOUN),
    }
}

pub(super) fn id_of(state: &impl AwsResource) -> String {
    state.to_value().get("id").as_str().unwrap_or_default().to_owned()
}

fn is_scheduled_for_deletion(state: &impl AwsResource) -> bool {
    matches!(state.facts().loss, Loss::Data(data) if data.is_scheduled_for_deletion())
}

/// Someone else's deletion is never cut short, and what they have restored since the plan is not deleted again.
async fn require_still_scheduled<R: AwsResource>(cx: &Cx, state: &R) -> Result<()> {
    let Some(live) = find(cx, state, || Box::pin(state.look(cx))).await? else { return Ok(()) };
    let mut fresh = state.clone();
    fresh.refresh(cx, live).await?;
    if is_scheduled_for_deletion(&fresh) {
        return Ok(());
    }
    Err(Diagnostic::failure(
        "The plan found it scheduled for deletion, and someone has restored it since. It stays. Plan again, with a \
         refresh.",
    ))
}

/// An update never destroys. Core plans again during the apply, and would call a replacement there our bug.
fn require_planned_as_replacement<R: AwsResource>(cx: &Cx, plan: &Plan<R>, prior: &R) -> Result<()> {
    let own = instance(cx);
    let was_an_update = run(cx, |run| {
        let latest = (!cx.has_refreshed()).then(|| run.latest(|all| all.of(&own).cloned())).flatten();
        latest.is_some_and(|entry| entry.kept().is_some_and(|kept| kept.assumes))
    });
    if !was_an_update {
        return Ok(());
    }
    claims::record(cx, prior, Status::Kept(Kept { parts: parts_of(prior), ..Kept::default() }));
    Err(Diagnostic::error(
        format!("Cannot update {}", title(prior)),
        format!(
            "{} was unknown when the plan was made, and has turned out to differ. That takes a replacement, which the \
             plan did not show, so nothing was written. Plan again to see it.",
            plan.replacing().join(", ")
        ),
    ))
}

fn parts_of(state: &impl AwsResource) -> BTreeSet<Part> {
    let tags = state.part::<Tagging>().tags_all.into_keys().map(Part::Tag);
    state.facts().claim.parts.into_iter().chain(tags).collect()
}

/// A create claims its parts only once it has them.
async fn stake_plan<R: AwsResource>(cx: &Cx, plan: &Plan<R>) -> Result<()> {
    let planned = plan.planned.known_part();
    let dependents = under_key::dependents(cx, plan.prior.as_ref(), &planned).await;
    let kept = Kept {
        is_new: plan.prior.is_none(),
        is_applied: false,
        is_protected: removal::is_protected(plan),
        assumes: !plan.assumed.is_empty(),
        parts: if plan.prior.is_some() { parts_of(&planned) } else { BTreeSet::new() },
        policy: plan
            .config
            .known_part()
            .facts()
            .claim
            .policy
            .filter(|policy| cx.is_in_configuration::<R>(policy)),
        dependents: dependents.clone(),
    };
    claims::stake(cx, plan.prior.as_ref().unwrap_or(&planned), kept)?;
    under_key::require_keys_kept(cx, &dependents)
}

async fn stake_apply<R: AwsResource>(cx: &Cx, reached: &R, planned: &R) {
    let own = instance(cx);
    let policy = run(cx, |run| run.entries().of(&own)?.kept()?.policy.clone());
    let dependents = Box::pin(under_key::dependents(cx, None, reached)).await;
    let kept = Kept { is_applied: true, parts: parts_of(planned), policy, dependents, ..Kept::default() };
    claims::record(cx, reached, Status::Kept(kept));
}

/// Completes what the state says of where the object is.
async fn complete_location<R: AwsResource>(cx: &Cx, state: &mut R) -> Result<()> {
    location::complete_region(cx, state, state.facts().object_arn.to_owned()).await?;
    state.learn_object_arn(cx).await;
    Ok(())
}

/// What `attempt` finds, or `None` only if the object is certainly gone.
async fn find<R: AwsResource, T, F>(cx: &Cx, state: &R, attempt: impl Fn() -> F) -> Result<Option<T>>
where
    F: Future<Output = Result<Option<T>>>,
{
    presence::find(cx, (!state.is_named_across_accounts()).then(|| state.facts().object_arn), attempt).await
}
