//! A create makes exactly one key, although CreateKey has no idempotency token.

use aws_standin::{Fault, When};

use super::*;

const MARKER: &str = "terraform-provider-hardened:creating";

/// Asserts that the key in the state is the only enabled one, and has no marker tag.
#[track_caller]
fn assert_only_key(sim: &Sim) {
    let keys = sim.aws.keys();
    let live: Vec<_> =
        keys.iter().filter(|key| key["KeyState"] == "Enabled").map(|key| &key["KeyId"]).collect();
    assert_eq!(live, [&sim.key_id()]);
    assert_eq!(sim.live_tags(), json!({}));
}

fn with_create_fault(fault: Fault) -> Sim {
    let sim = configured(json!({}));
    sim.aws.inject(When::next("CreateKey"), fault);
    sim
}

#[tokio::test(start_paused = true)]
async fn a_key_whose_reply_was_lost_is_found_and_not_sent_again() {
    for fault in [Fault::ReplyLost, Fault::AppliedThenServerError, Fault::DelayReply(seconds(100))] {
        let mut sim = with_create_fault(fault);
        sim.aws.lag(seconds(5));
        sim.apply().await.expect_success().assert_no_warnings();
        assert_eq!(sim.aws.count("CreateKey"), 1);
        assert_only_key(&sim);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_made_no_key_is_sent_again() {
    for fault in [Fault::ServerError, Fault::Refused, Fault::Throttled, Fault::Hang, Fault::Garbage] {
        let mut sim = with_create_fault(fault);
        sim.apply().await.expect_success().assert_no_warnings();
        assert_only_key(&sim);
    }
}

#[tokio::test(start_paused = true)]
async fn identical_keys_made_in_parallel_each_find_their_own() {
    let mut sim = Sim::new();
    let addresses: Vec<_> = (0..8).map(|n| format!("hardened_kms_key.k{n}")).collect();
    addresses.iter().for_each(|address| _ = sim.set(address, json!({})));
    sim.aws.page_size(3);
    sim.aws.inject(When::next_n("CreateKey", 5).skipping(1), Fault::ReplyLost);
    sim.apply_and_verify().await;
    let ids: std::collections::HashSet<_> =
        addresses.iter().map(|key| sim.text(&format!("{key}.id"))).collect();
    assert_eq!((ids.len(), sim.aws.keys().len()), (8, 8));
}

#[tokio::test(start_paused = true)]
async fn a_key_that_shows_up_later_than_the_search_is_scheduled_for_deletion() {
    for (lost_replies, lag) in [(1, 30), (2, 30), (2, 50), (3, 50)] {
        let mut sim = configured(json!({}));
        sim.aws.lag(seconds(lag));
        sim.aws.inject(When::next_n("CreateKey", lost_replies), Fault::ReplyLost);
        sim.apply().await.expect_success().assert_warning("A second key was made");
        assert_only_key(&sim);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_after_a_lost_reply_says_how_to_find_the_key() {
    let mut sim = with_create_fault(Fault::ReplyLost);
    sim.aws.lag(seconds(60));
    sim.aws.inject(When::nth("CreateKey", 2), Fault::error("LimitExceededException", "Too many keys"));
    sim.apply().await.assert_error(&format!("has the tag {MARKER}"));
}

#[tokio::test(start_paused = true)]
async fn a_search_that_is_denied_says_how_to_find_the_key() {
    let mut sim = with_create_fault(Fault::ReplyLost);
    sim.aws.deny("kms:ListKeys");
    sim.apply().await.assert_error(&format!("has the tag {MARKER}"));
    assert_eq!(sim.aws.keys().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_does_not_end_the_search() {
    let mut sim = with_create_fault(Fault::ReplyLost);
    let stopper = sim.stopper();
    sim.aws.before_reply(When::next("CreateKey"), move |_| stopper.stop());
    sim.apply().await.expect_success();
    assert_only_key(&sim);
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn a_refused_marker_is_left_off() {
    let refusals: [fn(&Aws); 2] =
        [|aws| aws.deny("kms:TagResource"), |aws| aws.allow_only_tag_keys(["team"])];
    for refuse in refusals {
        let mut sim = configured(json!({}));
        refuse(&sim.aws);
        sim.apply().await.expect_success().assert_no_warnings();
        assert_only_key(&sim);
    }
}

#[tokio::test(start_paused = true)]
async fn without_a_marker_a_lost_reply_is_an_error_that_names_the_candidates() {
    let mut sim = configured(json!({}));
    let unlike = sim.aws.kms("CreateKey", json!({"Description": "another"})).unwrap();
    sim.aws.deny("kms:TagResource");
    sim.aws.inject(When::nth("CreateKey", 2), Fault::ReplyLost);
    let report = sim.apply().await;
    let keys = sim.aws.keys();
    assert_eq!(keys.len(), 2);
    for key in keys {
        assert_eq!(report.errors[0].says(key["KeyId"].as_str().unwrap()), key != unlike["KeyMetadata"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_marker_that_cannot_be_removed_is_a_warning_and_never_shows() {
    let mut sim = configured(json!({"tags": {"team": "a"}}));
    sim.aws.deny("kms:UntagResource");
    sim.apply().await.expect_success().assert_warning("A marker tag stays");
    assert!(sim.live_tags()[MARKER].is_string());
    sim.reimport(KEY, &sim.key_id()).await;
    assert_eq!(sim.state(KEY)["tags_all"], json!({"team": "a"}));
}
