//! Secrets Manager.

mod cross_account;
mod labels;
mod lifecycle;
mod listing;
mod outsider;
mod password;
mod policy;
mod reads;
mod replicas;
mod rotation;
mod schedule;
mod secret;
mod values;

pub(crate) use reads::{ReadDays, leave_traces};
pub(crate) use secret::Secret;
pub use values::EvictedError;

use crate::model::{ApiError, Paging, Reply, Request, Result, TagStyle, View, World, fail};

const CURRENT: &str = "AWSCURRENT";
const PENDING: &str = "AWSPENDING";
const PREVIOUS: &str = "AWSPREVIOUS";
const DEFAULT_KEY: &str = "alias/aws/secretsmanager";

const TAGS: TagStyle = TagStyle { key: "Key", value: "Value", error: "InvalidRequestException" };
const PAGING: Paging = Paging {
    token: "NextToken",
    size: "MaxResults",
    sizes: 1..=100,
    default_size: 100,
    bad_token: "InvalidNextTokenException",
};

pub(crate) fn perform(world: &mut World, request: &Request) -> Reply {
    match request.operation {
        "CreateSecret" => lifecycle::create(world, request),
        "UpdateSecret" => lifecycle::update(world, request),
        "DeleteSecret" => lifecycle::delete(world, request),
        "RestoreSecret" => lifecycle::restore(world, request),
        "TagResource" => lifecycle::tag(world, request),
        "UntagResource" => lifecycle::untag(world, request),
        "DescribeSecret" => listing::describe(world, request),
        "ListSecrets" => listing::list_secrets(world, request),
        "ListSecretVersionIds" => listing::list_versions(world, request),
        "GetSecretValue" => values::get(world, request),
        "PutSecretValue" => values::put(world, request),
        "UpdateSecretVersionStage" => labels::update_stage(world, request),
        "GetResourcePolicy" => policy::get(world, request),
        "PutResourcePolicy" => policy::put(world, request),
        "DeleteResourcePolicy" => policy::delete(world, request),
        "ValidateResourcePolicy" => policy::validate(world, request),
        "RotateSecret" => rotation::rotate(world, request),
        "CancelRotateSecret" => rotation::cancel(world, request),
        "ReplicateSecretToRegions" => replicas::replicate(world, request),
        "RemoveRegionsFromReplication" => replicas::remove(world, request),
        "StopReplicationToReplica" => replicas::promote(world, request),
        "AssociateCrossAccountReplica" => cross_account::associate(world, request),
        "DisassociateCrossAccountReplica" => cross_account::disassociate(world, request),
        "GetRandomPassword" => password::generate(world, request),
        _ => Err(ApiError::unknown_operation(request)),
    }
}

/// The IAM actions that a call needs besides its own.
pub(crate) fn extra_actions(world: &World, request: &Request) -> Vec<&'static str> {
    let is = |operation| request.operation == operation;
    let stored = || Secret::find(world, &Request { view: View::Fresh, ..*request }).ok();
    let stored_key = || stored()?.key;
    let passes_role = request.text("ExternalSecretRotationRoleArn").is_some();
    let invokes = is("RotateSecret")
        && (request.text("RotationLambdaARN").is_some()
            || stored().is_some_and(|secret| secret.rotation.function.is_some()));
    let new_key = request.text("KmsKeyId").map(str::to_owned);
    let changes_key = is("UpdateSecret") && new_key.as_deref().is_some_and(is_customer_key);
    let has_value = request.text("SecretString").or(request.text("SecretBinary")).is_some();
    let uses_key = (has_value || is("GetSecretValue"))
        && new_key.or_else(stored_key).as_deref().is_some_and(is_customer_key);
    let replicas = request.list("AddReplicaRegions");
    let replica_key =
        replicas.iter().any(|replica| replica["KmsKeyId"].as_str().is_some_and(is_customer_key));
    let encrypts = changes_key || replica_key || (uses_key && is("UpdateSecret"));
    [
        ("secretsmanager:TagResource", is("CreateSecret") && !request.list("Tags").is_empty()),
        ("secretsmanager:ReplicateSecretToRegions", is("CreateSecret") && !replicas.is_empty()),
        ("secretsmanager:PutResourcePolicy", is("ValidateResourcePolicy")),
        ("lambda:InvokeFunction", invokes),
        ("iam:PassRole", passes_role),
        ("kms:GenerateDataKey", encrypts || (uses_key && has_value)),
        ("kms:Decrypt", encrypts || uses_key),
        ("kms:Encrypt", encrypts),
    ]
    .into_iter()
    .filter_map(|(action, needed)| needed.then_some(action))
    .collect()
}

fn is_customer_key(key: &str) -> bool {
    !key.is_empty() && !key.ends_with(DEFAULT_KEY)
}

fn key_is_usable(world: &World, request: &Request, key: Option<&str>) -> bool {
    let request = Request { view: View::Fresh, ..*request };
    key.filter(|key| is_customer_key(key)).is_none_or(|key| crate::kms::can_encrypt(world, &request, key))
}

/// A version stays under the key that its secret named when it was written, wherever an alias points later.
fn key_of_version(world: &World, request: &Request, key: Option<&str>) -> Option<String> {
    let request = Request { view: View::Fresh, ..*request };
    let key = key.filter(|key| is_customer_key(key))?;
    crate::kms::arn_of(world, &request, key).or_else(|| Some(key.to_owned()))
}

fn marked_for_deletion<T>() -> Result<T> {
    invalid_request("You can't perform this operation on the secret because it was marked for deletion.")
}

fn invalid_request<T>(message: impl Into<String>) -> Result<T> {
    fail("InvalidRequestException", message)
}

fn invalid_parameter<T>(message: impl Into<String>) -> Result<T> {
    fail("InvalidParameterException", message)
}
