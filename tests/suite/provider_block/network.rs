//! Proxies and certificates, over real sockets. Names under `.invalid` are only ever given to a loopback proxy.

use aws_standin::Server;
use serde_json::json;

use super::servers::Loopback;
use super::{Home, call_kms, section};
use crate::rig::{Cli, Sim, Workspace, refusing_proxy};

fn on_the_network() -> (Sim, Home, Server) {
    let (sim, home, server) = super::on_the_network();
    home.write(".aws/credentials", &section("default", "KEY"));
    (sim, home, server)
}

#[tokio::test]
async fn a_private_authority_is_trusted_through_the_block_the_environment_or_the_profile() {
    let (mut sim, home, server) = on_the_network();
    let (tls, authority) = Loopback::tls(server.url()).await;
    let unreadable = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    let bundle = home.write("bundle.pem", &format!("# Ours\n{unreadable}{authority}"));
    sim.env("AWS_ENDPOINT_URL", &format!("https://{}", tls.address));

    home.write(".aws/config", &format!("[default]\nca_bundle = {bundle}\n"));
    call_kms(&sim).await.expect_success();
    call_kms(sim.env("AWS_CA_BUNDLE", &home.write("bad.pem", unreadable))).await.assert_error("holds no PEM");
    call_kms(sim.provider(json!({"custom_ca_bundle": "~/bundle.pem"}))).await.expect_success();
    call_kms(sim.provider(json!({"custom_ca_bundle": "~/absent"}))).await.assert_error("cannot be read");
}

/// The system's roots are found through the process's own environment, so this takes the real binary.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn without_a_bundle_the_systems_roots_decide() {
    let mut ws = Workspace::new(Cli::Terraform);
    let (tls, authority) = Loopback::tls(ws.url()).await;
    ws.config(r#"resource "hardened_kms_key" "k" {}"#);
    let roots = ws.path("roots.pem");
    ws.env("AWS_ENDPOINT_URL", format!("https://{}", tls.address)).env("SSL_CERT_FILE", roots);

    // As in a container image that lacks them.
    ws.write("roots.pem", "");
    ws.apply().assert_error("install its ca-certificates package").assert_never_says("may have");
    assert_eq!(ws.aws.calls().len(), 0);

    ws.write("roots.pem", &authority);
    ws.apply().expect_success();
    assert_eq!(ws.aws.keys().len(), 1);
}

#[tokio::test]
async fn an_untrusted_server_is_tried_once_and_leaves_no_doubt_about_a_write() {
    let (mut sim, _home, server) = on_the_network();
    let (tls, _) = Loopback::tls(server.url()).await;
    sim.env("AWS_ENDPOINT_URL", &format!("https://{}", tls.address)).set("hardened_kms_key.k", json!({}));
    sim.apply()
        .await
        .assert_error("certificate")
        .assert_error("`custom_ca_bundle`")
        .assert_never_says("may have");
    assert_eq!((tls.take_log().len(), sim.aws.calls().len()), (1, 0));
}

#[tokio::test]
async fn https_from_a_test_is_stopped_by_the_refusing_proxy() {
    let (mut sim, _home, _server) = on_the_network();
    sim.env("AWS_ENDPOINT_URL", "https://sim.invalid").env("AWS_MAX_ATTEMPTS", "1");
    call_kms(&sim).await.assert_error("tunnel");

    let mut ws = Workspace::new(Cli::Terraform);
    ws.env("AWS_ENDPOINT_URL", "https://cli.invalid").env("AWS_MAX_ATTEMPTS", "1");
    ws.config(r#"data "hardened_kms_alias" "app" { name = "alias/app" }"#);
    ws.plan().assert_error("tunnel");
    assert!(refusing_proxy::has_refused("sim.invalid") && refusing_proxy::has_refused("cli.invalid"));
}

#[tokio::test]
async fn plain_http_reads_no_certificates() {
    let (mut sim, _home, _server) = on_the_network();
    call_kms(sim.provider(json!({"custom_ca_bundle": "~/absent"}))).await.expect_success();
}

#[tokio::test]
async fn http_goes_through_the_blocks_proxy_or_else_the_environments() {
    let (mut sim, _home, server) = on_the_network();
    let (outside, named) = (Loopback::proxy(server.url()).await, Loopback::proxy(server.url()).await);
    call_kms(sim.env("http_proxy", &outside.address)).await.expect_success();
    assert_eq!(outside.take_log(), [""; 0], "loopback is never proxied");

    call_kms(sim.env("AWS_ENDPOINT_URL", "http://aws.invalid")).await.expect_success();
    assert!(outside.take_log()[0].starts_with("POST http://aws.invalid/"));
    call_kms(sim.provider(json!({"http_proxy": format!("http://user:pass@{}", named.address)})))
        .await
        .expect_success();
    assert!(named.take_log()[0].contains("Basic dXNlcjpwYXNz"));
}

#[tokio::test]
async fn https_is_tunnelled_through_its_own_proxy_or_else_the_blocks_http_proxy() {
    let (mut sim, home, server) = on_the_network();
    let (tls, authority) = Loopback::tls(server.url()).await;
    sim.env("AWS_ENDPOINT_URL", "https://aws.invalid")
        .env("AWS_CA_BUNDLE", &home.write("ca.pem", &authority));
    sim.env("HTTPS_PROXY", "");
    for setting in ["http_proxy", "HTTPS_PROXY", "https_proxy"] {
        let proxy = Loopback::proxy(&tls.address).await;
        match setting {
            "HTTPS_PROXY" => sim.env(setting, &proxy.url()),
            _ => sim.provider(json!({setting: proxy.url()})),
        };
        call_kms(&sim).await.expect_success();
        assert!(proxy.take_log()[0].starts_with("CONNECT aws.invalid:443"), "{setting}");
    }
}

#[tokio::test]
async fn a_proxy_that_wants_another_password_is_asked_once() {
    let (mut sim, _home, _server) = on_the_network();
    let proxy = Loopback::proxy_that_wants_a_password().await;
    sim.provider(json!({"http_proxy": format!("http://user:hunter2@{}", proxy.address)}))
        .env("HTTPS_PROXY", "");
    for endpoint in ["http://aws.invalid", "https://aws.invalid"] {
        call_kms(sim.env("AWS_ENDPOINT_URL", endpoint))
            .await
            .assert_error("proxy")
            .assert_never_says("hunter2");
        assert_eq!(proxy.take_log().len(), 1);
    }
}

#[tokio::test]
async fn a_proxy_of_another_kind_is_refused_rather_than_bypassed() {
    let (mut sim, _home, server) = on_the_network();
    sim.env("HTTP_PROXY", &server.url().replace("http://", "socks5://user:hunter2@"));
    call_kms(&sim).await.assert_error("HTTP_PROXY is not the URL").assert_never_says("hunter2");
}
