//! Clients for the two local services that hand out credentials: instance metadata, which also knows the region, and
//! the agent of an ECS task or an EKS pod. Both reply in the same JSON format.
//!
//! The SDK's providers are not used. Those for instance metadata let the environment override the provider block. The
//! one for containers treats an empty variable as set, and refuses keys that do not expire.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::{Duration, SystemTime};

use aws_config::imds::Client;
use aws_config::imds::client::error::ImdsError;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_credential_types::Credentials;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_runtime::client::orchestrator::operation::Operation;
use aws_smithy_runtime::client::retries::classifiers::{HttpStatusCodeClassifier, TransientErrorClassifier};
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse, OrchestratorError};
use http::Uri;
use serde_json::{Map, Value};

use super::host::Environment;
use super::network;
use super::sdk::Sdk;
use super::settings::Settings;
use crate::tfplugin::Result;

const ROLES: &str = "/latest/meta-data/iam/security-credentials/";

pub struct Metadata(Client);

impl Metadata {
    /// `None` if it is switched off.
    pub fn new(sdk: &Sdk) -> Result<Option<Self>> {
        Ok(sdk.settings.metadata_endpoint()?.and_then(|url| {
            let builder = Client::builder().configure(&sdk.local_config(&url)).endpoint(&url).ok()?;
            Some(Self(builder.build()))
        }))
    }

    pub async fn region(&self) -> Option<String> {
        self.get("/latest/meta-data/placement/region").await.ok()
    }

    /// The error is a clause, and quotes no reply.
    pub async fn credentials(&self) -> Result<Credentials, &'static str> {
        let unreadable = "its reply holds no credentials";
        let roles = self.get(ROLES).await?;
        let is_name =
            |role: &&str| role.chars().all(|it| it.is_ascii_alphanumeric() || "_+=,.@-".contains(it));
        let role = roles.lines().next().filter(is_name).ok_or(unreadable)?;
        let reply = self.get(&format!("{ROLES}{role}")).await?;
        parse_credentials(&reply).ok_or(unreadable)
    }

    async fn get(&self, path: &str) -> Result<String, &'static str> {
        match Box::pin(self.0.get(path)).await {
            Ok(text) => Ok(text.as_ref().trim().to_owned()),
            Err(ImdsError::ErrorResponse(reply)) if reply.response().status().as_u16() == 404 => {
                Err("this instance has no role")
            }
            Err(_) => Err("no usable answer"),
        }
    }
}

pub const CONTAINER_URL: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
pub const CONTAINER_PATH: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
const ECS: Ipv4Addr = Ipv4Addr::new(169, 254, 170, 2);
const AGENTS: [IpAddr; 3] = [
    IpAddr::V4(ECS),
    IpAddr::V4(Ipv4Addr::new(169, 254, 170, 23)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)),
];
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);

/// Fetches credentials from the container's agent. The error is a clause, and quotes neither the token nor a reply.
pub async fn container_credentials(settings: &Settings) -> Result<Credentials, String> {
    let url: Uri = container_url(settings.environment()).parse().or(Err("its address is not a URL"))?;
    let (Some(scheme), Some(authority)) = (url.scheme_str(), url.authority()) else {
        return Err("its address is not a URL".to_owned());
    };
    if scheme != "https" && !is_agent(authority.host()).await {
        return Err("its address must be HTTPS, loopback, or that of the ECS or EKS agent".to_owned());
    }
    let (origin, token) = (format!("{scheme}://{authority}"), container_token(settings.environment())?);
    let target = url.path_and_query().map_or("/", |target| target.as_str()).to_owned();

    let request = move |(): ()| -> Result<HttpRequest, BoxError> {
        let mut request = HttpRequest::get(&target)?;
        request.headers_mut().insert("accept", "application/json");
        if let Some(token) = &token {
            request.headers_mut().try_insert("authorization", token.clone())?;
        }
        Ok(request)
    };
    let read = |reply: &HttpResponse| {
        let body = reply.body().bytes().filter(|_| reply.status().is_success());
        let found = body.and_then(|body| parse_credentials(&String::from_utf8_lossy(body)));
        found.ok_or_else(|| OrchestratorError::operation(io::Error::other("no credentials")))
    };
    let operation = Operation::builder()
        .service_name("container")
        .operation_name("credentials")
        .http_client(network::local_client(settings, &origin))
        .endpoint_url(&origin)
        .no_auth()
        .sleep_impl(TokioSleep::new())
        .timeout_config(TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build())
        .standard_retry(&RetryConfig::standard())
        .retry_classifier(TransientErrorClassifier::<io::Error>::new())
        .retry_classifier(HttpStatusCodeClassifier::default())
        .serializer(request)
        .deserializer(read)
        .build();
    operation.invoke(()).await.map_err(|error| match error.raw_response() {
        Some(reply) => format!("its reply (HTTP {}) holds none", reply.status()),
        None => "it did not answer".to_owned(),
    })
}

fn container_url(environment: &Environment) -> String {
    match environment.get(CONTAINER_PATH) {
        Some(path) => format!("http://{ECS}/{}", path.trim_start_matches('/')),
        None => environment.get(CONTAINER_URL).unwrap_or_default().to_owned(),
    }
}

/// Whether the token may be sent to `host` over plain HTTP.
async fn is_agent(host: &str) -> bool {
    let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), 80)).await;
    found.is_ok_and(|mut found| found.all(|it| it.ip().is_loopback() || AGENTS.contains(&it.ip())))
}

/// The file is read each time, since the agent replaces it.
fn container_token(environment: &Environment) -> Result<Option<String>, String> {
    let Some(file) = environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") else {
        return Ok(environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN").map(str::to_owned));
    };
    let token =
        std::fs::read_to_string(file).map_err(|error| format!("its token cannot be read: {error}"))?;
    Ok(Some(token.trim().to_owned()))
}

/// Parses a reply of either service. Agents for local development omit the token and the expiry, and vary the case of
/// names.
fn parse_credentials(reply: &str) -> Option<Credentials> {
    let members: Map<String, Value> = serde_json::from_str(reply).ok()?;
    let get = |name: &str| {
        let (_, value) = members.iter().find(|(each, _)| each.eq_ignore_ascii_case(name))?;
        value.as_str().filter(|text| !text.is_empty())
    };
    let expiry = match get("Expiration") {
        Some(text) => Some(parse_time(text)?),
        None => None,
    };
    let token = get("Token").map(str::to_owned);
    Some(Credentials::new(get("AccessKeyId")?, get("SecretAccessKey")?, token, expiry, "agent"))
}

/// RFC 3339, with any offset.
pub fn parse_time(text: &str) -> Option<SystemTime> {
    text.parse::<jiff::Timestamp>().and_then(TryInto::try_into).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// IP addresses need no DNS lookup, so this uses no network.
    #[tokio::test]
    async fn plain_http_is_for_loopback_and_the_two_agents() {
        for host in ["127.0.0.2", "[::1]", "169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"] {
            assert!(is_agent(host).await, "{host}");
        }
        for host in ["192.0.2.1", "169.254.170.3", "[2001:db8::1]"] {
            assert!(!is_agent(host).await, "{host}");
        }
    }

    #[test]
    fn a_path_wins_over_a_url_and_cannot_name_another_host() {
        let environment = Environment::default().with(CONTAINER_URL, "http://127.0.0.1/full");
        assert_eq!(container_url(&environment.clone().with(CONTAINER_PATH, "")), "http://127.0.0.1/full");
        assert_eq!(
            container_url(&environment.clone().with(CONTAINER_PATH, "/v2?a")),
            "http://169.254.170.2/v2?a"
        );
        assert_eq!(
            container_url(&environment.with(CONTAINER_PATH, "@x.test")),
            "http://169.254.170.2/@x.test"
        );
    }
}
