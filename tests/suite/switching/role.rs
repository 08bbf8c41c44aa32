//! A role that was cut to fit hashicorp/aws is enough.

use std::collections::{BTreeMap, BTreeSet};

use super::estate::{alone, estate, switched, with_peer};
use super::recorded;
use crate::rig::{Cli, Workspace};

/// The IAM actions of each stage of a lifecycle.
type Actions = BTreeMap<String, BTreeSet<String>>;

pub fn peer_actions() -> Actions {
    recorded("actions.json")
}

/// Creates, changes and destroys the estate. `after` is given the name of each stage.
fn live_through(ws: &Workspace, hcl: &str, mut after: impl FnMut(&str)) {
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
fn the_recorded_actions_are_those_of_the_peer() {
    let (ws, mut actions) = (with_peer(Cli::Terraform), Actions::new());
    live_through(&ws, &estate("app"), |stage| {
        let called = ws.aws.take_calls().into_iter().flat_map(|call| call.actions);
        actions.insert(stage.to_owned(), called.collect());
    });
    assert!(actions == peer_actions(), "it called {}", serde_json::to_string_pretty(&actions).unwrap());
}

#[test]
fn those_actions_are_enough_for_a_whole_lifecycle() {
    let ws = alone(Cli::Terraform);
    ws.aws.allow_only(peer_actions().into_values().flatten());
    live_through(&ws, &switched(&estate("app")), |_| ());
    // Without these a destroy gives no last use, and a first version keeps a harmless label, as the guide says.
    let denied =
        ws.aws.calls().into_iter().filter(|call| call.error.as_deref() == Some("AccessDeniedException"));
    assert_eq!(
        BTreeSet::from_iter(denied.map(|call| call.operation)),
        ["GetKeyLastUsage".into(), "UpdateSecretVersionStage".into()].into()
    );
    assert_eq!(ws.state_json()["resources"], serde_json::json!([]));
}
