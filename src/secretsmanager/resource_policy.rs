//! Reading and writing a secret's resource policy.

use super::handle::Handle;
use crate::aws::policy::{self, PolicyText, SecretPolicy};
use crate::aws::{AwsError, OrMissing, presence};
use crate::tfplugin::Result;

impl Handle<'_> {
    /// Empty if the secret has none.
    pub async fn policy(&self) -> Result<SecretPolicy, AwsError> {
        let send = || self.client.get_resource_policy().secret_id(&self.id).send();
        let reply = self.cx.read("secretsmanager:GetResourcePolicy", send).await?;
        Ok(SecretPolicy(reply.resource_policy.unwrap_or_default()))
    }

    /// Writes the policy, or removes it if it stands for none. Returns the secret's ARN, if AWS tells it.
    pub async fn put_policy(
        &self,
        wanted: &SecretPolicy,
        block_public: Option<bool>,
    ) -> Result<Option<String>> {
        if wanted.is_none() {
            return self.delete_policy().await.map(|()| None);
        }
        let document = wanted.document()?;
        let request =
            self.client.put_resource_policy().secret_id(&self.id).resource_policy(document.to_json());
        let request = request.set_block_public_policy(block_public);
        let attempt = || self.write("secretsmanager:PutResourcePolicy", || request.clone().send());
        match self.cx.wait_out_lag().retry(policy::names_unknown_principal, attempt).await {
            Ok(reply) => Ok(reply.arn),
            Err(error) if error.is("InvalidRequestException") => Err(self.explain(error).await),
            Err(error) => Err(policy::refusal(error, Some(&document))),
        }
    }

    pub async fn delete_policy(&self) -> Result<()> {
        let send = || self.client.delete_resource_policy().secret_id(&self.id).send();
        self.remove("secretsmanager:DeleteResourcePolicy", send).await
    }

    pub async fn confirm_policy(&self, previous: &SecretPolicy, sent: &SecretPolicy) {
        let read = || async { Ok(self.policy().await.or_missing()?) };
        if let Err(error) = policy::confirm(self.cx, previous, sent, read).await {
            presence::warn_unconfirmed(self.cx, &format!("the policy of secret {:?}", self.id), error);
        }
    }
}
