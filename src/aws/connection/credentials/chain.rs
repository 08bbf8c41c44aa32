//! Chooses the source of the credentials, in the order of hashicorp/aws: the provider block, the environment, the
//! profile, the container, the instance.
//!
//! Only the first source that is configured is used. Falling back from a broken one would act as another identity.

use aws_credential_types::Credentials;

use super::profile;
use crate::aws::config::{AssumeRole, WebIdentity};
use crate::aws::connection::host::Environment;
use crate::aws::connection::metadata::{CONTAINER_PATH, CONTAINER_URL};
use crate::aws::connection::settings::Settings;
use crate::tfplugin::{Diagnostic, Result, Secret};

pub enum CredentialSource {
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
    /// The command that starts a new session.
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
    /// The command that starts a new session.
    pub command: String,
}

/// A source, and the roles to assume from it in turn.
pub struct SourceAndRoles {
    pub source: CredentialSource,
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

pub fn container(environment: &Environment) -> Option<CredentialSource> {
    environment.first(&[CONTAINER_PATH, CONTAINER_URL]).map(|_| CredentialSource::Container)
}

const ENVIRONMENT_KEYS: &str = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
const INSTANCE: &str = "instance metadata";

pub struct Chain {
    pub route: SourceAndRoles,
    pub warning: Option<Diagnostic>,
    searched: Searched,
}

/// The sources that were tried, for messages. All but the last were not configured.
struct Searched(Vec<String>);

/// Tries one source. The error says what is wrong with it and what to do.
type Lookup<'a> = &'a dyn Fn() -> Result<Option<SourceAndRoles>, String>;

impl Chain {
    pub fn choose(settings: &Settings) -> Result<Self> {
        let (config, environment, files) = (&settings.config, settings.environment(), &settings.files);
        let from = |found: Result<Option<_>, _>| {
            Ok(found?.map(|source| SourceAndRoles { source, roles: Vec::new() }))
        };
        let in_profile = format!("the profile {:?} in {}", files.selected, files.places.join(", "));
        let (exported, mut warning) = (environment_keys(environment), None);

        let block: [(&str, Lookup); 1] = [("the provider block", &|| from(in_block(settings)))];
        let variables: [(&str, Lookup); 2] = [
            (ENVIRONMENT_KEYS, &|| {
                from(Ok(exported.clone().unwrap_or_default().map(CredentialSource::Keys)))
            }),
            ("AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN", &|| from(environment_web_identity(environment))),
        ];
        let machine: [(&str, Lookup); 3] = [
            (&in_profile, &|| profile::route(files, environment)),
            ("container credentials", &|| from(Ok(container(environment)))),
            (INSTANCE, &|| from(Ok(Some(CredentialSource::Instance)))),
        ];
        // A profile that the block names wins over the environment.
        let variables = variables.into_iter().filter(|_| config.profile.is_none());

        let mut searched = Searched(Vec::new());
        for (name, lookup) in block.into_iter().chain(variables).chain(machine) {
            searched.0.push(name.to_owned());
            if name == ENVIRONMENT_KEYS && exported.is_err() {
                let detail =
                    format!("Only one of {name} is set, so it was passed over. Set both, or neither.");
                warning = Some(Diagnostic::warning("Half of a key pair is in the environment", detail));
            }
            if let Some(mut route) = lookup().map_err(|why| searched.failure(&why))? {
                // The profile's role is assumed with the instance's credentials, so an error should name both.
                if matches!(route.source, CredentialSource::Instance) && name != INSTANCE {
                    searched.0.push(format!("{INSTANCE}, for that profile's role"));
                }
                route.roles.extend(config.assume_role.iter().filter(|role| role.role_arn.is_some()).cloned());
                tracing::debug!("credentials come from {name}");
                return Ok(Self { route, warning, searched });
            }
        }
        Err(searched.failure("nothing found."))
    }

    /// `why` is printed after the name of the source, and should end with what to do.
    pub fn failure(&self, why: &str) -> Diagnostic {
        self.searched.failure(why)
    }

    pub fn origin(&self) -> String {
        let last_role = self.route.roles.last().and_then(|role| role.role_arn.as_ref());
        self.searched.report(&last_role.map_or("used.".to_owned(), |role| format!("used, to assume {role}.")))
    }
}

impl Searched {
    fn report(&self, last_outcome: &str) -> String {
        format!(
            "Credentials were looked for in this order:\n  - {}: {last_outcome}",
            self.0.join(": none.\n  - ")
        )
    }

    fn failure(&self, why: &str) -> Diagnostic {
        Diagnostic::error("No usable AWS credentials", self.report(why))
    }
}

/// As in hashicorp/aws, keys win over a web identity, and the environment does not complete one in the block.
fn in_block(settings: &Settings) -> Result<Option<CredentialSource>, String> {
    let config = &settings.config;
    let web_identity = config.assume_role_with_web_identity.first();
    let lacking = match web_identity {
        Some(WebIdentity { role_arn: None, .. }) => Some(("role to assume", "`role_arn`")),
        Some(WebIdentity { web_identity_token: None, web_identity_token_file: None, .. }) => {
            Some(("token", "`web_identity_token` or `web_identity_token_file`"))
        }
        _ => None,
    };
    if let Some((part, arguments)) = lacking {
        return Err(format!(
            "the web identity has no {part}.\n\nSet {arguments} in `assume_role_with_web_identity`. To use \
             AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE, remove that block."
        ));
    }
    let [id, secret, token] =
        [&config.access_key, &config.secret_key, &config.token].map(|part| part.as_ref().map(Secret::expose));
    Ok(keys(id, secret, token)?
        .map(CredentialSource::Keys)
        .or(web_identity.cloned().map(CredentialSource::WebIdentity)))
}

fn environment_web_identity(environment: &Environment) -> Result<Option<CredentialSource>, String> {
    let get = |variable| environment.get(variable).map(str::to_owned);
    let Some(file) = get("AWS_WEB_IDENTITY_TOKEN_FILE") else { return Ok(None) };
    let role = get("AWS_ROLE_ARN").ok_or("the web identity has no role to assume.\n\nSet AWS_ROLE_ARN.")?;
    Ok(Some(CredentialSource::WebIdentity(WebIdentity {
        role_arn: Some(role),
        session_name: get("AWS_ROLE_SESSION_NAME"),
        web_identity_token_file: Some(file),
        ..WebIdentity::default()
    })))
}
