//! Credentials as instance metadata and a container's agent hand them out.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use serde_json::{Map, Value};

/// Agents for local development leave out the token and the expiry, and spell names in their own ways.
pub fn credentials(reply: &str) -> Option<Credentials> {
    let members: Map<String, Value> = serde_json::from_str(reply).ok()?;
    let get = |name: &str| {
        let (_, value) = members.iter().find(|(each, _)| each.eq_ignore_ascii_case(name))?;
        value.as_str().filter(|text| !text.is_empty())
    };
    let expiry = match get("Expiration") {
        Some(text) => Some(time(text)?),
        None => None,
    };
    let token = get("Token").map(str::to_owned);
    Some(Credentials::new(get("AccessKeyId")?, get("SecretAccessKey")?, token, expiry, "agent"))
}

/// RFC 3339, with any offset.
pub fn time(text: &str) -> Option<SystemTime> {
    text.parse::<jiff::Timestamp>().and_then(TryInto::try_into).ok()
}
