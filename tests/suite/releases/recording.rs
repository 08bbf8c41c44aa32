//! Recording this build as a release.

use std::path::Path;
use std::{env, fs};

use serde::Serialize;
use serde_json::json;
use tempfile::TempDir;

use super::account::{Write, respell_policies};
use super::estate::{Estate, filled_in};
use super::states::Recorded;
use super::{FIXTURES, schema};
use crate::rig::{Cli, Workspace, repository};

/// Confirming a write takes two seconds of waiting, so all go at once.
const APPLY: [&str; 3] = ["apply", "-auto-approve", "-parallelism=64"];

fn record(cli: Cli, release: &Path) {
    let (ws, mut estate) = (Workspace::new(cli), Estate::first());
    let take_writes = || {
        let succeeded = ws.aws.take_calls().into_iter().filter(|call| call.is_write && call.error.is_none());
        Vec::from_iter(succeeded.map(Write::of))
    };
    respell_policies(&ws.aws);
    ws.write("main.tf.json", &estate.file());
    ws.run(&APPLY).expect_success();
    let mut writes = take_writes();
    writes.extend(Estate::meanwhile(&ws.aws));

    let import = |(address, ids): (&String, &Vec<String>)| json!({"to": address, "id": filled_in(&ids[0], |address, name| ws.state(address)[name].take())});
    let imports = json!({"import": Vec::from_iter(estate.import_ids.iter().map(import))});
    ws.write("imports.tf.json", &imports.to_string());
    ws.run(&Vec::from_iter(["state", "rm"].into_iter().chain(estate.import_ids.keys().map(String::as_str))))
        .expect_success();
    estate.edit();
    ws.write("main.tf.json", &estate.file());
    ws.run(&APPLY).expect_success().assert_says("imported, 0 added").assert_says("0 destroyed");
    writes.extend(take_writes());

    let folder = release.join(cli.name());
    fs::create_dir_all(&folder).unwrap();
    save(&release.join("estate.json"), &estate);
    let lines = Vec::from_iter(writes.iter().map(|write| serde_json::to_string(write).unwrap()));
    fs::write(folder.join("writes.json"), format!("[\n{}\n]\n", lines.join(",\n"))).unwrap();
    fs::copy(ws.path("terraform.tfstate"), folder.join("state.json")).unwrap();
}

fn save(path: &Path, value: &impl Serialize) {
    fs::write(path, serde_json::to_string_pretty(value).unwrap() + "\n").unwrap();
}

/// With `RECORD_RELEASE` set, the recording is kept, under this build's version.
#[test]
fn this_build_can_be_recorded() {
    let (scratch, keeps) = (TempDir::new().unwrap(), env::var_os("RECORD_RELEASE").is_some());
    let parent = if keeps { repository(FIXTURES) } else { scratch.path().to_owned() };
    let release = parent.join(env!("CARGO_PKG_VERSION"));
    assert!(!release.exists(), "{} is recorded already. Raise the version in Cargo.toml.", release.display());
    for &cli in if keeps { &[Cli::Terraform, Cli::Tofu][..] } else { &[Cli::Terraform] } {
        record(cli, &release);
        Recorded::open(&release, cli).assert_plans_empty_under(cli);
    }
    if keeps {
        save(&release.join("schema.json"), &schema::served());
    }
}
