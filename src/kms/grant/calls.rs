//! Finding grants, and making at most one.
//!
//! With a name, CreateGrant is safe to repeat. Without one, each request makes a grant, and nothing in a grant shows
//! which request made it. So after a lost reply the error names the likely grant, and the user decides.

use std::collections::HashSet;
use std::time::Duration;

use aws_sdk_kms::operation::create_grant::builders::CreateGrantFluentBuilder;
use aws_sdk_kms::operation::list_grants::builders::ListGrantsFluentBuilder;
use aws_sdk_kms::types::{GrantConstraints, GrantListEntry, GrantOperation};

use crate::aws::{AwsError, LAG, OrMissing, pages};
use crate::kms::handle::{Handle, explain_key_state};
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::{Probe, Wait};

/// How long a grant gets to show up before we conclude that it was not made. A new grantee can read as its
/// unique id for a minute, and is not recognised until then.
const SEARCH: Duration = Duration::from_secs(90);
const SEARCH_AFTER_STOP: Duration = Duration::from_secs(20);

pub struct Made {
    pub grant_id: String,
    /// KMS tells it only in the reply to CreateGrant.
    pub token: Option<String>,
}

impl Handle<'_> {
    /// `None` if a read finds neither the grant nor its key.
    pub async fn grant(&self, grant_id: &str) -> Result<Option<GrantListEntry>> {
        let grants = if self.cx.shares_reads() {
            self.first_grants().await
        } else {
            self.grants(self.kms.list_grants().grant_id(grant_id)).await
        };
        let grants = grants.or_missing()?;
        Ok(grants.into_iter().flatten().find(|grant| grant.grant_id() == Some(grant_id)))
    }

    /// One page serves the refresh of every grant on it. A key can have too many grants to list them all.
    async fn first_grants(&self) -> Result<Vec<GrantListEntry>, AwsError> {
        let page =
            self.cx.read("kms:ListGrants", || self.kms.list_grants().key_id(&self.id).limit(100).send());
        Ok(self.cx.shared_read(&[&self.region, &self.id], page).await?.grants.unwrap_or_default())
    }

    /// Whether reads agree that the grant is gone. They get time to catch up if we `may_have_ended` it.
    pub async fn await_end(&self, grant_id: &str, may_have_ended: bool) -> bool {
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

    pub async fn create_grant(&self, request: &CreateGrantFluentBuilder) -> Result<Made> {
        if request.get_name().is_some() {
            return self.create_named_grant(request).await.map_err(explain_rejection);
        }
        // Should the reply be lost, these are the matching grants that cannot be ours.
        let before = self
            .cx
            .wait_out_lag()
            .retry(is_lag, || self.grants_like(request))
            .await
            .map_err(explain_rejection)?;
        let error = match self.send_grant(request).await {
            Err(error) if error.in_doubt => error,
            other => return other.map_err(explain_rejection),
        };
        let cx = self.cx.shielded(self.cx.budget.remaining().min(LAG));
        let key = Handle { cx: &cx, ..self.clone() };
        let mut wait = Wait::new(&cx.budget).at_most(if self.cx.budget.is_stopped() {
            SEARCH_AFTER_STOP
        } else {
            SEARCH
        });
        while let Ok(now) = key.grants_like(request).await {
            let new =
                Vec::from_iter(now.difference(&before).map(|grant_id| format!("{}:{grant_id}", self.id)));
            if !new.is_empty() {
                return Err(error.advising(format!(
                    "A grant with these terms has shown up, but nothing proves that this request made it:\n  {}\n\n\
                     If no other state has it, import it with that id, or revoke it. Otherwise apply again. A grant \
                     with a `name` needs none of this.",
                    new.join("\n  ")
                )));
            }
            if wait.pause("looking for the grant that an unanswered CreateGrant may have made").await.is_err()
            {
                break;
            }
        }
        Err(error.advising(format!(
            "No new grant has shown up. A grant with a `name` is retried automatically. Import the grant if this shows it, \
             and otherwise apply again:\n{}",
            self.command("list-grants")
        )))
    }

    /// With a name and the same parameters, KMS answers a repeat with the same grant, whoever made that.
    async fn create_named_grant(&self, request: &CreateGrantFluentBuilder) -> Result<Made, AwsError> {
        // It only serves the warning, so a role that may not list still creates.
        let brief = self.cx.within(self.cx.budget.remaining() / 2);
        let before = Handle { cx: &brief, ..self.clone() }.grants_like(request).await.unwrap_or_default();
        let made = self.send_grant(request).await?;
        if before.contains(&made.grant_id) {
            self.cx.warn(Diagnostic::warning(
                format!("KMS grant {:?} existed already", request.get_name().as_deref().unwrap_or_default()),
                format!(
                    "KMS made no new grant, since {} has the same name and terms. If another resource or state manages \
                     that one, a destroy of either ends it for both: give this one another `name` after \
                     `terraform state rm`. If this resource has just replaced its owner, there is nothing to do.",
                    made.grant_id
                ),
            ));
        }
        Ok(made)
    }

    async fn send_grant(&self, request: &CreateGrantFluentBuilder) -> Result<Made, AwsError> {
        let (action, send) = ("kms:CreateGrant", || request.clone().send());
        let attempt = || async {
            let named = request.get_name().is_some();
            if named { self.cx.write(action, send).await } else { self.cx.write_once(action, send).await }
        };
        let reply = self.cx.wait_out_lag().retry(is_lag, attempt).await?;
        let grant_id = reply.grant_id.ok_or_else(|| AwsError::incomplete(action).doubted())?;
        Ok(Made { grant_id, token: reply.grant_token })
    }

    async fn grants_like(&self, request: &CreateGrantFluentBuilder) -> Result<HashSet<String>, AwsError> {
        fn set(operations: &[GrantOperation]) -> HashSet<&GrantOperation> {
            operations.iter().collect()
        }
        let stated = |constraints: Option<&GrantConstraints>| {
            constraints
                .map(|it| (it.encryption_context_equals.clone(), it.encryption_context_subset.clone()))
                .unwrap_or_default()
        };
        let is_like = |grant: &GrantListEntry| {
            grant.name().unwrap_or_default() == request.get_name().as_deref().unwrap_or_default()
                && set(grant.operations()) == set(request.get_operations().as_deref().unwrap_or_default())
                && stated(grant.constraints()) == stated(request.get_constraints().as_ref())
        };
        let of_grantee =
            self.kms.list_grants().set_grantee_principal(request.get_grantee_principal().clone());
        Ok(self
            .grants(of_grantee)
            .await?
            .into_iter()
            .filter(is_like)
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
        error.advising("Check that `grantee_principal` and `retiring_principal` exist.")
    } else {
        explain_key_state(error)
    }
}
