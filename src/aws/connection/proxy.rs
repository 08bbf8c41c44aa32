//! Which proxy a request goes through.

use aws_smithy_http_client::proxy::ProxyConfig;

use super::host::Environment;
use crate::aws::{Config, config};
use crate::tfplugin::Secret;

/// As in hashicorp/aws, so that a local emulator works on a machine that has a proxy.
const NEVER_PROXIED: [&str; 3] = ["localhost", "127.0.0.0/8", "::1"];

pub struct Proxy {
    setting: &'static str,
    url: String,
    exceptions: String,
}

impl Proxy {
    pub fn for_http(config: &Config, environment: &Environment) -> Option<Self> {
        Self::in_block("http_proxy", &config.http_proxy)
            .or_else(|| environment.first_named(&["HTTP_PROXY", "http_proxy"]))
            .map(|found| Self::new(found, config, environment))
    }

    pub fn for_https(config: &Config, environment: &Environment) -> Option<Self> {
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

    pub fn needs_tls(&self) -> bool {
        self.url.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("https:"))
    }

    pub fn to_sdk(&self) -> Result<ProxyConfig, String> {
        let parsed = config::proxy_url(&self.url).ok().and_then(|url| ProxyConfig::all(url).ok());
        let proxy =
            parsed.ok_or_else(|| format!("{} is not the URL of an HTTP or HTTPS proxy", self.setting))?;
        Ok(proxy.no_proxy(&self.exceptions))
    }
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
}
