//! A destroy removes only what the resource wrote and nobody has changed since, and the plan names it.

use super::resources::parts;
use super::*;
use crate::faults::scenarios::policy;

async fn with_added_password(form: Json) -> Sim {
    let mut sim = with_secret(Some(r#"{"user":"theirs"}"#));
    add_to_secret(&mut sim, FIELDS, form);
    converge(&mut sim).await;
    sim
}

fn forms() -> [Json; 2] {
    plain_and_write_only(json!({"host": "db", "password": "first"}))
}

#[tokio::test(start_paused = true)]
async fn the_plan_names_the_members_that_will_be_removed() {
    for form in forms() {
        let mut sim = with_added_password(form).await;
        let plan = sim.plan_destroy().await;
        plan.assert_warning("host").assert_warning("password").assert_never_says("first");
        sim.apply_plan(&plan).await.expect_success();
        assert_eq!(live_members(&sim.aws), json!({"user": "theirs"}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_member_that_was_rotated_since_stays() {
    for (form, is_before_the_plan) in forms().into_iter().flat_map(|it| [(it.clone(), true), (it, false)]) {
        let mut sim = with_added_password(form).await;
        if is_before_the_plan {
            rotate_member(&sim.aws, "password", "rotated");
        }
        let plan = sim.plan_destroy().await;
        rotate_member(&sim.aws, "password", "rotated");
        sim.apply_plan(plan.assert_warning("host")).await.expect_success();
        assert_eq!(live_members(&sim.aws), json!({"user": "theirs", "password": "rotated"}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotated_member_stays_when_our_own_version_has_been_evicted() {
    for form in forms() {
        let mut sim = with_added_password(form).await;
        rotate_member(&sim.aws, "password", "interim");
        rotate_member(&sim.aws, "password", "rotated");
        sim.aws.evict_versions(DB);
        sim.destroy().await.expect_success();
        assert_eq!(live_members(&sim.aws)["password"], "rotated");
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotated_member_stays_when_it_leaves_the_configuration() {
    for (form, without) in forms().into_iter().zip(plain_and_write_only(json!({"host": "db"}))) {
        let mut sim = with_added_password(form).await;
        rotate_member(&sim.aws, "password", "rotated");
        sim.patch(FIELDS, without);
        converge(&mut sim).await;
        assert_eq!(live_members(&sim.aws), json!({"user": "theirs", "host": "db", "password": "rotated"}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotated_member_stays_after_a_later_merge_has_carried_it_along() {
    let [_, write_only] = forms();
    let mut sim = with_added_password(write_only).await;
    rotate_member(&sim.aws, "password", "rotated");
    sim.patch(FIELDS, json!({"fields_wo": {"host": "db", "password": "first", "port": "5432"}}));
    converge(&mut sim).await;
    sim.destroy().await.expect_success();
    assert_eq!(live_members(&sim.aws)["password"], "rotated");
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_someone_else_wrote_after_the_plan_stays() {
    for part in parts().into_iter().filter(|part| part.ty.ends_with("_policy")) {
        let (mut sim, arn) = part.applied().await;
        let plan = sim.plan_destroy().await;
        let (aws, theirs) = (sim.aws.clone(), policy("Theirs", "*").to_string());
        let call = |key_call, secret_call| match part.targets_a_key() {
            true => aws.kms(key_call, json!({"KeyId": arn, "Policy": theirs})).unwrap(),
            false => aws.secrets(secret_call, json!({"SecretId": arn, "ResourcePolicy": theirs})).unwrap(),
        };
        call("PutKeyPolicy", "PutResourcePolicy");
        sim.apply_plan(&plan).await.expect_success();
        assert!(call("GetKeyPolicy", "GetResourcePolicy").to_string().contains("Theirs"), "{}", part.ty);
    }
}
