//! The HTTP client. TLS is set up on the first HTTPS request, and only once.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::tls::{self, TlsContext, rustls_provider::CryptoMode};
use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpClient,
    SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::result::ConnectorError;

use super::proxy::Proxy;
use super::settings::Settings;
use super::trust;
use crate::aws::cause::Unsendable;

const PRODUCT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
/// Well within an attempt's limit, so that a write that never connected is known not to have arrived.
const CONNECT_LIMIT: Duration = Duration::from_secs(10);

/// For AWS's services.
pub fn client(settings: &Settings) -> SharedHttpClient {
    let (config, environment) = (&settings.config, settings.environment());
    let client = settings.host.http_client.clone().unwrap_or_else(|| {
        let network = SharedHttpConnector::new(Network {
            http: Route { proxy: Proxy::for_http(config, environment), connector: OnceLock::new() },
            https: Route { proxy: Proxy::for_https(config, environment), connector: OnceLock::new() },
            ca_bundle: settings.ca_bundle(),
            extra_roots: trust::extra_roots(environment),
        });
        http_client_fn(move |_, _| network.clone())
    });
    let added = config.user_agent.iter().flatten().map(String::as_str);
    let products: Vec<_> =
        [PRODUCT].into_iter().chain(added).chain(environment.get("TF_APPEND_USER_AGENT")).collect();
    let products: Arc<str> = products.join(" ").replace(|letter| !matches!(letter, ' '..='~'), "_").into();
    http_client_fn(move |settings, components| {
        let inner = client.http_connector(settings, components);
        SharedHttpConnector::new(UserAgent { inner, products: Arc::clone(&products) })
    })
}

/// For the services that hand credentials to an instance or a container. A proxy must not see those.
pub fn local_client(settings: &Settings, url: &str) -> SharedHttpClient {
    match &settings.host.http_client {
        None if !is_https(url) => aws_smithy_http_client::Builder::new().build_http(),
        _ => client(settings),
    }
}

fn is_https(url: &str) -> bool {
    url.starts_with("https:")
}

/// Adds to the header, which the signature does not cover. The SDK's own setting takes just one word.
#[derive(Debug)]
struct UserAgent {
    inner: SharedHttpConnector,
    products: Arc<str>,
}

impl HttpConnector for UserAgent {
    fn call(&self, mut request: HttpRequest) -> HttpConnectorFuture {
        let agent = format!("{} {}", request.headers().get("user-agent").unwrap_or_default(), self.products);
        request.headers_mut().insert("user-agent", agent);
        self.inner.call(request)
    }
}

struct Network {
    http: Route,
    https: Route,
    ca_bundle: Option<PathBuf>,
    extra_roots: &'static str,
}

struct Route {
    proxy: Option<Proxy>,
    connector: OnceLock<Result<Connector, String>>,
}

impl Network {
    fn connector(&self, proxy: Option<&Proxy>, is_https: bool) -> Result<Connector, String> {
        let limits = HttpConnectorSettings::builder().connect_timeout(CONNECT_LIMIT).build();
        let mut builder = Connector::builder().connector_settings(limits);
        builder.set_proxy_config(proxy.map(Proxy::to_sdk).transpose()?);
        if !is_https && !proxy.is_some_and(Proxy::needs_tls) {
            return Ok(builder.build_http());
        }
        let trusted =
            self.ca_bundle.as_deref().map_or_else(|| trust::system(self.extra_roots), trust::bundle)?;
        let context =
            TlsContext::builder().with_trust_store(trusted).build().map_err(|error| error.to_string())?;
        Ok(builder.tls_provider(tls::Provider::Rustls(CryptoMode::AwsLc)).tls_context(context).build())
    }
}

impl HttpConnector for Network {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let is_https = is_https(request.uri());
        let route = if is_https { &self.https } else { &self.http };
        match route.connector.get_or_init(|| self.connector(route.proxy.as_ref(), is_https)) {
            Ok(connector) => connector.call(request),
            Err(why) => HttpConnectorFuture::ready(Err(ConnectorError::user(Unsendable(why.clone()).into()))),
        }
    }
}

/// Not derived: a proxy's URL can hold a password.
impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Network")
    }
}
