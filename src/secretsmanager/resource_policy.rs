//! Reading and writing a secret's resource policy.

use super::handle::Handle;
use crate::aws::{Arn, AwsError};
use crate::managed::policy::{self, Holder, PolicyText, SecretPolicy};
use crate::managed::presence;
use crate::tfplugin::{Diagnostic, Result};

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

    /// Writes the policy, or removes it if it stands for none.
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
    pub async fn delete_policy(&self) -> Result<Option<()>> {
        let send = || self.client.delete_resource_policy().secret_id(&self.id).send();
        self.remove("secretsmanager:DeleteResourcePolicy", send).await
    }
}

/// Whether the policy allows something to a principal outside the account that `home` is or names.
pub fn admits_another_account(policy: &SecretPolicy, home: &str) -> bool {
    let own = Arn::parse(home).map_or(home, |arn| arn.account);
    policy.document().is_ok_and(|document| document.allowed_accounts().iter().any(|account| *account != own))
}

pub fn cannot_be_shared() -> Diagnostic {
    Diagnostic::warning(
        "Another account cannot read this secret",
        "The policy allows another account, but the secret is under the key that AWS manages, which no other account \
         can use. Set the secret's `kms_key_id` to the ARN of a key whose policy allows that account.",
    )
}
