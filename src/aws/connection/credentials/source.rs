//! The places that credentials can come from.

use aws_credential_types::Credentials;

use crate::aws::config::{AssumeRole, WebIdentity};
use crate::aws::connection::host::Environment;
use crate::tfplugin::Secret;

pub const CONTAINER_URL: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
pub const CONTAINER_PATH: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";

pub enum Source {
    Keys(Credentials),
    /// Temporary keys in a shared file, which some tool renews there.
    StoredSession {
        profile: String,
        keys: Credentials,
    },
    WebIdentity(WebIdentity),
    Sso(Sso),
    Login(Login),
    Process(Secret),
    Container,
    Instance,
}

pub struct Sso {
    /// What starts a new session.
    pub command: String,
    /// The name under which `aws sso login` keeps the token.
    pub cache_key: String,
    pub region: String,
    pub account: String,
    pub role: String,
}

/// A session of `aws login`.
pub struct Login {
    pub session: String,
    /// What starts a new one.
    pub command: String,
}

/// A source, and the roles to assume from it in turn.
pub struct Route {
    pub source: Source,
    pub roles: Vec<AssumeRole>,
}

pub fn environment_keys(environment: &Environment) -> Result<Option<Credentials>, String> {
    keys(
        environment.first(&["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"]),
        environment.first(&["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"]),
        environment.get("AWS_SESSION_TOKEN"),
    )
}

pub fn keys(
    id: Option<&str>,
    secret: Option<&str>,
    token: Option<&str>,
) -> Result<Option<Credentials>, String> {
    match (id, secret) {
        (None, None) => Ok(None),
        (Some(id), Some(secret)) => {
            let token = token.map(|token| token.trim().to_owned());
            Ok(Some(Credentials::new(id.trim(), secret.trim(), token, None, "keys")))
        }
        _ => Err("only one of the access key id and its secret is set.\n\nSet both, or neither.".to_owned()),
    }
}

pub fn container(environment: &Environment) -> Option<Source> {
    environment.first(&[CONTAINER_PATH, CONTAINER_URL]).map(|_| Source::Container)
}
