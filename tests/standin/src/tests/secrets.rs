use serde_json::{Value, json};
use tokio::time::advance;

use super::{seconds, with};
use crate::{Aws, EvictedError};

/// A secret named `db`, the input that names it, and its first version's id.
fn with_secret() -> (Aws, Value, String) {
    let aws = Aws::new();
    aws.secrets("CreateSecret", json!({"Name": "db"})).unwrap();
    let first = aws.rotate_secret("db", "first");
    (aws, json!({"SecretId": "db"}), first)
}

#[test]
fn a_version_loses_its_labels_and_then_is_evicted() {
    let (aws, db, first) = with_secret();
    let read_first = || aws.secrets("GetSecretValue", with(&db, "VersionId", first.as_str()));
    aws.rotate_secret("db", "second");
    assert_eq!(read_first().unwrap()["VersionStages"], json!(["AWSPREVIOUS"]));
    aws.rotate_secret("db", "third");
    assert_eq!(read_first().unwrap().get("VersionStages"), None);
    assert_eq!(aws.evict_versions("db"), [first.as_str()]);
    assert_eq!(read_first().unwrap_err().code, "ResourceNotFoundException");
    aws.evicted_error(EvictedError::InvalidRequest);
    assert_eq!(read_first().unwrap_err().code, "InvalidRequestException");
}

#[tokio::test(start_paused = true)]
async fn a_put_postpones_a_schedule_unless_it_follows_the_calendar() {
    let (days, cron) =
        (json!({"AutomaticallyAfterDays": 30}), json!({"ScheduleExpression": "cron(0 3 1 * ? *)"}));
    for (rules, postponed_by) in [(days, 3600.0), (cron, 0.0)] {
        let (aws, db, _) = with_secret();
        let function = "arn:aws:lambda:us-east-1:111122223333:function:rotate";
        aws.secrets("RotateSecret", with(&with(&db, "RotationRules", rules), "RotationLambdaARN", function))
            .unwrap();
        let next =
            || aws.secrets("DescribeSecret", db.clone()).unwrap()["NextRotationDate"].as_f64().unwrap();
        let before = next();
        advance(seconds(3600)).await;
        aws.rotate_secret("db", "ours");
        assert_eq!((next() - before).round(), postponed_by);
    }
}

#[test]
fn a_replayed_token_moves_no_label() {
    let (aws, db, first) = with_secret();
    aws.rotate_secret("db", "second");
    let replay = |value| {
        aws.secrets("PutSecretValue", with(&with(&db, "ClientRequestToken", &*first), "SecretString", value))
    };
    replay("first").unwrap();
    assert_eq!(replay("other").unwrap_err().code, "ResourceExistsException");
    assert_eq!(aws.live_value("db").unwrap(), "second");
}

#[test]
fn moving_a_label_must_name_its_holder() {
    let (aws, db, first) = with_secret();
    let second = aws.start_rotation("db", "second");
    let current = with(&db, "VersionStage", "AWSCURRENT");
    let (from, to) =
        (with(&current, "RemoveFromVersionId", first), with(&current, "MoveToVersionId", &*second));
    for half in [&from, &to] {
        assert_eq!(
            aws.secrets("UpdateSecretVersionStage", half.clone()).unwrap_err().code,
            "InvalidParameterException"
        );
    }
    aws.secrets("UpdateSecretVersionStage", with(&from, "MoveToVersionId", second)).unwrap();
    assert_eq!(aws.live_value("db").unwrap(), "second");
}

#[test]
fn a_secret_holds_twenty_labels() {
    let (aws, db, first) = with_secret();
    let target = with(&db, "MoveToVersionId", first);
    let label =
        |n| aws.secrets("UpdateSecretVersionStage", with(&target, "VersionStage", format!("label-{n}")));
    assert!((2..=20).all(|n| label(n).is_ok()));
    assert_eq!(label(21).unwrap_err().code, "LimitExceededException");
}

#[tokio::test(start_paused = true)]
async fn a_deleted_name_stays_blocked() {
    let (aws, db, _) = with_secret();
    aws.force_delete_blocks(seconds(5));
    let create = || aws.secrets("CreateSecret", json!({"Name": "db"}));
    aws.secrets("DeleteSecret", db.clone()).unwrap();
    let old = aws.secrets("DescribeSecret", db.clone()).unwrap();
    assert!(old["DeletedDate"].is_number() && create().is_err() && aws.live_value("db").is_none());

    aws.secrets("DeleteSecret", with(&db, "ForceDeleteWithoutRecovery", true)).unwrap();
    assert!(aws.secrets("DescribeSecret", db).is_err());
    assert!(create().unwrap_err().message.contains("already scheduled for deletion"));
    advance(seconds(5)).await;
    assert_ne!(create().unwrap()["ARN"], old["ARN"]);
    assert!(aws.secrets("DescribeSecret", json!({"SecretId": old["ARN"]})).is_err());
}

#[test]
fn a_replica_follows_or_fails_on_its_own() {
    let (aws, db, _) = with_secret();
    let regions = json!([{"Region": "eu-west-1"}, {"Region": "us-west-2", "KmsKeyId": "alias/missing"}]);
    aws.secrets("ReplicateSecretToRegions", with(&db, "AddReplicaRegions", regions)).unwrap();
    aws.rotate_secret("db", "second");
    assert_eq!(aws.in_region("eu-west-1").live_value("db").unwrap(), "second");
    let status = &aws.secrets("DescribeSecret", db.clone()).unwrap()["ReplicationStatus"];
    assert_eq!([&status[0]["Status"], &status[1]["Status"]], ["Failed", "InSync"]);
    assert!(aws.secrets("DeleteSecret", db).is_err());
}

#[tokio::test(start_paused = true)]
async fn rotation_takes_time_and_then_derives_a_day_count() {
    let (aws, db, _) = with_secret();
    aws.rotation_takes(seconds(30));
    let rotate = with(&db, "RotationLambdaARN", "arn:aws:lambda:us-east-1:111122223333:function:rotate");
    let rotate = with(&rotate, "RotationRules", json!({"ScheduleExpression": "rate(10 days)"}));
    aws.secrets("RotateSecret", rotate.clone()).unwrap();
    assert!(
        aws.secrets("RotateSecret", rotate).unwrap_err().message.contains("previous rotation isn't complete")
    );
    assert_eq!(aws.live_value("db").unwrap(), "first");
    advance(seconds(30)).await;
    assert_ne!(aws.live_value("db").unwrap(), "first");
    assert_eq!(aws.secrets("DescribeSecret", db).unwrap()["RotationRules"]["AutomaticallyAfterDays"], 10);
}
