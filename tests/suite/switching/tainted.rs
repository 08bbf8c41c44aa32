//! The guide's steps for a key that hashicorp/aws left tainted, in the real CLIs.

use aws_standin::REGION;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::estate::assert_no_writes;
use super::shape::Shape;
use crate::rig::{Cli, Workspace};

const KEY: &str = "aws_kms_key.k";

/// The recorded state, and its configuration with the line added.
fn switched_while_tainted(cli: Cli) -> Workspace {
    let (ws, mut shape) = (Workspace::new(cli).with_hashicorp_providers(), Shape::named("tainted key"));
    shape.make_objects(&ws.aws, REGION);
    let Shape { mut config, attributes, private, schema_version, .. } = shape;
    let registry = if cli == Cli::Terraform { "registry.terraform.io" } else { "registry.opentofu.org" };
    let instance = json!({
        "status": "tainted",
        "schema_version": schema_version,
        "attributes": attributes,
        "private": BASE64_STANDARD.encode(private),
    });
    let resource = json!({
        "mode": "managed",
        "type": "aws_kms_key",
        "name": "k",
        "provider": format!("provider[\"{registry}/hashicorp/aws\"]"),
        "instances": [instance],
    });
    ws.write("terraform.tfstate", &json!({"version": 4, "serial": 1, "resources": [resource]}).to_string());
    config["provider"] = json!("hardened");
    ws.write("main.tf.json", &json!({"resource": {"aws_kms_key": {"k": config}}}).to_string());
    ws
}

both_clis! {
    fn the_plan_says_to_untaint_and_the_key_is_then_kept(cli: Cli) {
        let ws = switched_while_tainted(cli);
        ws.plan().expect_success().assert_says("is tainted").assert_warning("terraform untaint");

        ws.run(&["untaint", KEY]).expect_success();
        ws.apply().assert_empty();
        ws.plan().assert_empty().assert_no_warnings();
        assert_eq!(ws.state(KEY)["arn"], ws.aws.keys()[0]["Arn"]);
        assert_no_writes(&ws);
    }
}
