//! Validates the provider block, without reading a file, the environment or the network.
//!
//! The checks of single arguments come first. [`validate`] then checks arguments against each other, and
//! [`require_known_enough`] decides whether a block with unknown values can be used during a plan.

use std::collections::BTreeSet;
use std::time::Duration;

use http::Uri;

use super::{Api, Config};
use crate::aws::{Arn, region, tags};
use crate::tfplugin::schema::spec;
use crate::tfplugin::{Attr, Diagnostic, Draft, Field, PathStep, Result, Span, Spec};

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

/// The checks that involve several arguments. Each is skipped while an argument that it reads is unknown.
pub fn validate(draft: &Draft<Config>) -> Vec<Diagnostic> {
    let config = draft.known_part().without_blanks();
    let unknown = draft.unknown();
    let mut found = Vec::new();
    let mut check = |reads: &[&str], check: fn(&Config) -> Vec<Diagnostic>| {
        if !reads.iter().any(|name| unknown.contains(name)) {
            found.extend(check(&config));
        }
    };
    check(&[Config::skip_region_validation.name()], check_regions);
    check(&[Config::access_key.name(), Config::secret_key.name()], check_keys);
    check(&[Config::assume_role.name()], check_roles);
    check(&[Config::default_tags.name()], check_default_tags);
    check(&[], check_conflicts);
    found
}

fn check_regions(config: &Config) -> Vec<Diagnostic> {
    let check = |(field, name): (Field<Config, _>, &Option<String>)| {
        let problem = region::check(name.as_ref()?).err()?;
        Some(Diagnostic::invalid(field, problem).and("If it is meant, set `skip_region_validation = true`."))
    };
    let named = [(Config::region, &config.region), (Config::sts_region, &config.sts_region)];
    named.into_iter().filter(|_| config.skip_region_validation != Some(true)).filter_map(check).collect()
}

fn check_keys(config: &Config) -> Vec<Diagnostic> {
    let (field, needs) = match (&config.access_key, &config.secret_key, &config.token) {
        (Some(_), None, _) => (Config::access_key, "`secret_key`"),
        (None, Some(_), _) => (Config::secret_key, "`access_key`"),
        (None, None, Some(_)) => (Config::token, "`access_key` and `secret_key`"),
        _ => return Vec::new(),
    };
    vec![Diagnostic::invalid(field, format!("It is of no use alone. Set {needs} too, or remove it."))]
}

fn check_roles(config: &Config) -> Vec<Diagnostic> {
    let unnamed = config.assume_role.iter().enumerate().filter(|(_, role)| role.role_arn.is_none());
    let report = |(index, _)| {
        let mut error = Diagnostic::invalid(Config::assume_role, "Set `role_arn`, or remove the block.");
        error.path.push(PathStep::Index(index));
        // Modules switch a lone block off with an empty ARN, which hashicorp/aws allows.
        if config.assume_role.len() == 1 { error.into_warning("No role is assumed") } else { error }
    };
    unnamed.map(report).collect()
}

fn check_default_tags(config: &Config) -> Vec<Diagnostic> {
    let problems = config.default_tags.iter().filter_map(|block| tags::problem(block.tags.as_ref()?));
    problems.map(|problem| Diagnostic::invalid(Config::default_tags, problem)).collect()
}

fn check_conflicts(config: &Config) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    if config.insecure == Some(true) {
        found.push(Diagnostic::invalid(
            Config::insecure,
            "This provider always verifies certificates. Remove `insecure`, and set `custom_ca_bundle` to a PEM \
             file with the certificate of the authority that signed the server's.",
        ));
    }
    let lists = [&config.allowed_account_ids, &config.forbidden_account_ids];
    if lists.iter().all(|ids| ids.as_ref().is_some_and(|ids| !ids.is_empty())) {
        found.push(Diagnostic::invalid(
            Config::forbidden_account_ids,
            "`allowed_account_ids` already forbids every other account. Remove one of the two.",
        ));
    }
    let mut identities = config.assume_role_with_web_identity.iter();
    if identities.any(|block| block.web_identity_token.is_some() && block.web_identity_token_file.is_some()) {
        found.push(Diagnostic::invalid(
            Config::assume_role_with_web_identity,
            "Set either `web_identity_token` or `web_identity_token_file`, not both.",
        ));
    }
    if config.access_key.is_some() && !config.assume_role_with_web_identity.is_empty() {
        let detail =
            "As in hashicorp/aws, the keys are used, and the web identity is not. Remove one of the two.";
        found.push(Diagnostic::warning("The block names two identities", detail).at(Config::access_key));
    }
    for api in Api::IN_BLOCK {
        if config.endpoints.iter().filter_map(|block| block.url(api)).collect::<BTreeSet<_>>().len() > 1 {
            let detail =
                format!("The blocks give different URLs for `{}`. Keep one.", api.arguments.join("` or `"));
            found.push(Diagnostic::invalid(Config::endpoints, detail));
        }
    }
    found
}

/// These arguments affect neither the identity nor the endpoints, so a plan can go ahead while they are unknown.
const NOT_NEEDED_TO_CONNECT: [&str; 11] = [
    "default_tags",
    "ignore_tags",
    "max_retries",
    "retry_mode",
    "s3_us_east_1_regional_endpoint",
    "s3_use_path_style",
    "safeguards",
    "skip_credentials_validation",
    "tag_policy_compliance",
    "token_bucket_rate_limiter_capacity",
    "user_agent",
];

/// These arguments of a role's block do not affect them either, but the role's trust policy may require them.
const SESSION_ARGUMENTS: [&str; 2] = ["session_name", "duration"];

/// Fails if unknown values leave the account or the region open. If only a session's name or duration is unknown, it
/// returns the error to report in case STS denies the role without them.
pub fn require_known_enough(config: &Draft<Config>) -> Result<Option<Diagnostic>> {
    let mut unknown = config.unknown();
    unknown.retain(|name| !NOT_NEEDED_TO_CONNECT.contains(name));
    if unknown.is_empty() {
        return Ok(None);
    }
    let reason = |consequence: &str| {
        let detail = format!(
            "These arguments of the provider block depend on values that are known only after apply: {}. \
             {consequence} Apply what they depend on first, with -target.",
            unknown.join(", ")
        );
        Diagnostic::error("The provider block is not known yet", detail)
    };
    if unknown.iter().all(|name| config.is_known_but_for(name, &SESSION_ARGUMENTS)) {
        return Ok(Some(reason(
            "STS denied the role under a session name and duration of our own choosing.",
        )));
    }
    Err(reason("Until then the provider cannot tell which account and region are meant, and calls none."))
}
