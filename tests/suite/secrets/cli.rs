//! Whole lifecycles under the real CLIs, and what `Sim` does not model, such as `ignore_changes`.

use super::*;
use crate::rig::{Cli, Workspace};

/// One of each type, and each way to read. Every `one` becomes `two` in the update.
const EVERYTHING: &str = r#"
    resource "hardened_secretsmanager_secret" "db" {
      name        = "db"
      description = "one"
      tags        = { round = "one" }
      replica { region = "eu-west-1" }
    }
    resource "hardened_secretsmanager_secret_version" "db" {
      secret_id     = hardened_secretsmanager_secret.db.id
      secret_string = "value-one"
    }
    resource "hardened_secretsmanager_secret_policy" "db" {
      secret_arn = hardened_secretsmanager_secret.db.arn
      policy = jsonencode({ Version = "2012-10-17", Statement = [{
        Sid = "one", Effect = "Allow", Action = "secretsmanager:GetSecretValue", Resource = "*"
        Principal = { AWS = "arn:aws:iam::111122223333:root" }
      }] })
    }
    resource "hardened_secretsmanager_secret" "json" { name = "json" }
    resource "hardened_secretsmanager_secret_fields" "db" {
      secret_id = hardened_secretsmanager_secret.json.id
      fields    = { host = "one" }
    }
    resource "hardened_secretsmanager_secret_rotation" "db" {
      secret_id          = hardened_secretsmanager_secret_version.db.secret_arn
      rotate_immediately = false
      rotation_rules { automatically_after_days = 7 }
      # function
    }
    data "hardened_secretsmanager_secret" "db" { arn = hardened_secretsmanager_secret.db.arn }
    data "hardened_secretsmanager_secret_version" "db" {
      secret_id  = hardened_secretsmanager_secret.db.id
      version_id = hardened_secretsmanager_secret_version.db.version_id
    }
    data "hardened_secretsmanager_secret_version" "json" {
      secret_id  = hardened_secretsmanager_secret.json.id
      version_id = hardened_secretsmanager_secret_fields.db.current_version_id
    }
    ephemeral "hardened_secretsmanager_random_password" "db" {}
"#;

fn create_update_and_import(ws: &Workspace) {
    let read = |name: &str| ws.state(&format!("data.hardened_secretsmanager_secret_version.{name}"));
    ws.apply().expect_success().assert_no_warnings();
    ws.plan().assert_empty();
    let first = ws.state(VERSION)["version_id"].take();

    ws.edit("main.tf", "one\"", "two\"");
    ws.edit("main.tf", "days = 7", "days = 8");
    ws.apply()
        .expect_success()
        .assert_never_says("Could not confirm")
        .assert_says("0 added, 5 changed, 0 destroyed");
    assert_ne!(ws.state(VERSION)["version_id"], first);
    assert_eq!(read("db")["secret_string"], "value-two");
    assert_eq!(read("json")["secret_string"], r#"{"host":"two"}"#);
    assert_eq!(ws.state("data.hardened_secretsmanager_secret.db")["tags"], json!({"round": "two"}));
    ws.plan().assert_empty();

    let addresses = [SECRET, VERSION, FIELDS, POLICY, ROTATION];
    let ids = addresses.map(|address| ws.state(address)["id"].take());
    let import = |(address, id)| format!("import {{\n to = {address}\n id = {id}\n}}\n");
    ws.write("import.tf", &addresses.iter().zip(&ids).map(import).collect::<String>());
    ws.run(&[&["state", "rm"][..], &addresses].concat()).expect_success();
    ws.aws.take_calls();
    ws.apply().expect_success().assert_says("5 imported, 0 added").assert_says("0 destroyed");
    assert_no_writes(&ws.aws);
    assert_eq!(addresses.map(|address| ws.state(address)["id"].take()), ids);
    ws.plan().assert_empty();
}

/// Configures a version of a new secret.
fn version_with(cli: Cli, body: &str) -> Workspace {
    let ws = Workspace::new(cli);
    ws.config(&format!(
        r#"resource "hardened_secretsmanager_secret" "db" {{ name = "db" }}
           resource "hardened_secretsmanager_secret_version" "db" {{
             secret_id = hardened_secretsmanager_secret.db.id
             {body}
           }}"#
    ));
    ws
}

fn ignoring(what: &str) -> String {
    format!("\nlifecycle {{ ignore_changes = {what} }}\n")
}

both_clis! {
    fn the_headline_example_survives_rotation_and_eviction(cli: Cli) {
        const NAME: &str = "example/database";
        let ws = Workspace::new(cli);
        ws.example("rotated-secret");
        ws.apply().expect_success().assert_no_warnings();
        let ids = || {
            let version = ws.state("hardened_secretsmanager_secret_version.first");
            [version["version_id"].clone(), version["arn"].clone(), ws.state("terraform_data.dependent")["id"].take()]
        };
        let before = ids();
        ws.aws.take_calls();
        let assert_untouched = |value: &str| {
            ws.apply().assert_empty().assert_no_warnings();
            assert_eq!((ids(), ws.aws.live_value(NAME)), (before.clone(), Some(value.to_owned())));
            assert!(!ws.read("terraform.tfstate").contains("rotated-"));
        };
        for value in ["rotated-1", "rotated-2"] {
            ws.aws.rotate_secret(NAME, value);
            assert_untouched(value);
        }
        assert_eq!(json!(ws.aws.evict_versions(NAME)), json!([before[0]]));
        assert_untouched("rotated-2");
        assert_no_writes(&ws.aws);
        ws.destroy().expect_success();
    }

    fn each_type_is_created_updated_imported_and_destroyed(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.config(&EVERYTHING.replace("# function", &format!("rotation_lambda_arn = {FUNCTION:?}")));
        create_update_and_import(&ws);
        ws.destroy().expect_success().assert_says("6 destroyed");
    }

    // moto refuses a function that it does not know. Without one it rotates, even if asked not to,
    // and cannot cancel the rotation.
    fn each_type_is_created_updated_imported_and_destroyed_on_moto(cli: Cli) {
        let ws = Workspace::on_moto(cli);
        ws.write("provider.tf", "provider \"hardened\" {\n safeguards { allow_overwrite = [\"db\"] }\n}");
        // The policy names moto's own account.
        ws.config(&EVERYTHING.replace("111122223333", "123456789012"));
        create_update_and_import(&ws);
        ws.run(&["state", "rm", ROTATION]).expect_success();
        ws.destroy().expect_success().assert_says("5 destroyed");
    }

    fn ignoring_the_value_or_everything_writes_nothing(cli: Cli) {
        let write_only = "secret_string_wo = \"first\"\nsecret_string_wo_version = 1";
        let plain = "secret_string = \"first\"";
        for (value, ignored) in [(plain, "[secret_string]"), (plain, "all"), (write_only, "[secret_string_wo]"), (write_only, "all")] {
            let ws = version_with(cli, &(value.to_owned() + &ignoring(ignored)));
            ws.apply().expect_success();
            ws.edit("main.tf", "first", "second");
            ws.aws.rotate_secret("db", "interim");
            ws.plan().assert_empty();
            rotate_and_evict(&ws.aws);
            ws.plan().assert_empty();
        }
    }

    fn a_new_value_goes_live_after_a_rotation_although_labels_are_ignored(cli: Cli) {
        for stages in ["", "version_stages = [\"AWSCURRENT\"]"] {
            let ws = version_with(cli, &format!("secret_string = \"first\"\noverwrite_existing = true\n{stages}{}", ignoring("[version_stages]")));
            ws.apply().expect_success();
            let ours = ws.state(VERSION)["version_id"].take();
            call_outside(&ws.aws, "UpdateSecretVersionStage", json!({"VersionStage": "audit", "MoveToVersionId": ours}));
            ws.aws.rotate_secret("db", "rotated");
            ws.plan().assert_empty();
            ws.edit("main.tf", "first", "second");
            ws.apply().expect_success();
            assert_eq!((live_value(&ws.aws), value_with_label(&ws.aws, "audit")), ("second".into(), Some("first".into())));
            ws.plan().assert_empty();
        }
    }

    fn an_unknown_value_that_turns_out_unchanged_writes_nothing(cli: Cli) {
        for stages in ["", "version_stages = [\"AWSCURRENT\"]"] {
            let ws = version_with(cli, &format!("secret_string = terraform_data.value.output\n{stages}"));
            ws.write("value.tf", r#"resource "terraform_data" "value" { input = "first" }"#);
            ws.apply().expect_success();
            let before = ws.state(VERSION)["version_id"].take();
            rotate_and_evict(&ws.aws);
            ws.run(&["apply", "-auto-approve", "-replace=terraform_data.value"]).expect_success().assert_says("1 to change");
            assert_eq!((live_value(&ws.aws), ws.state(VERSION)["version_id"].take()), ("rotated".into(), before));
            ws.plan().assert_empty();
        }
    }

    fn three_fields_resources_in_one_apply_lose_nothing(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.aws.secrets("CreateSecret", json!({"Name": "db", "SecretString": r#"{"port":1}"#})).unwrap();
        ws.config(&format!(
            r#"resource "hardened_secretsmanager_secret_fields" "db" {{
                 for_each  = toset(["x", "y", "z"])
                 secret_id = "db"
                 fields_wo = {{ (each.key) = "a" }}
                 {}
               }}"#,
            ignoring("[fields_wo]")
        ));
        ws.apply().expect_success().assert_no_warnings();
        assert_eq!(live_value(&ws.aws).parse::<Json>().unwrap(), json!({"port": 1, "x": "a", "y": "a", "z": "a"}));
        assert_eq!(ws.aws.count("PutSecretValue"), 3);
        ws.plan().assert_empty();
        ws.destroy().expect_success();
        assert_eq!(live_value(&ws.aws), r#"{"port":1}"#);
    }
}
