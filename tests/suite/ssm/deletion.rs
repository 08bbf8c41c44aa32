//! A parameter has no recovery window, so one that holds data goes only on request.

use super::*;

const RENAMED: &str = "hardened_ssm_parameter.renamed";
const HOLDS_DATA: &str = "It holds data";

async fn parameters_with_data() -> [Sim; 4] {
    let mut imported = configured(json!({"type": "String", "value": "theirs"}));
    imported.aws.add_parameter(NAME, "String", "theirs");
    imported.import(PARAMETER, NAME).await.expect_success();
    imported.apply().await.assert_empty();
    imported.apply().await.assert_empty();
    [rotated(plain()).await, applied(write_only()).await, applied(json!({"generate": {}})).await, imported]
}

#[tokio::test(start_paused = true)]
async fn no_accident_deletes_data() {
    let accidents: [fn(&mut Sim); 5] = [
        |sim| _ = sim.remove(PARAMETER),
        |sim| _ = sim.rename(PARAMETER, RENAMED),
        |sim| _ = sim.patch(PARAMETER, json!({"name": "/app/other"})),
        |sim| _ = sim.patch(PARAMETER, json!({"region": "eu-west-1"})),
        |sim| sim.taint(PARAMETER),
    ];
    for start in parameters_with_data().await {
        for accident in accidents {
            let mut sim = start.fork();
            accident(&mut sim);
            sim.apply().await.assert_error(HOLDS_DATA);
            assert_eq!(sim.aws.parameter_values(NAME), start.aws.parameter_values(NAME));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_request_deletes_data() {
    for start in parameters_with_data().await {
        let [mut destroyed, mut replaced, mut named, mut forced] = [(); 4].map(|()| start.fork());
        destroyed.destroy().await.expect_success();
        replaced.replace(PARAMETER).await.expect_success();
        named
            .provider(json!({"safeguards": {"allow_destroy": [NAME]}}))
            .remove(PARAMETER)
            .apply()
            .await
            .expect_success();
        forced
            .patch(PARAMETER, json!({"force_destroy": true, "name": "/app/other"}))
            .apply()
            .await
            .expect_success();
        assert!([destroyed, replaced, named, forced].iter().all(|sim| sim.aws.count("DeleteParameter") == 1));
    }
}

#[tokio::test(start_paused = true)]
async fn protection_refuses_even_a_requested_deletion() {
    let mut sim = applied(json!({"value": "a", "deletion_protection": true})).await;
    sim.destroy().await.assert_error("deletion_protection");
    let mut sim = rotated(plain()).await;
    sim.provider(json!({"safeguards": {"protect_if_used_within_days": 30}}));
    sim.destroy().await.assert_error("does not record when a parameter is read");
}

#[tokio::test(start_paused = true)]
async fn a_plain_value_goes_with_its_block_unless_someone_writes_after_the_plan() {
    let mut sim = applied(plain()).await;
    let plan = sim.remove(PARAMETER).plan().await;
    let mut raced = sim.fork();
    sim.apply_plan(&plan).await.expect_success();
    assert_eq!(sim.aws.live_parameter(NAME), None);

    raced.aws.rotate_parameter(NAME, "rotated");
    raced.aws.inject(When::next("GetParameter"), Fault::StaleRead);
    raced.apply_plan(&plan).await.assert_error(HOLDS_DATA);
    assert_eq!(live_value(&raced.aws), "rotated");
}

#[tokio::test(start_paused = true)]
async fn a_renamed_block_of_a_plain_value_ends_with_its_parameter_in_every_order() {
    let mut sim = applied(plain()).await;
    let plan = sim.rename(PARAMETER, RENAMED).plan().await;
    for (mut sim, report) in sim.apply_in_every_order(&plan).await {
        report.expect_success();
        assert_eq!((live_value(&sim.aws), sim.addresses()), ("bootstrap".to_owned(), vec![RENAMED]));
        sim.plan().await.assert_empty();
        sim.remove(RENAMED).apply().await.expect_success();
    }
}

#[tokio::test(start_paused = true)]
async fn a_replacement_that_creates_first_is_refused_and_leaves_the_parameter() {
    let mut sim = applied(json!({"value": "bootstrap", "tier": "Advanced"})).await;
    sim.create_before_destroy(PARAMETER).replace(PARAMETER).await.assert_error("exists already");
    sim.plan().await.assert_empty();
    sim.patch(PARAMETER, json!({"tier": "Standard"})).apply().await.assert_error("create_before_destroy");
    assert_eq!((live_value(&sim.aws), sim.addresses()), ("bootstrap".to_owned(), vec![PARAMETER]));
}

#[tokio::test(start_paused = true)]
async fn a_parameter_that_someone_deleted_is_made_again_but_not_in_another_account() {
    let mut sim = applied(plain()).await;
    let stranger = sim.fork();
    sim.aws.ssm("DeleteParameter", json!({"Name": NAME})).unwrap();
    sim.apply().await.assert_changes(&[(PARAMETER, Action::Create)]);

    stranger.aws.set_caller("arn:aws:iam::444455556666:user/stranger");
    stranger.plan().await.assert_error("the credentials are for 444455556666");
    stranger.aws.in_account("444455556666").add_parameter(NAME, "SecureString", "theirs");
    stranger.plan().await.assert_error("the credentials are for 444455556666");
}

#[tokio::test(start_paused = true)]
async fn a_key_outlives_the_parameter_that_is_under_it() {
    let (old, new, alias) = ("hardened_kms_key.old", "hardened_kms_key.new", "hardened_kms_alias.app");
    for (user, argument, key_id) in [
        (PARAMETER, "key_id", "${hardened_kms_key.old.arn}"),
        (alias, "target_key_id", "${hardened_kms_alias.app.name}"),
    ] {
        let mut sim = configured(json!({"value_wo": "bootstrap", "key_id": key_id}));
        sim.set(old, json!({"force_destroy": true})).set(new, json!({}));
        if user == alias {
            sim.set(alias, json!({"name": "alias/app", "target_key_id": "${hardened_kms_key.old.arn}"}));
        }
        sim.apply().await.expect_success();
        sim.patch(user, json!({argument: "${hardened_kms_key.new.arn}"}));
        sim.clone()
            .remove(old)
            .apply()
            .await
            .assert_error("still needed")
            .assert_error("parameter \"/app/db\"");

        edit(&mut sim, json!({"key_id": "${hardened_kms_key.new.arn}"})).await;
        sim.remove(old).apply().await.expect_success();
        assert_eq!(live_value(&sim.aws), "bootstrap");
        sim.destroy().await.expect_success();
    }
}

#[tokio::test(start_paused = true)]
async fn a_disabled_key_warns_and_stops_neither_a_plan_nor_a_destroy() {
    let mut sim = configured(plain());
    let key = new_key(&sim.aws);
    edit(&mut sim, json!({"key_id": key})).await;
    sim.aws.kms("DisableKey", json!({"KeyId": key})).unwrap();
    sim.plan().await.assert_empty().assert_warning("is disabled");
    sim.destroy().await.expect_success();
}
