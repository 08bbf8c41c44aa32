//! Values stay out of logs and diagnostics, and write-only ones out of the state and saved plans too.

use aws_standin::{Fault, When};

use super::*;
use crate::rig::{Cli, Output, Workspace};

const MARKER: &str = "marker4f9c1e";

/// Every file in the saved plan, which is a zip archive.
pub fn unzipped_plan(ws: &Workspace) -> String {
    let script = "import sys, zipfile\n\
                  plan = zipfile.ZipFile('plan.bin')\n\
                  for name in plan.namelist(): sys.stdout.buffer.write(plan.read(name))";
    let output = ws.command("python3").args(["-c", script]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(text.contains("hardened_secretsmanager_secret_version"), "{output:?}");
    text
}

/// Creates, reads, fails with an error that echoes the value, updates and destroys, all with TF_LOG=trace.
/// The value comes from the environment, since a saved plan holds the configuration.
fn run_traced(cli: Cli, write_only: bool) {
    let mut ws = Workspace::new(cli);
    let (suffix, counter) = if write_only { ("_wo", "_wo_version = var.round") } else { ("", "") };
    let counter = |name| if write_only { format!("{name}{counter}") } else { String::new() };
    ws.config(&format!(
        r#"variable "round" {{ type = number }}
           variable "value" {{
             sensitive = true
             ephemeral = {write_only}
           }}
           resource "hardened_secretsmanager_secret" "db" {{ name = "db" }}
           resource "hardened_secretsmanager_secret_version" "db" {{
             secret_id = hardened_secretsmanager_secret.db.id
             secret_string{suffix} = jsonencode({{ password = "${{var.value}}-${{var.round}}" }})
             {}
           }}
           resource "hardened_secretsmanager_secret_fields" "db" {{
             secret_id = "json"
             fields{suffix} = {{ token = "${{var.value}}-${{var.round}}" }}
             {}
           }}
           ephemeral "hardened_secretsmanager_secret_version" "db" {{ secret_id = "json" }}"#,
        counter("secret_string"),
        counter("fields"),
    ));
    let theirs = json!({"theirs": MARKER}).to_string();
    ws.aws.secrets("CreateSecret", json!({"Name": "json", "SecretString": theirs})).unwrap();
    ws.env("TF_LOG", "trace").env("TF_VAR_value", MARKER).env("TF_VAR_round", "1");
    let checked = |output: Output| output.assert_says("[TRACE]").assert_never_says(MARKER);

    checked(ws.apply()).expect_success().assert_says("AWS call succeeded");
    ws.env("TF_VAR_round", "2");
    for echoed in [format!(r#"{{"password":"{MARKER}-2"}}"#), format!("{MARKER}...")] {
        let error = Fault::error("ValidationException", &format!("Value '{echoed}' is not valid"));
        ws.aws.inject(When::next_n("PutSecretValue", 2), error);
        checked(ws.apply()).assert_error("withheld");
    }
    checked(ws.run(&["plan", "-out=plan.bin"])).expect_success();
    checked(ws.run(&["apply", "plan.bin"])).expect_success();
    assert!(live_value(&ws.aws).contains(&format!("{MARKER}-2")));
    // The plain run shows that these two checks can find a value.
    assert_eq!(unzipped_plan(&ws).contains(MARKER), !write_only);
    assert_eq!(ws.read("terraform.tfstate").contains(MARKER), !write_only);
    checked(ws.destroy()).expect_success();
}

both_clis! {
    fn a_plain_value_is_in_no_log_or_diagnostic(cli: Cli) {
        run_traced(cli, false);
    }

    fn a_write_only_value_is_in_no_state_or_saved_plan_either(cli: Cli) {
        run_traced(cli, true);
    }

    fn the_generated_password_of_the_example_is_stored_only_in_aws(cli: Cli) {
        let mut ws = Workspace::new(cli);
        ws.example("ephemeral-resources/secretsmanager_random_password");
        ws.run(&["plan", "-out=plan.bin"]).expect_success();
        let applied = ws.env("TF_LOG", "trace").run(&["apply", "plan.bin"]).expect_success();
        let password = ws.aws.live_value("orders/database").unwrap();
        assert_eq!(password.len(), 40);
        applied.assert_never_says(&password);
        assert!(!unzipped_plan(&ws).contains(&password) && !ws.read("terraform.tfstate").contains(&password));
    }
}
