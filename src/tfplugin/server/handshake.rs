//! How the CLI and the provider find each other.

use std::env;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::json;

use super::listener::Listener;
use super::tls::Pinned;

const PROTOCOL: u32 = 6;
/// No secret: it only tells a plugin that a CLI started it.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

pub fn started_by_cli() -> bool {
    env::var_os("TF_PLUGIN_MAGIC_COOKIE").is_some_and(|cookie| cookie == COOKIE)
}

/// Absent only if the user has switched TLS off in the CLI, with `TF_DISABLE_PLUGIN_TLS`.
pub(super) fn client_certificate() -> Option<Vec<u8>> {
    env::var_os("PLUGIN_CLIENT_CERT").map(|pem| pem.into_encoded_bytes()).filter(|pem| !pem.is_empty())
}

/// The first line on standard output.
pub(super) fn line(listener: &Listener, tls: Option<&Pinned>) -> String {
    let certificate = tls.map(|tls| STANDARD_NO_PAD.encode(&tls.certificate)).unwrap_or_default();
    format!("1|{PROTOCOL}|{}|{}|grpc|{certificate}", Listener::NETWORK, listener.address)
}

pub(super) fn reattach_instructions(listener: &Listener, source_address: &str) -> String {
    let providers = json!({ source_address: {
        "Protocol": "grpc",
        "ProtocolVersion": PROTOCOL,
        "Pid": std::process::id(),
        "Test": true,
        "Addr": { "Network": Listener::NETWORK, "String": listener.address },
    }});
    format!(
        "The provider is running; Ctrl-C ends it. To use it, run this where you run terraform or tofu:\n\n\
         export TF_REATTACH_PROVIDERS='{providers}'"
    )
}
