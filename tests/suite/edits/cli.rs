//! Repeats the most dangerous edits with Terraform and OpenTofu.

use super::resources::is_active;
use super::*;
use crate::rig::{Cli, Workspace};

fn rename_fields(cli: Cli) {
    let ws = Workspace::new(cli);
    create_secret(&ws.aws, DB, Some(r#"{"password":"theirs"}"#));
    let apply = |name: &str, repetition: &str| {
        ws.config(&format!(
            r#"resource "hardened_secretsmanager_secret_fields" "{name}" {{
                 {repetition}
                 secret_id = "app/db"
                 fields    = {{ host = "db" }}
               }}"#
        ));
        let output = ws.apply().expect_success();
        assert_eq!(live_members(&ws.aws), json!({"password": "theirs", "host": "db"}), "{output}");
    };
    apply("old", "");
    apply("new", "count = 1");
    apply("new", r#"for_each = toset(["db"])"#);
    ws.plan().assert_empty();
}

fn save_a_plan_over_a_rotation(cli: Cli) {
    let ws = Workspace::new(cli);
    create_secret(&ws.aws, DB, None);
    ws.config(
        r#"resource "hardened_secretsmanager_secret_version" "it" {
             secret_id     = "app/db"
             secret_string = "one"
           }"#,
    );
    ws.apply().expect_success();
    ws.edit("main.tf", "one", "two");
    ws.run(&["plan", "-out=saved"]).expect_success().assert_no_warnings();
    ws.aws.rotate_secret(DB, "rotated");
    let output = ws.run(&["apply", "saved"]);
    assert!(live_value(&ws.aws) == "rotated" && !output.succeeded(), "{output}");
    ws.plan().assert_error("overwrite_existing");
    ws.edit("main.tf", r#""two""#, "\"two\"\noverwrite_existing = true");
    ws.apply().expect_success();
    assert_eq!(live_value(&ws.aws), "two");
}

fn configure_an_id(cli: Cli) {
    let ws = Workspace::new(cli);
    let theirs = create_key(&ws.aws, json!({}));
    ws.config(&format!(r#"resource "hardened_kms_key" "it" {{ id = "{theirs}" }}"#));
    ws.run(&["validate"]).assert_error("id = ");
    assert!(!ws.apply().succeeded());
    assert_no_writes(&ws.aws, KEY);
}

fn read_the_target_at_apply(cli: Cli) {
    let ws = Workspace::new(cli);
    create_secret(&ws.aws, DB, None);
    ws.config(
        r#"resource "terraform_data" "release" { input = "one" }
           data "hardened_secretsmanager_secret" "it" {
             name       = "app/db"
             depends_on = [terraform_data.release]
           }
           resource "hardened_secretsmanager_secret_version" "it" {
             secret_id          = data.hardened_secretsmanager_secret.it.arn
             secret_string      = "first"
             overwrite_existing = true
           }
           resource "hardened_kms_key" "it" {
             region              = data.hardened_secretsmanager_secret.it.region
             deletion_protection = true
           }"#,
    );
    ws.apply().expect_success();
    ws.aws.rotate_secret(DB, "rotated");
    ws.aws.take_calls();
    ws.edit("main.tf", "\"one\"", "\"two\"");
    ws.apply().expect_success().assert_says("will be read during apply");
    assert_no_writes(&ws.aws, VERSION);
    ws.plan().assert_empty();
}

fn import_from_the_wrong_region(cli: Cli) {
    let ws = Workspace::new(cli);
    let arns = [&ws.aws, &ws.aws.in_region(OTHER_REGION)].map(|aws| create_secret(aws, DB, Some("theirs")));
    ws.config(
        r#"import {
             to = hardened_secretsmanager_secret.it
             id = "app/db"
           }
           resource "hardened_secretsmanager_secret" "it" {
             name   = "app/db"
             region = "eu-west-1"
           }"#,
    );
    let output = ws.apply();
    assert!(arns.iter().all(|arn| is_active(&ws.aws, arn)), "{output}");
    output.assert_error("app/db@eu-west-1");
    ws.edit("main.tf", r#"id = "app/db""#, r#"id = "app/db@eu-west-1""#);
    ws.apply().expect_success();
    assert_eq!(ws.state(SECRET)["arn"], arns[1]);
}

both_clis! {
    fn a_secret_that_is_replaced_by_its_own_restore_keeps_rotating(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.config(&format!(r#"
            resource "hardened_secretsmanager_secret" "s" {{
              name               = "app/db"
              restore_if_deleted = true
            }}
            resource "hardened_secretsmanager_secret_rotation" "r" {{
              secret_id           = hardened_secretsmanager_secret.s.id
              rotation_lambda_arn = "{ROTATION_FUNCTION}"
              rotate_immediately  = false
              rotation_rules {{ automatically_after_days = 7 }}
            }}
        "#));
        ws.apply().expect_success();
        ws.run(&["apply", "-auto-approve", "-replace=hardened_secretsmanager_secret.s"]).expect_success();
        assert_eq!((ws.aws.count("RestoreSecret"), ws.aws.count("RotateSecret")), (1, 2));
        ws.plan().assert_empty();
    }

    fn renamed_fields_keep_their_members(cli: Cli) {
        rename_fields(cli);
    }

    fn a_saved_plan_leaves_a_later_rotation_live(cli: Cli) {
        save_a_plan_over_a_rotation(cli);
    }

    fn a_configured_id_is_refused(cli: Cli) {
        configure_an_id(cli);
    }

    fn a_target_that_turns_out_the_same_writes_nothing(cli: Cli) {
        read_the_target_at_apply(cli);
    }

    fn an_import_from_the_wrong_region_deletes_nothing(cli: Cli) {
        import_from_the_wrong_region(cli);
    }
}
