//! Checks the consent rules with Terraform and OpenTofu. The provider infers a request from how the CLI calls
//! it, which the protocol does not guarantee.

use aws_standin::{Fault, When};

use super::*;
use crate::faults::scenarios::{GRANTEE, policy};
use crate::rig::{Cli, Workspace};

const APPLY: [&str; 2] = ["apply", "-auto-approve"];

fn apply_with(ws: &Workspace, flags: &[&str]) -> crate::rig::Output {
    ws.run(&[&APPLY[..], flags].concat())
}

fn enabled_keys(ws: &Workspace) -> usize {
    ws.aws.keys().iter().filter(|key| key["KeyState"] == "Enabled").count()
}

fn has_policy(ws: &Workspace, key: &str) -> bool {
    text_or_empty(&ws.aws.kms("GetKeyPolicy", json!({"KeyId": key})).unwrap()["Policy"]).contains("Ours")
}

both_clis! {
    fn destructive_edits_are_refused_at_plan_and_explicit_requests_succeed(cli: Cli) {
        let ws = Workspace::new(cli);
        let config = r#"
            locals { names = ["scratch", "orders"] }
            resource "hardened_kms_key" "listed" {
              count       = length(local.names)
              description = local.names[count.index]
            }
            resource "hardened_kms_key" "one" { multi_region = false }
            resource "hardened_secretsmanager_secret" "db" {
              name                    = "app/db"
              recovery_window_in_days = 0
            }"#;
        ws.config(config);
        ws.apply().expect_success();
        ws.aws.rotate_secret(DB, "rotated");
        ws.aws.take_calls();
        let edits = [(r#""scratch", "#, ""), (r#""one""#, r#""two""#), ("false", "true"), (r#""db" {"#, r#""new" {"#), (DB, "app/new")];
        for (from, to) in edits {
            ws.config(&config.replace(from, to));
            ws.plan().assert_error(NOT_REQUESTED);
        }
        ws.config(&config.replace(r#""one""#, r#""two""#));
        ws.run(&["plan", "-refresh=false"]).assert_error(NOT_REQUESTED).assert_says("moved {");
        assert_eq!(ws.aws.writes(), []);

        ws.config(config);
        apply_with(&ws, &["-replace=hardened_kms_key.one"]).expect_success();
        ws.run(&["destroy", "-auto-approve", "-target=hardened_kms_key.listed[0]"]).expect_success();
        ws.run(&["destroy", "-auto-approve", "-refresh=false", "-target=hardened_kms_key.one"]).expect_success();
        assert_eq!(enabled_keys(&ws), 1);
        ws.run(&["plan", "-destroy", "-out=saved"]).expect_success();
        std::fs::remove_dir_all(ws.path(".terraform/hardened-journals")).unwrap();
        ws.run(&["apply", "saved"]).expect_success();
        assert_eq!((enabled_keys(&ws), ws.aws.live_value(DB)), (0, None));
    }

    fn a_key_that_a_provisioner_taints_stays(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.config(r#"
            resource "hardened_kms_key" "it" {
              # lifecycle { create_before_destroy = true }
              provisioner "local-exec" { command = "exit 1" }
            }"#);
        assert!(!ws.apply().succeeded());
        let first = text_or_empty(&ws.state(KEY)["arn"]);
        ws.edit("main.tf", "exit 1", "true");
        ws.apply().assert_error("terraform untaint");
        ws.edit("main.tf", "# ", "");
        ws.apply().assert_error(NOT_REQUESTED);
        assert!(is_active(&ws.aws, &first));
        ws.run(&["destroy", "-auto-approve", "-refresh=false"]).expect_success();
        assert_eq!(enabled_keys(&ws), 0);
    }

    fn a_key_is_deleted_only_after_its_secret_has_moved(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.config(r#"
            resource "hardened_kms_key" "old" {
              force_destroy = true
              # lifecycle { create_before_destroy = true }
            }
            resource "hardened_secretsmanager_secret" "it" {
              name       = "app/db"
              kms_key_id = hardened_kms_key.old.arn
            }"#);
        ws.apply().expect_success();
        ws.aws.rotate_secret(DB, "rotated");
        let config = ws.read("main.tf");
        ws.config(&config.replace("old", "new"));
        ws.plan().assert_error("which is still needed");
        ws.config(&config);
        apply_with(&ws, &["-replace=hardened_kms_key.old"]).assert_error("which is still needed");
        ws.config(&config.replace("# ", "").replace("force_destroy = true", ""));
        ws.run(&["plan", "-replace=hardened_kms_key.old", "-out=saved"]).expect_success();
        ws.run(&["apply", "saved"]).expect_success();
        assert_eq!((ws.aws.keys().len(), enabled_keys(&ws)), (2, 1));
        assert_eq!(ws.aws.live_value(DB).unwrap(), "rotated");
        ws.destroy().expect_success();
    }

    fn a_policy_has_one_writer_and_survives_a_move(cli: Cli) {
        let ws = Workspace::new(cli);
        let configure = |own: &str, separate: Option<&str>| {
            let resource = separate.map(|sid| format!(r#"
                resource "hardened_kms_key_policy" "it" {{
                  key_id = hardened_kms_key.it.id
                  policy = jsonencode({})
                }}"#, policy(sid, "kms:*")));
            ws.config(&format!("resource \"hardened_kms_key\" \"it\" {{\n{own}\n}}\n{}", resource.unwrap_or_default()));
        };
        let own = format!("policy = jsonencode({})", policy("Ours", "kms:*"));
        let ignoring = "lifecycle { ignore_changes = [policy] }";
        configure(ignoring, Some("First"));
        ws.apply().expect_success();
        configure(ignoring, Some("Ours"));
        ws.apply().expect_success().assert_no_warnings();
        configure(&own, Some("Other"));
        ws.plan().assert_error("Two resources write different policies");
        configure(&own, None);
        ws.apply().expect_success();
        assert!(has_policy(&ws, &text_or_empty(&ws.state(KEY)["id"])));
    }

    fn parts_that_are_renamed_into_another_provider_alias_stay(cli: Cli) {
        let ws = Workspace::new(cli);
        let (key, secret) = (create_key(&ws.aws, json!({})), create_secret(&ws.aws, DB, Some("{}")));
        let configure = |name: &str, provider: &str| {
            let block = |ty: &str, body: String| format!(r#"
                resource "hardened_{ty}" "{name}" {{
                  provider = {provider}
                  {body}
                  lifecycle {{ create_before_destroy = true }}
                }}"#);
            ws.config(&[
                r#"provider "hardened" { alias = "second" }"#.to_owned(),
                block("kms_alias", format!("name = \"alias/app\"\ntarget_key_id = {key:?}")),
                block("kms_key_policy", format!("key_id = {key:?}\npolicy = jsonencode({})", policy("Ours", "kms:*"))),
                block("kms_grant", format!("key_id = {key:?}\nname = \"app\"\ngrantee_principal = {GRANTEE:?}\noperations = [\"Decrypt\"]")),
                block("secretsmanager_tag", format!("secret_id = {secret:?}\nkey = \"team\"\nvalue = \"a\"")),
                block("secretsmanager_secret_fields", format!("secret_id = {secret:?}\nfields = {{ host = \"db\" }}")),
            ].concat());
        };
        configure("old", "hardened");
        ws.apply().expect_success();
        configure("new", "hardened.second");
        ws.apply().expect_success();
        ws.plan().assert_empty();
        assert!(has_policy(&ws, &key));
    }

    fn an_update_never_destroys_but_a_part_follows_its_secret(cli: Cli) {
        let ws = Workspace::new(cli);
        let key = create_key(&ws.aws, json!({}));
        ws.config(&format!(r#"
            resource "terraform_data" "name" {{ input = "alias/one" }}
            resource "hardened_kms_alias" "it" {{
              name          = terraform_data.name.output
              target_key_id = "{key}"
              lifecycle {{ prevent_destroy = true }}
            }}
            resource "hardened_secretsmanager_secret" "first" {{ name = "app/first" }}
            resource "hardened_secretsmanager_secret_version" "it" {{
              secret_id     = hardened_secretsmanager_secret.first.id
              secret_string = "plain"
            }}"#));
        ws.apply().expect_success();
        ws.config(&ws.read("main.tf").replace("first", "second"));
        ws.apply().expect_success();
        assert_eq!(ws.aws.live_value("app/second").unwrap(), "plain");
        ws.edit("main.tf", "alias/one", "alias/two");
        ws.apply().assert_error("has turned out to differ").assert_never_says("bug in the provider");
        ws.run(&["plan", "-refresh=false"]).assert_error("prevent_destroy");
        assert_eq!(ws.aws.count("DeleteAlias"), 0);
    }

    fn an_unlisted_replica_and_an_existing_secret_are_left_alone(cli: Cli) {
        let ws = Workspace::new(cli);
        let arn = create_secret(&ws.aws, DB, Some("theirs"));
        let replicate = json!({"SecretId": DB, "AddReplicaRegions": [{"Region": OTHER_REGION}]});
        ws.aws.secrets("ReplicateSecretToRegions", replicate).unwrap();
        create_secret(&ws.aws, "app/empty", None);
        ws.aws.inject(When::next("CreateSecret"), Fault::ServerError);
        ws.config(r#"
            import {
              to = hardened_secretsmanager_secret.it
              id = "app/db"
            }
            resource "hardened_secretsmanager_secret" "it" { name = "app/db" }
            resource "hardened_secretsmanager_secret" "taken" { name = "app/empty" }"#);
        ws.apply().assert_error("already exists");
        assert_eq!(ws.state(SECRET)["arn"], arn);
        assert_eq!(ws.aws.in_region(OTHER_REGION).live_value(DB).unwrap(), "theirs");
    }

    fn a_saved_plan_is_refused_in_another_account(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.config(r#"resource "hardened_secretsmanager_secret" "it" { name = "app/db" }"#);
        ws.run(&["plan", "-out=saved"]).expect_success();
        ws.aws.set_caller("arn:aws:iam::444455556666:user/other");
        ws.run(&["apply", "saved"]).assert_error("account_id");
        assert_eq!(ws.aws.writes(), []);
    }
}
