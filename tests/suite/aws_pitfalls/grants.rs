//! Checks grants that are already gone, already exist, or are hard to recognise after a lost reply.

use super::*;

fn live_grants(sim: &Sim, key: &Json) -> usize {
    sim.aws.kms("ListGrants", json!({"KeyId": key})).unwrap()["Grants"].as_array().unwrap().len()
}

async fn with_retire_on_delete() -> (Sim, Json) {
    let mut sim = configured(GRANT);
    converge(sim.patch(GRANT, json!({"retire_on_delete": true}))).await;
    let key = sim.state(GRANT)["key_arn"].take();
    (sim, key)
}

#[tokio::test(start_paused = true)]
async fn a_retirement_with_a_lost_reply_succeeds_whatever_the_retry_returns() {
    for repeat in [None, Some(Fault::error("NotFoundException", "Grant ID not found"))] {
        let (mut sim, key) = with_retire_on_delete().await;
        sim.aws.lag(seconds(5));
        sim.aws.inject(When::next("RetireGrant"), Fault::ReplyLost);
        repeat.into_iter().for_each(|fault| sim.aws.inject(When::always("RetireGrant"), fault));
        sim.destroy().await.expect_success();
        assert_eq!(live_grants(&sim, &key), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_ends_after_the_plan_is_no_error() {
    let (mut sim, key) = with_retire_on_delete().await;
    let plan = sim.plan_destroy().await;
    sim.aws.kms("RevokeGrant", json!({"KeyId": key, "GrantId": sim.state(GRANT)["grant_id"]})).unwrap();
    sim.apply_plan(&plan).await.expect_success();
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_may_not_be_retired_stays_in_the_state() {
    let (mut sim, key) = with_retire_on_delete().await;
    sim.aws.deny("kms:RetireGrant");
    sim.destroy().await.assert_error("retiring_principal");
    assert_eq!((sim.has(GRANT), live_grants(&sim, &key)), (true, 1));
}

#[tokio::test(start_paused = true)]
async fn a_named_grant_that_another_state_made_is_adopted_with_a_warning() {
    let mut first = configured(GRANT);
    let mut second = first.patch(GRANT, json!({"name": "app"})).clone();
    first.aws.inject(When::next("CreateGrant"), Fault::ReplyLost);
    converge_without_warnings(&mut first).await;
    second.apply().await.expect_success().assert_warning("existed already");
    assert_eq!(first.state(GRANT)["grant_id"], second.state(GRANT)["grant_id"]);
}

#[tokio::test(start_paused = true)]
async fn a_named_grant_is_still_made_by_a_role_that_cannot_list() {
    let mut sim = configured(GRANT);
    sim.aws.deny("kms:ListGrants");
    sim.patch(GRANT, json!({"name": "app"})).apply().await.expect_success();
    assert_eq!(live_grants(&sim, &sim.state(GRANT)["key_id"]), 1);
}

#[tokio::test(start_paused = true)]
async fn a_lost_grant_for_a_new_role_is_found() {
    let mut sim = configured(GRANT);
    sim.aws.show_principal_as_id_for(APP, seconds(60));
    sim.aws.inject(When::next("CreateGrant"), Fault::ReplyLost);
    sim.apply().await.assert_error("A grant with these terms has shown up");
}
