//! Runs actions with real Terraform, which reads their stream of events. OpenTofu has no actions.

use std::time::Duration;

use super::{FUNCTION, create_key_and_secret, key_rotations};
use crate::recovery::shell::run_printed_command;
use crate::rig::{Cli, Workspace};

fn workspace(config: &str) -> Workspace {
    let ws = Workspace::new(Cli::Terraform);
    create_key_and_secret(&ws.aws, "db");
    ws.config(config);
    ws
}

#[test]
fn a_saved_plan_that_is_applied_twice_spends_one_rotation() {
    let ws = workspace(
        r#"resource "terraform_data" "so_that_there_is_a_state" {}
           action "hardened_kms_rotate_key" "now" {
             config {
               key_id               = "alias/app"
               unless_rotated_since = plantimestamp()
             }
           }"#,
    );
    ws.apply().expect_success();
    ws.run(&["plan", "-out=plan.bin", "-invoke=action.hardened_kms_rotate_key.now"])
        .expect_success()
        .assert_warning("It has had 0.");
    ws.run(&["apply", "plan.bin"]).expect_success().assert_says("The current material is");
    ws.run(&["apply", "plan.bin"]).expect_success().assert_says("Nothing to do");
    assert_eq!(key_rotations(&ws.aws), 1);
}

#[test]
fn a_trigger_invokes_an_action_with_arguments_that_were_unknown_at_plan() {
    let ws = workspace(&format!(
        r#"resource "hardened_secretsmanager_secret" "s" {{ name = "new" }}
           resource "hardened_secretsmanager_secret_rotation" "r" {{
             secret_id           = hardened_secretsmanager_secret.s.id
             rotation_lambda_arn = "{FUNCTION}"
             rotate_immediately  = false
             rotation_rules {{ automatically_after_days = 30 }}
             lifecycle {{
               action_trigger {{
                 events  = [after_create]
                 actions = [action.hardened_secretsmanager_rotate_secret.first]
               }}
             }}
           }}
           action "hardened_secretsmanager_rotate_secret" "first" {{
             config {{ secret_id = hardened_secretsmanager_secret.s.id }}
           }}"#
    ));
    ws.apply().expect_success().assert_says("is current.").assert_no_warnings();
    assert!(ws.aws.live_value("new").is_some());
}

#[test]
fn a_failure_after_progress_and_ctrl_c_both_fail_the_apply() {
    let config = |limit| {
        format!(
            r#"action "hardened_secretsmanager_rotate_secret" "now" {{
                 config {{
                   secret_id = "db"
                   timeouts {{ invoke = "{limit}" }}
                 }}
               }}"#
        )
    };
    let ws = workspace(&config("10m"));
    ws.aws.rotation_takes(Duration::from_hours(1));
    let arguments = ["apply", "-auto-approve", "-invoke=action.hardened_secretsmanager_rotate_secret.now"];
    let mut apply = ws.spawn(&arguments);
    apply.wait_until(|output| output.says("Waiting for version"));
    apply.interrupt();
    let output = apply.wait().assert_error("goes on in AWS").assert_never_says("crash");
    run_printed_command(&ws.aws, &output.stderr, "secretsmanager describe-secret");

    ws.config(&config("5s"));
    ws.run(&arguments).assert_error("stuck in its createSecret step").assert_says("Waiting for version");
}

#[test]
fn a_missing_config_block_is_an_error() {
    let ws = workspace(r#"action "hardened_kms_rotate_key" "now" {}"#);
    ws.run(&["plan", "-invoke=action.hardened_kms_rotate_key.now"]).assert_error("key_id");
    assert_eq!(ws.aws.calls(), []);
}
