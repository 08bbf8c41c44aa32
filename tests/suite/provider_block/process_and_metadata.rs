//! Credentials that another program or server hands out.

use std::fs;

use serde_json::json;

use super::servers::Loopback;
use super::{add_readers, call_kms, credentials_json, keyless, kms_call};
use crate::rig::Sim;

const FUTURE: &str = "2999-01-01T00:00:00Z";
const PAST: &str = "2001-01-01T00:00:00Z";

#[tokio::test]
async fn a_credential_process_runs_once_for_all_resources() {
    let (mut sim, home) = keyless();
    let (runs, output) = (home.path("runs"), home.write("output", &credentials_json("PROCESS", FUTURE)));
    home.write(
        ".aws/config",
        &format!("[default]\ncredential_process = echo >>'{runs}' && cat '{output}'\n"),
    );
    add_readers(&mut sim, 5);
    sim.plan().await.expect_success();
    assert_eq!(sim.aws.calls()[0].access_key, "PROCESS");
    assert_eq!(fs::read_to_string(&runs).unwrap(), "\n");

    home.write("output", &credentials_json("PROCESS", PAST));
    sim.plan().await.assert_error("gave credentials that have expired");
    assert_eq!(fs::read_to_string(&runs).unwrap(), "\n\n");
}

#[tokio::test]
async fn the_output_of_a_failed_credential_process_is_never_quoted() {
    let (sim, home) = keyless();
    for command in ["echo hunter2 && echo hunter2 >&2 && false", r#"echo '{"Version": "hunter2'"#] {
        home.write(".aws/config", &format!("[default]\ncredential_process = {command}\n"));
        call_kms(&sim).await.assert_error("Run its command yourself").assert_never_says("hunter2");
    }
}

async fn instance_metadata() -> Loopback {
    Loopback::answering(&[
        ("/latest/api/token", "metadata-token".to_owned()),
        ("/latest/meta-data/placement/region", "eu-south-1".to_owned()),
        ("/latest/meta-data/iam/security-credentials/", "web".to_owned()),
        ("/latest/meta-data/iam/security-credentials/web", credentials_json("INSTANCE", FUTURE)),
    ])
    .await
}

/// Uses the real network, where both KMS and instance metadata are loopback servers.
fn on_an_instance(metadata: &Loopback) -> (Sim, aws_standin::Server) {
    let mut sim = Sim::new();
    let server = sim.aws.serve();
    sim.host.http_client = None;
    sim.env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &metadata.url()).env("AWS_EC2_METADATA_DISABLED", "");
    sim.env("AWS_ENDPOINT_URL", server.url());
    sim.provider(json!({"region": null, "access_key": null, "secret_key": null}));
    (sim, server)
}

#[tokio::test]
async fn an_instance_gives_its_role_and_region() {
    let metadata = instance_metadata().await;
    let (sim, _server) = on_an_instance(&metadata);
    let call = kms_call(&sim).await;
    assert_eq!([call.access_key, call.region], ["INSTANCE", "eu-south-1"]);
    assert!(metadata.take_log().last().unwrap().contains("x-aws-ec2-metadata-token"));
}

#[tokio::test]
async fn the_blocks_metadata_endpoint_wins() {
    let (roleless, named) =
        (Loopback::answering(&[("/latest/api/token", "t".into())]).await, instance_metadata().await);
    let (mut sim, _server) = on_an_instance(&roleless);
    call_kms(sim.provider(json!({"region": "eu-west-1"}))).await.assert_error("this instance has no role");
    sim.provider(json!({"ec2_metadata_service_endpoint": named.url()}));
    assert_eq!(kms_call(&sim).await.access_key, "INSTANCE");
}

#[tokio::test]
async fn instance_metadata_can_be_switched_off() {
    let metadata = instance_metadata().await;
    for (argument, variable) in [("true", "false"), ("", "true")] {
        let (mut sim, _server) = on_an_instance(&metadata);
        sim.provider(json!({"skip_metadata_api_check": argument})).env("AWS_EC2_METADATA_DISABLED", variable);
        call_kms(&sim).await.assert_error("No AWS region is set");
        call_kms(sim.provider(json!({"region": "eu-west-1"})))
            .await
            .assert_error("instance metadata: switched off");
    }
    assert_eq!(metadata.take_log(), [""; 0]);
}

#[tokio::test]
async fn planning_a_new_key_loads_credentials_only_to_ask_for_the_account() {
    let metadata = instance_metadata().await;
    let (mut sim, _server) = on_an_instance(&metadata);
    sim.provider(json!({"skip_requesting_account_id": true}));
    let plan = sim.set("hardened_kms_key.k", json!({})).plan().await;
    assert_eq!(plan.expect_success().planned("hardened_kms_key.k.region"), "eu-south-1");
    assert!(!metadata.take_log().concat().contains("security-credentials"));
}

#[tokio::test]
async fn a_container_gives_its_role() {
    let agent = Loopback::answering(&[("/role", credentials_json("CONTAINER", FUTURE))]).await;
    let (mut sim, home, _server) = super::on_the_network();
    sim.env("AWS_CONTAINER_AUTHORIZATION_TOKEN", "agent-token");
    sim.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{}/role?id=1", agent.url()));
    assert_eq!(kms_call(&sim).await.access_key, "CONTAINER");
    let request = agent.take_log().remove(0);
    assert!(request.starts_with("/role?id=1 ") && request.contains("agent-token"), "{request}");

    call_kms(sim.env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", &home.write("token", "filed-token\n")))
        .await
        .expect_success();
    assert!(agent.take_log()[0].contains(r#""authorization": "filed-token""#));

    sim.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{}/wrong", agent.url()));
    let report = call_kms(&sim).await;
    report.assert_error("agent gave no credentials: its reply (HTTP 404)").assert_never_says("filed-token");
    home.write("token", "two\nlines");
    call_kms(&sim).await.assert_error("agent gave no credentials").assert_never_says("lines");
}
