//! `hardened_secretsmanager_secret_policy`, and the calls that read and write a secret's resource policy.
//!
//! `managed::policy` compares and writes policies through the [`Holder`] trait, which is implemented here. The secret
//! resource uses the same implementation for its `policy` argument.

use futures_util::future::join_all;

use super::handle::Handle;
use super::secret::EncryptionKey;
use super::secret_id::{self, ArnIdentity};
use crate::aws::{Arn, AwsError, Cx, OrMissing, region};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::policy::{self, Holder, PolicyText, SecretPolicy};
use crate::managed::{AwsResource, Claim, Effort, Facts, Location, Loss, Owner, Part, presence};
use crate::tfplugin::{Diagnostic, Draft, Listable, Model, Page, Plan, Result, model};

/// Each secret costs a call, and AWS allows 50 of those a second.
const SECRETS_AT_ONCE: i32 = 25;

model! {
    /// The resource policy of a secret that is declared elsewhere. Leave `policy` off that secret.
    pub struct PolicyOfSecret {
        /// The secret's ARN.
        secret_arn: String = required().check(Arn::check).forces_replacement(),
        /// The resource policy, as JSON. It is compared by meaning, and sent without duplicate principals.
        policy: SecretPolicy = required(),
        /// Has AWS refuse a policy that allows broad access. AWS does not report this setting, so an import
        /// leaves it unset.
        block_public_policy: Option<bool> = empty_by_default(),
        /// The secret's ARN.
        id: String = computed(),
        ..location: Location,
    }
}

impl AwsResource for PolicyOfSecret {
    type Identity = ArnIdentity;
    type Live = SecretPolicy;

    const NOUN: &'static str = "the policy of secret";
    const OWNER: Option<Owner> = secret_id::owner("secret_arn");

    fn facts(&self) -> Facts<'_, ArnIdentity> {
        let object_arn = secret_id::prefer_arn(&[&self.id, &self.secret_arn]);
        Facts {
            label: &self.secret_arn,
            object_arn,
            identity: ArnIdentity { secret_arn: self.id.clone() },
            claim: Claim::one(secret_id::base_name(object_arn), Part::Policy).with_policy(&self.policy),
            loss: Loss::Setting(Diagnostic::warning(
                format!("This plan removes the policy of secret {:?}", self.secret_arn),
                "What it allows or denies ends with it. To keep it, use a `removed` block with `destroy = false`.",
            )),
        }
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let advice = "The policy is empty. To remove the secret's policy, remove this resource.";
        Vec::from_iter(
            config
                .get(Self::policy)
                .filter(PolicyText::is_none)
                .map(|_| Diagnostic::invalid(Self::policy, advice)),
        )
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        policy::plan(cx, plan, Self::policy);
        let planned = plan.planned.known_part();
        if plan.changes(Self::policy)
            && !planned.secret_arn.is_empty()
            && allows_another_account(&planned.policy, &planned.secret_arn)
        {
            // This only decides on a warning, so a read that fails is ignored.
            let secret = Handle::open(cx, &planned.secret_arn, "").await?;
            let send = || secret.client.describe_secret().secret_id(&secret.id).send();
            if let Ok(Some(live)) = Effort::Once.read(cx, "secretsmanager:DescribeSecret", send).await
                && EncryptionKey::from(live.kms_key_id().unwrap_or_default()).is_default()
            {
                cx.warn(default_key_warning().at(Self::policy));
            }
        }
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        // The old policy is needed only to recognise stale reads, so an error is ignored.
        let mut previous = secret.policy().await.unwrap_or_default();
        cx.superseded(Self::policy, &previous);
        let arn = policy::write(cx, &secret, &mut previous, &self.policy, self.block_public_policy).await?;
        self.id = arn.unwrap_or(secret.id);
        Ok(())
    }

    async fn look(&self, cx: &Cx) -> Result<Option<SecretPolicy>> {
        let secret = Handle::of(cx, self).await?;
        match secret.policy().await {
            // The policy cannot be read now, but it comes back if the secret is restored.
            Err(error) if secret.is_explained_by_deletion(&error).await => {
                secret.warn_if_scheduled_for_deletion();
                Ok(Some(self.policy.clone()))
            }
            read => Ok(read.or_missing()?.filter(|live| !live.is_none())),
        }
    }

    async fn refresh(&mut self, cx: &Cx, live: SecretPolicy) -> Result<()> {
        policy::refresh_own(cx, &mut self.policy, &live);
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let (wanted, block_public) = (&planned.policy, planned.block_public_policy);
        if self.policy != *wanted || (block_public == Some(true) && self.block_public_policy != Some(true)) {
            policy::write(cx, &Handle::of(cx, self).await?, &mut self.policy, wanted, block_public).await?;
        }
        Ok(())
    }

    async fn delete(&self, cx: &Cx, _: &Permit<Deletion>) -> Result<Option<()>> {
        let secret = Handle::of(cx, self).await?;
        if policy::is_anothers(cx, &secret, &self.policy).await? {
            Ok(Some(()))
        } else {
            secret.delete_policy().await
        }
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let secret = Handle::open(cx, id, region).await?;
        let arn = secret.require_found(|| secret.describe_if_exists()).await?.arn.unwrap_or(secret.id);
        Ok(Self { secret_arn: arn.clone(), id: arn, ..Self::with_defaults() })
    }
}

impl Listable for PolicyOfSecret {
    type Query = region::Query;

    /// Leaves out replicas, whose policy is their primary's.
    async fn list(cx: &Cx, query: region::Query, token: Option<String>) -> Result<Page<Self>> {
        let all = Handle::open(cx, "", &query.region.unwrap_or_default()).await?;
        let request = all.client.list_secrets().max_results(SECRETS_AT_ONCE).set_next_token(token);
        let reply = cx.read("secretsmanager:ListSecrets", || request.clone().send()).await?;
        let own =
            reply.secret_list().iter().filter(|it| it.primary_region().is_none_or(|it| it == all.region));
        let secrets =
            Vec::from_iter(own.filter_map(|it| Some(Handle { id: it.arn.clone()?, ..all.clone() })));
        let mut items = Vec::new();
        for (secret, policy) in secrets.iter().zip(join_all(secrets.iter().map(Handle::policy)).await) {
            match policy.or_missing() {
                Err(error) if error.is_denied() => {
                    cx.warn(
                        Diagnostic::from(error)
                            .into_warning(format!("The secret {:?} is left out", secret.id)),
                    );
                }
                policy => items.extend(policy?.filter(|policy| !policy.is_none()).map(|_| Self {
                    id: secret.id.clone(),
                    secret_arn: secret.id.clone(),
                    location: Location::in_region(&secret.region),
                    ..Self::with_defaults()
                })),
            }
        }
        Ok(Page { items, next: reply.next_token })
    }
}

impl Holder for Handle<'_> {
    type Policy = SecretPolicy;
    type Guard = Option<bool>;

    fn title(&self) -> String {
        Handle::title(self)
    }

    /// Empty if the secret has none.
    async fn policy(&self) -> Result<SecretPolicy, AwsError> {
        let send = || self.client.get_resource_policy().secret_id(&self.id).send();
        let read = self.read("secretsmanager:GetResourcePolicy", send);
        let reply = self.cx.shared_read(&[&self.region, &self.id], read).await?;
        Ok(SecretPolicy(reply.resource_policy.unwrap_or_default()))
    }

    /// Writes the policy, or deletes it if `wanted` is empty.
    async fn put_policy(&self, wanted: &SecretPolicy, block_public: Option<bool>) -> Result<Option<String>> {
        if wanted.is_none() {
            return presence::find(self.cx, Some(&self.id), || self.delete_policy()).await.map(|_| None);
        }
        let document = wanted.document()?;
        let request =
            self.client.put_resource_policy().secret_id(&self.id).resource_policy(document.to_json());
        let request = request.set_block_public_policy(block_public);
        let attempt = || self.write("secretsmanager:PutResourcePolicy", || request.clone().send());
        match self.cx.wait_out_lag().retry(policy::names_unknown_principal, attempt).await {
            Ok(reply) => Ok(reply.arn),
            Err(error) if error.is("InvalidRequestException") => Err(self.explain(error).await),
            Err(error) => Err(policy::explain_rejection(error, Some(&document))),
        }
    }
}

impl Handle<'_> {
    async fn delete_policy(&self) -> Result<Option<()>> {
        let send = || self.client.delete_resource_policy().secret_id(&self.id).send();
        self.remove_part("secretsmanager:DeleteResourcePolicy", send).await
    }
}

/// Whether the policy allows something to a principal of another account. `home` is our account's id, or an ARN in it.
pub fn allows_another_account(policy: &SecretPolicy, home: &str) -> bool {
    let own = Arn::parse(home).map_or(home, |arn| arn.account);
    policy.document().is_ok_and(|document| document.allowed_accounts().iter().any(|account| *account != own))
}

pub fn default_key_warning() -> Diagnostic {
    Diagnostic::warning(
        "Another account cannot read this secret",
        "The policy allows another account, but the secret is under the key that AWS manages, which no other account \
         can use. Set the secret's `kms_key_id` to the ARN of a key whose policy allows that account.",
    )
}
