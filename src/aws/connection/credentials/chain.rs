//! Which source the credentials come from. The first that is set up is the only one used: falling back from a
//! broken one would act as somebody else.

use super::profile;
use super::source::{Route, Source, container, environment_keys, keys};
use crate::aws::config::WebIdentity;
use crate::aws::connection::host::Environment;
use crate::aws::connection::settings::Settings;
use crate::tfplugin::{Diagnostic, Result, Secret};

const EXPORTED_KEYS: &str = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
const INSTANCE: &str = "instance metadata";

pub struct Chain {
    pub route: Route,
    pub warning: Option<Diagnostic>,
    searched: Searched,
}

/// The places that were looked in. All but the last had nothing.
struct Searched(Vec<String>);

/// What a place holds. The error says what is wrong with it and what to do.
type Look<'a> = &'a dyn Fn() -> Result<Option<Route>, String>;

impl Chain {
    pub fn choose(settings: &Settings) -> Result<Self> {
        let (config, environment, files) = (&settings.config, settings.environment(), &settings.files);
        let from = |found: Result<Option<_>, _>| Ok(found?.map(|source| Route { source, roles: Vec::new() }));
        let in_profile = format!("the profile {:?} in {}", files.selected, files.places.join(", "));
        let (exported, mut warning) = (environment_keys(environment), None);

        let block: [(&str, Look); 1] = [("the provider block", &|| from(in_block(settings)))];
        let variables: [(&str, Look); 2] = [
            (EXPORTED_KEYS, &|| from(Ok(exported.clone().unwrap_or_default().map(Source::Keys)))),
            ("AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN", &|| from(exported_web_identity(environment))),
        ];
        let machine: [(&str, Look); 3] = [
            (&in_profile, &|| profile::route(files, environment)),
            ("container credentials", &|| from(Ok(container(environment)))),
            (INSTANCE, &|| from(Ok(Some(Source::Instance)))),
        ];
        // A profile that the block names wins over the environment.
        let variables = variables.into_iter().filter(|_| config.profile.is_none());

        let mut searched = Searched(Vec::new());
        for (place, look) in block.into_iter().chain(variables).chain(machine) {
            searched.0.push(place.to_owned());
            if place == EXPORTED_KEYS && exported.is_err() {
                let detail =
                    format!("Only one of {place} is set, so it was passed over. Set both, or neither.");
                warning = Some(Diagnostic::warning("Half of a key pair is in the environment", detail));
            }
            if let Some(mut route) = look().map_err(|why| searched.failure(&why))? {
                // A profile's role is assumed with the instance's, and a failure to get that should say so.
                if matches!(route.source, Source::Instance) && place != INSTANCE {
                    searched.0.push(format!("{INSTANCE}, for that profile's role"));
                }
                route.roles.extend(config.assume_role.iter().filter(|role| role.role_arn.is_some()).cloned());
                tracing::debug!("credentials come from {place}");
                return Ok(Self { route, warning, searched });
            }
        }
        Err(searched.failure("nothing found."))
    }

    /// `why` goes on from the name of the source, and ends with what to do.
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
fn in_block(settings: &Settings) -> Result<Option<Source>, String> {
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
    Ok(keys(id, secret, token)?.map(Source::Keys).or(web_identity.cloned().map(Source::WebIdentity)))
}

fn exported_web_identity(environment: &Environment) -> Result<Option<Source>, String> {
    let get = |variable| environment.get(variable).map(str::to_owned);
    let Some(file) = get("AWS_WEB_IDENTITY_TOKEN_FILE") else { return Ok(None) };
    let role = get("AWS_ROLE_ARN").ok_or("the web identity has no role to assume.\n\nSet AWS_ROLE_ARN.")?;
    Ok(Some(Source::WebIdentity(WebIdentity {
        role_arn: Some(role),
        session_name: get("AWS_ROLE_SESSION_NAME"),
        web_identity_token_file: Some(file),
        ..WebIdentity::default()
    })))
}
