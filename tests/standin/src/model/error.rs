//! Errors, and how each service spells the common ones.

use std::fmt;

use serde_json::Value;

use super::Request;

pub(crate) type Result<T> = std::result::Result<T, ApiError>;
pub(crate) type Reply = Result<Value>;

/// An error as AWS answers it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiError {
    pub code: String,
    pub message: String,
}

pub(crate) fn fail<T>(code: &str, message: impl Into<String>) -> Result<T> {
    Err(ApiError::new(code, message))
}

/// Picks the spelling of the service's protocol.
fn spelled(service: &str, [json, query, ec2]: [&'static str; 3]) -> &'static str {
    match service {
        "kms" | "secretsmanager" | "ssm" => json,
        "ec2" => ec2,
        _ => query,
    }
}

impl ApiError {
    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }

    pub(crate) fn denied(request: &Request, action: &str) -> Self {
        Self::unauthorized(
            request,
            action,
            &format!("because no identity-based policy allows the {action} action"),
        )
    }

    pub(crate) fn unauthorized(request: &Request, action: &str, reason: &str) -> Self {
        let code =
            spelled(request.service, ["AccessDeniedException", "AccessDenied", "UnauthorizedOperation"]);
        let resource =
            ["KeyId", "SecretId", "RoleArn"].iter().find_map(|name| request.text(name)).unwrap_or("*");
        let caller = request.caller;
        Self::new(
            code,
            format!("User: {caller} is not authorized to perform: {action} on resource: {resource} {reason}"),
        )
    }

    pub(crate) fn throttled(service: &str) -> Self {
        Self::new(
            spelled(service, ["ThrottlingException", "Throttling", "RequestLimitExceeded"]),
            "Rate exceeded",
        )
    }

    pub(crate) fn internal(service: &str) -> Self {
        let code = match service {
            "kms" => "KMSInternalException",
            "ssm" => "InternalServerError",
            _ => spelled(service, ["InternalServiceError", "InternalFailure", "InternalError"]),
        };
        Self::new(code, "An internal error occurred.")
    }

    pub(crate) fn invalid(service: &str, message: String) -> Self {
        Self::new(
            spelled(service, ["ValidationException", "ValidationError", "InvalidParameterValue"]),
            message,
        )
    }

    pub(crate) fn expired_token(service: &str) -> Self {
        let code = spelled(service, ["ExpiredTokenException", "ExpiredToken", "RequestExpired"]);
        Self::new(code, "The security token included in the request is expired")
    }

    pub(crate) fn invalid_token(service: &str) -> Self {
        let code = spelled(service, ["UnrecognizedClientException", "InvalidClientTokenId", "AuthFailure"]);
        Self::new(code, "The security token included in the request is invalid.")
    }

    pub(crate) fn unknown_operation(request: &Request) -> Self {
        let code = spelled(request.service, ["UnknownOperationException", "InvalidAction", "InvalidAction"]);
        Self::new(code, format!("The stand-in does not model {}", request.action()))
    }

    pub(crate) fn status(&self) -> http::StatusCode {
        match self.code.as_str() {
            "KMSInternalException"
            | "InternalServiceError"
            | "InternalServerError"
            | "InternalFailure"
            | "InternalError"
            | "ResourceContention"
            | "HealthUnavailable" => http::StatusCode::INTERNAL_SERVER_ERROR,
            "DependencyTimeoutException" | "RequestLimitExceeded" | "ServiceUnavailable" => {
                http::StatusCode::SERVICE_UNAVAILABLE
            }
            "AccessDenied" | "UnauthorizedOperation" | "ExpiredToken" | "InvalidClientTokenId" => {
                http::StatusCode::FORBIDDEN
            }
            "AuthFailure" => http::StatusCode::UNAUTHORIZED,
            _ => http::StatusCode::BAD_REQUEST,
        }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

impl std::error::Error for ApiError {}
