//! Systems Manager's Parameter Store.
//!
//! A parameter is a list of versions, each with its own value and settings, and one set of tags. It is filed by ARN,
//! so `foo` and `/foo` are one parameter.

mod listing;
mod outsider;
mod parameter;
mod reads;
mod writes;

use serde_json::Value;

pub(crate) use parameter::Parameters;

use crate::model::{ApiError, Paging, Reply, Request, Result, TagStyle, View, World, fail};

const SECURE: &str = "SecureString";
const DEFAULT_KEY: &str = "alias/aws/ssm";
const TAGS: TagStyle = TagStyle { key: "Key", value: "Value", error: "ValidationException" };

pub(crate) fn perform(world: &mut World, request: &Request) -> Reply {
    match request.operation {
        "PutParameter" => writes::put(world, request),
        "DeleteParameter" => writes::delete(world, request),
        "LabelParameterVersion" => writes::label(world, request),
        "AddTagsToResource" => writes::tag(world, request),
        "RemoveTagsFromResource" => writes::untag(world, request),
        "GetParameter" => reads::get(world, request),
        "GetParameters" => reads::get_several(world, request),
        "GetParametersByPath" => reads::get_by_path(world, request),
        "GetParameterHistory" => reads::history(world, request),
        "DescribeParameters" => listing::describe(world, request),
        "ListTagsForResource" => listing::tags(world, request),
        _ => Err(ApiError::unknown_operation(request)),
    }
}

/// The IAM actions that a call needs besides its own. The default key needs none.
pub(crate) fn extra_actions(world: &World, request: &Request) -> Vec<&'static str> {
    let request = &Request { view: View::Fresh, ..*request };
    match request.operation {
        "PutParameter" => {
            let tagging = (!request.list("Tags").is_empty()).then_some("ssm:AddTagsToResource");
            tagging.into_iter().chain(writes::key_action(world, request)).collect()
        }
        _ if reads::decrypts_with_customer_key(world, request) => vec!["kms:Decrypt"],
        _ => Vec::new(),
    }
}

/// Makes a cryptographic call under a customer's key, and gives the key's ARN.
fn use_key(world: &mut World, request: &Request, key: &str, operation: &str) -> Result<String> {
    let request = Request { service: "kms", operation, input: &Value::Null, view: View::Fresh, ..*request };
    let arn = crate::kms::symmetric_key(world, &request, key).map_err(|error| match &*error.code {
        "AccessDeniedException" => error,
        code => {
            ApiError::new("InvalidKeyId", format!("{} (Service: AWSKMS; Error Code: {code})", error.message))
        }
    })?;
    crate::kms::note_use(world, &request, &arn, operation);
    Ok(arn)
}

fn paging(default_size: u64, largest: u64) -> Paging {
    Paging {
        token: "NextToken",
        size: "MaxResults",
        sizes: 1..=largest,
        default_size,
        bad_token: "InvalidNextToken",
    }
}

fn invalid<T>(message: impl Into<String>) -> Result<T> {
    fail("ValidationException", message)
}
