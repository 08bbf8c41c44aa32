//! Endpoints, request headers and retry settings.

use std::sync::{Arc, Mutex};

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_standin::{ACCOUNT, Fault, Group, When};
use serde_json::json;

use super::{ROLE, call_kms, keyless, section};
use crate::rig::Sim;

/// Keeps each request, on its way to the in-memory stand-in.
#[derive(Debug)]
struct Recorder(SharedHttpConnector, Arc<Mutex<Vec<HttpRequest>>>);

impl HttpConnector for Recorder {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        self.1.lock().unwrap().push(request.try_clone().unwrap());
        self.0.call(request)
    }
}

async fn requests(sim: &Sim, act: impl AsyncFnOnce(&Sim)) -> Vec<HttpRequest> {
    let (mut sim, seen) = (sim.clone(), Arc::new(Mutex::new(Vec::new())));
    let (client, log) = (sim.aws.http_client(), seen.clone());
    sim.host.http_client = Some(http_client_fn(move |settings, components| {
        SharedHttpConnector::new(Recorder(client.http_connector(settings, components), log.clone()))
    }));
    act(&sim).await;
    std::mem::take(&mut seen.lock().unwrap())
}

async fn kms_requests(sim: &Sim) -> Vec<HttpRequest> {
    requests(sim, async |sim| _ = call_kms(sim).await.expect_success()).await
}

fn addresses(requests: &[HttpRequest]) -> Vec<String> {
    requests.iter().map(|request| request.uri().trim_end_matches('/').to_owned()).collect()
}

async fn urls(sim: &Sim) -> Vec<String> {
    addresses(&kms_requests(sim).await)
}

#[tokio::test(start_paused = true)]
async fn every_partition_has_its_own_addresses() {
    for (region, domain) in [
        ("eu-west-1", "amazonaws.com"),
        ("us-gov-west-1", "amazonaws.com"),
        ("cn-north-1", "amazonaws.com.cn"),
        ("us-iso-east-1", "c2s.ic.gov"),
        ("us-isob-east-1", "sc2s.sgov.gov"),
        ("eu-isoe-west-1", "cloud.adc-e.uk"),
        ("us-isof-south-1", "csp.hci.ic.gov"),
        ("eusc-de-east-1", "amazonaws.eu"),
    ] {
        let mut sim = Sim::new();
        sim.provider(json!({"region": region, "allowed_account_ids": [ACCOUNT]}));
        assert_eq!(
            urls(&sim).await,
            ["sts", "kms"].map(|service| format!("https://{service}.{region}.{domain}"))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn fips_and_dual_stack_give_way_to_a_custom_endpoint() {
    let mut sim = Sim::new();
    assert_eq!(
        urls(sim.provider(json!({"use_fips_endpoint": true}))).await,
        ["https://kms-fips.us-east-1.amazonaws.com"]
    );
    sim.provider(json!({"use_fips_endpoint": false, "use_dualstack_endpoint": true}));
    assert_eq!(urls(&sim).await, ["https://kms.us-east-1.api.aws"]);
    assert_eq!(urls(sim.env("AWS_USE_FIPS_ENDPOINT", "true")).await, ["https://kms-fips.us-east-1.api.aws"]);
    sim.provider(json!({"endpoints": {"kms": "https://kms.invalid"}, "assume_role": {"role_arn": ROLE}}));
    assert_eq!(urls(&sim).await, ["https://sts-fips.us-east-1.api.aws", "https://kms.invalid"]);
}

#[tokio::test(start_paused = true)]
async fn the_block_wins_over_the_services_variable_over_the_general_one_over_the_profile() {
    let (mut sim, home) = keyless();
    let profile = format!("{}endpoint_url = http://profile.invalid\n", section("default", "KEY"));
    home.write(".aws/config", &profile);
    assert_eq!(urls(&sim).await, ["http://profile.invalid"]);
    let services = "services = own\n[services own]\nkms =\n  endpoint_url = http://section.invalid\n";
    home.write(".aws/config", &format!("{profile}{services}"));
    assert_eq!(urls(&sim).await, ["http://section.invalid"]);
    assert_eq!(urls(sim.env("AWS_ENDPOINT_URL", "http://all.invalid")).await, ["http://all.invalid"]);
    assert_eq!(urls(sim.env("AWS_ENDPOINT_URL_KMS", "http://own.invalid")).await, ["http://own.invalid"]);
    call_kms(sim.env("AWS_ENDPOINT_URL_KMS", "own")).await.assert_error("Invalid AWS_ENDPOINT_URL_KMS");
    sim.env("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true");
    assert_eq!(urls(&sim).await, ["https://kms.us-east-1.amazonaws.com"]);
    sim.provider(json!({"endpoints": [{"s3": "unused"}, {"kms": "http://block.invalid"}]}));
    assert_eq!(urls(&sim).await, ["http://block.invalid"]);
}

#[tokio::test(start_paused = true)]
async fn the_older_variables_for_sts_come_between_its_own_and_the_general_one() {
    let mut sim = Sim::new();
    sim.provider(json!({"allowed_account_ids": [ACCOUNT]}));
    for name in ["AWS_ENDPOINT_URL", "AWS_STS_ENDPOINT", "TF_AWS_STS_ENDPOINT", "AWS_ENDPOINT_URL_STS"] {
        let url = format!("http://sts.invalid/{name}");
        assert_eq!(urls(sim.env(name, &url)).await[0], url);
    }
    sim.env("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true");
    assert!(urls(&sim).await[0].ends_with("/TF_AWS_STS_ENDPOINT"));
}

#[tokio::test(start_paused = true)]
async fn throttling_is_waited_out_under_any_of_its_names_and_a_quota_is_not() {
    let sim = Sim::new();
    for code in ["TooManyRequestsException", "RequestThrottled", "EC2ThrottledException", "SlowDown"] {
        sim.aws.inject(When::next_n("ListAliases", 12), Fault::error(code, "Rate exceeded"));
        call_kms(&sim).await.expect_success();
    }
    sim.aws.inject(When::next("ListAliases"), Fault::error("LimitExceededException", "Too many"));
    call_kms(&sim).await.assert_error("quota is used up");
}

#[tokio::test(start_paused = true)]
async fn each_service_has_its_own_endpoint() {
    let mut sim = Sim::new();
    sim.aws.add_group(Group::new("web").instances(1));
    sim.env("AWS_ENDPOINT_URL_AUTO_SCALING", "http://scaling.invalid");
    sim.provider(json!({
        "endpoints": {"ec2": "http://ec2.invalid", "sts": "http://sts.invalid"},
        "allowed_account_ids": [ACCOUNT],
    }));
    let group = json!({"autoscaling_group_name": "web"});
    let sent = requests(&sim, async |sim| {
        _ = sim.read("hardened_autoscaling_instances", group).await.expect_success()
    })
    .await;
    assert_eq!(addresses(&sent), ["http://sts.invalid", "http://scaling.invalid", "http://ec2.invalid"]);
}

#[tokio::test(start_paused = true)]
async fn an_address_that_cannot_be_formed_leaves_no_doubt_about_a_write() {
    let mut sim = Sim::new();
    sim.provider(json!({"region": "not a host", "skip_region_validation": true}));
    let report = sim.set("hardened_kms_key.k", json!({})).apply().await;
    report.assert_error("Check the network, the region").assert_never_says("may have");
    assert!(sim.aws.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_request_carries_the_user_agent_and_the_session_token() {
    let mut sim = Sim::new();
    sim.provider(json!({"user_agent": ["pipeline/1.2 (nightly)"], "token": "session"}));
    let request = kms_requests(sim.env("TF_APPEND_USER_AGENT", "runner/3")).await.remove(0);
    let ours = concat!(
        " terraform-provider-hardened/",
        env!("CARGO_PKG_VERSION"),
        " pipeline/1.2 (nightly) runner/3"
    );
    assert!(request.headers().get("user-agent").unwrap().ends_with(ours), "{request:?}");
    assert_eq!(request.headers().get("x-amz-security-token"), Some("session"));
}

#[tokio::test]
async fn an_empty_session_token_is_not_sent() {
    let (sim, home) = keyless();
    let output = json!({"Version": 1, "AccessKeyId": "PROCESS", "SecretAccessKey": "s", "SessionToken": ""});
    home.write(".aws/config", &format!("[default]\ncredential_process = echo '{output}'"));
    assert_eq!(kms_requests(&sim).await[0].headers().get("x-amz-security-token"), None);
}

#[tokio::test(start_paused = true)]
async fn attempts_are_limited_by_the_block_then_the_environment_then_the_profile() {
    async fn attempts(sim: &Sim) -> usize {
        call_kms(sim).await.assert_error("kms:ListAliases failed");
        sim.aws.calls().len()
    }
    let (mut sim, home) = keyless();
    sim.aws.inject(When::always("ListAliases"), Fault::ServerError);
    home.write(".aws/config", &format!("{}max_attempts = 5\n", section("default", "KEY")));
    assert_eq!(attempts(&sim).await, 5);
    assert_eq!(attempts(sim.env("AWS_MAX_ATTEMPTS", "2")).await, 2);
    call_kms(sim.env("AWS_MAX_ATTEMPTS", "many")).await.assert_error("Invalid AWS_MAX_ATTEMPTS");
    assert_eq!(attempts(sim.provider(json!({"max_retries": 3}))).await, 4);
    assert_eq!(attempts(sim.provider(json!({"max_retries": 0, "retry_mode": "adaptive"}))).await, 1);
}

#[tokio::test(start_paused = true)]
async fn adaptive_mode_gets_through_throttling() {
    let mut sim = Sim::new();
    sim.aws.inject(When::next_n("ListAliases", 3), Fault::Throttled);
    // The SDK keeps one rate limiter for each service and region in the whole process.
    call_kms(sim.provider(json!({"retry_mode": "adaptive", "region": "ap-east-2"}))).await.expect_success();
    assert_eq!(sim.aws.calls().len(), 4);
}
