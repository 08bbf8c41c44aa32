//! `hardened_secretsmanager_secret`.
//!
//! This file has the attributes, the plan and the refresh. `create.rs`, `update.rs` and `delete.rs` make the writes,
//! and `replicas/` handles the `replica` blocks. `encryption_key.rs` tracks which KMS keys the versions need, and
//! `contents.rs` tells `managed` what a deletion would lose.

mod contents;
mod create;
mod delete;
mod encryption_key;
mod replicas;
mod update;

use std::collections::{BTreeMap, BTreeSet};

pub use encryption_key::{EncryptionKey, keys_needed};
pub use replicas::promotion::how_to_manage_promoted;

use self::replicas::promotion;
use self::update::UpdateStep;
use super::handle::{Described, Handle, tags_of};
use super::secret_id::{self, MAX_NAME};
use super::secret_policy;
use crate::aws::{Cx, region};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::policy::{self, Holder, SecretPolicy};
use crate::managed::{
    AwsResource, Claim, Facts, Location, Loss, Owner, Part, Protection, Tagging, name, require_usable_key,
    unless_denied,
};
use crate::tfplugin::{Attr, Diagnostic, Draft, Listable, Model, Page, Plan, Result, model};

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
        description: String = empty_by_default().keeps_outside_change().length(0, 2048),
        /// The id, ARN or alias of the KMS key that encrypts it. Defaults to the key that AWS manages.
        /// After a change, apply fails until every labelled version is under the new key. Callers in other accounts
        /// need the ARN.
        kms_key_id: EncryptionKey = empty_by_default().keeps_outside_change(),
        /// For a managed external secret, the partner's type, such as `SalesforceClientSecret`. It changes in place, and
        /// removing the argument leaves it as it is.
        r#type: String = optional_computed().empty_is_omitted().length(0, 256),
        /// The resource policy, as JSON, compared by meaning. Removing the argument leaves the policy as it is;
        /// `"{}"` removes it.
        policy: SecretPolicy = optional_computed().empty_is_omitted(),
        /// Days between a destroy and the secret's deletion: 7 to 30, or 0 to delete it at once, beyond recovery.
        recovery_window_in_days: i64 = default(30),
        replica: BTreeSet<Replica> = block(),
        /// Whether a new replica overwrites a secret of the same name in its region. It never overwrites one that is
        /// protected, or that this configuration keeps.
        force_overwrite_replica_secret: bool = default(false),
        /// If the secret, or another of its name, is found scheduled for deletion, restores it instead of failing.
        restore_if_deleted: bool = default(false),
        /// The secret's ARN.
        id: String = computed(),
        /// The secret's ARN.
        arn: String = computed(),
        /// The ARN of each replica that has not failed, by region.
        replica_arns: Option<BTreeMap<String, String>> = computed(),
        /// The other keys that labelled versions still need, after a change of key that AWS did not carry out.
        former_kms_key_ids: Option<BTreeSet<String>> = computed(),
        /// Whether someone has scheduled the secret's deletion.
        scheduled_for_deletion: bool = computed(),
        ..tagging: Tagging,
        ..protection: Protection,
        ..location: Location,
    }
}

model! {
    /// A copy of the secret in another region. Apply waits for it. One that has failed is tried again by each apply,
    /// and never removed for that. Dropping the block deletes the replica. One that someone else made is left alone.
    pub struct Replica {
        /// The replica's region.
        region: String = required().check(region::check),
        /// The KMS key that encrypts it, in that region. A new replica defaults to the key that AWS manages. It changes in
        /// place where AWS allows that, and otherwise by making the replica anew.
        kms_key_id: EncryptionKey = optional_computed().empty_is_omitted(),
        /// `InSync`, `InProgress` or `Failed`; or `Promoted` once it is a secret of its own, which is then never changed
        /// or deleted from here.
        status: String = computed(),
        /// Why it has that status.
        status_message: String = computed(),
        /// The day on which it was last read, in RFC 3339.
        last_accessed_date: String = computed(),
    }
}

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
        warn_if_key_blocks_sharing(cx, plan).await;
        replicas::plan(cx, plan)?;
        replicas::plan_overwrites(cx, plan).await?;
        let Some(prior) = plan.prior.clone().filter(|_| plan.replacing().is_empty()) else {
            return [Self::name, Self::name_prefix].into_iter().try_for_each(|field| {
                let name = plan.config.get(field).unwrap_or_default();
                secret_id::check_new_name(&name).map_err(|problem| Diagnostic::invalid(field, problem))
            });
        };
        if plan.planned.get(Self::kms_key_id).is_some_and(|key| prior.kms_key_id.satisfies(&key, &prior.arn))
        {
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
        // Read the policy in parallel. The reply is cached, so `refresh` need not wait for it.
        let policy = async {
            if cx.shares_reads() && !self.scheduled_for_deletion {
                _ = secret.policy().await
            }
        };
        tokio::join!(secret.describe_if_exists(), policy).0
    }

    async fn refresh(&mut self, cx: &Cx, live: Described) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        let (known_replicas, known_key) = (Vec::from_iter(self.replica.clone()), self.kms_key_id.clone());
        let is_first_refresh = self.replica_arns.is_none();
        replicas::refresh_ownership(cx, self, &live);
        self.record(&live);
        if self.former_kms_key_ids.is_some() || !(is_first_refresh || known_key.equivalent(&self.kms_key_id))
        {
            encryption_key::refresh_former_keys(&secret, self).await?;
        }
        promotion::refresh(cx, self, known_replicas).await;
        replicas::warn_of_failures(cx, self);
        if !self.scheduled_for_deletion {
            match secret.retry_not_found(|| secret.policy()).await {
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
        update::apply(&secret, self, planned, &[UpdateStep::Properties, UpdateStep::Replicas]).await
    }

    async fn delete(&self, cx: &Cx, permit: &Permit<Deletion>) -> Result<Option<()>> {
        delete::delete(&Handle::of(cx, self).await?, self, permit).await
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let secret = Handle::open(cx, id, region).await?;
        let live = secret.require_found(|| secret.describe_if_exists()).await?;
        if let Some(primary) = secret.primary_of(&live) {
            return Err(Diagnostic::failure(format!(
                "This secret is a replica. Import its primary, in {primary}."
            )));
        }
        Ok(Self::stub(live.arn, live.name, region))
    }
}

async fn warn_if_key_blocks_sharing(cx: &Cx, plan: &Plan<SecretResource>) {
    let (policy, key) = (SecretResource::policy, SecretResource::kms_key_id);
    if (plan.changes(policy) || plan.changes(key))
        && plan.planned.get(key).is_some_and(|key| key.is_default())
        && let Some(configured) = plan.config.get(policy).filter(|it| !it.is_empty())
        && let Some(region) = plan.planned.get(Location::region.of())
        && let Ok(Some(account)) = cx.account(&region).await
        && secret_policy::allows_another_account(&configured, &account)
    {
        cx.warn(secret_policy::default_key_warning().at(policy));
    }
}

impl SecretResource {
    /// Copies a DescribeSecret reply into the state.
    fn record(&mut self, live: &Described) {
        self.arn = live.arn().unwrap_or(&self.id).to_owned();
        (self.id, self.tagging.tags_all) = (self.arn.clone(), tags_of(live));
        // A difference in these two replaces the secret, so neither is ever blanked.
        self.name = live.name().unwrap_or(&self.name).to_owned();
        if self.name_prefix.is_empty() {
            self.name_prefix = name::prefix_of(&self.name).to_owned();
        }
        self.description = live.description().unwrap_or_default().to_owned();
        self.r#type = live.r#type().unwrap_or_default().to_owned();
        let key = EncryptionKey::from(live.kms_key_id().unwrap_or_default());
        if !key.satisfies(&self.kms_key_id, &self.arn) {
            self.kms_key_id = key;
        }
        self.scheduled_for_deletion = live.deleted_date.is_some();
        replicas::record(self, live.replication_status());
    }

    fn stub(arn: Option<String>, name: Option<String>, region: &str) -> Self {
        let (arn, name) = (arn.unwrap_or_default(), name.unwrap_or_default());
        Self { id: arn.clone(), arn, name, location: Location::in_region(region), ..Self::with_defaults() }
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
