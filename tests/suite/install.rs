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
    Running::start(command).wait().expect_success();
}

/// Serves a folder as GitHub Pages does: over HTTPS, and without hidden folders unless it has a `.nojekyll`.
const PAGES: &str = r#"
import http.server, os, ssl

class Pages(http.server.SimpleHTTPRequestHandler):
    def translate_path(self, path):
        is_dropped = "/." in path and not os.path.exists("site/.nojekyll")
        return super().translate_path("/dropped" if is_dropped else "/site" + path)

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Pages)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("certificate.pem", "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
"#;

/// Signs a release with a new key, and serves it as a registry. The CLI gets no setting, only the new `source`.
fn serve_registry(ws: &mut Workspace) -> (Running, String) {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    ws.write("certificate.pem", &identity.cert.pem());
    ws.write("key.pem", &identity.signing_key.serialize_pem());
    let certificate = ws.path("certificate.pem");
    let mut python = ws.env("SSL_CERT_FILE", certificate).command(tool("python"));
    python.args(["-c", PAGES]);
    let mut server = Running::start(python);
    let port = server.wait_until(|output| output.stdout.ends_with('\n')).stdout;
    let address = format!("127.0.0.1:{}/owner/hardened", port.trim());

    // The key and gpg's agent end with the workspace's home folder.
    let mut gpg = ws.command(tool("gpg"));
    gpg.args(["--batch", "--passphrase", "", "--quick-generate-key", SIGNER, "rsa2048", "sign", "never"]);
    Running::start(gpg).wait().expect_success();
    package(ws, &["--key", SIGNER, "--registry", "site", "--address", &address]);
    ws.edit("override.tf", ADDRESS, &address);
    (server, address)
}

fn settings(ws: &Workspace, text: &str) {
    ws.write(ws.home().join(".terraformrc"), text);
}

fn published(ws: &Workspace, suffix: &str) -> PathBuf {
    let release = fs::read_dir(ws.path(format!("site/v1/providers/owner/hardened/{VERSION}"))).unwrap();
    release.map(|entry| entry.unwrap().path()).find(|path| path.to_str().unwrap().ends_with(suffix)).unwrap()
}

fn append(path: PathBuf, bytes: &[u8]) {
    fs::write(&path, [&fs::read(&path).unwrap(), bytes].concat()).unwrap();
}

fn assert_the_key_example_applies(ws: &Workspace) {
    ws.apply().expect_success();
    assert_eq!(ws.aws.count("CreateKey"), 1);
}

both_clis! {
    fn a_signed_release_installs_from_a_registry(cli: Cli) {
        let mut ws = workspace(cli, &format!("~> {VERSION}"));
        let (_registry, address) = serve_registry(&mut ws);

        ws.init().expect_success().assert_says(&format!("Installed {address} v{VERSION}")).assert_says("signed, key ID");

        let (lock, sums) = (ws.read(".terraform.lock.hcl"), fs::read_to_string(published(&ws, "SUMS")).unwrap());
        let zip_hash = sums.lines().find(|line| line.ends_with(".zip")).unwrap().split(' ').next().unwrap();
        assert!(lock.contains(&format!("\"~> {VERSION}\"")) && lock.contains(&format!("zh:{zip_hash}")), "{lock}");
        assert_the_key_example_applies(&ws);
    }

    fn a_release_that_was_altered_or_is_too_old_is_refused(cli: Cli) {
        let mut ws = workspace(cli, &format!("> {VERSION}"));
        let _registry = serve_registry(&mut ws);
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

    fn a_provider_that_is_installed_in_the_root_needs_no_setting(cli: Cli) {
        let ws = workspace(cli, VERSION);
        let install = |folder| {
            let mut install = ws.command(stripped_binary());
            install.current_dir(folder).args(["install", "--here"]);
            Running::start(install).wait()
        };
        install(ws.home()).assert_error("Run it in the root module's folder");
        install(ws.path("")).expect_success().assert_says("git add -f -- terraform.d/plugins");
        assert!(!ws.home().join(".terraform.d").exists());
        assert_the_key_example_applies(&ws);
    }

    fn the_install_command_is_all_the_set_up_that_it_takes(cli: Cli) {
        let ws = workspace(cli, VERSION);
        let mut install = ws.command(stripped_binary());
        install.arg("install");
        let printed = Running::start(install).wait().expect_success().stdout;

        let block = &printed[printed.find("terraform {").unwrap()..=printed.rfind('}').unwrap()];
        ws.write("override.tf", block);
        assert_the_key_example_applies(&ws);
    }
}
