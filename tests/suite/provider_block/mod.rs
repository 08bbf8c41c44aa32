//! The provider block: where credentials come from, where calls go, and what is refused.

mod accounts;
mod endpoints;
mod failures;
mod identities;
mod network;
mod precedence;
mod process_and_metadata;
mod roles;
mod servers;
mod shared_files;
mod sso_and_login;
mod unknown;
mod validation;

use std::fs;
use std::path::Path;
use std::process::Command;

use aws_standin::{Aws, Call, Server};
use serde_json::json;
use tempfile::TempDir;

use crate::rig::{Report, Sim};

const ROLE: &str = "arn:aws:iam::444455556666:role/first";

/// A provider block with only a region, on a machine with an empty home folder.
fn keyless() -> (Sim, Home) {
    let (mut sim, home) = (Sim::new(), Home(TempDir::new().unwrap()));
    sim.provider(json!({"access_key": null, "secret_key": null})).env("HOME", &home.path(""));
    (sim, home)
}

/// Like [`keyless`], with the stand-in behind a real socket.
fn on_the_network() -> (Sim, Home, Server) {
    let (mut sim, home) = keyless();
    let server = sim.aws.serve();
    sim.host.http_client = None;
    sim.env("AWS_ENDPOINT_URL", server.url());
    (sim, home, server)
}

struct Home(TempDir);

impl Home {
    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    fn write(&self, name: &str, text: &str) -> String {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self.path(name)
    }
}

/// A section of a shared file that holds keys.
fn section(title: &str, key: &str) -> String {
    format!("[{title}]\naws_access_key_id = {key}\naws_secret_access_key = secret-of-{key}\n")
}

/// Credentials in the JSON that a credential process, a container's agent or instance metadata returns.
fn credentials_json(key: &str, expiration: &str) -> String {
    let reply = json!({
        "Version": 1, "AccessKeyId": key, "SecretAccessKey": "issued-secret", "Token": "issued-token",
        "Expiration": expiration,
    });
    reply.to_string()
}

/// Writes an executable from a child process. If this process opened the file, a fork in another test could inherit the
/// handle, and running the file would fail with "text file busy".
fn write_program(path: &Path, text: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#]).arg(path).arg(text);
    assert!(shell.status().unwrap().success());
}

/// Makes one call to KMS, in a provider of its own.
async fn call_kms(sim: &Sim) -> Report {
    sim.aws.take_calls();
    sim.list("hardened_kms_alias", json!({})).await
}

/// Makes that call, expects success, and returns the call as the stand-in saw it.
async fn kms_call(sim: &Sim) -> Call {
    call_kms(sim).await.expect_success();
    sim.aws.calls().pop().unwrap()
}

fn add_alias(aws: &Aws) {
    let key = aws.kms("CreateKey", json!({})).unwrap();
    aws.kms("CreateAlias", json!({"AliasName": "alias/app", "TargetKeyId": key["KeyMetadata"]["KeyId"]}))
        .unwrap();
}

/// Configures data sources that a plan reads side by side.
fn add_readers(sim: &mut Sim, count: usize) {
    add_alias(&sim.aws);
    for index in 0..count {
        sim.set(&format!("data.hardened_kms_alias.a{index}"), json!({"name": "alias/app"}));
    }
}
