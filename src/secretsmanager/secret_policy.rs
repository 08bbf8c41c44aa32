//! `hardened_secretsmanager_secret_policy`.

use super::handle::Handle;
use super::secret_id;
use crate::aws::identity::{Locate, Wanted};
use crate::aws::policy::{self, PolicyText, SecretPolicy};
use crate::aws::{Arn, Aws, Cx, OrMissing, presence, region};
use crate::tfplugin::{Diagnostic, Draft, Import, Model, Plan, Resource, Result, Timeouts, model};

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
        region: String = region::attribute(),
        timeouts: Option<Timeouts> = block(),
        /// The secret's ARN.
        id: String = computed(),
    }
}

model! {
    pub struct PolicyIdentity {
        /// The secret's ARN.
        secret_arn: String = required(),
    }
}

impl Locate for PolicyIdentity {
    fn locate(self) -> (String, Option<String>, Option<String>) {
        (self.secret_arn, None, None)
    }
}

impl Resource for PolicyOfSecret {
    type Provider = Aws;
    type Identity = PolicyIdentity;

    const NOUN: &'static str = "the policy of secret";

    fn label(&self) -> &str {
        &self.secret_arn
    }

    fn identity(&self) -> Option<PolicyIdentity> {
        Some(PolicyIdentity { secret_arn: self.id.clone() })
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
        secret_id::plan(cx, plan, Self::region, Self::secret_arn, Self::id).await?;
        policy::plan(cx, plan, Self::policy);
        let planned = plan.planned.known_part();
        policy::claim(cx, &planned.secret_arn, "a secretsmanager_secret_policy resource", &planned.policy);
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let secret = self.open(cx).await?;
        // It only serves to tell a stale read.
        let previous = secret.policy().await.unwrap_or_default();
        let arn = secret.put_policy(&self.policy, self.block_public_policy).await?;
        (self.id, self.region) = (arn.unwrap_or_else(|| secret.id.clone()), secret.region.clone());
        presence::note_created(cx);
        cx.provider.neighbours.take_over(&self.id, "policy");
        cx.superseded(Self::policy, &previous);
        secret.confirm_policy(&previous, &self.policy).await;
        presence::await_visible(cx, || async {
            Ok(secret.policy().await.or_missing()?.filter(|it| !it.is_none()))
        })
        .await;
        Ok(())
    }

    async fn read(mut self, cx: &Cx) -> Result<Option<Self>> {
        let secret = self.open(cx).await?;
        let look = || async {
            match secret.policy().await {
                // It cannot be read now, and comes back if the secret is restored.
                Err(error) if secret.is_explained_by_deletion(&error).await => Ok(Some(self.policy.clone())),
                read => Ok(read.or_missing()?.filter(|live| !live.is_none())),
            }
        };
        let Some(live) = presence::find(cx, &self.id, look).await? else { return Ok(None) };
        policy::refresh(cx, &mut self.policy, &live);
        Ok(Some(Self { region: secret.region, ..self }))
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let newly_blocked =
            planned.block_public_policy == Some(true) && self.block_public_policy != Some(true);
        if self.policy != planned.policy || newly_blocked {
            let secret = self.open(cx).await?;
            secret.put_policy(&planned.policy, planned.block_public_policy).await?;
            let previous = std::mem::replace(&mut self.policy, planned.policy.clone());
            secret.confirm_policy(&previous, &self.policy).await;
        }
        Ok(())
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        if cx.provider.neighbours.is_taken_over(&self.id, "policy") {
            return Ok(());
        }
        self.open(cx).await?.delete_policy().await
    }

    async fn import(cx: &Cx, import: Import<PolicyIdentity>) -> Result<Self> {
        let Wanted { id, region } = import.wanted(cx).await?;
        let secret = Handle::open(cx, &id, &region).await?;
        let arn = secret.expect(|| secret.look()).await?.arn.unwrap_or(id);
        Ok(Self { secret_arn: arn.clone(), id: arn, region, ..Self::with_defaults() })
    }
}

impl PolicyOfSecret {
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, secret_id::most_exact(&[&self.id, &self.secret_arn]), &self.region).await
    }
}
