//! `hardened_kms_grant`.

use aws_standin::{Fault, When};

use super::*;
use crate::rig::Action;

const GRANT: &str = "hardened_kms_grant.g";

fn grant() -> Json {
    json!({"key_id": KEY_ID, "grantee_principal": APP, "operations": ["Decrypt"]})
}

async fn with_grant(arguments: Json) -> Sim {
    let mut sim = created(json!({})).await;
    sim.set(GRANT, grant()).patch(GRANT, arguments);
    sim
}

fn live_grants(sim: &Sim) -> Vec<Json> {
    sim.call_on_key("ListGrants", json!({}))["Grants"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["GrantId"].clone())
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_grant_is_imported_and_then_revoked_or_retired() {
    for (key, retire, call) in
        [(KEY_ID, false, "RevokeGrant"), (KEY_ID, true, "RetireGrant"), (KEY_ARN, true, "RetireGrant")]
    {
        let constraints = json!({"encryption_context_subset": {"table": "orders"}});
        let mut sim = with_grant(
            json!({"key_id": key, "name": "app", "retiring_principal": ROOT, "constraints": constraints}),
        )
        .await;
        sim.apply_and_verify().await;
        sim.reimport(GRANT, &sim.text("hardened_kms_grant.g.id")).await;
        sim.patch(GRANT, json!({"retire_on_delete": retire})).apply_and_verify().await;
        sim.remove(GRANT).apply().await.expect_success();
        assert_eq!(writes(&sim.aws), [call]);
        assert!(live_grants(&sim).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_makes_one_named_grant() {
    let mut sim = with_grant(json!({"name": "app"})).await;
    sim.aws.lag(seconds(5));
    sim.aws.inject(When::next("CreateGrant"), Fault::ReplyLost);
    sim.apply().await.expect_success().assert_no_warnings();
    assert_eq!(live_grants(&sim), [sim.state(GRANT)["grant_id"].take()]);
    assert!(sim.state(GRANT)["grant_token"].is_string());
}

#[tokio::test(start_paused = true)]
async fn after_a_lost_reply_a_matching_unnamed_grant_is_reported_and_not_adopted() {
    for is_ours in [true, false] {
        let mut sim = with_grant(json!({})).await;
        let input = json!({"KeyId": sim.key_id(), "GranteePrincipal": APP, "Operations": ["Decrypt"]});
        let older = sim.aws.kms("CreateGrant", input.clone()).unwrap()["GrantId"].take();
        sim.aws
            .inject(When::next("CreateGrant"), if is_ours { Fault::ReplyLost } else { Fault::ServerError });
        if !is_ours {
            sim.aws.before(When::next("CreateGrant"), move |aws| drop(aws.kms("CreateGrant", input.clone())));
        }
        let report = sim.apply().await;
        let new = live_grants(&sim).into_iter().find(|id| *id != older).unwrap();
        let id = format!("{}:{}", sim.key_id(), new.as_str().unwrap());
        report.assert_error(&id).assert_never_says(older.as_str().unwrap());
        assert!(!sim.has(GRANT));
        sim.import(GRANT, &id).await.expect_success();
        sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn an_unnamed_grant_that_does_not_show_up_is_not_sent_again_blindly() {
    let mut sim = with_grant(json!({})).await;
    sim.aws.inject(When::next("CreateGrant"), Fault::ServerError);
    sim.apply().await.assert_error("aws kms list-grants");
    assert_eq!(writes(&sim.aws), ["CreateGrant"]);
}

#[tokio::test(start_paused = true)]
async fn a_revoked_grant_is_made_again_also_on_another_accounts_key() {
    for caller in [aws_standin::CALLER, STRANGER] {
        let owner = created(json!({"policy": policy_for([ROOT, STRANGER])})).await;
        owner.aws.set_caller(caller);
        let mut sim = Sim::on(&owner.aws);
        sim.set(GRANT, grant())
            .patch(GRANT, json!({"key_id": owner.state(KEY)["arn"]}))
            .apply_and_verify()
            .await;
        owner.call_on_key("RevokeGrant", json!({"GrantId": sim.state(GRANT)["grant_id"]}));
        sim.apply().await.assert_action(GRANT, Action::Create);
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_is_replaced_when_its_grantee_is_recreated() {
    for name in [Some("app"), None] {
        let mut sim = with_grant(json!({"name": name})).await;
        sim.apply_and_verify().await;
        sim.aws.delete_principal(APP);
        sim.aws.create_principal(APP);
        sim.refresh().await.expect_success();
        sim.apply().await.assert_changes(&[(GRANT, Action::Replace)]).assert_warning("was deleted");
        let listed = sim.call_on_key("ListGrants", json!({}))["Grants"].take();
        assert_eq!((listed.as_array().unwrap().len(), &listed[0]["GranteePrincipal"]), (1, &json!(APP)));
        sim.plan().await.assert_empty().assert_no_warnings();
    }
}

#[tokio::test(start_paused = true)]
async fn a_grantee_that_is_replaced_in_the_same_apply_fails_it_and_the_next_replaces_the_grant() {
    let mut sim = with_grant(json!({})).await;
    sim.apply_and_verify().await;
    tokio::time::sleep(seconds(3600)).await;
    let plan = sim.patch(GRANT, json!({"grantee_principal": crate::rig::unknown(APP)})).plan().await;
    sim.apply_plan(&plan).await.expect_success();

    let plan = sim.plan().await;
    sim.aws.delete_principal(APP);
    sim.aws.create_principal(APP);
    sim.apply_plan(&plan).await.assert_error("applies to nobody");
    sim.patch(GRANT, json!({"grantee_principal": APP}))
        .apply()
        .await
        .assert_changes(&[(GRANT, Action::Replace)]);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_grantee_fails_an_apply_but_not_a_destroy() {
    let mut sim = with_grant(json!({})).await;
    sim.apply_and_verify().await;
    sim.aws.delete_principal(APP);
    sim.fork().destroy().await.expect_success();
    sim.apply().await.assert_error("Check that `grantee_principal`");
}

#[tokio::test(start_paused = true)]
async fn bad_input_is_refused_at_plan() {
    let nine: Json = (0..9).map(|n| (n.to_string(), "x")).collect();
    let both = json!({"encryption_context_equals": {"a": "b"}, "encryption_context_subset": {"a": "b"}});
    for (attribute, value, advice) in [
        ("operations", json!([]), "at least one"),
        ("operations", json!(["decrypt"]), "Decrypt"),
        ("grantee_principal", json!("app"), "not an ARN"),
        ("name", json!("my grant"), "' '"),
        ("constraints", both, "one constraint"),
        ("constraints", json!({"encryption_context_equals": nine}), "at most 8"),
    ] {
        with_grant(json!({attribute: value})).await.validate().assert_error_at(attribute, advice);
    }
}

#[tokio::test(start_paused = true)]
async fn a_malformed_import_id_shows_the_right_form() {
    let mut sim = with_grant(json!({})).await;
    sim.import(GRANT, &sim.text("hardened_kms_key.k.arn")).await.assert_error("`key id:grant id`");
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_once_the_deadline_has_passed() {
    let mut sim = with_grant(json!({"timeouts": {"create": "5s"}})).await;
    // The second grant waits for the first, which uses up both timeouts.
    sim.set("hardened_kms_grant.second", grant())
        .patch("hardened_kms_grant.second", json!({"timeouts": {"create": "4s"}}));
    sim.aws.inject(When::next("ListGrants"), Fault::Hang);
    sim.apply().await.assert_error("no time was left");
    assert_eq!(sim.aws.count("CreateGrant"), 0);
}
