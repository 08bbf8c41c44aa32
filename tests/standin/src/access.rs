//! Who a client is, and what it may do.

use std::collections::HashMap;

use crate::model::{ApiError, Arn, Request, Result, World, fail, wildcard_match};
use crate::{Aws, CALLER, kms, secrets, ssm};

/// What an access key stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Credentials {
    /// The principal with this ARN, in the account that the ARN names.
    Of(String),
    Expired,
    Invalid,
}

#[derive(Default)]
pub(crate) struct Access {
    default_caller: Option<String>,
    denied: Vec<String>,
    allowed: Option<Vec<String>>,
    tag_keys: Option<Vec<String>>,
    denied_parameters: Vec<String>,
    readable_label: Option<String>,
}

pub(crate) type AccessKeys = HashMap<String, Credentials>;

impl Access {
    /// The caller's ARN, in the partition of the region that it called.
    pub fn authenticate(&self, keys: &AccessKeys, service: &str, key: &str, region: &str) -> Result<String> {
        let caller = match keys.get(key) {
            None => self.default_caller.as_deref().unwrap_or(CALLER),
            Some(Credentials::Of(arn)) => arn,
            Some(Credentials::Expired) => return Err(ApiError::expired_token(service)),
            Some(Credentials::Invalid) => return Err(ApiError::invalid_token(service)),
        };
        let arn = Arn::parse(caller).ok_or_else(|| ApiError::invalid_token(service))?;
        Ok(Arn { partition: Arn::partition_of(region), ..arn }.to_string())
    }

    pub fn authorize(&self, request: &Request, actions: &[String]) -> Result<()> {
        let is_needed =
            |action: &&String| (request.operation, action.as_str()) != ("UpdateSecret", "kms:Encrypt");
        if let Some(action) = actions.iter().filter(is_needed).find(|action| !self.permits(action)) {
            if request.service == "secretsmanager" && action.starts_with("kms:") {
                return fail("AccessDeniedException", "Access to KMS is not allowed");
            }
            return Err(ApiError::denied(request, action));
        }
        if !self.conditions_hold(request) {
            return Err(ApiError::denied(request, &request.action()));
        }
        let Some(allowed) = &self.tag_keys else { return Ok(()) };
        let added =
            request.list("Tags").iter().filter_map(|tag| tag.get("TagKey").or(tag.get("Key"))?.as_str());
        if added.chain(request.texts("TagKeys")).any(|key| !allowed.iter().any(|allowed| allowed == key)) {
            let reason = "with an explicit deny in a service control policy";
            return Err(ApiError::unauthorized(request, &request.action(), reason));
        }
        Ok(())
    }

    fn conditions_hold(&self, request: &Request) -> bool {
        let default_label = request.text("VersionId").is_none().then_some("AWSCURRENT");
        let label = request.text("VersionStage").or(default_label);
        let readable = self.readable_label.as_deref().filter(|_| request.operation == "GetSecretValue");
        self.denied_parameters.iter().all(|name| request.input.get(name).is_none())
            && readable.is_none_or(|readable| label == Some(readable))
    }

    pub fn permits(&self, action: &str) -> bool {
        let listed = |patterns: &Vec<String>| patterns.iter().any(|pattern| wildcard_match(pattern, action));
        !listed(&self.denied) && self.allowed.as_ref().is_none_or(listed)
    }
}

/// Every IAM action that a request needs.
pub(crate) fn required_actions(world: &World, request: &Request) -> Vec<String> {
    let extras = match (request.service, request.operation) {
        ("sts", "GetCallerIdentity" | "AssumeRoleWithWebIdentity") => return Vec::new(),
        ("kms", _) => kms::extra_actions(request),
        ("secretsmanager", _) => secrets::extra_actions(world, request),
        ("ssm", _) => ssm::extra_actions(world, request),
        _ => Vec::new(),
    };
    std::iter::once(request.action()).chain(extras.into_iter().map(str::to_owned)).collect()
}

fn owned(items: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    items.into_iter().map(|item| item.as_ref().to_owned()).collect()
}

impl Aws {
    /// Whom unregistered access keys belong to. The ARN's account becomes the clients' account.
    pub fn set_caller(&self, arn: &str) {
        self.lock().access.default_caller = Some(arn.to_owned());
    }

    /// Registers an access key id.
    pub fn access_key(&self, id: &str, credentials: Credentials) {
        self.lock().world.access_keys.insert(id.to_owned(), credentials);
    }

    /// Refuses every call that needs this IAM action. It may hold wildcards.
    pub fn deny(&self, action: &str) {
        self.lock().access.denied.push(action.to_owned());
    }

    /// Refuses every call that needs an IAM action outside this list. It may hold wildcards.
    pub fn allow_only(&self, actions: impl IntoIterator<Item = impl AsRef<str>>) {
        self.lock().access.allowed = Some(owned(actions));
    }

    /// An organisation's rule: refuses every call that adds or removes a tag key outside this list.
    pub fn allow_only_tag_keys(&self, keys: impl IntoIterator<Item = impl AsRef<str>>) {
        self.lock().access.tag_keys = Some(owned(keys));
    }

    /// A `Null` condition: refuses every call that has this parameter, whatever its value.
    pub fn deny_parameter(&self, name: &str) {
        self.lock().access.denied_parameters.push(name.to_owned());
    }

    /// A condition on `secretsmanager:VersionStage`: refuses to read a value other than by this label.
    pub fn allow_reading_only(&self, label: &str) {
        self.lock().access.readable_label = Some(label.to_owned());
    }

    /// Undoes [`deny`](Self::deny), [`allow_only`](Self::allow_only) and the conditions.
    pub fn allow_all(&self) {
        let access = &mut self.lock().access;
        *access = Access { default_caller: access.default_caller.take(), ..Access::default() };
    }
}
