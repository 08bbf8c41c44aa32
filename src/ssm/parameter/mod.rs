//! `hardened_ssm_parameter`.
//!
//! A parameter is a value and its settings in one object, and every change to either is a write of both. `refresh`
//! keeps the live value in `value`, and `record` keeps what was configured. From those two, `intent` tells an edit
//! from someone else's write, for `plan` and for `apply`. `store` makes the writes, and `contents` says what a
//! deletion would cost.

mod apply;
mod contents;
mod intent;
mod model;
mod plan;
mod record;
mod refresh;
mod store;

pub use contents::keys_needed;
pub use model::Parameter;

use self::model::Identity;
use self::record::Record;
use super::handle::{Handle, is_busy};
use super::name;
use crate::aws::{Arn, Cx, region};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::{AwsResource, Claim, Facts, Location, Loss, Owner, Part, presence};
use crate::tfplugin::{Diagnostic, Draft, Listable, Model, Page, Plan, Result};

impl AwsResource for Parameter {
    type Identity = Identity;
    type Live = refresh::Found;

    const NOUN: &'static str = "parameter";
    const OWNER: Option<Owner> = None;

    fn facts(&self) -> Facts<'_, Identity> {
        Facts {
            label: &self.name,
            object_arn: if self.arn.is_empty() { &self.name } else { &self.arn },
            identity: Identity { name: self.name.0.clone(), ..Identity::default() },
            claim: Claim::one(&name::path(&self.name), Part::Whole),
            loss: Loss::Data(self),
        }
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        model::validate(config)
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        plan::plan(cx, plan).await
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        self.make(cx).await
    }

    async fn look(&self, cx: &Cx) -> Result<Option<refresh::Found>> {
        self.find(cx).await
    }

    async fn refresh(&mut self, cx: &Cx, live: refresh::Found) -> Result<()> {
        self.take_in(cx, live).await
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        self.change_to(cx, planned).await
    }

    async fn delete(&self, cx: &Cx, _permit: &Permit<Deletion>) -> Result<Option<()>> {
        let (store, name) = (self.open(cx).await?, name::listed(&self.name));
        #[expect(clippy::disallowed_methods, reason = "it has the permit")]
        let request = store.client.delete_parameter().name(&name);
        let send = || cx.write("ssm:DeleteParameter", || request.clone().send());
        let deleted = match cx.wait_out_lag().retry(is_busy, send).await {
            Err(error) if error.is("ParameterNotFound") => None,
            reply => Some(reply.map(drop)?),
        };
        store.note_deleted(&name, Record::of(cx, self).seen);
        Ok(deleted)
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let name = if Arn::parse(id).is_some() { name::listed(id) } else { id.to_owned() };
        name::check_writable(&name).map_err(|problem| {
            Diagnostic::failure(format!(
                "Give the name or the ARN of a parameter, without a version. {problem}"
            ))
        })?;
        let store = Handle::open(cx, id, region).await?;
        let look = || store.get_current(&name, false);
        let found = presence::expect(cx, &format!("parameter {name:?}"), region, look).await?;
        let named = Self::stub(&name, if Arn::parse(id).is_some() { id } else { &found.arn }, region);
        named.require_same_account(&found)?;
        Ok(named)
    }
}

impl Listable for Parameter {
    type Query = region::Query;

    async fn list(cx: &Cx, query: region::Query, token: Option<String>) -> Result<Page<Self>> {
        let store = Handle::open(cx, "", &query.region.unwrap_or_default()).await?;
        let (found, next) = store.describe_page(&[], token).await?;
        Ok(Page {
            items: found.iter().map(|it| Self::stub(&it.name, &it.arn, &store.region)).collect(),
            next,
        })
    }
}

impl Parameter {
    /// Enough for a look.
    fn stub(name: &str, arn: &str, region: &str) -> Self {
        let (id, arn, place) = (name.to_owned(), arn.to_owned(), Location::in_region(region));
        Self { name: name.into(), id, arn, place, has_value_wo: Some(false), ..Self::with_defaults() }
    }
}
