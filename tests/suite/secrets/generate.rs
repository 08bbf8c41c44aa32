//! `generate`: passwords that are made once, and are in no plan or state.

use aws_standin::{Fault, When};

use super::leaks::unzipped_plan;
use super::*;
use crate::rig::{Cli, Workspace, unknown};

/// Configures `recipe` for the whole value, or for the member `password`.
fn set_generate(sim: &mut Sim, address: &str, mut recipe: Json) {
    if address.contains("_fields") {
        recipe["name"] = "password".into();
    }
    set_for_secret(sim, address, json!({"generate": recipe}));
}

fn password(aws: &Aws) -> String {
    let member =
        live_value(aws).parse::<Json>().ok().and_then(|it| Some(it["password"].as_str()?.to_owned()));
    member.unwrap_or_else(|| live_value(aws))
}

/// Plans and applies, and returns the planned `generation`. The password must be in no output or state, and the next
/// plan must be empty.
async fn apply_for_generation(sim: &mut Sim, address: &str) -> Json {
    let plan = sim.plan().await;
    sim.apply_plan(plan.expect_success()).await.expect_success().assert_never_says(&password(&sim.aws));
    sim.plan().await.assert_empty();
    assert!(!sim.state_text().contains(&password(&sim.aws)));
    plan.planned(address)["generation"].take()
}

#[tokio::test(start_paused = true)]
async fn only_a_changed_version_makes_a_new_password() {
    for address in [VERSION, FIELDS] {
        let mut sim = existing(None);
        set_generate(&mut sim, address, json!({}));
        assert_eq!(apply_for_generation(&mut sim, address).await, 1);
        let first = password(&sim.aws);
        assert!(first.len() == 32 && first.chars().all(|it| it.is_ascii_alphanumeric()));
        for recipe in [json!({"length": 40}), json!({"version": 1}), json!({}), json!({"version": 2})] {
            set_generate(&mut sim, address, recipe);
            assert_eq!(
                (apply_for_generation(&mut sim, address).await, password(&sim.aws)),
                (json!(1), first.clone())
            );
        }
        set_generate(&mut sim, address, json!({"version": unknown(2)}));
        sim.apply().await.expect_success();
        assert_eq!((sim.state(address)["generation"].take(), password(&sim.aws)), (json!(1), first));

        sim.aws.rotate_secret("db", r#"{"password":"rotated"}"#);
        set_generate(&mut sim, address, json!({"version": 2}));
        sim.plan().await.assert_empty();
        set_generate(&mut sim, address, json!({"version": 3, "length": 40}));
        assert_eq!((apply_for_generation(&mut sim, address).await, password(&sim.aws).len()), (json!(2), 40));
    }
}

#[tokio::test(start_paused = true)]
async fn a_live_password_stays_through_a_create_an_import_a_rename_and_a_destroy() {
    for address in [VERSION, FIELDS] {
        for is_imported in [false, true] {
            let mut sim = existing(Some(r#"{"password":"theirs"}"#));
            set_generate(&mut sim, address, json!({"version": 1}));
            sim.patch(address, json!({"overwrite_existing": true}));
            if is_imported {
                sim.import(address, "db").await.expect_success();
            }
            sim.clone().plan().await.expect_success().assert_no_warnings();
            assert_eq!(apply_for_generation(&mut sim, address).await, 1);
            sim.destroy().await.expect_success();
            assert_no_writes(&sim.aws);
        }
        let mut sim = existing(None);
        set_generate(&mut sim, address, json!({}));
        let mut sim = applied(sim).await;
        sim.replace(address).await.expect_success();
        let plan = sim.rename(address, &format!("{address}_renamed")).plan().await;
        for (mut sim, report) in sim.apply_in_every_order(plan.expect_success()).await {
            report.expect_success().assert_no_warnings();
            sim.destroy().await.expect_success();
            assert_no_writes(&sim.aws);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_generated_member_is_renewed_separately() {
    let mut sim = existing(None);
    let blocks = |a, b| json!({"generate": [{"name": "a", "version": a}, {"name": "b", "version": b}]});
    set_for_secret(&mut sim, FIELDS, json!({"generate": {"name": "a", "version": 1}}));
    assert_eq!(apply_for_generation(&mut sim, FIELDS).await, 1);
    let a = members(&sim.aws)["a"].take();
    assert_eq!(apply_for_generation(sim.patch(FIELDS, blocks(1, 1)), FIELDS).await, 2);
    let b = members(&sim.aws)["b"].take();
    assert_eq!(apply_for_generation(sim.patch(FIELDS, blocks(1, 2)), FIELDS).await, 3);
    assert_eq!(apply_for_generation(sim.patch(FIELDS, json!({"settings": {"port": 1}})), FIELDS).await, 3);
    assert!(members(&sim.aws)["a"] == a && members(&sim.aws)["b"] != b && a != b);

    sim.aws.rotate_secret("db", &json!({"a": a, "port": 1}).to_string());
    assert_eq!(apply_for_generation(&mut sim, FIELDS).await, 4);
    let b = members(&sim.aws)["b"].take();
    assert_eq!(apply_for_generation(sim.patch(FIELDS, json!({"generate": null})), FIELDS).await, 4);
    sim.destroy().await.expect_success();
    assert!(b.is_string());
    assert_eq!(members(&sim.aws), json!({"a": a, "b": b}));
}

#[tokio::test(start_paused = true)]
async fn every_attempt_of_one_apply_sends_the_same_password() {
    let mut sim = existing(Some("{}"));
    set_generate(&mut sim, FIELDS, json!({}));
    sim.aws.before(When::next("PutSecretValue"), |aws| _ = aws.rotate_secret("db", r#"{"host":"a"}"#));
    sim.aws.inject(When::next("PutSecretValue"), Fault::ReplyLost);
    converge(&mut sim).await;
    let versions = call_outside(&sim.aws, "ListSecretVersionIds", json!({"IncludeDeprecated": true}));
    let values = versions["Versions"].as_array().unwrap().iter().map(|version| {
        call_outside(&sim.aws, "GetSecretValue", json!({"VersionId": version["VersionId"]})).to_string()
    });
    let ours = Vec::from_iter(values.filter(|value| value.contains("password")));
    assert!(ours.len() == 2 && ours.iter().all(|value| value.contains(&password(&sim.aws))));
}

#[tokio::test(start_paused = true)]
async fn the_generation_rises_although_the_apply_that_made_the_password_failed() {
    for address in [VERSION, FIELDS] {
        let mut sim = existing(None);
        set_generate(&mut sim, address, json!({"version": 1}));
        let mut sim = applied(sim).await;
        let first = password(&sim.aws);
        set_generate(&mut sim, address, json!({"version": 2}));
        sim.aws.inject(When::always("UpdateSecretVersionStage"), Fault::ReplyLost);
        assert!(!sim.apply().await.errors.is_empty());
        sim.aws.clear_faults();
        set_generate(&mut sim, address, json!({"version": 1}));
        converge(&mut sim).await;
        assert!(password(&sim.aws) != first && sim.state(address)["generation"] == 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_plain_password_that_generate_takes_over_stays_and_becomes_data() {
    for (address, plain) in [
        (VERSION, json!({"secret_string": "marker"})),
        (FIELDS, json!({"fields": {"password": "marker"}})),
        (FIELDS, json!({"settings": {"password": "marker"}})),
    ] {
        let mut sim = existing(None);
        set_for_secret(&mut sim, address, plain);
        let mut sim = applied(sim).await;
        set_generate(&mut sim, address, json!({}));
        assert_eq!(apply_for_generation(&mut sim, address).await, 1);
        sim.destroy().await.expect_success();
        assert!(password(&sim.aws) == "marker" && !is_marked_plain(&sim.aws));
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_does_not_replace_a_generated_value() {
    let mut sim = applied(with_version(json!({"generate": {}}))).await;
    for form in ["secret_string", "secret_string_wo"] {
        let edit = json!({"generate": null, form: "other"});
        sim.clone().patch(VERSION, edit).plan().await.assert_error("overwrite_existing");
    }
    converge(
        sim.patch(VERSION, json!({"generate": null, "secret_string": "other", "overwrite_existing": true})),
    )
    .await;
    assert_eq!(live_value(&sim.aws), "other");
}

#[tokio::test(start_paused = true)]
async fn an_invalid_generate_block_is_refused_at_plan() {
    for (recipe, advice) in [
        (json!({"length": 0}), "4096"),
        (json!({"length": 8, "min_lower": 5, "min_numeric": 4}), "add up to 9"),
        (json!({"special": false, "min_special": 1}), "`min_special`"),
        (json!({"exclude_characters": "0123456789", "min_numeric": 1}), "`min_numeric`"),
        (json!({"lower": false, "upper": false, "numeric": false}), "Fewer than two"),
        (json!({"override_special": "a!"}), "not ASCII punctuation"),
    ] {
        for address in [VERSION, FIELDS] {
            let mut sim = existing(None);
            set_generate(&mut sim, address, recipe.clone());
            sim.plan().await.assert_error(advice);
        }
    }
    for (address, arguments, advice) in [
        (VERSION, json!({"generate": {}, "secret_string": "a"}), "exactly one"),
        (VERSION, json!({"generate": {}, "on_external_change": "restore"}), "none to restore"),
        (VERSION, json!({"generate": {}, "version_stages": ["blue"]}), "Add AWSCURRENT"),
        (FIELDS, json!({"generate": {"name": "a"}, "settings": {"a": 1}}), "set twice"),
        (FIELDS, json!({"generate": [{"name": "a"}, {"name": "a"}]}), "set twice"),
        (FIELDS, json!({"generate": {"name": ""}}), "a name"),
    ] {
        let mut sim = existing(None);
        set_for_secret(&mut sim, address, arguments);
        sim.plan().await.assert_error(advice);
    }
}

both_clis! {
    fn the_database_of_the_example_gets_the_password_that_the_secret_has(cli: Cli) {
        let mut ws = Workspace::new(cli);
        ws.example("database-login");
        let aws = ws.aws.clone();
        let stored = || aws.live_value("example/login").unwrap().parse::<Json>().unwrap()["password"].take();
        let given = || json!(aws.live_value("example/stand-in-database"));
        ws.apply().expect_success().assert_no_warnings();
        let first = stored();
        assert_eq!(given(), first);

        // The secret is written, and the database is not.
        ws.edit("main.tf", "version = 1", "version = 2");
        ws.aws.inject(When::always("PutSecretValue").skipping(1), Fault::Denied);
        ws.apply().assert_error("PutSecretValue");
        ws.aws.clear_faults();
        let second = stored();
        assert!(second != first && given() == first);
        ws.run(&["plan", "-out=plan.bin"]).expect_success();
        let applied = ws.env("TF_LOG", "trace").run(&["apply", "plan.bin"]).expect_success();
        ws.unset_env("TF_LOG");
        assert!(stored() == second && given() == second);
        let second = second.as_str().unwrap();
        applied.assert_never_says(second);
        assert!(!unzipped_plan(&ws).contains(second) && !ws.read("terraform.tfstate").contains(second));

        for turn in 1..=2 {
            let value = aws.live_value("example/login").unwrap();
            aws.rotate_secret("example/login", &value.replace(stored().as_str().unwrap(), &format!("rotated-{turn}")));
        }
        assert!(!aws.evict_versions("example/login").is_empty());
        ws.plan().assert_empty();
        ws.run(&["plan", "-destroy"]).expect_success();

        // The guide's addition for a secret that is replaced.
        let offset = "login.generation + parseint(substr(sha1(hardened_secretsmanager_secret.login.arn), 0, 6), 16)";
        ws.edit("main.tf", "login.generation", offset);
        ws.run(&["apply", "-auto-approve", "-replace=hardened_secretsmanager_secret.login"]).expect_success();
        assert!(stored() == given() && stored() != "rotated-2");
        ws.destroy().expect_success();
    }

    // `terraform_data` stands for `random_password`, which keeps its result in the state in the same way.
    fn a_password_from_the_state_moves_to_generate(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.aws.secrets("CreateSecret", json!({"Name": "db"})).unwrap();
        ws.config(r#"
            resource "terraform_data" "password" { input = "marker" }
            resource "hardened_secretsmanager_secret_version" "db" {
              secret_id     = "db"
              secret_string = jsonencode({ host = "a", password = terraform_data.password.output })
            }
        "#);
        ws.apply().expect_success();
        ws.config(r#"
            resource "hardened_secretsmanager_secret_fields" "db" {
              secret_id = "db"
              settings  = { host = "a" }
              generate { name = "password" }
            }
        "#);
        ws.apply().expect_success();
        ws.plan().assert_empty();
        assert_eq!(members(&ws.aws), json!({"host": "a", "password": "marker"}));
        assert!(!ws.read("terraform.tfstate").contains("marker") && !is_marked_plain(&ws.aws));
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_password_gets_the_configured_labels() {
    let mut sim = existing(None);
    for version in [1, 2] {
        set_generate(&mut sim, VERSION, json!({"version": version}));
        sim.patch(VERSION, json!({"version_stages": ["AWSCURRENT", "blue"]}));
        assert_eq!(apply_for_generation(&mut sim, VERSION).await, version);
        assert_eq!(value_with_label(&sim.aws, "blue"), Some(live_value(&sim.aws)));
    }
}
