//! `hardened_secretsmanager_secret`.

mod contents;
mod create;
mod delete;
mod encryption_key;
mod model;
mod promotion;
mod replicas;
mod replication;
mod settings;

pub use encryption_key::{EncryptionKey, keys_needed};
pub use model::SecretResource;

use self::settings::Step;
use super::handle::{Described, Handle};
use super::{resource_policy, secret_id};
use crate::aws::{Cx, region};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::policy::{self, Holder};
use crate::managed::{
    AwsResource, Claim, Facts, Location, Loss, Owner, Part, name, require_usable_key, unless_denied,
};
use crate::tfplugin::{Attr, Diagnostic, Draft, Listable, Model, Page, Plan, Result, model};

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

    fn facts(&self) -> Facts<'_, SecretIdentity> {
        let replicas = self.replica.iter().map(|replica| Part::Replica(replica.region.clone()));
        Facts {
            label: &self.name,
            object_arn: &self.id,
            identity: SecretIdentity { arn: self.id.clone() },
            claim: Claim::new(
                Some(&*self.name).filter(|name| !name.is_empty()),
                replicas.chain([Part::Whole]),
            )
            .with_policy(&self.policy),
            loss: Loss::Data(self),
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
        warn_if_shared_in_vain(cx, plan).await;
        replicas::plan(cx, plan)?;
        replicas::plan_overwrites(cx, plan).await?;
        let Some(prior) = plan.prior.clone().filter(|_| plan.replacing().is_empty()) else {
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
        if plan.changes(Self::kms_key_id) || prior.former_kms_key_ids.is_some() {
            plan.set(Self::former_kms_key_ids, &None);
        }
        if prior.scheduled_for_deletion {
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
        let (knew, known_key) = (Vec::from_iter(self.replica.clone()), self.kms_key_id.clone());
        let is_new_to_us = self.replica_arns.is_none();
        replicas::refresh_ownership(cx, self, &live);
        self.record(&live);
        if self.former_kms_key_ids.is_some() || !(is_new_to_us || known_key.equivalent(&self.kms_key_id)) {
            encryption_key::refresh_former(&secret, self).await?;
        }
        promotion::refresh(cx, self, knew).await;
        replicas::warn_of_failures(cx, self);
        if !self.scheduled_for_deletion {
            match secret.patiently(|| secret.policy()).await {
                // One of the two reads lags behind a deletion or a restore.
                Err(error) if error.is("InvalidRequestException") => {}
                read => unless_denied(cx, Self::policy.name(), read)?
                    .iter()
                    .for_each(|live| policy::refresh(cx, &mut self.policy, live)),
            }
        }
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        if self.scheduled_for_deletion {
            require_usable_key(cx, &secret.region, &self.kms_key_id).await?;
            delete::restore(&secret).await?;
            self.scheduled_for_deletion = false;
        }
        settings::converge(&secret, self, planned, &[Step::Properties, Step::Replicas]).await
    }

    async fn delete(&self, cx: &Cx, permit: &Permit<Deletion>) -> Result<Option<()>> {
        delete::delete(&Handle::of(cx, self).await?, self, permit).await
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

async fn warn_if_shared_in_vain(cx: &Cx, plan: &Plan<SecretResource>) {
    let (policy, key) = (SecretResource::policy, SecretResource::kms_key_id);
    if (plan.changes(policy) || plan.changes(key))
        && plan.planned.get(key).is_some_and(|key| key.is_default())
        && let Some(configured) = plan.config.get(policy).filter(|it| !it.is_empty())
        && let Some(region) = plan.planned.get(Location::region.of())
        && let Ok(Some(account)) = cx.account(&region).await
        && resource_policy::admits_another_account(&configured, &account)
    {
        cx.warn(resource_policy::cannot_be_shared().at(policy));
    }
}

impl SecretResource {
    fn stub(arn: Option<String>, name: Option<String>, region: &str) -> Self {
        let (arn, name) = (arn.unwrap_or_default(), name.unwrap_or_default());
        Self { id: arn.clone(), arn, name, place: Location::in_region(region), ..Self::with_defaults() }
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
