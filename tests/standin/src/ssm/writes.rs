//! Writing, labelling, tagging and deleting. No write has a request token or compares versions.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::parameter::{Parameter, Version, writable_arn};
use super::{DEFAULT_KEY, TAGS, invalid, use_key};
use crate::model::{ApiError, Reply, Request, Result, Tags, World, fail};

const MOST_VERSIONS: usize = 100;
const STANDARD_LENGTH: usize = 4096;
const ADVANCED_LENGTH: usize = 8192;

pub(super) fn put(world: &mut World, request: &Request) -> Reply {
    let arn = writable_arn(request)?;
    let overwrites = request.flag("Overwrite") == Some(true);
    if overwrites && request.input.get("Tags").is_some() {
        return invalid("Invalid request: tags and overwrite can't be used together.");
    }
    let existing = world.parameters.by_arn.get(request, &arn).cloned();
    if existing.is_some() && !overwrites {
        let message = "The parameter already exists. To overwrite this value, set the overwrite option in the \
                       request to true.";
        return fail("ParameterAlreadyExists", message);
    }
    let mut version = next_version(world, request, existing.as_ref().map(Parameter::latest))?;
    check_value(&version)?;
    let mut parameter = match existing {
        Some(existing) => existing,
        None => {
            let tags = TAGS.merged(world, Tags::new(), request)?;
            Parameter { arn, versions: Vec::new(), tags, is_shared: false }
        }
    };
    if parameter.versions.len() == MOST_VERSIONS && !parameter.versions.remove(0).labels.is_empty() {
        let message = "The oldest version can't be deleted because it has a label associated with it.";
        return fail("ParameterMaxVersionLimitExceeded", message);
    }
    if let Some(key) = customer_key(&version) {
        version.key_arn = Some(use_key(world, request, key, key_operation(&version))?);
    }
    version.ciphertext = BASE64_STANDARD.encode(world.random.bytes(48));
    version.modified = world.parameters.next_date(request.now);
    let reply = json!({"Version": version.number, "Tier": version.tier()});
    // An image's id is checked after the reply, and a bad one stores nothing.
    if version.data_type != "aws:ec2:image" || version.value.starts_with("ami-") {
        parameter.versions.push(version);
        parameter.save(world, request);
    }
    Ok(reply)
}

/// What the request asks for, with each setting that it omits taken from the `last` version.
fn next_version(world: &World, request: &Request, last: Option<&Version>) -> Result<Version> {
    let blank = Version { data_type: "text".to_owned(), ..Version::default() };
    let last = last.unwrap_or(&blank);
    let kind = match request.text("Type") {
        Some(_) => request.choice("Type", &["String", "StringList", "SecureString"])?,
        None if last.number > 0 => &last.kind,
        None => return invalid("A parameter type is required when you create a parameter."),
    };
    let setting = |name: &str, kept: &Option<String>| -> Result<Option<String>> {
        let sent = request.optional(name, 0..=1024)?.map(str::to_owned);
        Ok(sent.or_else(|| kept.clone()).filter(|text| !text.is_empty()))
    };
    let mut version = Version {
        number: last.number + 1,
        value: request.required("Value", 1..=usize::MAX)?.to_owned(),
        kind: kind.to_owned(),
        description: setting("Description", &last.description)?,
        pattern: setting("AllowedPattern", &last.pattern)?,
        data_type: request.optional("DataType", 0..=128)?.unwrap_or(&last.data_type).to_owned(),
        policies: match request.text("Policies") {
            Some(text) => {
                serde_json::from_str(text).map_err(|_| ApiError::new("InvalidPolicyTypeException", ""))?
            }
            None => last.policies.clone(),
        },
        modified_by: request.caller.to_owned(),
        ..Version::default()
    };
    let sent_key = request.optional("KeyId", 1..=256)?;
    if version.is_secure() {
        let kept = last.key_id.as_deref().filter(|_| !world.settings.forgets_parameter_keys);
        version.key_id = Some(sent_key.or(kept).unwrap_or(DEFAULT_KEY).to_owned());
    } else if sent_key.is_some() {
        return invalid("KeyId is required for SecureString type parameter only.");
    }
    let needs_advanced = version.value.chars().count() > STANDARD_LENGTH || !version.policies.is_empty();
    version.is_advanced = match request.choice("Tier", &["Standard", "Advanced", "Intelligent-Tiering"])? {
        "Advanced" => true,
        "Intelligent-Tiering" => last.is_advanced || needs_advanced,
        _ if last.is_advanced && request.text("Tier").is_some() => {
            return invalid(
                "This parameter uses the advanced-parameter tier. You can't downgrade a parameter from the \
                 advanced-parameter tier to the standard-parameter tier.",
            );
        }
        _ => last.is_advanced,
    };
    Ok(version)
}

fn check_value(version: &Version) -> Result<()> {
    let value = &version.value;
    let longest = if version.is_advanced { ADVANCED_LENGTH } else { STANDARD_LENGTH };
    if value.chars().count() > longest {
        let tier = version.tier();
        return invalid(format!(
            "{tier} tier parameters support a maximum parameter value of {longest} characters."
        ));
    }
    if value.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}")) {
        return invalid(format!(
            "Parameter value can't nest another parameter. Do not use \"{{{{}}}}\" in the value: {value}"
        ));
    }
    let Some(pattern) = &version.pattern else { return Ok(()) };
    match regex_lite::Regex::new(&format!("^(?:{pattern})$")) {
        Ok(whole) if whole.is_match(value) => Ok(()),
        Ok(_) => fail(
            "ParameterPatternMismatchException",
            format!("Parameter value, {value}, failed to satisfy constraint: {pattern}"),
        ),
        Err(_) => fail("InvalidAllowedPatternException", "The allowed pattern is not a regular expression."),
    }
}

fn customer_key(version: &Version) -> Option<&str> {
    version.key_id.as_deref().filter(|key| !key.ends_with(DEFAULT_KEY))
}

fn key_operation(version: &Version) -> &'static str {
    if version.is_advanced { "GenerateDataKey" } else { "Encrypt" }
}

/// The KMS action that a PutParameter needs.
pub(super) fn key_action(world: &World, request: &Request) -> Option<&'static str> {
    let existing = world.parameters.by_arn.get(request, &writable_arn(request).ok()?);
    let version = next_version(world, request, existing.map(Parameter::latest)).ok()?;
    customer_key(&version).map(|_| if version.is_advanced { "kms:GenerateDataKey" } else { "kms:Encrypt" })
}

pub(super) fn delete(world: &mut World, request: &Request) -> Reply {
    let parameter = Parameter::find(world, request, &writable_arn(request)?)?;
    world.parameters.by_arn.remove(request, &parameter.arn);
    Ok(json!({}))
}

pub(super) fn label(world: &mut World, request: &Request) -> Reply {
    let mut parameter = Parameter::find(world, request, &writable_arn(request)?)?;
    let number = request.number("ParameterVersion", 1..=u64::MAX)?.unwrap_or(parameter.latest().number);
    if !parameter.versions.iter().any(|version| version.number == number) {
        return fail("ParameterVersionNotFound", format!("Version {number} was not found."));
    }
    let labels = request.texts("Labels");
    for version in &mut parameter.versions {
        version.labels.retain(|label| !labels.contains(&label.as_str()));
        if version.number == number {
            version.labels.extend(labels.iter().map(|label| (*label).to_owned()));
        }
    }
    parameter.save(world, request);
    Ok(json!({"InvalidLabels": [], "ParameterVersion": number}))
}

pub(super) fn tag(world: &mut World, request: &Request) -> Reply {
    let mut parameter = Parameter::tagged(world, request)?;
    parameter.tags = TAGS.merged(world, parameter.tags, request).map_err(|error| match &*error.message {
        "Too many tags" => ApiError::new("TooManyTagsError", ""),
        _ => error,
    })?;
    parameter.save(world, request);
    Ok(json!({}))
}

pub(super) fn untag(world: &mut World, request: &Request) -> Reply {
    let mut parameter = Parameter::tagged(world, request)?;
    parameter.tags.retain(|key, _| !request.texts("TagKeys").contains(&key.as_str()));
    parameter.save(world, request);
    Ok(json!({}))
}
