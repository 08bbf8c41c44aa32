//! The KMS types under real Terraform and OpenTofu.

use super::*;
use crate::rig::{Cli, Workspace};

const KEY_AND_DEPENDENTS: &str = r#"
resource "hardened_kms_key" "k" {
  description         = "first"
  multi_region        = true
  enable_key_rotation = true
  tags                = { stage = "first" }
}

resource "hardened_kms_key" "first" {}
resource "hardened_kms_key" "second" {}

resource "hardened_kms_alias" "a" {
  name          = "alias/app"
  target_key_id = hardened_kms_key.first.arn
}

resource "hardened_kms_key_policy" "p" {
  key_id = hardened_kms_key.k.id
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Sid = "first", Effect = "Allow", Principal = { AWS = "111122223333" }, Action = "kms:*", Resource = "*" }]
  })
}

resource "hardened_kms_grant" "g" {
  name              = "first"
  key_id            = hardened_kms_key.k.id
  grantee_principal = "arn:aws:iam::111122223333:role/app"
  operations        = ["Encrypt", "Decrypt"]

  constraints {
    encryption_context_equals = { table = "orders" }
  }
}
"#;

const REPLICA: &str = r#"
resource "hardened_kms_replica_key" "r" {
  region          = "eu-west-1"
  primary_key_arn = hardened_kms_key.k.arn
  description     = "first"
}
"#;

/// Each resource of the two configurations, with the attribute that imports it.
const IMPORTS: [(&str, &str); 5] = [
    (KEY, "id"),
    ("hardened_kms_alias.a", "name"),
    ("hardened_kms_key_policy.p", "key_id"),
    ("hardened_kms_grant.g", "id"),
    ("hardened_kms_replica_key.r", "arn"),
];

/// Creates, updates, imports and destroys.
fn lifecycle(ws: &Workspace, config: &str, imports: &[(&str, &str)]) {
    ws.config(config);
    ws.apply().expect_success().assert_no_warnings();
    ws.plan().assert_empty();

    ws.edit("main.tf", "= \"first\"", "= \"second\"");
    ws.edit("main.tf", "key.first.arn", "key.second.arn");
    // The grant is renamed, which replaces it.
    ws.apply().expect_success().assert_only_warning("This plan ends KMS grant");

    let block = |(address, by): &(&str, &str)| {
        format!("import {{\n  to = {address}\n  id = {}\n}}\n", ws.state(address)[by])
    };
    ws.write("imports.tf", &imports.iter().map(block).collect::<String>());
    ws.run(
        &["state", "rm"].into_iter().chain(imports.iter().map(|(address, _)| *address)).collect::<Vec<_>>(),
    )
    .expect_success();
    ws.apply()
        .expect_success()
        .assert_says(&format!("{} imported, 0 added, 0 changed, 0 destroyed", imports.len()));
    assert_eq!(ws.state(KEY)["tags"], json!({"stage": "second"}));
    ws.destroy().expect_success();
}

both_clis! {
    fn a_policy_that_names_root_twice_is_created_and_plans_empty(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.example("kms-key");
        ws.apply().expect_success().assert_no_warnings();
        assert_eq!(ws.aws.writes()[0].input["Policy"].as_str().unwrap().matches(ROOT).count(), 1);
        assert_eq!(ws.aws.count("GetKeyPolicy"), 5);
        ws.plan().assert_empty();
    }

    fn every_type_is_created_updated_imported_and_destroyed(cli: Cli) {
        let ws = Workspace::new(cli);
        lifecycle(&ws, &[KEY_AND_DEPENDENTS, REPLICA].concat(), &IMPORTS);
        assert!(key_states(&ws.aws).iter().all(|state| state.as_str().unwrap().starts_with("Pending")));
    }

    fn the_lifecycle_works_on_moto(cli: Cli) {
        lifecycle(&Workspace::on_moto(cli), KEY_AND_DEPENDENTS, &IMPORTS[..4]);
    }

    fn protection_refuses_every_way_to_delete_a_key(cli: Cli) {
        let ws = Workspace::new(cli);
        let key = |more| ws.config(&format!("resource \"hardened_kms_key\" \"k\" {{\n  deletion_protection = true\n{more}}}\n"));
        key("");
        ws.apply().expect_success();
        ws.run(&["plan", "-destroy"]).assert_error("It has `deletion_protection`");
        ws.run(&["plan", "-replace", KEY]).assert_error("It has `deletion_protection`");
        key("multi_region = true\n");
        ws.plan().assert_error("a change to multi_region");
        ws.config("");
        ws.plan().assert_error("It has `deletion_protection`");
        key("");
        ws.run(&["taint", KEY]).expect_success();
        ws.apply().assert_error("terraform untaint");
        assert_eq!(key_states(&ws.aws), ["Enabled"]);
    }

    fn a_scheduled_key_fails_the_apply_until_it_is_replaced(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.config(r#"resource "hardened_kms_key" "k" {}"#);
        ws.apply().expect_success();
        ws.aws.kms("ScheduleKeyDeletion", json!({"KeyId": ws.state(KEY)["id"]})).unwrap();
        ws.apply().assert_error("restore_if_deleted = true");
        ws.run(&["apply", "-auto-approve", "-replace", KEY]).expect_success();
        assert_eq!(key_states(&ws.aws), ["PendingDeletion", "Enabled"]);
    }
}

/// moto copies a replica's settings from the primary, and calls the primary a replica once it has one.
#[test]
fn a_replica_and_the_data_sources_work_on_moto() {
    let ws = Workspace::on_moto(Cli::Terraform);
    ws.example("data-sources/kms_public_key");
    ws.write("more.tf", &[KEY_AND_DEPENDENTS, REPLICA, LOOKUPS].concat());
    ws.apply().expect_success();
    ws.plan().assert_empty();
    assert_eq!(
        ws.state("data.hardened_kms_key.k")["arn"],
        ws.state("data.hardened_kms_alias.a")["target_key_arn"]
    );
    ws.destroy().expect_success();
}

const LOOKUPS: &str = r#"
data "hardened_kms_key" "k" { key_id = hardened_kms_alias.a.id }
data "hardened_kms_alias" "a" { name = hardened_kms_alias.a.id }
"#;
