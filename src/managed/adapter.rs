//! Turns each [`AwsResource`] into a Terraform resource, with every safety rule around its calls. Each method below is
//! one call from core, and lists the rules in the order in which they apply.
//!
//! The type's own futures are boxed, since every layer that holds one by value copies it on the stack.

use std::collections::BTreeSet;
use std::future::Future;

use super::claims::{self, Part};
use super::consent::Contents;
use super::import::{self, ImportTarget};
use super::location::{self, Location};
use super::private::instance_id;
use super::resource::{AwsResource, Facts, Loss};
use super::run::{Kept, Status, object_name, with_run};
use super::tags::{self, Tagging};
use super::{presence, removal, restore, under_key, unread};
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
        import::identity_with_location(identity, object_arn)
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        <R as AwsResource>::validate(config).into_iter().chain(tags::validate(config)).collect()
    }

    async fn is_owner_replaced(&self, cx: &Cx) -> bool {
        let Some(owner) = self.owner() else { return false };
        claims::is_replaced(cx, &object_name(&self.part::<Location>().region, owner)).await
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        removal::recheck_presumed_destroys(cx)?;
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
                import::refuse_replacement_if_fresh(cx, &plan.config, &plan.replacing())?;
                Box::pin(removal::plan_replacement(cx, plan, &prior)).await
            }
            None => {
                plan.prior.iter().for_each(|prior| restore::warn(cx, prior, &plan.planned.known_part()));
                unread::require_read(cx, plan)?;
                location::plan_account(cx, plan).await?;
                removal::plan_possible_replacement(cx, plan);
                Box::pin(record_plan(cx, plan)).await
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
        removal::discard_verdict(cx);
        with_run(cx, |run| run.process.has_created = true);
        complete_location(cx, self).await?;
        self.set_part(&self.part::<Tagging>().with_default_tags(cx));
        let _lock = claims::lock(cx, self).await?;
        let (tagging, location) = (self.part::<Tagging>(), self.part::<Location>());
        let created = presence::creating(cx, Box::pin(AwsResource::create(self, cx))).await;
        self.set_part(&Location { account_id: location.account_id, ..self.part() });
        if !id_of(self).is_empty() {
            record_apply(cx, self, self).await;
        }
        created.map_err(|error| tagging.explain(cx, error))
    }

    async fn read(mut self, cx: &Cx) -> Result<Option<Self>> {
        complete_location(cx, &mut self).await?;
        if cx.is_first_read() {
            claims::record(cx, &self, Status::Refreshed);
        }
        removal::discard_verdict(cx);
        unread::forget(cx);
        let look = find(cx, &self, || Box::pin(self.look(cx)));
        let (live, ()) = tokio::join!(look, Box::pin(under_key::warn_of_unusable_keys(cx, &self)));
        let Some(live) = live? else { return Ok(None) };
        let known = self.part::<Tagging>();
        Box::pin(self.refresh(cx, live)).await?;
        if R::OWNER.is_none() {
            presence::first_to_report_deletion(cx, self.facts().object_arn);
        }
        import::count_refresh(cx);
        location::learn_account(&mut self);
        self.set_part(&known.refreshed(cx, self.part::<Tagging>().tags_all));
        Ok(Some(self))
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        removal::discard_verdict(cx);
        complete_location(cx, self).await?;
        restore::require_asked(cx, self, planned)?;
        location::require_own_account(cx, self).await?;
        let (mut planned, tagging) = (planned.clone(), planned.part::<Tagging>().with_default_tags(cx));
        planned.set_part(&tagging);
        planned.set_part(&Location { region: self.part::<Location>().region, ..planned.part() });
        let _lock = claims::lock(cx, self).await?;
        claims::claimed_by_others(cx, self, &[]).iter().for_each(|part| self.release_claim(part));
        let updated = Box::pin(AwsResource::update(self, cx, &planned)).await;
        record_apply(cx, self, &planned).await;
        import::clear_mark(cx);
        unread::forget(cx);
        if self.part::<Tagging>().tags_all == tagging.tags_all {
            self.set_part(&tagging);
        }
        updated.map_err(|error| tagging.explain(cx, error))
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        let (removal, mut state) = (removal::verdict_for_delete(cx), self.clone());
        complete_location(cx, &mut state).await?;
        let _lock = claims::lock(cx, &state).await?;
        let taken = &claims::claimed_by_others(cx, &state, &removal.plans) | &removal.claimed_by_others;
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
            // `find` repeats the delete until it succeeds, or the object is certainly gone.
            find(cx, &state, || Box::pin(AwsResource::delete(&state, cx, &permit))).await?;
        }
        claims::record(cx, &state, Status::Deleted { is_unasked });
        Ok(())
    }

    async fn import(cx: &Cx, request: Import<<R as AwsResource>::Identity>) -> Result<Self> {
        let ImportTarget { id, region, region_is_assumed } =
            import::target(cx, request, R::ID_SEPARATOR).await?;
        let mut found = <R as AwsResource>::import(cx, &id, &region).await?;
        found.set_part(&Location::in_region(&region));
        import::mark_as_fresh(cx, region_is_assumed.then_some(id));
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

/// An object that someone else has scheduled for deletion just leaves the state, so that its recovery window stays
/// whole. But if they have restored it since the plan, it must stay.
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

/// Core plans again during the apply, with the unknowns filled in. If what was planned as an update now needs a
/// replacement, this stops it with our own error, where core would report a bug in the provider.
fn require_planned_as_replacement<R: AwsResource>(cx: &Cx, plan: &Plan<R>, prior: &R) -> Result<()> {
    if !claims::was_planned_on_assumption(cx) {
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

/// Records that the configuration keeps this resource. A create claims its parts only once it has made them.
async fn record_plan<R: AwsResource>(cx: &Cx, plan: &Plan<R>) -> Result<()> {
    let planned = plan.planned.known_part();
    let dependents = under_key::dependents(cx, plan.prior.as_ref(), &planned).await;
    let kept = Kept {
        is_new: plan.prior.is_none(),
        is_applied: false,
        is_protected: removal::is_protected(plan),
        assumes_no_change: !plan.assumed.is_empty(),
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
    claims::record_planned(cx, plan.prior.as_ref().unwrap_or(&planned), kept)?;
    under_key::require_keys_kept(cx, &dependents)
}

async fn record_apply<R: AwsResource>(cx: &Cx, reached: &R, planned: &R) {
    let own = instance_id(cx);
    let policy = with_run(cx, |run| run.entries().of(&own)?.kept()?.policy.clone());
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
