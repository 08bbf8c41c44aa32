//! The HTTP client, with its proxies and the certificate authorities that it trusts.
//!
//! HTTP and HTTPS each get a connector on their first request, so certificates are loaded once, and only if they are
//! needed. Errors here are clauses for use in a longer message.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::{self, TlsContext, TrustStore, rustls_provider::CryptoMode};
use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpClient,
    SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::result::ConnectorError;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::host::{Environment, Platform};
use super::settings::Settings;
use crate::aws::cause::ClientSetupError;
use crate::aws::{Config, config};
use crate::tfplugin::Secret;

const PRODUCT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
/// Well below an attempt's timeout, so that a write that never connected is known not to have arrived.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The client for AWS's services.
pub fn client(settings: &Settings) -> SharedHttpClient {
    let (config, environment) = (&settings.config, settings.environment());
    let client = settings.host.http_client.clone().unwrap_or_else(|| {
        let network = SharedHttpConnector::new(Network {
            http: LazyConnector { proxy: Proxy::for_http(config, environment), connector: OnceLock::new() },
            https: LazyConnector { proxy: Proxy::for_https(config, environment), connector: OnceLock::new() },
            ca_bundle: settings.ca_bundle(),
            extra_roots: extra_roots(environment),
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

/// The client for instance metadata and a container's agent. A proxy must not see the credentials that they send.
pub fn local_client(settings: &Settings, url: &str) -> SharedHttpClient {
    match &settings.host.http_client {
        None if !is_https(url) => aws_smithy_http_client::Builder::new().build_http(),
        _ => client(settings),
    }
}

fn is_https(url: &str) -> bool {
    url.starts_with("https:")
}

/// Appends to the User-Agent header, which is not signed. The SDK's own setting takes only one word.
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
    http: LazyConnector,
    https: LazyConnector,
    ca_bundle: Option<PathBuf>,
    extra_roots: &'static str,
}

struct LazyConnector {
    proxy: Option<Proxy>,
    connector: OnceLock<Result<Connector, String>>,
}

impl Network {
    fn connector(&self, proxy: Option<&Proxy>, is_https: bool) -> Result<Connector, String> {
        let limits = HttpConnectorSettings::builder().connect_timeout(CONNECT_TIMEOUT).build();
        let mut builder = Connector::builder().connector_settings(limits);
        builder.set_proxy_config(proxy.map(Proxy::to_sdk).transpose()?);
        if !is_https && !proxy.is_some_and(Proxy::needs_tls) {
            return Ok(builder.build_http());
        }
        let trusted = self
            .ca_bundle
            .as_deref()
            .map_or_else(|| system_trust_store(self.extra_roots), bundle_trust_store)?;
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
            Err(why) => {
                HttpConnectorFuture::ready(Err(ConnectorError::user(ClientSetupError(why.clone()).into())))
            }
        }
    }
}

/// Not derived: a proxy's URL can hold a password.
impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Network")
    }
}

/// As in hashicorp/aws, so that a local emulator works on a machine that has a proxy.
const NEVER_PROXIED: [&str; 3] = ["localhost", "127.0.0.0/8", "::1"];

/// The proxy for one scheme, with the setting that named it and the hosts that bypass it.
struct Proxy {
    setting: &'static str,
    url: String,
    exceptions: String,
}

impl Proxy {
    fn for_http(config: &Config, environment: &Environment) -> Option<Self> {
        Self::in_block("http_proxy", &config.http_proxy)
            .or_else(|| environment.first_named(&["HTTP_PROXY", "http_proxy"]))
            .map(|found| Self::new(found, config, environment))
    }

    fn for_https(config: &Config, environment: &Environment) -> Option<Self> {
        Self::in_block("https_proxy", &config.https_proxy)
            .or_else(|| environment.first_named(&["HTTPS_PROXY", "https_proxy"]))
            .or_else(|| Self::in_block("http_proxy", &config.http_proxy))
            .map(|found| Self::new(found, config, environment))
    }

    fn in_block<'a>(name: &'static str, url: &'a Option<Secret>) -> Option<(&'static str, &'a str)> {
        Some((name, url.as_ref()?.expose()))
    }

    fn new((setting, url): (&'static str, &str), config: &Config, environment: &Environment) -> Self {
        let listed = config.no_proxy.as_deref().or(environment.first(&["NO_PROXY", "no_proxy"]));
        // The HTTP client writes `*.example.com` as `example.com`.
        let listed = listed.unwrap_or_default().split(',').map(|entry| entry.trim().trim_start_matches("*."));
        let exceptions: Vec<_> = listed.filter(|entry| !entry.is_empty()).chain(NEVER_PROXIED).collect();
        Self { setting, url: url.to_owned(), exceptions: exceptions.join(",") }
    }

    fn needs_tls(&self) -> bool {
        self.url.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("https:"))
    }

    fn to_sdk(&self) -> Result<ProxyConfig, String> {
        let parsed = config::proxy_url(&self.url).ok().and_then(|url| ProxyConfig::all(url).ok());
        let proxy =
            parsed.ok_or_else(|| format!("{} is not the URL of an HTTP or HTTPS proxy", self.setting))?;
        Ok(proxy.no_proxy(&self.exceptions))
    }
}

/// Root certificates, in PEM, to trust in addition to the system's. Windows downloads a root only when its own TLS
/// first needs it, so a new machine can lack Amazon's. None are added if the user has named the roots.
fn extra_roots(environment: &Environment) -> &'static str {
    let is_named = environment.first(&["SSL_CERT_FILE", "SSL_CERT_DIR"]).is_some();
    if environment.platform == Platform::Windows && !is_named { include_str!("amazon_roots.pem") } else { "" }
}

fn system_trust_store(extra_roots: &str) -> Result<TrustStore, String> {
    let missing = "this machine has no root certificates: install its ca-certificates package, and check that \
                   SSL_CERT_FILE and SSL_CERT_DIR are unset or point at some";
    let extra = CertificateDer::pem_slice_iter(extra_roots.as_bytes()).flatten();
    trust_store(rustls_native_certs::load_native_certs().certs.into_iter().chain(extra))
        .ok_or_else(|| missing.to_owned())
}

fn bundle_trust_store(path: &Path) -> Result<TrustStore, String> {
    let bundle =
        format!("the CA bundle {} (from `custom_ca_bundle`, AWS_CA_BUNDLE or the profile)", path.display());
    let text = std::fs::read(path).map_err(|error| format!("{bundle} cannot be read: {error}"))?;
    trust_store(CertificateDer::pem_slice_iter(&text).flatten())
        .ok_or_else(|| format!("{bundle} holds no PEM certificate"))
}

/// `None` if no certificate is usable. The SDK panics on one that it cannot parse, so it is given only the others.
fn trust_store(certificates: impl IntoIterator<Item = CertificateDer<'static>>) -> Option<TrustStore> {
    let usable = certificates.into_iter().filter(|der| RootCertStore::empty().add(der.clone()).is_ok());
    let pem: String = usable.map(|der| pem::encode(&pem::Pem::new("CERTIFICATE", der.to_vec()))).collect();
    (!pem.is_empty()).then(|| TrustStore::empty().with_pem_certificate(pem))
}

#[cfg(test)]
mod tests {
    use hyper_util::client::proxy::matcher::Matcher;

    use super::*;

    fn is_proxied(no_proxy: Option<&str>, url: &str) -> bool {
        let config = Config { no_proxy: no_proxy.map(str::to_owned), ..Config::default() };
        let environment =
            Environment::default().with("https_proxy", "proxy.test:3128").with("NO_PROXY", "env.test");
        let proxy = Proxy::for_https(&config, &environment).unwrap();
        let matcher = Matcher::builder().all(proxy.url).no(proxy.exceptions).build();
        matcher.intercept(&url.parse().unwrap()).is_some()
    }

    #[test]
    fn no_proxy_takes_domains_wildcards_and_ranges() {
        let list = Some("plain.test, *.star.test,.dot.test,10.0.0.0/8");
        for host in
            ["plain.test", "a.plain.test", "a.star.test", "a.dot.test", "10.1.2.3", "localhost", "[::1]"]
        {
            assert!(!is_proxied(list, &format!("https://{host}")), "{host}");
        }
        for host in ["notplain.test", "192.0.2.1", "env.test"] {
            assert!(is_proxied(list, &format!("https://{host}")), "{host}");
        }
        assert!(!is_proxied(None, "https://env.test"));
        assert!(!is_proxied(Some("*"), "https://any.test"));
    }

    #[test]
    fn windows_also_trusts_amazons_five_roots_unless_the_user_names_others() {
        let usable = |environment| {
            let roots = CertificateDer::pem_slice_iter(extra_roots(&environment).as_bytes()).flatten();
            RootCertStore::empty().add_parsable_certificates(roots).0
        };
        assert_eq!(usable(Environment::bare(Platform::Windows)), 5);
        assert_eq!(usable(Environment::bare(Platform::Windows).with("ssl_cert_file", "roots.pem")), 0);
        assert_eq!(usable(Environment::bare(Platform::Unix)), 0);
    }
}
