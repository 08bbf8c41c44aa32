//! The three ways to install the provider: a signed registry, a mirror, and the `install` command.

use std::fs;
use std::path::PathBuf;

use terraform_provider_hardened::ADDRESS;

use crate::rig::{Cli, Running, Workspace, repository, stripped_binary, tool};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const SIGNER: &str = "releases@example.test";

/// The key example under a version constraint, with no way to install its provider yet.
fn workspace(cli: Cli, constraint: &str) -> Workspace {
    let mut ws = Workspace::new(cli);
    ws.unset_env("TF_CLI_CONFIG_FILE").example("kms-key");
    let provider = format!("hardened = {{ source = {ADDRESS:?}, version = {constraint:?} }}");
    ws.write("override.tf", &format!("terraform {{\nrequired_providers {{\n{provider}\n}}\n}}\n"));
    ws
}

fn package(ws: &Workspace, options: &[&str]) {
    let mut command = ws.command(tool("python"));
    command.arg(repository("scripts/package")).args(["--dev", "--out", "dist"]).args(options);
    command.arg("--binary").arg(stripped_binary());
    Running::start(command).wait().ok();
}

/// Signs a release with a new key, and serves it as the registry of the address's host.
fn serve_registry(ws: &Workspace) -> Running {
    // The key and gpg's agent end with the workspace's home folder.
    let mut gpg = ws.command(tool("gpg"));
    gpg.args(["--batch", "--passphrase", "", "--quick-generate-key", SIGNER, "rsa2048", "sign", "never"]);
    Running::start(gpg).wait().ok();
    package(ws, &["--key", SIGNER, "--registry", "site"]);

    let mut python = ws.command(tool("python"));
    python.args(["-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "--directory", "site"]);
    let mut server = Running::start(python);
    let greeting = server.wait_until(|output| output.stdout.contains(')')).stdout;
    let (url, host) = (greeting.split(['(', ')']).nth(1).unwrap(), ADDRESS.split('/').next().unwrap());
    settings(
        ws,
        &format!("host {host:?} {{\n  services = {{ \"providers.v1\" = \"{url}v1/providers/\" }}\n}}"),
    );
    server
}

fn settings(ws: &Workspace, text: &str) {
    ws.write(ws.home().join(".terraformrc"), text);
}

fn published(ws: &Workspace, suffix: &str) -> PathBuf {
    let release = fs::read_dir(ws.path(format!("site/v1/providers/local/hardened/{VERSION}"))).unwrap();
    release.map(|entry| entry.unwrap().path()).find(|path| path.to_str().unwrap().ends_with(suffix)).unwrap()
}

fn append(path: PathBuf, bytes: &[u8]) {
    fs::write(&path, [&fs::read(&path).unwrap(), bytes].concat()).unwrap();
}

fn assert_the_key_example_applies(ws: &Workspace) {
    ws.apply().ok();
    assert_eq!(ws.aws.count("CreateKey"), 1);
}

both_clis! {
    fn a_signed_release_installs_from_a_registry(cli: Cli) {
        let ws = workspace(cli, &format!("~> {VERSION}"));
        let _registry = serve_registry(&ws);

        ws.init().ok().assert_says(&format!("Installed {ADDRESS} v{VERSION}")).assert_says("signed, key ID");

        let (lock, sums) = (ws.read(".terraform.lock.hcl"), fs::read_to_string(published(&ws, "SUMS")).unwrap());
        let zip_hash = sums.lines().find(|line| line.ends_with(".zip")).unwrap().split(' ').next().unwrap();
        assert!(lock.contains(&format!("\"~> {VERSION}\"")) && lock.contains(&format!("zh:{zip_hash}")), "{lock}");
        assert_the_key_example_applies(&ws);
    }

    fn a_release_that_was_altered_or_is_too_old_is_refused(cli: Cli) {
        let ws = workspace(cli, &format!("> {VERSION}"));
        let _registry = serve_registry(&ws);
        ws.init().assert_error("no available releases match the given constraints");
        ws.edit("override.tf", "> ", ">= ");

        let (zip, genuine) = (published(&ws, ".zip"), ws.path("genuine.zip"));
        fs::copy(&zip, &genuine).unwrap();
        append(zip.clone(), b"tampered");
        ws.init().assert_error("incorrect checksum");

        fs::rename(genuine, zip).unwrap();
        append(published(&ws, "SUMS"), format!("{}  another.zip\n", "0".repeat(64)).as_bytes());
        ws.init().assert_error("signature");
        assert!(!ws.path(".terraform.lock.hcl").exists());
    }

    fn a_release_installs_from_a_filesystem_mirror(cli: Cli) {
        let ws = workspace(cli, VERSION);
        package(&ws, &["--mirror", "mirror"]);
        settings(&ws, &format!("provider_installation {{\nfilesystem_mirror {{ path = {:?} }}\n}}", ws.path("mirror")));
        assert_the_key_example_applies(&ws);
    }

    fn the_install_command_is_all_the_set_up_that_it_takes(cli: Cli) {
        let ws = workspace(cli, VERSION);
        let mut install = ws.command(stripped_binary());
        install.arg("install");
        let printed = Running::start(install).wait().ok().stdout;

        let block = &printed[printed.find("terraform {").unwrap()..=printed.rfind('}').unwrap()];
        ws.write("override.tf", block);
        assert_the_key_example_applies(&ws);
    }
}
