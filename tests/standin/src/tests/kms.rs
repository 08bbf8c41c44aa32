use serde_json::{Value, json};
use tokio::time::advance;

use super::{call, new_key, seconds, with};
use crate::{ACCOUNT, Aws};

const ROOT: &str = "arn:aws:iam::111122223333:root";
const APP: &str = "arn:aws:iam::111122223333:role/app";

fn policy_for(principals: Value) -> Value {
    let statement =
        json!({"Effect": "Allow", "Principal": {"AWS": principals}, "Action": ["kms:*"], "Resource": "*"});
    json!({"Policy": json!({"Statement": statement}).to_string()})
}

fn stored_policy(aws: &Aws, key: &Value) -> Value {
    serde_json::from_str(aws.kms("GetKeyPolicy", key.clone()).unwrap()["Policy"].as_str().unwrap()).unwrap()
}

fn state(aws: &Aws, key: &Value) -> Value {
    aws.kms("DescribeKey", key.clone()).unwrap()["KeyMetadata"]["KeyState"].clone()
}

#[test]
fn a_policy_comes_back_rewritten() {
    let aws = Aws::new();
    let text = format!(
        r#"{{"Statement":{{"Resource":"*","Action":["kms:*"],"Principal":{{"AWS":["{APP}","{ACCOUNT}","{ROOT}"]}},
            "Effect":"Allow","Condition":{{"StringEquals":{{"a:\"b":[true,1.10]}}}}}}}}"#
    );
    let key = new_key(&aws, json!({"Policy": text}));
    let expected = format!(
        r#"{{
  "Version" : "2008-10-17",
  "Statement" : [ {{
    "Effect" : "Allow",
    "Principal" : {{
      "AWS" : [ "{ROOT}", "{APP}" ]
    }},
    "Action" : "kms:*",
    "Resource" : "*",
    "Condition" : {{
      "StringEquals" : {{
        "a:\"b" : [ "true", "1.10" ]
      }}
    }}
  }} ]
}}"#
    );
    assert_eq!(aws.kms("GetKeyPolicy", key).unwrap()["Policy"], expected);
}

#[tokio::test(start_paused = true)]
async fn bad_policies_are_refused() {
    let aws = Aws::new();
    aws.unknown_principal_for(APP, seconds(10));
    let refusal = async |input| call(&aws, "kms:CreateKey", input).await["message"].to_string();
    assert!(refusal(policy_for(json!([ROOT, APP]))).await.contains("invalid principals"));
    assert!(refusal(policy_for(json!([ROOT, ""]))).await.contains("invalid principals"));
    assert!(refusal(json!({"Policy": r#"{"Id":"a","Id":"b"}"#})).await.contains("not valid JSON"));
    advance(seconds(10)).await;
    assert!(refusal(policy_for(json!(APP))).await.contains("will not allow you to update the key policy"));
    assert_eq!(aws.keys().len(), 0);

    aws.set_caller("arn:aws:sts::111122223333:assumed-role/app/run-1");
    call(&aws, "kms:CreateKey", policy_for(json!(APP))).await;
    assert_eq!(aws.keys().len(), 1);
}

#[test]
fn a_deleted_principal_shows_as_its_id_until_the_policy_is_written_again() {
    let aws = Aws::new();
    let key = new_key(&aws, policy_for(json!(APP)));
    let id = aws.delete_principal(APP);
    aws.create_principal(APP);
    assert!(id.starts_with("AROA"));
    assert_eq!(stored_policy(&aws, &key)["Statement"][0]["Principal"]["AWS"], id);
    aws.kms("PutKeyPolicy", with(&key, "Policy", policy_for(json!(APP))["Policy"].clone())).unwrap();
    assert_eq!(stored_policy(&aws, &key)["Statement"][0]["Principal"]["AWS"], APP);
}

#[test]
fn key_states_bar_calls() {
    let aws = Aws::new();
    let key = new_key(&aws, json!({}));
    let outcome =
        |operation| aws.kms(operation, key.clone()).map_or_else(|error| error.code, |_| "ok".into());
    for (operation, expected) in [
        ("CancelKeyDeletion", "KMSInvalidStateException"),
        ("ScheduleKeyDeletion", "ok"),
        ("ScheduleKeyDeletion", "KMSInvalidStateException"),
        ("EnableKey", "KMSInvalidStateException"),
        ("TagResource", "KMSInvalidStateException"),
        ("GetKeyPolicy", "ok"),
        ("CancelKeyDeletion", "ok"),
        ("EnableKeyRotation", "DisabledException"),
        ("EnableKey", "ok"),
        ("EnableKeyRotation", "ok"),
    ] {
        assert_eq!(outcome(operation), expected, "{operation}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_primary_outlasts_its_replicas() {
    let aws = Aws::new();
    let west = aws.in_region("eu-west-1");
    aws.replica_key_takes(seconds(600));
    let key = new_key(&aws, json!({"MultiRegion": true}));
    let replica = aws.kms("ReplicateKey", with(&key, "ReplicaRegion", "eu-west-1")).unwrap();
    let elsewhere = aws.kms("DescribeKey", json!({"KeyId": replica["ReplicaKeyMetadata"]["Arn"]}));
    assert!(elsewhere.unwrap_err().message.contains("Invalid arn"));
    assert_eq!(state(&west, &key), "Creating");
    advance(seconds(600)).await;
    assert_eq!(state(&west, &key), "Enabled");

    aws.kms("ScheduleKeyDeletion", key.clone()).unwrap();
    west.kms("ScheduleKeyDeletion", with(&key, "PendingWindowInDays", 7)).unwrap();
    assert_eq!(state(&aws, &key), "PendingReplicaDeletion");
    advance(seconds(7 * 86_400)).await;
    assert_eq!((state(&aws, &key), west.keys().len()), ("PendingDeletion".into(), 0));
}

#[test]
fn only_a_named_grant_is_safe_to_repeat() {
    let aws = Aws::new();
    let unnamed = with(&with(&new_key(&aws, json!({})), "GranteePrincipal", APP), "Operations", ["Encrypt"]);
    let named = with(&unnamed, "Name", "app");
    let id = |input: &Value| aws.kms("CreateGrant", input.clone()).unwrap()["GrantId"].clone();
    assert_eq!(id(&named), id(&named));
    assert_ne!(id(&unnamed), id(&unnamed));
}

#[tokio::test]
async fn short_pages_still_list_every_alias_once() {
    let aws = Aws::new();
    let key = new_key(&aws, json!({}));
    aws.kms("CreateAlias", json!({"AliasName": "alias/mine", "TargetKeyId": key["KeyId"]})).unwrap();
    aws.page_size(2);
    aws.short_pages();
    let (mut input, mut pages) = (Some(json!({})), Vec::new());
    while let Some(next) = input {
        let page = call(&aws, "kms:ListAliases", next).await;
        input = page.get("NextMarker").map(|marker| json!({"Marker": marker}));
        pages.push(page["Aliases"].as_array().unwrap().clone());
    }
    assert_eq!(pages.iter().map(Vec::len).collect::<Vec<_>>(), [0, 2, 0, 2, 0, 2]);
    assert_eq!((pages[5][0].get("TargetKeyId"), &pages[5][1]["TargetKeyId"]), (None, &key["KeyId"]));
}

#[test]
fn a_grant_takes_one_context_constraint_that_is_not_empty() {
    let aws = Aws::new();
    let grant = with(&with(&new_key(&aws, json!({})), "GranteePrincipal", APP), "Operations", ["Encrypt"]);
    let create = |subset: Value| {
        let constraints = json!({"EncryptionContextEquals": {"a": "b"}, "EncryptionContextSubset": subset});
        aws.kms("CreateGrant", with(&grant, "Constraints", constraints))
    };
    assert!(create(json!({"c": "d"})).unwrap_err().message.contains("More than one constraint"));
    create(json!({})).unwrap();
    let listed = aws.kms("ListGrants", json!({"KeyId": grant["KeyId"]})).unwrap();
    assert_eq!(listed["Grants"][0]["Constraints"], json!({"EncryptionContextEquals": {"a": "b"}}));
}
