//! Checks the effects of a secret's deletion that outlast its restore: rotation stays off, and calls fail for a while.

use super::*;

const SECRET_ID: &str = "${hardened_secretsmanager_secret.it.id}";

async fn restorable(value: &str) -> Sim {
    let mut sim = configured(SECRET);
    converge(sim.patch(SECRET, json!({"restore_if_deleted": true}))).await;
    sim.aws.rotate_secret(NAME, value);
    sim
}

#[tokio::test(start_paused = true)]
async fn rotation_is_on_again_in_the_same_apply_without_rotating() {
    let aws_settings: [fn(&Aws); 3] = [|_| (), |aws| aws.lag(seconds(5)), Aws::deletion_keeps_rotation];
    for (aws_setting, secret_id) in aws_settings.into_iter().flat_map(|it| [(it, SECRET_ID), (it, NAME)]) {
        let mut sim = restorable("first").await;
        converge(sim.set(ROTATION, monthly_rotation(secret_id))).await;
        let value = live_value(&sim.aws);
        aws_setting(&sim.aws);
        call_on_secret(&sim.aws, "DeleteSecret", json!({}));
        sim.apply().await.expect_success().assert_never_says("rotates the secret at once");
        assert_eq!((&describe(&sim.aws)["RotationEnabled"], live_value(&sim.aws)), (&json!(true), value));
        sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn rotation_is_on_again_without_rotating_after_a_restore_by_hand() {
    let mut sim = restorable("first").await;
    converge(sim.set(ROTATION, monthly_rotation(SECRET_ID))).await;
    let value = live_value(&sim.aws);
    call_on_secret(&sim.aws, "DeleteSecret", json!({}));
    sim.refresh().await.expect_success();
    call_on_secret(&sim.aws, "RestoreSecret", json!({}));
    assert_eq!(converge(&mut sim).await, ["RotateSecret"]);
    assert_eq!((&describe(&sim.aws)["RotationEnabled"], live_value(&sim.aws)), (&json!(true), value));
}

#[tokio::test(start_paused = true)]
async fn a_read_that_still_says_marked_for_deletion_is_waited_out() {
    let value = r#"{"host":"a"}"#;
    for (address, arguments) in [
        (VERSION, json!({"secret_string": value})),
        (FIELDS, json!({"fields": {"host": "b"}})),
        ("data.hardened_secretsmanager_secret_version.it", json!({})),
    ] {
        let mut sim = restorable(value).await;
        sim.destroy().await.expect_success();
        sim.aws.restore_takes(seconds(8));
        sim.set(address, json!({"secret_id": SECRET_ID})).patch(address, arguments);
        sim.apply().await.expect_success().assert_never_says("overwrite_existing");
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_still_says_marked_for_deletion_is_retried() {
    let mut sim = restorable("first").await;
    call_on_secret(&sim.aws, "DeleteSecret", json!({}));
    let message = "You can't perform this operation on the secret because it was marked for deletion.";
    sim.aws.inject(When::next_n("UpdateSecret", 3), Fault::error("InvalidRequestException", message));
    converge(sim.patch(SECRET, json!({"description": "back"}))).await;
}
