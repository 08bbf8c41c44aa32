//! What one argument of the provider block may hold.

use std::time::Duration;

use http::Uri;

use crate::aws::Arn;
use crate::tfplugin::schema::spec;
use crate::tfplugin::{Attr, Span, Spec};

pub fn text<T: Attr>() -> Spec<Option<T>> {
    spec::optional().empty_is_omitted()
}

pub fn credential(text: &str) -> Result<(), String> {
    let advice = "It holds a space, a line break or a character that no AWS credential has. Copy it again.";
    require(text.trim().bytes().all(|byte| byte.is_ascii_graphic()), || advice.to_owned())
}

pub fn header_text(text: &str) -> Result<(), String> {
    require(text.bytes().all(|byte| matches!(byte, b' '..=b'~')), || {
        format!("{text:?} cannot go in an HTTP header. Use printable ASCII characters.")
    })
}

pub fn account_id(text: &str) -> Result<(), String> {
    let is_id = text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit());
    require(is_id || text.is_empty(), || {
        format!("{text:?} is not an account id. Write its 12 digits in quotes, so that leading zeros stay.")
    })
}

pub fn iam_arn(text: &str) -> Result<(), String> {
    require(text.is_empty() || Arn::parse(text).is_some_and(|arn| arn.service == "iam"), || {
        format!("{text:?} is not an IAM ARN. Write it as arn:aws:iam::account:role/name or …:policy/name.")
    })
}

pub fn session_name(text: &str) -> Result<(), String> {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || "_+=,.@-".contains(letter);
    require((2..=64).contains(&text.len()) && text.chars().all(allowed), || {
        format!("{text:?} is not accepted. Use 2 to 64 letters, digits and characters from _+=,.@-")
    })
}

pub fn session_duration(text: &str) -> Result<(), String> {
    let allowed = Duration::from_mins(15)..=Duration::from_hours(12);
    require(Span::from(text).duration().is_some_and(|duration| allowed.contains(&duration)), || {
        format!("{text:?} is not accepted. Write a length of time from \"15m\" to \"12h\".")
    })
}

pub fn json_object(text: &str) -> Result<(), String> {
    let parsed = serde_json::from_str::<serde_json::Map<_, _>>(text);
    parsed.map(drop).map_err(|error| format!("It is not a JSON object: {error}. Write it with jsonencode()."))
}

/// The spellings that hashicorp/aws takes.
pub fn boolean(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "1" => Ok(true),
        "false" | "f" | "0" => Ok(false),
        _ => Err(format!("{text:?} is not accepted. Use true or false.")),
    }
}

/// The message leaves the URL out, since it may hold a password.
pub fn url(text: &str) -> Result<(), String> {
    let is_web = |uri: Uri| {
        matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(|host| !host.is_empty())
    };
    require(text.parse().is_ok_and(is_web), || {
        "It is not an HTTP or HTTPS URL. Write one such as \"https://host:8443\".".to_owned()
    })
}

/// A proxy is often written as `host:port` alone.
pub fn proxy_url(text: &str) -> Result<String, String> {
    let whole = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    url(&whole).map(|()| whole)
}

fn require(holds: bool, advice: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(advice()) }
}
