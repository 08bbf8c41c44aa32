//! `tags`, `tags_all`, `default_tags` and `ignore_tags`.

use super::*;
use crate::rig::{Action, unknown};

fn numbered(prefix: &str, count: usize) -> Json {
    (0..count).map(|n| (format!("{prefix}{n}"), "x")).collect()
}

#[tokio::test(start_paused = true)]
async fn own_tags_win_over_defaults_and_tags_all_holds_both() {
    let mut sim = configured(json!({"tags": {"team": "own", "same": "x"}}));
    sim.provider(json!({"default_tags": {"tags": {"team": "default", "same": "x", "env": "prod"}}}));
    let all = json!({"team": "own", "same": "x", "env": "prod"});
    assert_eq!(sim.plan().await.planned(KEY)["tags_all"], all);
    sim.apply_and_verify().await;
    assert_eq!(sim.live_tags(), all);
    assert_eq!(sim.state(KEY)["tags"], json!({"team": "own", "same": "x"}));
}

#[tokio::test(start_paused = true)]
async fn a_change_of_default_tags_reaches_the_key() {
    let mut sim = created(json!({})).await;
    for defaults in [json!({"env": "test"}), json!({"env": "prod"}), json!({})] {
        sim.provider(json!({"default_tags": {"tags": defaults}})).apply_and_verify().await;
        assert_eq!(sim.live_tags(), defaults);
    }
}

#[tokio::test(start_paused = true)]
async fn default_tags_may_be_unknown_at_plan() {
    let mut sim = configured(json!({}));
    sim.provider(json!({"default_tags": {"tags": {"env": unknown("prod")}}})).apply().await.expect_success();
    assert_eq!(sim.live_tags(), json!({"env": "prod"}));
}

#[tokio::test(start_paused = true)]
async fn tags_changed_outside_are_corrected() {
    let mut sim = configured(json!({"tags": {"team": "a"}}));
    sim.provider(json!({"default_tags": {"tags": {"env": "prod"}}})).apply_and_verify().await;
    for key in ["team", "env", "extra"] {
        sim.tag_outside(key, "outside");
        sim.apply().await.assert_action(KEY, Action::Update);
        assert_eq!(sim.live_tags(), json!({"team": "a", "env": "prod"}));
    }
}

#[tokio::test(start_paused = true)]
async fn ignored_tags_are_neither_reported_nor_removed() {
    let mut sim = created(json!({})).await;
    sim.provider(json!({"ignore_tags": {"keys": ["owner"], "key_prefixes": ["scan:"]}}));
    sim.tag_outside("owner", "x");
    sim.tag_outside("scan:date", "x");
    sim.plan().await.assert_empty();
    sim.set(KEY, json!({"tags": {"team": "a", "owner": "us"}}))
        .apply()
        .await
        .expect_success()
        .assert_warning("will not be written");
    assert_eq!(sim.live_tags(), json!({"team": "a", "owner": "x", "scan:date": "x"}));
    sim.plan().await.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn a_tag_that_became_ignored_survives_an_apply_without_refresh() {
    let mut sim = created(json!({"tags": {"owner": "x"}})).await;
    sim.provider(json!({"ignore_tags": {"keys": ["owner"]}})).set(KEY, json!({}));
    sim.apply_plan(&sim.plan_without_refresh().await).await.expect_success();
    assert_eq!(sim.live_tags(), json!({"owner": "x"}));
}

#[tokio::test(start_paused = true)]
async fn fifty_tags_can_be_created_read_across_pages_and_exchanged() {
    let mut sim = created(json!({"tags": numbered("old", 50)})).await;
    sim.aws.page_size(7);
    sim.set(KEY, json!({"tags": numbered("new", 50)})).apply_and_verify().await;
    assert_eq!(sim.live_tags()["new0"], "x");
}

#[tokio::test(start_paused = true)]
async fn tags_that_kms_would_refuse_are_refused_at_plan() {
    for (tags, problem) in [
        (json!({"AWS:name": "x"}), "reserved"),
        (json!({"": "x"}), "1 to 128"),
        (json!({"name": "x".repeat(257)}), "256"),
        (numbered("own", 50), "51 tags"),
    ] {
        let mut sim = configured(json!({"tags": tags}));
        sim.provider(json!({"default_tags": {"tags": {"env": "prod"}}}))
            .plan()
            .await
            .assert_error_at("tags", problem);
    }
}
