//! A provider block of which parts are known only after apply.

use aws_standin::{ACCOUNT, Fault, When};
use serde_json::{Value as Json, json};

use super::ROLE;
use crate::rig::{Action, Cli, Sim, Workspace, unknown};

const KEY: &str = "hardened_kms_key.k";

/// A key that has been disabled outside, under a provider block that gains these arguments.
async fn drifted(block: Json) -> Sim {
    let mut sim = Sim::new();
    sim.set(KEY, json!({"is_enabled": true})).apply().await.expect_success();
    sim.aws.kms("DisableKey", json!({"KeyId": sim.text(&format!("{KEY}.id"))})).unwrap();
    sim.aws.take_calls();
    sim.provider(block);
    sim
}

fn role() -> String {
    format!("arn:aws:iam::{ACCOUNT}:role/deploy")
}

#[tokio::test(start_paused = true)]
async fn an_unknown_block_makes_no_call_and_drops_nothing() {
    for block in [
        json!({"region": unknown("us-east-1")}),
        json!({"assume_role": {"role_arn": unknown(ROLE)}}),
        json!({"assume_role": {"role_arn": ROLE, "session_name": unknown("ci"), "policy": unknown("{}")}}),
        json!({"endpoints": {"kms": unknown("http://kms.invalid")}}),
    ] {
        let mut sim = drifted(block).await;
        sim.plan().await.assert_empty().assert_warning("known only after apply");
        sim.refresh().await.expect_success();
        assert!(sim.has(KEY) && sim.aws.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn what_changes_neither_account_nor_region_may_be_unknown() {
    let web = json!({"role_arn": role(), "web_identity_token": "token", "session_name": unknown("ci")});
    for block in [
        json!({"assume_role": {"role_arn": role(), "session_name": unknown("ci"), "duration": unknown("1h")}}),
        json!({"assume_role_with_web_identity": web, "access_key": null, "secret_key": null}),
        json!({"max_retries": unknown(3), "retry_mode": unknown("standard")}),
        json!({"user_agent": ["pipeline/1", unknown("run/2")]}),
    ] {
        let mut sim = drifted(block).await;
        sim.plan().await.assert_action(KEY, Action::Update).assert_no_warnings();
        sim.apply().await.expect_success();
    }
}

#[tokio::test(start_paused = true)]
async fn a_role_that_is_denied_without_its_session_name_waits_for_the_apply() {
    let mut sim = drifted(json!({"assume_role": {"role_arn": role(), "session_name": unknown("ci")}})).await;
    sim.aws.inject(When::next("AssumeRole"), Fault::Denied);
    sim.plan().await.assert_empty().assert_warning("Resources were not refreshed").assert_warning("-target");
    assert_eq!(sim.aws.calls().len(), 1);

    sim.aws.inject(When::next("AssumeRole"), Fault::Denied);
    sim.set("hardened_kms_key.new", json!({})).apply().await.expect_success();
    let last = sim.aws.calls().into_iter().rfind(|call| call.is("AssumeRole")).unwrap();
    assert_eq!((sim.aws.keys().len(), &last.input["RoleSessionName"]), (2, &json!("ci")));
}

#[tokio::test(start_paused = true)]
async fn any_other_failure_to_assume_the_role_is_an_error() {
    let late_name = json!({"assume_role": {"role_arn": role(), "session_name": unknown("ci")}});
    let late_agent = json!({"assume_role": {"role_arn": role()}, "user_agent": unknown(vec!["run/2"])});
    for (block, fault) in [(late_name, Fault::ServerError), (late_agent, Fault::Denied)] {
        let sim = drifted(block).await;
        sim.aws.inject(When::always("AssumeRole"), fault);
        sim.plan().await.assert_error("sts:AssumeRole failed");
    }
}

#[test]
fn a_session_named_after_the_time_sees_drift() {
    let ws = Workspace::new(Cli::Terraform);
    ws.config(&format!(
        r#"
        provider "hardened" {{
          assume_role {{
            role_arn     = "{}"
            session_name = "ci-${{formatdate("YYYYMMDDhhmmss", timestamp())}}"
          }}
        }}
        resource "hardened_kms_key" "k" {{ is_enabled = true }}
        "#,
        role()
    ));
    ws.apply().expect_success();
    ws.aws.kms("DisableKey", json!({"KeyId": ws.state(KEY)["id"]})).unwrap();
    ws.plan().assert_says("1 to change").assert_no_warnings();
}
