//! What the user is told when there are no credentials, or AWS does not take them.

use std::time::Duration;

use aws_standin::{Credentials, Fault, When};
use serde_json::json;

use super::servers::Loopback;
use super::{ROLE, add_readers, call_kms, keyless, section};
use crate::rig::Sim;

#[tokio::test(start_paused = true)]
async fn missing_credentials_name_every_source_and_the_way_out() {
    let (sim, home) = keyless();
    let report = call_kms(&sim).await;
    let expected = format!(
        "Credentials were looked for in this order:
  - the provider block: none.
  - AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY: none.
  - AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN: none.
  - the profile \"default\" in {} (absent), {} (absent): none.
  - container credentials: none.
  - instance metadata: switched off by `skip_metadata_api_check` or AWS_EC2_METADATA_DISABLED.

Set `profile` in the provider block",
        home.path(".aws/config"),
        home.path(".aws/credentials"),
    );
    assert_eq!(report.assert_error(&expected).errors.len(), 1);
    assert!(sim.aws.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn expired_keys_are_traced_to_their_source_and_not_retried() {
    let (mut sim, _home) = keyless();
    sim.env("AWS_ACCESS_KEY_ID", "ASIAOLD").env("AWS_SECRET_ACCESS_KEY", "hunter2");
    sim.aws.access_key("ASIAOLD", Credentials::Expired);
    let report = call_kms(&sim).await;
    report.assert_error("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY: used.").assert_error("Renew them");
    report.assert_never_says("ASIAOLD").assert_never_says("hunter2");
    assert_eq!(sim.aws.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_complaint_about_the_signature_does_not_quote_the_request() {
    let sim = Sim::new();
    let mismatch = "The signature does not match.\n\nThe Canonical String was\nx-amz-security-token:hunter2";
    for (code, message) in
        [("InvalidSignatureException", mismatch), ("IncompleteSignatureException", "'hunter2/'")]
    {
        sim.aws.inject(When::next("ListAliases"), Fault::error(code, message));
        call_kms(&sim).await.assert_error("the provider block: used.").assert_never_says("hunter2");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_role_is_tried_once_for_all_resources() {
    let mut sim = Sim::new();
    sim.aws.unknown_principal(ROLE);
    add_readers(&mut sim, 5);
    let plan = sim.provider(json!({"assume_role": {"role_arn": ROLE}})).plan().await;
    plan.assert_error(&format!("Check that {ROLE} exists"));
    assert_eq!(sim.aws.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_refused_web_identity_token_is_not_quoted() {
    let mut sim = Sim::new();
    sim.aws.inject(When::always("*"), Fault::error("InvalidIdentityToken", "Cannot parse hunter2"));
    sim.provider(json!({"access_key": null, "secret_key": null})).provider(
        json!({"assume_role_with_web_identity": {"role_arn": ROLE, "web_identity_token": "hunter2"}}),
    );
    call_kms(&sim).await.assert_error("Check that the token is fresh").assert_never_says("hunter2");
}

#[tokio::test(start_paused = true)]
async fn a_malformed_external_id_is_not_quoted() {
    let mut sim = Sim::new();
    let complaint = "Value 'hunter2!' at 'externalId' failed to satisfy constraint";
    sim.aws.inject(When::always("AssumeRole"), Fault::error("ValidationError", complaint));
    sim.provider(json!({"assume_role": {"role_arn": ROLE, "external_id": "hunter2!"}}));
    call_kms(&sim).await.assert_error("_+=,.@:/-").assert_never_says("hunter2");
}

#[tokio::test(start_paused = true)]
async fn a_broken_profile_is_explained() {
    let (sim, home) = keyless();
    let role = format!("[default]\nrole_arn = {ROLE}\n");
    for (config, fragment) in [
        (format!("{role}source_profile = default"), "in a loop"),
        (format!("{role}source_profile = absent"), "\"absent\", which does not exist"),
        (format!("{role}source_profile = a\n[profile a]\nregion = eu-west-1"), "\"a\" has no credentials"),
        (format!("{role}credential_source = Environment"), "no `source_profile` or `credential_source`"),
        (format!("{role}mfa_serial = device"), "aws configure export-credentials"),
        (format!("{role}web_identity_token_file = hunter2"), "token's file cannot be read"),
        ("[default]\nsso_session = absent".to_owned(), "`sso_session` \"absent\""),
        ("[default]\naws_secret_access_key = hunter2".to_owned(), "Set both, or neither"),
        ("[default]\nhunter2".to_owned(), "config on line 2"),
        (section("default", "hunter2 é"), "that AWS never issues"),
    ] {
        home.write(".aws/config", &config);
        call_kms(&sim).await.assert_error(fragment).assert_never_says("hunter2");
    }
}

#[tokio::test(start_paused = true)]
async fn a_profile_that_does_not_exist_is_not_passed_over() {
    let (mut sim, home) = keyless();
    home.write(".aws/credentials", &section("default", "DEFAULT"));
    call_kms(sim.env("AWS_PROFILE", "typo")).await.assert_error("Correct AWS_PROFILE");
    call_kms(sim.provider(json!({"profile": "prod"}))).await.assert_error("There is no profile \"prod\"");
}

fn waiting_for_sts() -> Sim {
    let mut sim = Sim::new();
    sim.aws.inject(When::always("AssumeRole"), Fault::Hang);
    // So that the create is the first to need them, and not its plan.
    sim.provider(json!({"assume_role": {"role_arn": ROLE}, "skip_requesting_account_id": true}));
    sim.set("hardened_kms_key.k", json!({"timeouts": {"create": "5s"}}));
    sim
}

#[tokio::test(start_paused = true)]
async fn waiting_for_credentials_ends_at_the_deadline() {
    waiting_for_sts().apply().await.assert_error("Gave up waiting for AWS credentials");
}

#[tokio::test(start_paused = true)]
async fn waiting_for_credentials_ends_on_stop() {
    let mut sim = waiting_for_sts();
    let stopper = sim.stopper();
    let stop = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        stopper.stop();
    };
    tokio::join!(sim.apply(), stop).0.assert_error("Interrupted while waiting for AWS credentials");
}

#[tokio::test(start_paused = true)]
async fn a_call_that_the_deadline_cuts_short_points_to_the_timeouts_block() {
    let sim = Sim::new();
    sim.aws.latency(Duration::from_secs(10));
    let query = json!({"autoscaling_group_name": "web", "timeouts": {"read": "5s"}});
    sim.read("hardened_autoscaling_instances", query).await.assert_error("more time in the `timeouts` block");
}

#[tokio::test]
async fn a_listing_whose_page_tokens_repeat_ends() {
    let alias = json!({"AliasName": "alias/app", "AliasArn": "arn:aws:kms:us-east-1:111122223333:alias/app"});
    let page = json!({"Aliases": [alias], "NextMarker": "again", "Truncated": true});
    let kms = Loopback::answering(&[("/", page.to_string())]).await;
    let mut sim = Sim::new();
    sim.host.http_client = None;
    sim.provider(json!({"endpoints": {"kms": kms.url()}}));
    sim.list_with("hardened_kms_alias", json!({}), false, 9).await.assert_error("the same page again");
}
