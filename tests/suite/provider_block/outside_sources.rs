//! Credentials that another program or server hands out.

use std::fs;

use serde_json::{Value as Json, json};

use super::servers::Loopback;
use super::{add_alias, add_readers, call_kms, keyless, kms_call};
use crate::rig::{Cli, Sim, Workspace};

const FUTURE: &str = "2999-01-01T00:00:00Z";
const PAST: &str = "2001-01-01T00:00:00Z";

fn issued(key: &str, expiration: &str) -> String {
    let issued = json!({
        "Version": 1, "AccessKeyId": key, "SecretAccessKey": "issued-secret", "Token": "issued-token",
        "Expiration": expiration,
    });
    issued.to_string()
}

#[tokio::test]
async fn a_credential_process_runs_once_for_all_resources() {
    let (mut sim, home) = keyless();
    let (runs, output) = (home.path("runs"), home.write("output", &issued("PROCESS", FUTURE)));
    home.write(
        ".aws/config",
        &format!("[default]\ncredential_process = echo >>'{runs}' && cat '{output}'\n"),
    );
    add_readers(&mut sim, 5);
    sim.plan().await.ok();
    assert_eq!(sim.aws.calls()[0].access_key, "PROCESS");
    assert_eq!(fs::read_to_string(&runs).unwrap(), "\n");

    home.write("output", &issued("PROCESS", PAST));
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
        ("/latest/meta-data/iam/security-credentials/web", issued("INSTANCE", FUTURE)),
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
async fn planning_a_new_key_loads_no_credentials() {
    let metadata = instance_metadata().await;
    let (mut sim, _server) = on_an_instance(&metadata);
    let plan = sim.set("hardened_kms_key.k", json!({})).plan().await;
    assert_eq!(plan.ok().planned("hardened_kms_key.k.region"), "eu-south-1");
    assert!(!metadata.take_log().concat().contains("security-credentials"));
}

/// The SDK takes the container's variables and the SSO cache's place from the process, so these need a real one.
fn keyless_workspace() -> Workspace {
    let mut ws = Workspace::new(Cli::Terraform);
    ws.unset_env("AWS_ACCESS_KEY_ID").unset_env("AWS_SECRET_ACCESS_KEY");
    ws.config(r#"data "hardened_kms_alias" "app" { name = "alias/app" }"#);
    add_alias(&ws.aws);
    ws
}

#[tokio::test(flavor = "multi_thread")]
async fn a_container_gives_its_role() {
    let agent = Loopback::answering(&[("/role", issued("CONTAINER", FUTURE))]).await;
    let mut ws = keyless_workspace();
    ws.env("AWS_CONTAINER_AUTHORIZATION_TOKEN", "agent-token");
    ws.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("{}/role", agent.url())).plan().ok();
    assert_eq!(ws.aws.calls()[0].access_key, "CONTAINER");
    assert!(agent.take_log()[0].contains("agent-token"));

    ws.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("{}/wrong", agent.url()));
    ws.plan().assert_error("the container's agent gave no credentials").assert_never_says("agent-token");
}

/// A profile, and the SHA-1 by which the AWS CLI names its cached token: that of the session's name or start URL.
const WITH_SESSION: (&str, &str) = (
    "sso_session = work\n[sso-session work]\nsso_region = eu-west-1\nsso_start_url = https://sso.invalid/start",
    "e274eeff768c6396088ec6eb091f4bf4d47ab1e0",
);
const WITHOUT_SESSION: (&str, &str) = (
    "sso_region = eu-west-1\nsso_start_url = https://sso.invalid/start",
    "24259bbb4f9566835fa614515705228e45bf6f67",
);

async fn sso_workspace() -> (Workspace, Loopback) {
    let role = json!({"roleCredentials": {
        "accessKeyId": "SSO", "secretAccessKey": "s", "sessionToken": "t", "expiration": 32_000_000_000_000_u64,
    }});
    let renewed = json!({"accessToken": "renewed-token", "expiresIn": 3600});
    let portal = Loopback::answering(&[
        ("/federation/credentials", role.to_string()),
        ("/token", renewed.to_string()),
    ])
    .await;
    let mut ws = keyless_workspace();
    ws.env("AWS_ENDPOINT_URL_SSO", portal.url()).env("AWS_ENDPOINT_URL_SSO_OIDC", portal.url());
    (ws, portal)
}

fn log_in(ws: &Workspace, (profile, hash): (&str, &str), token: &Json) {
    let config = format!("[default]\nsso_account_id = 111122223333\nsso_role_name = Admin\n{profile}\n");
    ws.write(ws.home().join(".aws/config"), &config);
    ws.write(ws.home().join(format!(".aws/sso/cache/{hash}.json")), &token.to_string());
}

#[tokio::test(flavor = "multi_thread")]
async fn sso_trades_the_cached_token_for_a_role() {
    let (ws, portal) = sso_workspace().await;
    for profile in [WITH_SESSION, WITHOUT_SESSION] {
        log_in(&ws, profile, &json!({"accessToken": profile.1, "expiresAt": FUTURE}));
        ws.plan().ok();
        assert_eq!(ws.aws.take_calls()[0].access_key, "SSO");
        let request = portal.take_log().concat();
        assert!(
            ["role_name=Admin", "account_id=111122223333", profile.1].iter().all(|it| request.contains(it))
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_expired_sso_token_is_renewed_or_the_user_is_told_to_log_in() {
    let (ws, portal) = sso_workspace().await;
    log_in(&ws, WITH_SESSION, &json!({"accessToken": "stale-token", "expiresAt": PAST}));
    ws.plan().assert_error("Run `aws sso login --profile default`").assert_never_says("stale-token");

    let renewable = json!({
        "accessToken": "stale-token", "expiresAt": PAST, "refreshToken": "refresh", "clientId": "id",
        "clientSecret": "secret", "registrationExpiresAt": FUTURE,
    });
    log_in(&ws, WITH_SESSION, &renewable);
    ws.plan().ok();
    assert!(portal.take_log().last().unwrap().contains("renewed-token"));
}
