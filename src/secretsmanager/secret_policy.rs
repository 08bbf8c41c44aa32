//! `hardened_secretsmanager_secret_policy`.

use super::handle::Handle;
use super::resource_policy;
use super::secret::EncryptionKey;
use super::secret_id::{self, ArnIdentity};
use crate::aws::{Arn, Cx, OrMissing};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::policy::{self, Holder, PolicyText, SecretPolicy};
use crate::managed::{AwsResource, Claim, Effort, Facts, Location, Loss, Owner, Part};
use crate::tfplugin::{Diagnostic, Draft, Model, Plan, Result, model};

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
        ..place: Location,
    }
}

impl AwsResource for PolicyOfSecret {
    type Identity = ArnIdentity;
    type Live = SecretPolicy;

    const NOUN: &'static str = "the policy of secret";
    const OWNER: Option<Owner> = secret_id::owner("secret_arn");

    fn facts(&self) -> Facts<'_, ArnIdentity> {
        let object_arn = secret_id::most_exact(&[&self.id, &self.secret_arn]);
        Facts {
            label: &self.secret_arn,
            object_arn,
            identity: ArnIdentity { secret_arn: self.id.clone() },
            claim: Claim::one(secret_id::stem(object_arn), Part::Policy).with_policy(&self.policy),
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
            && resource_policy::admits_another_account(&planned.policy, &planned.secret_arn)
        {
            // Only a courtesy, so a look that fails is no error.
            let secret = Handle::open(cx, &planned.secret_arn, "").await?;
            let send = || secret.client.describe_secret().secret_id(&secret.id).send();
            if let Ok(Some(live)) = Effort::Once.read(cx, "secretsmanager:DescribeSecret", send).await
                && EncryptionKey::from(live.kms_key_id().unwrap_or_default()).is_default()
            {
                cx.warn(resource_policy::cannot_be_shared().at(Self::policy));
            }
        }
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        // It only serves to tell a stale read.
        let mut previous = secret.policy().await.unwrap_or_default();
        cx.superseded(Self::policy, &previous);
        let arn = policy::write(cx, &secret, &mut previous, &self.policy, self.block_public_policy).await?;
        self.id = arn.unwrap_or(secret.id);
        Ok(())
    }

    async fn look(&self, cx: &Cx) -> Result<Option<SecretPolicy>> {
        let secret = Handle::of(cx, self).await?;
        match secret.policy().await {
            // It cannot be read now, and comes back if the secret is restored.
            Err(error) if secret.is_explained_by_deletion(&error).await => {
                secret.warn_of_deletion();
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
        let arn = secret.expect(|| secret.look()).await?.arn.unwrap_or(secret.id);
        Ok(Self { secret_arn: arn.clone(), id: arn, ..Self::with_defaults() })
    }
}
