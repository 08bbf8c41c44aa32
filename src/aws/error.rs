//! A failed AWS call: what happened, and what the user can do about it.
//!
//! [`AwsError`] keeps the action, AWS's code and message, and the [`Cause`]. Converting it to a `Diagnostic` adds
//! advice. AWS's message can quote the request, so it is never logged, and is withheld if the request held a secret.

use std::error::Error;
use std::fmt;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;

use super::Cx;
use super::cause::{Cause, error_chain};
use crate::tfplugin::{Diagnostic, Result};

const DENIAL: &str = "denial";
const TAG_REFUSAL: &str = "tag refusal";
/// All that Secrets Manager says when KMS denies the caller a secret's key.
const KEY_DENIED: &str = "Access to KMS is not allowed";
/// What may be shown of AWS's message about a request that held a secret.
const SAFE_PHRASES: [&str; 18] = [
    KEY_DENIED,
    "is not authorized",
    "explicit deny",
    "service control policy",
    "resource control policy",
    "resource-based policy",
    "identity-based policy",
    "permissions boundary",
    "VPC endpoint policy",
    "is disabled",
    "is pending deletion",
    "is pending import",
    "marked for deletion",
    "not permitted on a replica",
    "must have length",
    "regular expression",
    "Token expired",
    "Incorrect token audience",
];

#[derive(Clone)]
pub struct AwsError {
    /// Such as `kms:DescribeKey`.
    pub action: &'static str,
    pub cause: Cause,
    /// Whether this or an earlier attempt at the same write may have taken effect.
    pub in_doubt: bool,
    pub(super) request_id: Option<Box<str>>,
    /// Where the credentials came from, if AWS did not accept them.
    pub(super) origin: Option<Box<str>>,
    /// Where the call went, if that may not be the region of the resource.
    region: Option<Box<str>>,
    code: Box<str>,
    message: Box<str>,
    /// Set if the message may quote a secret: one bit for each of `SAFE_PHRASES` to show in its place.
    withheld: Option<u32>,
}

impl AwsError {
    pub(super) fn new(action: &'static str, cause: Cause) -> Self {
        Self {
            action,
            cause,
            in_doubt: false,
            request_id: None,
            origin: None,
            region: None,
            code: "".into(),
            message: "".into(),
            withheld: None,
        }
    }

    /// For a reply that says "success" and lacks what was asked for.
    pub fn incomplete(action: &'static str) -> Self {
        Self::new(action, Cause::NoReply).with_message("the reply is incomplete")
    }

    /// Marks the failure of a write as one that may have taken effect.
    pub fn mark_in_doubt(self) -> Self {
        Self { in_doubt: true, ..self }
    }

    /// For a call to another region than that of the resource, which the summary names.
    pub fn sent_to(self, region: &str) -> Self {
        Self { region: Some(region.into()), ..self }
    }

    pub(super) fn with_message(self, message: &str) -> Self {
        Self { message: message.into(), ..self }
    }

    pub(super) fn from_sdk<E>(action: &'static str, error: SdkError<E, HttpResponse>) -> Self
    where
        E: ProvideErrorMetadata + Error + 'static,
    {
        let Some(reply) = error.raw_response() else {
            let unbuilt = matches!(error, SdkError::ConstructionFailure(_));
            // Unless the request certainly did not reach AWS, assume that it may have.
            let fallback = if unbuilt { Cause::NotSent } else { Cause::NoReply };
            let cause = Cause::from_transport(&error).unwrap_or(fallback);
            let mut messages: Vec<_> = error_chain(&error).skip(1).map(ToString::to_string).collect();
            messages.dedup();
            if cause == Cause::Credentials {
                // The innermost is our own message.
                messages = Vec::from_iter(messages.pop());
            }
            return Self::new(action, cause).with_message(&messages.join(": "));
        };
        let (code, status) = (error.code().unwrap_or_default(), reply.status().as_u16());
        // A parser's error is left out, because it can quote a reply that holds a secret.
        let message = match code {
            "" => format!("the reply (HTTP {status}) is not one that AWS would send"),
            // These go on to quote the request's headers, with the key id and the session token.
            "IncompleteSignature" | "IncompleteSignatureException" => {
                "the access key id is malformed".to_owned()
            }
            "InvalidSignatureException" | "SignatureDoesNotMatch" => {
                error.message().and_then(|message| message.lines().next()).unwrap_or_default().to_owned()
            }
            _ => error.message().unwrap_or_default().to_owned(),
        };
        let request_id =
            ["x-amzn-requestid", "x-amz-request-id"].iter().find_map(|name| reply.headers().get(*name));
        let cause = Cause::from_reply(code, status);
        Self {
            code: code.into(),
            request_id: request_id.map(Into::into),
            ..Self::new(action, cause).with_message(&message)
        }
    }

    pub fn is(&self, code: &str) -> bool {
        *self.code == *code
    }

    /// For the few codes that AWS uses for more than one thing.
    pub fn says(&self, code: &str, fragment: &str) -> bool {
        self.is(code) && self.message.contains(fragment)
    }

    pub fn is_denied(&self) -> bool {
        self.cause == Cause::Denied
    }

    /// Whether Secrets Manager allowed the call, and KMS denied the use of the secret's key.
    pub fn is_denied_by_key(&self) -> bool {
        self.is_denied() && self.message.contains(KEY_DENIED)
    }

    /// Whether AWS refused a tag's text, which it does without naming the tag.
    pub fn is_invalid_tag(&self) -> bool {
        let message = self.message.to_lowercase();
        self.cause == Cause::Refused
            && ["invalid tag", "tagging service"].iter().any(|it| message.contains(it))
    }

    /// The IAM actions that the caller lacks, if the call was denied.
    pub fn needed_actions(&self) -> &'static str {
        match self.action.strip_prefix("secretsmanager:").filter(|_| self.is_denied_by_key()) {
            None => self.action,
            Some("GetSecretValue" | "BatchGetSecretValue") => "kms:Decrypt",
            Some("UpdateSecret" | "ReplicateSecretToRegions") => {
                "kms:Encrypt, kms:GenerateDataKey and kms:Decrypt"
            }
            Some(_) => "kms:GenerateDataKey and kms:Decrypt",
        }
    }

    /// KMS also answers NotFound to a malformed id or another region's ARN, and neither means "does not exist".
    pub fn is_not_found(&self) -> bool {
        self.is("ResourceNotFoundException")
            || (self.is("NotFoundException") && !self.message.starts_with("Invalid"))
    }

    /// For a call that carried `secret`: AWS's message is never shown, apart from phrases that we know.
    ///
    /// A message can quote the request in base64, escaped or cut short, so searching it for the secret proves nothing.
    /// [`AwsError::says`] still sees all of it.
    pub fn withholding(self, secret: &str) -> Self {
        if self.code.is_empty() || self.message.is_empty() {
            return self;
        }
        let is_safe = |phrase: &str| self.message.contains(phrase) && !secret.contains(phrase);
        let safe =
            (0..).zip(SAFE_PHRASES).filter(|(_, phrase)| is_safe(phrase)).map(|(bit, _)| 1 << bit).sum();
        Self { withheld: Some(self.withheld.unwrap_or(safe) & safe), ..self }
    }

    fn shown_message(&self) -> String {
        let Some(safe) = self.withheld else { return self.message.to_string() };
        let phrases = (0..).zip(SAFE_PHRASES).filter(|(bit, _)| safe & (1 << bit) != 0);
        let gist = String::from_iter(phrases.map(|(_, phrase)| format!("... {phrase} ")));
        format!("{gist}(AWS's full message is withheld, since it may quote the value)")
    }

    /// The error as a diagnostic, with `advice` in place of the default advice for its cause.
    pub fn with_advice(&self, advice: impl AsRef<str>) -> Diagnostic {
        let mut text = self.to_string();
        if let Some(region) = &self.region {
            text = format!("{text} in {region}");
        }
        if !self.message.is_empty() {
            text = format!("{text}: {}", self.shown_message());
        }
        if let Some(request_id) = &self.request_id {
            text = format!("{text} (request id {request_id})");
        }
        if let Some(origin) = self.origin.as_ref().filter(|_| !self.code.is_empty()) {
            text = format!("{text}\n\n{origin}");
        }
        let kind = self.is_denied().then_some(DENIAL).or(self.is_invalid_tag().then_some(TAG_REFUSAL));
        Diagnostic::failure(text).and(advice).of_kind(kind)
    }

    fn advice(&self) -> String {
        let advice = match self.cause {
            Cause::Denied if self.is_denied_by_key() => {
                return format!(
                    "Allow {} on the secret's KMS key for this caller, in IAM and in the key's policy.",
                    self.needed_actions()
                );
            }
            Cause::Denied => {
                return format!(
                    "Allow {} for this caller, in IAM and in the resource's own policy.",
                    self.action
                );
            }
            Cause::Refused if self.is("LimitExceededException") => {
                "An AWS quota is used up. Free some of it, or raise it in Service Quotas."
            }
            Cause::Refused if self.is_invalid_tag() => {
                "AWS does not say which tag it means. Use only letters, digits, spaces and _.:/=+-@ in keys and values."
            }
            Cause::Refused if self.is_not_found() => "Check the name or id, the region and the account.",
            Cause::Refused if self.says("NotFoundException", "Invalid keyId") => {
                "Give a key's id or ARN. Where an alias will do, it starts with \"alias/\"."
            }
            Cause::Refused if self.is("DecryptionFailure") || self.is("EncryptionFailure") => {
                "Check that the secret's KMS key is enabled, and that this caller may use it."
            }
            Cause::Refused if self.withheld.is_some() => {
                "CloudTrail has the message, under the request id. Correct what it names, and run the command again."
            }
            Cause::Refused => "Correct what AWS names, and run the command again.",
            Cause::Credentials => {
                "The credentials are missing, expired or not accepted. Renew them (for SSO, run `aws sso login`), \
                 check this machine's clock, and run the command again."
            }
            Cause::Throttled => "Run the command again, with a lower -parallelism or more `max_retries`.",
            Cause::ServerError => "The fault is on AWS's side. Run the command again.",
            Cause::Unreachable | Cause::NotSent => {
                "Check the network, the region, and any `endpoints`, proxy or `custom_ca_bundle` setting. \
                 Then run the command again."
            }
            Cause::NoReply => {
                "Check the network, the region, and any `endpoints` or proxy setting. Then run the command again. \
                 If AWS is just slow, allow more time in the `timeouts` block."
            }
            Cause::OutOfTime => "Run the command again, and allow more time in the `timeouts` block.",
            Cause::Stopped => "Run the command again to go on.",
        };
        advice.to_owned()
    }
}

/// For logs. It leaves out AWS's message, which can quote what was sent.
impl fmt::Display for AwsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.cause, &*self.code) {
            (Cause::Stopped, _) => write!(f, "Interrupted at {}", self.action),
            (_, "") => write!(f, "{} failed", self.action),
            (_, code) => write!(f, "{} failed with {code}", self.action),
        }
    }
}

/// Leaves out AWS's message too.
impl fmt::Debug for AwsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<AwsError> for Diagnostic {
    fn from(error: AwsError) -> Self {
        let mut diagnostic = error.with_advice(error.advice());
        if matches!(error.cause, Cause::Unreachable | Cause::NoReply | Cause::ServerError) {
            diagnostic = diagnostic.and(
                "If the whole region is down, go on without it: plan with `-refresh=false`, or name what is in other \
                 regions with `-target`.",
            );
        }
        if error.in_doubt {
            diagnostic.and("AWS may have carried out the request all the same.")
        } else {
            diagnostic
        }
    }
}

pub fn is_denial(error: &Diagnostic) -> bool {
    error.kind == Some(DENIAL)
}

pub fn is_tag_refusal(error: &Diagnostic) -> bool {
    error.kind == Some(TAG_REFUSAL)
}

pub trait OrMissing<T> {
    /// Turns NotFound into `None`. One such answer can be stale: see `managed::presence`.
    fn or_missing(self) -> Result<Option<T>, AwsError>;
}

impl<T> OrMissing<T> for Result<T, AwsError> {
    fn or_missing(self) -> Result<Option<T>, AwsError> {
        match self {
            Err(error) if error.is_not_found() => Ok(None),
            other => other.map(Some),
        }
    }
}

/// Unwraps a field that AWS always sends, but that the SDK types as optional.
pub fn required<T>(part: Option<T>, what: &str) -> Result<T> {
    part.ok_or_else(|| {
        Diagnostic::failure(format!(
            "AWS's reply lacks {what}.\n\nCheck any `endpoints` or proxy setting, and run the command again."
        ))
    })
}

/// For a read of one setting: a denial is a warning and `None`, so that the state keeps what it knows.
pub fn unless_denied<T>(cx: &Cx, read: Result<T, AwsError>) -> Result<Option<T>> {
    match read {
        Err(error) if error.is_denied() => {
            let summary = format!("Not allowed to call {}", error.needed_actions());
            cx.warn(
                Diagnostic::from(error)
                    .into_warning(summary)
                    .and("Until then, drift in what it reads goes unseen."),
            );
            Ok(None)
        }
        other => Ok(Some(other?)),
    }
}
