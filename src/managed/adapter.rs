//! Makes a resource of each [`AwsResource`], with every rule around its calls.

use std::future::Future;

use super::facts::{AwsResource, Facts, Unfinished};
use super::place::{self, Place};
use super::tags::{self, Tagging};
use super::{claims, identity, presence, protection};
use crate::aws::{Aws, Cx};
use crate::tfplugin::{self, Diagnostic, Draft, Import, Plan, Result};

impl<R: AwsResource> tfplugin::Resource for R {
    type Provider = Aws;
    type Identity = <R as AwsResource>::Identity;

    const NOUN: &'static str = <R as AwsResource>::NOUN;
    const VERSION: i64 = R::SCHEMA_VERSION;

    fn migrate(version: i64, stored: &mut serde_json::Value) {
        <R as AwsResource>::migrate(version, stored);
    }

    fn label(&self) -> &str {
        self.facts().label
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
        <R as AwsResource>::plan(cx, plan).await?;
        if let Some(prior) = prior {
            prior.facts().loss.warn_of_replacement(cx, &title(&prior), &plan.replacing());
        }
        Ok(())
    }

    fn allow_destroy(&self) -> Result<()> {
        self.facts().loss.allow(&self.part())
    }

    fn destroy_warning(&self) -> Option<Diagnostic> {
        self.facts().loss.into_destroy_warning()
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        settle(cx, self).await?;
        self.set_part(&self.part::<Tagging>().with_default_tags(cx));
        let _turn = turn(cx, self).await;
        let created = presence::creating(cx, AwsResource::create(self, cx)).await;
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
        let Some(live) = find(cx, &self, || self.look(cx)).await? else { return Ok(None) };
        let known: Tagging = self.part();
        self.refresh(cx, live).await?;
        self.set_part(&known.refreshed(cx, self.part::<Tagging>().tags_all));
        Ok(Some(self))
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        settle(cx, self).await?;
        let (mut planned, tagging) = (planned.clone(), planned.part::<Tagging>().with_default_tags(cx));
        planned.set_part(&tagging);
        planned.set_part(&Place { region: self.part::<Place>().region, ..planned.part() });
        let _turn = turn(cx, self).await;
        let updated = AwsResource::update(self, cx, &planned).await;
        if self.part::<Tagging>().tags_all == tagging.tags_all {
            self.set_part(&tagging);
        }
        updated
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        let mut state = self.clone();
        settle(cx, &mut state).await?;
        let _turn = turn(cx, &state).await;
        let Facts { home, claim, .. } = state.facts();
        let taken = claims::taken(cx, home, &claim);
        if !taken.is_empty() && taken.len() == claim.parts.len() {
            return Ok(());
        }
        taken.iter().for_each(|part| state.cede(part));
        if state.part::<protection::Protection>().deletion_protection {
            // The state says that its deletion is scheduled, or we would not be here. That may have been undone since.
            return state.read(cx).await?.map_or(Ok(()), |fresh| fresh.allow_destroy());
        }
        find(cx, &state, || AwsResource::delete(&state, cx)).await.map(drop)
    }

    async fn import(cx: &Cx, import: Import<<R as AwsResource>::Identity>) -> Result<Self> {
        let (id, region) = identity::wanted(cx, import, R::ID_SEPARATOR).await?;
        let mut imported = <R as AwsResource>::import(cx, &id, &region).await?;
        imported.set_part(&Place::in_region(&region));
        Ok(imported)
    }
}

fn title<R: AwsResource>(state: &R) -> String {
    format!("{} {:?}", <R as AwsResource>::NOUN, state.facts().label)
}

/// Completes what the state says of where the object is.
async fn settle<R: AwsResource>(cx: &Cx, state: &mut R) -> Result<()> {
    place::settle(cx, state, state.facts().home.to_owned()).await?;
    state.learn_home(cx).await;
    Ok(())
}

async fn turn<R: AwsResource>(cx: &Cx, state: &R) -> claims::Turn {
    claims::take_turn(cx, <R as AwsResource>::NOUN, &state.part::<Place>().region, state.facts().claim).await
}

/// What `attempt` finds, or `None` only if the object is certainly gone.
async fn find<R: AwsResource, T, F>(cx: &Cx, state: &R, attempt: impl Fn() -> F) -> Result<Option<T>>
where
    F: Future<Output = Result<Option<T>>>,
{
    presence::find(cx, (!state.is_named_across_accounts()).then(|| state.facts().home), attempt).await
}
