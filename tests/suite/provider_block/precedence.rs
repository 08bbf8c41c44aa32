//! Which of the block, the environment and the shared files wins.

use serde_json::json;

use super::{call_kms, keyless, kms_call, section};
use crate::rig::Sim;

#[tokio::test(start_paused = true)]
async fn keys_come_from_the_block_then_its_profile_then_the_environment_then_the_files() {
    let (mut sim, home) = keyless();
    let sections = [("default", "DEFAULT"), ("env", "ENVPROFILE"), ("block", "BLOCKPROFILE")];
    home.write(".aws/credentials", &sections.map(|(name, key)| section(name, key)).concat());
    assert_eq!(kms_call(&sim).await.access_key, "DEFAULT");
    sim.env("AWS_PROFILE", "env");
    assert_eq!(kms_call(&sim).await.access_key, "ENVPROFILE");
    sim.env("AWS_ACCESS_KEY_ID", "ENV").env("AWS_SECRET_ACCESS_KEY", "secret");
    assert_eq!(kms_call(&sim).await.access_key, "ENV");
    sim.provider(json!({"profile": "block"}));
    assert_eq!(kms_call(&sim).await.access_key, "BLOCKPROFILE");
    sim.provider(json!({"access_key": "BLOCK\n", "secret_key": "secret"}));
    assert_eq!(kms_call(&sim).await.access_key, "BLOCK");
}

#[tokio::test(start_paused = true)]
async fn listed_files_replace_the_usual_ones_and_the_last_wins() {
    let (mut sim, home) = keyless();
    home.write(".aws/config", &section("default", "CONFIG"));
    assert_eq!(kms_call(&sim).await.access_key, "CONFIG");
    home.write(".aws/credentials", &section("default", "USUAL"));
    assert_eq!(kms_call(&sim).await.access_key, "USUAL");
    sim.env("AWS_SHARED_CREDENTIALS_FILE", &home.write("env", &section("default", "ENV")));
    assert_eq!(kms_call(&sim).await.access_key, "ENV");
    home.write("second", &section("default", "SECOND"));
    sim.provider(json!({"shared_credentials_files": ["~/env", "~/second", "~/absent"]}));
    assert_eq!(kms_call(&sim).await.access_key, "SECOND");
}

#[tokio::test(start_paused = true)]
async fn the_region_comes_from_the_block_then_the_environment_then_the_profile() {
    let (mut sim, home) = keyless();
    sim.provider(json!({"region": null, "access_key": "KEY", "secret_key": "secret"}));
    call_kms(&sim).await.assert_error("No AWS region is set");
    home.write("other", "[profile work]\nregion = eu-west-1\n");
    sim.provider(json!({"profile": "work", "shared_config_files": ["~/other"]}));
    assert_eq!(kms_call(&sim).await.region, "eu-west-1");
    assert_eq!(kms_call(sim.env("AWS_DEFAULT_REGION", "eu-west-2")).await.region, "eu-west-2");
    assert_eq!(kms_call(sim.env("AWS_REGION", "eu-west-3")).await.region, "eu-west-3");
    call_kms(sim.env("AWS_REGION", "Ireland")).await.assert_error("Invalid AWS_REGION");
    assert_eq!(kms_call(sim.provider(json!({"region": "eu-north-1"}))).await.region, "eu-north-1");
}

#[tokio::test(start_paused = true)]
async fn empty_strings_count_as_unset() {
    let mut sim = Sim::new();
    sim.env("AWS_REGION", "eu-west-1").env("AWS_PROFILE", "").env("AWS_ENDPOINT_URL", "");
    sim.env("AWS_ACCESS_KEY_ID", "ENV").env("AWS_SECRET_ACCESS_KEY", "secret").provider(json!({
        "region": "", "access_key": "", "secret_key": "", "token": "", "profile": "", "sts_region": "",
        "retry_mode": "", "http_proxy": "", "skip_metadata_api_check": "", "allowed_account_ids": [""],
        "endpoints": {"kms": ""}, "assume_role": {"role_arn": "", "duration": "", "policy": ""},
    }));
    let call = kms_call(&sim).await;
    assert_eq!((&*call.access_key, &*call.region, sim.aws.calls().len()), ("ENV", "eu-west-1", 1));
}

#[tokio::test(start_paused = true)]
async fn tag_rules_from_the_environment_join_those_of_the_block() {
    let mut sim = Sim::new();
    sim.env("TF_AWS_DEFAULT_TAGS_Team", "env").env("TF_AWS_DEFAULT_TAGS_Stage", "env");
    sim.env("TF_AWS_IGNORE_TAGS_KEYS", "a, b").env("TF_AWS_IGNORE_TAGS_KEY_PREFIXES", "scan:,");
    sim.provider(json!({"default_tags": {"tags": {"Team": "block"}}, "ignore_tags": {"keys": ["c"]}}));
    sim.set("hardened_kms_key.k", json!({})).apply().await.expect_success();
    assert_eq!(sim.state("hardened_kms_key.k.tags_all"), json!({"Team": "block", "Stage": "env"}));

    let tags = ["b", "c", "scan:date"].map(|key| json!({"TagKey": key, "TagValue": "outside"}));
    sim.aws.kms("TagResource", json!({"KeyId": sim.text("hardened_kms_key.k.id"), "Tags": tags})).unwrap();
    sim.plan().await.assert_empty();
}
