//! Lag, faults, quotas and permissions.

use serde_json::{Value, json};
use tokio::time::advance;

use super::{call, elements, new_key, query, seconds, send, with};
use crate::{Aws, Credentials, Fault, When};

async fn description(aws: &Aws, key: &Value) -> Value {
    call(aws, "kms:DescribeKey", key.clone()).await["KeyMetadata"]["Description"].clone()
}

#[tokio::test(start_paused = true)]
async fn reads_lag_or_flicker_and_writes_do_not() {
    let aws = Aws::new();
    aws.lag(seconds(5));
    let key = json!({"KeyId": call(&aws, "kms:CreateKey", json!({})).await["KeyMetadata"]["KeyId"]});
    assert_eq!(call(&aws, "kms:DescribeKey", key.clone()).await["__type"], "NotFoundException");
    advance(seconds(3)).await;
    assert_eq!(call(&aws, "kms:UpdateKeyDescription", with(&key, "Description", "new")).await, json!({}));
    advance(seconds(2)).await;
    assert_eq!(description(&aws, &key).await, "");

    aws.flicker(seconds(5));
    for expected in ["new", "", "new"] {
        assert_eq!(description(&aws, &key).await, expected);
    }
    advance(seconds(3)).await;
    assert_eq!(description(&aws, &key).await, "new");
}

#[tokio::test]
async fn a_stale_read_goes_back_one_write() {
    let aws = Aws::new();
    let key = new_key(&aws, json!({"Description": "old"}));
    aws.kms("UpdateKeyDescription", with(&key, "Description", "new")).unwrap();
    aws.inject(When::nth_call(2), Fault::StaleRead);
    for expected in ["new", "old", "new"] {
        assert_eq!(description(&aws, &key).await, expected);
    }
}

#[tokio::test]
async fn only_some_faults_apply_the_write() {
    for (fault, keys) in [
        (Fault::Refused, 0),
        (Fault::ServerError, 0),
        (Fault::Throttled, 0),
        (Fault::Denied, 0),
        (Fault::ReplyLost, 1),
        (Fault::AppliedThenServerError, 1),
    ] {
        let aws = Aws::new();
        aws.inject(When::next("kms:CreateKey"), fault.clone());
        assert_eq!(call(&aws, "kms:CreateKey", json!({})).await.get("KeyMetadata"), None, "{fault:?}");
        assert_eq!((aws.keys().len(), aws.writes().len()), (keys, 1), "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn five_keys_a_second() {
    let aws = Aws::new();
    aws.enforce_quotas();
    for total in [5, 10] {
        for _ in 0..7 {
            call(&aws, "kms:CreateKey", json!({})).await;
        }
        assert_eq!(aws.keys().len(), total);
        advance(seconds(1)).await;
    }
}

#[tokio::test]
async fn creating_with_tags_needs_the_right_to_tag() {
    let aws = Aws::new();
    aws.allow_only(["kms:Create*", "kms:PutKeyPolicy"]);
    call(&aws, "kms:CreateKey", json!({"Tags": [{"TagKey": "a", "TagValue": "b"}]})).await;
    call(&aws, "kms:CreateKey", json!({})).await;
    let calls = aws.take_calls();
    assert_eq!(calls[0].actions, ["kms:CreateKey", "kms:TagResource", "kms:PutKeyPolicy"]);
    assert_eq!((calls[0].error.as_deref(), calls[1].error.as_deref()), (Some("AccessDeniedException"), None));
}

#[tokio::test]
async fn an_access_key_decides_the_account() {
    let aws = Aws::new();
    let role = "Action=AssumeRole&RoleArn=arn:aws:iam::444455556666:role/ci/deploy&RoleSessionName=run";
    let assumed = query(&aws, "sts", role).await;
    let access_key = elements(&assumed, "AccessKeyId")[0];
    let identity = async || send(&aws, access_key, "sts", None, "Action=GetCallerIdentity").await.unwrap();
    assert_eq!(elements(&identity().await, "Arn"), ["arn:aws:sts::444455556666:assumed-role/deploy/run"]);
    send(&aws, access_key, "kms", Some("CreateKey"), "{}").await;
    assert_eq!((aws.keys().len(), aws.in_account("444455556666").keys().len()), (0, 1));
    aws.access_key(access_key, Credentials::Expired);
    assert_eq!(elements(&identity().await, "Code"), ["ExpiredToken"]);
}
