//! Under `create_before_destroy`, the old resource and the new one can be one thing in AWS.

use serde_json::json;

use crate::rig::{Cli, Workspace};

const OWNERS: &str = r#"
    resource "hardened_kms_key" "it" {}
    resource "hardened_secretsmanager_secret" "it" { name = "db" }
    resource "hardened_secretsmanager_secret" "json" { name = "json" }
    resource "terraform_data" "round" { input = "one" }
    locals {
      policy = jsonencode({ Version = "2012-10-17", Statement = [{
        Sid = "Own", Effect = "Allow", Action = "*", Resource = "*", Principal = { AWS = "111122223333" }
      }] })
    }
"#;

const PARTS: [(&str, &str); 6] = [
    ("kms_key_policy", "key_id = hardened_kms_key.it.id\n policy = local.policy"),
    (
        "kms_grant",
        r#"key_id = hardened_kms_key.it.id
           name = "app"
           grantee_principal = "arn:aws:iam::111122223333:role/app"
           operations = ["Decrypt"]"#,
    ),
    (
        "secretsmanager_secret_policy",
        "secret_arn = hardened_secretsmanager_secret.it.id\n policy = local.policy",
    ),
    (
        "secretsmanager_secret_version",
        r#"secret_id = hardened_secretsmanager_secret.it.id
           secret_string = "value"
           version_stages = ["AWSCURRENT", "app"]"#,
    ),
    (
        "secretsmanager_secret_fields",
        r#"secret_id = hardened_secretsmanager_secret.json.id
           fields = { host = "db" }"#,
    ),
    (
        "secretsmanager_secret_rotation",
        r#"secret_id = hardened_secretsmanager_secret_version.it.secret_arn
           rotation_lambda_arn = "arn:aws:lambda:us-east-1:111122223333:function:rotate"
           rotate_immediately = false
           rotation_rules { automatically_after_days = 7 }"#,
    ),
];

fn replace_each(cli: Cli) {
    let ws = Workspace::new(cli);
    let lifecycle =
        "lifecycle {\n create_before_destroy = true\n replace_triggered_by = [terraform_data.round]\n}";
    let block = |(kind, body)| format!("resource \"hardened_{kind}\" \"it\" {{\n{body}\n{lifecycle}\n}}\n");
    ws.config(&format!("{OWNERS}{}", PARTS.map(block).concat()));
    ws.apply().expect_success();

    ws.edit("main.tf", "\"one\"", "\"two\"");
    ws.apply().expect_success().assert_says("6 added, 1 changed, 6 destroyed");
    ws.plan().assert_empty();
    assert_eq!(ws.aws.live_value("json").as_deref(), Some(r#"{"host":"db"}"#));
    let labelled = ws.aws.secrets("GetSecretValue", json!({"SecretId": "db", "VersionStage": "app"}));
    assert_eq!(labelled.unwrap()["SecretString"], "value");
}

both_clis! {
    fn the_destroy_leaves_what_its_replacement_has_taken_over(cli: Cli) {
        replace_each(cli);
    }
}
