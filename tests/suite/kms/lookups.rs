//! Data sources and list resources.

use super::*;

async fn aliased(key: Json) -> Sim {
    let mut sim = configured(key);
    sim.set("hardened_kms_alias.a", json!({"name": "alias/app", "target_key_id": KEY_ID})).settle().await;
    sim
}

#[tokio::test(start_paused = true)]
async fn a_key_is_described_by_id_arn_or_alias() {
    let sim = aliased(json!({"description": "ours", "multi_region": true})).await;
    for name in [KEY_ID, KEY_ARN, "alias/app", "${hardened_kms_alias.a.arn}"] {
        let key = sim.read("hardened_kms_key", json!({"key_id": name})).await.value();
        assert_eq!((&key["id"], &key["description"]), (&json!(sim.key_id()), &json!("ours")));
        assert_eq!(key["multi_region_configuration"][0]["primary_key"][0]["arn"], sim.state(KEY)["arn"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_alias_gives_its_key_even_if_it_is_one_of_awss_that_was_never_used() {
    let sim = aliased(json!({})).await;
    let read = async |name| sim.read("hardened_kms_alias", json!({"name": name})).await.value();
    assert_eq!(read("alias/app").await["target_key_arn"], sim.state(KEY)["arn"]);
    assert!(read("alias/aws/s3").await["target_key_arn"].as_str().unwrap().contains(":key/"));
}

#[tokio::test(start_paused = true)]
async fn only_an_asymmetric_key_has_a_public_key() {
    let query = json!({"key_id": "alias/app"});
    let signing =
        aliased(json!({"customer_master_key_spec": "ECC_NIST_P256", "key_usage": "SIGN_VERIFY"})).await;
    let key = signing.read("hardened_kms_public_key", query.clone()).await.value();
    assert!(key["public_key_pem"].as_str().unwrap().starts_with("-----BEGIN PUBLIC KEY-----\n"));
    assert_eq!(key["signing_algorithms"], json!(["ECDSA_SHA_256"]));
    aliased(json!({}))
        .await
        .read("hardened_kms_public_key", query)
        .await
        .assert_error("Only an asymmetric key");
}

#[tokio::test(start_paused = true)]
async fn what_is_missing_is_named_with_its_region() {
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
