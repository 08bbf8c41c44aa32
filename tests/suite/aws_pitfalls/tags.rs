//! Checks the messages for tags that AWS refuses without naming them, and for ignored tags, which are never sent.

use super::*;

const WITH_TAGS: [&str; 3] = [KEY, REPLICA_KEY, SECRET];

#[tokio::test(start_paused = true)]
async fn an_invalid_tag_is_named_with_where_it_was_set() {
    for (address, exists) in WITH_TAGS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut sim = configured(address);
        sim.aws.strict_tags();
        if exists {
            converge(&mut sim).await;
        }
        sim.provider(json!({"default_tags": {"tags": {"Dept": "R & D", "Site": "Zürich 1"}}}));
        sim.env("TF_AWS_DEFAULT_TAGS_Job", "#7");
        let report = sim.patch(address, json!({"tags": {"Cost?": "1"}})).apply().await;
        report.assert_error(r#""Dept" = "R & D", set in the provider's `default_tags`"#);
        report.assert_error(r#""Cost?" = "1", set in `tags`"#).assert_error("TF_AWS_DEFAULT_TAGS_Job");
        report.assert_never_says("Site").assert_never_says("Correct what AWS names");
    }
}

#[tokio::test(start_paused = true)]
async fn a_tag_that_looks_invalid_is_written_if_aws_accepts_it() {
    for address in WITH_TAGS {
        converge_without_warnings(configured(address).patch(address, json!({"tags": {"Dept": "R & D"}})))
            .await;
    }
}

#[tokio::test(start_paused = true)]
async fn every_plan_says_that_an_ignored_tag_is_not_written() {
    for address in WITH_TAGS {
        let mut sim = configured(address);
        sim.provider(json!({"default_tags": {"tags": {"scan:on": "1"}}}));
        sim.provider(json!({"ignore_tags": {"keys": ["owner"], "key_prefixes": ["scan:"]}}));
        sim.patch(address, json!({"tags": {"owner": "us"}}));
        for _ in 0..2 {
            let report = sim.apply().await;
            report.expect_success().assert_warning(r#""scan:on", set in the provider's `default_tags`"#);
            report.assert_warning(r#""owner", set in `tags`"#);
        }
    }
}
