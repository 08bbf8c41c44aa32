//! What `validate` accepts and refuses.

use serde_json::json;
use terraform_provider_hardened::ADDRESS;

use super::{ROLE, keyless};
use crate::rig::{Cli, Sim, Workspace, unknown};

#[test]
fn a_bad_value_is_refused_on_its_attribute() {
    let web_identity = json!({"web_identity_token": "hunter2", "web_identity_token_file": "token"});
    let both_lists =
        json!({"allowed_account_ids": ["111111111111"], "forbidden_account_ids": ["222222222222"]});
    for (block, path, fragment) in [
        (json!({"region": "Ireland"}), "region", "skip_region_validation"),
        (json!({"sts_region": "global"}), "sts_region", "not the name of a region"),
        (json!({"secret_key": null}), "access_key", "Set `secret_key` too"),
        (json!({"token": "hunter2 hunter2"}), "token", "Copy it again"),
        (json!({"insecure": true}), "insecure", "custom_ca_bundle"),
        (json!({"max_retries": -1}), "max_retries", "not -1"),
        (json!({"retry_mode": "fast"}), "retry_mode", "standard, adaptive"),
        (json!({"skip_metadata_api_check": "yes"}), "skip_metadata_api_check", "true or false"),
        (json!({"https_proxy": "socks5://user:hunter2@host"}), "https_proxy", "HTTP or HTTPS URL"),
        (json!({"user_agent": ["a\nb"]}), "user_agent", "printable"),
        (json!({"allowed_account_ids": ["12345678901"]}), "allowed_account_ids", "12 digits"),
        (both_lists, "forbidden_account_ids", "Remove one"),
        (json!({"endpoints": {"kms": "localhost:4566"}}), "endpoints", "Invalid endpoints.kms"),
        (
            json!({"endpoints": [{"elb": "http://a"}, {"elasticloadbalancing": "http://b"}]}),
            "endpoints",
            "Keep one",
        ),
        (json!({"default_tags": {"tags": {"aws:a": ""}}}), "default_tags", "reserved"),
        (json!({"assume_role": {"role_arn": "admin"}}), "assume_role[0].role_arn", "not an IAM ARN"),
        (json!({"assume_role": {"duration": "13h"}}), "assume_role[0].duration", "\"15m\" to \"12h\""),
        (json!({"assume_role": {"session_name": "a b"}}), "assume_role[0].session_name", "2 to 64"),
        (json!({"assume_role": {"policy": "{"}}), "assume_role[0].policy", "jsonencode"),
        (json!({"assume_role": [{"role_arn": ROLE}, {}]}), "assume_role[1]", "Set `role_arn`"),
        (json!({"assume_role_with_web_identity": web_identity}), "assume_role_with_web_identity", "not both"),
    ] {
        let report = Sim::new().provider(block).validate();
        assert_eq!(report.assert_error_at(path, fragment).assert_never_says("hunter2").errors.len(), 1);
    }
}

#[test]
fn a_lone_role_without_an_arn_is_a_warning() {
    Sim::new()
        .provider(json!({"assume_role": {"role_arn": ""}}))
        .validate()
        .expect_success()
        .assert_warning("No role is assumed");
}

#[test]
fn unknown_values_are_not_taken_for_missing_ones() {
    let block = json!({
        "secret_key": unknown("secret"), "assume_role": {"role_arn": unknown(ROLE)},
        "region": "local", "skip_region_validation": unknown(true),
    });
    Sim::new().provider(block).validate().expect_success().assert_no_warnings();
}

#[tokio::test(start_paused = true)]
async fn an_odd_region_works_when_its_check_is_skipped() {
    let mut sim = Sim::new();
    sim.provider(json!({"region": "local", "skip_region_validation": true}))
        .set("hardened_kms_key.k", json!({}));
    sim.apply().await.expect_success();
    assert_eq!(sim.text("hardened_kms_key.k.region"), "local");
    sim.plan().await.assert_empty();
    sim.destroy().await.expect_success();
}

#[tokio::test(start_paused = true)]
async fn missing_credentials_drop_nothing() {
    let (mut sim, _home) = keyless();
    sim.provider(json!({"access_key": "KEY", "secret_key": "secret"})).set("hardened_kms_key.k", json!({}));
    sim.apply().await.expect_success();
    sim.provider(json!({"access_key": null, "secret_key": null}));
    sim.refresh().await.assert_error("No usable AWS credentials");
    assert!(sim.has("hardened_kms_key.k"));
}

both_clis! {
    fn a_copied_block_validates_without_credentials_or_files(cli: Cli) {
        let mut ws = Workspace::new(cli);
        ws.unset_env("AWS_ACCESS_KEY_ID").unset_env("AWS_SECRET_ACCESS_KEY").unset_env("AWS_REGION");
        ws.config(r#"
            provider "hardened" {
              profile                            = "absent"
              shared_config_files                = ["~/absent"]
              custom_ca_bundle                   = "~/absent.pem"
              allowed_account_ids                = [111122223333]
              insecure                           = false
              skip_metadata_api_check            = true
              skip_credentials_validation        = true
              s3_use_path_style                  = true
              s3_us_east_1_regional_endpoint     = "regional"
              tag_policy_compliance              = "error"
              token_bucket_rate_limiter_capacity = 100
              assume_role { role_arn = "arn:aws:iam::111122223333:role/deploy" }
              endpoints { dynamodb = "http://localhost:4566" }
            }
            resource "hardened_kms_key" "k" {}
        "#);
        ws.run(&["validate"]).expect_success().assert_no_warnings();
        assert!(ws.aws.calls().is_empty());
    }
}

#[test]
fn the_block_has_the_names_and_types_of_hashicorp_aws() {
    /// Without descriptions, flags and limits.
    fn shape(block: &serde_json::Value) -> serde_json::Value {
        let members = |key: &str| block[key].as_object().into_iter().flatten();
        let attributes = members("attributes").map(|(name, it)| (name.clone(), it["type"].clone()));
        let blocks = members("block_types")
            .map(|(name, it)| (name.clone(), json!([it["nesting_mode"], shape(&it["block"])])));
        attributes.chain(blocks).collect()
    }
    let ws = Workspace::new(Cli::Terraform).with_hashicorp_providers();
    ws.require(&[("hardened", ADDRESS), ("aws", "hashicorp/aws")]);
    let schemas = ws.run(&["providers", "schema", "-json"]).json();
    let shapes =
        schemas["provider_schemas"].as_object().unwrap().values().map(|it| shape(&it["provider"]["block"]));
    let [theirs, mut ours] = Vec::from_iter(shapes).try_into().unwrap();
    ours.as_object_mut().unwrap().remove("safeguards").expect("the one block that is ours alone");
    assert_eq!(ours, theirs);
}
