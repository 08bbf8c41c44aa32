//! Makes a resource of each [`AwsResource`], with every rule around its calls.
//!
//! Those calls are boxed, since every layer that holds one by value copies it on the stack.

use std::future::Future;

use super::facts::{AwsResource, Facts, Unfinished};
use super::identity::{self, Wanted};
use super::place::{self, Place};
use super::protection::{self, Loss};
use super::safeguards::Asset;
use super::tags::{self, Tagging};
use super::{claims, imported, presence};
use crate::aws::{Aws, Cx};
use crate::tfplugin::{self, Diagnostic, Draft, Import, Plan, Result, Value};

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
        message.contains(self.facts().label) && message.contains(&self.part::<Place>().region)
    }

    fn identity(&self) -> Option<<R as AwsResource>::Identity> {
        let Facts { identity, home, .. } = self.facts();
        identity::located(identity, home)
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        <R as AwsResource>::validate(config).into_iter().chain(tags::validate(config)).collect()
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        let prior = plan.prior.clone();
        place::plan_region(cx, plan).await?;
        if let Some(owner) = &R::OWNER {
            place::plan_owner(plan, owner, prior.as_ref().map(|prior| prior.facts().home))?;
        }
        tags::plan(cx, plan)?;
        Box::pin(<R as AwsResource>::plan(cx, plan)).await?;
        match prior {
            Some(prior) => {
                prior.facts().loss.warn_of_replacement(cx, &title(&prior), plan);
                let is_protected = protection::is_on(&prior, &plan.config);
                match at_stake(&prior).filter(|asset| asset.allow_destroy(cx, is_protected).is_ok()) {
                    Some(asset) if plan.replacing().is_empty() => cx.remember(&asset),
                    Some(asset) => asset.plan_destroy(cx).await?,
                    None => {}
                }
            }
            None => protection::note_successor(cx, &plan.config),
        }
        Ok(())
    }

    fn can_follow(&self) -> bool {
        !matches!(self.facts().loss, Loss::Data { .. })
    }

    fn allow_destroy(&self, cx: &Cx, config: &Draft<Self>) -> Result<()> {
        let is_protected = protection::is_on(self, config);
        match asset(self) {
            Some(asset) if !self.facts().loss.is_already_scheduled() => asset.allow_destroy(cx, is_protected),
            Some(asset) if !asset.is_released(cx) => protection::require_applied(self, config),
            _ => Ok(()),
        }
    }

    fn allow_replacement(&self, cx: &Cx, config: &Draft<Self>, causes: &[&'static str]) -> Result<()> {
        imported::allow_replacement(cx, config, causes)
    }

    async fn plan_destroy(&self, cx: &Cx) -> Result<()> {
        if protection::may_be_restored_by_successor(cx, self) {
            cx.warn(Diagnostic::warning(
                format!("This plan leaves {} in AWS", title(self)),
                "Its deletion was scheduled, and has been undone since, most likely by a resource that now owns it. \
                 It only leaves the state. If nothing owns it, import it again, or delete it in AWS.",
            ));
        } else if let Some(asset) = at_stake(self) {
            asset.plan_destroy(cx).await?;
        }
        self.facts().loss.warn_of_destroy(cx);
        Ok(())
    }

    async fn plan_succession(cx: &Cx) -> Result<()> {
        let Some(predecessor) = cx.recall::<Asset>() else { return Ok(()) };
        // Core shows the errors of this plan, and drops its warnings.
        predecessor.require_idle(cx).await.map(drop)
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        protection::forget_successor(cx);
        settle(cx, self).await?;
        self.set_part(&self.part::<Tagging>().with_default_tags(cx));
        let _turn = turn(cx, self).await;
        let tagging: Tagging = self.part();
        let created = presence::creating(cx, Box::pin(AwsResource::create(self, cx))).await;
        let created = created.map_err(|error| tagging.explain(cx, error));
        if self.to_value().get("id").is_blank() {
            return created;
        }
        claims::stake(cx, self.facts().home, &self.facts().claim);
        match created {
            Err(error) if R::IF_UNFINISHED == Unfinished::Warn => {
                presence::warn_unfinished(
                    cx,
                    format!("Not all settings of {} were applied", title(self)),
                    error,
                );
                Ok(())
            }
            other => other,
        }
    }

    async fn read(mut self, cx: &Cx) -> Result<Option<Self>> {
        settle(cx, &mut self).await?;
        let Some(live) = find(cx, &self, || Box::pin(self.look(cx))).await? else { return Ok(None) };
        let (known, was_scheduled) = (self.part::<Tagging>(), self.facts().loss.is_already_scheduled());
        Box::pin(self.refresh(cx, live)).await?;
        let Facts { home, loss, .. } = self.facts();
        protection::note_revival(cx, was_scheduled && !loss.is_already_scheduled());
        if let Loss::Data { .. } = loss {
            presence::take_up_watch(cx, home);
        }
        imported::note_refresh(cx);
        self.set_part(&known.refreshed(cx, self.part::<Tagging>().tags_all));
        Ok(Some(self))
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        cx.forget::<Asset>();
        settle(cx, self).await?;
        let (mut planned, tagging) = (planned.clone(), planned.part::<Tagging>().with_default_tags(cx));
        planned.set_part(&tagging);
        planned.set_part(&Place { region: self.part::<Place>().region, ..planned.part() });
        let _turn = turn(cx, self).await;
        cede_taken(cx, self);
        let updated = Box::pin(AwsResource::update(self, cx, &planned)).await;
        claims::stake(cx, self.facts().home, &planned.facts().claim);
        imported::settle(cx);
        protection::note_revival(cx, false);
        if self.part::<Tagging>().tags_all == tagging.tags_all {
            self.set_part(&tagging);
        }
        updated.map_err(|error| tagging.explain(cx, error))
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        let mut state = self.clone();
        settle(cx, &mut state).await?;
        let _turn = turn(cx, &state).await;
        let is_protected =
            protection::forget_successor(cx) || protection::is_on(self, &Draft::new(Value::Null));
        if cede_taken(cx, &mut state) == Left::Nothing || protection::may_be_restored_by_successor(cx, self) {
            return Ok(());
        }
        let is_guarded = asset(&state).is_some_and(|asset| asset.is_guarded(cx, is_protected));
        if is_guarded && state.facts().loss.is_already_scheduled() {
            // That may have been undone since the refresh.
            let Some(fresh) = state.read(cx).await?.filter(|fresh| at_stake(fresh).is_some()) else {
                return Ok(());
            };
            state = fresh;
        }
        if let Some(asset) = at_stake(&state) {
            asset.allow_destroy(cx, is_protected)?;
            asset.require_idle(cx).await?;
        }
        find(cx, &state, || Box::pin(AwsResource::delete(&state, cx))).await.map(drop)
    }

    async fn import(cx: &Cx, import: Import<<R as AwsResource>::Identity>) -> Result<Self> {
        let Wanted { id, region, region_is_assumed } = identity::wanted(cx, import, R::ID_SEPARATOR).await?;
        let mut found = <R as AwsResource>::import(cx, &id, &region).await?;
        found.set_part(&Place::in_region(&region));
        imported::note(cx, region_is_assumed.then_some(id));
        Ok(found)
    }
}

fn title<R: AwsResource>(state: &R) -> String {
    match (state.facts().label, state.part::<Place>().region.as_str()) {
        ("", "") => R::NOUN.to_owned(),
        ("", region) => format!("{} in {region}", R::NOUN),
        (label, "") => format!("{} {label:?}", R::NOUN),
        (label, region) => format!("{} {label:?} in {region}", R::NOUN),
    }
}

/// `None` unless it is a key or a secret.
fn asset<R: AwsResource>(state: &R) -> Option<Asset> {
    let Facts { label, home, loss: Loss::Data { is_recoverable, .. }, .. } = state.facts() else {
        return None;
    };
    Some(Asset { title: title(state), arn: home.to_owned(), names: vec![label.to_owned()], is_recoverable })
}

/// What is scheduled for deletion already has nothing left to protect.
fn at_stake<R: AwsResource>(state: &R) -> Option<Asset> {
    asset(state).filter(|_| !state.facts().loss.is_already_scheduled())
}

/// Completes what the state says of where the object is.
async fn settle<R: AwsResource>(cx: &Cx, state: &mut R) -> Result<()> {
    place::settle(cx, state, state.facts().home.to_owned()).await?;
    state.learn_home(cx).await;
    Ok(())
}

async fn turn<R: AwsResource>(cx: &Cx, state: &R) -> claims::Turn {
    claims::take_turn(cx, R::NOUN, &state.part::<Place>().region, state.facts().claim).await
}

#[derive(PartialEq, Eq)]
enum Left {
    Nothing,
    Something,
}

/// Gives up what a successor has claimed.
fn cede_taken<R: AwsResource>(cx: &Cx, state: &mut R) -> Left {
    let Facts { home, claim, .. } = state.facts();
    let taken = claims::taken(cx, home, &claim);
    taken.iter().for_each(|part| state.cede(part));
    if !taken.is_empty() && taken.len() == claim.parts.len() { Left::Nothing } else { Left::Something }
}

/// What `attempt` finds, or `None` only if the object is certainly gone.
async fn find<R: AwsResource, T, F>(cx: &Cx, state: &R, attempt: impl Fn() -> F) -> Result<Option<T>>
where
    F: Future<Output = Result<Option<T>>>,
{
    presence::find(cx, (!state.is_named_across_accounts()).then(|| state.facts().home), attempt).await
}
