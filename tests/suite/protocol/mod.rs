//! Checks the provider as a process: its command line, handshake, TLS, signals, logs and panics.

mod client;

use std::fs;
use std::process::Command;

use aws_standin::When;
use serde_json::{Value as Json, json};

use self::client::{ClientCertificate, METADATA, ProviderProcess, SHUTDOWN, STOP};
use crate::rig::{BINARY, Cli, Output, Running, Sim, Workspace};

fn run_binary(arguments: &[&str]) -> Output {
    let mut command = Command::new(BINARY);
    command.env_clear().args(arguments);
    Running::start(command).wait()
}

#[test]
fn run_by_hand_the_binary_says_what_it_is_and_what_to_do() {
    let output =
        run_binary(&[]).assert_error("this is a plugin").assert_says("terraform-provider-hardened install");
    assert_eq!((output.status.unwrap().code(), &*output.stdout), (Some(1), ""));
}

#[test]
fn the_binary_prints_its_version_and_help() {
    let version = run_binary(&["--version"]).expect_success().stdout;
    assert_eq!(version.trim(), concat!("terraform-provider-hardened ", env!("CARGO_PKG_VERSION")));
    run_binary(&["--help"]).expect_success().assert_says("install").assert_says("--debug");
}

#[test]
fn the_handshake_names_protocol_6_and_a_socket_in_the_given_folder() {
    let plugin = ProviderProcess::new(&[]);
    let [core, protocol, network, _, rpc, certificate] = &plugin.handshake[..] else {
        panic!("expected six fields: {:?}", plugin.handshake);
    };
    assert_eq!([core, protocol, network, rpc], ["1", "6", "unix", "grpc"]);
    assert!(plugin.socket().exists() && plugin.socket().starts_with(&plugin.socket_folder));
    assert!(!certificate.is_empty() && !certificate.contains('='), "{certificate}");
}

#[tokio::test]
async fn only_the_cli_that_started_the_provider_can_connect() {
    let plugin = ProviderProcess::new(&[]);
    plugin.call_as(None, METADATA).await.unwrap_err();
    plugin.call_as(Some(&ClientCertificate::new()), METADATA).await.unwrap_err();
    assert!(plugin.call(METADATA).await.contains("hardened_kms_key"));
}

#[tokio::test]
async fn shutdown_ends_the_process_and_removes_the_socket() {
    let plugin = ProviderProcess::new(&[]);
    plugin.call(SHUTDOWN).await;
    plugin.process.wait().expect_success();
    assert_eq!(fs::read_dir(&plugin.socket_folder).unwrap().count(), 0);
}

#[tokio::test]
async fn the_provider_keeps_serving_after_ctrl_c_and_stop() {
    let plugin = ProviderProcess::new(&[]);
    plugin.process.interrupt();
    plugin.call(STOP).await;
    assert!(plugin.call(METADATA).await.contains("hardened_kms_key"));
}

/// Starts and stops a provider, and returns its log. The start logs at debug level, and the stop at info level.
async fn log(env: &[(&str, &str)]) -> Vec<Json> {
    let plugin = ProviderProcess::new(env);
    plugin.call(STOP).await;
    plugin.call(SHUTDOWN).await;
    plugin.process.wait().stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn log_lines_are_in_the_clis_format() {
    let lines = log(&[("TF_LOG", "INFO")]).await;
    assert_eq!((&lines[0]["@level"], &lines[0]["@message"]), (&json!("info"), &json!("asked to stop")));
    let shape = lines[0]["@timestamp"].as_str().unwrap().replace(|it: char| it.is_ascii_digit(), "0");
    assert_eq!(shape, "0000-00-00T00:00:00.000000Z");
}

#[tokio::test]
async fn the_log_level_comes_from_tf_log_provider_or_else_tf_log() {
    for (env, expected) in [
        (&[][..], &[][..]),
        (&[("TF_LOG", "warn")], &[]),
        (&[("TF_LOG", "DEBUG")], &["debug", "info"]),
        (&[("TF_LOG", "JSON")], &["debug", "info"]),
        (&[("TF_LOG", "trace"), ("TF_LOG_PROVIDER", "info")], &["info"]),
        (&[("TF_LOG", "trace"), ("TF_LOG_PROVIDER", "off")], &[]),
    ] {
        let lines = log(env).await;
        assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["@level"])), expected, "{env:?}");
    }
}

both_clis! {
    fn the_cli_reads_our_log_lines(cli: Cli) {
        let mut ws = Workspace::new(cli);
        ws.config(r#"resource "hardened_kms_key" "k" {}"#);
        let log = ws.env("TF_LOG_PROVIDER", "debug").plan().expect_success().stderr;
        assert!(log.lines().any(|line| line.contains("[DEBUG]") && line.contains(": serving: ")), "{log}");
    }

    fn a_debugged_process_serves_one_command_after_another(cli: Cli) {
        let mut ws = Workspace::new(cli);
        let mut command = ws.command(BINARY);
        command.arg("--debug");
        let mut provider = Running::start(command);
        let printed = provider.wait_until(|output| output.stdout.ends_with("'\n")).stdout;
        ws.env("TF_REATTACH_PROVIDERS", printed.split('\'').nth(1).unwrap());
        // With nothing to install from, only the running process can answer.
        ws.install_from(&[&ws.home()]);
        ws.config(r#"resource "hardened_kms_key" "k" {}"#);

        ws.apply().expect_success();
        ws.plan().assert_empty();

        provider.interrupt();
        provider.wait().expect_success();
    }
}

/// With `Sim`, the stand-in's hooks run inside the provider's own call, so a panic in one is a panic in the resource.
#[tokio::test(start_paused = true)]
async fn a_panic_becomes_an_error_and_the_state_is_kept() {
    const KEY: &str = "hardened_kms_key.k";
    let mut sim = Sim::new();
    sim.set(KEY, json!({"enable_key_rotation": true}));
    sim.aws.before(When::next("EnableKeyRotation"), |_| panic!("a message that holds hunter2"));
    sim.apply().await.assert_error("The provider hit a bug").assert_never_says("hunter2");
    assert!(sim.is_tainted(KEY));
    sim.untaint(KEY);

    let before = sim.state(KEY);
    sim.aws.before(When::next("DescribeKey"), |_| panic!("during a refresh"));
    sim.apply().await.assert_error("The provider hit a bug");
    assert_eq!(sim.state(KEY), before);

    sim.apply().await.expect_success();
    sim.plan().await.assert_empty();
    assert_eq!(sim.aws.count("CreateKey"), 1);
}
