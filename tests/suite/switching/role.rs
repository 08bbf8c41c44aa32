//! Checks that a role with only the permissions that hashicorp/aws needs is enough for this provider.

use std::collections::{BTreeMap, BTreeSet};

use super::estate::{estate, hardened_only, switched, with_hashicorp_aws};
use super::fixture;
use crate::rig::{Cli, Workspace};

/// The IAM actions of each stage of a lifecycle.
type Actions = BTreeMap<String, BTreeSet<String>>;

pub fn recorded_actions() -> Actions {
    fixture("actions.json")
}

/// Creates, changes and destroys the estate. `after` is given the name of each stage.
fn run_lifecycle(ws: &Workspace, hcl: &str, mut after: impl FnMut(&str)) {
    ws.config(hcl);
    ws.apply().expect_success();
    after("create");
    ws.plan().assert_empty().assert_no_warnings();
    after("refresh");
    ws.config(&hcl.replace("first", "second"));
    ws.edit("main.tf", "enable_key_rotation     = true", "is_enabled = true");
    ws.edit("main.tf", "target_key_id = aws_kms_key.app.", "target_key_id = aws_kms_key.app_bare.");
    ws.edit("main.tf", "secret_string_wo_version = 1", "secret_string_wo_version = 2");
    ws.edit("main.tf", "eu-west-1", "eu-west-2");
    ws.apply().expect_success();
    after("update");
    assert_eq!(ws.aws.live_value("app").as_deref(), Some("second"));
    ws.destroy().expect_success();
    after("destroy");
}

#[test]
fn the_recorded_actions_are_those_that_hashicorp_aws_calls() {
    let (ws, mut actions) = (with_hashicorp_aws(Cli::Terraform), Actions::new());
    run_lifecycle(&ws, &estate("app"), |stage| {
        let called = ws.aws.take_calls().into_iter().flat_map(|call| call.actions);
        actions.insert(stage.to_owned(), called.collect());
    });
    assert!(actions == recorded_actions(), "it called {}", serde_json::to_string_pretty(&actions).unwrap());
}

#[test]
fn the_recorded_actions_are_enough_for_a_whole_lifecycle() {
    let ws = hardened_only(Cli::Terraform);
    ws.aws.allow_only(recorded_actions().into_values().flatten());
    run_lifecycle(&ws, &switched(&estate("app")), |_| ());
    // Both are optional, as the guide says. Without them a destroy cannot report the last use, and a first
    // version keeps a harmless label.
    let denied =
        ws.aws.calls().into_iter().filter(|call| call.error.as_deref() == Some("AccessDeniedException"));
    assert_eq!(
        BTreeSet::from_iter(denied.map(|call| call.operation)),
        ["GetKeyLastUsage".into(), "UpdateSecretVersionStage".into()].into()
    );
    assert_eq!(ws.state_json()["resources"], serde_json::json!([]));
}
