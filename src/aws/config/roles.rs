//! The blocks that name a role to assume.

use std::collections::{BTreeMap, BTreeSet};

use super::checks::{self, text};
use crate::tfplugin::schema::spec;
use crate::tfplugin::{Secret, Span, Spec, model};

model! {
    pub struct AssumeRole {
        /// ARN of the role.
        role_arn: Option<String> = text().check(checks::iam_arn),
        session_name: Option<String> = session_name(),
        duration: Option<Span> = duration(),
        policy: Option<String> = policy(),
        policy_arns: Option<BTreeSet<String>> = policy_arns(),
        /// The external id that the role's trust policy asks for.
        external_id: Option<Secret> = text().length(2, 1224),
        /// Who is behind the session, as CloudTrail shows it.
        source_identity: Option<String> = text().check(checks::session_name),
        /// Session tags.
        tags: Option<BTreeMap<String, String>> = optional(),
        /// Keys of the session tags that pass on to the next role in a chain.
        transitive_tag_keys: Option<BTreeSet<String>> = optional(),
    }
}

model! {
    pub struct WebIdentity {
        /// ARN of the role.
        role_arn: Option<String> = text().check(checks::iam_arn),
        session_name: Option<String> = session_name(),
        duration: Option<Span> = duration(),
        policy: Option<String> = policy(),
        policy_arns: Option<BTreeSet<String>> = policy_arns(),
        /// The token itself. Set either this or `web_identity_token_file`.
        web_identity_token: Option<Secret> = text().length(4, 20_000),
        /// A file that holds the token, read anew for each session.
        web_identity_token_file: Option<String> = text(),
    }
}

fn session_name() -> Spec<Option<String>> {
    text().described("The name of the session, as CloudTrail shows it.").check(checks::session_name)
}

fn duration() -> Spec<Option<Span>> {
    text().described("How long a session lasts, from `15m` to `12h`.").check(checks::session_duration)
}

fn policy() -> Spec<Option<String>> {
    text().described("A JSON policy that narrows what the session may do.").check(checks::json_object)
}

fn policy_arns() -> Spec<Option<BTreeSet<String>>> {
    spec::optional().described("Managed policies that narrow what the session may do.").check(checks::iam_arn)
}
