//! Writing without compare-and-swap, while others write and replies get lost.

use super::*;

fn rotate_before(aws: &Aws, when: When, value: &'static str) {
    aws.before(when, move |aws| _ = aws.rotate_parameter(NAME, value));
}

#[tokio::test(start_paused = true)]
async fn a_value_that_we_overwrote_by_accident_is_put_back() {
    let mut sim = applied(plain()).await;
    rotate_before(&sim.aws, When::next("PutParameter"), "rotated");
    sim.patch(PARAMETER, json!({"value": "edited"})).apply().await.assert_error(NOT_OURS);
    assert_eq!(sim.aws.parameter_values(NAME), ["bootstrap", "rotated", "edited", "rotated"]);
}

#[tokio::test(start_paused = true)]
async fn a_change_of_settings_ends_with_the_newest_value_however_it_is_raced() {
    for faults in [vec![], vec![Fault::ReplyLost], vec![Fault::ServerError], vec![Fault::Throttled]] {
        for races in 1..=2 {
            let mut sim = applied(write_only()).await;
            let values = ["first", "second"];
            (1..=races).for_each(|n| rotate_before(&sim.aws, When::nth("PutParameter", n), values[n - 1]));
            faults.iter().for_each(|fault| sim.aws.inject(When::next("PutParameter"), fault.clone()));
            edit(&mut sim, json!({"description": "new"})).await;
            assert_eq!(
                live_value(&sim.aws),
                values[races - 1],
                "{faults:?}: {:?}",
                sim.aws.parameter_values(NAME)
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_resend_does_not_overwrite_a_rotation() {
    for fault in [Fault::ReplyLost, Fault::AppliedThenServerError, Fault::Throttled, Fault::Refused] {
        let mut sim = applied(plain()).await;
        sim.aws.inject(When::next("PutParameter"), fault.clone());
        sim.aws.before_reply(When::next("PutParameter"), |aws| _ = aws.rotate_parameter(NAME, "rotated"));
        sim.patch(PARAMETER, json!({"value": "edited"})).apply().await.assert_error(NOT_OURS);
        assert_eq!(
            (live_value(&sim.aws), sim.aws.count("PutParameter")),
            ("rotated".to_owned(), 1),
            "{fault:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_that_its_writer_has_rolled_back_is_not_put_back() {
    let mut sim = applied(write_only()).await;
    rotate_before(&sim.aws, When::next("PutParameter"), "failed");
    rotate_before(&sim.aws, When::next("PutParameter"), "bootstrap");
    edit(&mut sim, json!({"description": "new"})).await;
    assert_eq!(live_value(&sim.aws), "bootstrap");
}

#[tokio::test(start_paused = true)]
async fn many_parameters_are_written_and_deleted_under_the_quotas() {
    let mut sim = Sim::new();
    sim.aws.enforce_quotas();
    sim.parallelism = 30;
    for value in ["a", "b"] {
        for n in 0..40 {
            sim.set(
                &format!("{TYPE}.p{n}"),
                json!({"name": format!("/p{n}"), "type": "SecureString", "value": value}),
            );
        }
        sim.apply().await.expect_success().assert_no_warnings();
    }
    assert!((0..40).all(|n| sim.aws.parameter_values(&format!("/p{n}")) == ["a", "b"]));
    assert!(sim.aws.count("PutParameter") > 80, "nothing was throttled");
    sim.clear().apply().await.expect_success();
    assert_eq!(sim.aws.ssm("DescribeParameters", json!({})).unwrap()["Parameters"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_new_parameter_that_is_denied_for_a_moment_is_created() {
    let mut sim = configured(plain());
    sim.aws.access_takes(seconds(5));
    sim.aws.inject(When::next("GetParameter"), Fault::Denied);
    sim.apply().await.expect_success().assert_no_warnings();
    sim.remove(PARAMETER).apply().await.expect_success();
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_does_not_lose_a_rotation() {
    let mut sim = applied(write_only()).await;
    let plan = sim.patch(PARAMETER, json!({"description": "new"})).plan().await;
    sim.aws.rotate_parameter(NAME, "rotated");
    sim.aws.inject(When::next_n("GetParameter", 2), Fault::StaleRead);
    sim.apply_plan(&plan).await.expect_success();
    assert_eq!(sim.aws.parameter_values(NAME)[..4], ["bootstrap", "rotated", "bootstrap", "rotated"]);
    assert_eq!(live_value(&sim.aws), "rotated");
}

#[tokio::test(start_paused = true)]
async fn an_overwritten_value_is_put_back_after_stop_or_the_error_says_where_it_is() {
    let mut stopped = applied(plain()).await;
    let mut denied = stopped.patch(PARAMETER, json!({"value": "edited"})).fork();
    let stopper = stopped.stopper();
    rotate_before(&stopped.aws, When::next("PutParameter"), "rotated");
    stopped.aws.before_reply(When::next("PutParameter"), move |_| stopper.stop());
    assert!(stopped.apply().await.stopped);
    assert_eq!(live_value(&stopped.aws), "rotated");

    rotate_before(&denied.aws, When::next("PutParameter"), "rotated");
    denied.aws.inject(When::nth("PutParameter", 2), Fault::Denied);
    denied.apply().await.assert_error("It is still at /app/db:2");
}

#[tokio::test(start_paused = true)]
async fn an_unconfirmed_write_is_recognised_as_ours_later() {
    let mut sim = applied(plain()).await;
    sim.aws.inject(When::next("PutParameter"), Fault::ReplyLost);
    sim.aws.before_reply(When::next("PutParameter"), |aws| aws.region_down("us-east-1"));
    sim.patch(PARAMETER, json!({"value": "second"})).apply().await.assert_error("may have carried out");
    sim.aws.clear_faults();
    sim.apply().await.assert_empty();
    edit(&mut sim, json!({"value": "third"})).await;
    assert_eq!(sim.aws.parameter_values(NAME), ["bootstrap", "second", "third"]);
}

#[tokio::test(start_paused = true)]
async fn another_states_parameter_is_not_taken_for_ours_after_a_server_error() {
    let mut sim = configured(plain());
    sim.aws.add_parameter(NAME, "SecureString", "bootstrap");
    sim.aws.inject(When::next("PutParameter"), Fault::ServerError);
    sim.apply().await.assert_error("exists already");
    assert!(!sim.has(PARAMETER));
}

#[tokio::test(start_paused = true)]
async fn a_parameter_recreated_after_the_plan_is_not_taken_for_ours() {
    let mut sim = applied(plain()).await;
    let mut removing = sim.fork();
    let plans = [
        sim.patch(PARAMETER, json!({"value": "edited"})).plan().await,
        removing.remove(PARAMETER).plan().await,
    ];
    for (sim, plan) in [sim, removing].iter_mut().zip(plans) {
        sim.aws.ssm("DeleteParameter", json!({"Name": NAME})).unwrap();
        sim.aws.add_parameter(NAME, "SecureString", "theirs");
        assert!(!sim.apply_plan(plan.expect_success()).await.errors.is_empty());
        assert_eq!(sim.aws.parameter_values(NAME), ["theirs"]);
    }
}

#[tokio::test(start_paused = true)]
async fn simultaneous_writes_are_sent_again() {
    let mut sim = configured(json!({"value": "a", "tags": {"a": "1"}}));
    for change in [json!({}), json!({"value": "b", "tags": {"a": "2"}})] {
        for operation in ["PutParameter", "AddTagsToResource"] {
            sim.aws.inject(When::next_n(operation, 2), Fault::error("TooManyUpdates", ""));
        }
        edit(&mut sim, change).await;
    }
    assert_eq!(sim.aws.parameter_values(NAME), ["a", "b"]);
}

#[tokio::test(start_paused = true)]
async fn lag_changes_no_outcome() {
    for slow_reads in [Aws::lag, Aws::flicker] {
        let mut sim = configured(json!({"value": "a", "tier": "Advanced"}));
        slow_reads(&sim.aws, seconds(20));
        for change in
            [json!({}), json!({"value": "b", "description": "d"}), json!({"value": "c", "tier": "Standard"})]
        {
            edit(&mut sim, change).await;
        }
        assert_eq!(sim.aws.parameter_values(NAME), ["c"]);
        sim.remove(PARAMETER).apply().await.expect_success();
    }
}
