//! `allowed_account_ids`, `forbidden_account_ids` and `skip_requesting_account_id`.

use aws_standin::{ACCOUNT, Fault, When};
use serde_json::json;

use super::add_readers;
use crate::rig::{Action, Sim};

const OTHER: &str = "999999999999";

#[tokio::test(start_paused = true)]
async fn an_allowed_account_is_checked_once_and_first() {
    for guard in [json!({"allowed_account_ids": [OTHER, ACCOUNT]}), json!({"forbidden_account_ids": [OTHER]})]
    {
        let mut sim = Sim::new();
        add_readers(sim.provider(guard), 5);
        sim.plan().await.expect_success();
        assert!(sim.aws.calls()[0].is("GetCallerIdentity"));
        assert_eq!(sim.aws.count("GetCallerIdentity"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn another_account_gets_no_call_even_if_the_lookup_is_to_be_skipped() {
    for (list, id) in [("allowed_account_ids", OTHER), ("forbidden_account_ids", ACCOUNT)] {
        let mut sim = Sim::new();
        sim.provider(json!({list: [id], "skip_requesting_account_id": true}));
        sim.set("hardened_kms_key.a", json!({})).set("hardened_kms_key.b", json!({}));
        sim.apply().await.assert_error(&format!("the account {ACCOUNT}, which `{list}`"));
        assert_eq!(sim.aws.calls().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn an_account_that_cannot_be_checked_gets_no_call() {
    let mut sim = Sim::new();
    sim.aws.inject(When::always("GetCallerIdentity"), Fault::ServerError);
    sim.provider(json!({"forbidden_account_ids": [OTHER]})).set("hardened_kms_key.k", json!({}));
    sim.apply().await.assert_error("sts:GetCallerIdentity");
    assert_eq!(sim.aws.count("kms:*"), 0);
}

#[tokio::test(start_paused = true)]
async fn skip_requesting_account_id_keeps_sts_out() {
    let mut sim = Sim::new();
    sim.provider(json!({"skip_requesting_account_id": true})).set("hardened_kms_key.k", json!({}));
    sim.apply().await.expect_success();
    sim.aws.purge_key(&sim.text("hardened_kms_key.k.id"));
    sim.plan().await.assert_action("hardened_kms_key.k", Action::Create);
    assert_eq!(sim.aws.count("sts:*"), 0);
}
