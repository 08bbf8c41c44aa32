//! The calls that give values.

use serde_json::{Value, json};

use super::parameter::{PUBLIC, Parameter, Version, arn_of, public_arn};
use super::{SECURE, invalid, paging, use_key};
use crate::model::{ApiError, Reply, Request, Result, World, epoch_date};

const SECRET_REFERENCE: &str = "/aws/reference/secretsmanager/";

/// One version, as a read named it.
struct Selected {
    /// As it was asked for, or the parameter's own if it was asked for by ARN.
    name: String,
    arn: String,
    selector: Option<String>,
    version: Version,
}

pub(super) fn get(world: &mut World, request: &Request) -> Reply {
    let name = request.required("Name", 1..=2048)?;
    let parameter = match name.strip_prefix(SECRET_REFERENCE) {
        Some(secret) => secret_reference(world, request, secret)?,
        None => show(world, request, &select(world, request, name)?)?,
    };
    Ok(json!({"Parameter": parameter}))
}

pub(super) fn get_several(world: &mut World, request: &Request) -> Reply {
    let mut names = request.texts("Names");
    if !(1..=10).contains(&names.len()) {
        return Err(request.violation("names", "have length between 1 and 10"));
    }
    names.sort_unstable();
    names.dedup();
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for name in names {
        match select(world, request, name) {
            Ok(selected) => found.push(show(world, request, &selected)?),
            Err(error) if error.code == "AccessDeniedException" => return Err(error),
            Err(_) => missing.push(name),
        }
    }
    Ok(json!({"Parameters": found, "InvalidParameters": missing}))
}

pub(super) fn get_by_path(world: &mut World, request: &Request) -> Reply {
    let (page, token) = page_of_path(world, request)?;
    let found: Result<Vec<_>> = page.iter().map(|selected| show(world, request, selected)).collect();
    Ok(json!({"Parameters": found?, "NextToken": token}))
}

/// Oldest first.
pub(super) fn history(world: &mut World, request: &Request) -> Reply {
    let parameter = Parameter::find(world, request, request.required("Name", 1..=2048)?)?;
    let numbered = parameter.versions.iter().map(|version| (format!("{:020}", version.number), version));
    let (page, token) = paging(50, 50).cursor(world, request)?.page(numbered);
    let mut entries = Vec::new();
    for version in page {
        let mut entry = parameter.metadata(version);
        entry["Value"] = value(world, request, version)?.into();
        entry["Labels"] = json!(version.labels);
        entries.push(entry);
    }
    Ok(json!({"Parameters": entries, "NextToken": token}))
}

pub(super) fn decrypts_with_customer_key(world: &World, request: &Request) -> bool {
    let names = request.text("Name").into_iter().chain(request.texts("Names"));
    let named = names.filter_map(|name| select(world, request, name).ok());
    let listed = page_of_path(world, request).into_iter().flat_map(|(page, _)| page);
    decrypts(request) && named.chain(listed).any(|selected| selected.version.key_arn.is_some())
}

fn decrypts(request: &Request) -> bool {
    request.flag("WithDecryption") == Some(true)
}

/// `text` is a name or an ARN, and may end in `:version` or `:label`.
fn select(world: &World, request: &Request, text: &str) -> Result<Selected> {
    let is_arn = text.starts_with("arn:");
    let end = text.match_indices(':').nth(if is_arn { 5 } else { 0 }).map_or(text.len(), |(at, _)| at);
    let (name, selector) = (&text[..end], text.get(end + 1..));
    let parameter = Parameter::find(world, request, name)?;
    let is_selected = |version: &&Version| {
        selector.is_none_or(|it| {
            version.number.to_string() == it || version.labels.iter().any(|label| label == it)
        })
    };
    let version = parameter.versions.iter().rfind(is_selected).ok_or_else(|| {
        ApiError::new(
            "ParameterVersionNotFound",
            format!("Systems Manager could not find that version of {name}."),
        )
    })?;
    Ok(Selected {
        name: if is_arn { parameter.name() } else { name.trim_matches(' ') }.to_owned(),
        arn: parameter.arn.clone(),
        selector: selector.map(|selector| format!(":{selector}")),
        version: version.clone(),
    })
}

fn page_of_path(world: &World, request: &Request) -> Result<(Vec<Selected>, Option<String>)> {
    let path = request.required("Path", 1..=2048)?;
    if !path.starts_with('/') {
        return invalid(
            "The parameter doesn't meet the parameter name requirements. It must begin with a slash.",
        );
    }
    let all = if path.starts_with(PUBLIC) { public_arn(request, "") } else { arn_of(request, "") };
    let under = (world.parameters.by_arn.scan(request, &all, ""))
        .filter(|(_, parameter)| parameter.is_under(path, request.flag("Recursive") == Some(true)));
    let (page, token) = paging(10, 10).cursor(world, request)?.page(under);
    let selected = |parameter: &Parameter| Selected {
        name: parameter.name().to_owned(),
        arn: parameter.arn.clone(),
        selector: None,
        version: parameter.latest().clone(),
    };
    Ok((page.into_iter().map(selected).collect(), token))
}

fn show(world: &mut World, request: &Request, selected: &Selected) -> Reply {
    let Selected { name, arn, selector, version } = selected;
    Ok(json!({
        "Name": name,
        "ARN": arn,
        "Selector": selector,
        "Type": version.kind,
        "Value": value(world, request, version)?,
        "Version": version.number,
        "LastModifiedDate": epoch_date(version.modified),
        "DataType": version.data_type,
    }))
}

/// Without decryption, a SecureString gives its ciphertext.
fn value<'a>(world: &mut World, request: &Request, version: &'a Version) -> Result<&'a str> {
    if version.is_secure() && !decrypts(request) {
        return Ok(&version.ciphertext);
    }
    if let Some(key) = &version.key_arn {
        use_key(world, request, key, "Decrypt")?;
    }
    Ok(&version.value)
}

fn secret_reference(world: &mut World, request: &Request, secret: &str) -> Result<Value> {
    if !decrypts(request) {
        return invalid("WithDecryption flag must be True for retrieving a Secret Manager secret.");
    }
    let input = json!({"SecretId": secret});
    let read = Request { service: "secretsmanager", operation: "GetSecretValue", input: &input, ..*request };
    let found = crate::secrets::perform(world, &read).map_err(|_| ApiError::new("ParameterNotFound", ""))?;
    Ok(json!({
        "Name": format!("{SECRET_REFERENCE}{secret}"),
        "ARN": found["ARN"],
        "Type": SECURE,
        "Value": found["SecretString"],
        "Version": 0,
        "LastModifiedDate": found["CreatedDate"],
    }))
}
