//! `hardened_secretsmanager_secret`.

mod create;
mod delete;
mod replicas;
mod settings;

use std::collections::{BTreeMap, BTreeSet};

use self::replicas::Replica;
use super::handle::{Handle, tags_of};
use super::secret_id::{self, MAX_NAME};
use crate::aws::identity::{Locate, Wanted};
use crate::aws::policy::{self, SecretPolicy};
use crate::aws::tags::{self, Tags};
use crate::aws::{Aws, Cx, KeyRef, name, presence, protection, region, unless_denied};
use crate::tfplugin::{
    Diagnostic, Draft, Import, Listable, Model, Page, Plan, Resource, Result, Timeouts, model, text,
};

const DEFAULT_KEY: &str = "alias/aws/secretsmanager";

text! {
    /// The key that encrypts a secret. Empty is the default key, which AWS sometimes names and sometimes leaves out.
    pub struct EncryptionKey {
        fn equivalent(&self, other: &Self) -> bool {
            let named = |key: &str| KeyRef::from(if key.is_empty() { DEFAULT_KEY } else { key });
            named(self).equivalent(&named(other))
        }
    }
}

model! {
    /// A secret, without its value. One that someone schedules for deletion stays in the state, and can be restored.
    pub struct SecretResource {
        /// The name. One is generated if it is omitted.
        name: String = optional_computed().length(1, MAX_NAME).check(secret_id::check_name).forces_replacement(),
        /// The start of a generated name.
        name_prefix: String = optional_computed()
            .empty_is_omitted()
            .length(0, MAX_NAME - name::SUFFIX_LENGTH)
            .check(secret_id::check_name)
            .forces_replacement(),
        /// What the secret is for.
        description: String = empty_by_default().length(0, 2048),
        /// The id, ARN or alias of the KMS key that encrypts it. Defaults to the key that AWS manages.
        /// On a change, AWS encrypts the current, previous and pending versions again only if the caller has
        /// `kms:Encrypt` on the new key. Any other version still needs the old key.
        kms_key_id: EncryptionKey = empty_by_default(),
        /// The resource policy, as JSON, compared by meaning. Removing the argument leaves the policy as it is;
        /// `"{}"` removes it.
        policy: SecretPolicy = optional_computed().empty_is_omitted(),
        /// Days between a destroy and the secret's deletion: 7 to 30, or 0 to delete it at once, beyond recovery.
        recovery_window_in_days: i64 = default(30),
        replica: BTreeSet<Replica> = block(),
        /// Whether a new replica overwrites a secret of the same name in its region.
        force_overwrite_replica_secret: bool = default(false),
        tags: Tags = tags::attribute(),
        tags_all: Tags = tags::all_attribute(),
        deletion_protection: bool = protection::attribute(),
        /// If the secret, or another of its name, is found scheduled for deletion, restores it instead of failing.
        restore_if_deleted: bool = default(false),
        region: String = region::attribute(),
        timeouts: Option<Timeouts> = block(),
        /// The secret's ARN.
        id: String = computed(),
        /// The secret's ARN.
        arn: String = computed(),
        /// The ARN of each replica that has not failed, by region.
        replica_arns: BTreeMap<String, String> = computed(),
        /// Whether someone has scheduled the secret's deletion.
        scheduled_for_deletion: bool = computed(),
    }
}

model! {
    pub struct SecretIdentity {
        /// The secret's ARN.
        arn: String = required(),
    }
}

impl Locate for SecretIdentity {
    fn locate(self) -> (String, Option<String>, Option<String>) {
        (self.arn, None, None)
    }
}

impl Resource for SecretResource {
    type Provider = Aws;
    type Identity = SecretIdentity;

    const NOUN: &'static str = "secret";

    fn label(&self) -> &str {
        &self.name
    }

    fn identity(&self) -> Option<SecretIdentity> {
        Some(SecretIdentity { arn: self.id.clone() })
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
        errors.extend(tags::validate(config, Self::tags));
        errors
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        region::plan(cx, plan, Self::region).await?;
        tags::plan(cx, plan, Self::tags, Self::tags_all)?;
        policy::plan(cx, plan, Self::policy);
        replicas::plan(plan)?;
        let Some(prior) = plan.prior.clone() else { return Ok(()) };
        if !plan.replacing().is_empty() {
            let detail = "The new secret starts without a value, and the old one is deleted with all of its versions. \
                          To keep the value, add the new secret as a second resource and copy it first.";
            cx.warn(Diagnostic::warning(format!("This plan replaces secret {:?}", prior.name), detail));
            return Ok(());
        }
        claim_policy(cx, &prior.id, &plan.config.get(Self::policy).unwrap_or_default());
        if prior.scheduled_for_deletion {
            cx.warn(delete::warning(&prior.name, plan.planned.get(Self::restore_if_deleted) == Some(true)));
            plan.set(Self::scheduled_for_deletion, &false);
        }
        Ok(())
    }

    /// A secret that is scheduled for deletion already has nothing left to protect.
    fn allow_destroy(&self) -> Result<()> {
        protection::refuse_if(self.deletion_protection && !self.scheduled_for_deletion)
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        create::create(cx, self).await
    }

    async fn read(mut self, cx: &Cx) -> Result<Option<Self>> {
        let secret = Handle::open(cx, &self.id, &self.region).await?;
        let Some(live) = presence::find(cx, &self.id, || secret.look()).await? else { return Ok(None) };
        self.record(&secret, &live);
        cx.provider.tags.refresh(&mut self.tags, &mut self.tags_all, tags_of(&live));
        replicas::warn_of_failures(cx, &self);
        if !self.scheduled_for_deletion {
            match secret.patiently(|| secret.policy()).await {
                // One of the two reads lags behind a deletion or a restore.
                Err(error) if error.is("InvalidRequestException") => {}
                read => unless_denied(cx, read)?
                    .iter()
                    .for_each(|live| policy::refresh(cx, &mut self.policy, live)),
            }
        }
        Ok(Some(self))
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let secret = Handle::open(cx, &self.id, &self.region).await?;
        if self.scheduled_for_deletion {
            if !planned.restore_if_deleted {
                return Err(delete::refusal());
            }
            delete::restore(&secret).await?;
            self.scheduled_for_deletion = false;
        }
        settings::converge(&secret, self, planned).await?;
        replicas::converge(&secret, self, planned).await
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        delete::delete(&Handle::open(cx, &self.id, &self.region).await?, self).await
    }

    async fn import(cx: &Cx, import: Import<SecretIdentity>) -> Result<Self> {
        let Wanted { id, region } = import.wanted(cx).await?;
        let secret = Handle::open(cx, &id, &region).await?;
        let live = secret.expect(|| secret.look()).await?;
        if let Some(primary) = live.primary_region().filter(|primary| *primary != region) {
            return Err(Diagnostic::failure(format!(
                "This secret is a replica. Import its primary, in {primary}."
            )));
        }
        Ok(Self::stub(live.arn, live.name, &region))
    }
}

impl SecretResource {
    fn stub(arn: Option<String>, name: Option<String>, region: &str) -> Self {
        let (arn, name) = (arn.unwrap_or_default(), name.unwrap_or_default());
        Self { id: arn.clone(), arn, name, region: region.to_owned(), ..Self::with_defaults() }
    }
}

fn claim_policy(cx: &Cx, arn: &str, policy: &SecretPolicy) {
    policy::claim(cx, arn, "the secret's own `policy` argument", policy);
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
