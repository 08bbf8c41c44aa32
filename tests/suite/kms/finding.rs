//! `hardened_kms_keys`.

use aws_standin::{Fault, When};

use super::*;

/// Keys that their descriptions tell apart, and one that AWS manages.
fn account() -> Sim {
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
    let sim = account();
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
async fn a_key_is_told_with_its_aliases_tags_and_deletion_date() {
    let found = account().read("hardened_kms_keys", json!({"key_states": ["PendingDeletion"]})).await.value();
    let key = &found["keys"][0];
    assert_eq!(
        (&key["aliases"], &key["tags"]),
        (&json!(["alias/orders-old"]), &json!({"team": "payments-eu"}))
    );
    assert!(key["deletion_date"].is_string());
}

#[tokio::test(start_paused = true)]
async fn a_key_that_may_not_be_read_is_left_out_only_on_request() {
    let sim = account();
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
