//! The data sources and lists that find secrets, versions and policies, and the rotation data source.

use super::*;

#[tokio::test(start_paused = true)]
async fn secrets_are_found_by_prefix_and_by_exact_tag() {
    let sim = Sim::new();
    for (name, team) in [("app/db", "pay"), ("app/api", "payments"), ("other", "pay"), ("app/old", "pay")] {
        sim.aws
            .secrets("CreateSecret", json!({"Name": name, "Tags": [{"Key": "team", "Value": team}]}))
            .unwrap();
    }
    sim.aws.secrets("DeleteSecret", json!({"SecretId": "app/old"})).unwrap();
    sim.aws.page_size(1);
    sim.aws.short_pages();
    let named = |values: &[&str]| json!({"name": "name", "values": values});
    let cases = [
        (json!({}), json!(["app/api", "app/db", "other"])),
        (json!({"filter": named(&["app/"])}), json!(["app/api", "app/db"])),
        (
            json!({"filter": [named(&["!app/a"]), {"name": "tag-value", "values": ["pay"]}]}),
            json!(["app/db", "other"]),
        ),
        (json!({"filter": named(&["app/"]), "tags": {"team": "pay"}}), json!(["app/db"])),
    ];
    for (config, names) in cases {
        let found = sim.read("aws_secretsmanager_secrets", config).await.value();
        assert_eq!(found["names"], names);
        assert_eq!(found["arns"].as_array().unwrap().len(), names.as_array().unwrap().len());
    }
    for (values, problem) in [(&["app/*"][..], "matches as a prefix"), (&[], "1 to 10 values")] {
        sim.read("aws_secretsmanager_secrets", json!({"filter": named(values)})).await.assert_error(problem);
    }
}

#[tokio::test(start_paused = true)]
async fn versions_are_listed_newest_first_without_reading_a_value() {
    let sim = existing(None);
    let read = async |config| sim.read("aws_secretsmanager_secret_versions", config).await;
    let empty = read(json!({"secret_id": "db"})).await.value();
    assert_eq!((&empty["versions"], &empty["arn"]), (&json!([]), &describe(&sim.aws)["ARN"]));

    let mut newest_first = Vec::new();
    for value in ["one", "two", "three"] {
        tokio::time::sleep(seconds(1)).await;
        newest_first.insert(0, sim.aws.rotate_secret("db", value));
    }
    sim.aws.page_size(1);
    sim.aws.allow_only(["secretsmanager:ListSecretVersionIds"]);
    let column = |found: &Json, name: &str| {
        Json::from_iter(found["versions"].as_array().unwrap().iter().map(|version| version[name].clone()))
    };
    let labelled = read(json!({"secret_id": "db"})).await.value();
    assert_eq!(column(&labelled, "version_stages"), json!([["AWSCURRENT"], ["AWSPREVIOUS"]]));
    let all = read(json!({"secret_id": "db", "include_deprecated": true})).await.value();
    assert_eq!(column(&all, "version_id"), json!(newest_first));
    read(json!({"secret_id": "other"})).await.assert_error("There is no secret");
}

#[tokio::test(start_paused = true)]
async fn the_rotation_data_source_works_with_and_without_a_rotation() {
    let sim = existing(Some("first"));
    let read = async || sim.read("aws_secretsmanager_secret_rotation", json!({"secret_id": "db"})).await;
    let none = read().await.value();
    assert_eq!((&none["rotation_enabled"], &none["rotation_rules"]), (&json!(false), &json!([])));

    let rules = json!({"ScheduleExpression": "rate(7 days)"});
    call_outside(&sim.aws, "RotateSecret", json!({"RotationLambdaARN": FUNCTION, "RotationRules": rules}));
    let found = read().await.value();
    assert_eq!((&found["rotation_enabled"], &found["rotation_lambda_arn"]), (&json!(true), &json!(FUNCTION)));
    let rules =
        json!([{"automatically_after_days": 0, "schedule_expression": "rate(7 days)", "duration": ""}]);
    assert_eq!(found["rotation_rules"], rules);
    assert!(found["next_rotation_date"].is_string());

    call_outside(&sim.aws, "DeleteSecret", json!({}));
    read().await.assert_error("scheduled for deletion");
}

#[tokio::test(start_paused = true)]
async fn versions_and_policies_are_listed_with_identities_that_import() {
    let sim = existing(Some("first"));
    sim.aws.secrets("CreateSecret", json!({"Name": "without-a-policy"})).unwrap();
    call_outside(
        &sim.aws,
        "PutResourcePolicy",
        json!({"ResourcePolicy": policy_allowing("GetSecretValue").to_string()}),
    );
    sim.aws.rotate_secret("db", "second");
    sim.aws.rotate_secret("db", "third");
    sim.aws.page_size(1);
    let cases = [
        (VERSION, json!({"secret_id": "db"}), 2),
        (VERSION, json!({"secret_id": "db", "include_deprecated": true}), 3),
        (POLICY, json!({}), 1),
    ];
    for (address, query, count) in cases {
        let found = sim.list_with(address.trim_end_matches(".db"), query, true, usize::MAX).await.value();
        assert_eq!(found.as_array().unwrap().len(), count);
        for listed in found.as_array().unwrap() {
            let mut importer = Sim::on(&sim.aws);
            importer.import_identity(address, listed["identity"].clone()).await.expect_success();
            assert_eq!(importer.state(address)["id"], listed["state"]["id"]);
        }
    }
    assert_eq!(sim.aws.count("GetSecretValue"), 0);
}
