//! Switches resources to this provider and back with the real hashicorp/aws. Each command takes seconds, so one
//! test covers several things.

use serde_json::json;
use terraform_provider_hardened::ADDRESS;

use super::estate::{
    assert_data_sources_agree, assert_no_writes, data_blocks, estate, id_line, import_block, moved, renamed,
    resources, switched, with_hashicorp_aws,
};
use crate::rig::{Cli, Output, ROTATION_FUNCTION, Workspace};

const NOTHING_DONE: &str = "0 added, 0 changed, 0 destroyed";

const MODULE_CALL: &str = r#"
module "vault" {
  source    = "./vault"
  providers = { aws = aws.west }
}
"#;

const MODULE: &str = r#"
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

resource "aws_kms_key" "unseal" {}
"#;

const OVERRIDE: &str = r#"
terraform {
  required_providers {
    hardened = { source = "terraform.local/local/hardened" }
  }
}

resource "aws_kms_key" "unseal" {
  provider = hardened
}
"#;

const SIGNING_KEY: &str = r#"
resource "aws_kms_key" "signing" {
  customer_master_key_spec = "ECC_NIST_P256"
  key_usage                = "SIGN_VERIFY"
}
"#;

/// The data sources that read the estate, with their arguments.
const LOOKUPS: [(&str, &str); 5] = [
    ("aws_kms_alias", "name = aws_kms_alias.theirs.id"),
    (
        "aws_kms_key",
        "key_id = aws_kms_replica_key.theirs.primary_key_arn\ndepends_on = [aws_kms_replica_key.theirs]",
    ),
    ("aws_kms_public_key", "key_id = aws_kms_key.signing.id"),
    (
        "aws_secretsmanager_secret",
        "arn = aws_secretsmanager_secret_policy.theirs.id\ndepends_on = [aws_secretsmanager_secret_version.theirs]",
    ),
    ("aws_secretsmanager_secret_version", "secret_id = aws_secretsmanager_secret_version.theirs.arn"),
];

/// Applies, and asserts that nothing was written to AWS.
#[track_caller]
fn apply_without_writes(ws: &Workspace) -> Output {
    ws.aws.take_calls();
    let output = ws.apply().expect_success();
    assert_no_writes(ws);
    output
}

/// The names of the resources that the state gives to this provider.
fn ours_in_state(ws: &Workspace) -> Vec<String> {
    let state = ws.state_json();
    let ours = state["resources"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["provider"].to_string().contains(ADDRESS));
    let mut names =
        Vec::from_iter(ours.map(|it| it["name"].as_str().unwrap().split('_').next().unwrap().to_owned()));
    names.sort();
    names.dedup();
    names
}

fn removed_block(ty: &str, name: &str) -> String {
    format!("removed {{\n  from = {ty}.{name}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")
}

both_clis! {
    fn every_type_goes_back_and_forth(cli: Cli) {
        let ws = with_hashicorp_aws(cli);
        // Each estate is named for the provider that creates it.
        let (theirs, ours) = (estate("theirs"), estate("ours"));
        // One of them rotates at once, so its version is no longer current when it changes hands.
        let theirs = theirs.replace("rotate_immediately  = false", "");
        let configure = |theirs: &str, ours: &str| {
            ws.write("theirs.tf", theirs);
            ws.write("ours.tf", ours);
        };
        ws.config(MODULE_CALL);
        ws.write("signing.tf", SIGNING_KEY);
        ws.write("vault/main.tf", MODULE);
        configure(&theirs, &switched(&ours));
        ws.write("lookups.tf", &data_blocks(&LOOKUPS));
        ws.apply().expect_success();
        assert_data_sources_agree(&ws, &LOOKUPS, &[]);
        std::fs::remove_file(ws.path("lookups.tf")).unwrap();

        configure(&switched(&theirs), &ours);
        ws.write("vault/hardened_override.tf", OVERRIDE);
        ws.edit("main.tf", "aws = aws.west", "aws = aws.west, hardened = hardened.west");
        apply_without_writes(&ws).assert_empty().assert_no_warnings();
        assert_eq!(ours_in_state(&ws), ["theirs", "unseal"]);

        configure(&theirs, &switched(&ours));
        std::fs::remove_file(ws.path("vault/hardened_override.tf")).unwrap();
        ws.config(MODULE_CALL);
        apply_without_writes(&ws).assert_empty().assert_no_warnings();
        assert_eq!(ours_in_state(&ws), ["ours"]);

        configure(&moved(&theirs, &renamed(&theirs)), &moved(&ours, &renamed(&ours)));
        apply_without_writes(&ws).assert_says(NOTHING_DONE).assert_no_warnings();
        assert_eq!(ours_in_state(&ws), ["ours", "theirs"]);

        // There are two ways back from the `hardened_*` names: `removed` and `import`, or `moved` and then
        // dropping the `provider` argument.
        let hand_over = |(ty, name): (&str, &str)| {
            let old = renamed(ty);
            removed_block(&old, name) + &import_block(ty, name, &id_line(&ws, &old, name))
        };
        let imported = theirs.clone() + &resources(&theirs).map(hand_over).collect::<String>();
        configure(&imported, &moved(&renamed(&ours), &switched(&ours)));
        apply_without_writes(&ws).assert_says("12 imported, 0 added").assert_says("0 destroyed");

        configure(&theirs, &ours);
        apply_without_writes(&ws).assert_empty();
        assert_eq!(ours_in_state(&ws), [""; 0]);
    }

    fn hashicorp_aws_overwrites_a_rotated_secret_unless_the_guide_is_followed(cli: Cli) {
        let ws = with_hashicorp_aws(cli);
        let version = |name: &str, secret: &str| format!(
            "resource \"aws_secretsmanager_secret_version\" \"{name}\" {{
               secret_id     = \"{secret}\"
               secret_string = \"seed\"
               lifecycle {{
                 ignore_changes = [secret_string]
               }}
             }}\n"
        );
        let secrets = ["left", "dropped", "imported"];
        for name in secrets {
            ws.aws.secrets("CreateSecret", json!({"Name": name})).unwrap();
            ws.write(format!("{name}.tf"), &version(name, name));
        }
        ws.aws.secrets("CreateSecret", json!({"Name": "edited"})).unwrap();
        ws.write("edited.tf", &version("edited", "edited"));
        ws.apply().expect_success();
        let [.., live] = secrets.map(|name| {
            ws.aws.rotate_secret(name, "older");
            let live = ws.aws.rotate_secret(name, "rotated");
            assert_eq!(ws.aws.evict_versions(name).len(), 1);
            live
        });

        ws.write("dropped.tf", &switched(&version("dropped", "dropped")));
        ws.write("imported.tf", &switched(&version("imported", "imported")));
        // A version that we have rewritten in place, with its new identity, must go back too.
        let edited = version("edited", "edited").replace("[secret_string]", "[]").replace("seed", "new");
        ws.write("edited.tf", &switched(&edited));
        ws.apply().expect_success().assert_says("1 added, 1 changed, 0 destroyed");
        ws.write("edited.tf", &edited);
        assert_eq!(secrets.map(|name| ws.aws.live_value(name).unwrap()), ["seed", "rotated", "rotated"]);

        let ty = "aws_secretsmanager_secret_version";
        assert_eq!(ws.state(&format!("{ty}.imported"))["current_version_id"], live);
        let import = import_block(ty, "live", &format!("id = \"imported|{live}\""));
        ws.write("dropped.tf", &removed_block(ty, "dropped"));
        ws.write("imported.tf", &(removed_block(ty, "imported") + &import + &version("live", "imported")));
        apply_without_writes(&ws).assert_says("1 imported, 0 added, 0 changed, 0 destroyed");
        ws.plan().assert_empty();
        assert_eq!(ours_in_state(&ws), [""; 0]);
    }
}

/// Imported key material, ciphertexts and a tag. `NAME` stands for the provider that creates them.
const OTHER_RESOURCES: &str = r#"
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

const OTHER_LOOKUPS: [(&str, &str); 4] = [
    (
        "aws_kms_secrets",
        "secret {\nname = \"a\"\npayload = aws_kms_ciphertext.ours.ciphertext_blob\ncontext = { app = \"orders\" }\n}",
    ),
    ("aws_secretsmanager_secrets", "filter {\nname = \"name\"\nvalues = [\"d\"]\n}"),
    ("aws_secretsmanager_secret_rotation", "secret_id = \"db\""),
    ("aws_secretsmanager_secret_versions", "secret_id = \"db\""),
];

#[test]
fn external_keys_ciphertexts_and_tags_switch_both_ways_and_their_data_sources_agree() {
    let mut ws = with_hashicorp_aws(Cli::Terraform);
    let valid_to = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + 100 * 86_400).unwrap();
    ws.env("TF_VAR_valid_to", valid_to.to_string()).write("variables.tf", r#"variable "valid_to" {}"#);
    ws.aws.secrets("CreateSecret", json!({"Name": "db", "SecretString": "first"})).unwrap();
    let rotation = json!({
        "SecretId": "db", "RotationLambdaARN": ROTATION_FUNCTION, "RotateImmediately": false,
        "RotationRules": {"ScheduleExpression": "rate(7 days)"},
    });
    ws.aws.secrets("RotateSecret", rotation).unwrap();
    ws.write("lookups.tf", &data_blocks(&OTHER_LOOKUPS));
    let [theirs, ours] = ["theirs", "ours"].map(|name| OTHER_RESOURCES.replace("NAME", name));
    ws.config(&format!("{theirs}{}", switched(&ours)));
    ws.apply().expect_success();
    // In `secret` blocks hashicorp/aws stores unset arguments as empty, while this provider repeats the configuration.
    assert_data_sources_agree(&ws, &OTHER_LOOKUPS, &["secret"]);

    ws.write("lookups.tf", "");
    ws.config(&format!("{}{ours}", switched(&theirs)));
    ws.aws.take_calls();
    ws.apply().assert_empty().assert_no_warnings();
    assert_no_writes(&ws);
}
