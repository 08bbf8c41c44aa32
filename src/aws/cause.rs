//! Classifies a failed call by its error code, HTTP status or transport error. The class decides whether to retry.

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

    pub(super) fn from_reply(code: &str, status: u16) -> Self {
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

    /// `None` unless the request certainly did not reach AWS. "Host unreachable" does not prove that, since the route
    /// can also be lost while we wait for the reply.
    pub(super) fn from_transport(error: &(dyn Error + 'static)) -> Option<Self> {
        let any = |test: fn(&(dyn Error + 'static)) -> bool| error_chain(error).any(test);
        let never_connected = any(|cause| {
            cause.downcast_ref().is_some_and(hyper_util::client::legacy::Error::is_connect)
                || cause.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::ConnectionRefused)
        });
        // hyper does not export the type of a tunnel's error, so its text is matched.
        let is_rejected = || {
            any(|cause| {
                cause.is::<rustls::Error>() || cause.to_string().contains("proxy authorization required")
            })
        };
        if any(|cause| cause.is::<CredentialsError>()) {
            Some(Self::Credentials)
        } else if any(|cause| cause.is::<ClientSetupError>() || cause.is::<ResolveEndpointError>()) {
            Some(Self::NotSent)
        } else {
            never_connected.then(|| if is_rejected() { Self::NotSent } else { Self::Unreachable })
        }
    }
}

/// Why the HTTP client could not be set up. The text is a clause for use in a longer message.
#[derive(Debug)]
pub(super) struct ClientSetupError(pub String);

impl fmt::Display for ClientSetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for ClientSetupError {}

/// `error` and its causes. An `io::Error` hides the error that it wraps from `source`.
pub(super) fn error_chain<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(inner) => Some(inner as _),
            None => error.source(),
        }
    })
}
