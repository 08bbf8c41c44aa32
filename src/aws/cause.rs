//! What kind of failure a call met, which decides whether it may be sent again.

use std::error::Error;
use std::{fmt, io, iter};

use aws_credential_types::provider::error::CredentialsError;
use aws_runtime::retries::classifiers::THROTTLING_ERRORS;
use aws_smithy_http::endpoint::ResolveEndpointError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// AWS understood the request, and said no.
    Refused,
    Denied,
    /// The credentials are missing, wrong or expired.
    Credentials,
    Throttled,
    ServerError,
    /// No connection was made.
    Unreachable,
    /// The request could not be built or the server is not trusted, so nothing was sent.
    NotSent,
    /// The request may have arrived, but no readable reply did.
    NoReply,
    Stopped,
    /// The deadline had passed, so nothing was sent.
    OutOfTime,
}

impl Cause {
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Throttled | Self::ServerError | Self::Unreachable | Self::NoReply)
    }

    pub(super) fn may_have_arrived(self) -> bool {
        matches!(self, Self::ServerError | Self::NoReply)
    }

    pub(super) fn of_reply(code: &str, status: u16) -> Self {
        match (code, status) {
            ("AccessDenied" | "AccessDeniedException" | "UnauthorizedOperation", _) => Self::Denied,
            ("ExpiredToken" | "ExpiredTokenException" | "RequestExpired" | "AuthFailure", _)
            | ("InvalidClientTokenId" | "UnrecognizedClientException", _)
            | ("IncompleteSignature" | "IncompleteSignatureException", _)
            | ("InvalidSignatureException" | "SignatureDoesNotMatch", _) => Self::Credentials,
            // KMS and Secrets Manager use LimitExceededException for hard limits.
            _ if THROTTLING_ERRORS.contains(&code) && code != "LimitExceededException" => Self::Throttled,
            (_, 429) => Self::Throttled,
            ("KMSInternalException" | "DependencyTimeoutException" | "InternalServiceError", _)
            | (_, 500..) => Self::ServerError,
            // A proxy wants a password.
            (_, 407) => Self::NotSent,
            ("", _) => Self::NoReply,
            _ => Self::Refused,
        }
    }

    /// `None` unless the request certainly stopped short of AWS. An unreachable host is no proof of that, since a
    /// route can also be lost while the reply is awaited.
    pub(super) fn of_transport(error: &(dyn Error + 'static)) -> Option<Self> {
        let any = |test: fn(&(dyn Error + 'static)) -> bool| causes(error).any(test);
        let never_connected = any(|cause| {
            cause.downcast_ref().is_some_and(hyper_util::client::legacy::Error::is_connect)
                || cause.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::ConnectionRefused)
        });
        // hyper keeps the type of a tunnel's error to itself.
        let turned_away = || {
            any(|cause| {
                cause.is::<rustls::Error>() || cause.to_string().contains("proxy authorization required")
            })
        };
        if any(|cause| cause.is::<CredentialsError>()) {
            Some(Self::Credentials)
        } else if any(|cause| cause.is::<Unsendable>() || cause.is::<ResolveEndpointError>()) {
            Some(Self::NotSent)
        } else {
            never_connected.then(|| if turned_away() { Self::NotSent } else { Self::Unreachable })
        }
    }
}

/// Why the HTTP client could not be set up, as a clause.
#[derive(Debug)]
pub(super) struct Unsendable(pub String);

impl fmt::Display for Unsendable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Unsendable {}

/// `error` and its causes. An `io::Error` hides the error that it wraps from `source`.
pub(super) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(inner) => Some(inner as _),
            None => error.source(),
        }
    })
}
