//! Checks that every configuration in `examples/` is formatted, applies, plans empty and destroys.

use std::{fs, thread};

use aws_standin::{Group, Instance};

use crate::rig::{Cli, Workspace, repository};

/// The folders directly under `examples/<parent>` that hold a configuration.
pub fn examples_in(parent: &str) -> Vec<String> {
    let entries = fs::read_dir(repository("examples").join(parent)).into_iter().flatten().map(Result::unwrap);
    let examples = entries.filter(|entry| entry.path().join("main.tf").exists());
    let mut names: Vec<_> = examples.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// `inspect` runs while the example's resources exist. One example's failure does not hide another's.
fn run_each(cli: Cli, parent: &str, inspect: fn(&Workspace)) {
    let fails = |name: &String| {
        let example = format!("./{parent}/{name}");
        let thread = thread::Builder::new().name(name.clone());
        thread.spawn(move || run(cli, &example, inspect)).unwrap().join().is_err()
    };
    let names = examples_in(parent);
    assert!(!names.is_empty(), "examples/{parent} holds no example");
    let failed: Vec<_> = names.into_iter().filter(fails).collect();
    assert!(failed.is_empty(), "these in examples/{parent} failed: {failed:?}");
}

fn run(cli: Cli, example: &str, inspect: fn(&Workspace)) {
    let mut ws = Workspace::new(cli);
    ws.env("TF_VAR_key_material", "A".repeat(43) + "=");
    ws.aws.add_group(Group::new("web").instance(Instance::new().public()).instances(2));
    ws.example(example);
    if ws.read("main.tf").contains("password.encrypted") {
        write_encrypted_password(&ws, "first-password");
    }
    ws.run(&["fmt", "-check", "-diff"]).expect_success();
    ws.apply().expect_success();
    ws.plan().assert_empty();
    inspect(&ws);
    ws.destroy().expect_success();
}

/// Writes the file that the examples of `hardened_kms_secrets` tell the user to create.
pub fn write_encrypted_password(ws: &Workspace, password: &str) {
    let key = ws.aws.kms("CreateKey", serde_json::json!({})).unwrap();
    let (key, context) =
        (key["KeyMetadata"]["KeyId"].as_str().unwrap(), serde_json::json!({"app": "orders"}));
    ws.write("password.encrypted", &(ws.aws.encrypt(key, password.as_bytes(), context) + "\n"));
}

both_clis! {
    fn complete_configurations(cli: Cli) {
        run_each(cli, "", |_| {});
    }

    fn resources(cli: Cli) {
        run_each(cli, "resources", |_| {});
    }

    fn data_sources(cli: Cli) {
        run_each(cli, "data-sources", |_| {});
    }

    fn ephemeral_resources(cli: Cli) {
        run_each(cli, "ephemeral-resources", |_| {});
    }

    fn functions(cli: Cli) {
        run_each(cli, "functions", |_| {});
    }
}

/// OpenTofu has no `query`.
#[test]
fn list_resources() {
    run_each(Cli::Terraform, "list-resources", |ws| {
        ws.run(&["query", "-json"]).expect_success().assert_says("list_resource_found");
    });
}

/// OpenTofu has no actions. Each example gives the command that invokes its own.
#[test]
fn actions() {
    run_each(Cli::Terraform, "actions", |ws| {
        let config = ws.read("main.tf");
        let invoke = config.lines().find_map(|line| line.strip_prefix("# terraform apply ")).unwrap();
        ws.run(&["apply", "-auto-approve", invoke]).expect_success().assert_says("1 invoked");
    });
}
