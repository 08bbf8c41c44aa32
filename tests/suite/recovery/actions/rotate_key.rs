//! Checks `hardened_kms_rotate_key`. KMS allows a key only 25 rotations on demand, so none may be spent twice.

use std::time::Duration;

use aws_standin::{Fault, When};
use serde_json::{Value as Json, json};
use terraform_provider_hardened::tfplugin::now;

use super::{OTHER_REGION, ROTATE_KEY, account, key_rotations};
use crate::recovery::shell::run_printed_command;
use crate::recovery::{describe_key, details, text};
use crate::rig::Sim;

fn app() -> Json {
    json!({"key_id": "alias/app"})
}

fn by_id(sim: &Sim) -> Json {
    json!({"KeyId": describe_key(&sim.aws, "alias/app")["KeyId"]})
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_spends_one_rotation_and_the_new_material_is_awaited() {
    let sim = account();
    sim.aws.key_rotation_takes(Duration::from_secs(9));
    sim.aws.inject(When::next("RotateKeyOnDemand"), Fault::ReplyLost);
    let progress = sim.invoke(ROTATE_KEY, app()).await.value();
    let material = text(&describe_key(&sim.aws, "alias/app")["CurrentKeyMaterialId"]);
    assert_eq!(progress[1], format!("The current material is {material}."));
    assert_eq!((sim.aws.count("RotateKeyOnDemand"), key_rotations(&sim.aws)), (1, 1));
    sim.plan_action(ROTATE_KEY, app()).await.assert_warning("25 times in its life. It has had 1.");
}

#[tokio::test(start_paused = true)]
async fn a_request_that_may_have_succeeded_is_never_sent_again() {
    let sim = account();
    sim.aws.inject(When::next("RotateKeyOnDemand"), Fault::ServerError);
    let report = sim.invoke(ROTATE_KEY, app()).await;
    let listed = run_printed_command(
        &sim.aws,
        &details(report.assert_error("could spend a second")),
        "kms list-key-rotations",
    );
    assert_eq!((sim.aws.count("RotateKeyOnDemand"), &listed["Rotations"]), (1, &json!([])));
}

#[tokio::test(start_paused = true)]
async fn after_ctrl_c_a_repeat_joins_the_running_rotation() {
    let sim = account();
    sim.aws.key_rotation_takes(Duration::from_secs(60));
    let stopper = sim.stopper();
    sim.aws.before_reply(When::next("RotateKeyOnDemand"), move |_| stopper.stop());
    sim.invoke(ROTATE_KEY, app()).await.assert_error("the rotation goes on there");
    sim.invoke(ROTATE_KEY, app()).await.expect_success().assert_warning("was running already");
    assert_eq!((sim.aws.count("RotateKeyOnDemand"), key_rotations(&sim.aws)), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn unless_rotated_since_makes_a_repeat_do_nothing() {
    let sim = account();
    sim.invoke(ROTATE_KEY, app()).await.expect_success();
    tokio::time::advance(Duration::from_mins(1)).await;
    let since = now() - Duration::from_secs(5);
    for _ in 0..2 {
        sim.invoke(ROTATE_KEY, json!({"key_id": "alias/app", "unless_rotated_since": since.to_string()}))
            .await
            .expect_success();
    }
    assert_eq!(key_rotations(&sim.aws), 2);
}

#[tokio::test(start_paused = true)]
async fn a_replica_is_rotated_through_its_primary() {
    let sim = account();
    let id = by_id(&sim)["KeyId"].take();
    sim.aws.kms("ReplicateKey", json!({"KeyId": id, "ReplicaRegion": OTHER_REGION})).unwrap();
    sim.invoke(ROTATE_KEY, json!({"key_id": id, "region": OTHER_REGION})).await.expect_success();
    assert_eq!(key_rotations(&sim.aws), 1);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_cannot_be_rotated_is_refused_with_advice() {
    let sim = account();
    let signing =
        sim.aws.kms("CreateKey", json!({"KeySpec": "ECC_NIST_P256", "KeyUsage": "SIGN_VERIFY"})).unwrap();
    sim.invoke(ROTATE_KEY, json!({"key_id": signing["KeyMetadata"]["Arn"]}))
        .await
        .assert_error("only symmetric");
    sim.invoke(ROTATE_KEY, json!({"key_id": "alias/aws/s3"})).await.assert_error("AWS manages this key");
    assert_eq!(sim.aws.writes(), []);

    sim.aws.kms("DisableKey", by_id(&sim)).unwrap();
    let report = sim.invoke(ROTATE_KEY, app()).await;
    run_printed_command(&sim.aws, &details(report.assert_error("only an enabled key")), "kms enable-key");
    for _ in 0..25 {
        sim.aws.kms("RotateKeyOnDemand", by_id(&sim)).unwrap();
    }
    sim.invoke(ROTATE_KEY, app()).await.assert_error("has had its 25 rotations");
}
