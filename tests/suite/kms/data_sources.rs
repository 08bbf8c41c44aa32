//! Data sources and list resources.

use aws_standin::{Fault, When};

use super::*;

async fn key_with_alias(key: Json) -> Sim {
    let mut sim = configured(key);
    sim.set("hardened_kms_alias.a", json!({"name": "alias/app", "target_key_id": KEY_ID}))
        .apply_and_verify()
        .await;
    sim
}

#[tokio::test(start_paused = true)]
async fn a_key_is_described_by_id_arn_or_alias() {
    let sim = key_with_alias(json!({"description": "ours", "multi_region": true})).await;
    for name in [KEY_ID, KEY_ARN, "alias/app", "${hardened_kms_alias.a.arn}"] {
        let key = sim.read("hardened_kms_key", json!({"key_id": name})).await.value();
        assert_eq!((&key["id"], &key["description"]), (&json!(sim.key_id()), &json!("ours")));
        assert_eq!(key["multi_region_configuration"][0]["primary_key"][0]["arn"], sim.state(KEY)["arn"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_alias_gives_its_key_even_if_it_is_an_unused_aws_managed_one() {
    let sim = key_with_alias(json!({})).await;
    let read = async |name| sim.read("hardened_kms_alias", json!({"name": name})).await.value();
    assert_eq!(read("alias/app").await["target_key_arn"], sim.state(KEY)["arn"]);
    assert!(read("alias/aws/s3").await["target_key_arn"].as_str().unwrap().contains(":key/"));
}

#[tokio::test(start_paused = true)]
async fn only_an_asymmetric_key_has_a_public_key() {
    let query = json!({"key_id": "alias/app"});
    let signing =
        key_with_alias(json!({"customer_master_key_spec": "ECC_NIST_P256", "key_usage": "SIGN_VERIFY"}))
            .await;
    let key = signing.read("hardened_kms_public_key", query.clone()).await.value();
    assert!(key["public_key_pem"].as_str().unwrap().starts_with("-----BEGIN PUBLIC KEY-----\n"));
    assert_eq!(key["signing_algorithms"], json!(["ECDSA_SHA_256"]));
    key_with_alias(json!({}))
        .await
        .read("hardened_kms_public_key", query)
        .await
        .assert_error("Only an asymmetric key");
}

#[tokio::test(start_paused = true)]
async fn a_missing_key_or_alias_is_named_with_its_region() {
    for (ty, argument) in [
        ("hardened_kms_key", "key_id"),
        ("hardened_kms_public_key", "key_id"),
        ("hardened_kms_alias", "name"),
    ] {
        Sim::new()
            .read(ty, json!({argument: "alias/none"}))
            .await
            .assert_error("\"alias/none\" in us-east-1");
    }
}

#[tokio::test(start_paused = true)]
async fn lists_cross_pages_and_leave_out_what_cannot_be_managed() {
    let sim = Sim::new();
    for n in 0..7 {
        let id = sim.aws.kms("CreateKey", json!({})).unwrap()["KeyMetadata"]["KeyId"].take();
        sim.aws.kms("CreateAlias", json!({"AliasName": format!("alias/app{n}"), "TargetKeyId": id})).unwrap();
    }
    sim.aws.kms("ScheduleKeyDeletion", json!({"KeyId": sim.aws.keys()[0]["KeyId"]})).unwrap();
    sim.aws.kms("CreateKey", json!({"Origin": "EXTERNAL"})).unwrap();
    sim.aws.kms("DescribeKey", json!({"KeyId": "alias/aws/s3"})).unwrap();
    sim.aws.page_size(2);
    sim.aws.short_pages();
    for (ty, count) in [("hardened_kms_key", 6), ("hardened_kms_alias", 7)] {
        assert_eq!(sim.list(ty, json!({})).await.value().as_array().unwrap().len(), count);
        assert_eq!(sim.list(ty, json!({"region": "eu-west-1"})).await.value(), json!([]));
        let first = sim.list_with(ty, json!({}), true, 3).await.value();
        assert_eq!(first.as_array().unwrap().len(), 3);
        assert!(first[2]["state"]["arn"].as_str().unwrap().starts_with("arn:aws:kms:"));
    }
}

/// An account with four keys, each with its own description, and one key that AWS manages.
fn account_with_keys() -> Sim {
    let sim = Sim::new();
    let keys = [
        ("orders", Some("alias/orders-db"), ("team", "payments")),
        ("deleted", Some("alias/orders-old"), ("team", "payments-eu")),
        ("reports", Some("alias/reports"), ("team", "payments")),
        ("marked", None, ("terraform-provider-hardened:creating", "1")),
    ];
    for (description, alias, (name, value)) in keys {
        let input = json!({"Description": description, "Tags": [{"TagKey": name, "TagValue": value}]});
        let id = sim.aws.kms("CreateKey", input).unwrap()["KeyMetadata"]["KeyId"].take();
        if let Some(alias) = alias {
            sim.aws.kms("CreateAlias", json!({"AliasName": alias, "TargetKeyId": id})).unwrap();
        }
        if description == "deleted" {
            sim.aws.kms("ScheduleKeyDeletion", json!({"KeyId": id})).unwrap();
        }
    }
    sim.aws.kms("DescribeKey", json!({"KeyId": "alias/aws/s3"})).unwrap();
    sim
}

#[tokio::test(start_paused = true)]
async fn a_key_must_pass_every_filter() {
    let sim = account_with_keys();
    sim.aws.page_size(2);
    sim.aws.short_pages();
    let cases = [
        (json!({}), &["deleted", "marked", "orders", "reports"][..]),
        (json!({"alias_prefix": "alias/orders"}), &["deleted", "orders"]),
        (json!({"alias_prefix": "alias/aws/"}), &[]),
        (json!({"tags": {"team": "payments"}}), &["orders", "reports"]),
        (json!({"key_states": ["PendingDeletion"]}), &["deleted"]),
        (json!({"unfinished": true}), &["marked"]),
        (
            json!({"alias_prefix": "alias/orders", "key_states": ["Enabled"], "unfinished": false}),
            &["orders"],
        ),
    ];
    for (filters, expected) in cases {
        let found = sim.read("hardened_kms_keys", filters.clone()).await.assert_no_warnings().value();
        let keys = found["keys"].as_array().unwrap();
        let mut descriptions = Vec::from_iter(keys.iter().map(|key| key["description"].as_str().unwrap()));
        descriptions.sort_unstable();
        assert_eq!(descriptions, expected, "{filters}");
        assert_eq!(found["ids"], Json::from_iter(keys.iter().map(|key| key["id"].clone())));
    }
}

#[tokio::test(start_paused = true)]
async fn a_found_key_has_its_aliases_tags_and_deletion_date() {
    let found = account_with_keys()
        .read("hardened_kms_keys", json!({"key_states": ["PendingDeletion"]}))
        .await
        .value();
    let key = &found["keys"][0];
    assert_eq!(
        (&key["aliases"], &key["tags"]),
        (&json!(["alias/orders-old"]), &json!({"team": "payments-eu"}))
    );
    assert!(key["deletion_date"].is_string());
}

#[tokio::test(start_paused = true)]
async fn a_key_that_may_not_be_read_is_left_out_only_on_request() {
    let sim = account_with_keys();
    sim.aws.inject(When::next("DescribeKey"), Fault::Denied);
    sim.read("hardened_kms_keys", json!({})).await.assert_error("skip_unreadable = true");
    sim.aws.inject(When::next("DescribeKey"), Fault::Denied);
    let found = sim
        .read("hardened_kms_keys", json!({"skip_unreadable": true}))
        .await
        .assert_warning("may not be read")
        .value();
    assert_eq!(found["ids"].as_array().unwrap().len(), 3);
}
