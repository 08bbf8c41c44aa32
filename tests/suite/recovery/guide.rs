//! Each recipe of `docs/guides/recovery.md`, as it is written there, with both CLIs.

use std::time::Duration;

use aws_standin::{Fault, REGION, When};
use nix::sys::signal::Signal;
use serde_json::json;
use terraform_provider_hardened::aws::tags::CREATION_MARKER;

use super::actions::{GOOD, current_version, fill, key_rotations};
use super::recipe::{Recipe, sections};
use super::shell::paste;
use super::{OTHER, describe_key, text};
use crate::rig::{Cli, Workspace};

const KEY: &str = "hardened_kms_key.orders";
const KEY_AND_ALIAS: &str = r#"
    resource "hardened_kms_key" "orders" {}
    resource "hardened_kms_alias" "orders" {
      name          = "alias/orders"
      target_key_id = hardened_kms_key.orders.id
    }"#;
const REPLICA_KEY: &str = r#"
    resource "hardened_kms_replica_key" "orders" {
      primary_key_arn = hardened_kms_key.orders.arn
      region          = "eu-west-1"
    }"#;

#[test]
fn no_section_lacks_a_test() {
    let tests = include_str!("guide.rs");
    for (heading, _) in sections() {
        assert!(tests.contains(&format!("Recipe::new(&ws, {heading:?})")), "nothing performs {heading:?}");
    }
}

fn applied(cli: Cli, config: &str) -> Workspace {
    let ws = Workspace::new(cli);
    ws.config(config);
    ws.apply().expect_success();
    ws
}

both_clis! {
    fn safeguards(cli: Cli) {
        let retired = r#"resource "hardened_secretsmanager_secret" "old" { name = "app/retired" }"#;
        let ws = applied(cli, &format!("{KEY_AND_ALIAS}\n{retired}"));
        let id = text(&ws.state(KEY)["id"]);
        ws.aws.use_key(&id, "Decrypt");
        ws.run(&["plan", "-destroy"]).expect_success().assert_warning("last used for Decrypt");

        ws.write("provider.tf", &Recipe::new(&ws, "Safeguards").hcl());
        ws.config(KEY_AND_ALIAS);
        ws.aws.kms("ScheduleKeyDeletion", json!({"KeyId": id})).unwrap();
        ws.apply().expect_success().assert_says("1 changed, 1 destroyed");
        assert_eq!(describe_key(&ws.aws, &id)["KeyState"], "Enabled");

        ws.config("");
        ws.plan().assert_error("has `deletion_protection`");
        ws.edit("provider.tf", "deletion_protection         = true", "force_destroy = true");
        ws.plan().assert_error("`protect_if_used_within_days`");
        ws.config(KEY_AND_ALIAS);
        ws.run(&["plan", "-replace", KEY]).assert_error("`protect_if_used_within_days`");
    }

    fn a_deleted_key(cli: Cli) {
        let ws = applied(cli, KEY_AND_ALIAS);
        let arn = text(&ws.state(KEY)["arn"]);
        let destroy = ws.destroy().expect_success();
        let copy = ws.aws.fork();
        paste(&copy, &destroy.stdout, "kms cancel-key-deletion");
        paste(&copy, &destroy.stdout, "kms enable-key");

        let mut recipe = Recipe::new(&ws, "A deleted key");
        recipe.set("$KEY_ARN", &arn);
        recipe.run();
        ws.config(&format!("{KEY_AND_ALIAS}\n{}", recipe.hcl()));
        ws.apply().expect_success();
        let key = describe_key(&ws.aws, "alias/orders");
        assert_eq!((&key["Arn"], &key["KeyState"], ws.aws.keys().len()), (&json!(arn), &json!("Enabled"), 1));
    }

    fn a_deleted_secret(cli: Cli) {
        let version = r#"
            resource "hardened_secretsmanager_secret_version" "db" {
              secret_id     = hardened_secretsmanager_secret.db.id
              secret_string = "first"
            }"#;
        let ws = applied(cli, &format!("resource \"hardened_secretsmanager_secret\" \"db\" {{ name = \"app/db\" }}{version}"));
        ws.aws.rotate_secret("app/db", "rotated");
        ws.destroy().expect_success();

        let mut recipe = Recipe::new(&ws, "A deleted secret");
        ws.config(&format!("{}{version}", recipe.hcl()));
        ws.apply().assert_error("live value was written by something else");
        ws.write("import.tf", &recipe.hcl());
        ws.apply().expect_success();
        ws.aws.secrets("DeleteSecret", json!({"SecretId": "app/db"})).unwrap();
        recipe.run();
        ws.plan().assert_empty();
        assert_eq!(ws.aws.live_value("app/db").unwrap(), "rotated");
    }

    fn a_bad_value(cli: Cli) {
        let ws = Workspace::new(cli);
        fill(&ws.aws, "app/db");
        let mut recipe = Recipe::new(&ws, "Go back to an earlier version");
        assert!(recipe.run()[0].to_string().contains(GOOD));
        recipe.set("$GOOD_VERSION", GOOD);
        recipe.set("$BAD_VERSION", &current_version(&ws.aws, "app/db"));
        recipe.act();
        assert_eq!(ws.aws.live_value("app/db").unwrap(), "good-value");

        Recipe::new(&ws, "Replace a value that has leaked").act();
        assert!(!ws.aws.live_value("app/db").unwrap().ends_with("-value"));

        let mut recipe = Recipe::new(&ws, "Give a key new material");
        recipe.set("$KEY_ARN", &text(&describe_key(&ws.aws, "alias/app")["Arn"]));
        recipe.act();
        assert_eq!(key_rotations(&ws.aws), 1);
    }

    fn a_lost_region(cli: Cli) {
        let replica = r#"replica { region = "eu-west-1" }"#;
        let ws = applied(cli, &format!(r#"
            provider "hardened" {{ max_retries = 0 }}
            resource "hardened_secretsmanager_secret" "db" {{
              name                           = "app/db"
              force_overwrite_replica_secret = true
              {replica}
            }}"#));
        let there = ws.aws.in_region(OTHER);
        ws.aws.region_down(REGION);
        ws.write("more.tf", "resource \"hardened_secretsmanager_secret\" \"more\" {\nname = \"more\"\nregion = \"eu-west-1\"\n}");
        ws.plan().assert_error("\"app/db\" in us-east-1").assert_says("-refresh=false");
        Recipe::new(&ws, "Go on without it").run();
        there.rotate_secret("more", "it exists");

        let mut recipe = Recipe::new(&ws, "Make a secret's replica writable");
        recipe.act();
        there.rotate_secret("app/db", "after the failover");
        ws.aws.clear_faults();
        ws.apply().expect_success().assert_warning("has been promoted");
        ws.edit("main.tf", replica, "");
        ws.write("promoted.tf", &recipe.hcl());
        ws.apply().expect_success().assert_says("1 imported");
        ws.plan().assert_empty().assert_no_warnings();
        assert_eq!(there.live_value("app/db").unwrap(), "after the failover");
    }

    fn a_new_primary(cli: Cli) {
        let ws = applied(cli, &format!("resource \"hardened_kms_key\" \"orders\" {{ multi_region = true }}{REPLICA_KEY}"));
        let mut recipe = Recipe::new(&ws, "Move a key's primary");
        ws.config(&format!("{}{REPLICA_KEY}", recipe.hcl()));
        ws.apply().expect_success();
        assert_eq!(ws.aws.keys()[0]["MultiRegionConfiguration"]["PrimaryKey"]["Region"], OTHER);

        ws.aws.take_calls();
        ws.config(&recipe.hcl());
        ws.apply().expect_success().assert_says("0 added, 0 changed, 0 destroyed");
        assert_eq!(ws.aws.writes(), []);
        ws.plan().assert_empty().assert_no_warnings();
    }

    fn a_run_that_was_killed(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.config(KEY_AND_ALIAS);
        ws.aws.inject(When::next("CreateKey"), Fault::DelayReply(Duration::from_mins(1)));
        let mut apply = ws.spawn(&["apply", "-auto-approve"]);
        apply.wait_until(|_| ws.aws.count("CreateKey") > 0);
        apply.signal(Signal::SIGKILL);
        apply.wait();

        let (mut recipe, arn) = (Recipe::new(&ws, "A run that was killed"), text(&ws.aws.keys()[0]["Arn"]));
        recipe.set("$KEY_ARN", &arn);
        let answers = recipe.run();
        assert_eq!((&answers[0]["Keys"][0]["KeyArn"], &answers[2]["Tags"][0]["TagKey"]), (&json!(arn), &json!(CREATION_MARKER)));
        recipe.run();
        assert_eq!((&describe_key(&ws.aws, "alias/orders")["Arn"], ws.aws.keys().len()), (&json!(arn), 1));
        assert_eq!(ws.aws.kms("ListResourceTags", json!({"KeyId": arn})).unwrap()["Tags"], json!([]));
    }
}
