//! Checks import by id and by identity, generated configuration, and `terraform query`.

use std::fs;

use serde_json::json;

use super::estate::{assert_no_writes, estate, hardened_only, id_line, import_block, renamed, resources};
use crate::rig::{Cli, Workspace};

const FIELDS: &str = r#"
resource "hardened_secretsmanager_secret_fields" "app" {
  secret_id = "shared"
  fields    = { host = "db.internal" }
}
"#;

/// AWS cannot report these arguments, and a secret's value is not read, so an import plans to record them.
const RECORDED_BY_AN_UPDATE: [&str; 5] = [
    "hardened_kms_key.app",
    "hardened_secretsmanager_secret_fields.app",
    "hardened_secretsmanager_secret_rotation.app",
    "hardened_secretsmanager_secret_version.app",
    "hardened_secretsmanager_secret_version.app_rotated",
];

/// Creates one resource of every type and deletes the state. Returns an `import` block for each, built with
/// `line`.
fn unmanaged(cli: Cli, line: fn(&Workspace, &str, &str) -> String) -> (Workspace, String) {
    let (ws, hcl) = (hardened_only(cli), renamed(&estate("app")) + FIELDS);
    ws.aws.secrets("CreateSecret", json!({"Name": "shared", "SecretString": r#"{"password":"p"}"#})).unwrap();
    ws.config(&hcl);
    ws.apply().expect_success();
    let imports = resources(&hcl).map(|(ty, name)| import_block(ty, name, &line(&ws, ty, name))).collect();
    fs::remove_file(ws.path("terraform.tfstate")).unwrap();
    ws.aws.take_calls();
    (ws, imports)
}

fn identity_line(ws: &Workspace, ty: &str, name: &str) -> String {
    let state = ws.state_json();
    let resource =
        state["resources"].as_array().unwrap().iter().find(|it| it["type"] == ty && it["name"] == name);
    format!("identity = {}", resource.unwrap()["instances"][0]["identity"])
}

fn assert_imports(ws: &Workspace, imports: &str) {
    ws.write("imports.tf", imports);
    let plan = ws.plan_json();
    let changes = plan["resource_changes"].as_array().unwrap();
    assert!(changes.iter().all(|it| it["change"]["importing"].is_object()));
    let changed = changes.iter().filter(|it| it["change"]["actions"] != json!(["no-op"]));
    let changed = Vec::from_iter(changed.map(|it| json!([it["address"], it["change"]["actions"]])));
    assert_eq!(changed, RECORDED_BY_AN_UPDATE.map(|address| json!([address, ["update"]])));
    assert_imports_without_writes(ws);
}

/// Asserts that the apply imports without writing to AWS, and that the next plan is empty.
#[track_caller]
fn assert_imports_without_writes(ws: &Workspace) {
    ws.apply().expect_success().assert_says("imported, 0 added").assert_says("0 destroyed");
    ws.plan().assert_empty();
    assert_no_writes(ws);
}

both_clis! {
    fn every_type_imports_by_id(cli: Cli) {
        let (ws, imports) = unmanaged(cli, id_line);
        assert_imports(&ws, &imports);
    }

    fn generated_configuration_applies(cli: Cli) {
        let (ws, imports) = unmanaged(cli, id_line);
        let replica = "to = hardened_kms_replica_key.app\n";
        ws.config(&imports.replace(replica, &format!("{replica}  provider = hardened.west\n")));
        ws.run(&["plan", "-generate-config-out=generated.tf"]).expect_success().assert_says("13 to import, 0 to add, 0 to change");
        assert_imports_without_writes(&ws);
    }
}

/// OpenTofu 1.11 has no identities, and no `query`.
#[test]
fn every_type_imports_by_identity() {
    let (ws, imports) = unmanaged(Cli::Terraform, identity_line);
    assert_imports(&ws, &imports);
}

#[test]
fn a_query_finds_every_page_and_its_configuration_applies() {
    let ws = Workspace::new(Cli::Terraform);
    for number in 0..5 {
        let key = ws.aws.kms("CreateKey", json!({"Tags": [{"TagKey": "n", "TagValue": "v"}]})).unwrap();
        let key = &key["KeyMetadata"]["KeyId"];
        ws.aws
            .kms("CreateAlias", json!({"AliasName": format!("alias/a{number}"), "TargetKeyId": key}))
            .unwrap();
        ws.aws
            .secrets("CreateSecret", json!({"Name": format!("s{number}"), "SecretString": "hidden"}))
            .unwrap();
    }
    ws.aws.page_size(2);
    ws.aws.short_pages();
    let list = |ty| format!("list \"{ty}\" \"all\" {{\n  provider = hardened\n}}\n");
    let types = ["hardened_kms_key", "aws_kms_alias", "hardened_secretsmanager_secret"];
    ws.write("main.tfquery.hcl", &types.map(list).concat());

    let found = ws.run(&["query", "-generate-config-out=generated.tf"]).expect_success().assert_no_warnings();
    for ty in types {
        assert_eq!(found.stdout.matches(&format!("list.{ty}.all")).count(), 5, "{found}");
    }
    assert!(["ListKeys", "ListAliases", "ListSecrets"].iter().all(|list| ws.aws.count(list) >= 3));
    ws.plan()
        .expect_success()
        .assert_says("15 to import, 0 to add, 0 to change, 0 to destroy")
        .assert_no_warnings();
    assert_imports_without_writes(&ws);
}
