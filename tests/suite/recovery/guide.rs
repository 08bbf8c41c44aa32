//! Performs each recipe of `docs/guides/recovery.md` with both CLIs, using the guide's own code blocks.

use std::collections::VecDeque;
use std::fs;
use std::time::Duration;

use aws_standin::{Fault, REGION, When};
use nix::sys::signal::Signal;
use serde_json::{Value as Json, json};
use terraform_provider_hardened::aws::tags::CREATION_MARKER;

use super::actions::{GOOD_VERSION, create_key_and_secret, current_version, key_rotations};
use super::shell::{self, run_printed_command};
use super::{OTHER_REGION, describe_key, text};
use crate::rig::{Cli, Workspace, repository};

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

/// The code blocks of one section of the guide. A test must perform all of them, in order, or the drop panics.
struct Recipe<'a> {
    ws: &'a Workspace,
    /// The language and the code of each remaining block.
    blocks: VecDeque<(String, String)>,
    variables: Vec<(&'static str, String)>,
}

/// Each heading that has code under it, with that code.
fn sections() -> Vec<(String, VecDeque<(String, String)>)> {
    let guide = fs::read_to_string(repository("docs/guides/recovery.md")).unwrap();
    let section = |text: &str| {
        let heading = text.lines().next().unwrap().trim_start_matches(['#', ' ']).to_owned();
        let blocks = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
        (heading, VecDeque::from_iter(blocks.map(|(language, code)| (language.to_owned(), code.to_owned()))))
    };
    guide.split("\n##").skip(1).map(section).filter(|(_, blocks)| !blocks.is_empty()).collect()
}

impl<'a> Recipe<'a> {
    fn new(ws: &'a Workspace, heading: &str) -> Self {
        let (_, blocks) = sections().into_iter().find(|(it, _)| it == heading).expect(heading);
        Self { ws, blocks, variables: vec![("$REGION", REGION.to_owned())] }
    }

    fn set(&mut self, variable: &'static str, value: &str) {
        self.variables.push((variable, value.to_owned()));
    }

    /// Returns the next block, which must be configuration.
    #[track_caller]
    fn hcl(&mut self) -> String {
        self.next("terraform")
    }

    /// Runs the next block, which must be shell commands. Returns the replies to the AWS CLI commands among them.
    #[track_caller]
    fn run(&mut self) -> Vec<Json> {
        let mut answers = Vec::new();
        for line in self.next("sh").replace("\\\n", "").lines() {
            let mut words = shlex::split(line).unwrap();
            words.retain(|word| !word.starts_with("AWS_MAX_ATTEMPTS="));
            match Vec::from_iter(words.iter().map(String::as_str))[..] {
                ["terraform", "apply", ref options @ ..] => {
                    _ = self.ws.run(&[&["apply", "-auto-approve"], options].concat()).expect_success()
                }
                ["terraform", ref arguments @ ..] => _ = self.ws.run(arguments).expect_success(),
                _ => answers.push(shell::run(&self.ws.aws, &words)),
            }
        }
        answers
    }

    /// Invokes the next block's action. OpenTofu has no actions, so it runs the equivalent AWS CLI commands instead.
    #[track_caller]
    fn invoke_action(&mut self) {
        let action = self.hcl();
        if self.ws.cli == Cli::Terraform {
            self.ws.write("action.tf", &action);
            self.run();
            self.next("sh");
        } else {
            self.next("sh");
            self.run();
        }
    }

    #[track_caller]
    fn next(&mut self, expected: &str) -> String {
        let (language, code) = self.blocks.pop_front().expect("the section has no further block");
        assert_eq!(language, expected, "{code}");
        self.variables.iter().fold(code, |code, (name, value)| code.replace(name, value))
    }
}

impl Drop for Recipe<'_> {
    fn drop(&mut self) {
        assert!(self.blocks.is_empty() || std::thread::panicking(), "not performed: {:#?}", self.blocks);
    }
}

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
    fn the_safeguards_block_restores_and_protects_a_key(cli: Cli) {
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

    fn a_deleted_key_is_recovered(cli: Cli) {
        let ws = applied(cli, KEY_AND_ALIAS);
        let arn = text(&ws.state(KEY)["arn"]);
        let destroy = ws.destroy().expect_success();
        let copy = ws.aws.fork();
        run_printed_command(&copy, &destroy.stdout, "kms cancel-key-deletion");
        run_printed_command(&copy, &destroy.stdout, "kms enable-key");

        let mut recipe = Recipe::new(&ws, "A deleted key");
        recipe.set("$KEY_ARN", &arn);
        recipe.run();
        ws.config(&format!("{KEY_AND_ALIAS}\n{}", recipe.hcl()));
        ws.apply().expect_success();
        let key = describe_key(&ws.aws, "alias/orders");
        assert_eq!((&key["Arn"], &key["KeyState"], ws.aws.keys().len()), (&json!(arn), &json!("Enabled"), 1));
    }

    fn a_deleted_secret_is_recovered(cli: Cli) {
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

    fn a_bad_value_is_rolled_back_or_rotated(cli: Cli) {
        let ws = Workspace::new(cli);
        create_key_and_secret(&ws.aws, "app/db");
        let mut recipe = Recipe::new(&ws, "Go back to an earlier version");
        assert!(recipe.run()[0].to_string().contains(GOOD_VERSION));
        recipe.set("$GOOD_VERSION", GOOD_VERSION);
        recipe.set("$BAD_VERSION", &current_version(&ws.aws, "app/db"));
        recipe.invoke_action();
        assert_eq!(ws.aws.live_value("app/db").unwrap(), "good-value");

        Recipe::new(&ws, "Replace a value that has leaked").invoke_action();
        assert!(!ws.aws.live_value("app/db").unwrap().ends_with("-value"));

        let mut recipe = Recipe::new(&ws, "Give a key new material");
        recipe.set("$KEY_ARN", &text(&describe_key(&ws.aws, "alias/app")["Arn"]));
        recipe.invoke_action();
        assert_eq!(key_rotations(&ws.aws), 1);
    }

    fn a_secret_fails_over_from_a_lost_region(cli: Cli) {
        let replica = r#"replica { region = "eu-west-1" }"#;
        let ws = applied(cli, &format!(r#"
            provider "hardened" {{ max_retries = 0 }}
            resource "hardened_secretsmanager_secret" "db" {{
              name                           = "app/db"
              force_overwrite_replica_secret = true
              {replica}
            }}"#));
        let there = ws.aws.in_region(OTHER_REGION);
        ws.aws.region_down(REGION);
        ws.write("more.tf", "resource \"hardened_secretsmanager_secret\" \"more\" {\nname = \"more\"\nregion = \"eu-west-1\"\n}");
        ws.plan().assert_error("\"app/db\" in us-east-1").assert_says("-refresh=false");
        Recipe::new(&ws, "Go on without it").run();
        there.rotate_secret("more", "it exists");

        let mut recipe = Recipe::new(&ws, "Make a secret's replica writable");
        recipe.invoke_action();
        there.rotate_secret("app/db", "after the failover");
        ws.aws.clear_faults();
        ws.apply().expect_success().assert_warning("has been promoted");
        ws.edit("main.tf", replica, "");
        ws.write("promoted.tf", &recipe.hcl());
        ws.apply().expect_success().assert_says("1 imported");
        ws.plan().assert_empty().assert_no_warnings();
        assert_eq!(there.live_value("app/db").unwrap(), "after the failover");
    }

    fn the_primary_of_a_key_moves_to_another_region(cli: Cli) {
        let ws = applied(cli, &format!("resource \"hardened_kms_key\" \"orders\" {{ multi_region = true }}{REPLICA_KEY}"));
        let mut recipe = Recipe::new(&ws, "Move a key's primary");
        ws.config(&format!("{}{REPLICA_KEY}", recipe.hcl()));
        ws.apply().expect_success();
        assert_eq!(ws.aws.keys()[0]["MultiRegionConfiguration"]["PrimaryKey"]["Region"], OTHER_REGION);

        ws.aws.take_calls();
        ws.config(&recipe.hcl());
        ws.apply().expect_success().assert_says("0 added, 0 changed, 0 destroyed");
        assert_eq!(ws.aws.writes(), []);
        ws.plan().assert_empty().assert_no_warnings();
    }

    fn the_key_of_a_killed_run_is_found_and_imported(cli: Cli) {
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
