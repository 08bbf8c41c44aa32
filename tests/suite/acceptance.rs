//! The guards of `scripts/acceptance --account`, with the stand-in as that account. `.ci/run` runs its checks.

use aws_standin::{ACCOUNT, Fault, When};
use serde_json::json;

use crate::rig::{Cli, Running, Workspace, repository, stripped_binary, tool};

fn start(ws: &Workspace, account: &str, typed: &str, only: &[&str]) -> Running {
    let mut command = ws.command("sh");
    command
        .args(["-c", r#"echo "$0" | "$@""#, typed])
        .arg(tool("python"))
        .arg(repository("scripts/acceptance"));
    command.args(["--account", account, "--provider"]).arg(stripped_binary()).arg("--only").args(only);
    Running::start(command)
}

#[test]
fn nothing_is_made_in_another_account_or_without_consent() {
    let ws = Workspace::new(Cli::Terraform);
    let other = start(&ws, "999999999999", "999999999999", &["kms"]).wait();
    assert!(!other.assert_says("the credentials are for the account 111122223333").succeeded());
    let declined = start(&ws, ACCOUNT, "yes", &["kms"]).wait();
    assert!(!declined.assert_says("US dollar").assert_says("Nothing was made").succeeded());
    assert_eq!(ws.aws.calls().len(), ws.aws.count("GetCallerIdentity"));
}

#[test]
fn a_run_that_fails_removes_what_it_made_and_nothing_else() {
    let ws = Workspace::new(Cli::Terraform);
    let theirs = ws.aws.kms("CreateKey", json!({})).unwrap()["KeyMetadata"]["KeyId"].take();
    ws.aws.kms("CreateAlias", json!({"AliasName": "alias/orders", "TargetKeyId": theirs})).unwrap();
    ws.aws.secrets("CreateSecret", json!({"Name": "orders/database", "SecretString": "theirs"})).unwrap();
    // Both examples fail at their first step, which leaves a key, and a secret that has no value.
    for operation in ["CreateAlias", "PutSecretValue"] {
        ws.aws.inject(When::always(operation), Fault::error("ValidationException", "Out of order"));
    }

    let run =
        start(&ws, ACCOUNT, ACCOUNT, &["resources/kms_alias", "resources/secretsmanager_secret_fields"]);
    let output =
        run.wait().assert_says("FAILS   resources/kms_alias: create").assert_says("works   cleaning up");
    assert!(!output.succeeded());

    let keys = ws.aws.kms("ListKeys", json!({})).unwrap();
    assert!(keys["Keys"].as_array().unwrap().len() > 1);
    for key in keys["Keys"].as_array().unwrap() {
        let state =
            &ws.aws.kms("DescribeKey", json!({"KeyId": key["KeyId"]})).unwrap()["KeyMetadata"]["KeyState"];
        assert_eq!(state, if key["KeyId"] == theirs { "Enabled" } else { "PendingDeletion" });
    }
    let secrets = ws.aws.secrets("ListSecrets", json!({})).unwrap();
    assert_eq!((ws.aws.count("CreateSecret"), secrets["SecretList"].as_array().unwrap().len()), (1, 1));
    assert_eq!(ws.aws.live_value("orders/database").as_deref(), Some("theirs"));
    ws.aws.kms("DescribeKey", json!({"KeyId": "alias/orders"})).unwrap();
}
