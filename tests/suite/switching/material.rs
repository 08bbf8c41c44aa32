//! Imported material, ciphertexts, tags and their lookups, beside the real hashicorp/aws.

use serde_json::json;

use super::estate::{assert_no_writes, switched, with_peer};
use crate::rig::Cli;

/// `NAME` is the provider that creates them.
const RESOURCES: &str = r#"
resource "aws_kms_external_key" "NAME" {
  multi_region        = true
  enabled             = true
  key_material_base64 = "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE="
  valid_to            = var.valid_to
}

resource "aws_kms_external_key" "NAME_empty" {
}

resource "aws_kms_replica_external_key" "NAME" {
  provider            = aws.west
  primary_key_arn     = aws_kms_external_key.NAME.arn
  key_material_base64 = aws_kms_external_key.NAME.key_material_base64
}

resource "aws_kms_ciphertext" "NAME" {
  key_id    = aws_kms_external_key.NAME.id
  plaintext = "text"
  context   = { app = "orders" }
}

resource "aws_kms_ciphertext" "NAME_unseen" {
  key_id               = aws_kms_external_key.NAME.id
  plaintext_wo         = "text"
  plaintext_wo_version = 1
}

resource "aws_secretsmanager_tag" "NAME" {
  secret_id = "db"
  key       = "NAME"
  value     = "yes"
}
"#;

const LOOKUPS: [(&str, &str); 4] = [
    (
        "aws_kms_secrets",
        "secret {\nname = \"a\"\npayload = aws_kms_ciphertext.ours.ciphertext_blob\ncontext = { app = \"orders\" }\n}",
    ),
    ("aws_secretsmanager_secrets", "filter {\nname = \"name\"\nvalues = [\"d\"]\n}"),
    ("aws_secretsmanager_secret_rotation", "secret_id = \"db\""),
    ("aws_secretsmanager_secret_versions", "secret_id = \"db\""),
];

#[test]
fn they_change_hands_both_ways_and_the_lookups_agree() {
    let mut ws = with_peer(Cli::Terraform);
    let valid_to = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + 100 * 86_400).unwrap();
    ws.env("TF_VAR_valid_to", valid_to.to_string()).write("variables.tf", r#"variable "valid_to" {}"#);
    ws.aws.secrets("CreateSecret", json!({"Name": "db", "SecretString": "first"})).unwrap();
    let function = "arn:aws:lambda:us-east-1:111122223333:function:rotate";
    let rotation = json!({
        "SecretId": "db", "RotationLambdaARN": function, "RotateImmediately": false,
        "RotationRules": {"ScheduleExpression": "rate(7 days)"},
    });
    ws.aws.secrets("RotateSecret", rotation).unwrap();
    let block =
        |(ty, arguments), name| format!("data \"{ty}\" \"{name}\" {{\nprovider = {name}\n{arguments}\n}}\n");
    ws.write("lookups.tf", &LOOKUPS.map(|lookup| block(lookup, "aws") + &block(lookup, "hardened")).concat());
    let [theirs, ours] = ["theirs", "ours"].map(|name| RESOURCES.replace("NAME", name));
    ws.config(&format!("{theirs}{}", switched(&ours)));
    ws.apply().expect_success();
    for (ty, _) in LOOKUPS {
        let [theirs, ours] = ["aws", "hardened"].map(|name| ws.state(&format!("data.{ty}.{name}")));
        // It writes "not set" as empty inside blocks, and this provider repeats the configuration.
        for (name, value) in theirs.as_object().unwrap().iter().filter(|(name, _)| *name != "secret") {
            assert_eq!(ours[name], *value, "{ty}.{name}");
        }
    }

    ws.write("lookups.tf", "");
    ws.config(&format!("{}{ours}", switched(&theirs)));
    ws.aws.take_calls();
    ws.apply().assert_empty().assert_no_warnings();
    assert_no_writes(&ws);
}
