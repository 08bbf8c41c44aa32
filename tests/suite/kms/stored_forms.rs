//! A form of a policy that KMS stores and our rules do not predict.

use super::*;
use crate::rig::Action;

const OTHER_FORM: &str = "AWS stores the policy in another form";

/// KMS stores `to` wherever a policy says `from`.
fn respell(aws: &Aws, from: &'static str, to: &'static str) {
    aws.rewrite_policies(move |policy| serde_json::from_str(&policy.to_string().replace(from, to)).unwrap());
}

async fn respelt_key() -> Sim {
    let mut sim = configured(json!({"policy": policy_for([APP, ROOT])}));
    respell(&sim.aws, "role/app", "role/team/App");
    sim.apply().await.expect_success().assert_warning(OTHER_FORM);
    sim
}

#[tokio::test(start_paused = true)]
async fn a_stable_form_plans_empty_and_is_warned_of_while_it_lasts() {
    let mut sim = respelt_key().await;
    sim.refresh().await.expect_success();
    sim.plan().await.assert_empty().assert_warning(OTHER_FORM).assert_warning("role/team/App");
    sim.aws.rewrite_policies(|policy| policy);
    sim.put_policy_outside(&policy_for([APP, ROOT]));
    sim.plan().await.assert_empty().assert_no_warnings();
}

#[tokio::test(start_paused = true)]
async fn any_further_change_is_drift() {
    let sim = respelt_key().await;
    sim.put_policy_outside(&policy_for([APP, ROOT, STRANGER]));
    sim.plan().await.assert_action(KEY, Action::Update);
}

#[tokio::test(start_paused = true)]
async fn a_form_that_grants_more_is_never_remembered() {
    let mut policy =
        policy_and(json!({"Effect": "Deny", "Principal": {"AWS": APP}, "Action": "kms:Decrypt"}));
    policy["Statement"][0]["Condition"] = json!({"Null": {"aws:PrincipalArn": "false"}});
    let widenings: [fn(&mut Vec<Json>); 5] = [
        |statements| statements.push(policy_for(STRANGER)["Statement"][0].take()),
        |statements| statements[0]["Action"] = json!(["kms:*", "iam:*"]),
        |statements| statements[0]["Principal"]["AWS"] = json!([ROOT, STRANGER]),
        |statements| _ = statements.pop(),
        |statements| _ = statements[0].as_object_mut().unwrap().remove("Condition"),
    ];
    for widen in widenings {
        let mut sim = configured(json!({"policy": policy, "bypass_policy_lockout_safety_check": true}));
        sim.aws.rewrite_policies(move |mut policy| {
            widen(policy["Statement"].as_array_mut().unwrap());
            policy
        });
        sim.apply().await.expect_success().assert_warning("The next plan shows this as drift");
        sim.plan().await.assert_action(KEY, Action::Update).assert_never_says(OTHER_FORM);
    }
}

#[tokio::test(start_paused = true)]
async fn the_previous_policy_is_never_remembered() {
    let mut sim = created(json!({"policy": policy_for(ROOT)})).await;
    respell(&sim.aws, "Renamed", "Admin");
    sim.set(KEY, json!({"policy": policy_with(json!({"Sid": "Renamed"}))}));
    sim.apply().await.expect_success().assert_warning("still show the previous policy");
    sim.plan().await.assert_action(KEY, Action::Update);
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_of_the_previous_stored_form_is_waited_out() {
    let mut sim = respelt_key().await;
    sim.aws.lag(seconds(10));
    let renamed = policy_with(json!({"Sid": "Renamed", "Principal": {"AWS": [APP, ROOT]}}));
    sim.set(KEY, json!({"policy": renamed})).apply().await.expect_success();
    tokio::time::sleep(seconds(10)).await;
    sim.plan().await.assert_empty();
}
