//! A key's policy: what is sent, refused or warned about, what counts as drift, and how the provider handles a policy
//! that KMS stores in an unexpected form.

use super::*;
use crate::rig::Action;

const POLICY: &str = "hardened_kms_key_policy.p";

fn sent_policy(aws: &Aws) -> Json {
    serde_json::from_str(aws.writes()[0].input["Policy"].as_str().unwrap()).unwrap()
}

fn with_policy(policy: impl Into<Json>) -> Json {
    json!({"policy": policy.into()})
}

#[tokio::test(start_paused = true)]
async fn a_principal_named_twice_is_sent_once() {
    let heredoc = format!("{:#}\n", policy_for([APP, ROOT, ROOT])).replace(",\n", ",\n\n");
    let mut sim = configured(with_policy(heredoc));
    sim.apply().await.expect_success().assert_no_warnings();
    assert_eq!(sent_policy(&sim.aws)["Statement"][0]["Principal"]["AWS"], json!([APP, ROOT]));
    assert!(sim.aws.calls().last().unwrap().at < seconds(3));
    sim.plan().await.assert_empty().assert_no_warnings();
}

#[tokio::test(start_paused = true)]
async fn an_empty_principal_in_an_allow_is_dropped_with_a_warning() {
    let mut sim = configured(with_policy(policy_for(["", APP, ROOT])));
    sim.apply().await.expect_success().assert_warning_at("policy", "An empty principal is dropped");
    assert_eq!(sent_policy(&sim.aws)["Statement"][0]["Principal"]["AWS"], json!([APP, ROOT]));
    sim.plan().await.assert_empty().assert_no_warnings();
}

#[test]
fn what_kms_would_refuse_is_refused_at_plan_with_its_position() {
    let text = |policy: Json| policy.to_string();
    let many: Vec<_> = (0..1000).map(|n| format!("{APP}{n}")).collect();
    for (policy, problem) in [
        (
            text(policy_with_second_statement(json!({"Effect": "Deny", "Principal": {"AWS": ["", APP]}}))),
            "empty string",
        ),
        (
            text(policy_with_second_statement(
                json!({"Principal": null, "NotPrincipal": {"AWS": ["", APP]}}),
            )),
            "empty string",
        ),
        (text(policy_for([""])), "nobody is left"),
        (text(policy_with(json!({"Principal": null}))), "missing"),
        (text(policy_for("role/app")), "role/app"),
        (text(policy_with(json!({"Actions": "kms:*"}))), "\"Action\""),
        (text(policy_with(json!({"Sid": "A → B"}))), "U+2192"),
        (text(policy_for(many)), "32768"),
        ("{\n  \"Version\": ,\n}".to_owned(), "line 2, column 14"),
        (r#"{"Statement": [], "Statement": []}"#.to_owned(), "Statement"),
        ("[".repeat(50_000) + &"]".repeat(50_000), "nest"),
    ] {
        configured(with_policy(policy)).validate().assert_error_at("policy", problem);
    }
}

#[tokio::test(start_paused = true)]
async fn a_risk_is_warned_of_only_while_the_policy_is_about_to_be_written() {
    let mut unversioned =
        policy_with_second_statement(json!({"Resource": "arn:aws:kms:*:*:key/${aws:username}"}));
    unversioned.as_object_mut().unwrap().remove("Version");
    for (policy, risk) in [
        (policy_for("arn:aws:sts::111122223333:assumed-role/deploy/run-1"), "risks a lockout"),
        (policy_with_second_statement(json!({"Principal": "*"})), "allows everyone"),
        (policy_with_second_statement(json!({"Resource": null})), "does nothing"),
        (unversioned, "variable is not expanded"),
    ] {
        let mut sim = configured(json!({"policy": policy, "bypass_policy_lockout_safety_check": true}));
        sim.apply().await.expect_success().assert_warning_at("policy", risk);
        sim.plan().await.assert_empty().assert_no_warnings();
    }
}

#[tokio::test(start_paused = true)]
async fn known_kms_rewrites_are_not_drift() {
    let condition = json!({"Bool": {"aws:MultiFactorAuthPresent": true}, "NumericLessThan": {"aws:MultiFactorAuthAge": 300}});
    for policy in [
        policy_for(["111122223333", ROOT]),
        policy_for([APP, ROOT, STRANGER]),
        policy_with_second_statement(json!({"Principal": {"AWS": [APP]}, "Condition": condition})),
        json!({"Statement": policy_for(ROOT)["Statement"][0]}),
    ] {
        let mut sim = configured(with_policy(policy));
        sim.aws.shuffle_principals();
        sim.apply().await.expect_success().assert_no_warnings();
        sim.plan().await.assert_empty().assert_no_warnings();
    }
}

#[tokio::test(start_paused = true)]
async fn an_account_in_a_condition_is_not_its_root_and_no_version_is_not_the_current_one() {
    let of = |account| {
        policy_with_second_statement(
            json!({"Condition": {"StringEquals": {"aws:PrincipalAccount": account}}}),
        )
    };
    let unversioned = json!({"Statement": policy_for(ROOT)["Statement"]});
    for (ours, theirs) in [(of("111122223333"), of(ROOT)), (unversioned, policy_for(ROOT))] {
        let sim = created(with_policy(ours)).await;
        sim.put_policy_outside(&theirs);
        sim.plan().await.assert_action(KEY, Action::Update);
    }
}

#[tokio::test(start_paused = true)]
async fn reformatting_plans_nothing() {
    let mut sim = created(with_policy(policy_for([APP, ROOT]))).await;
    let saved =
        format!("\u{feff}{:#}", policy_for([ROOT, APP])).replace('\n', "\r\n\r\n").replace("  ", "\t");
    sim.set(KEY, with_policy(saved)).plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn a_deleted_principal_is_drift_that_is_explained_and_repaired() {
    let mut sim = created(with_policy(policy_for([APP, ROOT]))).await;
    let unique_id = sim.aws.delete_principal(APP);
    sim.plan().await.assert_action(KEY, Action::Update).assert_warning(&format!("now reads {unique_id}"));
    sim.aws.create_principal(APP);
    sim.apply_and_verify().await;
    assert!(sim.live_policy().to_string().contains(APP));
}

#[tokio::test(start_paused = true)]
async fn a_new_principal_is_waited_for_by_every_call_that_takes_one() {
    let policy = policy_for([APP, ROOT]);
    for (address, config) in [
        ("hardened_kms_key.other", with_policy(policy.clone())),
        (KEY, with_policy(policy.clone())),
        (POLICY, json!({"key_id": KEY_ID, "policy": policy})),
        (
            "hardened_kms_replica_key.r",
            json!({"primary_key_arn": KEY_ARN, "region": "eu-west-1", "policy": policy}),
        ),
        (
            "hardened_kms_grant.g",
            json!({"key_id": KEY_ID, "grantee_principal": APP, "operations": ["Decrypt"]}),
        ),
    ] {
        let mut sim = created(json!({"multi_region": true})).await;
        sim.aws.unknown_principal_for(APP, seconds(10));
        sim.set(address, config).apply().await.expect_success().assert_no_warnings();
        assert!(sim.aws.writes()[0].error.is_some(), "{address} was not refused at first");
    }
}

#[tokio::test(start_paused = true)]
async fn a_principal_that_never_appears_is_named_with_a_hint() {
    let role = "arn:aws:iam::111122223333:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling";
    let mut sim = configured(with_policy(policy_for([ROOT, role])));
    sim.aws.unknown_principal(role);
    sim.apply().await.assert_error(role).assert_error("create-service-linked-role");
    assert!(sim.aws.keys().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_lockout_that_kms_refuses_fails_at_once_with_advice() {
    let mut sim = configured(with_policy(policy_for(APP)));
    sim.apply().await.assert_error("bypass_policy_lockout_safety_check = true");
    assert_eq!(writes(&sim.aws), ["CreateKey"]);
}

#[tokio::test(start_paused = true)]
async fn removing_the_argument_leaves_the_policy_and_stops_managing_it() {
    for removed in [json!({}), with_policy("")] {
        let mut sim = created(with_policy(policy_for([APP, ROOT]))).await;
        sim.set(KEY, removed).plan().await.assert_empty();
        sim.put_policy_outside(&policy_for(ROOT));
        sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_without_a_policy_shows_the_default_one() {
    let sim = created(json!({})).await;
    assert!(sim.text("hardened_kms_key.k.policy").contains("key-default-1"));
    created(with_policy("")).await;
}

#[tokio::test(start_paused = true)]
async fn a_policy_resource_sets_updates_imports_and_puts_the_default_back() {
    let mut sim = created(json!({})).await;
    let default = sim.live_policy();
    sim.set(POLICY, json!({"key_id": KEY_ID, "policy": policy_for(ROOT)})).apply_and_verify().await;
    sim.patch(POLICY, with_policy(policy_for([APP, ROOT, ROOT]))).apply_and_verify().await;
    assert!(sim.live_policy().to_string().contains(APP));
    sim.patch(POLICY, json!({"key_id": KEY_ARN}));
    sim.reimport(POLICY, &sim.key_id()).await;
    sim.remove(POLICY).apply().await.expect_success().assert_warning("gets the default policy back");
    assert_eq!(sim.live_policy(), default);
}

#[tokio::test(start_paused = true)]
async fn a_second_writer_of_a_new_keys_policy_is_refused() {
    let mut sim = configured(with_policy(policy_for(ROOT)));
    sim.set(POLICY, json!({"key_id": KEY_ID, "policy": policy_for([APP, ROOT])}));
    sim.apply().await.assert_error("Two resources write different policies");
    assert_eq!(sim.aws.count("PutKeyPolicy"), 0);
    sim.set(KEY, json!({})).apply().await.expect_success().assert_no_warnings();
}

const OTHER_FORM: &str = "AWS stores the policy in another form";

/// Makes KMS store `to` wherever a policy says `from`.
fn rewrite_in_kms(aws: &Aws, from: &'static str, to: &'static str) {
    aws.rewrite_policies(move |policy| serde_json::from_str(&policy.to_string().replace(from, to)).unwrap());
}

async fn key_with_rewritten_policy() -> Sim {
    let mut sim = configured(json!({"policy": policy_for([APP, ROOT])}));
    rewrite_in_kms(&sim.aws, "role/app", "role/team/App");
    sim.apply().await.expect_success().assert_warning(OTHER_FORM);
    sim
}

#[tokio::test(start_paused = true)]
async fn an_unexpected_stored_form_plans_empty_with_a_warning() {
    let mut sim = key_with_rewritten_policy().await;
    sim.refresh().await.expect_success();
    sim.plan().await.assert_empty().assert_warning(OTHER_FORM).assert_warning("role/team/App");
    sim.aws.rewrite_policies(|policy| policy);
    sim.put_policy_outside(&policy_for([APP, ROOT]));
    sim.plan().await.assert_empty().assert_no_warnings();
}

#[tokio::test(start_paused = true)]
async fn a_change_to_the_stored_form_is_drift() {
    let sim = key_with_rewritten_policy().await;
    sim.put_policy_outside(&policy_for([APP, ROOT, STRANGER]));
    sim.plan().await.assert_action(KEY, Action::Update);
}

#[tokio::test(start_paused = true)]
async fn a_stored_form_that_grants_more_is_drift() {
    let mut policy = policy_with_second_statement(
        json!({"Effect": "Deny", "Principal": {"AWS": APP}, "Action": "kms:Decrypt"}),
    );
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
async fn the_previous_policy_is_not_mistaken_for_a_stored_form() {
    let mut sim = created(json!({"policy": policy_for(ROOT)})).await;
    rewrite_in_kms(&sim.aws, "Renamed", "Admin");
    sim.set(KEY, json!({"policy": policy_with(json!({"Sid": "Renamed"}))}));
    sim.apply().await.expect_success().assert_warning("still show the previous policy");
    sim.plan().await.assert_action(KEY, Action::Update);
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_of_the_previous_stored_form_is_waited_out() {
    let mut sim = key_with_rewritten_policy().await;
    sim.aws.lag(seconds(10));
    let renamed = policy_with(json!({"Sid": "Renamed", "Principal": {"AWS": [APP, ROOT]}}));
    sim.set(KEY, json!({"policy": renamed})).apply().await.expect_success();
    tokio::time::sleep(seconds(10)).await;
    sim.plan().await.assert_empty();
}
