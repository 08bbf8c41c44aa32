//! A provider block of which parts are known only after apply.

use super::Config;
use crate::tfplugin::{Diagnostic, Draft, Result};

/// These change neither who we are nor where calls go, so a plan does without them.
const DISPENSABLE: [&str; 11] = [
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

/// Nor do these arguments of a role's block, but its trust policy may insist on them.
const OF_SESSION: [&str; 2] = ["session_name", "duration"];

/// An error if the account or the region is in doubt. `Some` is that error, held back until STS denies a role.
pub fn require_known_enough(config: &Draft<Config>) -> Result<Option<Diagnostic>> {
    let mut unknown = config.unknown();
    unknown.retain(|name| !DISPENSABLE.contains(name));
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
    if unknown.iter().all(|name| config.is_known_but_for(name, &OF_SESSION)) {
        return Ok(Some(reason(
            "STS denied the role under a session name and duration of our own choosing.",
        )));
    }
    Err(reason("Until then the provider cannot tell which account and region are meant, and calls none."))
}
