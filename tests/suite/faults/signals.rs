//! Sends real signals to a real CLI while it creates a key, and checks that the key is not lost.

use std::time::Duration;

use aws_standin::{Fault, When};
use nix::sys::signal::Signal;
use serde_json::json;
use terraform_provider_hardened::aws::tags::CREATION_MARKER;

use crate::rig::{Cli, Output, Workspace, text_or_empty};

const KEY: &str = "hardened_kms_key.k";

fn workspace(cli: Cli) -> Workspace {
    let ws = Workspace::new(cli);
    ws.config(r#"resource "hardened_kms_key" "k" { enable_key_rotation = true }"#);
    ws
}

/// Starts an apply, and signals its process group once AWS has received a call of `operation`.
fn signal_at(ws: &Workspace, operation: &str, signal: Signal) -> Output {
    let mut apply = ws.spawn(&["apply", "-auto-approve"]);
    apply.wait_until(|_| ws.aws.count(operation) > 0);
    apply.signal(signal);
    apply.wait()
}

/// Signals during CreateKey, whose reply comes late.
fn signal_during_create(ws: &Workspace, signal: Signal) -> Output {
    ws.aws.inject(When::next("CreateKey"), Fault::DelayReply(Duration::from_secs(5)));
    signal_at(ws, "CreateKey", signal)
}

#[track_caller]
fn assert_the_only_key_is_recorded(ws: &Workspace) {
    let arns: Vec<_> = ws.aws.keys().iter().map(|key| key["Arn"].clone()).collect();
    assert_eq!(arns, [ws.state(KEY)["arn"].clone()]);
    assert!(!ws.is_tainted(KEY));
}

#[track_caller]
fn assert_rotation_is_left_to_do(ws: &Workspace) {
    assert_the_only_key_is_recorded(ws);
    ws.plan()
        .expect_success()
        .assert_says("enable_key_rotation = false -> true")
        .assert_says("0 to add, 1 to change, 0 to destroy");
}

both_clis! {
    fn ctrl_c_during_create_key_records_the_key(cli: Cli) {
        let ws = workspace(cli);
        signal_during_create(&ws, Signal::SIGINT).assert_warning("was created, but not finished");
        assert_rotation_is_left_to_do(&ws);
    }

    fn sigterm_during_create_key_records_the_key(cli: Cli) {
        let ws = workspace(cli);
        signal_during_create(&ws, Signal::SIGTERM);
        assert_rotation_is_left_to_do(&ws);
    }

    fn ctrl_c_during_the_wait_records_the_key(cli: Cli) {
        let ws = workspace(cli);
        ws.aws.lag(Duration::from_hours(1));
        signal_at(&ws, "GetKeyRotationStatus", Signal::SIGINT).assert_warning("Could not confirm");
        assert_the_only_key_is_recorded(&ws);
        ws.aws.lag(Duration::ZERO);
        ws.plan().assert_empty();
    }

    fn a_lost_reply_to_create_key_makes_one_key(cli: Cli) {
        let ws = workspace(cli);
        ws.aws.inject(When::next("CreateKey"), Fault::ReplyLost);
        ws.apply().expect_success().assert_no_warnings();
        assert_the_only_key_is_recorded(&ws);
    }

    fn after_kill_9_the_marker_tag_leads_to_the_key(cli: Cli) {
        let ws = workspace(cli);
        ws.aws.kms("CreateKey", json!({})).unwrap();
        assert!(!signal_during_create(&ws, Signal::SIGKILL).succeeded());

        let is_marked = |id: &String| {
            let reply = ws.aws.kms("ListResourceTags", json!({"KeyId": id})).unwrap();
            reply["Tags"].as_array().unwrap().iter().any(|tag| tag["TagKey"] == CREATION_MARKER)
        };
        let marked: Vec<_> = ws.aws.keys().iter().map(|key| text_or_empty(&key["KeyId"])).filter(is_marked).collect();
        let [id] = &marked[..] else { panic!("the marked keys are {marked:?}") };
        ws.import(KEY, id).expect_success();
        ws.apply().expect_success().assert_says("0 added, 1 changed, 0 destroyed");
        assert_eq!((ws.aws.keys().len(), text_or_empty(&ws.state(KEY)["id"])), (2, id.clone()));
    }
}
