//! Which labels `version_stages` attaches, moves and removes.

use super::*;
use crate::rig::Action;

const NEXT: &str = "hardened_secretsmanager_secret_version.next";

async fn labelled(stages: Json) -> Sim {
    applied(with_version(json!({"secret_string": "first", "version_stages": stages}))).await
}

fn put(aws: &Aws, value: &str, stages: Json) {
    call_outside(aws, "PutSecretValue", json!({"SecretString": value, "VersionStages": stages}));
}

#[tokio::test(start_paused = true)]
async fn changing_labels_after_a_rotation_does_not_move_awscurrent() {
    for stages in [json!(null), json!(["AWSCURRENT"]), json!(["AWSCURRENT", "blue"])] {
        let mut sim = labelled(stages).await;
        sim.aws.rotate_secret("db", "rotated");
        converge(sim.patch(VERSION, json!({"version_stages": ["AWSCURRENT", "green"]}))).await;
        assert_eq!(
            (value_with_label(&sim.aws, "green"), value_with_label(&sim.aws, "blue")),
            (Some("first".into()), None)
        );
        assert_eq!((live_value(&sim.aws), sim.aws.count("PutSecretValue")), ("rotated".into(), 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_value_takes_the_labels_along() {
    let mut sim = labelled(json!(["AWSCURRENT", "blue", "old"])).await;
    let arguments = json!({"secret_string": "second", "version_stages": ["AWSCURRENT", "blue"]});
    converge(sim.patch(VERSION, arguments)).await;
    assert_eq!(
        (value_with_label(&sim.aws, "blue"), value_with_label(&sim.aws, "old")),
        (Some("second".into()), None)
    );
}

#[tokio::test(start_paused = true)]
async fn destroy_takes_off_only_the_labels_that_are_still_ours() {
    let mut sim = labelled(json!(["AWSCURRENT", "blue", "green"])).await;
    let ours = sim.state(VERSION)["version_id"].take();
    call_outside(
        &sim.aws,
        "UpdateSecretVersionStage",
        json!({"VersionStage": "audit", "MoveToVersionId": ours}),
    );
    put(&sim.aws, "theirs", json!(["green"]));
    sim.plan().await.assert_empty();
    sim.remove(VERSION).apply().await.expect_success();
    let values = ["AWSCURRENT", "audit", "blue", "green"]
        .map(|label| value_with_label(&sim.aws, label).unwrap_or_default());
    assert_eq!(values, ["first", "first", "", "theirs"]);
}

#[tokio::test(start_paused = true)]
async fn restore_takes_a_label_back() {
    let mut sim = labelled(json!(["AWSCURRENT", "blue"])).await;
    converge(sim.patch(VERSION, json!({"on_external_change": "restore"}))).await;
    put(&sim.aws, "theirs", json!(["blue"]));
    converge(&mut sim).await;
    assert_eq!(
        (value_with_label(&sim.aws, "blue"), sim.aws.count("PutSecretValue")),
        (Some("first".into()), 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_staged_version_goes_live_when_asked_and_leaves_rotation_unblocked() {
    for label in ["blue", "AWSPENDING"] {
        let mut sim = existing(Some("first"));
        sim.aws.start_rotation("db", "rotated");
        sim.aws.finish_rotation("db");
        set_for_secret(&mut sim, NEXT, json!({"secret_string": "next", "version_stages": [label]}));
        let mut sim = applied(sim).await;
        assert_eq!(live_value(&sim.aws), "rotated");
        sim.patch(NEXT, json!({"version_stages": ["AWSCURRENT"]}));
        sim.plan().await.assert_error("overwrite_existing");
        sim.patch(NEXT, json!({"overwrite_existing": true})).plan().await.assert_action(NEXT, Action::Update);
        converge(&mut sim).await;
        assert_eq!((live_value(&sim.aws), value_with_label(&sim.aws, "AWSPENDING")), ("next".into(), None));
    }
}

#[tokio::test(start_paused = true)]
async fn a_staged_version_takes_over_from_a_plain_value_of_its_own_state_only() {
    let staged = json!({"secret_string": "next", "version_stages": ["blue"]});
    let promoted = json!({"version_stages": ["AWSCURRENT"]});
    let mut first = existing(None);
    set_for_secret(&mut first, VERSION, json!({"secret_string": "first"}));
    let mut first = applied(first).await;

    let mut other = Sim::on(&first.aws);
    set_for_secret(&mut other, NEXT, staged.clone());
    let mut other = applied(other).await;
    other.patch(NEXT, promoted.clone()).apply().await.assert_error("overwrite_existing");
    assert_eq!(live_value(&first.aws), "first");

    set_for_secret(&mut first, NEXT, staged);
    let mut first = applied(first).await;
    converge(first.patch(NEXT, promoted)).await;
    assert_eq!(live_value(&first.aws), "next");
}

#[tokio::test(start_paused = true)]
async fn labelling_an_evicted_version_says_what_to_do() {
    let mut sim = labelled(json!(null)).await;
    rotate_and_evict(&sim.aws);
    sim.patch(VERSION, json!({"version_stages": ["blue"]}))
        .apply()
        .await
        .assert_error("Change the value too");
    assert_eq!(live_value(&sim.aws), "rotated");
}

#[tokio::test(start_paused = true)]
async fn a_21st_label_fails_at_once_and_names_the_quota() {
    let mut sim = labelled(json!(null)).await;
    put(&sim.aws, "theirs", (0..19).map(|n| format!("label-{n}")).collect());
    sim.patch(VERSION, json!({"version_stages": ["AWSCURRENT", "blue"]}));
    sim.apply().await.assert_error("20 staging labels");
    sim.patch(VERSION, json!({"secret_string": "second"})).apply().await.assert_error("20 staging labels");
    assert_eq!(sim.aws.writes().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_a_running_rotation_gets_refused_keeps_its_labels() {
    let mut sim = labelled(json!(["AWSCURRENT", "blue"])).await;
    let edit = json!({"secret_string": "second", "version_stages": ["AWSCURRENT"]});
    let plan = sim.patch(VERSION, edit).plan().await;
    sim.aws.start_rotation("db", "rotated");
    sim.aws.after(seconds(20), |aws| aws.finish_rotation("db"));
    sim.apply_plan(&plan).await.assert_error("overwrite_existing");
    assert_eq!(
        (live_value(&sim.aws), value_with_label(&sim.aws, "blue")),
        ("rotated".into(), Some("first".into()))
    );
}
