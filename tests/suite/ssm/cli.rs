//! What only a real CLI shows: `ignore_changes`, plan files and logs. And a second opinion from moto.

use std::fs;

use super::*;
use crate::rig::{Cli, Workspace};

const IGNORED: &str = r#"
resource "hardened_ssm_parameter" "db" {
  name        = "/app/db"
  type        = "SecureString"
  value       = "CHANGE_ME"
  description = "first"
  lifecycle {
    ignore_changes = [value]
  }
}

resource "hardened_ssm_parameter" "colour" {
  name           = "/app/colour"
  type           = "String"
  insecure_value = "blue"
  description    = "first"
  lifecycle {
    ignore_changes = [insecure_value]
  }
}

output "seen" {
  value = "${nonsensitive(hardened_ssm_parameter.db.value)} ${hardened_ssm_parameter.colour.insecure_value}"
}
"#;

const WRITE_ONLY: &str = r#"
variable "password" {
  ephemeral = true
}

resource "hardened_ssm_parameter" "db" {
  name             = "/app/db"
  type             = "SecureString"
  value_wo         = var.password
  value_wo_version = 1
  description      = "first"
}
"#;

const EVERYTHING: &str = r#"
resource "hardened_ssm_parameter" "db" {
  name        = "/app/db"
  type        = "SecureString"
  value       = "one"
  description = "first"
  tags        = { first = "yes" }
}

resource "hardened_ssm_parameter" "short" {
  name = "/short"
  type = "SecureString"
  description = "first"
  generate {}
}

data "hardened_ssm_parameter" "db" {
  name       = "/app/db"
  depends_on = [hardened_ssm_parameter.db]
}

data "hardened_ssm_parameters_by_path" "app" {
  path       = "/app"
  depends_on = [hardened_ssm_parameter.db]
}

output "seen" {
  value = nonsensitive(join(" ", concat([data.hardened_ssm_parameter.db.value], data.hardened_ssm_parameters_by_path.app.values)))
}
"#;

both_clis! {
    fn under_ignore_changes_references_see_the_live_value_and_an_edit_keeps_it(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.config(IGNORED);
        ws.apply().expect_success();
        let write = |secret, colour| [ws.aws.rotate_parameter(NAME, secret), ws.aws.rotate_parameter("/app/colour", colour)];
        write("rotated", "green");
        ws.apply().expect_success().assert_says("0 added, 0 changed");
        assert_eq!(ws.output("seen"), "rotated green");

        ws.config(&IGNORED.replace("first", "second"));
        ws.run(&["plan", "-out=saved"]).expect_success();
        write("later", "red");
        ws.run(&["apply", "saved"]).expect_success().assert_no_warnings();
        assert_eq!([live_value(&ws.aws), ws.aws.live_parameter("/app/colour").unwrap()], ["later", "red"]);

        fs::remove_file(ws.path("terraform.tfstate")).unwrap();
        let import = |name| format!("import {{\n  to = hardened_ssm_parameter.{name}\n  id = \"/app/{name}\"\n}}\n");
        ws.write("import.tf", &["db", "colour"].map(import).concat());
        ws.aws.take_calls();
        ws.apply().expect_success();
        assert_eq!((ws.output("seen"), ws.aws.writes()), (json!("later red"), vec![]));

        ws.edit("main.tf", "ignore_changes = [value]", "");
        ws.apply().expect_success();
        assert_eq!((ws.output("seen"), ws.aws.writes()), (json!("later red"), vec![]));
        ws.plan().assert_empty();
    }

    fn a_refused_taint_forgets_nothing_of_who_wrote_what(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.config(r#"
            resource "hardened_ssm_parameter" "db" {
              name               = "/app/db"
              type               = "SecureString"
              value              = "first"
              overwrite_existing = true
            }
        "#);
        ws.apply().expect_success();
        ws.edit("main.tf", "first", "second");
        ws.apply().expect_success();
        ws.aws.rotate_parameter(NAME, "rotated");
        ws.run(&["taint", PARAMETER]).expect_success();
        ws.apply().assert_says("nothing has asked for its deletion");
        assert!(ws.is_tainted(PARAMETER));
        ws.run(&["untaint", PARAMETER]).expect_success();
        ws.apply().expect_success().assert_says("0 added, 0 changed");
        assert_eq!(live_value(&ws.aws), "rotated");
    }

    fn a_write_only_value_is_in_no_file_or_log(cli: Cli) {
        let mut ws = Workspace::new(cli);
        let log = ws.path("log");
        ws.env("TF_VAR_password", "hunter2").env("TF_LOG_PROVIDER", "trace").env("TF_LOG_PATH", log);
        ws.config(WRITE_ONLY);
        ws.apply().expect_success().assert_never_says("hunter2");
        ws.aws.rotate_parameter(NAME, "hunter3");
        ws.edit("main.tf", "first", "second");
        let plan = ws.plan_json().to_string();
        ws.apply().expect_success();
        ws.edit("main.tf", "description ", "allowed_pattern ");
        ws.apply().assert_error("allowed_pattern").assert_never_says("hunter");
        let planned: Json = serde_json::from_str(&plan).unwrap();
        let texts = [planned["resource_changes"].to_string(), ws.read("log"), ws.read("terraform.tfstate")];
        assert!(ws.read("log").contains("ssm:PutParameter") && texts.iter().all(|text| !text.contains("hunter")));
        assert_eq!(live_value(&ws.aws), "hunter3");
    }
}

#[test]
fn a_whole_lifecycle_runs_on_moto() {
    let ws = Workspace::on_moto(Cli::Terraform);
    ws.config(EVERYTHING);
    ws.apply().expect_success().assert_no_warnings();
    ws.plan().assert_empty();
    ws.config(&EVERYTHING.replace("first", "second").replace("one", "two"));
    ws.apply().expect_success().assert_no_warnings();
    assert_eq!(ws.output("seen"), "two two");

    // Another configuration stands in for a rotation.
    let rotation = "resource \"hardened_ssm_parameter\" \"rotation\" {\nname = \"/app/db\"\ntype = \"SecureString\"\n\
                    value = \"rotated\"\noverwrite_existing = true\n}\n";
    ws.write("rotation.tf", rotation);
    ws.run(&["apply", "-auto-approve", "-state=rotation.tfstate", "-target=hardened_ssm_parameter.rotation"])
        .expect_success();
    fs::remove_file(ws.path("rotation.tf")).unwrap();
    ws.apply().expect_success();
    assert_eq!(ws.output("seen"), "rotated rotated");
    ws.plan().assert_empty();

    ws.run(&["state", "rm", "hardened_ssm_parameter.short"]).expect_success();
    ws.import("hardened_ssm_parameter.short", "short").expect_success();
    ws.apply().expect_success().assert_says("0 added");
    ws.destroy().expect_success();
}
