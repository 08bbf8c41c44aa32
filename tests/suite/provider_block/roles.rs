//! Assuming roles, from the block and from profiles, and keeping their sessions fresh.

use std::time::Duration;

use aws_standin::{ACCOUNT, Fault, Group, Instance, When};
use serde_json::json;

use super::{ROLE, add_alias, add_readers, call_kms, keyless, kms_call, section};
use crate::rig::Sim;

const SECOND_ROLE: &str = "arn:aws:iam::777788889999:role/second";

#[tokio::test(start_paused = true)]
async fn roles_are_assumed_in_turn_with_all_their_settings() {
    let mut sim = Sim::new();
    let first = json!({
        "role_arn": ROLE, "session_name": "ci", "duration": "1h30m", "external_id": "shared", "policy": "{}",
        "policy_arns": ["arn:aws:iam::aws:policy/ReadOnlyAccess"], "source_identity": "pipeline",
        "tags": {"Team": "core"}, "transitive_tag_keys": ["Team"],
    });
    sim.provider(json!({
        "assume_role": [first, {"role_arn": SECOND_ROLE}],
        "sts_region": "eu-west-1",
        "allowed_account_ids": ["777788889999"],
    }));
    call_kms(&sim).await.expect_success();

    let [first, second, identity, kms] = sim.aws.calls().try_into().unwrap();
    let sent = json!({
        "Action": "AssumeRole", "Version": "2011-06-15", "RoleArn": ROLE, "RoleSessionName": "ci",
        "DurationSeconds": "5400", "ExternalId": "shared", "Policy": "{}", "SourceIdentity": "pipeline",
        "PolicyArns.member.1.arn": "arn:aws:iam::aws:policy/ReadOnlyAccess", "TransitiveTagKeys.member.1": "Team",
        "Tags.member.1.Key": "Team", "Tags.member.1.Value": "core",
    });
    assert_eq!((&*first.access_key, first.input), ("AKIDTEST", sent));
    assert!(second.access_key.starts_with("ASIA") && second.access_key != kms.access_key);
    assert_eq!([first.region, identity.region, kms.region], ["eu-west-1", "eu-west-1", "us-east-1"]);
}

#[tokio::test(start_paused = true)]
async fn a_profile_chains_through_source_profiles_before_the_blocks_role() {
    let (mut sim, home) = keyless();
    home.write(".aws/credentials", &section("base", "BASE"));
    let config = format!(
        "[profile one]\nrole_arn = {ROLE}\nsource_profile = base\nduration_seconds = 900\nexternal_id = shared\n\
         [default]\nrole_arn = {SECOND_ROLE}\nsource_profile = one\nrole_session_name = named\n"
    );
    home.write(".aws/config", &config);
    let last = format!("arn:aws:iam::{ACCOUNT}:role/last");
    call_kms(sim.provider(json!({"assume_role": {"role_arn": last}}))).await.expect_success();

    let [one, two, three, _] = sim.aws.calls().try_into().unwrap();
    assert_eq!([&one, &two, &three].map(|call| &call.input["RoleArn"]), [ROLE, SECOND_ROLE, &last]);
    assert_eq!(one.access_key, "BASE");
    assert_eq!([&one.input["DurationSeconds"], &one.input["ExternalId"]], ["900", "shared"]);
    assert_eq!(two.input["RoleSessionName"], "named");
}

#[tokio::test(start_paused = true)]
async fn a_profile_can_take_its_source_from_itself_the_environment_or_a_fetched_session() {
    let (mut sim, home) = keyless();
    sim.env("AWS_ACCESS_KEY_ID", "ENV")
        .env("AWS_SECRET_ACCESS_KEY", "secret")
        .provider(json!({"profile": "p"}));
    for (source, key) in [
        (section("profile p", "OWN") + "source_profile = p", "OWN"),
        ("[profile p]\ncredential_source = Environment".to_owned(), "ENV"),
        // Keys beside `mfa_serial` are a session that some tool has fetched.
        (
            format!(
                "{}role_arn = {SECOND_ROLE}\nmfa_serial = device\n[profile p]\nsource_profile = q",
                section("profile q", "MFA")
            ),
            "MFA",
        ),
    ] {
        home.write(".aws/config", &format!("{source}\nrole_arn = {ROLE}\n"));
        assert!(kms_call(&sim).await.access_key.starts_with("ASIA"));
        assert_eq!(sim.aws.calls()[0].access_key, key);
    }
}

#[tokio::test(start_paused = true)]
async fn a_web_identity_comes_from_the_block_the_environment_or_a_profile() {
    async fn token_sent(sim: &Sim) -> serde_json::Value {
        assert!(kms_call(sim).await.access_key.starts_with("ASIA"));
        let call = sim.aws.calls().remove(0);
        assert_eq!((&*call.access_key, &call.input["RoleArn"]), ("", &json!(ROLE)));
        call.input["WebIdentityToken"].clone()
    }
    let (mut sim, home) = keyless();
    home.write("a", "of-profile\n");
    home.write(".aws/config", &format!("[default]\nrole_arn = {ROLE}\nweb_identity_token_file = ~/a\n"));
    assert_eq!(token_sent(&sim).await, "of-profile");
    sim.env("AWS_ROLE_ARN", ROLE).env("AWS_WEB_IDENTITY_TOKEN_FILE", &home.write("b", "of-environment"));
    assert_eq!(token_sent(&sim).await, "of-environment");
    sim.provider(
        json!({"assume_role_with_web_identity": {"role_arn": ROLE, "web_identity_token": "of-block"}}),
    );
    assert_eq!(token_sent(&sim).await, "of-block");
}

#[tokio::test(start_paused = true)]
async fn one_session_serves_every_resource_and_region() {
    let mut sim = Sim::new();
    add_readers(&mut sim, 10);
    add_alias(&sim.aws.in_region("eu-west-1"));
    sim.patch("data.hardened_kms_alias.a0", json!({"region": "eu-west-1"}));
    sim.provider(json!({"assume_role": {"role_arn": format!("arn:aws:iam::{ACCOUNT}:role/shared")}}));
    sim.plan().await.expect_success();
    assert_eq!(sim.aws.count("AssumeRole"), 1);
}

/// A plan that reads for about 20 minutes, in sessions of 15.
pub fn long_plan() -> Sim {
    let mut sim = Sim::new();
    add_readers(&mut sim, 120);
    for index in 1..120 {
        let before = format!("data.hardened_kms_alias.a{}", index - 1);
        sim.patch(&format!("data.hardened_kms_alias.a{index}"), json!({"depends_on": [before]}));
    }
    let role = format!("arn:aws:iam::{ACCOUNT}:role/short");
    sim.provider(json!({"assume_role": {"role_arn": role, "duration": "15m"}}));
    sim.aws.latency(Duration::from_secs(10));
    sim
}

#[track_caller]
fn assert_no_key_is_used_past(sim: &Sim, age: Duration) {
    let calls = sim.aws.calls();
    for call in calls.iter().filter(|call| call.service == "kms") {
        let first = calls.iter().position(|first| first.access_key == call.access_key).unwrap();
        assert!(call.at - calls[first - 1].at < age, "{call:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_is_renewed_before_it_expires() {
    let sim = long_plan();
    sim.plan().await.expect_success();
    assert!((2..10).contains(&sim.aws.count("AssumeRole")));
    assert_no_key_is_used_past(&sim, Duration::from_mins(11));
}

#[tokio::test(start_paused = true)]
async fn a_failed_renewal_does_no_harm_while_the_session_lasts() {
    let sim = long_plan();
    sim.aws.inject(When::next_n("AssumeRole", 2).skipping(1), Fault::Denied);
    sim.plan().await.expect_success();
    assert_no_key_is_used_past(&sim, Duration::from_mins(15));
}

#[tokio::test(start_paused = true)]
async fn a_renewal_that_hangs_in_the_middle_of_an_operation_does_not_fail_it() {
    let mut sim = Sim::new();
    let role = format!("arn:aws:iam::{ACCOUNT}:role/short");
    sim.provider(json!({"assume_role": {"role_arn": role, "duration": "15m"}}));
    sim.aws.inject(When::always("AssumeRole").skipping(1), Fault::Hang);
    sim.aws.add_group(Group::new("web").instance(Instance::new().id("i-1")));
    // Throttling keeps one call going from before the renewal is due until after it.
    sim.aws.inject(When::always("DescribeAutoScalingGroups"), Fault::Throttled);
    sim.aws.after(Duration::from_mins(11), |aws| {
        aws.clear_faults();
        aws.inject(When::always("AssumeRole"), Fault::Hang);
    });
    let query = json!({"autoscaling_group_name": "web", "timeouts": {"read": "14m"}});
    sim.read("hardened_autoscaling_instances", query).await.expect_success();
}

#[tokio::test(start_paused = true)]
async fn an_expired_session_that_cannot_be_renewed_is_not_used() {
    let sim = long_plan();
    sim.aws.inject(When::always("AssumeRole").skipping(1), Fault::Denied);
    sim.plan().await.assert_error("its trust policy admits this caller");
    assert_no_key_is_used_past(&sim, Duration::from_mins(15));
}

#[tokio::test(start_paused = true)]
async fn a_transient_fault_at_sts_is_retried() {
    let mut sim = Sim::new();
    sim.aws.inject(When::next_n("AssumeRole", 2), Fault::Throttled);
    call_kms(sim.provider(json!({"assume_role": {"role_arn": ROLE}}))).await.expect_success();
    assert_eq!(sim.aws.count("AssumeRole"), 3);
}
