//! `hardened_secretsmanager_secret`.

mod create;
mod delete;
mod encryption_key;
mod model;
mod promotion;
mod replicas;
mod replication;
mod settings;

pub use model::SecretResource;

use self::settings::Step;
use super::handle::{Described, Handle};
use super::secret_id;
use crate::aws::{Cx, non_empty, region, unless_denied};
use crate::managed::policy::{self, Holder};
use crate::managed::{AwsResource, Claim, Facts, Loss, Owner, Place, Unfinished, name};
use crate::tfplugin::{Diagnostic, Draft, Listable, Model, Page, Plan, Result, model};

model! {
    pub struct SecretIdentity {
        /// The secret's ARN.
        arn: String = required(),
    }
}

impl AwsResource for SecretResource {
    type Identity = SecretIdentity;
    type Live = Described;

    const NOUN: &'static str = "secret";
    const OWNER: Option<Owner> = None;
    // A tainted secret would be deleted by the next apply, and its name then blocked for the recovery window.
    const IF_UNFINISHED: Unfinished = Unfinished::Warn;

    fn facts(&self) -> Facts<'_, SecretIdentity> {
        let cost = "The new secret starts without a value, and the old one is deleted with all of its versions. \
                    To keep the value, add the new secret as a second resource and copy it first.";
        Facts {
            label: &self.name,
            home: &self.id,
            identity: SecretIdentity { arn: self.id.clone() },
            claim: Claim { turn: non_empty(&self.name), parts: ["secret".to_owned()].into() },
            loss: Loss::Data {
                cost,
                already_scheduled: self.scheduled_for_deletion,
                is_recoverable: self.recovery_window_in_days != 0,
            },
        }
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let window = config.get(Self::recovery_window_in_days).filter(|days| !matches!(days, 0 | 7..=30));
        let mut errors = name::validate(config, Self::name, Self::name_prefix);
        errors.extend(window.map(|days| {
            Diagnostic::invalid(
                Self::recovery_window_in_days,
                format!("Use 7 to 30, or 0 for no recovery; not {days}."),
            )
        }));
        errors
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        policy::plan(cx, plan, Self::policy);
        replicas::plan(cx, plan)?;
        let Some(prior) = plan.prior.clone().filter(|_| plan.replacing().is_empty()) else {
            super::lineage::note_planned_secret(cx);
            return [Self::name, Self::name_prefix].into_iter().try_for_each(|field| {
                let name = plan.config.get(field).unwrap_or_default();
                secret_id::check_new_name(&name).map_err(|problem| Diagnostic::invalid(field, problem))
            });
        };
        if plan.planned.get(Self::kms_key_id).is_some_and(|key| prior.kms_key_id.serves(&key, &prior.arn)) {
            plan.keep_prior(Self::kms_key_id);
        }
        promotion::plan(cx, &prior, &plan.config.known_part()).await;
        replicas::plan_removals(cx, &prior, &plan.config).await?;
        policy::warn_of_rival(
            cx,
            &prior.id,
            settings::OWN_POLICY,
            &plan.config.get(Self::policy).unwrap_or_default(),
        );
        if prior.scheduled_for_deletion {
            let restores = cx.provider.restores(plan.planned.get(Self::restore_if_deleted) == Some(true));
            cx.warn(delete::warning(&prior, restores));
            plan.set(Self::scheduled_for_deletion, &false);
        }
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        create::create(cx, self).await
    }

    async fn look(&self, cx: &Cx) -> Result<Option<Described>> {
        let secret = Handle::of(cx, self).await?;
        // `refresh` then finds the policy read already.
        let policy = async {
            if cx.shares_reads() && !self.scheduled_for_deletion {
                _ = secret.policy().await
            }
        };
        tokio::join!(secret.look(), policy).0
    }

    async fn refresh(&mut self, cx: &Cx, live: Described) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        let knew = Vec::from_iter(self.replica.clone());
        self.record(&live);
        promotion::refresh(cx, self, knew).await;
        replicas::warn_of_failures(cx, self);
        if !self.scheduled_for_deletion {
            match secret.patiently(|| secret.policy()).await {
                // One of the two reads lags behind a deletion or a restore.
                Err(error) if error.is("InvalidRequestException") => {}
                read => unless_denied(cx, read)?
                    .iter()
                    .for_each(|live| policy::refresh(cx, &mut self.policy, live)),
            }
        }
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        if self.scheduled_for_deletion {
            if !cx.provider.restores(planned.restore_if_deleted) {
                return Err(delete::not_undone_unasked(self));
            }
            delete::restore(&secret).await?;
            self.scheduled_for_deletion = false;
        }
        settings::converge(&secret, self, planned, &[Step::Properties, Step::Replicas]).await
    }

    async fn delete(&self, cx: &Cx) -> Result<Option<()>> {
        delete::delete(&Handle::of(cx, self).await?, self).await
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let secret = Handle::open(cx, id, region).await?;
        let live = secret.expect(|| secret.look()).await?;
        if let Some(primary) = secret.primary_of(&live) {
            return Err(Diagnostic::failure(format!(
                "This secret is a replica. Import its primary, in {primary}."
            )));
        }
        Ok(Self::stub(live.arn, live.name, region))
    }
}

impl SecretResource {
    fn stub(arn: Option<String>, name: Option<String>, region: &str) -> Self {
        let (arn, name) = (arn.unwrap_or_default(), name.unwrap_or_default());
        Self { id: arn.clone(), arn, name, place: Place::in_region(region), ..Self::with_defaults() }
    }
}

impl Listable for SecretResource {
    type Query = region::Query;

    /// Leaves out replicas, secrets that another service owns, and those that are scheduled for deletion.
    async fn list(cx: &Cx, query: region::Query, token: Option<String>) -> Result<Page<Self>> {
        let Handle { client, region, .. } = Handle::open(cx, "", &query.region.unwrap_or_default()).await?;
        let request = client.list_secrets().max_results(100).set_next_token(token);
        let reply = cx.read("secretsmanager:ListSecrets", || request.clone().send()).await?;
        let own = reply.secret_list.into_iter().flatten().filter(|secret| {
            secret.owning_service().is_none_or(str::is_empty)
                && secret.primary_region().is_none_or(|it| it == region)
        });
        Ok(Page {
            items: own.map(|secret| Self::stub(secret.arn, secret.name, &region)).collect(),
            next: reply.next_token,
        })
    }
}
