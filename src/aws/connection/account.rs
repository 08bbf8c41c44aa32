//! The account that the credentials belong to, and whether the provider block allows it.

use std::collections::BTreeSet;

use crate::aws::{Cause, Cx, required};
use crate::tfplugin::{Diagnostic, Result};

impl Cx {
    /// The account of the credentials, or `None` if the user has asked us not to look it up.
    pub async fn account(&self, region: &str) -> Result<Option<String>> {
        if self.provider.connection()?.config.skip_requesting_account_id == Some(true) {
            return Ok(None);
        }
        self.require_allowed_account(region).await?;
        self.caller_account(region).await.map(Some)
    }

    pub(super) async fn require_allowed_account(&self, region: &str) -> Result<()> {
        let config = &self.provider.connection()?.config;
        let is_set = |ids: &&BTreeSet<String>| !ids.is_empty();
        let allowed = config.allowed_account_ids.as_ref().filter(is_set);
        let forbidden = config.forbidden_account_ids.as_ref().filter(is_set);
        if allowed.is_none() && forbidden.is_none() {
            return Ok(());
        }
        let account = self.caller_account(region).await?;
        let verdict = if allowed.is_some_and(|ids| !ids.contains(&account)) {
            "`allowed_account_ids` does not list"
        } else if forbidden.is_some_and(|ids| ids.contains(&account)) {
            "`forbidden_account_ids` lists"
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(
            "The AWS account is not allowed",
            format!(
                "The credentials are for the account {account}, which {verdict}. \
                 Use credentials for the right account, or change that list in the provider block."
            ),
        ))
    }

    async fn caller_account(&self, region: &str) -> Result<String> {
        // The inner result is kept. An outage or an interrupt is not, so the next resource asks again.
        let look_up = || async {
            let sts: aws_sdk_sts::Client = self.unguarded_client(region).await?;
            match self.read("sts:GetCallerIdentity", || sts.get_caller_identity().send()).await {
                Ok(caller) => required(caller.account, "the caller's account").map(Ok),
                Err(error) if error.cause == Cause::Credentials => Ok(Err(error.into())),
                Err(error) => Err(error.into()),
            }
        };
        let account = self.provider.connection()?.account.get_or_try_init(look_up);
        self.await_setup("STS to name the account", account).await?.clone()
    }
}
