//! A version of a secret that has a value already: creating it, and importing it.

use aws_standin::{Fault, When};

use super::*;
use crate::rig::Action;

fn taking_over(arguments: Json) -> Sim {
    let mut sim = existing(Some("rotated"));
    set_for_secret(&mut sim, VERSION, arguments);
    sim
}

#[tokio::test(start_paused = true)]
async fn a_create_refuses_to_overwrite_and_points_to_import() {
    for form in ["secret_string", "secret_string_wo"] {
        let mut sim = taking_over(json!({form: "first"}));
        sim.plan().await.expect_success().assert_warning("has a value already");
        sim.apply().await.assert_error("import it with the id \"db\"").assert_never_says("rotated");
        assert_no_writes(&sim.aws);
        assert!(!sim.has(VERSION));
    }
}

#[tokio::test(start_paused = true)]
async fn overwrite_existing_lets_a_create_overwrite() {
    let mut sim = taking_over(json!({"secret_string": "first", "overwrite_existing": true}));
    sim.apply().await.expect_success().assert_no_warnings();
    assert_eq!(live_value(&sim.aws), "first");
}

#[tokio::test(start_paused = true)]
async fn an_equal_value_is_adopted() {
    let mut sim = taking_over(json!({"secret_string": "rotated"}));
    sim.apply().await.expect_success().assert_no_warnings();
    assert_no_writes(&sim.aws);
    assert_eq!(
        sim.state(VERSION)["version_id"],
        call_outside(&sim.aws, "GetSecretValue", json!({}))["VersionId"]
    );
}

#[tokio::test(start_paused = true)]
async fn an_equal_value_that_only_a_stale_read_shows_is_not_adopted() {
    let mut sim = taking_over(json!({"secret_string": "rotated"}));
    let plan = sim.plan().await;
    sim.aws.rotate_secret("db", "rotated again");
    sim.aws.inject(When::next("DescribeSecret").skipping(1), Fault::StaleRead);
    sim.apply_plan(&plan).await.assert_error("overwrite_existing");
}

#[tokio::test(start_paused = true)]
async fn a_first_value_that_lands_just_before_ours_stays() {
    let mut sim = with_version(json!({"secret_string": "first"}));
    sim.aws.before(When::next("PutSecretValue"), |aws| _ = aws.rotate_secret("db", "theirs"));
    sim.apply().await.assert_error("overwrite_existing");
    assert_eq!(
        (live_value(&sim.aws), value_with_label(&sim.aws, "HARDENED_STAGING")),
        ("theirs".into(), None)
    );
}

#[tokio::test(start_paused = true)]
async fn replacing_a_rotated_version_leaves_the_rotated_value() {
    let mut sim = applied(with_version(json!({"secret_string": "first"}))).await;
    rotate_and_evict(&sim.aws);
    sim.replace(VERSION).await.assert_warning("has a value already").assert_error("import it");
    assert_eq!(live_value(&sim.aws), "rotated");
}

#[tokio::test(start_paused = true)]
async fn an_import_by_any_id_reads_stores_and_writes_no_value() {
    let forms = [
        json!({"secret_string": "first"}),
        json!({"secret_string": "first", "version_stages": ["AWSCURRENT"]}),
        json!({"secret_string_wo": "first", "secret_string_wo_version": 1}),
        json!({}),
    ];
    for id in ["ARN|VERSION", "db|VERSION", "ARN", "db", "db|AWSCURRENT", "db|AWSPREVIOUS"] {
        for arguments in &forms {
            let mut sim = taking_over(arguments.clone());
            let version_id = sim.aws.rotate_secret("db", "rotated again");
            let id = id
                .replace("VERSION", &version_id)
                .replace("ARN", describe(&sim.aws)["ARN"].as_str().unwrap());
            sim.import(VERSION, &id).await.expect_success();
            converge(&mut sim).await;
            assert_no_writes(&sim.aws);
            assert_eq!(sim.aws.count("GetSecretValue"), 0);
            assert!(!sim.state_text().contains("rotated"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_unlabelled_version_is_imported_across_pages_and_an_evicted_one_is_not() {
    let mut sim = taking_over(json!({}));
    let ids = ["a", "b", "c", "d"].map(|value| sim.aws.rotate_secret("db", value));
    sim.aws.page_size(1);
    sim.aws.short_pages();
    let identity = json!({"secret_id": "db", "version_id": ids[1]});
    sim.clone().import_identity(VERSION, identity.clone()).await.expect_success();
    sim.aws.evict_versions("db");
    sim.import_identity(VERSION, identity).await.assert_error("import the live version");
}

#[tokio::test(start_paused = true)]
async fn an_imported_value_is_not_ours_to_replace() {
    let mut sim = taking_over(json!({"secret_string": "first"}));
    sim.import(VERSION, "db").await.expect_success();
    sim.apply().await.expect_success().assert_warning("The configured value is not written");
    sim.patch(VERSION, json!({"secret_string": "second"})).plan().await.assert_error("overwrite_existing");
    sim.patch(VERSION, json!({"overwrite_existing": true}))
        .apply()
        .await
        .expect_success()
        .assert_no_warnings();
    sim.patch(VERSION, json!({"secret_string": "third", "overwrite_existing": null}))
        .apply()
        .await
        .expect_success()
        .assert_no_warnings();
    assert_eq!(live_value(&sim.aws), "third");
}

#[tokio::test(start_paused = true)]
async fn a_label_does_not_bring_an_imported_version_back_unasked() {
    let mut sim = taking_over(json!({"secret_string": "first", "version_stages": ["blue"]}));
    sim.import(VERSION, "db").await.expect_success();
    sim.apply().await.expect_success();
    sim.patch(VERSION, json!({"version_stages": ["blue", "AWSCURRENT"]}));
    sim.plan().await.expect_success().assert_no_warnings();
    sim.aws.rotate_secret("db", "newer");
    sim.plan().await.assert_error("take AWSCURRENT out of `version_stages`");
}

#[tokio::test(start_paused = true)]
async fn restore_replaces_an_imported_value_that_differs() {
    for (value, recorded_first, writes) in [("first", false, 1), ("first", true, 1), ("rotated", false, 0)] {
        let mut sim = taking_over(json!({"secret_string": value}));
        sim.import(VERSION, "db").await.expect_success();
        if recorded_first {
            converge(&mut sim).await;
        }
        sim.patch(VERSION, json!({"on_external_change": "restore"}));
        sim.plan().await.assert_action(VERSION, Action::Update);
        converge(&mut sim).await;
        assert_eq!((live_value(&sim.aws), sim.aws.count("PutSecretValue")), (value.to_owned(), writes));
    }
}
