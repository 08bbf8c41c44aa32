//! Rotations that are running when their settings change.

use super::*;

/// A rotation has just started, and takes this long.
async fn rotating_for(time: Duration) -> Sim {
    let mut sim = Sim::new();
    new_secret(&sim.aws, "first");
    sim.aws.rotation_takes(time);
    converge(sim.set(ROTATION, monthly(NAME))).await;
    sim
}

#[tokio::test(start_paused = true)]
async fn a_new_schedule_waits_for_the_rotation_in_progress() {
    let mut sim = rotating_for(seconds(8)).await;
    sim.patch(ROTATION, json!({"rotation_rules": {"automatically_after_days": 7}}));
    // AWS answers each refused request by running the function again.
    assert_eq!(converge(&mut sim).await, ["RotateSecret"; 2]);
    assert_eq!(describe(&sim.aws)["RotationRules"]["AutomaticallyAfterDays"], 7);
}

#[tokio::test(start_paused = true)]
async fn so_does_a_destroy_since_the_database_may_have_the_new_password() {
    let mut sim = rotating_for(seconds(8)).await;
    sim.destroy().await.expect_success().assert_never_says("AWSPENDING");
    assert_ne!(live(&sim.aws), "first");
}

#[tokio::test(start_paused = true)]
async fn one_that_is_stuck_is_cancelled_with_a_warning() {
    let mut sim = rotating_for(seconds(86_400)).await;
    sim.destroy().await.expect_success().assert_warning("AWSPENDING");
    assert_eq!(describe(&sim.aws)["RotationEnabled"], false);
}
