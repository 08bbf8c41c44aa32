//! The `generate` block.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_password_is_made_once_and_is_in_no_plan_or_state() {
    let mut sim = configured(json!({"generate": {"version": 1}}));
    sim.aws.inject(When::next("PutParameter"), Fault::ReplyLost);
    let report = sim.apply().await;
    let first = live_value(&sim.aws);
    assert_eq!(
        (first.len(), report.expect_success().planned(&format!("{PARAMETER}.generation"))),
        (32, json!(1))
    );
    assert!(sim.aws.writes().iter().all(|call| call.input["Value"] == first));

    sim.aws.take_calls();
    edit(&mut sim, json!({"generate": {"version": 1, "length": 40}})).await;
    assert_eq!((sim.aws.writes(), decryptions(&sim.aws), state(&sim, "generation")), (vec![], 0, json!(1)));

    let report = sim.patch(PARAMETER, json!({"generate": {"version": 2, "length": 40}})).apply().await;
    let second = live_value(&sim.aws);
    assert_eq!(
        (second.len(), report.expect_success().planned(&format!("{PARAMETER}.generation"))),
        (40, json!(2))
    );
    assert!(!format!("{report}{}", sim.state_text()).contains(&second));
}

#[tokio::test(start_paused = true)]
async fn only_a_changed_version_replaces_a_rotated_password() {
    let mut sim = rotated(json!({"generate": {}})).await;
    edit(&mut sim, json!({"generate": {"version": 1}})).await;
    assert_eq!((live_value(&sim.aws), state(&sim, "generation")), ("rotated".to_owned(), json!(1)));
    edit(&mut sim, json!({"generate": {"version": 2}})).await;
    assert_eq!(live_value(&sim.aws).len(), 32);
}

#[tokio::test(start_paused = true)]
async fn a_plain_password_moves_to_generate_and_leaves_the_state() {
    let mut sim = applied(plain()).await;
    edit(&mut sim, json!({"value": null, "generate": {}})).await;
    assert_eq!((sim.aws.writes(), sim.state_text().contains("bootstrap")), (vec![], false));
    sim.clone().remove(PARAMETER).plan().await.assert_error("It holds data");
    sim.patch(PARAMETER, json!({"value": "other", "generate": null})).plan().await.assert_error(NOT_OURS);
}

#[tokio::test(start_paused = true)]
async fn a_create_that_may_take_over_keeps_the_password_that_it_finds() {
    let mut sim = configured(json!({"generate": {}, "overwrite_existing": true}));
    sim.aws.add_parameter(NAME, "SecureString", "theirs");
    edit(&mut sim, json!({})).await;
    assert_eq!(sim.aws.parameter_values(NAME), ["theirs"]);
}

#[tokio::test(start_paused = true)]
async fn a_consumer_gets_the_same_password_after_lag_and_a_failed_apply() {
    let mut sim = configured(json!({"generate": {"version": 1}}));
    sim.aws.lag(seconds(20));
    let read = json!({"arn": "${hardened_ssm_parameter.db.arn}", "depends_on": [PARAMETER]});
    sim.set("ephemeral.hardened_ssm_parameter.db", read).set(
        "hardened_ssm_parameter.consumer",
        json!({"name": "/consumer", "type": "SecureString", "value_wo": "${ephemeral.hardened_ssm_parameter.db.value}",
               "value_wo_version": "${hardened_ssm_parameter.db.generation}"}),
    );
    for version in [1, 2] {
        sim.aws.inject(When::nth("PutParameter", 2), Fault::Denied);
        sim.patch(PARAMETER, json!({"generate": {"version": version}}))
            .apply()
            .await
            .assert_error("ssm:PutParameter");
        edit(&mut sim, json!({})).await;
        assert_eq!(sim.aws.parameter_values("/consumer"), sim.aws.parameter_values(NAME));
        assert_eq!(sim.aws.parameter_values(NAME).len(), version);
    }
}
