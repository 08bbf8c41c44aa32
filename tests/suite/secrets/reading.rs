//! Data sources, ephemeral resources and the list.

use aws_standin::EvictedError;

use super::*;

const SECRET_TYPE: &str = "hardened_secretsmanager_secret";
const VERSION_TYPE: &str = "hardened_secretsmanager_secret_version";

#[tokio::test(start_paused = true)]
async fn a_secret_is_described_by_name_or_arn_without_its_value() {
    let arguments =
        json!({"description": "d", "tags": {"a": "1"}, "policy": policy_allowing("GetSecretValue")});
    let sim = applied(configured(arguments)).await;
    let found = sim.read(SECRET_TYPE, json!({"name": "db"})).await.value();
    assert_eq!((&found["description"], &found["tags"]), (&json!("d"), &json!({"a": "1"})));
    assert!(found["policy"].as_str().unwrap().contains("GetSecretValue"));
    assert_eq!(sim.read(SECRET_TYPE, json!({"arn": reference(SECRET, "arn")})).await.value(), found);
    assert_eq!(sim.aws.count("GetSecretValue"), 0);
    sim.read(SECRET_TYPE, json!({"name": "typo"}))
        .await
        .assert_error("There is no secret \"typo\" in us-east-1");
}

#[tokio::test(start_paused = true)]
async fn a_version_is_read_by_label_or_id() {
    let sim = existing(Some("first"));
    let second = sim.aws.rotate_secret("db", "second");
    sim.aws.rotate_secret("db", "third");
    for (arguments, value) in [
        (json!({"secret_id": "db"}), "third"),
        (json!({"secret_id": "db", "version_stage": "AWSPREVIOUS"}), "second"),
        (json!({"secret_id": "db", "version_id": second}), "second"),
    ] {
        assert_eq!(sim.read(VERSION_TYPE, arguments.clone()).await.value()["secret_string"], value);
        assert_eq!(sim.open(VERSION_TYPE, arguments).await.value()["secret_string"], value);
    }
}

#[tokio::test(start_paused = true)]
async fn bytes_that_are_no_text_come_back_in_base64() {
    let sim = applied(with_version(json!({"secret_binary": "/v8A\nAQ=="}))).await;
    let found = sim.read(VERSION_TYPE, json!({"secret_id": "db"})).await.value();
    assert_eq!((&found["secret_binary_base64"], &found["secret_binary"]), (&json!("/v8AAQ=="), &json!(null)));
}

#[tokio::test(start_paused = true)]
async fn an_evicted_version_is_an_error_that_names_eviction() {
    for style in [EvictedError::NotFound, EvictedError::InvalidRequest] {
        let sim = existing(None);
        let version_id = sim.aws.rotate_secret("db", "first");
        sim.aws.evicted_error(style);
        rotate_and_evict(&sim.aws);
        sim.read(VERSION_TYPE, json!({"secret_id": "db", "version_id": version_id}))
            .await
            .assert_error("evicts");
    }
}

#[tokio::test(start_paused = true)]
async fn a_random_password_follows_its_rules() {
    let rules = json!({"exclude_lowercase": true, "exclude_uppercase": true, "exclude_punctuation": true});
    let found = Sim::new().open("hardened_secretsmanager_random_password", rules).await.value();
    let password = found["random_password"].as_str().unwrap();
    assert!(password.len() == 32 && password.bytes().all(|it| it.is_ascii_digit()), "{password}");
}

#[tokio::test(start_paused = true)]
async fn the_list_crosses_pages_and_leaves_out_scheduled_secrets() {
    let sim = existing(None);
    for name in ["a", "b", "c"] {
        sim.aws.secrets("CreateSecret", json!({"Name": name})).unwrap();
    }
    call_outside(&sim.aws, "DeleteSecret", json!({}));
    sim.aws.page_size(2);
    sim.aws.short_pages();
    let found = sim.list_with(SECRET_TYPE, json!({}), true, 100).await.value();
    let mut names: Vec<_> =
        found.as_array().unwrap().iter().map(|it| it["state"]["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    assert_eq!(names, ["a", "b", "c"]);
}

#[tokio::test(start_paused = true)]
async fn a_value_is_read_exactly_or_is_null() {
    const TYPE: &str = "hardened_secretsmanager_secret_version";
    // The first and the third are "cafe" with a combining accent, which Terraform would compose.
    for (input, form, text, base64) in [
        (json!({"SecretString": "cafe\u{301}"}), "secret_string", json!(null), "Y2FmZcyB"),
        (json!({"SecretString": "caf\u{e9}"}), "secret_string", json!("caf\u{e9}"), "Y2Fmw6k="),
        (json!({"SecretBinary": "Y2FmZcyB"}), "secret_binary", json!(null), "Y2FmZcyB"),
        (json!({"SecretBinary": "/v8="}), "secret_binary", json!(null), "/v8="),
        (json!({"SecretBinary": "Y2Fmw6k="}), "secret_binary", json!("caf\u{e9}"), "Y2Fmw6k="),
    ] {
        let (sim, config) = (existing(None), json!({"secret_id": "db"}));
        call_outside(&sim.aws, "PutSecretValue", input);
        for report in [sim.read(TYPE, config.clone()).await, sim.open(TYPE, config).await] {
            let value = report.expect_success().value();
            assert_eq!((&value[form], &value[format!("{form}_base64")]), (&text, &json!(base64)));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_kms_plaintext_is_read_exactly_or_is_null() {
    let sim = Sim::new();
    let key = sim.aws.kms("CreateKey", json!({})).unwrap()["KeyMetadata"]["KeyId"].take();
    let encrypted = |name: &str, bytes: &[u8]| json!({"name": name, "payload": sim.aws.encrypt(key.as_str().unwrap(), bytes, json!({}))});
    let config = json!({"secret": [encrypted("a", "cafe\u{301}".as_bytes()), encrypted("b", b"\xfe\xff"), encrypted("c", b"c")]});
    for report in [
        sim.read("hardened_kms_secrets", config.clone()).await,
        sim.open("hardened_kms_secrets", config).await,
    ] {
        let value = report.expect_success().value();
        assert_eq!(value["plaintext"], json!({"a": null, "b": null, "c": "c"}));
        assert_eq!(value["plaintext_base64"], json!({"a": "Y2FmZcyB", "b": "/v8=", "c": "Yw=="}));
    }
}
