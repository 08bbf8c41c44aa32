//! Finds grants, and creates at most one.
//!
//! CreateGrant is safe to repeat only for a grant with a name. Without one, each request creates a grant, and nothing
//! in a grant shows which request created it. So after a lost reply the error names the likely grant, and the user
//! decides what to do with it.

use std::collections::HashSet;
use std::time::Duration;

use aws_sdk_kms::operation::create_grant::builders::CreateGrantFluentBuilder;
use aws_sdk_kms::operation::list_grants::builders::ListGrantsFluentBuilder;
use aws_sdk_kms::types::{GrantConstraints, GrantListEntry, GrantOperation};

use crate::aws::{AwsError, LAG, OrMissing, pages};
use crate::kms::handle::{Handle, explain_key_state};
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::{Probe, Wait};

/// How long to search for a grant before concluding that it was not created. A new grantee can appear as its unique
/// id for a minute, and the search does not match it until then.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(90);
const SEARCH_TIMEOUT_AFTER_STOP: Duration = Duration::from_secs(20);

pub struct CreatedGrant {
    pub grant_id: String,
    /// KMS returns the token only from CreateGrant.
    pub token: Option<String>,
}

impl Handle<'_> {
    /// Returns `None` if the grant or its key is not found.
    pub async fn grant(&self, grant_id: &str) -> Result<Option<GrantListEntry>> {
        let grants = if self.cx.shares_reads() {
            self.first_page_of_grants().await
        } else {
            self.grants(self.kms.list_grants().grant_id(grant_id)).await
        };
        let grants = grants.or_missing()?;
        Ok(grants.into_iter().flatten().find(|grant| grant.grant_id() == Some(grant_id)))
    }

    /// One cached page serves the refresh of every grant on it. A key can have too many grants to list them all.
    async fn first_page_of_grants(&self) -> Result<Vec<GrantListEntry>, AwsError> {
        let page =
            self.cx.read("kms:ListGrants", || self.kms.list_grants().key_id(&self.id).limit(100).send());
        Ok(self.cx.shared_read(&[&self.region, &self.id], page).await?.grants.unwrap_or_default())
    }

    /// Whether several reads agree that the grant is gone. If we `may_have_ended` it, this waits out the lag.
    pub async fn confirm_grant_is_gone(&self, grant_id: &str, may_have_ended: bool) -> bool {
        let probe = || async {
            Ok::<_, Diagnostic>(match self.grant(grant_id).await? {
                Some(_) if may_have_ended => Probe::Pending("reads still show the grant".to_owned()),
                found => Probe::Ready(found.is_none()),
            })
        };
        self.cx.wait_out_lag().until_steady(probe, PartialEq::eq).await.unwrap_or(false)
    }

    async fn grants(&self, request: ListGrantsFluentBuilder) -> Result<Vec<GrantListEntry>, AwsError> {
        let request = &request.key_id(&self.id).limit(100);
        let page = |marker: Option<String>| async move {
            let reply =
                self.cx.read("kms:ListGrants", || request.clone().set_marker(marker.clone()).send()).await?;
            Ok((reply.grants.unwrap_or_default(), reply.next_marker))
        };
        pages(page).await
    }

    pub async fn create_grant(&self, request: &CreateGrantFluentBuilder) -> Result<CreatedGrant> {
        if request.get_name().is_some() {
            return self.create_named_grant(request).await.map_err(explain_rejection);
        }
        // List the matching grants first. If the reply is lost, these are the ones that cannot be ours.
        let before = self
            .cx
            .wait_out_lag()
            .retry(is_lag, || self.matching_grant_ids(request))
            .await
            .map_err(explain_rejection)?;
        let error = match self.send_grant(request).await {
            Err(error) if error.in_doubt => error,
            other => return other.map_err(explain_rejection),
        };
        let cx = self.cx.shielded(self.cx.budget.remaining().min(LAG));
        let key = Handle { cx: &cx, ..self.clone() };
        let mut wait = Wait::new(&cx.budget).at_most(if self.cx.budget.is_stopped() {
            SEARCH_TIMEOUT_AFTER_STOP
        } else {
            SEARCH_TIMEOUT
        });
        while let Ok(now) = key.matching_grant_ids(request).await {
            let new =
                Vec::from_iter(now.difference(&before).map(|grant_id| format!("{}:{grant_id}", self.id)));
            if !new.is_empty() {
                return Err(error.with_advice(format!(
                    "A grant with these terms has shown up, but nothing proves that this request made \
                     it:\n  {}\n\nIf no other state has it, import it with that id, or revoke it. \
                     Otherwise apply again. To avoid this in future, give the grant a `name`.",
                    new.join("\n  ")
                )));
            }
            if wait.pause("looking for the grant that an unanswered CreateGrant may have made").await.is_err()
            {
                break;
            }
        }
        Err(error.with_advice(format!(
            "No new grant has shown up. A grant with a `name` is retried automatically. Import the grant if this shows it, \
             and otherwise apply again:\n{}",
            self.command("list-grants")
        )))
    }

    /// For the same name and parameters, KMS returns the existing grant, whoever created it.
    async fn create_named_grant(&self, request: &CreateGrantFluentBuilder) -> Result<CreatedGrant, AwsError> {
        // The list is only needed for the warning, so a caller without kms:ListGrants can still create the grant.
        let short_cx = self.cx.within(self.cx.budget.remaining() / 2);
        let before =
            Handle { cx: &short_cx, ..self.clone() }.matching_grant_ids(request).await.unwrap_or_default();
        let created = self.send_grant(request).await?;
        if before.contains(&created.grant_id) {
            self.cx.warn(Diagnostic::warning(
                format!("KMS grant {:?} existed already", request.get_name().as_deref().unwrap_or_default()),
                format!(
                    "KMS made no new grant, since {} has the same name and terms. If another resource or \
                     state manages that grant, destroying either ends it for both: run `terraform state \
                     rm` on this resource, and give it another `name`. If this resource has just replaced \
                     the one that managed it, there is nothing to do.",
                    created.grant_id
                ),
            ));
        }
        Ok(created)
    }

    async fn send_grant(&self, request: &CreateGrantFluentBuilder) -> Result<CreatedGrant, AwsError> {
        let (action, send) = ("kms:CreateGrant", || request.clone().send());
        let attempt = || async {
            let named = request.get_name().is_some();
            if named { self.cx.write(action, send).await } else { self.cx.write_once(action, send).await }
        };
        let reply = self.cx.wait_out_lag().retry(is_lag, attempt).await?;
        let grant_id = reply.grant_id.ok_or_else(|| AwsError::incomplete(action).mark_in_doubt())?;
        Ok(CreatedGrant { grant_id, token: reply.grant_token })
    }

    async fn matching_grant_ids(
        &self,
        request: &CreateGrantFluentBuilder,
    ) -> Result<HashSet<String>, AwsError> {
        fn set(operations: &[GrantOperation]) -> HashSet<&GrantOperation> {
            operations.iter().collect()
        }
        let contexts = |constraints: Option<&GrantConstraints>| {
            constraints
                .map(|it| (it.encryption_context_equals.clone(), it.encryption_context_subset.clone()))
                .unwrap_or_default()
        };
        let is_match = |grant: &GrantListEntry| {
            grant.name().unwrap_or_default() == request.get_name().as_deref().unwrap_or_default()
                && set(grant.operations()) == set(request.get_operations().as_deref().unwrap_or_default())
                && contexts(grant.constraints()) == contexts(request.get_constraints().as_ref())
        };
        let of_grantee =
            self.kms.list_grants().set_grantee_principal(request.get_grantee_principal().clone());
        Ok(self
            .grants(of_grantee)
            .await?
            .into_iter()
            .filter(is_match)
            .filter_map(|grant| grant.grant_id)
            .collect())
    }
}

/// InvalidArnException is how KMS says that it does not know a principal yet.
fn is_lag(error: &AwsError) -> bool {
    error.is_not_found() || error.is("InvalidArnException")
}

fn explain_rejection(error: AwsError) -> Diagnostic {
    if error.is("InvalidArnException") {
        error.with_advice("Check that `grantee_principal` and `retiring_principal` exist.")
    } else {
        explain_key_state(error)
    }
}
