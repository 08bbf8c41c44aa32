//! The calls to STS: assuming a role, and finding the account that a key pair belongs to.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_sdk_sts::Client;
use aws_sdk_sts::types::{self, PolicyDescriptorType, Tag};

use super::fetch::Fetch;
use crate::aws::config::{Api, AssumeRole, WebIdentity};
use crate::aws::{AwsError, required};
use crate::tfplugin::{Result, Span, now};

pub async fn assume_role(fetch: &Fetch<'_>, role: &AssumeRole, caller: Credentials) -> Result<Credentials> {
    let arn = role.role_arn.as_deref().unwrap_or_default();
    let tags =
        role.tags.iter().flatten().flat_map(|(key, value)| Tag::builder().key(key).value(value).build());
    let request = client_for(fetch, caller)?
        .assume_role()
        .role_arn(arn)
        .role_session_name(session_name(&role.session_name))
        .set_duration_seconds(seconds(&role.duration))
        .set_policy(role.policy.clone())
        .set_policy_arns(policies(&role.policy_arns))
        .set_external_id(role.external_id.as_ref().map(|id| id.expose().to_owned()))
        .set_source_identity(role.source_identity.clone())
        .set_tags(unless_empty(tags))
        .set_transitive_tag_keys(unless_empty(role.transitive_tag_keys.iter().flatten().cloned()));
    let reply = request.send().await.map_err(|error| {
        let error = AwsError::from_sdk("sts:AssumeRole", error);
        fetch.role_denied.store(error.is_denied(), Ordering::Relaxed);
        if error.says("ValidationError", "'externalId'") {
            // AWS's message quotes the id.
            let error = error.with_message("the external id is malformed");
            return fetch.call_failure(error, "Use 2 to 1224 letters, digits and characters from _+=,.@:/-");
        }
        let advice = format!(
            "Check that {arn} exists, that its trust policy admits this caller with these session settings, and \
             that the caller is allowed sts:AssumeRole on it."
        );
        fetch.call_failure(error, &advice)
    })?;
    from_sts(reply.credentials)
}

pub async fn assume_with_web_identity(fetch: &Fetch<'_>, identity: &WebIdentity) -> Result<Credentials> {
    let token = token(fetch, identity).map_err(|why| fetch.chain.failure(&why))?;
    let arn = identity.role_arn.as_deref().unwrap_or_default();
    let request = Client::new(&fetch.config(Api::STS, fetch.region)?.build())
        .assume_role_with_web_identity()
        .role_arn(arn)
        .role_session_name(session_name(&identity.session_name))
        .set_duration_seconds(seconds(&identity.duration))
        .set_policy(identity.policy.clone())
        .set_policy_arns(policies(&identity.policy_arns))
        .web_identity_token(token.trim());
    let reply = request.send().await.map_err(|error| {
        let error = AwsError::from_sdk("sts:AssumeRoleWithWebIdentity", error).withholding(token.trim());
        fetch.role_denied.store(error.is_denied(), Ordering::Relaxed);
        fetch.call_failure(
            error,
            &format!("Check that the token is fresh, and that the trust policy of {arn} admits it."),
        )
    })?;
    from_sts(reply.credentials)
}

pub async fn account_of(fetch: &Fetch<'_>, keys: Credentials) -> Option<String> {
    client_for(fetch, keys).ok()?.get_caller_identity().send().await.ok()?.account
}

fn client_for(fetch: &Fetch<'_>, caller: Credentials) -> Result<Client> {
    let config = fetch.config(Api::STS, fetch.region)?;
    Ok(Client::new(&config.credentials_provider(SharedCredentialsProvider::new(caller)).build()))
}

fn token(fetch: &Fetch<'_>, identity: &WebIdentity) -> Result<String, String> {
    let advice = "Set `web_identity_token`, or point `web_identity_token_file` or AWS_WEB_IDENTITY_TOKEN_FILE at the \
                  file that holds it.";
    match (&identity.web_identity_token, &identity.web_identity_token_file) {
        (Some(token), _) => Ok(token.expose().to_owned()),
        // The name is left out, in case the token itself was put there.
        (None, Some(name)) => std::fs::read(fetch.sdk.settings.environment().expanded_path(name))
            .map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
            .map_err(|error| format!("the web identity token's file cannot be read: {error}.\n\n{advice}")),
        (None, None) => Err(format!("the web identity has no token.\n\n{advice}")),
    }
}

fn session_name(chosen: &Option<String>) -> String {
    chosen.clone().unwrap_or_else(|| format!("{}-{}", env!("CARGO_PKG_NAME"), now().as_millisecond()))
}

fn seconds(span: &Option<Span>) -> Option<i32> {
    span.as_ref()?.duration()?.as_secs().try_into().ok()
}

fn policies(arns: &Option<BTreeSet<String>>) -> Option<Vec<PolicyDescriptorType>> {
    unless_empty(arns.iter().flatten().map(|arn| PolicyDescriptorType::builder().arn(arn).build()))
}

fn unless_empty<T>(items: impl Iterator<Item = T>) -> Option<Vec<T>> {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty())
}

fn from_sts(reply: Option<types::Credentials>) -> Result<Credentials> {
    let usable = reply.filter(|keys| !keys.access_key_id.is_empty()).map(|keys| {
        let expiry = keys.expiration.try_into().ok();
        Credentials::new(keys.access_key_id, keys.secret_access_key, Some(keys.session_token), expiry, "STS")
    });
    required(usable, "the role's credentials")
}
